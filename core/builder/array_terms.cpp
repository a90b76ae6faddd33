#include "core/builder/array_terms.h"

#include "core/builder/subscript.h"
#include "core/ops/rearrange.h"

namespace axiscope {

Term expandedLike(const Term& x, const Term& like)
{
    const bool isAlike =
        x.info().shape && like.info().shape && std::ranges::equal(x.shape(), like.shape(), &Extent::isSameAs);
    return isAlike ? x : x.then(ops::Expand(), {like.extents()});
}

Term filledLike(const Term& like, double value)
{
    return expandedLike(like.like(value), like);
}

Terms broadcastTogether(Terms parts)
{
    const std::span<Term> others = std::span(parts).subspan(1);
    for (const Term& part : others)
        parts.front() = expandedLike(parts.front(), part);
    for (Term& part : others)
        part = expandedLike(part, parts.front());
    return parts;
}

Term withAxisMoved(const Term& x, int64_t from, int64_t to)
{
    const auto moved = static_cast<int64_t>(axisPosition(from, x.rank()));
    Dims order = axesBut(x, moved);
    order.insert(order.begin() + static_cast<int64_t>(axisPosition(to, x.rank())), moved);
    return x.transposed(order);
}

Term rolled(const Term& x, int64_t axis, const Term& shift)
{
    using enum ops::Binary::Function;
    const Term extent = x.extent(axis).binary(Max, 1);
    const Term cut = extent - shift.binary(Mod, extent);
    return concatenated({subscript(x, axis, {.start = cut}), subscript(x, axis, {.end = cut})}, axis);
}

Term diagonalMatrices(const Term& rows, const Term& others)
{
    const Term places = positionsAlong(rows, -1);
    const Term isDiagonal = places.withRank(2).binary(ops::Binary::Function::Equal, places);
    return isDiagonal.choose(rows.unsqueezed({-1}), others);
}

Term unequal(const Term& a, const Term& b)
{
    return a.binary(ops::Binary::Function::Equal, b).unary(ops::Unary::Function::Not);
}

Terms momentsOf(const Term& x, const Dims& axes)
{
    const Term mean = x.reduced(ops::Reduce::Function::Mean, axes);
    return {mean.squeezed(axes), squared(x - mean).reduced(ops::Reduce::Function::Mean, axes, false)};
}

Dims axesBut(const Term& x, int64_t axis)
{
    Dims others = sequence(0, x.rank());
    std::erase(others, axis);
    return others;
}

} // namespace axiscope
