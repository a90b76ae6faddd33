#pragma once

#include "core/run/inputs.h"
#include "core/support/files.h"

namespace axiscope {

/// The tensors of a `.npz` by name; or the one of a `.npy` or an ONNX `.pb`, under the empty name. Judged by content.
NamedTensors readTensors(const Path& path);
/// The tensor that a file holds for `name`: its only one, or the one so named.
Tensor readTensor(const Path& path, const std::string& name = {});
/// NumPy has no bfloat16, which is written as float32.
void writeNpy(const Path& path, const Tensor& tensor);

} // namespace axiscope
