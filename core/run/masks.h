#pragma once

#include "core/ir/graph.h"

// A *mask* hides cells by giving them a value so low that a softmax or a maximum ignores them. So its −∞ or its −65504
// is meant.
namespace axiscope {

/// The mildest mask in common use adds -10000, and scores stay far above this.
constexpr double highestMask = -5000;

/// Whether the variable is a mask, or scores with one added: it is only moved, scaled and added to until a softmax or
/// an attention reads it. With `orMaximum`, a maximum or a clip may read it instead.
bool isMask(const Graph& graph, VariableId variable, bool orMaximum = true);
/// A max pooling, or a reduction to the largest or the smallest value.
bool takesExtreme(const Operator& op);

/// Calls `visit` for each node that reads the variable, with the input's index, and goes on with that node's outputs if
/// it returns true. It looks into bodies and out of them, and gives up after some thousand variables.
void followValues(const Graph& graph, VariableId start, const std::function<bool(const Node&, size_t)>& visit);

} // namespace axiscope
