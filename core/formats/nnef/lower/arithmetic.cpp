#include "core/formats/nnef/lower/lowering.h"
#include "core/formats/nnef/read/signatures.h"
#include "core/formats/nnef/spellings.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"

#include <cmath>
#include <numbers>

namespace axiscope::nnef_format {
namespace {

using Unary = ops::Unary::Function;
using Binary = ops::Binary::Function;
using Reduce = ops::Reduce::Function;

void addElementwise(LoweringTable& table)
{
    for (const auto& spelling : unarySpellings)
        table.add(spelling.first, [spelling](const OperationCall& call) { return call[0].unary(spelling.second); });
    for (const auto& spelling : binarySpellings)
        table.add(spelling.first, [spelling](const OperationCall& call) { return call.binary(spelling.second); });
    table.add("ne", [](const OperationCall& call) { return call.binary(Binary::Equal).unary(Unary::Not); });
    table.add("select", [](const OperationCall& call) {
        const Terms in = call.aligned(3);
        return in[0].choose(in[1], in[2]);
    });
    table.add("clamp", [](const OperationCall& call) {
        const Terms in = call.aligned(3);
        return clampedFromAbove(in[0], in[1], in[2]);
    });
    table.add("add_n", [](const OperationCall& call) { return sumOf(call.aligned(call.node().terms().size())); });
    table.add("cast", [](const OperationCall& call) {
        return call[0].cast(elementTypeNamed(call.node().required<std::string>("type")));
    });
    table.add("round", [](const OperationCall& call) { return roundedHalfUp(call[0]); });
    table.add("log2", [](const OperationCall& call) { return log2Of(call[0]); });
    table.add("sqr square", [](const OperationCall& call) { return squared(call[0]); });
    table.add("rsqr", [](const OperationCall& call) { return squared(call[0]).unary(Unary::Reciprocal); });
    table.add("rsqrt", [](const OperationCall& call) { return reciprocalRoot(call[0]); });
    table.add("softabs",
              [](const OperationCall& call) { return (squared(call[0]) + call.real("epsilon")).unary(Unary::Sqrt); });
    table.add("leaky_relu",
              [](const OperationCall& call) { return call[0].unary(Unary::LeakyRelu, call.real("alpha")); });
    table.add("elu", [](const OperationCall& call) { return call[0].unary(Unary::Elu, call.real("alpha")); });
    table.add("selu", [](const OperationCall& call) {
        return call[0].unary(Unary::Selu, call.real("alpha"), call.real("lambda"));
    });
    table.add("silu", [](const OperationCall& call) { return call[0].unary(Unary::Swish, 1); });
    table.add("gelu", [](const OperationCall& call) {
        call.node().explain("NNEF defines it as x times the sigmoid of 1.702 x");
        return call[0].unary(Unary::Swish, 1.702);
    });
}

/// Over several axes, the index counts their cells in row-major sequence.
Term lowerArgReduce(const OperationCall& call, bool largest)
{
    Dims axes = call.integers("axes");
    if (axes.size() == 1)
        return call[0].then(ops::ArgExtreme{largest, axes[0]});
    const Dims dims = call[0].dims();
    Dims from = sequence(0, dims.size());
    Dims result = dims;
    const std::vector<size_t> positions = axisPositions(axes, dims.size());
    for (const size_t position : positions)
        result[position] = 1;
    std::ranges::stable_partition(from, [&](int64_t axis) { return std::ranges::count(positions, axis) == 0; });
    return call[0]
        .transposed(from)
        .reshaped({elementCount(result), elementCount(permuted(dims, {positions.begin(), positions.end()}))})
        .then(ops::ArgExtreme{largest, 1})
        .reshaped(result);
}

Term lowerSoftmax(const OperationCall& call)
{
    const Dims axes = call.integers("axes");
    if (axes.size() == 1)
        return call[0].then(ops::Softmax{false, axes[0]});
    const Term powers = (call[0] - call[0].reduced(Reduce::Max, axes)).unary(Unary::Exp);
    return powers / powers.reduced(Reduce::Sum, axes);
}

void addReductions(LoweringTable& table)
{
    for (const auto& entry :
         {std::pair("max_reduce", Reduce::Max), {"min_reduce", Reduce::Min}, {"mean_reduce", Reduce::Mean}})
        table.add(entry.first,
                  [entry](const OperationCall& call) { return call[0].reduced(entry.second, call.integers("axes")); });
    table.add("any_reduce", [](const OperationCall& call) { return anyAlong(call[0], call.integers("axes"), true); });
    table.add("all_reduce", [](const OperationCall& call) { return allAlong(call[0], call.integers("axes"), true); });
    table.add("sum_reduce", [](const OperationCall& call) {
        return call[0].reduced(call.holds("normalize") ? Reduce::Mean : Reduce::Sum, call.integers("axes"));
    });
    table.add("argmax_reduce", [](const OperationCall& call) { return lowerArgReduce(call, true); });
    table.add("argmin_reduce", [](const OperationCall& call) { return lowerArgReduce(call, false); });
    table.add("softmax tract_core_softmax", lowerSoftmax);
    table.add("moments", [](const OperationCall& call) {
        const Term mean = call[0].reduced(Reduce::Mean, call.integers("axes"));
        mean.give(0);
        squared(call[0] - mean).reduced(Reduce::Mean, call.integers("axes")).give(1);
    });
    table.add("l1_normalization", [](const OperationCall& call) {
        return normalized(call, call[0], call[0].unary(Unary::Abs).reduced(Reduce::Sum, call.integers("axes")));
    });
    table.add("l2_normalization", [](const OperationCall& call) {
        return normalized(call, call[0],
                          squared(call[0]).reduced(Reduce::Sum, call.integers("axes")).unary(Unary::Sqrt));
    });
}

/// From the shape 1×C, with any number of ones after it, or from a single value.
Term perChannel(const Term& values, int64_t channels)
{
    const Dims dims = values.dims();
    if (elementCount(dims) == 1 && (dims.size() < 2 || channels > 1))
        return values.reshaped({1}).expanded({channels});
    // tract takes the channels from any axis.
    Dims others = sequence(0, dims.size());
    const auto longest = std::ranges::max_element(dims);
    std::erase(others, dims.size() == 1 || *longest == channels ? longest - dims.begin() : 1);
    return values.squeezed(others);
}

Term lowerBatchNormalization(const OperationCall& call)
{
    const Shape shape = call[0].shape();
    const int64_t channels = shape.size() >= 2 ? numberOf(shape[1]) : 0;
    const auto isPerChannel = [&](int64_t index) {
        const Dims given = call[index].dims();
        return shape.size() >= 2 && (elementCount(given) == 1 ||
                                     (given.size() >= 2 && given[1] == channels && elementCount(given) == channels));
    };
    if (std::ranges::all_of(sequence(1, 5), isPerChannel)) {
        std::vector<axiscope::Operand> statistics;
        for (const size_t index : {4, 3, 1, 2})
            statistics.emplace_back(perChannel(call[index], channels));
        return call[0].then(ops::BatchNorm{1, call.real("epsilon")}, statistics);
    }
    const Terms in = call.aligned(5);
    return in[4] * (in[0] - in[1]) / (in[2] + call.real("epsilon")).unary(Unary::Sqrt) + in[3];
}

Term lowerLinear(const OperationCall& call)
{
    const ops::MatMul product{false, true};
    const Dims filter = call[1].dims();
    if (!call.node().hasInput(2))
        return call[0].then(product, {call[1]});
    if (filter.size() == 2 && call[0].rank() == 2 &&
        (call[2].info().count() == 1 || call[2].dims() == Dims{1, filter[0]}))
        return call[0].then(product, {call[1], biasOf(call, 2, filter[0])});
    const Term result = call[0].then(product, {call[1]});
    return result + call[2].withRank(result.rank());
}

Term lowerMatMul(const OperationCall& call)
{
    const size_t rank = std::max<size_t>({call[0].rank(), call[1].rank(), 2});
    return call[0].withRank(rank).then(ops::MatMul{call.holds("transposeA"), call.holds("transposeB")},
                                       {call[1].withRank(rank)});
}

} // namespace

Term biasOf(const OperationCall& call, size_t index, int64_t channels)
{
    if (!call.node().hasInput(index))
        return {};
    const Term bias = call[index];
    if (const Tensor& known = bias.info().value; known.isPresent() && known.rank() == 0 && known.reals()[0] == 0)
        return {};
    return perChannel(bias, channels);
}

Term log2Of(const Term& x)
{
    return x.unary(Unary::Log) / std::numbers::ln2;
}

Term normalized(const OperationCall& call, const Term& x, const Term& scale)
{
    return x / (scale + call.real("bias")).binary(Binary::Max, call.real("epsilon"));
}

void addArithmeticLowerings(LoweringTable& table)
{
    addElementwise(table);
    addReductions(table);
    table.add("batch_normalization", lowerBatchNormalization);
    table.add("linear", lowerLinear);
    table.add("matmul", lowerMatMul);
}

} // namespace axiscope::nnef_format
