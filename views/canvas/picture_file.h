#pragma once

#include "core/model/stage.h"
#include "views/theme.h"

namespace axiscope {

/// Draws the whole graph, with every body beside it, as SVG, PNG, PDF or DOT by the path's extension. Returns a notice
/// if the picture had to be scaled down.
std::vector<std::string> writePicture(const Stage& stage, const Theme& theme, const Path& path,
                                      const Progress& progress = {});

} // namespace axiscope
