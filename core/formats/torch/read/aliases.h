#pragma once

#include "core/formats/format.h"

namespace axiscope::torch_format {

/// Follows which tensors share memory, since a variable of a graph never changes. After `relu_` on a slice of `x`, for
/// example, a later reader of `x` gets an added `slice_scatter`, and a reader of another view of `x` gets that view
/// taken again.
class Aliases {
public:
    /// One tensor of the program, with all the values that it comes to hold.
    using Handle = size_t;

    explicit Aliases(Model& model) : model_(model) {}

    /// A tensor with memory of its own.
    Handle add(VariableId values);
    /// A view of `base`, whose values the node has made of its first input.
    Handle addView(VariableId values, Handle base);

    VariableId read(Handle tensor);
    void write(Handle tensor, VariableId values);

    Handle ownerOf(Handle tensor) const { return tensors_[tensor].owner; }
    bool isWritten(Handle tensor) const { return tensors_[ownerOf(tensor)].version > 0; }
    /// Removes the added nodes that nothing came to read.
    void finish();

    /// Whether the operator's results are always views of its first input.
    static bool makesViews(std::string_view type);
    /// Whether its result is its input, if it has nothing to do.
    static bool mayReturnInput(std::string_view type);
    /// Whether its result is a view if the strides allow that, and else a copy.
    static bool mayReshapeInPlace(std::string_view type);

private:
    struct Alias {
        VariableId values;
        Handle base;
        Handle owner;
        /// How many writes to the memory `values` has seen.
        size_t version = 0;
        /// What the view was when it was taken.
        VariableId first = VariableId::None;
    };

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
