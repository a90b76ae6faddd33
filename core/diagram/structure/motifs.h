#pragma once

#include "core/diagram/structure/gist.h"

namespace axiscope {

/// Canonical nodes that together spell out one operation, such as GELU or attention.
struct Motif {
    Gist gist;
    /// The first is the most telling.
    std::vector<const Node*> nodes;
    /// For attention: its heads, and then its mask.
    std::vector<std::string> details;
    /// For attention: its keys are not projected from what its queries are.
    bool hasOtherKeys = false;
};

/// Asks the optimizer's recognisers, and rewrites nothing. It also sets attention's masks and positions aside in
/// `flow`.
std::vector<Motif> findMotifs(DataFlow& flow, const Progress& progress);

} // namespace axiscope
