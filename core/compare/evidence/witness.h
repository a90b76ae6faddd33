#pragma once

#include "core/compare/evidence/paired_trial.h"
#include "core/compare/evidence/probing.h"

// A *witness* is an input on which the outputs of two models differ.
namespace axiscope::compare {

class WitnessSearch {
public:
    /// Is given each feed whose outputs differ, and says whether the search is over.
    using Judge = std::function<bool(const Feed&)>;

    /// It varies the values of `feed`, and keeps its sizes.
    WitnessSearch(const ModelPair& pair, Feed feed);
    WitnessSearch(const WitnessSearch&) = delete;
    WitnessSearch& operator=(const WitnessSearch&) = delete;

    /// Whether the outputs differ by more than rounding can explain. A NaN or an infinity that only B gives counts.
    bool differsOn(const Feed& feed) const;
    /// Looks for inputs that bring the doubted part's difference to an output. False if the judge took none.
    bool pursue(const Doubt& doubt, const Judge& judge);
    /// The feed on which the difference was plainest, in a short search from the first.
    Feed plainest();

private:
    /// Of both models on one candidate.
    struct Runs;

    Runs runsOn(Values values) const;
    Observation observe(Values values) const;
    Observation observe(Runs& runs) const;
    Values drawn(const Draw& draw) const;
    std::vector<Values> candidates() const;
    Values varied(Values values, uint64_t step) const;
    double promiseOf(Runs& runs, const Doubt& doubt) const;

    const ModelPair& pair_;
    Feed feed_;
    PairedTrial trial_;
    /// Where the magnitudes are fixed, the range of each input of reals.
    std::map<VariableId, Interval> limits_;
    /// How many runs the model's size allows one search.
    uint64_t runs_ = 0;
};

} // namespace axiscope::compare
