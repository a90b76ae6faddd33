#pragma once

#include "core/passes/rules/reordering.h"

// Passes for the formats that have no calls, and their window operators in only one order. They run whichever passes
// the user has chosen.
namespace axiscope::passes {

/// Inlines calls and branches with a constant condition, folds constants and quantized weights, and removes what no
/// output needs.
Graph inlinedAndFolded(Graph graph, const Progress& progress);

/// Moves every window operator to `channels`, and other nodes as `others` requires. The transposes that this makes are
/// cancelled against each other, or merged into reshapes, wherever they can be.
Graph inChannelOrder(Graph graph, Channels channels, const OrderRequirement& others, const Progress& progress);

} // namespace axiscope::passes
