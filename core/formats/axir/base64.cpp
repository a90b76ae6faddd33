#include "core/formats/axir/base64.h"

#include <cstdint>

namespace axiscope::axir {
namespace {

constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

} // namespace

std::string encodeBase64(std::span<const std::byte> bytes)
{
    std::string text;
    uint32_t pending = 0;
    unsigned bits = 0;
    for (const std::byte byte : bytes) {
        pending = pending << 8U | static_cast<uint32_t>(byte);
        for (bits += 8; bits >= 6; bits -= 6)
            text += alphabet[pending >> (bits - 6) & 63U];
    }
    if (bits > 0)
        text += alphabet[pending << (6 - bits) & 63U];
    return text.append((4 - text.size() % 4) % 4, '=');
}

std::optional<std::string> decodeBase64(std::string_view text)
{
    std::string bytes;
    uint32_t pending = 0;
    unsigned bits = 0;
    for (const char letter : text.substr(0, text.find_last_not_of('=') + 1)) {
        const size_t digit = alphabet.find(letter);
        if (digit == std::string_view::npos)
            return std::nullopt;
        pending = pending << 6U | static_cast<uint32_t>(digit);
        for (bits += 6; bits >= 8; bits -= 8)
            bytes += static_cast<char>(pending >> (bits - 8));
    }
    return bytes;
}

} // namespace axiscope::axir
