#pragma once

#include "core/ir/axis_web.h"

namespace axiscope {

/// The axes of one attention: an `attention` node, or a softmax between two products of activations.
struct AttentionSite {
    using Axes = std::vector<AxisWeb::Axis>;

    /// The axes along which the queries lie, and the keys with their values, in the operands.
    Axes queries;
    Axes keys;
    /// The same in the scores, or in the node's results.
    Axes resultQueries;
    Axes resultKeys;
    /// The channels of one query, one key and one value.
    Axes sizes;
    /// The query's other axes, such as the batch and the heads.
    Axes stacked;
    /// Axes of the key and the value that have the role of the last of `stacked`, though no link says so.
    Axes grouped;
};

/// The web's links must be indexed.
std::vector<AttentionSite> findAttentionSites(const Graph& graph, const AxisWeb& web);

} // namespace axiscope
