#pragma once

#include "core/ir/attribute.h"

namespace axiscope::tflite_format {

/// An *intermediate* is a tensor inside an operator, which the file lists only for its scale.
enum class TensorRole : uint8_t { Input, Output, Intermediate };

/// The intermediate of an LSTM that is its hidden state.
constexpr size_t hiddenIntermediate = 4;

/// Whether the operator's kernel interpolates or pools the stored numbers, and never looks at its input's scale.
bool poolsStoredNumbers(std::string_view type);

/// What the file says about a quantized tensor. Each node that reads or writes the tensor has this among its
/// attributes, as "_input0_scale" and so on, and lowers it to `dequantize` and `quantize` nodes.
struct StatedQuantization {
    /// These are scalars, or lists along `axis`. The zero points have the tensor's type. With a `block`, the scales
    /// are a matrix, with one for each block of so many values along `axis`.
    Tensor scale;
    Tensor zero;
    int64_t axis = 0;
    int64_t block = 0;

    void addTo(Attributes& attributes, TensorRole role, size_t index) const;
    static std::optional<StatedQuantization> in(const Attributes& attributes, TensorRole role, size_t index);

    /// Whether the stored 0 stands for 0.
    bool isCentred() const;
    bool operator==(const StatedQuantization&) const = default;
};

} // namespace axiscope::tflite_format
