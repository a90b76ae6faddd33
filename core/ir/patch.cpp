#include "core/ir/patch.h"

#include "core/ir/sweeper.h"

namespace axiscope {
namespace {

template <class Items>
void putAll(Graph& graph, Items& items, Change& change)
{
    for (auto& item : items)
        graph.put(std::move(item), &change);
}

void redirectReaders(Graph& graph, VariableId old, VariableId with, Change& change)
{
    while (!graph.readers(old).empty()) {
        Node reader = graph.node(graph.readers(old).back());
        std::ranges::replace(reader.inputs, old, with);
        graph.put(std::move(reader), &change);
    }
    if (!graph.isOutput(old))
        return;
    Body body = graph.body(graph.variable(old).body);
    for (Body::Output& output : body.outputs) {
        if (output.variable == old)
            output = {output.name, with, output.declared ? output.declared : graph.variable(old).declared};
    }
    graph.put(std::move(body), &change);
}

void addOrigins(Graph& graph, Node node, const std::vector<NodeId>& origins, Change& change)
{
    std::vector<NodeId> both;
    std::ranges::set_union(node.origin, origins, std::back_inserter(both));
    if (both.size() > mostOrigins || both == node.origin)
        return;
    node.origin = std::move(both);
    graph.put(std::move(node), &change);
}

} // namespace

TensorInfos inferOrExplain(const Operator& op, const Operands& in, std::shared_ptr<const Problem>& problem)
{
    try {
        return op.infer(in);
    } catch (const Diagnostic& diagnostic) {
        problem =
            std::make_shared<const Problem>(Problem{Problem::Kind::Invalid, diagnostic.cause(), diagnostic.remedy()});
        return op.typesOnly(in);
    }
}

Patch::Patch(const Graph& graph, BodyId body)
    : graph_(&graph), body_(body), firstNode_(graph.nodeIdLimit()), firstVariable_(graph.variableIdLimit())
{
}

Patch::Patch(const Graph& graph, const Node& anchor, std::string reason) : Patch(graph, anchor.body)
{
    anchor_ = &anchor;
    reason_ = std::move(reason);
    absorb(anchor, true);
}

Variable& Patch::newVariable()
{
    const auto id = static_cast<VariableId>(firstVariable_ + variables_.size());
    Variable& variable = variables_.emplace_back();
    variable.id = id;
    variable.body = body_;
    return variable;
}

TensorInfos Patch::infer(Node& node, size_t outputCount) const
{
    Operands in = node.bodies.empty() ? Operands() : graph_->operands({.bodies = node.bodies});
    in.outputCount = outputCount;
    in.inputs.reserve(node.inputs.size());
    for (const VariableId input : node.inputs)
        in.inputs.push_back(input == VariableId::None ? nullptr : &info(input));
    node.problem = nullptr;
    return inferOrExplain(node.op, in, node.problem);
}

VariableIds Patch::add(const Operator& op, VariableIds inputs, size_t outputCount, std::vector<BodyId> bodies)
{
    while (!inputs.empty() && inputs.back() == VariableId::None)
        inputs.pop_back();
    Node node;
    node.id = static_cast<NodeId>(firstNode_ + nodes_.size());
    node.body = body_;
    node.op = op;
    node.bodies = std::move(bodies);
    node.inputs = std::move(inputs);
    for (TensorInfo& output : infer(node, outputCount)) {
        Variable& variable = newVariable();
        variable.producer = node.id;
        variable.info = std::move(output);
        node.outputs.push_back(variable.id);
    }
    return nodes_.emplace_back(std::move(node)).outputs;
}

VariableIds Patch::addAs(const Node& model, const Operator& op, VariableIds inputs, size_t outputCount)
{
    VariableIds outputs = add(op, std::move(inputs), outputCount);
    nodes_.back().name = model.name;
    nodes_.back().origin = model.origin;
    return outputs;
}

VariableIds Patch::copy(const Node& node, VariableIds inputs)
{
    Node twin = node;
    twin.id = static_cast<NodeId>(firstNode_ + nodes_.size());
    twin.body = body_;
    twin.inputs = std::move(inputs);
    for (VariableId& output : twin.outputs) {
        if (output == VariableId::None)
            continue;
        Variable& variable = newVariable();
        const VariableId id = variable.id;
        variable = graph_->variable(output);
        variable.id = output = id;
        variable.body = body_;
        variable.producer = twin.id;
    }
    return nodes_.emplace_back(std::move(twin)).outputs;
}

VariableId Patch::constant(const Tensor& value, std::string name)
{
    Variable& variable = newVariable();
    variable.name = std::move(name);
    variable.isConstant = true;
    variable.info = TensorInfo::of(value);
    return variable.id;
}

const Variable& Patch::variable(VariableId id) const
{
    if (id == VariableId::None)
        fail("A required input is missing.");
    return isNew(id) ? variables_[static_cast<size_t>(id) - firstVariable_] : graph_->variable(id);
}

void Patch::replace(VariableId old, VariableId with)
{
    if (old != VariableId::None)
        replacements_.push_back({old, with});
}

void Patch::change(Node node)
{
    const auto id = static_cast<size_t>(node.id);
    if (id < firstNode_)
        return changedNodes_.push_back(std::move(node));
    const std::span<Node> affected = std::span(nodes_).subspan(id - firstNode_);
    affected.front() = std::move(node);
    for (Node& added : affected) {
        TensorInfos outputs = infer(added, added.outputs.size());
        for (size_t i = 0; i < added.outputs.size(); ++i) {
            if (added.outputs[i] != VariableId::None)
                addedVariable(added.outputs[i]).info = std::move(outputs[i]);
        }
    }
}

VariableId Patch::addOutput(const Node& producer, TensorInfo info, std::string name)
{
    Variable& variable = newVariable();
    variable.name = std::move(name);
    variable.producer = producer.id;
    variable.info = std::move(info);
    return variable.id;
}

Node Patch::takeBackLast()
{
    Node last = std::move(nodes_.back());
    nodes_.pop_back();
    assert(variables_.back().producer == last.id);
    variables_.resize(variables_.size() - last.outputs.size());
    return last;
}

void Patch::nameAdditions(const std::function<std::string(std::string_view)>& nameFor)
{
    for (Node& node : nodes_) {
        node.name = nameFor(node.op.name());
        node.origin = {node.id};
    }
    for (Variable& variable : variables_) {
        const auto producer = static_cast<size_t>(variable.producer);
        variable.name = producer >= firstNode_ ? nodes_[producer - firstNode_].name
                                               : nameFor(variable.name.empty() ? "constant" : variable.name);
    }
}

void Patch::absorb(const Node& node, bool inheritName)
{
    std::vector<NodeId> merged;
    std::ranges::set_union(origin_, node.origin, std::back_inserter(merged));
    origin_ = std::move(merged);
    absorbed_.push_back(node.id);
    subjects_.insert(inheritName ? subjects_.begin() : subjects_.end(), labelOf(node));
    if (inheritName)
        name_ = node.name;
}

std::shared_ptr<const Problem> Patch::problem() const
{
    const auto broken = std::ranges::find_if(nodes_, [](const Node& node) { return node.problem != nullptr; });
    return broken == nodes_.end() ? nullptr : broken->problem;
}

void Patch::takeOverIds(const Graph& graph)
{
    const bool broken = problem() != nullptr;
    for (const Replacement& replacement : replacements_) {
        const VariableId fresh = replacement.with;
        if (!isNew(fresh))
            continue;
        const Variable& old = graph.variable(replacement.old);
        Variable& heir = addedVariable(fresh);
        heir.id = old.id;
        heir.name = old.name;
        heir.declared = old.declared;
        heir.declaredOrder = old.declaredOrder;
        if (!broken)
            heir.info = heir.info.completedBy(old.info);
        for (std::vector<Node>* nodes : {&nodes_, &changedNodes_}) {
            for (Node& node : *nodes) {
                std::ranges::replace(node.inputs, fresh, old.id);
                std::ranges::replace(node.outputs, fresh, old.id);
            }
        }
        for (Replacement& other : replacements_)
            other.with = other.with == fresh ? old.id : other.with;
    }
}

void Patch::nameNodes()
{
    const auto principal =
        std::ranges::max_element(nodes_, {}, [](const Node& node) { return node.op.signature().category; });
    for (Node& node : nodes_) {
        if (!node.origin.empty())
            continue;
        node.name = name_.empty() || &node == &*principal ? name_ : fmt::format("{}/{}", name_, node.op.name());
        node.origin = origin_.empty() ? std::vector{node.id} : origin_;
    }
}

std::vector<NodeId> patchNode(Graph& graph, NodeId id, const NodeRewrite& rewrite)
{
    const Node* node = graph.find(id);
    std::optional<Patch> patch = node == nullptr ? std::nullopt : rewrite(graph, *node);
    return patch ? std::move(*patch).applyTo(graph).added : std::vector<NodeId>();
}

Graph withEachPatched(Graph graph, const NodeRewrite& rewrite)
{
    Graph(graph).forEachNode([&](const Node& node) { patchNode(graph, node.id, rewrite); });
    return graph;
}

Patch::Result Patch::applyTo(Graph& graph) &&
{
    assert(graph.nodeIdLimit() == firstNode_ && graph.variableIdLimit() == firstVariable_);
    Result result;
    Change& change = result.change;
    for (const Replacement& replacement : replacements_)
        removals_.push_back(graph.variable(replacement.old).producer);
    takeOverIds(graph);

    nameNodes();
    putAll(graph, variables_, change);
    for (Node& node : nodes_) {
        result.added.push_back(node.id);
        for (const BodyId adopted : node.bodies) {
            Body body = graph.body(adopted);
            body.owner = node.id;
            graph.put(std::move(body), &change);
        }
        graph.put(std::move(node), &change);
    }
    putAll(graph, changedVariables_, change);
    putAll(graph, changedNodes_, change);
    putAll(graph, changedBodies_, change);
    for (const Replacement& replacement : replacements_) {
        if (replacement.with != replacement.old)
            redirectReaders(graph, replacement.old, replacement.with, change);
    }

    if (credited_ != NodeId::None)
        addOrigins(graph, graph.node(credited_), origin_, change);

    Sweeper sweeper(graph, change);
    for (const Replacement& replacement : replacements_) {
        if (replacement.with != replacement.old)
            sweeper.release(replacement.old);
    }
    for (const NodeId id : removals_)
        sweeper.removeIfUnread(id);
    for (const VariableId id : removedVariables_) {
        if (!graph.isUsed(id))
            graph.erase(id, &change);
    }
    if (!keepsVariables_)
        sweeper.sweepUpstream();
    result.replacements = std::move(replacements_);
    return result;
}

} // namespace axiscope
