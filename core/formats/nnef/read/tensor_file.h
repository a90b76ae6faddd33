#pragma once

#include "core/formats/nnef/read/container.h"
#include "core/formats/nnef/read/syntax.h"

namespace axiscope::nnef_format {

/// Checks the header now, and reads the values when they are needed. `quantization` is the variable's entry in
/// graph.quant, or null.
Tensor readTensorFile(const Member& file, ElementType type, const Dims& dims, const SyntaxNode* quantization);
/// The type of the file's items, unless they are quantized.
std::optional<ElementType> plainTypeOf(const Member& file, const Dims& dims);

/// Throws for a tensor that no file can hold.
void requireStorable(ElementType type, const Dims& dims);
/// The bytes of the file, for float32, int32 or bool.
std::string tensorFileOf(const Tensor& tensor);

} // namespace axiscope::nnef_format
