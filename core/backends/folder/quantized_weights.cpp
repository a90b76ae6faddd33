#include "core/backends/folder/quantized_weights.h"

#include "core/ir/low_bit_types.h"

#include <cmath>

namespace axiscope::code {
namespace {

constexpr int64_t fewestQuantized = 64;
constexpr float widestSpan = 255;

/// The longest step of which all values are multiples, if they span at most 255 of them.
std::optional<float> stepOf(const std::vector<float>& line)
{
    const auto [lowest, highest] = std::ranges::minmax(line);
    const float largest = std::max(-lowest, highest);
    if (largest == 0)
        return 1;
    for (int count = 1; count <= widestSpan; ++count) {
        // The largest value was rounded, so the quotient may be next to the step.
        const float near = largest / static_cast<float>(count);
        for (const float step : {near, std::nextafter(near, 0.0F), std::nextafter(near, HUGE_VALF)}) {
            const auto isMultiple = [&](float value) { return std::round(value / step) * step == value; };
            if (std::ranges::all_of(line, isMultiple) &&
                std::round(highest / step) - std::round(lowest / step) <= widestSpan)
                return step;
        }
    }
    return std::nullopt;
}

std::optional<QuantizedWeights> inLines(std::span<const float> values, const kernels::AxisSplit& split)
{
    QuantizedWeights found{split};
    std::vector<float> line(static_cast<size_t>(split.length));
    for (int64_t number = 0; number < split.lines(); ++number) {
        const int64_t start = split.start(number, split.length);
        for (int64_t i = 0; i < split.length; ++i)
            line[i] = values[start + i * split.inner];
        const std::optional<float> step = stepOf(line);
        if (!step)
            return std::nullopt;
        found.steps.push_back(*step);
        found.lowest.push_back(static_cast<int16_t>(std::round(std::ranges::min(line) / *step)));
        found.codes.resize(values.size());
        for (int64_t i = 0; i < split.length; ++i)
            found.codes[start + i * split.inner] =
                static_cast<uint8_t>(std::lround(line[i] / *step) - found.lowest.back());
    }
    if (std::ranges::max(found.codes) < 16) {
        found.bits = 4;
        found.codes.resize(values.size() + values.size() % 2);
        for (size_t i = 0; i < found.codes.size(); i += 2)
            found.codes[i / 2] = static_cast<uint8_t>(found.codes[i] | found.codes[i + 1] << 4);
        found.codes.resize(found.codes.size() / 2);
    }
    return found;
}

/// A quantizer has one scale for the tensor, for each channel, or for each block of a channel. The longest lines first.
std::vector<kernels::AxisSplit> splitsToTry(const Dims& dims)
{
    constexpr int64_t shortestLine = 4;
    std::vector<kernels::AxisSplit> splits;
    for (size_t first = 0; first < dims.size(); ++first) {
        for (size_t end = first + 1; end <= dims.size(); ++end) {
            const kernels::AxisSplit whole(dims, first, end);
            if (whole.length >= shortestLine)
                splits.push_back(whole);
            for (int64_t block = 16; block < whole.length && block <= 256 && whole.length % block == 0; block *= 2)
                splits.emplace_back(Dims{whole.outer * whole.length / block, block, whole.inner}, 1);
        }
    }
    std::ranges::stable_sort(splits, std::greater(), &kernels::AxisSplit::length);
    return splits;
}

} // namespace

std::optional<QuantizedWeights> QuantizedWeights::of(const Tensor& values)
{
    const Tensor reals = values.as<float>();
    // Up to 2^24, an integer is the same as a real.
    const auto isPlain = [](float value) { return std::abs(value) < 0x1p24F; };
    if (reals.count() < fewestQuantized || !std::ranges::all_of(reals.read<float>(), isPlain))
        return std::nullopt;
    for (const kernels::AxisSplit& split : splitsToTry(reals.dims())) {
        if (auto found = inLines(reals.read<float>(), split))
            return found;
    }
    return std::nullopt;
}

bool hasQuantizedWeights(const Graph& graph)
{
    bool isFound = false;
    graph.forEachVariable([&](const Variable& variable) {
        const TensorInfo& info = variable.info;
        isFound = isFound || (variable.isConstant && isInteger(widenedType(info.type)) && bitsOf(info.type) <= 8 &&
                              info.value.count() >= fewestQuantized);
    });
    return isFound;
}

} // namespace axiscope::code
