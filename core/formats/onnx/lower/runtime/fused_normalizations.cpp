#include "core/formats/onnx/lower/runtime/parts.h"
#include "core/formats/onnx/lower/runtime/runtime.h"
#include "core/ops/normalization.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"

namespace axiscope::onnx_format {
namespace {

constexpr float transformerEpsilon = 1e-12F;

/// The scale and the shift take the type of `x`.
Terms layerNormOutputs(const ops::LayerNorm& op, const Term& x, const Term& scale, const Term& shift, size_t count)
{
    const Term factor = scale.cast(x.type());
    return outputsOf(x.patch(), op, {x, factor, shift ? shift.cast(x.type()) : Term()}, count);
}

/// The optimizer merges the casts around it, so the result has the scale's type rather than the input's.
void lowerSimplifiedLayerNorm(NodeLowering& node)
{
    const ops::LayerNorm op{false, node.integer("axis", -1), node.real("epsilon", 1e-5F)};
    const Term x = node.type(0) == node.type(1) ? node.term(0) : node.term(0).widened();
    const Terms results = layerNormOutputs(op, x, node.term(1), {}, node.outputCount() > 1 ? 3 : 1);
    results[0].cast(node.type(1)).give();
    if (results.size() > 1)
        results[2].give(1);
}

void lowerSkipLayerNorm(NodeLowering& node, bool centred)
{
    const Term sum = plusOptional(plusOptional(node.term(0).widened(), node.term(1)), node.term(centred ? 4 : 3));
    const bool hasStatistics = node.node().output(1) != VariableId::None || node.node().output(2) != VariableId::None;
    const Terms results = layerNormOutputs({centred, -1, node.real("epsilon", transformerEpsilon)}, sum, node.term(2),
                                           centred ? node.term(3) : Term(), hasStatistics ? 3 : 1);
    results[0].cast(node.type(0)).give();
    for (size_t i = 1; i < results.size(); ++i)
        results[i].give(i);
    if (node.outputCount() > 3)
        sum.cast(node.type(0)).give(3);
}

/// Serves SkipGroupNorm too, whose further inputs are added first.
void lowerRuntimeGroupNorm(NodeLowering& node)
{
    requireAxes(node.term(0), 4, "X");
    const bool channelsLast = node.flag("channels_last", true);
    // The bias is C, and the skip may be N×C.
    const auto spread = [&](const Term& addend) {
        if (!addend || addend.rank() > 2)
            return addend;
        return addend.unsqueezed(channelsLast ? Dims{-3, -2} : Dims{-2, -1});
    };
    const Term skipped = plusOptional(node.term(0).widened(), spread(node.term(3)));
    const Term sum = plusOptional(skipped, spread(node.term(4)));
    const Term x = channelsLast ? sum.transposed({0, 3, 1, 2}) : sum;
    const Term scale = node.term(1).cast(x.type());
    Term y = x.then(ops::GroupNorm{positiveCount(node, "groups"), node.real("epsilon", 1e-5F)},
                    {scale, node.term(2).cast(x.type())});
    const auto activation = node.required<int64_t>("activation");
    if (activation != 0 && activation != 1)
        node.decline(fmt::format("the activation {}", activation));
    if (activation == 1)
        y = y.unary(ops::Unary::Function::Swish, 1);
    (channelsLast ? y.transposed({0, 2, 3, 1}) : y).cast(node.type(0)).give();
    if (node.outputCount() > 1)
        sum.cast(node.type(0)).give(1);
}

/// How many tokens of each sequence are not padding. Without a mask, onnxruntime gives zeros.
Term tokenCounts(const Term& ids, const Term& mask)
{
    if (!mask)
        return Term::constant(ids.patch(), Tensor::scalar(ElementType::Int32, 0)).then(ops::Expand(), {ids.extent(0)});
    return mask.binary(ops::Binary::Function::Equal, 1)
        .cast(ElementType::Int32)
        .reduced(ops::Reduce::Function::Sum, {1}, false);
}

} // namespace

void lowerEmbedLayerNorm(NodeLowering& node, Terms in)
{
    in.resize(9);
    const Term& ids = in[0];
    requireAxes(ids, 2, "input_ids");
    requireAxes(in[5], 1, "gamma");
    const auto embedded = [](const Term& table, std::string_view role, const Term& indices) {
        requireAxes(table, 2, role);
        return table.gathered(0, indices).widened();
    };
    const Term words = embedded(in[2], "word_embedding", ids);
    Term sum = words + embedded(in[3], "position_embedding", in[8] ? in[8] : positionsAlong(ids, 1));
    if (in[1])
        sum = sum + embedded(in[4], "segment_embedding", in[1]);
    const ops::LayerNorm op{true, -1, node.real("epsilon", transformerEpsilon)};
    layerNormOutputs(op, sum, in[5], in[6], 1)[0].cast(in[2].type()).give();
    // It only says whether the second output is wanted.
    node.ignore({"mask_index_type"});
    if (node.node().output(1) != VariableId::None)
        tokenCounts(ids, in[7]).give(1);
    if (node.outputCount() > 2)
        sum.cast(in[2].type()).give(2);
}

void addFusedNormalizationLowerings(LoweringTable& table)
{
    table.add("SimplifiedLayerNormalization", 2, lowerSimplifiedLayerNorm);
    addContributed(table, "SkipLayerNormalization", {0, 1, 2},
                   [](NodeLowering& node) { lowerSkipLayerNorm(node, true); });
    addContributed(table, "SkipSimplifiedLayerNormalization", {0, 1, 2},
                   [](NodeLowering& node) { lowerSkipLayerNorm(node, false); });
    addContributed(table, "EmbedLayerNormalization", {0, 2, 3, 5, 6},
                   [](NodeLowering& node) { lowerEmbedLayerNorm(node, node.terms()); });
    addContributed(table, "GroupNorm", {0, 1, 2}, lowerRuntimeGroupNorm);
    addContributed(table, "SkipGroupNorm", {0, 1, 2, 3}, lowerRuntimeGroupNorm);
}

} // namespace axiscope::onnx_format
