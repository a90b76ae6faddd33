#pragma once

#include "core/compare/hypotheses/transplant.h"

namespace axiscope::compare {

/// Both parts in the operators of their files: `A computes Add(x, Relu(x)), and B computes x, where x is "conv".`
std::string formulasOf(ValueMatcher& matcher, const Transplant& transplant);
/// `the input "ids"` or `the result of "conv"`
std::string describeSource(const Side& side, VariableId variable);

} // namespace axiscope::compare
