#include "app/main_window.h"

#include "app/comparison/comparison_document.h"
#include "app/comparison/comparison_files.h"
#include "app/comparison/comparison_tab.h"
#include "app/document/document.h"
#include "app/panels/panels.h"
#include "app/tab/model_tab.h"
#include "app/window_commands.h"
#include "app/workspace/recovery.h"
#include "views/banner.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QFileInfo>
#include <QMimeData>
#include <QScreen>
#include <QShortcut>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolBar>
#include <QToolButton>

#include <ranges>

namespace axiscope {
namespace {

std::vector<Path> droppedFiles(const QMimeData* data)
{
    std::vector<Path> paths;
    for (const QUrl& url : data->urls()) {
        if (url.isLocalFile())
            paths.push_back(toPath(url.toLocalFile()));
    }
    return paths;
}

/// Empty for the welcome page and the playground, which have no file.
SlotSource slotSourceOf(const ModelTab& tab)
{
    Document& document = tab.document();
    return tab.isOpen() && document.analysis().model->hasFile() ? SlotSource{.path = document.path(), .tab = &document}
                                                                : SlotSource();
}

} // namespace

MainWindow::MainWindow(Toolbox toolbox, std::vector<Pass> passes, bool remembersSettings)
    : toolbox_(std::move(toolbox)),
      passes_(std::move(passes)),
      settings_(remembersSettings),
      commands_(new WindowCommands(*this, toolbox_, settings_)),
      menus_(new QStackedWidget),
      tabBar_(new QTabBar),
      tools_(new QStackedWidget),
      pages_(new QStackedWidget)
{
    Theme::make(settings_.dark().value_or(Theme::of(nullptr).dark)).apply();
    setAcceptDrops(true);
    setMenuWidget(buildTop());
    auto* centre = new QWidget;
    auto* row = new QHBoxLayout(centre);
    row->setContentsMargins({});
    row->setSpacing(0);
    row->addWidget(buildRail());
    row->addWidget(pages_, 1);
    setCentralWidget(centre);
    for (const auto& [keys, step] : {std::pair(QKeySequence::NextChild, 1), {QKeySequence::PreviousChild, -1}})
        new QShortcut(keys, this, [this, by = step] {
            if (tabBar_->count() > 1)
                tabBar_->setCurrentIndex((tabBar_->currentIndex() + tabBar_->count() + by) % tabBar_->count());
        });
    bringToFront(addModelTab());

    const QSize usual(1440, 900);
    const QSize frame(0, 40);
    resize(remembersSettings ? usual.boundedTo(screen()->availableSize() - frame) : usual);
    restoreGeometry(settings_.geometry());
}

MainWindow::~MainWindow()
{
    // Tabs use the settings, and must not call back into an object that is half destroyed.
    for (QObject* child : findChildren<QObject*>())
        child->disconnect(this);
    shown_.clear();
    qDeleteAll(allTabs());
}

QWidget* MainWindow::buildTop()
{
    tabBar_->setObjectName("models");
    tabBar_->setAccessibleName(tr("Open models"));
    tabBar_->setMovable(true);
    tabBar_->setExpanding(false);
    tabBar_->setDrawBase(false);
    tabBar_->setElideMode(Qt::ElideMiddle);
    // While the welcome page is in front, a click on the current tab changes something too.
    for (const auto chosen : {&QTabBar::currentChanged, &QTabBar::tabBarClicked})
        connect(tabBar_, chosen, this, [this](int index) {
            if (index >= 0)
                bringToFront(shown_[index]);
        });
    connect(tabBar_, &QTabBar::tabMoved, this, [this](int from, int to) { shown_.move(from, to); });
    menus_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    tools_->setSizePolicy(QSizePolicy::Maximum, QSizePolicy::Fixed);
    auto* top = new QFrame;
    top->setObjectName("top");
    auto* row = new QHBoxLayout(top);
    row->setContentsMargins(4, 0, 0, 1);
    row->setSpacing(12);
    row->addWidget(menus_);
    row->addWidget(tabBar_, 1, Qt::AlignVCenter);
    row->addWidget(tools_);
    return top;
}

QWidget* MainWindow::buildRail()
{
    auto* rail = new QToolBar;
    rail->setObjectName("modes");
    rail->setOrientation(Qt::Vertical);
    rail->setToolButtonStyle(Qt::ToolButtonTextUnderIcon);
    rail->setIconSize({20, 20});
    rail->addActions(commands_->modes());
    return rail;
}

Tab& MainWindow::front() const
{
    return *static_cast<Tab*>(pages_->currentWidget());
}

ModelTab& MainWindow::tab() const
{
    return *model_;
}

Document& MainWindow::document() const
{
    return tab().document();
}

QList<ModelTab*> MainWindow::modelTabs() const
{
    QList<ModelTab*> tabs;
    for (Tab* each : shown_) {
        if (auto* model = qobject_cast<ModelTab*>(each))
            tabs << model;
    }
    return tabs;
}

QList<Tab*> MainWindow::allTabs() const
{
    QList<Tab*> tabs;
    for (int i = 0; i < pages_->count(); ++i)
        tabs << static_cast<Tab*>(pages_->widget(i));
    return tabs;
}

void MainWindow::addTab(Tab* tab)
{
    pages_->addWidget(tab);
    menus_->addWidget(tab->menus());
    tools_->addWidget(tab->tools());
    connect(tab, &Tab::changed, this, &MainWindow::showState);
    connect(tab, &Tab::opened, this, [this, tab] { bringToFront(tab); });
}

ModelTab* MainWindow::addModelTab()
{
    auto* added = new ModelTab(*this, passes_);
    addTab(added);
    connect(&added->document(), &Document::failed, this, [this, added](const QString& message) {
        if (added != &front() && !shown_.contains(added))
            front().banner().showError(message);
    });
    return added;
}

void MainWindow::openLeftBehind()
{
    std::set<Path> opened;
    for (const auto& [file, left] : Recovery::leftBehind(settings_.recoveryFolder())) {
        const Path subject = Recovery::subjectOf(left);
        if (subject.empty())
            openPlayground();
        else if (std::filesystem::exists(subject) && opened.insert(subject).second)
            open(subject, left.shapes, left.reading);
    }
}

void MainWindow::open(const Path& path, const ShapeBindings& bindings, const ReadOptions& options)
{
    tabFor(path, bindings, options);
}

ModelTab* MainWindow::tabFor(const Path& path, const ShapeBindings& bindings, const ReadOptions& options)
{
    const QString wanted = QFileInfo(fromPath(path)).canonicalFilePath();
    for (ModelTab* each : modelTabs()) {
        if (!wanted.isEmpty() && QFileInfo(fromPath(each->path())).canonicalFilePath() == wanted) {
            bringToFront(each);
            return each;
        }
    }
    ModelTab* idle = idleTab();
    idle->open(path, bindings, options);
    return idle;
}

void MainWindow::openPlayground()
{
    idleTab()->openPlayground();
}

ModelTab* MainWindow::idleTab()
{
    const QList<Tab*> all = allTabs();
    const auto idle = std::ranges::find_if(all, [](const Tab* each) {
        const auto* model = qobject_cast<const ModelTab*>(each);
        return model != nullptr && model->isEnabled() && !model->isOpen() && !model->document().isUpdating();
    });
    ModelTab* chosen = idle != all.end() ? static_cast<ModelTab*>(*idle) : addModelTab();
    // It arranges its panels before it is shown, and must have the room for them by then.
    chosen->resize(pages_->size());
    return chosen;
}

ComparisonTab& MainWindow::openComparison(const SlotSource& a, const SlotSource& b)
{
    auto* added = new ComparisonTab(*this);
    addTab(added);
    added->resize(pages_->size());
    added->document().fill(ComparisonDocument::A, a);
    added->document().fill(ComparisonDocument::B, b);
    bringToFront(added);
    return *added;
}

void MainWindow::compareWith(const ModelTab& original)
{
    ComparisonTab& comparison = openComparison(slotSourceOf(original), {});
    if (!comparison.path().empty())
        comparison.files().askAndFill(ComparisonDocument::B, false);
}

void MainWindow::showModel(const SlotSource& source, WorkMode mode)
{
    const QList<ModelTab*> tabs = modelTabs();
    const auto own = std::ranges::find(tabs, source.tab.data(), [](const ModelTab* each) { return &each->document(); });
    if (own != tabs.end())
        bringToFront(*own);
    (own != tabs.end() ? *own : tabFor(source.path, source.bindings, source.reading))->panels().setMode(mode);
}

void MainWindow::setMode(WorkMode mode)
{
    auto* comparison = qobject_cast<ComparisonTab*>(&front());
    if (mode != WorkMode::Compare)
        comparison != nullptr ? leaveComparison(*comparison, mode) : tab().panels().setMode(mode);
    else if (comparison == nullptr)
        enterComparison();
    showState();
}

void MainWindow::enterComparison()
{
    const SlotSource source = slotSourceOf(tab());
    for (Tab* each : shown_ | std::views::reverse) {
        const auto* comparison = qobject_cast<ComparisonTab*>(each);
        if (comparison != nullptr && (source.tab != nullptr ? comparison->compares(document()) : each->path().empty()))
            return bringToFront(each);
    }
    openComparison(source, {});
}

void MainWindow::leaveComparison(ComparisonTab& comparison, WorkMode mode)
{
    // To the model that the user came from, or else to one that has a tab, or else to the conversion.
    QList<ModelTab*> tabs = modelTabs();
    tabs.prepend(model_);
    const auto compared = std::ranges::find_if(
        tabs, [&](const ModelTab* each) { return each->isOpen() && comparison.compares(each->document()); });
    for (const size_t side : {ComparisonDocument::B, ComparisonDocument::A}) {
        const ComparisonSlot& slot = comparison.document().slot(side);
        if (compared == tabs.end() && slot.content().opening.model != nullptr)
            return showModel(slot.source(), mode);
    }
    if (comparison.path().empty())
        closeTab(&comparison);
    bringToFront(compared != tabs.end() ? *compared : tabs.front());
    tab().panels().setMode(mode);
}

void MainWindow::bringToFront(Tab* tab)
{
    const QSignalBlocker blocker(tabBar_);
    if (tab->isOpen() && !shown_.contains(tab)) {
        shown_.push_back(tab);
        auto* close = new QToolButton;
        close->setIcon(iconNamed("window-close"));
        close->setIconSize({12, 12});
        close->setObjectName("closeTab");
        close->setAccessibleName(tr("Close the tab"));
        close->setFocusPolicy(Qt::NoFocus);
        connect(close, &QToolButton::clicked, this, [this, tab] { closeTab(tab); });
        tabBar_->setTabButton(tabBar_->addTab({}), QTabBar::RightSide, close);
        Q_EMIT tabsChanged();
    }
    tabBar_->setCurrentIndex(static_cast<int>(shown_.indexOf(tab)));
    if (auto* model = qobject_cast<ModelTab*>(tab))
        model_ = model;
    pages_->setCurrentWidget(tab);
    menus_->setCurrentWidget(tab->menus());
    tools_->setCurrentWidget(tab->tools());
    tab->setFocus();
    showState();
}

void MainWindow::closeTab(Tab* tab)
{
    if (tab->isModified())
        bringToFront(tab);
    tab->whenSafeToClose([this, tab] {
        const qsizetype index = shown_.indexOf(tab);
        if (index < 0)
            return;
        shown_.removeAt(index);
        {
            const QSignalBlocker blocker(tabBar_);
            tabBar_->removeTab(static_cast<int>(index));
        }
        tab->setEnabled(false);
        if (model_ == tab)
            model_ = modelTabs().isEmpty() ? addModelTab() : modelTabs().back();
        bringToFront(shown_.isEmpty() ? model_.data() : shown_[tabBar_->currentIndex()]);
        Q_EMIT tabsChanged();
        tab->deleteLater();
    });
}

void MainWindow::showState()
{
    const auto pathOf = [](const Tab* each) {
        return each->path().empty() ? Path() : std::filesystem::absolute(each->path());
    };
    for (int i = 0; i < shown_.size(); ++i) {
        // Many models are called model.onnx.
        const bool clashes = std::ranges::any_of(shown_, [&](const Tab* other) {
            return other->title() == shown_[i]->title() && other->path() != shown_[i]->path();
        });
        const QString folder = clashes ? fromPath(pathOf(shown_[i]).parent_path().filename()) + "/" : "";
        tabBar_->setTabText(i, plainCaption(folder + shown_[i]->title()) + (shown_[i]->isModified() ? " •" : ""));
        tabBar_->setTabToolTip(i, plainTip(fromPath(pathOf(shown_[i]))));
    }
    setWindowTitle(front().isOpen() ? modifiableTitle(front().title()) : "Axiscope");
    setWindowModified(front().isModified());
    commands_->showState();
}

void MainWindow::setDark(bool dark)
{
    Theme::make(dark).apply();
    for (Tab* each : allTabs())
        each->showTheme(1);
    showState();
}

void MainWindow::setPresenting(bool isPresenting)
{
    const double before = Theme::magnification();
    Theme::setPresenting(isPresenting);
    setWindowState(windowState().setFlag(Qt::WindowFullScreen, isPresenting));
    findChild<QToolBar*>("modes")->setVisible(!isPresenting);
    auto* leave = findChild<QShortcut*>("leavePresenting");
    if (leave == nullptr) {
        leave = new QShortcut(Qt::Key_Escape, this, [this] { setPresenting(false); });
        leave->setObjectName("leavePresenting");
    }
    leave->setEnabled(isPresenting);
    for (Tab* each : allTabs())
        each->showTheme(Theme::magnification() / before);
    showState();
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    // Each tab that has something to lose is asked in turn. Cancelling any starts the next closing afresh.
    const QList<const Tab*> released = std::exchange(released_, {});
    for (Tab* each : shown_) {
        if (released.contains(each) || (!each->isModified() && !each->isWriting()))
            continue;
        bringToFront(each);
        each->whenSafeToClose([this, each, released] {
            released_ = released;
            released_.push_back(each);
            QMetaObject::invokeMethod(this, &QWidget::close, Qt::QueuedConnection);
        });
        return event->ignore();
    }
    // The next start is not presenting.
    setWindowState(windowState().setFlag(Qt::WindowFullScreen, false));
    settings_.setGeometry(saveGeometry());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    event->setAccepted(!droppedFiles(event->mimeData()).empty());
}

void MainWindow::dropEvent(QDropEvent* event)
{
    std::vector<Path> paths = droppedFiles(event->mimeData());
    auto* comparison = qobject_cast<ComparisonTab*>(&front());
    if (comparison != nullptr && !paths.empty())
        paths = comparison->takeDropped(paths, comparison->mapFrom(this, event->position().toPoint()));
    for (const Path& path : paths) {
        if (comparison != nullptr || !tab().offerToRunWith(path))
            open(path);
    }
}

} // namespace axiscope
