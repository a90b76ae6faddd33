#include "core/ops/recurrent.h"
#include "core/composites/lstm_variant.h"
#include "core/formats/tflite/lower/lowering.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

/// Where each group of an LSTM's inputs starts. The gates are in the sequence input, forget, cell, output, and the cell
/// has no peephole.
enum LstmInput : uint8_t {
    InputWeights = 1,
    RecurrentWeights = 5,
    PeepholeWeights = 9,
    GateBiases = 12,
    Projection = 16,
    ProjectionBias,
    HiddenState,
    CellState,
    LayerNormWeights
};

std::string activationOf(NodeLowering& node)
{
    const std::string name = node.attribute("fused_activation_function", std::string("NONE"));
    if (!isOneOf(name, {"TANH", "RELU"}))
        node.decline("the activation " + printable(name));
    return lowercase(name);
}

/// Absent for zeros, from which a canonical layer starts by itself, whatever its batch.
Term firstState(const OnReals& op, size_t input)
{
    // A state has no bytes in the file, so it may declare any size.
    constexpr int64_t largestInspected = 1 << 16;
    const Tensor& values = op.node.info(op.node.input(input)).value;
    const auto stated = op.quantization(TensorRole::Input, input);
    const double zero = stated ? stated->zero.reals().at(0) : 0;
    if (values.isPresent() && values.count() <= largestInspected &&
        std::ranges::count(values.transient().reals(), zero) == values.count())
        return {};
    return op[input];
}

/// `weights` are those for the input and for the state, and the bias.
Term sequenceOf(const OnReals& op, ops::Recurrent layer, const Term& x, const Terms& weights,
                const std::array<Term, 2>& states, const Term& peepholes = {})
{
    layer.batchFirst = !op.node.flag("time_major");
    const auto oneWay = [](const Term& values) { return values ? values.unsqueezed({0}) : values; };
    const auto state = [&](const Term& values) {
        return values ? values.unsqueezed({layer.batchFirst ? 1 : 0}) : values;
    };
    const Term biases = concatenated({weights[2], weights[2].filled(weights[2].dims(), 0)}, 0);
    return x
        .then(layer, {oneWay(weights[0]), oneWay(weights[1]), oneWay(biases), Term(), state(states[0]),
                      state(states[1]), oneWay(peepholes)})
        .squeezed({layer.batchFirst ? 2 : 1});
}

/// `gates` are the inputs for the input, output, forget and cell gates. Without an input gate the layer takes in as
/// much as it forgets, and 1 - sigmoid(x) is sigmoid(-x).
Term joinedGates(const OnReals& op, const std::vector<size_t>& gates)
{
    Terms parts;
    for (const size_t gate : gates)
        parts.push_back(parts.empty() && !op.node.hasInput(InputWeights)
                            ? op.weights(gates[2]).unary(ops::Unary::Function::Neg)
                            : op.weights(gate));
    return concatenated(parts, 0);
}

double memoryClipOf(const OnReals& op, const Extent& steps, bool isBounded)
{
    double clip = std::max(op.node.real("cell_clip", 0), 0.0);
    if (const auto stored = op.quantization(TensorRole::Input, CellState)) {
        const double scale = stored->scale.reals().at(0);
        if (!(scale >= 0x1p-15 && scale <= 0x1p-9))
            throw Diagnostic(fmt::format("Its cell state has the scale {:.3g}. TensorFlow Lite computes the layer only "
                                         "for scales from 2⁻¹⁵ to 2⁻⁹, and else gives wrong numbers.",
                                         scale),
                             "Convert the model with dynamic range or float16 instead.");
        const double limit = INT16_MAX * scale;
        clip = clip > 0 ? std::min(clip, limit) : limit;
    }
    // With tanh, the memory moves away from 0 by less than 1 in a step.
    return isBounded && steps.isNumber() && static_cast<double>(steps.number()) <= clip ? 0 : clip;
}

/// An int8 kernel rounds the hidden state with the scale of an intermediate, and copies those stored numbers to the
/// state and to the output. Where their scales are others, they stand for `hidden · factor + offset` there.
struct Misreading {
    double factor = 1;
    double offset = 0;

    Misreading(const OnReals& op, TensorRole role, size_t index)
    {
        const auto written = op.quantization(TensorRole::Intermediate, hiddenIntermediate);
        const auto read = op.quantization(role, index);
        if (!written || !read)
            return;
        factor = read->scale.reals().at(0) / written->scale.reals().at(0);
        offset = (written->zero.reals().at(0) - read->zero.reals().at(0)) * read->scale.reals().at(0);
    }
};

/// With a projection or layer normalization. `weights` are those for the input and for the state, and the bias.
Term variantOf(const OnReals& op, const ops::Recurrent& layer, const Term& x, const Terms& weights,
               const std::array<Term, 2>& states, const Term& peepholes)
{
    NodeLowering& node = op.node;
    if (op.quantization(TensorRole::Input, 0))
        node.decline("quantized data, and a projection or layer normalization");
    const composites::LstmVariant variant{.activation = layer.activation(0, 1).function,
                                          .memoryClip = layer.memoryClip,
                                          .projectionClip = std::max(node.real("proj_clip", 0), 0.0)};
    const bool projects = node.hasInput(Projection);
    // Normalizing keeps the sign, so an absent input gate has the forget gate's own gains.
    const size_t first = LayerNormWeights;
    const Term gains = node.hasInput(first + 1) ? concatenated({op[node.hasInput(InputWeights) ? first : first + 1],
                                                                op[first + 3], op[first + 1], op[first + 2]},
                                                               0)
                                                : Term();
    const Dims order = node.flag("time_major") ? Dims{0, 1, 2} : Dims{1, 0, 2};
    return x.transposed(order)
        .then(variant, {weights[0], weights[1], weights[2], states[0], states[1], peepholes,
                        projects ? op.weights(Projection) : Term(), projects ? op.real(ProjectionBias) : Term(), gains})
        .transposed(order);
}

void lowerLstm(const OnReals& op)
{
    NodeLowering& node = op.node;
    // What quantized kernels round within a step is left out, and only a projection is clipped.
    node.ignore({"asymmetric_quantize_inputs", "proj_clip"});
    const Term x = op[0];
    ops::Recurrent layer;
    if (const std::string activation = activationOf(node); activation != "tanh")
        layer.activations = {"sigmoid", activation, activation};
    std::array states{firstState(op, HiddenState), firstState(op, CellState)};
    layer.memoryClip = memoryClipOf(op, x.shape()[axisPosition(node.flag("time_major") ? 0 : 1, x.rank())],
                                    layer.activations.empty() && !states[1]);
    Terms weights;
    for (const size_t first : {InputWeights, RecurrentWeights, GateBiases})
        weights.push_back(joinedGates(op, {first, first + 3, first + 1, first + 2}));
    const Misreading state(op, TensorRole::Input, HiddenState);
    if (state.offset != 0) {
        weights[2] = weights[2] + weights[1].reduced(ops::Reduce::Function::Sum, {1}, false) * state.offset;
        states[0] = (op[HiddenState] - state.offset) / state.factor;
    } else if (states[0]) {
        states[0] = states[0] / state.factor;
    }
    weights[1] = weights[1] * state.factor;
    const size_t first = PeepholeWeights;
    const Term peepholes = node.hasInput(first + 2) ? joinedGates(op, {first, first + 2, first + 1}) : Term();
    if (node.hasInput(Projection) || node.hasInput(LayerNormWeights + 1))
        return op.giveActivated(variantOf(op, layer, x, weights, states, peepholes));
    const Misreading output(op, TensorRole::Output, 0);
    op.giveActivated(sequenceOf(op, layer, x, weights, states, peepholes) * output.factor + output.offset);
}

void lowerRnn(const OnReals& op)
{
    op.node.ignore({"asymmetric_quantize_inputs"});
    const Term x = op[0];
    op.giveActivated(sequenceOf(op, {.cell = ops::Recurrent::Cell::Plain, .activations = {activationOf(op.node)}}, x,
                                {op.weights(1), op.weights(2), op[3]}, {firstState(op, 4)}));
}

} // namespace

void addRecurrentLowerings(LoweringTable& table)
{
    table.add("UNIDIRECTIONAL_SEQUENCE_LSTM", lowerLstm);
    table.add("UNIDIRECTIONAL_SEQUENCE_RNN", 5, lowerRnn);
}

} // namespace axiscope::tflite_format
