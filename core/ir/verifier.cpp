#include "core/ir/verifier.h"

#include "core/ir/patch.h"
#include "core/ir/traversal.h"

namespace axiscope {
namespace {

using Faults = std::vector<std::string>;

bool contradicts(const TensorInfo& a, const TensorInfo& b)
{
    if (a.type != b.type && a.type != ElementType::Unknown && b.type != ElementType::Unknown)
        return true;
    return a.shape && b.shape &&
           !std::ranges::equal(*a.shape, *b.shape, [](const Extent& x, const Extent& y) { return !x.differsFrom(y); });
}

void checkWiring(const Graph& graph, const Node& node, Faults& faults)
{
    for (const VariableId input : node.inputs) {
        const Variable* variable = graph.find(input);
        if (input != VariableId::None && (variable == nullptr || variable->body != node.body))
            faults.push_back(placeOf(node) + " reads a variable that is not in its graph");
    }
    for (const VariableId output : node.outputs) {
        const Variable* variable = graph.find(output);
        if (output != VariableId::None && (variable == nullptr || variable->producer != node.id))
            faults.push_back(placeOf(node) + " has an output that it doesn't produce");
    }
    for (const BodyId owned : node.bodies) {
        if (graph.find(owned) == nullptr || graph.body(owned).owner != node.id)
            faults.push_back(placeOf(node) + " has a body that it doesn't own");
    }
}

bool produces(const Node& node, VariableId variable)
{
    // Outputs are mostly numbered in sequence, which spares a search among thousands.
    return node.output(static_cast<size_t>(variable) - static_cast<size_t>(node.output())) == variable ||
           std::ranges::count(node.outputs, variable) == 1;
}

void checkVariable(const Graph& graph, const Variable& variable, Faults& faults)
{
    const Node* producer = graph.find(variable.producer);
    if (variable.producer != NodeId::None && (producer == nullptr || !produces(*producer, variable.id)))
        faults.push_back(fmt::format("the variable \"{}\" has lost its producer", variable.name));
    if (variable.isConstant && (producer != nullptr || !variable.info.value.isPresent()))
        faults.push_back(fmt::format("the constant \"{}\" has a producer or no values", variable.name));
}

void checkOutputs(const Graph& graph, const Node& node, Faults& faults)
{
    std::shared_ptr<const Problem> problem;
    const TensorInfos inferred = inferOrExplain(node.op, graph.operands(node), problem);
    for (size_t i = 0; i < node.outputs.size() && !node.problem; ++i) {
        if (node.outputs[i] != VariableId::None && contradicts(inferred[i], graph.info(node.outputs[i])))
            faults.push_back(placeOf(node) + " has an output that contradicts its shape rule");
    }
}

void checkBody(const Graph& graph, const Body& body, Faults& faults)
{
    for (const VariableId output : outputVariables(body)) {
        if (graph.find(output) == nullptr || graph.variable(output).body != body.id)
            faults.emplace_back("a graph's output is not in that graph");
    }
    // A cycle of the file is blamed on one of its nodes, which after rewrites need not be the one that closes it.
    const Schedule order = schedule(graph, body.id);
    const auto isBroken = [&](NodeId id) {
        return graph.node(id).problem && graph.node(id).problem->kind == Problem::Kind::Invalid;
    };
    if (!order.closingCycles.empty() && std::ranges::none_of(order.nodes, isBroken))
        faults.push_back(placeOf(graph.node(order.closingCycles.front())) + " depends on its own result");
}

} // namespace

std::vector<std::string> verifyAround(const Graph& graph, const Change& change)
{
    Faults faults;
    for (const auto& entry : change.nodes) {
        if (const Node* node = entry.after ? graph.find(entry.after->id) : nullptr)
            checkWiring(graph, *node, faults);
        if (entry.before && entry.after && faults.empty() && graph.find(entry.after->id) == entry.after.get()) {
            for (size_t i = 0; i < std::min(entry.before->inputs.size(), entry.after->inputs.size()); ++i) {
                const auto old = std::ranges::find_if(change.variables, [&](const auto& variable) {
                    return variable.before && variable.before->id == entry.before->inputs[i];
                });
                if (old != change.variables.end() && contradicts(old->before->info, graph.info(entry.after->inputs[i])))
                    faults.push_back(placeOf(*entry.after) + " now reads a variable of another type or shape");
            }
        }
    }
    for (const auto& entry : change.variables) {
        const VariableId id = (entry.before ? entry.before : entry.after)->id;
        const Variable* variable = graph.find(id);
        if (variable == nullptr) {
            if (graph.isUsed(id))
                faults.emplace_back("a removed variable is still read");
            continue;
        }
        checkVariable(graph, *variable, faults);
        if (entry.before && contradicts(entry.before->info, variable->info))
            faults.push_back(fmt::format("the variable \"{}\" changed its type or shape", variable->name));
    }
    return faults;
}

std::vector<std::string> verify(const Graph& graph)
{
    Faults faults;
    graph.forEachVariable([&](const Variable& variable) { checkVariable(graph, variable, faults); });
    graph.forEachNode([&](const Node& node) { checkWiring(graph, node, faults); });
    if (!faults.empty())
        return faults;
    checkBody(graph, graph.body(), faults);
    graph.forEachNode([&](const Node& node) {
        for (const BodyId owned : node.bodies)
            checkBody(graph, graph.body(owned), faults);
    });
    if (faults.empty())
        graph.forEachNode([&](const Node& node) { checkOutputs(graph, node, faults); });
    return faults;
}

} // namespace axiscope
