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
        const VariableIds outputs = patch.add(node.op, inputs, node.outputs.size());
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

Graph withTrialChanges(Graph graph, const TrialChanges& changes)
{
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
