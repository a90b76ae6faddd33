#include "app/main_window.h"

#include "app/commands/window_commands.h"
#include "app/document/document.h"
#include "app/tab/model_tab.h"
#include "app/tab/panels.h"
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
#include <QToolButton>

namespace axiscope {
namespace {

QStringList droppedFiles(const QMimeData* data)
{
    QStringList paths;
    for (const QUrl& url : data->urls()) {
        if (url.isLocalFile())
            paths << url.toLocalFile();
    }
    return paths;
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
    connect(tabBar_, &QTabBar::currentChanged, this, [this](int index) {
        if (index >= 0)
            bringToFront(shown_[index]);
    });
    connect(tabBar_, &QTabBar::tabMoved, this, [this](int from, int to) { shown_.move(from, to); });
    for (QStackedWidget* stack : {menus_, tools_})
        stack->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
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
    return dynamic_cast<ModelTab&>(front());
}

Document& MainWindow::document() const
{
    return tab().document();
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
    const QString wanted = QFileInfo(fromPath(path)).canonicalFilePath();
    for (Tab* each : shown_) {
        if (!wanted.isEmpty() && each->mode() != WorkMode::Compare &&
            QFileInfo(fromPath(each->path())).canonicalFilePath() == wanted)
            return bringToFront(each);
    }
    idleTab()->open(path, bindings, options);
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

void MainWindow::setMode(WorkMode mode)
{
    if (mode == WorkMode::Compare)
        tab().askAndCompare();
    else
        tab().panels().setMode(mode);
    showState();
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
    }
    tabBar_->setCurrentIndex(static_cast<int>(shown_.indexOf(tab)));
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
        shown_.removeAt(index);
        {
            const QSignalBlocker blocker(tabBar_);
            tabBar_->removeTab(static_cast<int>(index));
        }
        bringToFront(shown_.isEmpty() ? addModelTab() : shown_[tabBar_->currentIndex()]);
        tab->setEnabled(false);
        tab->deleteLater();
    });
}

void MainWindow::showState()
{
    const auto pathOf = [](const Tab* each) { return std::filesystem::absolute(each->path()); };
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
    event->setAccepted(!droppedFiles(event->mimeData()).isEmpty());
}

void MainWindow::dropEvent(QDropEvent* event)
{
    for (const QString& path : droppedFiles(event->mimeData())) {
        if (!tab().offerToRunWith(toPath(path)))
            open(toPath(path));
    }
}

} // namespace axiscope
