#include "core/ops/gather.h"

#include "core/ops/kernels/strided.h"

#include <cmath>

namespace axiscope::ops {
namespace {

int64_t checkedIndex(int64_t index, int64_t extent)
{
    if (index < -extent || index >= extent)
        throw Diagnostic(fmt::format("The index {} is outside an axis of extent {}.", index, extent),
                         "Give inputs whose values are valid indices.");
    return index < 0 ? index + extent : index;
}

/// For each index, the offset in `data` of the element that it picks.
Dims elementOffsets(const Dims& data, const Tensor& indices, size_t axis)
{
    const Dims strides = rowMajorStrides(data);
    Dims offsets = indices.integers();
    Dims position(data.size(), 0);
    for (int64_t& offset : offsets) {
        const int64_t picked = offset;
        offset = 0;
        for (size_t i = 0; i < data.size(); ++i)
            offset += checkedIndex(i == axis ? picked : position[i], data[i]) * strides[i];
        kernels::advance(position, indices.dims());
    }
    return offsets;
}

/// The same for every element of every block.
Dims blockOffsets(const Dims& data, const Tensor& indices, size_t batchAxes)
{
    const auto depth = static_cast<size_t>(indices.dims().back());
    const kernels::AxisSplit layout(data, batchAxes, batchAxes + depth);
    const kernels::AxisSplit tuples(indices.dims(), batchAxes, indices.rank() - 1);
    const Dims coordinates = indices.integers();
    Dims offsets;
    for (int64_t tuple = 0; tuple < tuples.outer * tuples.length; ++tuple) {
        int64_t block = tuple / tuples.length;
        for (size_t i = 0; i < depth; ++i)
            block = block * data[batchAxes + i] +
                    checkedIndex(coordinates[tuple * tuples.inner + static_cast<int64_t>(i)], data[batchAxes + i]);
        for (int64_t i = 0; i < layout.inner; ++i)
            offsets.push_back(block * layout.inner + i);
    }
    return offsets;
}

Tensor takeOffsets(const Evaluation& call, const Dims& offsets)
{
    return kernels::take(call[0].reshaped({call[0].count()}), 0, offsets).reshaped(call.dims());
}

template <class T>
T combine(Scatter::Combination combination, T old, T update)
{
    switch (combination) {
    case Scatter::Combination::Add:
        return old + update;
    case Scatter::Combination::Mul:
        return old * update;
    case Scatter::Combination::Min:
        return std::isnan(update) ? update : std::min(old, update);
    case Scatter::Combination::Max:
        return std::isnan(update) ? update : std::max(old, update);
    default:
        return update;
    }
}

} // namespace

Shape Gather::outputShape(const Operands& in) const
{
    Shape shape = in.shape(0);
    const auto position = shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axisPosition(axis, shape.size())));
    shape.insert(position, in.shape(1).begin(), in.shape(1).end());
    return shape;
}

void Gather::axes(AxisMap& map, const Operands& in) const
{
    const size_t position = axisPosition(axis, in.rank(0));
    map.linkRun(Port::in(0), 0, Port::out(), 0, position);
    map.linkRun(Port::in(1), 0, Port::out(), position, in.rank(1));
    map.linkRun(Port::in(0), position + 1, Port::out(), position + in.rank(1), in.rank(0) - position - 1);
    if (in.rank(1) == 1 && in[1].value.isPresent())
        map.link(Port::in(0), position, Port::out(), position);
    const bool isEmbedding = position == 0 && in.rank(0) == 2 && map.isFixed(Port::in(0)) && isFloat(in[0].type);
    if (isEmbedding)
        map.suggest(Port::out(), in.rank(1), "C");
}

Tensor Gather::evaluate(const Evaluation& call) const
{
    const size_t position = axisPosition(axis, call[0].rank());
    Dims indices = call[1].integers();
    for (int64_t& index : indices)
        index = checkedIndex(index, call[0].dims()[position]);
    return kernels::take(call[0], position, indices).reshaped(call.dims());
}

Shape GatherElements::outputShape(const Operands& in) const
{
    axisPosition(axis, in.rank(0));
    return in.shapeOfRank(1, in.rank(0), "indices");
}

Tensor GatherElements::evaluate(const Evaluation& call) const
{
    return takeOffsets(call, elementOffsets(call[0].dims(), call[1], axisPosition(axis, call[0].rank())));
}

MaybeShape GatherBlocks::outputShape(const Operands& in) const
{
    const Shape& data = in.shape(0);
    Shape shape = in.shape(1);
    if (batchAxes < 0 || batchAxes >= std::ssize(shape))
        fail("Indices of rank {} can't have {} batch axes.", shape.size(), batchAxes);
    const Extent depth = shape.back();
    if (!depth.isNumber())
        return std::nullopt;
    if (batchAxes + depth.number() > std::ssize(data))
        fail("The indices have {} coordinates, too many for data of shape {}.", depth.number(), toString(data));
    for (int64_t i = 0; i < batchAxes; ++i)
        shape[i] = unify(shape[i], data[i], "The batch extents of the indices and the data");
    shape.pop_back();
    shape.insert(shape.end(), data.begin() + batchAxes + depth.number(), data.end());
    return shape;
}

void GatherBlocks::axes(AxisMap& map, const Operands& in) const
{
    const size_t leading = in.rank(1) - 1;
    const size_t trailing = std::max(map.rank(Port::out()), leading) - leading;
    map.linkRun(Port::in(1), 0, Port::out(), 0, leading);
    map.linkRun(Port::in(0), 0, Port::out(), 0, static_cast<size_t>(batchAxes));
    map.linkRun(Port::in(0), in.rank(0) - trailing, Port::out(), leading, trailing);
}

Tensor GatherBlocks::evaluate(const Evaluation& call) const
{
    return takeOffsets(call, blockOffsets(call[0].dims(), call[1], static_cast<size_t>(batchAxes)));
}

void Scatter::attributes(AttributeFields& fields)
{
    if (!blocks)
        fields("axis", axis);
    fields("combine", combination, combinationNames);
}

Shape Scatter::outputShape(const Operands& in) const
{
    const MaybeShape expected = blocks ? GatherBlocks().outputShape(in) : GatherElements{axis}.outputShape(in);
    if (expected && product(*expected).differsFrom(in[2].count()))
        fail("The updates must have the shape {}, but have {}.", toString(*expected), toString(in.shape(2)));
    return in.shape(0);
}

Tensor Scatter::evaluate(const Evaluation& call) const
{
    const Dims& dims = call[0].dims();
    const Dims offsets =
        blocks ? blockOffsets(dims, call[1], 0) : elementOffsets(dims, call[1], axisPosition(axis, dims.size()));
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        Tensor result = kernels::extract(call[0].as<T>(), {0, rowMajorStrides(dims)}, dims);
        const Tensor updates = call[2].as<T>();
        const std::span<T> target = result.write<T>();
        const std::span<const T> values = updates.read<T>();
        for (size_t i = 0; i < offsets.size(); ++i)
            target[offsets[i]] = combine(combination, target[offsets[i]], values[i]);
        return result;
    });
}

} // namespace axiscope::ops
