#include "core/compare/precision/rounding_figures.h"

#include "core/ir/low_bit_types.h"
#include "core/model/findings/nodes.h"
#include "core/ops/kernels/strided.h"
#include "core/run/masks.h"

namespace axiscope::compare {
namespace {

/// A rounding's values on one run. The last two are absent for 16 bits.
struct RoundedValues {
    Tensor exact;
    Tensor reals;
    Tensor numbers;
    Tensor steps;
};

RoundedValues valuesAt(const RoundedTensor& rounding, Execution& run, RoundingFigures& figures)
{
    const Tensor exact = run.valueOf(rounding.variable).as<float>();
    if (!rounding.quantization)
        return {exact, rounding.isStored() ? rounding.reals.transient() : exact.cast(rounding.stored).as<float>()};
    const Quantization& quantization = *rounding.quantization;
    const Tensor scales = run.valueOf(quantization.scale);
    const Tensor zeros = quantization.zero == VariableId::None ? Tensor() : run.valueOf(quantization.zero);
    figures.range = quantization.realRange(scales, zeros);
    if (rounding.isStored())
        return {exact, rounding.reals.transient(), rounding.numbers.transient().as<float>(),
                rounding.steps.transient()};
    const Operator quantize = ops::Quantize{false, rounding.stored, quantization.axis, quantization.block};
    const Tensor numbers = quantize.evaluate({exact, scales, zeros}, 1).front();
    return {exact, quantization.reals(numbers, scales, zeros), numbers.as<float>(),
            quantization.reals(kernels::broadcastTo(Tensor::scalar(ElementType::Int8, 1), exact.dims()), scales, {})};
}

std::optional<size_t> channelAxisOf(const ComparedModel& model, const RoundingPlace& place, const Dims& dims)
{
    const RoundedTensor& rounding = *place.rounding;
    if (dims.size() < 2)
        return std::nullopt;
    if (model.isLive(rounding.variable))
        return std::min(model.orderOf(rounding.variable).find("C").value_or(dims.size() - 1), dims.size() - 1);
    const Node& layer = model.graph().node(place.step);
    VariableId weights = layer.input(1);
    while (weights != VariableId::None && weights != rounding.variable) {
        const Node* node = model.graph().producer(weights);
        weights = node != nullptr && node->op.name() == "identity" ? node->input(0) : VariableId::None;
    }
    return weights == VariableId::None ? std::nullopt : filterAxisOf(layer, dims.size());
}

void measureValues(const RoundedTensor& rounding, const RoundedValues& values, RoundingFigures& figures)
{
    // A lone value may be small by chance.
    constexpr int64_t fewestInChannel = 4;
    const Dims& dims = values.exact.dims();
    const auto split =
        figures.channelAxis ? kernels::AxisSplit(dims, *figures.channelAxis) : kernels::AxisSplit(dims, 0, 0);
    if (figures.channelAxis && split.lines() >= fewestInChannel)
        figures.channels.resize(static_cast<size_t>(split.length));
    const bool hasLevels = rounding.quantization && isInteger(widenedType(rounding.stored));
    const double firstLevel = hasLevels ? limitsOf(rounding.stored).first : 0;
    if (hasLevels && bitsOf(rounding.stored) <= 16)
        figures.levels.resize(size_t{1} << bitsOf(rounding.stored));
    const float* exact = values.exact.read<float>().data();
    const float* reals = values.reals.read<float>().data();
    const float* numbers = hasLevels ? values.numbers.read<float>().data() : nullptr;
    const float* steps = hasLevels ? values.steps.read<float>().data() : nullptr;
    const bool countsLevels = !figures.levels.empty();
    SignalAndNoise* channels = figures.channels.empty() ? nullptr : figures.channels.data();
    figures.count = values.exact.count();
    for (int64_t i = 0; i < figures.count; ++i) {
        const double value = exact[i];
        figures.whole.add(value, reals[i], figures.isMask);
        if (channels != nullptr)
            channels[i / split.inner % split.length].add(value, reals[i], figures.isMask);
        if (countsLevels)
            figures.levels[static_cast<size_t>(numbers[i] - firstLevel)] = true;
        if (!std::isfinite(value) || (figures.isMask && value < highestMask))
            continue;
        figures.lowest = value < figures.lowest ? value : figures.lowest;
        figures.highest = value > figures.highest ? value : figures.highest;
        const double error = std::abs(value - reals[i]);
        const bool isClipped = hasLevels               ? error > 0.51 * std::abs(steps[i]) + 1e-3 * std::abs(value)
                               : rounding.quantization ? value < figures.range.first || value > figures.range.second
                                                       : std::abs(value) > 1 && error > 0.01 * std::abs(value);
        figures.clipped += isClipped ? 1 : 0;
    }
}

RoundingFigures figuresAt(NoiseTrials& trials, size_t index, Execution& rounded)
{
    const RoundingPlace& place = trials.places[index];
    const RoundedTensor& rounding = *place.rounding;
    const Graph& graph = trials.model.graph();
    const auto isHidden = [](float value) { return value < highestMask; };
    RoundingFigures figures;
    const RoundedValues values = valuesAt(rounding, trials.exact(), figures);
    figures.isMask = (figures.range.first < highestMask || std::ranges::any_of(values.exact.read<float>(), isHidden)) &&
                     isMask(graph, rounding.variable, false);
    figures.channelAxis = channelAxisOf(trials.model, place, values.exact.dims());
    measureValues(rounding, values, figures);
    const Tensor result = trials.exact().valueOf(place.result);
    if (place.result == rounding.variable)
        figures.own = figures.whole;
    else if (figures.whole.noise > 0)
        figures.own.add(result, trials.with({index}).tryValueOf(place.result), {}, figures.isMask);
    figures.total.add(result, rounded.tryValueOf(place.result), {}, figures.isMask);
    return figures;
}

} // namespace

void RoundingFigures::add(const RoundingFigures& other)
{
    own += other.own;
    total += other.total;
    whole += other.whole;
    for (size_t i = 0; i < channels.size() && channels.size() == other.channels.size(); ++i)
        channels[i] += other.channels[i];
    count += other.count;
    clipped += other.clipped;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
    for (size_t i = 0; i < std::min(levels.size(), other.levels.size()); ++i)
        levels[i] = levels[i] || other.levels[i];
    isMask = isMask || other.isMask;
}

double RoundingFigures::channelNoise() const
{
    double sum = 0;
    double alive = 0;
    for (const SignalAndNoise& channel : channels) {
        sum += channel.signal > 0 ? std::min(channel.ratio(), 1.0) : 0;
        alive += channel.signal > 0 ? 1 : 0;
    }
    return alive > 0 ? sum / alive : 0;
}

std::vector<RoundingFigures> figuresOf(NoiseTrials& trials, Execution& rounded, const Progress& progress)
{
    std::vector<RoundingFigures> figures(trials.places.size());
    for (size_t i = 0; i < figures.size(); ++i) {
        progress.report(i, figures.size());
        try {
            figures[i] = figuresAt(trials, i, rounded);
        } catch (const Diagnostic&) {
            break; // The comparison's limits name the node that can't run.
        }
    }
    return figures;
}

std::vector<double> outputNoiseOf(NoiseTrials& trials, const std::vector<RoundingFigures>& figures, size_t runs,
                                  const Progress& progress)
{
    // An infinite noise takes the whole share, and the sum stays finite.
    constexpr double most = 1e12;
    NoiseTrials::Places noisy;
    for (size_t i = 0; i < figures.size(); ++i) {
        if (figures[i].own.noise > 0)
            noisy.push_back(i);
    }
    std::vector<double> noise(figures.size());
    runs = std::min(std::max<size_t>(runs, 1), noisy.size());
    for (size_t run = 0; run < runs; ++run) {
        progress.report(run, runs);
        const NoiseTrials::Places group(noisy.begin() + static_cast<ptrdiff_t>(run * noisy.size() / runs),
                                        noisy.begin() + static_cast<ptrdiff_t>((run + 1) * noisy.size() / runs));
        double together = 1;
        if (runs > 1) {
            Execution trial = trials.with(group);
            together = std::min(trials.noiseIn(trial), most);
        }
        double sum = 0;
        for (const size_t index : group)
            sum += std::min(figures[index].own.ratio(), most);
        for (const size_t index : group)
            noise[index] = together * std::min(figures[index].own.ratio(), most) / sum;
    }
    return noise;
}

} // namespace axiscope::compare
