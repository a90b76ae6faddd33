#include "app/tab/model_tab.h"

#include "app/commands/code_commands.h"
#include "app/commands/edit_commands.h"
#include "app/commands/export_commands.h"
#include "app/commands/file_commands.h"
#include "app/commands/graph_commands.h"
#include "app/commands/run_commands.h"
#include "app/commands/step_commands.h"
#include "app/document/document.h"
#include "app/document/file_watch.h"
#include "app/main_window.h"
#include "app/panels/cost_panels.h"
#include "app/panels/inspector_panels.h"
#include "app/panels/panels.h"
#include "app/panels/shown_model.h"
#include "app/tab/teaching.h"
#include "app/window_commands.h"
#include "app/workspace/recovery.h"
#include "app/workspace/work_states.h"
#include "app/workspace/workspace_commands.h"
#include "core/workspace/lessons.h"
#include "core/workspace/playground.h"
#include "views/banner.h"
#include "views/command_palette.h"
#include "views/dialogs/run_dialog.h"
#include "views/panels/findings_panel.h"
#include "views/panels/outline_panel.h"
#include "views/panels/text_panel.h"
#include "views/panels/values_panel.h"
#include "views/qt_text.h"
#include "views/status_line.h"
#include "views/welcome_page.h"

#include <QFileInfo>
#include <QStackedWidget>
#include <QStatusBar>

namespace axiscope {

ModelTab::ModelTab(MainWindow& window, const std::vector<Pass>& passes)
    : Tab(&window),
      window_(window),
      commands_([this] { return isOpen(); }),
      document_(new Document(window.toolbox(), passes, this)),
      canvas_(new Canvas),
      shown_(new ShownModel(*document_, *canvas_, this)),
      panels_(new Panels(window.settings(), WorkMode::Inspect)),
      files_(new FileCommands(*document_, this)),
      watch_(new FileWatch(this)),
      states_(new WorkStates(*document_, *canvas_, *panels_, this)),
      workspace_(new WorkspaceCommands(*document_, *states_, this)),
      graph_(new GraphCommands(*canvas_, *files_, commands_, this)),
      runs_(new RunCommands(*shown_, *panels_, banner(), this)),
      pages_(new QStackedWidget),
      welcome_(new WelcomePage(window.toolbox().formats, window.settings().recentFiles()))
{
    pages_->addWidget(welcome_);
    pages_->addWidget(panels_);
    setContent(pages_);
    panels_->add("graph", tr("Graph"), canvas_, PanelPlace::Centre);
    panels_->add("outline", tr("Outline"), new OutlinePanel(*canvas_), PanelPlace::Left);
    canvas_->setFocusProxy(canvas_->view());
    commandPalette().addCanvas(*canvas_);
    auto* inspector = new InspectorPanels(*shown_, *panels_, this);
    edits_ = new EditCommands(*shown_, *panels_, *inspector, this);
    exports_ = new ExportCommands(*document_, *files_, banner(), this);
    steps_ = new StepCommands(*document_, *canvas_, *panels_, exports_->picker(), this);
    addBelowBanner(steps_->notice());
    new CodeCommands(*document_, *canvas_, *panels_, *exports_, this);
    addCostPanels(*shown_, inspector->costs(), *panels_);
    addReports();
    teaching_ = new Teaching(*shown_, *panels_, inspector->window(), *workspace_, *states_, this);
    new Recovery(*document_, *workspace_, window.settings().recoveryFolder(), this);
    buildMenus();
    connectDocument();
    connectWelcomePage();
    connect(&inspector->values(), &ValuesPanel::saveRequested, files_, &FileCommands::saveValues);
    connect(edits_, &EditCommands::saveRequested, this, &ModelTab::save);
    connect(panels_, &Panels::modeChanged, this, &Tab::changed);
    commands_.update();
}

ModelTab::~ModelTab()
{
    disconnectChildren();
    document_->undoStack().disconnect();
}

void ModelTab::addReports()
{
    auto* findings = new FindingsPanel;
    auto* text = new TextPanel;
    auto* status = new StatusLine;
    panels_->add("findings", tr("Findings"), findings, PanelPlace::Below);
    panels_->add("text", tr("IR text"), text, PanelPlace::Below);
    statusBar().addWidget(status, 1);

    const auto showTotals = [this, status] {
        status->showTotals(shown_->snapshot().graph().nodeCount(), shown_->totalCost(), shown_->sizes());
    };
    connect(shown_, &ShownModel::snapshotChanged, status, showTotals);
    connect(shown_, &ShownModel::sizesChanged, status, showTotals);
    connect(shown_, &ShownModel::snapshotChanged, text, [this, text] { text->showSnapshot(shown_->snapshot()); });
    connect(shown_, &ShownModel::traceChanged, findings, [this, findings] {
        if (document_->trace() && !shown_->isConcealing())
            findings->showRun(*document_->trace());
    });
    connect(document_, &Document::historyChanged, findings,
            [this, findings] { findings->showFindings(document_->analysis()); });
    connect(findings, &FindingsPanel::countsChanged, status, &StatusLine::showFindings);
    connect(findings, &FindingsPanel::nodeChosen, canvas_, &Canvas::goToOrigin);
    connect(text, &TextPanel::failed, document_, &Document::failed);
    connect(status, &StatusLine::findingsWanted, this, [this] { panels_->toggle("findings"); });
    connect(status, &StatusLine::sizesWanted, runs_, &RunCommands::askForShapes);
}

void ModelTab::connectDocument()
{
    connect(document_, &Document::opened, this, &ModelTab::showOpened);
    connect(document_, &Document::reloaded, this, [this] {
        const size_t kept = document_->edits().size();
        banner().showNotice(
            tr("The model was read again from its file.") +
            (kept == 0 ? "" : tr(" It is shown with %1 that the file doesn't have.").arg(qt(counted(kept, "edit")))));
    });
    connect(watch_, &FileWatch::changed, this, &ModelTab::showChangedFile);
    connect(document_, &Document::saved, this, &ModelTab::showFile);
    connect(document_, &Document::written, &banner(), &Banner::showNotice);
    connect(document_, &Document::noticed, &banner(), &Banner::showNotice);
    connect(document_, &Document::failed, &banner(), &Banner::showError);
    connect(&document_->undoStack(), &QUndoStack::cleanChanged, this, &Tab::changed);
    connect(workspace_, &WorkspaceCommands::changed, this, [this] {
        if (!workspace_->path().empty() && workspace_->path().parent_path() != samplesFolder())
            window_.settings().addRecentFile(fromPath(workspace_->path()));
        Q_EMIT changed();
    });
    connect(&canvas_->layoutJob(), &Job::failed, document_, &Document::failed);
    connect(&canvas_->layoutJob(), &Job::stopped, this, [this] {
        banner().showError(
            tr("The layout was cancelled, so the picture is out of date. It catches up at the next step or edit."));
    });
    const auto updateCommands = [this] { commands_.update(); };
    connect(document_, &Document::historyChanged, this, updateCommands);
    connect(shown_, &ShownModel::snapshotChanged, this, updateCommands);
    connect(shown_, &ShownModel::selectionChanged, this, updateCommands);
    connect(canvas_, &Canvas::sceneChanged, this, updateCommands);
}

void ModelTab::connectWelcomePage()
{
    WindowCommands* shared = &window_.commands();
    connect(welcome_, &WelcomePage::openRequested, shared, &WindowCommands::askAndOpen);
    connect(welcome_, &WelcomePage::comparisonRequested, this, &ModelTab::askAndCompare);
    connect(welcome_, &WelcomePage::sampleComparisonRequested, shared, &WindowCommands::compareSamples);
    connect(welcome_, &WelcomePage::sampleRequested, shared, [shared] { shared->openSample("sample.onnx"); });
    connect(welcome_, &WelcomePage::folderRequested, shared, &WindowCommands::askAndOpenFolder);
    const auto openLesson = [shared](size_t lesson) { shared->openSample(lessons[lesson].file); };
    connect(welcome_, &WelcomePage::lessonChosen, shared, openLesson);
    connect(teaching_, &Teaching::lessonChosen, shared, openLesson);
    connect(teaching_, &Teaching::playgroundRequested, &window_, &MainWindow::openPlayground);
    connect(panels_, &Panels::modeChanged, welcome_, [this] {
        if (!isOpen())
            welcome_->setLearning(mode() == WorkMode::Learn);
    });
    connect(welcome_, &WelcomePage::playgroundRequested, &window_, &MainWindow::openPlayground);
    connect(welcome_, &WelcomePage::fileChosen, this, [this](const QString& path) { window_.open(toPath(path)); });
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
    workspace_->open(Workspace{
        .text = Experiment().text(),
        .state = {.view = {.selected = "#0", .panels = {"graph", "playground", "window", "formula", "arithmetic"}}}});
}

bool ModelTab::offerToRunWith(const Path& file)
{
    const QString extension = QFileInfo(fromPath(file)).suffix().toLower();
    // A .pb is more often a model than a tensor.
    if (!isOpen() || extension == "pb" || !inputExtensions().contains(extension))
        return false;
    const Graph& graph = document_->snapshot().graph();
    InputChoice choice = document_->inputChoice();
    for (const VariableId input : graph.body().inputs) {
        choice.files[graph.variable(input).name] = file;
        if (extension != "npz")
            break;
    }
    runs_->askForInputs(choice);
    return true;
}

void ModelTab::askAndCompare()
{
    window_.compareWith(*this);
}

bool ModelTab::isOpen() const
{
    return document_->isOpen();
}

QString ModelTab::title() const
{
    const std::string& own = workspace_->workspace().title;
    return own.empty() ? fromPath((std::filesystem::absolute(path()) / "").parent_path().filename())
                       : qt(printable(own));
}

Path ModelTab::path() const
{
    return workspace_->path().empty() ? document_->path() : workspace_->path();
}

FilesInUse ModelTab::filesInUse() const
{
    if (!isOpen())
        return {};
    FilesInUse files{{document_->analysis().model}, {workspace_->path()}};
    if (document_->path() != files.models.front()->path) // It was saved under another name.
        files.others.push_back(document_->path());
    for (const auto& [input, file] : document_->inputChoice().files)
        files.others.push_back(file);
    return files;
}

bool ModelTab::isModified() const
{
    return workspace_->isModified();
}

bool ModelTab::isWriting() const
{
    return document_->isWriting();
}

bool ModelTab::isDrawn() const
{
    return !document_->isUpdating() && !states_->isRestoring() && !canvas_->view()->isAnimating() &&
           !canvas_->layoutJob().isRunning() && !shown_->isSizing();
}

WorkMode ModelTab::mode() const
{
    return panels_->mode();
}

void ModelTab::showTheme(double factor)
{
    if (!isOpen())
        return welcome_->build();
    Q_EMIT shown_->selectionChanged();
    teaching_->showTheme();
    if (factor == 1)
        return;
    panels_->refresh();
    canvas_->view()->zoomTo(canvas_->view()->zoom() * factor);
    if (mode() == WorkMode::Learn)
        states_->showAsMuchAsFits();
}

void ModelTab::showFile()
{
    const Path& path = document_->path();
    if (document_->analysis().model->hasFile())
        watch_->watch(path);
    if (path.parent_path() != samplesFolder() && !workspace_->isArriving())
        window_.settings().addRecentFile(QFileInfo(fromPath(path)).absoluteFilePath());
    Q_EMIT changed();
}

void ModelTab::showOpened()
{
    showFile();
    banner().hide();
    // The page's fixed width would keep the graph from ever getting narrower.
    pages_->removeWidget(welcome_);
    panels_->refresh();
    setFocusProxy(canvas_->view());
    Q_EMIT opened();
}

void ModelTab::showChangedFile()
{
    // The next Save asks for a name, so that the other program's file isn't replaced by a slip.
    document_->forgetSaving();
    if (document_->undoStack().isClean() && !workspace_->isInUse())
        document_->reload();
    else
        banner().showNotice(tr(
            "The file has changed on disk. Reload (Ctrl+R) reads it again, and can keep the edits that still apply."));
}

void ModelTab::whenSafeToLeave(const std::function<void()>& proceed)
{
    if (workspace_->isInUse() || document_->undoStack().isClean())
        workspace_->whenSafeToLeave(proceed);
    else
        files_->whenSafeToLeave(proceed);
}

} // namespace axiscope
