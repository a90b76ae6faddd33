#include "core/compare/diagnosis/inside_bodies.h"

#include "core/compare/matching/unrolling.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

std::vector<NodeId> loopsAndBranchesOf(const ComparedModel& compared)
{
    std::vector<NodeId> owners = compared.steps();
    std::erase_if(owners, [&](NodeId id) { return compared.graph().node(id).bodies.empty(); });
    return owners;
}

std::optional<size_t> tripsAt(const ComparedModel& compared, const Unrolling& unrolling, NodeId origin)
{
    const std::vector<NodeId> owners = loopsAndBranchesOf(compared);
    const auto found = std::ranges::find(owners, origin, [&](NodeId id) { return compared.originOf(id); });
    return found == owners.end() ? std::nullopt : unrolling.tripsOf(*found);
}

/// A shortcut's source is named as one trip has it, which for an input of the body is another one on each trip.
void nameBodyInput(Fault& fault, const Graph& graph)
{
    for (auto& [id, change] : fault.after) {
        const Node& node = graph.node(id);
        VariableIds reads;
        forEachRead(change, [&](VariableId& read) { reads.push_back(read); });
        for (const VariableId input : node.body == BodyId::Main ? VariableIds() : graph.body(node.body).inputs) {
            if (std::ranges::count(reads, input) > std::ranges::count(node.inputs, input))
                fault.difference.proposal +=
                    fmt::format(" Inside the body, that is its input {}.", quote(graph.variable(input).name));
        }
    }
}

template <class Item, class Key>
void keepFirstOfEach(std::vector<Item>& items, const Key& keyOf)
{
    std::set<decltype(keyOf(items.front()))> seen;
    std::erase_if(items, [&](const Item& item) { return !seen.insert(keyOf(item)).second; });
}

} // namespace

void examineInsideBodies(ValueMatcher& matcher, const Values& inputsOfA, const Values& inputsOfB,
                         std::vector<Fault>& faults, Comparison& comparison)
{
    const ComparedModel& a = matcher.a().compared;
    const ComparedModel& b = matcher.b().compared;
    const Progress& progress = matcher.progress();
    const std::vector<NodeId> ownersInA = loopsAndBranchesOf(a);
    const std::vector<NodeId> ownersInB = loopsAndBranchesOf(b);
    const auto isAtOwner = [&](const Fault& fault) {
        return std::ranges::any_of(ownersInB,
                                   [&](NodeId id) { return id == fault.node || fault.after.contains(id); }) ||
               std::ranges::any_of(fault.after, [](const auto& entry) { return entry.second.addsLoopOrBranch(); });
    };
    const auto isExplained = [&](const Fault& fault) { return fault.difference.isConfirmed && !isAtOwner(fault); };
    const auto hasNoNode = [](const Fault& fault) { return fault.node == NodeId::None; };
    if ((ownersInA.empty() && ownersInB.empty()) || std::ranges::any_of(faults, hasNoNode) ||
        std::ranges::all_of(faults, isExplained))
        return;
    const auto unrolledA = std::make_shared<const Unrolling>(a.graph(), ownersInA, matcher.a().execution, progress);
    const auto unrolledB = std::make_shared<const Unrolling>(b.graph(), ownersInB, matcher.b().execution, progress);
    for (Fault& fault : faults) {
        const auto inA = tripsAt(a, *unrolledA, fault.difference.nodeA);
        const auto inB = tripsAt(b, *unrolledB, fault.difference.nodeB);
        if (inA > 1U && inB > 1U && inA != inB) {
            fault.difference.explanation += fmt::format(" It makes {} trips in A, and {} in B.", *inA, *inB);
            return;
        }
    }

    const ComparedModel flatA(a, unrolledA);
    const ComparedModel flatB(b, unrolledB);
    Comparison inside{.outputs = comparison.outputs};
    Reference reference(flatA, inputsOfA, progress);
    ValueMatcher flatMatcher(reference, flatB, inputsOfB, matcher.goals(), matcher.statedTolerance(), progress);
    std::vector<Fault> found = examine(flatMatcher, inputsOfB, inside);
    const auto isConfirmed = [](const Fault& fault) { return fault.difference.isConfirmed; };
    if (found.empty() ||
        (inside.matches.size() <= comparison.matches.size() && !std::ranges::all_of(found, isConfirmed)))
        return;
    for (Fault& fault : found) {
        fault.node = unrolledB->originalOf(fault.node);
        fault.before = unrolledB->inOriginal(fault.before);
        fault.after = unrolledB->inOriginal(fault.after);
        // The change may read what only one trip has.
        if (fault.after.empty())
            fault.difference.proposal.clear();
        if (fault.window) {
            fault.window->node = unrolledB->originalOf(fault.window->node);
            fault.window->pad = unrolledB->originalOf(fault.window->pad);
        }
        nameBodyInput(fault, b.graph());
    }
    const auto placeAndCause = [](const Fault& fault) { return std::pair(fault.node, fault.difference.cause); };
    keepFirstOfEach(found, placeAndCause);
    // A's whole loop repairs B for any number of trips, and its written-out trips only for this one.
    const auto isRepaired = [](const Fault& fault) { return !fault.after.empty(); };
    if (std::ranges::all_of(faults, isRepaired) &&
        (!std::ranges::all_of(found, isRepaired) ||
         std::ranges::equal(found, faults, {}, placeAndCause, placeAndCause)))
        return;
    // A condition is no longer needed once its branch is written out, but a fault in it remains one.
    std::erase_if(faults, [&](const Fault& fault) {
        return flatB.isStep(fault.node) || isAtOwner(fault) || (ownersInA.empty() && !isConfirmed(fault));
    });
    std::ranges::move(found, std::back_inserter(faults));
    // So the conditions' matches stay too, and come first.
    std::set<NodeId> matchedInside;
    for (const VariableMatch& match : inside.matches)
        matchedInside.insert(match.nodeB);
    std::erase_if(comparison.matches, [&](const VariableMatch& match) { return matchedInside.contains(match.nodeB); });
    keepFirstOfEach(inside.matches, [](const VariableMatch& match) { return std::pair(match.nodeB, match.variableB); });
    std::ranges::move(inside.matches, std::back_inserter(comparison.matches));
}

} // namespace axiscope::compare
