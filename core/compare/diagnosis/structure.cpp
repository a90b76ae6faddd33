#include "core/compare/diagnosis/structure.h"

#include "core/compare/matching/sliding.h"
#include "core/ir/traversal.h"
#include "core/ops/elementwise.h"
#include "core/sliding/pad_before.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// A node, as far as it doesn't depend on the layout.
struct Item {
    NodeId node;
    std::string kind;
    NodeSettings settings;
};

void describeWindow(const Graph& graph, const Node& node, const PlacedWindow& placed, NodeSettings& settings,
                    std::set<NodeId>& absorbed)
{
    const Window& window = placed.window;
    Padding padding = ownPaddingOf(placed);
    const auto pad = padBefore(graph, node, placed);
    if (const auto added = pad && !pad->node->problem
                               ? amountsOf(pad->node->op, graph.operands(*pad->node), pad->positions)
                               : std::nullopt) {
        std::ranges::transform(padding.before, added->before, padding.before.begin(), std::plus());
        std::ranges::transform(padding.after, added->after, padding.after.begin(), std::plus());
        padding = {padding.before, padding.after, added->value < -6e4 ? Border::Ignore : added->border, added->value};
        absorbed.insert(pad->node->id);
    }
    settings["size"] = join(window.each(&WindowAxis::size), "×");
    settings["stride"] = join(window.each(&WindowAxis::stride), "×");
    settings["dilation"] = join(window.each(&WindowAxis::dilation), "×");
    settings["padding"] = !placed.isResolved() && isSame(window.rule)
                              ? std::string(paddingRuleNames[static_cast<size_t>(window.rule)])
                              : describeAmounts(padding, placed.names);
    settings["rounding"] = window.rounding == Rounding::Floor ? "down" : "up";
    if (!padding.isNone())
        settings["border"] = describeBorder(padding);
}

std::vector<Item> itemsOf(const ComparedModel& compared, BodyId body = BodyId::Main)
{
    const Graph& graph = compared.graph();
    std::vector<Item> items;
    std::set<NodeId> absorbed;
    // From the outputs backwards, since frameworks write the branches of a graph in different sequences.
    for (const NodeId id : nodesNeededFor(graph, outputVariables(graph.body(body)))) {
        const Node& node = graph.node(id);
        if ((body == BodyId::Main && !compared.isStep(id)) || isLayout(node.op) || node.op.is<ops::Cast>())
            continue;
        const VariableIds live = compared.liveInputs(node);
        const Node* earlier = live.size() == 1 ? graph.producer(compared.rootOf(live.front())) : nullptr;
        if (node.op.name() == "add" && earlier != nullptr && isLayer(earlier->op))
            continue;
        Item item{id, node.op.name() == "global_average_pool" ? "reduce_mean" : std::string(node.op.name()),
                  settingsOf(graph, node, absorbed)};
        if (isLayer(node.op) && node.bodies.empty() && graph.find(node.input(1)) != nullptr &&
            compared.isFixed(node.input(1)))
            item.settings["number of weights"] = graph.info(node.input(1)).count().toString();
        items.push_back(std::move(item));
        for (const BodyId inner : node.bodies)
            std::ranges::move(itemsOf(compared, inner), std::back_inserter(items));
    }
    std::erase_if(items, [&](const Item& item) { return absorbed.contains(item.node); });
    return items;
}

std::vector<std::string> differingSettings(const Item& a, const Item& b)
{
    std::vector<std::string> differences;
    for (const auto& [name, value] : a.settings) {
        if (const auto other = b.settings.find(name); other != b.settings.end() && other->second != value)
            differences.push_back(fmt::format("{} is {} in A and {} in B", name, value, other->second));
    }
    return differences;
}

/// The pairs of positions that line the two lists up best, by dynamic programming. Long lists are lined up piece by
/// piece, which keeps the cost linear.
std::vector<std::pair<size_t, size_t>> lineUp(const std::vector<Item>& a, const std::vector<Item>& b)
{
    constexpr size_t piece = 400;
    std::vector<std::pair<size_t, size_t>> pairs;
    for (size_t startA = 0, startB = 0; startA < a.size() && startB < b.size();) {
        const size_t rows = std::min(piece, a.size() - startA);
        const size_t columns = std::min(piece, b.size() - startB);
        const auto gain = [&](size_t i, size_t j) {
            const Item& first = a[startA + i];
            const Item& second = b[startB + j];
            return first.kind != second.kind ? 0 : first.settings == second.settings ? 3 : 2;
        };
        std::vector<std::vector<int>> best(rows + 1, std::vector<int>(columns + 1));
        for (size_t i = rows; i-- > 0;) {
            for (size_t j = columns; j-- > 0;)
                best[i][j] = std::max({best[i + 1][j], best[i][j + 1], best[i + 1][j + 1] + gain(i, j)});
        }
        const bool isLast = startA + rows == a.size() && startB + columns == b.size();
        size_t i = 0;
        size_t j = 0;
        while (i < rows && j < columns && (isLast || std::max(i, j) < piece / 2)) {
            if (gain(i, j) > 0 && best[i][j] == best[i + 1][j + 1] + gain(i, j))
                pairs.emplace_back(startA + i++, startB + j++);
            else
                ++(best[i][j] == best[i + 1][j] ? i : j);
        }
        startA += i;
        startB += j;
    }
    return pairs;
}

} // namespace

NodeSettings settingsOf(const Graph& graph, const Node& node, std::set<NodeId>& absorbed)
{
    constexpr auto layoutAttributes = std::to_array<std::string_view>(
        {"order", "filter_order", "axis", "axes", "transpose_a", "transpose_b", "keep_axes", "empty_keeps_all",
         "before", "after", "border", "batch_first", "arithmetic"});
    NodeSettings settings;
    for (const Attribute& attribute : attributesOf(node.op)) {
        if (std::ranges::count(layoutAttributes, attribute.name) == 0)
            settings[attribute.name] = displayAttribute(attribute.value);
    }
    if (const auto placed = windowOf(graph, node); placed && placed->window.rank() > 0)
        describeWindow(graph, node, *placed, settings, absorbed);
    return settings;
}

std::vector<StructuralChange> compareStructure(const ComparedModel& a, const ComparedModel& b)
{
    using enum StructuralChange::Kind;
    const std::vector<Item> inA = itemsOf(a);
    const std::vector<Item> inB = itemsOf(b);
    std::vector<std::pair<size_t, size_t>> pairs = lineUp(inA, inB);
    pairs.emplace_back(inA.size(), inB.size());
    std::vector<StructuralChange> changes;
    size_t i = 0;
    size_t j = 0;
    for (const auto& [nextA, nextB] : pairs) {
        for (; i < nextA; ++i)
            changes.push_back(
                {Removed, a.originOf(inA[i].node), NodeId::None,
                 fmt::format("Only A has {} ({}).", quote(a.nameOf(inA[i].node)), printable(inA[i].kind))});
        for (; j < nextB; ++j)
            changes.push_back(
                {Added, NodeId::None, b.originOf(inB[j].node),
                 fmt::format("Only B has {} ({}).", quote(b.nameOf(inB[j].node)), printable(inB[j].kind))});
        if (const auto settings = i < inA.size() ? differingSettings(inA[i], inB[j]) : std::vector<std::string>();
            !settings.empty())
            changes.push_back(
                {Changed, a.originOf(inA[i].node), b.originOf(inB[j].node),
                 fmt::format("At {}, the {}.", quote(b.nameOf(inB[j].node)), printable(join(settings, "; the ")))});
        ++i;
        ++j;
    }
    return changes;
}

} // namespace axiscope::compare
