#include "core/formats/nnef/read/quantization.h"

#include "core/ir/low_bit_types.h"
#include "core/ops/binary.h"
#include "core/ops/kernels/strided.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::nnef_format {
namespace {

/// A literal of graph.quant: a number, or nested arrays of them.
void collect(const SyntaxNode& literal, size_t depth, Dims& dims, std::vector<double>& values)
{
    if (literal.kind == SyntaxNode::Kind::Array) {
        if (dims.size() == depth)
            dims.push_back(std::ssize(literal.parts));
        for (const SyntaxNode& part : literal.parts)
            collect(part, depth + 1, dims, values);
        return;
    }
    const bool negated = literal.kind == SyntaxNode::Kind::Unary && literal.word == "-";
    const SyntaxNode& number = negated ? literal.parts[0] : literal;
    if (number.kind != SyntaxNode::Kind::Literal)
        fail("Its entry in graph.quant may hold only literals.");
    values.push_back(applyBuiltin("scalar", number.literal).get<double>() * (negated ? -1 : 1));
}

Tensor quantizationArgument(const SyntaxNode& entry, std::string_view name)
{
    const auto found = std::ranges::find(entry.parts, name, &SyntaxNode::label);
    if (found == entry.parts.end())
        fail("Its entry in graph.quant has no \"{}\".", name);
    Dims dims;
    std::vector<double> values;
    collect(*found, 0, dims, values);
    if (values.empty() || dims.size() > largestRank || elementCount(dims) != std::ssize(values))
        fail("The \"{}\" of its entry in graph.quant is no tensor.", name);
    return Tensor::of(dims, values);
}

/// Gives both one shape. NNEF broadcasts from the first axis on.
void broadcastTogether(Tensor& a, Tensor& b)
{
    const auto padded = [rank = std::max(a.rank(), b.rank())](Dims dims) {
        dims.resize(rank, 1);
        return dims;
    };
    const Dims dims = toDims(broadcast(toShape(padded(a.dims())), toShape(padded(b.dims())))).value();
    for (Tensor* tensor : {&a, &b})
        *tensor = kernels::broadcastTo(tensor->reshaped(padded(tensor->dims())), dims);
}

ElementType narrowestTypeFor(double lowest, double highest)
{
    using enum ElementType;
    for (const ElementType type : {UInt8, Int8, UInt16, Int16, UInt32, Int32}) {
        if (limitsOf(type).first <= lowest && highest <= limitsOf(type).second)
            return type;
    }
    return lowest < 0 ? Int64 : UInt64;
}

} // namespace

LinearQuantization LinearQuantization::of(const SyntaxNode& entry, bool isFromTract, std::optional<ElementType> stored)
{
    const bool hasZeroPoint = entry.word == "zero_point_linear_quantize";
    if (!hasZeroPoint && entry.word != "linear_quantize" && entry.word != "min_max_linear_quantize")
        fail("Its entry in graph.quant is {}, and Axiscope applies only linear ones.", quote(entry.word));
    const auto argument = std::bind_front(quantizationArgument, std::cref(entry));
    const auto holds = [&](std::string_view name) {
        return entry.word != "linear_quantize" && argument(name).reals().front() != 0;
    };
    const double levels = levelsOf(argument("bits").reals().front());
    LinearQuantization result;
    result.highest = levels / (holds("signed") ? 2 : 1) - 1;
    if (holds("signed"))
        result.lowest = -result.highest - (!isFromTract && holds("symmetric") ? 0 : 1);
    if (hasZeroPoint) {
        result.scale = argument("scale");
        result.zero = argument("zero_point");
    } else {
        using enum ops::Binary::Function;
        Tensor min = argument("min");
        Tensor max = argument("max");
        broadcastTogether(min, max);
        result.scale = ops::Binary{Div}.apply(ops::Binary{Sub}.apply(max, min),
                                              Tensor::scalar(ElementType::Float64, result.highest - result.lowest));
        result.zero = Tensor::scalar(ElementType::Float64, result.lowest);
        if (std::ranges::count(min.reals(), 0.0) < min.count())
            result.offset = min.cast(ElementType::Float32);
    }
    broadcastTogether(result.scale, result.zero);
    const Tensor zero = result.zero.cast(stored.value_or(narrowestTypeFor(result.lowest, result.highest)));
    if (zero.reals() != result.zero.reals())
        fail("The zero point of its entry in graph.quant is no {}.", nameOf(zero.type()));
    Dims dims = zero.dims();
    const auto along = std::ranges::find(dims, zero.count());
    if (zero.count() == 1 || along != dims.end()) {
        result.axis = along - dims.begin();
        dims = zero.count() == 1 ? Dims() : Dims{zero.count()};
    }
    result.scale = result.scale.cast(ElementType::Float32).reshaped(dims);
    result.zero = zero.reshaped(dims);
    return result;
}

double levelsOf(double bits)
{
    if (bits < 1 || bits > 64)
        fail("The number of bits must be between 1 and 64, but is {}.", bits);
    return std::exp2(bits);
}

} // namespace axiscope::nnef_format
