#pragma once

#include "core/ir/graph.h"
#include "core/ir/source_operator.h"

namespace axiscope {

/// The line of a model's own code that made a source node. Its texts are as the file has them.
struct CodeLine {
    std::string file;
    std::string number;
    /// May be empty.
    std::string text;

    /// "model.py, line 12".
    std::string place() const { return file + ", line " + number; }
};

/// A source node keeps its line as an attribute, so that it outlasts edits and the textual IR.
constexpr std::string_view codeLineAttribute = "_code";

inline void setCodeLine(SourceOperator& op, const CodeLine& line)
{
    setAttribute(op.values, codeLineAttribute, std::vector{line.file, line.number, line.text});
}

/// Empty for a canonical node, whose origins may have lines, and where the file records none.
inline std::optional<CodeLine> codeLineOf(const Node& node)
{
    const auto* op = node.op.as<SourceOperator>();
    const auto* parts =
        op == nullptr ? nullptr : std::get_if<std::vector<std::string>>(findAttribute(op->values, codeLineAttribute));
    if (parts == nullptr || parts->size() != 3)
        return std::nullopt;
    return CodeLine{(*parts)[0], (*parts)[1], (*parts)[2]};
}

} // namespace axiscope
