#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace axiscope {

enum class ElementType : uint8_t {
    Unknown,
    Float16,
    BFloat16,
    Float32,
    Float64,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Bool,
    // Kernels compute in none of the rest. Those from float8e4m3fn to uint2 are widened for them: see low_bit_types.h.
    String,
    Complex64,
    Complex128,
    Float8E4M3FN,
    Float8E4M3FNUZ,
    Float8E5M2,
    Float8E5M2FNUZ,
    Float8E8M0,
    Float4E2M1,
    Int4,
    UInt4,
    Int2,
    UInt2,
    Sequence,
    Optional,
    Map,
};

/// "float32".
std::string_view nameOf(ElementType type);
/// "f32".
std::string_view shortNameOf(ElementType type);
/// Accepts both names.
std::optional<ElementType> parseElementType(std::string_view name);
/// 0 where elements have no fixed size.
int64_t bitsOf(ElementType type);

constexpr double largestFloat16 = 65504;

constexpr bool isHalf(ElementType type)
{
    return type == ElementType::Float16 || type == ElementType::BFloat16;
}

constexpr bool isFloat(ElementType type)
{
    return type >= ElementType::Float16 && type <= ElementType::Float64;
}

constexpr bool isInteger(ElementType type)
{
    return type >= ElementType::Int8 && type <= ElementType::UInt64;
}

constexpr bool isComputable(ElementType type)
{
    return type >= ElementType::Float16 && type <= ElementType::Bool;
}

} // namespace axiscope
