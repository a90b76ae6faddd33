#include "core/compare/matching/unrolling.h"

#include "core/builder/inliner.h"
#include "core/ops/reshape.h"

namespace axiscope::compare {
namespace {

/// Computes the variables of a patch that is still growing, running only the nodes that they need.
class PatchValues {
public:
    PatchValues(const Patch& patch, Execution& outside, const Progress& progress)
        : patch_(patch), outside_(outside), interpreter_(patch.graph(), progress)
    {
    }

    Tensor of(VariableId variable)
    {
        std::set<NodeId> needed;
        for (VariableIds open{variable}; !open.empty();) {
            const VariableId id = open.back();
            open.pop_back();
            if (!isComputedHere(id) || values_.contains(id) || !needed.insert(patch_.variable(id).producer).second)
                continue;
            std::ranges::copy(added(patch_.variable(id).producer).inputs, std::back_inserter(open));
        }
        for (const NodeId id : needed) {
            const Node& node = added(id);
            std::vector<Tensor> inputs;
            for (const VariableId input : node.inputs)
                inputs.push_back(known(input));
            const std::vector<Tensor> results = interpreter_.evaluate(node, node.op, inputs);
            for (size_t i = 0; i < node.outputs.size(); ++i)
                values_[node.outputs[i]] = results[i];
        }
        return known(variable);
    }

private:
    bool isComputedHere(VariableId id) const
    {
        return id != VariableId::None && patch_.graph().find(id) == nullptr && !patch_.variable(id).isConstant;
    }
    const Node& added(NodeId id) const
    {
        return patch_.addedNodes()[static_cast<size_t>(id) - patch_.graph().nodeIdLimit()];
    }
    Tensor known(VariableId id)
    {
        if (id == VariableId::None)
            return {};
        return isComputedHere(id)               ? values_.at(id)
               : patch_.variable(id).isConstant ? patch_.info(id).value
                                                : outside_.valueOf(id);
    }

    const Patch& patch_;
    Execution& outside_;
    Interpreter interpreter_;
    Values values_;
};

using Visitor = std::function<void(VariableId&)>;

void forEachRead(std::vector<TrialChange::Step>& steps, const Visitor& visit);

void forEachRead(std::vector<TrialChange::Operand>& operands, const Visitor& visit)
{
    for (TrialChange::Operand& operand : operands) {
        if (operand.variable != VariableId::None)
            visit(operand.variable);
        forEachRead(operand.steps, visit);
    }
}

void forEachRead(std::vector<TrialChange::Step>& steps, const Visitor& visit)
{
    for (TrialChange::Step& step : steps)
        forEachRead(step.operands, visit);
}

} // namespace

void forEachRead(TrialChange& change, const Visitor& visit)
{
    forEachRead(change.operands, visit);
    forEachRead(change.steps, visit);
}

Unrolling::Unrolling(const Graph& graph, const std::vector<NodeId>& owners, Execution& execution,
                     const Progress& progress)
    : original_(graph), unrolled_(graph)
{
    for (const NodeId id : owners) {
        try {
            unroll(original_.node(id), execution, progress);
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
            // The owner stays, and is judged as a whole.
        }
    }
}

std::optional<size_t> Unrolling::tripsOf(NodeId owner) const
{
    return trips_.contains(owner) ? std::optional(trips_.at(owner)) : std::nullopt;
}

NodeId Unrolling::originalOf(NodeId node) const
{
    return copies_.contains(node) ? copies_.at(node).original : wiring_.contains(node) ? wiring_.at(node) : node;
}

VariableId Unrolling::originalOf(VariableId variable) const
{
    return originals_.contains(variable) ? originals_.at(variable) : variable;
}

TrialChanges Unrolling::inOriginal(const TrialChanges& changes) const
{
    TrialChanges result;
    for (auto [id, change] : changes) {
        bool fits = !wiring_.contains(id);
        const auto copy = copies_.find(id);
        forEachRead(change, [&, &inputs = unrolled_.node(id).inputs](VariableId& read) {
            if (copy == copies_.end()) {
                fits = fits && original_.find(read) != nullptr;
                return;
            }
            // One variable may be two of a body's inputs, so the node's own position decides first.
            const Renaming& renaming = renamings_[copy->second.renaming];
            const auto own = std::ranges::find(inputs, read);
            const auto other = std::ranges::find(renaming, read, &Renaming::value_type::second);
            if (own != inputs.end())
                read = original_.node(copy->second.original).input(static_cast<size_t>(own - inputs.begin()));
            else if (other != renaming.end())
                read = other->first;
            else
                fits = false;
        });
        if (fits)
            result.try_emplace(originalOf(id), std::move(change));
    }
    return result;
}

TrialChanges Unrolling::inEveryRun(const TrialChanges& changes) const
{
    const TrialChanges originals = inOriginal(changes);
    TrialChanges result = changes;
    for (const auto& [id, copy] : copies_) {
        if (!originals.contains(copy.original))
            continue;
        TrialChange change = originals.at(copy.original);
        const Renaming& renaming = renamings_[copy.renaming];
        forEachRead(change, [&](VariableId& read) { read = renaming.contains(read) ? renaming.at(read) : read; });
        result.try_emplace(id, std::move(change));
    }
    return result;
}

void Unrolling::unroll(const Node& owner, Execution& execution, const Progress& progress)
{
    Patch patch(unrolled_, owner, {});
    PatchValues values(patch, execution, progress);
    Inliner inliner(patch, [&](VariableId id) { return values.of(id); });
    const VariableIds results = inliner.unrolled(owner, owner.inputs);
    if (inliner.runs().empty())
        return;
    // An identity takes over each output's id, so that the copies keep theirs.
    for (size_t i = 0; i < owner.outputs.size(); ++i)
        patch.replace(owner.outputs[i], patch.add(ops::Identity(), {results[i]}));
    for (const Node& added : patch.addedNodes())
        wiring_[added.id] = owner.id;
    for (const Inliner::Run& run : inliner.runs()) {
        trips_[owner.id] += original_.body(run.body).owner == owner.id ? 1 : 0;
        for (const auto& [node, copy] : run.nodes) {
            wiring_.erase(copy);
            copies_[copy] = {node, renamings_.size()};
        }
        for (const auto& [variable, copy] : run.variables) {
            const Variable& known = original_.variable(variable);
            if (known.isConstant || run.nodes.contains(known.producer))
                originals_[copy] = variable;
        }
        renamings_.push_back(run.variables);
    }
    patch.keepVariables();
    std::move(patch).applyTo(unrolled_);
}

} // namespace axiscope::compare
