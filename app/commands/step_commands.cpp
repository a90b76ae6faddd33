#include "app/commands/step_commands.h"

#include "app/panels/command_list.h"
#include "app/panels/panels.h"
#include "core/model/counterparts.h"
#include "views/canvas/canvas.h"
#include "views/convert/change_panels.h"
#include "views/convert/steps_list.h"
#include "views/convert/steps_panel.h"
#include "views/icons.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QMenu>
#include <QPushButton>

namespace axiscope {
namespace {

constexpr int playMilliseconds = 900;

} // namespace

StepCommands::StepCommands(Document& document, Canvas& canvas, Panels& panels, QWidget* target, QObject* parent)
    : QObject(parent),
      document_(document),
      canvas_(canvas),
      panels_(panels),
      steps_(new StepsPanel(target)),
      list_(&steps_->list()),
      changes_{new BeforeAfterPanel(list_->steps()), new TextDiffPanel(list_->steps())},
      notice_(new QFrame),
      noticeText_(plainLabel()),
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
    connect(&document, &Document::checksChanged, this, [this] { list_->steps().setChecks(document_.checks()); });
    connect(&document, &Document::opened, this, [this] { setPlaying(false); });
    connect(&document, &Document::failed, this, [this] { setPlaying(false); });
    connect(&canvas, &Canvas::selectionChanged, this, &StepCommands::advise);
    connect(&canvas, &Canvas::sceneChanged, this, &StepCommands::advise);
    connect(advising_, &Job::failed, &document, &Document::failed);
    connect(&panels, &Panels::modeChanged, this, [this] {
        setPlaying(false);
        showNotice();
    });
    connectPanel();
    buildNotice();
}

void StepCommands::buildNotice()
{
    notice_->setProperty("role", "notice");
    noticeText_->setObjectName("stepNotice");
    auto* back = new QPushButton(tr("Back to the Source"));
    back->setObjectName("backToSource");
    back->setProperty("role", "secondary");
    connect(back, &QPushButton::clicked, this, &StepCommands::goToSource);
    auto* row = new QHBoxLayout(notice_);
    row->setContentsMargins(14, 5, 10, 5);
    noticeText_->setWordWrap(false);
    row->addWidget(noticeText_);
    row->addSpacing(8);
    row->addWidget(back);
    row->addStretch();
    notice_->hide();
}

void StepCommands::showNotice()
{
    const Cursor& cursor = document_.cursor();
    notice_->setVisible(panels_.mode() == WorkMode::Inspect && cursor.position > 0);
    if (notice_->isHidden())
        return;
    const History::PassRecord& pass = document_.history()->passes()[cursor.passIn(*document_.history()).value_or(0)];
    noticeText_->setText((cursor.position == pass.end
                              ? tr("This is not the source, but the graph after the pass “%1”.")
                              : tr("This is not the source, but the graph during the pass “%1”."))
                             .arg(qt(pass.title)));
}

void StepCommands::connectPanel()
{
    connect(steps_, &StepsPanel::shown, this, &StepCommands::advise);
    connect(steps_, &StepsPanel::adviceTaken, this, &StepCommands::apply);
    connect(list_, &StepsList::positionChosen, this, [this](size_t position) {
        move([position](const History& history, const Cursor&) {
            return Cursor{std::min(position, history.steps().size()), {}};
        });
    });
    connect(list_, &StepsList::passChosen, this, [this](size_t pass) {
        setPlaying(false);
        leaveInspect();
        document_.moveToPass(document_.pipeline()->entries[pass].id);
    });
    const StepsModel* model = &list_->steps();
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

void StepCommands::addActions(CommandList& commands, QMenu* menu)
{
    addMoves(commands, menu);
    menu->addSeparator();
    commands.add(menu, "beforeAndAfter", tr("Before and &After"), Qt::CTRL | Qt::Key_B,
                 [this] { panels_.raise(changes_[0]->isVisible() ? "text-diff" : "change"); });
    commands.add(menu, "checkSteps", tr("&Check All Steps"), {}, [this] {
        leaveInspect();
        document_.checkSteps();
    });
    QAction* showsIdle = commands.add(menu, "showIdlePasses", tr("Show &Idle Passes"), {}, [this] { leaveInspect(); });
    showsIdle->setCheckable(true);
    steps_->setIdleSwitch(showsIdle);
    menu->addSeparator();
    addPipelineActions(commands, menu);
}

void StepCommands::addMoves(CommandList& commands, QMenu* menu)
{
    using Move = Cursor (*)(const History&, const Cursor&);
    const auto leadsSomewhere = [this](Move way, bool forwards) {
        return [this, way, forwards] {
            return document_.isOpen() &&
                   (document_.history() ? way(*document_.history(), document_.cursor()) != document_.cursor()
                                        : forwards);
        };
    };
    const auto withIcon = [](QAction* action, const char* icon) {
        action->setIcon(iconNamed(icon));
        action->setIconVisibleInMenu(false);
        return action;
    };
    const auto add = [&](const char* name, const QString& text, const char* icon, const QKeySequence& keys, Move way,
                         bool forwards, const std::function<void()>& go = {}) {
        const std::function<void()> usual = [this, way] { move(way); };
        return withIcon(commands.add(menu, name, text, keys, go ? go : usual, leadsSomewhere(way, forwards)), icon);
    };
    steps_->addControls({
        add("toSource", tr("To the S&ource"), "go-first", Qt::CTRL | Qt::Key_F7, moves::toStart, false,
            [this] { goToSource(); }),
        add("backOnePass", tr("Back One &Pass"), "media-seek-backward", Qt::SHIFT | Qt::Key_F7, moves::backOnePass,
            false),
        add("back", tr("&Back One Rewrite"), "go-previous", Qt::Key_F7, moves::back, false,
            [this] { move(oneStep(false)); }),
        add("step", tr("&Step One Rewrite"), "go-next", Qt::Key_F8, moves::forward, true,
            [this] { move(oneStep(true)); }),
        add("finishPass", tr("&Finish the Pass"), "media-seek-forward", Qt::SHIFT | Qt::Key_F8, moves::finishPass,
            true),
        add("toResult", tr("To the &Result"), "go-last", Qt::CTRL | Qt::Key_F8, moves::toEnd, true),
    });
    const auto play = [this] {
        leaveInspect();
        setPlaying(!timer_->isActive());
    };
    play_ = commands.add(menu, "play", tr("P&lay"), Qt::Key_F9, play, leadsSomewhere(moves::forward, true));
    play_->setCheckable(true);
    connect(play_, &QAction::toggled, this, [this](bool isPlaying) {
        play_->setIcon(iconNamed(isPlaying ? "media-playback-pause" : "media-playback-start"));
    });
    steps_->addControls({withIcon(play_, "media-playback-start")});
}

void StepCommands::addPipelineActions(CommandList& commands, QMenu* menu)
{
    const auto shift = [this](int direction) {
        if (const auto from = currentPass(), to = neighbourPass(direction); from && to)
            changeEntry(document_.pipeline()->entries[*from].id,
                        [to](Pipeline& pipeline, size_t index) { pipeline.move(index, *to); });
    };
    const auto skip = [this] { list_->steps().skipCurrent(); };
    list_->addActions({
        commands.add(menu, "skipRewrite", tr("S&kip This Rewrite"), Qt::CTRL | Qt::Key_K, skip,
                     [this] { return currentPass() && !document_.cursor().pass; }),
        commands.add(
            menu, "movePassUp", tr("Run This Pass &Earlier"), Qt::CTRL | Qt::SHIFT | Qt::Key_Up, [shift] { shift(-1); },
            [this] { return neighbourPass(-1).has_value(); }),
        commands.add(
            menu, "movePassDown", tr("Run This Pass La&ter"), Qt::CTRL | Qt::SHIFT | Qt::Key_Down,
            [shift] { shift(1); }, [this] { return neighbourPass(1).has_value(); }),
        commands.add(menu, "restorePasses", tr("Restore the &Usual Passes"), {},
                     [this] { document_.restorePipeline(); }),
    });
}

std::optional<size_t> StepCommands::currentPass() const
{
    const auto pass = document_.history() ? document_.cursor().passIn(*document_.history()) : std::nullopt;
    return pass && document_.pipeline()->isChosen(*pass) ? pass : std::nullopt;
}

std::optional<size_t> StepCommands::neighbourPass(int direction) const
{
    std::optional<size_t> reached;
    const auto current = currentPass();
    for (size_t pass = current.value_or(0) + direction; current && document_.pipeline()->isChosen(pass);
         pass += direction) {
        reached = pass;
        if (list_->isListed(pass))
            break;
    }
    return reached;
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
    leaveInspect();
    document_.move(move);
}

void StepCommands::goToSource()
{
    setPlaying(false);
    document_.move(moves::toStart);
}

Document::Move StepCommands::oneStep(bool forwards) const
{
    std::set<size_t> closed;
    for (size_t pass = 0; pass < document_.pipeline()->fixed; ++pass) {
        if (!list_->isOpened(pass))
            closed.insert(pass);
    }
    return [closed, forwards](const History& history, const Cursor& from) {
        const auto closedPassAt = [&](const Cursor& cursor) {
            const auto pass = Cursor{cursor.position, {}}.passIn(history);
            return pass && closed.contains(*pass) ? pass : std::nullopt;
        };
        const auto left = closedPassAt(from);
        const Cursor next = forwards ? moves::forward(history, from)
                            : left   ? Cursor{history.passes()[*left].begin, {}}
                                     : moves::back(history, from);
        const auto entered = closedPassAt(next);
        return entered ? Cursor{history.passes()[*entered].end, entered} : next;
    };
}

void StepCommands::leaveInspect()
{
    if (panels_.mode() == WorkMode::Inspect)
        panels_.setMode(WorkMode::Convert);
}

void StepCommands::changeEntry(size_t id, const std::function<void(Pipeline&, size_t index)>& change)
{
    setPlaying(false);
    leaveInspect();
    document_.changePipeline([&](Pipeline& pipeline) {
        if (const auto index = pipeline.indexOf(id))
            change(pipeline, *index);
    });
}

void StepCommands::showHistory()
{
    const Analysis& analysis = document_.analysis();
    list_->setContents({analysis.model, analysis.source.nodeCount(), document_.pipeline(), document_.history(),
                        document_.usualPasses()});
    list_->setPlace(document_.cursor());
    list_->steps().setChecks(document_.checks());
}

void StepCommands::showSnapshot()
{
    list_->setPlace(document_.cursor());
    showNotice();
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
    document_.move(oneStep(true));
}

} // namespace axiscope
