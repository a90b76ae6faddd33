#include "views/canvas/scene.h"

#include "core/layout/page.h"
#include "views/canvas/scene_style.h"

namespace axiscope {
namespace {

using Kind = Diagram::Card::Kind;
constexpr double labelGap = 12;
/// A frame around fewer nodes is more clutter than help.
constexpr size_t fewestFramedCards = 4;
constexpr QSizeF stubSize(140, 18);

/// Measures and places in the layout's coordinates, where the flow is downwards.
class SceneBuilder {
public:
    SceneBuilder(Scene& scene, Progress progress)
        : scene_(scene),
          diagram_(scene.diagram),
          isVertical_(scene.flow == Flow::Vertical),
          progress_(std::move(progress))
    {
        for (const Diagram::Card& card : diagram_.cards)
            addBox(card);
        for (const Diagram::Link& link : diagram_.links)
            problem_.links.push_back({link.from, link.output, link.to});
        for (const Diagram::Band& band : diagram_.bands)
            addBand(band);
        if (!isVertical_)
            std::swap(problem_.frameTop, problem_.frameLeft);
        problem_.stubSize = {turned(stubSize).width(), turned(stubSize).height()};
        if (diagram_.options.folding.level() == Level::Blocks)
            problem_.rowGap = isVertical_ ? 20 : 26;
    }

    std::optional<layout::Geometry> page(const QSizeF& room, bool isTrial) const
    {
        const QSizeF size = turned(room / smallestLegibleZoom);
        if (diagram_.options.folding.level() == Level::Nodes || !diagram_.options.only.empty())
            return std::nullopt;
        return layout::arrangeOnPage(problem_, {size.width(), size.height()}, isTrial);
    }

    void build(const Placing& placing)
    {
        problem_.draftAround = placing.draftAround;
        std::optional<layout::Geometry> geometry = page(placing.room, false);
        place(geometry ? std::move(*geometry) : layout::arrange(problem_, progress_));
        index();
    }

private:
    QSizeF turned(const QSizeF& size) const { return isVertical_ ? size : size.transposed(); }
    QRectF turned(const QRectF& rect) const { return {scene_.alongFlow(rect.topLeft()), turned(rect.size())}; }

    /// About the middle of the box's top edge.
    void addBox(const Diagram::Card& card)
    {
        progress_.report(problem_.boxes.size(), diagram_.cards.size());
        const QSizeF size = turned(style_.cardSize(card));
        scene_.frames.emplace_back(QPointF(-size.width() / 2, 0), size);
        std::vector<QRectF>& labels = scene_.labels.emplace_back();
        layout::Box box{.width = size.width(),
                        .height = size.height(),
                        .entryWidth = std::max(size.width() - (isVertical_ ? 36 : 14), size.width() / 2),
                        .importance = importanceOf(card),
                        .body = {size.width(), size.height()},
                        .storey = card.halvings,
                        .standsAside = card.kind == Kind::Aside};
        if (SceneStyle::holdsChips(card)) {
            // In the scene's own directions, the chips are in the middle of the card's last line.
            const QRectF frame = turned(scene_.frames.back());
            const QSizeF chips = card.outputs.empty() ? QSizeF(0, 0) : style_.labelSize(card.chipsOf(0));
            const QPointF corner(frame.center().x() - chips.width() / 2, frame.bottom() - SceneStyle::chipHeight - 6);
            labels.resize(card.outputs.size(), turned(QRectF(corner, chips)));
            box.ports.resize(card.outputs.size());
            return problem_.boxes.push_back(std::move(box));
        }
        double span = -labelGap;
        for (size_t output = 0; output < card.outputs.size(); ++output) {
            const ShapeLabel& label = card.chipsOf(output);
            labels.emplace_back(QPointF(span + labelGap, size.height() + SceneStyle::stemLength),
                                turned(style_.labelSize(label, !isVertical_)));
            span = labels.back().right();
            box.height = std::max(box.height, labels.back().bottom());
        }
        box.width = std::max(box.width, span);
        for (QRectF& label : labels) {
            label.translate(-span / 2, 0);
            box.ports.push_back(label.center().x());
        }
        problem_.boxes.push_back(std::move(box));
    }

    /// The main path is the one that does the most work, not the one with the most steps.
    double importanceOf(const Diagram::Card& card) const
    {
        if (card.isShapeArithmetic)
            return 0.01;
        const double own = card.category >= Category::Pooling ? 4 : (card.category <= Category::Data ? 0.5 : 1);
        return card.kind == Kind::Group ? own * (1 + static_cast<double>(diagram_.outline->scopeOf(card.group).weight))
                                        : own;
    }

    void addBand(const Diagram::Band& band)
    {
        const auto cards = std::span(diagram_.cards).subspan(band.begin, band.end - band.begin);
        const bool isForced = band.isOnce || diagram_.options.folding.level() == Level::Blocks;
        const bool isOpenedLayer = diagram_.outline->scopeOf(band.group).kind == ScopeKind::Layer;
        if (cards.empty() || (cards.size() < fewestFramedCards && !isForced && !isOpenedLayer &&
                              std::ranges::count(cards, Kind::Group, &Diagram::Card::kind) == 0))
            return;
        double caption =
            SceneStyle::captionIndent + 8 +
            style_.width(SceneStyle::Text::Axis, style_.captionOf(*diagram_.outline, band.group, band.isOnce));
        // Lying along the flow, it must end before the first gap, which wires to lanes cross.
        for (size_t card = band.begin; card < band.end && !isVertical_; ++card)
            caption = std::min(caption, problem_.boxes[card].height);
        problem_.bands.push_back(
            {band.begin, band.end, isVertical_ ? caption + 2 : 0, isForced, isVertical_ ? 0 : caption});
        captions_.emplace_back(band, caption);
    }

    void place(layout::Geometry geometry)
    {
        for (size_t card = 0; card < geometry.tops.size(); ++card) {
            const QPointF top(geometry.tops[card].x, geometry.tops[card].y);
            scene_.frames[card] = turned(scene_.frames[card].translated(top));
            for (QRectF& label : scene_.labels[card])
                label = turned(label.translated(top));
        }
        scene_.strands = std::move(geometry.strands);
        for (size_t i = 0; i < scene_.strands.size() && !isVertical_; ++i) {
            for (layout::Point& point : scene_.strands[i].points)
                std::swap(point.x, point.y);
        }
        scene_.stubs = std::move(geometry.stubs);
        for (const layout::Stub& stub : scene_.stubs)
            scene_.stubFrames.push_back(
                turned(QRectF(QPointF(stub.top.x - problem_.stubSize.x / 2, stub.top.y), turned(stubSize))));
        for (const layout::Frame& placed : geometry.frames) {
            const QRectF frame = turned(QRectF(QPointF(placed.topLeft.x, placed.topLeft.y),
                                               QPointF(placed.bottomRight.x, placed.bottomRight.y)));
            const auto& [band, width] = captions_[placed.band];
            scene_.outlined.push_back(
                {band.group, frame, {frame.topLeft(), QSizeF(width, SceneStyle::captionHeight)}, band.isOnce});
        }
        scene_.mainPath = std::move(geometry.mainPath);
        scene_.size = turned(QSizeF(geometry.width, geometry.height));
        scene_.freshSegments = geometry.freshSegments;
        scene_.isDraft = geometry.isDraft;
    }

    void index()
    {
        constexpr double reach = 6;
        std::vector<QRectF> boxes;
        for (size_t card = 0; card < scene_.frames.size(); ++card)
            boxes.push_back(scene_.boundsOf(card));
        scene_.cardIndex = BoxIndex(std::exchange(boxes, {}));
        progress_.check();
        for (const layout::Strand& strand : scene_.strands) {
            const auto [left, right] = std::ranges::minmax(strand.points, {}, &layout::Point::x);
            const auto [top, bottom] = std::ranges::minmax(strand.points, {}, &layout::Point::y);
            boxes.emplace_back(QPointF(left.x - reach, top.y - reach), QPointF(right.x + reach, bottom.y + reach));
        }
        scene_.strandIndex = BoxIndex(std::exchange(boxes, {}));
        std::ranges::transform(scene_.outlined, std::back_inserter(boxes), &Scene::Outlined::frame);
        scene_.outlinedIndex = BoxIndex(boxes);
        scene_.stubIndex = BoxIndex(scene_.stubFrames);
    }

    Scene& scene_;
    const Diagram& diagram_;
    bool isVertical_;
    Progress progress_;
    SceneStyle style_;
    layout::LayoutRequest problem_;
    /// For each of the problem's bands, the diagram's band and the width of its caption.
    std::vector<std::pair<Diagram::Band, double>> captions_;
};

QRectF around(const QPointF& point, double reach)
{
    return {point - QPointF(reach, reach), point + QPointF(reach, reach)};
}

/// In the flow's coordinates, to the curve as it is painted.
double distanceToCurve(const QPointF& point, const QPointF& start, const QPointF& end)
{
    if (const QRectF line = QRectF(start, end).normalized(); line.width() == 0 || line.height() == 0)
        return (point - QPointF(std::clamp(point.x(), line.left(), line.right()),
                                std::clamp(point.y(), line.top(), line.bottom())))
            .manhattanLength();
    const int steps = std::clamp(static_cast<int>((end - start).manhattanLength()), 1, 4000);
    double nearest = HUGE_VAL;
    for (int step = 0; step <= steps; ++step) {
        const double t = static_cast<double>(step) / steps;
        const QPointF onCurve(std::lerp(start.x(), end.x(), t * t * (3 - 2 * t)),
                              std::lerp(start.y(), end.y(), 1.5 * t * (1 - t) + t * t * t));
        nearest = std::min(nearest, (point - onCurve).manhattanLength());
    }
    return nearest;
}

} // namespace

std::optional<size_t> Scene::cardAt(const QPointF& point) const
{
    const auto holds = [&](const QRectF& rect) { return rect.contains(point); };
    for (const size_t card : cardIndex.within(around(point, 1))) {
        if (holds(frames[card]) || std::ranges::any_of(labels[card], holds))
            return card;
    }
    return std::nullopt;
}

std::optional<size_t> Scene::cardNearest(const QPointF& point) const
{
    std::vector<size_t> near;
    for (double reach = 128; near.empty() && !frames.empty(); reach *= 2)
        near = cardIndex.within(around(point, reach));
    const auto distance = [&](size_t card) { return (frames[card].center() - point).manhattanLength(); };
    return near.empty() ? std::nullopt : std::optional(std::ranges::min(near, {}, distance));
}

std::optional<size_t> Scene::strandAt(const QPointF& point, double reach) const
{
    std::optional<size_t> nearest;
    for (const size_t strand : strandIndex.within(around(point, reach))) {
        const std::vector<layout::Point>& points = strands[strand].points;
        for (size_t i = 1; i < points.size(); ++i) {
            const double distance = distanceToCurve(alongFlow(point), alongFlow({points[i - 1].x, points[i - 1].y}),
                                                    alongFlow({points[i].x, points[i].y}));
            if (distance < reach) {
                reach = distance;
                nearest = strand;
            }
        }
    }
    return nearest;
}

std::optional<size_t> Scene::stubAt(const QPointF& point) const
{
    const std::vector<size_t> found = stubIndex.within(around(point, 1));
    return found.empty() ? std::nullopt : std::optional(found.front());
}

std::optional<size_t> Scene::captionAt(const QPointF& point) const
{
    for (const size_t each : outlinedIndex.within(around(point, 1))) {
        if (outlined[each].caption.contains(point))
            return outlined[each].group;
    }
    return std::nullopt;
}

QRectF Scene::boundsOf(size_t card) const
{
    return std::accumulate(labels[card].begin(), labels[card].end(), frames[card], std::bit_or());
}

std::shared_ptr<const Scene> buildScene(const ModelSnapshot& snapshot, Diagram diagram, const Placing& placing,
                                        const Progress& progress)
{
    auto scene = std::make_shared<Scene>(Scene{snapshot, std::move(diagram), placing.flow});
    SceneBuilder(*scene, progress).build(placing);
    return scene;
}

bool fitsRoom(Diagram diagram, const Placing& placing)
{
    Scene scene{{}, std::move(diagram), placing.flow};
    return SceneBuilder(scene, {}).page(placing.room, true).has_value();
}

std::shared_ptr<const Scene> buildScene(const ModelSnapshot& snapshot, BodyId body, const Progress& progress,
                                        std::set<NodeId> only)
{
    auto outline = std::make_shared<const Outline>(snapshot, std::make_shared<const Scopes>(), body, progress);
    return buildScene(snapshot, diagramOf(snapshot, std::move(outline), {.only = std::move(only)}, progress), {},
                      progress);
}

std::optional<size_t> counterpart(const Scene& from, size_t card, const Scene& to)
{
    const Diagram::Card& sought = from.diagram.cards[card];
    const std::vector<Diagram::Card>& cards = to.diagram.cards;
    if (sought.isEnd() || (sought.kind == Kind::Aside && to.diagram.options.folding.gathers(sought.aside))) {
        const auto found = std::ranges::find_if(cards, [&](const Diagram::Card& other) {
            return other.kind == sought.kind && other.title == sought.title;
        });
        return found == cards.end() ? std::nullopt : std::optional(static_cast<size_t>(found - cards.begin()));
    }
    // Ids of new nodes differ from one analysis to the next. Origins differ only from one reading to the next.
    const Graph& oldFile = from.snapshot.analysis().source;
    const bool isSameReading = from.snapshot.analysis().model == to.snapshot.analysis().model;
    std::vector<NodeId> nodes{from.diagram.anchorOf(card)};
    std::ranges::copy(from.diagram.nodesOf(card), std::back_inserter(nodes));
    std::erase(nodes, NodeId::None);
    for (const NodeId id : nodes) {
        const Node& old = from.snapshot.graph().node(id);
        const Node* same = isSameReading ? to.snapshot.graph().find(id) : nullptr;
        if (const auto own = same != nullptr && same->origin == old.origin ? to.cardOf(id) : std::nullopt)
            return own;
        for (NodeId origin : old.origin) {
            if (const Node* named = oldFile.find(origin); !isSameReading && named != nullptr && !named->name.empty())
                to.snapshot.analysis().source.forEachNode(
                    [&](const Node& node) { origin = node.name == named->name ? node.id : origin; });
            if (const auto heir = to.diagram.cardOfOrigin(origin))
                return heir;
        }
        if (!isSameReading)
            break;
    }
    return std::nullopt;
}

} // namespace axiscope
