#pragma once

#include "core/backends/kernels/layer.h"
#include "core/ir/graph.h"

namespace axiscope::code {

/// Builds the kernel for one output of a node.
class KernelBuilder : public Writer {
public:
    /// `in` are the operands of the node's head, and `type` the element type that the head gives.
    KernelBuilder(const Graph& graph, const Node& node, Operands in, size_t output, ElementType type, bool canScatter);

    const Graph& graph;
    const Node& node;
    const Operands in;
    const size_t output;
    const bool canScatter;
    /// The output's shape.
    const Shape dims;
    const Type type;
    /// The indices of the output element to compute.
    Indices index;
    Kernel kernel;
    std::optional<Layer> layer;

    Shape dimsOf(size_t input) const;
    Shape stridesOf(size_t input) const { return stridesFor(dimsOf(input)); }
    /// The strides of an array that is stretched to `target` with NumPy's broadcasting.
    Shape stretchedStrides(const Shape& own, const Shape& target);
    /// Throws unless the inputs from `first` up to `end`, if present, are constants.
    void requireConstants(size_t first, size_t end = SIZE_MAX) const;
    /// The same, but their values may also follow from the open sizes.
    void requireSizes(size_t first) const;
    /// These add to the kernel's requirements. Numbers are left to the shape rule.
    void requireEqual(const Extent& a, const Extent& b) { require({a, Requirement::Relation::Equals, b}); }
    void requireEqual(const Shape& a, const Shape& b);
    void requireAtLeast(const Extent& a, const Extent& b) { require({a, Requirement::Relation::IsAtLeast, b}); }

    /// The input's place among the kernel's operands.
    size_t operand(size_t input);
    Expression load(size_t input, const Expression& offset);
    Expression at(size_t input, const Indices& indices) { return load(input, offsetOf(indices, stridesOf(input))); }
    /// Reads an input that is stretched to `target`, which by default is the output. Without indices, the input must
    /// have one element. If that is a constant or a size, it is not read from an array.
    Expression stretched(size_t input, const Indices& indices) { return stretched(input, indices, dims); }
    Expression stretched(size_t input, const Indices& indices, const Shape& target);
    /// Adds a table of the kernel's own, and gives what reads it.
    std::function<Expression(const Expression&)> table(const std::string& name, const Tensor& values);
    Layer::View view(size_t input, const Dims& from);

    /// Names for the indices of loops within one element.
    static std::vector<std::string> innerNames(size_t count);

private:
    void require(const Requirement& requirement);
};

/// `indices` with another one on this axis.
Indices replaced(Indices indices, size_t axis, const Expression& index);
/// The cell of an axis of this extent that stands in for `position`, which is at most `before` below 0 and `after`
/// beyond the end. For the borders that repeat cells.
Expression borderCell(KernelBuilder& builder, const Expression& position, const Extent& extent, const Extent& before,
                      const Extent& after, Border border);

// Each of these functions gives the formula of one output element for the operators of its kind, and nothing for any
// other.
std::optional<Expression> windowElement(KernelBuilder& builder, const Operator& op);
std::optional<Expression> movedElement(KernelBuilder& builder, const Operator& op);
std::optional<Expression> resizedElement(KernelBuilder& builder, const Operator& op);
std::optional<Expression> indexedElement(KernelBuilder& builder, const Operator& op);
std::optional<Expression> reducedElement(KernelBuilder& builder, const Operator& op);

/// Gives what `write` makes of the operator, if that is one of `Ops`.
template <class... Ops, class Write>
std::optional<Expression> elementOfAny(const Operator& op, const Write& write)
{
    std::optional<Expression> element;
    const auto attempt = [&](const auto* held) {
        if (held != nullptr)
            element = write(*held);
    };
    (attempt(op.as<Ops>()), ...);
    return element;
}

} // namespace axiscope::code
