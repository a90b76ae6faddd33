#include "core/compare/evidence/paired_trial.h"

#include "core/compare/matching/agreement.h"
#include "core/run/input_roles.h"

#include <cmath>

namespace axiscope::compare {
namespace {

/// Masks are written as any very negative number.
bool areBothMasked(float expected, float actual)
{
    return expected <= -1e4F && actual <= -1e4F && std::min(expected, actual) < -6e4F;
}

int64_t departuresOf(const Tensor& expected, const Tensor& actual, double tolerance, bool strictly)
{
    if (!expected.isPresent())
        return 0;
    if (!actual.isPresent() || expected.count() != actual.count())
        return expected.count() + 1;
    const Tensor first = expected.as<float>();
    const Tensor second = actual.as<float>();
    const float* x = first.read<float>().data();
    const float* y = second.read<float>().data();
    // Small results may be differences of numbers near 1, as exp(x) - 1 is.
    const auto floor = static_cast<float>(fingerprintOf(expected).scale + 0.01);
    const auto allowed = static_cast<float>(isFloat(expected.type()) ? tolerance : 0);
    int64_t count = 0;
    for (int64_t i = 0; i < first.count(); ++i) {
        if (std::abs(x[i] - y[i]) <= allowed * (std::abs(x[i]) + floor) || !std::isfinite(x[i]))
            continue;
        count += (strictly || std::isfinite(y[i])) && !areBothMasked(x[i], y[i]) ? 1 : 0;
    }
    return count;
}

/// `first` and `second` hold the same variables.
Values blended(Values first, const Values& second, const VariableIds& reals)
{
    for (const VariableId id : reals) {
        std::vector<double> values = first.at(id).reals();
        std::ranges::transform(values, second.at(id).reals(), values.begin(),
                               [](double x, double y) { return (x + y) / 2; });
        first[id] = Tensor::of(first[id].dims(), values).cast(first[id].type());
    }
    return first;
}

double jumpBetween(const Observation& first, const Observation& second)
{
    double jump = 0;
    for (size_t i = 0; i < first.a.size(); ++i)
        jump += contrastOf(first.a[i], second.a[i]);
    return jump;
}

} // namespace

double contrastOf(const Tensor& expected, const Tensor& actual)
{
    if (!expected.isPresent())
        return 0;
    if (!actual.isPresent() || expected.count() != actual.count())
        return 2;
    const Tensor first = expected.as<float>();
    const Tensor second = actual.as<float>();
    const float* x = first.read<float>().data();
    const float* y = second.read<float>().data();
    const double floor = 0.05 + fingerprintOf(expected).scale / 1000;
    double largest = floor;
    double widest = 0;
    double relative = 0;
    for (int64_t i = 0; i < first.count(); ++i) {
        if (!std::isfinite(x[i]) || !std::isfinite(y[i]) || areBothMasked(x[i], y[i]))
            continue;
        const double gap = std::abs(static_cast<double>(x[i]) - y[i]);
        const double size = static_cast<double>(std::abs(x[i])) + std::abs(y[i]);
        largest = std::max(largest, size);
        widest = std::max(widest, gap);
        relative = std::max(relative, gap / (size + floor));
    }
    return relative + widest / largest;
}

bool PairedTrial::differs(const Observation& seen, bool strictly) const
{
    std::vector<int64_t> excess;
    for (size_t i = 0; i < seen.a.size(); ++i)
        excess.push_back(departuresOf(seen.a[i], seen.b[i], tolerance, strictly));
    const auto remains = [&] { return std::ranges::any_of(excess, [](int64_t count) { return count > 0; }); };
    for (const double step : {-rounding / 2, rounding / 2}) {
        if (reals.empty() || !remains())
            break;
        Values moved = seen.values;
        for (const VariableId id : reals) {
            std::vector<double> values = moved[id].reals();
            std::ranges::transform(values, randomTensor(ElementType::Float32, moved[id].dims(), 1).reals(),
                                   values.begin(), [&](double x, double by) { return x * (1 + step * by); });
            moved[id] = Tensor::of(moved[id].dims(), values).cast(moved[id].type());
        }
        const Observation nearby = observe(std::move(moved));
        for (size_t i = 0; i < excess.size(); ++i)
            excess[i] -= departuresOf(seen.a[i], nearby.a[i], tolerance, strictly);
    }
    return remains();
}

std::optional<Observation> PairedTrial::differenceBetween(Observation first, Observation second) const
{
    for (double width = 1; width > 4 * rounding && jumpBetween(first, second) > 0; width /= 2) {
        Observation middle = observe(blended(first.values, second.values, reals));
        if (differs(middle))
            return middle;
        (jumpBetween(first, middle) >= jumpBetween(middle, second) ? second : first) = std::move(middle);
    }
    return std::nullopt;
}

} // namespace axiscope::compare
