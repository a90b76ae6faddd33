#include "views/workbench/figure_painter.h"

#include "core/sliding/explanations.h"
#include "views/workbench/cell_painter.h"
#include "views/workbench/column_matrix.h"
#include "views/workbench/lettering.h"
#include "views/workbench/working_painter.h"

#include <cmath>

namespace axiscope {
namespace {

double turn(const QPointF& from, const QPointF& to, const QPointF& point)
{
    return (to.x() - from.x()) * (point.y() - from.y()) - (to.y() - from.y()) * (point.x() - from.x());
}

/// The two lines from corner to corner that have both rectangles on one side.
QPainterPath beamBetween(const QRectF& a, const QRectF& b)
{
    const auto cornersOf = [](const QRectF& rect) {
        return std::array{rect.topLeft(), rect.topRight(), rect.bottomRight(), rect.bottomLeft()};
    };
    QPainterPath beam;
    for (const double side : {1.0, -1.0}) {
        std::optional<QLineF> shortest;
        for (const QPointF& from : cornersOf(a)) {
            for (const QPointF& to : cornersOf(b)) {
                const auto isInside = [&](const QPointF& point) { return side * turn(from, to, point) >= -1e-6; };
                if (std::ranges::all_of(cornersOf(a), isInside) && std::ranges::all_of(cornersOf(b), isInside) &&
                    (!shortest || QLineF(from, to).length() < shortest->length()))
                    shortest = QLineF(from, to);
            }
        }
        if (shortest) {
            beam.moveTo(shortest->p1());
            beam.lineTo(shortest->p2());
        }
    }
    return beam;
}

class BoardPainter {
public:
    BoardPainter(Surface& surface, const Theme& theme, const Figure& figure, const Board& board, const Spot& spot)
        : surface_(surface),
          theme_(theme),
          figure_(figure),
          content_(figure.content),
          window_(content_.window),
          board_(board),
          isPlane_(&board == &figure.boards.back()),
          spot_{spot.stop, spot.position, spot.isOnGround && isPlane_ && !content_.concealsStops},
          links_(window_.tapsOf(spot_)),
          hasHoles_(window_.border() > Border::Ignore ||
                    window_.sliding().placed.window.each(&WindowAxis::dilation) != Dims(window_.rank(), 1))
    {
    }

    void paint(const std::optional<Dims>& chosen)
    {
        const bool hasStops = window_.fits() && !content_.concealsStops;
        paintCells(board_.ground);
        paintRulers(board_.ground);
        if (board_.matrixStops) {
            paintMatrix();
        } else if (hasStops) {
            paintCells(board_.stops);
            paintRulers(board_.stops);
        } else {
            const QColor colour = window_.fits() ? theme_.muted : theme_.error;
            surface_.box(board_.stops.rect(), 5, theme_.tint(colour, 0.07), {colour, 1, true});
            writeCentred(surface_, board_.stops.rect().center(),
                         fontOf(window_.fits() ? Letters::Heading : Letters::Small), colour,
                         window_.fits() ? "?" : "none");
        }
        if (window_.fits() && !board_.ground.rect().isEmpty() && !board_.matrixStops)
            paintFocus(hasStops, chosen);
        surface_.text(board_.groundTitle, fontOf(Letters::Title), theme_.muted, figure_.titleOf(board_.ground));
        surface_.text(board_.stopsTitle, fontOf(Letters::Title), theme_.muted, figure_.titleOf(board_.stops));
    }

private:
    /// What holds for a whole row or column.
    struct Line {
        CellKind kind = CellKind::Own;
        bool isRead = true;
        bool isLinked = true;
    };

    Line lineAt(const Grid& grid, size_t axis, const Slot& slot) const
    {
        const bool isLinked =
            grid.isGround != spot_.isOnGround && std::ranges::any_of(links_[axis], [&](const PlacedTap& link) {
                return slot.holds(grid.isGround ? link.position : link.stop);
            });
        if (!grid.isGround) {
            const bool isPad = window_.sliding().placed.kind == WindowKind::Pad;
            return {isPad ? window_.kindAt(axis, window_.axis(axis).position(slot.first, 0)) : CellKind::Own, true,
                    isLinked};
        }
        return {window_.kindAt(axis, slot.first), !window_.fits() || window_.isRead(axis, slot.first), isLinked};
    }

    static Line crossing(const Line& a, const Line& b)
    {
        return {std::max(a.kind, b.kind), a.isRead && b.isRead, a.isLinked && b.isLinked};
    }

    /// An arrow from a repeating border's cell to the input.
    std::string markAt(const Grid& grid, const Dims& position) const
    {
        if (std::string mark = paddingMarkOf(window_.sliding()); !mark.empty())
            return mark;
        static constexpr std::array<std::array<const char*, 3>, 3> arrows{
            {{"↘", "↓", "↙"}, {"→", "", "←"}, {"↗", "↑", "↖"}}};
        const auto sideOf = [&](int64_t axis) {
            return position[axis] < 0 ? 0 : (position[axis] < window_.axis(axis).input ? 1 : 2);
        };
        return arrows[grid.isFlat() ? 1 : sideOf(grid.axes.front())][sideOf(grid.axes.back())];
    }

    void paintCells(const Grid& grid) const
    {
        const Dims& focus = grid.isGround ? spot_.position : spot_.stop;
        Line plane;
        for (size_t axis = 0; isPlane_ && axis < window_.firstInPlane(); ++axis)
            plane = crossing(plane, lineAt(grid, axis, {focus[axis], focus[axis]}));
        std::vector<Line> columns;
        std::vector<std::optional<double>> values;
        for (const Slot& slot : grid.columns)
            columns.push_back(crossing(plane, lineAt(grid, grid.axes.back(), slot)));
        for (size_t i = 0; i < grid.rows.size() * columns.size(); ++i) {
            const Dims cell = grid.cellAt(i / columns.size(), i % columns.size(), focus);
            values.push_back(!content_.values || !isPlane_ ? std::nullopt
                             : grid.isGround               ? content_.values->onGround(cell, content_.channels)
                                                           : content_.values->atStop(cell, content_.channels));
        }
        const double range = rangeOf(values);
        for (size_t row = 0; row < grid.rows.size(); ++row) {
            const Line across = grid.isFlat() ? Line() : lineAt(grid, grid.axes.front(), grid.rows[row]);
            for (size_t column = 0; column < columns.size(); ++column) {
                const Line line = crossing(across, columns[column]);
                const QRectF place = grid.cellRect(row, column);
                const Dims cell = grid.cellAt(row, column, focus);
                const auto& value = values[row * columns.size() + column];
                if (grid.rows[row].isGap() || grid.columns[column].isGap()) {
                    paintGap(surface_, theme_, place, grid.columns[column].isGap(), grid.rows[row].isGap(),
                             line.isLinked);
                    continue;
                }
                paintCell(surface_, theme_, place,
                          {line.kind, line.isRead, line.isLinked,
                           grid.isGround == spot_.isOnGround && cell == focus && line.isRead, value, range,
                           line.kind == CellKind::Padding && grid.isGround ? markAt(grid, cell) : ""});
                // A value has the fill for itself, and the frame alone would also take in the cells between the taps.
                if (value && line.isLinked && hasHoles_)
                    surface_.box(place.adjusted(1.5, 1.5, -1.5, -1.5), 2, {}, {theme_.accent, 1.5});
            }
        }
    }

    /// Over a border that repeats the input, it names the cells that are repeated.
    std::string labelOf(const Grid& grid, size_t axis, int64_t cell) const
    {
        if (!grid.isGround || window_.kindAt(axis, cell) < CellKind::Padding)
            return std::to_string(cell);
        const auto source =
            window_.isTransposed() ? std::nullopt : sourceOf(window_.axis(axis), cell, window_.border());
        return source ? std::to_string(*source) : "";
    }

    void paintRulers(const Grid& grid) const
    {
        const QFont font = fontOf(Letters::Ruler);
        const QRectF all = grid.rect();
        for (size_t i = 0; i < grid.axes.size(); ++i) {
            const auto axis = static_cast<size_t>(grid.axes[i]);
            const Slots& slots = grid.slotsOf(i);
            const int64_t extent = grid.isGround ? window_.axis(axis).input : window_.axis(axis).output;
            // Where labels would touch, those of the first and the last cell win.
            Dims sequenceOfLabels = sequence(0, slots.size());
            std::ranges::stable_partition(
                sequenceOfLabels, [&](size_t k) { return slots[k].first == 0 || slots[k].first == extent - 1; });
            std::vector<QRectF> taken;
            // Along a row all labels get the room of the last, so that they thin out evenly.
            const double least = i + 1 == grid.axes.size() ? widthOf(std::to_string(extent - 1), font) + 1 : 0;
            for (const size_t k : sequenceOfLabels) {
                const std::string label = slots[k].isGap() ? "" : labelOf(grid, axis, slots[k].first);
                QRectF place(0, 0, std::max(widthOf(label, font), least) + 4, 9);
                const QPointF cell = grid.cellRect(k, k).center();
                if (i + 1 == grid.axes.size())
                    place.moveCenter({cell.x(), grid.isGround ? all.top() - 10 : all.bottom() + 7});
                else
                    place.moveCenter(
                        {grid.isGround ? all.left() - 3 - place.width() / 2 : all.right() + 1 + place.width() / 2,
                         cell.y()});
                if (label.empty() ||
                    std::ranges::any_of(taken, [&](const QRectF& other) { return other.intersects(place); }))
                    continue;
                taken.push_back(place);
                const bool isCopy = grid.isGround && window_.kindAt(axis, slots[k].first) == CellKind::Padding;
                writeCentred(surface_, place.center(), font,
                             isCopy ? theme_.warning
                                    : mix(theme_.axisColour(window_.sliding().placed.names[axis]), theme_.muted, 0.4),
                             label);
            }
        }
    }

    void ring(const Grid& grid, const Dims& cell, const QColor& colour, bool isDashed = false) const
    {
        surface_.box(grid.rectOf(cell, cell).adjusted(0.5, 0.5, -0.5, -0.5), 3, {}, {colour, 2, isDashed});
    }

    void paintMatrix() const
    {
        const ColumnMatrix matrix(content_, board_, spot_);
        matrix.paint(surface_, theme_);
        if (spot_.isOnGround)
            return ring(board_.ground, spot_.position, theme_.accent);
        paintFocus(false, std::nullopt);
        surface_.box(matrix.markedColumn(), 3, {}, {theme_.accent, 2});
    }

    void paintFocus(bool hasStops, const std::optional<Dims>& chosen) const
    {
        const Grid& own = spot_.isOnGround ? board_.ground : board_.stops;
        const Grid& other = spot_.isOnGround ? board_.stops : board_.ground;
        const Dims& cell = spot_.isOnGround ? spot_.position : spot_.stop;
        if (std::ranges::none_of(links_, &PlacedTaps::empty)) {
            Dims first;
            Dims last;
            for (size_t i = 0; i < links_.size(); ++i) {
                const ResolvedAxis& axis = window_.axis(i);
                first.push_back(spot_.isOnGround ? links_[i].front().stop : axis.position(spot_.stop[i], 0));
                last.push_back(spot_.isOnGround ? links_[i].back().stop : axis.position(spot_.stop[i], axis.size - 1));
            }
            const QRectF frame = other.rectOf(first, last);
            if (hasStops)
                surface_.path(beamBetween(frame, own.rectOf(cell, cell)), {},
                              {mix(theme_.accent, theme_.surface, 0.45), 0.9});
            surface_.box(frame, 3, {}, {theme_.accent, 2});
        }
        if (hasStops)
            ring(own, cell, theme_.accent);
        if (!isPlane_)
            return ring(board_.ground, spot_.position, theme_.text);
        const auto planes = static_cast<std::ptrdiff_t>(window_.firstInPlane());
        if (chosen && std::equal(chosen->begin(), chosen->begin() + planes, spot_.position.begin()))
            ring(board_.ground, *chosen, theme_.success);
        const bool meansOneCell = spot_.isOnGround || window_.sliding().placed.kind == WindowKind::Pad;
        if (const auto source = window_.sourceAt(spot_.position); meansOneCell && source && *source != spot_.position)
            ring(board_.ground, *source, theme_.warning);
    }

    Surface& surface_;
    const Theme& theme_;
    const Figure& figure_;
    const FigureContent& content_;
    const DrawnWindow& window_;
    const Board& board_;
    bool isPlane_;
    Spot spot_;
    std::vector<PlacedTaps> links_;
    bool hasHoles_;
};

} // namespace

void paintFigure(Surface& surface, const Theme& theme, const Figure& figure, const Spot& spot)
{
    const FigureContent& content = figure.content;
    const Calculation working = content.values && content.window.sliding().placed.kind != WindowKind::Pad
                                    ? content.values->calculationAt(spot, content.channels)
                                    : Calculation();
    for (const Board& board : figure.boards)
        BoardPainter(surface, theme, figure, board, spot).paint(working.chosen);
    if (!figure.hasBoxes)
        paintAmounts(surface, theme, figure);
    for (const Figure::Key& key : figure.legend) {
        paintCell(surface, theme, {key.corner, QSizeF(14, 14)},
                  {.kind = key.kind, .isRead = key.kind != CellKind::Own});
        surface.text(key.corner + QPointF(17, 11), fontOf(Letters::Small), theme.muted, key.text);
    }
    const std::string caption = captionOf(figure, spot);
    QFont font = fontOf(Letters::Caption);
    const auto lines = [&] { return wrapped(caption, font, figure.caption.width()); };
    while (font.pixelSize() > 9 &&
           static_cast<double>(lines().size()) * (font.pixelSize() + 2) > figure.caption.height())
        font.setPixelSize(font.pixelSize() - 1);
    QPointF centre(figure.caption.center().x(), figure.caption.top() + 8);
    for (const std::string& line : lines()) {
        writeCentred(surface, centre, font, content.window.fits() ? theme.text : theme.error, line);
        centre.ry() += font.pixelSize() * 4.0 / 3;
    }
    if (!figure.working.isEmpty())
        paintWorking(surface, theme, figure, working);
}

void paintAmounts(Surface& surface, const Theme& theme, const Figure& figure)
{
    const SlidingNode& sliding = figure.content.window.sliding();
    for (const Grip& grip : figure.grips) {
        const WindowAxis axis = sliding.stated(grip.axis);
        const int64_t amount = grip.isAfter ? axis.after : axis.before;
        if (amount == 0 && figure.hasBoxes)
            continue;
        writeCentred(surface, grip.label, fontOf(Letters::Number), amount == 0 ? theme.muted : theme.warning,
                     (amount != 0 && (amount > 0) != sliding.placed.transposed ? "+" : "") +
                         spellCell({sliding.placed.transposed ? -amount : amount}));
    }
}

void paintGrips(Surface& surface, const Theme& theme, const Figure& figure, const Grip* active)
{
    for (const Grip& grip : figure.grips) {
        const bool isActive = active != nullptr && active->axis == grip.axis && active->isAfter == grip.isAfter;
        QPainterPath edge(grip.edge.p1());
        edge.lineTo(grip.edge.p2());
        if (isActive)
            surface.path(edge, {}, {theme.warning, 2});
        const double length = std::min(grip.edge.length() - 2, 22.0);
        QRectF handle({}, grip.movesSideways() ? QSizeF(5, length) : QSizeF(length, 5));
        const double outwards = figure.content.window.isTransposed() ? 0 : (grip.isAfter ? 2.5 : -2.5);
        handle.moveCenter(grip.edge.center() + (grip.movesSideways() ? QPointF(outwards, 0) : QPointF(0, outwards)));
        surface.box(handle, 2.5, isActive ? theme.warning : mix(theme.warning, theme.surface, 0.25),
                    {theme.surface, 1});
    }
}

std::string captionOf(const Figure& figure, const Spot& spot)
{
    const DrawnWindow& window = figure.content.window;
    const std::string text = figure.content.concealsStops && window.fits()
                                 ? "Slide the window, and count where it fits."
                                 : describeSpot(window, spot);
    return window.sliding().placed.isMeasured() ? text : text + " The input's size is open: this is an example.";
}

} // namespace axiscope
