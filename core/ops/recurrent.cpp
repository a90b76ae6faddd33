#include "core/ops/recurrent.h"

#include "core/ops/kernels/matrix_product.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::ops {
namespace {

using Cell = Recurrent::Cell;
using Values = std::vector<double>;

enum Input : uint8_t { X, Weights, Recurrence, Bias, Lengths, Hidden, Memory, Peepholes };

size_t activationsPerDirection(Cell cell)
{
    return static_cast<size_t>(cell) + 1;
}

/// One direction of a layer, run in double precision on one sample at a time.
class Sweep {
public:
    Sweep(const Recurrent& op, const Evaluation& call, int64_t direction)
        : op_(op),
          units_(call[Recurrence].dims()[2]),
          direction_(direction),
          weights_(share(call, Weights, 0)),
          recurrence_(share(call, Recurrence, 0)),
          bias_(share(call, Bias, 2 * op.gates() * units_)),
          peepholes_(share(call, Peepholes, 3 * units_))
    {
    }

    void step(std::span<const double> x, Values& hidden, Values& memory) const
    {
        const auto gate = [&](int64_t index) { return plus(fromInput(index, x), fromState(index, hidden)); };
        if (op_.cell == Cell::Plain) {
            hidden = activate(0, gate(0));
        } else if (op_.cell == Cell::Gru) {
            const Values update = activate(0, gate(0));
            const Values reset = activate(0, gate(1));
            const Values past =
                op_.resetAfter ? times(reset, fromState(2, hidden)) : fromState(2, times(reset, hidden));
            hidden = plus(times(complement(update), activate(1, plus(fromInput(2, x), past))), times(update, hidden));
        } else {
            const auto peeping = [&](int64_t index) {
                return activate(0, plus(gate(index), times(part(peepholes_, index), memory)));
            };
            const Values admit = peeping(0);
            memory =
                plus(times(op_.coupled ? complement(admit) : peeping(2), memory), times(admit, activate(1, gate(3))));
            for (double& value : memory)
                value = op_.memoryClip > 0 ? std::clamp(value, -op_.memoryClip, op_.memoryClip) : value;
            hidden = times(peeping(1), activate(2, memory));
        }
    }

private:
    /// This direction's part of an input, or `absent` zeros.
    Values share(const Evaluation& call, size_t input, int64_t absent) const
    {
        return call.has(input) ? kernels::take(call[input], 0, {direction_}).reals()
                               : Values(static_cast<size_t>(absent));
    }
    Values part(const Values& all, int64_t index) const
    {
        return {all.begin() + index * units_, all.begin() + (index + 1) * units_};
    }

    Values project(const Values& matrix, int64_t gate, std::span<const double> vector, Values sums) const
    {
        const int64_t depth = std::ssize(vector);
        kernels::addProduct<double>({vector.data(), depth}, {matrix.data() + gate * units_ * depth, depth, true},
                                    {sums.data(), units_}, 1, units_, depth);
        return sums;
    }
    Values fromInput(int64_t gate, std::span<const double> x) const
    {
        return project(weights_, gate, x, part(bias_, gate));
    }
    Values fromState(int64_t gate, const Values& state) const
    {
        return project(recurrence_, gate, state, part(bias_, op_.gates() + gate));
    }

    Values activate(size_t role, Values values) const
    {
        for (double& value : values)
            value = op_.clip > 0 && role < 2 ? std::clamp(value, -op_.clip, op_.clip) : value;
        return op_.activation(direction_, role).apply(Tensor::of({units_}, values)).reals();
    }

    static Values plus(Values a, const Values& b)
    {
        std::ranges::transform(a, b, a.begin(), std::plus());
        return a;
    }
    static Values times(Values a, const Values& b)
    {
        std::ranges::transform(a, b, a.begin(), std::multiplies());
        return a;
    }
    static Values complement(Values a)
    {
        std::ranges::transform(a, a.begin(), [](double value) { return 1 - value; });
        return a;
    }

    const Recurrent& op_;
    int64_t units_;
    int64_t direction_;
    Values weights_;
    Values recurrence_;
    Values bias_;
    Values peepholes_;
};

} // namespace

Unary Recurrent::activation(int64_t side, size_t role) const
{
    if (activations.empty())
        return {role == 0 && cell != Cell::Plain ? Unary::Function::Sigmoid : Unary::Function::Tanh};
    const size_t index = static_cast<size_t>(side) * activationsPerDirection(cell) + role;
    return {static_cast<Unary::Function>(choiceIndex("activations", activations[index], Unary::names)),
            index < alphas.size() ? alphas[index] : 0, index < betas.size() ? betas[index] : 0};
}

Signature Recurrent::signature() const
{
    if (cell == Cell::Lstm)
        return {"lstm", Category::Layer, "x weights recurrence bias? lengths? hidden? memory? peepholes?", 3};
    return {cell == Cell::Gru ? "gru" : "rnn", Category::Layer, "x weights recurrence bias? lengths? hidden?", 2};
}

void Recurrent::attributes(AttributeFields& fields)
{
    fields("direction", direction, directionNames);
    fields("batch_first", batchFirst);
    fields("activations", activations);
    fields("alphas", alphas);
    fields("betas", betas);
    fields("clip", clip);
    if (cell == Cell::Lstm) {
        fields("coupled", coupled);
        fields("memory_clip", memoryClip);
    }
    if (cell == Cell::Gru)
        fields("reset_after", resetAfter);
}

std::vector<Shape> Recurrent::outputShapes(const Operands& in) const
{
    const Shape& x = in.shapeOfRank(X, 3, "input");
    const Extent& steps = x[batchFirst ? 1 : 0];
    const Extent& batch = x[batchFirst ? 0 : 1];
    const Extent& units = in.shapeOfRank(Recurrence, 3, "recurrent weights")[2];
    const int64_t sides = directions();
    const Shape state = batchFirst ? Shape{batch, sides, units} : Shape{sides, batch, units};
    const std::vector<Shape> expected{x,
                                      {sides, units * gates(), x[2]},
                                      {sides, units * gates(), units},
                                      {sides, units * 2 * gates()},
                                      {batch},
                                      state,
                                      state,
                                      {sides, units * 3}};
    for (size_t i = 1; i < in.size(); ++i) {
        if (in.has(i) && !std::ranges::equal(in.shape(i), expected[i], std::not_fn(&Extent::differsFrom)))
            fail("The input \"{}\" must have the shape {}, but has {}.", Operator(*this).inputRole(i),
                 toString(expected[i]), toString(in.shape(i)));
    }
    if (!activations.empty() && activations.size() < static_cast<size_t>(sides) * activationsPerDirection(cell))
        fail("Each direction needs {} activations.", activationsPerDirection(cell));
    return {batchFirst ? Shape{batch, steps, sides, units} : Shape{steps, sides, batch, units}, state, state};
}

void Recurrent::axes(AxisMap& map, const Operands& /*in*/) const
{
    map.seedOrder(Port::in(X), Order::parse(batchFirst ? "NTC" : "TNC"));
    map.seedOrder(Port::out(), Order::parse(batchFirst ? "N,T,Dir,C" : "T,Dir,N,C"));
    for (const Input matrix : {Weights, Recurrence, Bias, Peepholes})
        map.seedOrder(Port::in(matrix), Order::parse("Dir,O,I"));
    map.seed(Port::in(Lengths), 0, "N");
    for (const Port state : {Port::in(Hidden), Port::in(Memory), Port::out(1), Port::out(2)})
        map.seedOrder(state, Order::parse(batchFirst ? "N,Dir,C" : "Dir,N,C"));
}

Extent Recurrent::multiplyAdds(const Operands& in, const Shape& /*output*/)
{
    return in.shape(X)[0] * in.shape(X)[1] * (in[Weights].count() + in[Recurrence].count());
}

std::vector<Tensor> Recurrent::evaluate(const Evaluation& call) const
{
    const auto swapped = [&](const Tensor& tensor) {
        return batchFirst ? kernels::permute(tensor, {1, 0, 2}) : tensor;
    };
    const Tensor x = swapped(call[X]).as<double>();
    const int64_t steps = x.dims()[0];
    const int64_t batch = x.dims()[1];
    const int64_t units = call[Recurrence].dims()[2];
    const Dims stateDims{directions(), batch, units};
    const auto initial = [&](Input input) {
        return (call.has(input) ? swapped(call[input]) : Tensor(x.type(), stateDims)).reals();
    };
    Values hiddens = initial(Hidden);
    Values memories = initial(Memory);
    const Dims lengths = call.has(Lengths) ? call[Lengths].integers() : Dims(static_cast<size_t>(batch), steps);
    Tensor outputs(x.type(), {steps, directions(), batch, units});
    for (int64_t side = 0; side < directions(); ++side) {
        const Sweep sweep(*this, call, side);
        for (int64_t sample = 0; sample < batch; ++sample) {
            const int64_t length = lengths[sample];
            if (length < 0 || length > steps)
                fail("A sequence has the length {}, but the input has {} steps.", length, steps);
            const int64_t state = (side * batch + sample) * units;
            Values hidden(hiddens.begin() + state, hiddens.begin() + state + units);
            Values memory(memories.begin() + state, memories.begin() + state + units);
            for (int64_t i = 0; i < length; ++i) {
                call.progress.check();
                const int64_t time = side == 1 || direction == Direction::Reverse ? length - 1 - i : i;
                sweep.step(x.read<double>().subspan((time * batch + sample) * x.dims()[2], x.dims()[2]), hidden,
                           memory);
                std::ranges::copy(hidden, outputs.write<double>().data() + time * std::ssize(hiddens) + state);
            }
            // The specification is silent on an empty sequence; onnxruntime gives it states of zero.
            if (length == 0)
                hidden = memory = Values(hidden.size(), 0);
            std::ranges::copy(hidden, hiddens.begin() + state);
            std::ranges::copy(memory, memories.begin() + state);
        }
    }
    return {batchFirst ? kernels::permute(outputs, {2, 0, 1, 3}) : outputs, swapped(Tensor::of(stateDims, hiddens)),
            swapped(Tensor::of(stateDims, memories))};
}

} // namespace axiscope::ops
