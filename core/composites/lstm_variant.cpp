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

/// Feeds `lstmStep`, and projects its output.
class VariantCell {
public:
    VariantCell(const LstmVariant& op, const Terms& in)
        : op_(op), in_(in), units_(in[VariantInput::Recurrence].dims()[0] / 4)
    {
        for (int64_t gate = 0; gate < 3; ++gate)
            peepholes_[gate] = part(in[VariantInput::Peepholes], gate);
        for (int64_t gate = 0; in[VariantInput::Gains] && gate < 4; ++gate)
            norms_.push_back({part(in[VariantInput::Gains], gate), part(in[VariantInput::Bias], gate)});
    }

    /// What all steps get from the input. With layer normalization, the bias comes after that instead.
    Term fromInputs() const
    {
        return in_[VariantInput::X].then(
            byRows, {in_[VariantInput::Weights], norms_.empty() ? in_[VariantInput::Bias] : Term()});
    }

    CellState initialState() const
    {
        const Term& x = in_[VariantInput::X];
        const Term& hidden = in_[VariantInput::Hidden];
        const Term width = in_[VariantInput::Recurrence].extent(1);
        return {hidden ? hidden : x.like(0).then(ops::Expand(), {joined(x.patch(), {x.extent(1), width})}),
                in_[VariantInput::Memory]};
    }

    CellState step(const Term& fromInput, const CellState& old) const
    {
        const Term sums = fromInput + old.hidden.then(byRows, {in_[VariantInput::Recurrence]});
        const auto normalize = [this](int64_t gate, const Term& sum) {
            // As in TensorFlow Lite, the one framework that has such a layer as an operator.
            constexpr double epsilon = 1e-8;
            return norms_.empty() ? sum : sum.then(ops::LayerNorm{true, -1, epsilon}, norms_[gate]);
        };
        const auto activate = [this](size_t role, const Term& x) {
            return x.unary(role == 0 ? ops::Unary::Function::Sigmoid : op_.activation);
        };
        const CellState next =
            lstmStep({part(sums, 0), part(sums, 1), part(sums, 2), part(sums, 3), peepholes_, normalize}, old.memory,
                     activate, op_.memoryClip);
        return {projected(next.hidden), next.memory};
    }

private:
    static inline const ops::MatMul byRows{false, true};

    Term part(const Term& all, int64_t gate) const
    {
        return all ? all.sliced(-1, gate * units_, (gate + 1) * units_) : all;
    }

    Term projected(const Term& hidden) const
    {
        if (!in_[VariantInput::Projection])
            return hidden;
        const Term product = hidden.then(byRows, {in_[VariantInput::Projection], in_[VariantInput::Shift]});
        return op_.projectionClip > 0 ? product.clipped(-op_.projectionClip, op_.projectionClip) : product;
    }

    const LstmVariant& op_;
    const Terms& in_;
    int64_t units_;
    std::array<Term, 3> peepholes_;
    /// Each gate's gains and bias. Empty without layer normalization.
    std::vector<std::vector<Operand>> norms_;
};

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
    Terms in = given;
    for (Term& input : in)
        input = input ? input.widened() : input;
    const int64_t steps = stepsToUnroll(in[VariantInput::X].shape()[0]);
    const VariantCell cell(*this, in);
    const Term fromInputs = cell.fromInputs();
    CellState state = cell.initialState();
    Terms results(static_cast<size_t>(steps));
    for (int64_t i = 0; i < steps; ++i) {
        const int64_t time = reverse ? steps - 1 - i : i;
        const Term index = Term::value(fromInputs.patch(), Tensor::of<int64_t>({}, {time}));
        state = cell.step(fromInputs.gathered(0, index), state);
        results[time] = state.hidden;
    }
    const ElementType type = given[VariantInput::X].type();
    return {stacked(results, 0).cast(type), state.hidden.cast(type), state.memory.cast(type)};
}

} // namespace axiscope::composites
