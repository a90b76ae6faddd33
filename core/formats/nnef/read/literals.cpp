#include "core/formats/nnef/read/literals.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::nnef_format {
namespace {

Tensor literalsAs(ElementType type, const Value::Items& items)
{
    Dims integers;
    std::vector<double> reals;
    for (const Value& item : items) {
        if (isFloat(type))
            reals.push_back(applyBuiltin("scalar", item).get<double>());
        else
            integers.push_back(type == ElementType::Bool ? (item.get<bool>() ? 1 : 0) : item.get<int64_t>());
    }
    return (isFloat(type) ? Tensor::of({std::ssize(reals)}, reals) : Tensor::list(integers)).cast(type);
}

} // namespace

Tensor constantOf(ElementType type, const Dims& shape, const Value& value)
{
    const Tensor given = literalsAs(type, value.items());
    if (given.count() == elementCount(shape))
        return given.reshaped(shape);
    if (given.count() != 1)
        fail("The shape {} needs 1 value or {}, but {} are given.", toString(shape), elementCount(shape),
             given.count());
    return Tensor::derived(type, shape, [=] { return kernels::broadcastTo(given.reshaped({}), shape); });
}

bool holdsTensor(const Value& value)
{
    return value.isArray() || value.isTuple() ? std::ranges::any_of(value.items(), holdsTensor) : value.isTensor();
}

Tensor literalOf(const Value& value)
{
    Dims dims;
    for (Value::Items level{value}; !level.empty() && level.front().isArray();) {
        dims.push_back(std::ssize(level.front().items()));
        for (const Value& row : std::exchange(level, {})) {
            if (!row.isArray() || std::ssize(row.items()) != dims.back())
                fail("The arrays within a tensor must be equally long.");
            level.insert(level.end(), row.items().begin(), row.items().end());
        }
    }
    const Value::Items leaves = value.leaves();
    if (value.isTuple() || value.as<std::string>() != nullptr || std::ssize(leaves) != elementCount(dims))
        fail("Expected a tensor, but found {}.", value.kind());
    const auto holds = [&]<class T>(const T&) {
        return std::ranges::any_of(leaves, [](const Value& leaf) { return leaf.as<T>() != nullptr; });
    };
    if (holds(std::string()))
        fail("Expected a tensor, but found strings.");
    return literalsAs(holds(0.0) ? ElementType::Float32 : (holds(false) ? ElementType::Bool : ElementType::Int64),
                      leaves)
        .reshaped(dims);
}

AttributeValue described(const Value& value)
{
    const Value::Items leaves = value.leaves();
    const auto allAre = [&]<class T>(T) {
        return std::ranges::all_of(leaves, [](const Value& leaf) { return leaf.as<T>() != nullptr; });
    };
    if (value.isArray() && allAre(int64_t{}))
        return literalsAs(ElementType::Int64, leaves).integers();
    if (const auto* whole = value.as<int64_t>())
        return *whole;
    if (const auto* real = value.as<double>())
        return *real;
    if (value.isArray() && allAre(0.0))
        return literalsAs(ElementType::Float64, leaves).reals();
    return value.as<std::string>() != nullptr ? value.get<std::string>() : value.spelled();
}

} // namespace axiscope::nnef_format
