#pragma once

#include "core/lowering/node_lowering.h"

// The operators on reals that onnxruntime's optimizers and transformer tools write, mostly in the domain com.microsoft.
namespace axiscope::onnx_format {

void addRuntimeLowerings(LoweringTable& table);

// These two give all the node's outputs, and read its attributes but not its inputs. `in` stands for those, in the
// sequence of the operator on reals, and may end early. So a quantized operator can pass its dequantized inputs.

/// input, weights, bias, mask_index, past, attention_bias, past_sequence_length
void lowerRuntimeAttention(NodeLowering& node, Terms in);
/// input_ids, segment_ids, word_embedding, position_embedding, segment_embedding, gamma, beta, mask, position_ids
void lowerEmbedLayerNorm(NodeLowering& node, Terms in);

} // namespace axiscope::onnx_format
