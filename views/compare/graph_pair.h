#pragma once

#include "views/compare/layer_agreement.h"

#include <QSplitter>

namespace axiscope {

class Canvas;
class SlotView;

/// The two slots of a comparison side by side, with their graphs coloured by how they agree. Selecting or scrolling in
/// one graph moves the other.
class GraphPair : public QSplitter {
    Q_OBJECT

public:
    explicit GraphPair(QWidget* parent = nullptr);

    /// 0 is A, and 1 is B.
    SlotView& slot(size_t side) const { return *panes_.at(side).view; }
    /// The one that the user last touched, or else B's.
    Canvas& leadingCanvas() const;
    /// Without a comparison, no node has a colour.
    void showComparison(std::shared_ptr<const compare::Comparison> comparison,
                        const std::vector<LayerAgreement>& layers);
    /// Either may be none.
    void select(NodeId inA, NodeId inB);
    void setLinked(bool isLinked) { isLinked_ = isLinked; }

Q_SIGNALS:
    /// The user has selected a node in one graph, and the other is none; or `select` has chosen both.
    void selected(axiscope::NodeId inA, axiscope::NodeId inB);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Pane {
        SlotView* view = nullptr;
        /// From this model's nodes to the other's.
        std::map<NodeId, NodeId> partners;
        /// A selection that is waiting for a layout. When it arrives, the other side must not answer it.
        NodeId requested = NodeId::None;
        NodeId selected = NodeId::None;

        /// The partner of this node, or of the next one that has any.
        NodeId partnerNear(NodeId node) const;
    };

    void followSelection(size_t side);
    /// Where each canvas has chosen another level for its own model, both show blocks.
    void settleOnOneLevel(size_t side);
    void request(Pane& pane, NodeId node);

    std::array<Pane, 2> panes_;
    std::shared_ptr<const compare::Comparison> comparison_;
    bool isLinked_ = true;
    /// The side that the user last touched. Only it moves the other, or the two would chase each other.
    Pane* leader_ = nullptr;
};

} // namespace axiscope
