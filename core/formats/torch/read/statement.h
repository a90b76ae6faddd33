#pragma once

#include "core/formats/torch/read/arguments.h"

namespace axiscope::torch_format {

/// What a graph declares about a name, in one of its tables. Null if that has no such entry.
const ProgramJson* declarationIn(const ProgramJson& graph, const std::string& name,
                                 const char* table = "tensor_values");
bool isComplexIn(const ProgramJson& graph, const std::string& name);

/// A node of the file, with its arguments sorted out.
struct ProgramStatement {
    /// `entry` is one of the nodes of `owner`.
    ProgramStatement(const ProgramJson& entry, const ProgramJson& owner);

    /// Null for an argument that is absent or None.
    const AtenArgument* find(std::string_view name) const;
    /// Whether a flag is given and true.
    bool holds(std::string_view name) const;
    /// The name of the first argument, if that is one tensor.
    std::string self() const;

    const ProgramJson& graph;
    std::string type;
    std::vector<std::pair<std::string, AtenArgument>> arguments;
    /// Empty for a None.
    std::vector<std::string> results;
};

} // namespace axiscope::torch_format
