#include "core/ops/elementwise.h"
#include "core/formats/keras/export/layer_writer.h"
#include "core/ops/binary.h"
#include "core/ops/reduce.h"
#include "core/ops/unary.h"

#include <cmath>

namespace axiscope::keras_format {
namespace {

/// Whether a parameter that a file held in float32 stands for `wanted`.
bool isAbout(double value, double wanted)
{
    return std::abs(value - wanted) <= 1e-7 * std::abs(wanted);
}

/// Empty for a function that takes more than one layer.
std::optional<SimpleLayer> layerOf(const ops::Unary& op)
{
    using enum ops::Unary::Function;
    // clang-format off
    static const std::map<ops::Unary::Function, const char*> operations{
        {Abs, "numpy.Absolute"}, {Neg, "numpy.Negative"}, {Sign, "numpy.Sign"}, {Not, "numpy.LogicalNot"},
        {BitNot, "numpy.BitwiseNot"}, {Ceil, "numpy.Ceil"}, {Floor, "numpy.Floor"}, {Round, "numpy.Round"},
        {IsNaN, "numpy.Isnan"}, {IsInf, "numpy.Isinf"}, {Exp, "numpy.Exp"}, {Log, "numpy.Log"}, {Sqrt, "numpy.Sqrt"},
        {Reciprocal, "numpy.Reciprocal"}, {Erf, "math.Erf"}, {Sin, "numpy.Sin"}, {Cos, "numpy.Cos"},
        {Tan, "numpy.Tan"}, {Asin, "numpy.Arcsin"}, {Acos, "numpy.Arccos"}, {Atan, "numpy.Arctan"},
        {Sinh, "numpy.Sinh"}, {Cosh, "numpy.Cosh"}, {Asinh, "numpy.Arcsinh"}, {Acosh, "numpy.Arccosh"},
        {Atanh, "numpy.Arctanh"}, {Expm1, "numpy.Expm1"}, {Log1p, "numpy.Log1p"}, {Erfc, "math.Erfc"}};
    static const std::map<ops::Unary::Function, const char*> activations{
        {Tanh, "tanh"}, {Sigmoid, "sigmoid"}, {Softplus, "softplus"}, {Softsign, "softsign"},
        {HardSwish, "hard_silu"}, {Mish, "mish"}, {Gelu, "gelu"}};
    // clang-format on
    const auto activation = [](const char* name) { return SimpleLayer{"Activation", {{"activation", name}}}; };
    const auto onlyIf = [](bool fits, const SimpleLayer& layer) { return fits ? std::optional(layer) : std::nullopt; };
    if (operations.contains(op.function))
        return SimpleLayer{operations.at(op.function)};
    if (activations.contains(op.function))
        return activation(activations.at(op.function));
    switch (op.function) {
    case Relu:
        return SimpleLayer{"ReLU"};
    case GeluTanh:
        return SimpleLayer{"nn.Gelu", {{"approximate", true}}};
    case LeakyRelu:
        return onlyIf(op.alpha >= 0 && op.alpha <= 1, {"LeakyReLU", {{"negative_slope", op.alpha}}});
    case Elu:
        return SimpleLayer{"ELU", {{"alpha", op.alpha}}};
    case Celu:
        return SimpleLayer{"nn.Celu", {{"alpha", op.alpha}}};
    case Swish:
        return onlyIf(isAbout(op.alpha, 1), activation("silu"));
    case Selu:
        return onlyIf(isAbout(op.alpha, 1.6732632423543772) && isAbout(op.beta, 1.0507009873554805),
                      activation("selu"));
    case Affine:
        return SimpleLayer{"Rescaling", {{"scale", op.alpha}, {"offset", op.beta}}};
    case HardSigmoid:
        return onlyIf(isAbout(op.alpha, 1.0 / 6) && op.beta == 0.5, activation("hard_sigmoid"));
    default:
        return std::nullopt;
    }
}

void writeUnary(LayerWriter& writer, const ops::Unary& op)
{
    using enum ops::Unary::Function;
    if (!isFloat(writer.type()) && op.function > Not)
        fail("Keras computes this function only on floats.");
    if (!isFloat(writer.type()) && op.function == Relu)
        return writer.give(writer.combine("numpy.Maximum", writer.input(), 0));
    const auto [type, config] = layerOf(op).value();
    writer.give(writer.apply(type, writer.input(), config));
}

void writeBinary(LayerWriter& writer, const ops::Binary& op)
{
    using enum ops::Binary::Function;
    // clang-format off
    static const std::map<ops::Binary::Function, std::string> names{
        {Add, "Add"}, {Sub, "Subtract"}, {Mul, "Multiply"}, {Div, "Divide"}, {Pow, "Power"}, {Min, "Minimum"},
        {Max, "Maximum"}, {Mod, "Mod"}, {BitAnd, "BitwiseAnd"}, {BitOr, "BitwiseOr"}, {BitXor, "BitwiseXor"},
        {And, "LogicalAnd"}, {Or, "LogicalOr"}, {Xor, "LogicalXor"}, {Equal, "Equal"}, {Less, "Less"},
        {LessEqual, "LessEqual"}, {Greater, "Greater"}, {GreaterEqual, "GreaterEqual"},
        {ShiftLeft, "LeftShift"}, {ShiftRight, "RightShift"}};
    // clang-format on
    const size_t rank = writer.outputShape().size();
    const auto operands = [&] { return Json::array({writer.argument(0), writer.argument(1)}); };
    if (!names.contains(op.function))
        fail("Keras has no such operation.");
    const std::string& name = names.at(op.function);
    const bool merges = op.function <= Mul || op.function == Min || op.function == Max;
    if (merges && isFloat(writer.type()) && !writer.isConstant(0) && !writer.isConstant(1) && rank > 1 &&
        std::ranges::equal(writer.shape(0), writer.shape(1), &Extent::isSameAs))
        return writer.give(writer.call(name, Json::array({operands()})));
    if (op.function == Add) {
        const size_t main = writer.isConstant(0) || (!writer.isConstant(1) && writer.shape(0).size() < rank) ? 1 : 0;
        if (writer.shape(main).size() == rank)
            return writer.give(writer.plus(writer.input(main), writer.shape(main), 1 - main));
        const KerasTensor negated = writer.call("numpy.Negative", Json::array({writer.argument(main)}));
        return writer.give(writer.combine("numpy.Subtract", writer.argument(1 - main), negated));
    }
    if (op.function == Div && !isFloat(writer.type())) {
        // Integers are divided towards zero, which is one above the floor of a negative quotient that isn't whole.
        const Json both = operands();
        const KerasTensor floor = writer.call("numpy.FloorDivide", both);
        const KerasTensor hasRest =
            writer.combine("numpy.NotEqual", writer.combine("numpy.Multiply", floor, both[1]), both[0]);
        const KerasTensor isLow = writer.combine("numpy.LogicalAnd", hasRest, writer.combine("numpy.Less", floor, 0));
        return writer.give(
            writer.call("numpy.Where", Json::array({isLow, writer.combine("numpy.Add", floor, 1), floor})));
    }
    const KerasTensor y = writer.call("numpy." + name, operands());
    const bool mixesTypes = op.function == Pow && writer.type(0) != writer.type(1);
    writer.give(mixesTypes ? writer.cast(y, writer.type()) : y);
}

void writeCast(LayerWriter& writer, const ops::Cast& op)
{
    requireComputable(op.to);
    writer.give(writer.cast(writer.input(), op.to));
}

void writeClip(LayerWriter& writer, const ops::Clip& /*op*/)
{
    KerasTensor x = writer.input();
    const auto bound = [&](size_t index) { return writer.constant(index).reals().front(); };
    if (isFloat(writer.type()) && writer.isConstant(1) && writer.isConstant(2) && bound(1) == 0 && bound(2) > 0)
        return writer.give(writer.apply("ReLU", x, {{"max_value", bound(2)}}));
    for (const auto& [index, type] : {std::pair(1U, "numpy.Maximum"), {2U, "numpy.Minimum"}})
        x = writer.hasInput(index) ? writer.combine(type, x, writer.argument(index)) : x;
    writer.give(x);
}

void writeSelect(LayerWriter& writer, const ops::Select& /*op*/)
{
    writer.give(writer.call("numpy.Where", Json::array({writer.argument(0), writer.argument(1), writer.argument(2)})));
}

void writeSoftmax(LayerWriter& writer, const ops::Softmax& op)
{
    const KerasTensor x = writer.input();
    writer.give(writer.apply(op.logarithm ? "nn.LogSoftmax" : "Softmax", x, {{"axis", writer.position(op.axis)}}));
}

void writeReduce(LayerWriter& writer, const ops::Reduce& op)
{
    using enum ops::Reduce::Function;
    const auto axes = op.positions(writer.operands());
    if (!axes)
        fail("Its axes are computed, but must be constants in Keras.");
    const bool accumulates = op.function != Min && op.function != Max && op.function != Mean;
    KerasTensor x = accumulates ? writer.widened(writer.input()) : writer.input();
    const bool isTruth = writer.type() == ElementType::Bool;
    const std::map<ops::Reduce::Function, const char*> types{{Sum, "numpy.Sum"},
                                                             {Mean, "numpy.Mean"},
                                                             {Product, "numpy.Prod"},
                                                             {Min, isTruth ? "numpy.All" : "numpy.Min"},
                                                             {Max, isTruth ? "numpy.Any" : "numpy.Max"},
                                                             {LogSumExp, "math.Logsumexp"}};
    if (!axes->empty())
        x = writer.apply(types.at(op.function), x, {{"axis", *axes}, {"keepdims", op.keepAxes}});
    writer.give(accumulates ? writer.narrowed(x) : x);
}

void writeArgExtreme(LayerWriter& writer, const ops::ArgExtreme& op)
{
    if (op.lastOfEqual)
        fail("Keras gives the first of equal values, not the last.");
    const KerasTensor y = writer.apply(op.largest ? "numpy.Argmax" : "numpy.Argmin", writer.input(),
                                       {{"axis", writer.position(op.axis)}, {"keepdims", op.keepAxis}});
    writer.give(writer.cast(y, ElementType::Int64));
}

void writeCumulativeSum(LayerWriter& writer, const ops::CumulativeSum& op)
{
    KerasTensor x = writer.input();
    const int64_t axis = writer.position(writer.integers(1).front());
    const auto flipped = [&](const KerasTensor& y) {
        return op.reverse ? writer.apply("numpy.Flip", y, {{"axis", axis}}) : y;
    };
    x = writer.apply("numpy.Cumsum", flipped(x), {{"axis", axis}});
    Dims before(writer.shape().size(), 0);
    Dims after = before;
    after[axis] = -(before[axis] = op.exclusive ? 1 : 0);
    writer.give(flipped(writer.pad(x, before, after, Border::Constant, 0)));
}

void writeTopK(LayerWriter& writer, const ops::TopK& op)
{
    if (writer.position(op.axis) != writer.position(-1))
        fail("Keras finds the largest values only along the last axis.");
    // Negating would leave an unsigned 0, or the lowest signed integer, where it is. -1 - x reverses all integers.
    const Json minusOne = constantArgument(Tensor::of<int64_t>({}, {-1}).cast(writer.type()));
    const auto oriented = [&](const KerasTensor& x) {
        if (op.largest)
            return x;
        return isFloat(writer.type()) ? writer.apply("numpy.Negative", x)
                                      : writer.combine("numpy.Subtract", minusOne, x);
    };
    const KerasTensor values =
        writer.apply("math.TopK", oriented(writer.input()), {{"k", writer.integers(1).front()}, {"sorted", true}});
    writer.give(oriented(values));
    writer.give(writer.cast({values.layer, 1}, ElementType::Int64), 1);
}

} // namespace

bool hasFunction(const ops::Unary& op)
{
    return layerOf(op).has_value();
}

bool writeElementwiseOperator(LayerWriter& writer)
{
    return writeAnyOf(writer, writeUnary, writeBinary, writeCast, writeClip, writeSelect, writeSoftmax, writeReduce,
                      writeArgExtreme, writeCumulativeSum, writeTopK);
}

} // namespace axiscope::keras_format
