#pragma once

#include "core/compare/hypotheses/hypothesis.h"

// Where a fault ends: a place after it at which A's values can be fed into B.
namespace axiscope::compare {

struct Crossing {
    /// Of B's node in the neighbourhood's region.
    size_t index;
    VariableId inB;
    NodeId nodeA;
    Partner partner;
};

/// The pairs of variables just after the suspect whose shapes fit, the earliest first.
std::vector<Crossing> crossingsOf(const Neighbourhood& nearby);
/// The depth in A up to which B agrees once it has A's values there. Empty if it doesn't go on to agree at all.
std::optional<size_t> reachAfter(ValueMatcher& matcher, const Crossing& crossing);
/// The first place from which B agrees again, and not only for a step or two of one formula.
std::optional<Crossing> endOfFault(const Neighbourhood& nearby);

/// It moves values or does plain arithmetic, as the steps of a formula that is written out do.
bool isElementary(const Operator& op);

} // namespace axiscope::compare
