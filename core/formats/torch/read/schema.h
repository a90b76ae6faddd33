#pragma once

#include "core/ir/tensor.h"

#include <nlohmann/json.hpp>

// The values that the JSON files of a .pt2 are made of.
namespace axiscope::torch_format {

/// Its objects are sorted, since a graph looks up thousands of names. The library copies and prints a value
/// recursively, so the reader does neither.
using Document = nlohmann::json;

[[noreturn]] void refuse(const std::string& cause);
std::string causeOf(const Document::exception& error);

int64_t integerOf(const Document& value);
/// Also of the words "Infinity", "-Infinity" and "NaN".
double realOf(const Document& value);
const std::string& textOf(const Document& value);
const Document::array_t& itemsOf(const Document& value);
/// Unknown for a type that Axiscope doesn't have.
ElementType typeOf(const Document& code);

/// The type of a complex number's parts, or else the type itself.
ElementType partType(ElementType type);

/// An object whose one key says what it holds, such as {"as_ints": [2, 2]}.
struct Union {
    explicit Union(const Document& object);

    const std::string& kind;
    const Document& value;
};

/// Where a tensor's elements lie in its storage, counted in elements.
struct Placement {
    Dims dims;
    Dims strides;
    int64_t offset = 0;

    bool isContiguous() const;
    bool operator==(const Placement&) const = default;
};

} // namespace axiscope::torch_format
