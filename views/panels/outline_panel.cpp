#include "views/panels/outline_panel.h"

#include "core/support/text.h"
#include "views/canvas/canvas.h"
#include "views/qt_text.h"

#include <QEvent>
#include <QHeaderView>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>

namespace axiscope {
namespace {

constexpr int positionRole = Qt::UserRole;
/// 0 for a node.
constexpr int groupRole = Qt::UserRole + 1;

size_t numberOf(const QTreeWidgetItem* item, int role)
{
    return item->data(0, role).toULongLong();
}

QIcon swatchOf(const QColor& colour, double pixelRatio)
{
    QPixmap picture(QSize(12, 12) * pixelRatio);
    picture.setDevicePixelRatio(pixelRatio);
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    PainterSurface(painter).box({1.5, 1.5, 9, 9}, 2.5, colour, {});
    painter.end();
    return picture;
}

} // namespace

OutlinePanel::OutlinePanel(Canvas& canvas, QWidget* parent) : QTreeWidget(parent), canvas_(canvas)
{
    setAccessibleName(tr("Outline"));
    setColumnCount(2);
    setHeaderHidden(true);
    setUniformRowHeights(true);
    setIndentation(14);
    setStyleSheet("QTreeView { padding: 4px 6px 0 6px; }");
    setIconSize({12, 12});
    setTextElideMode(Qt::ElideMiddle);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    header()->resizeSection(1, 60);
    connect(&canvas, &Canvas::sceneChanged, this, &OutlinePanel::catchUp);
    connect(&canvas, &Canvas::selectionChanged, this, &OutlinePanel::catchUp);
    connect(this, &QTreeWidget::itemExpanded, this, [this](QTreeWidgetItem* item) {
        expanded_.insert(outline_->groups()[numberOf(item, groupRole)].scope);
        if (item->childCount() == 0)
            fill(item, numberOf(item, groupRole));
    });
    connect(this, &QTreeWidget::itemCollapsed, this, [this](const QTreeWidgetItem* item) {
        expanded_.erase(outline_->groups()[numberOf(item, groupRole)].scope);
    });
    connect(this, &QTreeWidget::currentItemChanged, this, &OutlinePanel::choose);
    connect(this, &QTreeWidget::itemActivated, this, [this](const QTreeWidgetItem* item) {
        if (const size_t group = numberOf(item, groupRole);
            group != 0 && canvas_.view()->scene()->diagram.outline == outline_)
            canvas_.setOpen(group, canvas_.viewing().folding[outline_->groups()[group].scope] == GroupState::Closed);
    });
}

void OutlinePanel::showEvent(QShowEvent* event)
{
    QTreeWidget::showEvent(event);
    catchUp();
}

void OutlinePanel::changeEvent(QEvent* event)
{
    QTreeWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange && std::exchange(outline_, nullptr))
        catchUp();
}

void OutlinePanel::catchUp()
{
    const Scene* scene = canvas_.view()->scene().get();
    if (!isVisible() || scene == nullptr || isFollowing_)
        return;
    const QScopedValueRollback following(isFollowing_, true);
    if (const auto old = std::exchange(outline_, scene->diagram.outline); old != outline_) {
        snapshot_ = scene->snapshot;
        if (old && old->scopes() != outline_->scopes())
            expanded_.clear();
        // Opening a group on the canvas gives an equal outline, and the tree then stays as it is.
        const bool foldsShapes = scene->diagram.options.folding.gathers(Aside::Shapes);
        const bool refolds = std::exchange(foldsShapes_, foldsShapes) != foldsShapes;
        if (!old || refolds || old->nodes() != outline_->nodes() || old->scopes() != outline_->scopes()) {
            const int scrolled = verticalScrollBar()->value();
            clear();
            fill(invisibleRootItem(), 0);
            executeDelayedItemsLayout();
            verticalScrollBar()->setValue(old ? scrolled : 0);
        }
    }
    showSelection();
}

void OutlinePanel::fill(QTreeWidgetItem* parent, size_t group)
{
    const Theme theme = Theme::of(this);
    const Outline::Group& whole = outline_->groups()[group];
    std::map<Category, QIcon> swatches;
    auto child = whole.children.begin();
    for (size_t position = whole.begin; position < whole.end;) {
        const bool startsGroup = child != whole.children.end() && outline_->groups()[*child].begin == position;
        const size_t size = startsGroup ? outline_->groups()[*child].size() : 1;
        if (size == 1 && foldsShapes_ && outline_->asideAt(position) == Aside::Shapes) {
            ++position;
            child += startsGroup ? 1 : 0;
            continue;
        }
        auto* item = new QTreeWidgetItem(parent);
        item->setData(0, positionRole, static_cast<qulonglong>(position));
        if (size > 1) {
            item->setData(0, groupRole, static_cast<qulonglong>(*child));
            item->setText(0, qt(outline_->titleOf(*child)));
            item->setToolTip(0, plainTip(item->text(0)));
            item->setText(1, qt(withThousands(static_cast<int64_t>(size))));
            item->setForeground(1, theme.muted);
            item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
            item->setChildIndicatorPolicy(QTreeWidgetItem::ShowIndicator);
            item->setExpanded(expanded_.contains(outline_->groups()[*child].scope));
        } else {
            const Node& node = snapshot_.graph().node(outline_->nodes()[position]);
            const Category category = snapshot_.categoryOf(node);
            if (!swatches.contains(category))
                swatches[category] = swatchOf(theme.categoryColour(category), devicePixelRatio());
            item->setIcon(0, swatches[category]);
            item->setText(0, qt(shortLabelOf(node)));
            item->setToolTip(0, plainTip(qt(labelOf(node))));
            item->setFirstColumnSpanned(true);
        }
        position += size;
        child += startsGroup ? 1 : 0;
    }
}

void OutlinePanel::showSelection()
{
    const Selection selection = canvas_.selection();
    const auto position =
        selection.outline ? outline_->groups()[selection.group].begin : outline_->positionOf(selection.node);
    if (!position)
        return selectionModel()->clear();
    // An open group is selected on the canvas by its first node.
    if (currentItem() != nullptr && numberOf(currentItem(), positionRole) == position && hasFocus())
        return;
    QTreeWidgetItem* item = invisibleRootItem();
    while (item->childCount() > 0) {
        int row = item->childCount() - 1;
        while (row > 0 && numberOf(item->child(row), positionRole) > *position)
            --row;
        item = item->child(row);
        if (numberOf(item, groupRole) == selection.group || numberOf(item, groupRole) == 0)
            break;
        item->setExpanded(true);
    }
    setCurrentItem(item);
}

void OutlinePanel::choose(const QTreeWidgetItem* item)
{
    if (item == nullptr || isFollowing_)
        return;
    const QScopedValueRollback following(isFollowing_, true);
    const Outline::Group& group = outline_->groups()[numberOf(item, groupRole)];
    const size_t position = group.scope != ScopeId::None ? group.main : numberOf(item, positionRole);
    canvas_.goTo(NodePlace::of(snapshot_.graph().node(outline_->nodes()[position])), group.scope);
}

} // namespace axiscope
