#pragma once

#include "core/diagram/labels.h"
#include "core/diagram/outline.h"

namespace axiscope {

/// The data that enters and leaves a group, each variable once. Weights, shapes, masks and caches are left out.
struct GroupEnds {
    VariableIds inputs;
    /// Those of its last node come first.
    VariableIds outputs;
};
GroupEnds endsOf(const ModelSnapshot& snapshot, const Outline& outline, size_t group);

/// "Queries", "Keys and values" or each of those, and "Scores", for the main node of an attention layer. Empty for any
/// other node. The labels have no variables, since a fused operator has none for them.
std::vector<std::pair<std::string, ShapeLabel>> attentionShapesOf(const ModelSnapshot& snapshot, const Node& main);

} // namespace axiscope
