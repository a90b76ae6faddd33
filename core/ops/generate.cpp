#include "core/ops/generate.h"

#include "core/ops/elementwise.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/reshape.h"

#include <cmath>

namespace axiscope::ops {
namespace {

Extent scalarOf(const TensorInfo& info)
{
    const auto values = info.extents();
    return values && values->size() == 1 ? values->front() : Extent::unknown();
}

} // namespace

Shape Range::outputShape(const Operands& in)
{
    for (size_t i = 0; i < in.size(); ++i)
        requireScalar(in, i, "start, end or step");
    const Extent step = scalarOf(in[2]);
    if (step == 0)
        fail("A range's step can't be 0.");
    if (isFloat(in[0].type) &&
        std::ranges::all_of(in.inputs, [](const auto* input) { return input->value.isPresent(); })) {
        // As onnxruntime counts: the distance is rounded to the range's type, and the quotient is not.
        const Tensor distance = Tensor::scalar(in[0].type, in[1].value.reals()[0] - in[0].value.reals()[0]);
        const double count = std::ceil(distance.reals()[0] / in[2].value.reals()[0]);
        if (!(std::abs(count) < 0x1p53))
            fail("The range has no end.");
        return {std::max<int64_t>(static_cast<int64_t>(count), 0)};
    }
    return {maximum(ceilDiv(scalarOf(in[1]) - scalarOf(in[0]), step), 0)};
}

Tensor Range::evaluate(const Evaluation& call)
{
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        const T start = call[0].as<T>().template read<T>()[0];
        const T step = call[2].as<T>().template read<T>()[0];
        Tensor result = Tensor::uninitialized(elementTypeOf<T>, call.dims());
        int64_t index = 0;
        for (T& value : result.write<T>())
            value = start + static_cast<T>(index++) * step;
        return result;
    });
}

Shape OneHot::outputShape(const Operands& in) const
{
    requireScalar(in, 1, "depth");
    unify(in[2].count(), 2, "The number of values and 2");
    Shape shape = in.shape(0);
    const Extent depth = in[1].value.isPresent() ? in[1].value.integers()[0] : scalarOf(in[1]);
    shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axisPosition(axis, shape.size() + 1)), depth);
    return shape;
}

void OneHot::axes(AxisMap& map, const Operands& in) const
{
    linkRemaining(map, Port::out(), Port::in(0), {axisPosition(axis, in.rank(0) + 1)});
}

Tensor OneHot::evaluate(const Evaluation& call) const
{
    const Dims dims = call.dims();
    const kernels::AxisSplit split(dims, axisPosition(axis, dims.size()));
    const Dims indices = call[0].integers();
    Dims choices(static_cast<size_t>(elementCount(dims)), 0);
    for (int64_t line = 0; line < split.lines(); ++line) {
        const int64_t index = indices[line] < 0 ? indices[line] + split.length : indices[line];
        if (index >= 0 && index < split.length)
            choices[split.start(line, split.length) + index * split.inner] = 1;
    }
    return kernels::take(call[2].reshaped({2}), 0, choices).reshaped(dims);
}

Shape Triangle::outputShape(const Operands& in)
{
    requireScalar(in, 1, "offset");
    if (in.rank(0) < 2)
        fail("The input must have at least two axes, but the shape is {}.", toString(in.shape(0)));
    return in.shape(0);
}

Tensor Triangle::evaluate(const Evaluation& call) const
{
    const Dims& dims = call[0].dims();
    const int64_t rows = dims[dims.size() - 2];
    const int64_t columns = dims.back();
    const int64_t offset = std::clamp(call.has(1) ? call[1].integers()[0] : 0, -rows, columns);
    const int64_t size = bitsOf(call.type()) / 8;
    Tensor result(call.type(), dims);
    for (int64_t row = 0; row < result.count() / columns; ++row) {
        const int64_t diagonal = row % rows + offset;
        const int64_t first = upper ? std::clamp<int64_t>(diagonal, 0, columns) : 0;
        const int64_t end = upper ? columns : std::clamp<int64_t>(diagonal + 1, 0, columns);
        const int64_t start = (row * columns + first) * size;
        std::copy_n(call[0].bytes().data() + start, (end - first) * size, result.writeBytes().data() + start);
    }
    return result;
}

Tensor NonZero::evaluate(const Evaluation& call)
{
    const Tensor flags = call[0].as<bool>();
    const int64_t found = flags.count() - std::ranges::count(flags.bytes(), std::byte{});
    Tensor result = Tensor::uninitialized(ElementType::Int64, {std::ssize(flags.dims()), found});
    const std::span<int64_t> coordinates = result.write<int64_t>();
    Dims position(flags.rank(), 0);
    int64_t column = 0;
    for (const std::byte flag : flags.bytes()) {
        if (flag != std::byte{}) {
            for (int64_t axis = 0; axis < std::ssize(position); ++axis)
                coordinates[axis * found + column] = position[axis];
            ++column;
        }
        kernels::advance(position, flags.dims());
    }
    return result;
}

} // namespace axiscope::ops
