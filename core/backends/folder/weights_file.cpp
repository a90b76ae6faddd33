#include "core/backends/folder/weights_file.h"

#include "core/backends/folder/quantized_weights.h"

#include <cmath>
#include <cstring>

namespace axiscope::code {
namespace {

/// Below this, a weight saves too little to be worth its error.
constexpr int64_t fewestRounded = 256;
constexpr float largestCode = 127;
/// In the file, it follows the numbers of the `WeightFormat`s.
constexpr int64_t quantizedFormat = 3;

Tensor storedValues(const Weight& weight)
{
    const Tensor values =
        weight.source.transient().cast(weight.type == Type::Real ? ElementType::Float32 : ElementType::Int32);
    if (!weight.arrangement)
        return values;
    Tensor packed(values.type(), weight.dims);
    const std::byte* source = values.bytes().data();
    std::byte* target = packed.writeBytes().data();
    for (int64_t i = 0; i < packed.count(); ++i) {
        if (const int64_t from = weight.arrangement(i); from >= 0)
            std::memcpy(target + i * elementBytes, source + from * elementBytes, elementBytes);
    }
    return packed;
}

Tensor inSourceLayout(const Weight& weight, const Tensor& stored)
{
    if (!weight.arrangement)
        return stored.cast(weight.source.type());
    Tensor restored =
        kernels::extract(weight.source.as<float>(), {0, rowMajorStrides(weight.source.dims())}, weight.source.dims());
    float* target = restored.write<float>().data();
    const std::span<const float> values = stored.read<float>();
    for (int64_t i = 0; i < stored.count(); ++i) {
        if (const int64_t from = weight.arrangement(i); from >= 0)
            target[from] = values[i];
    }
    return restored.cast(weight.source.type());
}

/// Calls `visit` with each element's offset, and the number of the line that it is in.
template <class Visit>
void forEachInLines(const kernels::AxisSplit& split, const Visit& visit)
{
    for (int64_t outer = 0, offset = 0; outer < split.outer; ++outer) {
        for (int64_t along = 0; along < split.length; ++along) {
            for (int64_t inner = 0; inner < split.inner; ++inner)
                visit(offset++, outer * split.inner + inner);
        }
    }
}

/// Each line along a run of axes has a step of its own, so that a filter of small numbers keeps its digits.
struct Steps {
    kernels::AxisSplit split;
    std::vector<float> sizes;

    Steps(const Tensor& weights, size_t first, size_t end) : split(weights.dims(), first, end), sizes(split.lines())
    {
        const float* values = weights.read<float>().data();
        float* steps = sizes.data();
        forEachInLines(split, [&](int64_t offset, int64_t line) {
            const float step = std::abs(values[offset]) / largestCode;
            steps[line] = step > steps[line] ? step : steps[line];
        });
    }

    /// In bits for each element: what the steps take in the file, plus the digits that rounding to them loses.
    double cost() const
    {
        double lost = 0;
        for (const float size : sizes)
            lost += size > 0 ? std::log2(size) : 0;
        const auto used = std::ranges::count_if(sizes, [](float size) { return size > 0; });
        return 32.0 / static_cast<double>(split.length) + lost / static_cast<double>(std::max<ptrdiff_t>(used, 1));
    }
};

Steps bestSteps(const Tensor& weights)
{
    constexpr int64_t shortestLine = 8;
    Steps best(weights, 0, weights.rank());
    for (size_t first = 0; first < weights.rank(); ++first) {
        for (size_t end = first + 1; end <= weights.rank(); ++end) {
            const bool isNew = weights.dims()[first] > 1 && weights.dims()[end - 1] > 1;
            if (!isNew || kernels::AxisSplit(weights.dims(), first, end).length < shortestLine)
                continue;
            if (Steps other(weights, first, end); other.cost() < best.cost())
                best = std::move(other);
        }
    }
    return best;
}

class Encoder {
public:
    WeightsFile file;

    void add(const Weight& weight, WeightFormat wanted, bool isQuantized)
    {
        const Tensor values = storedValues(weight);
        if (const auto quantized = isQuantized ? QuantizedWeights::of(values) : std::nullopt)
            return addQuantized(weight, *quantized);
        const auto fits = [](float value) { return std::abs(value) <= largestFloat16; };
        if (wanted == WeightFormat::Float32 || weight.type != Type::Real || weight.variable == VariableId::None ||
            values.count() < fewestRounded || !std::ranges::all_of(values.read<float>(), fits)) {
            begin(WeightFormat::Float32, weight, {{values.count()}, 0});
            append(values.bytes());
        } else if (wanted == WeightFormat::Float16 || weight.source.rank() < 2) {
            const Tensor halves = values.cast(ElementType::Float16);
            begin(WeightFormat::Float16, weight, {{values.count()}, 0});
            append(halves.bytes());
            file.rounded[weight.variable] = inSourceLayout(weight, halves.as<float>());
        } else {
            file.rounded[weight.variable] = inSourceLayout(weight, addCodes(weight, values));
        }
    }

private:
    void append(std::span<const std::byte> bytes)
    {
        file.bytes.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
        file.bytes.append(-bytes.size() % elementBytes, '\0');
    }

    template <class Format>
    void begin(Format format, const Weight& weight, const kernels::AxisSplit& split)
    {
        const Dims header{static_cast<int64_t>(format), *weight.offset / elementBytes, split.outer, split.length,
                          split.inner};
        append(Tensor::list(header).as<int32_t>().bytes());
    }

    void addQuantized(const Weight& weight, const QuantizedWeights& quantized)
    {
        begin(quantizedFormat, weight, quantized.split);
        append(Tensor::list({quantized.bits, weight.type == Type::Integer ? 1 : 0}).as<int32_t>().bytes());
        append(std::as_bytes(std::span(quantized.steps)));
        append(std::as_bytes(std::span(quantized.lowest)));
        append(std::as_bytes(std::span(quantized.codes)));
    }

    /// Returns what the codes stand for.
    Tensor addCodes(const Weight& weight, const Tensor& values)
    {
        const Steps steps = bestSteps(values);
        std::vector<int8_t> codes(static_cast<size_t>(values.count()));
        Tensor rounded(ElementType::Float32, values.dims());
        const float* source = values.read<float>().data();
        float* target = rounded.write<float>().data();
        forEachInLines(steps.split, [&](int64_t offset, int64_t line) {
            const float step = steps.sizes[line];
            const float code = step > 0 ? std::clamp(std::round(source[offset] / step), -largestCode, largestCode) : 0;
            codes[offset] = static_cast<int8_t>(code);
            target[offset] = code * step;
        });
        begin(WeightFormat::Int8, weight, steps.split);
        append(std::as_bytes(std::span(steps.sizes)));
        append(std::as_bytes(std::span(codes)));
        return rounded;
    }
};

} // namespace

WeightsFile encodeWeights(const Plan& plan, WeightFormat format, bool isQuantized, const Progress& progress)
{
    Encoder encoder;
    encoder.file.isEncoded = format != WeightFormat::Float32 || isQuantized;
    if (!encoder.file.isEncoded)
        encoder.file.bytes.resize(static_cast<size_t>(plan.weightBytes));
    for (size_t i = 0; i < plan.weights.size(); ++i) {
        progress.report(i, plan.weights.size());
        const Weight& weight = plan.weights[i];
        if (!weight.offset || weight.count() == 0)
            continue;
        if (!encoder.file.isEncoded)
            std::ranges::copy(storedValues(weight).bytes(),
                              reinterpret_cast<std::byte*>(encoder.file.bytes.data()) + *weight.offset);
        else
            encoder.add(weight, format, isQuantized);
    }
    return std::move(encoder.file);
}

} // namespace axiscope::code
