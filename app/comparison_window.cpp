#include "app/comparison_window.h"

#include "app/file_commands.h"
#include "core/compare/dump.h"
#include "core/compare/report.h"
#include "core/formats/open.h"
#include "core/support/text.h"
#include "views/activity_bar.h"
#include "views/banner.h"
#include "views/compare/differences_panel.h"
#include "views/compare/graph_pair.h"
#include "views/compare/options_dialog.h"
#include "views/compare/picture_view.h"
#include "views/dialogs/dialogs.h"
#include "views/dialogs/run_dialog.h"
#include "views/job.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QCloseEvent>
#include <QLabel>
#include <QStatusBar>
#include <QToolBar>

namespace axiscope {

class ComparisonWindow::RepairCommand : public QUndoCommand {
public:
    RepairCommand(ComparisonWindow& window, compare::Repair after, const QString& text)
        : QUndoCommand(text), window_(window), before_(window.b_), after_(std::move(after))
    {
        after_.isInPlace = after_.isInPlace && before_.isInPlace;
    }

    void redo() override { window_.setModelB(after_); }
    void undo() override { window_.setModelB(before_); }

private:
    ComparisonWindow& window_;
    compare::Repair before_;
    compare::Repair after_;
};

ComparisonWindow::ComparisonWindow(const Toolbox& toolbox, const Path& a, const Path& b, const ShapeBindings& bindings,
                                   const ReadOptions& reading, QWidget* parent)
    : QMainWindow(parent),
      toolbox_(toolbox),
      opening_(new Job(tr("Opening"), this)),
      comparing_(new Job(tr("Comparing"), this)),
      saving_(new Job(tr("Saving"), this))
{
    setWindowTitle(modifiableTitle(tr("%1 and %2").arg(fromPath(a.filename()), fromPath(b.filename()))));
    resize(1440, 900);
    buildWidgets();
    buildActions();
    for (Job* job : {opening_, comparing_, saving_}) {
        const auto end = [this, job] {
            if (job != saving_)
                verdict_->setText(tr("The models were not compared."));
            updateActions();
        };
        connect(job, &Job::stopped, this, end);
        connect(job, &Job::failed, this, [this, end](const QString& message) {
            end();
            banner_->showError(message);
            Q_EMIT failed(message);
        });
    }

    struct Opened {
        std::shared_ptr<const Analysis> a;
        std::shared_ptr<const NamedTensors> dump;
        std::shared_ptr<const Analysis> b;
    };
    opening_->start(
        [=](const Progress& progress) {
            const auto open = [&](const Path& path, const ShapeBindings& shapes, const ReadOptions& options) {
                return inFile(path.string(), [&] {
                    return analyse(openModel(path, toolbox.formats, options, progress), shapes, toolbox.dialects,
                                   progress);
                });
            };
            if (const bool isFirst = compare::isDump(a); isFirst || compare::isDump(b))
                return Opened{nullptr, std::make_shared<const NamedTensors>(compare::readDump(isFirst ? a : b)),
                              open(isFirst ? b : a, bindings, reading)};
            return Opened{open(a, bindings, reading), nullptr, open(b, {}, {})};
        },
        [this](const Opened& opened) {
            a_ = opened.a;
            dump_ = opened.dump;
            setModelB({opened.b, true});
        });
    updateActions();
}

void ComparisonWindow::buildWidgets()
{
    banner_ = new Banner;
    verdict_ = plainLabel(tr("Opening…"));
    verdict_->setObjectName("verdict");
    verdict_->setFont(Theme::font(15, QFont::DemiBold));
    verdict_->setMargin(10);
    graphs_ = new GraphPair;
    differences_ = new DifferencesPanel;
    differences_->setMinimumWidth(320);
    plot_ = new PictureView(false);
    plot_->setObjectName("errorPlot");
    plot_->setAccessibleName(tr("Error against depth"));
    plot_->setMinimumHeight(110);
    auto* plotFrame = new QWidget;
    (new QVBoxLayout(plotFrame))->addWidget(plot_);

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
    layout->addWidget(split(Qt::Horizontal, split(Qt::Vertical, graphs_, plotFrame, 170), differences_, 400), 1);
    setCentralWidget(page);
    statusBar()->addWidget(legend_ = new QLabel);
    statusBar()->addPermanentWidget(activity_ = new ActivityBar(this));

    connect(differences_, &DifferencesPanel::nodesChosen, graphs_, &GraphPair::select);
    connect(differences_, &DifferencesPanel::repairChosen, this, &ComparisonWindow::repair);
    connect(graphs_, &GraphPair::selectedInB, differences_, &DifferencesPanel::follow);
    connect(graphs_, &GraphPair::selectedInB, this, &ComparisonWindow::showPlot);
    connect(plot_, &PictureView::clicked, this, [this](double x) {
        if (const compare::Match* match = comparison_ ? matchAt(*comparison_, plot_->width(), x) : nullptr)
            graphs_->select(match->nodeA, match->nodeB);
    });
}

void ComparisonWindow::buildActions()
{
    QToolBar* bar = addToolBar(tr("Comparison"));
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);

    commands_.add(bar, "inputs", tr("Inputs…"), Qt::CTRL | Qt::Key_I, [this] {
        auto* dialog = new RunDialog(Stage(a_ ? a_ : b_.analysis), request_.inputs, this);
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
    commands_.add(bar, "compare", tr("Compare Again"), Qt::Key_F5, [this] { startComparing(); });
    bar->addSeparator();
    commands_.add(
        bar, "repairAll", tr("Repair All"), Qt::CTRL | Qt::Key_R, [this] { repairAll(); },
        [this] { return comparison_ && comparison_->b == b_.analysis && comparison_->repair.analysis; });
    commands_.add(
        bar, "undo", tr("Undo"), QKeySequence::Undo, [this] { undo_.undo(); }, [this] { return undo_.canUndo(); });
    commands_.add(
        bar, "redo", tr("Redo"), QKeySequence::Redo, [this] { undo_.redo(); }, [this] { return undo_.canRedo(); });
    bar->addSeparator();
    commands_.add(
        bar, "save", tr("Save Repaired B…"), QKeySequence::Save, [this] { askAndSaveModel({}); },
        [this] { return undo_.canUndo(); });
    commands_.add(
        bar, "report", tr("Save Report…"), Qt::CTRL | Qt::Key_E,
        [this] {
            askForPath(tr("Save the Report"), "-comparison.html", [this](const Path& path) { saveReport(path); });
        },
        [this] { return comparison_ != nullptr; });
    bar->addSeparator();
    QAction* linked = bar->addAction(tr("Linked Views"));
    linked->setCheckable(true);
    linked->setChecked(true);
    connect(linked, &QAction::toggled, graphs_, &GraphPair::setLinked);
    addAction(tr("Close"), QKeySequence::Close, this, &QWidget::close);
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
    differences_->setEnabled(comparison_ && comparison_->b == b_.analysis && !comparing_->isRunning());
    setWindowModified(hasUnsavedRepairs());
}

void ComparisonWindow::setModelB(const compare::Repair& state)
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
    verdict_->setText(tr("Comparing…"));
    verdict_->setStyleSheet({});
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
            showComparison();
        });
    updateActions();
}

void ComparisonWindow::showComparison()
{
    const Theme theme = Theme::of(this);
    const QColor colour =
        std::array{theme.success, theme.error, theme.warning}[static_cast<size_t>(comparison_->verdict)];
    verdict_->setText(qt(comparison_->summary()));
    verdict_->setStyleSheet(QString("background: %1; color: %2;").arg(theme.tint(colour, 0.1).name(), colour.name()));
    const auto entry = [](const QColor& tint, const QString& text) {
        return QString("&nbsp; <span style='color:%1'>■</span> %2 &nbsp;").arg(tint.name(), text);
    };
    centralWidget()->setStyleSheet(QString("QSplitter::handle { background: %1; }").arg(theme.border.name()));
    legend_->setText(entry(theme.success, tr("agrees")) + entry(theme.error, tr("at fault")) +
                     entry(theme.warning, tr("only echoes an earlier fault")) +
                     entry(theme.border, tr("has no twin of its own")));
    graphs_->showComparison(*comparison_);
    showPlot(NodeId::None);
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
                      [this, text = qt(chosen.proposal)](const std::shared_ptr<const Analysis>& result) {
                          undo_.push(new RepairCommand(*this, {result, true}, text));
                      });
    updateActions();
}

void ComparisonWindow::repairAll()
{
    undo_.push(new RepairCommand(*this, comparison_->repair, tr("Repair All")));
}

void ComparisonWindow::askForPath(const QString& title, const std::string& ending,
                                  const std::function<void(const Path&)>& chosen)
{
    const Path& model = b_.analysis->model->path;
    const Path folder = FileCommands::isSample(model) ? std::filesystem::current_path() : model.parent_path();
    auto* dialog = new QFileDialog(this, title, fromPath(folder / (model.stem().string() + ending)));
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    connect(dialog, &QFileDialog::fileSelected, this, [chosen](const QString& path) { chosen(toPath(path)); });
    openDialog(dialog);
}

void ComparisonWindow::askAndSaveModel(const std::function<void()>& then)
{
    askForPath(tr("Save the Repaired Model"), "-repaired" + b_.analysis->model->path.extension().string(),
               [this, then](const Path& path) { saveModel(path, then); });
}

void ComparisonWindow::saveModel(const Path& path, const std::function<void()>& then)
{
    saving_->start([state = b_, toolbox = toolbox_,
                    path](const Progress& progress) { return compare::saveRepair(state, toolbox, path, progress); },
                   [this, path, then, saved = b_.analysis](const std::vector<std::string>& notices) {
                       if (saved == b_.analysis)
                           undo_.setClean();
                       banner_->showNotice(tr("Saved as %1. %2").arg(fromPath(path), qt(join(notices, " "))));
                       updateActions();
                       // Notices would vanish with the window.
                       if (then && notices.empty())
                           then();
                   });
}

void ComparisonWindow::saveReport(const Path& path)
{
    saving_->start(
        [comparison = comparison_, path](const Progress&) {
            writeFile(path, htmlReport(*comparison));
            return path;
        },
        [this](const Path& written) { banner_->showNotice(tr("Saved as %1.").arg(fromPath(written))); });
}

void ComparisonWindow::closeEvent(QCloseEvent* event)
{
    if (!hasUnsavedRepairs())
        return;
    event->ignore();
    const auto discard = [this] {
        undo_.setClean();
        close();
    };
    askAboutUnsaved(
        this, tr("Unsaved Repairs"), tr("B has repairs that are not saved."),
        [this] { askAndSaveModel([this] { close(); }); }, discard);
}

void ComparisonWindow::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange && comparison_ != nullptr && !comparing_->isRunning())
        showComparison();
    QMainWindow::changeEvent(event);
}

} // namespace axiscope
