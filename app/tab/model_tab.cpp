#include "app/tab/model_tab.h"

#include "app/commands/code_commands.h"
#include "app/commands/edit_commands.h"
#include "app/commands/file_commands.h"
#include "app/commands/note_commands.h"
#include "app/commands/step_commands.h"
#include "app/document/document.h"
#include "app/document/file_watch.h"
#include "app/workspace/panels.h"
#include "app/workspace/work_states.h"
#include "app/workspace/workspace_commands.h"
#include "core/support/text.h"
#include "core/workspace/playground.h"
#include "views/activity_bar.h"
#include "views/banner.h"
#include "views/canvas/canvas.h"
#include "views/job.h"
#include "views/panels/findings_panel.h"
#include "views/panels/inspector.h"
#include "views/panels/outline_panel.h"
#include "views/panels/reference_panel.h"
#include "views/panels/search_panel.h"
#include "views/panels/text_panel.h"
#include "views/panels/values_panel.h"
#include "views/panels/window_panel.h"
#include "views/qt_text.h"
#include "views/welcome_page.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QDockWidget>
#include <QFileInfo>
#include <QLabel>
#include <QMenuBar>
#include <QScrollArea>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTabBar>
#include <QTabWidget>

namespace axiscope {
namespace {

enum NavigationTab : uint8_t { StepsTab, OutlineTab, SearchTab, NotesTab };
enum DetailTab : uint8_t { WindowTab, AttributesTab, ValuesTab };

} // namespace

ModelTab::ModelTab(const Toolbox& toolbox, const std::vector<Pass>& passes, Settings& settings, QWidget* window)
    : QMainWindow(window),
      settings_(settings),
      document_(new Document(toolbox, passes, this)),
      files_(new FileCommands(*document_, this)),
      watch_(new FileWatch(this)),
      menus_(new QMenuBar),
      commands_([this] { return document_->isOpen(); })
{
    setWindowFlags(Qt::Widget);
    setContextMenuPolicy(Qt::NoContextMenu);
    buildPanels();
    connectDocument();
    buildTeaching();
    buildActions();
    connectViews();
    commands_.update();
}

ModelTab::~ModelTab()
{
    // Children are destroyed after this object's members, and must not call back into them.
    for (QObject* child : findChildren<QObject*>())
        child->disconnect(this);
    document_->undoStack().disconnect();
    delete menus_;
}

void ModelTab::buildPanels()
{
    pages_ = new QStackedWidget;
    pages_->addWidget(welcome_ = new WelcomePage(document_->toolbox().formats, settings_.recentFiles()));
    pages_->addWidget(canvas_ = new Canvas);
    auto* centre = new QWidget;
    auto* column = new QVBoxLayout(centre);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(banner_ = new Banner);
    column->addWidget(pages_, 1);
    setCentralWidget(centre);

    setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    panels_ = new Panels(this);
    navigation_ = panels_->addDock("stepsDock", tr("&Steps, Outline and Notes"), Qt::LeftDockWidgetArea);
    navigation_->setObjectName("navigation");
    navigation_->addTab(new OutlinePanel(*canvas_), tr("Outline"));
    navigation_->addTab(results_ = new SearchPanel(*canvas_), tr("Search"));
    details_ = panels_->addDock("detailsDock", tr("&Details"), Qt::RightDockWidgetArea);
    details_->setObjectName("details");
    details_->setMinimumWidth(330);
    auto* windowArea = static_cast<QScrollArea*>(scrolling(windowPanel_ = new WindowPanel));
    // The picture's height follows its width, so a scroll bar that came and went could do so without end.
    windowArea->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    details_->addTab(windowArea, tr("Window"));
    details_->addTab(inspector_ = new Inspector, tr("Attributes"));
    details_->addTab(scrolling(values_ = new ValuesPanel), tr("Values"));
    details_->addTab(scrolling(reference_ = new ReferencePanel(document_->toolbox().dialects)), tr("Reference"));
    reports_ = panels_->addDock("reportsDock", tr("F&indings and IR Text"), Qt::BottomDockWidgetArea);
    reports_->setObjectName("reports");
    reports_->addTab(findings_ = new FindingsPanel, tr("Findings"));
    reports_->addTab(text_ = new TextPanel, tr("IR text"));
    edits_ = new EditCommands(*document_, *canvas_, *windowPanel_, *inspector_, this);
    steps_ = new StepCommands(*document_, *canvas_, this);
    steps_->addPanels(navigation_, reports_);
    code_ = new CodeCommands(*document_, *canvas_, this);
    steps_->addBelowSteps(code_->newStepsChooser());
    code_->addPanels(reports_);

    summary_ = plainLabel({}, "muted");
    summary_->setObjectName("totals");
    summary_->setWordWrap(false);
    summary_->setContentsMargins(8, 0, 0, 0);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->addWidget(summary_, 1);
    statusBar()->addPermanentWidget(new ActivityBar(window()));
    auto* zoom = new QLabel;
    zoom->setProperty("role", "muted");
    zoom->setContentsMargins(0, 0, 8, 0);
    statusBar()->addPermanentWidget(zoom);
    connect(canvas_->view(), &GraphView::zoomChanged, zoom, [zoom](double factor) {
        zoom->setText(QString::number(factor * 100, 'g', factor < 0.1 ? 1 : (factor < 0.995 ? 2 : 3)) + "%");
    });
}

void ModelTab::connectDocument()
{
    connect(document_, &Document::opened, this, &ModelTab::showOpened);
    connect(document_, &Document::reloaded, this, [this] {
        const size_t kept = document_->edits().size();
        banner_->showNotice(
            tr("The model was read again from its file.") +
            (kept == 0 ? "" : tr(" It is shown with %1 that the file doesn't have.").arg(qt(counted(kept, "edit")))));
    });
    connect(watch_, &FileWatch::changed, this, &ModelTab::showChangedFile);
    connect(document_, &Document::saved, this, &ModelTab::showFile);
    connect(document_, &Document::historyChanged, this, &ModelTab::showHistory);
    connect(document_, &Document::snapshotChanged, this, &ModelTab::showSnapshot);
    connect(document_, &Document::traceChanged, this, &ModelTab::showTrace);
    connect(document_, &Document::written, banner_, &Banner::showNotice);
    connect(document_, &Document::noticed, banner_, &Banner::showNotice);
    connect(document_, &Document::failed, this, [this](const QString& message) {
        banner_->showError(message);
        showSelection(); // A refused edit is still standing in its field.
    });
    for (const Job* job : canvas_->findChildren<Job*>() + text_->findChildren<Job*>() + results_->findChildren<Job*>())
        connect(job, &Job::failed, document_, &Document::failed);
    connect(canvas_->findChild<Job*>(), &Job::stopped, this, [this] {
        banner_->showError(
            tr("The layout was cancelled, so the picture is out of date. It catches up at the next step or edit."));
    });
}

void ModelTab::connectViews()
{
    connect(welcome_, &WelcomePage::openRequested, files_, &FileCommands::askAndOpen);
    connect(welcome_, &WelcomePage::comparisonRequested, files_, &FileCommands::askAndCompare);
    connect(welcome_, &WelcomePage::sampleComparisonRequested, files_, &FileCommands::compareSamples);
    connect(welcome_, &WelcomePage::sampleRequested, files_, &FileCommands::openSample);
    connect(welcome_, &WelcomePage::fileChosen, this,
            [this](const QString& path) { Q_EMIT openRequested(toPath(path)); });
    connect(files_, &FileCommands::openRequested, this, &ModelTab::openRequested);
    connect(canvas_, &Canvas::sceneChanged, this, [this] { commands_.update(); });
    connect(canvas_, &Canvas::selectionChanged, this, &ModelTab::showSelection);
    connect(findings_, &FindingsPanel::countChanged, this, [this](size_t count) {
        reports_->setTabText(0, count == 0 ? tr("Findings") : tr("Findings (%1)").arg(count));
    });
    connect(findings_, &FindingsPanel::nodeChosen, this, &ModelTab::goToNode);
    connect(code_, &CodeCommands::exportRequested, files_, &FileCommands::exportTo);
    connect(steps_, &StepCommands::panelWanted, panels_, &Panels::raise);
    connect(steps_, &StepCommands::noticed, banner_, &Banner::showNotice);
    connect(inspector_, &Inspector::variableActivated, this, [this](VariableId variable) {
        details_->setCurrentIndex(ValuesTab);
        values_->choose(variable);
    });
    connect(values_, &ValuesPanel::saveRequested, files_, &FileCommands::saveValues);
    connect(details_->tabBar(), &QTabBar::tabBarClicked, this,
            [this](int tab) { prefersWindowTab_ = tab == WindowTab; });
}

void ModelTab::open(const Path& path, const ShapeBindings& bindings, const ReadOptions& options)
{
    if (isWorkspace(path))
        workspace_->open(path);
    else
        document_->open(path, bindings, options);
}

void ModelTab::openPlayground()
{
    workspace_->open(Workspace{.text = Experiment().text(),
                               .state = {.view = {.selected = "#0", .panels = {"Playground", "Window"}}}});
}

Path ModelTab::path() const
{
    return workspace_->path().empty() ? document_->path() : workspace_->path();
}

FilesInUse ModelTab::filesInUse() const
{
    if (!document_->isOpen())
        return {};
    FilesInUse files{{document_->analysis().model}, {workspace_->path()}};
    if (document_->path() != files.models.front()->path) // It was saved under another name.
        files.others.push_back(document_->path());
    for (const auto& [input, file] : document_->inputChoice().files)
        files.others.push_back(file);
    return files;
}

QString ModelTab::title() const
{
    const std::string& own = workspace_->workspace().title;
    return own.empty() ? fromPath((std::filesystem::absolute(path()) / "").parent_path().filename())
                       : qt(printable(own));
}

bool ModelTab::isModified() const
{
    return workspace_->isModified();
}

void ModelTab::rememberDocks() const
{
    if (document_->isOpen() && !workspace_->isInUse() && Theme::magnification() == 1)
        settings_.setDocks(saveState());
}

bool ModelTab::isDrawn() const
{
    return !document_->isUpdating() && !states_->isRestoring() && !canvas_->view()->isAnimating() &&
           std::ranges::none_of(canvas_->findChildren<Job*>(), &Job::isRunning);
}

void ModelTab::showTheme()
{
    menus_->findChild<QAction*>("darkTheme")->setChecked(Theme::of(nullptr).dark);
    if (!document_->isOpen())
        return;
    showHistory();
    showSelection();
    notes_->showNotes();
}

void ModelTab::goToNode(NodeId node)
{
    canvas_->goToOrigin(node);
}

void ModelTab::showFile()
{
    const Path& path = document_->path();
    if (document_->analysis().model->hasFile())
        watch_->watch(path);
    if (path.parent_path() != samplesFolder() && !workspace_->isArriving())
        settings_.addRecentFile(QFileInfo(fromPath(path)).absoluteFilePath());
    Q_EMIT titleChanged();
}

void ModelTab::showOpened()
{
    showFile();
    banner_->hide();
    if (pages_->currentWidget() == welcome_) {
        // The page's fixed width would keep the graph from ever getting narrower.
        pages_->removeWidget(welcome_);
        for (QDockWidget* dock : panels_->docks())
            dock->show();
        if (!restoreState(settings_.docks())) {
            resizeDocks({panels_->docks()[0], panels_->docks()[1]}, {Theme::enlarged(290), Theme::enlarged(380)},
                        Qt::Horizontal);
            resizeDocks({panels_->docks()[2]}, {116}, Qt::Vertical);
        }
    }
    // For a large model, the way into it comes first.
    constexpr size_t mostNodesOfSmallModel = 200;
    if (document_->analysis().source.nodeCount() > mostNodesOfSmallModel)
        navigation_->setCurrentIndex(OutlineTab);
    setFocusProxy(canvas_->view());
    canvas_->view()->setFocus();
}

void ModelTab::showChangedFile()
{
    // The next Save asks for a name, so that the other program's file isn't replaced by a slip.
    document_->forgetSaving();
    if (document_->undoStack().isClean() && !workspace_->isInUse())
        document_->reload();
    else
        banner_->showNotice(tr(
            "The file has changed on disk. Reload (Ctrl+R) reads it again, and can keep the edits that still apply."));
}

void ModelTab::showHistory()
{
    const Analysis& analysis = document_->analysis();
    findings_->showFindings(analysis);
    commands_.update();
}

void ModelTab::showSnapshot(bool moved)
{
    const ModelSnapshot snapshot = snapshotToShow();
    canvas_->showSnapshot(snapshot, document_->effect(), moved);
    text_->showSnapshot(snapshot);
    results_->showSnapshot(snapshot);
    // A lesson and the playground stay in front.
    if (moved && navigation_->currentIndex() < NotesTab)
        navigation_->setCurrentIndex(StepsTab);
    const Cost cost = hidden_ == NodeId::None ? document_->totalCost() : snapshot.totalCost();
    const QString multiplyAdds = cost.multiplyAdds.isNumber()
                                     ? approximately(static_cast<double>(cost.multiplyAdds.number()))
                                     : qt(printable(spellAmount(cost.multiplyAdds)));
    summary_->setText(tr("%1       %2 parameters (%3)")
                          .arg(qt(counted(snapshot.graph().nodeCount(), "node")), qt(withThousands(cost.parameters)),
                               spellBytes(static_cast<double>(cost.parameterBytes))) +
                      (cost.multiplyAdds.isKnown() ? tr("       %1 multiply-adds").arg(multiplyAdds) : QString()));
    commands_.update();
}

void ModelTab::showSelection()
{
    const ModelSnapshot snapshot = canvas_->shownSnapshot();
    const Selection selection = canvas_->selection();
    commands_.update();
    // While a newer state is on its way, refilling the fields would undo what the user is entering.
    if (document_->isUpdating() && !snapshot.isEmpty() && details_->isAncestorOf(focusWidget()))
        return;
    const bool hasWindow = windowPanel_->showNode(snapshot, selection.node);
    inspector_->showSelection(snapshot, selection,
                              hidden_ == NodeId::None ? std::optional(document_->totalCost()) : std::nullopt);
    reference_->showNode(snapshot, selection.node);
    values_->showSelection(snapshot, selection);
    if (details_->currentIndex() < ValuesTab)
        details_->setCurrentIndex(hasWindow && prefersWindowTab_ ? WindowTab : AttributesTab);
}

void ModelTab::showTrace()
{
    const auto& trace = document_->trace();
    const bool isOutspoken = hidden_ == NodeId::None;
    canvas_->setTrace(isOutspoken ? trace : nullptr);
    values_->setTrace(trace);
    windowPanel_->setTrace(trace);
    if (!isOutspoken && banner_->message() == runMessage_)
        banner_->hide();
    if (!trace || !isOutspoken)
        return;
    findings_->showRun(*trace);
    const Variable* culprit =
        trace->graph.find(trace->firstNaN != VariableId::None ? trace->firstNaN : trace->firstInfinity);
    const Node* producer = culprit == nullptr ? nullptr : trace->graph.find(culprit->producer);
    if (!trace->failure.empty()) {
        banner_->showError(runMessage_ = tr("The run stopped at %1").arg(qt(trace->failure)));
    } else if (culprit != nullptr) {
        const QString place = qt(producer != nullptr ? placeOf(*producer) : "the input " + quote(culprit->name));
        banner_->showNotice(runMessage_ =
                                (trace->firstNaN != VariableId::None ? tr("The first NaN comes from %1.")
                                                                     : tr("The first infinity comes from %1."))
                                    .arg(place));
    } else if (banner_->message() == runMessage_) {
        banner_->hide();
    }
    if (!std::exchange(awaitsRun_, false))
        return;
    // The Window panel shows the run's numbers too.
    if (producer != nullptr || !windowPanel_->isVisible())
        details_->setCurrentIndex(ValuesTab);
    if (producer != nullptr)
        goToNode(producer->origin.front());
    showSelection();
}

void ModelTab::whenSafeToClose(const std::function<void()>& proceed)
{
    if (document_->isWriting())
        banner_->showNotice(tr("A file is still being written. Wait for it, or cancel it below."));
    else if (workspace_->isInUse() || document_->undoStack().isClean())
        workspace_->whenSafeToLeave(proceed);
    else
        files_->whenSafeToLeave(proceed);
}

} // namespace axiscope
