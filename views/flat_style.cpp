#include "views/flat_style.h"

#include <QAbstractButton>
#include <QAbstractSpinBox>
#include <QPainter>
#include <QStyleOption>

namespace axiscope {
namespace {

void drawShape(QPainter& painter, const QPen& pen, const QBrush& brush, const std::function<void()>& draw)
{
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(pen);
    painter.setBrush(brush);
    draw();
    painter.restore();
}

void drawStroke(QPainter& painter, const QColor& colour, const QPolygonF& points)
{
    drawShape(painter, QPen(colour, 1.5 * Theme::magnification(), Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin), {},
              [&] { painter.drawPolyline(points); });
}

} // namespace

void FlatStyle::drawBox(QPainter& painter, const QStyleOption& option, const QColor& fill) const
{
    const bool isEnabled = option.state.testFlag(State_Enabled);
    const QColor edge = !isEnabled                              ? theme_.border
                        : option.state.testFlag(State_HasFocus) ? theme_.accent
                                                                : mix(theme_.border, theme_.wire, 0.25);
    drawShape(painter, edge, isEnabled ? fill : theme_.raised,
              [&] { painter.drawRoundedRect(QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5); });
}

void FlatStyle::drawButton(QPainter& painter, const QStyleOption& option) const
{
    const auto* button = qstyleoption_cast<const QStyleOptionButton*>(&option);
    const bool isDefault = button != nullptr && button->features.testFlag(QStyleOptionButton::DefaultButton);
    const double pressure =
        option.state.testAnyFlags(State_Sunken | State_On) ? 0.2 : (option.state.testFlag(State_MouseOver) ? 0.1 : 0);
    drawBox(painter, option,
            isDefault ? theme_.tint(theme_.accent, 0.18 + pressure) : theme_.tint(theme_.muted, pressure));
}

void FlatStyle::drawTick(QPainter& painter, const QStyleOption& option) const
{
    const bool isOn = option.state.testFlag(State_On);
    const QColor edge = !option.state.testFlag(State_Enabled)           ? theme_.border
                        : isOn || option.state.testFlag(State_HasFocus) ? theme_.accent
                                                                        : theme_.wire;
    const QRectF box = QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5);
    drawShape(painter, edge, isOn ? edge : theme_.surface, [&] { painter.drawRoundedRect(box, 3, 3); });
    const auto at = [&](double x, double y) { return box.topLeft() + QPointF(x * box.width(), y * box.height()); };
    if (isOn)
        drawStroke(painter, theme_.surface, QPolygonF({at(0.25, 0.52), at(0.43, 0.7), at(0.76, 0.32)}));
}

void FlatStyle::drawArrow(QPainter& painter, const QPointF& middle, bool pointsUp, bool isEnabled) const
{
    const double reach = 3 * Theme::magnification();
    const double rise = pointsUp ? -reach / 2 : reach / 2;
    drawStroke(painter, isEnabled ? theme_.muted : theme_.border,
               QPolygonF({middle - QPointF(reach, rise), middle + QPointF(0, rise), middle + QPointF(reach, -rise)}));
}

void FlatStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                              const QWidget* widget) const
{
    const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option);
    if (element == PE_PanelButtonCommand)
        drawButton(*painter, *option);
    else if (element == PE_IndicatorCheckBox || element == PE_IndicatorItemViewItemCheck)
        drawTick(*painter, *option);
    else if (element == PE_PanelLineEdit && frame != nullptr && frame->lineWidth > 0)
        drawBox(*painter, *option, option->palette.base().color());
    // A button shows the focus on its edge.
    else if (element != PE_FrameFocusRect || qobject_cast<const QAbstractButton*>(widget) == nullptr)
        QProxyStyle::drawPrimitive(element, option, painter, widget);
}

void FlatStyle::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                                   const QWidget* widget) const
{
    const bool isEnabled = option->state.testFlag(State_Enabled);
    const auto middleOf = [&](SubControl part) {
        return QRectF(subControlRect(control, option, part, widget)).center();
    };
    if (const auto* spin = qstyleoption_cast<const QStyleOptionSpinBox*>(option)) {
        drawBox(*painter, *option, option->palette.base().color());
        drawArrow(*painter, middleOf(SC_SpinBoxUp) + QPointF(-1, 1), true,
                  isEnabled && spin->stepEnabled.testFlag(QAbstractSpinBox::StepUpEnabled));
        drawArrow(*painter, middleOf(SC_SpinBoxDown) + QPointF(-1, -1), false,
                  isEnabled && spin->stepEnabled.testFlag(QAbstractSpinBox::StepDownEnabled));
    } else if (const auto* combo = qstyleoption_cast<const QStyleOptionComboBox*>(option)) {
        if (combo->editable)
            drawBox(*painter, *option, option->palette.base().color());
        else
            drawButton(*painter, *option);
        drawArrow(*painter, middleOf(SC_ComboBoxArrow), false, isEnabled);
    } else {
        QProxyStyle::drawComplexControl(control, option, painter, widget);
    }
}

QSize FlatStyle::sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                                  const QWidget* widget) const
{
    // Fusion leaves no room around the title of a menu's section.
    if (const auto* item = qstyleoption_cast<const QStyleOptionMenuItem*>(option);
        item != nullptr && item->menuItemType == QStyleOptionMenuItem::Separator && !item->text.isEmpty())
        return QProxyStyle::sizeFromContents(type, option, size, widget) + QSize(0, 12);
    return QProxyStyle::sizeFromContents(type, option, type == CT_PushButton ? size + QSize(12, 2) : size, widget);
}

int FlatStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                         QStyleHintReturn* result) const
{
    return hint == SH_DialogButtonBox_ButtonsHaveIcons ? 0 : QProxyStyle::styleHint(hint, option, widget, result);
}

} // namespace axiscope
