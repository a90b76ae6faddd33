#pragma once

#include "core/sliding/window_values.h"

#include <QLineF>
#include <QRectF>

namespace axiscope {

/// What the picture of a window shows, wherever the user points.
struct FigureContent {
    DrawnWindow window;
    /// Null before a run.
    std::shared_ptr<const WindowValues> values;
    ChannelChoice channels;
    /// Fewer and larger cells, with room for their numbers.
    bool prefersNumbers = true;
    /// Hides how many stops (positions of the window) there are, while a lesson asks for the output's size.
    bool concealsStops = false;
    /// A stop whose surroundings are shown though they lie in the middle. Empty for none.
    Dims visited;
    /// The box under the picture with one cell's arithmetic, which also needs values.
    bool showsWorking = true;

    bool showsNumbers() const { return values && prefersNumbers; }
};

/// The cells of one variable, along one axis or two.
struct Grid {
    bool isGround = false;
    /// The rows' axis, if there is one, and the columns'.
    Dims axes;
    Slots rows{Slot()};
    Slots columns;
    QPointF corner;
    double cell = 0;

    bool isFlat() const { return axes.size() == 1; }
    const Slots& slotsOf(size_t index) const { return index + 1 == axes.size() ? columns : rows; }
    QRectF rect() const;
    QRectF cellRect(size_t row, size_t column) const;
    /// What is drawn from one cell to another, which both have an index for every axis of the window.
    QRectF rectOf(const Dims& first, const Dims& last) const;
    /// `others`, with the first cell of this row and column on the grid's axes.
    Dims cellAt(size_t row, size_t column, Dims others) const;
};

/// The grid of cells that the window slides over (the ground) and the grid of its stops, either for the plane or for
/// one axis across the planes.
struct Board {
    Grid ground;
    Grid stops;
    /// For im2col, `stops` has the rows and columns of its matrix, and this the window's stops.
    std::optional<Grid> matrixStops;
    bool isSideBySide = false;
    /// Baselines.
    QPointF groundTitle;
    QPointF stopsTitle;

    const Grid& positions() const { return matrixStops ? *matrixStops : stops; }
};

/// The handle and the number of one side's padding.
struct Grip {
    size_t board = 0;
    size_t axis = 0;
    bool isAfter = false;
    /// The border that is dragged.
    QLineF edge;
    /// The middle of its number.
    QPointF label;

    bool movesSideways() const { return edge.dx() == 0; }
};

/// Where everything is in the picture of a window, in units of a pixel at the ordinary font size.
struct Figure {
    static constexpr QSizeF boxSize{44, 24};

    /// Keeps a board's cells where they are while one of its borders is dragged.
    struct Hold {
        Grip grip;
        Board board;
    };
    struct Key {
        CellKind kind;
        std::string text;
        QPointF corner;
    };

    FigureContent content;
    /// Without spin boxes, the amounts of padding are drawn as text.
    bool hasBoxes = true;
    QSizeF size;
    /// The board of the plane comes last.
    std::vector<Board> boards;
    std::vector<Grip> grips;
    std::vector<Key> legend;
    QRectF caption;
    /// Empty where there is no arithmetic to show.
    QRectF working;

    static Figure layOut(FigureContent content, double width, bool hasBoxes, const Hold* hold = nullptr);
    /// With the input beside the output, and cells as large as the room allows. It may not fit a small room.
    static Figure filling(const FigureContent& content, const QSizeF& room, bool hasBoxes, const Hold* hold = nullptr);

    /// "Input 8×8".
    std::string titleOf(const Grid& grid) const;
    bool hasMatrix() const;
    /// The stops that have cells of their own, in reading order, for at most `most` of them.
    std::vector<Dims> tour(size_t most) const;
    bool shows(const Dims& stop) const;
};

/// The measures that the layout and the painter of the arithmetic share.
struct WorkingMetrics {
    static constexpr double labelHeight = 16;
    static constexpr double rowHeight = 21;
    static constexpr double equationHeight = 36;
    static constexpr double signWidth = 22;

    int64_t rows = 1;
    int64_t columns = 1;
    double cellWidth = 0;
    bool hasEquationBeside = false;

    WorkingMetrics(const DrawnWindow& window, double width);
    double height() const;
};

} // namespace axiscope
