#include "core/support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace axiscope {
namespace {

/// The length of the printable UTF-8 character that `text` starts with, or 0.
size_t printableLength(std::string_view text)
{
    const auto lead = static_cast<unsigned char>(text[0]);
    if (lead < 0x80)
        return lead >= 0x20 && lead != 0x7f ? 1 : 0;
    const size_t length = lead >= 0xf0 ? 4 : (lead >= 0xe0 ? 3 : 2);
    if (lead < 0xc2 || lead > 0xf4 || text.size() < length)
        return 0;
    uint32_t code = lead & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; ++i) {
        const auto next = static_cast<unsigned char>(text[i]);
        if ((next & 0xc0U) != 0x80)
            return 0;
        code = (code << 6U) | (next & 0x3fU);
    }
    const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    const bool noCharacter = code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff;
    const bool control = code < 0xa0 || code == 0x2028 || code == 0x2029;
    return overlong || noCharacter || control ? 0 : length;
}

template <class Number>
std::optional<Number> parseNumber(std::string_view text)
{
    text = trimmed(text);
    Number value{};
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value);
    if (result.ec != std::errc() || result.ptr != end)
        return std::nullopt;
    return value;
}

} // namespace

std::string join(const std::vector<std::string>& items, std::string_view separator)
{
    return join(items, separator, [](const std::string& item) { return item; });
}

std::string join(const std::vector<int64_t>& items, std::string_view separator)
{
    return join(items, separator, [](int64_t item) { return std::to_string(item); });
}

std::vector<std::string> split(std::string_view text, char separator)
{
    std::vector<std::string> parts;
    for (size_t start = 0; !text.empty() && start <= text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        parts.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return parts;
}

std::string_view trimmed(std::string_view text)
{
    const size_t first = text.find_first_not_of(" \t\r\n");
    if (first == std::string_view::npos)
        return {};
    return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words)
{
    return std::ranges::find(words, word) != words.end();
}

std::string lowercase(std::string_view text)
{
    std::string lower(text);
    for (char& letter : lower)
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    return lower;
}

std::optional<int64_t> parseInteger(std::string_view text)
{
    return parseNumber<int64_t>(text);
}

std::optional<double> parseReal(std::string_view text)
{
    return parseNumber<double>(text);
}

std::string spellReal(double value)
{
    return std::isnan(value) ? "nan" : fmt::format("{}", value);
}

std::string displayReal(double value)
{
    const auto narrow = static_cast<float>(value);
    return narrow == value ? fmt::format("{}", narrow) : spellReal(value);
}

std::string withThousands(int64_t value)
{
    std::string digits = std::to_string(value);
    const size_t sign = value < 0 ? 1 : 0;
    for (size_t end = digits.size(); end > sign + 3; end -= 3)
        digits.insert(end - 3, ",");
    return digits;
}

std::string counted(size_t count, std::string_view noun)
{
    return fmt::format("{} {}{}", withThousands(static_cast<int64_t>(count)), noun, count == 1 ? "" : "s");
}

bool isIdentifier(std::string_view text)
{
    const auto isLetter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
    return !text.empty() && isLetter(text[0]) &&
           std::ranges::all_of(text, [&](char c) { return isLetter(c) || (c >= '0' && c <= '9'); });
}

std::string quote(std::string_view text)
{
    std::string result = "\"";
    while (!text.empty()) {
        const size_t length = printableLength(text);
        if (text[0] == '"' || text[0] == '\\')
            result += '\\';
        if (length == 0)
            result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
        result += text.substr(0, length);
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result + '"';
}

std::string printable(std::string_view text)
{
    std::string result;
    while (!text.empty()) {
        const size_t length = printableLength(text);
        result += length == 0 ? "\uFFFD" : text.substr(0, length);
        text.remove_prefix(std::max<size_t>(length, 1));
    }
    return result;
}

} // namespace axiscope
