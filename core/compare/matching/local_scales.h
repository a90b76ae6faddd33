#pragma once

#include "core/compare/matching/compared_model.h"
#include "core/compare/matching/execution.h"

namespace axiscope::compare {

/// For each element of a result, the size beside which its error is judged, so that scores are not judged beside the
/// boxes that share their tensor. It follows from the operands, since a value that is small by cancellation is no more
/// exact for that. Absent where one size does for all.
Tensor localScalesOf(const ComparedModel& model, Execution& execution, VariableId variable);

} // namespace axiscope::compare
