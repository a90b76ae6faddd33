#include "core/compare/matching/agreement.h"
#include "core/compare/restoration/restoration.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/kernels/strided.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"

#include <cmath>

namespace axiscope::compare {
namespace {

/// Half a unit in the last place, relative to the value. 0 for integers.
double halfUnitOf(ElementType type)
{
    using enum ElementType;
    const int fractionBits = type == Float16                                  ? 10
                             : type == BFloat16                               ? 7
                             : type == Float8E4M3FN || type == Float8E4M3FNUZ ? 3
                             : type == Float8E5M2 || type == Float8E5M2FNUZ   ? 2
                                                                              : 1;
    return isInteger(widenedType(type)) ? 0 : std::ldexp(1, -fractionBits - 1);
}

/// Tells what may have been rounded to some weights.
class RoundedWeights {
public:
    RoundedWeights(const RoundedTensor& rounding, ElementType scaleType)
        : type_(rounding.stored),
          reals_(rounding.reals.transient()),
          steps_(rounding.steps.isPresent() ? rounding.steps.transient() : Tensor()),
          numbers_(steps_.isPresent() ? rounding.numbers.transient().as<float>() : Tensor()),
          // Folding a normalization rounds a little, and so does a scale of 16 bits.
          relative_(halfUnitOf(type_) + (isHalf(scaleType) ? 2 * halfUnitOf(scaleType) : 1e-6))
    {
    }

    /// How `original` is arranged as these weights, if they are its rounding.
    std::optional<Alignment> alignmentFrom(const Tensor& original) const
    {
        const Tensor values = original.as<float>();
        return findAlignment(values.dims(), reals_.dims(), [&](const Alignment& alignment) {
            const auto isFar = [&](const auto& sample) {
                return fitAt(sample.second, values.read<float>()[sample.first]) == Fit::Far;
            };
            return std::ranges::none_of(alignment.samples(), isFar) && fitsWhole(alignment.apply(values));
        });
    }

private:
    enum class Fit : uint8_t { Near, Clipped, Far };

    Fit fitAt(size_t index, double original) const
    {
        // Converters keep a tiny value from becoming 0 by raising it to this.
        constexpr double leastHalf = 1.2e-7;
        const double value = reals_.read<float>()[index];
        const double step = steps_.isPresent() ? std::abs(steps_.read<float>()[index]) : 0;
        const double allowed =
            (type_ == ElementType::Float16 ? leastHalf : 0.51 * step) + relative_ * std::abs(original);
        if (value == original || (std::isfinite(original) && std::abs(value - original) <= allowed) ||
            (std::isnan(value) && std::isnan(original)))
            return Fit::Near;
        if (!(value * original > 0))
            return Fit::Far;
        const bool isBeyond =
            std::abs(original) > std::min(std::abs(value), steps_.isPresent() ? HUGE_VAL : largestFloat16);
        if (!steps_.isPresent()) // Some converters clip at 10000.
            return isBeyond && (std::abs(value) >= largestFloat16 || std::abs(value) == 10000) ? Fit::Clipped
                                                                                               : Fit::Far;
        const auto [lowest, highest] = limitsOf(type_);
        const float number = numbers_.read<float>()[index];
        return isBeyond && (number <= static_cast<float>(lowest + 1) || number >= static_cast<float>(highest))
                   ? Fit::Clipped
                   : Fit::Far;
    }

    bool fitsWhole(const Tensor& arranged) const
    {
        // A range is chosen to hold nearly all weights. A bias has no range of its own.
        int64_t mayClip = steps_.isPresent() && bitsOf(type_) <= 16 ? arranged.count() / 10 : arranged.count();
        size_t index = 0;
        return std::ranges::all_of(arranged.read<float>(), [&](float original) {
            const Fit fit = fitAt(index++, original);
            return fit == Fit::Near || (fit == Fit::Clipped && mayClip-- > 0);
        });
    }

    ElementType type_;
    Tensor reals_;
    Tensor steps_;
    Tensor numbers_;
    double relative_;
};

struct OriginalWeights {
    VariableId variable;
    Tensor values;
    std::string name;
    /// The name and the operator of the first node that computes with it.
    std::pair<std::string, std::string_view> user;
};
using WeightsByCount = std::multimap<int64_t, OriginalWeights>;

std::pair<std::string, std::string_view> userOf(const Graph& graph, VariableId variable)
{
    for (int steps = 0; steps < 4 && variable != VariableId::None && !graph.readers(variable).empty(); ++steps) {
        const Node& reader = graph.node(graph.readers(variable).front());
        if (!isLayout(reader.op) && reader.op.name() != "cast")
            return {reader.name, reader.op.name()};
        variable = reader.output();
    }
    return {};
}

WeightsByCount weightsIn(const Graph& graph)
{
    WeightsByCount weights;
    graph.forEachVariable([&](const Variable& variable) {
        const Node* node = graph.producer(variable.id);
        if (!isFloat(variable.info.type) || !graph.isUsed(variable.id) || (node != nullptr && isLayout(node->op)))
            return;
        try {
            if (const Tensor values = fixedValueOf(graph, variable.id, 4); values.isPresent())
                weights.emplace(values.count(),
                                OriginalWeights{variable.id, values, variable.name, userOf(graph, variable.id)});
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
            // A run reports the node.
        }
    });
    return weights;
}

/// Converters fold normalizations and constant factors into a layer before they round its weights.
WeightsByCount foldedWeightsIn(Graph graph, const Progress& progress)
{
    try {
        runPass(graph, {.rule = passes::firstOf({passes::foldBatchNorm, passes::fuseIntoLayer})}, nullptr, progress);
    } catch (const Diagnostic&) {
        return {};
    }
    return weightsIn(graph);
}

/// The filters with this many values, each mirrored along some of its short axes.
WeightsByCount flipped(const WeightsByCount& originals, int64_t count)
{
    constexpr int64_t widestWindow = 11;
    WeightsByCount all;
    const auto [first, last] = originals.equal_range(count);
    for (const auto& entry : std::ranges::subrange(first, last)) {
        std::vector forms{entry.second};
        const Dims& dims = entry.second.values.dims();
        for (size_t axis = 0; dims.size() >= 3 && dims.size() <= 5 && axis < dims.size(); ++axis) {
            if (dims[axis] < 2 || dims[axis] > widestWindow)
                continue;
            Dims backwards = sequence(0, static_cast<size_t>(dims[axis]));
            std::ranges::reverse(backwards);
            for (size_t i = forms.size(); i-- > 0;) {
                forms.push_back(forms[i]);
                forms.back().values = kernels::take(forms[i].values, axis, backwards);
                all.emplace(count, forms.back());
            }
        }
    }
    return all;
}

/// Null if none fits. A few values fit many, so names and users decide first.
const OriginalWeights* restore(ExactGraph& model, const RoundedTensor& rounding, const WeightsByCount& originals)
{
    const auto [first, last] = originals.equal_range(rounding.reals.count());
    if (first == last)
        return nullptr;
    const std::string name = model.graph.variable(rounding.variable).name;
    const auto user = userOf(model.graph, rounding.variable);
    std::multimap<int, const OriginalWeights*> ranked;
    for (const auto& [count, original] : std::ranges::subrange(first, last))
        ranked.emplace(original.user.second != user.second                         ? 3
                       : !user.first.empty() && original.user.first == user.first  ? 0
                       : !original.name.empty() && name.starts_with(original.name) ? 1
                                                                                   : 2,
                       &original);
    const RoundedWeights rounded(rounding, rounding.quantization ? model.graph.info(rounding.quantization->scale).type
                                                                 : ElementType::Float32);
    const OriginalWeights* best = nullptr;
    std::pair least(0, HUGE_VAL);
    for (const auto& [rank, original] : ranked) {
        if (best != nullptr && (rank > least.first || rounding.reals.count() > 1024))
            break;
        const auto alignment = rounded.alignmentFrom(original->values);
        if (!alignment)
            continue;
        const Tensor arranged = alignment->apply(original->values.as<float>());
        const double distance = arranged.count() > 1024 ? 0 : relativeError(arranged, rounding.reals);
        if (best == nullptr || distance < least.second) {
            best = original;
            least = {rank, distance};
            model.setConstant(rounding.variable, arranged);
        }
    }
    return best;
}

/// Whether one factor for each slice along the axis explains far more of the error than it would by chance.
bool differsByFactors(const Tensor& original, const Tensor& reals, size_t axis, double error)
{
    const kernels::AxisSplit split(reals.dims(), axis);
    std::vector<std::pair<double, double>> sums(static_cast<size_t>(split.length));
    const std::span<const float> x = original.read<float>();
    const std::span<const float> y = reals.read<float>();
    for (int64_t i = 0; i < reals.count(); ++i) {
        auto& [along, power] = sums[i / split.inner % split.length];
        along += (y[i] - x[i]) * x[i];
        power += x[i] * x[i];
    }
    double explained = 0;
    for (const auto& [along, power] : sums)
        explained += power > 0 ? along * along / power : 0;
    return explained * static_cast<double>(split.lines() - 1) > 10 * (error - explained) && split.lines() > 1;
}

/// Whether weights that couldn't be restored are wrong, and not just changed by a clever quantizer.
/// Quantizers that choose the direction of each rounding stay within a step, and scale no filter. Those that even out
/// the channels of neighbouring layers change the weights by far more than a quarter.
/// None of them changes the signs, so weights are also amiss if only the name of their node is left.
bool isAmiss(const ExactGraph& model, const RoundedTensor& rounding, const WeightsByCount& originals)
{
    constexpr int64_t fewestValues = 32;
    if (!rounding.steps.isPresent() || rounding.reals.count() < fewestValues)
        return false;
    const Tensor reals = rounding.reals.transient();
    const auto user = userOf(model.graph, rounding.variable);
    std::optional<bool> resemblesNamesake;
    const auto [first, last] = originals.equal_range(reals.count());
    for (const auto& [count, original] : std::ranges::subrange(first, last)) {
        const auto alignment = alignmentBySigns(original.values, reals);
        const Tensor arranged = alignment ? alignment->apply(original.values.as<float>()) : Tensor();
        SignalAndNoise sums;
        sums.add(arranged, reals);
        if (alignment && std::sqrt(sums.ratio()) < 0.25)
            return std::sqrt(sums.noise / static_cast<double>(count)) >
                       fingerprintOf(rounding.steps.transient()).scale ||
                   differsByFactors(arranged, reals, 0, sums.noise) ||
                   differsByFactors(arranged, reals, reals.rank() - 1, sums.noise);
        if (!user.first.empty() && original.user == user)
            resemblesNamesake = resemblesNamesake.value_or(false) || alignment.has_value();
    }
    return resemblesNamesake == false;
}

} // namespace

void restoreWeights(ExactGraph& model, ExactGraph& other, const Progress& progress)
{
    const auto isWanted = [&](const RoundedTensor& rounding) {
        return rounding.isStored() && !rounding.isRestored && rounding.reals.count() > 0 &&
               model.graph.isUsed(rounding.variable);
    };
    std::set<VariableId> taken;
    const auto forEachWanted = [&](const std::function<void(RoundedTensor&)>& visit) {
        for (RoundedTensor& rounding : model.roundings) {
            progress.check();
            try {
                if (isWanted(rounding))
                    visit(rounding);
            } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
                // A run reports the weights that can't be read.
            }
        }
    };
    const auto restoreFrom = [&](const WeightsByCount& some, RoundedTensor& rounding) {
        if (const auto* original = restore(model, rounding, some)) {
            rounding.isRestored = true;
            taken.insert(original->variable);
        }
    };
    WeightsByCount originals;
    for (const bool folds : {false, true}) {
        if (std::ranges::any_of(model.roundings, isWanted))
            originals.merge(folds ? foldedWeightsIn(other.graph, progress) : weightsIn(other.graph));
        forEachWanted([&](RoundedTensor& rounding) { restoreFrom(originals, rounding); });
    }
    // On smooth inputs, a flipped filter is off by less than its steps explain.
    forEachWanted([&](RoundedTensor& rounding) { restoreFrom(flipped(originals, rounding.reals.count()), rounding); });
    forEachWanted([&](RoundedTensor& rounding) { rounding.isAmiss = isAmiss(model, rounding, originals); });
    for (RoundedTensor& rounding : other.roundings)
        rounding.isRestored = rounding.isRestored || (rounding.isStored() && taken.contains(rounding.variable));
}

void allowForSteps(ExactGraph& model)
{
    // A result's largest error is several times the typical one, and relative to the result as that of the weights is
    // to them.
    constexpr double peak = 8;
    for (const RoundedTensor& rounding : model.roundings) {
        if (!rounding.isStored() || rounding.isRestored || rounding.isAmiss)
            continue;
        double noise = halfUnitOf(rounding.stored) / std::sqrt(3);
        try {
            const double size = rounding.steps.isPresent() ? fingerprintOf(rounding.reals.transient()).scale : 0;
            if (size > 0 && isInteger(widenedType(rounding.stored)))
                noise = fingerprintOf(rounding.steps.transient()).scale / std::sqrt(12) / size;
        } catch (const Diagnostic&) {
            continue;
        }
        // A bias is a small part of its layer's result.
        model.room[rounding.variable] = std::min(peak * noise, bitsOf(rounding.stored) > 16 ? 1e-3 : 0.6);
    }
}

} // namespace axiscope::compare
