#include "core/formats/axir/base64.h"

#include <nettle/base64.h>

#include <cstdint>

namespace axiscope::axir {

std::string encodeBase64(std::span<const std::byte> bytes)
{
    std::string text(BASE64_ENCODE_RAW_LENGTH(bytes.size()), '\0');
    base64_encode_raw(text.data(), bytes.size(), reinterpret_cast<const uint8_t*>(bytes.data()));
    return text;
}

std::optional<std::string> decodeBase64(std::string_view text)
{
    // The padding is optional. Nettle would pass over white space, and over padding within the text.
    const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
    if (digits.find_first_of("= \t\n\v\f\r") != std::string_view::npos)
        return std::nullopt;
    std::string bytes(BASE64_DECODE_LENGTH(digits.size()), '\0');
    size_t length = bytes.size();
    base64_decode_ctx ctx{};
    base64_decode_init(&ctx);
    if (!base64_decode_update(&ctx, &length, reinterpret_cast<uint8_t*>(bytes.data()), digits.size(), digits.data()))
        return std::nullopt;
    bytes.resize(length);
    return bytes;
}

} // namespace axiscope::axir
