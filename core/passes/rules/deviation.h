#pragma once

#include "core/passes/rules/polynomial.h"

namespace axiscope::passes {

/// The root of a variance plus epsilon, or of a mean square.
struct Deviation {
    std::vector<const Node*> nodes;
    /// Its reciprocal, in terms of the root's result.
    Polynomial inverse;
    double epsilon = 0;
    size_t axis = 0;
    VariableId x = VariableId::None;
    /// None for a mean square.
    VariableId mean = VariableId::None;
};

/// Empty unless `variable` is such a root, or its reciprocal. Throws where a mean is not over the last axes.
std::optional<Deviation> deviationOf(const Graph& graph, VariableId variable);

} // namespace axiscope::passes
