#include "views/workbench/figure.h"

#include "core/ops/kernels/strided.h"
#include "core/support/text.h"
#include "views/workbench/column_matrix.h"

#include <cmath>

namespace axiscope {
namespace {

size_t indexOf(const Slots& slots, int64_t cell)
{
    const auto found = std::ranges::lower_bound(slots, cell, {}, &Slot::last);
    return static_cast<size_t>(std::min(found - slots.begin(), std::ssize(slots) - 1));
}

} // namespace

QRectF Grid::rect() const
{
    return {corner, QSizeF(static_cast<double>(columns.size()), static_cast<double>(rows.size())) * cell};
}

QRectF Grid::cellRect(size_t row, size_t column) const
{
    return {corner + QPointF(static_cast<double>(column), static_cast<double>(row)) * cell, QSizeF(cell, cell)};
}

QRectF Grid::rectOf(const Dims& first, const Dims& last) const
{
    const auto of = [&](const Dims& index) {
        return cellRect(isFlat() ? 0 : indexOf(rows, index[axes.front()]), indexOf(columns, index[axes.back()]));
    };
    return of(first) | of(last);
}

Dims Grid::cellAt(size_t row, size_t column, Dims others) const
{
    others[axes.front()] = rows[row].first;
    others[axes.back()] = columns[column].first;
    return others;
}

bool Figure::hasMatrix() const
{
    return content.window.sliding().placed.kind == WindowKind::Columns && !content.concealsStops &&
           content.window.fits() && std::ranges::min(ColumnMatrix::sizeOf(content.window)) > 0;
}

std::string Figure::titleOf(const Grid& grid) const
{
    const DrawnWindow& window = content.window;
    const PlacedWindow& placed = window.sliding().placed;
    const bool isInput = grid.isGround != window.isTransposed();
    const std::string name = isInput                                               ? "Input"
                             : window.sliding().placed.kind == WindowKind::Columns ? "Columns"
                                                                                   : "Output";
    if (!grid.isGround && (content.concealsStops || !window.fits()))
        return name;
    if (!grid.isGround && hasMatrix() && grid.axes.back() + 1 == static_cast<int64_t>(window.rank()))
        return "Matrix " + join(ColumnMatrix::sizeOf(window), "×");
    const std::string extents = join(grid.axes, "×", [&](int64_t axis) {
        return std::to_string(grid.isGround ? window.axis(axis).input : window.axis(axis).output);
    });
    if (grid.isFlat() && window.rank() > 1)
        return fmt::format("{}: {} planes along {}", name, extents, placed.names[grid.axes.front()]);
    return name + " " + extents;
}

std::vector<Dims> Figure::tour(size_t most) const
{
    std::vector<Dims> shown;
    Dims counts;
    for (const Board& board : boards) {
        for (size_t i = 0; i < board.stops.axes.size(); ++i) {
            const ResolvedAxis& axis = content.window.axis(board.stops.axes[i]);
            Dims& stops = shown.emplace_back();
            for (const Slot& slot : content.concealsStops ? shortened(axis.output, 16) : board.positions().slotsOf(i)) {
                if (!slot.isGap())
                    stops.push_back(slot.first);
            }
            counts.push_back(std::ssize(stops));
        }
    }
    std::vector<Dims> stops;
    Dims index(counts.size(), 0);
    for (bool more = content.window.fits(); more && stops.size() < most; more = kernels::advance(index, counts)) {
        Dims& stop = stops.emplace_back();
        for (size_t axis = 0; axis < index.size(); ++axis)
            stop.push_back(shown[axis][index[axis]]);
    }
    return stops;
}

bool Figure::shows(const Dims& stop) const
{
    return std::ranges::all_of(boards, [&](const Board& board) {
        return std::ranges::none_of(sequence(0, board.stops.axes.size()), [&](size_t i) {
            const Slots& slots = board.positions().slotsOf(i);
            return slots[indexOf(slots, stop[board.stops.axes[i]])].isGap();
        });
    });
}

WorkingMetrics::WorkingMetrics(const DrawnWindow& window, double width)
{
    const double grids = window.sliding().placed.hasWeights() ? 2 : 1;
    const double room = (width - 16 - (grids - 1) * signWidth) / grids;
    rows = window.rank() == 1 ? 1 : std::min<int64_t>(window.axis(window.rank() - 2).size, 7);
    columns = std::min(window.axis(window.rank() - 1).size, std::max<int64_t>(static_cast<int64_t>(room / 29), 3));
    cellWidth = std::floor(std::min(42.0, room / static_cast<double>(columns)));
    const double equation = (grids == 2 ? 340 : 205) + (window.rank() > 2 ? 50 : 0);
    hasEquationBeside = (room - cellWidth * static_cast<double>(columns)) * grids >= equation;
}

double WorkingMetrics::height() const
{
    const double grid = labelHeight + rowHeight * static_cast<double>(rows);
    return 14 + (hasEquationBeside ? std::max(grid, equationHeight) : grid + equationHeight + 2);
}

} // namespace axiscope
