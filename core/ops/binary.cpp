#include "core/ops/binary.h"

#include "core/ops/kernels/strided.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace axiscope::ops {
namespace {

using Function = Binary::Function;

template <class T>
using RowKernel = void (*)(const T* a, const T* b, T* result, const kernels::Row& row);

/// `Formula` is a lambda without captures, so that each function becomes one plain loop.
template <class T, class Formula>
RowKernel<T> rowsOf(Formula /*formula*/)
{
    return [](const T* a, const T* b, T* result, const kernels::Row& row) {
        const int64_t length = row.length;
        if (row.step[0] == 1 && row.step[1] == 1) {
            for (int64_t i = 0; i < length; ++i)
                result[i] = static_cast<T>(Formula()(a[i], b[i]));
        } else if (row.step[0] == 1 && row.step[1] == 0) {
            const T constant = *b;
            for (int64_t i = 0; i < length; ++i)
                result[i] = static_cast<T>(Formula()(a[i], constant));
        } else {
            for (int64_t i = 0; i < length; ++i)
                result[i] = static_cast<T>(Formula()(a[i * row.step[0]], b[i * row.step[1]]));
        }
    };
}

template <class T>
bool isNegative(T value)
{
    return std::is_signed_v<T> && value < T{};
}

/// Dividing the lowest integer by -1 would trap.
template <class T>
bool dividesPlainly(T divisor)
{
    if (divisor == 0)
        fail("An integer is divided by zero.");
    return !isNegative(divisor) || divisor != static_cast<T>(-1);
}

template <class T>
T quotient(T a, T b)
{
    if constexpr (std::is_integral_v<T>)
        return dividesPlainly(b) ? a / b : 0 - a;
    else
        return a / b;
}

template <class T>
T truncatedRemainder(T a, T b)
{
    if constexpr (std::is_integral_v<T>)
        return dividesPlainly(b) ? a % b : 0;
    else
        return std::fmod(a, b);
}

template <class T>
T modulo(T a, T b)
{
    const T rest = truncatedRemainder(a, b);
    return rest != 0 && isNegative(rest) != isNegative(b) ? rest + b : rest;
}

template <class T>
T power(T base, T exponent)
{
    if constexpr (std::is_integral_v<T>) {
        if (isNegative(exponent) && base * base != 1)
            return 0;
        T result = 1;
        for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits /= 2, base *= base)
            result *= bits % 2 == 1 ? base : 1;
        return result;
    } else {
        return exponent == 2 ? base * base : std::pow(base, exponent);
    }
}

template <class T>
RowKernel<T> bitKernel(Function function)
{
    if constexpr (std::is_integral_v<T>) {
        // clang-format off
        switch (function) {
        case Function::BitAnd: return rowsOf<T>(std::bit_and<T>());
        case Function::BitOr: return rowsOf<T>(std::bit_or<T>());
        case Function::BitXor: return rowsOf<T>(std::bit_xor<T>());
        case Function::ShiftLeft: return rowsOf<T>([](T a, T b) { return static_cast<uint64_t>(b) < 64 ? a << b : 0; });
        default: return rowsOf<T>([](T a, T b) { return static_cast<uint64_t>(b) < 64 ? a >> b : 0; });
        }
        // clang-format on
    } else {
        fail("Only integers have bits to combine.");
    }
}

template <class T>
RowKernel<T> kernelOf(Function function)
{
    // clang-format off
    switch (function) {
    case Function::Add: return rowsOf<T>(std::plus<T>());
    case Function::Sub: return rowsOf<T>(std::minus<T>());
    case Function::Mul: return rowsOf<T>(std::multiplies<T>());
    case Function::Div: return rowsOf<T>([](T a, T b) { return quotient(a, b); });
    case Function::Pow: return rowsOf<T>([](T a, T b) { return power(a, b); });
    case Function::Min: return rowsOf<T>([](T a, T b) { return std::isnan(b) ? b : std::min(a, b); });
    case Function::Max: return rowsOf<T>([](T a, T b) { return std::isnan(b) ? b : std::max(a, b); });
    case Function::PRelu: return rowsOf<T>([](T a, T b) { return isNegative(a) ? a * b : a; });
    case Function::Mod: return rowsOf<T>([](T a, T b) { return modulo(a, b); });
    case Function::Remainder: return rowsOf<T>([](T a, T b) { return truncatedRemainder(a, b); });
    case Function::And: return rowsOf<T>([](T a, T b) { return a != 0 && b != 0; });
    case Function::Or: return rowsOf<T>([](T a, T b) { return a != 0 || b != 0; });
    case Function::Xor: return rowsOf<T>([](T a, T b) { return (a != 0) != (b != 0); });
    case Function::Equal: return rowsOf<T>(std::equal_to<T>());
    case Function::Less: return rowsOf<T>(std::less<T>());
    case Function::LessEqual: return rowsOf<T>(std::less_equal<T>());
    case Function::Greater: return rowsOf<T>(std::greater<T>());
    case Function::GreaterEqual: return rowsOf<T>(std::greater_equal<T>());
    default: return bitKernel<T>(function);
    }
    // clang-format on
}

/// 1 or 0, or unknown if neither is proven.
ExtentFormula truth(bool provenTrue, bool provenFalse)
{
    return provenTrue || provenFalse ? ExtentFormula(provenTrue ? 1 : 0) : ExtentFormula::unknown();
}

std::optional<ExtentFormula> combineInCase(Function function, const ExtentFormula& a, const ExtentFormula& b, bool real)
{
    const ExtentFormula unknown;
    const bool divides = function == Function::Div || function == Function::Mod || function == Function::Remainder;
    // Dividing by zero fails for integers, and gives no whole number for reals.
    if (divides && !real && b == 0)
        return std::nullopt;
    if (!a.isKnown() || !b.isKnown() || (divides && real && !b.differsFrom(0)))
        return unknown;
    const auto truncated = [&] {
        if (!b.isAtLeast(1))
            return unknown;
        return a.isAtLeast(0) ? floorDiv(a, b) : (ExtentFormula(0).isAtLeast(a) ? ceilDiv(a, b) : unknown);
    };
    // clang-format off
    switch (function) {
    case Function::Div: return floorDiv(a, b) * b == a ? floorDiv(a, b) : (real ? unknown : truncated());
    case Function::Mod: return a - floorDiv(a, b) * b;
    case Function::Remainder: return a - truncated() * b;
    case Function::Min: return minimum(a, b);
    case Function::Max: return maximum(a, b);
    case Function::And: return truth(a.differsFrom(0) && b.differsFrom(0), a == 0 || b == 0);
    case Function::Or: return truth(a.differsFrom(0) || b.differsFrom(0), a == 0 && b == 0);
    case Function::Equal: return truth(a == b, a.differsFrom(b));
    case Function::Less: return truth(b.isAtLeast(a + 1), a.isAtLeast(b));
    case Function::LessEqual: return truth(b.isAtLeast(a), a.isAtLeast(b + 1));
    case Function::Greater: return truth(a.isAtLeast(b + 1), b.isAtLeast(a));
    case Function::GreaterEqual: return truth(a.isAtLeast(b), b.isAtLeast(a + 1));
    default: return unknown;
    }
    // clang-format on
}

/// Arithmetic on extents that a model computes in reals. The result is unknown wherever rounding could make it differ
/// from the exact fraction, as in `T / 3 * 3`.
Extent combineFractions(Function function, const Extent::Fraction& a, const Extent::Fraction& b)
{
    if (!a.numerator.isKnown() || !b.numerator.isKnown())
        return {};
    const int64_t both = a.denominator * b.denominator;
    const bool isExact = std::has_single_bit(static_cast<uint64_t>(both));
    const Extent left = a.numerator * b.denominator;
    const Extent right = b.numerator * a.denominator;
    if ((function == Function::Add || function == Function::Sub) &&
        (isExact || both == std::max(a.denominator, b.denominator)))
        return Extent::of({function == Function::Add ? left + right : left - right, both});
    if (function == Function::Mul && isExact)
        return Extent::of({a.numerator * b.numerator, both});
    if (function == Function::Div && right.isNumber() && right.number() > 0 && (isExact || b.denominator == 1))
        return Extent::of({left, right.number()});
    return {};
}

/// As `broadcastExtents`, with constants such as 0.5 as fractions.
std::optional<Shape> broadcastFractions(const TensorInfo& info, const Dims& dims)
{
    auto values = broadcastExtents(info, dims);
    if (!values || !isFloat(info.type) || !info.value.isPresent())
        return values;
    const std::vector<double> reals = kernels::broadcastTo(info.value, dims).reals();
    constexpr int64_t finest = 64;
    for (size_t i = 0; i < reals.size(); ++i) {
        const double parts = reals[i] * finest;
        if ((*values)[i].isKnown() || parts != std::floor(parts) || std::abs(reals[i]) > finest)
            continue;
        const int64_t common = std::gcd(static_cast<int64_t>(parts), finest);
        (*values)[i] = Extent::of({static_cast<int64_t>(parts) / common, finest / common});
    }
    return values;
}

} // namespace

Extent Binary::combine(const Extent& a, const Extent& b, bool real) const
{
    const auto asFractions = [&] { return real ? combineFractions(function, a.fraction(), b.fraction()) : Extent(); };
    if (!a.isKnown() || !b.isKnown())
        return asFractions();
    if (function == Function::Add || function == Function::Sub)
        return function == Function::Add ? a + b : a - b;
    if (function == Function::Mul)
        return a * b;
    const Extent whole =
        Extent::byCases({a, b}, [&](auto both) { return combineInCase(function, both[0], both[1], real); });
    return whole.isKnown() ? whole : asFractions();
}

std::optional<Shape> broadcastExtents(const TensorInfo& info, const Dims& dims)
{
    const auto values = info.extents();
    const auto own = info.dims();
    if (!values || !own)
        return std::nullopt;
    return permuted(*values, kernels::broadcastTo(Tensor::of(*own, sequence(0, values->size())), dims).integers());
}

Signature Binary::signature() const
{
    if (function == Function::PRelu)
        return {"prelu", Category::Activation, "x slope"};
    return {names[static_cast<size_t>(function)], Category::Arithmetic, "a b"};
}

ElementType Binary::outputType(const Operands& in, size_t /*index*/) const
{
    if (function >= Function::And)
        return ElementType::Bool;
    if (!in.has(0) || !in.has(1))
        return ElementType::Unknown;
    return in[0].type != ElementType::Unknown || function == Function::Pow ? in[0].type : in[1].type;
}

Shape Binary::outputShape(const Operands& in) const
{
    if (function != Function::Pow)
        in.requireSameType(0, 2);
    return broadcast(in.shape(0), in.shape(1));
}

void Binary::axes(AxisMap& map, const Operands& /*in*/)
{
    map.linkBroadcast(0);
    map.linkBroadcast(1);
}

std::optional<Shape> Binary::elements(const Operands& in, const Dims& output) const
{
    const auto isGiven = [](const TensorInfo& info) { return info.elements || info.value.isPresent(); };
    if (!isGiven(in[0]) || !isGiven(in[1]))
        return std::nullopt;
    auto a = broadcastFractions(in[0], output);
    const auto b = broadcastFractions(in[1], output);
    if (!a || !b)
        return std::nullopt;
    for (size_t i = 0; i < a->size(); ++i)
        (*a)[i] = combine((*a)[i], (*b)[i], isFloat(in[0].type));
    return a;
}

Tensor Binary::apply(const Tensor& a, const Tensor& b) const
{
    const Dims dims = toDims(broadcast(toShape(a.dims()), toShape(b.dims()))).value();
    const bool integerToRealPower = !isFloat(a.type()) && isFloat(b.type());
    return kernels::withWorkingType(integerToRealPower ? ElementType::Float64 : a.type(), [&]<class T>(T) {
        const Tensor left = a.as<T>();
        const Tensor right = b.as<T>();
        Tensor result = Tensor::uninitialized(left.type(), dims);
        const RowKernel<T> kernel = kernelOf<T>(function);
        const T* x = left.read<T>().data();
        const T* y = right.read<T>().data();
        T* target = result.write<T>().data();
        kernels::forEachRow(
            dims, {kernels::broadcastStrides(a.dims(), dims.size()), kernels::broadcastStrides(b.dims(), dims.size())},
            [&](const kernels::Row& row) {
                kernel(x + row.start[0], y + row.start[1], target, row);
                target += row.length;
            });
        return result;
    });
}

} // namespace axiscope::ops
