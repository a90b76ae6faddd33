#include "core/diagram/scopes.h"

#include "core/diagram/structure/scope_tree.h"

#include <ranges>

namespace axiscope {

class Scopes::Finder {
public:
    Finder(const ModelSnapshot& snapshot, Scopes& result, const Progress& progress)
        : snapshot_(snapshot),
          graph_(snapshot.graph()),
          result_(result),
          progress_(progress),
          gists_(snapshot.analysis(), progress)
    {
        result.seats_.resize(graph_.nodeIdLimit());
    }

    /// Returns a scope that describes the whole body.
    Scope addBody(BodyId body)
    {
        const NodeSequence sequence = sequenceOf(snapshot_, body, progress_);
        const FoundLayers layers = findLayers(graph_, body, sequence, gists_, progress_);
        ScopeTrees parts = findBlocks(layers, result_.caches_, progress_);
        std::vector<NodeId> roots;
        Scope summary;
        if (!parts.empty()) {
            const bool hasStages = gatherStages(parts, layers);
            ScopeTree whole = ScopeTree::of({}, std::move(parts));
            gatherRuns(whole, layers, hasStages, progress_);
            nameScopes(whole, layers, *snapshot_.analysis().model);
            summary = whole.parts.size() == 1 ? whole.parts.front().scope : whole.scope;
            for (ScopeTree& part : whole.parts)
                record(part, ScopeId::None, layers, roots);
        }
        for (const Node* node : sequence.nodes)
            roots.push_back(node->id);
        seatInSequence(roots);
        return summary;
    }

    /// The card of a loop, a branch or a call says what its bodies hold.
    void describeOwner(const Node& owner, const std::vector<Scope>& bodies)
    {
        const Scope& most = *std::ranges::max_element(
            bodies, {}, [](const Scope& body) { return std::pair(body.weight, body.lines.size()); });
        Scope& scope = result_.scopes_[static_cast<size_t>(seat(owner).scope)];
        if (seat(owner).scope == ScopeId::None || most.title.empty())
            return;
        scope.lines = {most.title};
        scope.lines.insert(scope.lines.end(), most.lines.begin(), most.lines.end());
        scope.isResidual = most.isResidual;
        if (Scope& outer = result_.scopes_[static_cast<size_t>(scope.parent)]; outer.kind == ScopeKind::Repetition)
            outer.lines = scope.lines;
    }

private:
    Seat& seat(const Node& node) const { return result_.seats_[static_cast<size_t>(node.id)]; }

    void record(ScopeTree& tree, ScopeId parent, const FoundLayers& layers, std::vector<NodeId>& roots)
    {
        const auto id = static_cast<ScopeId>(result_.scopes_.size());
        const ScopeTree* first = &tree;
        size_t depth = 0;
        for (; !first->parts.empty(); ++depth)
            first = &first->parts.front();
        result_.keys_.push_back(std::to_string(depth) + " " + labelOf(*layers[first->layer].main));
        result_.scopes_.push_back(std::move(tree.scope));
        result_.scopes_.back().parent = parent;
        for (ScopeTree& part : tree.parts)
            record(part, id, layers, roots);
        for (size_t i = 0; tree.parts.empty() && i < layers[tree.layer].nodes.size(); ++i) {
            const Node& node = *layers[tree.layer].nodes[i];
            seat(node) = {id, UINT32_MAX, gists_[node.id].kind, Aside::None, gists_[node.id].word};
            roots.push_back(node.id);
        }
    }

    /// What is no data sits with its first reader. It stands aside if other layers need it too, or it reads an input.
    void seatInSequence(const std::vector<NodeId>& roots)
    {
        std::vector<const Node*> nodes;
        visitInSequence(snapshot_, roots, [&](const Node& node, const Node& root) {
            seat(node).scope = seat(root).scope;
            seat(node).position = static_cast<uint32_t>(nodes.size());
            nodes.push_back(&node);
        });
        for (const Node* node : std::views::reverse(nodes)) {
            Seat& own = seat(*node);
            const Aside use = gists_[node->id].aside;
            const auto isElsewhere = [&](NodeId reader) {
                const Seat& other = seat(graph_.node(reader));
                return other.scope != own.scope || other.aside != Aside::None;
            };
            const auto isShared = [&](VariableId output) {
                return output != VariableId::None && ((use != Aside::Shapes && gists_.flow().varies(output)) ||
                                                      std::ranges::any_of(graph_.readers(output), isElsewhere));
            };
            if (use != Aside::None && (own.scope == ScopeId::None || std::ranges::any_of(node->outputs, isShared)))
                own.aside = use;
        }
    }

    const ModelSnapshot& snapshot_;
    const Graph& graph_;
    Scopes& result_;
    Progress progress_;
    FileGists gists_;
};

Scopes::Scopes(const ModelSnapshot& snapshot, const Progress& progress)
{
    // A view of the analysis that `snapshot` owns.
    const ModelSnapshot source(
        std::shared_ptr<const Analysis>(std::shared_ptr<const Analysis>(), &snapshot.analysis()));
    Finder finder(source, *this, progress);
    finder.addBody(BodyId::Main);
    std::vector<std::pair<const Node*, std::vector<Scope>>> owners;
    source.graph().forEachNode([&](const Node& node) {
        if (!node.bodies.empty())
            std::ranges::transform(node.bodies, std::back_inserter(owners.emplace_back(&node, 0).second),
                                   [&](BodyId body) { return finder.addBody(body); });
    });
    for (const auto& [owner, bodies] : owners)
        finder.describeOwner(*owner, bodies);
}

const Scopes::Seat& Scopes::seatOf(const Node& node) const
{
    if (node.origin.size() == 1 && static_cast<size_t>(node.origin[0]) < seats_.size())
        return seats_[static_cast<size_t>(node.origin[0])];
    const auto rankOf = [](const Seat& seat) {
        return std::tuple(seat.position != UINT32_MAX, seat.aside == Aside::None, seat.kind, !seat.word.empty());
    };
    const Seat* best = &seats_.front();
    for (const NodeId origin : node.origin) {
        if (static_cast<size_t>(origin) < seats_.size() && rankOf(seats_[static_cast<size_t>(origin)]) > rankOf(*best))
            best = &seats_[static_cast<size_t>(origin)];
    }
    return *best;
}

} // namespace axiscope
