#pragma once

#include "core/ir/tensor.h"
#include "core/ir/window.h"

namespace axiscope::kernels {

/// Kernels are written for four types. Narrower ones are widened first, and narrowed again by `Operator::evaluate`.
template <class Kernel>
auto withWorkingType(ElementType type, const Kernel& kernel)
{
    if (type == ElementType::Float64)
        return kernel(double{});
    if (isFloat(type))
        return kernel(float{});
    return type == ElementType::UInt64 ? kernel(uint64_t{}) : kernel(int64_t{});
}

/// The same for kernels that only make sense on reals.
template <class Kernel>
auto withRealType(ElementType type, const Kernel& kernel)
{
    return isFloat(type) && type != ElementType::Float64 ? kernel(float{}) : kernel(double{});
}

/// A run of elements along the innermost axis, in up to three tensors.
struct Row {
    std::array<int64_t, 3> start{};
    std::array<int64_t, 3> step{};
    int64_t length = 1;
};

/// Walks `dims` in row-major sequence, in tensors with the given strides. Axes that all walk alike are merged, so that
/// rows are as long as they can be.
void forEachRow(const Dims& dims, const std::vector<Dims>& strides, const std::function<void(const Row&)>& visit);
/// Steps `index` to the next one within `dims`. False after the last.
bool advance(Dims& index, const Dims& dims);
/// The strides that read a tensor of `dims` as if it were stretched to `rank` axes.
Dims broadcastStrides(const Dims& dims, size_t rank);

/// A place in a tensor, counted in elements.
struct View {
    int64_t offset = 0;
    Dims strides;
};

void copyBlock(const Dims& dims, const Tensor& source, const View& from, Tensor& target, const View& to);
Tensor extract(const Tensor& source, const View& view, const Dims& dims);
Tensor permute(const Tensor& source, const Dims& from);
Tensor broadcastTo(const Tensor& source, const Dims& dims);
/// Negative amounts crop, before anything is added. `value` is a scalar, or absent for zero.
Tensor pad(const Tensor& source, const Dims& before, const Dims& after, Border border, const Tensor& value = {});
/// Picks along one axis. Indices must be in range.
Tensor take(const Tensor& source, size_t axis, const Dims& indices);
Tensor concatenate(const std::vector<Tensor>& parts, size_t axis);

/// A tensor seen as three axes: those before `axis`, the run of axes from there to `end`, and those after.
struct AxisSplit {
    int64_t outer;
    int64_t length;
    int64_t inner;

    AxisSplit(const Dims& dims, size_t axis) : AxisSplit(dims, axis, axis + 1) {}
    AxisSplit(const Dims& dims, size_t axis, size_t end);
    /// The number of lines along the axis, and where a line starts if each has `size` elements.
    int64_t lines() const { return outer * inner; }
    int64_t start(int64_t line, int64_t size) const { return line / inner * size * inner + line % inner; }
};

} // namespace axiscope::kernels
