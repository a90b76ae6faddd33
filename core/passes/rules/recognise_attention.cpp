#include "core/composites/quantization.h"
#include "core/ir/traversal.h"
#include "core/ops/matmul.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/passes/rules/arrangement.h"
#include "core/passes/rules/attention_steps.h"
#include "core/passes/rules/precision.h"
#include "core/passes/rules/reshaped_scores.h"
#include "core/passes/rules/rules.h"

namespace axiscope::passes {
namespace {

/// The query, the key or the value on its way into the composite.
struct AttentionOperand {
    Arrangement arrangement;
    Dims roles;
    /// The roles in the sequence in which the composite takes them.
    Dims wanted;

    /// The permutation of the source. It leaves out the axes that the operand lacks.
    Dims from() const
    {
        Dims axes;
        for (const int64_t role : wanted) {
            if (const auto found = std::ranges::find(roles, role); found != roles.end())
                axes.push_back(arrangement.from[found - roles.begin()]);
        }
        return axes;
    }

    Term laidOut(Patch& patch) const
    {
        Dims missing;
        for (int64_t position = 0; const int64_t role : wanted) {
            const bool isPresent = std::ranges::count(roles, role) > 0;
            if (!isPresent && position > 0)
                missing.push_back(position);
            position += isPresent || position > 0 ? 1 : 0;
        }
        return Term(patch, transposed(patch, patch.graph(), arrangement.source, from())).unsqueezed(missing);
    }

    bool repeatsHeads() const
    {
        return arrangement.repeats > 1 && wanted.size() > 2 && roles[arrangement.repeatedAxis] == wanted.end()[-3];
    }
};
using AttentionOperands = std::array<AttentionOperand, 4>;

/// The query, the key, the value and the result, each with its heads before its steps.
AttentionOperands operandsOf(const Graph& graph, const AttentionPath& path, const AxisRoles& roles, bool mayGroup)
{
    const auto operand = [&](Arrangement arrangement, const Dims& own, Dims wanted, int dropped) {
        wanted.erase(wanted.end() + dropped);
        wanted.push_back(AxisRoles::depth);
        return AttentionOperand{std::move(arrangement), own, wanted};
    };
    const auto factor = [&](size_t side, bool repeating) {
        return Arrangement::of(graph, path.first.node->input(side), {.scaling = true, .repeating = repeating});
    };
    AttentionOperands all{
        operand(factor(roles.querySide, false), roles.query, roles.scores, -1),
        operand(factor(1 - roles.querySide, mayGroup), roles.key, roles.scores, -2),
        operand(Arrangement::of(graph, path.value(), {.repeating = mayGroup}), roles.value, roles.weights, -2),
        operand({path.second.node->output(), sequence(0, roles.result.size())}, roles.result, roles.weights, -1)};
    const AttentionOperand& query = all[0];
    const AttentionOperand& key = all[1];
    const AttentionOperand& value = all[2];
    if (key.arrangement.repeats == 1 && value.arrangement.repeats == 1)
        return all;
    const auto headsOf = [&](const AttentionOperand& x) {
        const Dims from = x.from();
        return from.size() == x.wanted.size() ? shapeOf(graph, x.arrangement.source)[from.end()[-3]] : Extent();
    };
    const int64_t groups = key.arrangement.repeats;
    const bool areGroups = key.repeatsHeads() && value.repeatsHeads() && groups == value.arrangement.repeats &&
                           headsOf(query).isSameAs(headsOf(key) * groups) && headsOf(key).isSameAs(headsOf(value));
    return areGroups ? all : operandsOf(graph, path, roles, false);
}

/// Einsums take the steps before the heads as well as after them, so the order with fewer transposes is kept.
bool chooseStepsFirst(AttentionOperands& operands)
{
    AttentionOperands swapped = operands;
    int saved = 0;
    for (size_t i = 0; i < operands.size(); ++i) {
        Dims& wanted = swapped[i].wanted;
        if (wanted.size() < 3 || wanted.size() != swapped[i].roles.size())
            return false;
        std::swap(wanted.end()[-3], wanted.end()[-2]);
        saved +=
            (std::ranges::is_sorted(swapped[i].from()) ? 1 : 0) - (std::ranges::is_sorted(operands[i].from()) ? 1 : 0);
    }
    if (saved > 0)
        operands = swapped;
    return saved > 0;
}

/// A mask or a factor of the scores, with its axes moved as theirs are.
Term inOrderOf(const Term& x, const Dims& order)
{
    if (std::ranges::is_sorted(order) || x.rank() == 0)
        return x;
    return x.unsqueezed(sequence(0, order.size() - x.rank())).transposed(order);
}

/// The first of the nodes whose values a node outside them needs. Only the weights may be, as a second output.
const Node* neededOutside(const Graph& graph, const AttentionPath& path, const std::vector<const Node*>& nodes)
{
    const auto isInside = [&](NodeId id) {
        return id == path.second.node->id || std::ranges::count(nodes, id, &Node::id) > 0 ||
               graph.node(id).op.is<ops::ShapeOf>();
    };
    const auto found = std::ranges::find_if(nodes, [&](const Node* node) {
        return node->output() != path.weights() &&
               (graph.isOutput(node->output()) || !std::ranges::all_of(graph.readers(node->output()), isInside));
    });
    return found == nodes.end() ? nullptr : *found;
}

/// Makes the nodes that read only the shape of `scores` take its extents from the operands.
void measureOperandsInstead(Patch& patch, VariableId scores, const Terms& operands)
{
    const auto measured = [&](const Extent& extent) {
        for (const Term& operand : operands) {
            const Shape& shape = operand.shape();
            if (const auto found = std::ranges::find(shape, extent); found != shape.end() && extent.isKnown())
                return operand.extent(found - shape.begin());
        }
        fail("Another node needs the shape of the scores.");
    };
    const Graph& graph = patch.graph();
    for (const NodeId id : graph.readers(scores)) {
        const Node& reader = graph.node(id);
        if (!reader.op.is<ops::ShapeOf>())
            continue;
        Terms lists;
        for (const Extent& extent : graph.info(reader.output()).extents().value_or(Shape(1)))
            lists.push_back(extent.isNumber() ? operands[0].list({extent.number()}) : measured(extent));
        patch.replace(reader.output(), joined(patch, lists).id());
    }
}

Proposal asAttention(const Graph& graph, const AttentionPath& path)
{
    const Node& first = *path.first.node;
    const Node& second = *path.second.node;
    Patch patch(graph, second, "These nodes compute softmax(scale · Q Kᵀ + mask) V, which is attention.");
    AttentionSteps steps = AttentionSteps::of(patch, path);
    const AxisRoles roles = AxisRoles::of(graph, path);
    steps.nodes.insert(steps.nodes.begin(), &first);
    if (const Node* needed = neededOutside(graph, path, steps.nodes))
        return neededElsewhere(*needed);
    const auto needsWeights = [&](NodeId id) { return id != second.id && !graph.node(id).op.is<ops::ShapeOf>(); };
    const bool givesWeights =
        graph.isOutput(path.weights()) || std::ranges::any_of(graph.readers(path.weights()), needsWeights);

    AttentionOperands operands = operandsOf(graph, path, roles, !steps.reshapes);
    for (const AttentionOperand& operand : operands) {
        if (dequantizes(graph.producer(operand.arrangement.source)))
            fail("A product has a quantized operand, and runtimes compute it in integers only as it is written.");
    }
    composites::Attention op = steps.op;
    op.groups = operands[1].arrangement.repeats;
    op.scale *= operands[0].arrangement.factor * operands[1].arrangement.factor;
    op.stepsFirst = first.op.is<ops::Einsum>() && second.op.is<ops::Einsum>() && !steps.reshapes && !steps.factor &&
                    chooseStepsFirst(operands);
    const ElementType type = graph.info(second.output()).type;
    const FloatRange range = FloatRange::of(steps.type);
    if (!(std::abs(op.scale) >= range.smallestNormal && std::abs(op.scale) <= range.largest))
        fail("The scale of the scores comes to {}, which {} can't hold as a factor.", op.scale, nameOf(steps.type));

    Terms in{operands[0].laidOut(patch), operands[1].laidOut(patch), operands[2].laidOut(patch)};
    for (const Node* node : steps.nodes)
        measureOperandsInstead(patch, node->output(), {in[0], in[1]});
    if (steps.factor) {
        if (roles.scores.back() + 1 != std::ssize(roles.scores))
            fail("The factor of the scores may differ from key to key.");
        const Term factor = inOrderOf(steps.factor, roles.scores);
        in[0] = steps.divides ? in[0] / factor : in[0] * factor;
    }
    if (steps.reshapes && (!std::ranges::is_sorted(roles.scores) || !std::ranges::is_sorted(roles.weights)))
        fail("The scores are reshaped, and their last axes are not the queries and the keys.");
    const ReshapedScores scores(graph, path, steps);
    if (steps.reshapes) {
        in = scores.operandsFrom(in);
    } else {
        for (const AttentionSteps::Mask& mask : steps.masks)
            in.push_back(inOrderOf(mask.values, roles.scores));
    }
    for (Term& operand : in)
        operand = operand.type() == ElementType::Bool ? operand : operand.cast(steps.type);
    if (path.value() == path.weights() ||
        (givesWeights && std::ranges::count(nodesNeededFor(graph, {path.value()}), first.id) > 0))
        fail("The value is computed from the weights.");

    const Terms results = outputsOf(patch, op, {in.begin(), in.end()}, givesWeights ? 2 : 1);
    const Term result = scores.restored(results[0]).transposed(inverse(operands[3].from())).cast(type);
    (second.input(2) != VariableId::None ? result + Term(patch, second.input(2)) : result).give();
    if (givesWeights)
        patch.replace(path.weights(), scores.restored(results[1]).transposed(inverse(roles.weights)).cast(type).id());
    for (const auto& [old, with] : patch.replacements()) {
        if (patch.problem() || !steps.agree(Term(patch, with).shape(), shapeOf(graph, old)))
            fail("Attention's own operator might give another shape where an axis is empty.");
    }
    for (const AttentionOperand& operand : operands) {
        for (const Node* node : operand.arrangement.nodes) {
            if (!node->op.is<ops::Transpose>() && std::ranges::count(steps.nodes, node) == 0)
                steps.nodes.push_back(node);
        }
    }
    for (const Node* node : steps.nodes)
        patch.absorb(*node);
    // A removal takes effect only where nothing reads the node.
    for (const Node& added : patch.addedNodes())
        patch.remove(added);
    return patch;
}

} // namespace

Proposal recogniseAttention(const Graph& graph, const Node& node)
{
    const auto path = node.output() != VariableId::None && isFloat(graph.info(node.output()).type)
                          ? AttentionPath::to(graph, node)
                          : std::nullopt;
    if (!path)
        return {};
    try {
        return asAttention(graph, *path);
    } catch (const Diagnostic& obstacle) {
        return NearMiss{obstacle.cause(), path->softmax().id};
    }
}

} // namespace axiscope::passes
