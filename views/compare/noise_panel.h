#pragma once

#include "core/compare/comparison.h"

#include <QWidget>

class QTreeWidget;

namespace axiscope {

class PictureView;

/// The noise that rounding adds at each layer, as a table that sorts and as a chart along the layers.
class NoisePanel : public QWidget {
    Q_OBJECT

public:
    explicit NoisePanel(QWidget* parent = nullptr);

    /// The caller gives it a place, and so owns it.
    QWidget* chart() const;
    /// The comparison must have figures on noise.
    void showComparison(std::shared_ptr<const compare::Comparison> comparison);
    /// Marks the layer at this node of B, if there is one.
    void follow(NodeId inB);

Q_SIGNALS:
    /// Nodes of the files, either of which may be none.
    void nodesChosen(axiscope::NodeId inA, axiscope::NodeId inB);

private:
    class Row;

    std::optional<size_t> currentLayer() const;
    void showChart();

    std::shared_ptr<const compare::Comparison> comparison_;
    /// In the layers' sequence. The table owns them.
    std::vector<Row*> rows_;
    QTreeWidget* table_;
    PictureView* chart_;
};

} // namespace axiscope
