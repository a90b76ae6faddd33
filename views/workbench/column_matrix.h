#pragma once

#include "views/canvas/surface.h"
#include "views/theme.h"
#include "views/workbench/figure.h"

namespace axiscope {

/// What im2col gives: a row for each channel and tap, and a column for each stop of the window. Where there are too
/// many columns, it shows the first, the last, and those around the spot's.
class ColumnMatrix {
public:
    /// The board must have a matrix.
    ColumnMatrix(const FigureContent& content, const Board& board, const Spot& spot);

    /// Its rows and its columns.
    static Dims sizeOf(const DrawnWindow& window);
    /// The spot's column.
    QRectF markedColumn() const;
    /// The stop of the column at this place, or of the middle one of a gap.
    Dims stopAt(const QPointF& point) const;
    void paint(Surface& surface, const Theme& theme) const;

private:
    Dims stopOf(int64_t column) const;
    void paintCell(Surface& surface, const Theme& theme, size_t row, size_t column, double range) const;
    /// The cell of the input that is copied here, and its channel.
    std::pair<Dims, ChannelChoice> sourceOf(size_t row, size_t column) const;
    std::optional<double> valueAt(size_t row, size_t column) const;

    const FigureContent& content_;
    Spot spot_;
    Grid grid_;
    int64_t marked_ = 0;
};

} // namespace axiscope
