#include "core/composites/recurrent.h"

#include "core/builder/subscript.h"
#include "core/composites/lstm_variant.h"
#include "core/formats/torch/lower/call.h"
#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

using Cell = ops::Recurrent::Cell;

/// PyTorch's gates are input, forget, cell and output for an LSTM, and reset, update and new for a GRU.
Term withCanonicalGates(const Term& weights, Cell cell)
{
    if (cell == Cell::Plain)
        return weights;
    const Dims gates = cell == Cell::Lstm ? Dims{0, 3, 1, 2} : Dims{1, 0, 2};
    const int64_t units = weights.dims().at(axisPosition(0, weights.rank())) / std::ssize(gates);
    Terms parts;
    for (const int64_t gate : gates)
        parts.push_back(weights.sliced(0, gate * units, (gate + 1) * units));
    return concatenated(parts, 0);
}

/// One layer on T×N×C. `weights` has, for each direction, those of the input and of the state, and any two biases.
Terms recurrentLayer(const ops::Recurrent& layer, const Term& x, std::span<const Term> weights, const Terms& states)
{
    ops::Recurrent op = layer;
    const size_t each = weights.size() / static_cast<size_t>(op.directions());
    const auto gathered = [&](size_t role) {
        Terms sides;
        for (size_t i = role; i < weights.size(); i += each)
            sides.push_back(withCanonicalGates(weights[i].cast(x.type()), op.cell));
        return stacked(sides, 0);
    };
    op.resetAfter = op.cell == Cell::Gru;
    if (!op.activations.empty()) {
        op.activations.resize(static_cast<size_t>(op.directions()), op.activations[0]);
        op.alphas = op.betas = std::vector<double>(op.activations.size());
    }
    std::vector<Operand> operands{x, gathered(0), gathered(1),
                                  each == 4 ? concatenated({gathered(2), gathered(3)}, 1) : Term(), Term()};
    operands.insert(operands.end(), states.begin(), states.end());
    return outputsOf(x.patch(), op, operands, 1 + states.size());
}

/// The same for an LSTM with a projection, whose matrix comes last among each direction's weights.
Terms projectedLayer(const ops::Recurrent& op, const Term& x, std::span<const Term> weights, const Terms& states)
{
    const size_t each = weights.size() / static_cast<size_t>(op.directions());
    std::vector<Terms> directions;
    for (int64_t side = 0; side < op.directions(); ++side) {
        const std::span<const Term> own = weights.subspan(side * each, each);
        const auto gates = [&](size_t role) { return withCanonicalGates(own[role].cast(x.type()), op.cell); };
        const auto state = [&](size_t role) { return subscript(states[role], 0, Subscript::index(side)); };
        const Terms results = outputsOf(x.patch(), composites::LstmVariant{.reverse = side == 1},
                                        {x, gates(0), gates(1), each == 5 ? gates(2) + gates(3) : Term(), state(0),
                                         state(1), Term(), own.back().cast(x.type())},
                                        3);
        directions.push_back({results[0].unsqueezed({1}), results[1].unsqueezed({0}), results[2].unsqueezed({0})});
    }
    return composites::joinedDirections(op, directions);
}

Terms statesOf(AtenCall& call, Cell cell)
{
    Terms states = call.tensors("hx");
    if (states.size() != (cell == Cell::Lstm ? 2 : 1))
        fail("Its states don't suit its kind of cell.");
    for (Term& state : states)
        state = state.cast(call.type());
    return states;
}

Terms lowerLayers(AtenCall& call, ops::Recurrent op)
{
    if (call.has("batch_sizes"))
        call.node.decline("a packed sequence");
    if (const double dropout = call.real("dropout", 0); call.flag("train") && dropout != 0)
        call.node.decline("dropout, as a model has it that was exported without eval()");
    op.direction = call.flag("bidirectional") ? ops::Recurrent::Direction::Both : ops::Recurrent::Direction::Forward;
    const int64_t sides = op.directions();
    const Terms weights = call.tensors("params");
    const int64_t layers = call.integer("num_layers");
    const int64_t each = std::ssize(weights) / std::max<int64_t>(layers, 1);
    const int64_t usual = sides * (call.flag("has_biases") ? 4 : 2);
    const bool projects = op.cell == Cell::Lstm && each == usual + sides;
    if ((each != usual && !projects) || std::ssize(weights) != layers * each)
        fail("Its {} don't fit its layers.", counted(weights.size(), "weight"));
    const Dims order = call.flag("batch_first") ? Dims{1, 0, 2} : Dims{0, 1, 2};
    const Terms initial = statesOf(call, op.cell);
    Term x = call.self().cast(call.type()).transposed(order);
    std::vector<Terms> last(initial.size());
    for (int64_t layer = 0; layer < layers; ++layer) {
        Terms states = initial;
        for (Term& state : states)
            state = layers == 1 ? state : state.sliced(0, layer * sides, (layer + 1) * sides);
        const Terms results =
            (projects ? projectedLayer : recurrentLayer)(op, x, std::span(weights).subspan(layer * each, each), states);
        x = sides == 1 ? results[0].squeezed({1}) : results[0].transposed({0, 2, 1, 3}).merged(2, 4);
        for (size_t i = 0; i < last.size(); ++i)
            last[i].push_back(results[i + 1]);
    }
    Terms results{x.transposed(order)};
    for (const Terms& states : last)
        results.push_back(call.wants(results.size()) ? concatenated(states, 0) : Term());
    return results;
}

Terms lowerCell(AtenCall& call, const ops::Recurrent& op)
{
    Terms weights{call.tensor("w_ih"), call.tensor("w_hh")};
    if (call.has("b_ih"))
        weights.insert(weights.end(), {call.tensor("b_ih"), call.tensor("b_hh")});
    Terms states = statesOf(call, op.cell);
    for (Term& state : states)
        state = state.unsqueezed({0});
    const Terms results = recurrentLayer(op, call.self().cast(call.type()).unsqueezed({0}), weights, states);
    for (size_t i = 0; i < states.size(); ++i)
        states[i] = results[i + 1].squeezed({0});
    return states;
}

} // namespace

void addRecurrentRules(Rules& rules)
{
    for (const auto& [type, op] : {std::pair<std::string, ops::Recurrent>("lstm", {Cell::Lstm}),
                                   {"gru", {Cell::Gru}},
                                   {"rnn_tanh", {Cell::Plain}},
                                   {"rnn_relu", {.cell = Cell::Plain, .activations = {"relu"}}}}) {
        rules.add(type, [op](AtenCall& call) { return lowerLayers(call, op); });
        rules.add(type + "_cell", [op](AtenCall& call) { return lowerCell(call, op); });
    }
}

} // namespace axiscope::torch_format
