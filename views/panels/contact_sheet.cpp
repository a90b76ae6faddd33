#include "views/panels/contact_sheet.h"

#include "views/work/job.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include <cmath>

namespace axiscope {
namespace {

constexpr int tileGap = 3;
constexpr int sheetMargin = 6;
constexpr int narrowestPitch = 27;
constexpr int widestPitch = 104;
constexpr int64_t mostTiles = 1 << 20;
constexpr int64_t mostTileSamples = 1 << 22;

} // namespace

ContactSheet::ContactSheet() : shading_(new Job(tr("Drawing the grid"), this))
{
    setAccessibleName(tr("Grid"));
    setFrameShape(QFrame::NoFrame);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    // The tiles' size follows from the width, which a bar that comes and goes would change in turn.
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    viewport()->setMouseTracking(true);
    connect(shading_, &Job::failed, this, &ContactSheet::failed);
}

void ContactSheet::setTiles(const Tiles& tiles, const Statistics& statistics)
{
    const auto cellsOf = [](const Tiles& own) {
        const Plane& plane = own.first;
        return std::tuple(own.count, own.stride, plane.offset, plane.rows, plane.columns, plane.rowStride,
                          plane.columnStride);
    };
    if (cellsOf(tiles) == cellsOf(tiles_))
        return;
    clear();
    tiles_ = tiles;
    const auto shade = [tiles, statistics](const Progress& /*progress*/) {
        const int64_t count = std::min(tiles.count, mostTiles);
        const auto side = static_cast<int64_t>(std::sqrt(mostTileSamples / count));
        const Tensor samples = tiles.first.samples(std::min<int64_t>(side, widestPitch), count, tiles.stride);
        return Shaded{shades::of(samples, statistics),
                      {static_cast<int>(samples.dims()[2]), static_cast<int>(samples.dims()[1])},
                      static_cast<int>(count)};
    };
    shading_->start(shade, [this](const Shaded& shaded) {
        shaded_ = shaded;
        arrange();
        setChosen(chosen_);
    });
}

void ContactSheet::clear()
{
    shading_->cancel();
    tiles_ = {};
    shaded_ = {};
    arrange();
}

void ContactSheet::setChosen(int tile)
{
    chosen_ = tile;
    if (const QRect place = placeOf(std::min(tile, shaded_.count));
        place.top() < 0 || place.bottom() > viewport()->height())
        verticalScrollBar()->setValue(verticalScrollBar()->value() + place.center().y() - viewport()->height() / 2);
    viewport()->update();
}

void ContactSheet::arrange()
{
    const QSize room = viewport()->size() - QSize(tileGap, sheetMargin);
    const double aspect =
        shaded_.count == 0
            ? 1
            : std::clamp(static_cast<double>(tiles_.first.rows) / static_cast<double>(tiles_.first.columns), 0.25, 2.0);
    const auto heightWith = [&](int columns) {
        columns_ = columns;
        const int width = std::clamp(room.width() / columns, narrowestPitch, widestPitch);
        pitch_ = {width, qRound((width - tileGap) * aspect) + tileGap};
        return (shaded_.count + columns - 1) / columns * pitch_.height();
    };
    // The largest tiles with which all are in view, or else the smallest.
    int height = heightWith(std::max(room.width() / widestPitch, 1));
    while (height > room.height() && room.width() / (columns_ + 1) >= narrowestPitch)
        height = heightWith(columns_ + 1);
    verticalScrollBar()->setRange(0, std::max(height - room.height(), 0));
    verticalScrollBar()->setPageStep(room.height());
    verticalScrollBar()->setSingleStep(pitch_.height());
    viewport()->update();
}

QRect ContactSheet::placeOf(int tile) const
{
    return {QPoint(tileGap + tile % columns_ * pitch_.width(),
                   sheetMargin + tile / columns_ * pitch_.height() - verticalScrollBar()->value()),
            pitch_ - QSize(tileGap, tileGap)};
}

std::optional<int> ContactSheet::tileAt(QPoint point) const
{
    const QPoint offset = point - placeOf(0).topLeft();
    const int column = offset.x() / pitch_.width();
    const int tile = offset.y() / pitch_.height() * columns_ + column;
    return offset.x() >= 0 && offset.y() >= 0 && column < columns_ && tile < shaded_.count ? std::optional(tile)
                                                                                           : std::nullopt;
}

void ContactSheet::paintEvent(QPaintEvent* /*event*/)
{
    const Theme theme = Theme::of(this);
    const QList<QRgb> colours = shades::colours(theme);
    const auto samples = static_cast<size_t>(shaded_.size.width()) * static_cast<size_t>(shaded_.size.height());
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme.surface);
    painter.setPen(theme.border);
    for (int tile = std::max(verticalScrollBar()->value() - sheetMargin, 0) / pitch_.height() * columns_;
         tile < shaded_.count && placeOf(tile).top() < viewport()->height(); ++tile) {
        painter.drawImage(placeOf(tile), shades::image(&shaded_.bytes[tile * samples], shaded_.size, colours));
        painter.drawRect(placeOf(tile).adjusted(0, 0, -1, -1));
    }
    painter.setPen(QPen(theme.text, 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
    if (chosen_ < shaded_.count)
        painter.drawRect(placeOf(chosen_));
}

void ContactSheet::resizeEvent(QResizeEvent* /*event*/)
{
    arrange();
}

void ContactSheet::mousePressEvent(QMouseEvent* event)
{
    if (const auto tile = tileAt(event->pos()); tile && event->button() == Qt::LeftButton)
        Q_EMIT picked(*tile);
}

void ContactSheet::mouseMoveEvent(QMouseEvent* event)
{
    const auto tile = tileAt(event->pos());
    if (!tile)
        return QToolTip::hideText();
    QToolTip::showText(event->globalPosition().toPoint(),
                       "<nobr>" + tr("%1 of %2 on %3").arg(*tile).arg(tiles_.count).arg(tiles_.axis.toHtmlEscaped()),
                       this);
}

} // namespace axiscope
