#include "views/canvas/canvas.h"

#include "views/canvas/canvas_bar.h"
#include "views/canvas/marks.h"
#include "views/work/job.h"

#include <QBoxLayout>

namespace axiscope {
namespace {

using Kind = Diagram::Card::Kind;
constexpr size_t mostVisits = 100;

std::optional<Level>& firstLevel()
{
    static std::optional<Level> level;
    return level;
}

} // namespace

Canvas::Canvas(QWidget* parent)
    : QWidget(parent),
      view_(new GraphView),
      layout_(new Job(tr("Laying out"), this)),
      viewing_{.level = firstLevel()},
      bar_(new CanvasBar(*this))
{
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(bar_);
    column->addWidget(view_, 1);
    connect(view_, &GraphView::selectionChanged, this, &Canvas::selectionChanged);
    connect(view_, &GraphView::moved, this, &Canvas::viewMoved);
    connect(view_, &GraphView::cardActivated, this, &Canvas::enter);
    connect(view_, &GraphView::captionClicked, this, [this](size_t group) {
        const Diagram& diagram = view_->scene()->diagram;
        setOpen(group, diagram.options.folding[diagram.outline->groups()[group].scope] == GroupState::Once);
    });
    connect(view_, &GraphView::zoomedByHand, this, &Canvas::zoomThrough);
    connect(view_, &GraphView::jumpRequested, this, &Canvas::goToCard);
    connect(view_, &GraphView::leaveRequested, this, &Canvas::leave);
    connect(view_, &GraphView::backRequested, this, &Canvas::goBack);
    connect(view_, &GraphView::forwardRequested, this, &Canvas::goForward);
}

void Canvas::setFirstLevel(std::optional<Level> level)
{
    firstLevel() = level;
}

void Canvas::showSnapshot(const ModelSnapshot& snapshot, const StepEffect& effect, bool follow)
{
    if (snapshot_.isEmpty() || snapshot_.analysis().model != snapshot.analysis().model) {
        behind_.clear();
        ahead_.clear();
        afterwards_ = nullptr;
        if (snapshot_.isEmpty() || snapshot_.analysis().model->path != snapshot.analysis().model->path) {
            viewing_ = {.flow = viewing_.flow, .colouring = viewing_.colouring, .level = viewing_.level};
            view_->setScene(nullptr, false);
        }
    }
    snapshot_ = snapshot;
    effect_ = effect;
    matches_.clear();
    const Node* changed = follow ? snapshot.graph().find(firstTraceOf(effect, snapshot.graph())) : nullptr;
    if (changed == nullptr)
        return afterwards_ ? lay(focus_, afterwards_) : lay();
    viewing_.body = changed->body;
    const NodePlace place = NodePlace::of(*changed);
    // A whole pass changes too much to open groups for it.
    constexpr size_t mostChangesShown = 24;
    const bool isSmall = effect.added.size() + effect.removed.size() <= mostChangesShown;
    lay({.place = place, .mustShow = isSmall, .alone = true, .others = isSmall ? effect.added : std::vector<NodeId>()},
        [this, place, old = view_->scene()] {
            const auto card = cardOf(place);
            if (!card)
                return;
            view_->reveal(*card);
            if (const auto before = old ? counterpart(*view_->scene(), *card, *old) : std::nullopt)
                view_->fadeFrom(*old, {.marks = marksBeforeStep(effect_, *old)}, *before, *card);
        });
}

void Canvas::lay(Focus focus, std::function<void()> afterwards)
{
    if (snapshot_.isEmpty())
        return;
    if (focus.place.origin == NodeId::None)
        focus.place = placeOf(view_->cardInFocus());
    const bool startsLevel =
        viewing_.bodiesSeen.empty() || viewing_.level.value_or(level()) != viewing_.folding.level();
    if (startsLevel)
        viewing_.room = view_->isVisible() ? QSizeF(view_->size()) / Theme::magnification() : usualRoom;
    focus_ = focus;
    afterwards_ = std::move(afterwards);
    using Result = std::pair<Viewing, std::shared_ptr<const Scene>>;
    const auto work = [snapshot = snapshot_, viewing = viewing_, focus](const Progress& progress) {
        Result result{viewing, nullptr};
        result.second = sceneFor(snapshot, result.first, focus, progress);
        return result;
    };
    layout_->start(work, [this](const Result& result) {
        viewing_ = result.first;
        arrive(result.second);
    });
}

void Canvas::arrive(const std::shared_ptr<const Scene>& scene)
{
    const auto old = view_->scene();
    view_->setScene(scene, old && old->diagram.body() == scene->diagram.body());
    const bool isOtherLevel = old && old->diagram.options.folding.level() != scene->diagram.options.folding.level();
    if (!old || isOtherLevel || old->diagram.outline->scopes() != scene->diagram.outline->scopes())
        zoomedInto_.clear();
    const QSizeF least = scene->size * smallestLegibleZoom * Theme::magnification();
    if (isOtherLevel && least.width() <= view_->width() + 1 && least.height() <= view_->height() + 1)
        view_->showStart();
    updateHighlights();
    Q_EMIT sceneChanged();
    if (isOtherLevel)
        Q_EMIT levelChanged();
    if (const auto afterwards = std::exchange(afterwards_, nullptr))
        afterwards();
    if (scene->isDraft && !layout_->isRunning())
        lay({.mayDraft = false});
}

void Canvas::setTrace(std::shared_ptr<const Trace> trace)
{
    trace_ = std::move(trace);
    if (!layout_->isRunning())
        updateHighlights();
}

void Canvas::setTints(std::unordered_map<NodeId, QColor> tints)
{
    tints_ = std::move(tints);
    if (!layout_->isRunning())
        updateHighlights();
}

void Canvas::setTags(std::map<NodeId, QString> tags)
{
    tags_ = std::move(tags);
    if (!layout_->isRunning())
        updateHighlights();
}

void Canvas::setEdits(const ModelSnapshot& unedited, std::vector<NodeId> origins)
{
    edited_ = std::move(origins);
    const auto analysisOf = [](const ModelSnapshot& snapshot) {
        return snapshot.isEmpty() ? nullptr : &snapshot.analysis();
    };
    if (analysisOf(std::exchange(viewing_.unedited, unedited)) != analysisOf(unedited))
        return layout_->isRunning() ? lay(focus_, afterwards_) : lay();
    if (!layout_->isRunning())
        updateHighlights();
}

bool Canvas::isLayingOut() const
{
    return layout_->isRunning();
}

void Canvas::setMatches(std::vector<NodeId> nodes)
{
    matches_ = std::move(nodes);
    if (!layout_->isRunning())
        updateHighlights();
}

void Canvas::updateHighlights()
{
    if (!view_->scene())
        return;
    const Scene& scene = *view_->scene();
    view_->changeHighlights([&](Highlights& highlights) {
        highlights.marks = marksAfterStep(effect_, scene);
        if (trace_)
            markFirstNaN(*trace_, scene, highlights.marks);
        for (const auto& [origin, tag] : tags_) {
            if (const auto card = scene.diagram.cardOfOrigin(origin))
                highlights.marks.try_emplace(*card, tag, Highlights::Tone::Note);
        }
        for (const NodeId origin : edited_) {
            if (const auto card = scene.diagram.cardOfOrigin(origin))
                highlights.marks.try_emplace(*card, tr("edited"), Highlights::Tone::Note);
        }
        highlights.matches.clear();
        for (const NodeId node : matches_) {
            if (const auto card = scene.cardOf(node))
                highlights.matches.insert(*card);
        }
        tintCards(tints_, scene, highlights);
    });
}

NodePlace Canvas::placeOf(std::optional<size_t> card) const
{
    if (!card)
        return {};
    const Scene& scene = *view_->scene();
    const Node* anchor = scene.snapshot.graph().find(scene.diagram.anchorOf(*card));
    return anchor == nullptr ? NodePlace() : NodePlace::of(*anchor);
}

std::optional<size_t> Canvas::cardOf(const NodePlace& place) const
{
    const Scene* scene = view_->scene().get();
    const auto position = scene == nullptr ? std::nullopt : place.positionIn(scene->snapshot, *scene->diagram.outline);
    return position ? scene->diagram.cardAt[*position] : std::nullopt;
}

std::optional<size_t> Canvas::cardOfEnd(VariableId variable) const
{
    const std::vector<Diagram::Card>& cards = view_->scene()->diagram.cards;
    const auto found = std::ranges::find(cards, variable, &Diagram::Card::variable);
    return variable == VariableId::None || found == cards.end()
               ? std::nullopt
               : std::optional(static_cast<size_t>(found - cards.begin()));
}

void Canvas::showCard(std::optional<size_t> card)
{
    if (!card)
        return;
    view_->select(card);
    view_->reveal(*card);
}

void Canvas::goTo(const NodePlace& place, ScopeId group)
{
    const Node* source = snapshot_.isEmpty() ? nullptr : snapshot_.analysis().source.find(place.origin);
    const Node* own = source == nullptr ? nullptr : snapshot_.graph().find(place.node);
    if (source == nullptr || snapshot_.graph().find(own != nullptr ? own->body : source->body) == nullptr)
        return;
    if (own != nullptr && isSpelledConstant(snapshot_, *own))
        return goTo(NodePlace::of(snapshot_.graph().node(snapshot_.graph().readers(own->output()).front())));
    remember();
    const auto card = layout_->isRunning() ? std::nullopt : cardOf(place);
    if (card) {
        const Diagram& diagram = view_->scene()->diagram;
        const Diagram::Card& shown = diagram.cards[*card];
        const NodeId node = diagram.outline->nodes()[*place.positionIn(view_->scene()->snapshot, *diagram.outline)];
        if (shown.node == node || (shown.isClosedGroup() && diagram.outline->groups()[shown.group].scope == group))
            return showCard(card);
    }
    viewing_.body = own != nullptr ? own->body : source->body;
    lay({place, true, group}, [this, place] { showCard(cardOf(place)); });
}

void Canvas::goToEnd(VariableId variable)
{
    if (const Variable* found = snapshot_.isEmpty() ? nullptr : snapshot_.graph().find(variable)) {
        remember();
        viewing_.body = found->body;
        viewing_.radius = 0;
        viewing_.folding.showEnd(variable);
        lay({}, [this, variable] { showCard(cardOfEnd(variable)); });
    }
}

void Canvas::goToCard(size_t card)
{
    remember();
    showCard(card);
}

void Canvas::showBody(BodyId body)
{
    remember();
    viewing_.body = body;
    lay();
}

Canvas::Visit Canvas::here() const
{
    const auto card = view_->cardInFocus();
    return {viewing_,
            placeOf(card),
            card ? view_->scene()->diagram.cards[*card].variable : VariableId::None,
            card && card == view_->selected(),
            view_->zoom(),
            card ? view_->toWidget(view_->scene()->frames[*card].topLeft()) : QPointF()};
}

void Canvas::remember()
{
    if (!view_->scene())
        return;
    if (behind_.size() == mostVisits)
        behind_.erase(behind_.begin());
    behind_.push_back(here());
    ahead_.clear();
}

void Canvas::retrace(std::vector<Visit>& from, std::vector<Visit>& to)
{
    if (from.empty())
        return;
    to.push_back(here());
    Visit visit = std::move(from.back());
    from.pop_back();
    visit.viewing.flow = viewing_.flow;
    visit.viewing.colouring = viewing_.colouring;
    visit.viewing.unedited = viewing_.unedited;
    viewing_ = visit.viewing;
    lay({visit.place}, [this, visit] {
        const auto card = visit.end != VariableId::None ? cardOfEnd(visit.end) : cardOf(visit.place);
        view_->select(visit.isSelected ? card : std::nullopt);
        view_->zoomBy(visit.zoom / view_->zoom());
        if (card)
            view_->place(view_->scene()->frames[*card].topLeft(), visit.onScreen);
    });
}

void Canvas::changeViewing(const std::function<void(Viewing&)>& change)
{
    change(viewing_);
    bar_->refresh();
    lay(afterwards_ ? focus_ : Focus(), afterwards_);
}

void Canvas::setLevel(Level level)
{
    changeViewing([&](Viewing& viewing) {
        viewing.level = level;
        viewing.radius = 0;
        viewing.bodiesSeen.clear();
    });
}

void Canvas::setOpen(size_t group, bool isOpen)
{
    const Scene& scene = *view_->scene();
    const Outline& outline = *scene.diagram.outline;
    const Outline::Group& own = outline.groups()[group];
    if (outline.scopes() != viewing_.scopes)
        return;
    // The group's first card is what stays in place, unless something else in it is in focus.
    size_t first = own.begin;
    while (first < own.main && outline.asideAt(first) != Aside::None)
        ++first;
    if (outline.scopeOf(group).kind == ScopeKind::Layer)
        first = own.main;
    const auto around =
        view_->cardInFocus() ? scene.diagram.groupsAround(*view_->cardInFocus()) : std::vector<size_t>();
    const bool holdsFocus = view_->selected() == view_->cardInFocus() && std::ranges::count(around, group) > 0;
    if (!holdsFocus)
        view_->select(scene.diagram.cardAt[first]);
    if (isOpen)
        viewing_.folding.open(outline, group);
    else
        viewing_.folding.set(own.scope, GroupState::Closed);
    const NodePlace start = NodePlace::of(scene.snapshot.graph().node(outline.nodes()[first]));
    lay({}, [this, start, holdsFocus] { showCard(holdsFocus ? view_->selected() : cardOf(start)); });
}

void Canvas::zoomThrough(const QPointF& widgetPoint, bool isCloser)
{
    constexpr double openingZoom = 1.75;
    constexpr double closingZoom = 0.55;
    const Scene& scene = *view_->scene();
    const double zoom = view_->zoom() / Theme::magnification();
    const auto card = scene.cardNearest(view_->toScene(widgetPoint));
    if (!card || layout_->isRunning())
        return;
    const Diagram::Card& under = scene.diagram.cards[*card];
    if (isCloser && zoom >= openingZoom && under.isClosedGroup()) {
        zoomedInto_.push_back(scene.diagram.outline->groups()[under.group].scope);
        viewing_.folding.open(*scene.diagram.outline, under.group);
    } else if (!isCloser && zoom <= closingZoom && !zoomedInto_.empty()) {
        viewing_.folding.set(zoomedInto_.back(), GroupState::Closed);
        zoomedInto_.pop_back();
    } else {
        return;
    }
    const NodePlace place = placeOf(card);
    lay({place}, [this, place, widgetPoint] {
        view_->zoomBy(Theme::magnification() / view_->zoom());
        if (const auto heir = cardOf(place))
            view_->place(view_->scene()->frames[*heir].center(), widgetPoint);
    });
}

void Canvas::openAll()
{
    setLevel(Level::Nodes);
}

void Canvas::closeAll()
{
    for (size_t scope = 1; viewing_.scopes && scope < viewing_.scopes->size(); ++scope)
        viewing_.folding.set(static_cast<ScopeId>(scope), GroupState::Closed);
    for (const Aside aside : allAsides)
        viewing_.folding.setGathered(aside, true);
    lay({}, [this] {
        view_->showStart();
        showCard(view_->selected());
    });
}

void Canvas::enter(size_t card)
{
    const Scene& scene = *view_->scene();
    const Diagram::Card& entered = scene.diagram.cards[card];
    const Node* node = scene.snapshot.graph().find(entered.node);
    if (entered.isClosedGroup() && !entered.hasBodies) {
        setOpen(entered.group, true);
    } else if (entered.kind == Kind::Aside) {
        remember();
        viewing_.folding.setGathered(entered.aside, false);
        lay({}, [this] { showCard(view_->selected()); });
    } else if (entered.isEnd() && entered.variable == VariableId::None) {
        setLevel(Level::Layers);
    } else if (const Node* beyond = scene.snapshot.graph().find(entered.beyond)) {
        remember();
        viewing_.centre = NodePlace::of(*beyond);
        lay({viewing_.centre}, [this] { showCard(cardOf(viewing_.centre)); });
    } else if (node != nullptr && !node->bodies.empty() && snapshot_.graph().find(node->bodies.front()) != nullptr) {
        showBody(node->bodies.front());
    }
}

void Canvas::leave()
{
    const auto around =
        view_->selected() ? view_->scene()->diagram.groupsAround(*view_->selected()) : std::vector<size_t>();
    if (viewing_.radius > 0)
        showNeighbourhood(0);
    else if (!around.empty())
        setOpen(around.back(), false);
    else if (const Body* body = snapshot_.graph().find(viewing_.body); body != nullptr && body->owner != NodeId::None)
        goTo(NodePlace::of(snapshot_.graph().node(body->owner)));
}

void Canvas::showNeighbourhood(size_t radius)
{
    if (viewing_.radius == 0 && (radius == 0 || selection().node == NodeId::None))
        return;
    remember();
    if (selection().node != NodeId::None)
        viewing_.centre = placeOf(view_->selected());
    viewing_.radius = radius;
    lay({viewing_.centre, true}, [this] {
        constexpr double smallestZoomToFit = 0.5;
        const QSizeF size = view_->scene()->size * smallestZoomToFit;
        if (viewing_.radius > 0 && size.width() < view_->width() && size.height() < view_->height())
            view_->fitAll();
        showCard(cardOf(viewing_.centre));
    });
}

Selection Canvas::selection() const
{
    if (!view_->selected())
        return {};
    const Diagram& diagram = view_->scene()->diagram;
    const Diagram::Card& card = diagram.cards[*view_->selected()];
    const auto nodes = diagram.nodesOf(*view_->selected());
    Selection selection{card.node,
                        card.variable,
                        card.isClosedGroup() ? diagram.outline : nullptr,
                        card.group,
                        {nodes.begin(), nodes.end()}};
    if (card.kind > Kind::Node) {
        selection.title = card.title;
        selection.name = card.name;
        selection.description = card.lines;
    }
    return selection;
}

std::vector<NodeId> Canvas::chosenNodes() const
{
    std::vector<NodeId> nodes;
    for (const size_t card : view_->highlights().chosen)
        std::ranges::copy(view_->scene()->diagram.nodesOf(card), std::back_inserter(nodes));
    return nodes;
}

NodeId Canvas::middleNode() const
{
    return placeOf(view_->middleCard()).origin;
}

void Canvas::centreOnNode(NodeId origin)
{
    if (const auto card = cardOf({origin, origin}))
        view_->centreOn(view_->scene()->frames[*card].center());
}

} // namespace axiscope
