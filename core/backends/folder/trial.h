#pragma once

#include "core/backends/plan/plan.h"
#include "core/run/interpreter.h"

namespace axiscope::code {

/// The interpreter's answer to the inputs that an export's demo page makes up. Open sizes get example values.
class Trial {
public:
    Trial(const Graph& graph, const Progress& progress);

    /// Why there is no answer; empty if there is one.
    const std::string& failure() const { return failure_; }
    /// The answer to the same inputs from a later state of the graph, with these constants changed.
    Trial with(const Graph& graph, Values changed, const Progress& progress) const;
    /// How far the outputs are from those of `exact`, as a share of each one's largest value.
    double errorFrom(const Trial& exact) const;
    /// As JSON: what `resources/web/demo.mjs` checks a backend against, and how far that is from `exact`.
    std::string expectations(const Trial& exact) const;

private:
    SymbolValues sizes_;
    Values inputs_;
    std::vector<Tensor> outputs_;
    std::string failure_;
};

} // namespace axiscope::code
