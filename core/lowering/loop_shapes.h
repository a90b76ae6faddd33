#pragma once

#include "core/ir/graph.h"

namespace axiscope {

/// A loop's shape rule keeps only what holds on every trip. This fills in what else can be known about its `outputs`,
/// such as the length of a sequence that each trip appends to. The body must be lowered.
///
/// A loop whose trips are known is followed through all of them, while `budget` lasts. It counts nodes.
void completeLoopOutputs(const Graph& graph, const Node& node, TensorInfos& outputs, int64_t& budget);

} // namespace axiscope
