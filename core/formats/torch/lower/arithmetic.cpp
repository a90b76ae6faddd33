#include "core/builder/signal_terms.h"
#include "core/formats/torch/lower/call.h"
#include "core/ops/elementwise.h"

#include <cfloat>
#include <cmath>
#include <numbers>

namespace axiscope::torch_format {
namespace {

using enum ops::Binary::Function;
using enum ops::Unary::Function;
using BinaryFunction = ops::Binary::Function;
using UnaryFunction = ops::Unary::Function;

/// ATen calls the operands "self" and "other" or "exponent"; Python's operators call them "a" and "b".
std::array<Term, 2> operandsOf(AtenCall& call)
{
    if (call.has("a"))
        return {call.operand("a"), call.operand("b")};
    return {call.operand("self"), call.operand(call.has("exponent") ? "exponent" : "other")};
}

/// The result's type, unless the call writes in place into a tensor that is narrower than its operands.
ElementType workingType(AtenCall& call, const Terms& operands)
{
    const ElementType common = promoted(operands);
    return isFloat(common) == isFloat(call.type()) && bitsOf(common) > bitsOf(call.type()) ? common : call.type();
}

/// Both operands in one type. Most kernels don't round a number to 16 bits before they compute with it.
std::array<Term, 2> typedOperands(AtenCall& call, bool roundsNumbers = false)
{
    const auto [a, b] = operandsOf(call);
    ElementType type = workingType(call, {a, b});
    if (isHalf(type) && a.type() != b.type() && !roundsNumbers)
        type = ElementType::Float32;
    return {a.cast(type), b.cast(type)};
}

/// Arithmetic and bits on booleans are logic.
Term combined(BinaryFunction function, const Term& a, const Term& b)
{
    static const std::map<BinaryFunction, BinaryFunction> logic{{Add, Or},     {Max, Or},   {Mul, And},   {Min, And},
                                                                {BitAnd, And}, {BitOr, Or}, {BitXor, Xor}};
    return a.binary(a.type() == ElementType::Bool && logic.contains(function) ? logic.at(function) : function, b);
}

Term scaledBy(AtenCall& call, std::string_view name, const Term& x)
{
    return call.has(name) ? combined(Mul, x, call.operand(name, x.type())) : x;
}

Term truncated(const Term& x)
{
    return isFloat(x.type()) ? x.binary(Less, 0).choose(x.unary(Ceil), x.unary(Floor)) : x;
}

/// As in Python, 1 // 0.1 is 9, though the quotient rounds to 10.
Term flooredQuotient(const Term& a, const Term& b)
{
    if (!isFloat(a.type()))
        return floorQuotient(a, b);
    const Term rest = a.binary(Remainder, b);
    const Term isRoundedUp = unequal(a.binary(Mod, b), rest).cast(a.type());
    return b.binary(Equal, 0).choose(a / b, ((a - rest) / b).unary(Round) - isRoundedUp);
}

Term lowerDivision(AtenCall& call)
{
    const auto [a, b] = typedOperands(call);
    if (!call.has("rounding_mode"))
        return a / b;
    return call.choice("rounding_mode", {"trunc", "floor"}) == 0 ? truncated(a / b) : flooredQuotient(a, b);
}

/// PyTorch takes a root for the numbers 0.5 and -0.5, except in float16. That differs from a power at -∞ and at -0.
Term lowerPower(AtenCall& call)
{
    const auto [base, exponent] = typedOperands(call);
    const auto* number = std::get_if<double>(call.node.attribute("exponent"));
    if (number == nullptr || std::abs(*number) != 0.5 || call.type() == ElementType::Float16)
        return base.binary(Pow, exponent);
    return *number > 0 ? base.unary(Sqrt) : reciprocalRoot(base);
}

/// The legs are not squared, which would overflow or vanish. An infinite one wins even over a NaN.
Term lowerHypotenuse(AtenCall& call)
{
    const auto [x, y] = typedOperands(call);
    const Term a = x.widened().unary(Abs);
    const Term b = y.widened().unary(Abs);
    const Term longer = a.binary(Max, b);
    const Term ratio = a.binary(Equal, b).choose(1, a.binary(Min, b) / longer);
    return a.unary(IsInf).binary(Or, b.unary(IsInf)).choose(HUGE_VAL, longer * (squared(ratio) + 1).unary(Sqrt));
}

/// A shift that is negative or too long leaves only the sign, so that a negative number gives -1.
Term lowerRightShift(AtenCall& call)
{
    const auto [a, b] = typedOperands(call);
    if (a.type() >= ElementType::UInt8)
        return a.binary(ShiftRight, b);
    const auto most = static_cast<double>(bitsOf(a.type()) - 1);
    return a.binary(ShiftRight, b.binary(Less, 0).choose(most, b.binary(Min, most)));
}

Term compared(AtenCall& call, BinaryFunction function)
{
    const auto [a, b] = operandsOf(call);
    ElementType type = promoted({a, b});
    if (type == ElementType::Bool && function != Equal)
        type = ElementType::Int32;
    // Python's own numbers have 64 bits.
    if (call.has("a") && isFloat(type))
        type = ElementType::Float64;
    return a.cast(type).binary(function, b.cast(type));
}

Term lowerClamp(AtenCall& call, const Term& given)
{
    Terms operands{given};
    for (const char* name : {"min", "max"}) {
        if (call.has(name))
            operands.push_back(call.operand(name));
    }
    Term x = given.cast(workingType(call, operands));
    const Term lowest = call.operand("min", x.type());
    const Term highest = call.operand("max", x.type());
    // A computed bound may be NaN, which a canonical clip would pass over.
    const auto isNumber = [](const Term& bound) {
        return !bound || (bound.rank() == 0 && bound.info().value.isPresent());
    };
    if (isNumber(lowest) && isNumber(highest))
        return x.then(ops::Clip(), {lowest, highest});
    x = lowest ? x.binary(Max, lowest) : x;
    return highest ? x.binary(Min, highest) : x;
}

Term lowerRound(AtenCall& call, const Term& x)
{
    const double scale = std::pow(10.0, std::abs(call.real("decimals", 0)));
    if (!isFloat(x.type()))
        return scale == 1 ? x : Term();
    const Term wide = scale == 1 ? x : x.widened();
    return call.real("decimals", 0) < 0 ? (wide / scale).unary(Round) * scale : (wide * scale).unary(Round) / scale;
}

/// A power of the base gives a whole number, since models round the result down.
Term logarithmOf(const Term& x, double base)
{
    const Term quotient = x.unary(Log) / std::log(base);
    const Term whole = quotient.unary(Round);
    return x.like(base).binary(Pow, whole).binary(Equal, x).choose(whole, quotient);
}

Term lowerNanToNum(AtenCall& call, const Term& x)
{
    if (!isFloat(x.type())) {
        call.ignore({"nan", "posinf", "neginf"});
        return x;
    }
    const double largest = x.type() == ElementType::Float64   ? DBL_MAX
                           : x.type() == ElementType::Float32 ? FLT_MAX
                           : x.type() == ElementType::Float16 ? largestFloat16
                                                              : 0x1.FEp127;
    const Term finite =
        x.binary(Greater, 0).choose(call.real("posinf", largest), x.like(call.real("neginf", -largest)));
    return x.unary(IsNaN).choose(call.real("nan", 0), x.unary(IsInf).choose(finite, x));
}

void addBinaryRules(Rules& rules)
{
    for (const auto& [types, function] : {std::pair("mul! multiply! operator.mul", Mul),
                                          {"maximum torch.sym_max", Max},
                                          {"minimum torch.sym_min", Min},
                                          {"remainder! operator.mod", Mod},
                                          {"fmod!", Remainder},
                                          {"bitwise_and! __and__ __iand__ operator.and_", BitAnd},
                                          {"bitwise_or! __or__ __ior__ operator.or_", BitOr},
                                          {"bitwise_xor! __xor__ __ixor__", BitXor}}) {
        rules.add(types, [function](AtenCall& call) {
            const auto [a, b] = typedOperands(call, function == Mod || function == Remainder);
            return combined(function, a, b);
        });
    }
    for (const auto& [types, function] : {std::pair("add! operator.add", Add), {"sub! subtract! operator.sub", Sub}}) {
        rules.add(types, [function](AtenCall& call) {
            const auto [a, b] = typedOperands(call);
            return combined(function, a, scaledBy(call, "alpha", b));
        });
    }
    for (const auto& [types, function] : {std::pair("eq! operator.eq", Equal),
                                          {"lt! less operator.lt", Less},
                                          {"le! less_equal operator.le", LessEqual},
                                          {"gt! greater operator.gt", Greater},
                                          {"ge! greater_equal operator.ge", GreaterEqual}})
        rules.add(types, [function](AtenCall& call) { return compared(call, function); });
    rules.add("ne! not_equal operator.ne", [](AtenCall& call) { return compared(call, Equal).unary(Not); });
    for (const auto& [types, function] : {std::pair("logical_and!", And), {"logical_or!", Or}, {"logical_xor!", Xor}}) {
        rules.add(types, [function](AtenCall& call, const Term& x) {
            return x.cast(ElementType::Bool).binary(function, call.tensor("other").cast(ElementType::Bool));
        });
    }
    rules.add("bitwise_left_shift! __lshift__ __ilshift__ operator.lshift", [](AtenCall& call) {
        const auto [a, b] = typedOperands(call);
        return a.binary(ShiftLeft, b);
    });
    rules.add("bitwise_right_shift! __rshift__ __irshift__ operator.rshift", lowerRightShift);
    rules.add("pow! operator.pow", lowerPower);
    rules.add("rsub", [](AtenCall& call) {
        const auto [a, b] = typedOperands(call);
        return b - scaledBy(call, "alpha", a);
    });
    rules.add("div! divide! true_divide! operator.truediv", lowerDivision);
    rules.add("floor_divide! operator.floordiv",
              [](AtenCall& call) { return std::apply(flooredQuotient, typedOperands(call)); });
    rules.add("atan2! arctan2", [](AtenCall& call) { return std::apply(angleOf, typedOperands(call)); });
    for (const auto& [type, function] : {std::pair("fmax", Max), {"fmin", Min}}) {
        rules.add(type, [function](AtenCall& call) {
            const auto [a, b] = typedOperands(call);
            const Term both = combined(function, a, b);
            return isFloat(a.type()) ? a.unary(IsNaN).choose(b, b.unary(IsNaN).choose(a, both)) : both;
        });
    }
    rules.add("hypot", lowerHypotenuse);
    rules.add("logaddexp", [](AtenCall& call) {
        const auto [a, b] = typedOperands(call);
        return a.binary(Max, b) + a.binary(Equal, b).choose(0, a - b).unary(Abs).unary(Neg).unary(Softplus);
    });
    rules.add("xlogy", [](AtenCall& call) {
        const auto [a, b] = typedOperands(call);
        return a.binary(Equal, 0).binary(And, b.unary(IsNaN).unary(Not)).choose(0, a * b.unary(Log));
    });
}

void addUnaryRules(Rules& rules)
{
    // clang-format off
    for (const auto& [types, function] : std::initializer_list<std::pair<const char*, UnaryFunction>>{
        {"abs! absolute", Abs}, {"neg! negative operator.neg", Neg}, {"exp!", Exp}, {"expm1! special_expm1", Expm1},
        {"log!", Log}, {"log1p!", Log1p}, {"sqrt! torch._sym_sqrt", Sqrt}, {"reciprocal!", Reciprocal},
        {"erf! special_erf", Erf}, {"erfc! special_erfc", Erfc}, {"sin!", Sin}, {"cos!", Cos}, {"tan!", Tan},
        {"asin! arcsin", Asin}, {"acos! arccos", Acos}, {"atan! arctan", Atan}, {"sinh!", Sinh}, {"cosh!", Cosh},
        {"asinh! arcsinh", Asinh}, {"acosh! arccosh", Acosh}, {"atanh! arctanh", Atanh}, {"tanh!", Tanh},
        {"sigmoid! special_expit", Sigmoid}, {"relu!", Relu}, {"hardswish!", HardSwish}, {"mish!", Mish}})
        // clang-format on
        rules.add(types, [function](AtenCall& call, const Term& x) { return x.cast(call.type()).unary(function); });
    for (const auto& [types, function] : {std::pair("floor! math.floor", Floor), {"ceil! math.ceil", Ceil}})
        rules.add(types, [function](AtenCall&, const Term& x) { return isFloat(x.type()) ? x.unary(function) : x; });
    for (const auto& [types, function] : {std::pair("isnan", IsNaN), {"isinf", IsInf}})
        rules.add(types, [function](AtenCall&, const Term& x) {
            return x.cast(isFloat(x.type()) ? x.type() : ElementType::Float32).unary(function);
        });
    for (const auto& [types, base] : {std::pair("log2!", 2.0), {"log10!", 10.0}})
        rules.add(types, [base](AtenCall& call, const Term& x) { return logarithmOf(x.cast(call.wideType()), base); });
    rules.add("sign! sgn", [](AtenCall&, const Term& x) {
        return x.type() == ElementType::Bool ? x
               : isFloat(x.type())           ? x.unary(IsNaN).choose(0, x.unary(Sign))
                                             : x.unary(Sign);
    });
    for (const auto& [type, factor] :
         {std::pair("deg2rad", std::numbers::pi / 180), {"rad2deg", 180 / std::numbers::pi}})
        rules.add(type, [factor](AtenCall& call, const Term& x) { return x.cast(call.wideType()) * factor; });
    rules.add("round!", lowerRound);
    rules.add("trunc! fix", [](AtenCall&, const Term& x) { return truncated(x); });
    rules.add("frac!", [](AtenCall&, const Term& x) { return x - truncated(x); });
    rules.add("rsqrt!", [](AtenCall& call, const Term& x) { return reciprocalRoot(x.cast(call.wideType())); });
    rules.add("square!", [](AtenCall& call, const Term& x) { return squared(x.cast(call.type())); });
    rules.add("exp2!", [](AtenCall& call, const Term& x) {
        return x.cast(call.type()).like(2).binary(Pow, x.cast(call.type()));
    });
    rules.add("isfinite", [](AtenCall&, const Term& x) {
        const Term real = x.cast(isFloat(x.type()) ? x.type() : ElementType::Float32);
        return real.unary(Abs).binary(Less, HUGE_VAL);
    });
    rules.add("logical_not! torch.sym_not",
              [](AtenCall&, const Term& x) { return x.cast(ElementType::Bool).unary(Not); });
    rules.add("bitwise_not!",
              [](AtenCall&, const Term& x) { return x.unary(x.type() == ElementType::Bool ? Not : BitNot); });
    rules.add("nan_to_num!", lowerNanToNum);
}

} // namespace

void addArithmeticRules(Rules& rules)
{
    addBinaryRules(rules);
    addUnaryRules(rules);
    for (const auto& [type, function] : {std::pair("max", Max), {"min", Min}}) {
        rules.add(type, [function](AtenCall& call) {
            return call.has("other") ? torch_format::rules().all().at(function == Max ? "maximum" : "minimum")(call)
                                     : extremes(call, function == Max);
        });
    }
    rules.add("clamp! clip! clamp_min! clamp_max!", lowerClamp);
    rules.add("where", [](AtenCall& call) -> Terms {
        if (!call.has("self"))
            return torch_format::rules().all().at("nonzero_numpy")(call);
        const Term condition = call.tensor("condition").cast(ElementType::Bool);
        const Term a = call.operand("self").cast(call.type());
        return {condition.choose(a, call.operand("other").cast(call.type()))};
    });
    rules.add("masked_fill!", [](AtenCall& call, const Term& x) {
        return call.tensor("mask").choose(call.operand("value").cast(x.type()), x);
    });
    rules.add("lerp!", [](AtenCall& call, const Term& given) {
        const Term x = given.cast(call.wideType());
        return x + (call.tensor("end").cast(x.type()) - x) * call.operand("weight").cast(x.type());
    });
    for (const auto& [types, function] : {std::pair("addcmul!", Mul), {"addcdiv!", Div}}) {
        rules.add(types, [function](AtenCall& call, const Term& x) {
            const ElementType type = call.wideType();
            const Term first = scaledBy(call, "value", call.tensor("tensor1").cast(type));
            return x.cast(type) + first.binary(function, call.tensor("tensor2").cast(type));
        });
    }
}

} // namespace axiscope::torch_format
