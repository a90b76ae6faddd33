// The entries of graph.quant, as the quantize and dequantize nodes of every format, and the operations that round.
#include "core/formats/nnef/read/quantization.h"
#include "core/builder/formulas.h"
#include "core/formats/nnef/lower/lowering.h"
#include "core/ir/low_bit_types.h"
#include "core/ops/quantize.h"

namespace axiscope::nnef_format {
namespace {

/// Quantizes reals to the type of the node's zero, or dequantizes to `real`.
Term recoded(NodeLowering& node, const Term& x, ElementType real, bool inverse)
{
    Term scale = node.term(1).cast(real);
    Term zero = node.term(2);
    const bool hasAxis = node.attribute("axis") != nullptr;
    // Parameters that differ along several axes are those of blocks of one element.
    if (!hasAxis) {
        scale = scale.withRank(x.rank()).expanded(x.dims());
        zero = zero.withRank(x.rank()).expanded(x.dims());
    }
    return x.then(ops::Quantize{inverse, inverse ? real : zero.type(), node.integer("axis", 0),
                                hasAxis ? node.integer("block", 0) : 1},
                  {scale, zero});
}

Term offsetOf(NodeLowering& node, const Term& x)
{
    return node.term(3).cast(x.type()).withRank(x.rank());
}

Term decoded(NodeLowering& node, const Term& stored, ElementType real)
{
    const Term steps = recoded(node, stored, real, true);
    return node.hasInput(3) ? steps + offsetOf(node, steps) : steps;
}

Term rounded(NodeLowering& node, const Term& x)
{
    const std::pair range(node.required<double>("lowest"), node.required<double>("highest"));
    if (!isFloat(x.type()))
        node.decline("a tensor that holds no reals");
    const Term stored = recoded(node, node.hasInput(3) ? x - offsetOf(node, x) : x, x.type(), false);
    const bool fillsType = limitsOf(stored.type()) == range;
    return decoded(node, fillsType ? stored : stored.clipped(range.first, range.second), x.type());
}

double levelsOf(const OperationCall& call)
{
    return nnef_format::levelsOf(static_cast<double>(call.integer("bits")));
}

Term quantizedBetween(const OperationCall& call, double steps)
{
    const Terms in = call.aligned(3);
    const Term range = in[2] - in[1];
    return roundedHalfUp((clampedFromAbove(in[0], in[1], in[2]) - in[1]) / range * steps) / steps * range + in[1];
}

/// These take a half upwards, which `quantize` doesn't, so they are formulas.
void addRoundingOperations(LoweringTable& table)
{
    table.add("linear_quantize", [](const OperationCall& call) { return quantizedBetween(call, levelsOf(call) - 1); });
    table.add("min_max_linear_quantize", [](const OperationCall& call) {
        return quantizedBetween(call, levelsOf(call) - (call.holds("signed") && call.holds("symmetric") ? 2 : 1));
    });
    table.add("zero_point_linear_quantize", [](const OperationCall& call) {
        const Terms in = call.aligned(3);
        const Term zero = in[1].cast(in[0].type());
        const double high = levelsOf(call) / (call.holds("signed") ? 2 : 1) - 1;
        const double low = call.holds("signed") ? -high - (call.holds("symmetric") ? 0 : 1) : 0;
        return (clampedFromAbove(roundedHalfUp(in[0] / in[2]) + zero, zero.like(low), zero.like(high)) - zero) * in[2];
    });
    table.add("logarithmic_quantize", [](const OperationCall& call) {
        const Terms in = call.aligned(2);
        const Term top = log2Of(in[1]).unary(ops::Unary::Function::Ceil);
        const Term exponent = roundedHalfUp(
            clampedFromAbove(log2Of(in[0].unary(ops::Unary::Function::Abs)), top + (1 - levelsOf(call)), top));
        return in[0].unary(ops::Unary::Function::Sign) * top.like(2).binary(ops::Binary::Function::Pow, exponent);
    });
}

} // namespace

void addQuantizationLowerings(LoweringTable& table)
{
    table.add(decodingType, [](NodeLowering& node, const Term& x) {
        const Term reals = decoded(node, x, ElementType::Float32);
        return node.attribute("shape") != nullptr ? reals.reshaped(node.required<Dims>("shape")) : reals;
    });
    table.add(roundingType, rounded);
    addRoundingOperations(table);
}

} // namespace axiscope::nnef_format
