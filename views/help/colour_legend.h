#pragma once

#include "views/theme.h"

namespace axiscope {

/// What the theme's colours mean, as rich text.
QString colourLegend(const Theme& theme);

} // namespace axiscope
