#include "app/main_window.h"

#include "app/document.h"
#include "app/file_commands.h"
#include "core/support/text.h"
#include "views/activity_bar.h"
#include "views/banner.h"
#include "views/canvas/canvas.h"
#include "views/job.h"
#include "views/panels/findings_panel.h"
#include "views/panels/inspector.h"
#include "views/panels/text_panel.h"
#include "views/panels/values_panel.h"
#include "views/panels/window_panel.h"
#include "views/qt_text.h"
#include "views/welcome_page.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QDockWidget>
#include <QFileInfo>
#include <QInputDialog>
#include <QLabel>
#include <QMimeData>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTabBar>
#include <QTabWidget>

namespace axiscope {
namespace {

enum DetailTab : uint8_t { WindowTab, AttributesTab, ValuesTab };

QString droppedFile(const QMimeData* data)
{
    return data->urls().size() == 1 ? data->urls().front().toLocalFile() : QString();
}

} // namespace

MainWindow::MainWindow(const Toolbox& toolbox, const std::vector<Pass>& passes, bool remembersSettings)
    : settings_(remembersSettings),
      document_(new Document(toolbox, passes, this)),
      files_(new FileCommands(*document_, this))
{
    Theme::make(settings_.dark().value_or(Theme::of(nullptr).dark)).apply();
    setWindowTitle("Axiscope");
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    resize(1440, 900);
    buildPanels();
    buildActions();
    connectDocument();
    connectViews();
    restoreGeometry(settings_.geometry());
    updateActions();
}

MainWindow::~MainWindow()
{
    // Children are destroyed after this object's members, and must not call back into them.
    for (QObject* child : findChildren<QObject*>())
        child->disconnect(this);
    document_->undoStack().disconnect();
}

QTabWidget* MainWindow::addDock(const char* name, const QString& title, Qt::DockWidgetArea area)
{
    auto* dock = new QDockWidget(title, this);
    dock->setObjectName(name);
    dock->setFeatures(QDockWidget::DockWidgetClosable);
    dock->setTitleBarWidget(new QWidget);
    auto* tabs = new QTabWidget;
    dock->setWidget(tabs);
    addDockWidget(area, dock);
    dock->hide();
    docks_.push_back(dock);
    return tabs;
}

void MainWindow::buildPanels()
{
    pages_ = new QStackedWidget;
    pages_->addWidget(welcome_ = new WelcomePage);
    pages_->addWidget(canvas_ = new Canvas);
    welcome_->setRecentFiles(settings_.recentFiles());
    auto* centre = new QWidget;
    auto* column = new QVBoxLayout(centre);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(banner_ = new Banner);
    column->addWidget(pages_, 1);
    setCentralWidget(centre);

    setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    addDock("stepsDock", tr("&Steps"), Qt::LeftDockWidgetArea)->addTab(steps_ = new StepsPanel, tr("Steps"));
    details_ = addDock("detailsDock", tr("&Details"), Qt::RightDockWidgetArea);
    details_->setObjectName("details");
    details_->setMinimumWidth(330);
    details_->addTab(scrolling(windowPanel_ = new WindowPanel), tr("Window"));
    details_->addTab(inspector_ = new Inspector, tr("Attributes"));
    details_->addTab(scrolling(values_ = new ValuesPanel), tr("Values"));
    reports_ = addDock("reportsDock", tr("F&indings and IR Text"), Qt::BottomDockWidgetArea);
    reports_->setObjectName("reports");
    reports_->addTab(findings_ = new FindingsPanel, tr("Findings"));
    reports_->addTab(text_ = new TextPanel, tr("IR text"));

    summary_ = plainLabel({}, "muted");
    summary_->setObjectName("totals");
    summary_->setWordWrap(false);
    summary_->setContentsMargins(8, 0, 0, 0);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->addWidget(summary_, 1);
    statusBar()->addPermanentWidget(new ActivityBar(this));
    auto* zoom = new QLabel;
    zoom->setProperty("role", "muted");
    zoom->setContentsMargins(0, 0, 8, 0);
    statusBar()->addPermanentWidget(zoom);
    connect(canvas_->view(), &GraphView::zoomChanged, zoom, [zoom](double factor) {
        zoom->setText(QString::number(factor * 100, 'g', factor < 0.1 ? 1 : (factor < 0.995 ? 2 : 3)) + "%");
    });
}

void MainWindow::connectDocument()
{
    connect(document_, &Document::opened, this, &MainWindow::showOpened);
    connect(document_, &Document::historyChanged, this, &MainWindow::showHistory);
    connect(document_, &Document::stageChanged, this, &MainWindow::showStage);
    connect(document_, &Document::checksChanged, this, [this] { steps_->setChecks(document_->checks()); });
    connect(document_, &Document::traceChanged, this, &MainWindow::showTrace);
    connect(document_, &Document::written, banner_, &Banner::showNotice);
    connect(document_, &Document::failed, this, [this](const QString& message) {
        banner_->showError(message);
        showSelection(); // A refused edit is still standing in its field.
    });
    connect(&document_->undoStack(), &QUndoStack::cleanChanged, this,
            [this](bool clean) { setWindowModified(!clean); });
    for (const Job* job : canvas_->findChildren<Job*>() + text_->findChildren<Job*>())
        connect(job, &Job::failed, document_, &Document::failed);
    connect(canvas_->findChild<Job*>(), &Job::stopped, this, [this] {
        banner_->showError(
            tr("The layout was cancelled, so the picture is out of date. It catches up at the next step or edit."));
    });
}

void MainWindow::connectViews()
{
    connect(welcome_, &WelcomePage::openRequested, files_, &FileCommands::askAndOpen);
    connect(welcome_, &WelcomePage::sampleRequested, files_, &FileCommands::openSample);
    connect(welcome_, &WelcomePage::fileChosen, files_, &FileCommands::open);
    connect(canvas_, &Canvas::selectionChanged, this, &MainWindow::showSelection);
    connect(findings_, &FindingsPanel::nodeChosen, this, &MainWindow::goToNode);
    connect(steps_, &StepsPanel::positionChosen, this, [this](size_t position) {
        document_->move([position](const History& history, const Cursor&) {
            return Cursor{std::min(position, history.steps().size()), {}};
        });
    });
    connect(steps_, &StepsPanel::passChosen, this, [this](size_t pass) {
        document_->move(
            [pass](const History& history, const Cursor&) { return Cursor{history.passes()[pass].end, pass}; });
    });
    connect(windowPanel_, &WindowPanel::paddingChosen, this, &MainWindow::editPadding);
    connect(inspector_, &Inspector::attributeEdited, document_, &Document::edit);
    connect(inspector_, &Inspector::variableActivated, this, [this](VariableId variable) {
        details_->setCurrentIndex(ValuesTab);
        values_->choose(variable);
    });
    connect(values_, &ValuesPanel::saveRequested, files_, &FileCommands::saveValues);
    connect(details_->tabBar(), &QTabBar::tabBarClicked, this,
            [this](int tab) { prefersWindowTab_ = tab == WindowTab; });
}

bool MainWindow::isDrawn() const
{
    return !document_->isUpdating() && std::ranges::none_of(canvas_->findChildren<Job*>(), &Job::isRunning);
}

void MainWindow::setDark(bool dark)
{
    Theme::make(dark).apply();
    findChild<QAction*>("darkTheme")->setChecked(dark);
    if (!document_->isOpen())
        return;
    showHistory();
    showSelection();
}

void MainWindow::goToNode(NodeId node)
{
    canvas_->goToOrigin(node);
}

void MainWindow::showOpened()
{
    const Path& path = document_->analysis().model->path;
    setWindowTitle(fromPath(path.filename()) + "[*] – Axiscope");
    if (!FileCommands::isSample(path))
        settings_.addRecentFile(QFileInfo(fromPath(path)).absoluteFilePath());
    banner_->hide();
    if (pages_->currentWidget() == welcome_) {
        // The page's fixed width would keep the graph from ever getting narrower.
        pages_->removeWidget(welcome_);
        for (QDockWidget* dock : docks_)
            dock->show();
        if (!restoreState(settings_.docks())) {
            resizeDocks({docks_[0], docks_[1]}, {290, 380}, Qt::Horizontal);
            resizeDocks({docks_[2]}, {116}, Qt::Vertical);
        }
    }
    canvas_->view()->setFocus();
}

void MainWindow::showHistory()
{
    const Analysis& analysis = document_->analysis();
    std::vector<std::pair<QString, QString>> passes;
    for (const Pass& pass : document_->passes())
        passes.emplace_back(qt(pass.title), qt(pass.description));
    steps_->setHistory(tr("Source: %1").arg(qt(document_->toolbox().target(analysis.model->format).title)),
                       analysis.source.nodeCount(), passes, document_->history());
    steps_->setCursor(document_->cursor());
    steps_->setChecks(document_->checks());
    findings_->showFindings(analysis);
    reports_->setTabText(0, analysis.findings.empty() ? tr("Findings")
                                                      : tr("Findings (%1)").arg(analysis.findings.size()));
    updateActions();
}

void MainWindow::showStage(bool moved)
{
    const Stage& stage = document_->stage();
    canvas_->showStage(stage, document_->effect(), moved);
    steps_->setCursor(document_->cursor());
    text_->showStage(stage);
    const Cost& cost = document_->totalCost();
    const QString multiplyAdds = cost.multiplyAdds.isNumber()
                                     ? approximately(static_cast<double>(cost.multiplyAdds.number()))
                                     : qt(printable(spellAmount(cost.multiplyAdds)));
    summary_->setText(tr("%1       %2 parameters (%3)       %4 multiply-adds")
                          .arg(qt(counted(stage.graph().nodeCount(), "node")), qt(withThousands(cost.parameters)),
                               spellBytes(static_cast<double>(cost.parameterBytes)), multiplyAdds));
    updateActions();
}

void MainWindow::showSelection()
{
    const Stage stage = canvas_->shownStage();
    const Selection selection = canvas_->selection();
    // While a newer state is on its way, refilling the fields would undo what the user is entering.
    if (document_->isUpdating() && !stage.isEmpty() && details_->isAncestorOf(focusWidget()))
        return;
    const bool hasWindow = windowPanel_->showNode(stage, selection.node);
    inspector_->showSelection(stage, selection, document_->totalCost());
    values_->showSelection(stage, selection);
    if (details_->currentIndex() != ValuesTab)
        details_->setCurrentIndex(hasWindow && prefersWindowTab_ ? WindowTab : AttributesTab);
}

void MainWindow::showTrace()
{
    const auto& trace = document_->trace();
    canvas_->setTrace(trace);
    values_->setTrace(trace);
    if (!trace)
        return;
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
    details_->setCurrentIndex(ValuesTab);
    if (producer != nullptr)
        goToNode(producer->origin.front());
    showSelection();
}

void MainWindow::editPadding(const std::vector<NodeId>& origins, const PaddingChoice& padding)
{
    QStringList places;
    for (const NodeId origin : origins)
        places << qt(placeOf(document_->analysis().source.node(origin)));
    bool chosen = !origins.empty();
    qsizetype index = 0;
    if (origins.size() > 1)
        index = places.indexOf(QInputDialog::getItem(this, tr("Change the Padding"),
                                                     tr("This window comes from several nodes. Change:"), places, 0,
                                                     false, &chosen));
    if (chosen)
        document_->edit({origins[index], "padding", padding.toString()});
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    if (document_->isWriting()) {
        banner_->showNotice(tr("A file is still being written. Wait for it, or cancel it below."));
        return event->ignore();
    }
    if (!mayClose_ && !document_->undoStack().isClean()) {
        files_->whenSafeToLeave([this] {
            mayClose_ = true;
            QMetaObject::invokeMethod(this, &QWidget::close, Qt::QueuedConnection);
        });
        return event->ignore();
    }
    settings_.setWindowState(saveGeometry(), document_->isOpen() ? saveState() : settings_.docks());
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    event->setAccepted(!droppedFile(event->mimeData()).isEmpty());
}

void MainWindow::dropEvent(QDropEvent* event)
{
    files_->open(droppedFile(event->mimeData()));
}

} // namespace axiscope
