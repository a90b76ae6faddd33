// Two instructions of relaxed SIMD. A module that held them would not load in every browser, and clang 14 can't write
// them. So they are calls of imported functions here, and module.mjs puts the instructions in their place where the
// browser has them. What they do depends on the processor, so they are used only if a trial shows them to be of use.
#pragma once

#include "../model.h"
#include "simd.h"

namespace axiscope {

/// How `dotBytes` reads its second operand, if its sums are exact.
enum class ByteSign { Unusable, Unsigned, Signed };

#ifdef __wasm__
#define AXISCOPE_RELAXED(name) __attribute__((const, import_module("relaxed"), import_name(name)))
/// a * b + c.
AXISCOPE_RELAXED("madd") Vector multiplyAdd(Vector a, Vector b, Vector c);
/// Adds to each lane of `c` the four products of its bytes in `a`, which have a sign, and in `b`.
AXISCOPE_RELAXED("dot") Integers dotBytes(Integers a, Integers b, Integers c);

inline bool hasFusedMultiplyAdd = false;
inline ByteSign byteSign = ByteSign::Unusable;

/// Called once the instructions are in their places.
MODEL_API void model_try_relaxed()
{
    // Rounding the product would lose its last term, 2^-26.
    hasFusedMultiplyAdd = multiplyAdd(splat(1 + 0x1p-13f), splat(1 - 0x1p-13f), splat(-1))[0] != 0;
    // Two of these products are more than 16 bits hold.
    const int lowest = static_cast<int>(0x80808080);
    const Integers sums = dotBytes(Integers{} + lowest, Integers{lowest, -1}, Integers{});
    if (sums[0] == 4 * -128 * 128 && sums[1] == 4 * -128 * 255)
        byteSign = ByteSign::Unsigned;
    else if (sums[0] == 4 * -128 * -128 && sums[1] == 4 * -128 * -1)
        byteSign = ByteSign::Signed;
}
#else
constexpr ByteSign byteSign = ByteSign::Unusable;
#endif

} // namespace axiscope
