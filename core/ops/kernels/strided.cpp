#include "core/ops/kernels/strided.h"

#include "core/support/diagnostic.h"

#include <cstring>
#include <utility>

namespace axiscope::kernels {
namespace {

template <size_t Size>
void copyRow(const std::byte* source, std::byte* target, const Row& row)
{
    source += row.start[0] * static_cast<int64_t>(Size);
    target += row.start[1] * static_cast<int64_t>(Size);
    if (row.step[0] == 1 && row.step[1] == 1) {
        std::memcpy(target, source, static_cast<size_t>(row.length) * Size);
        return;
    }
    for (int64_t i = 0; i < row.length; ++i)
        std::memcpy(target + i * row.step[1] * static_cast<int64_t>(Size),
                    source + i * row.step[0] * static_cast<int64_t>(Size), Size);
}

Tensor padWithValue(const Tensor& source, const Dims& kept, const View& from, const Dims& before, const Dims& dims,
                    const Tensor& value)
{
    Tensor result = value.isPresent() ? extract(value.cast(source.type()), {0, Dims(dims.size(), 0)}, dims)
                                      : Tensor(source.type(), dims);
    View to{0, rowMajorStrides(dims)};
    for (size_t i = 0; i < dims.size(); ++i)
        to.offset += std::max<int64_t>(before[i], 0) * to.strides[i];
    copyBlock(kept, source, from, result, to);
    return result;
}

} // namespace

bool advance(Dims& index, const Dims& dims)
{
    for (size_t axis = dims.size(); axis-- > 0;) {
        if (++index[axis] < dims[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

void forEachRow(const Dims& dims, const std::vector<Dims>& strides, const std::function<void(const Row&)>& visit)
{
    if (std::ranges::find(dims, 0) != dims.end())
        return;
    std::vector<Row> loops; // Outermost first.
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] == 1)
            continue;
        Row loop;
        loop.length = dims[axis];
        bool continues = !loops.empty();
        for (size_t k = 0; k < strides.size(); ++k) {
            loop.step[k] = strides[k][axis];
            continues = continues && loops.back().step[k] == loop.step[k] * loop.length;
        }
        if (continues) {
            loop.length *= loops.back().length;
            loops.pop_back();
        }
        loops.push_back(loop);
    }
    Row row;
    if (!loops.empty()) {
        row = loops.back();
        loops.pop_back();
    }
    Dims index(loops.size(), 0);
    for (bool more = true; more;) {
        visit(row);
        more = false;
        for (size_t axis = loops.size(); axis-- > 0 && !more;) {
            more = ++index[axis] < loops[axis].length;
            const int64_t moved = more ? 1 : 1 - std::exchange(index[axis], 0);
            for (size_t k = 0; k < row.start.size(); ++k)
                row.start[k] += moved * loops[axis].step[k];
        }
    }
}

Dims broadcastStrides(const Dims& dims, size_t rank)
{
    Dims strides = rowMajorStrides(dims);
    for (size_t i = 0; i < dims.size(); ++i)
        strides[i] = dims[i] == 1 ? 0 : strides[i];
    strides.insert(strides.begin(), rank - dims.size(), 0);
    return strides;
}

void copyBlock(const Dims& dims, const Tensor& source, const View& from, Tensor& target, const View& to)
{
    requireComputable(source.type());
    const int64_t size = bitsOf(source.type()) / 8;
    const auto copy = size == 4 ? copyRow<4> : (size == 8 ? copyRow<8> : (size == 2 ? copyRow<2> : copyRow<1>));
    const std::byte* first = source.bytes().data() + from.offset * size;
    std::byte* destination = target.writeBytes().data() + to.offset * size;
    forEachRow(dims, {from.strides, to.strides}, [&](const Row& row) { copy(first, destination, row); });
}

Tensor extract(const Tensor& source, const View& view, const Dims& dims)
{
    Tensor result = Tensor::uninitialized(source.type(), dims);
    copyBlock(dims, source, view, result, {0, rowMajorStrides(dims)});
    return result;
}

Tensor permute(const Tensor& source, const Dims& from)
{
    if (std::ranges::is_sorted(from))
        return source;
    return extract(source, {0, permuted(rowMajorStrides(source.dims()), from)}, permuted(source.dims(), from));
}

Tensor broadcastTo(const Tensor& source, const Dims& dims)
{
    if (source.count() == elementCount(dims))
        return source.reshaped(dims);
    return extract(source, {0, broadcastStrides(source.dims(), dims.size())}, dims);
}

Tensor pad(const Tensor& source, const Dims& before, const Dims& after, Border border, const Tensor& value)
{
    if (before == Dims(before.size(), 0) && after == before)
        return source;
    Dims dims = source.dims();
    Dims kept = dims;
    View from{0, rowMajorStrides(dims)};
    for (size_t i = 0; i < dims.size(); ++i) {
        const int64_t cropped = std::clamp<int64_t>(-before[i], 0, dims[i]);
        kept[i] = std::max<int64_t>(dims[i] - cropped + std::min<int64_t>(after[i], 0), 0);
        from.offset += cropped * from.strides[i];
        dims[i] += before[i] + after[i];
    }
    if (border == Border::Constant || border == Border::Ignore)
        return padWithValue(source, kept, from, before, dims, value);
    Tensor::uninitialized(source.type(), dims); // Refuses a size that no indices should be listed for.
    Tensor result = extract(source, from, kept);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
        if (dims[axis] == kept[axis])
            continue;
        if (kept[axis] == 0)
            fail("Axis {} has no cell left that its padding could repeat.", axis);
        Dims indices;
        for (int64_t i = 0; i < dims[axis]; ++i)
            indices.push_back(borderSource(i - std::max<int64_t>(before[axis], 0), kept[axis], border).value());
        result = take(result, axis, indices);
    }
    return result;
}

Tensor take(const Tensor& source, size_t axis, const Dims& indices)
{
    Dims dims = source.dims();
    const AxisSplit split(dims, axis);
    dims[axis] = std::ssize(indices);
    Tensor result = Tensor::uninitialized(source.type(), dims);
    const int64_t size = split.inner * bitsOf(source.type()) / 8;
    const std::byte* from = source.bytes().data();
    std::byte* to = result.writeBytes().data();
    for (int64_t outer = 0; outer < split.outer; ++outer) {
        for (const int64_t index : indices)
            to = std::copy_n(from + (outer * split.length + index) * size, size, to);
    }
    return result;
}

Tensor concatenate(const std::vector<Tensor>& parts, size_t axis)
{
    Dims dims = parts.front().dims();
    dims[axis] = 0;
    for (const Tensor& part : parts)
        dims[axis] += part.dims()[axis];
    Tensor result = Tensor::uninitialized(parts.front().type(), dims);
    View to{0, rowMajorStrides(dims)};
    for (const Tensor& part : parts) {
        copyBlock(part.dims(), part, {0, rowMajorStrides(part.dims())}, result, to);
        to.offset += part.dims()[axis] * to.strides[axis];
    }
    return result;
}

AxisSplit::AxisSplit(const Dims& dims, size_t axis, size_t end)
    : outer(elementCount(std::span(dims).first(axis))),
      length(elementCount(std::span(dims).subspan(axis, end - axis))),
      inner(elementCount(std::span(dims).subspan(end)))
{
}

} // namespace axiscope::kernels
