#pragma once

#include "views/panels/value_plots.h"

#include <QAbstractScrollArea>

namespace axiscope {

class Job;

/// Draws all filters of a weight, or all channels of an activation, as small heat maps on the scale of the whole
/// tensor.
class ContactSheet : public QAbstractScrollArea {
    Q_OBJECT

public:
    /// The planes along one axis of a tensor.
    struct Tiles {
        Plane first;
        int64_t count = 0;
        int64_t stride = 0;
        QString axis;
    };

    ContactSheet();

    /// Shades them in the background, unless they are shown already. Call `clear` before those of another tensor.
    void setTiles(const Tiles& tiles, const Statistics& statistics);
    void clear();
    /// Outlines a tile, and scrolls to it.
    void setChosen(int tile);
    /// In the viewport.
    QRect placeOf(int tile) const;

Q_SIGNALS:
    void picked(int tile);
    void failed(const QString& message);

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    /// Tile after tile, each of `size` samples.
    struct Shaded {
        std::vector<uchar> bytes;
        QSize size;
        int count = 0;
    };

    void arrange();
    std::optional<int> tileAt(QPoint point) const;

    Job* shading_;
    Tiles tiles_;
    Shaded shaded_;
    int chosen_ = 0;
    int columns_ = 1;
    /// A tile with the gap after it.
    QSize pitch_{1, 1};
};

} // namespace axiscope
