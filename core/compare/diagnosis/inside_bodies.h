#pragma once

#include "core/compare/diagnosis/examination.h"

namespace axiscope::compare {

/// Where `examine` left a fault unexplained, writes the loops and branches out as they ran and examines again. If that
/// tells more, its faults and matches take the place of the first ones. What every trip repeats is reported once.
void examineInsideBodies(ValueMatcher& matcher, const Values& inputsOfA, const Values& inputsOfB,
                         std::vector<Fault>& faults, Comparison& comparison);

} // namespace axiscope::compare
