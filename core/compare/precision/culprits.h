#pragma once

#include "core/compare/precision/rounding_figures.h"

namespace axiscope::compare {

/// Whether one model's roundings spoil its outputs on one set of inputs, and which do.
struct RoundingJudgement {
    /// The ratio of noise to signal in the outputs: as the model is, and without the culprits.
    double noise = 0;
    double noiseWithout = 0;
    /// The largest relative error without them.
    double errorWithout = 0;
    /// The fewest places whose undoing cures the outputs. Empty if those are healthy.
    NoiseTrials::Places culprits;
};

/// The type with the fewest bits that the model rounds to, or float16.
ElementType coarsestOf(const ComparedModel& model);

/// `rounded` is the run with all roundings. A stated `tolerance` takes the place of what the types explain.
RoundingJudgement judgeRoundings(NoiseTrials& trials, Execution& rounded, const std::vector<RoundingFigures>& figures,
                                 std::optional<double> tolerance, const Progress& progress);

} // namespace axiscope::compare
