#pragma once

#include "core/compare/matching/value_matcher.h"

// Narrows a difference down, from a result that is wrong to the operands that make it so.
namespace axiscope::compare {

/// A variable of B that should have the values of one of A's.
struct Departure {
    VariableId inB = VariableId::None;
    Partner partner;
    /// The operand through which the trace came to it. None where the trace began.
    NodeId reader = NodeId::None;
    size_t operand = 0;
};

/// Goes back through the nodes that both models have, as long as A's operands make B's node give A's result. Gives the
/// places at which the two stop being alike: a few, or nothing if that is `start` itself.
std::vector<Departure> traced(ValueMatcher& matcher, const Departure& start);

/// Whether every reader of B's variable needs A's values, rather than only the one that the trace came through.
bool concernsAllReaders(ValueMatcher& matcher, const Departure& departure);

} // namespace axiscope::compare
