#pragma once

#include "core/formats/nnef/read/value.h"

namespace axiscope::nnef_format {

/// A parameter of an operation that Axiscope knows.
struct Parameter {
    /// As attributes, pairs are a flat list of integers, and a logical is the word "true" or "false". `Extents` are
    /// integers that tract may compute. If one such argument is computed, all of them are further inputs of the node.
    enum class Type : uint8_t { Tensor, Tensors, Integer, Integers, Extents, Pairs, Scalar, Logical, String, Any };

    std::string name;
    Type type = Type::Tensor;
    /// The default, as a user would type it; empty for a parameter that must be given.
    std::optional<std::string> fallback;

    bool isTensor() const { return type <= Type::Tensors; }
    /// These throw for a value of another type.
    AttributeValue fromValue(const Value& value) const;
    AttributeValue fromText(const std::string& text) const;
    Value toValue(const AttributeValue& attribute) const;
};

/// A standard operation, or one of tract's that Axiscope knows.
struct Operation {
    std::vector<Parameter> parameters;

    const Parameter* find(std::string_view name) const;
};

/// Null for an operation that Axiscope doesn't know.
const Operation* findOperation(std::string_view name);

constexpr auto borderSpellings =
    std::to_array<std::string_view>({"constant", "ignore", "replicate", "reflect", "reflect-even"});

/// The element type for NNEF's scalar, integer or logical.
ElementType elementTypeNamed(std::string_view name);
/// The element type for tract's "f32", "TDim" and so on; unknown for the quantized ones.
ElementType datumTypeNamed(std::string_view name);

} // namespace axiscope::nnef_format
