#pragma once

#include "core/ir/graph.h"

namespace axiscope::onnx_format {

/// onnxruntime's LayerNormalization takes the variance as E[x²] - E[x]², which cancels where the mean dwarfs the
/// spread. This subtracts the mean first, wherever the inputs or the weights can give such a mean. That costs two
/// nodes, which a network with ordinary weights is spared.
Graph withLayerNormsCentred(const Graph& graph, int64_t opset);

} // namespace axiscope::onnx_format
