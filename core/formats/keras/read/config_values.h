#pragma once

#include "core/formats/keras/read/json.h"
#include "core/ir/attribute.h"
#include "core/ir/tensor_info.h"

// The values in a configuration, as attributes and tensors.
namespace axiscope::keras_format {

/// The items of a tuple or a shape that Keras has wrapped in an object; anything else as it is.
const Json& unwrapped(const Json& value);

/// Whether an entry names a class of Keras itself, as far as the file says.
bool isBuiltIn(const Json& entry);

/// Whether a setting names an initializer, a regularizer or a constraint.
bool concernsTraining(std::string_view key);
/// Adds a layer's settings. Nested pairs become one list, None in a list -1, and None itself nothing.
void addSettings(const Json& config, const std::string& prefix, Attributes& settings);

/// An argument that is no tensor. A subscript becomes text, such as ":, 1:, None, 0".
std::optional<AttributeValue> literalOf(const Json& value);

/// A number, nested lists of them, or an array that Keras has written out. Absent for anything else.
Tensor tensorOf(const Json& value);
Json nestedLists(const Tensor& tensor);

/// Empty unless `value` is a list. None is an unknown extent.
MaybeShape shapeOf(const Json& value);
/// The reverse. Each extent that is no number becomes None.
Json jsonOf(const Shape& shape);

} // namespace axiscope::keras_format
