#pragma once

#include "core/support/files.h"
#include "views/theme.h"
#include "views/workbench/figure.h"

namespace axiscope {

/// A figure for a slide: with a heading and the size formula, and with numbers in the place of the spin boxes.
struct Slide {
    FigureContent content;
    Spot spot;
    std::string heading;
    Theme theme;
    bool hasFormula = true;
};

/// These may run on any thread. The text stays text.
void writeSvg(const Slide& slide, const Path& path);
/// The window slides over the stops in sight, again and again.
void writeGif(const Slide& slide, const Path& path, const Progress& progress = {});

} // namespace axiscope
