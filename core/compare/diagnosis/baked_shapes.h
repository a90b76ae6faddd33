#pragma once

#include "core/compare/diagnosis/confirmation.h"

namespace axiscope::compare {

/// Tracing runs a model once, and may record an open extent as the number that it had then.
struct BakedShape {
    /// The node with that number, and the end of a sentence about it.
    NodeId node = NodeId::None;
    std::string words;

    void explain(const ComparedModel& b, Difference& difference) const;
};

/// Empty unless that is why B's variable lacks its partner's values.
std::optional<BakedShape> findBakedShape(ValueMatcher& matcher, Confirmer& confirmer, VariableId inB,
                                         const Partner& partner);

} // namespace axiscope::compare
