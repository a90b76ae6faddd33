#include "core/formats/chainer/lowering.h"
#include "core/ops/elementwise.h"
#include "core/support/text.h"

#include <numbers>

namespace axiscope::chainer_format {
namespace {

using Unary = ops::Unary::Function;
using Binary = ops::Binary::Function;
using Reduce = ops::Reduce::Function;

/// The other operand of `x + 1` and the like: a number, or an array.
Term constantOf(NodeLowering& node, const Term& x)
{
    return node.hasInput(1) ? node.term(1).cast(x.type()) : x.like(numberOf(node, "value"));
}

/// A parameter whose axes are those of `x` from the channels on.
Term fromChannelsOn(const Term& parameter, const Term& x)
{
    return parameter.rank() == 0 ? parameter : parameter.withRank(std::max<size_t>(x.rank(), 1) - 1);
}

void addFunctionsOfOne(LoweringTable& table)
{
    using enum Unary;
    // clang-format off
    const std::vector<std::pair<std::string_view, Unary>> functions{
        {"Absolute", Abs}, {"Neg", Neg}, {"Floor", Floor}, {"Ceil", Ceil}, {"Sign", Sign}, {"ReLU", Relu}, {"Exp", Exp},
        {"Log", Log}, {"Sqrt", Sqrt}, {"Erf", Erf}, {"Erfc", Erfc}, {"Expm1", Expm1}, {"Log1p", Log1p}, {"Sin", Sin},
        {"Cos", Cos}, {"Tan", Tan}, {"Arcsin", Asin}, {"Arccos", Acos}, {"Arctan", Atan}, {"Sinh", Sinh},
        {"Cosh", Cosh}, {"Arctanh", Atanh}, {"Tanh", Tanh}, {"Sigmoid", Sigmoid}};
    // clang-format on
    for (const auto& [type, function] : functions)
        table.rename(type, ops::Unary{function});
    table.add("Square", squared);
    table.add("Fix", [](const Term& x) { return x.unary(Sign) * x.unary(Abs).unary(Floor); });
    table.add("RsqrtGPU", reciprocalRoot);
    table.add("Log2", [](const Term& x) { return x.unary(Log) * std::numbers::log2e; });
    table.add("Log10", [](const Term& x) { return x.unary(Log) * std::numbers::log10e; });
    table.add("Ndtr", [](const Term& x) { return (x * (-1 / std::numbers::sqrt2)).unary(Erfc) * 0.5; });
    table.add("Clip", [](NodeLowering& node, const Term& x) {
        const auto bound = [&](std::string_view name) {
            return node.attribute(name) != nullptr ? x.like(numberOf(node, name)) : Term();
        };
        return x.then(ops::Clip(), {bound("x_min"), bound("x_max")});
    });
    table.add("Cast", [](NodeLowering& node, const Term& x) {
        const auto name = node.required<std::string>("type");
        if (!parseElementType(name))
            node.decline("the type " + quote(name));
        return x.cast(*parseElementType(name));
    });
}

void addActivations(LoweringTable& table)
{
    using enum Unary;
    table.add("LeakyReLU",
              [](NodeLowering& node, const Term& x) { return x.unary(LeakyRelu, numberOf(node, "slope")); });
    table.add("ELU", [](NodeLowering& node, const Term& x) { return x.unary(Elu, numberOf(node, "alpha")); });
    table.add("HardSigmoid", [](const Term& x) { return x.unary(HardSigmoid, 0.2, 0.5); });
    table.add("ClippedReLU", [](NodeLowering& node, const Term& x) { return x.clipped(0, numberOf(node, "cap")); });
    table.add("Softplus", [](NodeLowering& node, const Term& x) {
        return (x * numberOf(node, "beta")).unary(Softplus) * (1 / numberOf(node, "beta"));
    });
    table.add("CReLU", [](NodeLowering& node, const Term& x) {
        return concatenated({x.unary(Relu), x.unary(Neg).unary(Relu)}, node.integer("axis", 1));
    });
    table.add("PReLUFunction",
              [](const Term& x, const Term& slope) { return x.binary(Binary::PRelu, fromChannelsOn(slope, x)); });
    table.add("Swish",
              [](const Term& x, const Term& beta) { return x * (x * fromChannelsOn(beta, x)).unary(Sigmoid); });
    table.add("RReLU", [](NodeLowering& node, const Term& x) {
        node.explain("at inference its slope is the middle of its range");
        return x.unary(LeakyRelu, (numberOf(node, "lower") + numberOf(node, "upper")) / 2);
    });
    table.add("Dropout", [](NodeLowering& node, const Term& x) {
        node.ignore({"dropout_ratio", "return_mask"});
        node.explain("it was traced in training mode, but drops nothing at inference");
        return x;
    });
    for (const bool logarithm : {false, true}) {
        table.add(logarithm ? "LogSoftmax" : "Softmax", [logarithm](NodeLowering& node, const Term& x) {
            return x.then(ops::Softmax{logarithm, node.integer("axis", 1)});
        });
    }
}

void addFunctionsOfSeveral(LoweringTable& table)
{
    using enum Binary;
    for (const auto& [type, function] : {std::pair("Add", Add),
                                         {"Sub", Sub},
                                         {"Mul", Mul},
                                         {"Div", Div},
                                         {"PowVarVar", Pow},
                                         {"Maximum", Max},
                                         {"Minimum", Min},
                                         {"Fmod", Remainder}})
        table.rename(type, ops::Binary{function});
    for (const auto& entry : {std::pair("AddConstant", Add), {"MulConstant", Mul}, {"PowVarConst", Pow}})
        table.add(entry.first,
                  [entry](NodeLowering& node, const Term& x) { return x.binary(entry.second, constantOf(node, x)); });
    for (const auto& entry : {std::pair("SubFromConstant", Sub), {"DivFromConstant", Div}, {"PowConstVar", Pow}})
        table.add(entry.first,
                  [entry](NodeLowering& node, const Term& x) { return constantOf(node, x).binary(entry.second, x); });
    table.add("MultiAdd", [](NodeLowering& node) { return sumOf(node.terms()); });
    table.add("AbsoluteError", [](const Term& x, const Term& y) { return (x - y).unary(Unary::Abs); });
    table.add("SquaredError", [](const Term& x, const Term& y) { return squared(x - y); });
    table.add("LinearInterpolate",
              [](const Term& share, const Term& x, const Term& y) { return share * x + (1 - share) * y; });
    table.add("Where", [](const Term& x, const Term& y, const Term& condition) { return condition.choose(x, y); });
}

Dims axesOf(NodeLowering& node, const Term& x)
{
    return node.attribute("axis", sequence(0, x.rank()));
}

void addReductions(LoweringTable& table)
{
    using enum Reduce;
    for (const auto& entry : {std::pair("Sum", Sum),
                              {"Mean", Mean},
                              {"Prod", Product},
                              {"Max", Max},
                              {"Min", Min},
                              {"LogSumExp", LogSumExp}}) {
        table.add(entry.first, [entry](NodeLowering& node, const Term& x) {
            return x.reduced(entry.second, axesOf(node, x), holds(node, "keepdims"));
        });
    }
    for (const bool largest : {true, false}) {
        table.add(largest ? "ArgMax" : "ArgMin", [largest](NodeLowering& node, const Term& x) {
            const Term lines = node.attribute("axis") != nullptr ? x : x.reshaped({-1});
            return lines.then(ops::ArgExtreme{largest, node.integer("axis", 0), false}).cast(ElementType::Int32);
        });
    }
    table.add("Cumsum", [](NodeLowering& node, const Term& x) {
        const Tensor axis = Tensor::list({node.integer("axis", 0)}).reshaped({});
        return (node.attribute("axis") != nullptr ? x : x.reshaped({-1})).then(ops::CumulativeSum(), {axis});
    });
    table.add("BatchL2NormSquared", [](const Term& x) { return (x * x).reduced(Sum, sequence(1, x.rank()), false); });
    table.add("NormalizeL2", [](NodeLowering& node, const Term& x) {
        return x / (x.reduced(L2, axesOf(node, x)) + numberOf(node, "eps"));
    });
    table.add("SumTo", [](NodeLowering& node, const Term& x) {
        const auto shape = node.required<Dims>("shape");
        Dims axes = sequence(0, x.rank());
        const int64_t leading = std::ssize(axes) - std::ssize(shape);
        std::erase_if(axes, [&](int64_t axis) { return axis >= leading && shape[axis - leading] != 1; });
        return x.reduced(Sum, axes).reshaped(shape);
    });
}

} // namespace

void addArithmeticLowerings(LoweringTable& table)
{
    addFunctionsOfOne(table);
    addActivations(table);
    addFunctionsOfSeveral(table);
    addReductions(table);
}

} // namespace axiscope::chainer_format
