#pragma once

#include "views/canvas/surface.h"
#include "views/theme.h"
#include "views/workbench/figure.h"

namespace axiscope {

/// For the screen and for files.
void paintFigure(Surface& surface, const Theme& theme, const Figure& figure, const Spot& spot);
/// The padding of each side as text, which a figure without boxes has anyway. In place of boxes, 0 is left out.
void paintAmounts(Surface& surface, const Theme& theme, const Figure& figure);
/// The handles for dragging. `active` is the one under the pointer, if any.
void paintGrips(Surface& surface, const Theme& theme, const Figure& figure, const Grip* active);
/// What the figure says about the spot.
std::string captionOf(const Figure& figure, const Spot& spot);

} // namespace axiscope
