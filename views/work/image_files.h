#pragma once

#include "core/run/image_input.h"
#include "core/support/files.h"

#include <QStringList>

namespace axiscope {

/// The extensions of the formats that Qt has a plug-in for, in lower case and without the dot.
QStringList imageExtensions();
/// By its content.
bool isImage(const Path& path);
/// Turned upright, resized to fit the input, and without its alpha channel.
Tensor readImage(const Path& path, const ImageInput& input, const ImageScaling& scaling);

} // namespace axiscope
