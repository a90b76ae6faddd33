#pragma once

#include "core/model/snapshot.h"

#include <QString>

namespace axiscope {

/// A node, or an input of a graph.
struct SearchHit {
    NodeId node = NodeId::None;
    VariableId input = VariableId::None;
};

/// Finds what matches every word of the query, at any depth, in the sequence of running. A word is looked for as it is
/// written and as a regular expression, ignoring case. "name:", "op:", "shape:", "order:" or "type:" confines it.
std::vector<SearchHit> search(const ModelSnapshot& snapshot, const QString& query, const Progress& progress = {});

} // namespace axiscope
