#pragma once

#include "core/compare/diagnosis/diagnosis.h"

namespace axiscope::compare {

/// Nobody knows what share of the work a node does that can't run, in either model. So what looks like a fault beside
/// it is none: this keeps only the faults with a match on both sides, and names the others among the limits.
void dropFaultsBesideObstacles(ValueMatcher& matcher, std::vector<Fault>& faults, Comparison& comparison);

} // namespace axiscope::compare
