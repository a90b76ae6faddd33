#pragma once

#include "core/ir/graph.h"

// A model with open sizes has symbols in its inputs' shapes, which get their values when the exported code is loaded.
namespace axiscope::code {

/// What open sizes must keep to. A shape rule fails only where extents can never fit, so it leaves this unchecked.
struct Requirement {
    enum class Relation : uint8_t { Equals, IsAtLeast, EqualsOrIsOne };
    Extent a;
    Relation relation = Relation::Equals;
    Extent b;
};

bool hasOpenSizes(const Graph& graph);
/// Empty unless each extent is a number, or a formula of the open sizes.
MaybeShape knownShape(const Graph& graph, VariableId variable);
/// The values of a variable such as the shape [batch, 3], which follow from the open sizes alone. Empty for any other,
/// and for a constant.
MaybeShape sizesIn(const Graph& graph, VariableId variable);

inline bool mayBePositive(const Extent& extent)
{
    return !Extent(0).isAtLeast(extent);
}
bool isMultipleOf(const Extent& extent, int64_t unit);

} // namespace axiscope::code
