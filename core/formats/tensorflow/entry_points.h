#pragma once

#include "core/ir/tensor_info.h"
#include "core/support/unique_names.h"

// What a SavedModel and a TensorFlow Lite model have in common.
namespace axiscope::tensorflow_format {

/// `wanted`, or else the first. Throws if there is no such signature.
std::string chooseSignature(const std::vector<std::string>& signatures, const std::string& wanted);

/// Gives each open extent of the input `name` a symbol, so that shapes which are computed from it resolve.
TensorInfo withSymbols(TensorInfo info, const std::string& name, UniqueNames& symbols);

} // namespace axiscope::tensorflow_format
