#include "views/compare/graph_pair.h"

#include "core/support/text.h"
#include "views/canvas/canvas.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QEvent>
#include <QLabel>

namespace axiscope {

NodeId GraphPair::Pane::partnerNear(NodeId node) const
{
    if (partners.empty() || node == NodeId::None)
        return NodeId::None;
    const auto next = partners.lower_bound(node);
    return (next == partners.end() ? std::prev(next) : next)->second;
}

GraphPair::GraphPair(QWidget* parent) : QSplitter(parent)
{
    setChildrenCollapsible(false);
    setHandleWidth(1);
    build(a_, b_, "canvasA");
    build(b_, a_, "canvasB");
    setSizes({10'000, 10'000});
}

void GraphPair::build(Pane& pane, Pane& other, const char* name)
{
    pane.frame = new QWidget;
    pane.title = plainLabel();
    pane.title->setFont(Theme::font(13, QFont::DemiBold));
    pane.title->setContentsMargins(12, 6, 12, 6);
    pane.canvas = new Canvas;
    pane.canvas->setObjectName(name);
    auto* layout = new QVBoxLayout(pane.frame);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(pane.title);
    layout->addWidget(pane.canvas, 1);
    addWidget(pane.frame);
    pane.canvas->view()->installEventFilter(this);

    connect(pane.canvas, &Canvas::selectionChanged, this, [this, &pane, &other] {
        const NodeId node = pane.canvas->selection().node;
        if (node == NodeId::None)
            return;
        if (std::exchange(pane.requested, NodeId::None) != NodeId::None)
            pane.canvas->centreOnNode(node);
        else if (isLinked_ && leader_ != &other)
            request(other, pane.partnerNear(node));
        if (&pane == &b_)
            Q_EMIT selectedInB(node);
    });
    connect(pane.canvas, &Canvas::sceneChanged, this, [&pane, &other] {
        // Where each has chosen a level for its own model, both show blocks.
        const bool differ = other.canvas->view()->scene() && other.canvas->level() != pane.canvas->level();
        if (!differ || pane.canvas->viewing().level || other.canvas->viewing().level || other.canvas->isLayingOut())
            return;
        Pane& closer = pane.canvas->level() == Level::Blocks ? other : pane;
        closer.requested = closer.requested == NodeId::None ? closer.canvas->selection().node : closer.requested;
        closer.canvas->setLevel(Level::Blocks);
        if (closer.requested != NodeId::None)
            closer.canvas->goToOrigin(closer.requested);
    });
    connect(pane.canvas, &Canvas::levelChanged, this, [this, &pane, &other] {
        if (isLinked_ && !pane.canvas->isLayingOut() && other.canvas->level() != pane.canvas->level())
            other.canvas->setLevel(pane.canvas->level());
    });
    connect(pane.canvas, &Canvas::viewMoved, this, [this, &pane, &other] {
        const NodeId partner =
            isLinked_ && leader_ == &pane ? pane.partnerNear(pane.canvas->middleNode()) : NodeId::None;
        if (partner != NodeId::None)
            other.canvas->centreOnNode(partner);
    });
}

void GraphPair::request(Pane& pane, NodeId node)
{
    if (node == NodeId::None || pane.analysis == nullptr)
        return;
    if (pane.canvas->selection().node != node) {
        pane.requested = node;
        pane.canvas->goToOrigin(node);
    }
    pane.canvas->centreOnNode(node);
}

bool GraphPair::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::MouseButtonPress || event->type() == QEvent::Wheel ||
        event->type() == QEvent::KeyPress) {
        leader_ = watched == a_.canvas->view() ? &a_ : &b_;
        leader_->requested = NodeId::None;
    }
    return QSplitter::eventFilter(watched, event);
}

void GraphPair::select(NodeId inA, NodeId inB)
{
    leader_ = nullptr;
    request(a_, inA != NodeId::None ? inA : b_.partnerNear(inB));
    request(b_, inB != NodeId::None ? inB : a_.partnerNear(inA));
}

void GraphPair::showModels(const std::shared_ptr<const Analysis>& a, const std::shared_ptr<const Analysis>& b)
{
    for (const auto& [pane, analysis, letter] : {std::tuple(&a_, a, "A"), {&b_, b, "B"}}) {
        pane->frame->setVisible(analysis != nullptr);
        if (std::exchange(pane->analysis, analysis) == analysis || analysis == nullptr)
            continue;
        const Model& model = *analysis->model;
        const Path path = model.path.has_filename() ? model.path : model.path.parent_path();
        pane->title->setText(qt(fmt::format("{}   {}  ·  {}, {}", letter, printable(utf8(path.filename())),
                                            model.format.name, counted(analysis->source.nodeCount(), "node"))));
        pane->canvas->showSnapshot(ModelSnapshot(analysis), {}, false);
    }
}

void GraphPair::showComparison(const compare::Comparison& comparison)
{
    const Theme theme = Theme::of(this);
    std::unordered_map<NodeId, QColor> tintsOfA;
    std::unordered_map<NodeId, QColor> tintsOfB;
    a_.partners.clear();
    b_.partners.clear();
    const auto pair = [&](NodeId inA, NodeId inB, const QColor& colour) {
        tintsOfA[inA] = tintsOfB[inB] = colour;
        if (inA != NodeId::None && inB != NodeId::None) {
            a_.partners[inA] = inB;
            b_.partners[inB] = inA;
        }
    };
    for (const compare::VariableMatch& match : comparison.matches) {
        // A faulty reshape is matched with the node before it in A, which is no echo of it.
        if (std::ranges::count(comparison.differences, match.nodeB, &compare::Difference::nodeB) == 0)
            pair(match.nodeA, match.nodeB, match.agreesAsGiven() ? theme.success : theme.warning);
    }
    for (const compare::Difference& difference : comparison.differences)
        pair(difference.nodeA, difference.nodeB, theme.error);
    tintsOfA.erase(NodeId::None);
    tintsOfB.erase(NodeId::None);
    a_.canvas->setTints(tintsOfA);
    b_.canvas->setTints(tintsOfB);
}

} // namespace axiscope
