#include "core/composites/dynamic_quantize.h"
#include "core/composites/quantization.h"
#include "core/composites/replacement.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/elementwise.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"

namespace axiscope::passes {
namespace {

/// A zero point that is left out is 0.
bool holdSameValues(const Graph& graph, VariableId a, VariableId b)
{
    if (a == b)
        return true;
    if (a == VariableId::None || b == VariableId::None)
        return isFilledWith(graph, std::max(a, b), 0);
    const Tensor& first = graph.info(a).value;
    const Tensor& second = graph.info(b).value;
    return first.isPresent() && second.isPresent() && first.reals() == second.reals();
}

Patch scaleOperands(const Graph& graph, const ScaledIntegerLayer& scaled)
{
    Patch patch(graph, *scaled.scaling, "Scaling the operands is the same as scaling the result.");
    patch.absorb(*scaled.layer, true);
    Terms reals;
    for (size_t i = 0; i < 2; ++i) {
        const Quantization& operand = scaled.operands[i];
        const ops::Quantize op{true, graph.info(scaled.scaling->output()).type, operand.axis};
        reals.push_back(Term(patch, scaled.centring[i]->input(0)).then(op, {operand.scale, operand.zero}));
    }
    reals[0].then(scaled.layer->op, {reals[1]}).give();
    return patch;
}

/// Quantizers drop a ReLU or a ReLU6 where the range does its work, so the range stays as a clip.
Patch clipInPlaceOfRounding(const Graph& graph, const Node& node, const Node& rounding)
{
    const ops::Quantize& op = *node.op.as<ops::Quantize>();
    const auto clipped = [&](const Terms& in) {
        const Term x = Term(in[0].patch(), rounding.input(0)).cast(graph.info(node.output()).type);
        if (rounding.op.is<composites::DynamicQuantize>() || op.block != 0 || x.info().value.isPresent())
            return Terms{x};
        const auto bound = [&](double stored) {
            const Term steps = in[1].folded().widened().like(stored);
            const Term real = (in[2] ? steps - in[2].folded().cast(steps.type()) : steps) * in[1].cast(steps.type());
            return in[1].info().count() == 1
                       ? real.cast(x.type()).reshaped({})
                       : composites::alongAxis(real.cast(x.type()), axisPosition(op.axis, x.rank()), x.rank());
        };
        const auto [lowest, highest] = limitsOf(in[0].type());
        const Term lower = bound(lowest);
        const Term upper = bound(highest);
        return Terms{lower.rank() == 0 ? x.then(ops::Clip(), {lower, upper}) : clamped(x, lower, upper)};
    };
    Patch patch =
        composites::replacement(graph, node, "The values are no longer rounded, as was asked for.", clipped).value();
    patch.absorb(rounding);
    return patch;
}

Patch dequantizeEarlier(const Graph& graph, const Node& node, const Node& mover)
{
    Patch patch(graph, node, "One scale holds for all the values, so it can be applied before they are moved.");
    patch.absorb(mover, true);
    std::vector<Operand> inputs;
    for (size_t i = 0; i < mover.inputs.size(); ++i) {
        const Term input(patch, mover.inputs[i]);
        inputs.emplace_back(input && passesOnValues(mover, i) ? input.then(node.op, {node.input(1), node.input(2)})
                                                              : input);
    }
    const Terms results = outputsOf(patch, mover.op, inputs, mover.outputs.size());
    results[std::ranges::find(mover.outputs, node.input(0)) - mover.outputs.begin()].give();
    return patch;
}

} // namespace

Proposal dequantizeWeights(const Graph& graph, const Node& node)
{
    const auto isKnown = [&](VariableId id) { return id == VariableId::None || graph.info(id).value.isPresent(); };
    if (!composites::widensWeights(graph, node) || !std::ranges::all_of(node.inputs, isKnown))
        return {};
    std::vector<Tensor> inputs;
    for (const VariableId input : node.inputs)
        inputs.push_back(input == VariableId::None ? Tensor() : graph.info(input).value.transient());
    const TensorInfo& result = graph.info(node.output());
    Patch patch(graph, node, "The weights are stored as the numbers that they stand for.");
    const auto compute = [inputs, op = node.op] { return op.evaluate(inputs, 1).front(); };
    patch.replace(node.output(), patch.constant(Tensor::derived(result.type, inputs[0].dims(), compute)));
    return patch;
}

Proposal removeRounding(const Graph& graph, const Node& node)
{
    if (const auto scaled = scaledIntegerLayer(graph, node))
        return scaleOperands(graph, *scaled);
    if (!composites::widensWeights(graph, node) || centres(&node))
        return {};
    const Node* before = graph.producer(node.input(0));
    if (before == nullptr || !dequantizes(&node) || !isPlain(graph, *before))
        return dequantizeWeights(graph, node);
    const bool isPerTensor = graph.info(node.input(1)).count() == 1;
    const bool changesPadding = padsWithZeros(*before) && !holdSameValues(graph, node.input(2), VariableId::None);
    if (passesOnValues(*before, 0) && isPerTensor && !changesPadding)
        return dequantizeEarlier(graph, node, *before);
    const auto given = passesOnValues(*before, 0) ? std::nullopt : quantizationOf(graph, node.input(0));
    const ops::Quantize& op = *node.op.as<ops::Quantize>();
    if (given && (before->op.is<ops::Quantize>() || before->op.is<composites::DynamicQuantize>()) &&
        holdSameValues(graph, given->scale, node.input(1)) && holdSameValues(graph, given->zero, node.input(2)) &&
        (isPerTensor || (given->axis == op.axis && given->block == op.block)))
        return clipInPlaceOfRounding(graph, node, *before);
    return NearMiss{fmt::format("Its input comes from {}, and not from a node that quantizes with the same scale.",
                                mention(*before)),
                    before->id};
}

} // namespace axiscope::passes
