#include "core/ops/unary.h"

#include "core/ops/binary.h"
#include "core/ops/kernels/strided.h"

#include <cmath>
#include <numbers>

namespace axiscope::ops {
namespace {

using Function = Unary::Function;

template <class T, class Formula>
Tensor mapValues(const Tensor& input, const Formula& formula)
{
    const Tensor source = input.as<T>();
    Tensor result = Tensor::uninitialized(source.type(), source.dims());
    std::ranges::transform(source.read<T>(), result.write<T>().begin(),
                           [&](T x) { return static_cast<T>(formula(x)); });
    return result;
}

template <class T>
T sigmoid(T x)
{
    return 1 / (1 + std::exp(-x));
}

template <class T>
T softplus(T x)
{
    return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
}

/// The functions up to `Round`, which keep whole numbers whole.
template <class T>
Tensor applyExact(Function function, const Tensor& input)
{
    const auto each = [&](const auto& formula) { return mapValues<T>(input, formula); };
    switch (function) {
    case Function::Abs:
        return each([](T x) { return x > 0 ? x : 0 - x; });
    case Function::Neg:
        return each([](T x) { return -x; });
    case Function::Sign:
        return each([](T x) { return x > 0 ? T{1} : (x <= 0 && x != 0 ? static_cast<T>(-1) : x); });
    case Function::Relu:
        return each([](T x) { return std::max<T>(x, 0); });
    case Function::Not:
        return each([](T x) { return x == 0; });
    default:
        break;
    }
    if constexpr (std::is_integral_v<T>) {
        return function == Function::BitNot ? each([](T x) { return ~x; }) : input;
    } else {
        if (function == Function::BitNot)
            fail("Bits can only be flipped in integers.");
        if (function == Function::Round)
            return each([](T x) { return std::nearbyint(x); });
        return each([&](T x) { return function == Function::Ceil ? std::ceil(x) : std::floor(x); });
    }
}

template <class T>
Tensor applyReal(const Unary& op, const Tensor& input)
{
    const auto each = [&](const auto& formula) { return mapValues<T>(input, formula); };
    const auto library = [&](T (*function)(T)) { return each(function); };
    const auto alpha = static_cast<T>(op.alpha);
    const auto beta = static_cast<T>(op.beta);
    // clang-format off
    switch (op.function) {
    case Function::IsNaN: return each([](T x) { return std::isnan(x); });
    case Function::IsInf: return each([](T x) { return std::isinf(x); });
    case Function::Exp: return library(std::exp);
    case Function::Expm1: return library(std::expm1);
    case Function::Log: return library(std::log);
    case Function::Log1p: return library(std::log1p);
    case Function::Sqrt: return library(std::sqrt);
    case Function::Reciprocal: return each([](T x) { return 1 / x; });
    case Function::Erf: return library(std::erf);
    case Function::Erfc: return library(std::erfc);
    case Function::Sin: return library(std::sin);
    case Function::Cos: return library(std::cos);
    case Function::Tan: return library(std::tan);
    case Function::Asin: return library(std::asin);
    case Function::Acos: return library(std::acos);
    case Function::Atan: return library(std::atan);
    case Function::Sinh: return library(std::sinh);
    case Function::Cosh: return library(std::cosh);
    case Function::Asinh: return library(std::asinh);
    case Function::Acosh: return library(std::acosh);
    case Function::Atanh: return library(std::atanh);
    case Function::Tanh: return library(std::tanh);
    case Function::Sigmoid: return library(sigmoid<T>);
    case Function::Softplus: return library(softplus<T>);
    case Function::Softsign: return each([](T x) { return x / (1 + std::abs(x)); });
    case Function::HardSwish: return each([](T x) { return x * std::clamp<T>(x / 6 + T{0.5}, 0, 1); });
    case Function::Mish: return each([](T x) { return x * std::tanh(softplus(x)); });
    case Function::Gelu: return each([](T x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<T>); });
    case Function::GeluTanh:
        return each([](T x) { return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))); });
    case Function::LeakyRelu: return each([&](T x) { return x < 0 ? alpha * x : x; });
    case Function::ThresholdedRelu: return each([&](T x) { return x > alpha ? x : 0; });
    case Function::Elu: return each([&](T x) { return x < 0 ? alpha * std::expm1(x) : x; });
    case Function::Celu: return each([&](T x) { return x < 0 ? alpha * std::expm1(x / alpha) : x; });
    case Function::Swish: return each([&](T x) { return x * sigmoid(alpha * x); });
    case Function::Selu: return each([&](T x) { return beta * (x < 0 ? alpha * std::expm1(x) : x); });
    case Function::HardSigmoid: return each([&](T x) { return std::clamp<T>(alpha * x + beta, 0, 1); });
    case Function::Affine: return each([&](T x) { return alpha * x + beta; });
    case Function::ScaledTanh: return each([&](T x) { return alpha * std::tanh(beta * x); });
    default: return applyExact<T>(op.function, input);
    }
    // clang-format on
}

} // namespace

Signature Unary::signature() const
{
    const bool activates = function == Function::Relu || function >= Function::Tanh;
    return {names[static_cast<size_t>(function)], activates ? Category::Activation : Category::Arithmetic, "x"};
}

void Unary::attributes(AttributeFields& fields)
{
    if (function >= Function::LeakyRelu)
        fields("alpha", alpha);
    if (function >= Function::Selu)
        fields("beta", beta);
}

ElementType Unary::outputType(const Operands& in, size_t /*index*/) const
{
    if (function == Function::IsNaN || function == Function::IsInf)
        return ElementType::Bool;
    return in.has(0) ? in[0].type : ElementType::Unknown;
}

std::optional<Shape> Unary::elements(const Operands& in, const Dims& /*output*/) const
{
    if (!in[0].elements)
        return std::nullopt;
    Shape values = *in[0].elements;
    for (Extent& value : values) {
        if (function == Function::Neg)
            value = Binary{Binary::Function::Sub}.combine(0, value, isFloat(in[0].type));
        else if (function == Function::Abs)
            value = maximum(value, 0 - value);
        else if (function == Function::Relu)
            value = maximum(value, 0);
        else if (function == Function::Not)
            value = Binary{Binary::Function::Equal}.combine(value, 0);
        else if (function == Function::Floor)
            value = value.fraction().roundedDown();
        else if (function == Function::Ceil)
            value = value.fraction().roundedUp();
        else if (function == Function::Round)
            value = value.isKnown() ? value : Extent();
        else
            return std::nullopt;
    }
    return values;
}

Tensor Unary::apply(const Tensor& input) const
{
    if (function <= Function::Round)
        return kernels::withWorkingType(input.type(), [&]<class T>(T) { return applyExact<T>(function, input); });
    return kernels::withRealType(input.type(), [&]<class T>(T) { return applyReal<T>(*this, input); });
}

} // namespace axiscope::ops
