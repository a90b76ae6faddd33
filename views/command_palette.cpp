#include "views/command_palette.h"

#include "views/canvas/canvas.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/widgets.h"
#include "views/work/job.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLabel>
#include <QMenuBar>
#include <QTreeWidget>

namespace axiscope {
namespace {

constexpr size_t mostNodesListed = 200;
/// More would push the nodes out of sight.
constexpr qsizetype mostCommandsAboveNodes = 4;
constexpr int mostRowsInSight = 12;

struct MenuEntry {
    QAction* action;
    /// "File › Export".
    QString menu;
};

void collectEntries(const QWidget& menu, const QString& path, std::vector<MenuEntry>& entries)
{
    for (QAction* action : menu.actions()) {
        if (const QMenu* inner = QMenu::menuInAction(action))
            collectEntries(*inner, (path.isEmpty() ? path : path + " › ") + action->iconText(), entries);
        else if (!action->isSeparator() && action->isEnabled())
            entries.push_back({action, path});
    }
}

QString captionOf(const QAction& action)
{
    return QAction(action.text()).iconText();
}

/// Those whose own text has the words come before those that need their menu's.
std::vector<MenuEntry> entriesMatching(const QMenuBar& menus, const QString& query)
{
    const QStringList words = query.split(' ', Qt::SkipEmptyParts);
    const auto hasWords = [&](const QString& text) {
        return !words.isEmpty() && std::ranges::all_of(words, [&](const QString& word) {
            return text.contains(word, Qt::CaseInsensitive);
        });
    };
    std::vector<MenuEntry> entries;
    collectEntries(menus, {}, entries);
    std::erase_if(entries,
                  [&](const MenuEntry& entry) { return !hasWords(entry.menu + " " + captionOf(*entry.action)); });
    std::ranges::stable_partition(entries, [&](const MenuEntry& entry) { return hasWords(captionOf(*entry.action)); });
    return entries;
}

} // namespace

CommandPalette::CommandPalette(const QMenuBar& menus)
    : menus_(menus),
      job_(new Job(tr("Searching"), this)),
      popup_(new QFrame(this)),
      list_(new QTreeWidget),
      summary_(plainLabel({}, "muted")),
      count_(new QLabel(this))
{
    setObjectName("search");
    setPlaceholderText(tr("Find a layer or a command"));
    setToolTip(tr("Find a name, an operator, a shape or a command  (Ctrl+F)"));
    setAccessibleName(tr("Find"));
    setClearButtonEnabled(true);
    addAction(iconNamed("edit-find"), LeadingPosition);
    setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    count_->setObjectName("searchCount");
    count_->setProperty("role", "muted");
    summary_->setObjectName("searchSummary");
    summary_->setContentsMargins(6, 4, 6, 4);
    summary_->setTextInteractionFlags({});
    list_->setObjectName("results");
    list_->setAccessibleName(tr("Search results"));
    list_->setColumnCount(2);
    list_->setHeaderHidden(true);
    list_->setRootIsDecorated(false);
    list_->setUniformRowHeights(true);
    list_->setTextElideMode(Qt::ElideMiddle);
    list_->setFocusPolicy(Qt::NoFocus);
    popup_->setObjectName("palette");
    popup_->hide();
    auto* column = new QVBoxLayout(popup_);
    column->setContentsMargins(6, 6, 6, 6);
    column->addWidget(list_);
    column->addWidget(summary_);

    connect(this, &QLineEdit::textChanged, this, [this] {
        pending_ = nullptr;
        start();
    });
    connect(this, &QLineEdit::textEdited, this, &CommandPalette::showList);
    connect(list_, &QTreeWidget::clicked, this, [this](const QModelIndex& index) { choose(index.row()); });
    connect(job_, &Job::failed, this, &CommandPalette::failed);
    list();
}

CommandPalette::~CommandPalette()
{
    delete popup_;
}

void CommandPalette::addCanvas(Canvas& canvas, const QString& label)
{
    sources_.push_back({&canvas, label});
    connect(&canvas, &Canvas::sceneChanged, this, [this, index = sources_.size() - 1] {
        Source& source = sources_[index];
        const ModelSnapshot before = std::exchange(source.snapshot, source.canvas->shownSnapshot());
        // Each snapshot has axis names of its own, and opening a group brings no new one.
        if (!text().isEmpty() &&
            (before.isEmpty() || source.snapshot.isEmpty() || &before.axes() != &source.snapshot.axes()))
            start();
    });
}

void CommandPalette::begin()
{
    setFocus();
    selectAll();
    list();
    showList();
}

void CommandPalette::start()
{
    matches_.clear();
    current_.reset();
    const auto work = [sources = sources_, query = text()](const Progress& progress) {
        std::vector<Match> matches;
        for (size_t i = 0; i < sources.size(); ++i) {
            for (const SearchHit& hit : sources[i].snapshot.isEmpty() ? std::vector<SearchHit>()
                                                                      : search(sources[i].snapshot, query, progress))
                matches.push_back({i, hit});
        }
        return matches;
    };
    job_->start(work, [this](const std::vector<Match>& matches) {
        matches_ = matches;
        std::vector<std::vector<NodeId>> nodes(sources_.size());
        for (const Match& match : matches)
            nodes[match.source].push_back(match.hit.node);
        for (size_t i = 0; i < sources_.size(); ++i)
            sources_[i].canvas->setMatches(std::move(nodes[i]));
        list();
        if (pending_)
            std::exchange(pending_, nullptr)();
    });
}

void CommandPalette::list()
{
    list_->clear();
    commands_.clear();
    const QColor muted = Theme::of(this).muted;
    const auto addRow = [&](const QString& title, const QString& detail) {
        auto* row = new QTreeWidgetItem(list_, {title, detail});
        row->setForeground(1, muted);
        row->setToolTip(1, plainTip(detail));
        return row;
    };
    for (const MenuEntry& entry : entriesMatching(menus_, text())) {
        if (!matches_.empty() && commands_.size() == mostCommandsAboveNodes)
            break;
        commands_ << entry.action;
        addRow(captionOf(*entry.action),
               entry.menu + "   " + entry.action->shortcut().toString(QKeySequence::NativeText))
            ->setIcon(0, iconNamed("go-next"));
    }
    for (const Match& match : std::span(matches_).first(std::min(matches_.size(), mostNodesListed))) {
        const Source& source = sources_[match.source];
        const Node* node = source.snapshot.graph().find(match.hit.node);
        addRow((source.label + "  " + (node != nullptr ? qt(printable(node->op.name())) : tr("input"))).trimmed(),
               qt(node != nullptr ? labelOf(*node) : printable(source.snapshot.graph().variable(match.hit.input).name)))
            ->setIcon(0, iconNamed("view-reveal"));
    }
    list_->setCurrentItem(list_->topLevelItem(matches_.empty() ? 0 : static_cast<int>(commands_.size())));
    if (text().trimmed().isEmpty())
        summary_->setText(tr("All words must match. For a node, each may be a regular expression, and have a prefix:\n"
                             "name:layer[34].*conv    op:^Max    shape:64,56,56    order:NHWC    type:int64"));
    else if (matches_.empty())
        summary_->setText(commands_.isEmpty() ? tr("Nothing matches.") : tr("No node matches."));
    else
        summary_->setText(
            matches_.size() == 1
                ? tr("1 match.")
                : tr("%1 matches. Enter goes to each in turn.").arg(qt(withThousands(std::ssize(matches_)))));
    showCount();
    if (popup_->isVisible())
        showList();
}

void CommandPalette::showList()
{
    if (popup_->parent() != window())
        popup_->setParent(window());
    const int rows = std::min(list_->topLevelItemCount(), mostRowsInSight);
    const int wide = std::min(Theme::enlarged(560), window()->width() - 16);
    list_->setVisible(rows > 0);
    list_->setFixedHeight(rows * list_->sizeHintForRow(0) + 2);
    list_->header()->resizeSection(0, std::min(list_->QAbstractItemView::sizeHintForColumn(0) + 24, wide / 2));
    const QPoint corner = mapTo(window(), rect().bottomRight());
    popup_->setGeometry(corner.x() - wide, corner.y() + 4, wide, popup_->layout()->totalHeightForWidth(wide));
    popup_->show();
    popup_->raise();
}

void CommandPalette::showCount()
{
    count_->setText(current_ ? tr("%1 of %2").arg(*current_ + 1).arg(matches_.size()) : QString());
    count_->adjustSize();
    count_->move(width() - count_->width() - 30, (height() - count_->height()) / 2);
    setTextMargins(0, 0, count_->width(), 0);
}

void CommandPalette::choose(int row)
{
    if (row < 0)
        return;
    popup_->hide();
    if (row >= commands_.size())
        return static_cast<size_t>(row - commands_.size()) < matches_.size() ? goTo(row - commands_.size()) : void();
    const QPointer<QAction> command = commands_[row];
    clear();
    Q_EMIT left();
    if (command != nullptr)
        command->trigger();
}

void CommandPalette::advance(int step)
{
    if (job_->isRunning())
        pending_ = [this, step] { advance(step); };
    else if (const size_t count = matches_.size(); count > 0)
        goTo((current_.value_or(step > 0 ? count - 1 : 0) + (step > 0 ? 1 : count - 1)) % count);
}

void CommandPalette::goTo(size_t match)
{
    current_ = match;
    showCount();
    const auto& [source, hit] = matches_[match];
    if (const Node* node = sources_[source].snapshot.graph().find(hit.node))
        sources_[source].canvas->goTo(NodePlace::of(*node));
    else
        sources_[source].canvas->goToEnd(hit.input);
}

/// A lesson and a presentation have shortcuts for these keys.
bool CommandPalette::event(QEvent* event)
{
    const int key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent*>(event)->key() : 0;
    if (key != Qt::Key_Escape && key != Qt::Key_PageUp && key != Qt::Key_PageDown)
        return QLineEdit::event(event);
    event->accept();
    return true;
}

void CommandPalette::keyPressEvent(QKeyEvent* event)
{
    const auto enter = [this] { popup_->isVisible() ? choose(list_->currentIndex().row()) : advance(1); };
    switch (event->key()) {
    case Qt::Key_Up:
    case Qt::Key_Down:
    case Qt::Key_PageUp:
    case Qt::Key_PageDown:
        return popup_->isVisible() ? void(QCoreApplication::sendEvent(list_, event)) : showList();
    case Qt::Key_Return:
    case Qt::Key_Enter:
        return job_->isRunning() ? void(pending_ = enter) : enter();
    case Qt::Key_Escape:
        clear();
        return Q_EMIT left();
    default:
        QLineEdit::keyPressEvent(event);
    }
}

void CommandPalette::focusOutEvent(QFocusEvent* event)
{
    popup_->hide();
    QLineEdit::focusOutEvent(event);
}

void CommandPalette::resizeEvent(QResizeEvent* event)
{
    QLineEdit::resizeEvent(event);
    showCount();
}

} // namespace axiscope
