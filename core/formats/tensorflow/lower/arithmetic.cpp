#include "core/formats/tensorflow/lower/lowering.h"
#include "core/ops/elementwise.h"

#include <cmath>

namespace axiscope::tensorflow_format {
namespace {

using Unary = ops::Unary::Function;
using enum ops::Binary::Function;

// Exp and Mul also take complex numbers, and are among the signals.
constexpr auto unaryOperators = std::to_array<std::pair<std::string_view, Unary>>({
    {"Abs", Unary::Abs},           {"Neg", Unary::Neg},
    {"Sign", Unary::Sign},         {"Relu", Unary::Relu},
    {"Invert", Unary::BitNot},     {"LogicalNot", Unary::Not},
    {"Ceil", Unary::Ceil},         {"Floor", Unary::Floor},
    {"Round Rint", Unary::Round},  {"IsNan", Unary::IsNaN},
    {"IsInf", Unary::IsInf},       {"Log", Unary::Log},
    {"Sqrt", Unary::Sqrt},         {"Reciprocal Inv", Unary::Reciprocal},
    {"Erf", Unary::Erf},           {"Sin", Unary::Sin},
    {"Cos", Unary::Cos},           {"Tan", Unary::Tan},
    {"Asin", Unary::Asin},         {"Acos", Unary::Acos},
    {"Atan", Unary::Atan},         {"Sinh", Unary::Sinh},
    {"Cosh", Unary::Cosh},         {"Asinh", Unary::Asinh},
    {"Acosh", Unary::Acosh},       {"Atanh", Unary::Atanh},
    {"Tanh", Unary::Tanh},         {"Sigmoid", Unary::Sigmoid},
    {"Softplus", Unary::Softplus}, {"Softsign", Unary::Softsign},
    {"Expm1", Unary::Expm1},       {"Log1p", Unary::Log1p},
    {"Erfc", Unary::Erfc},
});

constexpr auto binaryOperators = std::to_array<std::pair<std::string_view, ops::Binary::Function>>({
    {"Add AddV2", Add},
    {"Sub", Sub},
    {"RealDiv Div", Div},
    {"Pow", Pow},
    {"Minimum", Min},
    {"Maximum", Max},
    {"FloorMod", Mod},
    {"Mod TruncateMod", Remainder},
    {"BitwiseAnd", BitAnd},
    {"BitwiseOr", BitOr},
    {"BitwiseXor", BitXor},
    {"LogicalAnd", And},
    {"LogicalOr", Or},
    {"Equal", Equal},
    {"Less", Less},
    {"LessEqual", LessEqual},
    {"Greater", Greater},
    {"GreaterEqual", GreaterEqual},
});

/// TensorFlow shifts by at least 0 places, and by fewer than the type has.
Term shifted(ops::Binary::Function function, const Term& x, const Term& places)
{
    return x.binary(function, places.folded().clipped(0, static_cast<double>(bitsOf(x.type())) - 1));
}

/// The first Select lines a list of conditions up with the first axis, not the last.
Term selectedByRows(const Term& condition, const Term& x, const Term& y)
{
    return (condition.rank() == 1 ? condition.withRank(x.rank()) : condition).choose(x, y);
}

void lowerCast(NodeLowering& node)
{
    const ElementType to = typeAttribute(node, "DstT", ElementType::Unknown);
    if (node.flag("Truncate") && isFloat(to) && bitsOf(to) < bitsOf(node.type(0)))
        node.decline("truncation in place of rounding");
    node.become(ops::Cast{to});
}

/// The range is first moved so that zero is one of the levels.
Term lowerFakeQuantization(NodeLowering& node, const Tensor& lowest, const Tensor& highest)
{
    if (!lowest.isPresent() || !highest.isPresent())
        node.decline("a computed range");
    // A Const may declare any shape, with one stored value.
    constexpr int64_t mostChannels = 1 << 20;
    if (lowest.count() > mostChannels)
        node.decline("over a million ranges");
    const int64_t bits = node.integer("num_bits", 8);
    if (bits < 2 || bits > 16 || lowest.dims() != highest.dims())
        fail("It needs 2 to 16 bits, and as many lower as upper bounds.");
    const float first = node.flag("narrow_range") ? 1 : 0;
    const auto last = static_cast<float>((1 << bits) - 1);
    const std::vector<double> lows = lowest.reals();
    const std::vector<double> highs = highest.reals();
    std::vector<float> steps, inverses, starts, ends;
    for (size_t i = 0; i < lows.size(); ++i) {
        const float width = static_cast<float>(highs[i]) - static_cast<float>(lows[i]);
        if (!(width > 0))
            node.decline("an empty range");
        steps.push_back(width / (last - first));
        inverses.push_back((last - first) / width);
        const float zero = std::round(std::clamp(first - static_cast<float>(lows[i]) / steps[i], first, last));
        starts.push_back((first - zero) * steps[i]);
        ends.push_back((last - zero) * steps[i]);
    }
    const auto each = [&](const std::vector<float>& values) {
        return Term::constant(node, Tensor::of(lowest.dims(), values));
    };
    const Term start = each(starts);
    const Term levels =
        roundedHalfUp((node.term(0).binary(Min, each(ends)).binary(Max, start) - start) * each(inverses));
    return levels * each(steps) + start;
}

Term reduced(NodeLowering& node, ops::Reduce::Function function, const Term& x)
{
    const Term axes = node.term(1);
    const bool keeps = node.flag("keep_dims");
    if (axes.info().count() == 0)
        return function == ops::Reduce::Function::L2 ? x.unary(Unary::Abs) : x;
    return x.then(ops::Reduce{function, keeps, !axes.info().count().isAtLeast(1)},
                  {axes.info().rank() == 1 ? axes : listOf(axes)});
}

void addReductions(LoweringTable& table)
{
    using Reduce = ops::Reduce::Function;
    for (const auto& [type, function] : {std::pair("Sum", Reduce::Sum),
                                         {"Mean", Reduce::Mean},
                                         {"Prod", Reduce::Product},
                                         {"Min", Reduce::Min},
                                         {"Max", Reduce::Max},
                                         {"EuclideanNorm", Reduce::L2}})
        table.add(type, 2, [f = function](NodeLowering& node, const Term& x) { return reduced(node, f, x); });
    // Counting also gives the right answer for an empty axis.
    table.add("Any", 2, [](NodeLowering& node, const Term& x) {
        return reduced(node, Reduce::Sum, x.cast(ElementType::Int32)).binary(Greater, 0);
    });
    table.add("All", 2, [](NodeLowering& node, const Term& x) {
        return reduced(node, Reduce::Sum, x.unary(Unary::Not).cast(ElementType::Int32)).binary(Equal, 0);
    });
    table.add("ArgMax ArgMin", 2, [](NodeLowering& node, const Term& x) {
        return x.then(ops::ArgExtreme{node.source().type == "ArgMax", integerOf(node, 1, "axis"), false})
            .cast(typeAttribute(node, "output_type", ElementType::Int64));
    });
    table.add("Cumsum", 2, [](NodeLowering& node) {
        node.become(ops::CumulativeSum{node.flag("exclusive"), node.flag("reverse")});
    });
    table.add("TopKV2", 2, [](NodeLowering& node, const Term& x, const Term& count) {
        const Terms results = outputsOf(node, ops::TopK(), {x, listOf(count)}, 2);
        results[0].give();
        results[1].cast(typeAttribute(node, "index_type", ElementType::Int32)).give(1);
    });
}

void addFormulas(LoweringTable& table)
{
    table.add("Rsqrt", 1, reciprocalRoot);
    table.add("Square", 1, squared);
    table.add("IsFinite", 1, [](const Term& x) { return x.unary(Unary::Abs).binary(Less, HUGE_VAL); });
    table.add("Relu6", 1, [](const Term& x) { return x.clipped(0, 6); });
    table.add("FloorDiv", 2, floorQuotient);
    table.add("NotEqual", 2, unequal);
    table.add("SquaredDifference", 2, [](const Term& x, const Term& y) { return squared(x - y); });
    table.add("DivNoNan", 2, [](const Term& x, const Term& y) { return y.binary(Equal, 0).choose(0, x / y); });
    table.add("MulNoNan", 2, [](const Term& x, const Term& y) { return y.binary(Equal, 0).choose(0, x * y); });
    table.add("Xdivy", 2, [](const Term& x, const Term& y) { return x.binary(Equal, 0).choose(0, x / y); });
    table.add("Xlogy", 2,
              [](const Term& x, const Term& y) { return x.binary(Equal, 0).choose(0, x * y.unary(Unary::Log)); });
    table.add("LeftShift", 2, [](const Term& x, const Term& places) { return shifted(ShiftLeft, x, places); });
    table.add("RightShift", 2, [](const Term& x, const Term& places) { return shifted(ShiftRight, x, places); });
    table.add("AddN", anyCount, [](NodeLowering& node) { return sumOf(node.terms()); });
    table.add("ClipByValue", 3, clampedFromAbove);
    table.add("Select", 3, selectedByRows);
}

} // namespace

void addArithmeticLowerings(LoweringTable& table)
{
    for (const auto& [types, function] : unaryOperators)
        table.rename(types, ops::Unary{function}, 1);
    for (const auto& [types, function] : binaryOperators)
        table.rename(types, ops::Binary{function}, 2);
    addFormulas(table);
    addReductions(table);
    table.rename("Elu", ops::Unary{Unary::Elu, 1}, 1);
    table.rename("Selu", ops::Unary{Unary::Selu, 1.6732632423543772, 1.0507009873554805}, 1);
    table.add("LeakyRelu", 1,
              [](NodeLowering& node) { node.become(ops::Unary{Unary::LeakyRelu, node.real("alpha", 0.2)}); });
    table.rename("SelectV2", ops::Select(), 3);
    table.add("Cast", 1, lowerCast);
    table.add("FakeQuantWithMinMaxArgs", 1, [](NodeLowering& node, const Term& x) {
        return lowerFakeQuantization(node, Tensor::scalar(x.type(), node.real("min", -6)),
                                     Tensor::scalar(x.type(), node.real("max", 6)));
    });
    table.add("FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", 3, [](NodeLowering& node) {
        return lowerFakeQuantization(node, node.term(1).info().value, node.term(2).info().value);
    });
}

} // namespace axiscope::tensorflow_format
