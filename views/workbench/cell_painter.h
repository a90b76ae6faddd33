#pragma once

#include "core/sliding/cells.h"
#include "views/canvas/surface.h"
#include "views/theme.h"

namespace axiscope {

/// How one cell of the window's picture is painted.
struct CellLook {
    CellKind kind = CellKind::Own;
    bool isRead = true;
    /// Under the window, or tied to the cell that is pointed at.
    bool isMarked = false;
    /// The cell that is pointed at, or whose window is shown.
    bool isFocus = false;
    std::optional<double> value;
    /// The size of a value that gets the strongest colour.
    double range = 1;
    /// Written where there is no value.
    std::string mark;
};

void paintCell(Surface& surface, const Theme& theme, const QRectF& place, const CellLook& look);
/// Dots for the cells that are left out across, down, or both.
void paintGap(Surface& surface, const Theme& theme, const QRectF& place, bool across, bool down, bool isMarked);
/// The fill of a cell that holds this value.
QColor colourOfValue(const Theme& theme, double value, double range);
/// The largest size among the finite values, or 1.
double rangeOf(const std::vector<std::optional<double>>& values);

} // namespace axiscope
