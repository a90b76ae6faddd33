#include "core/compare/precision/culprits.h"

#include "core/compare/precision/defects.h"

namespace axiscope::compare {
namespace {

using Places = NoiseTrials::Places;

Places united(const Places& first, const Places& second)
{
    Places both;
    std::ranges::merge(first, second, std::back_inserter(both));
    return both;
}

/// The fewest of `candidates` that cure together with `fixed`, given that all of them do; of equals, the earlier ones.
/// It halves them, so that k culprits among n cost about 2k·log(n/k) runs.
Places fewestThatCure(const Places& fixed, const Places& candidates, bool mayBeCured,
                      const std::function<bool(const Places&)>& cures)
{
    if (mayBeCured && cures(fixed))
        return {};
    if (candidates.size() == 1)
        return candidates;
    const auto middle = candidates.begin() + std::ssize(candidates) / 2;
    const Places early(candidates.begin(), middle);
    const Places late = fewestThatCure(united(fixed, early), {middle, candidates.end()}, true, cures);
    return united(fewestThatCure(united(fixed, late), early, !late.empty(), cures), late);
}

} // namespace

ElementType coarsestOf(const ComparedModel& model)
{
    ElementType coarsest = ElementType::Float16;
    if (model.exact() == nullptr)
        return coarsest;
    for (const RoundedTensor& rounding : model.exact()->roundings) {
        if (usualNoiseOf(rounding.stored).goodOutput < usualNoiseOf(coarsest).goodOutput)
            coarsest = rounding.stored;
    }
    return coarsest;
}

RoundingJudgement judgeRoundings(NoiseTrials& trials, Execution& rounded, const std::vector<RoundingFigures>& figures,
                                 std::optional<double> tolerance, const Progress& progress)
{
    // The places with a defect are at fault if they make most of the noise.
    constexpr double leastGain = 4;
    const double noise = trials.noiseIn(rounded);
    RoundingJudgement judgement{noise, noise, trials.errorIn(rounded)};
    const UsualNoise usual = usualNoiseOf(coarsestOf(trials.model));
    if (trials.places.empty() ||
        (tolerance ? judgement.errorWithout <= *tolerance : noise <= ratioAt(usual.goodOutput)))
        return judgement;
    const auto measureWithout = [&](const Places& undone) {
        Execution run = trials.with(trials.allBut(undone));
        return tolerance ? trials.errorIn(run) : trials.noiseIn(run);
    };
    Places candidates;
    for (size_t i = 0; i < figures.size(); ++i) {
        if (defectOf(*trials.places[i].rounding, figures[i]) != RoundingDefect::None)
            candidates.push_back(i);
    }
    const double rest = candidates.empty() ? HUGE_VAL : measureWithout(candidates);
    const double useless = ratioAt(usual.uselessOutput);
    double target = tolerance.value_or(std::max(2 * rest, ratioAt(usual.goodOutput + 20)));
    if (tolerance ? rest > *tolerance : rest > useless || leastGain * rest > noise) {
        if (!tolerance && noise <= useless)
            return judgement;
        candidates = trials.allBut({});
        target = tolerance.value_or(std::max(useless / 10, ratioAt(usual.goodOutput)));
    }
    // Past this many runs, the places that are left count as culprits.
    const size_t mostRuns = std::max<size_t>(8 * trials.affordableRuns(), 40);
    size_t runs = 0;
    judgement.culprits = fewestThatCure({}, candidates, false, [&](const Places& undone) {
        progress.report(std::min(runs, mostRuns), mostRuns);
        return runs++ < mostRuns && measureWithout(undone) <= target;
    });
    Execution cured = trials.with(trials.allBut(judgement.culprits));
    judgement.noiseWithout = trials.noiseIn(cured);
    judgement.errorWithout = trials.errorIn(cured);
    return judgement;
}

} // namespace axiscope::compare
