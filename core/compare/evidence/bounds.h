#pragma once

#include "core/compare/matching/side.h"
#include "core/ops/integer_ranges.h"

namespace axiscope::compare {

/// Leaves out NaN, and the huge values of masks.
Interval finiteRangeOf(const Tensor& values);

/// The values that no input can make a variable leave, such as 0 to 1 behind a sigmoid. Infinite where nothing is
/// known.
Interval boundsOf(Side& side, VariableId variable);

} // namespace axiscope::compare
