#pragma once

#include "core/compare/comparison.h"
#include "core/compare/matching/compared_model.h"

namespace axiscope::compare {

/// A canonical node's attributes as text, as far as they don't depend on the layout.
using NodeSettings = std::map<std::string, std::string>;
/// A Pad before a window counts as that window's padding, and is added to `absorbed`.
NodeSettings settingsOf(const Graph& graph, const Node& node, std::set<NodeId>& absorbed);

/// The nodes that B adds, removes or sets up otherwise, without running either model. Transposes, reshapes and casts
/// are passed over, and a Pad or a bias counts as part of its layer.
std::vector<StructuralChange> compareStructure(const ComparedModel& a, const ComparedModel& b);

} // namespace axiscope::compare
