#include "core/builder/region_terms.h"

#include "core/ops/reshape.h"

namespace axiscope {
namespace {

/// `cells` holds whole positions for the first axes.
Term blended(const Term& images, const Term& items, const Terms& positions, Terms cells)
{
    const size_t axis = cells.size();
    if (axis == positions.size())
        return pickedAt(images, items, cells);
    const Term last = images.extent(static_cast<int64_t>(axis) + 1).cast(positions[axis].type()) - 1;
    const Term position = clamped(positions[axis], last.like(0), last);
    const Term below = position.unary(ops::Unary::Function::Floor);
    cells.push_back(below);
    const Term low = blended(images, items, positions, cells);
    cells.back() = position.unary(ops::Unary::Function::Ceil);
    const Term high = blended(images, items, positions, cells);
    return low + (high - low) * alongSpatialAxis(position - below, axis, positions.size());
}

} // namespace

Term alongSpatialAxis(const Term& rows, size_t axis, size_t spatialRank)
{
    Dims added = sequence(1, spatialRank + 2);
    std::erase(added, axis + 1);
    return rows.unsqueezed(added);
}

Term pickedAt(const Term& images, const Term& items, const Terms& positions)
{
    const size_t rank = positions.size();
    Term pixel = items.cast(ElementType::Int64).unsqueezed(sequence(1, rank + 2));
    for (size_t axis = 0; axis < rank; ++axis)
        pixel = pixel * images.extent(static_cast<int64_t>(axis) + 1) +
                alongSpatialAxis(positions[axis].cast(ElementType::Int64), axis, rank);
    const auto channels = static_cast<int64_t>(rank) + 1;
    return images.then(ops::Flatten{{}, channels}).gathered(0, pixel.squeezed({channels}));
}

Term interpolatedAt(const Term& images, const Term& items, const Terms& positions)
{
    return blended(images, items, positions, {});
}

} // namespace axiscope
