#pragma once

#include "views/theme.h"

// What the theme's colours mean, as rich text.
namespace axiscope {

QString colourLegend(const Theme& theme);
/// One line for the tints of two graphs that are compared.
QString comparisonLegend(const Theme& theme);

} // namespace axiscope
