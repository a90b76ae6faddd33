#pragma once

#include "core/formats/tflite/read/flat_table.h"
#include "core/ir/tensor.h"

namespace axiscope::tflite_format {

/// The dense form of a sparse constant, which is worked out when it is first needed. `bytes` holds the stored values.
Tensor densified(const FlatTable& sparsity, const std::shared_ptr<const InputFile>& file, Place bytes, ElementType type,
                 const Dims& dims);

} // namespace axiscope::tflite_format
