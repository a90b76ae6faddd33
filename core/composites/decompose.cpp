#include "core/composites/decompose.h"

#include "core/composites/catalogue.h"
#include "core/composites/replacement.h"

namespace axiscope {
namespace {

void foldIfConstant(Graph& graph, NodeId id)
{
    try {
        patchNode(graph, id, composites::constantFolding);
    } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
        // The model then computes the result itself.
    }
}

void rewriteNode(Graph& graph, NodeId id, const NodeRewrite& rewrite)
{
    bool folds = false;
    const auto plan = [&](const Graph& current, const Node& node) -> std::optional<Patch> {
        // A node of constants alone, such as one that dequantizes weights, was left unfolded on purpose.
        folds = std::ranges::any_of(node.inputs, [&](VariableId input) {
            return input != VariableId::None && graph.constant(input) == nullptr;
        });
        try {
            return rewrite(current, node);
        } catch (const Diagnostic& obstacle) {
            graph.setProblem(id, std::make_shared<const Problem>(
                                     Problem{Problem::Kind::Unsupported, obstacle.cause(), obstacle.remedy()}));
            return std::nullopt;
        }
    };
    for (const NodeId part : patchNode(graph, id, plan)) {
        if (folds)
            foldIfConstant(graph, part);
        rewriteNode(graph, part, rewrite);
    }
}

} // namespace

std::optional<Patch> decomposition(const Graph& graph, const Node& node)
{
    const composites::OperatorDefinition* definition = composites::findDefinition(node.op);
    if (definition == nullptr)
        return std::nullopt;
    return composites::replacement(graph, node, definition->reason,
                                   [&](const Terms& in) { return definition->decompose(node.op, in); });
}

bool hasKernel(const Graph& /*graph*/, const Node& node)
{
    const composites::OperatorDefinition* definition = composites::findDefinition(node.op);
    return definition == nullptr || !definition->isComposite();
}

Graph decomposed(Graph graph, const IsNative& isNative)
{
    return rewritten(std::move(graph), [&](const Graph& current, const Node& node) {
        return node.problem || isNative(current, node) ? std::nullopt : decomposition(current, node);
    });
}

Graph rewritten(Graph graph, const NodeRewrite& rewrite)
{
    Graph(graph).forEachNode([&](const Node& node) { rewriteNode(graph, node.id, rewrite); });
    return graph;
}

} // namespace axiscope
