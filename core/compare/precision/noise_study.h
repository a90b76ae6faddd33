#pragma once

#include "core/compare/diagnosis/model_pair.h"
#include "core/compare/precision/culprits.h"
#include "core/compare/precision/remedies.h"

namespace axiscope::compare {

/// The roundings of one model of a pair, measured on the user's samples or else on one feed.
class NoiseStudy {
public:
    /// `studied` is the pair's A, its B, or a repaired B without rounding.
    NoiseStudy(const ModelPair& pair, const ComparedModel& studied, const Feed& tried, bool measuresShares);

    bool isHealthy() const { return !areOutputsApart || (culprits.empty() && !areOutputsUseless); }
    /// Fills in the shapes, the error and the heat map of what this rounding alone does.
    void measure(const RoundingPlace& place, Difference& difference) const;

    const ComparedModel& model;
    const bool isOfA;
    const std::vector<RoundingPlace> places;
    /// For each place, over all samples. The shares are in no particular unit.
    std::vector<RoundingFigures> figures;
    std::vector<double> shares;
    bool areSharesEstimated = false;
    /// How the two models fare as they are, for each sample, and the ratio of noise to signal over all of them.
    std::vector<Outcome> outcomes;
    double outputNoise = 0;

    /// The rest is about the sample with the most noise.
    size_t worst = 0;
    Feed feed;
    RoundingJudgement judgement;
    std::vector<Culprit> culprits;
    /// The two models' outputs are further apart than is good for the types, or than is of any use.
    bool areOutputsApart = false;
    bool areOutputsUseless = false;

private:
    struct Sitting;

    /// Judging takes many runs, so it is left out without `mostMisfits`, or if more ranges than that misfit.
    Sitting sitOn(Feed inputs, std::optional<size_t> mostMisfits = SIZE_MAX) const;
    Sitting sitOnInvented(const Feed& inputs) const;
    Dims misfitsIn(const Sitting& sitting) const;
    NoiseTrials trialsOn(const Feed& inputs) const;
    /// Empty if all outputs are choices.
    std::optional<double> noiseIn(std::span<const Outcome> some) const;

    const ModelPair& pair_;
};

} // namespace axiscope::compare
