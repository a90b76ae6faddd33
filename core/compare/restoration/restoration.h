#pragma once

#include "core/compare/matching/compared_model.h"
#include "core/compare/matching/exact_graph.h"

// What a quantizer or a converter lost of one model, and the other model still has.
namespace axiscope::compare {

/// Gives rounded weights the values of the other model's, where each is what rounding makes of its counterpart. Those
/// may be arranged otherwise, or have a normalization still to be folded in.
void restoreWeights(ExactGraph& model, ExactGraph& other, const Progress& progress);
/// Fills in `room` for the weights that are left.
void allowForSteps(ExactGraph& model);
/// Quantizers drop a ReLU or a clip whose bounds contain the range. This puts back those that the other model has.
void restoreActivations(ExactGraph& model, const ComparedModel& given, const ExactGraph& other,
                        const ComparedModel& givenOther);

} // namespace axiscope::compare
