#pragma once

#include "core/compare/comparison.h"
#include "core/compare/hypotheses/hypothesis.h"

namespace axiscope::compare {

/// A difference, with the changes that cure it if any do.
struct Fault {
    Difference difference;
    /// The canonical node at fault, and each node that the cure changes, before and after it.
    NodeId node = NodeId::None;
    TrialChanges before;
    TrialChanges after;
    std::optional<RepairedWindow> window;
    std::optional<Rearrangement> rearrangement;
    /// The difference's edits are the cure itself, and are not to be worked out from `after`.
    bool hasOwnEdits = false;
};

struct Diagnosis {
    /// In B's sequence.
    std::vector<Fault> faults;
    /// The nodes of B that can't run.
    std::vector<Obstacle> obstacles;
    std::vector<std::string> limits;
};

/// Runs the matcher up to its goals. Each fault on the way is explained if a hypothesis or a part of A cures it, and
/// else bridged with A's values, so that its echoes are not reported.
Diagnosis diagnose(ValueMatcher& matcher);

} // namespace axiscope::compare
