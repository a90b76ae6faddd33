#pragma once

#include "views/canvas/pan_cache.h"
#include "views/canvas/scene_painter.h"

#include <QVariantAnimation>
#include <QWidget>

class QRubberBand;

namespace axiscope {

class Minimap;

/// Shows a scene: pan, zoom and select, by mouse and by keyboard. An animation only delays what is seen; positions
/// and the selection are final at once.
class GraphView : public QWidget {
    Q_OBJECT

public:
    explicit GraphView(QWidget* parent = nullptr);

    /// With `keepPlace`, the selected card, or else the one in the middle, stays where it is on the screen.
    void setScene(std::shared_ptr<const Scene> scene, bool keepPlace);
    const std::shared_ptr<const Scene>& scene() const { return scene_; }

    void select(std::optional<size_t> card);
    std::optional<size_t> selected() const { return highlights_.selected; }
    const Highlights& highlights() const { return highlights_; }
    const std::map<size_t, Highlights::Mark>& marks() const { return highlights_.marks; }
    void changeHighlights(const std::function<void(Highlights&)>& change);

    /// Moves to the card unless it is already in sight.
    void reveal(size_t card);
    /// Shows an earlier scene, with `oldCard` where `card` is, and lets it fade into the present one.
    void fadeFrom(const Scene& old, const Highlights& marks, size_t oldCard, size_t card);
    bool isAnimating() const { return glide_.state() != QAbstractAnimation::Stopped || !ghost_.isNull(); }

    double zoom() const { return zoom_; }
    void zoomBy(double factor) { zoomAbout(area().center(), factor); }
    /// As `zoomBy`, for the user's own zooming, which may reveal the next level.
    void zoomByHand(double factor) { zoomByHand(area().center(), factor); }
    /// Zooms about the selected card if that is in sight, or else about the start of the graph if that is.
    void zoomTo(double zoom);
    void fitAll();
    void showStart();
    /// Shows the whole graph, enlarged if it is small. If that would be too small to read, it centres on the selected
    /// card.
    void showAsMuchAsFits();
    /// Pans so that a point of the scene is at a point of the widget.
    void place(const QPointF& scenePoint, const QPointF& widgetPoint) { panTo(widgetPoint - scenePoint * zoom_); }
    void centreOn(const QPointF& scenePoint) { place(scenePoint, area().center()); }
    QPointF toWidget(const QPointF& scenePoint) const { return scenePoint * zoom_ + offset_; }
    QPointF toScene(const QPointF& widgetPoint) const { return (widgetPoint - offset_) / zoom_; }
    /// The selected card if it is in sight, or else the one nearest the middle.
    std::optional<size_t> cardInFocus() const;
    std::optional<size_t> middleCard() const;
    void setMinimapWanted(bool wanted);

Q_SIGNALS:
    void selectionChanged();
    void cardActivated(size_t card);
    /// The caption of an open group was clicked.
    void captionClicked(size_t group);
    /// A wire or a stub was clicked, and `card` is at its far end.
    void jumpRequested(size_t card);
    void leaveRequested();
    void backRequested();
    void forwardRequested();
    void zoomChanged(double zoom);
    void zoomedByHand(const QPointF& widgetPoint, bool isCloser);
    void moved();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    // In graph_view_input.cpp.
    bool event(QEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    enum class Drag : uint8_t { None, Pressed, Panning, Choosing };

    /// The part of the widget that the minimap leaves to the graph.
    QRectF area() const;
    QRectF seen() const { return {toScene({}), area().size() / zoom_}; }
    void zoomByHand(const QPointF& widgetPoint, double factor);
    QPointF onPixels(const QPointF& offset) const;
    void panTo(const QPointF& offset);
    void zoomAbout(const QPointF& widgetPoint, double factor);
    double zoomToFit(double largest = Theme::magnification()) const;
    void showWhole(double largest);
    void keepPlaceOf(const Scene& old, std::optional<size_t> focus);
    void refresh();
    void stopAnimating();
    void placeMinimap();

    void choose(const std::vector<size_t>& cards, bool toggles);
    void click(const QPointF& scenePoint, Qt::KeyboardModifiers modifiers);
    /// Where a click on a wire or a stub at this point would lead.
    std::optional<size_t> farEndAt(const QPointF& scenePoint) const;
    QString tipAt(const QPointF& scenePoint) const;
    void moveSelection(const QPointF& direction, bool extends);

    std::shared_ptr<const Scene> scene_;
    ScenePainter painter_;
    Highlights highlights_;
    PanCache cache_;
    Minimap* minimap_;
    bool wantsMinimap_ = true;
    /// Until the view is moved, it follows the size of the widget.
    bool isAtStart_ = false;
    /// Until the view is moved, a picture that was shown whole stays so, at no more than this zoom.
    std::optional<double> wholeUpTo_;
    double zoom_ = 1;
    QPointF offset_;
    /// How far what is seen lags behind `offset_`.
    QVariantAnimation glide_;
    QVariantAnimation fade_;
    QPixmap ghost_;
    Drag drag_ = Drag::None;
    QPointF lastMouse_;
    QRubberBand* band_;
};

/// What a card says, as lines of text.
QString textOf(const Diagram::Card& card);

} // namespace axiscope
