#pragma once

#include "core/run/interpreter.h"

#include <map>

namespace axiscope {

/// One run of a graph, kept for looking at.
struct Trace {
    Graph graph;
    Values inputs;
    /// For the random operators.
    uint64_t seed = 0;
    /// As many variables as fit the budget. Of those in a loop, the last trip's.
    Values kept;
    /// The first variables to be computed with such a value in them. An infinity that is meant, as in a mask or in a
    /// pooling's padding, doesn't count.
    VariableId firstNaN = VariableId::None;
    VariableId firstInfinity = VariableId::None;
    /// For each node whose finite operands gave a result beyond float16's range, the largest magnitude of that result.
    std::map<NodeId, double> overflows;
    /// Why the outputs were not reached, if they weren't. `valueOf` still gives what doesn't depend on the fault.
    std::string failure;

    /// Runs again where the variable was not kept. Throws for one that the run doesn't reach.
    Tensor valueOf(VariableId variable, const Progress& progress = {}) const;
};

Trace traceRun(const Graph& graph, Values inputs, int64_t budgetBytes, const Progress& progress = {},
               uint64_t seed = 0);

} // namespace axiscope
