#pragma once

#include "core/formats/format.h"

namespace axiscope {

/// The PyTorch module that computes a node of the file, as "layer1.0.conv1". Empty where the file doesn't tell.
std::string modulePathOf(const Model& model, const Node& node);

} // namespace axiscope
