#pragma once

#include "core/formats/torch/read/schema.h"
#include "core/ir/attribute.h"

namespace axiscope::torch_format {

/// What a node is given or gives in one place. Tensors and computed numbers are known by name.
struct AtenArgument {
    explicit AtenArgument(const ProgramJson& argument);

    /// Empty for a None in a list of tensors.
    std::vector<std::string> names;
    /// What is not computed. A list that is partly computed is a list of words, each a number or one of `names`.
    std::optional<AttributeValue> value;
    const ProgramJson* graph = nullptr;
};

} // namespace axiscope::torch_format
