#include "views/workbench/cell_painter.h"

#include "core/sliding/explanations.h"
#include "views/workbench/lettering.h"

#include <cmath>

namespace axiscope {
namespace {

QColor fillOf(const Theme& theme, const CellLook& look)
{
    if (look.kind == CellKind::Overhang)
        return theme.tint(theme.muted, look.isMarked ? 0.2 : 0.04);
    if (look.kind == CellKind::Padding)
        return theme.tint(theme.warning, look.isMarked ? 0.26 : (look.isRead ? 0.08 : 0));
    if (look.value && !std::isfinite(*look.value))
        return theme.tint(theme.error, 0.4);
    if (look.value && (look.isRead || look.kind == CellKind::Added))
        return mix(theme.raised, theme.signColour(*look.value),
                   0.48 * std::min(std::abs(*look.value) / look.range, 1.0));
    if (look.isFocus)
        return theme.accent;
    const QColor hue = look.kind == CellKind::Added ? theme.success : theme.accent;
    return !look.isRead && look.kind == CellKind::Own ? theme.surface : theme.tint(hue, look.isMarked ? 0.42 : 0.14);
}

Surface::Stroke strokeOf(const Theme& theme, const CellLook& look)
{
    if (look.kind == CellKind::Padding)
        return {mix(theme.warning, theme.surface, look.isRead ? 0.45 : 0.75), 0.8, true};
    if (look.kind == CellKind::Added)
        return {theme.success, 0.8};
    if (look.kind == CellKind::Overhang || !look.isRead)
        return {mix(theme.wire, theme.surface, 0.3), 0.8};
    return {};
}

QPainterPath hatchingOf(const QRectF& cell)
{
    QPainterPath lines;
    for (const double share : {1.0 / 3, 2.0 / 3, 1.0}) {
        const QPointF across(cell.width() * share, 0);
        const QPointF down(0, cell.height() * share);
        lines.moveTo(cell.topLeft() + across);
        lines.lineTo(cell.topLeft() + down);
        lines.moveTo(cell.bottomRight() - across);
        lines.lineTo(cell.bottomRight() - down);
    }
    return lines;
}

/// As many digits as fit, or nothing.
std::string fitting(double value, const QFont& font, double width)
{
    for (const int digits : {3, 2}) {
        if (std::string text = spellNumber(value, digits); widthOf(text, font) <= width && (digits == 2 || width >= 39))
            return text;
    }
    std::string text = std::abs(value) < 0.005 ? "≈0" : spellNumber(value, 2);
    if (const size_t zero = text.find("0."); zero != std::string::npos && std::abs(value) < 1)
        text.erase(zero, 1);
    return widthOf(text, font) <= width + 1 ? text : "";
}

} // namespace

void paintCell(Surface& surface, const Theme& theme, const QRectF& place, const CellLook& look)
{
    // Dashes and marks would clutter small cells, whose colour is enough.
    const bool isTiny = place.height() < 14 && look.kind == CellKind::Padding;
    const Surface::Stroke stroke = isTiny ? Surface::Stroke() : strokeOf(theme, look);
    const double inset = (place.height() < 14 ? 0.5 : 1) + (stroke.colour.isValid() ? 0.5 : 0);
    const QRectF cell = place.adjusted(inset, inset, -inset, -inset);
    surface.box(cell, place.height() < 30 ? 2 : 4,
                isTiny ? mix(fillOf(theme, look), theme.warning, 0.1) : fillOf(theme, look), stroke);
    if (look.kind == CellKind::Overhang)
        surface.path(hatchingOf(cell.adjusted(0.5, 0.5, -0.5, -0.5)), {}, {stroke.colour, 0.7});

    const QFont font = Theme::drawingFont(static_cast<int>(
        std::clamp(place.width() * 0.33, place.width() < 19 ? 8.0 : 9.0, place.height() < 30 ? 11.0 : 14.0)));
    const QColor ink = !look.isRead && look.kind != CellKind::Added ? mix(theme.muted, theme.surface, 0.2)
                       : look.kind == CellKind::Padding             ? theme.warning
                                                                    : theme.text;
    if (look.value && place.width() >= 20)
        writeCentred(surface, cell.center(), font, ink, fitting(*look.value, font, place.width() - 2));
    else if (widthOf(look.mark, font) <= place.width() - 2 && place.width() >= 14)
        writeCentred(surface, cell.center(), font, ink, look.mark);
}

void paintGap(Surface& surface, const Theme& theme, const QRectF& place, bool across, bool down, bool isMarked)
{
    if (isMarked)
        surface.box(place.adjusted(1, 1, -1, -1), 2, theme.tint(theme.accent, 0.2), {});
    const double pitch = std::min(place.height() * 0.24, 4.0);
    for (const double step : {-pitch, 0.0, pitch}) {
        const QPointF centre = place.center() + QPointF(across ? step : 0, down ? step : 0);
        surface.box({centre - QPointF(0.8, 0.8), QSizeF(1.6, 1.6)}, 0.8, theme.wire, {});
    }
}

QColor colourOfValue(const Theme& theme, double value, double range)
{
    return fillOf(theme, {.value = value, .range = range});
}

double rangeOf(const std::vector<std::optional<double>>& values)
{
    double range = 0;
    for (const auto& value : values)
        range = value && std::isfinite(*value) ? std::max(range, std::abs(*value)) : range;
    return range > 0 ? range : 1;
}

} // namespace axiscope
