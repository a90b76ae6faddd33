#include "core/edits/trial_change.h"

#include "core/ir/traversal.h"
#include "core/targets/source_graph_editor.h"

namespace axiscope {
namespace {

Term termOf(Patch& patch, const TrialChange::Operand& operand);

Term copyOf(const Excerpt& excerpt, const Term& first, const std::vector<Operand>& others)
{
    Patch& patch = first.patch();
    std::map<VariableId, VariableId> copies;
    for (size_t i = 0; i < excerpt.inputs.size(); ++i)
        copies[excerpt.inputs[i]] = (i == 0 ? first : others[i - 1].in(patch)).id();
    copies[VariableId::None] = VariableId::None;
    const auto copied = [&](VariableId id) {
        return copies.contains(id) ? copies[id] : copies[id] = patch.constant(excerpt.graph.info(id).value);
    };
    for (const NodeId id : excerpt.nodes()) {
        const Node& node = excerpt.graph.node(id);
        VariableIds inputs;
        std::ranges::transform(node.inputs, std::back_inserter(inputs), copied);
        const VariableIds outputs = patch.add(node.op, inputs, node.outputs.size(), node.bodies);
        for (size_t i = 0; i < outputs.size(); ++i)
            copies.try_emplace(node.outputs[i], outputs[i]);
    }
    return {patch, copied(excerpt.result)};
}

Term afterSteps(Term value, std::span<const TrialChange::Step> steps)
{
    Patch& patch = value.patch();
    for (const TrialChange::Step& step : steps) {
        std::vector<Operand> others;
        for (const TrialChange::Operand& operand : step.operands)
            others.emplace_back(termOf(patch, operand));
        for (const Tensor& constant : step.constants)
            others.emplace_back(constant.isPresent() ? patch.constant(constant) : VariableId::None);
        value = step.excerpt ? copyOf(*step.excerpt, value, others) : value.then(step.op, others);
    }
    return value;
}

Term termOf(Patch& patch, const TrialChange::Operand& operand)
{
    return afterSteps({patch, operand.constant.isPresent() ? patch.constant(operand.constant) : operand.variable},
                      operand.steps);
}

/// Returns the copy's id. Its owner is yet to be added.
BodyId copyBodyInto(Graph& into, const Graph& from, BodyId id, NodeId origin)
{
    Body body = from.body(id);
    body.id = into.newBodyId();
    into.put(Body{body.id});
    std::map<VariableId, VariableId> copies{{VariableId::None, VariableId::None}};
    const auto copy = [&](VariableId& variable, NodeId producer = NodeId::None) {
        if (!copies.contains(variable)) {
            Variable twin = from.variable(variable);
            twin.id = copies[variable] = into.newVariableId();
            twin.body = body.id;
            twin.producer = producer;
            into.put(std::move(twin));
        }
        variable = copies[variable];
    };
    std::ranges::for_each(body.inputs, copy);
    for (const NodeId original : schedule(from, id).nodes) {
        Node node = from.node(original);
        node.id = into.newNodeId();
        node.body = body.id;
        node.origin = {origin};
        std::ranges::for_each(node.inputs, copy);
        for (VariableId& output : node.outputs)
            copy(output, node.id);
        for (BodyId& inner : node.bodies) {
            Body owned = into.body(inner = copyBodyInto(into, from, inner, origin));
            owned.owner = node.id;
            into.put(std::move(owned));
        }
        into.put(std::move(node));
    }
    for (Body::Output& output : body.outputs)
        copy(output.variable);
    into.put(body);
    return body.id;
}

/// A patch can't add bodies, so those of the excerpts' loops and branches go into the graph beforehand.
void copyBodiesInto(Graph& graph, std::vector<TrialChange::Step>& steps, NodeId origin)
{
    for (TrialChange::Step& step : steps) {
        for (TrialChange::Operand& operand : step.operands)
            copyBodiesInto(graph, operand.steps, origin);
        if (!step.excerpt)
            continue;
        Excerpt excerpt = *step.excerpt;
        for (const NodeId id : step.excerpt->nodes()) {
            Node node = excerpt.graph.node(id);
            for (BodyId& body : node.bodies)
                body = copyBodyInto(graph, step.excerpt->graph, body, origin);
            excerpt.graph.put(std::move(node));
        }
        step.excerpt = std::make_shared<const Excerpt>(std::move(excerpt));
    }
}

bool addsBodies(const std::vector<TrialChange::Step>& steps);

bool operandAddsBodies(const TrialChange::Operand& operand)
{
    return addsBodies(operand.steps);
}

bool addsBodies(const std::vector<TrialChange::Step>& steps)
{
    return std::ranges::any_of(steps, [](const TrialChange::Step& step) {
        const auto hasBodies = [&](NodeId id) { return !step.excerpt->graph.node(id).bodies.empty(); };
        return (step.excerpt && std::ranges::any_of(step.excerpt->nodes(), hasBodies)) ||
               std::ranges::any_of(step.operands, operandAddsBodies);
    });
}

} // namespace

std::vector<NodeId> Excerpt::nodes() const
{
    return nodesNeededFor(graph, {result}, [&](VariableId id) { return std::ranges::count(inputs, id) > 0; });
}

TrialChange TrialChange::of(const Node& node)
{
    TrialChange change{node.op};
    for (const VariableId input : node.inputs)
        change.operands.push_back({input});
    return change;
}

bool TrialChange::addsLoopOrBranch() const
{
    return addsBodies(steps) || std::ranges::any_of(operands, operandAddsBodies);
}

void TrialChange::setConstant(size_t index, Tensor value)
{
    operands.resize(std::max(operands.size(), index + 1));
    operands[index] = {VariableId::None, std::move(value), {}};
}

void TrialChange::applyTo(SourceGraphEditor& editor, NodeId id) const
{
    Node node = editor.node(id);
    Patch patch = editor.newPatch(node.body);
    node.op = op;
    node.inputs.clear();
    for (const Operand& operand : operands)
        node.inputs.push_back(termOf(patch, operand).id());
    for (; keepsOneResult && node.outputs.size() > 1; node.outputs.pop_back()) {
        if (node.outputs.back() != VariableId::None)
            patch.remove(node.outputs.back());
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
        std::vector<Step> own = steps;
        std::erase_if(own, [&](const Step& step) { return step.result != i; });
        if (own.empty())
            continue;
        const VariableId result = std::exchange(node.outputs[i], patch.addOutput(node, {}, "raw"));
        patch.replace(result, afterSteps({patch, node.outputs[i]}, own).id());
    }
    patch.change(std::move(node));
    editor.apply(std::move(patch), id);
}

Graph withTrialChanges(Graph graph, TrialChanges changes)
{
    for (auto& [id, change] : changes) {
        const NodeId origin = graph.node(id).origin.front();
        copyBodiesInto(graph, change.steps, origin);
        for (TrialChange::Operand& operand : change.operands)
            copyBodiesInto(graph, operand.steps, origin);
    }
    SourceGraphEditor editor(std::move(graph));
    for (const auto& [id, change] : changes)
        change.applyTo(editor, id);
    return editor.graph();
}

Graph withoutReplacedNodes(Graph changed, const Graph& original)
{
    Patch patch(changed, BodyId::Main);
    const std::vector<NodeId> needed = nodesNeededFor(original, outputVariables(original.body()));
    for (const NodeId id : needed) {
        if (const Node* node = changed.find(id))
            patch.remove(*node);
    }
    std::move(patch).applyTo(changed);
    return changed;
}

} // namespace axiscope
