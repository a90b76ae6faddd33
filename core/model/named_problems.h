#pragma once

#include "core/model/snapshot.h"

// A shape rule sees no names, so it speaks of "axis 2" of the shapes that it quotes. These put the name in.
namespace axiscope {

/// The cause of the problem of a node of `analysis.source`: "… can't be joined along C, because H differs: 8 and 9."
std::string causeOf(const Analysis& analysis, const Node& node);
/// The same for a node of the snapshot's graph, as a whole problem. Null if the node has none.
std::shared_ptr<const Problem> problemOf(const ModelSnapshot& snapshot, const Node& node);

} // namespace axiscope
