#pragma once

#include "core/compare/hypotheses/transplant.h"

namespace axiscope::compare {

/// Where B's part is a recurrent layer that is written as a loop: the order of the blocks of its weights, one for each
/// gate, with which it gives A's values. Empty if there is none.
Dims gateOrderThatCures(ValueMatcher& matcher, const Transplant& transplant);

} // namespace axiscope::compare
