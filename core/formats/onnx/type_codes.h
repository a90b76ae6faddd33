#pragma once

#include "core/ir/element_type.h"

namespace axiscope::onnx_format {

/// TensorProto.DataType. An unassigned code is `Unknown`, and a type without one is 0.
ElementType typeOfCode(int64_t code);
int32_t codeOfType(ElementType type);

} // namespace axiscope::onnx_format
