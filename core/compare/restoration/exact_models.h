#pragma once

#include "core/compare/matching/compared_model.h"

namespace axiscope::compare {

/// The two models on their exact graphs, each with what the other can restore of it. One that rounds nothing stays as
/// it is.
std::pair<ComparedModel, ComparedModel> withoutRounding(const ComparedModel& a, const ComparedModel& b,
                                                        const Progress& progress);
/// For another B beside the same A.
ComparedModel withoutRoundingBeside(const ComparedModel& exactA, const ComparedModel& b, const Progress& progress);

/// Changes to a model's exact graph, as changes to `asGiven()`: constants get the file's types, and where a change
/// touches quantized numbers, those become reals.
TrialChanges inOwnTypes(const TrialChanges& changes, const ComparedModel& model);

} // namespace axiscope::compare
