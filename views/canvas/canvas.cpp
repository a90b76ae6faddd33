#include "views/canvas/canvas.h"

#include "core/support/text.h"
#include "views/job.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace axiscope {
namespace {

std::optional<size_t> cardWithOrigin(const Scene& scene, NodeId origin)
{
    std::optional<size_t> best;
    for (size_t i = 0; i < scene.diagram.cards.size(); ++i) {
        const Node* node = scene.stage.graph().find(scene.diagram.cards[i].node);
        if (node != nullptr && std::ranges::binary_search(node->origin, origin) &&
            (!best || scene.diagram.cards[i].category > scene.diagram.cards[*best].category))
            best = i;
    }
    return best;
}

/// The nodes by which a step shows, in a graph that no longer has what it removed.
std::vector<std::pair<NodeId, QString>> tracesOf(const StepEffect& effect, const Graph& graph)
{
    std::vector<std::pair<NodeId, QString>> traces;
    for (const NodeId id : effect.added)
        traces.emplace_back(id, Canvas::tr("rewritten"));
    for (const NodeId id : effect.rewired)
        traces.emplace_back(id, Canvas::tr("new input"));
    for (const VariableId folded : effect.folded) {
        for (const NodeId reader : graph.readers(folded))
            traces.emplace_back(reader, Canvas::tr("new constant"));
    }
    for (size_t i = 0;
         i < effect.removed.size() && effect.added.empty() && effect.rewired.empty() && effect.folded.empty(); ++i) {
        for (const VariableId input : effect.removed[i]->inputs) {
            if (const Node* producer = graph.producer(input))
                traces.emplace_back(producer->id, Canvas::tr("reader removed"));
        }
    }
    std::erase_if(traces, [&](const auto& entry) { return graph.find(entry.first) == nullptr; });
    return traces;
}

} // namespace

Canvas::Canvas(QWidget* parent)
    : QWidget(parent), view_(new GraphView), trail_(new QWidget), layout_(new Job(tr("Laying out"), this))
{
    auto* crumbs = new QHBoxLayout(trail_);
    crumbs->setContentsMargins(6, 3, 6, 3);
    crumbs->setSpacing(2);
    trail_->setObjectName("trail");
    trail_->hide();
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(trail_);
    column->addWidget(view_, 1);
    connect(view_, &GraphView::selectionChanged, this, &Canvas::selectionChanged);
    connect(view_, &GraphView::cardActivated, this, &Canvas::enter);
    connect(view_, &GraphView::leaveRequested, this, &Canvas::leave);
}

void Canvas::showStage(const Stage& stage, const StepEffect& effect, bool follow)
{
    if (stage_.isEmpty() || stage_.analysis().model != stage.analysis().model) {
        body_ = BodyId::Main;
        view_->setScene(nullptr, false);
    }
    stage_ = stage;
    effect_ = effect;
    follow_ = follow;
    const auto traces = follow ? tracesOf(effect, stage.graph()) : decltype(tracesOf(effect, stage.graph()))();
    showBody(!traces.empty() ? stage.graph().node(traces.front().first).body
                             : (stage.graph().find(body_) != nullptr ? body_ : BodyId::Main));
}

void Canvas::showBody(BodyId body)
{
    body_ = body;
    layout_->start([stage = stage_, body](const Progress& progress) { return buildScene(stage, body, progress); },
                   [this](const std::shared_ptr<const Scene>& scene) { arrive(scene); });
}

void Canvas::arrive(const std::shared_ptr<const Scene>& scene)
{
    const bool sameBody = view_->scene() && view_->scene()->diagram.body == scene->diagram.body;
    view_->setScene(scene, sameBody);
    updateTrail();
    updateMarks();
    if (const auto card = cardWithOrigin(*scene, std::exchange(wantedOrigin_, NodeId::None))) {
        view_->select(card);
        view_->reveal(*card);
    }
    const auto changed =
        std::ranges::find(view_->marks(), false, [](const auto& entry) { return entry.second.isAlarm; });
    if (std::exchange(follow_, false) && changed != view_->marks().end())
        view_->reveal(changed->first);
}

void Canvas::setTrace(std::shared_ptr<const Trace> trace)
{
    trace_ = std::move(trace);
    if (view_->scene() && !layout_->isRunning())
        updateMarks();
}

void Canvas::updateMarks()
{
    const Scene& scene = *view_->scene();
    const auto traces = tracesOf(effect_, scene.stage.graph());
    const std::map<NodeId, QString> changed(traces.begin(), traces.end());
    std::map<size_t, Highlights::Mark> marks;
    for (size_t card = 0; card < scene.diagram.cards.size() && !changed.empty(); ++card) {
        if (const auto found = changed.find(scene.diagram.cards[card].node); found != changed.end())
            marks[card] = {found->second, false};
    }
    const auto markFirst = [&](VariableId variable, const QString& text) {
        // In an outer graph, the node whose body it happened in is marked.
        const Node* node = trace_->graph.producer(variable);
        while (node != nullptr && node->body != body_)
            node = trace_->graph.find(trace_->graph.body(node->body).owner);
        const auto end = std::ranges::find(scene.diagram.cards, variable, &Diagram::Card::variable);
        if (const auto card = node != nullptr ? cardWithOrigin(scene, node->origin.front()) : std::nullopt)
            marks[*card] = {text, true};
        else if (variable != VariableId::None && end != scene.diagram.cards.end())
            marks[static_cast<size_t>(end - scene.diagram.cards.begin())] = {text, true};
    };
    if (trace_) {
        markFirst(trace_->firstInfinity, tr("first infinity"));
        markFirst(trace_->firstNaN, tr("first NaN"));
    }
    view_->setMarks(std::move(marks));
}

void Canvas::updateTrail()
{
    const Graph& graph = stage_.graph();
    auto* crumbs = static_cast<QHBoxLayout*>(trail_->layout());
    clearLayout(crumbs);
    trail_->setVisible(body_ != BodyId::Main);
    if (body_ == BodyId::Main)
        return;
    const auto addCrumb = [&](BodyId body, const std::string& text) {
        auto* button = new QToolButton;
        button->setText(fontMetrics().elidedText(qt(text), Qt::ElideMiddle, 220).replace('&', "&&"));
        button->setCheckable(true);
        button->setChecked(body == body_);
        connect(button, &QToolButton::clicked, this, [this, body] { showBody(body); });
        crumbs->addWidget(button);
    };
    std::vector<BodyId> path;
    for (const Node* owner = graph.find(graph.body(body_).owner); owner != nullptr;
         owner = graph.find(graph.body(owner->body).owner))
        path.insert(path.begin(), owner->body);
    for (const BodyId outer : path) {
        addCrumb(outer, titleOf(graph, outer));
        crumbs->addWidget(new QLabel("›"));
    }
    const Node& owner = graph.node(graph.body(body_).owner);
    for (const BodyId sibling : owner.bodies)
        addCrumb(sibling,
                 sibling == owner.bodies.front() ? titleOf(graph, sibling) : printable(graph.body(sibling).name));
    crumbs->addStretch();
    trail_->setMinimumWidth(1);
}

void Canvas::enter(size_t card)
{
    const Node* node = view_->scene()->stage.graph().find(view_->scene()->diagram.cards[card].node);
    if (node != nullptr && !node->bodies.empty() && stage_.graph().find(node->bodies.front()) != nullptr)
        showBody(node->bodies.front());
}

void Canvas::leave()
{
    if (const Node* owner = stage_.graph().find(stage_.graph().body(body_).owner))
        goToOrigin(owner->origin.front());
}

void Canvas::goToOrigin(NodeId origin)
{
    const Node* source = stage_.isEmpty() ? nullptr : stage_.analysis().source.find(origin);
    if (source == nullptr || stage_.graph().find(source->body) == nullptr)
        return;
    if (source->body != body_ || layout_->isRunning() || !view_->scene()) {
        wantedOrigin_ = origin;
        showBody(source->body);
    } else if (const auto card = cardWithOrigin(*view_->scene(), origin)) {
        view_->select(card);
        view_->reveal(*card);
    }
}

bool Canvas::findNext(const QString& text)
{
    const size_t count = view_->scene() ? view_->scene()->diagram.cards.size() : 0;
    const std::string sought = lowercase(text.trimmed().toStdString());
    const auto has = [&](const std::string& words) { return lowercase(words).find(sought) != std::string::npos; };
    for (size_t step = 1; step <= count; ++step) {
        const size_t index = (view_->selected().value_or(count - 1) + step) % count;
        const Diagram::Card& card = view_->scene()->diagram.cards[index];
        if (has(card.title) || has(card.name) || std::ranges::any_of(card.outputs, has, &ShapeLabel::toString)) {
            view_->select(index);
            view_->reveal(index);
            return true;
        }
    }
    return false;
}

Selection Canvas::selection() const
{
    const auto card = view_->selected();
    return card ? Selection{view_->scene()->diagram.cards[*card].node, view_->scene()->diagram.cards[*card].variable}
                : Selection();
}

} // namespace axiscope
