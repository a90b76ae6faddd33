#include "app/main_window.h"

#include "app/document/document.h"
#include "app/tab/model_tab.h"
#include "app/workspace/recovery.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/run_dialog.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QFileInfo>
#include <QMenuBar>
#include <QMimeData>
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

/// Opens Run With for an image or a NumPy file. False for any other file, or if the tab has no model to take it.
bool offerToRunWith(const QString& path, ModelTab& tab)
{
    Document& document = tab.document();
    const QString extension = QFileInfo(path).suffix().toLower();
    // A .pb is more often a model than a tensor.
    if (!document.isOpen() || extension == "pb" || !inputExtensions().contains(extension))
        return false;
    const Graph& graph = document.snapshot().graph();
    InputChoice choice = document.inputChoice();
    for (const VariableId input : graph.body().inputs) {
        choice.files[graph.variable(input).name] = toPath(path);
        if (extension != "npz")
            break;
    }
    auto* dialog = new RunDialog(document.snapshot(), choice, &tab);
    QObject::connect(dialog, &RunDialog::chosen, &document, &Document::run);
    openDialog(dialog);
    return true;
}

} // namespace

MainWindow::MainWindow(Toolbox toolbox, std::vector<Pass> passes, bool remembersSettings)
    : toolbox_(std::move(toolbox)),
      passes_(std::move(passes)),
      settings_(remembersSettings),
      menus_(new QStackedWidget),
      tabBar_(new QTabBar),
      pages_(new QStackedWidget)
{
    Theme::make(settings_.dark().value_or(Theme::of(nullptr).dark)).apply();
    setAcceptDrops(true);
    resize(1440, 900);
    tabBar_->setObjectName("models");
    tabBar_->setAccessibleName(tr("Open models"));
    tabBar_->setMovable(true);
    tabBar_->setExpanding(false);
    tabBar_->setDrawBase(false);
    tabBar_->setElideMode(Qt::ElideMiddle);
    menus_->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    auto* top = new QFrame;
    top->setObjectName("top");
    auto* row = new QHBoxLayout(top);
    row->setContentsMargins({});
    row->setSpacing(18);
    row->addWidget(menus_);
    row->addWidget(tabBar_, 1, Qt::AlignBottom);
    setMenuWidget(top);
    setCentralWidget(pages_);

    connect(tabBar_, &QTabBar::currentChanged, this, [this](int index) {
        if (index >= 0)
            bringToFront(shown_[index]);
    });
    connect(tabBar_, &QTabBar::tabMoved, this, [this](int from, int to) { shown_.move(from, to); });
    for (const auto& [keys, step] : {std::pair(QKeySequence::NextChild, 1), {QKeySequence::PreviousChild, -1}})
        new QShortcut(keys, this, [this, by = step] {
            if (tabBar_->count() > 1)
                tabBar_->setCurrentIndex((tabBar_->currentIndex() + tabBar_->count() + by) % tabBar_->count());
        });
    bringToFront(addTab());
    restoreGeometry(settings_.geometry());
}

MainWindow::~MainWindow()
{
    // Tabs use the settings, and must not call back into an object that is half destroyed.
    for (QObject* child : findChildren<QObject*>())
        child->disconnect(this);
    qDeleteAll(findChildren<ModelTab*>());
}

ModelTab& MainWindow::tab() const
{
    return *static_cast<ModelTab*>(pages_->currentWidget());
}

Document& MainWindow::document() const
{
    return tab().document();
}

ModelTab* MainWindow::addTab()
{
    auto* added = new ModelTab(toolbox_, passes_, settings_, this);
    pages_->addWidget(added);
    menus_->addWidget(added->menus());
    connect(added, &ModelTab::openRequested, this, [this](const Path& path) { open(path); });
    connect(added, &ModelTab::closeRequested, this, [this, added] { closeTab(added); });
    connect(added, &ModelTab::themeToggled, this, [this] {
        settings_.setDark(!Theme::of(this).dark);
        setDark(!Theme::of(this).dark);
    });
    connect(added, &ModelTab::presentationToggled, this, [this] { setPresenting(Theme::magnification() == 1); });
    connect(added, &ModelTab::playgroundRequested, this, [this] { idleTab()->openPlayground(); });
    connect(added, &ModelTab::titleChanged, this, &MainWindow::showTitles);
    Document* document = &added->document();
    connect(document, &Document::opened, this, [this, added] { bringToFront(added); });
    connect(document, &Document::failed, this, [this, added](const QString& message) {
        if (added != &tab() && !shown_.contains(added))
            Q_EMIT tab().document().failed(message);
    });
    connect(&document->undoStack(), &QUndoStack::cleanChanged, this, &MainWindow::showTitles);
    return added;
}

void MainWindow::openLeftBehind()
{
    std::set<Path> opened;
    for (const auto& [file, left] : Recovery::leftBehind(settings_.recoveryFolder())) {
        const Path subject = Recovery::subjectOf(left);
        if (subject.empty())
            idleTab()->openPlayground();
        else if (std::filesystem::exists(subject) && opened.insert(subject).second)
            open(subject, left.shapes, left.reading);
    }
}

void MainWindow::open(const Path& path, const ShapeBindings& bindings, const ReadOptions& options)
{
    const QString wanted = QFileInfo(fromPath(path)).canonicalFilePath();
    for (ModelTab* each : shown_) {
        if (!wanted.isEmpty() && QFileInfo(fromPath(each->path())).canonicalFilePath() == wanted)
            return bringToFront(each);
    }
    idleTab()->open(path, bindings, options);
}

ModelTab* MainWindow::idleTab()
{
    tab().rememberDocks();
    const QList<ModelTab*> all = findChildren<ModelTab*>();
    const auto idle = std::ranges::find_if(all, [](const ModelTab* each) {
        return each->isEnabled() && !each->document().isOpen() && !each->document().isUpdating();
    });
    ModelTab* chosen = idle != all.end() ? *idle : addTab();
    // It arranges its docks before it is shown, and must have the room for them by then.
    chosen->resize(pages_->size());
    return chosen;
}

void MainWindow::bringToFront(ModelTab* tab)
{
    const QSignalBlocker blocker(tabBar_);
    if (tab->document().isOpen() && !shown_.contains(tab)) {
        shown_.push_back(tab);
        auto* close = new QToolButton;
        close->setText("✕");
        close->setObjectName("closeTab");
        close->setAccessibleName(tr("Close the model"));
        close->setFocusPolicy(Qt::NoFocus);
        connect(close, &QToolButton::clicked, this, [this, tab] { closeTab(tab); });
        tabBar_->setTabButton(tabBar_->addTab({}), QTabBar::RightSide, close);
    }
    tabBar_->setCurrentIndex(static_cast<int>(shown_.indexOf(tab)));
    pages_->setCurrentWidget(tab);
    menus_->setCurrentWidget(tab->menus());
    tab->setFocus();
    showTitles();
}

void MainWindow::closeTab(ModelTab* tab)
{
    if (tab->isModified())
        bringToFront(tab);
    tab->whenSafeToClose([this, tab] {
        const qsizetype index = shown_.indexOf(tab);
        tab->rememberDocks();
        shown_.removeAt(index);
        {
            const QSignalBlocker blocker(tabBar_);
            tabBar_->removeTab(static_cast<int>(index));
        }
        bringToFront(shown_.isEmpty() ? addTab() : shown_[tabBar_->currentIndex()]);
        tab->setEnabled(false);
        tab->deleteLater();
    });
}

void MainWindow::showTitles()
{
    const auto pathOf = [](const ModelTab* each) { return std::filesystem::absolute(each->path()); };
    const auto nameOf = std::mem_fn(&ModelTab::title);
    for (int i = 0; i < shown_.size(); ++i) {
        // Many models are called model.onnx.
        const bool clashes = std::ranges::count(shown_, nameOf(shown_[i]), nameOf) > 1 &&
                             shown_[i]->document().analysis().model->hasFile();
        const QString folder = clashes ? fromPath(pathOf(shown_[i]).parent_path().filename()) + "/" : "";
        tabBar_->setTabText(i, plainCaption(folder + nameOf(shown_[i])) + (shown_[i]->isModified() ? " •" : ""));
        tabBar_->setTabToolTip(i, plainTip(fromPath(pathOf(shown_[i]))));
    }
    setWindowTitle(document().isOpen() ? modifiableTitle(nameOf(&tab())) : "Axiscope");
    setWindowModified(tab().isModified());
}

void MainWindow::setDark(bool dark)
{
    Theme::make(dark).apply();
    for (ModelTab* each : findChildren<ModelTab*>())
        each->showTheme();
}

void MainWindow::setPresenting(bool isPresenting)
{
    const double before = Theme::magnification();
    Theme::setPresenting(isPresenting);
    for (ModelTab* each : findChildren<ModelTab*>())
        each->showMagnification(Theme::magnification() / before);
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    // Each tab that has something to lose is asked in turn. Cancelling any starts the next closing afresh.
    const QList<const ModelTab*> released = std::exchange(released_, {});
    for (ModelTab* each : shown_) {
        if (released.contains(each) || (!each->isModified() && !each->document().isWriting()))
            continue;
        bringToFront(each);
        each->whenSafeToClose([this, each, released] {
            released_ = released;
            released_.push_back(each);
            QMetaObject::invokeMethod(this, &QWidget::close, Qt::QueuedConnection);
        });
        return event->ignore();
    }
    settings_.setGeometry(saveGeometry());
    tab().rememberDocks();
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    event->setAccepted(!droppedFiles(event->mimeData()).isEmpty());
}

void MainWindow::dropEvent(QDropEvent* event)
{
    for (const QString& path : droppedFiles(event->mimeData())) {
        if (!offerToRunWith(path, tab()))
            open(toPath(path));
    }
}

} // namespace axiscope
