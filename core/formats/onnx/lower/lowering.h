#pragma once

#include "core/builder/array_terms.h"
#include "core/lowering/node_lowering.h"
#include "core/ops/recurrent.h"

namespace axiscope::onnx_format {

// A runtime rounds only an operator's result. So one that is lowered to several nodes has its inputs `widened`.

void addArithmeticLowerings(LoweringTable& table);
void addDataLowerings(LoweringTable& table);
void addLayerLowerings(LoweringTable& table);
void addWindowLowerings(LoweringTable& table);
void addSelectionLowerings(LoweringTable& table);
void addSamplingLowerings(LoweringTable& table);
void addSignalLowerings(LoweringTable& table);
void addLossLowerings(LoweringTable& table);
void addControlLowerings(LoweringTable& table);
void addSequenceLowerings(LoweringTable& table);
void addRandomLowerings(LoweringTable& table);
void addAttentionLowerings(LoweringTable& table);
void addQuantizedLowerings(LoweringTable& table);
void addQuantizedBlockLowerings(LoweringTable& table);
void lowerCall(NodeLowering& node);

/// Gemm's result, without an activation that onnxruntime may have fused into the node.
Term gemmOf(NodeLowering& node);
ops::Recurrent recurrentOf(NodeLowering& node, ops::Recurrent::Cell cell);
/// `formula` along the node's axis. Before opset 13, softmax and its kin work on all axes from that one on, as one.
Term alongAxisIn(int64_t opset, NodeLowering& node, const Term& x,
                 const std::function<Term(const Term&, int64_t axis)>& formula);
/// The softmax along the node's axis, as that opset defines it.
Term softmaxIn(int64_t opset, NodeLowering& node, const Term& x, bool logarithm);
/// Whether a dropout may drop values. `ratio` is the index of that input, and the next says whether it is training.
bool mayDrop(const NodeLowering& node, size_t ratio);
/// Gives `x` as a dropout's result, with a mask of this type that keeps everything.
void giveUndropped(NodeLowering& node, const Term& x, ElementType maskType);

/// An attribute that counts something, such as heads. It is required unless there is a `usual` value.
int64_t positiveCount(NodeLowering& node, std::string_view name, std::optional<int64_t> usual = std::nullopt);

/// `x` as float32. `scale` and `zero` are single values, or have one for each position along `axis`.
Term dequantized(const Term& x, const Term& scale, const Term& zero, int64_t axis);
/// Declines a node that converts to a real of 8 bits otherwise than `Tensor::cast` does.
void requireUsualRounding(NodeLowering& node, ElementType to);

} // namespace axiscope::onnx_format
