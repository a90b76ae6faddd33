#pragma once

#include "views/canvas/scene.h"
#include "views/theme.h"

namespace axiscope {

/// These write SVG, PNG or PDF by the path's extension, and return a notice if the picture had to be scaled down.
/// The whole graph has every body beside it, and every node unless a level is given. It can also be written as a web
/// page, and with every node as DOT.
std::vector<std::string> writePicture(const ModelSnapshot& snapshot, const Theme& theme, const Path& path,
                                      const Progress& progress = {}, Flow flow = Flow::Vertical,
                                      std::optional<Level> level = {});
std::vector<std::string> writePicture(std::shared_ptr<const Scene> scene, const Theme& theme, const Path& path,
                                      const Progress& progress = {});

} // namespace axiscope
