#include "core/compare/hypotheses/hypothesis.h"

#include "core/ir/traversal.h"
#include "core/ops/binary.h"
#include "core/ops/rearrange.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

std::vector<NodeSite> sitesOf(Side& side, const std::vector<NodeId>& nodes,
                              const std::function<bool(VariableId)>& hasValue)
{
    std::vector<NodeSite> sites;
    for (const NodeId id : nodes) {
        if (!std::ranges::all_of(side.compared.liveInputs(side.graph().node(id)), hasValue))
            continue;
        if (auto site = side.siteOf(id))
            sites.push_back(std::move(*site));
    }
    return sites;
}

std::vector<NodeId> openRegionAfter(ValueMatcher& matcher, const VariableIds& starts, int mostLayers)
{
    return matcher.a().regionAfter(starts, mostLayers, [&](const Node& node) {
        return isLayout(node.op) ||
               std::ranges::any_of(node.outputs, [&](VariableId id) { return matcher.isOpen(id); });
    });
}

} // namespace

Neighbourhood Neighbourhood::around(ValueMatcher& matcher, NodeId suspect, int mostLayers)
{
    using State = ValueMatcher::State;
    Side& a = matcher.a();
    Side& b = matcher.b();
    // A bias of zeros or a division by 1 agrees with the value before it, and may yet be the fault. In a loop, those
    // zeros may only be the first state.
    if (const VariableIds live = b.compared.liveInputs(b.graph().node(suspect)); !live.empty()) {
        const State& state = matcher.stateOf(live.front());
        const Node* earlier = b.graph().producer(live.front());
        if (state.kind == State::Matched && !state.isReplaced && earlier != nullptr && earlier->op.is<ops::Binary>() &&
            b.compared.liveInputs(*earlier).size() == 1 && b.compared.originalOf(earlier->id) == earlier->id)
            suspect = earlier->id;
    }
    const VariableIds inputs = b.compared.liveInputs(b.graph().node(suspect));
    std::unordered_set<VariableId> reached;
    Neighbourhood nearby{matcher};
    nearby.region = b.regionAfter(inputs, mostLayers, [&](const Node& node) {
        const bool follows =
            node.id == suspect || std::ranges::any_of(node.inputs, [&](VariableId id) { return reached.contains(id); });
        if (follows)
            std::ranges::copy(b.compared.liveOutputs(node), std::inserter(reached, reached.end()));
        return follows;
    });
    nearby.sites = sitesOf(b, nearby.region, [&](VariableId id) {
        return matcher.isMatched(id) || matcher.stateOf(id).kind == State::Unmatched;
    });

    VariableIds starts;
    for (const VariableId input : inputs) {
        if (const VariableId partner = matcher.stateOf(input).partner.variable; partner != VariableId::None)
            starts.push_back(a.compared.rootOf(partner));
    }
    nearby.regionInA = openRegionAfter(matcher, starts, mostLayers);
    nearby.counterparts =
        sitesOf(a, nearby.regionInA, [&](VariableId id) { return matcher.reference().isComputed(id); });
    return nearby;
}

Neighbourhood Neighbourhood::widened(int mostLayers) const
{
    const ComparedModel& compared = a().compared;
    const auto isOpen = [&](VariableId id) { return matcher.isOpen(id); };
    VariableIds starts;
    for (const NodeId id : compared.steps()) {
        const VariableIds inputs = compared.liveInputs(a().graph().node(id));
        if (std::ranges::any_of(a().graph().node(id).outputs, isOpen) && std::ranges::none_of(inputs, isOpen))
            starts.insert(starts.end(), inputs.begin(), inputs.end());
    }
    Neighbourhood wider = *this;
    wider.regionInA = openRegionAfter(matcher, starts, mostLayers);
    return wider;
}

std::unordered_map<NodeId, size_t> placesInSchedule(const Graph& graph)
{
    std::unordered_map<NodeId, size_t> places;
    for (const NodeId id : schedule(graph).nodes)
        places.emplace(id, places.size());
    return places;
}

std::string Neighbourhood::nameOf(const NodeSite& site) const
{
    return quote(b().compared.nameOf(site.node->id));
}

NodeId Neighbourhood::counterpartOf(const NodeSite& site) const
{
    auto found = std::ranges::find_if(counterparts, [&](const NodeSite& other) {
        return !isLayout(other.op()) && other.op().name() == site.op().name();
    });
    if (found == counterparts.end())
        found = std::ranges::find_if(
            counterparts, [](const NodeSite& other) { return !isLayout(other.op()) && !other.op().is<ops::Pad>(); });
    return found == counterparts.end() ? NodeId::None : found->node->id;
}

Hypothesis Neighbourhood::propose(Cause cause, const NodeSite& site, TrialChange change, std::string explanation,
                                  std::string proposal) const
{
    return {isPreprocessing(b(), *site.node) && cause != Cause::AxisOrder ? Cause::Preprocessing : cause,
            site.node->id,
            counterpartOf(site),
            {{site.node->id, std::move(change)}},
            std::move(explanation),
            std::move(proposal)};
}

} // namespace axiscope::compare
