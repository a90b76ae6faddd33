#include "core/ops/binary.h"
#include "core/ops/convolution.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/passes/standard_passes.h"

#include <cmath>

namespace axiscope {
namespace {

/// Where a layer keeps its output channels.
struct ChannelAxes {
    size_t inOutput;
    size_t inWeights;
    /// A grouped deconvolution's weights tell the group by their input channel, on this axis.
    size_t groupAxis = 0;
    int64_t groups = 1;
};

std::optional<ChannelAxes> channelAxesOf(const Node& layer, size_t outputRank, const Tensor& weights)
{
    if (const auto* conv = layer.op.as<ops::Convolution>())
        return ChannelAxes{conv->order.position("C"), conv->filterOrder.position("O")};
    if (const auto* deconv = layer.op.as<ops::Deconvolution>())
        return ChannelAxes{deconv->order.position("C"), deconv->filterOrder.position("O"),
                           deconv->filterOrder.position("I"), deconv->groups};
    if (const auto* product = layer.op.as<ops::MatMul>(); product != nullptr && weights.rank() == 2)
        return ChannelAxes{outputRank - 1, product->transposeB ? 0U : 1U};
    return std::nullopt;
}

Tensor scaledWeights(const Tensor& weights, const ChannelAxes& axes, const std::vector<double>& factor)
{
    const Dims& dims = weights.dims();
    const Dims strides = rowMajorStrides(dims);
    std::vector<double> values = weights.transient().reals();
    for (int64_t i = 0; i < weights.count(); ++i) {
        const int64_t group = i / strides[axes.groupAxis] % dims[axes.groupAxis] * axes.groups / dims[axes.groupAxis];
        values[i] *= factor[group * dims[axes.inWeights] + i / strides[axes.inWeights] % dims[axes.inWeights]];
    }
    return Tensor::of(dims, values);
}

std::optional<Patch> fold(const Graph& graph, const Node& layer, const Node& norm)
{
    const Tensor* weights = graph.constant(layer.input(1));
    const Tensor* bias = graph.constant(layer.input(2));
    const TensorInfo& between = graph.info(norm.input(0));
    if (weights == nullptr || !isFloat(weights->type()) || !between.shape ||
        (bias == nullptr && layer.input(2) != VariableId::None))
        return std::nullopt;
    const ops::BatchNorm& op = *norm.op.as<ops::BatchNorm>();
    const auto axes = channelAxesOf(layer, between.shape->size(), *weights);
    if (!axes || axes->inOutput != axisPosition(op.axis, between.shape->size()))
        return std::nullopt;
    const ops::BatchNorm::Affine affine = op.affine(graph.operands(norm));
    // An infinite factor would turn weights of zero into NaN.
    if (!std::ranges::all_of(affine.factor, [](double factor) { return std::isfinite(factor); }))
        return std::nullopt;

    const Dims channels{std::ssize(affine.factor)};
    Tensor shift = Tensor::of(channels, affine.offset);
    if (bias != nullptr)
        shift = ops::Binary{ops::Binary::Function::Add}.apply(
            shift, ops::Binary{ops::Binary::Function::Mul}.apply(Tensor::of(channels, affine.factor), *bias));
    const Tensor scaled =
        Tensor::derived(weights->type(), weights->dims(), [original = *weights, at = *axes, factor = affine.factor] {
            return scaledWeights(original, at, factor);
        });

    Patch patch(
        graph, norm,
        fmt::format("A scale and a shift for each channel after a {} can be applied to its weights and bias instead.",
                    layer.op.is<ops::MatMul>() ? "matrix product" : "convolution"));
    patch.absorb(layer, true);
    VariableIds inputs = layer.inputs;
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    inputs[1] = patch.constant(scaled, graph.variable(layer.input(1)).name);
    inputs[2] = patch.constant(shift.cast(weights->type()),
                               graph.variable(bias != nullptr ? layer.input(2) : norm.input(2)).name);
    patch.replace(norm.output(), patch.add(layer.op, inputs));
    return patch;
}

} // namespace

std::optional<Patch> foldBatchNorm(const Graph& graph, const Node& node)
{
    if (!node.op.is<ops::BatchNorm>() || node.problem)
        return std::nullopt;
    const Node* layer = graph.producer(node.input(0));
    const bool isOnlyReader = graph.readers(node.input(0)).size() == 1 && !graph.isOutput(node.input(0));
    const auto isConstant = [&](VariableId id) { return graph.constant(id) != nullptr; };
    if (layer == nullptr || layer->problem || !isOnlyReader ||
        !std::all_of(node.inputs.begin() + 1, node.inputs.end(), isConstant))
        return std::nullopt;
    try {
        return fold(graph, *layer, node);
    } catch (const Diagnostic&) {
        return std::nullopt; // The weights' file is missing, which has a finding of its own.
    }
}

} // namespace axiscope
