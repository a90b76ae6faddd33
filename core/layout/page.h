#pragma once

#include "core/layout/layout.h"

namespace axiscope::layout {

/// Lays out a small graph so that it fits a width and a height: as a U or a pyramid if its boxes have storeys, or else
/// in as few columns as will do. Empty if it doesn't fit. A trial only finds that out, and lacks some strands.
std::optional<Geometry> arrangeOnPage(const LayoutRequest& request, Point room, bool isTrial = false);

} // namespace axiscope::layout
