#include "core/compare/precision/noise_study.h"

#include "core/compare/diagnosis/heat_map.h"
#include "core/compare/precision/defects.h"
#include "core/ops/binary.h"

namespace axiscope::compare {
namespace {

/// Gives both models `x * factor + offset` in place of an input.
void rescaleInput(Feed& feed, const VariableLink& input, double factor, double offset)
{
    using enum ops::Binary::Function;
    for (Tensor* value : {&feed.a.at(input.inA), &feed.b.at(input.inB)}) {
        const Tensor scaled = ops::Binary{Mul}.apply(*value, Tensor::scalar(value->type(), factor));
        *value = ops::Binary{Add}.apply(scaled, Tensor::scalar(value->type(), offset));
    }
}

/// The range of the node that quantizes an input before anything computes with it.
std::optional<std::pair<double, double>> rangeOfInput(const ComparedModel& model,
                                                      const std::vector<RoundingPlace>& places, VariableId input)
{
    for (const RoundingPlace& place : places) {
        const auto& quantization = place.rounding->quantization;
        if (quantization && model.rootOf(place.rounding->variable) == input)
            return quantization->realRange(model.asGiven().graph());
    }
    return std::nullopt;
}

} // namespace

/// The measurements on one feed.
struct NoiseStudy::Sitting {
    Feed feed;
    std::vector<RoundingFigures> figures;
    RoundingJudgement judgement;
};

NoiseStudy::NoiseStudy(const ModelPair& pair, const ComparedModel& studied, Feed tried, bool measuresShares)
    : model(studied), isOfA(&studied == &pair.a), places(roundingPlacesOf(studied)), shares(places.size()), pair_(pair)
{
    const Samples& samples = pair.options.samples;
    const auto feedOf = [&](size_t sample) { return pair.feed(samples.load(sample), evenSizes[0]); };
    const ComparedModel& b = isOfA ? pair.b : model;
    for (size_t i = 0; i < samples.names.size(); ++i) {
        pair.progress.report(i, samples.names.size());
        outcomes.push_back(pair.checkAsGiven(b, feedOf(i)));
    }
    const auto badness = [&](const Outcome& one) { return noiseIn({&one, 1}).value_or(one.sample.error); };
    worst = static_cast<size_t>(std::ranges::max_element(outcomes, {}, badness) - outcomes.begin());
    Sitting sitting = samples.names.empty() ? sitOnInvented(std::move(tried)) : sitOn(feedOf(worst), true);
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
        areOutputsUseless = noise > ratioAt(usual.uselessOutput);
    }

    figures = sitting.figures;
    size_t runs = 0;
    const auto addShares = [&](NoiseTrials trials, const std::vector<RoundingFigures>& measured) {
        std::ranges::transform(outputNoiseOf(trials, measured, runs, pair.progress), shares, shares.begin(),
                               std::plus());
        runs -= std::min(runs, places.size());
    };
    if (measuresShares) {
        runs = trialsOn(feed).affordableRuns();
        areSharesEstimated = runs < places.size();
        addShares(trialsOn(feed), figures);
    }
    for (size_t sample = 0; measuresShares && sample < samples.names.size(); ++sample) {
        if (sample == worst)
            continue;
        const Sitting other = sitOn(feedOf(sample), false);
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

NoiseStudy::Sitting NoiseStudy::sitOn(Feed inputs, bool judges) const
{
    NoiseTrials trials = trialsOn(inputs);
    Execution rounded = trials.with(trials.allBut({}));
    Sitting sitting{std::move(inputs), figuresOf(trials, rounded, pair_.progress)};
    if (judges)
        sitting.judgement = judgeRoundings(trials, rounded, sitting.figures, pair_.options.tolerance, pair_.progress);
    return sitting;
}

/// Nobody knows what magnitude such inputs should have. So a fault stands only if no other magnitude does away with it.
NoiseStudy::Sitting NoiseStudy::sitOnInvented(Feed inputs) const
{
    std::vector<VariableLink> invented;
    bool areRangesKnown = true;
    for (const VariableLink& link : pair_.pairing.inputs) {
        if (!inputs.a.contains(link.inA) || !inputs.b.contains(link.inB) || !isFloat(inputs.a.at(link.inA).type()) ||
            !isFloat(inputs.b.at(link.inB).type()) || inputs.a.at(link.inA).count() == 0 ||
            pair_.options.inputs.contains(pair_.a.graph().variable(link.inA).name))
            continue;
        invented.push_back(link);
        const auto range = rangeOfInput(model, places, isOfA ? link.inA : link.inB);
        const auto [lowest, highest] = std::ranges::minmax(inputs.a.at(link.inA).reals());
        areRangesKnown = areRangesKnown && range;
        if (const double factor = range ? (range->second - range->first) / (highest - lowest) : 0;
            factor > 0 && std::isfinite(factor))
            rescaleInput(inputs, link, factor, range.value().first - lowest * factor);
    }
    Sitting best = sitOn(inputs, true);
    if (invented.empty())
        return best;
    for (const double factor :
         areRangesKnown ? std::vector{0.5, 0.25, 0.125} : std::vector{0.25, 0.0625, 0.004, 16.0, 256.0}) {
        if (best.judgement.culprits.empty())
            break;
        Feed scaled = inputs;
        for (const VariableLink& link : invented)
            rescaleInput(scaled, link, factor, 0);
        Sitting other = sitOn(std::move(scaled), true);
        // Outputs may also stop showing a defect, as they do where they saturate.
        const bool isHidden = std::ranges::any_of(best.judgement.culprits, [&](size_t index) {
            return defectOf(*places[index].rounding, other.figures[index]) != RoundingDefect::None;
        });
        if (other.judgement.culprits.empty() ? !isHidden
                                             : other.judgement.culprits.size() < best.judgement.culprits.size())
            best = std::move(other);
    }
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
