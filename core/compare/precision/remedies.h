#pragma once

#include "core/compare/comparison.h"
#include "core/compare/precision/rounding_figures.h"

namespace axiscope::compare {

/// A rounding whose undoing is needed to cure the outputs.
struct Culprit {
    RoundingPlace place;
    /// On the sample that showed it.
    RoundingFigures figures;
    /// Its lowest and its highest value on all samples.
    std::pair<double, double> seen;
};

/// Changes to `model.asGiven()`, and what they come to as a sentence.
struct Remedy {
    TrialChanges changes;
    std::string description;
};
/// Leaves the culprits in float32. With `requantizes`, weights that share a scale get one for each filter instead, and
/// with `fitsRanges` too, results get a range that holds the values that were seen.
Remedy remedyFor(const ComparedModel& model, const std::vector<Culprit>& culprits, bool requantizes, bool fitsRanges);

/// The nodes that a quantizer or a converter must leave alone for that. It knows them by their names in A, the model
/// that it is given.
std::vector<std::string> nodesToKeepInFloat(const ComparedModel& model, const std::vector<Culprit>& culprits,
                                            const Comparison& comparison);

} // namespace axiscope::compare
