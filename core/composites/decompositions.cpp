#include "core/composites/decompositions.h"

#include "core/composites/terms.h"
#include "core/ir/low_bit_types.h"

#include <cmath>

namespace axiscope::composites {

Terms decompose(const ops::Quantize& op, const Terms& in)
{
    const Term& x = in[0];
    // A scale or a zero, in a shape that broadcasts against the input.
    const auto aligned = [&](const Term& values) {
        if (values.info().count() == 1)
            return values.reshaped({});
        if (op.block == 0)
            return alongAxis(values, axisPosition(op.axis, x.rank()), x.rank());
        return values.gathered(op.axis, positionsAlong(x, op.axis) / x.list({op.block}));
    };
    const ElementType stored = op.inverse ? x.type() : op.to;
    if (!isComputable(widenedType(stored)) || (!op.inverse && !isInteger(stored) && !isLowBit(stored)))
        return {};
    // Only integers of up to 16 bits are exact in float32.
    const bool isWide = bitsOf(stored) > 16;
    if (op.inverse) {
        if (isInteger(op.to))
            return {in[2] ? x.cast(op.to) - aligned(in[2].cast(op.to)) : x};
        const Term scale = aligned(in[1].cast(widenedType(in[1].type())).widened());
        // No integer type holds every difference of two uint64s.
        const ElementType exact = !isWide                         ? scale.type()
                                  : isFloat(stored)               ? stored
                                  : stored == ElementType::UInt64 ? ElementType::Float64
                                                                  : ElementType::Int64;
        const Term steps = in[2] ? x.cast(exact) - aligned(in[2].cast(exact)) : x;
        return {steps.cast(scale.type()) * scale};
    }
    const Term real = asWideReals(x);
    Term steps = real / aligned(in[1].cast(real.type()));
    // The cast to a low-bit real does the rounding.
    steps = isFloat(widenedType(stored)) ? steps : steps.unary(ops::Unary::Function::Round);
    steps = isWide ? steps.cast(ElementType::Float64) : steps;
    steps = in[2] ? steps + aligned(in[2].cast(steps.type())) : steps;
    const auto [lowest, highest] = limitsOf(stored);
    return {steps.clipped(lowest, highest)};
}

Terms decompose(const ops::BlockShuffle& op, const Terms& in)
{
    const Term& x = in[0];
    const Term size = x.list({op.size});
    // The extents of an image of blocks.
    const Term batch = x.extent(0);
    const Term channels = op.toSpace ? x.extent(1) / (size * size) : x.extent(1);
    const Term rows = op.toSpace ? x.extent(2) : x.extent(2) / size;
    const Term columns = op.toSpace ? x.extent(3) : x.extent(3) / size;
    const Terms wide{batch, channels, rows, size, columns, size};
    const Dims toDeep = op.channelMajor ? Dims{0, 1, 3, 5, 2, 4} : Dims{0, 3, 5, 1, 2, 4};
    if (!op.toSpace)
        return {reshapedTo(reshapedTo(x, wide).transposed(toDeep), {batch, channels * (size * size), rows, columns})};
    const Dims toWide = op.channelMajor ? Dims{0, 1, 4, 2, 5, 3} : Dims{0, 3, 4, 1, 5, 2};
    return {reshapedTo(reshapedTo(x, permuted(wide, toDeep)).transposed(toWide),
                       {batch, channels, rows * size, columns * size})};
}

Terms decompose(const ops::Triangle& op, const Terms& in)
{
    const Term& x = in[0];
    const Term rows = positionsAlong(x, -2).withRank(2);
    const Term diagonal = in[1] ? rows + in[1].cast(ElementType::Int64) : rows;
    const auto comparison = op.upper ? ops::Binary::Function::GreaterEqual : ops::Binary::Function::LessEqual;
    return {positionsAlong(x, -1).binary(comparison, diagonal).choose(x, 0)};
}

Terms decompose(const ops::GlobalPool& op, const Terms& in)
{
    using Reduction = ops::Reduce::Function;
    Dims axes;
    for (const std::string& name : op.order.spatialNames())
        axes.push_back(static_cast<int64_t>(op.order.position(name)));
    if (op.function != ops::PoolFunction::Lp)
        return {in[0].reduced(op.function == ops::PoolFunction::Max ? Reduction::Max : Reduction::Mean, axes)};
    const auto power = [](const Term& x, double exponent) { return x.binary(ops::Binary::Function::Pow, exponent); };
    const Term powers = power(asWideReals(in[0]).unary(ops::Unary::Function::Abs), op.power);
    return {power(powers.reduced(Reduction::Sum, axes), 1 / op.power)};
}

Terms decompose(const ops::Reduce& op, const Terms& in)
{
    using enum ops::Reduce::Function;
    using Function = ops::Unary::Function;
    if (op.function < L1)
        return {};
    const Term x = op.function == L1 || op.function == SumSquare ? in[0].widened() : asWideReals(in[0]);
    const auto reduced = [&](ops::Reduce::Function function, const Term& terms, bool keepAxes) {
        return terms.then(ops::Reduce{function, keepAxes, op.emptyKeepsAll}, {in[1]});
    };
    const auto sum = [&](const Term& terms) { return reduced(Sum, terms, op.keepAxes); };
    switch (op.function) {
    case L1:
        return {sum(x.unary(Function::Abs))};
    case L2:
        return {sum(x * x).unary(Function::Sqrt)};
    case SumSquare:
        return {sum(x * x)};
    case LogSum:
        return {sum(x).unary(Function::Log)};
    default:
        const Term largest = reduced(Max, x, true);
        const Term rest = sum((x - largest).unary(Function::Exp)).unary(Function::Log);
        return {rest + (op.keepAxes ? largest : reduced(Max, x, false))};
    }
}

Terms decompose(const ops::Tensordot& op, const Terms& in)
{
    return {in[0].then(op.asEinsum({{&in[0].info(), &in[1].info()}}), {in[1]})};
}

} // namespace axiscope::composites
