#pragma once

#include "core/formats/torch/read/schema.h"

namespace axiscope::torch_format {

struct PickledTensor {
    /// The key of the entry that holds its values.
    std::string storage;
    ElementType type = ElementType::Unknown;
    StorageLayout placement;
};

/// The tensors in the data.pkl of torch.save: those of a dictionary by their keys, or a lone one by an empty key.
///
/// The pickle is parsed as data. Nothing in it is executed or imported, and a name that doesn't describe tensors is
/// refused.
std::map<std::string, PickledTensor> tensorsInPickle(std::string_view bytes);

} // namespace axiscope::torch_format
