#pragma once

#include "core/diagram/diagram.h"

// The text of the cards that stand for several nodes.
namespace axiscope {

/// For a closed group, which may be a layer. A brief card leaves out a layer's window, pads and attributes.
Diagram::Card cardOfGroup(const ModelSnapshot& snapshot, const Outline& outline, size_t group, bool isBrief);
/// `ends` are the graph's inputs and outputs that have no cards of their own.
Diagram::Card cardOfAside(const ModelSnapshot& snapshot, Aside aside, std::vector<NodeId> nodes,
                          const VariableIds& ends);

/// Without long formulas and notes, and unless `hasBatch`, without the batch.
ShapeLabel briefLabelOf(ShapeLabel label, bool hasBatch);
/// With "18 → 17" for each extent that is another in `unedited`. Empty if there is none.
std::optional<ShapeLabel> changesIn(ShapeLabel label, const ModelSnapshot& unedited);

} // namespace axiscope
