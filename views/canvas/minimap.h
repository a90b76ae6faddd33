#pragma once

#include "views/canvas/scene_painter.h"

#include <QPixmap>
#include <QWidget>

namespace axiscope {

/// The whole scene, stretched into a strip along the edge of the view, with the part that is in sight.
class Minimap : public QWidget {
    Q_OBJECT

public:
    explicit Minimap(QWidget* parent);

    /// Call it again when the highlights change. They must outlive the widget's painting.
    void setScene(std::shared_ptr<const Scene> scene, const Highlights* highlights);
    void setSeen(const QRectF& area);

Q_SIGNALS:
    void pointChosen(const QPointF& scenePoint);

protected:
    void changeEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* /*event*/) override {}

private:
    QTransform fromScene() const;
    void paintPicture(const Theme& theme);

    std::shared_ptr<const Scene> scene_;
    const Highlights* highlights_ = nullptr;
    ScenePainter painter_;
    QPixmap picture_;
    QRectF seen_;
};

} // namespace axiscope
