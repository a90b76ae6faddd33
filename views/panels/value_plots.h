#pragma once

#include "core/run/statistics.h"
#include "views/theme.h"

#include <QAbstractTableModel>
#include <QWidget>

namespace axiscope {

/// Two axes of a tensor, with the others fixed. It reads the tensor in place.
struct Plane {
    Tensor tensor;
    int64_t offset = 0;
    int64_t rows = 0;
    int64_t columns = 0;
    int64_t rowStride = 0;
    int64_t columnStride = 0;

    /// At most `side` evenly spaced rows and columns of this plane and of those that follow it, each `stride` further:
    /// `count`×rows×columns doubles. Absent for an empty plane.
    Tensor samples(int64_t side, int64_t count = 1, int64_t stride = 0) const;
    Tensor cell(int64_t row, int64_t column) const;
    QString textAt(int64_t row, int64_t column) const;
};

/// Values as shades, on a scale from the negative of a tensor's largest magnitude to that magnitude.
namespace shades {

/// One byte for each of `values`, which are doubles.
std::vector<uchar> of(const Tensor& values, const Statistics& statistics);
/// The colour of each shade: `Theme::signColour` by magnitude, and yellow for NaN and infinity.
QList<QRgb> colours(const Theme& theme);
/// It reads `bytes` in place.
QImage image(uchar* bytes, QSize size, const QList<QRgb>& colours);

} // namespace shades

/// Draws the distribution of a tensor's values.
class Histogram : public QWidget {
public:
    Histogram();
    /// `range` is what a quantized tensor can hold. It is drawn over the bars.
    void setStatistics(const Statistics& statistics, const std::optional<std::pair<double, double>>& range = {});

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    Statistics statistics_;
    std::optional<std::pair<double, double>> range_;
};

/// Draws a `Plane` in `shades`.
class HeatMap : public QWidget {
public:
    HeatMap();
    void setPlane(const Plane& plane, const Statistics& statistics);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QRectF area() const;

    Plane plane_;
    /// At most a few hundred evenly spaced rows and columns of the plane.
    std::vector<uchar> shades_;
    QSize sampled_;
};

/// The numbers of a `Plane`, for a table view.
class PlaneModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;
    void setPlane(const Plane& plane);

    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& parent) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    Plane plane_;
};

} // namespace axiscope
