#include "core/backends/plan/exact_sums.h"

#include "core/builder/term.h"
#include "core/composites/quantization.h"
#include "core/ops/convolution.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/passes/matching.h"

#include <cmath>

namespace axiscope::code {
namespace {

using namespace passes;

/// The axis along which a layer's output channels lie, in its weights and in its result.
struct ChannelAxes {
    size_t weights;
    size_t result;
};

std::optional<ChannelAxes> channelAxesOf(const Graph& graph, const Node& layer)
{
    if (const auto* convolution = layer.op.as<ops::Convolution>())
        return ChannelAxes{convolution->filterOrder.find("O").value(), convolution->order.find("C").value()};
    const auto* product = layer.op.as<ops::MatMul>();
    if (product == nullptr || shapeOf(graph, layer.input(1)).size() < 2)
        return std::nullopt;
    return ChannelAxes{shapeOf(graph, layer.input(1)).size() - (product->transposeB ? 2 : 1),
                       shapeOf(graph, layer.output()).size() - 1};
}

/// The constant scales of a node that quantizes or dequantizes integers: one, or one for each position along `axis`.
/// Empty for any other node.
std::vector<double> scalesOf(const Graph& graph, const Node* node, std::optional<size_t> axis = std::nullopt)
{
    const auto* op = node != nullptr ? node->op.as<ops::Quantize>() : nullptr;
    const Tensor* scales = op != nullptr && op->block == 0 ? valueOf(graph, node->input(1)) : nullptr;
    if (scales == nullptr || !isInteger(graph.info(op->inverse ? node->input(0) : node->output()).type) ||
        graph.info(op->inverse ? node->output() : node->input(0)).type != ElementType::Float32 ||
        (scales->count() != 1 && axisPosition(op->axis, shapeOf(graph, node->input(0)).size()) != axis))
        return {};
    return scales->reals();
}

/// Quantizers store a bias in the steps of the sum that it is added to.
bool hasSameSteps(const std::vector<double>& bias, double data, const std::vector<double>& weights)
{
    return bias.size() == weights.size() && std::ranges::equal(bias, weights, [&](double step, double weight) {
               return std::abs(step - data * weight) <= 1e-6 * std::abs(step);
           });
}

/// What a node that quantizes or dequantizes makes of `x`, if its scales are 1 and its reals float32.
Term unscaled(const Node& rounding, const Term& x)
{
    ops::Quantize op = *rounding.op.as<ops::Quantize>();
    op.to = op.inverse ? ElementType::Float32 : op.to;
    const Dims dims = Term(x.patch(), rounding.input(1)).dims();
    return x.then(op, {Tensor::of(dims, std::vector<float>(elementCount(dims), 1)), rounding.input(2)});
}

/// The nodes that dequantize a layer's two operands from 8 bits, with scales of a fixed shape. Empty for others.
std::optional<std::array<const Node*, 2>> byteSourcesOf(const Graph& graph, const Node& layer)
{
    const std::array sources{plainProducer(graph, layer.input(0)), plainProducer(graph, layer.input(1))};
    const auto isOfBytes = [&](const Node* source) {
        return dequantizes(source) && isInteger(graph.info(source->input(0)).type) &&
               bitsOf(graph.info(source->input(0)).type) == 8 && graph.info(source->input(1)).dims();
    };
    return std::ranges::all_of(sources, isOfBytes) ? std::optional(sources) : std::nullopt;
}

Term sumsOf(Patch& patch, const Node& layer, const std::array<const Node*, 2>& sources)
{
    const Term data = unscaled(*sources[0], {patch, sources[0]->input(0)});
    return data.then(layer.op, {unscaled(*sources[1], {patch, sources[1]->input(0)})});
}

} // namespace

Proposal sumStoredNumbers(const Graph& graph, const Node& node)
{
    const std::vector<double> result = dequantizes(&node) ? std::vector<double>() : scalesOf(graph, &node);
    const Node* layer = result.empty() ? nullptr : plainProducer(graph, node.input(0));
    const auto axes = layer != nullptr ? channelAxesOf(graph, *layer) : std::nullopt;
    if (!axes || !hasOneReader(graph, layer->output()))
        return {};
    std::vector<const Node*> sources;
    for (const VariableId input : layer->inputs) {
        if (input != VariableId::None)
            sources.push_back(plainProducer(graph, input));
    }
    if (!std::ranges::all_of(sources, dequantizes))
        return {};
    const std::vector<double> data = scalesOf(graph, sources[0]);
    const std::vector<double> weights = scalesOf(graph, sources[1], axes->weights);
    if (data.empty() || weights.empty() ||
        (sources.size() > 2 &&
         !hasSameSteps(scalesOf(graph, sources[2], shapeOf(graph, layer->input(2)).size() - 1), data[0], weights)))
        return {};

    Patch patch(graph, node, "The stored numbers have an exact sum, to which the scales can be applied afterwards.");
    patch.absorb(*layer, true);
    std::vector<Operand> operands;
    operands.reserve(sources.size());
    for (const Node* source : sources)
        operands.emplace_back(unscaled(*source, {patch, source->input(0)}));
    const Term sums = outputsOf(patch, layer->op, operands, 1).front();
    std::vector<float> factors(weights.size());
    std::ranges::transform(weights, factors.begin(), [&](double weight) {
        return static_cast<float>(data[0]) * static_cast<float>(weight) / static_cast<float>(result[0]);
    });
    Dims dims(sums.rank(), 1);
    dims[axes->result] = std::ssize(factors);
    unscaled(node, sums * Term::constant(patch, Tensor::of(dims, factors))).give();
    return patch;
}

Proposal scaleSumInstead(const Graph& graph, const Node& node)
{
    const auto axes = channelAxesOf(graph, node);
    const auto sources = axes ? byteSourcesOf(graph, node) : std::nullopt;
    if (!sources || valueOf(graph, (*sources)[1]->input(0)) == nullptr)
        return {};
    const VariableId scale = (*sources)[0]->input(1);
    const std::vector<double> weights = scalesOf(graph, (*sources)[1], axes->weights);
    const auto isDone = [&](NodeId reader) { return sumStoredNumbers(graph, graph.node(reader)).patch.has_value(); };
    if (std::ranges::all_of(weights, [](double weight) { return weight == 1; }) || graph.info(scale).count() != 1 ||
        graph.info(scale).type != ElementType::Float32 ||
        std::ranges::any_of(graph.readers(node.output()),
                            [&](NodeId id) { return isPlain(graph, graph.node(id)) && isDone(id); }))
        return {};

    Patch patch(graph, node, "The stored numbers have an exact sum, to which the scales can be applied afterwards.");
    const Term sums = sumsOf(patch, node, *sources);
    Dims dims(sums.rank(), 1);
    dims[axes->result] = -1;
    const Term result = sums * (Term(patch, (*sources)[1]->input(1)).reshaped(dims) * Term(patch, scale).reshaped({}));
    const Term bias(patch, node.input(2));
    (bias ? result + (node.op.is<ops::MatMul>() ? bias : bias.reshaped(dims)) : result).give();
    return patch;
}

Proposal sumIntegersAsReals(const Graph& graph, const Node& node)
{
    const auto* cast = node.op.as<ops::Cast>();
    const Node* layer =
        cast != nullptr && cast->to == ElementType::Float32 ? plainProducer(graph, node.input(0)) : nullptr;
    const auto sources = layer != nullptr && channelAxesOf(graph, *layer) ? byteSourcesOf(graph, *layer) : std::nullopt;
    if (!sources || !std::ranges::all_of(*sources, centres) || layer->input(2) != VariableId::None ||
        !hasOneReader(graph, layer->output()))
        return {};
    Patch patch(graph, node, "Its sums become reals anyway, and the fast kernels work on those.");
    patch.absorb(*layer, true);
    sumsOf(patch, *layer, *sources).give();
    return patch;
}

} // namespace axiscope::code
