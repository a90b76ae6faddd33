#include "core/formats/nnef/lower/lowering.h"
#include "core/formats/nnef/nnef.h"
#include "core/formats/nnef/read/signatures.h"
#include "core/lowering/edit_support.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

SourceOperator withExplicitDefaults(const SourceOperator& op, const Operands& in)
{
    Attributes settled = op.values;
    if (slides(op)) {
        const WindowArguments arguments = windowArgumentsOf(op, in);
        const bool isResolved = arguments.window.rule == PaddingRule::Explicit;
        settled.insert(settled.begin(), {{"padding", isResolved ? pairsOf(arguments.window) : Dims()},
                                         {"stride", arguments.window.each(&WindowAxis::stride)},
                                         {"dilation", arguments.window.each(&WindowAxis::dilation)},
                                         {"output_shape", arguments.output},
                                         {"groups", arguments.groups}});
    } else if (op.type == "slice" && argument<Dims>(op, "stride").empty()) {
        settled.insert(settled.begin(), {"stride", Dims(argument<Dims>(op, "axes").size(), 1)});
    }
    SourceOperator result = op;
    for (const Parameter& parameter : findOperation(op.type)->parameters) {
        if (const AttributeValue* value = findAttribute(settled, parameter.name))
            setAttribute(result.values, parameter.name, *value);
        else if (!parameter.isTensor() && parameter.fallback)
            setAttribute(result.values, parameter.name, argumentOf(op, parameter.name));
    }
    return result;
}

std::optional<Patch> makeDefaultsExplicit(const Graph& graph, const Node& node)
{
    const auto* op = node.op.as<SourceOperator>();
    if (op == nullptr || op->dialect != "nnef" || node.problem || findOperation(op->type) == nullptr)
        return std::nullopt;
    const SourceOperator settled = withExplicitDefaults(*op, graph.operands(node));
    std::vector<std::string> changes;
    for (const auto& [name, value] : settled.values) {
        if (const AttributeValue* given = findAttribute(op->values, name); given == nullptr || *given != value)
            changes.push_back(name + " = " + findOperation(op->type)->find(name)->toValue(value).spelled());
    }
    if (changes.empty())
        return std::nullopt;
    Patch patch(graph, node, fmt::format("The defaults of {} mean {}.", op->type, join(changes, ", ")));
    patch.keepVariables();
    const VariableIds outputs = patch.add(settled, node.inputs, node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
        patch.replace(node.outputs[i], outputs[i]);
    return patch;
}

/// The type that `a` is computed in beside `b`. Reals beside integers stay as they are, since tract would round them
/// for some kinds of integer and not for others.
ElementType operatingType(const TensorInfo& a, const TensorInfo& b)
{
    const auto isNumber = [](ElementType type) { return isFloat(type) || isInteger(type); };
    if (!isNumber(a.type) || !isNumber(b.type))
        return a.type;
    const bool isConstant = a.value.isPresent();
    if (isFloat(a.type) != isFloat(b.type))
        return isInteger(a.type) && (isConstant || !b.value.isPresent()) ? b.type : a.type;
    if (isConstant != b.value.isPresent())
        return isConstant ? b.type : a.type;
    return bitsOf(b.type) > bitsOf(a.type) ? b.type : a.type;
}

} // namespace

OperationCall::OperationCall(NodeLowering& lowering) : node_(lowering)
{
    for (const Parameter& parameter : findOperation(lowering.source().type)->parameters)
        lowering.attribute(parameter.name);
}

Terms OperationCall::aligned(size_t count) const
{
    Terms terms;
    size_t rank = 0;
    for (size_t i = 0; i < count; ++i)
        rank = std::max(rank, terms.emplace_back((*this)[i]).rank());
    for (Term& term : terms) {
        for (size_t i = 0; i < count; ++i) {
            if (const ElementType type = operatingType(term.info(), (*this)[i].info()); type != term.info().type)
                term = term.folded().cast(type);
        }
        term = term.info().count() == 1 ? term : term.withRank(rank);
    }
    return terms;
}

Term OperationCall::binary(ops::Binary::Function function) const
{
    const Terms in = aligned(2);
    return in[0].binary(function, in[1]);
}

Term OperationCall::extents(std::string_view name, size_t index) const
{
    if (!node_.hasInput(index))
        return (*this)[0].list(integers(name));
    return asList((*this)[index]);
}

Term asList(const Term& integers)
{
    const Term wide = integers.folded().cast(ElementType::Int64);
    return wide.rank() == 1 ? wide : wide.reshaped({wide.rank() == 0 ? 1 : -1});
}

Dialect dialect()
{
    Dialect nnef{.name = "nnef", .title = "NNEF", .editSupport = std::make_shared<const EditSupport>(editSupport())};
    LoweringTable table(nnef, {"NNEF", {}});
    addArithmeticLowerings(table);
    addQuantizationLowerings(table);
    addRegionLowerings(table);
    addShapeLowerings(table);
    addTractLowerings(table);
    addWindowLowerings(table);
    return nnef;
}

Pass explicitDefaultsPass()
{
    return {"explicit-defaults", "Make defaults explicit",
            "Writes out what NNEF's defaults mean: strides, dilations, automatic padding, groups and output shapes.",
            makeDefaultsExplicit};
}

} // namespace axiscope::nnef_format
