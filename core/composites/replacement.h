#pragma once

#include "core/builder/term.h"

namespace axiscope::composites {

/// The patch that replaces a node by `formulas` of its inputs, which follow the rules of a `Decomposer`. Each result is
/// cast to the type of the node's output. Nothing if the results are absent.
std::optional<Patch> replacement(const Graph& graph, const Node& node, std::string_view reason,
                                 const std::function<Terms(const Terms& in)>& formulas);

/// Whether the node dequantizes, or casts numbers of at most 8 bits to a wider type. Folding leaves such a node.
bool widensWeights(const Graph& graph, const Node& node);

/// The patch that replaces a node by constants, or nothing if its results depend on the model's inputs. Throws, saying
/// why, where they can't be computed or would add over 1 MiB to the model.
std::optional<Patch> constantFolding(const Graph& graph, const Node& node);

} // namespace axiscope::composites
