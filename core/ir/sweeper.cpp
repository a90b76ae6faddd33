#include "core/ir/sweeper.h"

namespace axiscope {

void Sweeper::remove(Node node) // NOLINT(performance-unnecessary-value-param)
{
    graph_.erase(node.id, &change_);
    for (const VariableId output : node.outputs) {
        if (produces(node.id, output))
            graph_.erase(output, &change_);
    }
    for (const BodyId body : node.bodies) {
        if (graph_.body(body).owner == node.id)
            removeBody(body);
    }
    released_.insert(released_.end(), node.inputs.begin(), node.inputs.end());
}

void Sweeper::removeIfUnread(NodeId id)
{
    const Node* node = graph_.find(id);
    if (node == nullptr)
        return;
    const auto stillServes = [&](VariableId output) { return produces(id, output) && graph_.isUsed(output); };
    if (std::ranges::none_of(node->outputs, stillServes))
        return remove(*node);
    Node rest = *node;
    std::ranges::replace_if(rest.outputs, [&](VariableId output) { return !produces(id, output); }, VariableId::None);
    if (rest.outputs != node->outputs)
        graph_.put(std::move(rest), &change_);
}

void Sweeper::sweepUpstream()
{
    while (!released_.empty()) {
        const Variable* variable = graph_.find(released_.back());
        released_.pop_back();
        if (variable == nullptr || graph_.isUsed(variable->id))
            continue;
        if (variable->isConstant)
            graph_.erase(variable->id, &change_);
        else
            removeIfUnread(variable->producer);
    }
}

bool Sweeper::produces(NodeId node, VariableId output) const
{
    const Variable* variable = graph_.find(output);
    return variable != nullptr && variable->producer == node;
}

void Sweeper::removeBody(BodyId id)
{
    const Body body = graph_.body(id);
    graph_.erase(id, &change_);
    VariableIds members = body.inputs;
    for (const Body::Output& output : body.outputs)
        members.push_back(output.variable);
    for (const NodeId node : graph_.nodesOf(id)) {
        std::ranges::copy(graph_.node(node).inputs, std::back_inserter(members));
        remove(graph_.node(node));
    }
    for (const VariableId member : members)
        graph_.erase(member, &change_);
}

} // namespace axiscope
