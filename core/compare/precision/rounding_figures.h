#pragma once

#include "core/compare/precision/noise_trials.h"

#include <cmath>

namespace axiscope::compare {

/// What one rounding did, on one set of inputs or on several.
struct RoundingFigures {
    /// Of the place's result, with this rounding alone and with all.
    SignalAndNoise own;
    SignalAndNoise total;
    /// Of the values that are rounded: whole, and for each channel or filter.
    SignalAndNoise whole;
    std::vector<SignalAndNoise> channels;
    /// The axis of those. For weights it is known only where a layer reads them as they are.
    std::optional<size_t> channelAxis;
    int64_t count = 0;
    int64_t clipped = 0;
    /// These leave out the cells that a mask hides.
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    /// For a quantization: the reals that it can hold, and which of its numbers occur.
    std::pair<double, double> range;
    std::vector<bool> levels;
    bool isMask = false;

    void add(const RoundingFigures& other);
    /// The mean ratio of noise to signal, in which a small channel counts as much as a large one.
    double channelNoise() const;
};

/// For each place. `rounded` is the run with all of them.
std::vector<RoundingFigures> figuresOf(NoiseTrials& trials, Execution& rounded, const Progress& progress);

/// The noise that each place alone makes in the outputs. With fewer `runs` than places, neighbours are run together,
/// and share the result by their own noise.
std::vector<double> outputNoiseOf(NoiseTrials& trials, const std::vector<RoundingFigures>& figures, size_t runs,
                                  const Progress& progress);

} // namespace axiscope::compare
