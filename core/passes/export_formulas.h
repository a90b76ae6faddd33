#pragma once

#include "core/composites/replacement.h"
#include "core/ops/matmul.h"
#include "core/ops/resize.h"

// Decompositions that a format asks for by name, since they need fixed extents or suit only some formats.
namespace axiscope::passes {

/// Each output cell is a weighted sum of input cells that are gathered by index.
Terms resizeByGathering(const ops::Resize& op, const Terms& in);
/// One matrix product for each operand after the first, between transposes and reshapes.
Terms einsumByProducts(const ops::Einsum& op, const Terms& in);

/// What the shape rules and `Resize::tables` take for these terms.
Operands operandsOf(const Terms& in);

/// The patch that replaces a node by the first of `formulas` that takes its operator and gives terms. Nothing if none
/// does.
template <class... Ops>
std::optional<Patch> replacementByAny(const Graph& graph, const Node& node,
                                      Terms (*... formulas)(const Ops&, const Terms&))
{
    if (node.problem || !(node.op.is<Ops>() || ...))
        return std::nullopt;
    return composites::replacement(graph, node, "The format lacks this operator, but has these.", [&](const Terms& in) {
        Terms results;
        ((results = results.empty() && node.op.is<Ops>() ? formulas(*node.op.as<Ops>(), in) : results), ...);
        return results;
    });
}

} // namespace axiscope::passes
