#pragma once

#include <QIcon>

namespace axiscope {

/// One of the Adwaita icons that views/CMakeLists.txt lists, such as "zoom-in". It takes the theme's colours.
QIcon iconNamed(const QString& name);

} // namespace axiscope
