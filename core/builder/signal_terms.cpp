#include "core/builder/signal_terms.h"

#include "core/ops/convolution.h"

#include <cmath>
#include <numbers>

namespace axiscope {
namespace {

using enum ops::Binary::Function;
using std::numbers::pi;

} // namespace

std::pair<double, double> fourierWeight(int64_t sample, int64_t bin, int64_t length)
{
    const double angle = 2 * pi * static_cast<double>(sample * bin % length) / static_cast<double>(length);
    return {std::cos(angle), -std::sin(angle)};
}

std::vector<double> cosineWindow(int64_t length, int64_t period, double level)
{
    std::vector<double> window;
    for (int64_t i = 0; i < length; ++i)
        window.push_back(length == 1 ? 1 : level - (1 - level) * fourierWeight(i, 1, period).first);
    return window;
}

Term powerSpectrogram(const Term& signals, const std::vector<double>& window, int64_t length, int64_t stride)
{
    const int64_t bins = length / 2 + 1;
    const int64_t size = std::ssize(window);
    const Dims dims{2 * bins, 1, size};
    const Tensor kernel = Tensor::derived(signals.type(), dims, [=] {
        Tensor table = Tensor::uninitialized(ElementType::Float64, dims);
        const std::span<double> values = table.write<double>();
        for (int64_t i = 0; i < bins * size; ++i) {
            const auto [real, imaginary] = fourierWeight(i % size, i / size, length);
            values[i] = real * window[i % size];
            values[bins * size + i] = imaginary * window[i % size];
        }
        return table;
    });
    const ops::Convolution op{{{{size, stride}}}, Order::channelsFirst(1), Order::filter("O", "I", 1)};
    const Term squares = squared(signals.unsqueezed({1}).then(op, {kernel}));
    return squares.sliced(1, 0, bins) + squares.sliced(1, bins, 2 * bins);
}

Term melWeights(const Term& frequencies, double lowest, double highest, int64_t bands)
{
    if (!(lowest >= 0 && lowest < highest) || bands < 1)
        fail("It needs at least one band, and a lowest frequency from 0 up to below the highest.");
    // Positions count in bands, so the factor that makes mels of this logarithm cancels.
    constexpr double knee = 700;
    const double first = std::log1p(lowest / knee);
    const double width = (std::log1p(highest / knee) - first) / static_cast<double>(bands + 1);
    const Term positions = ((frequencies * (1 / knee) + 1).unary(ops::Unary::Function::Log) - first) * (1 / width);
    const Term centres = countingUpTo(frequencies.patch(), bands, frequencies.type()) + 1;
    const Term distances = (positions.unsqueezed({1}) - centres).unary(ops::Unary::Function::Abs);
    return (1 - distances).binary(Max, 0);
}

Term angleOf(const Term& y, const Term& x)
{
    using enum ops::Unary::Function;
    // The reciprocal shows the sign of a zero, which decides between two angles.
    const auto isNegative = [](const Term& value) { return (value + 1 / value).binary(Less, 0); };
    const Term height = y.unary(Abs);
    const Term width = x.unary(Abs);
    // The slope is 0 for two zeros, and 1 for two infinities.
    const Term acute = height.binary(Equal, width).choose(height.unary(Sign), height / width).unary(Atan);
    const Term upper = isNegative(x).choose(pi - acute, acute);
    return isNegative(y).choose(upper.unary(Neg), upper);
}

} // namespace axiscope
