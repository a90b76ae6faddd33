#include "core/compare/twins/twins.h"

#include "core/compare/matching/compared_model.h"
#include "core/composites/quantization.h"
#include "core/ops/elementwise.h"

namespace axiscope::compare {
namespace {

constexpr size_t longestRun = 8;

bool onlyConverts(const Operator& op)
{
    return isLayout(op) || op.is<ops::Cast>() || op.is<ops::Quantize>();
}

/// One of the two files, with the nodes whose results the comparison says something about.
class JudgedGraph {
public:
    JudgedGraph(const Analysis& analysis, const Comparison& comparison, bool isB) : analysis_(analysis)
    {
        for (const VariableMatch& match : comparison.matches)
            judged_.insert(isB ? match.nodeB : match.nodeA);
        for (const Difference& difference : comparison.differences)
            judged_.insert(isB ? difference.nodeB : difference.nodeA);
    }

    /// The node itself, or the first judged one of those that alone read its result. None if there is no such node.
    NodeId nextJudged(NodeId id) const
    {
        for (size_t step = 0; step < longestRun && !judged_.contains(id); ++step) {
            const VariableId result = analysis_.source.node(id).output();
            if (result == VariableId::None || analysis_.source.readers(result).size() != 1)
                break;
            id = analysis_.source.readers(result).front();
        }
        return judged_.contains(id) ? id : NodeId::None;
    }

    /// The nodes, with those before them that are not judged themselves.
    std::vector<NodeId> runsEndingIn(const std::vector<NodeId>& ends) const
    {
        std::vector<NodeId> nodes;
        for (const NodeId end : ends) {
            const auto start = std::ssize(nodes);
            for (const Node* node = analysis_.source.find(end);
                 node != nullptr && std::ranges::count(nodes, node->id) == 0 && nodes.size() - start < longestRun;
                 node = unjudgedBefore(*node))
                nodes.insert(nodes.begin() + start, node->id);
        }
        return nodes;
    }

private:
    const Node* unjudgedBefore(const Node& node) const
    {
        for (const VariableId input : node.inputs) {
            const Node* producer = input == VariableId::None ? nullptr : analysis_.source.producer(input);
            if (input != VariableId::None && !isWeight(analysis_.canonical, input))
                return producer == nullptr || judged_.contains(producer->id) ? nullptr : producer;
        }
        return nullptr;
    }

    const Analysis& analysis_;
    std::unordered_set<NodeId> judged_;
};

/// Where one file's node does the work of several in the other, all of those are its twins.
void addSharers(const Comparison& comparison, Twins& twins)
{
    Twins all;
    for (const VariableMatch& match : comparison.matches) {
        const bool isShared = (match.nodeA != NodeId::None && std::ranges::count(twins.a, match.nodeA) > 0) ||
                              std::ranges::count(twins.b, match.nodeB) > 0;
        // A faulty reshape is matched with the node before it in A.
        const auto isMisplaced = [&](const Difference& difference) {
            return difference.cause == Cause::AxisOrder && difference.nodeB == match.nodeB &&
                   difference.nodeA != match.nodeA;
        };
        if (isShared && std::ranges::none_of(comparison.differences, isMisplaced)) {
            all.a.push_back(match.nodeA);
            all.b.push_back(match.nodeB);
        }
    }
    for (const auto& [own, shared] : {std::pair(&twins.a, &all.a), {&twins.b, &all.b}}) {
        if (shared->size() > longestRun)
            continue;
        std::erase_if(*own, [nodes = shared](NodeId id) { return std::ranges::count(*nodes, id) > 0; });
        own->insert(own->end(), shared->begin(), shared->end());
    }
}

} // namespace

VariableId finishedFormOf(const Graph& canonical, VariableId variable)
{
    const Node* producer = canonical.producer(variable);
    if (producer == nullptr || canonical.readers(variable).size() != 1)
        return variable;
    if (const auto layer = scaledIntegerLayer(canonical, *producer))
        return layer->scaling->output();
    const Node& reader = canonical.node(canonical.readers(variable).front());
    const bool rounds = reader.op.is<ops::Quantize>() && !dequantizes(&reader) && reader.input(0) == variable;
    return rounds ? reader.output() : variable;
}

bool isWeight(const Graph& canonical, VariableId variable)
{
    while (canonical.find(variable) != nullptr && canonical.constant(variable) == nullptr) {
        const Node* producer = canonical.producer(variable);
        variable = producer != nullptr && onlyConverts(producer->op) ? producer->input(0) : VariableId::None;
    }
    return canonical.find(variable) != nullptr;
}

Twins twinsOf(const Comparison& comparison, NodeId inA, NodeId inB)
{
    const bool isB = inB != NodeId::None;
    const Analysis* own = (isB ? comparison.b : comparison.a).get();
    const NodeId chosen = isB ? inB : inA;
    Twins twins;
    if (own == nullptr || own->source.find(chosen) == nullptr)
        return twins;
    const NodeId judged = JudgedGraph(*own, comparison, isB).nextJudged(chosen);
    if (judged == NodeId::None) {
        (isB ? twins.b : twins.a) = {chosen};
        return twins;
    }
    for (const VariableMatch& match : comparison.matches) {
        if ((isB ? match.nodeB : match.nodeA) != judged)
            continue;
        twins.matches.push_back(&match);
        twins.a.push_back(match.nodeA);
        twins.b.push_back(match.nodeB);
    }
    for (const Difference& difference : comparison.differences) {
        const bool isFirst = (isB ? difference.nodeB : difference.nodeA) == judged;
        const auto isRepeat = [&](NodeId id) { return std::ranges::count(difference.repeats, id) > 0; };
        if (twins.difference != nullptr || (!isFirst && std::ranges::none_of(twins.b, isRepeat)))
            continue;
        twins.difference = &difference;
        if (isFirst) {
            twins.a = {difference.nodeA};
            twins.b = {difference.nodeB};
            std::erase_if(twins.matches, [&](const VariableMatch* match) { return match->nodeB != difference.nodeB; });
        }
    }
    addSharers(comparison, twins);
    if (std::vector<NodeId>& nodes = isB ? twins.b : twins.a; chosen != judged)
        nodes.insert(std::ranges::find(nodes, judged), chosen);
    twins.a =
        comparison.a ? JudgedGraph(*comparison.a, comparison, false).runsEndingIn(twins.a) : std::vector<NodeId>();
    twins.b = JudgedGraph(*comparison.b, comparison, true).runsEndingIn(twins.b);
    return twins;
}

NodeId counterpartIn(const Comparison& comparison, const Twins& twins, NodeId inA, NodeId inB)
{
    const bool isB = inB != NodeId::None;
    for (const auto& [a, b] : pairedParts(comparison, twins)) {
        if (a != nullptr && b != nullptr && (isB ? b : a)->origin.front() == (isB ? inB : inA))
            return (isB ? a : b)->origin.front();
    }
    const std::vector<NodeId>& others = isB ? twins.a : twins.b;
    return others.empty() ? NodeId::None : others.back();
}

std::vector<const Node*> workingPartsOf(const Analysis& analysis, const std::vector<NodeId>& nodes)
{
    std::vector<const Node*> parts;
    for (const NodeId id : nodes) {
        const auto found = analysis.parts.find(id);
        for (const NodeId part : found == analysis.parts.end() ? std::vector<NodeId>() : found->second) {
            if (const Node& node = analysis.canonical.node(part); !onlyConverts(node.op) && node.op.name() != "shape")
                parts.push_back(&node);
        }
    }
    return parts;
}

std::vector<std::pair<const Node*, const Node*>> pairedParts(const Comparison& comparison, const Twins& twins)
{
    const std::vector<const Node*> inA = comparison.a ? workingPartsOf(*comparison.a, twins.a) : decltype(inA)();
    std::vector<std::pair<const Node*, const Node*>> pairs;
    auto next = inA.begin();
    for (const Node* part : workingPartsOf(*comparison.b, twins.b)) {
        const auto same =
            std::ranges::find(next, inA.end(), part->op.name(), [](const Node* node) { return node->op.name(); });
        for (; same != inA.end() && next != same; ++next)
            pairs.emplace_back(*next, nullptr);
        pairs.emplace_back(same == inA.end() ? nullptr : *next++, part);
    }
    for (; next != inA.end(); ++next)
        pairs.emplace_back(*next, nullptr);
    return pairs;
}

} // namespace axiscope::compare
