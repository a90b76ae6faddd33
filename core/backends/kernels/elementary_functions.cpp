// WGSL promises only 3 digits after the point for sin and cos, and those only from -pi to pi; 4 for asin and acos; no
// relative accuracy for log near 1; and nothing at all after an overflow. GLSL promises less. So these take only exp
// from the GPU, within its range. Where one of them computes a value that overflows, it selects another.
#include "core/backends/kernels/routines.h"
#include "core/ops/unary.h"

#include <array>
#include <cmath>
#include <numbers>

namespace axiscope::code::routines {
namespace {

using std::numbers::pi;

Expression sizeOf(const Expression& x)
{
    return call("abs", {x});
}

Expression negatedIf(const Expression& condition, const Expression& x)
{
    return select(condition, -1.0, 1.0) * x;
}

Expression isWhole(const Expression& x)
{
    return equal(x, call("floor", {x}));
}

/// From the constant term up.
Expression polynomial(const Expression& x, std::span<const double> coefficients)
{
    return coefficients.size() == 1 ? Expression(coefficients[0])
                                    : coefficients[0] + x * polynomial(x, coefficients.subspan(1));
}

/// x + sign x^3 / 3 + x^5 / 5 + ..., for an x up to 0.42: atanh with the sign 1, and atan with -1.
Expression oddSeries(Writer& code, const Expression& argument, double sign)
{
    constexpr std::array series{1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17};
    const Expression ratio = code.let("ratio", argument);
    return ratio * polynomial(code.let("square", sign * ratio * ratio), series);
}

Expression exponential(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    // The upper bound leaves room for the GPU's error below the largest real. The lower one gives 0.
    return select(call("is_nan", {x}), x,
                  select(x > 88.7227, highestOf(Type::Real), call("native_exp", {call("native_max", {x, -104.0})})));
}

Expression expMinusOne(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    constexpr std::array series{1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720};
    return select(sizeOf(x) < 0.25, x * polynomial(x, series), call("exp", {x}) - 1);
}

Expression logarithm(Writer& code, const Expression& x, const Expression& /*y*/)
{
    // x = 2^n m, with m between the square roots of 1/2 and 2, and log m = 2 atanh((m - 1) / (m + 1)).
    constexpr int rootOfHalfBits = 0x3f3504f3;
    const Expression bits = code.let("bits", magnitudeBits(x) - rootOfHalfBits);
    const Expression m = code.let("m", call("from_bits", {call("&", {bits, smallestNormalBits - 1}) + rootOfHalfBits}));
    return ofPositive(x, -HUGE_VAL,
                      call(">>", {bits, 23}) * std::numbers::ln2 + 2 * oddSeries(code, (m - 1) / (m + 1), 1));
}

Expression logOfOnePlus(Writer& code, const Expression& x, const Expression& /*y*/)
{
    return select(sizeOf(x) < 0.5, 2 * oddSeries(code, x / (2 + x), 1), call("log", {1 + x}));
}

Expression boundedTanh(Writer& code, const Expression& x, const Expression& /*y*/)
{
    // Beyond 10 it is 1 in float32. The second form never exceeds that, whatever the quotient's error.
    const Expression power = code.let("power", call("expm1", {2 * min(sizeOf(x), 10)}));
    return negatedIf(x < 0, select(power < 2, power / (power + 2), 1 - 2 / (power + 2)));
}

Expression errorComplement(Writer& code, const Expression& x, const Expression& /*y*/)
{
    // From 10.2 on, erfc is 0 in float32.
    const Expression a = code.let("a", min(sizeOf(x), 11));
    const Expression t = code.let("t", 2 / (2 + a));
    const Expression tail =
        code.let("tail", t * polynomial(code.let("u", t - 0.5), ops::erfcPolynomial) * call("exp", {-a * a}));
    return select(x < 0, 2 - tail, tail);
}

Expression errorFunction(Writer& code, const Expression& x, const Expression& /*y*/)
{
    constexpr double scale = 2 * std::numbers::inv_sqrtpi;
    constexpr std::array series{scale, -scale / 3, scale / 10, -scale / 42, scale / 216, -scale / 1320};
    return select(sizeOf(x) < 0.5, x * polynomial(code.let("square", x * x), series),
                  negatedIf(x < 0, 1 - call("erfc", {sizeOf(x)})));
}

Expression logistic(Writer& code, const Expression& x, const Expression& /*y*/)
{
    const Expression power = code.let("power", call("exp", {-call("abs", {x})}));
    return select(x < 0, power, 1) / (1 + power);
}

Expression normalCdf(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return 0.5 * call("erfc", {x * -std::sqrt(0.5)});
}

Expression signedPower(Writer& code, const Expression& x, const Expression& y)
{
    const Expression size = code.let("size", sizeOf(x));
    const Expression growth = code.let("growth", clamp(y, -1e30, 1e30) * call("log", {size}));
    const Expression result = code.variable("result", call("exp", {growth}));
    // A whole power of x or of its root is multiplied out, so that 10^2 is 100 and 4^1.5 is 8.
    const Expression factors = code.let("factors", select(isWhole(y), 1, 2) * sizeOf(y));
    code.when(isWhole(factors) && factors < 128 && sizeOf(growth) < 87, [&] {
        const Expression square = code.variable("square", select(isWhole(y), size, call("sqrt", {size})));
        code.assign(result, 1);
        code.loop("bit", 0, 7, [&](const Expression& bit) {
            code.when(equal(call("&", {call(">>", {converted(factors, Type::Integer), bit}), 1}), 1),
                      [&] { code.assign(result, result * square); });
            code.assign(square, square * square);
        });
        code.when(y < 0, [&] { code.assign(result, call("divide", {1.0, result})); });
    });
    code.when(equal(x, 0), [&] { code.assign(result, select(y > 0, 0, highestOf(Type::Real))); });
    code.when(x < 0 && !isWhole(y * 0.5), [&] {
        code.assign(result, select(isWhole(y), -result, select(call("is_inf", {x}), result, std::nan(""))));
    });
    return select(equal(y, 0) || equal(x, 1), 1, select(call("is_nan", {y}), y, result));
}

constexpr int wordMask = 0xffffff;

/// The digits of 2 / pi in base 2^24, from two places before the point.
Expression wordOfTwoOverPi(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    Expression word = 0;
    for (int place = 2;
         const int digit : {0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041})
        word = select(equal(x, place++), digit, word);
    return word;
}

/// The upper 24 bits of the product of two integers of 24 bits.
Expression upperProduct(Writer& code, const Expression& x, const Expression& y)
{
    const auto halves = [&](const Expression& word) {
        return std::pair(code.let("upper", call(">>", {word, 12})), code.let("lower", call("&", {word, 0xfff})));
    };
    const auto [a, b] = halves(x);
    const auto [c, d] = halves(y);
    return a * c + call(">>", {a * d + b * c + call(">>", {b * d, 12}), 12});
}

/// sin(|x| + y pi / 2). The whole quarter turns are taken out of x in integers, which no compiler may regroup.
Expression sineOfMagnitude(Writer& code, const Expression& x, const Expression& y)
{
    const Expression angle = code.variable("angle", sizeOf(x));
    const Expression quarters = code.variable("quarters", y);
    const Expression bits = code.let("bits", magnitudeBits(x));
    code.when(angle > pi / 4, [&] {
        // The earlier bits of 2 / pi give only whole turns, and the next 72 give the turn's fraction to 48 bits.
        const Expression first = code.let("first", call(">>", {bits, 23}) - 104);
        const Expression skipped = code.let("skipped", first % 24);
        Indices words;
        for (int i = 0; i < 4; ++i)
            words.push_back(code.let("word", call("two_over_pi", {first / 24 + i})));
        for (size_t i = 0; i < 3; ++i) {
            const Expression both =
                call("|", {call("<<", {words[i], skipped}), call(">>", {words[i + 1], 24 - skipped})});
            words[i] = code.let("digit", call("&", {both, wordMask}));
        }
        const Expression m = code.let("m", significandOf(bits));
        const auto column = [&](size_t i) {
            return call("&", {times(m, words[i]), wordMask}) + call("upper_product", {m, words[i + 1]});
        };
        const Expression fine = code.let("fine", column(1));
        // In units of 2^-24 turns, and half a quarter ahead, so that the nearest quarter is taken out.
        const Expression coarse = code.let("coarse", column(0) + call(">>", {fine, 24}) + (1 << 21));
        code.assign(quarters, quarters + call(">>", {coarse, 22}));
        const Expression rest = converted(call("&", {coarse, (1 << 22) - 1}) - (1 << 21), Type::Real);
        code.assign(angle, (rest + call("&", {fine, wordMask}) * 0x1p-24) * (pi * 0x1p-23));
    });
    constexpr std::array sines{1.0, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880};
    constexpr std::array cosines{1.0, 1.0 / 2, 1.0 / 24, 1.0 / 720, 1.0 / 40320, 1.0 / 3628800};
    const Expression square = code.let("square", -angle * angle);
    const Expression value = code.let("value", select(equal(call("&", {quarters, 1}), 0),
                                                      angle * polynomial(square, sines), polynomial(square, cosines)));
    return select(bits < infinityBits, negatedIf(unequal(call("&", {quarters, 2}), 0), value), std::nan(""));
}

Expression sine(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return negatedIf(x < 0, call("sine_of_magnitude", {x, 0}));
}

Expression cosine(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return call("sine_of_magnitude", {x, 1});
}

Expression tangent(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return call("sin", {x}) / call("cos", {x});
}

/// Of the point (x, y), neither of which is negative. It is measured from the nearest multiple of pi / 4.
Expression angleOf(Writer& code, const Expression& x, const Expression& y)
{
    const Expression isSteep = code.let("isSteep", y > (std::numbers::sqrt2 + 1) * x);
    const Expression isFlat = code.let("isFlat", y < (std::numbers::sqrt2 - 1) * x);
    return select(isSteep, pi / 2, select(isFlat, 0, pi / 4)) +
           oddSeries(code, select(isSteep, -x, select(isFlat, y, y - x)) / select(isSteep, y, select(isFlat, x, y + x)),
                     -1);
}

Expression arcTangent(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return negatedIf(x < 0, call("angle", {1.0, min(sizeOf(x), 1e30)}));
}

Expression arcSine(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return negatedIf(x < 0, call("angle", {call("sqrt", {1 - x}) * call("sqrt", {1 + x}), sizeOf(x)}));
}

Expression arcCosine(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return 2 * call("angle", {call("sqrt", {1 + x}), call("sqrt", {1 - x})});
}

} // namespace

RoutineDefinitions elementaryFunctions()
{
    using enum Type;
    return {
        {"exp", {"exponential", {Real}, exponential}},
        {"expm1", {"exp_minus_one", {Real}, expMinusOne}},
        {"log", {"logarithm", {Real}, logarithm}},
        {"log1p", {"log_of_one_plus", {Real}, logOfOnePlus}},
        {"tanh", {"bounded_tanh", {Real}, boundedTanh}},
        {"erf", {"error_function", {Real}, errorFunction}},
        {"erfc", {"error_complement", {Real}, errorComplement}},
        {"sigmoid", {"logistic", {Real}, logistic}},
        {"normal_cdf", {"normal_cdf", {Real}, normalCdf}},
        {"pow", {"signed_power", {Real, Real}, signedPower}},
        {"two_over_pi", {"word_of_two_over_pi", {Integer}, wordOfTwoOverPi}},
        {"upper_product", {"upper_product", {Integer, Integer}, upperProduct}},
        {"sine_of_magnitude", {"sine_of_magnitude", {Real, Integer}, sineOfMagnitude}},
        {"sin", {"sine", {Real}, sine}},
        {"cos", {"cosine", {Real}, cosine}},
        {"tan", {"tangent", {Real}, tangent}},
        {"angle", {"angle_of", {Real, Real}, angleOf}},
        {"asin", {"arc_sine", {Real}, arcSine}},
        {"acos", {"arc_cosine", {Real}, arcCosine}},
        {"atan", {"arc_tangent", {Real}, arcTangent}},
    };
}

} // namespace axiscope::code::routines
