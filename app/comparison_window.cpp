#include "app/comparison_window.h"

#include "app/document/file_watch.h"
#include "core/compare/dump.h"
#include "core/compare/report/report.h"
#include "core/support/text.h"
#include "views/activity_bar.h"
#include "views/banner.h"
#include "views/compare/differences_panel.h"
#include "views/compare/graph_pair.h"
#include "views/compare/noise_panel.h"
#include "views/compare/options_dialog.h"
#include "views/compare/picture_view.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/run_dialog.h"
#include "views/job.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QStatusBar>
#include <QTabBar>
#include <QTabWidget>
#include <QToolBar>

namespace axiscope {

class ComparisonWindow::RepairCommand : public QUndoCommand {
public:
    /// `after` is the window's B with the repairs of these of its comparison's `differences`.
    RepairCommand(ComparisonWindow& window, const compare::Repair& after,
                  std::span<const compare::Difference> differences)
        : window_(window), before_(window.b_), after_{after, before_.repairs}
    {
        after_.isInPlace = after_.isInPlace && before_.isInPlace;
        for (const compare::Difference& difference : differences) {
            if (difference.isRepaired)
                after_.repairs.push_back(describeCause(difference) + " at " +
                                         quote(window.comparison_->nameInB(difference.nodeB)));
        }
    }

    void redo() override { window_.setModelB(after_); }
    void undo() override { window_.setModelB(before_); }

private:
    ComparisonWindow& window_;
    RepairedModel before_;
    RepairedModel after_;
};

ComparisonWindow::ComparisonWindow(const Toolbox& toolbox, const Path& a, const Path& b, const ShapeBindings& bindings,
                                   const ReadOptions& reading, QWidget* parent)
    : QMainWindow(parent),
      toolbox_(toolbox),
      paths_{a, b},
      bindings_(bindings),
      reading_(reading),
      opening_(new Job(tr("Opening"), this)),
      comparing_(new Job(tr("Comparing"), this)),
      saving_(new Job(tr("Saving"), this))
{
    resize(1440, 900);
    buildWidgets();
    buildActions();
    for (Job* job : {opening_, comparing_, saving_}) {
        const auto end = [this, job] {
            if (job != saving_)
                showStatus(tr("The models were not compared."));
            updateActions();
        };
        connect(job, &Job::stopped, this, end);
        connect(job, &Job::failed, this, [this, end](const QString& message) {
            end();
            banner_->showError(message);
            Q_EMIT failed(message);
        });
    }
    for (size_t i = 0; i < watches_.size(); ++i) {
        connect(watches_[i] = new FileWatch(this), &FileWatch::changed, this, [this, i] {
            haveChanged_[i] = true;
            showVerdict();
        });
    }
    readFiles();
}

void ComparisonWindow::buildWidgets()
{
    banner_ = new Banner;
    verdict_ = plainLabel();
    verdict_->setObjectName("verdict");
    verdict_->setFont(Theme::font(15, QFont::DemiBold));
    verdict_->setMargin(10);
    provisos_ = plainLabel();
    provisos_->setObjectName("provisos");
    provisos_->setContentsMargins(10, 0, 10, 10);
    graphs_ = new GraphPair;
    differences_ = new DifferencesPanel;
    differences_->setMinimumWidth(320);
    plot_ = new PictureView(false);
    plot_->setObjectName("errorPlot");
    plot_->setAccessibleName(tr("Error against depth"));
    plot_->setMinimumHeight(110);
    auto* plotFrame = new QWidget;
    (new QVBoxLayout(plotFrame))->addWidget(plot_);
    figures_ = new QTabWidget;
    figures_->addTab(plotFrame, tr("Error by Depth"));
    figures_->addTab(noise_ = new NoisePanel, tr("Noise by Layer"));
    figures_->addTab(noise_->chart(), tr("Noise by Depth"));
    figures_->tabBar()->hide();

    const auto split = [](Qt::Orientation orientation, QWidget* main, QWidget* side, int extent) {
        auto* splitter = new QSplitter(orientation);
        splitter->setHandleWidth(1);
        splitter->addWidget(main);
        splitter->addWidget(side);
        splitter->setStretchFactor(0, 1);
        splitter->setSizes({1, extent});
        return splitter;
    };
    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(banner_);
    layout->addWidget(verdict_);
    layout->addWidget(provisos_);
    layout->addWidget(split(Qt::Horizontal, split(Qt::Vertical, graphs_, figures_, 200), differences_, 400), 1);
    setCentralWidget(page);
    statusBar()->addWidget(legend_ = new QLabel);
    statusBar()->addPermanentWidget(activity_ = new ActivityBar(this));

    connect(differences_, &DifferencesPanel::nodesChosen, graphs_, &GraphPair::select);
    connect(differences_, &DifferencesPanel::repairChosen, this, &ComparisonWindow::repair);
    connect(graphs_, &GraphPair::selectedInB, differences_, &DifferencesPanel::follow);
    connect(graphs_, &GraphPair::selectedInB, this, &ComparisonWindow::showPlot);
    connect(plot_, &PictureView::clicked, this, [this](double x) {
        if (const auto index = compare::pointAt(comparison_ ? comparison_->matches.size() : 0, plot_->width(), x))
            graphs_->select(comparison_->matches[*index].nodeA, comparison_->matches[*index].nodeB);
    });
    connect(noise_, &NoisePanel::nodesChosen, graphs_, &GraphPair::select);
    connect(graphs_, &GraphPair::selectedInB, noise_, &NoisePanel::follow);
}

void ComparisonWindow::buildActions()
{
    QToolBar* bar = addToolBar(tr("Comparison"));
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);

    // A key that the main window has must mean the same here.
    commands_.add(bar, "inputs", tr("Inputs…"), Qt::SHIFT | Qt::Key_F5, [this] {
        auto* dialog = new RunDialog(ModelSnapshot(a_ ? a_ : b_.analysis), request_.inputs, this);
        connect(dialog, &RunDialog::chosen, this, [this](const InputChoice& choice) {
            request_.inputs = choice;
            startComparing();
        });
        openDialog(dialog);
    });
    commands_.add(bar, "options", tr("Pairing and Tolerance…"), Qt::CTRL | Qt::Key_Comma, [this] {
        auto* dialog = new ComparisonOptionsDialog(comparison_ ? *comparison_ : compare::Comparison{a_, b_.analysis},
                                                   request_, this);
        connect(dialog, &ComparisonOptionsDialog::chosen, this, &ComparisonWindow::setRequest);
        openDialog(dialog);
    });
    QAction* again = commands_.add(
        bar, "compare", tr("Compare Again"), Qt::CTRL | Qt::Key_R, [this] { whenSafeToLeave([this] { readFiles(); }); },
        [] { return true; });
    again->setShortcuts({again->shortcut(), Qt::Key_F5});
    bar->addSeparator();
    commands_.add(
        bar, "repairAll", tr("Repair All"), Qt::CTRL | Qt::SHIFT | Qt::Key_A, [this] { repairAll(); },
        [this] { return hasVerdict_ && comparison_->repair.analysis; });
    commands_.add(
        bar, "undo", tr("Undo"), QKeySequence::Undo, [this] { undo_.undo(); }, [this] { return undo_.canUndo(); });
    commands_.add(
        bar, "redo", tr("Redo"), QKeySequence::Redo, [this] { undo_.redo(); }, [this] { return undo_.canRedo(); });
    bar->addSeparator();
    commands_.add(
        bar, "save", tr("Save Repaired B…"), QKeySequence::Save, [this] { askAndSaveModel({}); },
        [this] { return undo_.canUndo(); });
    commands_.add(
        bar, "report", tr("Save Report…"), Qt::CTRL | Qt::Key_P,
        [this] {
            askForPath(tr("Save the Report"), "-comparison.html", [this](const Path& path) { saveReport(path); });
        },
        [this] { return hasVerdict_; });
    commands_.add(
        bar, "witness", tr("Save Witness…"), {},
        [this] {
            askForPath(tr("Save Inputs on Which the Outputs Differ"), "-witness.npz",
                       [this](const Path& path) { saveWitness(path); });
        },
        [this] { return hasVerdict_ && !comparison_->witness.empty(); });
    bar->addSeparator();
    QAction* linked = bar->addAction(tr("Linked Views"));
    linked->setCheckable(true);
    linked->setChecked(true);
    connect(linked, &QAction::toggled, graphs_, &GraphPair::setLinked);
    addAction(tr("Close"), Qt::CTRL | Qt::Key_W, this, &QWidget::close);
    connect(&undo_, &QUndoStack::indexChanged, this, &ComparisonWindow::updateActions);
}

ComparisonWindow::~ComparisonWindow()
{
    // The stack signals as it is destroyed.
    undo_.disconnect(this);
}

bool ComparisonWindow::isDrawn() const
{
    return activity_->runningJobs().empty();
}

void ComparisonWindow::updateActions()
{
    commands_.update();
    differences_->setEnabled(hasVerdict_ && !comparing_->isRunning());
    setWindowModified(hasUnsavedRepairs());
}

void ComparisonWindow::setModelB(const RepairedModel& state)
{
    b_ = state;
    graphs_->showModels(a_, b_.analysis);
    startComparing();
}

void ComparisonWindow::setRequest(const ComparisonRequest& request)
{
    request_ = request;
    startComparing();
}

void ComparisonWindow::startComparing()
{
    if (b_.analysis == nullptr)
        return;
    showStatus(tr("Comparing…"));
    banner_->hide();
    comparing_->start(
        [a = a_, dump = dump_, b = b_.analysis, request = request_,
         dialects = toolbox_.dialects](const Progress& progress) {
            return std::make_shared<const compare::Comparison>(
                dump ? compare::compareWithDump(*dump, b, dialects, request.load(b), progress)
                     : compare::compareModels(a, b, dialects, request.load(a), progress));
        },
        [this](const std::shared_ptr<const compare::Comparison>& result) {
            comparison_ = result;
            hasVerdict_ = true;
            showComparison();
        });
    updateActions();
}

void ComparisonWindow::showStatus(const QString& text)
{
    hasVerdict_ = false;
    verdict_->setText(text);
    verdict_->setStyleSheet({});
    provisos_->hide();
}

void ComparisonWindow::showVerdict()
{
    if (!hasVerdict_)
        return;
    const compare::Comparison comparison = withFiles();
    const Theme theme = Theme::of(this);
    const QColor colour =
        std::array{theme.success, theme.error, theme.warning}[static_cast<size_t>(comparison.verdictOnDisk())];
    std::vector<std::string> provisos = comparison.provisos();
    if (haveChanged_[0] || haveChanged_[1])
        provisos.emplace_back("Compare Again (Ctrl+R) reads both files again.");
    verdict_->setText(qt(comparison.summary()));
    provisos_->setText(qt(join(provisos, " ")));
    provisos_->setVisible(!provisos.empty());
    for (QLabel* label : {verdict_, provisos_})
        label->setStyleSheet(QString("background: %1; color: %2;").arg(theme.tint(colour, 0.1).name(), colour.name()));
}

void ComparisonWindow::showComparison()
{
    showVerdict();
    const Theme theme = Theme::of(this);
    const auto entry = [](const QColor& tint, const QString& text) {
        return QString("&nbsp; <span style='color:%1'>■</span> %2 &nbsp;").arg(tint.name(), text);
    };
    centralWidget()->setStyleSheet(QString("QSplitter::handle { background: %1; }").arg(theme.border.name()));
    legend_->setText(entry(theme.success, tr("agrees")) + entry(theme.error, tr("at fault")) +
                     entry(theme.warning, tr("only echoes an earlier fault")) +
                     entry(theme.muted, tr("has no twin of its own")));
    graphs_->showComparison(*comparison_);
    showPlot(NodeId::None);
    const bool hasNoise = comparison_->noise && !comparison_->noise->layers.empty();
    if (hasNoise)
        noise_->showComparison(comparison_);
    if (hasNoise == figures_->tabBar()->isHidden())
        figures_->setCurrentIndex(hasNoise ? 1 : 0);
    figures_->tabBar()->setVisible(hasNoise);
    differences_->showComparison(comparison_);
    updateActions();
}

void ComparisonWindow::showPlot(NodeId selectedInB)
{
    if (comparison_ != nullptr)
        plot_->setSource(
            [comparison = comparison_, selectedInB](const compare::Palette& palette, double width, double height) {
                return errorPlot(*comparison, palette, width, height, selectedInB);
            });
}

void ComparisonWindow::repair(size_t difference)
{
    const compare::Difference& chosen = comparison_->differences.at(difference);
    comparing_->start([b = b_.analysis, edits = chosen.edits, dialects = toolbox_.dialects](
                          const Progress& progress) { return compare::edited(*b, edits, dialects, progress); },
                      [this, chosen](const std::shared_ptr<const Analysis>& result) {
                          undo_.push(new RepairCommand(*this, {result, true}, {&chosen, 1}));
                      });
    updateActions();
}

void ComparisonWindow::repairAll()
{
    undo_.push(new RepairCommand(*this, comparison_->repair, comparison_->differences));
}

void ComparisonWindow::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange && hasVerdict_)
        showComparison();
    // The user may have edited one of the models in its tab meanwhile.
    if (event->type() == QEvent::ActivationChange)
        showVerdict();
    QMainWindow::changeEvent(event);
}

} // namespace axiscope
