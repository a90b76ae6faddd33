#pragma once

#include "core/passes/matching.h"

namespace axiscope::passes {

/// Which channel of `source` each channel of `variable` holds, if only slices, splits, concats, gathers, reshapes and
/// negations of the last axes lie between them. Channel `i` is given as `i + 1`, or negated as `-(i + 1)`.
///
/// The channels of each are all its axes after the `leading` ones, flattened.
/// The nodes between the two are added to `nodes`.
std::optional<Dims> channelPicks(const Graph& graph, VariableId variable, VariableId source, size_t leading,
                                 std::vector<const Node*>& nodes);

/// `variable`, and what it may be picked from, the nearest first.
VariableIds pickSources(const Graph& graph, VariableId variable);

} // namespace axiscope::passes
