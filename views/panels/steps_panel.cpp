#include "views/panels/steps_panel.h"

#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QMouseEvent>
#include <QPainter>
#include <QPushButton>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QSplitter>
#include <QStyledItemDelegate>
#include <QTimer>
#include <QTreeView>

namespace axiscope {
namespace {

/// Draws a row's switch as a dot, since a tick here means that a step was checked.
class RowDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::paint(painter, option, index);
        if (!hasSwitch(index))
            return;
        const QColor colour = Theme::of(nullptr).accent;
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(QPen(colour, 1.2));
        painter->setBrush(isOn(index) ? QBrush(colour) : QBrush());
        painter->drawEllipse(QPointF(option.rect.left() + switchWidth / 2.0, QRectF(option.rect).center().y()), 4, 4);
        painter->restore();
    }

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override
    {
        QStyledItemDelegate::initStyleOption(option, index);
        // The end of a node's name tells most, and the start of a pass's.
        option->textElideMode = index.parent().isValid() ? Qt::ElideLeft : Qt::ElideRight;
        if (!hasSwitch(index))
            return;
        // An empty decoration keeps the dot's place free.
        option->features.setFlag(QStyleOptionViewItem::HasCheckIndicator, false);
        option->features.setFlag(QStyleOptionViewItem::HasDecoration);
        option->decorationSize = {10, 10};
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

private:
    static constexpr int switchWidth = 20;
    static bool hasSwitch(const QModelIndex& index) { return index.flags().testFlag(Qt::ItemIsUserCheckable); }
    static bool isOn(const QModelIndex& index) { return index.data(Qt::CheckStateRole).toInt() == Qt::Checked; }
};

QString listNodes(const QString& verb, const std::vector<std::string>& names)
{
    constexpr size_t mostListed = 4;
    if (names.empty())
        return {};
    return verb + qt(names.size() > mostListed ? counted(names.size(), "node") : printable(join(names, ", "))) + "\n";
}

QString describeChanges(const Step& step)
{
    const StepEffect effect = effectOf(step);
    std::vector<std::string> removed;
    std::vector<std::string> added;
    for (const auto& node : effect.removed)
        removed.emplace_back(node->op.name());
    for (const auto& entry : step.change.nodes) {
        if (!entry.before && std::ranges::binary_search(effect.added, entry.after->id))
            added.emplace_back(entry.after->op.name());
    }
    return (listNodes("− ", removed) + listNodes("+ ", added)).trimmed();
}

QFrame* newBox()
{
    auto* box = new QFrame;
    box->setProperty("role", "box");
    return box;
}

QLabel* newHeading(const QString& text = {})
{
    QLabel* label = plainLabel(text);
    label->setFont(Theme::font(13, QFont::DemiBold));
    return label;
}

} // namespace

StepsPanel::StepsPanel(QWidget* parent)
    : QWidget(parent),
      model_(new StepsModel(this)),
      tree_(new QTreeView),
      heading_(newHeading()),
      reason_(plainLabel()),
      changes_(plainLabel({}, "muted")),
      verdict_(plainLabel()),
      skip_(new QPushButton(tr("Skip This Rewrite"))),
      adviceBox_(newBox()),
      advice_(new QVBoxLayout(adviceBox_))
{
    tree_->setModel(model_);
    tree_->setItemDelegate(new RowDelegate(tree_));
    tree_->setObjectName("steps");
    tree_->setAccessibleName(tr("Steps"));
    tree_->setHeaderHidden(true);
    tree_->setUniformRowHeights(true);
    tree_->setIndentation(14);
    tree_->setDragDropMode(QAbstractItemView::InternalMove);
    tree_->setContextMenuPolicy(Qt::ActionsContextMenu);
    tree_->header()->setStretchLastSection(false);
    tree_->header()->setMinimumSectionSize(16);
    tree_->header()->setSectionResizeMode(StepsModel::TitleColumn, QHeaderView::Stretch);

    QFrame* box = newBox();
    auto* lines = new QVBoxLayout(box);
    reason_->setObjectName("reason");
    verdict_->setObjectName("verdict");
    for (QLabel* label : {heading_, reason_, changes_, verdict_})
        lines->addWidget(label);
    skip_->setObjectName("skip");
    connect(skip_, &QPushButton::clicked, model_, &StepsModel::skipCurrent);
    lines->addWidget(skip_, 0, Qt::AlignLeft);
    adviceBox_->setObjectName("advice");
    adviceBox_->hide();
    auto* notes = new QWidget;
    auto* stack = new QVBoxLayout(notes);
    stack->setContentsMargins(10, 8, 10, 10);
    stack->addWidget(box);
    stack->addWidget(adviceBox_);
    stack->addStretch();

    // The list keeps its height whatever the notes say, so that no row moves from under the pointer.
    auto* splitter = new QSplitter(Qt::Vertical);
    auto* list = new QWidget;
    auto* rows = new QVBoxLayout(list);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addWidget(tree_, 1);
    splitter->addWidget(list);
    splitter->addWidget(scrolling(notes));
    splitter->setChildrenCollapsible(false);
    splitter->setSizes({6000, 4000});
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 4, 0, 0);
    column->addWidget(splitter);

    connect(tree_->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        const std::optional<Cursor> cursor = updating_ ? std::nullopt : model_->cursorOf(index);
        if (cursor && cursor->pass)
            Q_EMIT passChosen(*cursor->pass);
        else if (cursor)
            Q_EMIT positionChosen(cursor->position);
    });
}

void StepsPanel::addBelowList(QWidget* row)
{
    tree_->parentWidget()->layout()->addWidget(row);
}

void StepsPanel::addListActions(const QList<QAction*>& actions)
{
    tree_->addActions(actions);
}

void StepsPanel::setContents(StepsModel::Contents contents)
{
    const QScopedValueRollback guard(updating_, true);
    std::vector<size_t> expanded;
    for (int row = 1; row < model_->rowCount(); ++row) {
        if (tree_->isExpanded(model_->index(row, 0)))
            expanded.push_back(model_->contents().pipeline->entries[row - 1].id);
    }
    const int scrolled = tree_->verticalScrollBar()->value();
    const auto widest = static_cast<int64_t>(contents.sourceNodes * 2);
    const auto& old = model_->contents().pipeline;
    const bool hasNewBackend = old && contents.pipeline->preparing > 0 && contents.pipeline->backend != old->backend;
    model_->setContents(std::move(contents));
    for (const size_t id : expanded) {
        if (const auto pass = model_->contents().pipeline->indexOf(id))
            tree_->expand(model_->index(static_cast<int>(*pass) + 1, 0));
    }
    tree_->header()->resizeSection(StepsModel::NodesColumn,
                                   fontMetrics().horizontalAdvance(qt(withThousands(widest))) + 16);
    tree_->header()->resizeSection(StepsModel::CheckColumn, 24);
    tree_->doItemsLayout();
    tree_->verticalScrollBar()->setValue(scrolled);
    // Its passes come last, and are what the user wants to see, wherever the cursor is about to be put back.
    if (hasNewBackend)
        QTimer::singleShot(0, tree_, &QTreeView::scrollToBottom);
}

void StepsPanel::setChecks(const std::vector<StepCheck>& checks)
{
    model_->setChecks(checks);
    explain();
}

void StepsPanel::setCursor(const Cursor& cursor)
{
    const QScopedValueRollback guard(updating_, true);
    const QModelIndex left = model_->current().parent();
    model_->setCursor(cursor);
    const QModelIndex current = model_->current();
    // A pass that was only stepped through folds up again.
    if (left.isValid() && left != current.parent() && tree_->currentIndex().siblingAtColumn(0) != current)
        tree_->collapse(left);
    tree_->setCurrentIndex(current);
    tree_->scrollTo(current);
    explain();
}

void StepsPanel::explain()
{
    const QModelIndex current = model_->current();
    const auto [first, end] = model_->rangeOf(current);
    changes_->clear();
    if (const Step* step = model_->stepOf(current)) {
        const auto check = model_->checkOf(current);
        heading_->setText(check && check->changesResults ? tr("What this step claims") : tr("Why this step is safe"));
        reason_->setText(qt(step->reason));
        changes_->setText(describeChanges(*step));
    } else if (const auto pass = StepsModel::passOf(current)) {
        const Pipeline::Entry& entry = model_->contents().pipeline->entries[*pass];
        heading_->setText(qt(entry.pass.title));
        reason_->setText(qt(entry.pass.description));
        changes_->setText(!entry.isEnabled
                              ? tr("It is switched off. Click its dot to run it.")
                              : (first == end ? (entry.skipped.empty() ? tr("It finds nothing to do in this model.")
                                                                       : tr("All its rewrites are skipped."))
                                              : qt(counted(end - first, "rewrite"))));
    } else {
        heading_->setText(tr("Before any rewrite"));
        reason_->setText(tr("Step follows the conversion one rewrite at a time. Click a pass's dot to leave it out, or "
                            "drag it to move it."));
    }
    showVerdict(current);
    skip_->setVisible(model_->canSkipCurrent());
    for (QLabel* label : {changes_, verdict_})
        label->setVisible(!label->text().isEmpty());
    tree_->viewport()->update();
}

void StepsPanel::showVerdict(const QModelIndex& current)
{
    const auto [first, end] = model_->rangeOf(current);
    const auto check = model_->checkOf(current);
    const Theme theme = Theme::of(nullptr);
    QColor colour = theme.muted;
    if (first == end) {
        verdict_->clear();
    } else if (first < model_->contents().history->loweredAt()) {
        verdict_->setText(tr("Not checked: a framework's operator can't be run until it is lowered."));
    } else if (!check || !check->largestDifference) {
        verdict_->setText(check ? tr("Not checked: %1").arg(qt(check->obstacle)) : tr("Not checked yet…"));
    } else {
        colour = check->changesResults ? theme.error : theme.success;
        verdict_->setText((check->changesResults ? tr("✗ Results change by up to %1") : tr("✓ Largest difference %1"))
                              .arg(*check->largestDifference, 0, 'g', 2));
    }
    verdict_->setStyleSheet("color: " + colour.name());
}

void StepsPanel::showAdvice(const QString& subject, const std::vector<Advice>& advice)
{
    clearLayout(advice_);
    // Filled while it is hidden, or else its new labels would appear a moment after its frame.
    adviceBox_->hide();
    advice_->addWidget(newHeading(tr("Rules at %1").arg(subject)));
    for (const bool fires : {false, true}) {
        if (fires && std::ranges::any_of(advice, [](const Advice& item) { return item.site.has_value(); }))
            advice_->addWidget(plainLabel(tr("Apply one here:"), "muted"));
        for (const Advice& item : advice) {
            if (item.site.has_value() != fires)
                continue;
            if (!fires) {
                advice_->addWidget(plainLabel(tr("%1 doesn't fire").arg(qt(item.pass.title))));
                advice_->addWidget(plainLabel(qt(item.reason), "muted"));
                continue;
            }
            auto* button = new QPushButton(
                fontMetrics().elidedText(qt(item.pass.title), Qt::ElideMiddle, width() - Theme::enlarged(70)));
            button->setObjectName(qt("apply-" + item.pass.name));
            button->setToolTip(plainTip(qt(item.pass.title + "\n" + item.reason)));
            button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
            button->setStyleSheet("text-align: left; padding: 4px 8px");
            connect(button, &QPushButton::clicked, this, [this, item] { Q_EMIT adviceTaken(item); });
            advice_->addWidget(button);
        }
    }
    if (advice.empty())
        advice_->addWidget(plainLabel(tr("No rule comes close here."), "muted"));
    adviceBox_->setVisible(!subject.isEmpty());
}

void StepsPanel::showEvent(QShowEvent* event)
{
    QWidget::showEvent(event);
    Q_EMIT shown();
}

void StepsPanel::changeEvent(QEvent* event)
{
    QWidget::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        showVerdict(model_->current());
}

} // namespace axiscope
