#include "core/diagram/diagram.h"

#include <cmath>

namespace axiscope {

std::optional<size_t> Diagram::cardOf(NodeId node) const
{
    const auto position = outline->positionOf(node);
    return position ? cardAt[*position] : std::nullopt;
}

std::optional<size_t> Diagram::cardOfOrigin(NodeId origin) const
{
    const auto position = outline->positionOfOrigin(origin);
    return position ? cardAt[*position] : std::nullopt;
}

std::span<const NodeId> Diagram::nodesOf(size_t card) const
{
    const Card& own = cards[card];
    if (own.kind == Card::Kind::Aside)
        return own.gathered;
    return own.isClosedGroup() ? outline->nodesOf(own.group) : std::span(&own.node, own.isEnd() ? 0 : 1);
}

NodeId Diagram::anchorOf(size_t card) const
{
    if (cards[card].isClosedGroup())
        return outline->nodes()[outline->groups()[cards[card].group].main];
    return nodesOf(card).empty() ? NodeId::None : nodesOf(card).front();
}

std::vector<size_t> Diagram::groupsAround(size_t card) const
{
    if (cards[card].isEnd() || cards[card].kind == Card::Kind::Aside)
        return {};
    std::vector<size_t> around = outline->groupsAround(*outline->positionOf(anchorOf(card)));
    around.erase(std::ranges::find(around, cards[card].group), around.end());
    std::erase_if(around, [&](size_t index) {
        const Outline::Group& group = outline->groups()[index];
        const GroupState state = options.folding[group.scope];
        const bool isUnframed = state == GroupState::Dissolved && outline->scopeOf(index).kind != ScopeKind::Module;
        return isUnframed || options.folding[outline->groups()[group.parent].scope] == GroupState::Once;
    });
    return around;
}

std::optional<double> Diagram::heatOf(size_t card) const
{
    if (cards[card].amount.value_or(0) <= 0)
        return std::nullopt;
    return mostAmount == leastAmount ? 1
                                     : std::log(*cards[card].amount / leastAmount) / std::log(mostAmount / leastAmount);
}

std::vector<BodyId> allBodies(const Graph& graph)
{
    std::vector<BodyId> bodies{BodyId::Main};
    graph.forEachNode([&](const Node& node) { std::ranges::copy(node.bodies, std::back_inserter(bodies)); });
    std::ranges::sort(bodies);
    return bodies;
}

std::set<NodeId> neighbourhoodOf(const ModelSnapshot& snapshot, NodeId node, size_t radius)
{
    constexpr size_t mostEachWay = 100;
    const Graph& graph = snapshot.graph();
    std::set<NodeId> all;
    for (const bool upwards : {true, false}) {
        std::set<NodeId> found{node};
        std::vector<NodeId> rim{node};
        const auto reach = [&](NodeId id) {
            if (id != NodeId::None && found.size() < mostEachWay && found.insert(id).second)
                rim.push_back(id);
        };
        for (size_t distance = 0; distance < radius; ++distance) {
            for (const NodeId id : std::exchange(rim, {})) {
                for (const VariableId variable : upwards ? graph.node(id).inputs : graph.node(id).outputs) {
                    if (variable == VariableId::None || snapshot.weight(variable) != nullptr)
                        continue;
                    if (upwards)
                        reach(graph.variable(variable).producer);
                    else
                        std::ranges::for_each(graph.readers(variable), reach);
                }
            }
        }
        all.merge(found);
    }
    return all;
}

} // namespace axiscope
