#pragma once

#include "core/formats/format.h"
#include "core/formats/torch/read/schema.h"

namespace axiscope::torch_format {

/// A program with symbolic sizes holds only within their ranges, and where its guards hold. This states those in the
/// model's properties and findings, and adds a node that fails when the inputs are given other sizes.
void addConditions(const ProgramJson& program, int64_t opset, Model& model);

} // namespace axiscope::torch_format
