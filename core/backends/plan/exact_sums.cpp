#include "core/backends/plan/exact_sums.h"

#include "core/builder/term.h"
#include "core/composites/quantization.h"
#include "core/ops/convolution.h"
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
    const auto unscaled = [&](const Node& rounding, const Term& x) {
        const Tensor ones = Tensor::of(graph.info(rounding.input(1)).value.dims(),
                                       std::vector<float>(graph.info(rounding.input(1)).value.count(), 1));
        return x.then(rounding.op, {ones, rounding.input(2)});
    };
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

} // namespace axiscope::code
