#pragma once

#include "core/model/cost_sizes.h"
#include "views/canvas/canvas.h"

namespace axiscope {

class Document;

/// What a tab's panels describe: the document's snapshot and run, and the canvas' selection. While a lesson asks for a
/// shape, all of these come without it, so panels subscribe here rather than to the document.
class ShownModel : public QObject {
    Q_OBJECT

public:
    ShownModel(Document& document, Canvas& canvas, QObject* parent);

    Document& document() const { return document_; }
    Canvas& canvas() const { return canvas_; }
    /// The canvas may still show an earlier one, and its selection refers to that.
    const ModelSnapshot& snapshot() const { return snapshot_; }
    /// The sizes at which costs are stated. They are found in the background, and are empty until then.
    const CostSizes& sizes() const { return sizes_; }
    bool isSizing() const;
    Cost totalCost() const;

    /// Hides the shapes from this node of the file on. With none, it shows them again.
    void hideShapesFrom(NodeId node);
    bool isConcealing() const { return hidden_ != NodeId::None; }
    const std::set<VariableId>& concealed() const { return concealed_; }

Q_SIGNALS:
    /// `moved` tells a step from an edit.
    void snapshotChanged(bool moved);
    /// The selection, or how it is to be described.
    void selectionChanged();
    void traceChanged();
    void sizesChanged();

private:
    void showSnapshot(bool moved);
    void showTrace();
    void findSizes();

    Document& document_;
    Canvas& canvas_;
    Job* sizing_;
    ModelSnapshot snapshot_;
    std::weak_ptr<const Analysis> sized_;
    CostSizes sizes_;
    NodeId hidden_ = NodeId::None;
    std::set<VariableId> concealed_;
};

} // namespace axiscope
