#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace axiscope::axir {

std::string encodeBase64(std::span<const std::byte> bytes);
/// Empty if the text has a character that doesn't belong.
std::optional<std::string> decodeBase64(std::string_view text);

} // namespace axiscope::axir
