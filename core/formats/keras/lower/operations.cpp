#include "core/builder/formulas.h"
#include "core/formats/keras/lower/lowerings.h"
#include "core/formats/keras/lower/operation_lowering.h"
#include "core/formats/keras/lower/promotion.h"
#include "core/ops/matmul.h"

namespace axiscope::keras_format {
namespace {

constexpr PythonParameter secondParameter{1, "x2 y b"};

/// Booleans become int32.
Term asNumber(const LayerLowering& call, const Term& x)
{
    return x.cast(promotedByNumber(call.typeOf(x), ElementType::Int32));
}

Term binaryOperation(OperationLowering& call, Arithmetic function)
{
    using enum Arithmetic;
    if (function >= And && function <= Xor) {
        const Term x = converted(call.requiredArgument(firstParameter), ElementType::Bool);
        return x.binary(function, converted(call.requiredArgument(secondParameter), ElementType::Bool));
    }
    PythonNumbers numbers = function == Mod || function >= Equal ? PythonNumbers::Have32Bits : PythonNumbers::Adapt;
    if (function == Div && !call.isKeras2())
        numbers = PythonNumbers::AdaptAsReals;
    Terms operands = call.inCommonType({firstParameter, secondParameter}, numbers);
    for (Term& x : operands) {
        if (function == Div)
            x = converted(x, quotientType(x.type()));
        else if (function == Mod)
            x = asNumber(call, x);
    }
    // TensorFlow shifts by at least 0 places, and by fewer than the type has.
    if (function == ShiftLeft || function == ShiftRight)
        operands[1] = operands[1].folded().clipped(0, static_cast<double>(bitsOf(operands[0].type())) - 1);
    return operands[0].binary(function, operands[1]);
}

/// Keras decides by the arguments' own types whether a product sums in int32, so these are not promoted first.
Terms factorsOf(OperationLowering& call, const std::vector<PythonParameter>& parameters)
{
    if (call.isKeras2())
        return call.inCommonType(parameters);
    Terms factors;
    for (const PythonParameter& parameter : parameters)
        factors.push_back(call.inCommonType({parameter}).front());
    return factors;
}

Term lowerMatmul(OperationLowering& call)
{
    Terms factors = factorsOf(call, {firstParameter, secondParameter});
    const auto isVector = [](const Term& factor) { return factor.info().rank() == 1U; };
    factors = std::ranges::any_of(factors, isVector) ? promotedAll(call, factors) : promotedFactors(call, factors);
    return factors[0].then(ops::MatMul{call.flag("transpose_a"), call.flag("transpose_b")}, {factors[1]});
}

Term lowerEinsum(OperationLowering& call)
{
    std::vector<PythonParameter> parameters{{0, ""}};
    while (!call.argumentName({parameters.size(), ""}).empty())
        parameters.push_back({parameters.size(), ""});
    const Terms factors = promotedFactors(call, factorsOf(call, parameters));
    return factors[0].then(ops::Einsum{call.word("subscripts", "")}, {factors.begin() + 1, factors.end()});
}

void addUnaryLowerings(LoweringTable& table)
{
    using enum Function;
    // clang-format off
    const std::vector<std::pair<std::string_view, Function>> functions{
        {"ops.Absolute ops.Abs tf.math.abs", Abs}, {"ops.Negative tf.math.negative", Neg},
        {"ops.BitwiseNot ops.BitwiseInvert tf.bitwise.invert", BitNot},
        {"ops.Sign tf.math.sign", Sign}, {"ops.Ceil tf.math.ceil", Ceil}, {"ops.Floor tf.math.floor", Floor},
        {"ops.Isnan tf.math.is_nan", IsNaN}, {"ops.Isinf tf.math.is_inf", IsInf}, {"ops.Exp tf.math.exp", Exp},
        {"ops.Log tf.math.log", Log}, {"ops.Sqrt tf.math.sqrt", Sqrt}, {"ops.Erf tf.math.erf", Erf},
        {"ops.Reciprocal tf.math.reciprocal", Reciprocal}, {"ops.Sin tf.math.sin", Sin}, {"ops.Cos tf.math.cos", Cos},
        {"ops.Tan tf.math.tan", Tan}, {"ops.Arcsin tf.math.asin", Asin}, {"ops.Arccos tf.math.acos", Acos},
        {"ops.Arctan tf.math.atan", Atan}, {"ops.Sinh tf.math.sinh", Sinh}, {"ops.Cosh tf.math.cosh", Cosh},
        {"ops.Arcsinh tf.math.asinh", Asinh}, {"ops.Arccosh tf.math.acosh", Acosh},
        {"ops.Arctanh tf.math.atanh", Atanh}, {"ops.Expm1 tf.math.expm1", Expm1}, {"ops.Log1p tf.math.log1p", Log1p},
        {"ops.Erfc tf.math.erfc", Erfc}};
    const std::vector<std::pair<std::string_view, std::string>> activations{
        {"ops.Relu ops.ReLU tf.nn.relu", "relu"}, {"ops.Relu6 tf.nn.relu6", "relu6"}, {"ops.Tanh tf.math.tanh", "tanh"},
        {"ops.Sigmoid tf.math.sigmoid", "sigmoid"}, {"ops.Softplus tf.math.softplus", "softplus"},
        {"ops.Softsign tf.nn.softsign", "softsign"}, {"ops.Silu tf.nn.silu", "silu"}, {"ops.Selu tf.nn.selu", "selu"},
        {"ops.HardSigmoid", "hard_sigmoid"}, {"ops.HardSilu", "hard_silu"}, {"ops.HardTanh", "hard_tanh"},
        {"ops.LogSigmoid tf.math.log_sigmoid", "log_sigmoid"}, {"ops.Mish", "mish"}};
    // clang-format on
    for (const auto& [types, function] : functions) {
        table.add(types, [function = function](OperationLowering& call) {
            const Term x = function <= BitNot ? call.operand() : call.realOperand();
            return function == Abs && x.info().type == ElementType::Bool ? x : x.unary(function);
        });
    }
    for (const auto& [types, name] : activations) {
        table.add(types, [name = name](OperationLowering& call) {
            const Term x = name.starts_with("relu") ? call.operand() : call.realOperand();
            return namedActivation(call, x.cast(call.typeOf(x)), name);
        });
    }
    const auto addWithAlpha = [&](std::string_view types, Function function, double fallback) {
        table.add(types, [=](OperationLowering& call) {
            return call.realOperand().unary(function,
                                            call.real(call.argumentName({1, "alpha negative_slope"}), fallback));
        });
    };
    addWithAlpha("ops.LeakyRelu tf.nn.leaky_relu", LeakyRelu, 0.2);
    addWithAlpha("ops.Elu tf.nn.elu", Elu, 1);
    addWithAlpha("ops.Celu", Celu, 1);
    table.add("ops.Gelu tf.nn.gelu", [](OperationLowering& call) {
        return call.realOperand().unary(call.real(call.argumentName({1, "approximate"}), 0) != 0 ? GeluTanh : Gelu);
    });
    table.add("ops.Rsqrt tf.math.rsqrt", [](OperationLowering& call) { return reciprocalRoot(call.realOperand()); });
    table.add("ops.Round tf.math.round", [](OperationLowering& call) {
        if (call.flag("decimals"))
            call.decline("decimals");
        const Term x = call.operand();
        return isFloat(call.typeOf(x)) ? x.unary(Round) : x;
    });
    table.add("ops.Softmax tf.nn.softmax ops.LogSoftmax tf.nn.log_softmax", [](OperationLowering& call) {
        if (!call.isKeras2() && !call.has("axis"))
            call.decline("axis=None");
        const bool logarithm = call.type() == "ops.LogSoftmax" || call.type() == "tf.nn.log_softmax";
        return call.realOperand().then(ops::Softmax{logarithm, call.integer("axis", -1)});
    });
    table.add("ops.Square tf.math.square",
              [](OperationLowering& call) { return squared(asNumber(call, call.operand())); });
    table.add("ops.LogicalNot tf.math.logical_not",
              [](OperationLowering& call) { return call.operand().cast(ElementType::Bool).unary(Not); });
}

void addBinaryLowerings(LoweringTable& table)
{
    using enum Arithmetic;
    // clang-format off
    const std::vector<std::pair<std::string_view, Arithmetic>> functions{
        {"ops.Add tf.math.add tf.__operators__.add", Add}, {"ops.Subtract tf.math.subtract", Sub},
        {"ops.Multiply tf.math.multiply", Mul}, {"ops.Divide ops.TrueDivide tf.math.truediv tf.math.divide", Div},
        {"ops.Power tf.math.pow", Pow}, {"ops.Minimum tf.math.minimum", Min}, {"ops.Maximum tf.math.maximum", Max},
        {"ops.Mod tf.math.floormod", Mod}, {"ops.LogicalAnd tf.math.logical_and", And},
        {"ops.LogicalOr tf.math.logical_or", Or}, {"ops.LogicalXor tf.math.logical_xor", Xor},
        {"ops.Equal tf.math.equal tf.__operators__.eq", Equal}, {"ops.Less tf.math.less", Less},
        {"ops.LessEqual tf.math.less_equal", LessEqual}, {"ops.Greater tf.math.greater", Greater},
        {"ops.GreaterEqual tf.math.greater_equal", GreaterEqual},
        {"ops.BitwiseAnd tf.bitwise.bitwise_and", BitAnd}, {"ops.BitwiseOr tf.bitwise.bitwise_or", BitOr},
        {"ops.BitwiseXor tf.bitwise.bitwise_xor", BitXor},
        {"ops.BitwiseLeftShift ops.LeftShift tf.bitwise.left_shift", ShiftLeft},
        {"ops.BitwiseRightShift ops.RightShift tf.bitwise.right_shift", ShiftRight}};
    // clang-format on
    for (const auto& [types, function] : functions)
        table.add(types, [function = function](OperationLowering& call) { return binaryOperation(call, function); });
    table.add("ops.NotEqual tf.math.not_equal tf.__operators__.ne",
              [](OperationLowering& call) { return binaryOperation(call, Equal).unary(Function::Not); });
    table.add("ops.FloorDivide tf.math.floordiv tf.compat.v1.floor_div", [](OperationLowering& call) {
        const Terms operands = call.inCommonType({firstParameter, secondParameter});
        return floorQuotient(operands[0], operands[1]);
    });
    table.add("tf.nn.bias_add", [](OperationLowering& call) {
        if (call.word("data_format", "NHWC").starts_with("NC"))
            call.decline("channels first");
        return sumOf(call.inCommonType({firstParameter, {1, "bias"}}));
    });
}

} // namespace

void addOperationLowerings(LoweringTable& table)
{
    addUnaryLowerings(table);
    addBinaryLowerings(table);
    table.add("ops.Matmul tf.linalg.matmul", lowerMatmul);
    table.add("ops.Einsum", lowerEinsum);
    table.add("ops.Clip tf.clip_by_value", [](OperationLowering& call) {
        const Term x = asNumber(call, call.operand());
        const Term lowest = converted(call.requiredArgument({1, "x_min clip_value_min"}), x.type());
        const Term highest = converted(call.requiredArgument({2, "x_max clip_value_max"}), x.type());
        return clampedFromAbove(x, lowest, highest);
    });
    table.add("ops.Where tf.where", [](OperationLowering& call) {
        const Term condition = converted(call.requiredArgument({0, "condition"}), ElementType::Bool);
        const Terms choices = call.inCommonType({{1, "x1 x"}, {2, "x2 y"}});
        return condition.choose(choices[0], choices[1]);
    });
}

} // namespace axiscope::keras_format
