#pragma once

#include "core/run/inputs.h"
#include "core/support/files.h"

namespace axiscope {

/// The arrays of a `.npz` by name; or the one of a `.npy` or an ONNX `.pb`, under the empty name. Judged by content.
/// An array of strings, objects or anything else but plain numbers is an absent tensor.
NamedTensors readArrays(const Path& path);
/// Throws unless that array holds numbers.
const Tensor& numbersIn(const NamedTensors& arrays, const std::string& name);
/// Only the arrays of numbers.
NamedTensors readTensors(const Path& path);
/// The tensor that a file holds for `name`: the one so named, or else its only one.
Tensor readTensor(const Path& path, const std::string& name = {});
/// NumPy has no bfloat16, which is written as float32.
void writeNpy(const Path& path, const Tensor& tensor);
void writeNpy(AtomicFile& file, const Tensor& tensor);
void writeNpz(const Path& path, const NamedTensors& arrays);
bool isNpy(const InputFile& file);

} // namespace axiscope
