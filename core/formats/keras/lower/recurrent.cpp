#include "core/composites/recurrent.h"
#include "core/builder/subscript.h"
#include "core/formats/keras/lower/lowerings.h"
#include "core/ops/convolution.h"
#include "core/ops/gather.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/rearrange.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

using Cell = ops::Recurrent::Cell;

/// A cell or a layer of cells, with the prefixes of its settings and of its weights' roles.
struct CellPlace {
    std::string type;
    std::string settings;
    std::string roles;
};

/// What one recurrent layer gives. The steps are in the input's sequence, even if it ran backwards.
struct RecurrentResults {
    Term steps;
    Term last;
    Terms states;
};

/// Turns a mask into lengths. The canonical operator knows only lengths, but a mask may have gaps. So the steps that
/// count are moved to the front of each sequence, and the results moved back.
class StepPacking {
public:
    explicit StepPacking(const Term& mask)
        : mask_(mask),
          ones_(mask.cast(ElementType::Float32)),
          lengths_(ones_.reduced(Reduction::Sum, {1}, false).cast(ElementType::Int32))
    {
    }

    const Term& lengths() const { return lengths_; }

    Term pack(const Term& x) const
    {
        const Term priority = counted({.exclusive = false, .reverse = true}) * ones_;
        return pick(x, outputsOf(x.patch(), ops::TopK(), {priority, mask_.extent(1)}, 2)[1]);
    }

    /// A masked step repeats the result before it. If there is none, it takes the zeros that lie past the length.
    Term unpack(const Term& packed, bool backwards, bool zeroesMasked) const
    {
        const Term places = counted({.exclusive = backwards}) - (backwards ? 0 : 1);
        const Term y = pick(packed, places.cast(ElementType::Int64));
        return zeroesMasked ? masked(y, mask_.unsqueezed({2})) : y;
    }

    /// A sequence without steps keeps its initial state.
    Term finalState(const Term& reached, const Term& initial) const
    {
        return lengths_.cast(ElementType::Bool).unsqueezed({1}).choose(reached, initial);
    }

private:
    /// For each step, how many unmasked steps the sum has met.
    Term counted(const ops::CumulativeSum& sum) const
    {
        return ones_.then(sum, {Tensor::scalar(ElementType::Int64, 1)});
    }
    static Term pick(const Term& x, const Term& steps)
    {
        return x.then(ops::GatherElements{1}, {steps.unsqueezed({2}).then(ops::Expand(), {x.extents(0, 3)})});
    }

    Term mask_;
    Term ones_;
    Term lengths_;
};

/// A kernel or a bias as `ops::Recurrent` takes it. Keras has the gates side by side in the last axis, and an LSTM's in
/// the sequence input, forget, cell, output.
Term inCanonicalForm(const Term& weight, const ops::Recurrent& op, bool isBias)
{
    if (!weight)
        return {};
    const Tensor stored = weight.info().value;
    const int64_t width = stored.dims().back();
    const Dims gates = op.cell == Cell::Lstm ? Dims{0, 3, 1, 2} : sequence(0, static_cast<size_t>(op.gates()));
    const auto rearrange = [stored, gates, width, isBias](std::span<std::byte> into) {
        const int64_t rows = stored.count() / width;
        const Tensor sorted =
            kernels::take(stored.reshaped({rows, std::ssize(gates), width / std::ssize(gates)}), 1, gates);
        const Tensor values = isBias ? sorted : kernels::permute(sorted, {1, 2, 0});
        std::ranges::fill(into, std::byte{}); // The bias of the recurrent product, where Keras has none.
        std::ranges::copy(values.bytes(), into.begin());
    };
    const Dims dims = isBias ? Dims{1, 2 * width} : Dims{1, width, stored.dims().front()};
    Patch& patch = weight.patch();
    return {patch, patch.constant(Tensor::deferred(stored.type(), dims, rearrange), patch.variable(weight.id()).name)};
}

ops::Recurrent operatorOf(LayerLowering& layer, const CellPlace& cell)
{
    static const std::map<std::string, Cell> cells{{"SimpleRNN", Cell::Plain}, {"SimpleRNNCell", Cell::Plain},
                                                   {"GRU", Cell::Gru},         {"GRUCell", Cell::Gru},
                                                   {"LSTM", Cell::Lstm},       {"LSTMCell", Cell::Lstm}};
    if (!cells.contains(cell.type))
        layer.decline("the cell " + quote(cell.type));
    ops::Recurrent op{.cell = cells.at(cell.type), .batchFirst = true};
    op.resetAfter = op.cell == Cell::Gru && layer.flag(cell.settings + "reset_after");
    const std::string candidate = layer.word(cell.settings + "activation", "tanh");
    const std::string gate = layer.word(cell.settings + "recurrent_activation", "sigmoid");
    if (candidate == "tanh" && gate == "sigmoid")
        return op;
    std::vector<std::string> names(static_cast<size_t>(op.cell) + 1, candidate);
    names.front() = op.cell == Cell::Plain ? candidate : gate;
    for (const std::string& name : names) {
        const auto function =
            name == "linear" ? ops::Unary{Function::LeakyRelu, 1} : plainActivation(name, layer.isKeras2());
        if (!function)
            layer.decline("the activation " + quote(name));
        op.activations.emplace_back(function->signature().name);
        op.alphas.push_back(function->alpha);
        op.betas.push_back(function->beta);
    }
    return op;
}

std::vector<CellPlace> cellsOf(LayerLowering& layer, const CellPlace& place)
{
    if (place.type == "RNN")
        return cellsOf(layer, {layer.word(place.settings + "cell", ""), place.settings + "cell/", place.roles});
    if (place.type != "StackedRNNCells")
        return {place};
    std::vector<CellPlace> cells;
    for (std::string name; layer.has(place.settings + (name = fmt::format("cells/{}", cells.size())));)
        cells.push_back({layer.word(place.settings + name, ""), place.settings + name + "/", place.roles + name + "/"});
    if (cells.empty())
        fail("The layer has no cells.");
    return cells;
}

/// `initial` holds all states of all cells, or is empty.
RecurrentResults runCells(LayerLowering& layer, const CellPlace& place, const Terms& initial, bool backwards,
                          bool zeroesMasked)
{
    if (layer.flag(place.settings + "time_major"))
        layer.decline("time_major");
    // Keras starts a stateful layer from zeros when it has loaded it.
    layer.ignore({place.settings + "stateful"});
    const Term mask = layer.mask();
    if (mask && mask.rank() != 2)
        layer.decline("a mask that has other axes than the batch and the steps");
    const auto packing = mask ? std::optional(StepPacking(mask)) : std::nullopt;
    RecurrentResults result{packing ? packing->pack(layer.realInput()) : layer.realInput()};
    for (const CellPlace& cell : cellsOf(layer, place)) {
        ops::Recurrent op = operatorOf(layer, cell);
        op.direction = backwards ? ops::Recurrent::Direction::Reverse : op.direction;
        const int64_t units = layer.count(cell.settings + "units");
        const int64_t width = units * op.gates();
        const Term kernel = layer.weight(cell.roles + "kernel", {extentOf(result.steps, -1), width});
        const Term recurrence = layer.weight(cell.roles + "recurrent_kernel", {units, width});
        const Term bias = layer.bias(op.resetAfter ? Shape{2, width} : Shape{width}, cell.settings, cell.roles);
        std::vector<Operand> operands{result.steps, inCanonicalForm(kernel, op, false),
                                      inCanonicalForm(recurrence, op, false), inCanonicalForm(bias, op, true),
                                      packing ? packing->lengths() : Term()};
        const size_t stateCount = op.cell == Cell::Lstm ? 2 : 1;
        if (!initial.empty() && initial.size() < result.states.size() + stateCount)
            fail("The layer is given too few initial states.");
        Terms own;
        for (size_t i = 0; i < stateCount && !initial.empty(); ++i) {
            own.push_back(initial[result.states.size() + i].cast(layer.computeType()));
            operands.emplace_back(own.back().unsqueezed({1}));
        }
        const Terms outputs = outputsOf(layer.node(), op, operands, 1 + stateCount);
        result.steps = outputs[0].squeezed({2});
        for (size_t i = 0; i < stateCount; ++i) {
            const Term state = outputs[1 + i].squeezed({1});
            result.states.push_back(packing && !own.empty() ? packing->finalState(state, own[i]) : state);
            result.last = i == 0 ? state : result.last;
        }
    }
    if (packing)
        result.steps = packing->unpack(result.steps, backwards, zeroesMasked);
    if (packing && zeroesMasked)
        result.last = subscript(result.steps, 1, Subscript::index(backwards ? 0 : -1));
    return result;
}

/// Gives the steps or the last result, and then the states if the layer returns them.
void giveResults(LayerLowering& layer, const RecurrentResults& result)
{
    Terms outputs{layer.flag("return_sequences") ? result.steps : result.last};
    if (layer.flag("return_state"))
        std::ranges::copy(result.states, std::back_inserter(outputs));
    layer.outputs(outputs);
}

void lowerRecurrent(LayerLowering& layer)
{
    const bool backwards = layer.flag("go_backwards");
    RecurrentResults result =
        runCells(layer, {layer.type()}, layer.tensors("initial_state"), backwards, layer.flag("zero_output_for_mask"));
    // Keras gives the steps in the sequence in which it ran them.
    if (backwards && layer.flag("return_sequences"))
        result.steps = result.steps.flipped(1);
    giveResults(layer, result);
}

void lowerBidirectional(LayerLowering& layer)
{
    const Terms initial = layer.tensors("initial_state");
    const auto middle = initial.begin() + std::ssize(initial) / 2;
    const bool givesSteps = layer.flag("layer/return_sequences");
    Terms outputs;
    Terms states;
    for (const bool second : {false, true}) {
        const std::string name = second && layer.has("backward_layer") ? "backward_layer" : "layer";
        const CellPlace place{layer.word(name, ""), name + "/", second ? "backward/" : "forward/"};
        const bool backwards = layer.flag(name + "/go_backwards") != (second && name == "layer");
        layer.ignore({name + "/return_sequences", name + "/return_state", name + "/zero_output_for_mask"});
        const RecurrentResults result =
            runCells(layer, place, second ? Terms(middle, initial.end()) : Terms(initial.begin(), middle), backwards,
                     givesSteps);
        // Keras reverses the second layer's steps, whichever way that ran.
        outputs.push_back(!givesSteps ? result.last : (backwards == second ? result.steps : result.steps.flipped(1)));
        std::ranges::copy(result.states, std::back_inserter(states));
    }
    constexpr auto modes = std::to_array<std::string_view>({"none", "concat", "sum", "ave", "mul"});
    const std::string_view mode = modes[layer.node().choice("merge_mode", size_t{0}, modes)];
    if (mode == "concat")
        outputs = {concatenated(outputs, -1)};
    else if (mode != "none")
        outputs = {mode == "mul" ? outputs[0] * outputs[1] : sumOf(outputs) / (mode == "ave" ? 2 : 1)};
    if (layer.flag("layer/return_state"))
        std::ranges::copy(states, std::back_inserter(outputs));
    layer.outputs(outputs);
}

/// No canonical operator has convolutions in its cell, so each step gets its own nodes.
void lowerConvolutionalLstm(LayerLowering& layer)
{
    constexpr int64_t mostSteps = 256;
    const size_t rank = layer.spatialRank();
    const Term x = layer.realInput();
    const int64_t steps = fixedExtent(extentOf(x, 1));
    if (steps < 1 || steps > mostSteps || layer.flag("time_major"))
        layer.decline(fmt::format("time_major, or more than {} steps", mostSteps));
    layer.ignore({"stateful", "zero_output_for_mask"});
    const bool channelsFirst = layer.channelsFirst();
    const int64_t filters = layer.count("filters");
    const ops::Convolution entering{windowOf(layer, "kernel_size"), Order::image(rank, !channelsFirst),
                                    Order::tapsFirst("I", "O", rank)};
    ops::Convolution recurring{{{}, PaddingRule::SameUpper}, entering.order, entering.filterOrder};
    Shape shape;
    for (const WindowAxis& axis : entering.window.axes) {
        recurring.window.axes.push_back({axis.size});
        shape.emplace_back(axis.size);
    }
    shape.insert(shape.end(), {extentOf(x, channelsFirst ? 2 : -1), 4 * filters});
    const Term kernel = layer.weight("kernel", shape);
    shape[rank] = filters;
    const Term recurrence = layer.weight("recurrent_kernel", shape);
    const Term bias = layer.bias({4 * filters});

    const auto activate = [&](size_t role, const Term& value) {
        return role == 0 ? activated(layer, value, "recurrent_activation", "sigmoid")
                         : activated(layer, value, "activation", "tanh");
    };
    const bool backwards = layer.flag("go_backwards");
    Terms initial = layer.tensors("initial_state");
    initial.resize(2);
    composites::CellState state{initial[0], initial[1]};
    Terms results;
    for (int64_t step = 0; step < steps; ++step) {
        const Term frame = subscript(x, 1, Subscript::index(backwards ? steps - 1 - step : step));
        const Term past = state.hidden ? state.hidden.then(recurring, {recurrence}) : Term();
        const Term sum = combined(Arithmetic::Add, frame.then(entering, {kernel, bias}), past);
        const Terms gates = outputsOf(layer.node(), ops::Split{channelsFirst ? 1 : -1}, {sum}, 4);
        state = composites::lstmStep({.input = gates[0], .output = gates[3], .forget = gates[1], .candidate = gates[2]},
                                     state.memory, activate);
        results.push_back(state.hidden);
    }
    giveResults(
        layer,
        {layer.flag("return_sequences") ? stacked(results, 1) : Term(), state.hidden, {state.hidden, state.memory}});
}

} // namespace

void addRecurrentLowerings(LoweringTable& table)
{
    table.add("SimpleRNN GRU LSTM RNN", lowerRecurrent);
    table.add("Bidirectional", lowerBidirectional);
    table.add(spatialTypes("ConvLSTM{}D"), lowerConvolutionalLstm);
}

} // namespace axiscope::keras_format
