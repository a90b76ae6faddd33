#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>

namespace axiscope {

/// Sums up when a file was last written and last touched, and its permissions and links.
int64_t stampOf(const struct stat& status);
/// Whether the file at `path`, or that was there, has been written into since it had the stamp.
bool isRewritten(const struct stat& now, int64_t stamp, const std::filesystem::path& path);

} // namespace axiscope
