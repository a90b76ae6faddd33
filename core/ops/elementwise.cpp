#include "core/ops/elementwise.h"

#include "core/ops/binary.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::ops {

void requireScalar(const Operands& in, size_t index, std::string_view role)
{
    if (in.has(index) && in[index].count().differsFrom(1))
        fail("The {} must be a single value, but has the shape {}.", role, toString(in.shape(index)));
}

Extent chosenExtent(const Extent& condition, const Extent& whenTrue, const Extent& whenFalse)
{
    if (condition.isNumber())
        return condition == 0 ? whenFalse : whenTrue;
    return Extent::byCases({condition, whenTrue, whenFalse}, [](auto all) {
        return all[0].isNumber() ? all[all[0] == 0 ? 2 : 1] : (all[1] == all[2] ? all[1] : ExtentFormula::unknown());
    });
}

std::optional<Shape> Cast::elements(const Operands& in, const Dims& /*output*/) const
{
    // A narrower type might not hold an extent.
    const bool holdsExtents = bitsOf(to) >= 32 && to != ElementType::UInt32 && to != ElementType::UInt64;
    auto values = holdsExtents ? in[0].elements : std::nullopt;
    for (size_t i = 0; values && !isFloat(to) && i < values->size(); ++i)
        (*values)[i] = (*values)[i].fraction().truncated();
    return values;
}

std::optional<Shape> Clip::elements(const Operands& in, const Dims& /*output*/)
{
    auto values = in[0].elements;
    for (size_t bound = 1; values && bound <= 2; ++bound) {
        if (!in.has(bound))
            continue;
        const Extent limit = in[bound].extents().value_or(Shape(1)).front();
        for (Extent& value : *values)
            value = bound == 1 ? maximum(value, limit) : minimum(value, limit);
    }
    return values;
}

Shape Clip::outputShape(const Operands& in)
{
    requireScalar(in, 1, "lower bound");
    requireScalar(in, 2, "upper bound");
    return in.shape(0);
}

Tensor Clip::evaluate(const Evaluation& call)
{
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        using Limits = std::numeric_limits<T>;
        const auto bound = [&](size_t index, T open) {
            return call.has(index) ? call[index].as<T>().template read<T>()[0] : open;
        };
        const T low = bound(1, Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
        const T high = bound(2, Limits::has_infinity ? Limits::infinity() : Limits::max());
        const Tensor input = call[0].as<T>();
        Tensor result = Tensor::uninitialized(input.type(), input.dims());
        std::ranges::transform(input.read<T>(), result.write<T>().begin(), [=](T x) {
            const T raised = x < low ? low : x;
            return high < raised ? high : raised;
        });
        return result;
    });
}

Shape Select::outputShape(const Operands& in)
{
    in.requireSameType(1, 3);
    return broadcast(in.shape(0), broadcast(in.shape(1), in.shape(2)));
}

void Select::axes(AxisMap& map, const Operands& in)
{
    for (size_t i = 0; i < in.size(); ++i)
        map.linkBroadcast(i);
}

std::optional<Shape> Select::elements(const Operands& in, const Dims& output)
{
    auto result = broadcastExtents(in[0], output);
    const auto whenTrue = broadcastExtents(in[1], output);
    const auto whenFalse = broadcastExtents(in[2], output);
    if (!result || !whenTrue || !whenFalse)
        return std::nullopt;
    for (size_t i = 0; i < result->size(); ++i) {
        (*result)[i] = chosenExtent((*result)[i], (*whenTrue)[i], (*whenFalse)[i]);
    }
    return result;
}

Tensor Select::evaluate(const Evaluation& call)
{
    const Dims dims = call.dims();
    const Tensor condition = call[0].as<bool>();
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        const Tensor whenTrue = call[1].as<T>();
        const Tensor whenFalse = call[2].as<T>();
        Tensor result = Tensor::uninitialized(whenTrue.type(), dims);
        const std::array sources{whenTrue.read<T>(), whenFalse.read<T>()};
        const auto flags = condition.bytes();
        T* target = result.write<T>().data();
        std::vector<Dims> strides;
        for (const Tensor& input : call.inputs)
            strides.push_back(kernels::broadcastStrides(input.dims(), dims.size()));
        kernels::forEachRow(dims, strides, [&](const kernels::Row& row) {
            for (int64_t i = 0; i < row.length; ++i) {
                const size_t chosen = flags[row.start[0] + i * row.step[0]] != std::byte{} ? 1 : 2;
                *target++ = sources[chosen - 1][row.start[chosen] + i * row.step[chosen]];
            }
        });
        return result;
    });
}

} // namespace axiscope::ops
