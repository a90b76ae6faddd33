// Powers and trigonometry, which few models spend their time in. They are plain series in double precision, so the
// float that results is within one unit in the last place.
#pragma once

#include "functions.h"

namespace axiscope {

namespace precise {

constexpr double pi = 3.14159265358979323846;
constexpr double logOfTwo = 0.69314718055994530942;

/// c0 + c1 x + c2 x^2 + ...
template <class... Doubles>
AXISCOPE_INLINE double polynomial([[maybe_unused]] double x, double first, Doubles... rest)
{
    if constexpr (sizeof...(rest) == 0)
        return first;
    else
        return first + x * polynomial(x, rest...);
}

/// x + x^3 sign / 3 + x^5 / 5 + ..., for a small x: atanh with the sign 1, and atan with -1.
inline double oddSeries(double x, double sign)
{
    return x * polynomial(sign * x * x, 1.0, 1 / 3.0, 1 / 5.0, 1 / 7.0, 1 / 9.0, 1 / 11.0, 1 / 13.0, 1 / 15.0);
}

/// For a positive, finite and normal x.
inline double log(double x)
{
    constexpr long long rootOfHalf = 0x3fe6a09e667f3bcd;
    const long long bits = bitsAs<long long>(x) - rootOfHalf;
    const double m = bitsAs<double>((bits & 0xfffffffffffff) + rootOfHalf);
    return static_cast<double>(bits >> 52) * logOfTwo + 2 * oddSeries((m - 1) / (m + 1), 1);
}

/// Right for every x whose result is a float. Not for NaN.
inline double exp(double x)
{
    x = min(max(x, -200.0), 200.0);
    const double n = __builtin_rint(x * (1 / logOfTwo));
    return bitsAs<double>((static_cast<long long>(n) + 1023) << 52) *
           polynomial(x - n * logOfTwo, 1.0, 1.0, 1 / 2.0, 1 / 6.0, 1 / 24.0, 1 / 120.0, 1 / 720.0, 1 / 5040.0,
                      1 / 40320.0, 1 / 362880.0, 1 / 3628800.0);
}

inline double atan(double x)
{
    if (__builtin_fabs(x) > 1)
        return __builtin_copysign(pi / 2, x) - atan(1 / x);
    for (int halvings = 0; halvings < 2; ++halvings)
        x /= 1 + __builtin_sqrt(1 + x * x);
    return 4 * oddSeries(x, -1);
}

/// sin(|x| + quarters pi / 2), for a finite x of any size.
inline double sinOfMagnitude(float x, unsigned quarters)
{
    double angle = __builtin_fabsf(x);
    if (angle > pi / 4) {
        // |x| = m 2^e with an integer m. Of 2 / pi, only 96 bits bear on x 2 / pi modulo 4: those from bit e - 1 on.
        static constexpr unsigned twoOverPi[] = {0,          0xa2f9836e, 0x4e441529, 0xfc2757d1,
                                                 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab};
        using Wide = unsigned long long;
        const unsigned bits = bitsAs<unsigned>(x), at = (bits >> 23 & 255) - 120;
        const auto word = [&](unsigned i) {
            return (Wide{twoOverPi[at / 32 + i]} << 32 | twoOverPi[at / 32 + i + 1]) << at % 32 >> 32;
        };
        const Wide m = (bits & 0x7fffff) | 0x800000;
        // In quarters of a turn, with 62 bits after the point.
        const Wide turn = (m * word(0) << 32) + m * word(1) + (m * word(2) >> 32);
        quarters += static_cast<unsigned>((turn + (Wide{1} << 61)) >> 62);
        angle = static_cast<double>(static_cast<long long>(turn << 2)) * (0x1p-65 * pi);
    }
    const double square = -angle * angle;
    const double value =
        quarters % 2 == 0
            ? angle * polynomial(square, 1.0, 1 / 6.0, 1 / 120.0, 1 / 5040.0, 1 / 362880.0, 1 / 39916800.0)
            : polynomial(square, 1.0, 1 / 2.0, 1 / 24.0, 1 / 720.0, 1 / 40320.0, 1 / 3628800.0);
    return quarters % 4 < 2 ? value : -value;
}

} // namespace precise

inline bool isFinite(float x)
{
    return abs(x) < infinity;
}

inline float withSignOf(float sign, double magnitude)
{
    return __builtin_copysignf(static_cast<float>(magnitude), sign);
}

AXISCOPE_SHARED float pow(float base, float exponent)
{
    if (exponent == 0 || base == 1 || (base == -1 && abs(exponent) == infinity))
        return 1;
    const bool isWhole = exponent == trunc(exponent), isOdd = isWhole && exponent / 2 != trunc(exponent / 2);
    if (base != base || exponent != exponent || (base < 0 && isFinite(base) && !isWhole))
        return notANumber;
    const double logarithm = base == 0 ? -infinity : isFinite(base) ? precise::log(abs(base)) : infinity;
    return withSignOf(isOdd ? base : 1, precise::exp(exponent * logarithm));
}

/// The exact remainder, with the sign of `a`.
inline float fmod(float a, float b)
{
    if (!isFinite(a) || b != b || b == 0)
        return notANumber;
    double rest = abs(a), multiple = abs(b);
    while (2 * multiple <= rest)
        multiple *= 2;
    for (; rest >= abs(b); multiple /= 2) {
        if (rest >= multiple)
            rest -= multiple;
    }
    return withSignOf(a, rest);
}

inline float sin(float x)
{
    return isFinite(x) ? withSignOf(x, 1) * static_cast<float>(precise::sinOfMagnitude(x, 0)) : notANumber;
}

inline float cos(float x)
{
    return isFinite(x) ? static_cast<float>(precise::sinOfMagnitude(x, 1)) : notANumber;
}

inline float tan(float x)
{
    if (!isFinite(x))
        return notANumber;
    return withSignOf(x, 1) * static_cast<float>(precise::sinOfMagnitude(x, 0) / precise::sinOfMagnitude(x, 1));
}

inline float atan(float x)
{
    return static_cast<float>(precise::atan(x));
}

inline float asin(float x)
{
    return static_cast<float>(precise::atan(x / __builtin_sqrt((1.0 - x) * (1.0 + x))));
}

inline float acos(float x)
{
    return static_cast<float>(2 * precise::atan(__builtin_sqrt((1.0 - x) / (1.0 + x))));
}

} // namespace axiscope
