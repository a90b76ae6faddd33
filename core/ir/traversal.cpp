#include "core/ir/traversal.h"

#include <unordered_map>
#include <unordered_set>

namespace axiscope {
namespace {

/// Depth first with a stack of its own, since graphs are many thousands of nodes deep.
Schedule sortFrom(const Graph& graph, const std::vector<NodeId>& roots, const std::function<bool(VariableId)>& given)
{
    struct Visit {
        const Node* node;
        size_t nextInput;
    };
    Schedule result;
    std::unordered_map<NodeId, bool> finished;
    finished.reserve(roots.size());
    std::vector<Visit> stack;
    for (const NodeId root : roots) {
        if (finished.try_emplace(root, false).second)
            stack.push_back({&graph.node(root), 0});
        while (!stack.empty()) {
            Visit& visit = stack.back();
            if (visit.nextInput == visit.node->inputs.size()) {
                finished[visit.node->id] = true;
                result.nodes.push_back(visit.node->id);
                stack.pop_back();
                continue;
            }
            const VariableId input = visit.node->inputs[visit.nextInput++];
            const Node* producer = graph.producer(input);
            if (input == VariableId::None || (given && given(input)) || producer == nullptr)
                continue;
            const auto [state, isNew] = finished.try_emplace(producer->id, false);
            if (isNew)
                stack.push_back({producer, 0});
            else if (!state->second)
                result.closingCycles.push_back(visit.node->id);
        }
    }
    return result;
}

} // namespace

Schedule schedule(const Graph& graph, BodyId body)
{
    std::vector<std::pair<NodeId, NodeId>> byOrigin;
    for (const NodeId id : graph.nodesOf(body)) {
        const Node& node = graph.node(id);
        byOrigin.emplace_back(node.origin.empty() ? id : node.origin.front(), id);
    }
    std::ranges::sort(byOrigin);
    std::vector<NodeId> roots;
    roots.reserve(byOrigin.size());
    for (const auto& entry : byOrigin)
        roots.push_back(entry.second);
    return sortFrom(graph, roots, {});
}

std::vector<NodeId> nodesNeededFor(const Graph& graph, const VariableIds& wanted,
                                   const std::function<bool(VariableId)>& given)
{
    std::vector<NodeId> roots;
    for (const VariableId variable : wanted) {
        const Node* producer = graph.producer(variable);
        if (variable != VariableId::None && !(given && given(variable)) && producer != nullptr)
            roots.push_back(producer->id);
    }
    return sortFrom(graph, roots, given).nodes;
}

std::vector<NodeId> scheduleAtEveryDepth(const Graph& graph, BodyId body)
{
    std::vector<NodeId> all;
    for (const NodeId id : schedule(graph, body).nodes) {
        all.push_back(id);
        for (const BodyId owned : graph.node(id).bodies)
            std::ranges::copy(scheduleAtEveryDepth(graph, owned), std::back_inserter(all));
    }
    return all;
}

VariableIds outputVariables(const Body& body)
{
    VariableIds variables;
    for (const Body::Output& output : body.outputs)
        variables.push_back(output.variable);
    return variables;
}

VariableIds downstreamOf(const Graph& graph, const VariableIds& starts)
{
    VariableIds reached;
    std::unordered_set<VariableId> seen{VariableId::None};
    const auto reach = [&](const VariableIds& variables) {
        std::ranges::copy_if(variables, std::back_inserter(reached),
                             [&](VariableId id) { return seen.insert(id).second; });
    };
    reach(starts);
    for (size_t next = 0; next < reached.size(); ++next) { // NOLINT(modernize-loop-convert): the list grows
        const VariableId variable = reached[next];
        for (const NodeId reader : graph.readers(variable)) {
            reach(graph.node(reader).outputs);
            for (const BodyId owned : graph.node(reader).bodies)
                reach(graph.body(owned).inputs);
        }
        const Node* owner = graph.find(graph.body(graph.variable(variable).body).owner);
        if (owner != nullptr && graph.isOutput(variable))
            reach(owner->outputs);
    }
    return reached;
}

VariableId variableAt(const Graph& graph, const Node& node, Port port)
{
    if (port.side == Port::Side::Input)
        return node.input(port.index);
    if (port.side == Port::Side::Output)
        return node.output(port.index);
    const Body& body = graph.body(node.bodies.at(port.body));
    if (port.side == Port::Side::BodyInput)
        return port.index < body.inputs.size() ? body.inputs[port.index] : VariableId::None;
    return port.index < body.outputs.size() ? body.outputs[port.index].variable : VariableId::None;
}

} // namespace axiscope
