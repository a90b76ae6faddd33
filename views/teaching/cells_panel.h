#pragma once

#include "core/model/snapshot.h"
#include "core/run/trace.h"
#include "views/teaching/cell_drawing.h"

#include <QWidget>

namespace axiscope {

class Job;

/// Draws every value that goes into a small node and comes out of it.
class CellsPanel : public QWidget {
    Q_OBJECT

public:
    explicit CellsPanel(QWidget* parent = nullptr);

    /// False if the node's variables are too large to draw. `trace` may be null. Nothing is told about the `concealed`.
    bool showNode(const ModelSnapshot& snapshot, NodeId id, const std::shared_ptr<const Trace>& trace,
                  const std::set<VariableId>& concealed);
    /// Empty until the values are there.
    const std::optional<NodeCells>& cells() const { return cells_; }

protected:
    void showEvent(QShowEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    void load();

    Job* loading_;
    /// Empty if there is nothing more to read.
    std::function<NodeCells(const Progress&)> read_;
    std::optional<NodeCells> cells_;
    QString hint_;
    /// As it was last painted.
    CellDrawing drawing_;
    QTransform transform_;
    std::optional<int64_t> marked_;
};

} // namespace axiscope
