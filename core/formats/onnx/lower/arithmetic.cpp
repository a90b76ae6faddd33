#include "core/composites/cumulative_product.h"
#include "core/composites/determinant.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/spellings.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ops/bit_cast.h"
#include "core/ops/elementwise.h"
#include "core/ops/reshape.h"
#include "core/ops/suppression.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::onnx_format {
namespace {

using ops::Binary;
using ops::Unary;

void lowerUnary(NodeLowering& node, const UnarySpelling& spelling)
{
    Unary op = spelling.op;
    if (op.function >= Unary::Function::LeakyRelu)
        op.alpha = node.real("alpha", op.alpha);
    if (op.function >= Unary::Function::Selu)
        op.beta = node.real(spelling.betaName, op.beta);
    static constexpr auto approximations = std::to_array<std::string_view>({"none", "tanh"});
    if (op.function == Unary::Function::Gelu && node.choice("approximate", false, approximations))
        op.function = Unary::Function::GeluTanh;
    node.become(op);
}

Term lowerIsInf(NodeLowering& node, const Term& x)
{
    const bool positive = node.flag("detect_positive", true);
    const bool negative = node.flag("detect_negative", true);
    if (positive && negative)
        return x.unary(Unary::Function::IsInf);
    // Nothing equals NaN.
    const double sought = positive ? HUGE_VAL : (negative ? -HUGE_VAL : NAN);
    return x.binary(Binary::Function::Equal, sought);
}

/// The second input, with axes added so that its first axis meets `axis` of the first input.
VariableId alignedAt(NodeLowering& node, int64_t axis)
{
    const size_t end = axisPosition(axis, node.rank(0)) + node.rank(1);
    if (node.rank(1) == 0 || end >= node.rank(0))
        return node.input(1);
    node.explain("old opsets broadcast from a given axis, not from the last");
    return node.term(1).withRank(node.rank(1) + node.rank(0) - end).id();
}

void lowerBinary(NodeLowering& node, Binary::Function function)
{
    VariableIds operands = node.inputs();
    if (node.opset() < 7 && operands.size() == 2) {
        const bool broadcasts = node.flag("broadcast");
        if (node.attribute("axis") != nullptr && broadcasts)
            operands[1] = alignedAt(node, node.integer("axis", 0));
        else if (function == Binary::Function::PRelu && node.rank(1) == 1 && node.rank(0) > 1)
            operands[1] = alignedAt(node, 1);
    }
    if (function == Binary::Function::Mod && node.flag("fmod"))
        function = Binary::Function::Remainder;
    node.become(Binary{function}, operands);
}

Term combinedInputs(NodeLowering& node, Binary::Function function)
{
    Term result = node.term(0);
    for (size_t i = 1; i < node.inputs().size(); ++i)
        result = result.binary(function, node.term(i));
    return result;
}

Term widenedSum(NodeLowering& node)
{
    Terms terms = node.terms();
    std::ranges::transform(terms, terms.begin(), &Term::widened);
    return sumOf(terms);
}

void lowerBitShift(NodeLowering& node)
{
    static constexpr auto directions = std::to_array<std::string_view>({"LEFT", "RIGHT"});
    const bool right = choiceIndex("direction", node.required<std::string>("direction"), directions) == 1;
    node.become(Binary{right ? Binary::Function::ShiftRight : Binary::Function::ShiftLeft});
}

Term lowerClip(NodeLowering& node, const Term& x)
{
    const auto bound = [&](size_t index, std::string_view name) {
        return node.attribute(name) != nullptr ? x.like(node.real(name, 0)) : node.term(index);
    };
    return x.then(ops::Clip(), {bound(1, "min"), bound(2, "max")});
}

Term lowerShrink(NodeLowering& node, const Term& input)
{
    using enum Binary::Function;
    const double lambda = node.real("lambd", 0.5);
    const double bias = node.real("bias", 0);
    // The two attributes are reals even where the input is not.
    const Term x = isFloat(input.type()) ? input.widened() : input.cast(ElementType::Float64);
    const Term upper = x.binary(Greater, lambda).choose(x - bias, 0);
    return x.binary(Less, -lambda).choose(x + bias, upper).cast(input.type());
}

void lowerCast(NodeLowering& node)
{
    ElementType to = ElementType::Unknown;
    if (const auto* word = std::get_if<std::string>(node.attribute("to"))) { // Before opset 6.
        const std::string name = lowercase(*word);
        to = parseElementType(name == "float" ? "f32" : (name == "double" ? "f64" : name)).value_or(to);
    } else {
        to = typeOfCode(node.required<int64_t>("to"));
    }
    if (to == ElementType::Unknown)
        node.decline("this target type");
    requireUsualRounding(node, to);
    node.become(ops::Cast{to});
}

void lowerBitCast(NodeLowering& node)
{
    const ElementType to = typeOfCode(node.required<int64_t>("to"));
    // A cast between integers of one width keeps the bits too, and every target has that.
    if (isInteger(to) && !isFloat(node.type(0)) && isComputable(node.type(0)) && bitsOf(to) == bitsOf(node.type(0)))
        return node.become(ops::Cast{to});
    node.become(ops::BitCast{to});
}

void addReductions(LoweringTable& table)
{
    for (size_t i = 0; i < reduceSpellings.size(); ++i) {
        table.add(reduceSpellings[i], [i](NodeLowering& node) {
            const ops::Reduce op{static_cast<ops::Reduce::Function>(i), node.flag("keepdims", true),
                                 node.flag("noop_with_empty_axes")};
            node.become(op, {node.input(0), node.inputOrList(1, "axes")});
        });
    }
    for (const bool largest : {true, false}) {
        table.add(largest ? "ArgMax" : "ArgMin", [largest](NodeLowering& node) {
            node.become(ops::ArgExtreme{largest, node.integer("axis", 0), node.flag("keepdims", true),
                                        node.flag("select_last_index")});
        });
    }
    table.add("CumSum", [](NodeLowering& node) {
        node.become(ops::CumulativeSum{node.flag("exclusive"), node.flag("reverse")});
    });
    table.add("CumProd", [](NodeLowering& node) {
        node.become(
            composites::CumulativeProduct{.exclusive = node.flag("exclusive"), .reverse = node.flag("reverse")});
    });
    table.rename("Det", composites::Determinant());
    table.add("TopK", [](NodeLowering& node) {
        node.ignore({"sorted"});
        node.become(ops::TopK{node.integer("axis", -1), node.flag("largest", true)},
                    {node.input(0), node.inputOrList(1, "k")});
    });
    table.add("NonMaxSuppression",
              [](NodeLowering& node) { node.become(ops::Suppression{node.flag("center_point_box")}); });
    table.add("Softmax LogSoftmax", [](NodeLowering& node, const Term& x) {
        return softmaxIn(node.opset(), node, x, node.source().type == "LogSoftmax");
    });
}

} // namespace

Term alongAxisIn(int64_t opset, NodeLowering& node, const Term& x,
                 const std::function<Term(const Term&, int64_t axis)>& formula)
{
    const int64_t axis = node.integer("axis", opset >= 13 ? -1 : 1);
    if (opset >= 13)
        return formula(x, axis);
    if (axis == -1 || axisPosition(axis, x.rank()) + 1 == x.rank())
        return formula(x, -1);
    node.explain("before opset 13, it works on all axes from the given one on, as one");
    return formula(x.then(ops::Flatten{.axis = axis}), -1).withShape({x.extents()});
}

Term softmaxIn(int64_t opset, NodeLowering& node, const Term& x, bool logarithm)
{
    return alongAxisIn(opset, node, x,
                       [&](const Term& values, int64_t axis) { return values.then(ops::Softmax{logarithm, axis}); });
}

void addArithmeticLowerings(LoweringTable& table)
{
    for (const UnarySpelling& spelling : unarySpellings)
        table.add(spelling.type, [&spelling](NodeLowering& node) { lowerUnary(node, spelling); });
    for (const BinarySpelling& spelling : binarySpellings)
        table.add(spelling.type, [&spelling](NodeLowering& node) { lowerBinary(node, spelling.function); });
    table.add("Min", [](NodeLowering& node) { return combinedInputs(node, Binary::Function::Min); });
    table.add("Max", [](NodeLowering& node) { return combinedInputs(node, Binary::Function::Max); });
    table.add("Sum", [](NodeLowering& node) {
        return node.inputs().size() <= 2 ? sumOf(node.terms()) : widenedSum(node).cast(node.type(0));
    });
    table.add("Mean", [](NodeLowering& node) {
        return (widenedSum(node) / static_cast<double>(node.inputs().size())).cast(node.type(0));
    });
    table.add("IsInf", lowerIsInf);
    table.add("BitShift", lowerBitShift);
    table.add("Clip", lowerClip);
    table.add("Shrink", lowerShrink);
    table.rename("Where", ops::Select());
    table.add("Cast", lowerCast);
    table.add("CastLike", [](NodeLowering& node) {
        requireUsualRounding(node, node.type(1));
        node.become(ops::Cast{node.type(1)}, {node.input(0)});
    });
    table.add("BitCast", lowerBitCast);
    addReductions(table);
}

} // namespace axiscope::onnx_format
