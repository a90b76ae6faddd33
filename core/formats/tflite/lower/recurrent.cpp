#include "core/ops/recurrent.h"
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
    HiddenState = 18,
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

/// A canonical layer starts from zeros by itself, for a batch of any size.
void requireEmptyState(const OnReals& op, size_t input)
{
    const Tensor& values = op.node.info(op.node.input(input)).value;
    const auto stated = op.quantization(Side::Input, input);
    const double zero = stated ? stated->zero.reals().at(0) : 0;
    if (!values.isPresent() || std::ranges::count(values.transient().reals(), zero) != values.count())
        op.node.decline("a state that doesn't start at 0");
}

void giveSequence(const OnReals& op, ops::Recurrent layer, const Term& x, const Terms& weights,
                  const Term& peepholes = {})
{
    // The rounding of the state between the steps is left out.
    op.node.attribute("asymmetric_quantize_inputs");
    layer.batchFirst = !op.node.flag("time_major");
    const Term biases = concatenated({weights[2], weights[2].filled(weights[2].dims(), 0)}, 0);
    std::vector<Operand> operands;
    for (const Term& operand : {weights[0], weights[1], biases, Term(), Term(), Term(), peepholes})
        operands.emplace_back(operand ? operand.unsqueezed({0}) : operand);
    const Term sequence = x.then(layer, operands).squeezed({layer.batchFirst ? 2 : 1});
    op.giveActivated(sequence);
}

/// `gates` are the inputs for the input, output, forget and cell gates. Without an input gate the layer takes in as
/// much as it forgets, and 1 - sigmoid(x) is sigmoid(-x).
Term joinedGates(const OnReals& op, const std::vector<size_t>& gates)
{
    Terms parts;
    for (const size_t gate : gates)
        parts.push_back(parts.empty() && !op.node.hasInput(InputWeights) ? op[gates[2]].unary(ops::Unary::Function::Neg)
                                                                         : op[gate]);
    return concatenated(parts, 0);
}

double memoryClipOf(const OnReals& op, const Extent& steps, bool isBounded)
{
    double clip = std::max(op.node.real("cell_clip", 0), 0.0);
    if (const auto stored = op.quantization(Side::Input, CellState)) {
        const double limit = INT16_MAX * stored->scale.reals().at(0);
        clip = clip > 0 ? std::min(clip, limit) : limit;
    }
    // With tanh, the memory changes by less than 1 in a step.
    return isBounded && steps.isNumber() && static_cast<double>(steps.number()) <= clip ? 0 : clip;
}

void lowerLstm(const OnReals& op)
{
    NodeLowering& node = op.node;
    if (node.hasInput(Projection))
        node.decline("a projection");
    if (std::ranges::any_of(sequence(LayerNormWeights, LayerNormWeights + 4),
                            [&](size_t i) { return node.hasInput(i); }))
        node.decline("layer normalization");
    requireEmptyState(op, HiddenState);
    requireEmptyState(op, CellState);
    const Term x = op[0];
    ops::Recurrent layer;
    if (const std::string activation = activationOf(node); activation != "tanh")
        layer.activations = {"sigmoid", activation, activation};
    layer.memoryClip =
        memoryClipOf(op, x.shape()[axisPosition(node.flag("time_major") ? 0 : 1, x.rank())], layer.activations.empty());
    Terms weights;
    for (const size_t first : {InputWeights, RecurrentWeights, GateBiases})
        weights.push_back(joinedGates(op, {first, first + 3, first + 1, first + 2}));
    const size_t peepholes = PeepholeWeights;
    giveSequence(op, layer, x, weights,
                 node.hasInput(peepholes + 2) ? joinedGates(op, {peepholes, peepholes + 2, peepholes + 1}) : Term());
}

void lowerRnn(const OnReals& op)
{
    requireEmptyState(op, 4);
    const Term x = op[0];
    giveSequence(op, {.cell = ops::Recurrent::Cell::Plain, .activations = {activationOf(op.node)}}, x,
                 {op[1], op[2], op[3]});
}

} // namespace

void addRecurrentLowerings(LoweringTable& table)
{
    table.add("UNIDIRECTIONAL_SEQUENCE_LSTM", lowerLstm);
    table.add("UNIDIRECTIONAL_SEQUENCE_RNN", 5, lowerRnn);
}

} // namespace axiscope::tflite_format
