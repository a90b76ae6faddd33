#include "views/canvas/chip_painter.h"

namespace axiscope {

void paintChip(Surface& surface, SceneStyle& style, const Theme& theme, const QRectF& chip,
               const ShapeLabel::Axis& axis, bool filled)
{
    using Text = SceneStyle::Text;
    const QColor colour = theme.axisColour(axis.name);
    surface.box(chip, 4, filled ? theme.tint(colour, 0.16) : theme.surface, {filled ? QColor() : theme.border});
    QPointF baseline(chip.left() + SceneStyle::chipInset,
                     chip.center().y() + style.font(Text::Axis).pixelSize() * 0.36);
    if (!axis.name.empty()) {
        surface.text(baseline, style.font(Text::Axis), colour, axis.name);
        baseline.rx() += style.width(Text::Axis, axis.name) + SceneStyle::chipGap;
    }
    const double room = std::min(SceneStyle::widestChipText, chip.right() - baseline.x());
    surface.text(baseline, style.font(Text::Detail), filled ? mix(colour, theme.text, 0.45) : theme.muted,
                 style.elided(Text::Detail, axis.extent, room));
}

} // namespace axiscope
