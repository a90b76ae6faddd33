#pragma once

#include "core/formats/nnef/read/tokens.h"
#include "core/formats/nnef/read/value.h"

namespace axiscope::nnef_format {

/// A node of the syntax tree.
struct SyntaxNode {
    enum class Kind : uint8_t {
        Literal,
        Name,
        Array,
        Tuple,
        Unary,
        Binary,
        /// Its parts are the value if true, the condition and the value if false.
        Choice,
        /// Its parts are the sequence and an index.
        Item,
        /// Its parts are the sequence, the beginning and perhaps the end.
        Range,
        /// Its parts are the condition and the item, after a target and a sequence for each loop.
        Comprehension,
        Builtin,
        Invocation,
    };

    Kind kind = Kind::Literal;
    Span span;
    /// A name, an operator's symbol, or what is invoked.
    std::string word;
    Value literal;
    std::vector<SyntaxNode> parts;
    /// For an invocation: what stands in angle brackets.
    std::string generic;
    /// For an argument: its name if it has one, and where it starts with that.
    std::string label;
    size_t labelBegin = 0;
};

struct Assignment {
    SyntaxNode target;
    SyntaxNode value;
};

/// A fragment, or the graph.
struct FragmentDefinition {
    struct Parameter {
        std::string name;
        /// Without spaces: "tensor<scalar>[]".
        std::string type;
        std::optional<SyntaxNode> fallback;
    };

    std::string name;
    Span span;
    size_t nameBegin = 0;
    /// The type that "?" stands for where an invocation doesn't say.
    std::string generic;
    std::vector<Parameter> parameters;
    std::vector<Parameter> results;
    /// Empty for an operation that is only declared.
    std::vector<Assignment> body;
};

/// A parsed graph.nnef.
struct NnefDocument {
    std::string text;
    std::string version;
    std::vector<std::string> extensions;
    /// It has an extension or the properties of tract, an inference engine whose dialect is looser than the standard.
    bool isFromTract = false;
    /// Those that `extension tract_symbol` declares.
    std::set<std::string> symbols;
    std::map<std::string, FragmentDefinition, std::less<>> fragments;
    FragmentDefinition graph;
};

/// These throw with the line and the column.
NnefDocument parseDocument(std::string text);
/// A graph.quant file: for each tensor's name, the invocation that says how it is quantized.
std::map<std::string, SyntaxNode> parseQuantization(std::string_view text);

} // namespace axiscope::nnef_format
