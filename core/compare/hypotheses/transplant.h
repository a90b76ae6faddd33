#pragma once

#include "core/compare/hypotheses/tracing.h"

namespace axiscope::compare {

/// A's nodes in place of B's, from the last variables that both models have up to a departure.
struct Transplant {
    Departure departure;
    /// The one node that changes.
    NodeId node = NodeId::None;
    TrialChange change;
    /// The variables of A that its part starts from, each with the one of B that has its values.
    std::vector<std::pair<VariableId, VariableId>> starts;
    /// In a sequence that can be run. B's is empty where it only lacks something, and A's where B has too much.
    std::vector<NodeId> partA;
    std::vector<NodeId> partB;
};

/// Empty where either part is too large. `changes` are those that it is to include.
std::optional<Transplant> transplantAt(ValueMatcher& matcher, const Departure& departure, const TrialChanges& changes);

} // namespace axiscope::compare
