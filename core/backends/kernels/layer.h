#pragma once

#include "core/backends/kernels/kernel.h"
#include "core/ops/pooling.h"

namespace axiscope::code {

/// A convolution, pooling or matrix product, described for a backend that has a faster way to compute it than element
/// by element. It works on reals, though its epilogue may give integers.
struct Layer {
    enum class Kind : uint8_t { Convolution, Deconvolution, Pooling, Product };

    /// An array's axes in a fixed sequence, whatever their order in memory. A stride of 0 repeats the values.
    struct View {
        /// The array's index among the kernel's operands; unused for the output.
        size_t operand = 0;
        Shape dims;
        Shape strides;
    };
    /// A `ResolvedAxis` whose extents may follow from open sizes.
    struct Axis {
        /// A number, except in a global pooling.
        Extent size = 1;
        int64_t stride = 1;
        int64_t dilation = 1;
        Extent before = 0;
        Extent after = 0;
        Extent input = 0;
        Extent output = 0;
        Extent overhang = 0;

        Extent span() const { return (size - 1) * dilation + 1; }
        /// How many cells past the input's end the last window reads; negative if it ends before the input does.
        Extent reach() const { return (output - 1) * stride + span() - before - input; }
    };

    Kind kind = Kind::Convolution;
    /// N, C and the spatial axes. For a product: the output's batch axes, the rows, and then the depth or the columns.
    View data;
    View output;
    /// O, I and the window's axes (I first for a deconvolution). For a product: the batch axes, depth and columns.
    View weights;
    /// The operand that has a value for each output channel or column.
    std::optional<size_t> bias;
    int64_t groups = 1;
    /// A deconvolution's window slides over its output.
    std::vector<Axis> axes;
    /// Constant or Ignore.
    Border border = Border::Constant;
    /// Max or Average. A global pooling is one whose window is the whole input.
    ops::PoolFunction function = ops::PoolFunction::Max;

    /// The elementwise operators that are fused behind the layer, as a formula of the real "value" (the result with its
    /// bias). The formula's loads use two integers: "position", the element's offset in the output, and "column", its
    /// index on the last axis in memory.
    Formula epilogue;
};

} // namespace axiscope::code
