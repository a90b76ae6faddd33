#pragma once

#include "core/layout/layout.h"

namespace axiscope::layout {

/// Adds a strand of straight pieces and right angles for each link, around the boxes and captions that `geometry` has
/// placed. With `mayRise`, a wire may leave a box at the top and arrive at the bottom. It is meant for a few dozen
/// boxes.
void addDetours(const LayoutRequest& request, const std::vector<Link>& links, bool mayRise, Geometry& geometry);

} // namespace axiscope::layout
