#pragma once

#include "core/ir/graph.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::code {

/// Values as whole numbers of steps, without any loss: each is `(lowest + code) * step` of its line, in float32.
struct QuantizedWeights {
    kernels::AxisSplit split;
    /// For each line.
    std::vector<float> steps;
    std::vector<int16_t> lowest;
    /// 4 or 8. With 4, the earlier of two codes is in a byte's low half.
    int64_t bits = 8;
    std::vector<uint8_t> codes;

    /// Finds the form that a quantizer gave these values. It goes by the values alone, so it doesn't matter how passes
    /// and kernels have rearranged them since. Empty if there is none, or it would save too little.
    static std::optional<QuantizedWeights> of(const Tensor& values);
};

/// Whether the model stores weights as integers of at most 8 bits.
bool hasQuantizedWeights(const Graph& graph);

} // namespace axiscope::code
