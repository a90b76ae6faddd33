#include "core/ops/random.h"

#include "core/ops/rearrange.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

namespace axiscope::ops {
namespace {

/// With no more digits than the type has, so that rounding doesn't reach 1.
double drawFraction(std::mt19937_64& engine, ElementType type)
{
    using enum ElementType;
    const int digits = type == Float64 ? 53 : type == Float32 ? 24 : type == Float16 ? 11 : 8;
    return std::ldexp(static_cast<double>(engine() >> static_cast<unsigned>(64 - digits)), -digits);
}

/// By the method of Box and Muller.
double drawNormal(std::mt19937_64& engine)
{
    const double radius = std::sqrt(-2 * std::log(1 - drawFraction(engine, ElementType::Float64)));
    return radius * std::cos(2 * std::numbers::pi * drawFraction(engine, ElementType::Float64));
}

} // namespace

uint64_t mixedSeed(uint64_t first, uint64_t second)
{
    return std::mt19937_64(std::mt19937_64(first)() + second)();
}

void Random::attributes(AttributeFields& fields)
{
    fields("type", type);
    fields(isNormal ? "mean" : "low", parameters[0]);
    fields(isNormal ? "scale" : "high", parameters[1]);
    fields("seed", seed);
    fields("stream", stream);
}

MaybeShape Random::outputShape(const Operands& in) const
{
    if (!isFloat(type))
        fail("Random numbers must be reals, but their type is {}.", nameOf(type));
    const TensorInfo scalar{type, Shape()};
    return Expand::outputShape({{&scalar, &in[0]}});
}

Tensor Random::evaluate(const Evaluation& call) const
{
    // The standard fixes this engine's numbers, but not those of its distributions.
    std::mt19937_64 engine(
        mixedSeed(seed.empty() ? static_cast<uint64_t>(stream) : std::bit_cast<uint64_t>(seed.front()), draw));
    const auto [first, second] = parameters;
    Tensor result = Tensor::uninitialized(ElementType::Float64, call.dims());
    for (double& value : result.write<double>())
        value = first + (isNormal ? second * drawNormal(engine) : (second - first) * drawFraction(engine, type));
    return result;
}

} // namespace axiscope::ops
