#pragma once

#include "core/builder/term.h"
#include "core/ops/quantize.h"

// Before a graph is written, whatever ONNX or onnxruntime lack is replaced by other canonical nodes.
namespace axiscope::onnx_format {

/// The graph with only nodes that the writer can spell at this opset. Where a node can't be replaced, it has a problem.
Graph nativeGraph(const Graph& graph, int64_t opset);

/// Gives the graph only windows and Pads that ONNX has at this opset, as far as there is a way.
Graph withAcceptedWindows(Graph graph, int64_t opset);

/// Replaces attention and rotary embeddings by ONNX's operators where those serve, and otherwise by their parts.
Graph withWritableAttention(const Graph& graph, int64_t opset);

/// These compute a node otherwise than by its decomposition, for the sake of ONNX or onnxruntime. They get its inputs,
/// and return its output, or an absent term if the node needs no such workaround.
Term workaround(const Terms& in, int64_t opset);
Term resizeWorkaround(const Terms& in, int64_t opset);

/// Whether ONNX has an operator for a node that could also be decomposed, and onnxruntime computes it right.
bool isNative(const Graph& graph, const Node& node, int64_t opset);
bool hasQuantizer(const ops::Quantize& op, const Operands& in, int64_t opset);
bool isNativeComposite(const Operator& op, const Operands& in, int64_t opset);
/// Whether a reshape's target may hold a 0 that doesn't mean what ONNX takes it for, the input's extent.
bool needsLiteralZero(const Graph& graph, const Node& reshape);
/// onnxruntime 1.24's Min, Max, Clip, Sign and their reductions misorder int64 values that differ only in their low 32
/// bits, from 2³¹ on. This tells whether the node's result is such a value, rather than an extent.
bool mayBeMisordered(const Graph& graph, const Node& node);

/// ONNX's BitShift: a shift of unsigned integers that is undefined for a count beyond their width.
struct UncheckedShift : ops::Binary {};

/// ONNX's ConvInteger or MatMulInteger: `layer` on operands of 8 bits, less their zero points. It exists only during
/// export.
struct IntegerLayer {
    static constexpr Signature signature{"integer_layer", Category::Layer, "a b zero_a? zero_b?", 1, 0, false};
    Operator layer;

    static ElementType outputType(const Operands& /*in*/, size_t /*index*/) { return ElementType::Int32; }
    MaybeShape outputShape(const Operands& in) const
    {
        const TensorInfo a{ElementType::Int32, in[0].shape};
        const TensorInfo b{ElementType::Int32, in[1].shape};
        return layer.infer({{&a, &b}}).front().shape;
    }
    std::optional<PlacedWindow> place(const Operands& in) const { return layer.place({{&in[0], &in[1]}}); }
    static Tensor evaluate(const Evaluation& /*call*/) { fail("It has no kernel."); }
};
/// Replaces a layer on centred operands, as core/composites/quantization.h describes them, by an `IntegerLayer`.
std::optional<Patch> asIntegerLayer(const Graph& graph, const Node& node);

} // namespace axiscope::onnx_format
