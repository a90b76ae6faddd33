#include "core/composites/recurrent.h"

#include "core/composites/decompositions.h"
#include "core/composites/terms.h"
#include "core/ops/reshape.h"

namespace axiscope::composites {
namespace {

using Cell = ops::Recurrent::Cell;
enum RecurrentInput : uint8_t { X, InputWeights, Recurrence, Bias, Lengths, Hidden, Memory, Peepholes };

Term integerLike(const Term& x, int64_t value)
{
    return Term::value(x.patch(), Tensor::of<int64_t>({}, {value}));
}

/// If `x` is a transpose that swaps the steps and the samples, its input. Otherwise absent.
Term beforeSwap(const Term& x)
{
    const Graph& graph = x.patch().graph();
    const Node* node = graph.find(x.id()) != nullptr ? graph.producer(x.id()) : nullptr;
    const auto* transpose = node != nullptr ? node->op.as<ops::Transpose>() : nullptr;
    return transpose != nullptr && transpose->from == Dims{1, 0, 2} ? Term(x.patch(), node->input(0)) : Term();
}

int64_t unitsOf(const Term& recurrence)
{
    if (!recurrence.shape().back().isNumber())
        fail("The number of hidden units is unknown.");
    return recurrence.shape().back().number();
}

} // namespace

CellState lstmStep(const LstmGates& gates, const Term& memory,
                   const std::function<Term(size_t role, const Term&)>& activate, double memoryClip)
{
    const auto normalized = [&](int64_t index, const Term& sum) {
        return gates.normalize ? gates.normalize(index, sum) : sum;
    };
    const auto gate = [&](int64_t index, const Term& sum, const Term& seen) {
        const Term& peephole = gates.peepholes[index];
        return activate(0, normalized(index, peephole && seen ? sum + seen * peephole : sum));
    };
    const Term admit = gate(0, gates.input, memory);
    Term kept;
    if (memory)
        kept = (gates.forget ? gate(2, gates.forget, memory) : (1 - admit)) * memory;
    const Term admitted = admit * activate(1, normalized(3, gates.candidate));
    const Term sum = kept ? kept + admitted : admitted;
    const Term next = memoryClip > 0 ? sum.clipped(-memoryClip, memoryClip) : sum;
    const Term output = gate(1, gates.output, next);
    return {output * activate(2, next), next};
}

RecurrentCell::RecurrentCell(const ops::Recurrent& op, Terms in, int64_t direction, FactorRounding rounded)
    : op_(op),
      in_(std::move(in)),
      direction_(direction),
      units_(unitsOf(in_[Recurrence])),
      type_(isFloat(in_[X].type()) && bitsOf(in_[X].type()) < 64 ? ElementType::Float32 : ElementType::Float64),
      rounded_(rounded)
{
    in_.resize(Peepholes + 1);
    const auto lengths = in_[Lengths] ? in_[Lengths].info().integers() : std::nullopt;
    const auto isWhole = [&](int64_t length) { return in_[X].shape()[op.batchFirst ? 1 : 0].isSameAs(length); };
    if (lengths && std::ranges::all_of(*lengths, isWhole))
        in_[Lengths] = {};
}

Term RecurrentCell::sequenceOf(const ops::Recurrent& op, const Terms& in)
{
    return asWideReals(op.batchFirst ? in[X].transposed({1, 0, 2}) : in[X]);
}

RecurrentCell::Weights RecurrentCell::weights() const
{
    const Terms biases =
        in_[Bias] ? outputsOf(in_[X].patch(), ops::Split{0}, {own(Bias), Dims(2, op_.gates() * units_)}, 2) : Terms(2);
    return {own(InputWeights), biases[0], own(Recurrence), biases[1], own(Peepholes)};
}

CellState RecurrentCell::initialState() const
{
    const auto initial = [&](RecurrentInput input) {
        if (in_[input])
            return own(input);
        const Term shape = concatenated({in_[X].extent(op_.batchFirst ? 0 : 1), in_[X].list({units_})}, 0);
        return Term::constant(shape.patch(), Tensor::scalar(type_, 0)).then(ops::Expand(), {shape});
    };
    return {initial(Hidden), op_.cell == Cell::Lstm ? initial(Memory) : Term()};
}

Term RecurrentCell::running() const
{
    return in_[Lengths] ? reaches(positionsAlong(in_[X], op_.batchFirst ? 1 : 0).withRank(3)) : Term();
}

Term RecurrentCell::reaches(const Term& time) const
{
    return less(time, in_[Lengths].cast(ElementType::Int64).withRank(2));
}

RecurrentCell::Step RecurrentCell::step(const Weights& weights, const Term& fromInput, const Term& isRunning,
                                        const CellState& old) const
{
    const CellState state = next(weights, fromInput, old);
    if (!isRunning)
        return {state, state.hidden};
    return {
        {isRunning.choose(state.hidden, old.hidden), old.memory ? isRunning.choose(state.memory, old.memory) : Term()},
        isRunning.choose(state.hidden, 0)};
}

Terms RecurrentCell::results(const Term& outputs, const CellState& last) const
{
    // A sequence without steps has states of zero.
    const Term hasRun = in_[Lengths] ? reaches(integerLike(outputs, 0)) : Term();
    Terms all{outputs.unsqueezed({1})};
    for (const Term& state : {last.hidden, last.memory}) {
        if (state)
            all.push_back((hasRun ? hasRun.choose(state, 0) : state).unsqueezed({0}));
    }
    return all;
}

Term RecurrentCell::own(size_t input) const
{
    if (!in_[input])
        return {};
    const int64_t axis = (input == Hidden || input == Memory) && op_.batchFirst ? 1 : 0;
    const Term all = in_[input].cast(type_);
    return op_.directions() == 1 ? all.squeezed({axis}) : all.gathered(axis, integerLike(all, direction_));
}

Term RecurrentCell::gates(const Term& all, int64_t axis, int64_t first, int64_t count) const
{
    return !all || count == op_.gates() ? all : all.sliced(axis, first * units_, (first + count) * units_);
}

Term RecurrentCell::activate(size_t role, const Term& x) const
{
    const Term bounded = op_.clip > 0 && role < 2 ? x.clipped(-op_.clip, op_.clip) : x;
    return bounded.then(op_.activation(direction_, role));
}

CellState RecurrentCell::next(const Weights& weights, const Term& fromInput, const CellState& old) const
{
    const auto fromState = [&](const Term& state, int64_t first, int64_t count) {
        return (rounded_ != nullptr ? rounded_(state) : state)
            .then(ops::MatMul{false, true},
                  {gates(weights.recurrence, 0, first, count), gates(weights.recurrenceBias, 0, first, count)});
    };
    if (op_.cell == Cell::Gru) {
        const Term first = gates(fromInput, 1, 0, 2);
        const Term sums = first + fromState(old.hidden, 0, 2);
        const Term update = activate(0, gates(sums, 1, 0));
        const Term reset = activate(0, gates(sums, 1, 1));
        const Term past = op_.resetAfter ? fromState(old.hidden, 2, 1) * reset : fromState(reset * old.hidden, 2, 1);
        const Term candidate = activate(1, past + gates(fromInput, 1, 2));
        const Term fresh = candidate * (1 - update);
        return {fresh + update * old.hidden};
    }
    const Term sums = fromState(old.hidden, 0, op_.gates()) + fromInput;
    if (op_.cell == Cell::Plain)
        return {activate(0, sums)};
    const auto peephole = [&](int64_t gate) { return gates(weights.peepholes, 0, gate); };
    return lstmStep(
        {gates(sums, 1, 0),
         gates(sums, 1, 1),
         op_.coupled ? Term() : gates(sums, 1, 2),
         gates(sums, 1, 3),
         {peephole(0), peephole(1), peephole(2)}},
        old.memory, [&](size_t role, const Term& x) { return activate(role, x); }, op_.memoryClip);
}

Terms joinedDirections(const ops::Recurrent& op, const std::vector<Terms>& directions)
{
    Terms outputs = directions.front();
    for (size_t i = 0; i < outputs.size(); ++i) {
        if (directions.size() == 2)
            outputs[i] = concatenated({outputs[i], directions[1][i]}, i == 0 ? 1 : 0);
        if (op.batchFirst)
            outputs[i] = outputs[i].transposed(i == 0 ? Dims{2, 0, 1, 3} : Dims{1, 0, 2});
    }
    return outputs;
}

int64_t stepsToUnroll(const Extent& length)
{
    if (!length.isNumber() || length.number() < 1 || length.number() > mostUnrolledSteps)
        fail("Each step of its sequence must be written out, which takes 1 to {} steps, not {}.", mostUnrolledSteps,
             length.toString());
    return length.number();
}

Terms unrolled(const ops::Recurrent& op, const Terms& in, FactorRounding rounded)
{
    // The steps are picked from whichever axis they lie on, so the input needs no transpose.
    const Term unswapped = beforeSwap(in[X]);
    const Term x = asWideReals(unswapped ? unswapped : in[X]);
    const int64_t timeAxis = op.batchFirst != static_cast<bool>(unswapped) ? 1 : 0;
    const int64_t steps = stepsToUnroll(x.shape()[timeAxis]);
    // One product of matrices is faster than one for each step.
    const Term rows = (rounded != nullptr ? rounded(x) : x).then(ops::Flatten{.axis = 2});
    const auto unflattened = [&](const Term& matrix, int64_t firstAxis) {
        return reshapedTo(matrix, {x.extent(firstAxis), x.extent(1 - firstAxis), matrix.extents(1)});
    };
    std::vector<Terms> directions;
    for (int64_t direction = 0; direction < op.directions(); ++direction) {
        const RecurrentCell cell(op, in, direction, rounded);
        const RecurrentCell::Weights weights = cell.weights();
        const Term projected = unflattened(rows.then(ops::MatMul{false, true}, {weights.input, weights.inputBias}), 0);
        const Term running = cell.running();
        CellState state = cell.initialState();
        Terms outputs(static_cast<size_t>(steps));
        for (int64_t i = 0; i < steps; ++i) {
            const int64_t time = cell.isReversed() ? steps - 1 - i : i;
            // Unlike a slice's bounds, an index is a weight in exported code, so that all steps share their kernels.
            const auto now = [&](const Term& all, int64_t axis) {
                return all ? all.gathered(axis, integerLike(x, time)) : all;
            };
            const Term fromInput = now(projected, timeAxis);
            const RecurrentCell::Step step = cell.step(weights, fromInput, now(running, 0), state);
            outputs[time] = step.output;
            state = step.state;
        }
        directions.push_back(cell.results(unflattened(concatenated(outputs, 0), timeAxis), state));
    }
    return joinedDirections(op, directions);
}

} // namespace axiscope::composites
