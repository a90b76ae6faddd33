#include "views/panels/details_delegate.h"

#include <QPainter>
#include <QTreeView>
#include <ranges>

namespace axiscope {
namespace {

constexpr QMargins wideMargins(4, 3, 5, 4);

void paintFigure(QPainter& painter, const WideRow::Figure& figure, const QRect& room, const Theme& theme)
{
    constexpr double thickness = 6;
    const int gap = Theme::enlarged(6);
    const QRect text = figure.bar ? room.adjusted(0, 0, -Theme::enlarged(50), 0) : room.adjusted(gap, 0, 0, 0);
    painter.setPen(figure.bar ? theme.text : theme.muted);
    painter.drawText(text, Qt::AlignVCenter | (figure.bar ? Qt::AlignRight : Qt::AlignLeft), figure.text);
    if (!figure.bar)
        return;
    QRectF bar(text.right() + gap, QRectF(room).center().y() - thickness / 2, room.right() - text.right() - gap,
               thickness);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme.tint(theme.accent));
    painter.drawRoundedRect(bar, thickness / 2, thickness / 2);
    bar.setWidth(*figure.bar > 0 ? std::max(2.0, *figure.bar * bar.width()) : 0);
    painter.setBrush(theme.accent);
    painter.drawRoundedRect(bar, thickness / 2, thickness / 2);
}

} // namespace

void DetailsDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    if (!index.data(wideRole).isValid())
        return ShapeDelegate::paint(painter, option, index);
    const auto row = index.data(wideRole).value<WideRow>();
    const Theme theme = Theme::of(option.widget);
    QStyleOptionViewItem own = option;
    initStyleOption(&own, index);
    painter->save();
    if (option.state.testFlag(QStyle::State_Selected))
        painter->fillRect(option.rect, theme.tint(theme.accent));
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setFont(option.font);
    const QRect room = option.rect - wideMargins;
    QRect line(room.topLeft(), QSize(room.width(), own.fontMetrics.height()));
    for (const auto& figure : std::views::reverse(row.figures)) {
        QRect cell = line;
        cell.setLeft(line.right() - Theme::enlarged(104));
        paintFigure(*painter, figure, cell, theme);
        line.setRight(cell.left());
    }
    painter->setFont(own.font);
    painter->setPen(own.palette.color(QPalette::Text));
    if (row.figures.empty())
        painter->drawText(room, Qt::TextWordWrap, own.text);
    else
        painter->drawText(line, Qt::AlignVCenter, own.fontMetrics.elidedText(own.text, Qt::ElideRight, line.width()));
    painter->setFont(option.font);
    painter->setPen(theme.muted);
    painter->drawText(room, Qt::AlignBottom, option.fontMetrics.elidedText(row.note, Qt::ElideLeft, room.width()));
    painter->restore();
}

QSize DetailsDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const QVariant wide = index.siblingAtColumn(0).data(wideRole);
    if (!wide.isValid())
        return ShapeDelegate::sizeHint(option, index);
    const auto row = wide.value<WideRow>();
    QStyleOptionViewItem own = option;
    initStyleOption(&own, index.siblingAtColumn(0));
    const QRect room = static_cast<const QTreeView*>(parent())->viewport()->rect() - wideMargins;
    const int text = row.figures.empty() ? own.fontMetrics.boundingRect(room, Qt::TextWordWrap, own.text).height()
                                         : own.fontMetrics.height();
    const QSize size(0, text + (row.note.isEmpty() ? 0 : option.fontMetrics.height() + 1));
    return size.grownBy(wideMargins).expandedTo(index.data(Qt::SizeHintRole).toSize());
}

} // namespace axiscope
