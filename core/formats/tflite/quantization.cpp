#include "core/formats/tflite/quantization.h"

#include "core/support/text.h"

#include <fmt/core.h>

namespace axiscope::tflite_format {
namespace {

std::string attributeName(TensorRole role, size_t index, std::string_view part)
{
    constexpr std::array roles{"input", "output", "intermediate"};
    return fmt::format("_{}{}_{}", roles[static_cast<size_t>(role)], index, part);
}

} // namespace

bool poolsStoredNumbers(std::string_view type)
{
    return isOneOf(type, {"AVERAGE_POOL_2D", "MAX_POOL_2D", "RESIZE_BILINEAR"});
}

void StatedQuantization::addTo(Attributes& attributes, TensorRole role, size_t index) const
{
    attributes.push_back({attributeName(role, index, "scale"), scale});
    attributes.push_back({attributeName(role, index, "zero_point"), zero});
    if (axis != 0)
        attributes.push_back({attributeName(role, index, "axis"), axis});
    if (block != 0)
        attributes.push_back({attributeName(role, index, "block"), block});
}

std::optional<StatedQuantization> StatedQuantization::in(const Attributes& attributes, TensorRole role, size_t index)
{
    const auto* scales = std::get_if<Tensor>(findAttribute(attributes, attributeName(role, index, "scale")));
    const auto* zeros = std::get_if<Tensor>(findAttribute(attributes, attributeName(role, index, "zero_point")));
    if (scales == nullptr || zeros == nullptr)
        return std::nullopt;
    const auto number = [&](const char* part) {
        return attributeOr(attributes, attributeName(role, index, part), int64_t{0});
    };
    return StatedQuantization{*scales, *zeros, number("axis"), number("block")};
}

bool StatedQuantization::isCentred() const
{
    return std::ranges::all_of(zero.bytes(), [](std::byte one) { return one == std::byte{}; });
}

} // namespace axiscope::tflite_format
