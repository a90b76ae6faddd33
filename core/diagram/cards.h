#pragma once

#include "core/diagram/diagram.h"

// The text of a card, which is the box that stands for a node. The labels of its outputs are in labels.h.
namespace axiscope {

/// Whether an operand is shown inside its reader rather than as a wire.
using IsInside = std::function<bool(VariableId)>;

Diagram::Card cardOfNode(const ModelSnapshot& snapshot, const Node& node, const IsInside& isInside);

} // namespace axiscope
