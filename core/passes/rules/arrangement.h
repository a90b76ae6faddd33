#pragma once

#include "core/passes/matching.h"

namespace axiscope::passes {

/// A variable as `source` with its axes moved, times a number, and with each cell along one axis repeated. That is what
/// any chain of transposes, reshapes, expands and scalings before a product may come to. If the variable is
/// empty, its other extents may differ: a reshape can take a computed 0 as "copy".
struct Arrangement {
    VariableId source = VariableId::None;
    /// Axis `i` of the variable is axis `from[i]` of the source.
    Dims from;
    double factor = 1;
    int64_t repeats = 1;
    /// An axis of the variable.
    size_t repeatedAxis = 0;
    /// Those between the source and the variable.
    std::vector<const Node*> nodes;

    struct Allowed {
        bool scaling = false;
        bool repeating = false;
    };
    /// Goes back as far as it can. At worst, the source is the variable itself.
    static Arrangement of(const Graph& graph, VariableId variable, Allowed allowed);
};

/// The input of a node that only multiplies or divides by a number, and the factor.
std::optional<std::pair<VariableId, double>> scalingOf(const Graph& graph, const Node& node);
/// The number by which `variable` is greater than `base`, if one node adds or subtracts it.
std::optional<double> shiftOf(const Graph& graph, VariableId variable, VariableId base);

} // namespace axiscope::passes
