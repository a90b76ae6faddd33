#include "core/compare/hypotheses/hypothesis.h"
#include "core/ops/binary.h"
#include "core/ops/elementwise.h"
#include "core/ops/gather.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/rearrange.h"
#include "core/ops/slice.h"
#include "core/run/image_input.h"
#include "core/support/text.h"

#include <cmath>
#include <ranges>

namespace axiscope::compare {
namespace {

constexpr int64_t mostChannels = 4;

/// Reverses the channels or not, then scales and shifts each.
struct Adjustment {
    bool reverses = false;
    std::vector<double> factor;
    std::vector<double> offset;
};

bool actsOnChannels(const Side& side, const Node& node)
{
    const auto isSmall = [&](VariableId id) {
        return id == VariableId::None || side.compared.isLive(id) ||
               Extent(mostChannels).isAtLeast(side.graph().info(id).count());
    };
    if (const auto* binary = node.op.as<ops::Binary>())
        return binary->function <= ops::Binary::Function::Div && side.compared.liveInputs(node).size() == 1 &&
               std::ranges::all_of(node.inputs, isSmall);
    const bool picks = node.op.is<ops::Gather>() || node.op.is<ops::GatherBlocks>() || node.op.is<ops::Slice>() ||
                       node.op.is<ops::Split>() || node.op.is<ops::Concat>();
    if (!picks || !side.compared.isLive(node.input(0)))
        return false;
    const MaybeShape& from = side.graph().info(node.input(0)).shape;
    const MaybeShape& to = side.graph().info(node.output()).shape;
    const auto withoutChannels = [](Shape shape) {
        std::erase_if(shape, [](const Extent& extent) { return Extent(mostChannels).isAtLeast(extent); });
        return shape;
    };
    return from && to && from->size() >= 3 && withoutChannels(*from) == withoutChannels(*to);
}

/// Whether only preprocessing lies between the inputs and this variable.
bool isBeforeLayers(const Side& side, VariableId variable, int depth = 0)
{
    constexpr int deepest = 10;
    const Node* node = side.graph().producer(variable);
    if (node == nullptr || depth > deepest)
        return node == nullptr;
    return (isLayout(node->op) || node->op.is<ops::Cast>() || actsOnChannels(side, *node)) &&
           isBeforeLayers(side, side.compared.liveInputs(*node).front(), depth + 1);
}

/// The first node to do more with the input than preprocess it.
const NodeSite* entryOf(const Side& side, const std::vector<NodeSite>& sites)
{
    const auto found = std::ranges::find_if(sites, [&](const NodeSite& site) {
        return site.live == std::vector<size_t>{0} && isFloat(site.value(0).type()) &&
               isBeforeLayers(side, site.node->input(0)) && !isBeforeLayers(side, site.node->output());
    });
    return found == sites.end() ? nullptr : &*found;
}

std::optional<size_t> channelAxisOf(const Side& side, const NodeSite& site)
{
    const Order order = side.compared.orderOf(site.node->input(0));
    const auto axis = order.size() == site.value(0).rank() ? order.find("C") : std::nullopt;
    return axis && site.value(0).dims()[*axis] <= mostChannels ? axis : std::nullopt;
}

std::vector<std::vector<double>> channelsOf(const Tensor& value, std::optional<size_t> axis)
{
    std::vector<std::vector<double>> channels;
    for (int64_t c = 0; c < (axis ? value.dims()[*axis] : 1); ++c)
        channels.push_back((axis ? kernels::take(value, *axis, {c}) : value).reals());
    return channels;
}

/// The least squares line from what B's first layer gets to what A's does.
std::optional<Adjustment> fitted(const std::vector<std::vector<double>>& from,
                                 const std::vector<std::vector<double>>& to, bool reverses)
{
    if (from.size() != to.size() || from[0].size() != to[0].size() || (reverses && from.size() != 3))
        return std::nullopt;
    Adjustment adjustment{reverses};
    for (size_t c = 0; c < to.size(); ++c) {
        const std::vector<double>& x = from[reverses ? to.size() - 1 - c : c];
        const std::vector<double>& y = to[c];
        const auto count = static_cast<double>(x.size());
        const double meanX = std::reduce(x.begin(), x.end()) / count;
        const double meanY = std::reduce(y.begin(), y.end()) / count;
        const double spread = std::transform_reduce(x.begin(), x.end(), x.begin(), 0.0) / count - meanX * meanX;
        const double factor =
            (std::transform_reduce(x.begin(), x.end(), y.begin(), 0.0) / count - meanX * meanY) / spread;
        const double offset = meanY - factor * meanX;
        if (!std::isfinite(factor))
            return std::nullopt;
        adjustment.factor.push_back(std::abs(factor - 1) < 1e-6 ? 1 : factor);
        adjustment.offset.push_back(std::abs(offset) < 1e-6 * std::abs(factor) * std::sqrt(spread) ? 0 : offset);
    }
    return adjustment;
}

/// From each well-known scaling of an image to each other, for a mistake that is folded into the weights.
std::vector<Adjustment> usualAdjustments(size_t channels)
{
    std::vector<Adjustment> all;
    if (channels == 3)
        all.push_back({true, {1, 1, 1}, {0, 0, 0}});
    for (const ImageScaling& from : imageScalings) {
        for (const ImageScaling& to : imageScalings) {
            Adjustment adjustment{from.blueFirst != to.blueFirst};
            for (size_t c = 0; c < std::min<size_t>(channels, 3); ++c) {
                const size_t source = adjustment.reverses ? 2 - c : c;
                adjustment.factor.push_back(from.deviation[source] / to.deviation[c]);
                adjustment.offset.push_back((from.mean[source] - to.mean[c]) / to.deviation[c]);
            }
            if (channels == 3 || (channels == 1 && !adjustment.reverses))
                all.push_back(std::move(adjustment));
        }
    }
    return all;
}

void propose(const Neighbourhood& nearby, const NodeSite& entry, std::optional<size_t> axis,
             const Adjustment& adjustment, Hypotheses& into)
{
    TrialChange change = entry.change;
    std::vector<TrialChange::Step>& steps = change.operands[0].steps;
    std::vector<std::string> actions;
    if (adjustment.reverses) {
        steps.push_back({ops::Gather{static_cast<int64_t>(*axis)}, {Tensor::list({2, 1, 0})}});
        actions.emplace_back("reverse the channels (RGB against BGR)");
    }
    const auto add = [&](ops::Binary::Function function, std::vector<double> values, double neutral, const char* verb) {
        if (std::ranges::all_of(values,
                                [&](double value) { return std::abs(value - values[0]) <= 1e-6 * std::abs(value); }))
            values.resize(1);
        if (values == std::vector{neutral})
            return;
        Dims dims(values.size() == 1 ? 0 : entry.value(0).rank(), 1);
        if (!dims.empty())
            dims[*axis] = std::ssize(values);
        steps.push_back({ops::Binary{function}, {Tensor::of(dims, values).cast(entry.value(0).type())}});
        const std::string shown = join(values, ", ", [](double value) { return fmt::format("{:.6g}", value); });
        actions.push_back(fmt::format("{} {}", verb, values.size() == 1 ? shown : "(" + shown + ")"));
    };
    add(ops::Binary::Function::Mul, adjustment.factor, 1, "multiply by");
    add(ops::Binary::Function::Add, adjustment.offset, 0, "add");
    if (actions.empty())
        return;
    into.push_back(
        nearby.propose(Cause::Preprocessing, entry, change,
                       fmt::format("The two expect differently prepared inputs. They agree if you {} before {} in B.",
                                   join(actions, ", then "), nearby.nameOf(entry)),
                       fmt::format("Let B {}.", join(actions, ", then "))));
    // Preprocessing that B does itself is where it goes astray.
    if (isPreprocessing(nearby.b(), *nearby.sites.front().node))
        into.back().blamed = nearby.sites.front().node->id;
}

} // namespace

bool isPreprocessing(const Side& side, const Node& node)
{
    return actsOnChannels(side, node) && isBeforeLayers(side, node.output());
}

Hypotheses preprocessingHypotheses(const Neighbourhood& nearby)
{
    const NodeSite* entry = entryOf(nearby.b(), nearby.sites);
    if (entry == nullptr)
        return {};
    Hypotheses hypotheses;
    const auto axis = channelAxisOf(nearby.b(), *entry);
    if (const NodeSite* other = entryOf(nearby.a(), nearby.counterparts)) {
        const auto from = channelsOf(entry->value(0), axis);
        const auto to = channelsOf(other->value(0), channelAxisOf(nearby.a(), *other));
        for (const bool reverses : {false, true}) {
            if (const auto adjustment = fitted(from, to, reverses))
                propose(nearby, *entry, axis, *adjustment, hypotheses);
        }
    }
    for (const Adjustment& adjustment : usualAdjustments(axis ? static_cast<size_t>(entry->value(0).dims()[*axis]) : 1))
        propose(nearby, *entry, axis, adjustment, hypotheses);
    return hypotheses;
}

} // namespace axiscope::compare
