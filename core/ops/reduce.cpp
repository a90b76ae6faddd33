#include "core/ops/reduce.h"

#include "core/ops/elementwise.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/reshape.h"

#include <cmath>
#include <numeric>

namespace axiscope::ops {
namespace {

using Function = Reduce::Function;

Shape reducedShape(Shape shape, const std::vector<size_t>& positions, bool keepAxes)
{
    for (const size_t position : positions)
        shape[position] = 1;
    return keepAxes ? shape : withoutPositions(shape, positions);
}

void linkReduced(AxisMap& map, const std::vector<size_t>& positions, bool keepAxes)
{
    if (keepAxes)
        map.linkAll(Port::in(0), Port::out());
    else
        linkRemaining(map, Port::in(0), Port::out(), positions);
}

/// NaN sorts above everything, as in NumPy.
template <class T>
bool isBelow(T a, T b)
{
    return a < b || (std::isnan(b) && !std::isnan(a));
}

template <class T>
T extreme(std::span<const T> values, bool largest, ElementType type)
{
    if (values.empty()) {
        const double beyond = largest ? (type == ElementType::Bool ? 0 : -HUGE_VAL) : HUGE_VAL;
        return Tensor::scalar(type, beyond).as<T>().template read<T>()[0];
    }
    T best = values[0];
    for (const T value : values)
        best = std::isnan(value) || (largest ? value > best : value < best) ? value : best;
    return best;
}

template <class T>
T reduceLine(Function function, std::span<const T> values, ElementType type)
{
    using Total = std::conditional_t<std::is_integral_v<T>, T, double>;
    const auto sum = [&](const auto& term) {
        return std::accumulate(values.begin(), values.end(), Total{},
                               [&](Total total, Total x) { return total + static_cast<Total>(term(x)); });
    };
    const auto square = [](Total x) { return x * x; };
    switch (function) {
    case Function::Sum:
        return static_cast<T>(sum(std::identity()));
    case Function::Mean:
        return static_cast<T>(static_cast<double>(sum(std::identity())) / static_cast<double>(values.size()));
    case Function::Product:
        return static_cast<T>(std::accumulate(values.begin(), values.end(), Total{1}, std::multiplies<Total>()));
    case Function::L1:
        return static_cast<T>(sum([](Total x) { return x > 0 ? x : 0 - x; }));
    case Function::L2:
        return static_cast<T>(std::sqrt(sum(square)));
    case Function::SumSquare:
        return static_cast<T>(sum(square));
    case Function::LogSum:
        return static_cast<T>(std::log(sum(std::identity())));
    case Function::LogSumExp: {
        const auto top = static_cast<double>(extreme(values, true, elementTypeOf<T>));
        const auto rest = sum([&](Total x) { return std::exp(static_cast<double>(x) - top); });
        return static_cast<T>(std::isinf(top) ? top : top + std::log(rest));
    }
    default:
        return extreme(values, function == Function::Max, type);
    }
}

} // namespace

std::optional<std::vector<size_t>> Reduce::positions(const Operands& in) const
{
    const auto axes = in.has(1) ? in[1].integers() : Dims();
    if (!axes)
        return std::nullopt;
    return axisPositions(axes->empty() && !emptyKeepsAll ? sequence(0, in.rank(0)) : *axes, in.rank(0));
}

MaybeShape Reduce::outputShape(const Operands& in) const
{
    if (const auto reduced = positions(in))
        return reducedShape(in.shape(0), *reduced, keepAxes);
    if (keepAxes)
        return Shape(in.rank(0));
    const auto axes = in[1].extents();
    return axes && axes->size() <= in.rank(0) ? MaybeShape(Shape(in.rank(0) - axes->size())) : std::nullopt;
}

void Reduce::axes(AxisMap& map, const Operands& in) const
{
    if (const auto reduced = positions(in))
        linkReduced(map, *reduced, keepAxes);
}

std::optional<Shape> Reduce::elements(const Operands& in, const Dims& output) const
{
    if (!in[0].elements || elementCount(output) != 1)
        return std::nullopt;
    const Shape& values = *in[0].elements;
    if (function == Function::Product)
        return Shape{product(values)};
    if (function == Function::Sum)
        return Shape{std::accumulate(values.begin(), values.end(), Extent(0))};
    return std::nullopt;
}

Tensor Reduce::evaluate(const Evaluation& call) const
{
    const std::vector<size_t> reduced = positions(call.operands).value();
    Dims reducedLast = sequence(0, call[0].rank());
    std::ranges::stable_partition(reducedLast, [&](int64_t axis) { return std::ranges::count(reduced, axis) == 0; });
    const Tensor lines = kernels::permute(call[0], reducedLast);
    const bool needsReals = function == Function::Mean || function == Function::L2 || function >= Function::LogSum;
    const ElementType working = needsReals && !isFloat(call.type()) ? ElementType::Float64 : call.type();
    return kernels::withWorkingType(working, [&]<class T>(T) {
        const Tensor input = lines.as<T>();
        Tensor result = Tensor::uninitialized(input.type(), call.dims());
        const auto length = static_cast<size_t>(input.count() / result.count());
        size_t line = 0;
        for (T& value : result.write<T>())
            value = reduceLine(function, input.read<T>().subspan(length * line++, length), call.type());
        return result;
    });
}

Shape ArgExtreme::outputShape(const Operands& in) const
{
    const size_t position = axisPosition(axis, in.rank(0));
    if (in.shape(0)[position] == 0)
        fail("Axis {} of {} is empty, so it has no largest or smallest value.", position, toString(in.shape(0)));
    return reducedShape(in.shape(0), {position}, keepAxis);
}

void ArgExtreme::axes(AxisMap& map, const Operands& in) const
{
    linkReduced(map, {axisPosition(axis, in.rank(0))}, keepAxis);
}

Tensor ArgExtreme::evaluate(const Evaluation& call) const
{
    const kernels::AxisSplit split(call[0].dims(), axisPosition(axis, call[0].rank()));
    Dims found(static_cast<size_t>(split.lines()), 0);
    kernels::withWorkingType(call[0].type(), [&]<class T>(T) {
        const Tensor input = call[0].as<T>();
        for (int64_t line = 0; line < split.lines(); ++line) {
            const T* values = input.read<T>().data() + split.start(line, split.length);
            for (int64_t i = 1; i < split.length; ++i) {
                const T best = values[found[line] * split.inner];
                const T value = values[i * split.inner];
                // As in NumPy and PyTorch, a NaN is both the largest and the smallest value.
                const bool wins = std::isnan(value) ? !std::isnan(best) : largest ? best < value : value < best;
                if (wins || (lastOfEqual && value == best))
                    found[line] = i;
            }
        }
    });
    return Tensor::of(call.dims(), found);
}

Shape CumulativeSum::outputShape(const Operands& in)
{
    requireScalar(in, 1, "axis");
    return in.shape(0);
}

Tensor CumulativeSum::evaluate(const Evaluation& call) const
{
    const kernels::AxisSplit split(call[0].dims(), axisPosition(call[1].integers()[0], call[0].rank()));
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        const Tensor input = call[0].as<T>();
        Tensor result = Tensor::uninitialized(input.type(), input.dims());
        const std::span<const T> source = input.read<T>();
        const std::span<T> target = result.write<T>();
        for (int64_t line = 0; line < split.lines(); ++line) {
            T total{};
            for (int64_t i = 0; i < split.length; ++i) {
                const int64_t at = split.start(line, split.length) + (reverse ? split.length - 1 - i : i) * split.inner;
                target[at] = exclusive ? total : total + source[at];
                total += source[at];
            }
        }
        return result;
    });
}

ElementType TopK::outputType(const Operands& in, size_t index)
{
    return index == 0 && in.has(0) ? in[0].type : ElementType::Int64;
}

Shape TopK::outputShape(const Operands& in) const
{
    requireScalar(in, 1, "k");
    Shape shape = in.shape(0);
    Extent& extent = shape[axisPosition(axis, shape.size())];
    const Extent k = in[1].extents().value_or(Shape(1)).front();
    if (k.isAtLeast(extent + 1))
        fail("The top {} can't be taken from {} values.", k.toString(), extent.toString());
    extent = k;
    return shape;
}

void TopK::axes(AxisMap& map, const Operands& /*in*/)
{
    map.linkAll(Port::in(0), Port::out(0));
    map.linkAll(Port::in(0), Port::out(1));
}

std::vector<Tensor> TopK::evaluate(const Evaluation& call) const
{
    const size_t position = axisPosition(axis, call[0].rank());
    const kernels::AxisSplit split(call[0].dims(), position);
    const Dims dims = call.dims();
    const int64_t k = dims[position];
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        const Tensor input = call[0].as<T>();
        Tensor values = Tensor::uninitialized(input.type(), dims);
        Tensor indices = Tensor::uninitialized(ElementType::Int64, dims);
        for (int64_t line = 0; line < split.lines(); ++line) {
            const T* source = input.read<T>().data() + split.start(line, split.length);
            Dims ranked = sequence(0, static_cast<size_t>(split.length));
            std::ranges::stable_sort(ranked, [&](int64_t a, int64_t b) {
                return isBelow(source[(largest ? b : a) * split.inner], source[(largest ? a : b) * split.inner]);
            });
            for (int64_t i = 0; i < k; ++i) {
                values.write<T>()[split.start(line, k) + i * split.inner] = source[ranked[i] * split.inner];
                indices.write<int64_t>()[split.start(line, k) + i * split.inner] = ranked[i];
            }
        }
        return std::vector{values, indices};
    });
}

Shape Softmax::outputShape(const Operands& in) const
{
    axisPosition(axis, in.rank(0));
    return in.shape(0);
}

Tensor Softmax::evaluate(const Evaluation& call) const
{
    const kernels::AxisSplit split(call[0].dims(), axisPosition(axis, call[0].rank()));
    return kernels::withRealType(call.type(), [&]<class T>(T) {
        const Tensor input = call[0].as<T>();
        Tensor result = Tensor::uninitialized(input.type(), input.dims());
        const int64_t end = split.length * split.inner;
        for (int64_t line = 0; line < split.lines(); ++line) {
            const T* source = input.read<T>().data() + split.start(line, split.length);
            T* target = result.write<T>().data() + split.start(line, split.length);
            T top = source[0];
            for (int64_t i = 0; i < end; i += split.inner)
                top = std::max(top, source[i]);
            double total = 0;
            for (int64_t i = 0; i < end; i += split.inner)
                total += target[i] = std::exp(source[i] - top);
            const double logTotal = std::log(total);
            for (int64_t i = 0; i < end; i += split.inner)
                target[i] = static_cast<T>(logarithm ? source[i] - top - logTotal : target[i] / total);
        }
        return result;
    });
}

} // namespace axiscope::ops
