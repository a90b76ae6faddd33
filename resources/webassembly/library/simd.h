// Four floats at a time, written with the vector extensions of clang and g++, so that the same code becomes
// WebAssembly SIMD, SSE or NEON.
#pragma once

#define AXISCOPE_INLINE __attribute__((always_inline)) inline
/// For the functions that do the work. A browser optimizes a function only between its calls, so they are kept apart
/// and called often: then it has done so a few milliseconds into the first run.
#define AXISCOPE_SHARED __attribute__((noinline)) inline
#define AXISCOPE_KERNEL __attribute__((noinline)) void

namespace axiscope {

using Vector = float __attribute__((vector_size(16)));
/// Also the result of comparing vectors: all ones in the lanes where the comparison holds.
using Integers = int __attribute__((vector_size(16)));
using UnalignedVector = float __attribute__((vector_size(16), aligned(4), may_alias));

constexpr int lanes = 4;
constexpr float infinity = __builtin_inff();
constexpr float notANumber = __builtin_nanf("");

/// The weights and the arena are declared as floats, and also hold integers.
inline int* integers(float* memory)
{
    return reinterpret_cast<int*>(memory);
}

inline Vector splat(float x)
{
    return Vector{x, x, x, x};
}

inline Vector load(const float* from)
{
    return *reinterpret_cast<const UnalignedVector*>(from);
}

inline void store(float* to, Vector value)
{
    *reinterpret_cast<UnalignedVector*>(to) = value;
}

inline void store(float* to, float value)
{
    *to = value;
}

/// These two are for code that is written once for floats and vectors.
template <class Value>
constexpr int widthOf = sizeof(Value) / sizeof(float);

template <class Value>
Value loadAs(const float* from)
{
    if constexpr (widthOf<Value> == lanes)
        return load(from);
    else
        return *from;
}

/// Hides from clang where a pointer comes from. It then puts constant offsets into the loads, and not into additions.
template <class Value>
AXISCOPE_INLINE void pin([[maybe_unused]] Value*& pointer)
{
#ifdef __wasm__
    asm("" : "+r"(pointer));
#endif
}

/// NaN if either is. Where `b` is a constant, this is one instruction.
template <class Value>
constexpr Value max(Value a, Value b)
{
    return b != b ? b : (a < b ? b : a);
}

template <class Value>
constexpr Value min(Value a, Value b)
{
    return b != b ? b : (b < a ? b : a);
}

#ifdef __wasm__
// Left to itself, clang makes f32x4.max of a comparison with a constant, which takes eight instructions on x86-64.
inline Vector max(Vector a, Vector b)
{
    return b != b ? b : __builtin_wasm_pmax_f32x4(a, b);
}

inline Vector min(Vector a, Vector b)
{
    return b != b ? b : __builtin_wasm_pmin_f32x4(a, b);
}
#endif

} // namespace axiscope
