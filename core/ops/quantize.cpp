#include "core/ops/quantize.h"

#include "core/ir/low_bit_types.h"
#include "core/ops/kernels/strided.h"

#include <cmath>

namespace axiscope::ops {
namespace {

/// `formula(x, scale, zero)` for each element.
template <class T, class Formula>
Tensor withParameters(const Quantize& op, const Evaluation& call, const Formula& formula)
{
    const Tensor zeroAsGiven = call.has(2) ? call[2].as<T>() : Tensor::of<T>({}, {0});
    const Dims shared = call[1].count() == 1 ? zeroAsGiven.dims() : call[1].dims();
    const auto spread = [&](const Tensor& values) {
        return values.count() == 1 ? kernels::broadcastTo(values.reshaped({}), shared) : values;
    };
    const Tensor x = call[0].as<T>();
    const Tensor scales = spread(call[1].as<T>());
    const Tensor zeros = spread(zeroAsGiven);
    const bool isSingle = scales.count() == 1;
    const kernels::AxisSplit split =
        isSingle ? kernels::AxisSplit(x.dims(), 0, 0) : kernels::AxisSplit(x.dims(), axisPosition(op.axis, x.rank()));
    const bool hasBlocks = op.block != 0 && !isSingle;
    const int64_t blocks = hasBlocks ? (split.length - 1) / op.block + 1 : 0;
    Tensor result = Tensor::uninitialized(x.type(), x.dims());
    const T* from = x.read<T>().data();
    const T* scale = scales.read<T>().data();
    const T* zero = zeros.read<T>().data();
    T* into = result.write<T>().data();
    for (int64_t outer = 0; outer < split.outer; ++outer) {
        for (int64_t along = 0; along < split.length; ++along) {
            const int64_t first = hasBlocks ? (outer * blocks + along / op.block) * split.inner : along;
            for (int64_t i = 0; i < split.inner; ++i) {
                const int64_t at = hasBlocks ? first + i : first;
                *into++ = formula(*from++, scale[at], zero[at]);
            }
        }
    }
    return result;
}

} // namespace

void Quantize::attributes(AttributeFields& fields)
{
    fields("to", to);
    fields("axis", axis);
    fields("block", block);
}

Shape Quantize::outputShape(const Operands& in) const
{
    if (inverse && isInteger(to) && in[1].value.isPresent() && in[1].value.reals() != std::vector{1.0})
        fail("It can dequantize to integers only with the scale 1.");
    for (size_t i = 1; i < in.size(); ++i) {
        if (!in.has(i) || !in[i].count().differsFrom(1))
            continue;
        Shape expected = in.shape(0);
        Extent& along = expected[axisPosition(axis, expected.size())];
        if (block != 0)
            along = ceilDiv(along, block);
        else
            expected = Shape{along};
        if (block < 0 || !std::ranges::equal(in.shape(i), expected, std::not_fn(&Extent::differsFrom)))
            fail("The scale and the zero must have the shape {}, but one has {}.", toString(expected),
                 toString(in.shape(i)));
    }
    return in.shape(0);
}

Tensor Quantize::evaluate(const Evaluation& call) const
{
    const ElementType stored = inverse ? call[0].type() : to;
    if (!inverse && !isInteger(stored) && !isLowBit(stored))
        fail("It can't quantize to {}.", nameOf(stored));
    // Only integers of up to 16 bits are exact in float32.
    const bool isWide = (isInteger(stored) && bitsOf(stored) > 16) || call[0].type() == ElementType::Float64;
    return kernels::withRealType(isWide ? ElementType::Float64 : ElementType::Float32, [&]<class T>(T) {
        if (inverse)
            return withParameters<T>(*this, call, [](T x, T scale, T zero) { return (x - zero) * scale; });
        // The cast to a low-bit real rounds and saturates.
        if (isFloat(widenedType(stored)))
            return withParameters<T>(*this, call, [](T x, T scale, T zero) { return x / scale + zero; });
        const std::pair<T, T> limits = limitsOf(stored);
        const bool dividesIn32Bits = isFloat(call[0].type()) && call[0].type() != ElementType::Float64;
        return withParameters<T>(*this, call, [=](T x, T scale, T zero) {
            const T steps = dividesIn32Bits ? static_cast<float>(x / scale) : x / scale;
            // In this sequence a NaN becomes the lowest value, as in onnxruntime.
            return std::min(std::max(limits.first, std::nearbyint(steps) + zero), limits.second);
        });
    });
}

} // namespace axiscope::ops
