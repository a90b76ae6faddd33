#include "views/canvas/scene_painter.h"

#include "views/qt_text.h"

#include <QPainter>
#include <QPainterPath>

namespace axiscope {
namespace {

using Text = SceneStyle::Text;
using Kind = Diagram::Card::Kind;
constexpr double smallestZoomWithText = 0.32;
constexpr double smallestZoomWithCurves = 0.1;
constexpr double cornerRadius = 7;
constexpr double arrowLength = 6;

void extendTo(QPainterPath& path, const QPointF& end)
{
    const QPointF start = path.currentPosition();
    const double middle = (start.y() + end.y()) / 2;
    if (start.x() == end.x())
        path.lineTo(end);
    else
        path.cubicTo({start.x(), middle}, {end.x(), middle}, end);
}

bool isBroken(const Diagram::Card& card)
{
    return card.problem && card.problem->kind == Problem::Kind::Invalid;
}

} // namespace

void ScenePainter::paint(QPainter& painter, const Scene& scene, const Theme& theme, const QRectF& area, double zoom,
                         const Highlights& highlights)
{
    painter_ = &painter;
    scene_ = &scene;
    theme_ = theme;
    if (zoom < smallestZoomWithCurves)
        return paintOverview(area, zoom);
    painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
    paintStrands(area, highlights);
    for (size_t card = 0; card < scene.frames.size(); ++card) {
        if (!scene.boundsOf(card).intersects(area))
            continue;
        paintFrame(card, highlights.selected == card);
        if (zoom >= smallestZoomWithText)
            paintContents(card);
        else
            painter.fillRect(scene.frames[card].adjusted(4, 4, -4, -4),
                             isBroken(scene.diagram.cards[card])
                                 ? theme.error
                                 : theme.categoryColour(scene.diagram.cards[card].category));
    }
    for (const auto& [card, mark] : highlights.marks) {
        if (scene.frames[card].adjusted(-12, -24, 200, 12).intersects(area))
            paintMark(card, mark);
    }
}

/// Far out, many cards fall on one pixel, and only one of them is drawn.
void ScenePainter::paintOverview(const QRectF& area, double zoom)
{
    const double pixel = 1 / zoom;
    QList<QLineF> lines;
    for (size_t i = 0; i < scene_->strands.size(); ++i) {
        const std::vector<layout::Point>& points = scene_->strands[i].points;
        for (size_t k = 1;
             k < points.size() && scene_->strandBounds[i].height() > pixel && scene_->strandBounds[i].intersects(area);
             ++k)
            lines.emplace_back(points[k - 1].x, points[k - 1].y, points[k].x, points[k].y);
    }
    painter_->setPen(QPen(theme_.border, 0));
    painter_->drawLines(lines);
    QPointF last(-pixel, -pixel);
    for (size_t card = 0; card < scene_->frames.size(); ++card) {
        const QRectF& frame = scene_->frames[card];
        if ((frame.topLeft() - last).manhattanLength() < pixel || !frame.intersects(area))
            continue;
        last = frame.topLeft();
        painter_->fillRect(QRectF(last, frame.size().expandedTo({pixel, pixel})),
                           theme_.categoryColour(scene_->diagram.cards[card].category));
    }
}

void ScenePainter::paintStrands(const QRectF& area, const Highlights& highlights)
{
    std::set<std::pair<size_t, size_t>> feeding;
    for (size_t i = 0; highlights.selected && i < scene_->strands.size(); ++i) {
        if (scene_->strands[i].to == highlights.selected)
            feeding.emplace(scene_->strands[i].from, scene_->strands[i].port);
    }
    for (const bool lit : {false, true}) {
        const QColor colour = lit ? theme_.accent : theme_.wire;
        for (size_t i = 0; i < scene_->strands.size(); ++i) {
            const layout::Strand& strand = scene_->strands[i];
            if (!scene_->strandBounds[i].intersects(area))
                continue;
            const bool touches =
                highlights.selected &&
                (strand.from == highlights.selected ||
                 (strand.to ? strand.to == highlights.selected : feeding.contains({strand.from, strand.port})));
            if (touches != lit)
                continue;
            QPainterPath path({strand.points.front().x, strand.points.front().y});
            const QPointF tip(strand.points.back().x, strand.points.back().y);
            for (size_t k = 1; k < strand.points.size(); ++k)
                extendTo(path, {strand.points[k].x,
                                strand.points[k].y - (strand.to && k + 1 == strand.points.size() ? arrowLength : 0)});
            painter_->strokePath(path, QPen(colour, lit ? 1.8 : 1.3, Qt::SolidLine, Qt::FlatCap));
            if (!strand.to)
                continue;
            painter_->setPen(Qt::NoPen);
            painter_->setBrush(colour);
            painter_->drawPolygon(
                QPolygonF({tip, tip + QPointF(-3.5, -arrowLength - 1), tip + QPointF(3.5, -arrowLength - 1)}));
        }
    }
}

void ScenePainter::paintFrame(size_t index, bool selected)
{
    const Diagram::Card& card = scene_->diagram.cards[index];
    const QRectF& frame = scene_->frames[index];
    QPainterPath stems;
    for (const QRectF& label : scene_->labels[index]) {
        stems.moveTo(std::clamp(label.center().x(), frame.left() + 14, frame.right() - 14), frame.bottom());
        extendTo(stems, {label.center().x(), label.top()});
        stems.lineTo(label.center().x(), label.bottom());
    }
    painter_->strokePath(
        stems, QPen(selected ? theme_.accent : theme_.wire, selected ? 1.8 : 1.3, Qt::SolidLine, Qt::FlatCap));

    QPen outline(isBroken(card) ? theme_.error : mix(theme_.border, theme_.wire, 0.25), isBroken(card) ? 1.6 : 1);
    if (card.problem && !isBroken(card))
        outline = QPen(theme_.warning, 1.2, Qt::DashLine);
    if (card.kind != Kind::Node) {
        painter_->setPen(selected ? QPen(theme_.accent, 3) : QPen(Qt::NoPen));
        painter_->setBrush(mix(theme_.text, theme_.canvas, 0.16));
        painter_->drawRoundedRect(frame, frame.height() / 2, frame.height() / 2);
        return;
    }
    painter_->setPen(outline);
    painter_->setBrush(isBroken(card) ? theme_.tint(theme_.error, 0.07) : theme_.surface);
    if (card.hasBodies)
        painter_->drawRoundedRect(frame.translated(4, 4), cornerRadius, cornerRadius);
    painter_->setPen(selected ? QPen(theme_.accent, 2.2) : outline);
    painter_->drawRoundedRect(frame, cornerRadius, cornerRadius);
}

void ScenePainter::paintContents(size_t index)
{
    const Diagram::Card& card = scene_->diagram.cards[index];
    const QRectF inner = scene_->frames[index].adjusted(SceneStyle::inset, 0, -SceneStyle::inset, 0);
    for (size_t i = 0; i < card.outputs.size(); ++i) {
        painter_->fillRect(scene_->labels[index][i], theme_.canvas);
        paintLabel(card.outputs[i], scene_->labels[index][i].topLeft());
    }
    const double title = std::min(style_.width(Text::Title, card.title),
                                  inner.width() - (card.kind == Kind::Node ? SceneStyle::titleIndent : 0));
    if (card.kind != Kind::Node)
        return paintText(Text::Title, theme_.canvas, inner.center().x() - title / 2, inner.center().y(),
                         style_.elided(Text::Title, card.title, title, Qt::ElideMiddle));

    double y = inner.top() + SceneStyle::headerHeight / 2;
    painter_->setPen(Qt::NoPen);
    painter_->setBrush(theme_.categoryColour(card.category));
    painter_->drawRoundedRect(QRectF(inner.left(), y - 5.5, 11, 11), 3, 3);
    paintText(Text::Title, theme_.text, inner.left() + SceneStyle::titleIndent, y,
              style_.elided(Text::Title, card.title, title));
    // Exporters end a name with the operator's type, which the title already says.
    const size_t tail = card.name.rfind("/" + card.title);
    const std::string telling =
        tail != std::string::npos && tail > 0 && tail + card.title.size() + 1 == card.name.size()
            ? card.name.substr(0, tail)
            : card.name;
    const QString name =
        style_.elided(Text::Detail, telling, inner.width() - SceneStyle::titleIndent - title - 10, Qt::ElideLeft);
    paintText(Text::Detail, theme_.muted, inner.right() - style_.width(Text::Detail, name.toStdString()), y, name);

    y = inner.top() + SceneStyle::headerHeight - 2;
    const auto paintLine = [&](const QColor& colour, const QString& line) {
        paintText(Text::Detail, colour, inner.left(), y + SceneStyle::lineHeight / 2, line);
        y += SceneStyle::lineHeight;
    };
    for (const std::string& line : card.lines)
        paintLine(theme_.text, style_.elided(Text::Detail, line, inner.width()));
    for (const Diagram::Weight& weight : card.weights) {
        paintText(Text::Detail, theme_.muted, inner.left(), y + SceneStyle::weightHeight / 2 + 0.5, qt(weight.role));
        paintLabel(weight.label, {inner.right() - style_.labelWidth(weight.label), y + 2});
        y += SceneStyle::weightHeight;
    }
    for (const QString& line : style_.problemLines(card, inner.width()))
        paintLine(isBroken(card) ? theme_.error : theme_.warning, line);
}

void ScenePainter::paintLabel(const ShapeLabel& label, QPointF corner)
{
    const auto paintChip = [&](const ShapeLabel::Axis& axis, bool filled) {
        const QColor colour = theme_.axisColour(axis.name);
        const QRectF chip(corner, QSizeF(style_.chipWidth(axis), SceneStyle::chipHeight));
        painter_->setPen(filled ? QPen(Qt::NoPen) : QPen(theme_.border, 1));
        painter_->setBrush(filled ? theme_.tint(colour, 0.16) : theme_.surface);
        painter_->drawRoundedRect(chip, 4, 4);
        double x = chip.left() + SceneStyle::chipInset;
        if (!axis.name.empty()) {
            paintText(Text::Axis, colour, x, chip.center().y(), qt(axis.name));
            x += style_.width(Text::Axis, axis.name) + SceneStyle::chipGap;
        }
        paintText(Text::Detail, filled ? mix(colour, theme_.text, 0.45) : theme_.muted, x, chip.center().y(),
                  style_.elided(Text::Detail, axis.extent, SceneStyle::widestChipText));
        corner.rx() += chip.width() + SceneStyle::chipGap;
    };
    for (const ShapeLabel::Axis& axis : label.axes)
        paintChip(axis, true);
    if (!label.note.empty())
        paintChip({{}, label.note}, false);
}

void ScenePainter::paintMark(size_t index, const Highlights::Mark& mark)
{
    const QColor colour = mark.isAlarm ? theme_.error : theme_.success;
    const QRectF halo = scene_->frames[index].adjusted(-4, -4, 4, 4);
    painter_->setPen(QPen(colour, 1.6, Qt::DashLine));
    painter_->setBrush(Qt::NoBrush);
    painter_->drawRoundedRect(halo, cornerRadius + 3, cornerRadius + 3);
    const double width = style_.width(Text::Axis, mark.text.toStdString()) + 12;
    const QRectF tag(std::max(halo.right() - width - 8, halo.center().x() + 24), halo.top() - 12, width, 16);
    painter_->setPen(Qt::NoPen);
    painter_->setBrush(colour);
    painter_->drawRoundedRect(tag, 8, 8);
    paintText(Text::Axis, theme_.surface, tag.left() + 6, tag.center().y(), mark.text);
}

void ScenePainter::paintText(Text kind, const QColor& colour, double left, double middle, const QString& text)
{
    if (text.isEmpty())
        return;
    const QFont& font = style_.font(kind);
    painter_->setFont(font);
    painter_->setPen(colour);
    painter_->drawText(QPointF(left, middle + font.pixelSize() * 0.36), text);
}

} // namespace axiscope
