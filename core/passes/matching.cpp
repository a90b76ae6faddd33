#include "core/passes/matching.h"

#include "core/ir/source_operator.h"
#include "core/ops/elementwise.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/pooling.h"
#include "core/ops/rearrange.h"
#include "core/ops/reduce.h"
#include "core/ops/reshape.h"
#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope::passes {
namespace {

constexpr int64_t largestInspectedCount = 1 << 16;

bool isNeverNegative(const Graph& graph, VariableId variable, int depth)
{
    if (const auto value = scalarOf(graph, variable))
        return *value >= 0;
    const Node* node = plainProducer(graph, variable);
    if (node == nullptr || depth == 0)
        return false;
    const auto holds = [&](VariableId input) { return isNeverNegative(graph, input, depth - 1); };
    const Operator& op = node->op;
    // Integers wrap, so that their sums and magnitudes may be negative.
    const bool real = isFloat(graph.info(variable).type);
    if (const auto* unary = op.as<ops::Unary>()) {
        using enum ops::Unary::Function;
        constexpr std::array positive{Abs, Exp, Sqrt, Sigmoid, Softplus, HardSigmoid};
        return unary->function == Relu || (real && std::ranges::count(positive, unary->function) > 0);
    }
    if (const auto* binary = op.as<ops::Binary>()) {
        using enum ops::Binary::Function;
        if (binary->function == Max)
            return std::ranges::any_of(node->inputs, holds);
        return (binary->function == Min || (real && (binary->function == Add || binary->function == Mul))) &&
               std::ranges::all_of(node->inputs, holds);
    }
    if (op.is<ops::Clip>())
        return (holds(node->input(1)) || holds(node->input(0))) &&
               (node->input(2) == VariableId::None || holds(node->input(2)));
    if (const auto* softmax = op.as<ops::Softmax>())
        return !softmax->logarithm;
    if (op.is<ops::Concat>())
        return std::ranges::all_of(node->inputs, holds);
    if (const auto* pool = op.as<ops::Pool>()) // A window that sees only padding gives minus infinity.
        return !pool->window.hasPaddingAsWideAsItself() && pool->window.rounding != Rounding::CoverAll &&
               !pool->window.isDilated() && holds(node->input(0));
    return (onlyRelabels(node) || op.is<ops::Transpose>() || op.is<ops::Slice>() || op.is<ops::Identity>()) &&
           holds(node->input(0));
}

} // namespace

Rule firstOf(std::vector<Rule> rules)
{
    return [rules = std::move(rules)](const Graph& graph, const Node& node) -> Proposal {
        if (!isPlain(graph, node))
            return {};
        NearMiss nearest;
        for (const Rule& rule : rules) {
            try {
                Proposal proposal = rule(graph, node);
                if (proposal.patch && proposal.patch->problem())
                    throw Diagnostic(proposal.patch->problem()->cause);
                if (proposal.patch && proposal.patch->origin().size() > mostOrigins)
                    proposal = NearMiss{fmt::format("One node may stand for at most {} of the file's.", mostOrigins)};
                if (proposal.patch)
                    return proposal;
                if (nearest.reason.empty())
                    nearest = std::move(proposal.miss);
            } catch (const Diagnostic& diagnostic) {
                nearest = {diagnostic.cause()};
            }
        }
        return nearest;
    };
}

Rule anyOf(std::vector<Rule> rules)
{
    return [rules = std::move(rules)](const Graph& graph, const Node& node) {
        Proposal proposal;
        for (auto rule = rules.begin(); rule != rules.end() && !proposal.patch; ++rule)
            proposal = (*rule)(graph, node);
        return proposal;
    };
}

bool isPlain(const Graph& graph, const Node& node)
{
    const auto hasRank = [&](VariableId id) { return id == VariableId::None || graph.info(id).shape; };
    return !node.problem && node.bodies.empty() && !node.op.is<SourceOperator>() &&
           (node.output() != VariableId::None || node.op.is<ops::Split>()) &&
           std::ranges::all_of(node.inputs, hasRank) && std::ranges::all_of(node.outputs, hasRank);
}

const Node* plainProducer(const Graph& graph, VariableId variable)
{
    const Node* node = graph.producer(variable);
    return node != nullptr && node->output() == variable && isPlain(graph, *node) ? node : nullptr;
}

bool computes(const Node* node, ops::Unary::Function function)
{
    const auto* op = node == nullptr ? nullptr : node->op.as<ops::Unary>();
    return op != nullptr && op->function == function;
}

bool computes(const Node* node, ops::Binary::Function function)
{
    const auto* op = node == nullptr ? nullptr : node->op.as<ops::Binary>();
    return op != nullptr && op->function == function;
}

bool hasOneReader(const Graph& graph, VariableId variable)
{
    const std::vector<NodeId>& readers = graph.readers(variable);
    return !graph.isOutput(variable) && !readers.empty() && readers.front() == readers.back();
}

NearMiss neededElsewhere(const Node& node)
{
    return {fmt::format("The result of {} is also needed elsewhere, as it is.", mention(node)), node.id};
}

std::optional<NearMiss> obstacleTo(const std::function<void()>& checks, const Node& node)
{
    try {
        checks();
    } catch (const Diagnostic& obstacle) {
        return NearMiss{obstacle.cause(), node.id};
    }
    return std::nullopt;
}

std::string mention(const Node& node)
{
    return fmt::format("the {} {}", printable(node.op.name()), node.name.empty() ? labelOf(node) : quote(node.name));
}

const Tensor* valueOf(const Graph& graph, VariableId variable)
{
    const Variable* found = graph.find(variable);
    return found != nullptr && found->info.value.isPresent() && isComputable(found->info.type) ? &found->info.value
                                                                                               : nullptr;
}

std::optional<double> scalarOf(const Graph& graph, VariableId variable)
{
    const Tensor* value = valueOf(graph, variable);
    return value != nullptr && value->count() == 1 ? std::optional(value->reals().front()) : std::nullopt;
}

bool isFilledWith(const Graph& graph, VariableId variable, double value)
{
    const Tensor* values = valueOf(graph, variable);
    return values != nullptr && values->count() <= largestInspectedCount &&
           std::ranges::all_of(values->reals(), [&](double element) { return element == value; });
}

bool isNeverNegative(const Graph& graph, VariableId variable)
{
    constexpr int deepest = 5;
    return isNeverNegative(graph, variable, deepest);
}

const Shape& shapeOf(const Graph& graph, VariableId variable)
{
    return graph.info(variable).shape.value();
}

MaybeShape inferredShape(const Graph& graph, const Node& node)
{
    return node.op.infer(graph.operands(node)).front().shape;
}

bool areSame(const Shape& a, const Shape& b)
{
    return std::ranges::equal(a, b, &Extent::isSameAs);
}

bool agreeWhereKnown(const Extent& a, const Extent& b)
{
    const auto clashes = [](std::span<const ExtentFormula> both) {
        return ExtentFormula(both[0].isKnown() && both[1].isKnown() && both[0] != both[1] ? 1 : 0);
    };
    return a.isSameAs(b) || (a.shown().isSameAs(b.shown()) && Extent::byCases({a, b}, clashes).isSameAs(0));
}

std::optional<Dims> reshapeTarget(const Graph& graph, const Shape& input, const Node& node)
{
    const MaybeShape wanted = inferredShape(graph, node);
    if (!wanted)
        return std::nullopt;
    Dims target;
    for (const Extent& extent : *wanted) {
        const bool copied = target.size() < input.size() && extent.isSameAs(input[target.size()]);
        if (extent == 0 && !copied)
            return std::nullopt;
        target.push_back(extent.isNumber() ? extent.number() : (copied ? 0 : -1));
    }
    const auto open = static_cast<size_t>(std::ranges::find(target, -1) - target.begin());
    if (open == target.size())
        return target;
    // Beside an empty axis, -1 fails. That is no loss only if the node has its own -1 there.
    const MaybeShape own = node.op.is<ops::Reshape>() ? graph.info(node.input(1)).extents() : std::nullopt;
    const bool isSafe = (own && (*own)[open] == -1) || product(ops::withoutPositions(*wanted, {open})).isAtLeast(1);
    return isSafe && std::ranges::count(target, -1) == 1 ? std::optional(target) : std::nullopt;
}

bool onlyRelabels(const Node* node)
{
    return node != nullptr && (node->op.is<ops::Reshape>() || node->op.is<ops::Flatten>() ||
                               node->op.is<ops::Squeeze>() || node->op.is<ops::Unsqueeze>());
}

Dims inverse(const Dims& from)
{
    Dims back(from.size());
    for (size_t i = 0; i < from.size(); ++i)
        back[from[i]] = static_cast<int64_t>(i);
    return back;
}

Tensor permutedConstant(const Tensor& value, const Dims& from)
{
    return Tensor::derived(value.type(), permuted(value.dims(), from),
                           [value, from] { return kernels::permute(value.transient(), from); });
}

VariableId transposed(Patch& patch, const Graph& graph, VariableId variable, const Dims& from)
{
    if (std::ranges::is_sorted(from))
        return variable;
    if (const Tensor* value = valueOf(graph, variable))
        return patch.constant(permutedConstant(*value, from), graph.variable(variable).name);
    const Node* earlier = producerOf<ops::Transpose>(graph, variable);
    const VariableId source = earlier == nullptr ? variable : earlier->input(0);
    const Dims whole = earlier == nullptr ? from : permuted(earlier->op.as<ops::Transpose>()->from, from);
    if (std::ranges::is_sorted(whole))
        return source;
    // The newest readers come last, and a variable may have thousands.
    constexpr size_t mostSearched = 16;
    const std::span<const NodeId> readers = graph.readers(source);
    for (const NodeId id : readers.last(std::min(readers.size(), mostSearched))) {
        const Node& reader = graph.node(id);
        const auto* transpose = reader.op.as<ops::Transpose>();
        if (transpose != nullptr && transpose->from == whole && isPlain(graph, reader))
            return reader.output();
    }
    return earlier == nullptr ? patch.add(ops::Transpose{whole}, {source})
                              : patch.addAs(*earlier, ops::Transpose{whole}, {source}).front();
}

Patch bypass(const Graph& graph, const Node& node, VariableId with, std::string reason)
{
    Patch patch(graph, node, std::move(reason));
    patch.replace(node.output(), with);
    return patch;
}

} // namespace axiscope::passes
