#pragma once

#include "core/ir/graph.h"

namespace axiscope::compare {

/// A name for a sentence. TensorFlow Lite names a fused operator by all its parts, as in "a/Relu;a/BiasAdd;a/Conv2D".
/// This keeps as many of those as tell it from the graph's other nodes: "a/Relu;…". Any other name stays whole.
std::string shortName(const Graph& graph, const std::string& name);

} // namespace axiscope::compare
