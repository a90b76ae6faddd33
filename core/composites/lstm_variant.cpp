#include "core/composites/lstm_variant.h"

#include "core/composites/recurrent.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/ops/rearrange.h"

namespace axiscope::composites {
namespace {

struct VariantInput {
    enum : uint8_t { X, Weights, Recurrence, Bias, Hidden, Memory, Peepholes, Projection, Shift, Gains };
};

/// The weights of one gate that don't belong to a matrix product. Each may be absent.
struct GateWeights {
    Term peephole;
    Term gain;
    Term bias;

    Term applied(const Term& product, const Term& memory) const
    {
        // As in TensorFlow Lite, the one framework that has such a layer as an operator.
        constexpr double epsilon = 1e-8;
        const Term sum = peephole ? product + memory * peephole : product;
        if (gain)
            return sum.then(ops::LayerNorm{true, -1, epsilon}, {gain, bias});
        return bias ? sum + bias : sum;
    }
};

Term boundedBy(const Term& x, double clip)
{
    return clip > 0 ? x.clipped(-clip, clip) : x;
}

} // namespace

void LstmVariant::attributes(AttributeFields& fields)
{
    fields("reverse", reverse);
    fields("activation", activation, ops::Unary::names);
    fields("memory_clip", memoryClip);
    fields("projection_clip", projectionClip);
}

TensorInfos LstmVariant::outputs(const Operands& in)
{
    const ElementType type = in[VariantInput::X].type;
    if (std::ranges::any_of(in.inputs, [](const TensorInfo* input) { return input != nullptr && !input->shape; }))
        return TensorInfos(3, {type});
    const Shape& x = in.shapeOfRank(VariantInput::X, 3, "input");
    const Shape& recurrence = in.shapeOfRank(VariantInput::Recurrence, 2, "recurrent weights");
    const Extent units = floorDiv(recurrence[0], 4);
    const Extent width = in.has(VariantInput::Projection) ? recurrence[1] : units;
    const std::vector<Shape> expected{x,           {units * 4, x[2]}, {units * 4, width},
                                      {units * 4}, {x[1], width},     {x[1], units},
                                      {units * 3}, {width, units},    {width},
                                      {units * 4}};
    for (size_t i = 1; i < in.size(); ++i) {
        if (in.has(i) && !std::ranges::equal(in.shape(i), expected[i], std::not_fn(&Extent::differsFrom)))
            fail("The input \"{}\" must have the shape {}, but has {}.", Operator(LstmVariant()).inputRole(i),
                 toString(expected[i]), toString(in.shape(i)));
    }
    return {{type, Shape{x[0], x[1], width}},
            {type, expected[VariantInput::Hidden]},
            {type, expected[VariantInput::Memory]}};
}

void LstmVariant::axes(AxisMap& map, const Operands& /*in*/)
{
    for (const Port sequence : {Port::in(VariantInput::X), Port::out()})
        map.seedOrder(sequence, Order::parse("TNC"));
    for (const Port state :
         {Port::in(VariantInput::Hidden), Port::in(VariantInput::Memory), Port::out(1), Port::out(2)})
        map.seedOrder(state, Order::parse("NC"));
    for (const size_t matrix : {VariantInput::Weights, VariantInput::Recurrence, VariantInput::Projection})
        map.seedOrder(Port::in(matrix), Order::parse("O,I"));
}

Extent LstmVariant::multiplyAdds(const Operands& in, const Shape& output)
{
    const Extent projection = in.has(VariantInput::Projection) ? in[VariantInput::Projection].count() : 0;
    return output[0] * output[1] *
           (in[VariantInput::Weights].count() + in[VariantInput::Recurrence].count() + projection);
}

Terms LstmVariant::decompose(const Terms& given) const
{
    using enum ops::Unary::Function;
    Terms in = given;
    for (Term& input : in)
        input = input ? input.widened() : input;
    const Term& x = in[VariantInput::X];
    const int64_t steps = x.shape()[0].isNumber() ? x.shape()[0].number() : 0;
    if (steps < 1 || steps > mostUnrolledSteps)
        fail("Each step of its sequence must be written out, which takes 1 to {} steps, not {}.", mostUnrolledSteps,
             x.shape()[0].toString());

    const Dims recurrence = in[VariantInput::Recurrence].dims();
    const int64_t units = recurrence[0] / 4;
    const auto part = [&](const Term& all, int64_t gate) {
        return all ? all.sliced(-1, gate * units, (gate + 1) * units) : all;
    };
    std::array<GateWeights, 4> gates;
    for (int64_t i = 0; i < std::ssize(gates); ++i)
        gates[i] = {i < 3 ? part(in[VariantInput::Peepholes], i) : Term(), part(in[VariantInput::Gains], i),
                    part(in[VariantInput::Bias], i)};
    const auto initial = [&](const Term& state, int64_t width) {
        return state ? state : x.like(0).then(ops::Expand(), {joined(x.patch(), {x.extent(1), x.list({width})})});
    };
    Term hidden = initial(in[VariantInput::Hidden], recurrence[1]);
    Term memory = initial(in[VariantInput::Memory], units);

    const ops::MatMul byRows{false, true};
    const Term fromInputs = x.then(byRows, {in[VariantInput::Weights]});
    Terms results(static_cast<size_t>(steps));
    for (int64_t i = 0; i < steps; ++i) {
        const int64_t time = reverse ? steps - 1 - i : i;
        const Term fromInput = fromInputs.gathered(0, Term::value(x.patch(), Tensor::of<int64_t>({}, {time})));
        const Term products = fromInput + hidden.then(byRows, {in[VariantInput::Recurrence]});
        const auto gate = [&](int64_t index) { return gates[index].applied(part(products, index), memory); };
        const Term admit = gate(0).unary(Sigmoid);
        const Term kept = gate(2).unary(Sigmoid) * memory;
        memory = boundedBy(kept + admit * gate(3).unary(activation), memoryClip);
        const Term release = gate(1).unary(Sigmoid);
        hidden = release * memory.unary(activation);
        if (const Term& projection = in[VariantInput::Projection])
            hidden = boundedBy(hidden.then(byRows, {projection, in[VariantInput::Shift]}), projectionClip);
        results[time] = hidden;
    }
    const ElementType type = given[VariantInput::X].type();
    return {stacked(results, 0).cast(type), hidden.cast(type), memory.cast(type)};
}

} // namespace axiscope::composites
