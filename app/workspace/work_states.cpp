#include "app/workspace/work_states.h"

#include "app/document/document.h"
#include "app/panels/panels.h"
#include "core/workspace/work_state.h"
#include "views/canvas/canvas.h"
#include "views/panels/window_panel.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QAction>

namespace axiscope {

WorkStates::WorkStates(Document& document, Canvas& canvas, Panels& panels, QObject* parent)
    : QObject(parent), document_(document), canvas_(canvas), panels_(panels)
{
    connect(&document, &Document::idle, this, &WorkStates::continueRestoring, Qt::QueuedConnection);
    connect(&canvas.layoutJob(), &Job::ended, this, &WorkStates::continueRestoring, Qt::QueuedConnection);
}

const Graph& WorkStates::fileGraph() const
{
    return document_.analysis().model->graph;
}

NodeId WorkStates::nodeNamed(const std::string& reference) const
{
    try {
        return nodeOf(fileGraph(), reference);
    } catch (const Diagnostic&) {
        return NodeId::None;
    }
}

WorkState WorkStates::present() const
{
    WorkState state{.edits = namedEdits(fileGraph(), document_.edits()), .runs = document_.trace() != nullptr};
    state.passes = namedPasses(fileGraph(), *document_.pipeline(), document_.toolbox());
    state.backend = document_.pipeline()->backend;
    if (document_.history())
        state.step = namedStep(*document_.history(), document_.cursor());
    const ModelSnapshot shown = canvas_.shownSnapshot();
    const Node* selected = shown.isEmpty() ? nullptr : shown.graph().find(canvas_.selection().node);
    state.view = {referenceTo(fileGraph(), selected != nullptr ? NodePlace::of(*selected).origin : NodeId::None),
                  referenceTo(fileGraph(), canvas_.middleNode()),
                  std::max(std::round(canvas_.view()->zoom() / Theme::magnification() * 1000), 1.0) / 1000,
                  canvas_.viewing().flow == Flow::Horizontal};
    if (selected != nullptr && selected->origin != std::vector{selected->id})
        state.view.part = selected->op.name();
    state.view.mode = workModeNames[static_cast<size_t>(panels_.mode())];
    state.view.level = levelNames[static_cast<size_t>(canvas_.level())];
    const bool hasParts = picture_ != nullptr && panels_.mode() == WorkMode::Learn;
    for (const QString& id : panels_.inFront() + (hasParts ? picture_->parts() : QStringList()))
        state.view.panels.push_back(id.toStdString());
    return state;
}

void WorkStates::restore(const WorkState& state)
{
    const bool isUnderWay = document_.isUpdating();
    try {
        const std::vector<Edit> edits = editsOf(fileGraph(), state.edits);
        const Pipeline pipeline = pipelineOf(*document_.analysis().model, state, document_.toolbox());
        if (edits != document_.edits()) {
            // The workspace has these edits, so closing would lose nothing new.
            const bool wasSaved = document_.undoStack().isClean();
            document_.setEdits(edits, tr("the note's edits"));
            if (wasSaved)
                document_.undoStack().setClean();
        }
        if (isUnderWay || state.backend != document_.pipeline()->backend ||
            state.passes != namedPasses(fileGraph(), *document_.pipeline(), document_.toolbox()))
            document_.changePipeline([&](Pipeline& changed) { changed = pipeline; });
    } catch (const Diagnostic& diagnostic) {
        Q_EMIT document_.failed(qt(diagnostic.what()));
        return;
    }
    if (isUnderWay || !state.step.pass.empty() || document_.cursor() != Cursor())
        document_.move([step = state.step](const History& history, const Cursor&) { return cursorOf(history, step); });
    if (state.runs && !document_.trace())
        document_.run(document_.inputChoice());
    restoreView(state.view);
}

void WorkStates::restoreView(const WorkState::View& view)
{
    if (const auto* mode = std::ranges::find(workModeNames, view.mode); mode != workModeNames.end())
        panels_.setMode(static_cast<WorkMode>(mode - workModeNames.begin()));
    QStringList ids;
    for (const std::string& id : view.panels)
        ids << qt(id);
    if (!ids.isEmpty())
        panels_.showOnly(ids);
    if (!ids.isEmpty() && picture_ != nullptr && panels_.mode() == WorkMode::Learn)
        picture_->setParts(ids);
    const auto arrange = [this, view] {
        const Flow flow = view.isHorizontal ? Flow::Horizontal : Flow::Vertical;
        if (flow != canvas_.viewing().flow)
            canvas_.changeViewing([&](Viewing& viewing) { viewing.flow = flow; });
        // Notes speak of single nodes, unless they say otherwise.
        const auto* name = std::ranges::find(
            levelNames, view.level.empty() && panels_.mode() == WorkMode::Learn ? "nodes" : view.level);
        if (const auto level = static_cast<Level>(name - levelNames.begin());
            name != levelNames.end() && level != canvas_.level())
            canvas_.setLevel(level);
    };
    const auto select = [this, view] {
        // Going to a node opens its groups, so the centre is visited even if it is not to be selected.
        const NodeId origin = nodeNamed(view.selected.empty() ? view.centre : view.selected);
        NodePlace place{origin, origin};
        document_.snapshot().graph().forEachNode([&](const Node& node) {
            if (node.op.name() == view.part && NodePlace::of(node).origin == origin)
                place.node = node.id;
        });
        canvas_.goTo(place);
    };
    const auto frame = [this, view] {
        if (view.selected.empty())
            canvas_.view()->select(std::nullopt);
        if (view.zoom)
            canvas_.view()->zoomTo(*view.zoom * Theme::magnification());
        if (!view.centre.empty())
            canvas_.centreOnNode(nodeNamed(view.centre));
        else if (!view.zoom)
            fitGraph();
    };
    remaining_ = {arrange, select};
    later(frame);
}

void WorkStates::goToNode(const std::string& reference)
{
    later([this, reference] { canvas_.goToOrigin(nodeNamed(reference)); });
}

void WorkStates::showAsMuchAsFits()
{
    later([this] { fitGraph(); });
}

void WorkStates::fitGraph()
{
    // Beside a lesson's picture, the graph serves as a map, so it may be small.
    constexpr double smallestMap = 0.55;
    canvas_.view()->fitAll();
    if (panels_.mode() != WorkMode::Learn || canvas_.view()->zoom() < smallestMap ||
        canvas_.view()->zoom() >= Theme::magnification())
        canvas_.view()->showAsMuchAsFits();
}

void WorkStates::raisePanels(const std::vector<std::string>& ids)
{
    for (const std::string& id : ids)
        panels_.raise(qt(id));
}

void WorkStates::later(const std::function<void()>& step)
{
    remaining_.push_back(step);
    QMetaObject::invokeMethod(this, &WorkStates::continueRestoring, Qt::QueuedConnection);
}

void WorkStates::continueRestoring()
{
    while (!remaining_.empty() && !document_.isUpdating() && !canvas_.isLayingOut()) {
        const std::function<void()> next = std::move(remaining_.front());
        remaining_.pop_front();
        next();
    }
}

} // namespace axiscope
