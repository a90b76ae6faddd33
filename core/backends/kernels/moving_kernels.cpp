#include "core/backends/kernels/kernel_builder.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"
#include "core/ops/slice.h"

namespace axiscope::code {
namespace {

using namespace ops;

Expression element(KernelBuilder& builder, const Transpose& op)
{
    return builder.load(0, offsetOf(builder.index, permuted(builder.stridesOf(0), op.from)));
}

Expression element(KernelBuilder& builder, const Expand& /*op*/)
{
    return builder.stretched(0, builder.index);
}

Expression element(KernelBuilder& builder, const Tile& /*op*/)
{
    const Shape dims = builder.dimsOf(0);
    Indices source = builder.index;
    for (size_t i = 0; i < dims.size(); ++i)
        source[i] = dims[i] == builder.dims[i] ? source[i] : source[i] % dims[i];
    return builder.at(0, source);
}

Expression element(KernelBuilder& builder, const Slice& /*op*/)
{
    builder.requireSizes(1);
    const std::vector<Slice::Range> ranges = Slice::ranges(builder.in);
    Indices source = builder.index;
    for (size_t i = 0; i < ranges.size(); ++i)
        source[i] = source[i] * (mayBePositive(builder.dims[i] - 1) ? ranges[i].step : 1) + ranges[i].first;
    return builder.at(0, source);
}

Expression element(KernelBuilder& builder, const Split& op)
{
    builder.requireSizes(1);
    const size_t axis = axisPosition(op.axis, builder.dims.size());
    const std::vector<Shape> parts = op.outputShapes(builder.in);
    Shape starts{0};
    for (const Shape& part : parts)
        starts.push_back(starts.back() + part[axis]);
    builder.requireEqual(starts.back(), builder.dimsOf(0)[axis]);
    return builder.at(0, replaced(builder.index, axis, builder.index[axis] + starts[builder.output]));
}

Expression element(KernelBuilder& builder, const Concat& op)
{
    const size_t axis = axisPosition(op.axis, builder.dims.size());
    const Expression& along = builder.index[axis];
    const Expression joined = builder.variable("joined", Expression::literal(builder.type, 0));
    Extent start = 0;
    for (size_t i = 0; i < builder.in.size(); ++i) {
        Shape part = builder.dimsOf(i);
        const Extent end = start + std::exchange(part[axis], builder.dims[axis]);
        builder.requireEqual(part, builder.dims);
        if (end != start)
            builder.when((start != 0 ? along >= start : always()) &&
                             (end != builder.dims[axis] ? along < end : always()),
                         [&] { builder.assign(joined, builder.at(i, replaced(builder.index, axis, along - start))); });
        start = end;
    }
    return joined;
}

Expression element(KernelBuilder& builder, const Pad& op)
{
    const Pad::Amounts amounts = Pad::amounts(builder.in);
    if (!toDims(amounts.before) || !toDims(amounts.after)) {
        if (!sizesIn(builder.graph, builder.node.input(1)))
            builder.requireConstants(1);
        builder.requireConstants(3);
    }
    const Shape dims = builder.dimsOf(0);
    Expression isInside = always();
    Indices source;
    for (size_t i = 0; i < dims.size(); ++i) {
        const Extent& before = amounts.before[i];
        const Extent& after = amounts.after[i];
        const Extent cropped = maximum(0 - before, 0);
        const Extent kept = dims[i] - cropped + minimum(after, 0);
        const Expression& index = builder.index[i];
        if (op.border > Border::Ignore) {
            source.push_back(borderCell(builder, index - before - cropped, kept, before, after, op.border) + cropped);
            continue;
        }
        isInside = isInside && (mayBePositive(before) ? index >= before : always()) &&
                   (mayBePositive(after) ? index < before + dims[i] : always());
        source.push_back(index - before);
    }
    if (isInside.is(1))
        return builder.at(0, source);
    const Expression padded =
        builder.variable("padded", converted(builder.in.has(2) ? builder.stretched(2, {}) : 0, builder.type));
    if (product(dims) != 0)
        builder.when(isInside, [&] { builder.assign(padded, builder.at(0, source)); });
    return padded;
}

Expression element(KernelBuilder& builder, const Triangle& op)
{
    const size_t rank = builder.dims.size();
    const Expression diagonal = builder.index[rank - 1] - builder.index[rank - 2];
    const Expression offset = builder.in.has(1) ? builder.stretched(1, {}) : 0;
    return select(op.upper ? diagonal >= offset : diagonal <= offset, builder.at(0, builder.index), 0);
}

Expression element(KernelBuilder& builder, const Range& /*op*/)
{
    return builder.stretched(0, {}) + times(builder.index[0], builder.stretched(2, {}));
}

} // namespace

std::optional<Expression> movedElement(KernelBuilder& builder, const Operator& op)
{
    return elementOfAny<Transpose, Expand, Tile, Slice, Split, Concat, Pad, Triangle, Range>(
        op, [&](const auto& held) { return element(builder, held); });
}

} // namespace axiscope::code
