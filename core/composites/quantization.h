#pragma once

#include "core/ir/graph.h"
#include "core/ops/quantize.h"

// In a canonical graph, every format's quantization is a `quantize` or a `dequantize` node beside an operator on reals.
// The exception is an *integer layer*, such as ONNX's MatMulInteger: its operands are *centred*, which is to dequantize
// them to int32 with the scale 1, and a later multiplication applies their scales to its result.
namespace axiscope {

/// How the stored numbers of a quantized variable stand for reals: real = (stored - zero) · scale.
struct Quantization {
    ElementType stored = ElementType::Unknown;
    /// Their values are unknown if each run computes them. `zero` is `None` for 0.
    VariableId scale = VariableId::None;
    VariableId zero = VariableId::None;
    /// As in `ops::Quantize`.
    int64_t axis = 1;
    int64_t block = 0;

    /// The lowest and the highest real that any element can hold. This reads the scales, and is empty if they are
    /// computed.
    std::optional<std::pair<double, double>> realRange(const Graph& graph) const;
    /// These take the values of the scale and the zero. `zeros` may be absent.
    std::pair<double, double> realRange(const Tensor& scales, const Tensor& zeros) const;
    Tensor reals(const Tensor& values, const Tensor& scales, const Tensor& zeros) const;
};

/// Empty unless the variable holds stored numbers. It is found from the node that quantizes or dequantizes them, also
/// across nodes that only move them.
std::optional<Quantization> quantizationOf(const Graph& graph, VariableId variable);

inline bool dequantizes(const Node* node)
{
    return node != nullptr && node->op.is<ops::Quantize>() && node->op.as<ops::Quantize>()->inverse;
}
inline bool centres(const Node* node)
{
    return dequantizes(node) && isInteger(node->op.as<ops::Quantize>()->to);
}
/// Whether the node's results are some of the values of that input, or else constants, as for a reshape or a Pad.
bool passesOnValues(const Node& node, size_t input);
/// Whether the node pads with zeros. Among stored numbers, those stand for the real 0 only if the zero point is 0.
bool padsWithZeros(const Node& node);

/// An integer layer with the nodes that turn its result into reals.
struct ScaledIntegerLayer {
    const Node* layer;
    /// For its two operands, the node that centres each, and its quantization.
    std::array<const Node*, 2> centring;
    std::array<Quantization, 2> operands;
    /// The multiplication by the product of the scales.
    const Node* scaling;
};
std::optional<ScaledIntegerLayer> scaledIntegerLayer(const Graph& graph, const Node& layer);

} // namespace axiscope
