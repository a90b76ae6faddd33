#include "app/commands/step_commands.h"

#include "app/commands/command_list.h"
#include "app/tab/panels.h"
#include "core/model/counterparts.h"
#include "views/canvas/canvas.h"
#include "views/panels/change_panels.h"
#include "views/panels/steps_panel.h"
#include "views/qt_text.h"

#include <QMenu>
#include <QToolBar>

namespace axiscope {
namespace {

constexpr int playMilliseconds = 900;

} // namespace

StepCommands::StepCommands(Document& document, Canvas& canvas, Panels& panels, QObject* parent)
    : QObject(parent),
      document_(document),
      canvas_(canvas),
      panels_(panels),
      steps_(new StepsPanel),
      changes_{new BeforeAfterPanel, new TextDiffPanel},
      advising_(new Job(tr("Trying the rules"), this)),
      timer_(new QTimer(this))
{
    panels.add("steps", tr("Steps"), steps_, PanelPlace::Left);
    panels.add("change", tr("Before and after"), changes_[0], PanelPlace::Below);
    panels.add("text-diff", tr("Text diff"), changes_[1], PanelPlace::Below);
    timer_->setObjectName("playTimer");
    timer_->setInterval(playMilliseconds);
    connect(timer_, &QTimer::timeout, this, &StepCommands::playOn);
    connect(&document, &Document::historyChanged, this, &StepCommands::showHistory);
    connect(&document, &Document::snapshotChanged, this, &StepCommands::showSnapshot);
    connect(&document, &Document::checksChanged, this, [this] { steps_->setChecks(document_.checks()); });
    connect(&document, &Document::opened, this, [this] { setPlaying(false); });
    connect(&document, &Document::failed, this, [this] { setPlaying(false); });
    connect(&canvas, &Canvas::selectionChanged, this, &StepCommands::advise);
    connect(&canvas, &Canvas::sceneChanged, this, &StepCommands::advise);
    connect(advising_, &Job::failed, &document, &Document::failed);
    connectPanel();
}

void StepCommands::connectPanel()
{
    connect(steps_, &StepsPanel::shown, this, &StepCommands::advise);
    connect(steps_, &StepsPanel::adviceTaken, this, &StepCommands::apply);
    connect(steps_, &StepsPanel::positionChosen, this, [this](size_t position) {
        move([position](const History& history, const Cursor&) {
            return Cursor{std::min(position, history.steps().size()), {}};
        });
    });
    connect(steps_, &StepsPanel::passChosen, this, [this](size_t pass) {
        setPlaying(false);
        document_.moveToPass(document_.pipeline()->entries[pass].id);
    });
    const StepsModel* model = &steps_->model();
    connect(model, &StepsModel::passSwitched, this, [this](size_t id, bool isEnabled) {
        changeEntry(id, [&](Pipeline& pipeline, size_t index) { pipeline.entries[index].isEnabled = isEnabled; });
    });
    connect(model, &StepsModel::passMoved, this, [this](size_t id, size_t to) {
        changeEntry(id, [&](Pipeline& pipeline, size_t index) { pipeline.move(index, to); });
    });
    connect(model, &StepsModel::rewriteSkipped, this, [this](size_t id, const Site& site, const QString& title) {
        changeEntry(
            id, [&](Pipeline& pipeline, size_t index) { pipeline.entries[index].skipped[site] = title.toStdString(); });
    });
    connect(model, &StepsModel::rewriteRestored, this, [this](size_t id, const Site& site) {
        changeEntry(id, [&](Pipeline& pipeline, size_t index) { pipeline.entries[index].skipped.erase(site); });
    });
}

void StepCommands::addBelowSteps(QWidget* row)
{
    steps_->addBelowList(row);
}

void StepCommands::addActions(CommandList& commands, QMenu* menu)
{
    auto* bar = new QToolBar;
    steps_->addBelowList(bar);
    addMoves(commands, menu, bar);
    menu->addSeparator();
    commands.add(menu, "beforeAndAfter", tr("Before and &After"), Qt::CTRL | Qt::Key_B,
                 [this] { panels_.raise(changes_[0]->isVisible() ? "text-diff" : "change"); });
    commands.add(menu, "checkSteps", tr("&Check All Steps"), {}, [this] { document_.checkSteps(); });
    menu->addSeparator();
    addPipelineActions(commands, menu);
}

void StepCommands::addMoves(CommandList& commands, QMenu* menu, QToolBar* bar)
{
    using Move = Cursor (*)(const History&, const Cursor&);
    const auto leadsSomewhere = [this](Move way, bool forwards) {
        return [this, way, forwards] {
            return document_.isOpen() &&
                   (document_.history() ? way(*document_.history(), document_.cursor()) != document_.cursor()
                                        : forwards);
        };
    };
    const auto add = [&](const char* name, const QString& text, const QString& label, const QKeySequence& keys,
                         Move way, bool forwards) {
        QAction* action =
            commands.add(menu, name, text, keys, [this, way] { move(way); }, leadsSomewhere(way, forwards));
        if (label.isEmpty())
            return;
        action->setIconText(label);
        bar->addAction(action);
    };
    add("toSource", tr("To the S&ource"), {}, Qt::CTRL | Qt::Key_F7, moves::toStart, false);
    add("backOnePass", tr("Back One &Pass"), tr("« Pass"), Qt::SHIFT | Qt::Key_F7, moves::backOnePass, false);
    add("back", tr("&Back One Rewrite"), tr("‹ Back"), Qt::Key_F7, moves::back, false);
    add("step", tr("&Step One Rewrite"), tr("Step ›"), Qt::Key_F8, moves::forward, true);
    add("finishPass", tr("&Finish the Pass"), tr("Finish Pass »"), Qt::SHIFT | Qt::Key_F8, moves::finishPass, true);
    add("toResult", tr("To the &Result"), {}, Qt::CTRL | Qt::Key_F8, moves::toEnd, true);
    play_ = commands.add(
        menu, "play", tr("P&lay"), Qt::Key_F9, [this] { setPlaying(!timer_->isActive()); },
        leadsSomewhere(moves::forward, true));
    play_->setCheckable(true);
    bar->addAction(play_);
}

void StepCommands::addPipelineActions(CommandList& commands, QMenu* menu)
{
    const auto shift = [this](int by) {
        changeEntry(document_.pipeline()->entries[currentPass().value()].id,
                    [by](Pipeline& pipeline, size_t index) { pipeline.move(index, index + by); });
    };
    const auto skip = [this] { steps_->model().skipCurrent(); };
    steps_->addListActions({
        commands.add(menu, "skipRewrite", tr("S&kip This Rewrite"), Qt::CTRL | Qt::Key_K, skip,
                     [this] { return currentPass() && !document_.cursor().pass; }),
        commands.add(
            menu, "movePassUp", tr("Run This Pass &Earlier"), Qt::CTRL | Qt::SHIFT | Qt::Key_Up, [shift] { shift(-1); },
            [this] { return currentPass() && *currentPass() > document_.pipeline()->fixed; }),
        commands.add(
            menu, "movePassDown", tr("Run This Pass La&ter"), Qt::CTRL | Qt::SHIFT | Qt::Key_Down,
            [shift] { shift(1); },
            [this] { return currentPass() && document_.pipeline()->isChosen(*currentPass() + 1); }),
        commands.add(menu, "restorePasses", tr("Restore the &Usual Passes"), {},
                     [this] { document_.restorePipeline(); }),
    });
}

std::optional<size_t> StepCommands::currentPass() const
{
    const auto pass = document_.history() ? document_.cursor().passIn(*document_.history()) : std::nullopt;
    return pass && document_.pipeline()->isChosen(*pass) ? pass : std::nullopt;
}

size_t StepCommands::passBeforeAdvice() const
{
    const Pipeline& pipeline = *document_.pipeline();
    const auto pass = document_.history() ? document_.cursor().passIn(*document_.history()) : std::nullopt;
    return std::clamp(pass.value_or(0), pipeline.fixed - 1, pipeline.entries.size() - pipeline.preparing - 1);
}

void StepCommands::move(const Document::Move& move)
{
    setPlaying(false);
    if (panels_.mode() == WorkMode::Inspect)
        panels_.setMode(WorkMode::Convert);
    document_.move(move);
}

void StepCommands::changeEntry(size_t id, const std::function<void(Pipeline&, size_t index)>& change)
{
    setPlaying(false);
    document_.changePipeline([&](Pipeline& pipeline) {
        if (const auto index = pipeline.indexOf(id))
            change(pipeline, *index);
    });
}

void StepCommands::showHistory()
{
    const Analysis& analysis = document_.analysis();
    steps_->setContents({tr("Source: %1").arg(qt(analysis.model->format.title)), analysis.source.nodeCount(),
                         document_.pipeline(), document_.history()});
    steps_->setCursor(document_.cursor());
    steps_->setChecks(document_.checks());
}

void StepCommands::showSnapshot()
{
    steps_->setCursor(document_.cursor());
    for (ChangePanel* panel : changes_)
        panel->showChange(document_.sharedAnalysis(), document_.history(), document_.cursor());
}

void StepCommands::advise()
{
    const ModelSnapshot snapshot = canvas_.shownSnapshot();
    const Node* selected = snapshot.isEmpty() ? nullptr : snapshot.graph().find(canvas_.selection().node);
    advising_->cancel();
    if (selected == nullptr || !steps_->isVisible() || &snapshot.analysis() != &document_.analysis())
        return steps_->showAdvice({}, {});
    const Graph graph =
        document_.history() ? document_.history()->passes()[passBeforeAdvice()].result : document_.analysis().canonical;
    const auto work = [node = *selected, graph, passes = document_.toolbox().allPasses()](const Progress& progress) {
        constexpr size_t mostAdvised = 4;
        std::vector<NodeId> heirs = counterpartsOf(node, graph);
        heirs.resize(std::min(heirs.size(), mostAdvised));
        return adviseOn(graph, heirs, passes, progress);
    };
    advising_->start(work, [this, subject = qt(labelOf(*selected))](const std::vector<Advice>& advice) {
        steps_->showAdvice(subject, advice);
    });
}

void StepCommands::apply(const Advice& advice)
{
    Pipeline::Entry entry{advice.pass, true, advice.site};
    entry.pass.title = tr("Once: %1").arg(qt(entry.pass.title)).toStdString();
    size_t added = 0;
    changeEntry(document_.pipeline()->entries[passBeforeAdvice()].id,
                [&](Pipeline& pipeline, size_t index) { added = pipeline.insert(index + 1, entry); });
    document_.moveToPass(added);
    document_.move([](const History&, const Cursor& end) { return Cursor{end.position, {}}; });
}

void StepCommands::setPlaying(bool isPlaying)
{
    if (play_ != nullptr)
        play_->setChecked(isPlaying);
    hasPlayed_ = false;
    if (!isPlaying)
        return timer_->stop();
    timer_->start();
    playOn();
}

void StepCommands::playOn()
{
    if (document_.isUpdating() || canvas_.layoutJob().isRunning())
        return;
    const auto& history = document_.history();
    const size_t position = document_.cursor().position;
    if (hasPlayed_ && !history) // The recording was cancelled.
        return setPlaying(false);
    if (hasPlayed_ && position > history->loweredAt()) {
        const size_t index = position - 1 - history->loweredAt();
        if (index >= document_.checks().size())
            return;
        if (document_.checks()[index].changesResults) {
            Q_EMIT document_.noticed(
                tr("The play stopped here, since this step changes the results. Skip it with Ctrl+K."));
            return setPlaying(false);
        }
    }
    if (history && position == history->steps().size())
        return setPlaying(false);
    hasPlayed_ = true;
    document_.move(moves::forward);
}

} // namespace axiscope
