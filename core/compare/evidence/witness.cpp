#include "core/compare/evidence/witness.h"

#include "core/compare/evidence/bounds.h"

#include <cmath>
#include <random>

namespace axiscope::compare {
namespace {

double largestContrast(const Observation& seen)
{
    double contrast = 0;
    for (size_t i = 0; i < seen.a.size(); ++i)
        contrast = std::max(contrast, contrastOf(seen.a[i], seen.b[i]));
    return contrast;
}

} // namespace

struct WitnessSearch::Runs {
    Values values;
    Execution first;
    Execution second;
};

WitnessSearch::WitnessSearch(const ModelPair& pair, Feed feed) : pair_(pair), feed_(std::move(feed))
{
    constexpr double workPerSearch = 3e10;
    constexpr double workPerNode = 3e5;
    trial_.observe = [this](Values values) { return observe(std::move(values)); };
    trial_.rounding = roundingIn(pair);
    trial_.tolerance = std::max(10 * trial_.rounding, pair.options.tolerance.value_or(0));
    trial_.reals = feed_.reals();
    for (const VariableId id : areMagnitudesFixed(pair, feed_) ? trial_.reals : VariableIds())
        limits_[id] = finiteRangeOf(feed_.a.at(id));
    const double work =
        feed_.space->fitOf(feed_.extents, feed_.a).work + workPerNode * static_cast<double>(pair.b.steps().size() + 1);
    runs_ = static_cast<uint64_t>(std::clamp(workPerSearch / work, 12.0, 300.0));
}

WitnessSearch::Runs WitnessSearch::runsOn(Values values) const
{
    const Feed feed = pair_.feeder.with(feed_, values);
    return {std::move(values),
            {pair_.a.graph(), Execution::supplying(feed.a), pair_.progress},
            {pair_.b.graph(), Execution::supplying(feed.b), pair_.progress}};
}

Observation WitnessSearch::observe(Values values) const
{
    Runs runs = runsOn(std::move(values));
    return observe(runs);
}

Observation WitnessSearch::observe(Runs& runs) const
{
    auto& [values, first, second] = runs;
    Observation seen{values};
    for (const VariableLink& link : pair_.pairing.outputs) {
        const Tensor expected = first.tryValueOf(link.inA);
        const Tensor actual = second.tryValueOf(link.inB);
        const auto alignment = expected.isPresent() && actual.isPresent()
                                   ? alignmentOf(link, pair_.a, pair_.b, expected.dims(), actual.dims())
                                   : std::nullopt;
        seen.a.push_back(alignment ? alignment->apply(expected) : expected);
        seen.b.push_back(alignment ? actual : Tensor());
    }
    return seen;
}

bool WitnessSearch::differsOn(const Feed& feed) const
{
    return trial_.differs(observe(feed.a));
}

Values WitnessSearch::drawn(const Draw& draw) const
{
    Values values = feed_.settings();
    for (const auto& [id, range] : limits_) {
        const Tensor& usual = feed_.a.at(id);
        values[id] = randomReals(usual.dims(), range, draw.seed + static_cast<uint64_t>(id)).cast(usual.type());
    }
    return feed_.space->completed(std::move(values), feed_.extents, draw);
}

/// The nearest to the first feed come first.
std::vector<Values> WitnessSearch::candidates() const
{
    std::vector<Values> all{feed_.a};
    std::vector<Interval> ranges{{-1, 1}};
    if (limits_.empty() && !trial_.reals.empty())
        ranges.insert(ranges.end(),
                      {{0, 1}, {-10, 10}, {0, 255}, {-255, 255}, {-0.01, 0.01}, {-255, 0}, {-1e4, 1e4}, {-1e-4, 1e-4}});
    for (uint64_t i = 0; i < std::max<uint64_t>(ranges.size(), std::min<uint64_t>(runs_ / 3, 3 * ranges.size() + 8));
         ++i)
        all.push_back(drawn({feed_.draw.seed + 64 * (i + 1), ranges[i % ranges.size()]}));
    return all;
}

/// One input scaled, shifted or drawn anew, as a whole or in one stretch.
Values WitnessSearch::varied(Values values, uint64_t step) const
{
    std::mt19937_64 engine(feed_.draw.seed + step);
    const InputSpace::Input& input = feed_.space->inputs()[engine() % feed_.space->inputs().size()];
    Tensor& tensor = values[input.id];
    const Interval range = input.role.isContinuous() ? rangeOf(tensor) : Interval();
    const bool isReal = input.role.kind == InputRole::Kind::Reals && std::isfinite(range.highest - range.lowest);
    const Tensor other = drawn({engine(), isReal ? range : Interval()}).at(input.id);
    if (tensor.count() == 0 || other.dims() != tensor.dims())
        return values;
    std::vector<double> changed = tensor.reals();
    const std::vector<double> fresh = other.reals();
    const bool isWhole = engine() % 4 == 0 || input.role.kind == InputRole::Kind::Mask;
    const size_t count =
        isWhole ? changed.size() : 1 + engine() % (changed.size() / (1 + engine() % 16) + 1) % changed.size();
    const size_t first = engine() % (changed.size() - count + 1);
    const double size = std::max(-range.lowest, range.highest);
    const std::array<std::pair<double, double>, 8> moves{
        {{2, 0}, {0.5, 0}, {-1, 0}, {1, size / 2}, {1, -size / 2}, {0, range.highest}, {0, range.lowest}, {0, 0}}};
    const auto [factor, shift] = moves[engine() % moves.size()];
    const Interval limits = limits_.contains(input.id) ? limits_.at(input.id) : Interval{-3e4, 3e4};
    for (size_t i = first; i < first + count; ++i)
        changed[i] = !isReal || (factor == 0 && shift == 0)
                         ? fresh[i]
                         : std::min(std::max(factor * changed[i] + shift, limits.lowest), limits.highest);
    tensor = Tensor::of(tensor.dims(), changed).cast(tensor.type());
    return values;
}

/// Positive where the doubted part's result differs. Otherwise it tells how near its starts come to the values on which
/// it would.
double WitnessSearch::promiseOf(Runs& runs, const Doubt& doubt) const
{
    auto& [values, first, second] = runs;
    const Partner& end = doubt.part.end.partner;
    if (const Tensor expected = first.tryValueOf(end.variable);
        expected.isPresent() && expected.count() == elementCount(end.alignment.dims)) {
        const double contrast = contrastOf(end.alignment.apply(expected), second.tryValueOf(doubt.part.end.inB));
        if (contrast > trial_.tolerance)
            return contrast;
    }
    double distance = 0;
    for (const VariableId start : doubt.part.starts) {
        const Tensor value = first.tryValueOf(start);
        if (!value.isPresent())
            return -HUGE_VAL;
        const Interval reached = rangeOf(value);
        if (doubt.range.highest - doubt.range.lowest < 1)
            distance += reached.highest - reached.lowest;
        else
            distance += std::max(doubt.range.highest - reached.highest, 0.0) +
                        std::max(reached.lowest - doubt.range.lowest, 0.0);
    }
    return -distance;
}

bool WitnessSearch::pursue(const Doubt& doubt, const Judge& judge)
{
    int judgementsLeft = 4;
    const auto convinces = [&](const Observation& seen) {
        if (judgementsLeft == 0 || !trial_.differs(seen, false))
            return false;
        const Feed feed = pair_.feeder.with(feed_, seen.values);
        return !pair_.check(pair_.b, feed).agrees && judgementsLeft-- > 0 && judge(feed);
    };
    std::vector<Values> tried = candidates();
    for (const auto& [id, value] : doubt.values) {
        if (feed_.a.contains(id) && value.dims() == feed_.a.at(id).dims())
            tried.front()[id] = value;
    }
    std::vector<Observation> labelled;
    std::pair<double, Values> best{-HUGE_VAL, feed_.a};
    const auto consider = [&](Runs& runs) {
        if (const double promise = promiseOf(runs, doubt); promise > best.first)
            best = {promise, runs.values};
    };
    for (const Values& values : tried) {
        Runs runs = runsOn(values);
        consider(runs);
        Observation seen = observe(runs);
        if (convinces(seen))
            return true;
        if (std::ranges::any_of(seen.a, [](const Tensor& output) { return !isFloat(output.type()); }))
            labelled.push_back(std::move(seen));
    }
    for (size_t i = 1; !trial_.reals.empty() && i < std::min<size_t>(labelled.size(), runs_ / 12 + 1); ++i) {
        if (const auto between = trial_.differenceBetween(labelled[i], labelled[i - 1]); between && convinces(*between))
            return true;
    }
    for (uint64_t step = tried.size(); step < runs_ && judgementsLeft > 0 && !feed_.a.empty(); ++step) {
        pair_.progress.report(step, runs_);
        const double before = best.first;
        Runs runs = runsOn(varied(best.second, step));
        consider(runs);
        if (best.first > std::max(before, 0.0) && convinces(observe(runs)))
            return true;
    }
    return false;
}

Feed WitnessSearch::plainest()
{
    constexpr double plain = 0.3;
    std::pair<double, Values> best{largestContrast(observe(feed_.a)), feed_.a};
    const std::vector<Values> first = candidates();
    for (uint64_t step = 1; step < runs_ && best.first < plain && !feed_.a.empty(); ++step) {
        pair_.progress.report(step, runs_);
        const Observation seen = observe(step < first.size() ? first[step] : varied(best.second, step));
        if (const double contrast = largestContrast(seen); contrast > best.first && trial_.differs(seen, false))
            best = {contrast, seen.values};
    }
    return pair_.feeder.with(feed_, best.second);
}

} // namespace axiscope::compare
