#pragma once

#include "core/formats/format.h"
#include "core/formats/torch/read/statement.h"
#include "core/ir/source_operator.h"

namespace axiscope::torch_format {

/// Follows which tensors share memory, since a variable of a graph never changes. After `relu_` on a slice of `x`, for
/// example, a later reader of `x` gets an added `slice_scatter`, and a reader of another view of `x` gets that view
/// taken again.
class Aliases {
public:
    /// One tensor of the program, with all the values that it comes to hold.
    using Handle = size_t;

    explicit Aliases(Model& model) : model_(model) {}

    /// For each result, the tensor that it is a view of. Empty if the results have memory of their own.
    static std::vector<std::string> viewedBy(const ProgramStatement& statement);
    /// For each result, the tensor that it is written into, if any. Tensors that are written besides follow those.
    static std::vector<std::string> writtenBy(const ProgramStatement& statement);
    /// Whether the operator counts positions in the memory of its first input, as `as_strided` does.
    static bool countsInMemory(const ProgramStatement& statement);

    /// A tensor with memory of its own. `meta` is its declaration, and may be null.
    Handle add(VariableId values, const ProgramJson* meta);
    /// A view of `base`, whose values a node has made.
    Handle addView(VariableId values, Handle base);

    VariableId read(Handle tensor);
    void write(Handle tensor, VariableId values);

    /// Tells an operator that counts in memory how its input `self` lies there. Returns the tensor that it must read.
    Handle locate(const ProgramStatement& statement, Handle self, SourceOperator& op) const;
    bool isWritten(Handle tensor) const { return tensors_[ownerOf(tensor)].version > 0; }
    /// Removes the added nodes that nothing came to read.
    void finish();

private:
    struct Alias {
        VariableId values;
        Handle base;
        Handle owner;
        /// How many writes to the memory `values` has seen.
        size_t version = 0;
        /// What the view was when it was taken.
        VariableId first = VariableId::None;
        /// Only for an owner.
        const ProgramJson* meta = nullptr;
    };

    Handle ownerOf(Handle tensor) const { return tensors_[tensor].owner; }
    const Node& viewOf(const Alias& alias) const { return *model_.graph.producer(alias.first); }
    void countStep();
    size_t partOf(const Alias& alias) const;
    VariableId writtenBack(const Alias& alias, VariableId base);
    /// Adds a node whose outputs are like `outputs`.
    const Node& addNode(Node node, const VariableIds& outputs, const std::string& suffix);

    Model& model_;
    std::vector<Alias> tensors_;
    std::vector<NodeId> added_;
    size_t work_ = 0;
};

} // namespace axiscope::torch_format
