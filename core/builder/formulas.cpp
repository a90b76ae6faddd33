#include "core/builder/formulas.h"

#include "core/ops/elementwise.h"
#include "core/ops/generate.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope {

Term clamped(const Term& x, const Term& lowest, const Term& highest)
{
    return x.binary(ops::Binary::Function::Max, lowest).binary(ops::Binary::Function::Min, highest);
}

Term clampedFromAbove(const Term& x, const Term& lowest, const Term& highest)
{
    const auto numberOf = [](const Term& bound) {
        return bound.info().value.isPresent() && bound.rank() == 0 ? bound.info().value.reals()[0] : NAN;
    };
    if (numberOf(lowest) <= numberOf(highest))
        return x.then(ops::Clip(), {lowest, highest});
    return x.binary(ops::Binary::Function::Min, highest).binary(ops::Binary::Function::Max, lowest);
}

Term roundedHalfUp(const Term& x)
{
    return (x + 0.5).unary(ops::Unary::Function::Floor);
}

Term squared(const Term& x)
{
    return x * x;
}

Term reciprocalRoot(const Term& x)
{
    return x.unary(ops::Unary::Function::Sqrt).unary(ops::Unary::Function::Reciprocal);
}

Term floorQuotient(const Term& x, const Term& y)
{
    using enum ops::Binary::Function;
    if (isFloat(x.type()))
        return (x / y).unary(ops::Unary::Function::Floor);
    if (x.type() >= ElementType::UInt8)
        return x / y;
    // Inference can follow this form for extents. Other integers may lie so near their type's end that it overflows.
    if (x.info().elements)
        return (x - x.binary(Mod, y)) / y;
    const Term quotient = x / y;
    const Term remainder = x - quotient * y;
    if (const Tensor& divisor = y.info().value;
        divisor.isPresent() && divisor.count() == 1 && divisor.integers()[0] > 0)
        return quotient - remainder.binary(Less, 0).cast(x.type());
    // The modulus exceeds the remainder by y where dividing towards zero has rounded up.
    return quotient - (x.binary(Mod, y) - remainder) / y;
}

Term anyAlong(const Term& x, const Dims& axes, bool keepAxes)
{
    return x.cast(ElementType::Float32).reduced(ops::Reduce::Function::Sum, axes, keepAxes).cast(ElementType::Bool);
}

Term allAlong(const Term& x, const Dims& axes, bool keepAxes)
{
    return x.cast(ElementType::Float32).reduced(ops::Reduce::Function::Min, axes, keepAxes).cast(ElementType::Bool);
}

Term elementCountOf(const Term& x)
{
    return x.extents().then(ops::Reduce{ops::Reduce::Function::Product, false});
}

Term countingUpTo(Patch& patch, int64_t end, ElementType type)
{
    constexpr int64_t longest = 1 << 24;
    if (end < 0 || end > longest)
        fail("A count of {} is outside 0 to {}.", end, longest);
    const auto count = [end] { return Tensor::list(sequence(0, static_cast<size_t>(end))); };
    return Term::constant(patch, Tensor::derived(type, {end}, count));
}

Term countingUpTo(const Term& end)
{
    return end.like(0).then(ops::Range(), {end, end.like(1)});
}

Term positionsAlong(const Term& x, int64_t axis)
{
    return countingUpTo(x.extent(axis).squeezed({0}));
}

std::optional<Dims> constantTarget(const Shape& input, const Shape& wanted)
{
    Dims target;
    for (const Extent& extent : wanted) {
        if (extent.isNumber() && extent.number() > 0)
            target.push_back(extent.number());
        else if (target.size() < input.size() && extent.isSameAs(input[target.size()]))
            target.push_back(0);
        else
            return std::nullopt;
    }
    return target;
}

Term paddedByPairs(const Term& x, const Dims& pairs, Border border, double value)
{
    if (pairs.size() != 2 * x.rank())
        fail("The padding has {}, but the input has {}.", counted(pairs.size() / 2, "pair"),
             counted(x.rank(), "dimension"));
    std::array<Dims, 2> sides;
    for (size_t i = 0; i < pairs.size(); ++i)
        sides[i % 2].push_back(pairs[i]);
    return x.padded(sides[0], sides[1], border, value);
}

} // namespace axiscope
