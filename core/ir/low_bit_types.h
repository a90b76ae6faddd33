#pragma once

#include "core/ir/tensor.h"

// The *low-bit types* are the reals of 8 and 4 bits and the integers of 4 and 2, in which quantized values are stored.
// No kernel computes in them: their values are widened first, and narrowed again afterwards.
namespace axiscope {

constexpr bool isLowBit(ElementType type)
{
    return type >= ElementType::Float8E4M3FN && type <= ElementType::UInt2;
}

/// For a low-bit type, float32, int8 or uint8, which holds all its values. Any other type as it is.
ElementType widenedType(ElementType type);

/// The lowest and the highest finite value of an integer or low-bit type.
std::pair<double, double> limitsOf(ElementType type);

/// These are `Tensor::cast` from a low-bit type to its widened type, and back. Integers wrap. Reals round to the
/// nearest value and saturate, except that float8e8m0, which holds only powers of two, rounds up.
Tensor widenLowBits(const Tensor& values);
Tensor narrowToLowBits(const Tensor& widened, ElementType type);

} // namespace axiscope
