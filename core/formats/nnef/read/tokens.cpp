#include "core/formats/nnef/read/tokens.h"

#include "core/support/text.h"

#include <algorithm>

namespace axiscope::nnef_format {
namespace {

constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view noBreakSpace = "\xC2\xA0";
constexpr std::string_view digits = "0123456789";
constexpr std::string_view wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

size_t endOfRun(std::string_view text, size_t from, std::string_view characters)
{
    return std::min(text.find_first_not_of(characters, from), text.size());
}

/// Beyond the specification, a name may have letters of any script.
size_t endOfWord(std::string_view text, size_t from)
{
    while ((from = endOfRun(text, from, wordCharacters)) < text.size() &&
           static_cast<unsigned char>(text[from]) >= 0x80U && !text.substr(from).starts_with(noBreakSpace))
        ++from;
    return from;
}

bool continuesCharacter(char byte)
{
    return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

} // namespace

std::string placeIn(std::string_view text, size_t offset)
{
    size_t line = 1;
    size_t column = 1;
    for (size_t i = text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0; i < offset; ++i) {
        if (text[i] == '\n' || (text[i] == '\r' && text.substr(i + 1, 1) != "\n")) {
            ++line;
            column = 1;
        } else if (!continuesCharacter(text[i])) {
            ++column;
        }
    }
    return fmt::format("line {}, column {}", line, column);
}

bool isKeyword(std::string_view word)
{
    return isOneOf(word, {"else", "extension", "false", "for", "fragment", "graph", "if", "in", "integer", "length_of",
                          "logical", "range_of", "scalar", "shape_of", "string", "tensor", "true", "version", "yield"});
}

size_t skipBlank(std::string_view text, size_t from)
{
    if (from == 0 && text.starts_with(byteOrderMark))
        from = byteOrderMark.size();
    while ((from = endOfRun(text, from, " \t\r\n\f\v")) < text.size()) {
        if (text[from] == '#')
            from = std::min(text.find_first_of("\r\n\f", from), text.size());
        else if (text.substr(from).starts_with(noBreakSpace))
            from += noBreakSpace.size();
        else
            break;
    }
    return from;
}

std::string NnefToken::unquoted() const
{
    std::string characters;
    for (size_t i = 1; i + 1 < text.size(); ++i) {
        // Any other backslash stands for itself, as between a label's folders.
        if (text[i] == '\\' && (text[i + 1] == '\\' || text[i + 1] == text[0]))
            ++i;
        characters += text[i];
    }
    return characters;
}

NnefTokenizer::NnefTokenizer(std::string_view text) : text_(text)
{
    scan(0);
}

NnefToken NnefTokenizer::take()
{
    const NnefToken token = next_;
    taken_ = token.span.end;
    scan(taken_);
    return token;
}

bool NnefTokenizer::accept(std::string_view spelling)
{
    if (!sees(spelling))
        return false;
    take();
    return true;
}

void NnefTokenizer::expect(std::string_view spelling)
{
    if (!accept(spelling))
        expected(quote(spelling));
}

std::string NnefTokenizer::identifier()
{
    if (next_.kind != NnefToken::Kind::Word || isKeyword(next_.text))
        expected("a name");
    const NnefToken word = take();
    return word.text.ends_with('"') ? NnefToken{word.kind, word.text.substr(1)}.unquoted() : std::string(word.text);
}

void NnefTokenizer::refuse(size_t offset, const std::string& cause) const
{
    throw Diagnostic(cause, "Correct the text there, or export the model again.").at(placeIn(text_, offset));
}

void NnefTokenizer::expected(std::string_view what) const
{
    refuse(next_.span.begin,
           fmt::format("Expected {}, but found {}.", what,
                       next_.kind == NnefToken::Kind::End ? "the end of the file" : quote(next_.text.substr(0, 40))));
}

size_t NnefTokenizer::endOfNumber(size_t from, NnefToken::Kind& kind) const
{
    const auto isOneOf = [&](size_t at, std::string_view some) {
        return at < text_.size() && some.find(text_[at]) != std::string_view::npos;
    };
    const size_t whole = endOfRun(text_, from, digits);
    size_t end = isOneOf(whole, ".") ? endOfRun(text_, whole + 1, digits) : whole;
    const size_t exponent = end + (isOneOf(end + 1, "+-") ? 2 : 1);
    if (isOneOf(end, "eE") && isOneOf(exponent, digits))
        end = endOfRun(text_, exponent, digits);
    kind = end == whole ? NnefToken::Kind::Integer : NnefToken::Kind::Real;
    return end;
}

size_t NnefTokenizer::endOfString(size_t from) const
{
    for (size_t i = from + 1; i < text_.size() && text_[i] != '\n'; i += text_[i] == '\\' ? 2 : 1) {
        if (text_[i] == text_[from])
            return i + 1;
    }
    refuse(from, "The string has no closing quote.");
}

void NnefTokenizer::scan(size_t from)
{
    const size_t begin = skipBlank(text_, from);
    NnefToken::Kind kind = NnefToken::Kind::Symbol;
    size_t end = begin + 1;
    if (begin == text_.size()) {
        kind = NnefToken::Kind::End;
        end = begin;
    } else if (digits.find(text_[begin]) != std::string_view::npos) {
        end = endOfNumber(begin, kind);
    } else if (endOfWord(text_, begin) > begin) {
        kind = NnefToken::Kind::Word;
        // tract writes a name that is no identifier as i"name".
        end = text_.substr(begin, 2) == "i\"" ? endOfString(begin + 1) : endOfWord(text_, begin);
    } else if (text_[begin] == '\'' || text_[begin] == '"') {
        kind = NnefToken::Kind::String;
        end = endOfString(begin);
    } else if (isOneOf(text_.substr(begin, 2), {"->", "<=", ">=", "==", "!=", "&&", "||"})) {
        ++end;
    }
    next_ = {kind, text_.substr(begin, end - begin), {begin, end}};
}

} // namespace axiscope::nnef_format
