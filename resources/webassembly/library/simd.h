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
using UnalignedIntegers = int __attribute__((vector_size(16), aligned(4), may_alias));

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

inline Integers load(const int* from)
{
    return *reinterpret_cast<const UnalignedIntegers*>(from);
}

inline void store(int* to, Integers value)
{
    *reinterpret_cast<UnalignedIntegers*>(to) = value;
}

template <class To, class From>
To bitsAs(From value)
{
    return __builtin_bit_cast(To, value);
}

/// A float or its bits. Only those are kept, since clang 14 takes no float as a template's argument.
struct Number {
    int bits;

    constexpr Number(float value) : bits(__builtin_bit_cast(int, value)) {}
    constexpr Number(int pattern) : bits(pattern) {}
    constexpr float value() const { return __builtin_bit_cast(float, bits); }
};

/// V8 builds a literal vector anew each time, with four instructions. A variable takes one load.
template <Number N>
#ifndef __wasm__
constexpr
#endif
    inline Vector constant{N.value(), N.value(), N.value(), N.value()};

inline Vector toReals(Integers x)
{
    return __builtin_convertvector(x, Vector);
}

inline Vector toReals(int x)
{
    return splat(static_cast<float>(x));
}

/// The quotient, rounded up.
constexpr int partsOf(int whole, int part)
{
    return (whole + part - 1) / part;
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

/// NaN if either is.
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

/// These two are for a bound that is not NaN, and take one instruction.
inline Vector atLeast(Vector x, Vector bound)
{
#ifdef __wasm__
    return __builtin_wasm_pmax_f32x4(x, bound);
#else
    return x < bound ? bound : x;
#endif
}

inline Vector atMost(Vector x, Vector bound)
{
#ifdef __wasm__
    return __builtin_wasm_pmin_f32x4(x, bound);
#else
    return bound < x ? bound : x;
#endif
}

/// Where `b` is NaN, the comparison gives all ones, which is a NaN too.
inline Vector max(Vector a, Vector b)
{
    return bitsAs<Vector>(bitsAs<Integers>(atLeast(a, b)) | (b != b));
}

inline Vector min(Vector a, Vector b)
{
    return bitsAs<Vector>(bitsAs<Integers>(atMost(a, b)) | (b != b));
}

enum class Fold { Sum, Largest, Smallest };

template <Fold Kind, class Value>
AXISCOPE_INLINE Value combine(Value a, Value b)
{
    return Kind == Fold::Sum ? a + b : (Kind == Fold::Largest ? max(a, b) : min(a, b));
}

/// Combines `start` with `count` terms. `terms(i)` gives four of them, and `term(i)` one.
template <Fold Kind, class Terms, class Term>
AXISCOPE_INLINE float fold(float start, int count, Terms terms, Term term)
{
    // With several of these, no step waits for the one before.
    Vector a = splat(Kind == Fold::Sum ? 0 : start), b = a, c = a, d = a;
    int i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
        a = combine<Kind>(a, terms(i));
        b = combine<Kind>(b, terms(i + lanes));
        c = combine<Kind>(c, terms(i + 2 * lanes));
        d = combine<Kind>(d, terms(i + 3 * lanes));
    }
    for (; i + lanes <= count; i += lanes)
        a = combine<Kind>(a, terms(i));
    a = combine<Kind>(combine<Kind>(a, b), combine<Kind>(c, d));
    start = combine<Kind>(start, combine<Kind>(combine<Kind>(a[0], a[1]), combine<Kind>(a[2], a[3])));
#pragma GCC unroll 1
    for (; i < count; ++i)
        start = combine<Kind>(start, term(i));
    return start;
}

} // namespace axiscope
