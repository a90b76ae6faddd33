#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace axiscope {

template <class Range, class Spell>
std::string join(const Range& items, std::string_view separator, const Spell& spell)
{
    std::string text;
    bool first = true;
    for (const auto& item : items) {
        if (!first)
            text += separator;
        text += spell(item);
        first = false;
    }
    return text;
}

std::string join(const std::vector<std::string>& items, std::string_view separator);
std::string join(const std::vector<int64_t>& items, std::string_view separator);
std::vector<std::string> split(std::string_view text, char separator);
std::string_view trimmed(std::string_view text);
std::string lowercase(std::string_view text);
bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words);

std::optional<int64_t> parseInteger(std::string_view text);
std::optional<double> parseReal(std::string_view text);

/// The shortest spelling that reads back as the same number.
std::string spellReal(double value);
/// For people: a number that came from a float32 is shown with a float32's digits.
std::string displayReal(double value);
/// 1234567 becomes "1,234,567".
std::string withThousands(int64_t value);
/// "1 node", "2 nodes".
std::string counted(size_t count, std::string_view noun);

bool isIdentifier(std::string_view text);
/// In double quotes, with `\"`, `\\` and `\xNN` for control characters and bytes that are not UTF-8.
std::string quote(std::string_view text);
/// Valid UTF-8 on one line, for labels and comments: other bytes become U+FFFD.
std::string printable(std::string_view text);

} // namespace axiscope
