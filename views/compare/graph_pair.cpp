#include "views/compare/graph_pair.h"

#include "core/compare/twins/twins.h"
#include "views/canvas/canvas.h"
#include "views/compare/slot_view.h"
#include "views/theme.h"

#include <QEvent>

namespace axiscope {

NodeId GraphPair::Pane::partnerNear(NodeId node) const
{
    if (partners.empty() || node == NodeId::None)
        return NodeId::None;
    const auto next = partners.lower_bound(node);
    return (next == partners.end() ? std::prev(next) : next)->second;
}

GraphPair::GraphPair(QWidget* parent)
    : QSplitter(parent),
      panes_{Pane{new SlotView("A", tr("The original"))}, Pane{new SlotView("B", tr("Its conversion"))}}
{
    setObjectName("places");
    setChildrenCollapsible(false);
    setHandleWidth(1);
    for (size_t side = 0; side < panes_.size(); ++side) {
        Canvas* canvas = &slot(side).canvas();
        addWidget(&slot(side));
        canvas->view()->installEventFilter(this);
        connect(canvas, &Canvas::selectionChanged, this, [this, side] { followSelection(side); });
        connect(canvas, &Canvas::sceneChanged, this, [this, side] { settleOnOneLevel(side); });
        connect(canvas, &Canvas::levelChanged, this, [this, side, canvas] {
            Canvas& other = slot(1 - side).canvas();
            if (isLinked_ && !canvas->isLayingOut() && other.level() != canvas->level())
                other.setLevel(canvas->level());
        });
        connect(canvas, &Canvas::viewMoved, this, [this, side, canvas] {
            const bool leads = isLinked_ && leader_ == &panes_[side];
            if (const NodeId partner = leads ? panes_[side].partnerNear(canvas->middleNode()) : NodeId::None;
                partner != NodeId::None)
                slot(1 - side).canvas().centreOnNode(partner);
        });
    }
    setSizes({10'000, 10'000});
    setFocusProxy(&slot(1).canvas());
}

Canvas& GraphPair::leadingCanvas() const
{
    return (leader_ != nullptr ? *leader_ : panes_[1]).view->canvas();
}

void GraphPair::followSelection(size_t side)
{
    Pane& pane = panes_[side];
    const NodeId node = pane.view->canvas().selection().node;
    // A new layout selects the same node again.
    const bool isNew = std::exchange(pane.selected, node) != node;
    if (node == NodeId::None)
        return;
    if (std::exchange(pane.requested, NodeId::None) != NodeId::None)
        return pane.view->canvas().centreOnNode(node);
    if (!isNew)
        return;
    const NodeId inA = side == 0 ? node : NodeId::None;
    const NodeId inB = side == 1 ? node : NodeId::None;
    if (isLinked_ && comparison_ != nullptr) {
        const NodeId twin = counterpartIn(*comparison_, twinsOf(*comparison_, inA, inB), inA, inB);
        twin != NodeId::None ? request(panes_[1 - side], twin) : slot(1 - side).canvas().view()->select(std::nullopt);
    }
    Q_EMIT selected(inA, inB);
}

void GraphPair::settleOnOneLevel(size_t side)
{
    const Canvas& own = slot(side).canvas();
    const Canvas& other = slot(1 - side).canvas();
    const bool differ = other.view()->scene() && other.level() != own.level();
    if (!differ || own.viewing().level || other.viewing().level || other.isLayingOut())
        return;
    Pane& closer = panes_[own.level() == Level::Blocks ? 1 - side : side];
    Canvas& canvas = closer.view->canvas();
    closer.requested = closer.requested == NodeId::None ? canvas.selection().node : closer.requested;
    canvas.setLevel(Level::Blocks);
    if (closer.requested != NodeId::None)
        canvas.goToOrigin(closer.requested);
}

void GraphPair::request(Pane& pane, NodeId node)
{
    Canvas& canvas = pane.view->canvas();
    if (node == NodeId::None)
        return;
    if (canvas.selection().node != node || canvas.isLayingOut()) {
        pane.requested = node;
        canvas.goToOrigin(node);
    }
    canvas.centreOnNode(node);
}

bool GraphPair::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::MouseButtonPress || event->type() == QEvent::Wheel ||
        event->type() == QEvent::KeyPress) {
        leader_ = &panes_[watched == slot(0).canvas().view() ? 0 : 1];
        leader_->requested = NodeId::None;
    }
    return QSplitter::eventFilter(watched, event);
}

void GraphPair::select(NodeId inA, NodeId inB)
{
    leader_ = nullptr;
    request(panes_[0], inA != NodeId::None ? inA : panes_[1].partnerNear(inB));
    request(panes_[1], inB != NodeId::None ? inB : panes_[0].partnerNear(inA));
    Q_EMIT selected(inA, inB);
}

void GraphPair::showComparison(std::shared_ptr<const compare::Comparison> comparison,
                               const std::vector<LayerAgreement>& layers)
{
    comparison_ = std::move(comparison);
    for (size_t side = 0; side < panes_.size(); ++side) {
        const std::map<NodeId, LayerAgreement> agreements = agreementsOfSide(layers, side);
        panes_[side].partners.clear();
        for (const auto& [node, layer] : agreements) {
            if (const NodeId partner = side == 0 ? layer.inB : layer.inA; partner != NodeId::None)
                panes_[side].partners[node] = partner;
        }
        slot(side).canvas().setTints(tintsOf(agreements, Theme::of(this)));
    }
}

} // namespace axiscope
