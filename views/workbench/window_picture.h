#pragma once

#include "views/workbench/figure.h"

#include <QTimer>
#include <QWidget>

class QSpinBox;

namespace axiscope {

/// A window over its cells, which follows the mouse and the arrow keys, with a border to drag and a number to type for
/// each side of its padding.
class WindowPicture : public QWidget {
    Q_OBJECT

public:
    explicit WindowPicture(QWidget* parent = nullptr);

    /// With `isSameNode`, the spot stays where it can.
    void setContent(FigureContent content, bool isEditable, bool isSameNode);
    /// These need a content.
    const Figure& figure() const { return *figure_; }
    const Spot& spot() const { return spot_; }
    QPoint toWidget(const QPointF& inFigure) const { return (origin_ + inFigure * scale_).toPoint(); }

    /// A large picture fills the room that it is given. Otherwise its height follows its width.
    void setLarge(bool isLarge);
    void setPlaying(bool plays);
    /// Moves the window to its next position, or back.
    void step(bool isForward);
    void cancelDrag() { endDrag(false); }

Q_SIGNALS:
    void paddingDragged(const axiscope::Dims& before, const axiscope::Dims& after);
    /// A drag ended where it began, or with Escape.
    void dragCancelled();
    void paddingChosen(const axiscope::Dims& before, const axiscope::Dims& after);
    void stoppedPlaying();

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void leaveEvent(QEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool event(QEvent* event) override;

private:
    /// Before and after.
    using Sides = std::array<Dims, 2>;
    struct Drag {
        Figure::Hold hold;
        /// On the screen, since the panel may scroll.
        QPointF start;
        Sides original;
        Sides present;
    };

    double fontScale() const;
    QPointF toFigure(const QPointF& point) const { return (point - origin_) / scale_; }
    /// A large picture has plain numbers in their place until the user comes to it.
    bool showsBoxes() const;
    const DrawnWindow& drawn() const { return figure_->content.window; }
    /// The scale at which a large picture has the most cells, and then the largest.
    double bestScale(FigureContent content) const;
    void layOut(FigureContent content);
    void showAmounts();
    void placeBoxes();
    void rebuildBoxes();
    std::optional<Grip> gripAt(const QPointF& point) const;
    /// Only a click chooses a plane, or opens a gap.
    void pointAt(const QPointF& point, bool isClick);
    void moveTo(const Spot& spot);
    void dragTo(const QPointF& onScreen);
    void endDrag(bool keeps);

    std::optional<Figure> figure_;
    bool isLarge_ = false;
    double scale_ = 1;
    QPointF origin_;
    Spot spot_;
    bool isEditable_ = false;
    std::optional<Grip> hovered_;
    std::optional<Drag> drag_;
    QTimer player_;
    std::vector<std::string> boxedNames_;
    /// Before and after, for each axis.
    std::vector<std::array<QSpinBox*, 2>> boxes_;
};

} // namespace axiscope
