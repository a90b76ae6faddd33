#include "core/compare/matching/execution.h"

#include "core/ir/sequence_info.h"
#include "core/ir/source_operator.h"
#include "core/support/text.h"

#include <unordered_set>

namespace axiscope::compare {

Execution::Execution(Graph graph, Supplier supplier, Progress progress, TrialChanges changes, int64_t budgetBytes)
    : graph_(std::move(graph)),
      supplier_(std::move(supplier)),
      room_(budgetBytes),
      progress_(std::move(progress)),
      changes_(std::move(changes))
{
}

Execution::Supplier Execution::supplying(Values values)
{
    return [values = std::move(values)](VariableId id) {
        const auto found = values.find(id);
        return found == values.end() ? Tensor() : found->second;
    };
}

Tensor Execution::valueOf(VariableId variable)
{
    // A stack of its own, since graphs are thousands of nodes deep. It holds the operands, which may leave the cache.
    struct Visit {
        VariableId wanted;
        const Node* node;
        TrialChange change;
        std::vector<Tensor> inputs;
    };
    std::vector<Visit> stack;
    std::unordered_set<NodeId> visiting;
    const auto visit = [&](VariableId wanted) {
        const Node* node = graph_.producer(wanted);
        if (node == nullptr)
            fail("Nothing gives {} a value.", quote(graph_.variable(wanted).name));
        if (!visiting.insert(node->id).second)
            throw Diagnostic("It depends on its own result.").at(placeOf(*node));
        stack.push_back({wanted, node, changeOf(node->id), {}});
    };
    if (Tensor value = known(variable); value.isPresent())
        return value;
    for (visit(variable);;) {
        Visit& top = stack.back();
        if (top.inputs.size() < top.change.operands.size()) {
            const TrialChange::Operand& operand = top.change.operands[top.inputs.size()];
            Tensor value = operand.variable == VariableId::None ? operand.constant : known(operand.variable);
            if (value.isPresent() || operand.variable == VariableId::None)
                top.inputs.push_back(std::move(value));
            else
                visit(operand.variable);
            continue;
        }
        const std::vector<Tensor> results = evaluate(*top.node, top.change, std::move(top.inputs));
        Tensor wanted;
        for (size_t i = 0; i < results.size(); ++i) {
            const VariableId output = top.node->outputs[i];
            if (output == top.wanted)
                wanted = results[i];
            if (output == top.wanted || (output != VariableId::None && !known(output).isPresent()))
                keep(output, results[i]);
        }
        visiting.erase(top.node->id);
        stack.pop_back();
        if (stack.empty())
            return wanted;
        stack.back().inputs.push_back(std::move(wanted));
    }
}

Tensor Execution::tryValueOf(VariableId variable)
{
    try {
        Tensor value = valueOf(variable);
        return holdsItems(value.type()) ? Tensor() : value;
    } catch (const Diagnostic&) {
        return {};
    }
}

Tensor Execution::valueOf(const TrialChange::Operand& operand)
{
    return applied(operand.steps, operand.variable == VariableId::None ? operand.constant : valueOf(operand.variable));
}

void Execution::keep(VariableId variable, Tensor value)
{
    forget(variable);
    room_ -= value.byteCount();
    kept_.emplace_front(variable, std::move(value));
    places_[variable] = kept_.begin();
    while (room_ < 0 && kept_.size() > 16)
        forget(kept_.back().first);
}

void Execution::forget(VariableId variable)
{
    if (const auto place = places_.extract(variable)) {
        room_ += place.mapped()->second.byteCount();
        kept_.erase(place.mapped());
    }
}

TrialChange Execution::changeOf(NodeId node) const
{
    const auto found = changes_.find(node);
    return found == changes_.end() ? TrialChange::of(graph_.node(node)) : found->second;
}

Tensor Execution::known(VariableId variable)
{
    if (const auto place = places_.find(variable); place != places_.end()) {
        kept_.splice(kept_.begin(), kept_, place->second);
        return place->second->second;
    }
    const Tensor* constant = graph_.constant(variable);
    return constant != nullptr ? *constant : supplier_(variable);
}

Tensor Execution::applied(std::span<const TrialChange::Step> steps, Tensor value)
{
    for (const TrialChange::Step& step : steps) {
        std::vector<Tensor> inputs{std::move(value)};
        for (const TrialChange::Operand& operand : step.operands)
            inputs.push_back(valueOf(operand));
        inputs.insert(inputs.end(), step.constants.begin(), step.constants.end());
        Values given;
        for (size_t i = 0; step.excerpt && i < inputs.size(); ++i)
            given[step.excerpt->inputs[i]] = inputs[i];
        value =
            step.excerpt
                ? Execution(step.excerpt->graph, supplying(std::move(given)), progress_).valueOf(step.excerpt->result)
                : step.op.evaluate(inputs, 1, progress_).front();
    }
    return value;
}

std::vector<Tensor> Execution::evaluate(const Node& node, const TrialChange& change, std::vector<Tensor> inputs)
{
    progress_.check();
    try {
        if (change.op.is<SourceOperator>() && node.problem)
            throw Diagnostic(node.problem->cause, node.problem->remedy);
        for (size_t i = 0; i < inputs.size(); ++i)
            inputs[i] = applied(change.operands[i].steps, std::move(inputs[i]));
        std::vector<Tensor> results =
            Interpreter(graph_, progress_).withSeed(std::nullopt).evaluate(node, change.op, inputs);
        for (const TrialChange::Step& step : change.steps)
            results[step.result] = applied({&step, 1}, std::move(results[step.result]));
        return results;
    } catch (Diagnostic& diagnostic) {
        diagnostic.at(placeOf(node));
        throw;
    }
}

} // namespace axiscope::compare
