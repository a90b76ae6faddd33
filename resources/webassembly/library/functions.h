// The functions that activations are made of, on floats and on vectors. WebAssembly has no C library to take them from.
// Those that C has are within 3 units in the last place (erfc within 6), and treat NaN and the infinities as it does.
#pragma once

#include "simd.h"

namespace axiscope {

/// Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
constexpr float rounder = 12582912.0f;

/// Applies a function of floats to each lane.
template <class Function, class... Vectors>
Vector eachLane(Function function, Vectors... x)
{
    return Vector{function(x[0]...), function(x[1]...), function(x[2]...), function(x[3]...)};
}

// These are instructions of WebAssembly.
#ifdef __wasm__
#define AXISCOPE_ON_LANES(x, ofFloat, instruction) __builtin_wasm_##instruction##_f32x4(x)
#else
#define AXISCOPE_ON_LANES(x, ofFloat, instruction) eachLane([](float lane) { return ofFloat(lane); }, x)
#endif
#define AXISCOPE_BUILT_IN(name, ofFloat, instruction)                                                                  \
    inline float name(float x)                                                                                         \
    {                                                                                                                  \
        return ofFloat(x);                                                                                             \
    }                                                                                                                  \
    inline Vector name(Vector x)                                                                                       \
    {                                                                                                                  \
        return AXISCOPE_ON_LANES(x, ofFloat, instruction);                                                             \
    }
AXISCOPE_BUILT_IN(abs, __builtin_fabsf, abs)
AXISCOPE_BUILT_IN(sqrt, __builtin_sqrtf, sqrt)
AXISCOPE_BUILT_IN(floor, __builtin_floorf, floor)
AXISCOPE_BUILT_IN(ceil, __builtin_ceilf, ceil)
AXISCOPE_BUILT_IN(trunc, __builtin_truncf, trunc)
AXISCOPE_BUILT_IN(roundToEven, __builtin_rintf, nearest)

/// c0 + c1 x + c2 x^2 + ...
template <Number First, Number... Rest>
AXISCOPE_INLINE Vector polynomial([[maybe_unused]] Vector x)
{
    if constexpr (sizeof...(Rest) == 0)
        return constant<First>;
    else
        return constant<First> + x * polynomial<Rest...>(x);
}

inline Vector withSignOf(Vector sign, Vector magnitude)
{
    return bitsAs<Vector>(bitsAs<Integers>(magnitude) | (bitsAs<Integers>(sign) & bitsAs<Integers>(constant<-0.0f>)));
}

/// e^x as 2^n (1 + fraction).
struct Power {
    /// Its low bits are n + 254.
    Integers exponent;
    Vector fraction;

    AXISCOPE_INLINE explicit Power(Vector x)
    {
        const Vector shifted = x * constant<1.44269504f> + constant<rounder + 254>,
                     n = shifted - constant<rounder + 254>;
        // log 2 in two parts, of which the first has few enough bits for an exact product.
        const Vector r = x - n * constant<355.0f / 512> + n * constant<2.12194440e-4f>, square = r * r;
        exponent = bitsAs<Integers>(shifted);
        // A minimax fit. Its even and odd terms don't wait for each other.
        fraction = r + square * (polynomial<0.499999982f, 0.0416672004f, 0.00138825181f>(square) +
                                 r * polynomial<0.166665435f, 0.00836653829f>(square));
    }

    /// In two steps, since 2^n may be no normal float where the result is a float.
    AXISCOPE_INLINE Vector times(Vector x) const
    {
        const Integers half = exponent >> 1 << 23;
        return x * bitsAs<Vector>(half) * bitsAs<Vector>((exponent << 23) - half);
    }

    AXISCOPE_INLINE Vector value() const { return times(constant<1.0f> + fraction); }
};

AXISCOPE_INLINE Vector exp(Vector x)
{
    return Power(atMost(atLeast(x, constant<-104.0f>), constant<89.0f>)).value();
}

inline Vector expm1(Vector x)
{
    const Power power(atMost(atLeast(x, constant<-20.0f>), constant<89.0f>));
    const Vector scale = power.times(constant<1.0f>);
    return x > constant<20.0f> ? power.value() : scale * power.fraction + (scale - constant<1.0f>);
}

inline Vector log(Vector x)
{
    // x = 2^n m, with m between the square roots of 1/2 and 2.
    constexpr int rootOfHalf = 0x3f3504f3;
    const Integers subnormal = x < 0x1p-126f;
    const Integers bits = bitsAs<Integers>(abs(subnormal ? x * 0x1p23f : x)) - rootOfHalf;
    const Vector n = toReals((bits >> 23) - (subnormal & 23));
    const Vector f = bitsAs<Vector>((bits & 0x7fffff) + rootOfHalf) - 1.0f;
    // log(1 + f) = 2 atanh(s), and 2 s = f - s f.
    const Vector s = f / (2.0f + f), square = s * s;
    const Vector rest = f - s * (f - square * polynomial<2 / 3.0f, 2 / 5.0f, 2 / 7.0f, 2 / 9.0f>(square));
    const Vector finite = n * (355.0f / 512) + (rest - n * 2.12194440e-4f);
    return x > 0.0f ? (x == infinity ? x : finite) : (x == 0.0f ? splat(-infinity) : splat(notANumber));
}

inline Vector log1p(Vector x)
{
    // The second term restores what rounding the sum has lost.
    const Vector sum = 1.0f + x;
    return log(sum) + (sum > 0.0f && sum < infinity ? (x - (sum - 1.0f)) / sum : Vector{});
}

inline Vector tanh(Vector x)
{
    const Vector size = atMost(abs(x), constant<10.0f>), grown = expm1(size + size);
    return withSignOf(x, grown / (grown + constant<2.0f>));
}

inline Vector erf(Vector x)
{
    // Chebyshev fits of erf(a) / a up to 1, and of log(erfc(a)) from there to 4.
    const Vector a = atMost(abs(x), constant<4.0f>), one = constant<1.0f>;
    const Vector near = a + a * polynomial<0.12837917f, -0.376126267f, 0.112835947f, -0.026854212f, 0.00518908742f,
                                           -0.000801686429f, 7.87587506e-5f>(a * a);
    const Vector far = one - Power(polynomial<-1.84960584f, -2.63895347f, -0.843204155f, -0.0413113347f, 0.00973253801f,
                                              -0.00180944884f, 0.00022403049f, -1.32723618e-5f>(a - one))
                                 .value();
    return withSignOf(x, a < one ? near : far);
}

/// A least-squares fit of erfc(a) exp(a^2), for a from 0 to 11.
AXISCOPE_INLINE Vector scaledErfc(Vector a)
{
    const Vector t = constant<2.0f> / (constant<2.0f> + a), u = t - constant<0.5f>, square = u * u;
    return t * (constant<0.510791361f> +
                u * (polynomial<0.68716085f, 0.145749763f, -0.103148878f, 0.0490461774f>(square) +
                     u * polynomial<0.558939099f, -0.171870723f, 0.0954743475f, -0.0601549409f>(square)));
}

inline Vector erfc(Vector x)
{
    // From 10.2 on, erfc is 0.
    const Vector a = atMost(abs(x), constant<11.0f>), scaled = scaledErfc(a);
    // exp would magnify the rounding error of the square. The upper 12 bits of a have an exact one.
    const Vector square = a * a, upper = bitsAs<Vector>(bitsAs<Integers>(a) >> 12 << 12);
    const Vector lost = (upper * upper - square) + (a - upper) * (a + upper);
    const Vector tail = (scaled - scaled * lost) * Power(-square).value();
    return x < 0.0f ? constant<2.0f> - tail : tail;
}

// Networks spend much time in the next two. They are as exact as if their argument had been rounded once more, and
// give 0 for what is less than 1e-38.

/// For x from -127, which gives 0, to 128, which gives infinity.
AXISCOPE_INLINE Vector twoTo(Vector x)
{
    const Vector shifted = x + constant<rounder + 127>, r = x - (shifted - constant<rounder + 127>), square = r * r;
    const Vector fraction = r * polynomial<0.693146978f, 0.0555073375f, 0.00132647271f>(square) +
                            square * polynomial<0.240222421f, 0.00967151286f>(square);
    return (constant<1.0f> + fraction) * bitsAs<Vector>(bitsAs<Integers>(shifted) << 23);
}

AXISCOPE_INLINE Vector sigmoid(Vector x)
{
    const Vector exponent = atMost(atLeast(x * constant<-1.44269504f>, constant<-127.0f>), constant<128.0f>);
    return constant<1.0f> / (constant<1.0f> + twoTo(exponent));
}

/// The share of a normal distribution that lies below x, by which GELU multiplies.
AXISCOPE_INLINE Vector normalCdf(Vector x)
{
    const Vector a = atMost(abs(x), constant<13.27f>);
    const Vector tail = scaledErfc(a * constant<0.70710678f>) * constant<0.5f> * twoTo(a * a * constant<-0.72134752f>);
    return x < 0.0f ? tail : constant<1.0f> - tail;
}

/// Drops the last bits of the significand. A tie goes to the even neighbour.
template <int count>
Vector withoutLastBits(Vector x)
{
    const Integers bits = bitsAs<Integers>(x);
    return x != x ? x : bitsAs<Vector>((bits + (bits >> count & 1) + ((1 << (count - 1)) - 1)) & -(1 << count));
}

inline Vector roundToBfloat16(Vector x)
{
    return withoutLastBits<16>(x);
}

inline Vector roundToFloat16(Vector x)
{
    // Below 2^-14, float16 has the multiples of 2^-24, as float32 has above 1/2.
    const Vector a = abs(x), nearest = a < 0x1p-14f ? a + 0.5f - 0.5f : withoutLastBits<13>(a);
    return withSignOf(x, nearest > 65504.0f ? splat(infinity) : nearest);
}

// A float is computed as a vector.
#define AXISCOPE_FROM_VECTORS(name)                                                                                    \
    inline float name(float x)                                                                                         \
    {                                                                                                                  \
        return name(splat(x))[0];                                                                                      \
    }
AXISCOPE_FROM_VECTORS(exp)
AXISCOPE_FROM_VECTORS(expm1)
AXISCOPE_FROM_VECTORS(log)
AXISCOPE_FROM_VECTORS(log1p)
AXISCOPE_FROM_VECTORS(tanh)
AXISCOPE_FROM_VECTORS(erf)
AXISCOPE_FROM_VECTORS(erfc)
AXISCOPE_FROM_VECTORS(sigmoid)
AXISCOPE_FROM_VECTORS(normalCdf)
AXISCOPE_FROM_VECTORS(roundToBfloat16)
AXISCOPE_FROM_VECTORS(roundToFloat16)

/// Truncates what lies within 2^22 of 0, and gives 0 for NaN.
inline Integers smallInteger(Vector x)
{
    return (bitsAs<Integers>(trunc(x) + constant<rounder>) - bitsAs<Integers>(constant<rounder>)) & (x == x);
}

inline int smallInteger(float x)
{
    return smallInteger(splat(x))[0];
}

inline int abs(int x)
{
    return x < 0 ? -x : x;
}

template <class Value>
auto isNan(Value x)
{
    return x != x;
}

} // namespace axiscope
