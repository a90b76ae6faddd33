#include "core/formats/nnef/export/exactness.h"

#include "core/ir/low_bit_types.h"
#include "core/ops/all.h"
#include "core/passes/matching.h"
#include "core/support/text.h"

#include <cmath>
#include <ranges>

namespace axiscope::nnef_format {
namespace {

using Function = ops::Binary::Function;

constexpr Interval unbounded{-HUGE_VAL, HUGE_VAL};
/// No integer outside these is rounded to one of them.
constexpr Interval distinctReals{wholeReals.lowest + 1, wholeReals.highest - 1};

[[noreturn]] void refuseRounding(const std::string& subject)
{
    fail("NNEF computes integers in float32, which is exact up to 16,777,216, and {} may exceed that. Clip the model's "
         "integer inputs, or give them a type of at most 16 bits.",
         subject);
}

Interval rangeOfType(ElementType type)
{
    const auto [lowest, highest] = limitsOf(type);
    return {lowest, highest};
}

bool fitsFloat32(const Tensor& values)
{
    return values.as<float>().as<double>() == values;
}

bool comparesValues(const Operator& op)
{
    return op.is<ops::Binary>() && op.as<ops::Binary>()->function >= Function::Equal;
}

/// Whether each result is one of the operands' values, or has its magnitude or its sign. It then makes no difference
/// whether the operands or the results are rounded.
bool picksValues(const Operator& op)
{
    if (const auto* unary = op.as<ops::Unary>())
        return unary->function <= ops::Unary::Function::IsInf;
    if (const auto* binary = op.as<ops::Binary>())
        return binary->function == Function::Min || binary->function == Function::Max;
    if (const auto* reduce = op.as<ops::Reduce>())
        return reduce->function == ops::Reduce::Function::Min || reduce->function == ops::Reduce::Function::Max;
    if (const auto* pool = op.as<ops::Pool>())
        return pool->function == ops::PoolFunction::Max;
    if (const auto* resize = op.as<ops::Resize>())
        return resize->method == ops::Resize::Method::Nearest;
    const Category category = op.signature().category;
    return op.is<ops::Clip>() || op.is<ops::Select>() || op.is<ops::Unpool>() || category == Category::Shape ||
           (category == Category::Data && !op.is<ops::Scatter>() && !op.is<ops::ColumnsToImage>());
}

/// False for an input that is absent, or holds indices, axes or extents.
bool holdsValues(const Node& node, size_t input)
{
    if (node.input(input) == VariableId::None)
        return false;
    if (node.op.is<ops::OneHot>())
        return input == 2;
    if (node.op.is<ops::Pad>() || node.op.is<ops::Scatter>())
        return input % 2 == 0;
    const Category category = node.op.signature().category;
    return input == 0 || node.op.is<ops::Concat>() || category == Category::Arithmetic ||
           category == Category::Activation || category == Category::Normalization || category == Category::Layer;
}

/// The range of reals, as far as clipping just before them shows it.
Interval clippedRange(const Graph& graph, VariableId variable)
{
    using enum ops::Unary::Function;
    const Node* node = graph.producer(variable);
    if (passes::computes(node, Floor) || passes::computes(node, Ceil) || passes::computes(node, Round))
        return clippedRange(graph, node->input(0));
    if (node == nullptr || !node->op.is<ops::Clip>())
        return unbounded;
    const double highest = passes::scalarOf(graph, node->input(2)).value_or(HUGE_VAL);
    const double lowest = std::min(passes::scalarOf(graph, node->input(1)).value_or(-HUGE_VAL), highest);
    return {std::floor(lowest), std::ceil(highest)};
}

} // namespace

ExactnessCheck::ExactnessCheck(const Graph& graph, const std::vector<NodeId>& nodes,
                               IsWrittenAsInteger isWrittenAsInteger)
    : graph_(graph), isWrittenAsInteger_(std::move(isWrittenAsInteger))
{
    for (const NodeId id : std::views::reverse(nodes))
        boundIndices(graph.node(id));
}

/// Passes a table's bounds upstream, through the nodes that hand on every element of an input.
void ExactnessCheck::boundIndices(const Node& node)
{
    const auto bound = [&](size_t input, const Interval& range) {
        Interval& valid = validRanges_.try_emplace(node.input(input), range).first->second;
        valid = overlapOf(valid, range);
    };
    const auto isFixed = [&](VariableId id) { return id == VariableId::None || graph_.info(id).dims().has_value(); };
    if (!passes::isPlain(graph_, node) || node.output() == VariableId::None ||
        !std::ranges::all_of(node.inputs, isFixed) || !isFixed(node.output()))
        return;
    const Operands in = graph_.operands(node);
    const TensorInfo& result = graph_.info(node.output());
    if (const Dims sizes = tableSizesOf(node.op, in, result); !sizes.empty()) {
        const auto size = static_cast<double>(std::ranges::max(sizes));
        bound(1, {-size, size - 1});
    }
    const auto found = validRanges_.find(node.output());
    if (found == validRanges_.end() || !isInteger(in[0].type))
        return;
    const Interval valid = found->second;
    const bool wraps = node.op.is<ops::Cast>() && !storedRange(result.type).contains(storedRange(in[0].type));
    if (!wraps && (node.op.signature().category == Category::Shape || node.op.is<ops::Transpose>() ||
                   node.op.is<ops::Expand>() || node.op.is<ops::Tile>()))
        bound(0, valid);
    for (size_t i = 0; node.op.is<ops::Concat>() && i < in.size(); ++i)
        bound(i, valid);
    const bool adds = passes::computes(&node, Function::Add);
    if ((adds || passes::computes(&node, Function::Sub)) && bitsOf(result.type) >= 32 && in[1].value.isPresent()) {
        const auto [lowest, highest] = rangeOf(in[1].value);
        bound(0, adds ? Interval{valid.lowest - highest, valid.highest - lowest}
                      : Interval{valid.lowest + lowest, valid.highest + highest});
    }
}

ExactnessCheck::IntegerFacts ExactnessCheck::factsOf(VariableId variable) const
{
    if (variable == VariableId::None || isFloat(graph_.info(variable).type))
        return {};
    const TensorInfo& info = graph_.info(variable);
    if (info.value.isPresent())
        return {rangeOf(info.value)};
    const auto known = facts_.find(variable);
    IntegerFacts facts = known != facts_.end() ? known->second : IntegerFacts{storedRange(info.type)};
    if (const auto valid = validRanges_.find(variable); valid != validRanges_.end())
        facts.range = overlapOf(facts.range, valid->second);
    return wholeReals.contains(facts.range) ? IntegerFacts{facts.range} : facts;
}

bool ExactnessCheck::losesDigits(VariableId variable) const
{
    const IntegerFacts facts = factsOf(variable);
    return !wholeReals.contains(facts.range) && (facts.roundedBy != NodeId::None || isWrittenAsInteger_(variable));
}

void ExactnessCheck::checkNode(const Node& node)
{
    // If this node is refused, its readers needn't be refused for the same reason.
    for (const VariableId output : node.outputs)
        facts_[output] = {{0, 1}};
    checkFloat64(node);
    checkOperands(node);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (graph_.isUsed(node.outputs[i]) && isInteger(graph_.info(node.outputs[i]).type))
            facts_[node.outputs[i]] = resultOf(node, i);
    }
}

void ExactnessCheck::checkOutput(VariableId variable) const
{
    const Tensor& constant = graph_.info(variable).value;
    if (constant.isPresent() && constant.type() == ElementType::Float64 && !fitsFloat32(constant))
        fail("It is a constant that needs float64, but NNEF's scalars are float32.");
    if (const NodeId node = factsOf(variable).roundedBy; node != NodeId::None)
        refuseRounding("the values of " + placeOf(graph_.node(node)));
}

void ExactnessCheck::checkFloat64(const Node& node) const
{
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (!holdsValues(node, i) || graph_.info(node.inputs[i]).type != ElementType::Float64)
            continue;
        const Tensor& constant = graph_.info(node.inputs[i]).value;
        const bool computes = !picksValues(node.op) && !comparesValues(node.op) && !node.op.is<ops::ArgExtreme>();
        if (computes || (constant.isPresent() && !fitsFloat32(constant)))
            fail("It computes in float64, but NNEF's scalars are float32. If that is enough, add the pass "
                 "narrow-float64 (--passes default,narrow-float64).");
    }
}

void ExactnessCheck::checkOperands(const Node& node) const
{
    const auto isDistinct = [&](size_t input) { return distinctReals.contains(factsOf(node.input(input)).range); };
    const auto* cast = node.op.as<ops::Cast>();
    const auto* pool = node.op.as<ops::Pool>();
    const bool findsMaxima = pool != nullptr && graph_.isUsed(node.output(1));
    const bool needsDigits = comparesValues(node.op) ? !isDistinct(0) && !isDistinct(1)
                             : cast != nullptr       ? cast->to == ElementType::Float64
                                                     : findsMaxima || !picksValues(node.op);
    for (size_t i = 0; needsDigits && i < node.inputs.size(); ++i) {
        if (holdsValues(node, i) && losesDigits(node.inputs[i]))
            refuseRounding(fmt::format("its input \"{}\"", node.op.inputRole(i)));
    }
}

ExactnessCheck::IntegerFacts ExactnessCheck::resultOf(const Node& node, size_t output) const
{
    const Operands in = graph_.operands(node);
    const TensorInfo& result = graph_.info(node.outputs[output]);
    if (makesIntegersOfReals(node.op, in, result.type)) {
        if (!node.op.is<ops::Cast>())
            fail("It computes integers by way of float64, but NNEF's scalars are float32.");
        return {overlapOf(rangeOfType(result.type), clippedRange(graph_, node.input(0)))};
    }
    std::vector<Interval> operands;
    IntegerFacts facts;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        const IntegerFacts operand = factsOf(node.inputs[i]);
        operands.push_back(operand.range);
        if (!holdsValues(node, i) || !losesDigits(node.inputs[i]))
            continue;
        if (operand.roundedBy != NodeId::None)
            facts.roundedBy = operand.roundedBy;
        else if (!isWrittenAsInteger_(node.outputs[output]))
            facts.roundedBy = node.id;
    }
    facts.range = rangeRuleOf(node.op, in, output, result)(operands);
    // A mean and a remainder are found by way of larger numbers.
    Interval reached = facts.range;
    if (const auto* reduce = node.op.as<ops::Reduce>(); reduce && reduce->function == ops::Reduce::Function::Mean)
        reached = rangeRuleOf(ops::Reduce{ops::Reduce::Function::Sum}, in, 0, result)(operands);
    else if (dividesIntegers(node.op, in))
        reached = hull(rangeRuleOf(ops::Binary{Function::Add}, in, 0, result)(operands),
                       rangeRuleOf(ops::Binary{Function::Sub}, in, 0, result)(operands));
    if (!picksValues(node.op) && !wholeReals.contains(reached))
        refuseRounding("its results");
    if (!rangeOfType(result.type).contains(facts.range))
        fail("Its results may wrap around in {} bits, but NNEF's would not. Clip its inputs, or use a wider type.",
             bitsOf(result.type));
    return facts;
}

} // namespace axiscope::nnef_format
