// What graph.quant says of a tensor, as the quantize and dequantize nodes that every format has.
#include "core/formats/nnef/read/quantization.h"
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

} // namespace

void addQuantizationLowerings(LoweringTable& table)
{
    table.add(decodingType, [](NodeLowering& node, const Term& x) {
        const Term reals = decoded(node, x, ElementType::Float32);
        return node.attribute("shape") != nullptr ? reals.reshaped(node.required<Dims>("shape")) : reals;
    });
    table.add(roundingType, rounded);
}

} // namespace axiscope::nnef_format
