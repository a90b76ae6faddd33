#pragma once

#include "core/compare/matching/execution.h"

namespace axiscope::compare {

/// Visits every variable that the change reads, in its steps too.
void forEachRead(TrialChange& change, const std::function<void(VariableId&)>& visit);

/// A graph with some of its loops and branches written out as they ran, so that their nodes can be judged one by one.
/// Each run of a body gets copies of its nodes and variables.
class Unrolling {
public:
    /// `execution` gives the owners' operands. An owner that can't run, or that would make too many nodes, stays.
    Unrolling(const Graph& graph, const std::vector<NodeId>& owners, Execution& execution, const Progress& progress);

    const Graph& graph() const { return unrolled_; }
    /// How often its bodies ran. Empty for an owner that stayed.
    std::optional<size_t> tripsOf(NodeId owner) const;

    /// What is no copy stands for itself, and what only wires the copies for their owner.
    NodeId originalOf(NodeId node) const;
    VariableId originalOf(VariableId variable) const;
    /// The same changes in the bodies themselves, without those that a body can't state.
    TrialChanges inOriginal(const TrialChanges& changes) const;
    /// The same changes in every run of their bodies.
    TrialChanges inEveryRun(const TrialChanges& changes) const;

private:
    using Renaming = std::map<VariableId, VariableId>;
    struct Copy {
        NodeId original;
        size_t renaming;
    };

    void unroll(const Node& owner, Execution& execution, const Progress& progress);

    Graph original_;
    Graph unrolled_;
    std::map<NodeId, size_t> trips_;
    std::map<NodeId, Copy> copies_;
    std::map<NodeId, NodeId> wiring_;
    Renaming originals_;
    /// For each run of a body, from its variables to their copies.
    std::vector<Renaming> renamings_;
};

} // namespace axiscope::compare
