#include "core/ops/convolution.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/passes/rules/affine.h"
#include "core/passes/rules/precision.h"
#include "core/passes/rules/rules.h"

#include <cmath>
#include <variant>

namespace axiscope::passes {
namespace {

/// Which channel each weight belongs to.
struct ChannelIndex {
    size_t axis = 0;
    /// Where `axis` covers one group only, this other axis tells the group.
    size_t groupAxis = 0;
    int64_t groups = 1;

    std::function<int64_t(int64_t)> within(const Dims& dims) const
    {
        return [*this, dims, strides = rowMajorStrides(dims)](int64_t weight) {
            const int64_t group = weight / strides[groupAxis] % dims[groupAxis] * groups / dims[groupAxis];
            return group * dims[axis] + weight / strides[axis] % dims[axis];
        };
    }
};

/// A convolution, deconvolution or matrix product whose second input is a matrix or a filter.
struct WeightedLayer {
    const char* kind;
    size_t inputAxis;
    size_t outputAxis;
    ChannelIndex inputs;
    ChannelIndex outputs;
};

std::optional<WeightedLayer> layerOf(const Graph& graph, const Node* node)
{
    if (node == nullptr || node->op.signature().category != Category::Layer ||
        !isFloat(graph.info(node->output()).type))
        return std::nullopt;
    if (const auto* conv = node->op.as<ops::Convolution>()) {
        const size_t channels = conv->order.position("C");
        const size_t out = conv->filterOrder.position("O");
        return WeightedLayer{
            "convolution", channels, channels, {conv->filterOrder.position("I"), out, conv->groups}, {out}};
    }
    if (const auto* deconv = node->op.as<ops::Deconvolution>()) {
        const size_t channels = deconv->order.position("C");
        const size_t in = deconv->filterOrder.position("I");
        return WeightedLayer{
            "deconvolution", channels, channels, {in}, {deconv->filterOrder.position("O"), in, deconv->groups}};
    }
    const auto* product = node->op.as<ops::MatMul>();
    if (product == nullptr || shapeOf(graph, node->input(1)).size() != 2)
        return std::nullopt;
    const size_t rank = shapeOf(graph, node->input(0)).size();
    const size_t summed = product->transposeB ? 1 : 0;
    return WeightedLayer{
        "matrix product", rank - (product->transposeA && rank > 1 ? 2 : 1), rank - 1, {summed}, {1 - summed}};
}

/// In float64.
Tensor exactlyScaled(const Tensor& weights, const ChannelIndex& index, const Tensor& factor)
{
    std::vector<double> values = weights.transient().reals();
    const auto channelOf = index.within(weights.dims());
    const std::span<const double> factors = factor.read<double>();
    for (int64_t i = 0; i < weights.count(); ++i)
        values[i] *= factors[channelOf(i)];
    return Tensor::of(weights.dims(), values);
}

/// How large a weight would have to be to count beside this bias, given the largest input that a model can have.
double weightBeside(const Tensor& bias, int64_t channel, ElementType type)
{
    constexpr double largestInput = 1e15;
    return bias.isPresent() && bias.count() > 0 ? std::abs(bias.read<double>()[channel % bias.count()]) /
                                                      std::min(FloatRange::of(type).largest, largestInput)
                                                : 0;
}

/// Trained layers have many weights near zero. One of them may underflow if it stands beside a larger weight both in
/// its input channel and in its output channel, or beside a bias.
void requireWeightsInRange(const Tensor& weights, ElementType type, const WeightedLayer& layer, const Tensor& bias)
{
    const std::array channelOf{layer.inputs.within(weights.dims()), layer.outputs.within(weights.dims())};
    std::array<std::vector<double>, 2> largest;
    const auto measure = [&](size_t side) {
        const std::span<const double> values = weights.read<double>();
        for (int64_t i = 0; i < weights.count(); ++i) {
            const auto channel = static_cast<size_t>(channelOf[side](i));
            largest[side].resize(std::max(largest[side].size(), channel + 1));
            largest[side][channel] = std::max(largest[side][channel], std::abs(values[i]));
        }
    };
    requireInRange(weights, type, "weights", [&](int64_t i) {
        if (largest[0].empty()) {
            measure(0);
            measure(1);
        }
        return std::max(std::min(largest[0][channelOf[0](i)], largest[1][channelOf[1](i)]),
                        weightBeside(bias, channelOf[1](i), type));
    });
}

/// The weights with each channel of `index` scaled; absent if `factor` is. Throws where their type can't hold them.
Tensor scaledWeights(const Tensor* weights, const WeightedLayer& layer, const ChannelIndex& index, const Tensor& factor,
                     const Tensor& bias)
{
    if (!factor.isPresent())
        return {};
    // Large weights stay unread if their type has 38 decades to either side, and the factor takes at most 6 of them.
    constexpr int64_t largestAlwaysChecked = 1 << 16;
    const auto isModerate = [](double value) { return value == 0 || std::abs(std::log10(std::abs(value))) <= 6; };
    const auto compute = [unscaled = *weights, index, factor] { return exactlyScaled(unscaled, index, factor); };
    if (weights->count() <= largestAlwaysChecked || weights->type() == ElementType::Float16 ||
        !std::ranges::all_of(factor.read<double>(), isModerate))
        requireWeightsInRange(compute(), weights->type(), layer, bias);
    return Tensor::derived(weights->type(), weights->dims(), compute);
}

/// What the layer makes of an input that holds `offset` everywhere, without its bias.
Tensor responseTo(const Tensor& offset, const Tensor& weights, const WeightedLayer& layer)
{
    const std::vector<double> values = weights.transient().reals();
    const auto inputOf = layer.inputs.within(weights.dims());
    const auto outputOf = layer.outputs.within(weights.dims());
    const std::span<const double> offsets = offset.read<double>();
    std::vector<double> sums(static_cast<size_t>(weights.dims()[layer.outputs.axis]));
    for (int64_t i = 0; i < weights.count(); ++i)
        sums[outputOf(i)] += values[i] * offsets[inputOf(i)];
    return Tensor::of({std::ssize(sums)}, sums);
}

/// The affine map with one value for each channel on `axis`, or why it can't go into `host`.
std::variant<Affine, std::string> forChannels(const Graph& graph, const Affine& affine, size_t axis, const Node& host)
{
    const Shape& shape = shapeOf(graph, affine.input);
    const auto factor = perChannel(affine.factor, shape, axis);
    const auto offset = perChannel(affine.offset, shape, axis);
    if (!factor || !offset)
        return fmt::format("The constants vary along another axis than the channels of {}.", mention(host));
    return Affine{affine.input, *factor, *offset};
}

bool hasFixedBias(const Graph& graph, const Node& layer)
{
    return layer.input(2) == VariableId::None || valueOf(graph, layer.input(2)) != nullptr;
}

Tensor biasOf(const Graph& graph, const Node& layer)
{
    const Tensor* bias = valueOf(graph, layer.input(2));
    return bias == nullptr ? Tensor() : bias->as<double>();
}

NearMiss computedWeights(const Node& layer)
{
    return {fmt::format("The weights or the bias of {} are computed, not constants.", mention(layer)), layer.id};
}

/// The name of the constant that a new bias comes from.
std::string biasName(const Graph& graph, const Node& layer, const Node& donor)
{
    const VariableId own =
        donor.op.is<ops::BatchNorm>() ? donor.input(2) : donor.input(valueOf(graph, donor.input(1)) != nullptr ? 1 : 0);
    return graph.variable(layer.input(2) != VariableId::None ? layer.input(2) : own).name;
}

/// The host's inputs with other weights and another bias, where those are present.
VariableIds withParameters(Patch& patch, const Graph& graph, const Node& host, const Node& donor, const Tensor& weights,
                           const Tensor& bias)
{
    VariableIds inputs = host.inputs;
    inputs.resize(std::max<size_t>(inputs.size(), 3));
    const ElementType type = graph.info(host.input(1)).type;
    if (weights.isPresent())
        inputs[1] = patch.constant(weights.cast(type), graph.variable(host.input(1)).name);
    if (bias.isPresent())
        inputs[2] = patch.constant(bias.cast(type), biasName(graph, host, donor));
    return inputs;
}

const char* describe(const Affine& affine)
{
    return affine.factor.isPresent() ? (affine.offset.isPresent() ? "A scale and a shift" : "A scale") : "A shift";
}

const char* destination(const Affine& affine)
{
    return affine.factor.isPresent() ? "weights and bias" : "bias";
}

Proposal fuseBackwards(const Graph& graph, const Node& node)
{
    const bool isNorm = node.op.is<ops::BatchNorm>();
    const auto found = affineOf(graph, &node);
    const Node* host = found || isNorm ? plainProducer(graph, found ? found->input : node.input(0)) : nullptr;
    const auto layer = layerOf(graph, host);
    if (!layer)
        return {};
    if (!found)
        return NearMiss{"The statistics are computed, not constants.", host->id};
    if (!hasOneReader(graph, found->input))
        return neededElsewhere(*host);
    const Tensor* weights = valueOf(graph, host->input(1));
    if (!hasFixedBias(graph, *host) ||
        (weights == nullptr && (found->factor.isPresent() || host->op.is<ops::MatMul>())))
        return computedWeights(*host);
    const auto fitted = forChannels(graph, *found, layer->outputAxis, *host);
    if (const auto* obstacle = std::get_if<std::string>(&fitted))
        return NearMiss{*obstacle, host->id};
    const auto& affine = std::get<Affine>(fitted);
    const ElementType type = graph.info(host->input(1)).type;
    const Tensor bias = Affine{{}, {}, biasOf(graph, *host)}.then(affine).offset;
    Tensor scaled;
    const auto checks = [&] {
        requireSmoothUse(graph, node.output());
        // The bias takes back a mean that the scaled weights add, and must keep two digits of their difference.
        if (isNorm && !Affine{{}, {}, affine.offset}.isWithin(std::min(0.02 / FloatRange::of(type).roundoff, 1e3)))
            fail("In {}, so large a mean would lose precision in the bias.", nameOf(type));
        requireTermInRange(bias, type, "bias");
        scaled = scaledWeights(weights, *layer, layer->outputs, affine.factor, bias);
    };
    if (const auto miss = obstacleTo(checks, *host))
        return *miss;

    Patch patch(graph, node,
                fmt::format("{} for each channel after a {} can be applied to its {} instead.", describe(affine),
                            layer->kind, destination(affine)));
    patch.absorb(*host, true);
    patch.replace(node.output(), patch.add(host->op, withParameters(patch, graph, *host, node, scaled, bias)));
    return patch;
}

/// Whether some tap reads zeros beside the input, which a shift of the input doesn't reach.
bool readsZeros(const Graph& graph, const Node& node)
{
    const auto placed = node.op.place(graph.operands(node));
    if (!placed || (placed->window.border > Border::Ignore && !placed->transposed))
        return false;
    const Window& window = placed->window;
    for (size_t i = 0; i < window.rank(); ++i) {
        const auto& resolved = placed->resolved[i];
        const WindowAxis& stated = window.axes[i];
        const bool pads = resolved
                              ? std::max({resolved->before, resolved->after, resolved->overhang}) > 0
                              : window.rounding != Rounding::Floor || (isSame(window.rule) && stated.span() > 1) ||
                                    (window.rule == PaddingRule::Explicit && std::max(stated.before, stated.after) > 0);
        if (pads)
            return true;
    }
    return false;
}

} // namespace

Proposal foldBatchNorm(const Graph& graph, const Node& node)
{
    return node.op.is<ops::BatchNorm>() ? fuseBackwards(graph, node) : Proposal();
}

Proposal fuseIntoLayer(const Graph& graph, const Node& node)
{
    return node.op.is<ops::BatchNorm>() ? Proposal() : fuseBackwards(graph, node);
}

Proposal fuseIntoNormalization(const Graph& graph, const Node& node)
{
    const auto found = node.op.is<ops::BatchNorm>() ? std::nullopt : affineOf(graph, &node);
    const Node* host = found ? plainProducer(graph, found->input) : nullptr;
    const auto* batch = host == nullptr ? nullptr : host->op.as<ops::BatchNorm>();
    const auto* layer = host == nullptr ? nullptr : host->op.as<ops::LayerNorm>();
    if ((batch == nullptr && layer == nullptr) || host->outputs.size() > 1)
        return {};
    if (!hasOneReader(graph, found->input))
        return neededElsewhere(*host);
    const Tensor* scale = valueOf(graph, host->input(1));
    if (scale == nullptr || !hasFixedBias(graph, *host))
        return computedWeights(*host);
    if (layer != nullptr && !layer->centred && found->offset.isPresent())
        return NearMiss{"An RMS normalization has no shift in other formats.", host->id};
    const size_t rank = shapeOf(graph, found->input).size();
    const auto fitted =
        forChannels(graph, *found, batch != nullptr ? axisPosition(batch->axis, rank) : rank - 1, *host);
    if (const auto* obstacle = std::get_if<std::string>(&fitted))
        return NearMiss{*obstacle, host->id};
    const Affine both = Affine{{}, scale->as<double>(), biasOf(graph, *host)}.then(std::get<Affine>(fitted));
    // Runtimes want a scale and a shift of one shape.
    const Tensor shift =
        both.offset.isPresent() ? plus(both.offset, Tensor(ElementType::Float64, both.factor.dims())) : Tensor();
    const auto checks = [&] {
        requireSmoothUse(graph, node.output());
        requireInRange(both.factor, scale->type(), "scale",
                       [&](int64_t i) { return weightBeside(shift, i, scale->type()); });
        requireTermInRange(shift, scale->type(), "shift");
    };
    if (const auto miss = obstacleTo(checks, *host))
        return *miss;

    Patch patch(graph, node,
                fmt::format("{} after a normalization can be applied to the scale and the shift that it has already.",
                            describe(*found)));
    patch.absorb(*host, true);
    patch.replace(node.output(), patch.add(host->op, withParameters(patch, graph, *host, node, both.factor, shift)));
    return patch;
}

Proposal fuseForwards(const Graph& graph, const Node& node)
{
    const auto layer = layerOf(graph, &node);
    const Node* donor = layer ? plainProducer(graph, node.input(0)) : nullptr;
    const auto found = affineOf(graph, donor);
    if (!found)
        return {};
    if (!hasOneReader(graph, node.input(0)))
        return neededElsewhere(*donor);
    const Tensor* weights = valueOf(graph, node.input(1));
    if (weights == nullptr || !hasFixedBias(graph, node))
        return NearMiss{computedWeights(node).reason, donor->id};
    if (shapeOf(graph, found->input) != shapeOf(graph, node.input(0)))
        return NearMiss{"The constant stretches the input.", donor->id};
    const auto fitted = forChannels(graph, *found, layer->inputAxis, node);
    if (const auto* obstacle = std::get_if<std::string>(&fitted))
        return NearMiss{*obstacle, donor->id};
    const auto& affine = std::get<Affine>(fitted);
    if (affine.offset.isPresent()) {
        if (node.op.is<ops::Deconvolution>())
            return NearMiss{"A deconvolution's cells have different numbers of taps, so no bias equals a shift of its "
                            "input.",
                            donor->id};
        if (readsZeros(graph, node))
            return NearMiss{fmt::format("The zeros with which {} pads are not shifted, so at the border no bias equals "
                                        "the shift.",
                                        mention(node)),
                            donor->id};
    }
    Tensor scaled;
    Tensor bias;
    const auto checks = [&] {
        requireSmoothUse(graph, node.output());
        requireMovableShift(affine.offset, weights->type());
        if (affine.offset.isPresent())
            bias = plus(responseTo(affine.offset, *weights, *layer), biasOf(graph, node));
        requireTermInRange(bias, weights->type(), "bias");
        scaled =
            scaledWeights(weights, *layer, layer->inputs, affine.factor, bias.isPresent() ? bias : biasOf(graph, node));
    };
    if (const auto miss = obstacleTo(checks, *donor))
        return *miss;

    Patch patch(graph, node,
                fmt::format("{} for each channel before a {}{} can be applied to its {} instead.", describe(affine),
                            layer->kind,
                            affine.offset.isPresent() && !node.op.is<ops::MatMul>() ? " that pads no zeros" : "",
                            affine.offset.isPresent() ? destination(affine) : "weights"));
    patch.absorb(*donor);
    VariableIds inputs = withParameters(patch, graph, node, *donor, scaled, bias);
    inputs[0] = affine.input;
    patch.replace(node.output(), patch.add(node.op, inputs));
    return patch;
}

} // namespace axiscope::passes
