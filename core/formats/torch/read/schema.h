#pragma once

#include "core/ir/tensor.h"

#include <nlohmann/json.hpp>

// The values that the JSON files of a .pt2 are made of.
namespace axiscope::torch_format {

/// Its objects are sorted, since a graph looks up thousands of names. The library copies and prints a value
/// recursively, so the reader does neither.
using ProgramJson = nlohmann::json;

[[noreturn]] void refuse(const std::string& cause);
std::string causeOf(const ProgramJson::exception& error);

int64_t integerOf(const ProgramJson& value);
/// Also of the words "Infinity", "-Infinity" and "NaN".
double realOf(const ProgramJson& value);
const std::string& textOf(const ProgramJson& value);
const ProgramJson::array_t& itemsOf(const ProgramJson& value);
/// Unknown for a type that Axiscope doesn't have.
ElementType typeOf(const ProgramJson& code);

/// The type of a complex number's parts, or else the type itself.
ElementType partType(ElementType type);

/// An object whose one key says what it holds, such as {"as_ints": [2, 2]}.
struct Union {
    explicit Union(const ProgramJson& object);

    const std::string& kind;
    const ProgramJson& value;
};

/// Where a tensor's elements lie in its storage, counted in elements.
struct StorageLayout {
    Dims dims;
    Dims strides;
    int64_t offset = 0;

    bool isContiguous() const;
    bool operator==(const StorageLayout&) const = default;
};

} // namespace axiscope::torch_format
