#include "core/passes/rules/arrangement.h"

#include "core/ops/gather.h"
#include "core/ops/rearrange.h"

namespace axiscope::passes {
namespace {

/// An axis of the source, or a run of copies.
struct AxisStrand {
    static constexpr int64_t copies = -1;
    int64_t axis;
    Extent extent;
};
/// For each axis, the strands that are joined in it, the slowest first. An extent of 1 has none.
using Strands = std::vector<std::vector<AxisStrand>>;

/// Empty where the reshape cuts a strand.
std::optional<Strands> reshapedStrands(const Strands& axes, const Shape& shape)
{
    std::vector<AxisStrand> all;
    for (const auto& axis : axes)
        all.insert(all.end(), axis.begin(), axis.end());
    Strands result(shape.size());
    auto next = all.begin();
    for (size_t i = 0; i < shape.size(); ++i) {
        for (Extent joined = 1; !joined.isSameAs(shape[i].shown()); ++next) {
            if (next == all.end())
                return std::nullopt;
            joined = joined * next->extent;
            result[i].push_back(*next);
        }
    }
    return next == all.end() ? std::optional(result) : std::nullopt;
}

/// Whether a gather takes 0, 0, 1, 1, ... or the like.
bool gathersEachInTurn(const Graph& graph, const Node& gather, int64_t times)
{
    const auto indices = graph.info(gather.input(1)).integers();
    for (int64_t i = 0; indices && i < std::ssize(*indices); ++i) {
        if ((*indices)[i] != i / times)
            return false;
    }
    return indices && graph.info(gather.input(1)).rank() == 1;
}

std::optional<Strands> strandsAfter(const Graph& graph, const Node& node, Strands axes)
{
    const Shape shape = shownShape(shapeOf(graph, node.output()));
    if (const auto* transpose = node.op.as<ops::Transpose>())
        return permuted(axes, transpose->from);
    if (onlyRelabels(&node))
        return reshapedStrands(axes, shape);
    if (shape.size() < axes.size())
        return std::nullopt;
    Shape given = shownShape(shapeOf(graph, node.input(node.op.is<ops::Binary>() && valueOf(graph, node.input(0)))));
    given.insert(given.begin(), shape.size() - axes.size(), 1);
    axes.insert(axes.begin(), shape.size() - axes.size(), {});
    const bool gathers = node.op.is<ops::Gather>();
    bool grows = false;
    for (size_t i = 0; i < shape.size(); ++i) {
        if (shape[i].isSameAs(given[i]))
            continue;
        if (!shape[i].isNumber() || !given[i].isNumber() || given[i] == 0 || shape[i].number() < given[i].number() ||
            shape[i].number() % given[i].number() != 0)
            return std::nullopt;
        const int64_t times = shape[i].number() / given[i].number();
        if (gathers && !gathersEachInTurn(graph, node, times))
            return std::nullopt;
        axes[i].insert(gathers ? axes[i].end() : axes[i].begin(), {AxisStrand::copies, times});
        grows = true;
    }
    return gathers && !grows ? std::nullopt : std::optional(axes);
}

/// `nodes` lead back from `variable` to `source`.
std::optional<Arrangement> arrangementBy(const Graph& graph, VariableId variable, VariableId source,
                                         const std::vector<const Node*>& nodes)
{
    const Shape& given = shapeOf(graph, source);
    const Shape& shape = shapeOf(graph, variable);
    std::optional<Strands> axes = Strands(given.size());
    Dims ones;
    for (int64_t i = std::ssize(given) - 1; i >= 0; --i) {
        if (given[i] == 1)
            ones.push_back(i);
        else
            (*axes)[i].push_back({i, given[i].shown()});
    }
    Arrangement result{.source = source, .nodes = nodes};
    for (auto node = nodes.rbegin(); axes && node != nodes.rend(); ++node) {
        axes = strandsAfter(graph, **node, std::move(*axes));
        if (const auto scaling = scalingOf(graph, **node))
            result.factor *= scaling->second;
    }
    if (!axes || given.size() != shape.size())
        return std::nullopt;
    for (std::vector<AxisStrand>& strands : *axes) {
        if (!strands.empty() && strands.back().axis == AxisStrand::copies && result.repeats == 1) {
            result.repeats = strands.back().extent.number();
            result.repeatedAxis = result.from.size();
            strands.pop_back();
        }
        if (strands.size() > 1 || (strands.empty() ? ones.empty() : strands[0].axis == AxisStrand::copies))
            return std::nullopt;
        const int64_t axis = strands.empty() ? ones.back() : strands[0].axis;
        if (strands.empty())
            ones.pop_back();
        result.from.push_back(axis);
    }
    return result;
}

} // namespace

Arrangement Arrangement::of(const Graph& graph, VariableId variable, Allowed allowed)
{
    constexpr size_t longestChain = 12;
    Arrangement best{.source = variable, .from = sequence(0, shapeOf(graph, variable).size())};
    std::vector<const Node*> nodes;
    for (VariableId source = variable; nodes.size() < longestChain;) {
        const Node* node = plainProducer(graph, source);
        if (node == nullptr)
            break;
        // A product that others need would be computed twice.
        allowed.scaling = allowed.scaling && hasOneReader(graph, source);
        const auto scaling = allowed.scaling ? scalingOf(graph, *node) : std::nullopt;
        const Operator& op = node->op;
        if (!scaling && !onlyRelabels(node) && !op.is<ops::Transpose>() &&
            !(allowed.repeating && (op.is<ops::Expand>() || op.is<ops::Tile>() || op.is<ops::Gather>())))
            break;
        nodes.push_back(node);
        source = scaling ? scaling->first : node->input(0);
        if (auto longer = arrangementBy(graph, variable, source, nodes))
            best = std::move(*longer);
    }
    return best;
}

std::optional<std::pair<VariableId, double>> scalingOf(const Graph& graph, const Node& node)
{
    const bool divides = computes(&node, ops::Binary::Function::Div);
    if (!divides && !computes(&node, ops::Binary::Function::Mul))
        return std::nullopt;
    if (const auto number = scalarOf(graph, node.input(1)); number && valueOf(graph, node.input(0)) == nullptr)
        return std::pair(node.input(0), divides ? 1 / *number : *number);
    if (const auto number = scalarOf(graph, node.input(0)); number && !divides)
        return std::pair(node.input(1), *number);
    return std::nullopt;
}

std::optional<double> shiftOf(const Graph& graph, VariableId variable, VariableId base)
{
    const Node* node = plainProducer(graph, variable);
    const bool subtracts = computes(node, ops::Binary::Function::Sub);
    if ((!subtracts && !computes(node, ops::Binary::Function::Add)) || node->input(0) != base)
        return std::nullopt;
    const auto number = scalarOf(graph, node->input(1));
    return number && subtracts ? -*number : number;
}

} // namespace axiscope::passes
