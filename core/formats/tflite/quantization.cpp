#include "core/formats/tflite/quantization.h"

#include <fmt/core.h>

namespace axiscope::tflite_format {
namespace {

std::string attributeName(Side side, size_t index, std::string_view part)
{
    constexpr std::array sides{"input", "output", "intermediate"};
    return fmt::format("_{}{}_{}", sides[static_cast<size_t>(side)], index, part);
}

} // namespace

void StatedQuantization::addTo(Attributes& attributes, Side side, size_t index) const
{
    attributes.push_back({attributeName(side, index, "scale"), scale});
    attributes.push_back({attributeName(side, index, "zero_point"), zero});
    if (axis != 0)
        attributes.push_back({attributeName(side, index, "axis"), axis});
}

std::optional<StatedQuantization> StatedQuantization::in(const Attributes& attributes, Side side, size_t index)
{
    const auto* scales = std::get_if<Tensor>(findAttribute(attributes, attributeName(side, index, "scale")));
    const auto* zeros = std::get_if<Tensor>(findAttribute(attributes, attributeName(side, index, "zero_point")));
    if (scales == nullptr || zeros == nullptr)
        return std::nullopt;
    return StatedQuantization{*scales, *zeros, attributeOr(attributes, attributeName(side, index, "axis"), int64_t{0})};
}

bool StatedQuantization::isCentred() const
{
    return std::ranges::all_of(zero.bytes(), [](std::byte one) { return one == std::byte{}; });
}

} // namespace axiscope::tflite_format
