#include "core/ir/low_bit_types.h"

#include <cmath>

namespace axiscope {
namespace {

/// The layout of a real. A *code* is its bits as a number.
struct LowBitReal {
    int mantissaBits;
    int bias;
    /// The code of the highest finite value. Higher ones are NaN, or first infinity.
    int highest;
    int signBit;
    /// Where this equals the sign bit, there is no negative zero.
    int nan;
    bool hasInfinity = false;

    double decode(int code) const
    {
        const int magnitude = code & ~signBit;
        const double sign = (code & signBit) != 0 ? -1 : 1;
        if (magnitude > highest || code == signBit + (nan == signBit ? 0 : 256))
            return hasInfinity && magnitude == highest + 1 ? sign * HUGE_VAL : NAN;
        const int exponent = signBit == 256 ? magnitude : std::max(magnitude >> mantissaBits, 1);
        return sign * std::ldexp(magnitude - (exponent - 1) * (1 << mantissaBits), exponent - bias - mantissaBits);
    }

    int encode(float value) const
    {
        if (std::isnan(value))
            return nan;
        const double size = std::min<double>(std::abs(value), decode(highest));
        if (signBit == 256)
            return static_cast<int>(std::max(std::ceil(std::log2(size)) + bias, 0.0));
        const int exponent = size < std::ldexp(1, 1 - bias) ? 1 : std::ilogb(size) + bias;
        const int code = ((exponent - 1) << mantissaBits) +
                         static_cast<int>(std::nearbyint(std::ldexp(size, bias + mantissaBits - exponent)));
        return std::signbit(value) && (code != 0 || nan != signBit) ? code | signBit : code;
    }
};

/// Null for an integer type.
const LowBitReal* realLayoutOf(ElementType type)
{
    static constexpr auto layouts = std::to_array<LowBitReal>({
        {3, 7, 0x7E, 0x80, 0x7F},        // float8e4m3fn
        {3, 8, 0x7F, 0x80, 0x80},        // float8e4m3fnuz
        {2, 15, 0x7B, 0x80, 0x7F, true}, // float8e5m2
        {2, 16, 0x7F, 0x80, 0x80},       // float8e5m2fnuz
        {0, 127, 0xFE, 256, 0xFF},       // float8e8m0, whose sign bit lies outside its byte
        {1, 1, 7, 8, 7},                 // float4e2m1, which has no NaN
    });
    const size_t index = static_cast<size_t>(type) - static_cast<size_t>(ElementType::Float8E4M3FN);
    return index < layouts.size() ? &layouts[index] : nullptr;
}

/// Elements of fewer than 8 bits share a byte, with the first in the lowest bits.
template <class Item>
void decodeAll(const Tensor& values, const std::function<Item(int code)>& decode, std::span<std::byte> into)
{
    const int64_t bits = bitsOf(values.type());
    const int mask = (1 << bits) - 1;
    std::array<Item, 256> table{};
    for (int code = 0; code <= mask; ++code)
        table[code] = decode(code);
    const std::byte* bytes = values.bytes().data();
    auto* items = reinterpret_cast<Item*>(into.data());
    for (int64_t i = 0; i < values.count(); ++i)
        items[i] = table[std::to_integer<int>(bytes[i * bits / 8] >> (i * bits % 8)) & mask];
}

} // namespace

ElementType widenedType(ElementType type)
{
    using enum ElementType;
    if (!isLowBit(type))
        return type;
    return realLayoutOf(type) != nullptr ? Float32 : (type == Int4 || type == Int2 ? Int8 : UInt8);
}

std::pair<double, double> limitsOf(ElementType type)
{
    if (const LowBitReal* real = realLayoutOf(type))
        return {real->decode(real->signBit == 256 ? 0 : real->highest | real->signBit), real->decode(real->highest)};
    const double count = std::ldexp(1, static_cast<int>(bitsOf(type)));
    const double lowest = widenedType(type) >= ElementType::UInt8 ? 0 : -count / 2;
    return {lowest, lowest + count - 1};
}

Tensor widenLowBits(const Tensor& values)
{
    Tensor result = Tensor::uninitialized(widenedType(values.type()), values.dims());
    if (const LowBitReal* real = realLayoutOf(values.type())) {
        decodeAll<float>(values, [=](int code) { return static_cast<float>(real->decode(code)); }, result.writeBytes());
    } else {
        const auto sign = static_cast<int>(-limitsOf(values.type()).first);
        decodeAll<int8_t>(
            values, [=](int code) { return static_cast<int8_t>((code ^ sign) - sign); }, result.writeBytes());
    }
    return result;
}

Tensor narrowToLowBits(const Tensor& widened, ElementType type)
{
    const LowBitReal* real = realLayoutOf(type);
    const int64_t bits = bitsOf(type);
    Tensor result(type, widened.dims());
    std::byte* into = result.writeBytes().data();
    const std::byte* from = widened.bytes().data();
    for (int64_t i = 0; i < widened.count(); ++i) {
        const int code = real != nullptr ? real->encode(reinterpret_cast<const float*>(from)[i])
                                         : std::to_integer<int>(from[i]) & ((1 << bits) - 1);
        into[i * bits / 8] |= static_cast<std::byte>(code << (i * bits % 8));
    }
    return result;
}

} // namespace axiscope
