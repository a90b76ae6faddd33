#pragma once

#include "core/ir/graph.h"

namespace axiscope {

/// Whether a weight counts among a model's parameters. Scalars, shapes, indices and masks don't, nor does null.
inline bool holdsParameters(const Tensor* weight)
{
    return weight != nullptr && weight->rank() > 0 && weight->type() != ElementType::Int64 &&
           weight->type() != ElementType::Bool;
}

} // namespace axiscope
