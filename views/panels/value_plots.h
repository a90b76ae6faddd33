#pragma once

#include "core/run/statistics.h"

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

    Tensor cell(int64_t row, int64_t column) const;
    QString textAt(int64_t row, int64_t column) const;
};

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

/// Draws a `Plane` in colours: blue below zero and orange above, on the scale of the whole tensor. NaNs and infinities
/// are magenta.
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
    Tensor samples_;
    double largest_ = 0;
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
