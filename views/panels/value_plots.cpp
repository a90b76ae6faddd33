#include "views/panels/value_plots.h"

#include "core/ops/kernels/strided.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

namespace axiscope {
namespace {

constexpr int64_t mostSamples = 512;
constexpr int64_t mostTableLines = 1'000'000;
/// The shade of zero, with as many shades below it as above. The one that is left over is not finite.
constexpr int zeroShade = 127;
constexpr uchar notFiniteShade = 255;

} // namespace

std::vector<uchar> shades::of(const Tensor& values, const Statistics& statistics)
{
    const double largest = std::max(-statistics.minimum, statistics.maximum);
    std::vector<uchar> bytes(static_cast<size_t>(values.count()));
    std::ranges::transform(values.read<double>(), bytes.begin(), [&](double value) {
        if (!std::isfinite(value))
            return notFiniteShade;
        return static_cast<uchar>(zeroShade + (largest > 0 ? std::lround(zeroShade * (value / largest)) : 0));
    });
    return bytes;
}

QList<QRgb> shades::colours(const Theme& theme)
{
    QList<QRgb> table;
    for (int shade = 0; shade < notFiniteShade; ++shade) {
        const double value = static_cast<double>(shade - zeroShade) / zeroShade;
        table << mix(theme.raised, theme.signColour(value), std::abs(value)).rgb();
    }
    return table << qRgb(255, 196, 0);
}

QImage shades::image(uchar* bytes, QSize size, const QList<QRgb>& colours)
{
    QImage image(bytes, size.width(), size.height(), size.width(), QImage::Format_Indexed8);
    image.setColorTable(colours);
    return image;
}

Tensor Plane::samples(int64_t side, int64_t count, int64_t stride) const
{
    if (rows * columns * count == 0)
        return {};
    const int64_t rowStep = (rows - 1) / side + 1;
    const int64_t columnStep = (columns - 1) / side + 1;
    return kernels::extract(tensor, {offset, {stride, rowStride * rowStep, columnStride * columnStep}},
                            {count, (rows - 1) / rowStep + 1, (columns - 1) / columnStep + 1})
        .as<double>();
}

Tensor Plane::cell(int64_t row, int64_t column) const
{
    return kernels::extract(tensor, {offset + row * rowStride + column * columnStride, {}}, {});
}

QString Plane::textAt(int64_t row, int64_t column) const
{
    const Tensor value = cell(row, column);
    if (isFloat(value.type()))
        return QString::number(value.reals()[0], 'g', 6);
    return value.type() == ElementType::UInt64 ? QString::number(value.read<uint64_t>()[0])
                                               : QString::number(value.integers()[0]);
}

Histogram::Histogram()
{
    setFixedHeight(78);
    setAccessibleName(tr("Histogram"));
}

void Histogram::setStatistics(const Statistics& statistics, const std::optional<std::pair<double, double>>& range)
{
    statistics_ = statistics;
    range_ = range;
    update();
}

void Histogram::paintEvent(QPaintEvent* /*event*/)
{
    if (statistics_.histogram.empty())
        return;
    const Theme theme = Theme::of(this);
    QPainter painter(this);
    painter.setFont(Theme::font(11));
    const QRectF plot = QRectF(rect()).adjusted(0, 2, 0, -17);
    const double lowest = std::min(statistics_.minimum, range_ ? range_->first : HUGE_VAL);
    const double highest = std::max(statistics_.maximum, range_ ? range_->second : -HUGE_VAL);
    const auto placeOf = [&](double value, double otherwise) {
        return plot.width() * (highest > lowest ? (value - lowest) / (highest - lowest) : otherwise);
    };
    double x = std::min(placeOf(statistics_.minimum, 0), plot.width() - 1);
    const double step = (placeOf(statistics_.maximum, 1) - x) / static_cast<double>(statistics_.histogram.size());
    const auto tallest = static_cast<double>(std::ranges::max(statistics_.histogram));
    for (const int64_t count : statistics_.histogram) {
        const double height = count == 0 ? 0 : std::max(1.5, plot.height() * static_cast<double>(count) / tallest);
        const double width = std::max(std::round(x + step) - std::round(x) - 1, 1.0);
        const double middle = std::lerp(lowest, highest, (x + step / 2) / plot.width());
        painter.fillRect(QRectF(std::round(x), plot.bottom() - height, width, height),
                         theme.tint(theme.signColour(middle), 0.7));
        x += step;
    }
    painter.fillRect(QRectF(0, plot.bottom(), width(), 1), theme.border);
    if (range_) {
        const QRectF span(QPointF(placeOf(range_->first, 0), 0),
                          QPointF(placeOf(range_->second, 1) - 1, plot.bottom()));
        painter.setPen(QPen(theme.warning, 1, Qt::DashLine));
        painter.drawPolyline(QPolygonF{span.bottomLeft(), span.topLeft(), span.topRight(), span.bottomRight()});
        painter.drawText(rect(), Qt::AlignHCenter | Qt::AlignBottom, tr("quantized range"));
    }
    painter.setPen(theme.muted);
    painter.drawText(rect(), Qt::AlignLeft | Qt::AlignBottom, QString::number(lowest + 0.0, 'g', 4));
    painter.drawText(rect(), Qt::AlignRight | Qt::AlignBottom, QString::number(highest + 0.0, 'g', 4));
}

HeatMap::HeatMap()
{
    setMinimumHeight(150);
    setMouseTracking(true);
    setAccessibleName(tr("Heat map"));
}

void HeatMap::setPlane(const Plane& plane, const Statistics& statistics)
{
    plane_ = plane;
    const Tensor samples = plane.samples(mostSamples);
    shades_ = samples.isPresent() ? shades::of(samples, statistics) : std::vector<uchar>();
    if (samples.isPresent())
        sampled_ = {static_cast<int>(samples.dims()[2]), static_cast<int>(samples.dims()[1])};
    update();
}

QRectF HeatMap::area() const
{
    constexpr double largestCell = 44;
    constexpr double thinnest = 24;
    const QSizeF cells(static_cast<double>(plane_.columns), static_cast<double>(plane_.rows));
    const QSizeF size = (cells * std::min({width() / cells.width(), height() / cells.height(), largestCell}))
                            .expandedTo({thinnest, thinnest});
    return {QPointF((width() - size.width()) / 2, 0), size};
}

void HeatMap::paintEvent(QPaintEvent* /*event*/)
{
    if (shades_.empty())
        return;
    const Theme theme = Theme::of(this);
    QPainter painter(this);
    painter.drawImage(area(), shades::image(shades_.data(), sampled_, shades::colours(theme)));
    painter.setPen(theme.border);
    painter.drawRect(area().adjusted(0, 0, -1, -1));
}

void HeatMap::mouseMoveEvent(QMouseEvent* event)
{
    if (shades_.empty() || !area().contains(event->position()))
        return QToolTip::hideText();
    const auto indexOf = [](double fraction, int64_t count) {
        return std::min(static_cast<int64_t>(fraction * static_cast<double>(count)), count - 1);
    };
    const int64_t row = indexOf((event->position().y() - area().top()) / area().height(), plane_.rows);
    const int64_t column = indexOf((event->position().x() - area().left()) / area().width(), plane_.columns);
    QToolTip::showText(event->globalPosition().toPoint(),
                       QString("[%1, %2]  %3").arg(row).arg(column).arg(plane_.textAt(row, column)), this);
}

void PlaneModel::setPlane(const Plane& plane)
{
    beginResetModel();
    plane_ = plane;
    endResetModel();
}

int PlaneModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(std::min(plane_.rows, mostTableLines));
}

int PlaneModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : static_cast<int>(std::min(plane_.columns, mostTableLines));
}

QVariant PlaneModel::data(const QModelIndex& index, int role) const
{
    if (role == Qt::TextAlignmentRole)
        return QVariant::fromValue(Qt::AlignRight | Qt::AlignVCenter);
    return role == Qt::DisplayRole ? plane_.textAt(index.row(), index.column()) : QVariant();
}

QVariant PlaneModel::headerData(int section, Qt::Orientation /*orientation*/, int role) const
{
    return role == Qt::DisplayRole ? section : QVariant();
}

} // namespace axiscope
