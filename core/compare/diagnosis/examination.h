#pragma once

#include "core/compare/diagnosis/diagnosis.h"

namespace axiscope::compare {

/// The relative error that an output of B may have in a run of its own.
double outputTolerance(const ComparedModel& b, VariableId output, double coarsenessOfA, std::optional<double> stated);

/// Diagnoses B on one set of inputs, and then runs it as it is. Fills the matches, the limits and the verdict; and
/// the outputs' errors, for which `comparison.outputs` must list the matcher's goals.
std::vector<Fault> examine(ValueMatcher& matcher, const Values& inputsOfB, Comparison& comparison);

} // namespace axiscope::compare
