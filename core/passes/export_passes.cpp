#include "core/passes/export_passes.h"

#include "core/ops/reshape.h"
#include "core/passes/matching.h"

namespace axiscope::passes {
namespace {

/// A format may have a squeeze for any shape, but a reshape only with one open extent.
Proposal mergeWritableReshapes(const Graph& graph, const Node& node)
{
    const auto isOpen = [](const Extent& extent) { return !extent.isNumber(); };
    const bool isWritable =
        node.op.is<ops::Reshape>() ||
        (node.output() != VariableId::None && std::ranges::count_if(shapeOf(graph, node.output()), isOpen) <= 1);
    return isWritable ? mergeReshapes(graph, node) : Proposal();
}

} // namespace

Graph inlinedAndFolded(Graph graph, const Progress& progress)
{
    const Rule rule =
        anyOf({removeUnused, inlineBody, unrollLoop, resolveSequence, foldConstants, firstOf({dequantizeWeights})});
    runPass(graph, {.name = "inline-and-fold", .rule = rule}, nullptr, progress);
    return graph;
}

Graph inChannelOrder(Graph graph, Channels channels, const OrderRequirement& others, const Progress& progress)
{
    const auto survey = [&](const Graph& surveyed) { return planOrders(surveyed, channels, others); };
    return runPasses(std::move(graph),
                     {{.name = "change-order", .survey = survey},
                      {.name = "merge-reshapes", .rule = firstOf({mergeWritableReshapes})}},
                     progress);
}

} // namespace axiscope::passes
