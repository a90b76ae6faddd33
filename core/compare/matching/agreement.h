#pragma once

#include "core/ir/order.h"
#include "core/ir/tensor.h"

// Whether two tensors hold the same values, however they are arranged.
namespace axiscope::compare {

/// What no rearrangement of a tensor changes. Masks (infinities, and very negative numbers) are left out.
struct Fingerprint {
    int64_t count = 0;
    /// The mean of the absolute values.
    double magnitude = 0;
    /// The root of the mean square.
    double scale = 0;

    /// By how much the magnitude of a tensor that agrees within `tolerance` may differ.
    double slack(double tolerance) const { return 2 * tolerance * (magnitude + scale); }
};
Fingerprint fingerprintOf(const Tensor& tensor);

/// Rearranges a tensor: it is seen as `view`, permuted by `from`, and given the shape `dims`.
struct Alignment {
    Dims view;
    Dims from;
    Dims dims;

    static Alignment permuting(const Dims& dims, const Dims& from) { return {dims, from, permuted(dims, from)}; }
    static Alignment reshaping(const Dims& dims) { return {{elementCount(dims)}, {0}, dims}; }
    Tensor apply(const Tensor& tensor) const;
    /// A few scattered elements, each by its position before and after. They suffice to reject nearly every wrong
    /// alignment.
    std::vector<std::pair<size_t, size_t>> samples() const;
};
/// The first way that `holds` to turn one shape into the other, by permuting the axes of either and reshaping.
std::optional<Alignment> findAlignment(const Dims& from, const Dims& to,
                                       const std::function<bool(const Alignment&)>& holds);
/// The values in the type of the variable that is to hold them. Where that type is not known, they stay as they are.
Tensor inTypeOf(const Tensor& values, ElementType type);

/// How to turn one tensor of weights into another that has nearly all of its signs. Rounding and scaling keep those.
std::optional<Alignment> alignmentBySigns(const Tensor& from, const Tensor& to);

/// The largest `|expected - actual| / (|expected| + scale)`, in row-major sequence. Infinite where the counts differ,
/// or one side has a NaN or an infinity that the other lacks.
double relativeError(const Tensor& expected, const Tensor& actual, double scale);
double relativeError(const Tensor& expected, const Tensor& actual);
/// With a scale for each element, or one for all where `scales` is absent.
double relativeError(const Tensor& expected, const Tensor& actual, const Tensor& scales);

/// Between a ratio of noise to signal and the signal-to-noise ratio in decibels.
double decibelsOf(double ratio);
double ratioAt(double decibels);

/// Sums of squares.
struct SignalAndNoise {
    double signal = 0;
    double noise = 0;

    /// Where `isMasked`, the cells that both hide are left out.
    void add(double exact, double rounded, bool isMasked = false);
    /// Each element counts in units of its scale, if there are any.
    void add(const Tensor& exact, const Tensor& rounded, const Tensor& scales = {}, bool isMasked = false);
    SignalAndNoise& operator+=(const SignalAndNoise& more);
    /// Of the noise to the signal.
    double ratio() const { return noise == 0 ? 0 : noise / signal; }
    double decibels() const { return decibelsOf(ratio()); }
};

struct Agreement {
    Alignment alignment;
    double error = 0;
};
/// How to turn `expected` into `actual` by permuting the axes of either and reshaping, if that can be done.
std::optional<Agreement> findAgreement(const Tensor& expected, const Tensor& actual, double scale, double tolerance);

/// The error that rounding to this type explains in one layer.
double roundingOf(ElementType type);

Dims withoutUnitAxes(const Dims& dims);
/// The identity, channels last to first, first to last, and the first two axes swapped; each once.
std::vector<Dims> usualPermutations(size_t rank);
/// All that leave the axes of extent 1 in place, the usual ones first. Beyond five other axes, only the first 120.
std::vector<Dims> permutationsOf(const Dims& dims);
/// The usual permutation that puts the axes N and C of `from` where `to` has them, among those that `fits` accepts;
/// or else the first that it accepts.
std::optional<Dims> permutationBetween(const Order& from, const Order& to, size_t rank,
                                       const std::function<bool(const Dims&)>& fits);

} // namespace axiscope::compare
