#pragma once

#include "core/ir/history.h"

namespace axiscope {

/// Looks at one node, and proposes a rewrite or nothing.
using Rule = std::function<std::optional<Patch>(const Graph&, const Node&)>;

struct Pass {
    /// For the command line: "fold-constants".
    std::string name;
    std::string title;
    std::string description;
    Rule rule;
};

/// Applies the pass's rule at every depth until it finds nothing more, verifying the graph as it goes.
/// Each rewrite is recorded in `history`, if there is one.
void runPass(Graph& graph, const Pass& pass, History* history = nullptr, const Progress& progress = {});
Graph runPasses(Graph graph, const std::vector<Pass>& passes, const Progress& progress = {});
History recordPasses(const Graph& start, const std::vector<Pass>& passes, const Progress& progress = {});

} // namespace axiscope
