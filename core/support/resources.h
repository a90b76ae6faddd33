#pragma once

#include <string_view>

namespace axiscope {

/// A file of `resources/` that the build compiled in, by its path below that folder.
std::string_view resource(std::string_view path);

} // namespace axiscope
