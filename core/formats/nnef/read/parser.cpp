#include "core/formats/nnef/read/syntax.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

using Kind = SyntaxNode::Kind;

constexpr int deepestNesting = 400;
constexpr int powerLevel = 6;

/// 0 for what is no binary operator.
int levelOf(std::string_view symbol)
{
    static const std::map<std::string_view, int> levels{{"in", 1}, {"&&", 2}, {"||", 2}, {"<", 3},         {"<=", 3},
                                                        {">", 3},  {">=", 3}, {"==", 3}, {"!=", 3},        {"+", 4},
                                                        {"-", 4},  {"*", 5},  {"/", 5},  {"^", powerLevel}};
    const auto found = levels.find(symbol);
    return found == levels.end() ? 0 : found->second;
}

bool isTypeName(std::string_view word)
{
    return word == "scalar" || word == "integer" || word == "logical" || word == "string" || word == "?";
}

class Parser {
public:
    explicit Parser(std::string_view text) : tokens_(text) {}

    void readDocument(NnefDocument& document)
    {
        tokens_.expect("version");
        if (tokens_.peek().kind != NnefToken::Kind::Real)
            tokens_.expected("a version, such as 1.0");
        const NnefToken version = tokens_.take();
        document.version = version.text;
        if (!version.text.starts_with("1."))
            tokens_.refuse(version.span.begin, fmt::format("Axiscope reads NNEF 1.0, not {}.", version.text));
        tokens_.accept(";");
        while (tokens_.accept("extension"))
            readExtensions(document);
        while (tokens_.sees("fragment")) {
            FragmentDefinition fragment = definition("fragment");
            document.isFromTract = document.isFromTract || fragment.name == "tract_core_properties";
            if (document.fragments.contains(fragment.name))
                tokens_.refuse(fragment.nameBegin, fmt::format("The fragment {} is defined twice.", fragment.name));
            document.fragments[fragment.name] = std::move(fragment);
        }
        document.graph = definition("graph");
        if (tokens_.peek().kind != NnefToken::Kind::End)
            tokens_.expected("the end of the file");
    }

    std::map<std::string, SyntaxNode> readQuantization()
    {
        std::map<std::string, SyntaxNode> entries;
        while (tokens_.peek().kind != NnefToken::Kind::End) {
            if (tokens_.peek().kind != NnefToken::Kind::String)
                tokens_.expected("a tensor's name in quotes");
            const std::string name = tokens_.take().unquoted();
            tokens_.expect(":");
            entries[name] = expression();
            tokens_.expect(";");
        }
        return entries;
    }

private:
    /// Bounds the depth of the tree, which reading, evaluating and freeing it all follow on the stack.
    class Nesting {
    public:
        explicit Nesting(Parser& parser) : parser_(parser), outer_(parser.depth_) { deepen(); }
        ~Nesting() { parser_.depth_ = outer_; }
        void deepen()
        {
            if (++parser_.depth_ > deepestNesting)
                parser_.tokens_.refuse(parser_.here(), "The expression is nested too deeply.");
        }

    private:
        Parser& parser_;
        int outer_;
    };

    size_t here() const { return tokens_.peek().span.begin; }

    template <class... Parts>
    SyntaxNode made(Kind kind, size_t begin, std::string_view word, Parts&&... parts) const
    {
        SyntaxNode result{kind, {begin, tokens_.taken()}, std::string(word)};
        (result.parts.push_back(std::forward<Parts>(parts)), ...);
        return result;
    }

    SyntaxNode literal(size_t begin, Value value) const
    {
        return {Kind::Literal, {begin, tokens_.taken()}, {}, std::move(value)};
    }

    SyntaxNode listOf(Kind kind, size_t begin, std::vector<SyntaxNode> parts) const
    {
        return {kind, {begin, tokens_.taken()}, {}, {}, std::move(parts)};
    }

    template <class Read>
    auto separated(const Read& read)
    {
        std::vector<decltype(read())> items;
        do
            items.push_back(read());
        while (tokens_.accept(","));
        return items;
    }

    template <class Read>
    auto separatedUntil(std::string_view closing, const Read& read)
    {
        auto items = tokens_.sees(closing) ? decltype(separated(read))() : separated(read);
        tokens_.expect(closing);
        return items;
    }

    /// The standard lists several names in one statement. tract has one name, and its arguments after that.
    void readExtensions(NnefDocument& document)
    {
        const size_t begin = here();
        std::vector<std::string> words{tokens_.identifier()};
        while (!tokens_.sees(";") && !tokens_.sees("graph") && !tokens_.sees("fragment")) {
            if (tokens_.peek().kind == NnefToken::Kind::End)
                tokens_.expect(";");
            if (const NnefToken token = tokens_.take(); token.kind == NnefToken::Kind::Word)
                words.emplace_back(token.text);
        }
        if (words.front() == "tract_symbol")
            document.symbols.insert(words.begin() + 1, words.end());
        if (words.front().starts_with("tract_")) {
            document.isFromTract = true;
            words = {document.text.substr(begin, tokens_.taken() - begin)};
        }
        document.extensions.insert(document.extensions.end(), words.begin(), words.end());
        tokens_.accept(";");
    }

    FragmentDefinition definition(std::string_view keyword)
    {
        const bool isFragment = keyword == "fragment";
        FragmentDefinition result;
        result.span.begin = here();
        tokens_.expect(keyword);
        result.nameBegin = here();
        result.name = tokens_.identifier();
        if (isFragment && tokens_.accept("<")) {
            tokens_.expect("?");
            result.generic = tokens_.accept("=") ? typeName() : "";
            tokens_.expect(">");
        }
        tokens_.expect("(");
        result.parameters = separatedUntil(")", [&] { return parameter(isFragment); });
        tokens_.expect("->");
        tokens_.expect("(");
        result.results = separated([&] { return parameter(isFragment); });
        tokens_.expect(")");
        if (!isFragment || !tokens_.accept(";")) {
            tokens_.expect("{");
            do
                result.body.push_back(assignment());
            while (!tokens_.accept("}"));
        }
        result.span.end = tokens_.taken();
        return result;
    }

    FragmentDefinition::Parameter parameter(bool isTyped)
    {
        FragmentDefinition::Parameter result{tokens_.identifier()};
        if (isTyped) {
            tokens_.expect(":");
            result.type = type(result.fallback);
            if (!result.fallback && tokens_.accept("="))
                result.fallback = expression();
        }
        return result;
    }

    std::string typeName()
    {
        if (!isTypeName(tokens_.peek().text))
            tokens_.expected("a type");
        return std::string(tokens_.take().text);
    }

    /// In "tensor<scalar>=0.0" the type's bracket and the default's sign are one token, so that reads both.
    std::string type(std::optional<SyntaxNode>& fallback)
    {
        const Nesting nesting(*this);
        std::string text;
        if (tokens_.accept("(")) {
            text = "(" + join(separatedUntil(")", [&] { return type(fallback); }), ",") + ")";
        } else if (tokens_.accept("tensor")) {
            text = "tensor<>";
            if (tokens_.accept("<")) {
                text = "tensor<" + (isTypeName(tokens_.peek().text) ? typeName() : "") + ">";
                if (tokens_.accept(">="))
                    fallback = expression();
                else
                    tokens_.expect(">");
            }
        } else {
            text = typeName();
        }
        for (; tokens_.accept("["); text += "[]")
            tokens_.expect("]");
        return text;
    }

    Assignment assignment()
    {
        Assignment result;
        result.target = tupleOr([&] { return target(); });
        tokens_.expect("=");
        result.value = tupleOr([&] { return expression(); });
        tokens_.expect(";");
        return result;
    }

    template <class Read>
    SyntaxNode tupleOr(const Read& read)
    {
        const size_t begin = here();
        std::vector<SyntaxNode> parts = separated(read);
        return parts.size() == 1 ? std::move(parts.front()) : listOf(Kind::Tuple, begin, std::move(parts));
    }

    SyntaxNode target()
    {
        const Nesting nesting(*this);
        const size_t begin = here();
        if (tokens_.accept("["))
            return listOf(Kind::Array, begin, separatedUntil("]", [&] { return target(); }));
        if (!tokens_.accept("("))
            return made(Kind::Name, begin, tokens_.identifier());
        SyntaxNode inner = tupleOr([&] { return target(); });
        tokens_.expect(")");
        return inner;
    }

    SyntaxNode expression()
    {
        const Nesting nesting(*this);
        const size_t begin = here();
        SyntaxNode value = operation(1);
        if (!tokens_.accept("if"))
            return value;
        SyntaxNode condition = expression();
        tokens_.expect("else");
        return made(Kind::Choice, begin, "", std::move(value), std::move(condition), expression());
    }

    SyntaxNode operation(int lowestLevel)
    {
        Nesting nesting(*this);
        const size_t begin = here();
        SyntaxNode left = operand();
        for (int level = 0; (level = levelOf(tokens_.peek().text)) >= lowestLevel; nesting.deepen()) {
            const std::string_view symbol = tokens_.take().text;
            left = made(Kind::Binary, begin, symbol, std::move(left), operation(level + 1));
        }
        return left;
    }

    SyntaxNode operand()
    {
        const size_t begin = here();
        if (tokens_.sees("-") || tokens_.sees("+") || tokens_.sees("!")) {
            const std::string_view symbol = tokens_.take().text;
            return made(Kind::Unary, begin, symbol, operation(symbol == "!" ? levelOf("==") : powerLevel));
        }
        Nesting nesting(*this);
        SyntaxNode value = primary();
        for (; tokens_.accept("["); nesting.deepen()) {
            std::vector<SyntaxNode> parts;
            parts.push_back(std::move(value));
            parts.push_back(tokens_.sees(":") ? literal(here(), Value(int64_t{0})) : expression());
            const bool isRange = tokens_.accept(":");
            if (isRange && !tokens_.sees("]"))
                parts.push_back(expression());
            tokens_.expect("]");
            value = listOf(isRange ? Kind::Range : Kind::Item, begin, std::move(parts));
        }
        return value;
    }

    SyntaxNode primary()
    {
        const size_t begin = here();
        if (tokens_.accept("[")) {
            return tokens_.accept("for")
                       ? comprehension(begin)
                       : listOf(Kind::Array, begin, separatedUntil("]", [&] { return expression(); }));
        }
        if (tokens_.accept("(")) {
            SyntaxNode inner = tupleOr([&] { return expression(); });
            tokens_.expect(")");
            return inner;
        }
        const std::string_view word = tokens_.peek().text;
        if (tokens_.peek().kind != NnefToken::Kind::Word || word == "true" || word == "false")
            return literal(begin, constant());
        if (isKeyword(word) && (isTypeName(word) || word.ends_with("_of"))) {
            tokens_.take();
            tokens_.expect("(");
            SyntaxNode argument = expression();
            tokens_.expect(")");
            return made(Kind::Builtin, begin, word, std::move(argument));
        }
        const std::string name = tokens_.identifier();
        return tokens_.sees("(") || seesGeneric() ? invocation(begin, name) : made(Kind::Name, begin, name);
    }

    Value constant()
    {
        const NnefToken token = tokens_.peek();
        if (token.kind == NnefToken::Kind::Symbol || token.kind == NnefToken::Kind::End)
            tokens_.expected("a value");
        tokens_.take();
        if (token.kind == NnefToken::Kind::Word)
            return Value(token.text == "true");
        if (token.kind == NnefToken::Kind::String)
            return Value(token.unquoted());
        if (const auto whole = token.kind == NnefToken::Kind::Integer ? parseInteger(token.text) : std::nullopt)
            return Value(*whole);
        if (const auto real = token.kind == NnefToken::Kind::Real ? parseReal(token.text) : std::nullopt)
            return Value(*real);
        tokens_.refuse(token.span.begin, "The number is out of range.");
    }

    /// Tells "cast<scalar>(x)" from "limit < scalar(n)".
    bool seesGeneric() const
    {
        NnefTokenizer ahead = tokens_;
        return ahead.accept("<") && isTypeName(ahead.take().text) && ahead.sees(">");
    }

    SyntaxNode invocation(size_t begin, std::string_view name)
    {
        std::string generic;
        if (tokens_.accept("<")) {
            generic = typeName();
            tokens_.expect(">");
        }
        tokens_.expect("(");
        SyntaxNode result = listOf(Kind::Invocation, begin, separatedUntil(")", [&] { return argument(); }));
        result.word = name;
        result.generic = generic;
        return result;
    }

    SyntaxNode argument()
    {
        const size_t begin = here();
        std::string label;
        if (NnefTokenizer ahead = tokens_; ahead.take().kind == NnefToken::Kind::Word && ahead.sees("=")) {
            label = tokens_.identifier();
            tokens_.take();
        }
        SyntaxNode value = expression();
        value.label = label;
        value.labelBegin = begin;
        value.span.end = tokens_.taken();
        return value;
    }

    SyntaxNode comprehension(size_t begin)
    {
        std::vector<SyntaxNode> parts;
        do {
            parts.push_back(target());
            tokens_.expect("in");
            parts.push_back(operation(1));
        } while (tokens_.accept(","));
        parts.push_back(tokens_.accept("if") ? expression() : literal(here(), Value(true)));
        tokens_.expect("yield");
        parts.push_back(expression());
        tokens_.expect("]");
        return listOf(Kind::Comprehension, begin, std::move(parts));
    }

    NnefTokenizer tokens_;
    int depth_ = 0;
};

} // namespace

NnefDocument parseDocument(std::string text)
{
    NnefDocument document{std::move(text)};
    Parser(document.text).readDocument(document);
    return document;
}

std::map<std::string, SyntaxNode> parseQuantization(std::string_view text)
{
    return Parser(text).readQuantization();
}

} // namespace axiscope::nnef_format
