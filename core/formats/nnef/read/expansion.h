#pragma once

#include "core/formats/nnef/read/graph_builder.h"
#include "core/formats/nnef/read/syntax.h"

namespace axiscope::nnef_format {

/// Where in the text a node, an input or a constant comes from.
struct InvocationSite {
    const SyntaxNode* invocation = nullptr;
    /// The invocation of the fragment that this one stands in; null in the graph itself.
    std::shared_ptr<const InvocationSite> caller;
    /// It stands in an array comprehension, and so for several nodes.
    bool isRepeated = false;
    const Assignment* statement = nullptr;
};

/// The sites of a whole graph. They point into the parsed document.
struct InvocationSites {
    std::map<NodeId, std::shared_ptr<const InvocationSite>> nodes;
    std::map<VariableId, std::shared_ptr<const InvocationSite>> inputs;
    std::map<VariableId, std::shared_ptr<const InvocationSite>> constants;
    /// For the constants that are variables.
    std::map<VariableId, std::string> labels;
    /// How often each fragment was expanded.
    std::map<std::string, size_t> expansions;
    /// The symbols that the text reads outside the shapes of its inputs.
    std::set<std::string> symbolsRead;
    /// Names that stand for several tensors in turn, as tract allows.
    std::set<std::string> reassigned;
    /// The names that the graph reads before it assigns them, if it ever does, each with the offset of its first use.
    std::map<std::string, size_t> unassigned;
};

/// Evaluates the document's graph into `builder`, expanding its fragments. A node of a fragment is named after the
/// tensor that the invocation is assigned to: "block1/filtered".
InvocationSites expand(const NnefDocument& document, GraphBuilder& builder, const Progress& progress);

} // namespace axiscope::nnef_format
