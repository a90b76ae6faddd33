#include "views/canvas/scene_painter.h"

#include "core/support/text.h"
#include "views/canvas/card_painter.h"
#include "views/canvas/strand_painter.h"

namespace axiscope {
namespace {

using Text = SceneStyle::Text;
constexpr double smallestZoomWithText = 0.32;
constexpr double smallestZoomWithCurves = 0.1;
/// How far marks and halos reach beyond a card.
constexpr double overhang = 120;

/// On the upper edge of a repetition's frame: its count. On the lower edge: its name.
void paintCount(const Brushwork& work, const Scene::Outlined& outlined)
{
    constexpr double shortestName = 50;
    const Outline& outline = *work.scene.diagram.outline;
    const Scope& scope = outline.scopeOf(outlined.group);
    const std::string count = "× " + withThousands(static_cast<int64_t>(outline.groups()[outlined.group].repeats));
    work.paintBadge(outlined.frame.right() - 8, outlined.frame.top(),
                    count + (scope.isSideBySide ? " in parallel" : "") + (scope.variesInSize ? ", sizes vary" : ""));
    const size_t last = std::ranges::find(work.scene.diagram.bands, outlined.group, &Diagram::Band::group)->end - 1;
    const double room = work.scene.frames[last].left() - outlined.frame.left() - 16;
    if (work.scene.flow == Flow::Vertical && room > shortestName && !scope.isListing)
        work.text(Text::Detail, work.theme.muted, outlined.frame.left() + 10, outlined.frame.bottom() - 11,
                  work.style.elided(Text::Detail, scope.name, room, Qt::ElideLeft));
}

void paintOutlined(const Brushwork& work, const QRectF& area, double zoom)
{
    for (const size_t index : work.scene.outlinedIndex.within(area.adjusted(-12, -12, 12, 12))) {
        const Scene::Outlined& outlined = work.scene.outlined[index];
        const QRectF frame(limited(outlined.frame.topLeft(), area, overhang),
                           limited(outlined.frame.bottomRight(), area, overhang));
        const Surface::Stroke border{mix(work.theme.border, work.theme.wire, 0.15), std::max(1.0, 0.8 / zoom)};
        const QColor fill = outlined.isOnce ? mix(work.theme.canvas, work.theme.accent, 0.05) : QColor();
        for (int sheet = outlined.isOnce ? 2 : 0; sheet >= 0; --sheet)
            work.surface.box(frame.translated(3.5 * sheet, 3.5 * sheet), 10, fill, border);
        if (zoom < smallestZoomWithText)
            continue;
        if (outlined.isOnce)
            paintCount(work, outlined);
        const double middle = outlined.caption.center().y() + 2;
        work.disclosure({outlined.caption.left() + 13, middle}, true, work.theme.muted);
        work.text(Text::Axis, work.theme.muted, outlined.caption.left() + SceneStyle::captionIndent, middle,
                  work.style.captionOf(*work.scene.diagram.outline, outlined.group, outlined.isOnce,
                                       outlined.caption.width() - SceneStyle::captionIndent));
    }
}

/// Where cards can't be read, the smallest groups that are long enough are named beside the graph, at a fixed size.
void paintLandmarks(const Brushwork& work, const QRectF& area, double zoom)
{
    constexpr double widestText = 150;
    const Scene& scene = work.scene;
    const bool isVertical = scene.flow == Flow::Vertical;
    const double least = (isVertical ? 20 : widestText + 10) / zoom;
    const auto isLong = [&](const QRectF& frame) { return (isVertical ? frame.height() : frame.width()) >= least; };
    const QRectF whole({}, scene.size);
    const QRectF rows = isVertical ? QRectF(0, area.top() - least, whole.width(), area.height() + 2 * least)
                                   : QRectF(area.left() - least, 0, area.width() + 2 * least, whole.height());
    std::set<size_t> candidates;
    scene.outlinedIndex.visit(
        rows,
        [&](size_t index, const QRectF& bounds) {
            if (isLong(bounds))
                candidates.insert(index);
        },
        isVertical ? QSizeF(HUGE_VAL, least) : QSizeF(least, HUGE_VAL));
    const QFont font = Theme::drawingFont(qRound(11 / zoom), QFont::DemiBold);
    for (auto index = candidates.begin(); index != candidates.end(); ++index) {
        const QRectF& frame = scene.outlined[*index].frame;
        const auto inner = std::next(index);
        if (inner != candidates.end() && frame.contains(scene.outlined[*inner].frame))
            continue;
        const QPointF place = isVertical ? QPointF(whole.right() + 8 / zoom, frame.top() + 11 / zoom)
                                         : QPointF(frame.left(), whole.bottom() + 16 / zoom);
        const std::string title = scene.diagram.outline->titleOf(scene.outlined[*index].group);
        work.surface.text(place, font, work.theme.muted,
                          work.style.elided(Text::Axis, title, widestText, Qt::ElideLeft));
    }
}

void paintStub(const Brushwork& work, size_t index, bool hasText)
{
    const layout::Stub& stub = work.scene.stubs[index];
    const QRectF& frame = work.scene.stubFrames[index];
    const auto selected = work.highlights.selected;
    const bool isLit = selected && (stub.from == selected || std::ranges::count(stub.readers, *selected) > 0);
    work.surface.box(frame, frame.height() / 2, work.theme.raised,
                     {isLit ? work.theme.accent : work.theme.wire, 1, !isLit});
    if (!hasText)
        return;
    const Diagram::Card& far = work.scene.diagram.cards[stub.isUnderSource ? stub.readers.front() : stub.from];
    const std::string name = stub.isUnderSource && stub.readers.size() > 1 ? counted(stub.readers.size(), "reader")
                             : far.name.empty() || far.kind != Diagram::Card::Kind::Node ? far.title
                                                                                         : far.name;
    const std::string label = (stub.isUnderSource ? "to " : "from ") +
                              work.style.elided(Text::Detail, name, frame.width() - 44, Qt::ElideLeft);
    work.text(Text::Detail, work.theme.muted, frame.center().x() - work.style.width(Text::Detail, label) / 2,
              frame.center().y(), label);
}

} // namespace

void ScenePainter::paint(Surface& surface, const Scene& scene, const Theme& theme, const QRectF& area, double zoom,
                         const Highlights& highlights)
{
    const Brushwork work{surface, style_, scene, theme, highlights};
    const bool hasText = zoom >= smallestZoomWithText;
    if (!hasText)
        paintLandmarks(work, area, zoom);
    if (zoom < smallestZoomWithCurves) {
        paintSketchedStrands(work, area, 1 / zoom);
        return paintBlocks(surface, scene, theme, area, {1 / zoom, 1 / zoom}, highlights);
    }
    paintOutlined(work, area, zoom);
    paintStrands(work, area, 1 / zoom);
    for (const size_t stub : scene.stubIndex.within(area.adjusted(-2, -2, 2, 2)))
        paintStub(work, stub, hasText);
    for (const size_t card :
         scene.cardIndex.within(area.adjusted(highlights.marks.empty() ? -10 : -overhang, -10, 12, 18)))
        paintCard(work, card, hasText);
}

void ScenePainter::paint(QPainter& painter, const Scene& scene, const Theme& theme, const QRectF& area, double zoom,
                         const Highlights& highlights)
{
    PainterSurface surface(painter);
    paint(surface, scene, theme, area, zoom, highlights);
}

void ScenePainter::paintBlocks(Surface& surface, const Scene& scene, const Theme& theme, const QRectF& area,
                               const QSizeF& pixel, const Highlights& highlights)
{
    const Brushwork work{surface, style_, scene, theme, highlights};
    const auto paintBlock = [&](const QRectF& bounds, const QSizeF& least, const QColor& colour) {
        QRectF block({}, bounds.size().expandedTo(least));
        block.moveCenter(bounds.center());
        surface.box(block, 0, colour, {});
    };
    const QRectF wider = area.adjusted(-3 * pixel.width(), -3 * pixel.height(), 3 * pixel.width(), 3 * pixel.height());
    // Where a pixel holds several rows, the cards of a row are not told apart either.
    constexpr double usualRowPitch = 100;
    const QPointF along = scene.alongFlow({3 * pixel.width(), 3 * pixel.height()});
    const QPointF corner = scene.alongFlow({along.x() * std::max(along.y() / (12 * usualRowPitch), 1.0), along.y()});
    const QSizeF grain(corner.x(), corner.y());
    scene.cardIndex.visit(
        wider,
        [&](size_t card, const QRectF& bounds) {
            const bool isCluster = bounds.width() < grain.width() && bounds.height() < grain.height();
            paintBlock(isCluster ? bounds : scene.frames[card], pixel * 1.5, work.colourOf(card));
        },
        grain);
    if (const auto selected = highlights.selected) {
        // The card keeps its colour, which may say that it is at fault.
        const QSizeF size = scene.frames[*selected].size().expandedTo(pixel * 4);
        paintBlock(scene.frames[*selected], size + pixel * 3, theme.text);
        paintBlock(scene.frames[*selected], size, work.colourOf(*selected));
    }
}

} // namespace axiscope
