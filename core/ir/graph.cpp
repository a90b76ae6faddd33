#include "core/ir/graph.h"

#include "core/support/text.h"

#include <utility>

namespace axiscope {

Graph::Graph()
{
    put(Body());
}

const Tensor* Graph::constant(VariableId id) const
{
    const Variable* found = find(id);
    return found != nullptr && found->isConstant ? &found->info.value : nullptr;
}

const Node* Graph::producer(VariableId id) const
{
    const Variable* found = find(id);
    return found == nullptr ? nullptr : find(found->producer);
}

Operands Graph::operands(const Node& node) const
{
    Operands in{{}, node.outputs.size(), {}};
    in.inputs.reserve(node.inputs.size());
    for (const VariableId input : node.inputs)
        in.inputs.push_back(input == VariableId::None ? nullptr : &info(input));
    for (const BodyId owned : node.bodies) {
        TensorInfos& outputs = in.bodyOutputs.emplace_back();
        for (const Body::Output& output : body(owned).outputs)
            outputs.push_back(info(output.variable));
    }
    return in;
}

std::vector<NodeId> Graph::nodesOf(BodyId body) const
{
    std::vector<NodeId> ids;
    members_[body].forEach([&](NodeId id, bool) { ids.push_back(id); });
    return ids;
}

void Graph::forEachNode(const std::function<void(const Node&)>& visit) const
{
    nodes_.forEach([&](NodeId, const auto& node) { visit(*node); });
}

void Graph::forEachVariable(const std::function<void(const Variable&)>& visit) const
{
    variables_.forEach([&](VariableId, const auto& variable) { visit(*variable); });
}

void Graph::put(Node node, Change* change)
{
    const NodeId id = node.id;
    set(id, std::make_shared<const Node>(std::move(node)), change);
}

void Graph::put(Variable variable, Change* change)
{
    const VariableId id = variable.id;
    set(id, std::make_shared<const Variable>(std::move(variable)), change);
}

void Graph::put(Body body, Change* change)
{
    const BodyId id = body.id;
    set(id, std::make_shared<const Body>(std::move(body)), change);
}

void Graph::setInfo(VariableId id, TensorInfo info)
{
    Variable changed = variable(id);
    changed.info = std::move(info);
    put(std::move(changed));
}

void Graph::setProblem(NodeId id, std::shared_ptr<const Problem> problem)
{
    if (node(id).problem == problem)
        return;
    Node changed = node(id);
    changed.problem = std::move(problem);
    put(std::move(changed));
}

void Graph::set(NodeId id, std::shared_ptr<const Node> node, Change* change)
{
    std::shared_ptr<const Node> old = std::exchange(nodes_.edit(id), node);
    const bool sameWiring = old && node && old->inputs == node->inputs && old->body == node->body;
    if (old && !sameWiring) {
        for (const VariableId input : old->inputs) {
            if (input == VariableId::None)
                continue;
            std::vector<NodeId>& readers = uses_.edit(input).readers;
            readers.erase(std::ranges::lower_bound(readers, id));
        }
        members_.edit(old->body).edit(id) = false;
        --nodeCount_;
    }
    if (node && !sameWiring) {
        for (const VariableId input : node->inputs) {
            if (input == VariableId::None)
                continue;
            std::vector<NodeId>& readers = uses_.edit(input).readers;
            readers.insert(std::ranges::upper_bound(readers, id), id);
        }
        members_.edit(node->body).edit(id) = true;
        ++nodeCount_;
        lastNode_ = std::max(lastNode_, static_cast<uint32_t>(id));
    }
    if (change != nullptr && (old || node))
        change->nodes.push_back({std::move(old), std::move(node)});
}

void Graph::set(VariableId id, std::shared_ptr<const Variable> variable, Change* change)
{
    std::shared_ptr<const Variable> old = std::exchange(variables_.edit(id), variable);
    lastVariable_ = std::max(lastVariable_, static_cast<uint32_t>(id));
    if (change != nullptr && (old || variable))
        change->variables.push_back({std::move(old), std::move(variable)});
}

void Graph::set(BodyId id, std::shared_ptr<const Body> body, Change* change)
{
    std::shared_ptr<const Body> old = std::exchange(bodies_.edit(id), body);
    if (old) {
        for (const Body::Output& output : old->outputs)
            --uses_.edit(output.variable).asOutput;
    }
    if (body) {
        for (const Body::Output& output : body->outputs)
            ++uses_.edit(output.variable).asOutput;
    }
    lastBody_ = std::max(lastBody_, static_cast<uint32_t>(id));
    if (change != nullptr && (old || body))
        change->bodies.push_back({std::move(old), std::move(body)});
}

template <class Item>
void Graph::replay(const std::vector<Change::Entry<Item>>& entries, bool forwards)
{
    for (size_t i = 0; i < entries.size(); ++i) {
        const Change::Entry<Item>& entry = entries[forwards ? i : entries.size() - 1 - i];
        set((entry.before ? entry.before : entry.after)->id, forwards ? entry.after : entry.before, nullptr);
    }
}

void Graph::redo(const Change& change)
{
    replay(change.nodes, true);
    replay(change.variables, true);
    replay(change.bodies, true);
}

void Graph::undo(const Change& change)
{
    replay(change.nodes, false);
    replay(change.variables, false);
    replay(change.bodies, false);
}

std::string labelOf(const Node& node)
{
    if (!node.name.empty())
        return printable(node.name);
    // Readers number the main graph's nodes first, so this is the index that `edit` takes.
    const NodeId source = node.origin.empty() ? node.id : node.origin.front();
    return fmt::format("#{}", static_cast<uint32_t>(source) - 1);
}

std::string placeOf(const Node& node)
{
    return fmt::format("node {} ({})", node.name.empty() ? labelOf(node) : quote(node.name), printable(node.op.name()));
}

} // namespace axiscope
