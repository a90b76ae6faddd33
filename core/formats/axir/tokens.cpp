#include "core/formats/axir/tokens.h"

#include "core/support/text.h"

#include <charconv>
#include <utility>

namespace axiscope::axir {
namespace {

constexpr int deepestExpression = 64;

bool isDigit(char c)
{
    return c >= '0' && c <= '9';
}

bool isLetter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || static_cast<unsigned char>(c) >= 0x80;
}

} // namespace

bool isKeyword(std::string_view word)
{
    return isOneOf(word,
                   {"_", "as", "body", "captures", "const", "inf", "input", "missing", "nan", "output", "tensor"});
}

Tokens::Tokens(std::string_view text) : text_(text)
{
    if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff"))
        throw Diagnostic("The file is saved as UTF-16.", "Save it as UTF-8.");
    if (text_.starts_with("\xef\xbb\xbf"))
        text_.remove_prefix(3);
    current_ = scan();
    second_ = scan();
}

void Tokens::skipSpacing()
{
    bool inComment = false;
    for (; position_ < text_.size(); ++position_) {
        const char c = text_[position_];
        if (c == '\n' || (c == '\r' && !text_.substr(position_).starts_with("\r\n"))) {
            inComment = false;
            ++line_;
            lineStart_ = position_ + 1;
        } else if (c == '#') {
            inComment = true;
        } else if (text_.substr(position_).starts_with("\u00a0")) { // Pasted from a page.
            ++position_;
        } else if (!inComment && c != ' ' && c != '\t' && c != '\r') {
            return;
        }
    }
}

Token Tokens::scan()
{
    skipSpacing();
    Token token{Token::Kind::End, {}, line_, position_ - lineStart_ + 1};
    if (position_ == text_.size())
        return token;
    const size_t start = position_++;
    const char first = text_[start];
    if (first == '"')
        return {Token::Kind::Quoted, scanQuoted(token), token.line, token.column};
    token.kind = isDigit(first) ? Token::Kind::Number : (isLetter(first) ? Token::Kind::Word : Token::Kind::Mark);
    for (; token.kind != Token::Kind::Mark && position_ < text_.size(); ++position_) {
        const char c = text_[position_];
        const bool inExponent = (c == '-' || c == '+') && (text_[position_ - 1] == 'e' || text_[position_ - 1] == 'E');
        const bool continues =
            isDigit(c) || isLetter(c) || (token.kind == Token::Kind::Number && (c == '.' || inExponent));
        if (!continues || text_.substr(position_).starts_with("\u00a0"))
            break;
    }
    token.text = text_.substr(start, position_ - start);
    return token;
}

std::string Tokens::scanQuoted(const Token& start)
{
    std::string text;
    while (position_ < text_.size() && text_[position_] != '\n') {
        const char c = text_[position_++];
        if (c == '"')
            return text;
        const std::string_view escape = text_.substr(position_, 3);
        unsigned code = 0;
        if (c != '\\') {
            text += c;
        } else if (escape.starts_with('"') || escape.starts_with('\\')) {
            text += text_[position_++];
        } else if (escape.size() == 3 && escape[0] == 'x' &&
                   std::from_chars(&escape[1], escape.end(), code, 16).ptr == escape.end()) {
            text += static_cast<char>(code);
            position_ += 3;
        } else {
            throw Diagnostic("A string has an unknown escape.", R"(Use \", \\ or \xNN.)").at(placeOf(start));
        }
    }
    throw Diagnostic("A string is not closed on its line.", "Add the closing quote.").at(placeOf(start));
}

Token Tokens::take()
{
    return std::exchange(current_, std::exchange(second_, scan()));
}

bool Tokens::accept(std::string_view text)
{
    const bool found = isAt(text);
    if (found)
        take();
    return found;
}

void Tokens::expect(std::string_view text)
{
    if (!accept(text))
        refuse(quote(text));
}

std::string Tokens::takeText(std::string_view what)
{
    if (current_.kind != Token::Kind::Word && current_.kind != Token::Kind::Quoted)
        refuse(what);
    return take().text;
}

int64_t Tokens::takeInteger()
{
    const auto value = current_.kind == Token::Kind::Number ? parseInteger(current_.text) : std::nullopt;
    if (!value)
        refuse("a whole number");
    take();
    return *value;
}

Extent Tokens::takeExtent(int depth)
{
    Extent total = takeProduct(depth);
    while (isAt("+") || isAt("-"))
        total = take().text == "+" ? total + takeProduct(depth) : total - takeProduct(depth);
    return total;
}

Extent Tokens::takeProduct(int depth)
{
    Extent total = takeFactor(depth);
    while (accept("*"))
        total = total * takeFactor(depth);
    return total;
}

Extent Tokens::takeFactor(int depth)
{
    if (depth > deepestExpression)
        refuse("a simpler expression");
    if (accept("?"))
        return Extent::unknown();
    if (accept("-"))
        return 0 - takeFactor(depth + 1);
    if (current_.kind == Token::Kind::Number)
        return takeInteger();
    const std::string name = isAt("(") ? "" : takeText("an extent");
    if (!accept("("))
        return Extent::symbol(name);
    Extent result = takeExtent(depth + 1);
    if (name == "floor" || name == "ceil") {
        expect("/");
        result = name == "floor" ? floorDiv(result, takeFactor(depth + 1)) : ceilDiv(result, takeFactor(depth + 1));
    } else if (name == "min" || name == "max") {
        expect(",");
        result = name == "min" ? minimum(result, takeExtent(depth + 1)) : maximum(result, takeExtent(depth + 1));
    } else if (!name.empty()) {
        refuse("floor, ceil, min or max before the bracket");
    }
    expect(")");
    return result;
}

void Tokens::refuse(std::string_view expected) const
{
    const std::string found =
        current_.kind == Token::Kind::End ? "the text ends" : "found " + quote(current_.text.substr(0, 40));
    throw Diagnostic(fmt::format("Expected {}, but {}.", expected, found), "Correct the text there.")
        .at(placeOf(current_));
}

} // namespace axiscope::axir
