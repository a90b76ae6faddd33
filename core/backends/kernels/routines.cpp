// Arithmetic that must be exact. WGSL and GLSL let a quotient or a root be a few units off in the last place, let the
// compiler regroup reals and assume that none is NaN, and round as the device likes. So these work on the bits, as
// integers, where none of that holds.
#include "core/backends/kernels/routines.h"

#include "core/support/diagnostic.h"

#include <cmath>

namespace axiscope::code {
namespace routines {
namespace {

constexpr int notANumberBits = 0x7fc00000;

Expression fromBitsWithSign(const Expression& magnitude, const Expression& signedBits)
{
    return call("from_bits", {call("|", {magnitude, call("&", {signedBits, INT32_MIN})})});
}

/// `guess` is within 16 of `scaled` * 2^23 / `factor`, and this gives how far off it is, in units of `step`. The two
/// products overflow, but their small difference is right.
Expression correctionOf(Writer& code, const Expression& guess, const Expression& scaled, const Expression& factor,
                        const Expression& step)
{
    const Expression rest = code.let("rest", call("single", {call("<<", {scaled, 23}) - times(guess, factor)}));
    // GLSL doesn't say how a negative quotient is rounded.
    return (rest + call(">>", {step - 1, 1}) + 16 * step) / step - 16;
}

Expression roundedQuotient(Writer& code, const Expression& x, const Expression& y)
{
    const Expression a = code.let("a", magnitudeBits(x));
    const Expression b = code.let("b", magnitudeBits(y));
    const Expression divisor = code.let("divisor", significandOf(b));
    const Expression doublings = code.let("doublings", select(significandOf(a) < divisor, 1, 0));
    const Expression dividend = code.let("dividend", call("<<", {significandOf(a), doublings}));
    const Expression guess =
        code.let("guess", converted(converted(dividend, Type::Real) / divisor * 0x1p23, Type::Integer));
    const Expression digits = code.let("digits", guess + correctionOf(code, guess, dividend, divisor, divisor));
    // The leading digit adds one to the exponent.
    const Expression exponent = code.let("exponent", call(">>", {a, 23}) - call(">>", {b, 23}) - doublings + 126);
    const Expression isHuge = code.let("isHuge", equal(a, infinityBits) || b < smallestNormalBits || exponent > 253);
    const Expression isTiny = code.let("isTiny", a < smallestNormalBits || equal(b, infinityBits) || exponent < 0);
    const Expression magnitude = code.let(
        "magnitude", select(max(a, b) > infinityBits || (isHuge && isTiny), notANumberBits,
                            select(isHuge, infinityBits, select(isTiny, 0, call("<<", {exponent, 23}) + digits))));
    return fromBitsWithSign(magnitude, call("^", {call("to_bits", {x}), call("to_bits", {y})}));
}

Expression roundedRoot(Writer& code, const Expression& x, const Expression& /*y*/)
{
    const Expression bits = code.let("bits", magnitudeBits(x));
    // Twice the root's exponent, less the one that its leading digit adds. An odd rest goes into the radicand.
    const Expression twice = code.let("twice", call(">>", {bits, 23}) + 125);
    const Expression radicand = code.let("radicand", call("<<", {significandOf(bits), call("&", {twice, 1})}));
    const Expression guess = code.let("guess", converted(call("native_sqrt", {radicand * 0x1p23}), Type::Integer));
    // The first step ends within one of the root, and the second settles the rounding.
    const auto improved = [&](const Expression& root) {
        return code.let("digits", root + correctionOf(code, root, radicand, root, 2 * root));
    };
    const Expression digits = improved(improved(guess));
    return ofPositive(x, 0, call("from_bits", {call("<<", {call(">>", {twice, 1}), 23}) + digits}));
}

/// Long division of the significands, seven bits at a time.
Expression truncatedRemainder(Writer& code, const Expression& x, const Expression& y)
{
    const Expression a = code.let("a", magnitudeBits(x));
    const Expression b = code.let("b", magnitudeBits(y));
    const Expression divisor = code.let("divisor", significandOf(b));
    const Expression places = code.let("places", max(call(">>", {a, 23}) - call(">>", {b, 23}), 0));
    const Expression rest = code.variable("rest", call("<<", {significandOf(a), places % 7}) % divisor);
    code.loop("i", 0, places / 7, [&](const Expression& /*i*/) { code.assign(rest, rest * 128 % divisor); });
    const Expression size = code.let("size", rest * 0x1p-23 * call("from_bits", {call("&", {b, infinityBits})}));
    return select(a >= infinityBits || b > infinityBits || b < smallestNormalBits, std::nan(""),
                  select(a < b, x, select(x < 0, -size, size)));
}

Expression unlessNotANumber(const char* function, const Expression& x, const Expression& y)
{
    return select(call("is_nan", {x}), x, select(call("is_nan", {y}), y, call(function, {x, y})));
}

Expression smallerOf(Writer& /*code*/, const Expression& x, const Expression& y)
{
    return unlessNotANumber("native_min", x, y);
}

Expression largerOf(Writer& /*code*/, const Expression& x, const Expression& y)
{
    return unlessNotANumber("native_max", x, y);
}

Expression roundToEven(Writer& code, const Expression& x, const Expression& /*y*/)
{
    const Expression below = code.let("below", call("floor", {x}));
    const Expression isOdd = unequal(below, 2 * call("floor", {below / 2}));
    return select(x - below > 0.5 || (equal(x - below, 0.5) && isOdd), below + 1, below);
}

/// Rounds to the nearest multiple of 2^`count`, and a tie to the even one.
Expression withoutLastBits(const Expression& bits, int count)
{
    return call("&", {bits + call("&", {call(">>", {bits, count}), 1}) + ((1 << (count - 1)) - 1), -(1 << count)});
}

Expression roundToFloat16(Writer& code, const Expression& x, const Expression& /*y*/)
{
    // The bits of 2^-14 and 2^16. Below the first, float16 has the multiples of 2^-24.
    constexpr int smallestNormal = 0x38800000;
    constexpr int tooLarge = 0x47800000;
    const Expression bits = code.let("bits", magnitudeBits(x));
    const Expression nearest = code.variable("nearest", withoutLastBits(bits, 13));
    code.when(bits < smallestNormal, [&] {
        code.assign(nearest, call("to_bits", {call("round", {call("from_bits", {bits}) * 0x1p24}) * 0x1p-24}));
    });
    return select(bits > infinityBits, x,
                  fromBitsWithSign(select(nearest < tooLarge, nearest, infinityBits), call("to_bits", {x})));
}

Expression roundToBfloat16(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return select(call("is_nan", {x}), x, call("from_bits", {withoutLastBits(call("to_bits", {x}), 16)}));
}

Expression wrappingInteger(Writer& code, const Expression& x, const Expression& /*y*/)
{
    // From 2^31 on, every real is a multiple of 256.
    const Expression turns = x * 0x1p-32;
    const Expression multiple = converted((turns - call("trunc", {turns})) * 0x1p24, Type::Integer);
    const Expression fits = code.let("fits", call("abs", {x}) < 0x1p31);
    return select(fits, converted(x, Type::Integer), times(multiple, 256));
}

Expression smallInteger(Writer& /*code*/, const Expression& x, const Expression& /*y*/)
{
    return select(call("is_nan", {x}), 0, converted(x, Type::Integer));
}

Expression quotient(Writer& code, const Expression& x, const Expression& y)
{
    // A processor stops on a division by 0, and on the lowest integer by -1.
    const Expression result = code.variable("result", times(x, y));
    code.when(y > 0 || y < -1, [&] { code.assign(result, x / y); });
    return result;
}

Expression integerPower(Writer& code, const Expression& x, const Expression& y)
{
    const Expression result = code.variable("result", 1);
    const Expression square = code.variable("square", x);
    code.loop("bit", 0, 31, [&](const Expression& bit) {
        code.when(equal(call("&", {call(">>", {y, bit}), 1}), 1), [&] { code.assign(result, times(result, square)); });
        code.assign(square, times(square, square));
    });
    return select(y < 0 && unequal(call("abs", {x}), 1), 0, result);
}

RoutineDefinitions allDefinitions()
{
    using enum Type;
    RoutineDefinitions all{
        {"divide", {"rounded_quotient", {Real, Real}, roundedQuotient}},
        {"sqrt", {"rounded_root", {Real}, roundedRoot}},
        {"fmod", {"truncated_remainder", {Real, Real}, truncatedRemainder}},
        {"min", {"smaller_of", {Real, Real}, smallerOf}},
        {"max", {"larger_of", {Real, Real}, largerOf}},
        {"round", {"round_to_even", {Real}, roundToEven}},
        {"to_float16", {"round_to_float16", {Real}, roundToFloat16}},
        {"to_bfloat16", {"round_to_bfloat16", {Real}, roundToBfloat16}},
        {"wrapping_integer", {"wrapping_integer", {Real}, wrappingInteger}},
        {"small_integer", {"small_integer", {Real}, smallInteger}},
        {"quotient", {"quotient", {Integer, Integer}, quotient}},
        {"integer_power", {"integer_power", {Integer, Integer}, integerPower}},
    };
    all.merge(elementaryFunctions());
    return all;
}

} // namespace

Expression magnitudeBits(const Expression& x)
{
    return call("&", {call("to_bits", {x}), INT32_MAX});
}

Expression significandOf(const Expression& bits)
{
    return call("|", {call("&", {bits, smallestNormalBits - 1}), smallestNormalBits});
}

Expression ofPositive(const Expression& x, double atZero, const Expression& value)
{
    const Expression bits = call("to_bits", {x});
    return select(magnitudeBits(x) < smallestNormalBits, atZero,
                  select(bits < 0, std::nan(""), select(bits < infinityBits, value, x)));
}

} // namespace routines

Routine routineFor(const std::string& function)
{
    static const routines::RoutineDefinitions definitions = routines::allDefinitions();
    const auto found = definitions.find(function);
    if (found == definitions.end())
        fail("This backend has no function {}.", function);
    const routines::RoutineDefinition& definition = found->second;
    Indices parameters{Expression::named("x", definition.types.front()),
                       Expression::named("y", definition.types.back())};
    Writer code;
    const Expression result = definition.write(code, parameters[0], parameters[1]);
    parameters.resize(definition.types.size());
    return {definition.name, parameters, {code.take(), result}};
}

} // namespace axiscope::code
