#include "views/canvas/card_painter.h"

#include "views/canvas/chip_painter.h"

namespace axiscope {
namespace {

using Text = SceneStyle::Text;
using Kind = Diagram::Card::Kind;
using Stroke = Surface::Stroke;
constexpr double cornerRadius = 7;

bool isBroken(const Diagram::Card& card)
{
    return card.problem && card.problem->kind == Problem::Kind::Invalid;
}

class CardPainter : Brushwork {
public:
    CardPainter(const Brushwork& work, size_t index)
        : Brushwork(work),
          index_(index),
          card_(scene.diagram.cards[index]),
          frame_(scene.frames[index]),
          inner_(frame_.adjusted(SceneStyle::inset, 0, -SceneStyle::inset, 0)),
          isChosen_(highlights.chosen.contains(index))
    {
    }

    void paint(bool hasText) const
    {
        if (highlights.matches.contains(index_))
            surface.box(frame_.adjusted(-5, -5, 5, 5), cornerRadius + 4, theme.match, {});
        if (!SceneStyle::holdsChips(card_))
            paintStems();
        if (card_.isEnd())
            paintEnd(hasText);
        else
            paintFrame(hasText);
        for (size_t i = 0; i < card_.outputs.size() && hasText; ++i) {
            const bool isInside = SceneStyle::holdsChips(card_);
            if (!isInside)
                surface.box(scene.labels[index_][i], 4, theme.canvas, {});
            paintLabel(card_.chipsOf(i), scene.labels[index_][i], !isInside && scene.flow == Flow::Horizontal);
        }
        if (const auto mark = highlights.marks.find(index_); mark != highlights.marks.end())
            paintMark(mark->second);
    }

private:
    void paintStems() const
    {
        QPainterPath stems;
        const QRectF frame(scene.alongFlow(frame_.topLeft()), scene.alongFlow(frame_.bottomRight()));
        double end = 0;
        for (const QRectF& label : scene.labels[index_])
            end = std::max(end, scene.alongFlow(label.bottomRight()).y());
        for (const QRectF& label : scene.labels[index_]) {
            const double across = scene.alongFlow(label.center()).x();
            stems.moveTo(scene.alongFlow({std::clamp(across, frame.left() + 12, frame.right() - 12), frame.bottom()}));
            extend(stems, scene.alongFlow({across, scene.alongFlow(label.topLeft()).y()}));
            stems.lineTo(scene.alongFlow({across, end}));
        }
        const bool isLit = highlights.selected == index_;
        if (!stems.isEmpty())
            surface.path(stems, {}, {isLit ? theme.accent : theme.wire, isLit ? 1.8 : 1.3});
    }

    Stroke outline() const
    {
        if (isChosen_)
            return {theme.accent, card_.isEnd() ? 3 : 2.2};
        if (card_.problem)
            return isBroken(card_) ? Stroke{theme.error, 1.6} : Stroke{theme.warning, 1.2, true};
        if (highlights.producers.contains(index_) || highlights.consumers.contains(index_))
            return {mix(theme.accent, theme.surface, 0.3), card_.isEnd() ? 2.2 : 1.5};
        return {mix(theme.border, theme.wire, card_.kind == Kind::Group ? 0.7 : 0.25), 1,
                card_.beyond != NodeId::None || card_.kind == Kind::Aside};
    }

    void paintEnd(bool hasText) const
    {
        const bool isCut = card_.beyond != NodeId::None;
        surface.box(frame_, frame_.height() / 2, isCut ? theme.raised : mix(theme.text, theme.canvas, 0.16), outline());
        if (!hasText)
            return;
        const std::string title = style.elided(Text::Title, card_.title, inner_.width(), Qt::ElideMiddle);
        text(Text::Title, isCut ? theme.muted : theme.canvas, inner_.center().x() - style.width(Text::Title, title) / 2,
             inner_.center().y(), title);
    }

    QColor fill() const
    {
        if (isBroken(card_))
            return theme.tint(theme.error, 0.07);
        const auto tints = highlights.tints.find(index_);
        if (tints != highlights.tints.end() && (tints->second.size() == 1 || colourOf(index_) == theme.error))
            return theme.tint(colourOf(index_), 0.2);
        if (const auto heat = scene.diagram.heatOf(index_))
            return theme.tint(theme.heatColour(*heat), 0.12 + 0.2 * *heat);
        if (card_.kind == Kind::Aside)
            return theme.canvas;
        if (card_.isBrief && highlights.tints.empty() && scene.diagram.options.colouring == Colouring::Kind &&
            card_.category >= Category::Normalization)
            return theme.tint(colourOf(index_), 0.1);
        return card_.kind == Kind::Group ? theme.raised : theme.surface;
    }

    void paintFrame(bool hasText) const
    {
        const int behind = card_.repeats > 1 ? 2 : (card_.hasBodies ? 1 : 0);
        for (int sheet = behind; sheet > 0; --sheet)
            surface.box(frame_.translated(3.5 * sheet, 3.5 * sheet), cornerRadius, fill(),
                        {mix(theme.border, theme.wire, 0.5)});
        surface.box(frame_, cornerRadius, fill(), outline());
        if (!hasText)
            return surface.box(frame_.adjusted(4, 4, -4, -4), 0, colourOf(index_), {});
        paintTints();
        if (card_.isBrief)
            return paintBrief();
        paintHeader();
        double y = inner_.top() + SceneStyle::headerHeight - 2;
        const auto paintLine = [&](const QColor& colour, const std::string& line) {
            text(Text::Detail, colour, inner_.left(), y + SceneStyle::lineHeight / 2, line);
            y += SceneStyle::lineHeight;
        };
        for (const std::string& line : card_.lines)
            paintLine(theme.text, style.elided(Text::Detail, line, inner_.width()));
        for (const Diagram::Weight& weight : card_.weights) {
            text(Text::Detail, theme.muted, inner_.left(), y + SceneStyle::weightHeight / 2 + 0.5, weight.role);
            const QSizeF size = style.labelSize(weight.label);
            paintLabel(weight.label, {QPointF(inner_.right() - size.width(), y + 2), size}, false);
            y += SceneStyle::weightHeight;
        }
        for (const std::string& line : style.problemLines(card_, inner_.width()))
            paintLine(isBroken(card_) ? theme.error : theme.warning, line);
    }

    void paintCentred(Text kind, const QColor& colour, double middle, const std::string& line,
                      Qt::TextElideMode mode = Qt::ElideRight) const
    {
        const std::string shown = style.elided(kind, line, inner_.width(), mode);
        text(kind, colour, inner_.center().x() - style.width(kind, shown) / 2, middle, shown);
    }

    void paintBrief() const
    {
        const std::string whole = SceneStyle::briefTitleOf(card_);
        const std::string badge = SceneStyle::badgeOf(card_);
        const double before = card_.kind == Kind::Group ? SceneStyle::titleIndent - 4 : 0;
        const double after = badge.empty() ? 0 : style.width(Text::Axis, badge) + 20;
        const std::string title = style.elided(Text::Title, whole, inner_.width() - before - after);
        const double width = style.width(Text::Title, title);
        const double left = inner_.center().x() - (before + width + after) / 2;
        double y = inner_.top() + std::min(SceneStyle::headerHeight, frame_.height()) / 2;
        if (card_.kind == Kind::Group)
            disclosure({inner_.left() + 3, y}, false, theme.muted);
        text(Text::Title, card_.kind == Kind::Aside ? theme.muted : theme.text, left + before, y, title);
        if (!badge.empty())
            paintBadge(left + before + width + after, y, badge);
        y += 2;
        const std::vector<std::string> lines = SceneStyle::briefLinesOf(card_);
        for (size_t i = 0; i < lines.size(); ++i) {
            const bool isName = i == 0 && card_.showsName;
            paintCentred(Text::Detail,
                         isName || card_.kind == Kind::Aside ? theme.muted : mix(theme.text, theme.muted, 0.3),
                         y += SceneStyle::briefLineHeight, lines[i], isName ? Qt::ElideLeft : Qt::ElideRight);
        }
        for (const std::string& line : style.problemLines(card_, inner_.width()))
            paintCentred(Text::Detail, isBroken(card_) ? theme.error : theme.warning, y += SceneStyle::briefLineHeight,
                         line);
        if (card_.isResidual)
            paintBypass();
    }

    /// The residual of a closed block, as a wire past its side.
    void paintBypass() const
    {
        constexpr double reach = 10;
        const QRectF frame(scene.alongFlow(frame_.topLeft()), scene.alongFlow(frame_.bottomRight()));
        const auto at = [&](double out, double y) { return scene.alongFlow({frame.left() - out, y}); };
        const double top = frame.top() + 8;
        const double bottom = frame.bottom() - 8;
        QPainterPath wire(at(0, top));
        wire.quadTo(at(reach, top), at(reach, top + 6));
        wire.lineTo(at(reach, bottom - 5));
        wire.quadTo(at(reach, bottom), at(4, bottom));
        surface.path(wire, {}, {theme.wire, 1.3});
        QPainterPath arrow(at(0, bottom));
        arrow.lineTo(at(5.5, bottom - 3));
        arrow.lineTo(at(5.5, bottom + 3));
        surface.path(arrow, theme.wire, {});
    }

    void paintHeader() const
    {
        const double y = inner_.top() + SceneStyle::headerHeight / 2;
        if (card_.kind == Kind::Group)
            disclosure({inner_.left() + 5, y}, false, theme.muted);
        else
            surface.box({inner_.left(), y - 5.5, 11, 11}, card_.category >= Category::Normalization ? 2.5 : 5.5,
                        colourOf(index_), {});
        double right = inner_.right();
        if (const std::string badge = SceneStyle::badgeOf(card_); !badge.empty()) {
            right -= paintBadge(right, y, badge) + 6;
        }
        const double left = inner_.left() + SceneStyle::titleIndent;
        const std::string title = style.elided(Text::Title, card_.title, right - left,
                                               card_.kind == Kind::Group ? Qt::ElideLeft : Qt::ElideRight);
        text(Text::Title, card_.isShapeArithmetic ? theme.muted : theme.text, left, y, title);
        // Exporters end a name with the operator's type, which the title already says.
        const std::string tail = "/" + card_.title;
        const bool repeatsTitle = card_.name.size() > tail.size() && card_.name.ends_with(tail);
        const std::string name =
            style.elided(Text::Detail, card_.name.substr(0, card_.name.size() - (repeatsTitle ? tail.size() : 0)),
                         right - left - style.width(Text::Title, title) - 10,
                         card_.kind == Kind::Group ? Qt::ElideRight : Qt::ElideLeft);
        text(Text::Detail, theme.muted, right - style.width(Text::Detail, name), y, name);
    }

    /// The colours of its nodes, where they are several.
    void paintTints() const
    {
        const auto tints = highlights.tints.find(index_);
        if (tints == highlights.tints.end() || tints->second.size() < 2)
            return;
        const std::vector<QColor>& colours = tints->second;
        const double top = frame_.bottom() - 5;
        const double step = (inner_.width() + 1.5) / static_cast<double>(colours.size());
        for (size_t i = 0; i < colours.size(); ++i)
            surface.box({inner_.left() + step * static_cast<double>(i), top, step - 1.5, 4}, 1.5, colours[i], {});
    }

    void paintLabel(const ShapeLabel& label, const QRectF& room, bool stacked) const
    {
        QPointF corner = room.topLeft();
        const auto add = [&](const ShapeLabel::Axis& axis, bool filled) {
            const QRectF chip(corner, QSizeF(stacked ? room.width() : style.chipWidth(axis), SceneStyle::chipHeight));
            paintChip(surface, style, theme, chip, axis, filled);
            corner += stacked ? QPointF(0, chip.height() + SceneStyle::chipGap)
                              : QPointF(chip.width() + SceneStyle::chipGap, 0);
        };
        for (const ShapeLabel::Axis& axis : label.axes)
            add(axis, true);
        if (!label.note.empty())
            add({{}, label.note}, false);
    }

    void paintMark(const Highlights::Mark& mark) const
    {
        const QColor colour =
            std::array{theme.success, theme.warning, theme.error, theme.accent}[static_cast<size_t>(mark.tone)];
        const QRectF halo = frame_.adjusted(-4, -4, 4, 4);
        if (mark.tone != Highlights::Tone::Note)
            surface.box(halo, cornerRadius + 3, {}, {colour, 1.6, true});
        const double width = style.width(Text::Axis, mark.text.toStdString()) + 12;
        const QRectF tag(std::max(halo.right() - width - 8, halo.center().x() + 24), halo.top() - 12, width, 16);
        surface.box(tag, 8, colour, {});
        text(Text::Axis, theme.surface, tag.left() + 6, tag.center().y(), mark.text.toStdString());
    }

    size_t index_;
    const Diagram::Card& card_;
    QRectF frame_;
    QRectF inner_;
    bool isChosen_;
};

} // namespace

void Brushwork::text(Text kind, const QColor& colour, double left, double middle, const std::string& text) const
{
    if (!text.empty())
        surface.text({left, middle + style.font(kind).pixelSize() * 0.36}, style.font(kind), colour, text);
}

void Brushwork::extend(QPainterPath& path, const QPointF& end) const
{
    const QPointF from = scene.alongFlow(path.currentPosition());
    const QPointF to = scene.alongFlow(end);
    const double middle = (from.y() + to.y()) / 2;
    if (from.x() == to.x())
        path.lineTo(end);
    else
        path.cubicTo(scene.alongFlow({from.x(), middle}), scene.alongFlow({to.x(), middle}), end);
}

void Brushwork::disclosure(const QPointF& middle, bool isOpen, const QColor& colour) const
{
    const auto corner = [&](double x, double y) { return middle + (isOpen ? QPointF(y, x) : QPointF(x, y)); };
    QPainterPath triangle(corner(-2.5, -4));
    triangle.lineTo(corner(3.5, 0));
    triangle.lineTo(corner(-2.5, 4));
    surface.path(triangle, colour, {});
}

double Brushwork::paintBadge(double right, double middle, const std::string& badge) const
{
    const double width = style.width(Text::Axis, badge) + 14;
    surface.box({right - width, middle - 9, width, 18}, 9, theme.accent, {});
    text(Text::Axis, theme.surface, right - width + 7, middle, badge);
    return width;
}

QColor Brushwork::colourOf(size_t card) const
{
    if (isBroken(scene.diagram.cards[card]))
        return theme.error;
    if (const auto tints = highlights.tints.find(card); tints != highlights.tints.end())
        return std::ranges::count(tints->second, theme.error) > 0 ? theme.error : tints->second.back();
    if (scene.diagram.options.colouring == Colouring::Kind)
        // Beside tints, the colour of a category would be read as one.
        return scene.diagram.cards[card].isEnd() || !highlights.tints.empty()
                   ? theme.muted
                   : theme.categoryColour(scene.diagram.cards[card].category);
    const auto heat = scene.diagram.heatOf(card);
    return heat ? theme.heatColour(*heat) : theme.border;
}

void paintCard(const Brushwork& work, size_t index, bool hasText)
{
    CardPainter(work, index).paint(hasText);
}

} // namespace axiscope
