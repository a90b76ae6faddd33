// Where the parts of a figure go.
#include "core/sliding/explanations.h"
#include "views/workbench/column_matrix.h"
#include "views/workbench/figure.h"
#include "views/workbench/lettering.h"

#include <cmath>

namespace axiscope {
namespace {

constexpr double gripGap = 7;
constexpr double rulerHeight = 12;
constexpr double titleHeight = 17;
constexpr double lineHeight = 16;
constexpr double narrowestStops = 62;

double countOf(const Slots& slots)
{
    return static_cast<double>(slots.size());
}

double rulerWidthOf(const Grid& grid)
{
    return grid.isFlat() || grid.rows.empty()
               ? 0
               : std::max(12.0, widthOf(std::to_string(grid.rows.back().last), Letters::Ruler) + 3);
}

class BoardLayout {
public:
    /// With `tallest`, which is the room for the ground's rows, the figure is to fill its room.
    BoardLayout(Figure& figure, const Dims& axes, const Figure::Hold* hold, std::optional<double> tallest)
        : figure_(figure),
          window_(figure.content.window),
          hold_(hold),
          width_(figure.size.width()),
          tallest_(tallest),
          boxWidth_(figure.hasBoxes ? Figure::boxSize.width() + 1 : 20)
    {
        const bool hasNumbers =
            figure.content.showsNumbers() && axes.back() + 1 == static_cast<int64_t>(window_.rank());
        const double smallest = !hasNumbers ? 12 : tallest ? 20 : 23;
        constexpr int64_t leastRoom = 7;
        auto room = std::clamp<int64_t>(static_cast<int64_t>((width_ - 120) / smallest) - 2, leastRoom, 32);
        do {
            chooseSlots(axes, room);
            left_ = boxWidth_ + rulerWidthOf(board_.ground) + gripGap;
            right_ = boxWidth_ + gripGap;
            chooseCells(hasNumbers);
        } while (tallest && board_.ground.cell < smallest && --room >= leastRoom);
    }

    /// Adds the board and its grips below `top`, and gives their bottom.
    double placeAt(double top)
    {
        Grid& ground = board_.ground;
        Grid& stops = board_.stops;
        const bool isFlat = ground.isFlat();
        const double above = (isFlat ? titleHeight : Figure::boxSize.height()) + rulerHeight + gripGap;
        const double below = isFlat ? gripGap : gripGap + Figure::boxSize.height();
        const double stopsHeight = stops.rect().height() + rulerHeight + titleHeight;
        const bool stopsFirst = window_.isTransposed();
        double stopsWidth = board_.isSideBySide ? widthOfStops() : 0;
        if (tallest_ && board_.isSideBySide)
            stopsWidth += std::clamp((width_ - left_ - right_ - ground.rect().width() - stopsWidth) / 2, 0.0, 60.0);
        const double spare = width_ - left_ - right_ - ground.rect().width() - stopsWidth;
        const double leftmost = left_ + (stopsFirst ? stopsWidth : 0);
        const double between = isFlat ? 20 : 8;
        ground.corner = {std::round(leftmost + spare / 2),
                         top + above + (stopsFirst && !board_.isSideBySide ? stopsHeight : 0)};
        if (hold_ != nullptr)
            keepOppositeEdge(leftmost, leftmost + std::max(spare, 0.0));

        const QRectF cells = ground.rect();
        if (board_.isSideBySide) {
            const double middle =
                stopsFirst ? cells.left() - left_ - stopsWidth / 2 : cells.right() + right_ + stopsWidth / 2;
            stops.corner = {std::round(middle - stops.rect().width() / 2 - (stopsFirst ? 8 : 0)),
                            std::round(std::max(cells.center().y() - stops.rect().height() / 2, top))};
        } else {
            stops.corner = {std::round(std::clamp(cells.center().x() - stops.rect().width() / 2, 0.0,
                                                  std::max(width_ - stops.rect().width(), 0.0))),
                            stopsFirst ? top + titleHeight : cells.bottom() + below + between};
        }
        placeTitles(above);
        addGrips();
        figure_.boards.push_back(board_);
        return std::max(cells.bottom() + below, stops.rect().top() + stopsHeight) + 6;
    }

private:
    void chooseSlots(const Dims& axes, int64_t room)
    {
        board_.ground = {true, axes};
        board_.stops = {false, axes};
        for (const int64_t axis : axes) {
            const Dims& visited = figure_.content.visited;
            const DrawnAxis strip =
                DrawnAxis::of(window_.axis(axis), room, visited.empty() ? std::nullopt : std::optional(visited[axis]));
            (axis == axes.back() ? board_.ground.columns : board_.ground.rows) = strip.ground;
            (axis == axes.back() ? board_.stops.columns : board_.stops.rows) = strip.stops;
        }
        // Room for a question mark.
        if (figure_.content.concealsStops || !window_.fits()) {
            board_.stops.columns = shortened(3, 3);
            board_.stops.rows = shortened(axes.size() == 1 ? 1 : 3, 3);
        } else if (figure_.hasMatrix() && axes.back() + 1 == static_cast<int64_t>(window_.rank())) {
            const Dims size = ColumnMatrix::sizeOf(window_);
            board_.matrixStops = board_.stops;
            board_.stops.rows = shortened(size[0], std::max<int64_t>(std::ssize(board_.ground.rows), 9));
            board_.stops.columns = shortened(size[1], std::min<int64_t>(room + 2, 16));
        }
    }

    double widthOfStops() const
    {
        return std::max(board_.stops.rect().width() + 2 * rulerWidthOf(board_.stops), narrowestStops);
    }

    void chooseCells(bool hasNumbers)
    {
        Grid& ground = board_.ground;
        Grid& stops = board_.stops;
        const double room = width_ - left_ - right_;
        const double shrink = hasNumbers || ground.isFlat() ? 1 : 0.7;
        const double largest = hold_ != nullptr ? hold_->board.ground.cell
                               : tallest_
                                   ? std::min(44.0, *tallest_ / std::max(countOf(ground.rows), countOf(stops.rows)))
                                   : std::min(hasNumbers ? 38.0 : 30.0, std::max(440 / countOf(ground.rows), 12.0));
        const double columns = std::max(countOf(ground.columns), 1.0);
        const double beside = std::min((room - 2 * rulerWidthOf(stops)) / (columns + shrink * countOf(stops.columns)),
                                       (room - narrowestStops) / columns);
        board_.isSideBySide = hold_ != nullptr ? hold_->board.isSideBySide
                                               : !ground.isFlat() && (tallest_ || beside >= (hasNumbers ? 23 : 16));
        ground.cell = std::max(std::floor(std::min(largest, board_.isSideBySide ? beside : room / columns)), 4.0);
        const double smallest = board_.isSideBySide || stops.columns.size() > 8 ? 0 : 14;
        stops.cell =
            std::floor(std::min(std::max(ground.cell * shrink, smallest), (width_ - 40) / countOf(stops.columns)));
    }

    void keepOppositeEdge(double leftmost, double rightmost)
    {
        Grid& ground = board_.ground;
        const QRectF held = hold_->board.ground.rect();
        const Grip& grip = hold_->grip;
        const QPointF opposite = held.bottomRight() - (ground.rect().bottomRight() - ground.corner);
        const bool growsLeft = !grip.isAfter && grip.movesSideways();
        const bool growsUp = !grip.isAfter && !grip.movesSideways();
        ground.corner = {std::clamp(growsLeft ? opposite.x() : held.left(), leftmost, rightmost),
                         growsUp ? std::max(opposite.y(), held.top() - 38) : held.top()};
    }

    void placeTitles(double above)
    {
        const QRectF ground = board_.ground.rect();
        const QRectF stops = board_.stops.rect();
        const double groundWidth = widthOf(figure_.titleOf(board_.ground), Letters::Title);
        const double stopsWidth = widthOf(figure_.titleOf(board_.stops), Letters::Title);
        const double besideBox = ground.center().x() - Figure::boxSize.width() / 2 - 8 - groundWidth;
        board_.groundTitle = board_.ground.isFlat() ? QPointF(ground.left(), ground.top() - above + 12)
                                                    : QPointF(std::max(std::min(ground.left(), besideBox), 0.0),
                                                              ground.top() - above + 16);
        const bool isAbove = window_.isTransposed() && !board_.isSideBySide;
        board_.stopsTitle = {std::max(std::min(stops.center().x() - stopsWidth / 2, width_ - stopsWidth), 0.0),
                             isAbove ? stops.top() - 6 : stops.bottom() + rulerHeight + 13};
    }

    void addGrips()
    {
        const Grid& ground = board_.ground;
        const QRectF all = ground.rect();
        Dims first(window_.rank());
        Dims last(window_.rank());
        for (const int64_t i : ground.axes) {
            // A transposed window's padding is cut off, so its border is on the inside.
            const ResolvedAxis& axis = window_.axis(i);
            first[i] = window_.isTransposed() ? 0 : -axis.before;
            last[i] = axis.input - 1 + (window_.isTransposed() ? 0 : axis.after);
        }
        const QRectF inner = all.isEmpty() ? all : ground.rectOf(first, last);
        const auto add = [&](int64_t axis, bool isAfter, const QLineF& edge, const QPointF& label) {
            figure_.grips.push_back({figure_.boards.size(), static_cast<size_t>(axis), isAfter, edge, label});
        };
        const QPointF centre = all.center();
        if (!ground.isFlat()) {
            const double half = Figure::boxSize.height() / 2;
            add(ground.axes[0], false, {all.left(), inner.top(), all.right(), inner.top()},
                {centre.x(), all.top() - gripGap - rulerHeight - half});
            add(ground.axes[0], true, {all.left(), inner.bottom(), all.right(), inner.bottom()},
                {centre.x(), all.bottom() + gripGap + half});
        }
        add(ground.axes.back(), false, {inner.left(), all.top(), inner.left(), all.bottom()},
            {all.left() - left_ + boxWidth_ / 2, centre.y()});
        add(ground.axes.back(), true, {inner.right(), all.top(), inner.right(), all.bottom()},
            {all.right() + right_ - boxWidth_ / 2, centre.y()});
    }

    Figure& figure_;
    const DrawnWindow& window_;
    const Figure::Hold* hold_;
    double width_;
    std::optional<double> tallest_;
    double boxWidth_;
    Board board_;
    /// What the grips need at the ground's sides.
    double left_ = 0;
    double right_ = 0;
};

/// The kinds of cells that need explaining. Own cells do only where some are never read.
std::set<CellKind> kindsIn(const Figure& figure)
{
    const DrawnWindow& window = figure.content.window;
    std::set<CellKind> kinds;
    for (const Board& board : figure.boards) {
        for (size_t i = 0; i < board.ground.axes.size(); ++i) {
            const auto axis = static_cast<size_t>(board.ground.axes[i]);
            for (const Slot& slot : board.ground.slotsOf(i)) {
                const CellKind kind = window.kindAt(axis, slot.first);
                if (!slot.isGap() && (kind != CellKind::Own || (window.fits() && !window.isRead(axis, slot.first))))
                    kinds.insert(kind);
            }
        }
    }
    return kinds;
}

double layOutLegend(Figure& figure, double top)
{
    constexpr double keyWidth = 17;
    constexpr double spacing = 14;
    double x = 0;
    size_t lineStart = 0;
    const auto finishLine = [&] {
        for (; lineStart < figure.legend.size(); ++lineStart)
            figure.legend[lineStart].corner.rx() += std::round((figure.size.width() - x + spacing) / 2);
        top += x > 0 ? 18 : 0;
        x = 0;
    };
    for (const CellKind kind : kindsIn(figure)) {
        const std::string text = describeCells(figure.content.window.sliding(), kind);
        const double width = keyWidth + widthOf(text, Letters::Small);
        if (x + width > figure.size.width())
            finishLine();
        figure.legend.push_back({kind, text, {x, top}});
        x += width + spacing;
    }
    finishLine();
    return top;
}

Figure layOutFigure(FigureContent content, double width, bool hasBoxes, const Figure::Hold* hold,
                    std::optional<double> tallest)
{
    Figure figure{std::move(content), hasBoxes, {width, 0}};
    const DrawnWindow& window = figure.content.window;
    double top = 0;
    for (size_t axis = 0; axis <= window.firstInPlane(); ++axis) {
        const Dims axes = sequence(axis, axis < window.firstInPlane() ? axis + 1 : window.rank());
        top = BoardLayout(figure, axes, hold != nullptr && hold->grip.board == axis ? hold : nullptr, tallest)
                  .placeAt(top);
    }
    top = layOutLegend(figure, top);
    const double lines =
        (width < 560 ? 2 : 1) + (window.rank() > 2 ? 1 : 0) + (window.sliding().placed.isMeasured() ? 0 : 1);
    figure.caption = {0, top + 2, width, lines * lineHeight};
    top = figure.caption.bottom();
    if (figure.content.values && figure.content.showsWorking && window.sliding().placed.kind != WindowKind::Pad &&
        !figure.hasMatrix()) {
        figure.working = {0, top + 6, width, WorkingMetrics(window, width).height()};
        top = figure.working.bottom();
    }
    figure.size.setHeight(top + 2);
    return figure;
}

} // namespace

Figure Figure::layOut(FigureContent content, double width, bool hasBoxes, const Hold* hold)
{
    return layOutFigure(std::move(content), width, hasBoxes, hold, std::nullopt);
}

Figure Figure::filling(const FigureContent& content, const QSizeF& room, bool hasBoxes, const Hold* hold)
{
    // The first try tells how much height all but the cells need.
    const Figure first = layOutFigure(content, room.width(), hasBoxes, hold, room.height());
    const double others = first.size.height() - first.boards.back().ground.rect().height();
    return first.size.height() <= room.height()
               ? first
               : layOutFigure(content, room.width(), hasBoxes, hold, std::max(room.height() - others, 100.0));
}

} // namespace axiscope
