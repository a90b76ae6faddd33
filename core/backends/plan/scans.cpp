#include "core/backends/plan/scans.h"

#include "core/backends/plan/fused.h"
#include "core/backends/plan/size_inference.h"
#include "core/composites/recurrent.h"
#include "core/ir/traversal.h"
#include "core/ops/control.h"
#include "core/passes/matching.h"
#include "core/support/text.h"

namespace axiscope::code {

Graph withRecurrentScans(Graph graph)
{
    graph = withInferredSizes(std::move(graph));
    for (const NodeId id : schedule(graph).nodes) {
        const Node* node = graph.find(id);
        const auto* layer = node != nullptr ? node->op.as<ops::Recurrent>() : nullptr;
        if (layer == nullptr || node->problem)
            continue;
        const MaybeShape x = knownShape(graph, node->input(0));
        const MaybeShape recurrence = knownShape(graph, node->input(2));
        if (x && recurrence && !(*x)[layer->batchFirst ? 1 : 0].isNumber() && recurrence->back().isNumber())
            composites::replaceRecurrentByScan(graph, id);
    }
    return graph;
}

Proposal takeConstantsIn(const Graph& graph, const Node& node)
{
    const Body& body = graph.body(node.body);
    const Node* owner = body.owner != NodeId::None ? graph.find(body.owner) : nullptr;
    const auto* scan = owner != nullptr ? owner->op.as<ops::Scan>() : nullptr;
    if (scan == nullptr || owner->problem)
        return {};
    for (size_t i = scan->carried + scan->inputAxes.size(); i < body.inputs.size(); ++i) {
        const Tensor* value = passes::valueOf(graph, owner->input(i));
        if (value == nullptr || std::ranges::count(node.inputs, body.inputs[i]) == 0)
            continue;
        Patch patch(graph, node, "It gets the same constant on each trip.");
        VariableIds inputs = node.inputs;
        std::ranges::replace(inputs, body.inputs[i], patch.constant(*value));
        const VariableIds outputs = patch.addAs(node, node.op, inputs, node.outputs.size());
        for (size_t output = 0; output < outputs.size(); ++output) {
            if (node.outputs[output] != VariableId::None)
                patch.replace(node.outputs[output], outputs[output]);
        }
        return patch;
    }
    return {};
}

bool isRepeatable(const Graph& graph, const Node& node)
{
    const auto* scan = node.op.as<ops::Scan>();
    if (scan == nullptr || node.problem || scan->inputAxes.empty() || !hasOpenSizes(graph))
        return false;
    const auto areZero = [](const Dims& axes) { return std::ranges::count(axes, 0) == std::ssize(axes); };
    const auto isSized = [&](VariableId id) { return id != VariableId::None && knownShape(graph, id); };
    const auto isReal = [&](VariableId id) { return isSized(id) && isFloat(graph.info(id).type); };
    // The guards can't follow an integer from trip to trip.
    const auto isWithoutIntegers = [&](NodeId id) {
        const Node& inner = graph.node(id);
        const auto isGivenInteger = [&](VariableId in) {
            return in != VariableId::None && isInteger(graph.info(in).type) && !graph.info(in).value.isPresent();
        };
        return passes::isPlain(graph, inner) && std::ranges::none_of(inner.inputs, isGivenInteger) &&
               std::ranges::none_of(
                   inner.outputs,
                   [&](VariableId out) { return out != VariableId::None && isInteger(graph.info(out).type); }) &&
               (!inner.op.is<Fused>() ||
                std::ranges::none_of(inner.op.as<Fused>()->partResults(graph.operands(inner)),
                                     [](const TensorInfo& result) { return isInteger(result.type); }));
    };
    const Body& body = graph.body(node.bodies[0]);
    const VariableIds results = outputVariables(body);
    return areZero(scan->inputAxes) && areZero(scan->outputAxes) && node.outputs.size() == results.size() &&
           std::ranges::all_of(node.inputs, isSized) && std::ranges::all_of(body.inputs, isSized) &&
           std::ranges::all_of(node.outputs, isReal) && std::ranges::all_of(results, isReal) &&
           std::ranges::all_of(nodesNeededFor(graph, results), isWithoutIntegers);
}

std::string inRepetition(const Plan::Step& step, const std::string& lines, std::string_view indent,
                         std::string_view opening, std::string_view closing)
{
    if (!step.repetition)
        return lines;
    std::string text = step.repetition->isFirst ? fmt::format(fmt::runtime(opening), step.repetition->trips) : "";
    for (const std::string& line : split(lines, '\n'))
        text += line.empty() ? "" : fmt::format("{}{}\n", indent, line);
    return text.append(step.repetition->isLast ? closing : "");
}

} // namespace axiscope::code
