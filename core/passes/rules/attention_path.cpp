#include "core/passes/rules/attention_path.h"

#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/quantize.h"
#include "core/ops/rearrange.h"
#include "core/ops/reduce.h"
#include "core/passes/rules/arrangement.h"

namespace axiscope::passes {
namespace {

/// A product with weights is a dense layer, such as the router of a mixture of experts.
bool holdsWeights(const Graph& graph, VariableId variable)
{
    const Node* node = graph.producer(variable);
    if (node != nullptr && (node->op.is<ops::Quantize>() || node->op.is<ops::Cast>()))
        variable = node->input(0);
    return graph.constant(variable) != nullptr;
}

bool isSoftmax(const Node& node)
{
    return node.op.is<ops::Softmax>() && !node.op.as<ops::Softmax>()->logarithm;
}

/// Whether the input may hold the scores, rather than a mask or a factor that is broadcast to them.
bool mayCarryScores(const Graph& graph, const Node& node, size_t side)
{
    if (!node.op.is<ops::Binary>() && !node.op.is<ops::Select>())
        return side == 0 && (onlyRelabels(&node) || isSoftmax(node) || node.op.is<ops::Unary>() ||
                             node.op.is<ops::Cast>() || node.op.is<ops::Clip>() || node.op.is<ops::Quantize>());
    if (node.op.is<ops::Select>() && side > 0 && shiftOf(graph, node.input(side), node.input(3 - side)))
        return false;
    const auto fits = [](const Extent& own, const Extent& whole) { return own != 1 || whole == 1; };
    return isFloat(graph.info(node.input(side)).type) &&
           std::ranges::equal(shapeOf(graph, node.input(side)), shapeOf(graph, node.output()), fits);
}

/// Searches back from `variable`, and adds the steps on its way out. `budget` counts the nodes that it may still visit.
bool findPath(const Graph& graph, VariableId variable, bool beforeSoftmax, int& budget, AttentionPath& path)
{
    const Node* node = plainProducer(graph, variable);
    if (node == nullptr || --budget < 0)
        return false;
    if (const auto product = LetteredProduct::of(graph, node)) {
        path.first = *product;
        return beforeSoftmax && !holdsWeights(graph, node->input(1));
    }
    // A transpose of the first product only changes its letters.
    if (const auto* transpose = node->op.as<ops::Transpose>()) {
        const auto scales = [&](const AttentionPath::Step& step) { return scalingOf(graph, *step.node).has_value(); };
        if (!beforeSoftmax || !findPath(graph, node->input(0), true, budget, path) ||
            !std::ranges::all_of(path.steps, scales) || path.first.node->input(2) != VariableId::None) {
            path.steps.clear();
            return false;
        }
        std::string& letters = path.first.terms[2];
        std::ranges::copy(permuted(std::vector(letters.begin(), letters.end()), transpose->from), letters.begin());
        path.steps.push_back({node, 0});
        return true;
    }
    for (size_t side = 0; side < node->inputs.size() && !(beforeSoftmax && isSoftmax(*node)); ++side) {
        if (mayCarryScores(graph, *node, side) &&
            findPath(graph, node->input(side), beforeSoftmax || isSoftmax(*node), budget, path)) {
            path.steps.push_back({node, side});
            return true;
        }
    }
    return false;
}

Dims rolesAmong(const std::string& scores, const std::string& term)
{
    Dims roles;
    for (const char letter : term)
        roles.push_back(scores.find(letter) == std::string::npos ? AxisRoles::depth
                                                                 : static_cast<int64_t>(scores.find(letter)));
    return roles;
}

/// The letters of `term` that the scores lack.
std::string depthIn(const std::string& scores, std::string term)
{
    std::erase_if(term, [&](char letter) { return scores.find(letter) != std::string::npos; });
    return term;
}

bool hasRole(const Dims& roles, int64_t role)
{
    return std::ranges::count(roles, role) > 0;
}

Dims endingIn(size_t rank, int64_t queries, int64_t keys)
{
    Dims order = sequence(0, rank);
    std::erase_if(order, [&](int64_t axis) { return axis == queries || axis == keys; });
    order.insert(order.end(), {queries, keys});
    return order;
}

} // namespace

std::optional<LetteredProduct> LetteredProduct::of(const Graph& graph, const Node* node)
{
    const Operands in = graph.operands(*node);
    LetteredProduct product{node};
    if (const auto* einsum = node->op.as<ops::Einsum>(); einsum != nullptr && in.size() == 2) {
        std::ranges::copy(einsum->terms(in), product.terms.begin());
        const auto isDiagonal = [](const std::string& term) {
            return std::set<char>(term.begin(), term.end()).size() < term.size();
        };
        return std::ranges::any_of(product.terms, isDiagonal) ? std::nullopt : std::optional(product);
    }
    const auto* op = node->op.as<ops::MatMul>();
    if (op == nullptr || in.rank(0) < 2 || in.rank(1) < 2)
        return std::nullopt;
    const auto batched = [](size_t rank, std::string term) {
        while (term.size() < rank)
            term.insert(term.begin(), static_cast<char>('A' + term.size()));
        return term;
    };
    product.terms = {batched(in.rank(0), op->transposeA ? "ji" : "ij"),
                     batched(in.rank(1), op->transposeB ? "kj" : "jk"),
                     batched(std::max(in.rank(0), in.rank(1)), "ik")};
    return product;
}

std::optional<AttentionPath> AttentionPath::to(const Graph& graph, const Node& node)
{
    constexpr int mostVisited = 48;
    const auto second = LetteredProduct::of(graph, &node);
    for (size_t side = 0; second && side < 2; ++side) {
        AttentionPath path{.second = *second, .weightsSide = side};
        if (int budget = mostVisited;
            !holdsWeights(graph, path.value()) && findPath(graph, path.weights(), false, budget, path))
            return path;
    }
    return std::nullopt;
}

const Node& AttentionPath::softmax() const
{
    return *std::ranges::find_if(steps, [](const Step& step) { return isSoftmax(*step.node); })->node;
}

AxisRoles AxisRoles::of(const Graph& graph, const AttentionPath& path)
{
    const auto& [a, b, scores] = path.first.terms;
    const std::string& weights = path.second.terms[path.weightsSide];
    const std::string& value = path.second.terms[1 - path.weightsSide];
    const std::string& result = path.second.terms[2];
    if (depthIn(scores, a).size() != 1 || depthIn(scores, a) != depthIn(scores, b) ||
        depthIn(weights, value).size() != 1 || depthIn(weights, value) != depthIn(weights, result))
        fail("The products don't each have one axis of channels, as those of attention do.");

    // Reshapes keep the last two axes, so these are counted from the end.
    const Node& softmax = path.softmax();
    const size_t rank = shapeOf(graph, softmax.output()).size();
    const int64_t keys = static_cast<int64_t>(axisPosition(softmax.op.as<ops::Softmax>()->axis, rank) - rank);
    const int64_t keysOfScores = keys + std::ssize(scores);
    const int64_t keysOfWeights = keys + std::ssize(weights);

    AxisRoles roles{.querySide = hasRole(rolesAmong(scores, a), keysOfScores) ? 1U : 0U};
    roles.query = rolesAmong(scores, path.first.terms[roles.querySide]);
    roles.key = rolesAmong(scores, path.first.terms[1 - roles.querySide]);
    roles.value = rolesAmong(weights, value);
    roles.result = rolesAmong(weights, result);
    if (std::min(keysOfScores, keysOfWeights) < 0 || hasRole(roles.query, keysOfScores) ||
        !hasRole(roles.value, keysOfWeights) || hasRole(roles.result, keysOfWeights) || result.size() != weights.size())
        fail("The softmax is not along the axis that the second product sums over.");
    for (int64_t queries = -1; queries >= -std::min(std::ssize(scores), std::ssize(weights)); --queries) {
        if (hasRole(roles.key, queries + std::ssize(scores)) || hasRole(roles.value, queries + std::ssize(weights)))
            continue;
        roles.scores = endingIn(scores.size(), queries + std::ssize(scores), keysOfScores);
        roles.weights = endingIn(weights.size(), queries + std::ssize(weights), keysOfWeights);
        return roles;
    }
    fail("No axis of the scores belongs to the queries alone.");
}

} // namespace axiscope::passes
