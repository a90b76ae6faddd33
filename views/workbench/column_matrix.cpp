#include "views/workbench/column_matrix.h"

#include "core/sliding/explanations.h"
#include "views/workbench/cell_painter.h"
#include "views/workbench/lettering.h"

namespace axiscope {
namespace {

/// `room` slots for `count` columns. The middle turns by whole pages, so that it rests while the window slides.
Slots pageAround(int64_t column, int64_t count, int64_t room)
{
    const int64_t page = room - 4;
    if (count <= room || page < 1)
        return shortened(count, room);
    const int64_t start = std::min(2 + std::max<int64_t>(column - 2, 0) / page * page, count - 2 - page);
    Slots slots{{0, 0}, {1, start - 1}};
    for (int64_t each = start; each < start + page; ++each)
        slots.push_back({each, each});
    slots.insert(slots.end(), {{start + page, count - 2}, {count - 1, count - 1}});
    return slots;
}

} // namespace

ColumnMatrix::ColumnMatrix(const FigureContent& content, const Board& board, const Spot& spot)
    : content_(content), spot_(spot), grid_(board.stops)
{
    for (size_t axis = 0; axis < content.window.rank(); ++axis)
        marked_ = marked_ * content.window.axis(axis).output + spot.stop[axis];
    grid_.columns = pageAround(marked_, sizeOf(content.window)[1], std::ssize(grid_.columns));
}

Dims ColumnMatrix::sizeOf(const DrawnWindow& window)
{
    const Extent& channels = window.sliding().inputChannels;
    Dims size{channels.isNumber() ? channels.number() : 0, 1};
    for (size_t axis = 0; axis < window.rank(); ++axis) {
        const Dims factors{window.axis(axis).size, window.axis(axis).output};
        for (size_t i = 0; i < size.size(); ++i)
            size[i] = factors[i] > 0 && size[i] <= INT64_MAX / factors[i] ? size[i] * factors[i] : 0;
    }
    return size;
}

Dims ColumnMatrix::stopOf(int64_t column) const
{
    Dims stop(content_.window.rank());
    for (size_t axis = stop.size(); axis-- > 0; column /= content_.window.axis(axis).output)
        stop[axis] = column % content_.window.axis(axis).output;
    return stop;
}

QRectF ColumnMatrix::markedColumn() const
{
    const auto slot = std::ranges::find_if(grid_.columns, [&](const Slot& each) { return each.holds(marked_); });
    const auto column = static_cast<size_t>(slot - grid_.columns.begin());
    return grid_.cellRect(0, column) | grid_.cellRect(grid_.rows.size() - 1, column);
}

Dims ColumnMatrix::stopAt(const QPointF& point) const
{
    const auto column = static_cast<size_t>((point.x() - grid_.corner.x()) / grid_.cell);
    const Slot slot = grid_.columns[std::min(column, grid_.columns.size() - 1)];
    return stopOf(std::midpoint(slot.first, slot.last));
}

std::pair<Dims, ChannelChoice> ColumnMatrix::sourceOf(size_t row, size_t column) const
{
    Dims position = stopOf(grid_.columns[column].first);
    int64_t rest = grid_.rows[row].first;
    for (size_t i = position.size(); i-- > 0; rest /= content_.window.axis(i).size)
        position[i] = content_.window.axis(i).position(position[i], rest % content_.window.axis(i).size);
    ChannelChoice channels = content_.channels;
    if (content_.values)
        channels.input[content_.window.sliding().placed.order.position("C")] = rest;
    return {position, channels};
}

std::optional<double> ColumnMatrix::valueAt(size_t row, size_t column) const
{
    const auto [position, channels] = sourceOf(row, column);
    return content_.values ? content_.values->onGround(position, channels) : std::nullopt;
}

void ColumnMatrix::paintCell(Surface& surface, const Theme& theme, size_t row, size_t column, double range) const
{
    const QRectF place = grid_.cellRect(row, column);
    if (grid_.rows[row].isGap() || grid_.columns[column].isGap())
        return paintGap(surface, theme, place, grid_.columns[column].isGap(), grid_.rows[row].isGap(), false);
    const Dims position = sourceOf(row, column).first;
    const CellKind kind = content_.window.kindAt(position);
    const bool isCopy = spot_.isOnGround && position == spot_.position;
    axiscope::paintCell(surface, theme, place,
                        {.kind = kind,
                         .isMarked = spot_.isOnGround ? isCopy : grid_.columns[column].first == marked_,
                         .value = valueAt(row, column),
                         .range = range,
                         .mark = kind == CellKind::Padding ? paddingMarkOf(content_.window.sliding()) : ""});
    if (isCopy)
        surface.box(place.adjusted(0.5, 0.5, -0.5, -0.5), 3, {}, {theme.accent, 2});
}

void ColumnMatrix::paint(Surface& surface, const Theme& theme) const
{
    const size_t columns = grid_.columns.size();
    std::vector<std::optional<double>> values(grid_.rows.size() * columns);
    for (size_t i = 0; i < values.size(); ++i)
        values[i] = valueAt(i / columns, i % columns);
    const double range = rangeOf(values);
    for (size_t i = 0; i < values.size(); ++i)
        paintCell(surface, theme, i / columns, i % columns, range);

    const auto label = [&](const Slot& slot, const QPointF& centre) {
        if (!slot.isGap())
            writeCentred(surface, centre, fontOf(Letters::Ruler), theme.muted, std::to_string(slot.first));
    };
    const bool labelsFit = widthOf(std::to_string(grid_.columns.back().last), Letters::Ruler) + 2 <= grid_.cell;
    for (size_t i = 0; i < columns; ++i) {
        if (labelsFit || i == 0 || i + 1 == columns)
            label(grid_.columns[i], {grid_.cellRect(0, i).center().x(), grid_.rect().bottom() + 7});
    }
    for (size_t i = 0; i < grid_.rows.size(); ++i)
        label(grid_.rows[i], {grid_.rect().right() + 9, grid_.cellRect(i, 0).center().y()});
}

} // namespace axiscope
