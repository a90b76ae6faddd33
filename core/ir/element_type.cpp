#include "core/ir/element_type.h"

#include <array>

namespace axiscope {
namespace {

struct TypeRow {
    std::string_view name;
    std::string_view shortName;
    int64_t bits;
};

constexpr auto rows = std::to_array<TypeRow>({
    {"unknown", "unknown", 0},
    {"float16", "f16", 16},
    {"bfloat16", "bf16", 16},
    {"float32", "f32", 32},
    {"float64", "f64", 64},
    {"int8", "i8", 8},
    {"int16", "i16", 16},
    {"int32", "i32", 32},
    {"int64", "i64", 64},
    {"uint8", "u8", 8},
    {"uint16", "u16", 16},
    {"uint32", "u32", 32},
    {"uint64", "u64", 64},
    {"bool", "bool", 8},
    {"string", "string", 0},
    {"complex64", "c64", 64},
    {"complex128", "c128", 128},
    {"float8e4m3fn", "f8e4m3fn", 8},
    {"float8e4m3fnuz", "f8e4m3fnuz", 8},
    {"float8e5m2", "f8e5m2", 8},
    {"float8e5m2fnuz", "f8e5m2fnuz", 8},
    {"float8e8m0", "f8e8m0", 8},
    {"float4e2m1", "f4e2m1", 4},
    {"int4", "i4", 4},
    {"uint4", "u4", 4},
    {"int2", "i2", 2},
    {"uint2", "u2", 2},
    {"sequence", "sequence", 0},
    {"optional", "optional", 0},
    {"map", "map", 0},
});
static_assert(rows.size() == static_cast<size_t>(ElementType::Map) + 1);

} // namespace

std::string_view nameOf(ElementType type)
{
    return rows[static_cast<size_t>(type)].name;
}

std::string_view shortNameOf(ElementType type)
{
    return rows[static_cast<size_t>(type)].shortName;
}

std::optional<ElementType> parseElementType(std::string_view name)
{
    for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i].name == name || rows[i].shortName == name)
            return static_cast<ElementType>(i);
    }
    return std::nullopt;
}

int64_t bitsOf(ElementType type)
{
    return rows[static_cast<size_t>(type)].bits;
}

} // namespace axiscope
