#pragma once

#include "core/passes/pass.h"

namespace axiscope {

std::optional<Patch> foldConstants(const Graph& graph, const Node& node);
std::optional<Patch> removeIdentity(const Graph& graph, const Node& node);
std::optional<Patch> foldBatchNorm(const Graph& graph, const Node& node);
std::optional<Patch> removeUnused(const Graph& graph, const Node& node);

/// In the sequence in which they run by default.
std::vector<Pass> standardPasses();

} // namespace axiscope
