#pragma once

#include "core/formats/tensorflow/read/source_file.h"

namespace axiscope::tensorflow_format {

/// "node:0" is the same as "node".
std::string withoutFirstOutput(const std::string& name);
/// Cuts the graph down to the ends that the options name, if they name any.
Graph withEnds(Graph graph, const ReadOptions& options, const TensorFlowFile& source, const Progress& progress);

} // namespace axiscope::tensorflow_format
