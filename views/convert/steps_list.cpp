#include "views/convert/steps_list.h"

#include "views/qt_text.h"
#include "views/theme.h"

#include <QHeaderView>
#include <QMouseEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QStyledItemDelegate>
#include <QTimer>

namespace axiscope {
namespace {

constexpr int switchWidth = 20;

bool hasSwitch(const QModelIndex& index)
{
    return index.flags().testFlag(Qt::ItemIsUserCheckable);
}

bool isOn(const QModelIndex& index)
{
    return index.data(Qt::CheckStateRole).toInt() == Qt::Checked;
}

/// A row's switch is the dot that the list draws, since a tick here means that a step was checked.
class RowDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        // The end of a node's name tells most, and the start of a pass's.
        option->textElideMode = index.parent().isValid() ? Qt::ElideLeft : Qt::ElideRight;
        if (index.column() != StepsModel::TitleColumn)
            return;
        // An empty decoration keeps the dot's place free.
        option->features.setFlag(QStyleOptionViewItem::HasCheckIndicator, false);
        option->features.setFlag(QStyleOptionViewItem::HasDecoration);
        option->decorationSize = {index.parent().isValid() && !hasSwitch(index) ? 6 : 14, 10};
    }

    bool editorEvent(QEvent* event, QAbstractItemModel* model, const QStyleOptionViewItem& option,
                     const QModelIndex& index) override
    {
        const auto* mouse = dynamic_cast<const QMouseEvent*>(event);
        const auto* key = dynamic_cast<const QKeyEvent*>(event);
        const bool hits = mouse != nullptr
                              ? mouse->button() == Qt::LeftButton && mouse->pos().x() < option.rect.left() + switchWidth
                              : key != nullptr && key->key() == Qt::Key_Space;
        if (!hits || !hasSwitch(index))
            return false;
        if (event->type() == QEvent::MouseButtonRelease || event->type() == QEvent::KeyPress)
            model->setData(index, isOn(index) ? Qt::Unchecked : Qt::Checked, Qt::CheckStateRole);
        return true;
    }
};

} // namespace

StepsList::StepsList() : steps_(new StepsModel(this))
{
    setModel(steps_);
    setItemDelegate(new RowDelegate(this));
    setObjectName("steps");
    setAccessibleName(tr("Steps"));
    setHeaderHidden(true);
    setUniformRowHeights(true);
    setIndentation(20);
    setDragDropMode(InternalMove);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    header()->setStretchLastSection(false);
    header()->setMinimumSectionSize(16);
    header()->setSectionResizeMode(StepsModel::TitleColumn, QHeaderView::Stretch);
    for (const auto changed : {&QTreeView::expanded, &QTreeView::collapsed})
        connect(this, changed, this, &QWidget::updateGeometry);
    connect(steps_, &StepsModel::stateChanged, viewport(), qOverload<>(&QWidget::update));
    connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        const std::optional<Cursor> cursor = updating_ ? std::nullopt : steps_->cursorOf(index);
        if (cursor && cursor->pass)
            Q_EMIT passChosen(*cursor->pass);
        else if (cursor)
            Q_EMIT positionChosen(cursor->position);
    });
}

void StepsList::setContents(StepsModel::Contents contents)
{
    const QScopedValueRollback guard(updating_, true);
    std::vector<size_t> expanded;
    for (int row = 1; row < steps_->rowCount(); ++row) {
        if (isExpanded(steps_->index(row, 0)))
            expanded.push_back(steps_->contents().pipeline->entries[row - 1].id);
    }
    const int scrolled = verticalScrollBar()->value();
    const auto widest = static_cast<int64_t>(contents.sourceNodes * 2);
    const auto& old = steps_->contents().pipeline;
    const bool hasNewBackend = old && contents.pipeline->preparing > 0 && contents.pipeline->backend != old->backend;
    steps_->setContents(std::move(contents));
    for (const size_t id : expanded) {
        if (const auto pass = steps_->contents().pipeline->indexOf(id))
            expand(steps_->index(static_cast<int>(*pass) + 1, 0));
    }
    header()->resizeSection(StepsModel::NodesColumn, fontMetrics().horizontalAdvance(qt(withThousands(widest))) + 16);
    header()->resizeSection(StepsModel::CheckColumn, 28);
    hideIdle();
    doItemsLayout();
    verticalScrollBar()->setValue(scrolled);
    // Its passes come last, and are what the user wants to see, wherever the cursor is about to be put back.
    if (hasNewBackend)
        QTimer::singleShot(0, this, &QTreeView::scrollToBottom);
}

void StepsList::setPlace(const Cursor& cursor)
{
    const QScopedValueRollback guard(updating_, true);
    const QModelIndex left = steps_->current().parent();
    steps_->setCursor(cursor);
    const QModelIndex current = steps_->current();
    // A pass that was only stepped through folds up again.
    if (left.isValid() && left != current.parent() && currentIndex().siblingAtColumn(0) != current)
        collapse(left);
    hideIdle();
    expand(current.parent());
    setCurrentIndex(current);
    // The list must have its new height before it scrolls.
    parentWidget()->layout()->activate();
    scrollTo(current);
}

void StepsList::setShowsIdle(bool showsIdle)
{
    showsIdle_ = showsIdle;
    hideIdle();
}

bool StepsList::isHideable(size_t pass) const
{
    return steps_->isIdle(pass) && StepsModel::passOf(steps_->current()) != pass;
}

size_t StepsList::idleCount() const
{
    size_t count = 0;
    for (int row = 1; row < steps_->rowCount(); ++row)
        count += isHideable(static_cast<size_t>(row) - 1) ? 1 : 0;
    return count;
}

void StepsList::hideIdle()
{
    for (int row = 1; row < steps_->rowCount(); ++row) {
        // Even a call that changes nothing lays all rows out again.
        if (const bool hides = !showsIdle_ && isHideable(static_cast<size_t>(row) - 1); hides != isRowHidden(row, {}))
            setRowHidden(row, {}, hides);
    }
    updateGeometry();
}

int StepsList::lineX() const
{
    return indentation() + switchWidth / 2;
}

QSize StepsList::sizeHint() const
{
    constexpr int mostRows = 100;
    int rows = 0;
    for (int row = 0; row < steps_->rowCount(); ++row) {
        const QModelIndex index = steps_->index(row, 0);
        rows += isRowHidden(row, {}) ? 0 : 1 + (isExpanded(index) ? steps_->rowCount(index) : 0);
    }
    return {QTreeView::sizeHint().width(),
            std::min(rows, mostRows) * std::max(indexRowSizeHint(steps_->index(0, 0)), 0)};
}

QSize StepsList::minimumSizeHint() const
{
    return sizeHint().boundedTo({100, 100});
}

void StepsList::drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    QTreeView::drawRow(painter, option, index);
    const Theme theme = Theme::of(nullptr);
    const QModelIndex row = index.siblingAtColumn(0);
    const auto placeOf = [](const QModelIndex& each) {
        return each.parent().isValid() ? std::pair(each.parent().row(), each.row()) : std::pair(each.row(), -1);
    };
    const auto place = placeOf(row);
    const auto current = placeOf(steps_->current());
    const QPointF stop(lineX(), QRectF(option.rect).center().y());
    const double half = option.rect.height() / 2.0;
    const bool isSource = !StepsModel::passOf(row);
    if (!isSource)
        painter->fillRect(QRectF(stop.x() - 1, stop.y() - half, 2, half),
                          place <= current ? theme.accent : theme.border);
    painter->fillRect(QRectF(stop.x() - 1, stop.y(), 2, half), place < current ? theme.accent : theme.border);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    if (hasSwitch(row)) {
        painter->setPen(QPen(isOn(row) ? theme.accent : theme.muted, 1.4));
        painter->setBrush(isOn(row) ? theme.accent : theme.surface);
        painter->drawEllipse(stop + QPointF(row.parent().isValid() ? indentation() : 0, 0), 4.5, 4.5);
    } else if (!row.parent().isValid()) {
        // A square can't be switched.
        const double radius = isSource ? 6 : 4;
        painter->setPen(Qt::NoPen);
        painter->setBrush(isSource ? theme.text : theme.muted);
        painter->drawRoundedRect(QRectF(stop - QPointF(radius, radius), QSizeF(2 * radius, 2 * radius)), 2, 2);
    }
    painter->restore();
}

} // namespace axiscope
