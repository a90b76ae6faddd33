#include "core/compare/precision/noise_study.h"

#include "core/compare/diagnosis/heat_map.h"
#include "core/compare/precision/defects.h"

namespace axiscope::compare {

/// The measurements on one feed.
struct NoiseStudy::Sitting {
    Feed feed;
    std::vector<RoundingFigures> figures;
    RoundingJudgement judgement;
    /// The noise comes from inputs that the model wasn't made for.
    bool isExcused = false;
};

NoiseStudy::NoiseStudy(const ModelPair& pair, const ComparedModel& studied, const Feed& tried, bool measuresShares)
    : model(studied), isOfA(&studied == &pair.a), places(roundingPlacesOf(studied)), shares(places.size()), pair_(pair)
{
    const Samples& samples = pair.options.samples;
    const auto feedOf = [&](size_t sample) { return pair.feed(samples.load(sample)); };
    const ComparedModel& b = isOfA ? pair.b : model;
    for (size_t i = 0; i < samples.names.size(); ++i) {
        pair.progress.report(i, samples.names.size());
        outcomes.push_back(pair.checkAsGiven(b, feedOf(i)));
    }
    const auto badness = [&](const Outcome& one) { return noiseIn({&one, 1}).value_or(one.sample.error); };
    worst = static_cast<size_t>(std::ranges::max_element(outcomes, {}, badness) - outcomes.begin());
    Sitting sitting = samples.names.empty() ? sitOnInvented(tried) : sitOn(feedOf(worst));
    feed = std::move(sitting.feed);
    judgement = sitting.judgement;
    if (samples.names.empty())
        outcomes.push_back(pair.checkAsGiven(b, feed));
    outputNoise = noiseIn(outcomes).value_or(judgement.noise);

    const std::optional<double> noise = noiseIn({&outcomes[worst], 1});
    const UsualNoise usual =
        std::ranges::min({usualNoiseOf(coarsestOf(pair.a)), usualNoiseOf(coarsestOf(b))}, {}, &UsualNoise::goodOutput);
    const double error = outcomes[worst].sample.error;
    if (const auto tolerance = pair.options.tolerance) {
        areOutputsApart = areOutputsUseless = error > *tolerance;
    } else {
        areOutputsApart = noise ? *noise > ratioAt(usual.goodOutput) : pair.a.exact() == nullptr || error > 0;
        areOutputsUseless = !sitting.isExcused && noise > ratioAt(usual.uselessOutput);
    }

    figures = sitting.figures;
    size_t runs = 0;
    const auto addShares = [&](NoiseTrials&& trials, const std::vector<RoundingFigures>& measured) {
        std::ranges::transform(outputNoiseOf(trials, measured, runs, pair.progress), shares, shares.begin(),
                               std::plus());
        runs -= std::min(runs, places.size());
    };
    if (measuresShares) {
        NoiseTrials trials = trialsOn(feed);
        runs = trials.affordableRuns();
        areSharesEstimated = runs < places.size();
        addShares(std::move(trials), figures);
    }
    for (size_t sample = 0; measuresShares && sample < samples.names.size(); ++sample) {
        if (sample == worst)
            continue;
        const Sitting other = sitOn(feedOf(sample), std::nullopt);
        for (size_t i = 0; i < figures.size(); ++i)
            figures[i].add(other.figures[i]);
        if (runs >= places.size())
            addShares(trialsOn(other.feed), other.figures);
    }
    for (const size_t index : judgement.culprits)
        culprits.push_back({places[index], sitting.figures[index], {figures[index].lowest, figures[index].highest}});
}

NoiseTrials NoiseStudy::trialsOn(const Feed& inputs) const
{
    VariableIds outputs;
    for (const VariableLink& link : pair_.pairing.outputs)
        outputs.push_back(isOfA ? link.inA : link.inB);
    return {model, places, isOfA ? inputs.a : inputs.b, outputs, pair_.progress};
}

NoiseStudy::Sitting NoiseStudy::sitOn(Feed inputs, std::optional<size_t> mostMisfits) const
{
    NoiseTrials trials = trialsOn(inputs);
    Execution rounded = trials.with(trials.allBut({}));
    Sitting sitting{std::move(inputs), figuresOf(trials, rounded, pair_.progress)};
    if (mostMisfits && misfitsIn(sitting).size() <= *mostMisfits)
        sitting.judgement = judgeRoundings(trials, rounded, sitting.figures, pair_.options.tolerance, pair_.progress);
    return sitting;
}

Dims NoiseStudy::misfitsIn(const Sitting& sitting) const
{
    Dims misfits = sequence(0, places.size());
    std::erase_if(misfits, [&](size_t i) {
        return places[i].rounding->isWeights() || !misfitsRange(*places[i].rounding, sitting.figures[i]);
    });
    return misfits;
}

/// Nobody knows what magnitude such inputs should have. So the one counts that suits the most ranges, and a fault
/// stands only if no other does away with it.
NoiseStudy::Sitting NoiseStudy::sitOnInvented(const Feed& inputs) const
{
    Sitting best = sitOn(inputs);
    if (inputs.reals().empty() || inputs.hasGivenReals())
        return best;
    std::vector<Draw> draws;
    for (const double scale : {0.5, 0.35, 0.25, 0.125, 1.0 / 64})
        draws.push_back({.seed = inputs.draw.seed, .scale = scale});
    for (const Interval range : {Interval{-2, 2}, {0, 1}, {-16, 16}, {0, 255}})
        draws.push_back({inputs.draw.seed, range});
    for (auto draw = draws.begin(); draw != draws.end() && !best.judgement.culprits.empty(); ++draw) {
        Sitting other = sitOn(pair_.feeder.redrawn(inputs, *draw), misfitsIn(best).size());
        if (misfitsIn(other).size() > misfitsIn(best).size())
            continue;
        // Outputs may also stop showing a defect, as they do where they saturate.
        const bool isHidden = std::ranges::any_of(best.judgement.culprits, [&](size_t index) {
            return defectOf(*places[index].rounding, other.figures[index]) != RoundingDefect::None;
        });
        const auto rankOf = [&](const Sitting& one) {
            return std::pair(misfitsIn(one).size(), one.judgement.culprits.size());
        };
        if (other.judgement.culprits.empty() ? !isHidden && std::ranges::includes(misfitsIn(best), misfitsIn(other))
                                             : rankOf(other) < rankOf(best))
            best = std::move(other);
    }
    // Noise is not what a model is calibrated on, so it may well go somewhat beyond a range.
    const auto onlyClipsALittle = [&](size_t index) {
        const RoundedTensor& rounding = *places[index].rounding;
        return !rounding.isWeights() && defectOf(rounding, best.figures[index]) == RoundingDefect::NarrowRange &&
               !misfitsRange(rounding, best.figures[index]);
    };
    best.isExcused = !best.judgement.culprits.empty() && std::ranges::all_of(best.judgement.culprits, onlyClipsALittle);
    if (best.isExcused)
        best.judgement.culprits.clear();
    return best;
}

std::optional<double> NoiseStudy::noiseIn(std::span<const Outcome> some) const
{
    std::optional<double> largest;
    for (size_t i = 0; i < pair_.pairing.outputs.size(); ++i) {
        const VariableId output = pair_.pairing.outputs[i].inA;
        if (measuredFor(pair_.a, output) != VariableIds{output})
            continue;
        SignalAndNoise sums;
        for (const Outcome& outcome : some)
            sums += outcome.outputs[i].sums;
        largest = std::max(largest.value_or(0), sums.ratio());
    }
    return largest;
}

void NoiseStudy::measure(const RoundingPlace& place, Difference& difference) const
{
    NoiseTrials trials = trialsOn(feed);
    const auto index = std::ranges::find(places, place.rounding, &RoundingPlace::rounding) - places.begin();
    const Tensor exact = trials.exact().tryValueOf(place.result);
    const Tensor rounded = trials.with({static_cast<size_t>(index)}).tryValueOf(place.result);
    if (!exact.isPresent() || !rounded.isPresent())
        return;
    difference.shapeA = exact.dims();
    difference.shapeB = rounded.dims();
    difference.error = relativeError(exact, rounded);
    difference.heat = heatMapOf(exact, rounded, model.orderOf(place.result));
}

} // namespace axiscope::compare
