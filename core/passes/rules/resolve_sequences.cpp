#include "core/builder/term.h"
#include "core/ops/reshape.h"
#include "core/ops/sequence.h"
#include "core/ops/slice.h"
#include "core/passes/rules/rules.h"

namespace axiscope::passes {
namespace {

/// A longer sequence is better left as it is.
constexpr int64_t mostResolvedItems = 20'000;

Term splitPart(Patch& patch, const Node& split, int64_t position)
{
    const ops::SplitToSequence& op = *split.op.as<ops::SplitToSequence>();
    const Term x(patch, split.input(0));
    if (split.input(1) == VariableId::None)
        return op.keepAxis ? x.sliced(op.axis, position, position + 1)
                           : x.gathered(op.axis, Term::value(patch, Tensor::of<int64_t>({}, {position})));
    const Term sizes = Term(patch, split.input(1)).folded().cast(ElementType::Int64);
    const auto startOf = [&](int64_t item) {
        if (item == 0)
            return x.list({0});
        return sizes.rank() == 0 ? sizes.unsqueezed({0}) * static_cast<double>(item)
                                 : sizes.sliced(0, 0, item).reduced(ops::Reduce::Function::Sum, {0});
    };
    return x.then(ops::Slice(), {startOf(position), startOf(position + 1), Dims{op.axis}});
}

int64_t constantIn(const Extent& extent, std::string_view role)
{
    if (!extent.isNumber())
        fail("{} is not a constant.", role);
    return extent.number();
}

int64_t lengthOf(const Graph& graph, VariableId sequence)
{
    return constantIn(SequenceInfo::of(graph.info(sequence)).length, "The sequence's length");
}

/// The items at these positions, which count from the start. They are followed back through the nodes that built the
/// sequence.
Terms itemsAt(Patch& patch, VariableId sequence, const Dims& positions)
{
    const Graph& graph = patch.graph();
    Terms items(positions.size());
    // Each sought item's position in `sequence`, and its place in `items`, by rising position.
    std::vector<std::pair<int64_t, size_t>> sought;
    for (const int64_t position : positions)
        sought.emplace_back(position, sought.size());
    while (!sought.empty()) {
        const Node* node = graph.producer(sequence);
        if (node == nullptr || node->problem || !node->op.signature().takesSequences || node->op.is<ops::SequenceAt>())
            fail("The sequence comes from an input, a loop or a branch.");
        if (node->op.is<ops::MakeSequence>() || node->op.is<ops::SplitToSequence>()) {
            for (const auto& [position, place] : sought)
                items[place] = node->op.is<ops::SplitToSequence>()
                                   ? splitPart(patch, *node, position)
                                   : Term(patch, node->input(static_cast<size_t>(position)));
            break;
        }
        sequence = node->input(0);
        if (node->op.is<ops::Identity>())
            continue;
        const bool inserts = node->op.is<ops::SequenceInsert>();
        const Extent length = SequenceInfo::of(graph.info(sequence)).length;
        int64_t changed =
            constantIn(ops::positionIn(graph.operands(*node), inserts ? 2 : 1, inserts ? length : -1), "A position");
        changed += changed < 0 ? lengthOf(graph, sequence) : 0;
        auto later = std::ranges::lower_bound(sought, changed, {}, &std::pair<int64_t, size_t>::first);
        if (inserts && later != sought.end() && later->first == changed) {
            items[later->second] = Term(patch, node->input(1));
            later = sought.erase(later);
        }
        for (; later != sought.end(); ++later)
            later->first += inserts ? -1 : 1;
    }
    return items;
}

Terms allItems(Patch& patch, VariableId list)
{
    const int64_t length = lengthOf(patch.graph(), list);
    if (length > mostResolvedItems)
        fail("The sequence is too long.");
    return itemsAt(patch, list, sequence(0, static_cast<size_t>(length)));
}

Term resolvedItem(Patch& patch, const Node& node)
{
    const Graph& graph = patch.graph();
    const Extent position = ops::positionIn(graph.operands(node), 1);
    if (position.isNumber()) {
        const int64_t index = position.number() + (position.number() < 0 ? lengthOf(graph, node.input(0)) : 0);
        if (index > mostResolvedItems)
            fail("The sequence is too long.");
        return itemsAt(patch, node.input(0), {index}).front();
    }
    if (!isShapeKnown(SequenceInfo::of(graph.info(node.input(0))).common))
        fail("The position is computed, and the items may differ in shape.");
    return stacked(allItems(patch, node.input(0)), 0).gathered(0, Term(patch, node.input(1)).reshaped({}));
}

} // namespace

Proposal resolveSequence(const Graph& graph, const Node& node)
{
    if (node.op.is<ops::SequenceMap>())
        return unrollLoop(graph, node);
    const auto* concat = node.op.as<ops::ConcatSequence>();
    if (node.problem || node.output() == VariableId::None || (concat == nullptr && !node.op.is<ops::SequenceAt>()))
        return {};
    Patch patch(graph, node, "It is known which tensors the sequence holds, so they can be read directly.");
    try {
        (concat == nullptr ? resolvedItem(patch, node)
         : concat->newAxis ? stacked(allItems(patch, node.input(0)), concat->axis)
                           : concatenated(allItems(patch, node.input(0)), concat->axis))
            .give();
    } catch (const Diagnostic& obstacle) {
        return NearMiss{obstacle.cause()};
    }
    return patch.problem() ? Proposal(NearMiss{patch.problem()->cause}) : Proposal(std::move(patch));
}

} // namespace axiscope::passes
