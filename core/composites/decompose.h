#pragma once

#include "core/ir/patch.h"

// A *decomposition* computes a node by simpler operators. Every composite has one, and so have the operators with a
// kernel that catalogue.cpp lists as `decomposable`.
namespace axiscope {

/// The patch that replaces the node by its decomposition, or nothing if it has none. Throws where it has one that can't
/// be used here, such as for a recurrent layer whose number of steps is unknown.
std::optional<Patch> decomposition(const Graph& graph, const Node& node);

/// Whether a target writes the node as it is. Nodes without a decomposition stay, whatever the answer.
using IsNative = std::function<bool(const Graph&, const Node&)>;

/// An `IsNative` that lists operators: `decomposed(graph, isOneOf<ops::BatchNorm, ops::Softmax>)`.
template <class... Ops>
bool isOneOf(const Graph& /*graph*/, const Node& node)
{
    return (node.op.is<Ops>() || ...);
}

/// An `IsNative` for all but the composites.
bool hasKernel(const Graph& graph, const Node& node);

/// Decomposes the nodes that are not native and have no problem, as `rewritten` describes.
Graph decomposed(Graph graph, const IsNative& isNative);

/// Applies `rewrite` to the nodes at every depth, and again to the nodes that it adds. Among those, it folds what is
/// constant, such as a reshaped scale. Where `rewrite` throws, the node stays and has that as its problem.
Graph rewritten(Graph graph, const NodeRewrite& rewrite);

} // namespace axiscope
