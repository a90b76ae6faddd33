#include "core/compare/diagnosis/size_dependence.h"

#include <fmt/core.h>

namespace axiscope::compare {
namespace {

bool hasTensorConstant(const std::vector<TrialChange::Step>& steps)
{
    return std::ranges::any_of(steps, [](const TrialChange::Step& step) {
        return step.excerpt != nullptr ||
               std::ranges::any_of(step.constants,
                                   [](const Tensor& value) { return value.isPresent() && value.count() > 1; }) ||
               std::ranges::any_of(step.operands, hasTensorConstant, &TrialChange::Operand::steps);
    });
}

bool replacesComputedOperand(const ComparedModel& b, const Node& node, const TrialChange& change)
{
    return std::ranges::any_of(sequence(0, change.operands.size()), [&](size_t i) {
        return change.operands[i].constant.isPresent() && b.dependsOnSize(node.input(i));
    });
}

/// For a node that a repair has added, the node of B that it stands beside.
NodeId changedNodeAt(NodeId id, const Graph& b, const Graph& repaired)
{
    while (id != NodeId::None && b.find(id) == nullptr) {
        const VariableId output = repaired.node(id).output();
        if (const Variable* own = b.find(output))
            return own->producer;
        id = repaired.readers(output).empty() ? NodeId::None : repaired.readers(output).front();
    }
    return id;
}

std::set<NodeId> nodesOf(const Fault& fault)
{
    std::set<NodeId> nodes{fault.node};
    for (const auto& change : fault.after)
        nodes.insert(change.first);
    return nodes;
}

} // namespace

std::set<NodeId> nodesWithFixedExtents(const std::vector<Fault>& faults, const ComparedModel& b,
                                       const ComparedModel& repaired, bool isCheckedByRunning)
{
    std::set<NodeId> nodes;
    for (const Fault& fault : faults) {
        // A window's amounts are A's own setting, and SAME stays a rule.
        if (fault.window)
            continue;
        for (const auto& [id, change] : fault.after) {
            const Node& node = b.graph().node(id);
            const bool addsTensor =
                hasTensorConstant(change.steps) ||
                std::ranges::any_of(change.operands, hasTensorConstant, &TrialChange::Operand::steps);
            if (node.output() == VariableId::None)
                continue;
            const TensorInfo& result = b.graph().info(node.output());
            const bool closesExtent = result.count().isKnown() && repaired.graph().find(node.output()) != nullptr &&
                                      openExtentCount(repaired.graph().info(node.output())) < openExtentCount(result);
            if ((addsTensor && closesExtent) || (!isCheckedByRunning && replacesComputedOperand(b, node, change)))
                nodes.insert(id);
        }
    }
    return nodes;
}

std::set<NodeId> nodesWrongAgain(const std::vector<Fault>& faults, const std::vector<Fault>& again,
                                 const ComparedModel& b, const ComparedModel& repaired)
{
    std::set<NodeId> nodes;
    for (const Fault& later : again) {
        std::set<NodeId> wrong;
        for (const NodeId id : nodesOf(later))
            wrong.insert(changedNodeAt(id, b.graph(), repaired.graph()));
        for (const Fault& fault : faults) {
            // A padding that is wrong only at the other size is a fault of its own, beside the node's weights.
            if (fault.after.empty() || (later.window && !fault.window))
                continue;
            if (std::ranges::any_of(nodesOf(fault), [&](NodeId id) { return wrong.contains(id); }))
                nodes.insert(fault.after.begin()->first);
        }
    }
    return nodes;
}

bool withdrawRepairs(std::vector<Fault>& faults, const std::set<NodeId>& nodes, const std::string& sizes)
{
    for (Fault& fault : faults) {
        if (std::ranges::none_of(fault.after, [&](const auto& change) { return nodes.contains(change.first); }))
            continue;
        fault.after.clear();
        fault.difference.proposal.clear();
        fault.difference.explanation += fmt::format(
            " It is not repaired: the change that cures it holds only for {}, and B takes other sizes too.", sizes);
    }
    return !nodes.empty();
}

bool addMissedSame(std::vector<Fault>& faults, const std::vector<Fault>& again, const ComparedModel& b,
                   const std::string& sizes)
{
    std::set<NodeId> known;
    for (const Fault& fault : faults)
        known.merge(nodesOf(fault));
    const auto isUntouched = [&](NodeId id) { return b.graph().find(id) != nullptr && !known.contains(id); };
    const size_t count = faults.size();
    for (Fault fault : again) {
        if (!fault.window || !isSame(fault.window->window.rule) || !std::ranges::all_of(nodesOf(fault), isUntouched))
            continue;
        fault.difference.nodeB = b.originOf(fault.node);
        fault.difference.explanation += fmt::format(" That shows only at another size, such as {}.", sizes);
        faults.push_back(std::move(fault));
    }
    return faults.size() > count;
}

} // namespace axiscope::compare
