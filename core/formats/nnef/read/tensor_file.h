#pragma once

#include "core/formats/nnef/read/container.h"
#include "core/ir/tensor.h"

namespace axiscope::nnef_format {

struct StoredItems {
    ElementType type = ElementType::Unknown;
    /// The file says that its integers stand for reals.
    bool areQuantized = false;
};
StoredItems itemsOf(const Member& file, const Dims& dims);

/// A matrix of int4, whose rows have one scale for each block of values.
struct QuantizedBlocks {
    static constexpr int64_t length = 32;
    Tensor values;
    Tensor scales;
};
/// Empty unless the file has tract's coding Q4_0. The matrix has as many values as `dims`.
std::optional<QuantizedBlocks> readBlocks(const Member& file, const Dims& dims);

/// Checks the header now, and reads the values when they are needed.
Tensor readTensorFile(const Member& file, ElementType type, const Dims& dims);

/// Throws for a tensor that no file can hold.
void requireStorable(ElementType type, const Dims& dims);
/// The bytes of the file, for float32, int32 or bool, or for quantized integers of any type.
std::string tensorFileOf(const Tensor& tensor, bool isQuantized = false);

} // namespace axiscope::nnef_format
