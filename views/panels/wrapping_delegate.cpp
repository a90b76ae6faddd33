#include "views/panels/wrapping_delegate.h"

#include <QHeaderView>
#include <QTreeView>

#include <algorithm>

namespace axiscope {
namespace {

bool isInLastColumn(const QModelIndex& index)
{
    return index.column() + 1 == index.model()->columnCount();
}

} // namespace

WrappingDelegate::WrappingDelegate(QTreeView* tree) : QStyledItemDelegate(tree), tree_(tree)
{
    tree->setItemDelegate(this);
    tree->setWordWrap(true);
    tree->setVerticalScrollMode(QTreeView::ScrollPerPixel);
    connect(tree->header(), &QHeaderView::sectionResized, tree, &QTreeView::doItemsLayout, Qt::QueuedConnection);
}

QWidget* WrappingDelegate::createEditor(QWidget* parent, const QStyleOptionViewItem& option,
                                        const QModelIndex& index) const
{
    return isInLastColumn(index) ? QStyledItemDelegate::createEditor(parent, option, index) : nullptr;
}

QSize WrappingDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    constexpr int mostLines = 8;
    const int line = option.fontMetrics.height();
    const int margin = index.flags() == Qt::ItemIsEnabled ? 18 : 8;
    if (!isInLastColumn(index))
        return {QStyledItemDelegate::sizeHint(option, index).width(), line + margin};
    const QRect room(0, 0, tree_->columnWidth(index.column()) - 14, 0);
    const int text = option.fontMetrics.boundingRect(room, Qt::TextWordWrap, index.data().toString()).height();
    return {room.width(), std::clamp(text, line, mostLines * line) + margin};
}

} // namespace axiscope
