#pragma once

#include "core/compare/matching/agreement.h"
#include "core/compare/matching/compared_model.h"
#include "core/compare/matching/exact_graph.h"
#include "core/compare/matching/execution.h"

namespace axiscope::compare {

/// A rounding that the outputs depend on.
struct RoundingPlace {
    const RoundedTensor* rounding;
    /// The first step that it affects, and the result in which that shows.
    NodeId step;
    VariableId result;
};
/// In the model's sequence.
std::vector<RoundingPlace> roundingPlacesOf(const ComparedModel& model);

/// Where the noise in an output is measured. That is the output itself, unless it is a choice, such as a label or the
/// boxes that pass a suppression: any noise may tip a choice, so the reals that it is made from stand in.
VariableIds measuredFor(const ComparedModel& model, VariableId output);

/// Runs a model's exact graph on one set of inputs, with any of its roundings put back.
class NoiseTrials {
public:
    /// Positions among the places, rising.
    using Places = std::vector<size_t>;

    NoiseTrials(const ComparedModel& exactModel, const std::vector<RoundingPlace>& all, Values inputs,
                const VariableIds& outputs, const Progress& progress);
    NoiseTrials(const NoiseTrials&) = delete;
    NoiseTrials& operator=(const NoiseTrials&) = delete;

    Execution& exact() { return exact_; }
    Execution with(const Places& rounded);
    /// The largest ratio of noise to signal among the outputs.
    double noiseIn(Execution& run);
    /// The largest relative error, which is what a stated tolerance bounds.
    double errorIn(Execution& run);
    Places allBut(const Places& undone) const;
    /// So many runs take a second or two.
    size_t affordableRuns();

    const ComparedModel& model;
    const std::vector<RoundingPlace>& places;

private:
    Values inputs_;
    Progress progress_;
    Execution exact_;
    /// Each with its local scales.
    std::vector<std::pair<VariableId, Tensor>> measured_;
};

} // namespace axiscope::compare
