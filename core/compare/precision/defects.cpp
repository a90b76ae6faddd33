#include "core/compare/precision/defects.h"

#include "core/ir/low_bit_types.h"
#include "core/ops/all.h"
#include "core/run/masks.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

double peakOf(const RoundingFigures& figures)
{
    return std::max(std::abs(figures.lowest), std::abs(figures.highest));
}

/// A channel that is so many times as large as the median one is an outlier.
constexpr double outlierTimes = 8;

/// The largest channel, and how many times larger it is than the median one.
std::pair<size_t, double> outlierOf(const RoundingFigures& figures)
{
    std::vector<double> powers;
    for (const SignalAndNoise& channel : figures.channels) {
        if (channel.signal > 0)
            powers.push_back(channel.signal);
    }
    std::ranges::sort(powers);
    const auto largest = std::ranges::max_element(figures.channels, {}, &SignalAndNoise::signal);
    return {largest - figures.channels.begin(), std::sqrt(powers.back() / powers[(powers.size() - 1) / 2])};
}

class DefectWriter {
public:
    DefectWriter(const ComparedModel& model, const RoundingPlace& place, const RoundingFigures& figures)
        : model_(model),
          rounding_(*place.rounding),
          figures_(figures),
          step_(model.graph().node(place.step)),
          node_(quote(model.nameOf(place.step))),
          name_(quote(shortName(model.analysis().source, nameOfRounded(model, rounding_)))),
          type_(nameOf(rounding_.stored)),
          values_(fmt::format("{:.3g} to {:.3g}", figures.lowest, figures.highest)),
          range_(fmt::format("{:.3g} to {:.3g}", figures.range.first, figures.range.second))
    {
    }

    DefectWords words() const
    {
        switch (defectOf(rounding_, figures_)) {
        case RoundingDefect::Overflow:
            return overflow();
        case RoundingDefect::Underflow:
            return {Cause::Precision,
                    fmt::format("{} is too small for {}: its values reach only {:.3g}, and lose their digits at {}.",
                                name_, type_, peakOf(figures_), node_),
                    "Keep it in float32, or scale it up."};
        case RoundingDefect::Mask:
            return {Cause::Quantization,
                    fmt::format("{} holds an attention mask and is quantized, so its range is {} and one step is "
                                "{:.3g}. The scores round to one value, and the softmax no longer tells them apart.",
                                name_, range_, step()),
                    "Leave the mask, its addition and the softmax out of the quantization."};
        case RoundingDefect::NarrowRange:
            return misfit(fmt::format("so {:.3g}% of them are clipped", 100 * static_cast<double>(figures_.clipped) /
                                                                            static_cast<double>(figures_.count)));
        case RoundingDefect::WideRange:
            return misfit(fmt::format("so one step is {:.3g}, and they use {}", step(), levels()));
        case RoundingDefect::OutlierChannel:
            return rounding_.isWeights() ? sharedScale() : outlierChannel();
        case RoundingDefect::Outliers:
            return {Cause::Quantization,
                    fmt::format("A few large values of {} set its range of {}. Beside a step of {:.3g}, little is "
                                "left of the others at {}.",
                                name_, range_, step(), node_),
                    "Calibrate by a percentile, give it more bits, or leave it in float."};
        case RoundingDefect::LostActivation:
            return {Cause::Quantization,
                    fmt::format("The quantizer has dropped the activation that gives {}, whose work the range was to "
                                "do. But that range is {}.",
                                name_, range_),
                    "Give it a range within the activation's bounds."};
        case RoundingDefect::None:
            break;
        }
        return {rounding_.quantization ? Cause::Quantization : Cause::Precision,
                fmt::format("{} is rounded to {} as well as that type allows, but the outputs can't bear that noise.",
                            name_, type_),
                "Give it more bits, or leave it in float32."};
    }

private:
    double step() const
    {
        const auto [lowest, highest] = limitsOf(rounding_.stored);
        return (figures_.range.second - figures_.range.first) / (highest - lowest);
    }

    std::string levels() const
    {
        return figures_.levels.empty() ? "few of its levels"
                                       : fmt::format("{} of its {} levels", std::ranges::count(figures_.levels, true),
                                                     withThousands(std::ssize(figures_.levels)));
    }

    ChannelSizes sizesOf(std::string kind) const
    {
        ChannelSizes result{std::move(kind)};
        const double each = static_cast<double>(figures_.count) / static_cast<double>(figures_.channels.size());
        for (const SignalAndNoise& channel : figures_.channels)
            result.sizes.push_back(std::sqrt(channel.signal / each));
        const auto [largest, times] = outlierOf(figures_);
        result.outlying = outlierTimes * result.sizes[largest] / times;
        return result;
    }

    DefectWords overflow() const
    {
        if (rounding_.isWeights())
            return {Cause::Overflow,
                    fmt::format("{} reaches {:.3g}, but {} ends at 65504. The conversion has cut {} of its values, so "
                                "{} computes something else.",
                                name_, peakOf(figures_), type_, withThousands(figures_.clipped), node_),
                    "Keep the node in float32."};
        const auto* binary = step_.op.as<ops::Binary>();
        const bool squares = binary != nullptr &&
                             (binary->function == ops::Binary::Function::Pow
                                  ? fixedValueOf(model_.graph(), step_.input(1)).count() == 1 &&
                                        fixedValueOf(model_.graph(), step_.input(1)).reals()[0] == 2
                                  : binary->function == ops::Binary::Function::Mul && step_.input(0) == step_.input(1));
        return {Cause::Overflow,
                fmt::format("The {} {} reaches {:.3g}, but {} ends at 65504. It becomes infinite, and what follows "
                            "from it infinite, NaN or zero.",
                            squares ? "square at" : "result of", node_, peakOf(figures_), type_),
                "Keep it and the nodes after it in float32, until the values are small again."};
    }

    DefectWords misfit(const std::string& effect) const
    {
        const Graph& graph = model_.graph();
        const bool isInput = model_.isLive(rounding_.variable) &&
                             graph.variable(model_.rootOf(rounding_.variable)).producer == NodeId::None;
        return {Cause::Quantization,
                fmt::format("{} is quantized for the range {}, but its values run from {}, {}.{}", name_, range_,
                            values_, effect,
                            isInput ? " The model was probably calibrated on another input scale." : ""),
                rounding_.isWeights() ? "Quantize it again, with a scale that fits."
                : isInput             ? "Calibrate on inputs that are preprocessed as in use."
                          : "Calibrate on inputs like those in use, or give it a range that fits its values."};
    }

    DefectWords sharedScale() const
    {
        const auto* convolution = step_.op.as<ops::Convolution>();
        const auto [filter, times] = outlierOf(figures_);
        const bool hasOneScale = model_.graph().info(rounding_.quantization.value().scale).count() == 1;
        return {Cause::Quantization,
                fmt::format("The {} of {} {}. Filter {} is {:.3g} times as large as the median one and takes the "
                            "range, so the others round to almost nothing.",
                            convolution != nullptr && convolution->groups > 1 ? "depthwise filters" : "filters", node_,
                            hasOneScale ? "share one scale" : "share their scales", filter, times),
                "Quantize with one scale for each output channel.", sizesOf("filter")};
    }

    DefectWords outlierChannel() const
    {
        const auto [channel, times] = outlierOf(figures_);
        return {Cause::Quantization,
                fmt::format("{} has an outlier channel: channel {} is {:.3g} times as large as the median one. It sets "
                            "the range of {}, and leaves the small channels a step or two.",
                            name_, channel, times, range_),
                "Even out the channels before quantizing, give it 16 bits, or leave it in float.", sizesOf("channel")};
    }

    const ComparedModel& model_;
    const RoundedTensor& rounding_;
    const RoundingFigures& figures_;
    const Node& step_;
    std::string node_;
    std::string name_;
    std::string_view type_;
    std::string values_;
    std::string range_;
};

} // namespace

UsualNoise usualNoiseOf(ElementType stored)
{
    // A bit is worth 6 dB. A tensor's peaks, which set the range, cost up to 28 dB of that.
    if (isHalf(stored))
        return stored == ElementType::Float16 ? UsualNoise{40, 30, 35, 15} : UsualNoise{35, 25, 25, 6};
    const int64_t bits = bitsOf(stored);
    return bits > 8    ? UsualNoise{30, 20, 30, 10}
           : bits == 8 ? UsualNoise{20, 12, 25, 3}
           : bits >= 4 ? UsualNoise{8, 5, 15, 0}
                       : UsualNoise{2, 1, 10, 0};
}

RoundingDefect defectOf(const RoundedTensor& rounding, const RoundingFigures& figures)
{
    const UsualNoise usual = usualNoiseOf(rounding.stored);
    // Weights matter only through their result, except where they are all that there is to it.
    const bool isNoisy = figures.own.decibels() < usual.whole;
    const bool losesChannels = figures.channelNoise() > ratioAt(usual.channels);
    if (!rounding.quantization) {
        if (figures.clipped > 0)
            return RoundingDefect::Overflow;
        return isNoisy && figures.whole.decibels() < usual.whole ? RoundingDefect::Underflow : RoundingDefect::None;
    }
    const double width = figures.range.second - figures.range.first;
    if (figures.isMask && figures.range.first < highestMask && bitsOf(rounding.stored) <= 16)
        return RoundingDefect::Mask;
    if (!isNoisy && !losesChannels)
        return rounding.losesActivation ? RoundingDefect::LostActivation : RoundingDefect::None;
    const double needed = std::max(figures.highest, 0.0) - std::min(figures.lowest, 0.0);
    const double beyond = std::max(figures.range.first - figures.lowest, figures.highest - figures.range.second);
    if (figures.clipped > 0 && beyond > width / 10)
        return RoundingDefect::NarrowRange;
    if (width > 8 * needed)
        return RoundingDefect::WideRange;
    return !figures.channels.empty() && figures.whole.signal > 0 && outlierOf(figures).second > outlierTimes
               ? RoundingDefect::OutlierChannel
               : RoundingDefect::Outliers;
}

bool misfitsRange(const RoundedTensor& rounding, const RoundingFigures& figures)
{
    const RoundingDefect defect = defectOf(rounding, figures);
    const double needed = std::max(figures.highest, 0.0) - std::min(figures.lowest, 0.0);
    const bool goesFarBeyond = needed > 3 * (figures.range.second - figures.range.first) ||
                               peakOf(figures) > 4 * std::max(-figures.range.first, figures.range.second);
    const bool clipsMany = figures.count >= 64 && 3 * figures.clipped > figures.count;
    return defect == RoundingDefect::Overflow || defect == RoundingDefect::WideRange ||
           (defect == RoundingDefect::NarrowRange && (goesFarBeyond || clipsMany));
}

DefectWords describeDefect(const ComparedModel& model, const RoundingPlace& place, const RoundingFigures& figures)
{
    return DefectWriter(model, place, figures).words();
}

std::string nameOfRounded(const ComparedModel& model, const RoundedTensor& rounding)
{
    const Graph& graph = model.graph();
    const bool quantizes = rounding.quantization && !rounding.isStored();
    const std::string& own = graph.variable(rounding.variable).name;
    const std::string& before = quantizes ? graph.variable(graph.node(rounding.node).input(0)).name : own;
    const bool isInFile = !quantizes || model.analysis().source.find(graph.node(rounding.node).input(0)) != nullptr;
    return isInFile && !before.empty()                    ? before
           : own.empty() && rounding.node != NodeId::None ? model.nameOf(rounding.node)
                                                          : own;
}

} // namespace axiscope::compare
