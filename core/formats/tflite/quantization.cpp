#include "core/formats/tflite/quantization.h"

#include <fmt/core.h>

namespace axiscope::tflite_format {
namespace {

std::string attributeName(TensorRole role, size_t index, std::string_view part)
{
    constexpr std::array roles{"input", "output", "intermediate"};
    return fmt::format("_{}{}_{}", roles[static_cast<size_t>(role)], index, part);
}

} // namespace

void StatedQuantization::addTo(Attributes& attributes, TensorRole role, size_t index) const
{
    attributes.push_back({attributeName(role, index, "scale"), scale});
    attributes.push_back({attributeName(role, index, "zero_point"), zero});
    if (axis != 0)
        attributes.push_back({attributeName(role, index, "axis"), axis});
}

std::optional<StatedQuantization> StatedQuantization::in(const Attributes& attributes, TensorRole role, size_t index)
{
    const auto* scales = std::get_if<Tensor>(findAttribute(attributes, attributeName(role, index, "scale")));
    const auto* zeros = std::get_if<Tensor>(findAttribute(attributes, attributeName(role, index, "zero_point")));
    if (scales == nullptr || zeros == nullptr)
        return std::nullopt;
    return StatedQuantization{*scales, *zeros, attributeOr(attributes, attributeName(role, index, "axis"), int64_t{0})};
}

bool StatedQuantization::isCentred() const
{
    return std::ranges::all_of(zero.bytes(), [](std::byte one) { return one == std::byte{}; });
}

} // namespace axiscope::tflite_format
