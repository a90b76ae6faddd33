#include "core/ops/quantize.h"

#include "core/ops/binary.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/unary.h"

#include <cmath>

namespace axiscope::ops {
namespace {

/// A scale or a zero, in a shape that broadcasts against the input.
Tensor aligned(const Quantize& op, const Tensor& parameter, const Dims& input)
{
    if (parameter.count() == 1)
        return parameter.reshaped({});
    const size_t position = axisPosition(op.axis, input.size());
    if (op.block == 0) {
        Dims dims(input.size(), 1);
        dims[position] = input[position];
        return parameter.reshaped(dims);
    }
    Dims blocks = sequence(0, static_cast<size_t>(input[position]));
    for (int64_t& index : blocks)
        index /= op.block;
    return kernels::take(parameter, position, blocks);
}

} // namespace

void Quantize::attributes(AttributeFields& fields)
{
    fields("to", to);
    fields("axis", axis);
    fields("block", block);
}

Shape Quantize::outputShape(const Operands& in) const
{
    for (size_t i = 1; i < in.size(); ++i) {
        if (!in.has(i) || !in[i].count().differsFrom(1))
            continue;
        Shape expected = in.shape(0);
        Extent& along = expected[axisPosition(axis, expected.size())];
        if (block != 0)
            along = ceilDiv(along, block);
        else
            expected = Shape{along};
        if (block < 0 || !std::ranges::equal(in.shape(i), expected, std::not_fn(&Extent::differsFrom)))
            fail("The scale and the zero must have the shape {}, but one has {}.", toString(expected),
                 toString(in.shape(i)));
    }
    return in.shape(0);
}

Tensor Quantize::evaluate(const Evaluation& call) const
{
    using Function = Binary::Function;
    const Tensor scale = aligned(*this, call[1], call[0].dims());
    const Tensor zero = call.has(2) ? aligned(*this, call[2], call[0].dims()) : Tensor::scalar(ElementType::Int64, 0);
    if (inverse)
        return Binary{Function::Mul}.apply(Binary{Function::Sub}.apply(call[0], zero.cast(call[0].type())).as<float>(),
                                           scale);
    if (!isInteger(to))
        throw Diagnostic(fmt::format("Axiscope can't quantize to {}.", nameOf(to)),
                         "The model can still be drawn, edited and saved.");
    const Tensor steps = Unary{Unary::Function::Round}.apply(Binary{Function::Div}.apply(call[0], scale));
    const double range = std::ldexp(1.0, static_cast<int>(bitsOf(to)));
    const double lowest = to >= ElementType::UInt8 ? 0 : -range / 2;
    Tensor result = Binary{Function::Add}.apply(steps.as<double>(), zero);
    for (double& value : result.write<double>())
        value = std::clamp(value, lowest, lowest + range - 1);
    return result;
}

} // namespace axiscope::ops
