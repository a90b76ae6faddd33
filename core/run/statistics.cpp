#include "core/run/statistics.h"

#include "core/ops/kernels/strided.h"

#include <cmath>

namespace axiscope {
namespace {

template <class T>
Statistics measure(std::span<const T> values, size_t bins)
{
    Statistics result;
    double sum = 0;
    for (const double value : values) {
        result.nans += std::isnan(value) ? 1 : 0;
        result.infinities += std::isinf(value) ? 1 : 0;
        if (!std::isfinite(value))
            continue;
        result.minimum = result.finite == 0 ? value : std::min(result.minimum, value);
        result.maximum = result.finite == 0 ? value : std::max(result.maximum, value);
        result.zeros += value == 0 ? 1 : 0;
        ++result.finite;
        sum += value;
    }
    if (result.finite == 0)
        return result;
    result.mean = sum / static_cast<double>(result.finite);
    result.histogram.assign(bins, 0);
    // Halved, so that the width of the widest range is still finite.
    const double halfRange = result.maximum / 2 - result.minimum / 2;
    double squares = 0;
    for (const double value : values) {
        if (!std::isfinite(value))
            continue;
        squares += (value - result.mean) * (value - result.mean);
        const double place = halfRange > 0 ? (value / 2 - result.minimum / 2) / halfRange : 0.5;
        ++result.histogram[std::min(static_cast<size_t>(place * static_cast<double>(bins)), bins - 1)];
    }
    result.deviation = std::sqrt(squares / static_cast<double>(result.finite));
    return result;
}

} // namespace

Statistics statisticsOf(const Tensor& tensor, size_t bins)
{
    return kernels::withRealType(tensor.type(),
                                 [&]<class T>(T) { return measure(tensor.as<T>().template read<T>(), bins); });
}

bool isAllFinite(const Tensor& tensor)
{
    return !isFloat(tensor.type()) || kernels::withRealType(tensor.type(), [&]<class T>(T) {
        return std::ranges::all_of(tensor.as<T>().template read<T>(), [](T value) { return std::isfinite(value); });
    });
}

} // namespace axiscope
