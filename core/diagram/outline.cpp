#include "core/diagram/outline.h"

#include "core/support/text.h"

namespace axiscope {
namespace {

std::optional<size_t> lookUp(const std::unordered_map<NodeId, uint32_t>& positions, NodeId node)
{
    const auto found = positions.find(node);
    return found == positions.end() ? std::nullopt : std::optional<size_t>(found->second);
}

} // namespace

Outline::Outline(const ModelSnapshot& snapshot, std::shared_ptr<const Scopes> scopes, BodyId body,
                 const Progress& progress)
    : body_(body), scopes_(std::move(scopes))
{
    const Graph& graph = snapshot.graph();
    std::vector<std::pair<uint32_t, NodeId>> seated;
    for (const NodeId id : graph.nodesOf(body))
        seated.emplace_back(scopes_->seatOf(graph.node(id)).position, id);
    std::ranges::sort(seated);
    std::vector<NodeId> roots(seated.size());
    std::ranges::transform(seated, roots.begin(), &std::pair<uint32_t, NodeId>::second);

    positions_.reserve(roots.size());
    std::vector<size_t> open{0};
    visitInSequence(snapshot, roots, [&](const Node& node, const Node& root) {
        progress.report(nodes_.size(), roots.size());
        enter(scopes_->seatOf(root).scope, open);
        const auto position = static_cast<uint32_t>(nodes_.size());
        positions_.emplace(node.id, position);
        // A node of the file is its own heir, which needs no entry.
        for (const NodeId origin : node.origin) {
            if (origin == node.id)
                continue;
            const auto [heir, isFirst] = heirs_.try_emplace(origin, position);
            if (!isFirst && heir->second != position &&
                snapshot.categoryOf(node) > snapshot.categoryOf(graph.node(nodes_[heir->second])))
                heir->second = position;
        }
        nodes_.push_back(node.id);
        innermost_.push_back(open.back());
        for (const size_t group : open)
            groups_[group].end = nodes_.size();
    });
    findAsides(snapshot);
    findMainNodes(snapshot);
}

void Outline::enter(ScopeId scope, std::vector<size_t>& open)
{
    const auto found = std::ranges::find(open, scope, [&](size_t group) { return groups_[group].scope; });
    if (found != open.end()) {
        open.erase(found + 1, open.end());
        return;
    }
    enter((*scopes_)[scope].parent, open);
    if (scopeOf(open.back()).kind == ScopeKind::Repetition)
        ++groups_[open.back()].repeats;
    groups_[open.back()].children.push_back(groups_.size());
    groups_.push_back({scope, open.back(), nodes_.size(), nodes_.size(), 0, {}, nodes_.size()});
    open.push_back(groups_.size() - 1);
}

void Outline::findAsides(const ModelSnapshot& snapshot)
{
    const Graph& graph = snapshot.graph();
    const auto isSmall = [&](VariableId output) {
        if (output == VariableId::None)
            return true;
        // A few reals are a scale or a divisor; more are weights.
        constexpr int64_t mostReals = 5;
        const TensorInfo& info = graph.info(output);
        const Extent count = info.count();
        return count.isNumber() && count.number() <= (isFloat(info.type) ? mostReals : largestTrackedCount) &&
               !graph.isOutput(output);
    };
    const auto isInferred = [&](VariableId output) {
        return output == VariableId::None || graph.info(output).value.isPresent() || graph.info(output).elements;
    };
    std::vector<bool> isShapeArithmetic;
    const auto isFixedByShapes = [&](VariableId input) {
        const Node* producer = graph.producer(input);
        const size_t position = producer == nullptr ? SIZE_MAX : positionOf(producer->id).value_or(SIZE_MAX);
        return input == VariableId::None || (snapshot.weight(input) != nullptr && isSmall(input)) ||
               (position < isShapeArithmetic.size() && isShapeArithmetic[position]);
    };
    for (const NodeId id : nodes_) {
        const Node& node = graph.node(id);
        isShapeArithmetic.push_back(
            !node.problem && node.bodies.empty() && !node.inputs.empty() &&
            (std::ranges::all_of(node.outputs, isInferred) || std::ranges::all_of(node.inputs, isFixedByShapes)) &&
            std::ranges::all_of(node.outputs, isSmall));
        const Aside seated = node.problem ? Aside::None : scopes_->seatOf(node).aside;
        asides_.push_back(isShapeArithmetic.back() ? Aside::Shapes : seated);
    }
}

void Outline::findMainNodes(const ModelSnapshot& snapshot)
{
    using Rank = std::tuple<bool, LayerKind, bool, Category>;
    std::vector<Rank> best(groups_.size());
    const auto offer = [&](size_t group, size_t position, const Rank& rank) {
        if (rank > best[group]) {
            best[group] = rank;
            groups_[group].main = position;
        }
    };
    for (size_t position = 0; position < nodes_.size(); ++position) {
        const Node& node = snapshot.graph().node(nodes_[position]);
        const Scopes::Seat& seat = scopes_->seatOf(node);
        const bool isLowered = node.origin.size() != 1 || node.origin.front() != node.id;
        offer(innermost_[position], position,
              {asides_[position] == Aside::None, seat.kind, !seat.word.empty(),
               isLowered ? node.op.signature().category : Category::Other});
    }
    for (size_t group = groups_.size(); group-- > 1;)
        offer(groups_[group].parent, groups_[group].main, best[group]);
}

std::span<const NodeId> Outline::nodesOf(size_t group) const
{
    return std::span(nodes_).subspan(groups_[group].begin, groups_[group].size());
}

std::string Outline::titleOf(size_t group) const
{
    const size_t repeats = groups_[group].repeats;
    const Scope& scope = scopeOf(group);
    return scope.title + (repeats > 1 ? "  × " + withThousands(static_cast<int64_t>(repeats)) : "") +
           (scope.name.empty() ? "" : "  " + scope.name);
}

std::optional<size_t> Outline::positionOf(NodeId node) const
{
    return lookUp(positions_, node);
}

std::optional<size_t> Outline::positionOfOrigin(NodeId origin) const
{
    const auto own = lookUp(positions_, origin);
    return own ? own : lookUp(heirs_, origin);
}

std::vector<size_t> Outline::groupsAround(size_t position) const
{
    std::vector<size_t> around;
    for (size_t group = innermost_[position]; group != 0; group = groups_[group].parent)
        around.insert(around.begin(), group);
    return around;
}

} // namespace axiscope
