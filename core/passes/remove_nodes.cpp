#include "core/ops/elementwise.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/passes/standard_passes.h"

namespace axiscope {
namespace {

/// Why the node hands on its first input unchanged, or null if it doesn't.
const char* reasonForNoEffect(const Graph& graph, const Node& node)
{
    const Operator& op = node.op;
    const TensorInfo& input = graph.info(node.input(0));
    const TensorInfo& output = graph.info(node.output());
    if (op.is<ops::Identity>())
        return "An identity hands on its input unchanged.";
    if (op.is<ops::Cast>() && input.type == output.type)
        return "A cast to the type that the input already has changes nothing.";
    if (const auto* transpose = op.as<ops::Transpose>();
        transpose != nullptr && std::ranges::is_sorted(transpose->from))
        return "This transpose leaves every axis where it is.";
    if (op.is<ops::Concat>() && node.inputs.size() == 1)
        return "Joining a single part changes nothing.";
    if (!input.shape)
        return nullptr;
    if (op.is<ops::Pad>()) {
        const ops::Pad::Amounts amounts = ops::Pad::amounts(graph.operands(node));
        return amounts.before == Shape(input.shape->size(), 0) && amounts.after == amounts.before ? "It pads no side."
                                                                                                  : nullptr;
    }
    // The file's own claim about the output's shape is not proof enough.
    if (op.is<ops::Reshape>() || op.is<ops::Flatten>() || op.is<ops::Expand>() || op.is<ops::Tile>()) {
        const MaybeShape inferred = op.infer(graph.operands(node))[0].shape;
        if (inferred && std::ranges::equal(*input.shape, *inferred, &Extent::isSameAs))
            return "The input already has the shape that is asked for.";
    }
    return nullptr;
}

} // namespace

std::optional<Patch> removeIdentity(const Graph& graph, const Node& node)
{
    if (node.problem || node.input(0) == VariableId::None || node.output() == VariableId::None)
        return std::nullopt;
    const char* reason = reasonForNoEffect(graph, node);
    if (reason == nullptr)
        return std::nullopt;
    Patch patch(graph, node, reason);
    patch.replace(node.output(), node.input(0));
    return patch;
}

std::optional<Patch> removeUnused(const Graph& graph, const Node& node)
{
    if (std::ranges::any_of(node.outputs, [&](VariableId output) { return graph.isUsed(output); }))
        return std::nullopt;
    Patch patch(graph, node, "Nothing reads its result, so no output depends on it.");
    patch.remove(node);
    return patch;
}

} // namespace axiscope
