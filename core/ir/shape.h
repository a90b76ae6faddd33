#pragma once

#include "core/ir/extent.h"

#include <span>

namespace axiscope {

/// Numbers, one for each axis: the shape of an actual tensor, strides, positions.
using Dims = std::vector<int64_t>;
using Shape = std::vector<Extent>;
/// Empty where even the rank is unknown.
using MaybeShape = std::optional<Shape>;

constexpr size_t largestRank = 32;

Shape toShape(const Dims& dims);
/// The same, but a negative number stands for an unknown extent.
Shape withOpenExtents(const Dims& dims);
/// Empty unless every extent is a number.
std::optional<Dims> toDims(const Shape& shape);
/// Each extent as it is `shown`.
Shape shownShape(Shape shape);
Extent product(std::span<const Extent> extents);
/// Throws where an extent is negative or the count overflows.
int64_t elementCount(std::span<const int64_t> dims);
Dims rowMajorStrides(const Dims& dims);

/// Turns an axis that may count from the end into a position. Throws where there is no such axis.
size_t axisPosition(int64_t axis, size_t rank);
/// As `axisPosition`, for several axes, which must all differ.
std::vector<size_t> axisPositions(const Dims& axes, size_t rank);
/// `first`, `first + 1`, ... up to but without `end`.
Dims sequence(size_t first, size_t end);

/// The better known of two extents that the model requires to be equal. Throws where they can't be.
Extent unify(const Extent& a, const Extent& b, std::string_view what);
/// NumPy's broadcasting. Throws where the shapes don't fit.
Shape broadcast(const Shape& a, const Shape& b);

/// "2×3×batch", or "scalar".
std::string toString(const Shape& shape);
std::string toString(const Dims& dims);

/// Output position `i` takes the item at `from[i]`.
template <class Item>
std::vector<Item> permuted(const std::vector<Item>& items, const Dims& from)
{
    std::vector<Item> result;
    result.reserve(from.size());
    for (const int64_t position : from)
        result.push_back(items[position]);
    return result;
}

} // namespace axiscope
