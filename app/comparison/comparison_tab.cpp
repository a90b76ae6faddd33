#include "app/comparison/comparison_tab.h"

#include "app/commands/edit_commands.h"
#include "app/comparison/comparison_document.h"
#include "app/comparison/comparison_files.h"
#include "app/comparison/comparison_panels.h"
#include "app/comparison/repaired_model.h"
#include "app/document/document.h"
#include "app/main_window.h"
#include "app/panels/inspector_panels.h"
#include "app/panels/panels.h"
#include "app/panels/shown_model.h"
#include "app/tab/model_tab.h"
#include "views/banner.h"
#include "views/command_palette.h"
#include "views/compare/graph_pair.h"
#include "views/compare/slot_view.h"
#include "views/compare/verdict_bar.h"
#include "views/help/colour_legend.h"
#include "views/panels/edits_panel.h"
#include "views/panels/inspector.h"
#include "views/panels/values_panel.h"
#include "views/panels/window_panel.h"
#include "views/qt_text.h"

#include <QBoxLayout>
#include <QFileInfo>
#include <QLabel>
#include <QStatusBar>

namespace axiscope {
namespace {

using enum ComparisonDocument::Side;

QString fileNameOf(const Path& path)
{
    return path.empty() ? QString() : fromPath((std::filesystem::absolute(path) / "").parent_path().filename());
}

bool isSameFile(const Path& first, const Path& second)
{
    std::error_code ignored;
    return std::filesystem::equivalent(first, second, ignored);
}

} // namespace

ComparisonTab::ComparisonTab(MainWindow& window)
    : Tab(&window),
      window_(window),
      commands_([this] { return document_->isReady(A) && document_->isReady(B); }),
      document_(new ComparisonDocument(window.toolbox(), this)),
      files_(new ComparisonFiles(*document_, this)),
      verdict_(new VerdictBar),
      graphs_(new GraphPair),
      panels_(new Panels(window.settings(), WorkMode::Compare)),
      shownB_(new ShownModel(document_->b().document(), graphs_->slot(B).canvas(), this)),
      legend_(new QLabel)
{
    auto* content = new QWidget;
    auto* column = new QVBoxLayout(content);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(verdict_);
    column->addWidget(panels_, 1);
    setContent(content);
    setFocusProxy(graphs_);
    statusBar().addWidget(legend_);
    panels_->add("graph", tr("Graphs"), graphs_, PanelPlace::Centre);
    results_ = new ComparisonPanels(*document_, *graphs_, *panels_, this);
    addEditing();
    connectSlots();
    buildMenus();
    for (const char* id : {"noise-plot", "structure", "window", "edits"})
        panels_->setSuitable(id, false);

    connect(document_, &ComparisonDocument::changed, this, &ComparisonTab::showState);
    connect(document_, &ComparisonDocument::failed, this, [this](const QString& message) {
        failure_ = message;
        Q_EMIT failed(message);
    });
    connect(results_, &ComparisonPanels::noticed, &banner(), &Banner::showNotice);
    connect(results_, &ComparisonPanels::failed, this, &ComparisonTab::showError);
    connect(files_, &ComparisonFiles::noticed, &banner(), &Banner::showNotice);
    connect(files_, &ComparisonFiles::failed, this, &ComparisonTab::showError);
    connect(&window, &MainWindow::tabsChanged, this, [this] { isVisible() ? showState() : void(); });
    showLegend();
    showState();
}

ComparisonTab::~ComparisonTab()
{
    window_.disconnect(this);
    disconnectChildren();
    document_->b().document().undoStack().disconnect();
    // It listens to the panels, and they to it.
    delete results_;
}

void ComparisonTab::addEditing()
{
    Document* b = &document_->b().document();
    auto* inspector = new InspectorPanels(*shownB_, *panels_, this);
    edits_ = new EditCommands(*shownB_, *panels_, *inspector, this);
    edits_->listAs("change",
                   [this](const std::vector<ListedEdit>& edits) { return document_->b().listChanges(edits); });
    editors_ = {&inspector->window(), &inspector->details(), &edits_->panel()};
    panels_->setTitle("attributes", tr("Edit B"));
    panels_->setTitle("values", tr("B's values"));
    connect(edits_, &EditCommands::saveRequested, this, [this] { files_->askAndSaveModel(); });
    connect(&inspector->values(), &ValuesPanel::saveRequested, files_, &ComparisonFiles::askAndSaveValues);
    connect(results_, &ComparisonPanels::ran, inspector, [inspector](const std::shared_ptr<const Trace>& trace) {
        inspector->values().setTrace(trace);
        inspector->window().setTrace(trace);
    });
    connect(b, &Document::adjusted, &banner(), &QWidget::hide);
    connect(b, &Document::noticed, &banner(), &Banner::showNotice);
    connect(b, &Document::failed, this, [this](const QString& message) {
        // If B can't be opened, its slot says so.
        if (document_->isReady(B))
            showError(message);
    });
    connect(shownB_, &ShownModel::selectionChanged, this, &ComparisonTab::updateCommands);
}

void ComparisonTab::connectSlots()
{
    for (const size_t side : {A, B}) {
        SlotView* view = &graphs_->slot(side);
        commandPalette().addCanvas(view->canvas(), side == A ? "A" : "B");
        connect(view, &SlotView::fileWanted, this, [this, side] { files_->askAndFill(side, false); });
        connect(view, &SlotView::folderWanted, this, [this, side] { files_->askAndFill(side, true); });
        connect(view, &SlotView::tabChosen, this, [this, side](qsizetype index) {
            if (Document* tab = offered_.value(index))
                files_->fill(side, {.path = tab->path(), .tab = tab});
        });
        connect(view, &SlotView::openingWanted, this,
                [this, side] { window_.showModel(document_->slot(side).source(), WorkMode::Inspect); });
        connect(&view->canvas(), &Canvas::sceneChanged, this, &ComparisonTab::updateCommands);
        connect(&view->canvas().layoutJob(), &Job::failed, this, &ComparisonTab::showError);
    }
}

QList<Document*> ComparisonTab::openModels() const
{
    QList<Document*> documents;
    for (const ModelTab* tab : window_.modelTabs()) {
        if (tab->document().analysis().model->hasFile())
            documents << &tab->document();
    }
    return documents;
}

bool ComparisonTab::compares(const Document& tab) const
{
    return std::ranges::any_of(std::array{A, B}, [&](size_t side) {
        const SlotSource& source = document_->slot(side).source();
        return source.tab == &tab || isSameFile(source.path, tab.path());
    });
}

std::vector<Path> ComparisonTab::takeDropped(std::vector<Path> paths, const QPoint& place)
{
    const QString extension = QFileInfo(fromPath(paths.front())).suffix().toLower();
    // A .pb is more often a model than a tensor, and a .npz is taken for a dump.
    if (document_->a() && document_->isReady(B) && extension != "pb" && extension != "npz" &&
        inputExtensions().contains(extension) && !document_->a()->source.body().inputs.empty()) {
        const Graph& graph = document_->a()->source;
        InputChoice choice = document_->request().inputs;
        choice.files[graph.variable(graph.body().inputs.front()).name] = paths.front();
        files_->askForInputs(choice);
        return {};
    }
    const auto isHit = [&](size_t side) {
        return graphs_->slot(side).rect().contains(graphs_->slot(side).mapFrom(this, place));
    };
    std::vector<size_t> sides;
    for (const size_t side : {A, B}) {
        if (paths.size() == 2 || (isHit(A) || isHit(B) ? isHit(side) : document_->slot(side).isEmpty()))
            sides.push_back(side);
    }
    for (size_t i = 0; i < sides.size() && !paths.empty(); ++i, paths.erase(paths.begin()))
        files_->fill(sides[i], {paths.front()});
    return paths;
}

compare::Comparison ComparisonTab::verdict() const
{
    compare::Comparison verdict = document_->verdict();
    for (const auto& [file, side] : {std::pair(&verdict.fileA, A), {&verdict.fileB, B}}) {
        const SlotSource& source = document_->slot(side).source();
        file->leavesEditsOut = source.tab == nullptr && std::ranges::any_of(openModels(), [&](const Document* tab) {
                                   return tab->hasEditsNotInFile() && isSameFile(tab->path(), source.path);
                               });
    }
    return verdict;
}

void ComparisonTab::showState()
{
    offered_.clear();
    QStringList names;
    for (Document* tab : openModels()) {
        offered_ << tab;
        // Many models are called model.onnx.
        const Path path = std::filesystem::absolute(tab->path());
        names << tr("%1 in %2").arg(fileNameOf(path), fileNameOf((path / "").parent_path().parent_path()));
    }
    for (const size_t side : {A, B}) {
        graphs_->slot(side).offerTabs(names);
        showSlot(side);
    }
    if (const bool isDump = document_->dump() != nullptr;
        document_->isReady(A) && std::exchange(hasDump_, isDump) != isDump)
        graphs_->setSizes({isDump ? 4'000 : 10'000, 10'000});
    // Until both slots are filled, they have the room.
    const bool hasPanels = std::ranges::none_of(std::array{A, B}, [this](size_t side) {
        return document_->slot(side).isEmpty() || !document_->slot(side).problem().isEmpty();
    });
    if (std::exchange(hasPanels_, hasPanels) != hasPanels)
        panels_->showOnly(hasPanels ? arrangementOf(mode()).front : QStringList{"graph"});
    legend_->setVisible(hasPanels);
    for (QWidget* editor : editors_)
        editor->setEnabled(document_->isReady(B));
    showVerdict();
    updateCommands();
    Q_EMIT changed();
}

void ComparisonTab::showSlot(size_t side)
{
    SlotView& view = graphs_->slot(side);
    const ComparisonSlot& slot = document_->slot(side);
    const ComparisonSlot::Content& content = slot.content();
    QStringList details;
    if (content.opening.model != nullptr)
        details << qt(content.opening.model->format.title)
                << qt(counted(content.opening.model->graph.nodeCount(), "node"));
    if (slot.source().tab != nullptr)
        details << tr("from its tab");
    view.showName(fileNameOf(slot.source().path), details.join(" · "), fromPath(slot.source().path));
    if (side == A && document_->a() != nullptr && std::exchange(shownA_, document_->a()) != document_->a())
        view.canvas().showSnapshot(ModelSnapshot(shownA_), {}, false);
    if (content.dump != nullptr)
        view.showMessage(tr("A dump has no graph. It has %1, and the table of layers pairs them with B's results.")
                             .arg(qt(counted(content.dump->size(), "tensor"))));
    else if (document_->isReady(side))
        view.showGraph();
    else if (document_->isOpening(side))
        view.showMessage(tr("Opening…"));
    else
        view.showInvitation(slot.problem());
}

void ComparisonTab::showVerdict()
{
    const bool isOpening = document_->isOpening(A) || document_->isOpening(B);
    if (isOpening || document_->isComparing())
        failure_.clear();
    if (document_->hasVerdict())
        verdict_->showVerdict(verdict(), document_->slot(B).isOutOfDate()
                                             ? tr("B was not read again, since that would lose your changes.")
                                             : QString());
    else if (document_->slot(A).isEmpty() || document_->slot(B).isEmpty())
        verdict_->showStatus(tr("Compare two models"),
                             tr("A is taken to be right. Both run on the same inputs, and each place where B departs "
                                "from A is explained. They may be in any formats."));
    else if (isOpening || document_->isComparing())
        verdict_->showStatus(isOpening ? tr("Opening…") : tr("Comparing…"), tr("There is no verdict yet."));
    else if (!document_->slot(A).problem().isEmpty() || !document_->slot(B).problem().isEmpty())
        verdict_->showStatus(tr("The models were not compared"), tr("A file could not be read."));
    else if (document_->hasOldFixedInputs())
        verdict_->showStatus(tr("The models were not compared"),
                             tr("A's fixed inputs have changed. Save B, or reload."));
    else
        verdict_->showStatus(tr("The models were not compared"),
                             failure_.isEmpty() ? tr("The work was cancelled.") : failure_);
}

void ComparisonTab::showLegend()
{
    legend_->setText("&nbsp; " + comparisonLegend(Theme::of(this)));
}

void ComparisonTab::showError(const QString& message)
{
    banner().showError(message);
    Q_EMIT failed(message);
}

QString ComparisonTab::title() const
{
    const auto nameOf = [this](size_t side) {
        return document_->slot(side).isEmpty() ? QString("…") : fileNameOf(document_->slot(side).source().path);
    };
    return path().empty() ? tr("New comparison") : nameOf(A) + " ⇄ " + nameOf(B);
}

Path ComparisonTab::path() const
{
    return document_->slot(document_->slot(B).isEmpty() ? A : B).source().path;
}

FilesInUse ComparisonTab::filesInUse() const
{
    return document_->filesInUse();
}

bool ComparisonTab::isModified() const
{
    return document_->b().isModified();
}

bool ComparisonTab::isWriting() const
{
    return files_->isWriting();
}

bool ComparisonTab::isDrawn() const
{
    return std::ranges::none_of(findChildren<Job*>(), &Job::isRunning) &&
           std::ranges::none_of(findChildren<GraphView*>(), &GraphView::isAnimating);
}

void ComparisonTab::whenSafeToLeave(const std::function<void()>& proceed)
{
    files_->whenSafeToLeave(proceed);
}

void ComparisonTab::showTheme(double factor)
{
    Q_EMIT shownB_->selectionChanged();
    results_->showTheme();
    showLegend();
    panels_->refresh();
    for (GraphView* view : factor == 1 ? QList<GraphView*>() : graphs_->findChildren<GraphView*>())
        view->zoomTo(view->zoom() * factor);
}

void ComparisonTab::showEvent(QShowEvent* /*event*/)
{
    document_->setWatched(true);
}

void ComparisonTab::hideEvent(QHideEvent* /*event*/)
{
    document_->setWatched(false);
}

} // namespace axiscope
