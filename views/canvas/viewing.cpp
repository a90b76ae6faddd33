#include "views/canvas/viewing.h"

namespace axiscope {
namespace {

/// Cards and frames.
constexpr size_t mostBoxesAtFirst = 36;
/// A model with more layers than this is better told by its blocks, if it has any.
constexpr size_t mostLayersOfSmallModel = 14;

/// What the user had opened or closed before an edit, or in an earlier reading of the file, stays so. Returns the
/// outline of the shown body, if that took one.
std::shared_ptr<const Outline> findScopes(const ModelSnapshot& snapshot, Viewing& viewing, const Progress& progress)
{
    const auto old = std::exchange(viewing.scopes, std::make_shared<const Scopes>(snapshot, progress));
    const ModelSnapshot before = std::exchange(viewing.scoped, snapshot);
    if (!old || viewing.bodiesSeen.empty())
        return nullptr;
    if (before.analysis().model != snapshot.analysis().model) {
        viewing.body = BodyId::Main;
        viewing.radius = 0;
        viewing.bodiesSeen = {BodyId::Main};
    }
    std::erase_if(viewing.bodiesSeen, [&](BodyId body) { return snapshot.graph().find(body) == nullptr; });
    Folding fresh;
    std::shared_ptr<const Outline> shown;
    for (const BodyId body : viewing.bodiesSeen) {
        const auto outline = std::make_shared<const Outline>(snapshot, viewing.scopes, body, progress);
        fresh.reset(*outline, viewing.folding.level());
        if (body == viewing.body)
            shown = outline;
    }
    if (auto carried = viewing.folding.carriedOver(*old, *viewing.scopes, std::move(fresh)))
        viewing.folding = std::move(*carried);
    else
        viewing.bodiesSeen.clear();
    return shown;
}

/// The cards and frames that the groups inside a group need. It is quick, since it looks at no node.
size_t leastBoxesIn(const Outline& outline, size_t group, const Folding& folding)
{
    size_t boxes = 0;
    for (const size_t child : outline.groups()[group].children) {
        const Outline::Group& part = outline.groups()[child];
        const GroupState state = folding[part.scope];
        if (outline.asideAt(part.main) != Aside::None)
            continue;
        boxes += state == GroupState::Dissolved ? 0 : 1;
        const bool isOnce = state == GroupState::Once && part.repeats > 1;
        if (state != GroupState::Closed)
            boxes += leastBoxesIn(outline, isOnce ? part.children.front() : child, folding);
    }
    return boxes;
}

/// Gives the groups of a body their first states. Without a level, it chooses one.
void startLevel(const ModelSnapshot& snapshot, const std::shared_ptr<const Outline>& outline,
                std::optional<Level> level, Viewing& viewing, const Progress& progress)
{
    const auto fits = [&](const Folding& folding) {
        if (leastBoxesIn(*outline, 0, folding) > mostBoxesAtFirst)
            return false;
        Diagram diagram = diagramOf(snapshot, outline, {folding}, progress);
        return diagram.cards.size() + diagram.bands.size() <= mostBoxesAtFirst &&
               fitsRoom(std::move(diagram), {viewing.flow, viewing.room});
    };
    if (!level) {
        std::map<ScopeKind, size_t> counts;
        bool isTold = false;
        for (size_t group = 1; group < outline->groups().size(); ++group) {
            const Scope& scope = outline->scopeOf(group);
            ++counts[scope.kind];
            isTold = isTold || scope.halvings || scope.main == LayerKind::Attention;
        }
        const size_t most = counts.contains(ScopeKind::Block) ? mostLayersOfSmallModel : mostBoxesAtFirst / 2;
        viewing.folding.reset(*outline, Level::Layers);
        if (!isTold && counts[ScopeKind::Layer] <= most && fits(viewing.folding))
            return;
    }
    viewing.folding.reset(*outline, level.value_or(Level::Blocks));
    if (viewing.folding.level() == Level::Blocks)
        openWhatFits(*outline, viewing.folding, fits);
}

} // namespace

std::optional<size_t> NodePlace::positionIn(const ModelSnapshot& snapshot, const Outline& outline) const
{
    const Node* same = snapshot.graph().find(node);
    const auto own = same != nullptr && of(*same).origin == origin ? outline.positionOf(node) : std::nullopt;
    return own ? own : outline.positionOfOrigin(origin);
}

std::shared_ptr<const Scene> sceneFor(const ModelSnapshot& snapshot, Viewing& viewing, const Focus& focus,
                                      const Progress& progress)
{
    if (viewing.level && viewing.level != viewing.folding.level())
        viewing.bodiesSeen.clear();
    std::shared_ptr<const Outline> outline;
    if (viewing.scoped.isEmpty() || &viewing.scoped.analysis() != &snapshot.analysis())
        outline = findScopes(snapshot, viewing, progress);
    if (snapshot.graph().find(viewing.body) == nullptr)
        viewing.body = BodyId::Main;
    if (!outline)
        outline = std::make_shared<const Outline>(snapshot, viewing.scopes, viewing.body, progress);
    const std::optional<Level> level = viewing.bodiesSeen.empty() ? viewing.level : viewing.folding.level();
    if (viewing.bodiesSeen.insert(viewing.body).second)
        startLevel(snapshot, outline, level, viewing, progress);
    const auto position = focus.place.positionIn(snapshot, *outline);
    if (position && focus.mustShow)
        viewing.folding.uncover(*outline, *position, focus.group, focus.alone);
    for (const NodeId node : focus.others) {
        if (const auto other = outline->positionOf(node))
            viewing.folding.uncover(*outline, *other, ScopeId::None, focus.alone);
    }

    DiagramOptions options{viewing.folding, viewing.colouring, {}, viewing.unedited};
    if (const auto centre = viewing.radius > 0 ? viewing.centre.positionIn(snapshot, *outline) : std::nullopt)
        options.only = neighbourhoodOf(snapshot, outline->nodes()[*centre], viewing.radius);
    if (position && focus.mustShow &&
        (focus.group != ScopeId::None || !options.only.contains(outline->nodes()[*position])))
        options.only.clear();
    if (options.only.empty())
        viewing.radius = 0;
    Diagram diagram = diagramOf(snapshot, outline, std::move(options), progress);
    constexpr size_t fewestCardsInDraft = 2000;
    const bool drafts = focus.mayDraft && diagram.cards.size() >= fewestCardsInDraft;
    const size_t card = position ? diagram.cardAt[*position].value_or(0) : 0;
    return buildScene(snapshot, std::move(diagram),
                      {viewing.flow, viewing.room, drafts ? std::optional(card) : std::nullopt}, progress);
}

} // namespace axiscope
