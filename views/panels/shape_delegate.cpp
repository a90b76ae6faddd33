#include "views/panels/shape_delegate.h"

#include "views/canvas/chip_painter.h"

#include <QPainter>
#include <QStyle>
#include <QTreeView>

namespace axiscope {
namespace {

constexpr int margin = 4;

QString nameIn(const QModelIndex& index)
{
    return index.data().toString().section('\n', 0, -2);
}

} // namespace

std::vector<std::pair<ShapeLabel::Axis, QRectF>> ShapeDelegate::chipsOf(const ShapeLabel& label, int width) const
{
    std::vector<ShapeLabel::Axis> axes = label.axes;
    if (!label.note.empty())
        axes.push_back({{}, label.note});
    const double room = (width - 2 * margin) / Theme::magnification();
    std::vector<std::pair<ShapeLabel::Axis, QRectF>> chips;
    QPointF corner;
    for (const ShapeLabel::Axis& axis : axes) {
        const double wide = std::min(style_.chipWidth(axis), room);
        if (corner.x() + wide > room)
            corner = {0, corner.y() + SceneStyle::chipHeight + SceneStyle::chipGap};
        chips.emplace_back(axis, QRectF(corner, QSizeF(wide, SceneStyle::chipHeight)));
        corner.rx() += wide + SceneStyle::chipGap;
    }
    return chips;
}

void ShapeDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const QVariant shape = index.data(shapeRole);
    if (!shape.isValid())
        return WrappingDelegate::paint(painter, option, index);
    QStyleOptionViewItem named = option;
    initStyleOption(&named, index);
    named.text = nameIn(index);
    named.features.setFlag(QStyleOptionViewItem::WrapText, false);
    option.widget->style()->drawControl(QStyle::CE_ItemViewItem, &named, painter, option.widget);

    const auto label = shape.value<ShapeLabel>();
    const auto chips = chipsOf(label, option.rect.width());
    painter->save();
    painter->translate(option.rect.topLeft() +
                       QPoint(margin, named.text.isEmpty() ? 0 : margin + option.fontMetrics.height() + 2));
    painter->scale(Theme::magnification(), Theme::magnification());
    PainterSurface surface(*painter);
    for (size_t i = 0; i < chips.size(); ++i)
        paintChip(surface, style_, Theme::of(option.widget), chips[i].second, chips[i].first, i < label.axes.size());
    painter->restore();
}

QSize ShapeDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const QSize plain = WrappingDelegate::sizeHint(option, index);
    const QVariant shape = index.data(shapeRole);
    if (!shape.isValid())
        return plain;
    const auto chips =
        chipsOf(shape.value<ShapeLabel>(), static_cast<const QTreeView*>(parent())->columnWidth(index.column()));
    const int name = nameIn(index).isEmpty() ? 0 : option.fontMetrics.height() + 2;
    return {plain.width(),
            name + Theme::enlarged(chips.empty() ? 0 : qRound(chips.back().second.bottom())) + 2 * margin};
}

} // namespace axiscope
