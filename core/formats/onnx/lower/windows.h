#pragma once

#include "core/lowering/node_lowering.h"
#include "core/ops/convolution.h"
#include "core/ops/pooling.h"

// The window operator that a node's attributes describe. onnxruntime's fused and quantized operators have the same
// attributes as ONNX's own, and some of them take their data channels-last.
namespace axiscope::onnx_format {

ops::Convolution convolutionOf(NodeLowering& node, const Term& x, const Term& filter, bool channelsLast = false,
                               bool filterChannelsLast = false);
ops::Pool poolOf(NodeLowering& node, ops::PoolFunction function, const Term& x, bool channelsLast = false);
ops::GlobalPool globalPoolOf(NodeLowering& node, ops::PoolFunction function, bool channelsLast = false);

} // namespace axiscope::onnx_format
