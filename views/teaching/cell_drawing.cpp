#include "views/teaching/cell_drawing.h"

#include "core/sliding/explanations.h"
#include "core/support/text.h"
#include "views/workbench/cell_painter.h"
#include "views/workbench/lettering.h"

#include <cmath>

namespace axiscope {
namespace {

constexpr int64_t mostCellsAcross = 32;
constexpr int64_t mostCellsDown = 12;
constexpr double cellHeight = 30;
constexpr double headingHeight = 30;
constexpr double labelHeight = 17;
constexpr double planeGap = 18;

double real(int64_t number)
{
    return static_cast<double>(number);
}

int64_t axisNamed(const SmallTensor& tensor, std::string_view name)
{
    const auto found = std::ranges::find(tensor.axes, name);
    return found == tensor.axes.end() ? -1 : found - tensor.axes.begin();
}

/// The index along an axis of the value at this place in memory.
int64_t indexAlong(const SmallTensor& tensor, int64_t axis, int64_t place)
{
    return axis < 0 ? 0 : place / rowMajorStrides(tensor.dims)[static_cast<size_t>(axis)] % tensor.extentOf(axis);
}

std::string spellIndex(const SmallTensor& tensor, int64_t axis, int64_t index)
{
    const std::string& name = tensor.axes[static_cast<size_t>(axis)];
    return name.empty() ? fmt::format("[{}]", index) : fmt::format("{} = {}", name, index);
}

class CellDrawer {
public:
    CellDrawer(Surface& surface, const Theme& theme, const NodeCells& node, std::optional<int64_t> marked)
        : surface_(surface), theme_(theme), node_(node), marked_(marked), cellWidth_(moves() ? 34 : 52)
    {
    }

    CellDrawing draw()
    {
        drawInputs();
        if (moves() && std::ssize(node_.sources) <= mostCellsAcross)
            drawMemory();
        else
            drawArrow();
        drawTensors({&node_.output});
        drawing_.size.setHeight(top_);
        return drawing_;
    }

private:
    bool moves() const { return !node_.sources.empty(); }
    bool isOutput(const SmallTensor& tensor) const { return &tensor == &node_.output; }
    void need(double width) { drawing_.size.setWidth(std::max(drawing_.size.width(), width)); }

    double widthOfPlanes(const SmallTensor& tensor) const
    {
        const auto [rows, columns] = tensor.planeAxes();
        const int64_t planes = elementCount(tensor.dims) / tensor.extentOf(rows) / tensor.extentOf(columns);
        return real(planes) * (real(tensor.extentOf(columns)) * cellWidth_ + planeGap) - planeGap;
    }

    /// A moved value keeps the colour of its head, or of the channel that it came from.
    QColor colourOfMoved(int64_t source) const
    {
        const SmallTensor& input = node_.inputs.front();
        const int64_t channels = axisNamed(input, "C");
        const int64_t ownHeads = axisNamed(input, "heads");
        const int64_t newHeads = axisNamed(node_.output, "heads");
        const auto longer = std::ranges::find_if(input.dims, [](int64_t extent) { return extent > 1; });
        int64_t group = indexAlong(input, longer == input.dims.end() ? -1 : longer - input.dims.begin(), source);
        if (ownHeads >= 0)
            group = indexAlong(input, ownHeads, source);
        else if (newHeads >= 0 && !node_.output.values.empty())
            group =
                indexAlong(node_.output, newHeads, std::ranges::find(node_.sources, source) - node_.sources.begin());
        else if (input.extentOf(channels) == 3)
            return std::array{theme_.error, theme_.success, theme_.accent}[indexAlong(input, channels, source)];
        else if (axisNamed(input, "H") >= 0 && channels >= 0)
            group = indexAlong(input, channels, source);
        return theme_.axisColour(std::array{"O", "D", "C", "I"}[group % 4]);
    }

    void drawCell(const SmallTensor& tensor, int64_t place, const QPointF& corner)
    {
        const QRectF cell = QRectF(corner, QSizeF(cellWidth_, cellHeight)).adjusted(1, 1, -1, -1);
        const double value = tensor.values[static_cast<size_t>(place)];
        const double range = rangeOf({tensor.values.begin(), tensor.values.end()});
        const int64_t source = moves() && isOutput(tensor) ? node_.sources[static_cast<size_t>(place)] : place;
        surface_.box(cell, 4, moves() ? theme_.tint(colourOfMoved(source), 0.24) : colourOfValue(theme_, value, range),
                     moves() && source == marked_ ? Surface::Stroke{theme_.text, 2} : Surface::Stroke());
        const bool isNoise = value != 0 && std::abs(value) < range * 1e-6;
        const std::string text = isNoise ? "≈0" : spellNumber(value, 3);
        QFont font = Theme::drawingFont(13);
        while (widthOf(text, font) > cell.width() - 2 && font.pixelSize() > 8)
            font.setPixelSize(font.pixelSize() - 1);
        writeCentred(surface_, cell.center(), font, theme_.text, text);
        if (moves())
            drawing_.cells.emplace_back(cell, source);
    }

    /// The name, and a chip for each axis as on the graph's wires.
    void drawHeading(const SmallTensor& tensor, double middle)
    {
        const QFont font = fontOf(Letters::Title);
        std::vector<std::string> chips;
        double width = widthOf(tensor.name, Letters::Heading) + 6;
        for (size_t axis = 0; axis < tensor.dims.size() && !tensor.values.empty(); ++axis) {
            chips.emplace_back(trimmed(fmt::format("{} {}", tensor.axes[axis], tensor.dims[axis])));
            width += widthOf(chips.back(), font) + 16;
        }
        need(2 * std::abs(middle) + width);
        double left = middle - width / 2;
        surface_.text({left, top_ + 16}, fontOf(Letters::Heading), theme_.text, tensor.name);
        left += widthOf(tensor.name, Letters::Heading) + 10;
        for (size_t axis = 0; axis < chips.size(); ++axis) {
            const QRectF chip(left, top_ + 2, widthOf(chips[axis], font) + 12, 18);
            const QColor colour = theme_.axisColour(tensor.axes[axis]);
            surface_.box(chip, 4, theme_.tint(colour), {});
            writeCentred(surface_, chip.center(), font, colour, chips[axis]);
            left = chip.right() + 4;
        }
    }

    void drawAxisName(const SmallTensor& tensor, int64_t axis, const char* arrow, const QPointF& end) const
    {
        const std::string name = axis < 0 ? "" : tensor.axes[static_cast<size_t>(axis)];
        if (!name.empty())
            surface_.text(end - QPointF(widthOf(name + arrow, Letters::Small), 0), fontOf(Letters::Small),
                          theme_.axisColour(name), name + arrow);
    }

    /// Gives the height that they take.
    double drawPlanes(const SmallTensor& tensor, double middle)
    {
        const auto [rows, columns] = tensor.planeAxes();
        const double left = middle - widthOfPlanes(tensor) / 2;
        const double planeWidth = real(tensor.extentOf(columns)) * cellWidth_;
        const double top = top_ + headingHeight + labelHeight - 4;
        for (int64_t place = 0; place < std::ssize(tensor.values); ++place) {
            int64_t plane = 0;
            std::vector<std::string> indices;
            for (int64_t axis = 0; axis < std::ssize(tensor.dims); ++axis) {
                if (axis == rows || axis == columns || tensor.extentOf(axis) == 1)
                    continue;
                plane = plane * tensor.extentOf(axis) + indexAlong(tensor, axis, place);
                indices.push_back(spellIndex(tensor, axis, indexAlong(tensor, axis, place)));
            }
            const QPointF corner(left + real(plane) * (planeWidth + planeGap), top);
            const QPointF cell(real(indexAlong(tensor, columns, place)) * cellWidth_,
                               real(indexAlong(tensor, rows, place)) * cellHeight);
            drawCell(tensor, place, corner + cell);
            if (!cell.isNull())
                continue;
            surface_.text(corner + QPointF(2, -4), fontOf(Letters::Small), theme_.muted, join(indices, ", "));
            if (indices.size() < 2 && tensor.extentOf(columns) > 2)
                drawAxisName(tensor, columns, " →", corner + QPointF(planeWidth - 2, -4));
        }
        if (tensor.extentOf(rows) > 1)
            drawAxisName(tensor, rows, " ↓", {left - 4, top + 19});
        return top - top_ + real(tensor.extentOf(rows)) * cellHeight;
    }

    double drawQuestion(double middle) const
    {
        const QRectF box(middle - 70, top_ + headingHeight, 140, 70);
        surface_.box(box, 6, theme_.tint(theme_.muted, 0.07), {theme_.muted, 1, true});
        writeCentred(surface_, box.center(), Theme::drawingFont(20, QFont::DemiBold), theme_.muted, "?");
        return box.bottom() - top_;
    }

    /// Side by side.
    void drawTensors(const std::vector<const SmallTensor*>& tensors)
    {
        const auto roomOf = [&](const SmallTensor* tensor) {
            return (tensor->values.empty() ? 140 : std::max(widthOfPlanes(*tensor), 180.0)) + 70;
        };
        double width = 0;
        for (const SmallTensor* tensor : tensors)
            width += roomOf(tensor);
        need(width);
        double left = -width / 2;
        double height = 0;
        for (const SmallTensor* tensor : tensors) {
            const double middle = left + roomOf(tensor) / 2;
            drawHeading(*tensor, middle);
            height = std::max(height, tensor->values.empty() ? drawQuestion(middle) : drawPlanes(*tensor, middle));
            left += roomOf(tensor);
        }
        top_ += height;
    }

    void drawInputs()
    {
        std::vector<const SmallTensor*> row;
        double width = 0;
        for (const SmallTensor& input : node_.inputs) {
            width += widthOfPlanes(input);
            if (!row.empty() && width > 800) {
                drawTensors(std::exchange(row, {}));
                top_ += planeGap;
                width = widthOfPlanes(input);
            }
            row.push_back(&input);
        }
        drawTensors(row);
    }

    void drawArrow()
    {
        QPainterPath arrow({0, top_ + 14});
        arrow.lineTo(0, top_ + 52);
        arrow.moveTo(-5, top_ + 45);
        arrow.lineTo(0, top_ + 52);
        arrow.lineTo(5, top_ + 45);
        surface_.path(arrow, {}, {theme_.wire, 1.5});
        surface_.text({14, top_ + 37}, fontOf(Letters::Number), theme_.muted, node_.label);
        need(2 * (widthOf(node_.label, Letters::Number) + 14));
        top_ += 64;
    }

    /// A row of brackets for an axis, each around the values that share an index on it.
    void drawBrackets(const SmallTensor& tensor, int64_t axis, double left)
    {
        const int64_t stride = rowMajorStrides(tensor.dims)[static_cast<size_t>(axis)];
        if (stride == 1 || tensor.extentOf(axis) == 1)
            return;
        const QColor colour = theme_.axisColour(tensor.axes[static_cast<size_t>(axis)]);
        for (int64_t place = 0; place < std::ssize(tensor.values); place += stride) {
            const QRectF bar(left + real(place) * cellWidth_ + 1, top_ + 1, real(stride) * cellWidth_ - 2,
                             labelHeight - 2);
            surface_.box(bar, 3, theme_.tint(colour, 0.08), {});
            writeCentred(surface_, bar.center(), fontOf(Letters::Small), colour,
                         spellIndex(tensor, axis, indexAlong(tensor, axis, place)));
        }
        top_ += labelHeight;
    }

    void drawLine(const SmallTensor& tensor, double left)
    {
        for (int64_t place = 0; place < std::ssize(tensor.values); ++place)
            drawCell(tensor, place, {left + real(place) * cellWidth_, top_});
        top_ += cellHeight;
    }

    void drawMemory()
    {
        constexpr double wireLength = 84;
        const SmallTensor& input = node_.inputs.front();
        const double left = -real(std::ssize(node_.sources)) * cellWidth_ / 2;
        need(-2 * left);
        top_ += 34;
        surface_.text({left + 2, top_ - 6}, fontOf(Letters::Title), theme_.muted, input.name + " in memory");
        for (int64_t axis = 0; axis < std::ssize(input.dims); ++axis)
            drawBrackets(input, axis, left);
        drawLine(input, left);
        if (node_.output.values.empty())
            return drawArrow();
        for (int64_t place = 0; place < std::ssize(node_.sources); ++place) {
            const int64_t source = node_.sources[static_cast<size_t>(place)];
            const QPointF from(left + (real(source) + 0.5) * cellWidth_, top_ + 1);
            const QPointF to(left + (real(place) + 0.5) * cellWidth_, top_ + wireLength - 1);
            QPainterPath wire(from);
            wire.cubicTo(from + QPointF(0, wireLength / 2), to - QPointF(0, wireLength / 2), to);
            surface_.path(wire, {},
                          source == marked_ ? Surface::Stroke{theme_.text, 2.5}
                                            : Surface::Stroke{theme_.tint(colourOfMoved(source), 0.6), 1.3});
        }
        top_ += wireLength;
        drawLine(node_.output, left);
        for (int64_t axis = std::ssize(node_.output.dims); axis-- > 0;)
            drawBrackets(node_.output, axis, left);
        surface_.text({left + 2, top_ + 14}, fontOf(Letters::Title), theme_.muted, node_.output.name + " in memory");
        top_ += 30;
    }

    Surface& surface_;
    const Theme& theme_;
    const NodeCells& node_;
    std::optional<int64_t> marked_;
    double cellWidth_;
    double top_ = 0;
    CellDrawing drawing_;
};

} // namespace

std::array<int64_t, 2> SmallTensor::planeAxes() const
{
    if (axisNamed(*this, "H") >= 0 && axisNamed(*this, "W") >= 0)
        return {axisNamed(*this, "H"), axisNamed(*this, "W")};
    std::array<int64_t, 2> last{-1, -1};
    for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
        if (axis != axisNamed(*this, "heads"))
            last = {last[1], axis};
    }
    return last;
}

bool SmallTensor::isDrawable() const
{
    const int64_t rows = extentOf(planeAxes()[0]);
    return std::ranges::all_of(dims, [](int64_t extent) { return extent > 0 && extent <= mostCellsAcross; }) &&
           dims.size() <= 8 && rows <= mostCellsDown && elementCount(dims) / rows <= mostCellsAcross;
}

CellDrawing drawCells(Surface& surface, const Theme& theme, const NodeCells& node, std::optional<int64_t> marked)
{
    return CellDrawer(surface, theme, node, marked).draw();
}

} // namespace axiscope
