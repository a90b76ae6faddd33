#pragma once

#include "core/compare/matching/compared_model.h"

namespace axiscope::compare {

/// False only if both have several layers, and the weights of none of B's resemble any of A's.
bool mayShareWeights(const ComparedModel& a, const ComparedModel& b, const Progress& progress);

} // namespace axiscope::compare
