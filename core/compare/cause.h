#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace axiscope::compare {

enum class Cause : uint8_t {
    PaddingSide,
    PaddingAmount,
    PaddingValue,
    Rounding,
    Stride,
    Dilation,
    AverageDivisor,
    AxisOrder,
    Weights,
    Attribute,
    Operator,
    Preprocessing,
    Precision,
    Quantization,
    Overflow,
    BakedShape,
    Unknown,
};

constexpr std::string_view nameOf(Cause cause)
{
    constexpr auto names = std::to_array<std::string_view>(
        {"padding-side", "padding-amount", "padding-value", "rounding", "stride", "dilation", "average-divisor",
         "axis-order", "weights", "attribute", "operator", "preprocessing", "precision", "quantization", "overflow",
         "baked-shape", "unknown"});
    return names[static_cast<size_t>(cause)];
}

} // namespace axiscope::compare
