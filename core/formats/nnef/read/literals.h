#pragma once

#include "core/formats/nnef/read/value.h"

namespace axiscope::nnef_format {

bool holdsTensor(const Value& value);
/// The tensor of a `constant`, whose array has one value or all.
Tensor constantOf(ElementType type, const Dims& shape, const Value& value);
/// A number or a logical, or arrays of them that are nested evenly.
Tensor literalOf(const Value& value);
/// An unknown operation's attribute, for display.
AttributeValue described(const Value& value);

} // namespace axiscope::nnef_format
