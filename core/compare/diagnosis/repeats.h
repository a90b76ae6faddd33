#pragma once

#include "core/compare/comparison.h"

namespace axiscope::compare {

/// What is the same for one cause in many layers: the explanation without its names.
std::string patternOf(const Difference& difference);
/// Makes one entry of the differences that have one pattern, at the place of the first.
void mergeRepeats(Comparison& comparison);

} // namespace axiscope::compare
