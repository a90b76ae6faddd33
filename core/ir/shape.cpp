#include "core/ir/shape.h"

#include "core/support/diagnostic.h"
#include "core/support/platform/overflow.h"
#include "core/support/text.h"

#include <algorithm>

namespace axiscope {
namespace {

/// For extents that are equal, or of which one is 1. That is the larger, unless 1 meets 0.
Extent stretchedExtent(const Extent& x, const Extent& y)
{
    const auto inCase = [](std::span<const ExtentFormula> both) -> std::optional<ExtentFormula> {
        const ExtentFormula& a = both[0];
        const ExtentFormula& b = both[1];
        if (a == 1 || b == 1 || a == b)
            return a == 1 ? b : a;
        if (a.isNumber() && b.isNumber())
            return std::nullopt;
        if (a.isNumber() || b.isNumber())
            return a.isNumber() ? a : b;
        return maximum(a, b) * minimum(minimum(a, b), 1);
    };
    const Extent exact = Extent::byCases({x, y}, inCase);
    return x.shown().isNumber() || y.shown().isNumber() || x.shown() == y.shown() ? exact
                                                                                  : exact.shownAs(maximum(x, y));
}

} // namespace

Shape toShape(const Dims& dims)
{
    return {dims.begin(), dims.end()};
}

Shape withOpenExtents(const Dims& dims)
{
    Shape shape;
    for (const int64_t extent : dims)
        shape.push_back(extent < 0 ? Extent() : Extent(extent));
    return shape;
}

std::optional<Dims> toDims(const Shape& shape)
{
    Dims dims;
    dims.reserve(shape.size());
    for (const Extent& extent : shape) {
        if (!extent.isNumber())
            return std::nullopt;
        dims.push_back(extent.number());
    }
    return dims;
}

Shape shownShape(Shape shape)
{
    std::ranges::transform(shape, shape.begin(), &Extent::shown);
    return shape;
}

Extent product(std::span<const Extent> extents)
{
    Extent total(1);
    // Extents with cases cost more to multiply, so they come last.
    for (const bool isPlain : {true, false}) {
        for (const Extent& extent : extents) {
            if (extent.isAlwaysAsShown() == isPlain)
                total = total * extent;
        }
    }
    return total;
}

int64_t elementCount(std::span<const int64_t> dims)
{
    // Leaves room to count bits. Zeros are skipped so that the strides of an empty tensor fit as well.
    constexpr int64_t limit = int64_t{1} << 55;
    int64_t count = 1;
    bool empty = false;
    for (const int64_t extent : dims) {
        empty = empty || extent == 0;
        if (extent < 0 || platform::multiplyOverflows(count, std::max<int64_t>(extent, 1), count) || count > limit)
            fail("No tensor can have the shape {}.", toString(Dims(dims.begin(), dims.end())));
    }
    return empty ? 0 : count;
}

Dims rowMajorStrides(const Dims& dims)
{
    Dims strides(dims.size(), 1);
    for (size_t i = dims.size(); i > 1; --i)
        strides[i - 2] = strides[i - 1] * dims[i - 1];
    return strides;
}

size_t axisPosition(int64_t axis, size_t rank)
{
    const auto count = static_cast<int64_t>(rank);
    if (axis < -count || axis >= count)
        fail("There is no axis {} in a tensor of rank {}.", axis, rank);
    return static_cast<size_t>(axis < 0 ? axis + count : axis);
}

std::vector<size_t> axisPositions(const Dims& axes, size_t rank)
{
    std::vector<size_t> positions;
    for (const int64_t axis : axes) {
        const size_t position = axisPosition(axis, rank);
        if (std::ranges::find(positions, position) != positions.end())
            fail("Axis {} is named twice.", position);
        positions.push_back(position);
    }
    return positions;
}

Dims sequence(size_t first, size_t end)
{
    Dims numbers;
    for (size_t i = first; i < end; ++i)
        numbers.push_back(static_cast<int64_t>(i));
    return numbers;
}

Extent unify(const Extent& a, const Extent& b, std::string_view what)
{
    if (a == b)
        return a;
    if (a.differsFrom(b))
        fail("{} must agree, but are {} and {}.", what, a.toString(), b.toString());
    const bool isPlainer = a.shown() == b.shown() ? b.isAlwaysAsShown() : b.shown().isNumber();
    return !a.isKnown() || isPlainer ? b : a;
}

Shape broadcast(const Shape& a, const Shape& b)
{
    Shape result(std::max(a.size(), b.size()));
    for (size_t back = 1; back <= result.size(); ++back) {
        const Extent x = back <= a.size() ? a[a.size() - back] : 1;
        const Extent y = back <= b.size() ? b[b.size() - back] : 1;
        Extent& extent = result[result.size() - back];
        const auto isFixed = [](const Extent& own) { return own.shown().isNumber() && own.number() != 1; };
        if (x == 1 || y == 1 || x == y)
            extent = x == 1 ? y : x;
        else if (isFixed(x) && isFixed(y) && x.number() != y.number())
            fail("The shapes {} and {} don't fit together, because axis -{} differs: {} and {}.", toString(a),
                 toString(b), back, x.number(), y.number());
        else if (x.isNumber() || y.isNumber())
            extent = x.isNumber() ? x : y;
        else
            extent = stretchedExtent(x, y);
    }
    return result;
}

std::string toString(const Shape& shape)
{
    return shape.empty() ? "scalar" : join(shape, "×", [](const Extent& extent) { return extent.toString(); });
}

std::string toString(const Dims& dims)
{
    return toString(toShape(dims));
}

} // namespace axiscope
