#pragma once

#include "core/edits/trial_change.h"
#include "core/run/interpreter.h"

#include <list>

namespace axiscope::compare {

/// A run of a graph that computes what is asked for. It keeps the latest values that fit its budget, and computes
/// others again. Unlike the interpreter, it ignores the problems that inference found: only actual shapes count.
class Execution {
public:
    /// Gives the variables that are not to be computed, and an absent tensor for the others.
    using Supplier = std::function<Tensor(VariableId)>;

    static constexpr int64_t usualBudgetBytes = 96'000'000;

    Execution(Graph graph, Supplier supplier, Progress progress, TrialChanges changes = {},
              int64_t budgetBytes = usualBudgetBytes);
    static Supplier supplying(Values values);

    Tensor valueOf(VariableId variable);
    /// Absent where `valueOf` would throw a diagnostic.
    Tensor tryValueOf(VariableId variable);
    /// As the node's operator receives it.
    Tensor valueOf(const TrialChange::Operand& operand);
    void forget(VariableId variable);

    const TrialChanges& changes() const { return changes_; }
    TrialChange changeOf(NodeId node) const;
    /// The caller forgets the values that this outdates.
    void setChange(NodeId node, TrialChange change) { changes_.insert_or_assign(node, std::move(change)); }

private:
    void keep(VariableId variable, Tensor value);
    Tensor known(VariableId variable);
    Tensor applied(std::span<const TrialChange::Step> steps, Tensor value);
    std::vector<Tensor> evaluate(const Node& node, const TrialChange& change, std::vector<Tensor> inputs);

    Graph graph_;
    Supplier supplier_;
    int64_t room_;
    Progress progress_;
    TrialChanges changes_;
    /// The most recently used first.
    std::list<std::pair<VariableId, Tensor>> kept_;
    std::unordered_map<VariableId, decltype(kept_)::iterator> places_;
};

} // namespace axiscope::compare
