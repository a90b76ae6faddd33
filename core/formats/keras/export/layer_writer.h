#pragma once

#include "core/formats/keras/export/model_writer.h"
#include "core/ir/graph.h"
#include "core/ops/unary.h"

#include <unordered_map>

namespace axiscope::keras_format {

/// Writes one canonical node as layers and operations of Keras. Any `Diagnostic` that is thrown refuses the node.
class LayerWriter {
public:
    /// What each variable of the nodes written so far has become.
    struct Results {
        std::unordered_map<VariableId, KerasTensor> tensors;
        std::unordered_map<VariableId, Tensor> constants;
    };

    LayerWriter(const Graph& graph, const Node& node, ModelWriter& model, Results& results);

    const Graph& graph() const { return graph_; }
    const Node& node() const { return node_; }
    Operands operands() const { return graph_.operands(node_); }
    bool hasInput(size_t index) const { return node_.input(index) != VariableId::None; }
    ElementType type(size_t index = 0) const { return graph_.info(node_.input(index)).type; }
    /// Both throw if the rank is unknown.
    const Shape& shape(size_t index = 0) const { return shapeOf(node_.input(index)); }
    const Shape& outputShape() const { return shapeOf(node_.output()); }
    /// An axis of the first input, counted from the front.
    int64_t position(int64_t axis) const { return static_cast<int64_t>(axisPosition(axis, shape().size())); }
    bool needsOutput(size_t index) const;
    /// Throws if the extent is symbolic.
    static int64_t number(const Extent& extent);

    bool isConstant(size_t index) const { return results_.constants.contains(node_.input(index)); }
    /// Whether the input is known to hold only zeros, whatever its shape.
    bool isZero(size_t index) const;
    /// Both throw if the input is computed rather than a constant.
    Tensor constant(size_t index) const;
    Dims integers(size_t index) const { return constant(index).integers(); }
    /// Throws if the input is a constant rather than computed.
    KerasTensor input(size_t index = 0);
    /// An input of either kind, as the argument of an operation.
    Json argument(size_t index);
    /// The computed inputs that the written layers use.
    const VariableIds& usedInputs() const { return usedInputs_; }

    /// Adds a layer such as "Dense", or an operation such as "numpy.Add".
    KerasTensor call(const std::string& type, Json arguments, Json config = {}, std::vector<Tensor> weights = {},
                     Json keywords = {});
    /// The same with one argument, and with two.
    KerasTensor apply(const std::string& type, const KerasTensor& x, Json config = {},
                      std::vector<Tensor> weights = {});
    KerasTensor combine(const std::string& type, const Json& a, const Json& b);

    KerasTensor cast(const KerasTensor& x, ElementType to) { return apply("core.Cast", x, {{"dtype", nameOf(to)}}); }
    /// Casts to float32 if the first input has floats of 16 bits, in which sums and squares overflow.
    KerasTensor widened(const KerasTensor& x);
    /// Casts back to the first input's type after `widened`, or after Keras has widened a sum of narrow integers.
    KerasTensor narrowed(const KerasTensor& x);
    /// Adds the input `index` to `x`, whose `shape` has no fewer axes than that input.
    KerasTensor plus(const KerasTensor& x, const Shape& shape, size_t index);
    KerasTensor transposed(const KerasTensor& x, const Dims& from);
    KerasTensor take(const KerasTensor& x, int64_t axis, const Dims& indices);
    /// `ranges` has [start, stop, step] for each axis, where null is Python's None.
    KerasTensor slice(const KerasTensor& x, const std::vector<Json>& ranges);
    /// Negative amounts crop.
    KerasTensor pad(KerasTensor x, Dims before, Dims after, Border border, double fill);
    KerasTensor reshape(const KerasTensor& x, const Shape& from, const Shape& to);

    /// Makes `tensor` the node's output `index`.
    void give(const KerasTensor& tensor, size_t index = 0);

private:
    const Shape& shapeOf(VariableId variable) const;

    const Graph& graph_;
    const Node& node_;
    ModelWriter& model_;
    Results& results_;
    VariableIds usedInputs_;
};

/// The dtype policy under which a layer doesn't cast values of this type.
std::string policyFor(ElementType type);

/// Whether Keras has the function with these parameters.
bool hasFunction(const ops::Unary& op);

/// A layer or an operation with one argument and no weights.
struct SimpleLayer {
    std::string type;
    Json config;
};
/// For a resize: the layer that gives the same weights to the same cells, if Keras has one. Throws if that depends on
/// symbolic extents.
std::optional<SimpleLayer> resizingLayerOf(const Graph& graph, const Node& node);

/// Each returns false for an operator of another kind, and throws for one that Keras can't express.
bool writeWindowOperator(LayerWriter& writer);
bool writeResizeOperator(LayerWriter& writer);
bool writeLayerOperator(LayerWriter& writer);
bool writeElementwiseOperator(LayerWriter& writer);
bool writeDataOperator(LayerWriter& writer);

/// Calls the one of `writes` that takes the node's operator. False if none does.
template <class... Ops>
bool writeAnyOf(LayerWriter& writer, void (*... writes)(LayerWriter&, const Ops&))
{
    const Operator& op = writer.node().op;
    return ((op.is<Ops>() && (writes(writer, *op.as<Ops>()), true)) || ...);
}

} // namespace axiscope::keras_format
