#pragma once

#include "core/ir/history.h"
#include "core/run/interpreter.h"

namespace axiscope {

/// Infinite where the shapes or types differ, or one side has a NaN or an infinity that the other lacks.
double largestDifference(const Tensor& a, const Tensor& b);

struct StepCheck {
    /// Empty for a step that could not be checked; `obstacle` then says why.
    std::optional<double> largestDifference;
    /// The difference is more than rounding explains.
    bool changesResults = false;
    std::string obstacle;
};

/// For each step from `first` on, runs the region that it rewrote, before and after, on the values that `inputs` lead
/// to.
std::vector<StepCheck> checkSteps(const History& history, Values inputs, const Progress& progress = {},
                                  size_t first = 0);

} // namespace axiscope
