#pragma once

#include "core/composites/composite.h"

// A signal or a spectrum has a last axis of extent 1 for reals, or of extent 2 for the parts of complex numbers.
namespace axiscope::composites {

/// The signal is cut to `length` samples along `axis`, or padded with zeros. By default, that axis is the last but one.
struct FourierTransform : Composite<FourierTransform> {
    static constexpr Signature signature{"dft", Category::Arithmetic, "x length? axis?"};
    static constexpr std::string_view reference = R"(== Discrete Fourier transform: dft
The spectrum of a signal along one axis, or the signal of a spectrum. A last axis holds the real and the imaginary part. The spectrum of n reals is symmetric, so a one-sided transform keeps only its first n/2 + 1 bins.
> X[k] = Σ x[t] · exp(−2πi · k · t / n))";

    /// The inverse divides by the length.
    bool inverse = false;
    /// The spectrum lacks its mirrored half. The inverse then gives reals, by default an even number of them.
    bool oneSided = false;

    void attributes(AttributeFields& fields);
    /// The decomposition needs the length as a number, but the shape doesn't.
    TensorInfos outputs(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& in);
    Terms decompose(const Terms& in) const;
};

/// The signals are N×T×1 or N×T×2, or just N×T. The result is N×frames×bins×2. A frame has `length` samples, or else as
/// many as the window, or else all.
struct ShortTimeFourierTransform : Composite<ShortTimeFourierTransform> {
    static constexpr Signature signature{"stft", Category::Layer, "x step window? length?"};
    static constexpr std::string_view reference = R"(== Short-time Fourier transform: stft
Cuts a signal into frames that start one step apart, multiplies each by a window, and takes its Fourier transform. The signal is not padded.
> frames = ⌊(samples − length) / step⌋ + 1)";

    bool oneSided = true;

    void attributes(AttributeFields& fields) { fields("one_sided", oneSided); }
    static void axes(AxisMap& map, const Operands& in);
    Terms decompose(const Terms& in) const;
};

} // namespace axiscope::composites
