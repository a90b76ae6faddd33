#pragma once

#include "core/ir/order.h"
#include "core/ir/tensor.h"
#include "views/canvas/surface.h"
#include "views/theme.h"

namespace axiscope {

/// A variable that is small enough to be drawn whole, as planes side by side.
struct SmallTensor {
    std::string name;
    Dims dims;
    /// A name, which may be empty, for each axis.
    std::vector<std::string> axes;
    /// In their sequence in memory. Empty while the class is to predict the variable.
    std::vector<double> values;

    /// The axes of a plane's rows and columns: H and W, or else the last that aren't heads. -1 stands for none.
    std::array<int64_t, 2> planeAxes() const;
    int64_t extentOf(int64_t axis) const { return axis < 0 ? 1 : dims[static_cast<size_t>(axis)]; }
    /// Whether its numbers would be large enough to read.
    bool isDrawable() const;
};

/// What goes into a node, and what comes out.
struct NodeCells {
    /// The operator, and its operands that are single numbers.
    std::string label;
    std::vector<SmallTensor> inputs;
    SmallTensor output;
    /// For a node that only moves values, where in the input's memory each value of the output comes from.
    Dims sources;
};

/// Where a node's cells were drawn, around the origin at the top and in the middle.
struct CellDrawing {
    QSizeF size{0, 0};
    /// For a node that only moves values: each cell, with the place of its value in the input's memory.
    std::vector<std::pair<QRectF, int64_t>> cells;
};

/// Draws the inputs above the output, and between them the memory of a node that only moves values. All cells of the
/// value at `marked` in the input's memory stand out.
CellDrawing drawCells(Surface& surface, const Theme& theme, const NodeCells& node, std::optional<int64_t> marked);

} // namespace axiscope
