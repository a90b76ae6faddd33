#pragma once

#include "views/convert/code_panel.h"

namespace axiscope {

/// Each buffer as a box: from the step that writes it to the last that reads it, at its place in the arena.
class MemoryPlot : public QWidget {
    Q_OBJECT

public:
    MemoryPlot();
    /// The plan must last until the next call.
    void setPlan(const code::Plan* plan);
    void select(const std::vector<NodeId>& nodes);
    QRectF boxOf(const code::Buffer& buffer) const;

Q_SIGNALS:
    void nodeChosen(axiscope::NodeId node);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;

private:
    QRectF area() const;
    double xOf(double time) const;
    double yOf(int64_t bytes) const;
    double times() const;
    const code::Buffer* bufferAt(const QPointF& point) const;
    QString nameOf(const code::Buffer& buffer) const;
    void paintScales(QPainter& painter) const;
    void paintBuffer(QPainter& painter, const code::Buffer& buffer, bool isSelected) const;

    const code::Plan* plan_ = nullptr;
    std::vector<NodeId> selected_;
    /// The stretch of time that is in sight.
    double first_ = 0;
    double span_ = 1;
};

/// Shows how exported code shares its memory between buffers.
class MemoryPanel : public GeneratedPanel {
    Q_OBJECT

public:
    MemoryPanel();
    void select(const std::vector<NodeId>& nodes) override { plot_->select(nodes); }

private:
    explicit MemoryPanel(MemoryPlot* plot);
    void refresh() override;

    MemoryPlot* plot_;
};

} // namespace axiscope
