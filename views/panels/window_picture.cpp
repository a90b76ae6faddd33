#include "views/panels/window_picture.h"

#include "views/theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace axiscope {
namespace {

/// At each end of an axis whose middle is left out.
constexpr int64_t fewestKeptCells = 5;
constexpr int64_t mostKeptCells = 14;
constexpr double smallestCellWithMark = 11;
constexpr double largestCell = 26;
constexpr int64_t exampleExtent = 8;

/// A window that doesn't fit still has its padding drawn; an extent that is no number is drawn by example.
ResolvedAxis drawableAxis(const PlacedWindow& placed, size_t axis)
{
    if (const auto& resolved = placed.resolved[axis])
        return *resolved;
    const int64_t extent = placed.input[axis].isNumber() ? placed.input[axis].number() : exampleExtent;
    try {
        return placed.transposed ? placed.window.resolveTransposed(axis, extent, placed.extra[axis], {})
                                 : placed.window.resolve(axis, extent);
    } catch (const Diagnostic&) {
        return {placed.window.axes[axis], extent, 0, 0};
    }
}

} // namespace

WindowPicture::Strip::Strip(const ResolvedAxis& resolved) : axis(resolved), shown(resolved.output - 1)
{
    const int64_t first = -std::max<int64_t>(axis.before, 0);
    const int64_t end = axis.input + std::max<int64_t>(axis.after + axis.overhang, 0);
    // Each end shows its padding, some of the input, and the whole of the window there.
    const int64_t head = std::clamp(std::max(2 - first, axis.span()), fewestKeptCells, mostKeptCells);
    const int64_t tail =
        std::clamp(end - std::min(axis.input - 2, axis.position(shown, 0)), fewestKeptCells, mostKeptCells);
    for (int64_t position = first; position < end; ++position) {
        if (position == first + head && position + 2 < end - tail) {
            positions.emplace_back();
            position = end - tail;
        }
        positions.emplace_back(position);
    }
}

WindowPicture::Cell WindowPicture::Strip::cellAt(size_t index) const
{
    const auto position = positions[index];
    if (!position)
        return Cell::Gap;
    if (*position < 0 || *position >= axis.input)
        return *position >= axis.input + axis.after ? Cell::Overhang : Cell::Padding;
    const int64_t padded = *position + axis.before;
    // Only the windows that start within one span before the cell can reach it.
    constexpr int64_t mostTried = 4096;
    const int64_t last = std::min(padded / axis.stride, axis.output - 1);
    for (int64_t cell = last; padded >= 0 && cell >= 0 && padded - cell * axis.stride < axis.span(); --cell) {
        if ((padded - cell * axis.stride) % axis.dilation == 0 || last - cell > mostTried)
            return Cell::Read;
    }
    return Cell::Unread;
}

bool WindowPicture::Strip::isUnderWindow(size_t index) const
{
    // The gap stands for all the cells between its neighbours.
    const int64_t first = positions[index] ? *positions[index] : positions[index - 1].value() + 1;
    const int64_t last = positions[index] ? first : positions[index + 1].value() - 1;
    return shown >= 0 && last >= axis.position(shown, 0) && first <= axis.position(shown, axis.size - 1);
}

bool WindowPicture::Strip::isTap(size_t index) const
{
    return positions[index] && isUnderWindow(index) &&
           (*positions[index] - axis.position(shown, 0)) % axis.dilation == 0;
}

WindowPicture::WindowPicture(QWidget* parent) : QWidget(parent)
{
    setMouseTracking(true);
    setMinimumWidth(130);
    QSizePolicy policy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
    setAccessibleName(tr("The window over its input"));
}

void WindowPicture::setWindow(const PlacedWindow& placed, const QString& paddingMark)
{
    rank_ = placed.window.rank();
    transposed_ = placed.transposed;
    paddingMark_ = paddingMark;
    isExample_ = !std::ranges::all_of(placed.input, &Extent::isNumber);
    strips_ = {rank_ > 1 ? Strip(drawableAxis(placed, rank_ - 2)) : Strip(), Strip(drawableAxis(placed, rank_ - 1))};
    updateGeometry();
    update();
    Q_EMIT captionChanged();
}

QString WindowPicture::caption() const
{
    if (strips_[0].shown < 0 || strips_[1].shown < 0)
        return tr("The window doesn't fit.");
    const QString cell =
        rank_ > 1 ? QString("(%1, %2)").arg(strips_[0].shown).arg(strips_[1].shown) : QString::number(strips_[1].shown);
    QStringList sentences{(transposed_ ? tr("Input cell %1 adds to the marked cells of the output.")
                                       : tr("Output cell %1 reads the marked cells."))
                              .arg(cell)};
    const auto has = [&](Cell kind) {
        return std::ranges::any_of(strips_, [&](const Strip& strip) {
            return std::ranges::any_of(sequence(0, strip.positions.size()),
                                       [&](size_t i) { return strip.cellAt(i) == kind; });
        });
    };
    if (has(Cell::Unread))
        sentences << (transposed_ ? tr("Hollow cells get nothing.") : tr("Hollow cells are never read."));
    if (has(Cell::Overhang))
        sentences << tr("Hatched cells come from rounding up, and never count.");
    if (isExample_)
        sentences << tr("Open extents are drawn as %1.").arg(exampleExtent);
    return sentences.join(' ');
}

double WindowPicture::cellSize(int width) const
{
    return std::floor(
        std::min(largestCell, (width - 4.0) / static_cast<double>(std::max({strips_[0].positions.size(),
                                                                            strips_[1].positions.size(), size_t{1}}))));
}

int WindowPicture::heightForWidth(int width) const
{
    return static_cast<int>(cellSize(width) * static_cast<double>(strips_[0].positions.size())) + 4;
}

QPointF WindowPicture::corner() const
{
    const auto margin = [&](int room, const Strip& strip) {
        return std::floor((room - cellSize(width()) * static_cast<double>(strip.positions.size())) / 2);
    };
    return {margin(width(), strips_[1]), margin(height(), strips_[0])};
}

void WindowPicture::paintEvent(QPaintEvent* /*event*/)
{
    const Theme theme = Theme::of(this);
    const double size = cellSize(width());
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(Theme::font(size < 20 ? 8 : 10));
    QRectF window;
    for (size_t row = 0; row < strips_[0].positions.size(); ++row) {
        for (size_t column = 0; column < strips_[1].positions.size(); ++column) {
            const QRectF whole(corner() + QPointF(static_cast<double>(column), static_cast<double>(row)) * size,
                               QSizeF(size, size));
            const QRectF cell = whole.adjusted(1, 1, -1, -1);
            const Cell kind = std::max(strips_[0].cellAt(row), strips_[1].cellAt(column));
            const bool isTap = strips_[0].isTap(row) && strips_[1].isTap(column);
            if (strips_[0].isUnderWindow(row) && strips_[1].isUnderWindow(column))
                window |= whole;
            painter.setPen(Qt::NoPen);
            painter.setBrush(theme.tint(theme.accent, isTap ? 0.42 : 0.15));
            if (kind == Cell::Gap) {
                painter.setBrush(theme.wire);
                painter.drawEllipse(cell.center(), 1.2, 1.2);
                continue;
            }
            if (kind != Cell::Read) {
                painter.setPen(QPen(kind == Cell::Unread ? theme.wire : mix(theme.warning, theme.surface, 0.4), 1,
                                    kind == Cell::Unread ? Qt::SolidLine : Qt::DotLine));
                painter.setBrush(
                    kind == Cell::Overhang
                        ? QBrush(theme.wire, Qt::BDiagPattern)
                        : QBrush(kind == Cell::Unread ? theme.surface : theme.tint(theme.warning, isTap ? 0.3 : 0.07)));
            }
            painter.drawRoundedRect(kind == Cell::Read ? cell : cell.adjusted(0.5, 0.5, -0.5, -0.5), 2, 2);
            painter.setPen(theme.warning);
            if (kind == Cell::Padding && size >= smallestCellWithMark)
                painter.drawText(whole, Qt::AlignCenter, paddingMark_);
        }
    }
    painter.setPen(QPen(theme.accent, 2));
    painter.setBrush(Qt::NoBrush);
    if (!window.isEmpty())
        painter.drawRoundedRect(window, 3, 3);
}

void WindowPicture::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF place = (event->position() - corner()) / cellSize(width());
    for (const auto& [strip, coordinate] : {std::pair(strips_.data(), place.y()), {&strips_[1], place.x()}}) {
        const auto last = static_cast<double>(strip->positions.size()) - 1;
        const auto position =
            last < 0 ? std::nullopt : strip->positions[static_cast<size_t>(std::clamp(coordinate, 0.0, last))];
        if (position && strip->axis.output > 0)
            strip->shown = std::clamp<int64_t>(
                (*position + strip->axis.before - strip->axis.span() / 2 + strip->axis.stride / 2) / strip->axis.stride,
                0, strip->axis.output - 1);
    }
    update();
    Q_EMIT captionChanged();
}

} // namespace axiscope
