#pragma once

#include "core/ir/graph.h"

#include <map>

namespace axiscope::code {

/// A file of an export, which knows the nodes that its lines are for.
class GeneratedFile {
public:
    struct Span {
        /// Counted from 0; `end` is the line after.
        size_t first = 0;
        size_t end = 0;
        std::vector<NodeId> nodes;
        /// The lines are a kernel, rather than a call of one.
        bool isKernel = false;
    };

    /// `path` is below the exported folder.
    explicit GeneratedFile(std::string path, std::string_view text = {}) : path_(std::move(path)) { add(text); }

    void add(std::string_view text);
    /// `lines` ends in a newline.
    void add(std::string_view lines, std::vector<NodeId> nodes, bool isKernel = false);

    const std::string& path() const { return path_; }
    const std::string& text() const { return text_; }
    const std::vector<Span>& spans() const { return spans_; }

private:
    std::string path_;
    std::string text_;
    size_t lines_ = 0;
    std::vector<Span> spans_;
};

/// Collects the source of kernels, and keeps equal ones only once.
class Definitions {
public:
    /// Stands for the definition's own name in its text.
    static constexpr std::string_view self = "@NAME@";

    /// Returns the name to call it by, which is `stem` and a number.
    std::string add(const std::string& stem, const std::string& text, NodeId user);
    /// Appends all definitions, with an empty line before each.
    void appendTo(GeneratedFile& file) const;

private:
    struct Definition {
        std::string name;
        std::string text;
        std::vector<NodeId> users;
    };
    std::vector<Definition> definitions_;
    std::map<std::string, size_t> byText_;
    std::map<std::string, int> counts_;
};

/// Text from a model, made safe for a `//` comment in any of the languages, inside a JavaScript template too.
std::string commentText(std::string_view text);
/// The extents of a shape for such a comment, with this between them.
std::string commentText(const Shape& shape, std::string_view separator);
/// "[1, 2, 3]".
std::string arrayLiteral(const Dims& values);

} // namespace axiscope::code
