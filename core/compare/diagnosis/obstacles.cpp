#include "core/compare/diagnosis/obstacles.h"

#include "core/support/text.h"

#include <ranges>

namespace axiscope::compare {

void dropFaultsBesideObstacles(ValueMatcher& matcher, std::vector<Fault>& faults, Comparison& comparison)
{
    if (faults.empty() || comparison.limits.empty())
        return;
    const ComparedModel& b = matcher.b().compared;
    const auto isFound = [&](VariableId id) { return matcher.stateOf(id).isReplaced && !matcher.isInjected(id); };
    const auto isAmong = [](const std::unordered_set<VariableId>& set, const VariableIds& variables) {
        return std::ranges::any_of(variables, [&](VariableId id) { return set.contains(id); });
    };
    // The variables between an obstacle and the next match, in either direction.
    std::unordered_set<NodeId> obstacles;
    std::unordered_set<VariableId> after;
    std::unordered_set<VariableId> before;
    for (const NodeId id : b.steps()) {
        const Node& node = b.graph().node(id);
        // A loop counts as an obstacle only if it did fail.
        if (node.bodies.empty() ? matcher.b().isObstacle(node) : !matcher.stateOf(node.output()).failure.empty())
            obstacles.insert(id);
        for (const VariableId output : b.liveOutputs(node)) {
            if ((obstacles.contains(id) || isAmong(after, node.inputs)) && !isFound(output))
                after.insert(output);
        }
    }
    for (const VariableLink& goal : matcher.goals()) {
        if (!matcher.a().execution.tryValueOf(goal.inA).isPresent())
            before.insert(goal.inB);
    }
    for (const NodeId id : std::views::reverse(b.steps())) {
        const Node& node = b.graph().node(id);
        const auto passes = [&](VariableId output) { return before.contains(output) && !isFound(output); };
        if (obstacles.contains(id) || std::ranges::any_of(node.outputs, passes))
            before.insert(node.inputs.begin(), node.inputs.end());
    }
    std::vector<std::string> names;
    std::erase_if(faults, [&](const Fault& fault) {
        const Node* node = b.graph().find(fault.node);
        if (node == nullptr ||
            !(obstacles.contains(node->id) || isAmong(after, node->inputs) || isAmong(before, node->outputs)))
            return false;
        names.push_back(quote(b.nameOf(fault.node)));
        return true;
    });
    if (!names.empty())
        comparison.limits.push_back(
            fmt::format("{}{} of B can't be judged, being next to a node that can't be run.", names.front(),
                        names.size() > 1 ? " and " + counted(names.size() - 1, "more node") : ""));
    if (faults.empty())
        comparison.verdict = Comparison::Verdict::Incomplete;
}

} // namespace axiscope::compare
