#include "core/backends/kernels/formulas.h"

#include "core/ops/binary.h"
#include "core/ops/elementwise.h"
#include "core/ops/unary.h"

#include <cmath>
#include <numbers>

namespace axiscope::code {
namespace {

Expression of(const char* function, const Expression& x)
{
    return call(function, {x});
}

Expression softplus(const Expression& x)
{
    return max(x, 0) + of("log1p", of("exp", -of("abs", x)));
}

Expression withSignOf(const Expression& x, const Expression& size)
{
    return select(x < 0, -1.0, 1.0) * size;
}

/// No formula reaches a finite result by way of an overflow, after which a GPU may give any value.
Expression unaryFormula(Writer& code, const ops::Unary& op, const Expression& operand)
{
    using enum ops::Unary::Function;
    using std::numbers::ln2;
    const Expression once = op.function <= Round ? operand : converted(operand, Type::Real);
    const double alpha = op.alpha;
    // The formulas that read their operand more than once give it a name.
    const auto with = [&](const auto& formula) { return formula(code.let("value", once)); };
    using X = const Expression&;
    const auto size = [](X x) { return of("abs", x); };
    // clang-format off
    switch (op.function) {
    case Neg: return -once;
    case Relu: return max(once, 0);
    case BitNot: return of("~", once);
    case Not: return !converted(once, Type::Boolean);
    case Ceil: case Floor: case Round:
        return once.type() == Type::Integer ? once : call(std::string(op.signature().name), {once});
    case Reciprocal: return divided(1.0, once);
    case Sigmoid: return of("sigmoid", once);
    case HardSigmoid: return clamp(alpha * once + op.beta, 0, 1);
    case Affine: return alpha * once + op.beta;
    case ScaledTanh: return alpha * of("tanh", op.beta * once);
    case Abs: case IsNaN: case IsInf: case Exp: case Expm1: case Log: case Log1p: case Sqrt: case Erf: case Erfc:
    case Sin: case Cos: case Tan: case Asin: case Acos: case Atan: case Tanh:
        return call(std::string(op.signature().name), {once});
    case Sign: return with([&](X x) { return select(x > 0, 1, select(x < 0, -1, x)); });
    case Sinh: return with([&](X x) {
        return select(size(x) > 80, withSignOf(x, of("exp", size(x) - ln2)), 0.5 * (of("expm1", x) - of("expm1", -x))); });
    case Cosh: return with([&](X x) {
        return select(size(x) > 80, of("exp", size(x) - ln2), 0.5 * (of("exp", x) + of("exp", -x))); });
    case Asinh: return with([&](X x) {
        return withSignOf(x, select(size(x) > 1e9, of("log", size(x)) + ln2,
                                    of("log1p", size(x) + x * x / (1 + of("sqrt", 1 + x * x))))); });
    case Acosh: return with([&](X x) {
        return select(x > 1e9, of("log", x) + ln2, of("log1p", x - 1 + of("sqrt", x - 1) * of("sqrt", x + 1))); });
    case Atanh: return with([&](X x) { return 0.5 * (of("log1p", x) - of("log1p", -x)); });
    case Softplus: return with(softplus);
    case Softsign: return with([&](X x) { return divided(x, 1 + size(x)); });
    case HardSwish: return with([&](X x) { return x * clamp(x / 6 + 0.5, 0, 1); });
    case Mish: return with([&](X x) { return x * of("tanh", softplus(x)); });
    case Gelu: return with([&](X x) { return x * of("normal_cdf", x); });
    case GeluTanh: return with([&](X x) {
        // (1 + tanh(u)) / 2 is sigmoid(2 u), which doesn't cancel.
        const Expression near = code.let("bounded", clamp(x, -20, 20));
        return x * of("sigmoid", std::sqrt(8 / std::numbers::pi) * near * (1 + 0.044715 * near * near)); });
    case LeakyRelu: return with([&](X x) { return select(x < 0, alpha * x, x); });
    case ThresholdedRelu: return with([&](X x) { return select(x > of("single", alpha), x, 0); });
    case Elu: return with([&](X x) { return select(x < 0, alpha * of("expm1", x), x); });
    case Celu: return with([&](X x) { return select(x < 0, alpha * of("expm1", divided(x, alpha)), x); });
    case Swish: return with([&](X x) { return x * of("sigmoid", alpha * x); });
    case Selu: return with([&](X x) { return op.beta * select(x < 0, alpha * of("expm1", x), x); });
    }
    // clang-format on
    fail("Exported code has no kernel for this function.");
}

/// An integer to a real power, truncated. float32 has too few digits for it, so a whole power is multiplied out.
Expression powerOfInteger(Writer& code, const Expression& base, const Expression& exponent, ElementType type)
{
    const Expression x = code.let("base", base);
    const Expression y = code.let("exponent", exponent);
    const auto isWhole = [](const Expression& real) { return equal(real, of("floor", real)); };
    // A power such as 27^(1/3) must not fall just short before it is truncated. Those of a square root are exact.
    const Expression rough =
        code.let("rough", call("pow", {converted(x, Type::Real), y}) * select(isWhole(2 * y), 1, 1.000001));
    const Expression whole = call("integer_power", {x, converted(clamp(y, -0x1p30, 0x1p30), Type::Integer)});
    const Expression result = select(isWhole(y) && of("abs", rough) < 0x1p63, whole, castTo(code, rough, type));
    // The first bound is below 2^31 by more than the error of `rough`.
    return isWide(type) ? select(of("abs", rough) >= select(isWhole(y), 2.1474e9, 0x1p24), INT32_MAX, result) : result;
}

Expression power(Writer& code, const Expression& base, const Expression& exponent, ElementType type)
{
    if (base.type() == Type::Integer && exponent.type() == Type::Real)
        return powerOfInteger(code, base, exponent, type);
    if (exponent.is(2) || exponent.is(3)) {
        const Expression x = code.let("base", base);
        return exponent.is(2) ? times(x, x) : times(times(x, x), x);
    }
    return base.type() == Type::Integer ? call("integer_power", {base, exponent})
                                        : call("pow", {base, converted(exponent, Type::Real)});
}

Expression remainder(Writer& code, const Expression& dividend, const Expression& divisor, bool signedLikeDivisor)
{
    const Expression a = code.let("dividend", dividend);
    const Expression b = code.let("divisor", divisor);
    const Expression truncated = a.type() == Type::Real ? call("fmod", {a, b}) : a - times(call("quotient", {a, b}), b);
    if (!signedLikeDivisor)
        return truncated;
    const Expression rest = code.let("rest", truncated);
    return select((rest < 0 && b > 0) || (rest > 0 && b < 0), rest + b, rest);
}

/// As in 64 bits, where a shift by less than 0 or more than 63 gives 0.
Expression shifted(Writer& code, const Expression& x, const Expression& amount, bool isLeft)
{
    const Expression bits = code.let("bits", amount);
    const Expression moved = call(isLeft ? "<<" : ">>", {x, clamp(bits, 0, 31)});
    return select(bits >= 0 && bits < (isLeft ? 32 : 64), moved, 0);
}

Expression binaryFormula(Writer& code, const ops::Binary& op, const Expression& a, const Expression& b,
                         ElementType type)
{
    using enum ops::Binary::Function;
    const auto truth = [](const Expression& x) { return converted(x, Type::Boolean); };
    // clang-format off
    switch (op.function) {
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return times(a, b);
    case Div: return divided(a, b);
    case Pow: return power(code, a, b, type);
    case Min: return min(a, b);
    case Max: return max(a, b);
    case Mod: case Remainder: return remainder(code, a, b, op.function == Mod);
    case BitAnd: return call("&", {a, b});
    case BitOr: return call("|", {a, b});
    case BitXor: return call("^", {a, b});
    case ShiftLeft: return shifted(code, a, b, true);
    case ShiftRight: return shifted(code, a, b, false);
    case And: return truth(a) && truth(b);
    case Or: return truth(a) || truth(b);
    case Xor: return unequal(truth(a), truth(b));
    case Equal: return equal(a, b);
    case Less: return a < b;
    case LessEqual: return a <= b;
    case Greater: return a > b;
    case GreaterEqual: return a >= b;
    default: break;
    }
    // clang-format on
    const Expression x = code.let("value", a);
    return select(x < 0, times(x, b), x);
}

/// Whether each result is one of the operands, up to its sign, or a small whole number.
bool needsNoRounding(const Operator& op)
{
    using enum ops::Binary::Function;
    if (const auto* unary = op.as<ops::Unary>())
        return unary->function <= ops::Unary::Function::Round;
    if (const auto* binary = op.as<ops::Binary>())
        return binary->function == Min || binary->function == Max;
    return !op.is<ops::Cast>();
}

} // namespace

Type storageOf(ElementType type)
{
    if (!isComputable(type))
        fail("Exported code computes in float32 and int32, not in {}.", nameOf(type));
    return isFloat(type) ? Type::Real : Type::Integer;
}

Expression formulaOf(Writer& code, const Operator& op, const std::vector<std::optional<Expression>>& operands,
                     ElementType output)
{
    const Type type = storageOf(output);
    const auto operandOr = [&](size_t index, const Expression& absent) {
        return index < operands.size() ? operands[index].value_or(absent) : absent;
    };
    const Expression& x = operands[0].value();
    Expression result = x;
    if (const auto* unary = op.as<ops::Unary>())
        result = unaryFormula(code, *unary, x);
    else if (const auto* binary = op.as<ops::Binary>())
        result = binaryFormula(code, *binary, x, operands[1].value(), output);
    else if (op.is<ops::Select>())
        result = select(converted(x, Type::Boolean), operands[1].value(), operands[2].value());
    else if (op.is<ops::Clip>())
        result = clamp(x, operandOr(1, lowestOf(type)), operandOr(2, highestOf(type)));
    return castTo(code, result, isHalf(output) && needsNoRounding(op) ? ElementType::Float32 : output);
}

bool magnifiesRounding(const Operator& op)
{
    using Unary = ops::Unary::Function;
    using Binary = ops::Binary::Function;
    if (const auto* unary = op.as<ops::Unary>())
        return (unary->function >= Unary::Ceil && unary->function <= Unary::IsInf) ||
               (unary->function >= Unary::Sin && unary->function <= Unary::Tan) || unary->function == Unary::Sign ||
               unary->function == Unary::ThresholdedRelu;
    if (const auto* binary = op.as<ops::Binary>())
        return binary->function >= Binary::Mod;
    return op.is<ops::Cast>() && !isFloat(op.as<ops::Cast>()->to);
}

Expression castTo(Writer& code, const Expression& value, ElementType type)
{
    if (type == ElementType::Bool)
        return converted(converted(value, Type::Boolean), Type::Integer);
    if (isFloat(type)) {
        const Expression real = converted(value, Type::Real);
        return isHalf(type) ? of(type == ElementType::Float16 ? "to_float16" : "to_bfloat16", real) : real;
    }
    if (value.type() == Type::Boolean)
        return converted(value, Type::Integer);
    const int64_t range = int64_t{1} << std::min<int64_t>(bitsOf(type), 32);
    const int64_t lowest = type >= ElementType::UInt8 && !isWide(type) ? 0 : -range / 2;
    Expression integer = value;
    if (value.type() == Type::Real) {
        // The interpreter truncates to int64, and takes the nearest end of the type beyond that.
        const Expression x = code.let("real", value);
        integer = select(of("abs", x) < (isWide(type) ? 0x1p31 : 0x1p63), of("wrapping_integer", x),
                         select(x > 0, lowest + range - 1, select(x < 0, lowest, 0)));
    }
    if (bitsOf(type) < 32)
        return call("&", {integer - lowest, range - 1}) + lowest;
    return value.type() == Type::Real || value->kind == Expression::Kind::Load ? integer : of("single", integer);
}

Expression divided(const Expression& a, const Expression& b)
{
    if (a.type() == Type::Integer && b.type() == Type::Integer)
        return call("quotient", {a, b});
    return call("divide", {converted(a, Type::Real), converted(b, Type::Real)});
}

} // namespace axiscope::code
