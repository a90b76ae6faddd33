#pragma once

#include "core/compare/evidence/parts.h"

namespace axiscope::compare {

/// Whether both models compute the part by the same operators, with the same attributes and constants, in all branches
/// and loops too. Where the run's result tells arrangements apart, transposes and reshapes may differ.
bool isSameInBoth(const Part& part, ValueMatcher& matcher);

} // namespace axiscope::compare
