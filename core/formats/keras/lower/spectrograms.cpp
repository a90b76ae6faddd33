#include "core/builder/signal_terms.h"
#include "core/formats/keras/lower/lowerings.h"
#include "core/ops/convolution.h"
#include "core/ops/matmul.h"
#include "core/support/text.h"

#include <bit>
#include <cmath>

namespace axiscope::keras_format {
namespace {

/// The result has the axes batch, frames, channels and bins.
Term shortTimeSpectrum(LayerLowering& layer, const Term& signals)
{
    const int64_t size = layer.count("frame_length");
    const int64_t step = layer.count("frame_step", size / 2);
    const int64_t length = layer.count("fft_length", static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size))));
    const int64_t bins = length / 2 + 1;
    constexpr auto paddings = std::to_array<std::string_view>({"valid", "same"});
    const bool pads = layer.node().choice("padding", 0, paddings) == 1;
    const ops::Convolution op{{{{size, step}, {}}, pads ? PaddingRule::SameUpper : PaddingRule::Valid},
                              Order::channelsLast(2),
                              Order::tapsFirst("I", "O", 2)};
    const Term image = signals.unsqueezed({3});
    const auto part = [&](const std::string& role) {
        const Tensor kernel = layer.weight(role, {size, 1, bins}).info().value.reshaped({size, 1, 1, bins});
        return image.then(op, {layer.derivedWeight(role, kernel)});
    };
    // The kernels hold the window and its scaling.
    layer.ignore({"window", "periodic", "scaling"});
    const std::string mode = layer.word("mode", "log");
    if (mode == "real" || mode == "imag")
        return part(mode + "_kernel");
    const Term real = part("real_kernel");
    const Term imaginary = part("imag_kernel");
    if (mode == "angle")
        return angleOf(imaginary, real);
    if (mode == "stft")
        return concatenated({real, imaginary}, 3);
    const Term power = real * real + imaginary * imaginary;
    if (mode == "psd")
        return power + power.sliced(3, 1, bins - 1).padded({0, 0, 0, 1}, {0, 0, 0, 1});
    if (mode != "magnitude" && mode != "log")
        layer.decline("the mode " + quote(mode));
    const Term magnitude = power.binary(Arithmetic::Max, kerasEpsilon).unary(Function::Sqrt);
    return mode == "log" ? magnitude.unary(Function::Log) : magnitude;
}

Term lowerShortTimeTransform(LayerLowering& layer)
{
    const Term x = layer.realInput();
    if (x.rank() != 3)
        fail("The layer takes three axes, but its input has the shape {}.", toString(x.shape()));
    const bool isFirst = layer.channelsFirst();
    const Dims swapped = isFirst ? Dims{0, 2, 1} : Dims{0, 1, 2};
    const Term y = shortTimeSpectrum(layer, x.transposed(swapped));
    if (layer.flag("expand_dims"))
        return y.transposed(isFirst ? Dims{0, 2, 1, 3} : Dims{0, 1, 3, 2});
    return y.merged(2, 4).transposed(swapped);
}

/// A MelSpectrogram's window function, centred in a frame of `length`.
std::vector<double> melWindow(LayerLowering& layer, int64_t length)
{
    const int64_t size = layer.count("sequence_length", length);
    const std::string name = layer.word("window", "");
    if (size > length)
        fail("Its sequence_length of {} is more than its fft_length.", size);
    if (name.empty())
        return std::vector(static_cast<size_t>(length), 1.0);
    if (name != "hann" && name != "hamming")
        layer.decline("the window " + quote(name));
    // TensorFlow's periodic window of an odd length is the symmetric one.
    std::vector<double> window = cosineWindow(size, size - size % 2, name == "hann" ? 0.5 : 0.54);
    window.insert(window.begin(), static_cast<size_t>(length - size) / 2, 0);
    window.resize(static_cast<size_t>(length));
    return window;
}

Term inDecibels(LayerLowering& layer, const Term& x)
{
    const double least = layer.real("min_power", 1e-10);
    const double reference = 10 * std::log10(std::max(std::abs(layer.real("ref_power", 1)), least));
    const Term levels = x.binary(Arithmetic::Max, least).unary(Function::Log) * (10 / std::log(10)) - reference;
    // The loudest of the whole batch sets the floor.
    const Term loudest = levels.reduced(Reduction::Max, sequence(0, levels.rank()));
    return levels.binary(Arithmetic::Max, loudest - layer.real("top_db", 80));
}

Term lowerMelSpectrogram(LayerLowering& layer)
{
    const Term x = layer.realInput().widened();
    const int64_t length = layer.count("fft_length");
    if (x.rank() < 1 || x.rank() > 2 || length < 2 || length > longestFourierTransform)
        layer.decline(fmt::format("over two axes, or an fft_length outside 2 to {}", longestFourierTransform));
    const Dims added = x.rank() == 1 ? Dims{0} : Dims();
    const Term signals = x.unsqueezed(added).padded({0, length / 2}, {0, length / 2}, Border::Reflect);
    Term spectrum = powerSpectrogram(signals, melWindow(layer, length), length, layer.count("sequence_stride"));
    if (const double exponent = layer.real("mag_exp", 2); exponent != 2)
        spectrum = spectrum.binary(Arithmetic::Pow, exponent / 2);

    const double highest = layer.node().required<double>("sampling_rate") / 2;
    const int64_t lastBin = length / 2;
    const Term frequencies =
        countingUpTo(layer.node(), lastBin + 1, x.type()) * (highest / static_cast<double>(lastBin));
    const Term weights = melWeights(frequencies, layer.real("min_freq", 20),
                                    layer.real("max_freq", std::floor(highest)), layer.count("num_mel_bins"));
    Term y = spectrum.transposed({0, 2, 1}).then(ops::MatMul(), {weights}).transposed({0, 2, 1});
    if (layer.flag("power_to_db", true))
        y = inDecibels(layer, y);
    layer.ignore({"min_power", "ref_power", "top_db"});
    return y.squeezed(added).cast(layer.computeType());
}

} // namespace

void addSpectrogramLowerings(LoweringTable& table)
{
    table.add("STFTSpectrogram", lowerShortTimeTransform);
    table.add("MelSpectrogram", lowerMelSpectrogram);
}

} // namespace axiscope::keras_format
