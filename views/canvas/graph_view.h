#pragma once

#include "views/canvas/scene_painter.h"

#include <QPixmap>
#include <QWidget>

namespace axiscope {

/// Shows a scene: pan, zoom and select, by mouse and by keyboard.
class GraphView : public QWidget {
    Q_OBJECT

public:
    explicit GraphView(QWidget* parent = nullptr);

    /// With `keepPlace`, the selected card, or else the one in the middle, stays where it is on the screen.
    void setScene(std::shared_ptr<const Scene> scene, bool keepPlace);
    const std::shared_ptr<const Scene>& scene() const { return scene_; }

    void select(std::optional<size_t> card);
    std::optional<size_t> selected() const { return highlights_.selected; }
    void setMarks(std::map<size_t, Highlights::Mark> marks);
    const std::map<size_t, Highlights::Mark>& marks() const { return highlights_.marks; }
    /// Pans to the card unless it is already in sight.
    void reveal(size_t card);

    double zoom() const { return zoom_; }
    void zoomBy(double factor) { zoomAbout(QRectF(rect()).center(), factor); }
    void fitAll();
    QPointF toWidget(const QPointF& scenePoint) const { return scenePoint * zoom_ + offset_; }

Q_SIGNALS:
    void selectionChanged();
    void cardActivated(size_t card);
    void leaveRequested();
    void zoomChanged(double zoom);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    enum class Drag : uint8_t { None, Pressed, Panning, Minimap };

    QPointF toScene(const QPointF& widgetPoint) const { return (widgetPoint - offset_) / zoom_; }
    void panTo(const QPointF& offset);
    void centreOn(const QPointF& scenePoint) { panTo(QRectF(rect()).center() - scenePoint * zoom_); }
    void zoomAbout(const QPointF& widgetPoint, double factor);
    double zoomToFit() const;
    void showStart();
    std::optional<size_t> middleCard() const;
    void moveSelection(int key);
    /// Empty while the whole scene is in sight.
    QRectF minimapRect() const;
    void paintMinimap(QPainter& painter, const Theme& theme);

    std::shared_ptr<const Scene> scene_;
    ScenePainter painter_;
    Highlights highlights_;
    QPixmap minimap_;
    double zoom_ = 1;
    QPointF offset_;
    Drag drag_ = Drag::None;
    QPointF lastMouse_;
};

/// The card of `to` that stands for a card of `from`, another scene of the same model.
std::optional<size_t> counterpart(const Scene& from, size_t card, const Scene& to);

} // namespace axiscope
