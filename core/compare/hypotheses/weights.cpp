#include "core/compare/hypotheses/hypothesis.h"
#include "core/ops/binary.h"
#include "core/ops/convolution.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/ops/recurrent.h"
#include "core/ops/window_layout.h"
#include "core/passes/matching.h"
#include "core/support/text.h"

#include <cmath>
#include <ranges>

namespace axiscope::compare {
namespace {

constexpr size_t weightsIndex = 1;
constexpr size_t biasIndex = 2;

/// `x * factor + offset`, for each channel.
struct ChannelAffine {
    std::vector<double> factor;
    std::vector<double> offset;
};

/// A convolution or a dense layer, seen in one layout: the output channels, the input channels, the window's axes.
struct StandardLayer {
    const NodeSite* site;
    Dims toStandard;
    /// The position of the channels in its output.
    int64_t channelAxis = -1;
    /// For a deconvolution, whose filter has the input channels first: its groups.
    int64_t transposedGroups = 0;

    static std::optional<StandardLayer> at(const NodeSite& site)
    {
        if (site.live != std::vector<size_t>{0} || !isFloat(site.value(weightsIndex).type()))
            return std::nullopt;
        const size_t rank = site.value(weightsIndex).rank();
        const auto windowed = [&](const auto& op, const char* first, const char* second, int64_t groups) {
            const Dims from = ops::WindowLayout(op.filterOrder, op.window, first, second).toStandard();
            return from.size() != rank ? std::nullopt
                                       : std::optional<StandardLayer>(
                                             {&site, from, static_cast<int64_t>(op.order.position("C")), groups});
        };
        if (const auto* op = site.op().as<ops::Convolution>())
            return windowed(*op, "O", "I", 0);
        if (const auto* op = site.op().as<ops::Deconvolution>())
            return windowed(*op, "I", "O", op->groups);
        if (const auto* op = site.op().as<ops::MatMul>(); op != nullptr && rank == 2)
            return StandardLayer{&site, op->transposeB ? Dims{0, 1} : Dims{1, 0}};
        return std::nullopt;
    }

    Tensor weights() const { return kernels::permute(site->value(weightsIndex), toStandard); }
    Tensor stored(const Tensor& standard) const
    {
        return kernels::permute(standard, passes::inverse(toStandard)).cast(site->value(weightsIndex).type());
    }
    int64_t channels() const
    {
        const Dims dims = permuted(site->value(weightsIndex).dims(), toStandard);
        return transposedGroups > 0 ? dims[1] * transposedGroups : dims[0];
    }
    /// Empty for a bias that is not one number for each channel.
    std::optional<std::vector<double>> bias() const
    {
        const Tensor& given = site->value(biasIndex);
        if (!given.isPresent() || given.count() == 1)
            return std::vector<double>(channels(), given.isPresent() ? given.reals().front() : 0);
        return given.count() == channels() ? std::optional(given.reals()) : std::nullopt;
    }
    Tensor scaled(const Tensor& standard, const std::vector<double>& factor) const
    {
        Dims view{channels(), 1};
        Dims factors = view;
        if (transposedGroups > 0) {
            view = {transposedGroups, standard.dims()[0] / transposedGroups, standard.dims()[1], 1};
            factors = {transposedGroups, 1, standard.dims()[1], 1};
        }
        view.back() = standard.count() / elementCount(view);
        return ops::Binary{ops::Binary::Function::Mul}
            .apply(standard.reshaped(view), Tensor::of(factors, factor).cast(standard.type()))
            .reshaped(standard.dims());
    }
};

bool isAffine(const NodeSite& site)
{
    using enum ops::Binary::Function;
    const auto* binary = site.op().as<ops::Binary>();
    const bool isLinear =
        binary != nullptr && binary->function <= Div && (binary->function != Div || site.live[0] == 0);
    return site.live.size() == 1 && (isLinear || site.op().is<ops::BatchNorm>());
}

/// What the normalizations and constant terms after a layer come to: after none of them, after the first, and so on.
/// It is measured by running them, so that any spelling and layout will do.
std::vector<ChannelAffine> affinesAfter(Side& side, const StandardLayer& layer)
{
    constexpr double large = 4096;
    const auto channels = static_cast<size_t>(layer.channels());
    std::vector<ChannelAffine> affines{{std::vector(channels, 1.0), std::vector(channels, 0.0)}};
    VariableId variable = layer.site->node->output();
    const Tensor output = side.execution.tryValueOf(variable);
    if (!output.isPresent() || output.rank() == 0 || output.count() == 0)
        return affines;
    Dims line(output.rank(), 1);
    line[axisPosition(layer.channelAxis, line.size())] = layer.channels();
    const auto filled = [&](const Tensor& values) { return kernels::broadcastTo(values, output.dims()); };
    Tensor channelOf = filled(Tensor::list(sequence(0, channels)).reshaped(line));
    std::array probes{filled(Tensor::scalar(output.type(), 0)), filled(Tensor::scalar(output.type(), large))};
    while (side.graph().readers(variable).size() == 1) {
        const auto site = side.siteOf(side.graph().readers(variable).front());
        if (!site || site->live.size() != 1 || (!isLayout(site->op()) && !isAffine(*site)))
            break;
        const auto through = [&](const Tensor& value) {
            std::vector<Tensor> operands = site->values;
            operands[site->live[0]] = value;
            return site->op().evaluate(operands, 1).front();
        };
        probes = {through(probes[0]), through(probes[1])};
        variable = site->node->output();
        if (isLayout(site->op())) {
            channelOf = through(channelOf);
            continue;
        }
        if (probes[0].count() != channelOf.count())
            break;
        const std::array results{probes[0].as<double>(), probes[1].as<double>()};
        const auto low = results[0].read<double>();
        const auto high = results[1].read<double>();
        ChannelAffine affine = affines.back();
        size_t i = 0;
        for (const int64_t channel : channelOf.read<int64_t>()) {
            affine.factor[channel] = (high[i] - low[i]) / large;
            affine.offset[channel] = low[i++];
        }
        affines.push_back(std::move(affine));
    }
    return affines;
}

/// A's weights with their columns in the sequence of B's features, where the two flatten a tensor differently.
Tensor inSequenceOfB(const Neighbourhood& nearby, const StandardLayer& a, const StandardLayer& b, const Tensor& weights)
{
    const Tensor root = nearby.a().execution.valueOf(nearby.a().compared.rootOf(a.site->node->input(0)));
    const double scale = fingerprintOf(root).scale;
    const auto inA = findAgreement(root, a.site->value(0), scale, 0);
    const auto inB = findAgreement(root, b.site->value(0), scale, 1e-3);
    if (weights.rank() != 2 || !b.site->op().is<ops::MatMul>() || !inA || !inB || root.count() < weights.dims()[1])
        return weights;
    const Tensor tickets = Tensor::list(sequence(0, static_cast<size_t>(root.count()))).reshaped(root.dims());
    const Dims ticketsInA = inA->alignment.apply(tickets).integers();
    Dims columns = permuted(passes::inverse(ticketsInA), inB->alignment.apply(tickets).integers());
    columns.resize(static_cast<size_t>(weights.dims()[1]));
    return std::ranges::max(columns) < std::ssize(columns) ? kernels::take(weights, 1, columns) : weights;
}

bool agree(const Tensor& wanted, const Tensor& present)
{
    return relativeError(wanted, present) < 5e-6;
}

/// Whether `present` is `wanted` after a trip through a narrow type.
bool isRounded(const Tensor& wanted, const Tensor& present)
{
    return std::ranges::any_of(std::array{ElementType::Float16, ElementType::BFloat16}, [&](ElementType type) {
        return present.cast(type).cast(present.type()) == present && relativeError(wanted, present) < roundingOf(type);
    });
}

void proposeRearranged(const Neighbourhood& nearby, const StandardLayer& layer, Hypotheses& into)
{
    const Tensor weights = layer.weights();
    const Dims& dims = weights.dims();
    const auto propose = [&](Rearrangement how, const Tensor& changed, std::string_view mistake, std::string proposal) {
        if (changed.dims() != dims || changed == weights)
            return;
        TrialChange change = layer.site->change;
        change.setConstant(weightsIndex, layer.stored(changed));
        into.push_back(nearby.propose(Cause::Weights, *layer.site, change,
                                      fmt::format("The weights of {} {} in B.", nearby.nameOf(*layer.site), mistake),
                                      std::move(proposal)));
        into.back().rearrangement = how;
    };
    Dims from = sequence(0, dims.size());
    std::reverse(from.begin() + 2, from.end());
    propose(Rearrangement::SwapWindowAxes, kernels::permute(weights, from), "have their height and width swapped",
            "Swap those two axes back.");
    Tensor flipped = weights;
    for (size_t axis = 2; axis < dims.size(); ++axis) {
        Dims backwards = sequence(0, static_cast<size_t>(dims[axis]));
        std::ranges::reverse(backwards);
        flipped = kernels::take(flipped, axis, backwards);
    }
    propose(Rearrangement::Flip, flipped, "are flipped along the window's axes", "Flip them back.");
    from = sequence(0, dims.size());
    std::swap(from[0], from[1]);
    propose(Rearrangement::SwapChannels, kernels::permute(weights, from),
            "have their input and output channels swapped", "Transpose them.");
}

void proposeFromCounterpart(const Neighbourhood& nearby, const StandardLayer& a, const StandardLayer& b,
                            Hypotheses& into)
{
    const Tensor present = b.weights();
    const auto biasA = a.bias();
    const auto biasB = b.bias();
    if (a.channels() != b.channels() || !biasA || !biasB || (a.transposedGroups > 0) != (b.transposedGroups > 0))
        return;
    // Counts differ where B was built around an earlier mistake's shapes.
    Tensor weights = inSequenceOfB(nearby, a, b, a.weights());
    if (weights.count() == present.count())
        weights = weights.reshaped(present.dims());
    if (weights.rank() != present.rank())
        return;
    const std::vector<ChannelAffine> afterB = affinesAfter(nearby.b(), b);
    const std::vector<ChannelAffine> afterA = affinesAfter(nearby.a(), a);
    // Alike so far as both go; then all of A's folded into as many as B has; then each other way.
    std::vector<std::pair<size_t, size_t>> lengths{{afterA.size() - 1, afterB.size() - 1}};
    if (afterA.size() > 1 && afterB.size() > 1)
        lengths.insert(lengths.begin(), {{0, 0}, {1, 0}});
    for (const auto& [inA, inB] : lengths) {
        std::vector<double> factor;
        std::vector<double> bias;
        for (size_t c = 0; c < biasA->size(); ++c) {
            factor.push_back(afterA[inA].factor[c] / afterB[inB].factor[c]);
            bias.push_back((*biasA)[c] * factor[c] +
                           (afterA[inA].offset[c] - afterB[inB].offset[c]) / afterB[inB].factor[c]);
        }
        const Tensor wanted = inA + inB == 0 ? weights : b.scaled(weights, factor);
        const Tensor wantedBias = Tensor::of({b.channels()}, bias).cast(present.type());
        const bool weightsDiffer = !agree(wanted, present);
        const bool biasDiffers = !agree(wantedBias, Tensor::of({b.channels()}, *biasB));
        // A term that follows the layer is a better place for a bias than a new operand.
        if (!weightsDiffer && (!biasDiffers || (!b.site->value(biasIndex).isPresent() && inB > 0)))
            continue;
        TrialChange change = b.site->change;
        if (weightsDiffer)
            change.setConstant(weightsIndex, b.stored(wanted));
        if (biasDiffers)
            change.setConstant(biasIndex, wantedBias);
        const bool rounded = weightsDiffer && isRounded(wanted, present);
        const char* what = !weightsDiffer ? "bias" : biasDiffers ? "weights and bias" : "weights";
        into.push_back(
            nearby.propose(rounded ? Cause::Precision : Cause::Weights, *b.site, change,
                           fmt::format("{} has {} in B{}.", nearby.nameOf(*b.site),
                                       rounded ? "weights that are rounded to 16 bits"
                                               : fmt::format("{} {}", weightsDiffer ? "other" : "another", what),
                                       inA > inB ? " than A's come to with the normalization folded in" : ""),
                           fmt::format("Take the {} from A.", what)));
        into.back().counterpart = a.site->node->id;
    }
}

/// For all other nodes: their constants, one at a time and then all, from a node of A that has as many values.
void proposeConstants(const Neighbourhood& nearby, const NodeSite& b, const NodeSite& a, Hypotheses& into)
{
    const bool alike = a.op().name() == b.op().name() && !b.op().is<ops::Binary>();
    TrialChange all = b.change;
    size_t changed = 0;
    for (const size_t index : b.constant) {
        const Tensor& present = b.values[index];
        for (const size_t other : a.constant) {
            const Tensor& given = a.values[other];
            if ((alike ? other != index : !b.op().is<ops::Binary>()) || !isFloat(present.type()) ||
                !isFloat(given.type()) || given.count() != present.count())
                continue;
            const auto fits = [&](const Dims& from) { return permuted(given.dims(), from) == present.dims(); };
            const Dims from = permutationBetween({}, {}, given.rank(), fits).value_or(sequence(0, given.rank()));
            const Tensor wanted = kernels::permute(given, from).reshaped(present.dims()).cast(present.type());
            if (wanted == present)
                continue;
            TrialChange change = b.change;
            change.setConstant(index, wanted);
            all.setConstant(index, wanted);
            ++changed;
            const std::string role = b.op().is<ops::Binary>() ? "constant" : b.op().inputRole(index);
            into.push_back(nearby.propose(
                wanted.count() > 1 && isRounded(wanted, present) ? Cause::Precision : Cause::Weights, b, change,
                wanted.count() == 1
                    ? fmt::format("The {} of {} is {} in A and {} in B.", role, nearby.nameOf(b), displayValues(wanted),
                                  displayValues(present))
                    : fmt::format("The operand \"{}\" of {} has other values in B.", role, nearby.nameOf(b)),
                "Take it from A."));
            into.back().counterpart = a.node->id;
        }
    }
    if (alike && changed > 1)
        into.push_back(nearby.propose(Cause::Weights, b, all,
                                      fmt::format("Several constants of {} have other values in B.", nearby.nameOf(b)),
                                      "Take them from A."));
}

/// Frameworks disagree on the order of the gates, and a port easily keeps that of its source.
void proposeOtherGateOrder(const Neighbourhood& nearby, const NodeSite& site, Hypotheses& into)
{
    const int64_t gates = site.op().as<ops::Recurrent>()->gates();
    for (Dims from = sequence(0, static_cast<size_t>(gates)); std::ranges::next_permutation(from).found;) {
        TrialChange change = site.change;
        for (const size_t index : site.constant) {
            // The weights, the recurrence, and the bias, which has the gates twice.
            const Tensor& value = site.values[index];
            if (index == 0 || index > 3 || value.rank() == 0)
                continue;
            const int64_t runs = value.dims()[0] * (index == 3 ? 2 : 1);
            if (runs > 0 && value.count() % (runs * gates) == 0)
                change.setConstant(index,
                                   kernels::take(value.reshaped({runs, gates, value.count() / runs / gates}), 1, from)
                                       .reshaped(value.dims()));
        }
        into.push_back(nearby.propose(Cause::Weights, site, change,
                                      fmt::format("The weights of {} are not in B's order.", nearby.nameOf(site)),
                                      "Reorder the gates in its weights and its bias."));
    }
}

/// A filter that was reshaped where it had to be transposed, as happens to depthwise ones.
void proposeOtherLayout(const Neighbourhood& nearby, const StandardLayer& layer, Hypotheses& into)
{
    const auto* op = layer.site->op().as<ops::Convolution>();
    const Tensor weights = layer.weights();
    if (op == nullptr || op->groups < 2 || weights.dims()[1] != 1 || weights.dims()[0] % op->groups != 0)
        return;
    const Dims dims{op->groups, weights.dims()[0] / op->groups, weights.count() / weights.dims()[0]};
    for (const Dims& from : permutationsOf(dims)) {
        const Tensor changed =
            kernels::permute(weights.reshaped(permuted(dims, from)), passes::inverse(from)).reshaped(weights.dims());
        if (changed == weights)
            continue;
        TrialChange change = layer.site->change;
        change.setConstant(weightsIndex, layer.stored(changed));
        into.push_back(nearby.propose(
            Cause::Weights, *layer.site, change,
            fmt::format("The weights of {} were reshaped where they had to be transposed.", nearby.nameOf(*layer.site)),
            "Transpose them."));
    }
}

} // namespace

Hypotheses weightHypotheses(const Neighbourhood& nearby)
{
    Hypotheses rearranged;
    Hypotheses copied;
    Hypotheses folded;
    for (const NodeSite& site : nearby.sites) {
        const auto b = StandardLayer::at(site);
        if (b) {
            proposeRearranged(nearby, *b, rearranged);
            proposeOtherLayout(nearby, *b, rearranged);
        }
        if (site.op().is<ops::Recurrent>())
            proposeOtherGateOrder(nearby, site, rearranged);
        for (const NodeSite& other : nearby.counterparts) {
            const auto a = StandardLayer::at(other);
            if (a && b)
                proposeFromCounterpart(nearby, *a, *b, folded);
            else if (!b)
                proposeConstants(nearby, site, other, copied);
        }
    }
    // Folding can make up for a mistake in a later node, so that node is tried first.
    for (Hypotheses* later : {&copied, &folded})
        std::ranges::move(*later, std::back_inserter(rearranged));
    return rearranged;
}

} // namespace axiscope::compare
