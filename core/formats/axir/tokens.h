#pragma once

#include "core/ir/extent.h"
#include "core/support/diagnostic.h"

namespace axiscope::axir {

struct Token {
    enum class Kind : uint8_t { Word, Quoted, Number, Mark, End };
    Kind kind = Kind::End;
    /// Without quotes and escapes.
    std::string text;
    size_t line = 1;
    size_t column = 1;
};

bool isKeyword(std::string_view word);

/// Splits text into tokens, and hands them out with one of lookahead. Line ends and comments are only spacing.
class Tokens {
public:
    explicit Tokens(std::string_view text);

    const Token& peek() const { return current_; }
    const Token& peekSecond() const { return second_; }
    Token take();
    /// For a mark or a word.
    bool isAt(std::string_view text) const { return current_.kind != Token::Kind::Quoted && current_.text == text; }
    bool accept(std::string_view text);
    void expect(std::string_view text);
    /// A word or a quoted string.
    std::string takeText(std::string_view what);
    int64_t takeInteger();
    Extent takeExtent(int depth = 0);

    /// Calls `item` for each of the comma-separated items before `closing`.
    template <class Item>
    void takeList(std::string_view closing, const Item& item)
    {
        while (!accept(closing)) {
            item();
            if (!isAt(closing))
                expect(",");
        }
    }

    [[noreturn]] void refuse(std::string_view expected) const;
    static std::string placeOf(const Token& token)
    {
        return fmt::format("line {}, column {}", token.line, token.column);
    }

private:
    Token scan();
    void skipSpacing();
    std::string scanQuoted(const Token& start);
    Extent takeProduct(int depth);
    Extent takeFactor(int depth);

    std::string_view text_;
    size_t position_ = 0;
    size_t line_ = 1;
    size_t lineStart_ = 0;
    Token current_;
    Token second_;
};

} // namespace axiscope::axir
