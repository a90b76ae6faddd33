#pragma once

#include "core/formats/format.h"
#include "core/formats/torch/read/package.h"

namespace axiscope::torch_format {

/// Gives the model its graph, with the modules and findings.
void readGraph(const ProgramJson& program, const Package& package, Model& model, const Progress& progress);

} // namespace axiscope::torch_format
