#include "core/ir/traversal.h"
#include "core/ops/convolution.h"
#include "core/ops/rearrange.h"
#include "core/passes/matching.h"
#include "core/passes/rules/reordering.h"
#include "core/passes/rules/rules.h"
#include "core/support/text.h"

#include <unordered_map>

namespace axiscope::passes {
namespace {

/// The nodes that are to work before a transpose instead of after it, each with that transpose.
using Plan = std::unordered_map<NodeId, Dims>;

Proposal push(const Graph& graph, const Node& node, const Dims& from)
{
    const auto reordering = reorderingOf(graph, node, from);
    const auto isTransposed = [&](size_t index) { return producerOf<ops::Transpose>(graph, node.input(index)); };
    if (!reordering || std::ranges::none_of(reordering->data, isTransposed))
        return {};
    Patch patch(graph, node,
                fmt::format("The operator {} works alike in any order{}, so the transpose {}.", node.op.name(),
                            reordering->operands.empty() ? "" : " once its constants are put in that order",
                            std::ranges::is_sorted(reordering->outputFrom) ? "is not needed" : "can come after it"));
    addReordered(patch, graph, node, from, *reordering);
    return patch;
}

/// Finds the regions through which transposes can sink, and keeps those that are left with no more than they had.
/// Transposes then only ever move downstream, so that pushing ends.
///
/// Wide regions also take in the nodes that have `needsSaving`, and those with a computed operand that would need a
/// transpose of its own. They are kept only if they are left with fewer transposes.
class OrderRegions {
public:
    OrderRegions(const Graph& graph, const std::vector<NodeId>& nodes, bool areWide) : graph_(graph), areWide_(areWide)
    {
        for (const NodeId id : nodes) {
            if (const Node& node = graph.node(id); node.op.is<ops::Transpose>())
                addSource(node);
            else if (!pending_.empty())
                addInterior(node);
        }
        for (const auto& [variable, entry] : pending_)
            weigh(variable, entry);
        for (const NodeId id : newTransposes_)
            ++balances_[rootOf(id)].change;
        for (auto& [id, from] : candidates_) {
            if (const Balance& balance = balances_[rootOf(id)];
                balance.change < (balance.feedsWindow || areWide ? 0 : 1))
                plan.emplace(id, std::move(from));
            else
                declined.insert(id);
        }
    }

    Plan plan;
    std::set<NodeId> declined;
    /// Whether wide regions would reach further than these.
    bool couldWiden = false;

private:
    struct Pending {
        Dims from;
        NodeId producer;
        bool isSource;
    };
    struct Balance {
        /// In the number of transposes.
        int64_t change = 0;
        /// A transpose right before a window would keep other rules from reaching it.
        bool feedsWindow = false;
    };

    NodeId rootOf(NodeId id)
    {
        NodeId root = id;
        for (auto parent = parents_.find(root); parent != parents_.end(); parent = parents_.find(root))
            root = parent->second;
        while (id != root)
            id = std::exchange(parents_[id], root);
        return root;
    }

    void addSource(const Node& node)
    {
        // One that follows a transpose, or may come to, is merged first.
        if (isPlain(graph_, node) && !pending_.contains(node.input(0)) &&
            !std::ranges::is_sorted(node.op.as<ops::Transpose>()->from))
            pending_[node.output()] = {node.op.as<ops::Transpose>()->from, node.id, true};
    }

    void addInterior(const Node& node)
    {
        const auto first = std::ranges::find_if(node.inputs, [&](VariableId id) { return pending_.contains(id); });
        if (first == node.inputs.end() || !isPlain(graph_, node))
            return;
        const Dims from = pending_[*first].from;
        const auto reordering = reorderingOf(graph_, node, from);
        if (!reordering || !reordering->isPortable)
            return;
        size_t untransposed = 0;
        for (size_t i = 0; i < node.inputs.size(); ++i) {
            const auto input = pending_.find(node.inputs[i]);
            const bool isData = std::ranges::binary_search(reordering->data, i);
            if (input != pending_.end() && (!isData || input->second.from != from))
                return;
            untransposed += input == pending_.end() && isData && valueOf(graph_, node.inputs[i]) == nullptr ? 1 : 0;
        }
        if (!areWide_ && (reordering->needsSaving || untransposed > 0)) {
            couldWiden = true;
            return;
        }
        newTransposes_.insert(newTransposes_.end(), untransposed, node.id);
        for (const VariableId input : node.inputs) {
            if (const auto found = pending_.find(input); found != pending_.end()) {
                if (const NodeId root = rootOf(found->second.producer); root != node.id)
                    parents_[root] = node.id;
            }
        }
        candidates_[node.id] = from;
        for (const VariableId output : node.outputs) {
            if (output != VariableId::None && !std::ranges::is_sorted(reordering->outputFrom))
                pending_[output] = {reordering->outputFrom, node.id, false};
        }
    }

    void weigh(VariableId variable, const Pending& entry)
    {
        Balance& balance = balances_[rootOf(entry.producer)];
        bool isNeeded = graph_.isOutput(variable);
        for (const NodeId id : graph_.readers(variable)) {
            const Node& reader = graph_.node(id);
            if (const auto* transpose = reader.op.as<ops::Transpose>(); transpose != nullptr && !reader.problem) {
                balance.change -= !entry.isSource && transpose->from == inverse(entry.from) ? 1 : 0;
            } else if (!candidates_.contains(id)) {
                isNeeded = true;
                balance.feedsWindow = balance.feedsWindow || windowOrderOf(reader) != nullptr;
            }
        }
        balance.change += (isNeeded ? 1 : 0) - (entry.isSource ? 1 : 0);
    }

    const Graph& graph_;
    bool areWide_;
    /// The variables that are, or would be, a transpose of something that is at hand.
    std::unordered_map<VariableId, Pending> pending_;
    Plan candidates_;
    /// A candidate is listed once for each operand that would need a new transpose.
    std::vector<NodeId> newTransposes_;
    std::unordered_map<NodeId, NodeId> parents_;
    std::unordered_map<NodeId, Balance> balances_;
};

Order arranged(const Order& order, Channels channels)
{
    std::vector<std::string> names = order.spatialNames();
    names.insert(channels == Channels::First ? names.begin() : names.end(), "C");
    names.insert(names.begin(), "N");
    return Order(std::move(names));
}

std::optional<Reordering> windowIn(const Graph& graph, const Node& node, Channels channels)
{
    const Order* order = windowOrderOf(node);
    const Dims from = order == nullptr ? Dims() : arranged(*order, channels).permutationTo(*order);
    return std::ranges::is_sorted(from) ? std::nullopt : reorderingOfWindow(graph, node, from);
}

/// Every node that is required in another order, and all that can follow it in the new one.
Plan planFor(const Graph& graph, const OrderRequirement& required)
{
    Plan plan;
    std::unordered_map<VariableId, Dims> pending;
    for (const NodeId id : scheduleAtEveryDepth(graph)) {
        const Node& node = graph.node(id);
        if (!isPlain(graph, node))
            continue;
        std::optional<Reordering> reordering = required(graph, node);
        Dims from = reordering ? reordering->outputFrom : Dims();
        const auto moved = std::ranges::find_if(node.inputs, [&](VariableId input) { return pending.contains(input); });
        if (!reordering && moved != node.inputs.end()) {
            from = pending[*moved];
            reordering = reorderingOf(graph, node, from);
        }
        if (!reordering || reordering->needsSaving)
            continue;
        plan[id] = from;
        for (const VariableId output : node.outputs) {
            if (output != VariableId::None && !std::ranges::is_sorted(reordering->outputFrom))
                pending[output] = reordering->outputFrom;
        }
    }
    return plan;
}

Proposal betweenTransposes(const Graph& graph, const Node& node, const Reordering& reordering)
{
    const Dims& from = reordering.outputFrom;
    Patch patch(graph, node, "Between transposes, it computes the same in another order.");
    if (const Order* old = windowOrderOf(node))
        patch.setReason(fmt::format("Between transposes, it computes the same in the order {} as in {}.",
                                    printable(Order(permuted(old->names(), inverse(from))).toString()),
                                    printable(old->toString())));
    addReordered(patch, graph, node, from, reordering);
    return patch;
}

template <class Op>
Proposal reorderFilterOf(const Graph& graph, const Node& node, Channels channels, std::vector<std::string> ends)
{
    Op op = *node.op.as<Op>();
    std::vector<std::string> names = op.filterOrder.spatialNames("O", "I");
    if (channels == Channels::Last)
        std::ranges::reverse(ends);
    names.insert(channels == Channels::First ? names.begin() : names.end(), ends.begin(), ends.end());
    const Order old = std::exchange(op.filterOrder, Order(std::move(names)));
    if (old == op.filterOrder)
        return {};
    if (valueOf(graph, node.input(1)) == nullptr)
        return NearMiss{"The weights are computed, so their order can't be changed in advance."};
    Patch patch(graph, node,
                fmt::format("The weights are constants, so they can be stored in the order {} instead of {}.",
                            printable(op.filterOrder.toString()), printable(old.toString())));
    VariableIds inputs = node.inputs;
    inputs[1] = transposed(patch, graph, inputs[1], old.permutationTo(op.filterOrder));
    patch.replace(node.output(), patch.add(op, inputs));
    return patch;
}

} // namespace

Proposal reorderFilter(const Graph& graph, const Node& node, Channels channels)
{
    if (node.op.is<ops::Convolution>())
        return reorderFilterOf<ops::Convolution>(graph, node, channels, {"O", "I"});
    return node.op.is<ops::Deconvolution>() ? reorderFilterOf<ops::Deconvolution>(graph, node, channels, {"I", "O"})
                                            : Proposal();
}

Rule planTransposes(const Graph& surveyed)
{
    const std::vector<NodeId> nodes = scheduleAtEveryDepth(surveyed);
    OrderRegions regions(surveyed, nodes, false);
    if (regions.plan.empty() && regions.couldWiden)
        regions.plan = OrderRegions(surveyed, nodes, true).plan;
    const auto follow = [plan = std::move(regions.plan),
                         declined = std::move(regions.declined)](const Graph& graph, const Node& node) -> Proposal {
        if (const auto found = plan.find(node.id); found != plan.end())
            return push(graph, node, found->second);
        if (!declined.contains(node.id))
            return {};
        const Node* transpose = producerOf<ops::Transpose>(graph, node.input(0));
        return NearMiss{"The transpose could move past it, but would meet none to cancel with.",
                        transpose == nullptr ? NodeId::None : transpose->id};
    };
    return firstOf({mergeTransposes, follow});
}

Rule planChannels(const Graph& surveyed, Channels channels)
{
    return planOrders(surveyed, channels, {});
}

Rule planOrders(const Graph& surveyed, Channels channels, const OrderRequirement& others)
{
    const OrderRequirement required = [channels, others](const Graph& graph, const Node& node) {
        return others && windowOrderOf(node) == nullptr ? others(graph, node) : windowIn(graph, node, channels);
    };
    const Rule filters = [channels](const Graph& graph, const Node& node) {
        return reorderFilter(graph, node, channels);
    };
    Plan planned = planFor(surveyed, required);
    if (planned.empty())
        return firstOf({planTransposes(surveyed), filters, absorbTransposeBeforeFlatten});
    const auto follow = [plan = std::move(planned), required](const Graph& graph, const Node& node) -> Proposal {
        const auto found = plan.find(node.id);
        if (found == plan.end())
            return {};
        const std::optional<Reordering> needed = required(graph, node);
        return needed ? betweenTransposes(graph, node, *needed) : push(graph, node, found->second);
    };
    return firstOf({mergeTransposes, follow, filters, absorbTransposeBeforeFlatten});
}

} // namespace axiscope::passes
