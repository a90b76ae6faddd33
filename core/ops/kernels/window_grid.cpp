#include "core/ops/kernels/window_grid.h"

#include "core/ir/tensor_memory.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::kernels {
namespace {

/// An empty table with room for this many entries. A window's size alone can ask for more memory than there is.
Dims reservedTable(const Dims& dims)
{
    const int64_t count = elementCount(dims);
    TensorMemory::requireRoom(count * int64_t{sizeof(int64_t)}, dims);
    Dims table;
    table.reserve(static_cast<size_t>(count));
    return table;
}

void extend(Dims& offsets, int64_t count, int64_t distance)
{
    Dims longer = reservedTable({std::ssize(offsets), count});
    for (const int64_t offset : offsets) {
        for (int64_t i = 0; i < count; ++i)
            longer.push_back(offset + i * distance);
    }
    offsets = std::move(longer);
}

Tensor padSpatial(const WindowGrid& grid, const Tensor& planes, int64_t sign, Border border, const Tensor& value)
{
    auto [before, after] = grid.margins(planes.rank() - grid.axes.size());
    for (size_t i = 0; i < before.size(); ++i) {
        before[i] *= sign;
        after[i] *= sign;
    }
    return pad(planes, before, after, border, value);
}

} // namespace

WindowGrid::WindowGrid(const PlacedWindow& placed) : taps{0}, rows{0}
{
    for (const auto& axis : placed.resolved)
        axes.push_back(axis.value());
    const Dims plane = paddedDims({});
    planeSize = elementCount(plane);
    constexpr int64_t largestPlane = int64_t{1} << 33;
    if (planeSize > largestPlane)
        throw Diagnostic(fmt::format("With its padding, a channel has {} cells, too many to compute.", toString(plane)),
                         "Use less padding or a smaller input.");
    const Dims strides = rowMajorStrides(plane);
    for (size_t i = 0; i < axes.size(); ++i) {
        extend(taps, axes[i].size, axes[i].dilation * strides[i]);
        if (i + 1 < axes.size())
            extend(rows, axes[i].output, axes[i].stride * strides[i]);
    }
    rowLength = axes.back().output;
    step = axes.back().stride;
}

Tensor WindowGrid::padded(const Tensor& planes, Border border, const Tensor& value) const
{
    return padSpatial(*this, planes, 1, border, value);
}

Tensor WindowGrid::cropped(const Tensor& paddedPlanes) const
{
    return padSpatial(*this, paddedPlanes, -1, Border::Constant, {});
}

std::pair<Dims, Dims> WindowGrid::margins(size_t leading) const
{
    Dims before(leading, 0);
    Dims after = before;
    for (const ResolvedAxis& axis : axes) {
        before.push_back(axis.before);
        after.push_back(axis.after + axis.overhang);
    }
    return {before, after};
}

Dims WindowGrid::corners() const
{
    Dims offsets = rows;
    extend(offsets, rowLength, step);
    return offsets;
}

Dims WindowGrid::columnOffsets() const
{
    const Dims starts = corners();
    Dims offsets = reservedTable({std::ssize(taps), std::ssize(starts)});
    for (const int64_t tap : taps)
        std::ranges::transform(starts, std::back_inserter(offsets), [&](int64_t start) { return start + tap; });
    return offsets;
}

Dims WindowGrid::divisors(bool paddingCounts) const
{
    Dims result{1};
    for (const ResolvedAxis& axis : axes) {
        const int64_t first = paddingCounts ? -axis.before : 0;
        const int64_t end = paddingCounts ? axis.input + axis.after : axis.input;
        Dims longer = reservedTable({std::ssize(result), axis.output});
        Dims counts(static_cast<size_t>(axis.output), 0);
        for (int64_t cell = 0; cell < axis.output; ++cell) {
            for (int64_t tap = 0; tap < axis.size; ++tap)
                counts[cell] += axis.position(cell, tap) >= first && axis.position(cell, tap) < end ? 1 : 0;
        }
        for (const int64_t outer : result)
            std::ranges::transform(counts, std::back_inserter(longer), [&](int64_t count) { return outer * count; });
        result = std::move(longer);
    }
    return result;
}

Dims WindowGrid::paddedDims(Dims leading) const
{
    for (const ResolvedAxis& axis : axes)
        leading.push_back(axis.before + axis.input + axis.after + axis.overhang);
    return leading;
}

Dims WindowGrid::outputDims(Dims leading) const
{
    for (const ResolvedAxis& axis : axes)
        leading.push_back(axis.output);
    return leading;
}

} // namespace axiscope::kernels
