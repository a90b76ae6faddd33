#include "core/compare/matching/agreement.h"

#include "core/ops/kernels/strided.h"
#include "core/passes/matching.h"
#include "core/run/masks.h"

#include <array>
#include <cmath>
#include <limits>

namespace axiscope::compare {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Independent accumulators, which the compiler turns into vector registers.
constexpr size_t lanes = 8;

template <class T>
struct Sums {
    double absolute = 0;
    double squares = 0;
    T lowest = 0;
    T highest = 0;
};

/// Values outside `(floor, infinity)` count as zeros.
template <class T>
Sums<T> sumsOf(std::span<const T> values, T floor)
{
    constexpr size_t block = 64 * lanes;
    Sums<T> sums;
    for (size_t start = 0; start < values.size(); start += block) {
        std::array<T, block> padded;
        const T* data = values.data() + start;
        if (values.size() - start < block) {
            std::fill(std::copy(data, values.data() + values.size(), padded.begin()), padded.end(), T{0});
            data = padded.data();
        }
        T absolute[lanes] = {};
        T squares[lanes] = {};
        T lowest[lanes] = {};
        T highest[lanes] = {};
        for (size_t i = 0; i < block && start + i < values.size(); i += lanes) {
            for (size_t lane = 0; lane < lanes; ++lane) {
                const T given = data[i + lane];
                const T value = ((given > floor) & (given <= std::numeric_limits<T>::max())) ? given : T{0};
                absolute[lane] += std::abs(value);
                squares[lane] += value * value;
                lowest[lane] = value < lowest[lane] ? value : lowest[lane];
                highest[lane] = value > highest[lane] ? value : highest[lane];
            }
        }
        for (size_t lane = 0; lane < lanes; ++lane) {
            sums.absolute += absolute[lane];
            sums.squares += squares[lane];
            sums.lowest = std::min(sums.lowest, lowest[lane]);
            sums.highest = std::max(sums.highest, highest[lane]);
        }
    }
    return sums;
}

template <class T>
Fingerprint fingerprintAs(const Tensor& tensor)
{
    const Tensor converted = tensor.as<T>();
    Sums<T> sums = sumsOf(converted.read<T>(), -std::numeric_limits<T>::infinity());
    // A mask of -10000 would set a scale at which all else agrees.
    if (sums.lowest < highestMask && sums.highest < -sums.lowest / 100)
        sums = sumsOf(converted.read<T>(), sums.lowest / 2);
    if constexpr (std::is_same_v<T, float>) {
        if (!std::isfinite(sums.squares))
            return fingerprintAs<double>(tensor);
    }
    const auto count = static_cast<double>(std::max<int64_t>(tensor.count(), 1));
    return {tensor.count(), sums.absolute / count, std::min(std::sqrt(sums.squares / count), 1e300)};
}

double errorOf(double expected, double actual, double scale)
{
    if (expected == actual || (std::isnan(expected) && std::isnan(actual)))
        return 0;
    // Exporters write a mask as minus infinity or as the lowest number.
    if (expected < -1e30 && actual < -1e30)
        return 0;
    const double error = std::abs(expected - actual) / (std::abs(expected) + scale);
    return std::isnan(error) ? infinity : error;
}

template <class T>
double largestError(const Tensor& expectedTensor, const Tensor& actualTensor, double scale)
{
    const Tensor first = expectedTensor.as<T>();
    const Tensor second = actualTensor.as<T>();
    const T* expected = first.read<T>().data();
    const T* actual = second.read<T>().data();
    const auto count = static_cast<size_t>(first.count());
    const auto floor = static_cast<T>(scale);
    T largest[lanes] = {};
    T total[lanes] = {};
    size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        for (size_t lane = 0; lane < lanes; ++lane) {
            const T error = std::abs(expected[i + lane] - actual[i + lane]) / (std::abs(expected[i + lane]) + floor);
            largest[lane] = error > largest[lane] ? error : largest[lane];
            total[lane] += error;
        }
    }
    // A total that is not finite gives away the values that need a closer look.
    const bool isPlain = std::isfinite(std::accumulate(total, total + lanes, T{0}));
    double result = isPlain ? *std::max_element(largest, largest + lanes) : 0;
    for (i = isPlain ? i : 0; i < count; ++i)
        result = std::max(result, errorOf(expected[i], actual[i], scale));
    return result;
}

bool fitsFloat(ElementType type)
{
    return bitsOf(type) <= 16 || type == ElementType::Float32;
}

} // namespace

Fingerprint fingerprintOf(const Tensor& tensor)
{
    return fitsFloat(tensor.type()) ? fingerprintAs<float>(tensor) : fingerprintAs<double>(tensor);
}

Tensor Alignment::apply(const Tensor& tensor) const
{
    return (std::ranges::is_sorted(from) ? tensor : kernels::permute(tensor.reshaped(view), from)).reshaped(dims);
}

std::vector<std::pair<size_t, size_t>> Alignment::samples() const
{
    const Dims extents = permuted(view, from);
    const Dims strides = permuted(rowMajorStrides(view), from);
    const auto count = static_cast<uint64_t>(elementCount(view));
    std::vector<std::pair<size_t, size_t>> positions;
    for (uint64_t sample = 1; sample <= std::min<uint64_t>(32, count); ++sample) {
        const auto position = static_cast<int64_t>((sample * 0x9E3779B97F4A7C15ULL >> 16U) % count);
        int64_t rest = position;
        int64_t offset = 0;
        for (size_t axis = extents.size(); axis-- > 0; rest /= extents[axis])
            offset += rest % extents[axis] * strides[axis];
        positions.emplace_back(offset, position);
    }
    return positions;
}

std::optional<Alignment> findAlignment(const Dims& from, const Dims& to,
                                       const std::function<bool(const Alignment&)>& holds)
{
    if (Alignment plain = Alignment::reshaping(to); holds(plain))
        return plain;
    const Dims own = withoutUnitAxes(from);
    const Dims other = withoutUnitAxes(to);
    for (const Dims& axes : permutationsOf(own)) {
        if (Alignment alignment{own, axes, to}; !std::ranges::is_sorted(axes) && holds(alignment))
            return alignment;
    }
    for (const Dims& axes : std::ranges::is_permutation(own, other) ? std::vector<Dims>() : permutationsOf(other)) {
        Alignment alignment{permuted(other, axes), passes::inverse(axes), to};
        if (!std::ranges::is_sorted(axes) && holds(alignment))
            return alignment;
    }
    return std::nullopt;
}

Tensor inTypeOf(const Tensor& values, ElementType type)
{
    return isComputable(type) ? values.cast(type) : values;
}

std::optional<Alignment> alignmentBySigns(const Tensor& from, const Tensor& to)
{
    const std::array reals{from.as<float>(), to.as<float>()};
    const auto isOpposed = [&](const auto& sample) {
        return reals[0].read<float>()[sample.first] * reals[1].read<float>()[sample.second] < 0;
    };
    return findAlignment(from.dims(), to.dims(), [&](const Alignment& alignment) {
        return std::ranges::count_if(alignment.samples(), isOpposed) <= 2;
    });
}

double relativeError(const Tensor& expected, const Tensor& actual, double scale)
{
    if (expected.count() != actual.count())
        return infinity;
    scale = std::max(scale, 1e-30);
    return fitsFloat(expected.type()) && fitsFloat(actual.type()) && scale < 1e30
               ? largestError<float>(expected, actual, scale)
               : largestError<double>(expected, actual, scale);
}

double relativeError(const Tensor& expected, const Tensor& actual)
{
    return relativeError(expected, actual, fingerprintOf(expected).scale);
}

double relativeError(const Tensor& expected, const Tensor& actual, const Tensor& scales)
{
    if (!scales.isPresent() || expected.count() != actual.count())
        return relativeError(expected, actual);
    const std::array reals{expected.reals(), actual.reals(), scales.reals()};
    double largest = 0;
    for (size_t i = 0; i < reals[0].size(); ++i)
        largest = std::max(largest, errorOf(reals[0][i], reals[1][i], reals[2][i]));
    return largest;
}

double decibelsOf(double ratio)
{
    return 10 * std::log10(1 / ratio);
}

double ratioAt(double decibels)
{
    return std::pow(10, -decibels / 10);
}

void SignalAndNoise::add(double exact, double rounded, bool isMasked)
{
    // The mildest mask in common use adds -10000.
    if (!std::isfinite(exact) || (isMasked && exact < highestMask && rounded < highestMask) ||
        (exact < -1e30 && rounded < -6e4))
        return;
    signal += exact * exact;
    noise += std::isfinite(rounded) ? (exact - rounded) * (exact - rounded) : HUGE_VAL;
}

void SignalAndNoise::add(const Tensor& exact, const Tensor& rounded, const Tensor& scales, bool isMasked)
{
    if (!exact.isPresent())
        return;
    if (!rounded.isPresent() || exact.count() != rounded.count()) {
        noise = HUGE_VAL;
        return;
    }
    const std::array reals{exact.as<float>(), rounded.as<float>()};
    const float* first = reals[0].read<float>().data();
    const float* second = reals[1].read<float>().data();
    const float* units = scales.isPresent() ? scales.read<float>().data() : nullptr;
    for (int64_t i = 0, count = exact.count(); i < count; ++i) {
        const double unit = units == nullptr ? 1 : units[i];
        add(first[i] / unit, second[i] / unit, isMasked);
    }
}

SignalAndNoise& SignalAndNoise::operator+=(const SignalAndNoise& more)
{
    signal += more.signal;
    noise += more.noise;
    return *this;
}

std::optional<Agreement> findAgreement(const Tensor& expected, const Tensor& actual, double scale, double tolerance)
{
    if (expected.count() != actual.count())
        return std::nullopt;
    const Tensor first = expected.as<float>();
    const Tensor second = actual.as<float>();
    const auto isFar = [&, x = first.read<float>(), y = second.read<float>()](const auto& sample) {
        return errorOf(x[sample.first], y[sample.second], scale) > tolerance + 1e-6;
    };
    double error = 0;
    const auto found = findAlignment(expected.dims(), actual.dims(), [&](const Alignment& alignment) {
        if (std::ranges::any_of(alignment.samples(), isFar))
            return false;
        error = relativeError(alignment.apply(expected), actual, scale);
        return error <= tolerance;
    });
    return found ? std::optional(Agreement{*found, error}) : std::nullopt;
}

double roundingOf(ElementType type)
{
    switch (type) {
    case ElementType::Float16:
        return 5e-3;
    case ElementType::BFloat16:
        return 4e-2;
    case ElementType::Float32:
        return 2e-5;
    case ElementType::Float64:
        // Formats keep attributes, such as an epsilon, as float32.
        return 2e-7;
    default:
        return 0;
    }
}

Dims withoutUnitAxes(const Dims& dims)
{
    Dims kept = dims;
    std::erase(kept, 1);
    return kept;
}

std::vector<Dims> usualPermutations(size_t rank)
{
    std::vector<Dims> usual{sequence(0, rank)};
    if (rank >= 3) {
        Dims toFirst = usual.front();
        std::rotate(toFirst.begin() + 1, toFirst.end() - 1, toFirst.end());
        usual.push_back(toFirst);
        if (rank > 3)
            usual.push_back(passes::inverse(toFirst));
    }
    if (rank == 3)
        usual.push_back({1, 0, 2});
    return usual;
}

std::vector<Dims> permutationsOf(const Dims& dims)
{
    constexpr size_t most = 120;
    Dims moving;
    for (size_t i = 0; i < dims.size(); ++i) {
        if (dims[i] != 1)
            moving.push_back(static_cast<int64_t>(i));
    }
    std::vector<Dims> all;
    Dims arranged = moving;
    do {
        Dims& from = all.emplace_back(sequence(0, dims.size()));
        for (size_t i = 0; i < moving.size(); ++i)
            from[moving[i]] = arranged[i];
    } while (all.size() < most && std::ranges::next_permutation(arranged).found);
    const std::vector<Dims> usual = usualPermutations(dims.size());
    std::stable_partition(all.begin(), all.end(),
                          [&](const Dims& from) { return std::ranges::count(usual, from) > 0; });
    return all;
}

std::optional<Dims> permutationBetween(const Order& from, const Order& to, size_t rank,
                                       const std::function<bool(const Dims&)>& fits)
{
    std::vector<Dims> fitting = usualPermutations(rank);
    std::erase_if(fitting, std::not_fn(fits));
    const auto keepsRoles = [&](const Dims& permutation) {
        return std::ranges::all_of(std::array{"N", "C"}, [&](const char* role) {
            const auto source = from.find(role);
            const auto target = to.find(role);
            return !source || !target || *target >= rank || permutation[*target] == static_cast<int64_t>(*source);
        });
    };
    const auto named = std::ranges::find_if(fitting, keepsRoles);
    return fitting.empty() ? std::nullopt : std::optional(named == fitting.end() ? fitting.front() : *named);
}

} // namespace axiscope::compare
