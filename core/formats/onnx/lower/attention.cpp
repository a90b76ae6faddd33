#include "core/composites/attention.h"

#include "core/builder/heads.h"
#include "core/composites/rotary_embedding.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/ops/gather.h"
#include "core/ops/rearrange.h"

namespace axiscope::onnx_format {
namespace {

/// An input of three or four axes as B×H×T×D. `heads` names the attribute that counts the heads.
Term withHeads(NodeLowering& node, const Term& x, std::string_view heads)
{
    if (!x || (x.rank() != 3 && x.rank() != 4))
        fail("The query, the key and the value must have three or four axes.");
    node.ignore({heads});
    return x.rank() == 4 ? x : splitHeads(x, node.required<int64_t>(heads));
}

int64_t queriesPerKey(const Term& query, const Term& key)
{
    const Extent& queries = query.shape()[1];
    const Extent& keys = key.shape()[1];
    if (queries.shown() == keys.shown() || keys == 1)
        return 1;
    const Extent ratio = keys == 0 ? keys : floorDiv(queries, keys).shown();
    if (ratio.isNumber())
        return ratio.number();
    throw Declined(Problem::Kind::Blocked, "The number of heads is not known.");
}

/// From opset 24 on, a mask hides the keys that it is too short for.
Term withAllKeys(const Term& mask, const Term& key)
{
    if (!mask || mask.rank() == 0 || mask.shape().back().isAtLeast(key.shape()[2]))
        return mask;
    const Term missing = (key.extent(2) - mask.extent(-1)).binary(ops::Binary::Function::Max, 0);
    return mask.then(ops::Pad(), {joined(mask.patch(), {mask.list({0}), missing}),
                                  isFloat(mask.type()) ? mask.like(-HUGE_VAL) : Term(), Dims{-1}});
}

void lowerScaledDotProduct(NodeLowering& node)
{
    const Term query = withHeads(node, node.term(0), "q_num_heads");
    Term key = withHeads(node, node.term(1), "kv_num_heads");
    Term value = withHeads(node, node.term(2), "kv_num_heads");
    const Term pastKey = node.term(4);
    if (node.hasInput(4) != node.hasInput(5))
        fail("A cache needs both past keys and past values.");
    if (pastKey) {
        key = concatenated({pastKey, key}, 2);
        value = concatenated({node.term(5), value}, 2);
    }
    // The softmax is never computed in fewer than 32 bits.
    node.ignore({"softmax_precision"});
    const Term wide = query.widened();
    const bool isCausal = node.flag("is_causal");
    composites::Attention op{.scale = node.real("scale", 0),
                             .causal = isCausal && !pastKey,
                             .groups = queriesPerKey(query, key),
                             .maskedScore = wide.type() == ElementType::Float64 ? std::numeric_limits<double>::lowest()
                                                                                : std::numeric_limits<float>::lowest(),
                             .softcap = std::max(node.real("softcap", 0), 0.0)};
    op.softcapLast = op.softcap > 0;
    if (op.scale == 0 && node.attribute("scale") != nullptr)
        node.decline("a scale of 0");

    Term visible = isCausal && pastKey ? causalMask(query.extent(2), key.extent(2), pastKey.extent(2)) : Term();
    if (node.hasInput(6))
        visible = combinedMasks(visible, paddingMask(key.extent(2), node.term(6)), 0);
    const Term mask = node.opset() >= 24 ? withAllKeys(node.term(3), key) : node.term(3);
    Terms in{wide, key.cast(wide.type()), value.cast(wide.type()), mask ? mask : visible};
    if (mask && visible)
        in.push_back(visible);

    const int64_t mode = node.integer("qk_matmul_output_mode", 0);
    if (mode < 0 || mode > 3)
        fail("qk_matmul_output_mode is {}, but must be from 0 to 3.", mode);
    const bool givesScores = node.outputCount() > 3;
    const Terms results = outputsOf(node, op, {in.begin(), in.end()}, givesScores && mode == 3 ? 2 : 1);
    const Term result = results[0].cast(query.type());
    (node.rank(0) == 3 ? joinHeads(result) : result).give();
    key.give(1);
    value.give(2);
    if (!givesScores)
        return;
    // The modes stop after the product, the masks, the cap and the softmax.
    op.maskedScore = -HUGE_VAL;
    op.causal = op.causal && mode > 0;
    op.softcap = mode > 1 ? op.softcap : 0;
    in.resize(mode > 0 ? in.size() : 3);
    (mode == 3 ? results[1] : op.scores(in)).cast(query.type()).give(3);
}

Term lowerRotaryEmbedding(NodeLowering& node, const Term& x, const Term& cos, const Term& sin, const Term& positions)
{
    if (x.rank() != 3 && x.rank() != 4)
        fail("The input must have three or four axes.");
    const bool stepsFirst = x.rank() == 3;
    const int64_t count = node.integer("num_heads", 0);
    const Term heads = stepsFirst ? splitHeads(x, count, true) : x;
    const int64_t stated = node.integer("rotary_embedding_dim", 0);
    const Extent turned = stated != 0 ? stated : heads.shape().back();
    const auto angles = [&](const Term& cache) {
        if (!cache || cache.rank() != (positions ? 2 : 3))
            fail("The cosines and the sines must have two axes with positions, and three without.");
        if (turned.differsFrom(cache.shape().back() * 2))
            fail("{} channels are turned, but there are angles for {} pairs.", turned.toString(),
                 cache.shape().back().toString());
        return (positions ? cache.gathered(0, positions) : cache).unsqueezed({stepsFirst ? -2 : -3});
    };
    const composites::RotaryEmbedding op{.interleaved = node.flag("interleaved")};
    const Term y = heads.then(op, {angles(cos), angles(sin)});
    return stepsFirst ? joinHeads(y, true) : y;
}

Term lowerTensorScatter(NodeLowering& node, const Term& cache, const Term& update, const Term& starts)
{
    constexpr auto modes = std::to_array<std::string_view>({"linear", "circular"});
    const bool isCircular = node.choice("mode", 0, modes) == 1;
    const size_t axis = axisPosition(node.integer("axis", -2), cache.rank());
    if (axis == 0)
        fail("The axis of the sequence must not be that of the batch.");
    if (!update || update.rank() != cache.rank())
        fail("The update must have as many axes as the cache.");
    for (size_t i = 0; i < cache.rank(); ++i) {
        if (i != axis)
            unify(cache.shape()[i], update.shape()[i], "extents of the cache and the update");
    }
    const auto along = static_cast<int64_t>(axis);
    Term places = positionsAlong(update, along).withRank(cache.rank() - axis);
    if (starts)
        places = places + starts.cast(places.type()).withRank(cache.rank());
    if (isCircular)
        places = places.binary(ops::Binary::Function::Mod, cache.extent(along));
    return cache.then(ops::Scatter{.axis = along}, {expandedLike(places, update), update});
}

} // namespace

void addAttentionLowerings(LoweringTable& table)
{
    table.add("Attention", lowerScaledDotProduct);
    table.add("RotaryEmbedding", lowerRotaryEmbedding);
    table.add("TensorScatter", lowerTensorScatter);
}

} // namespace axiscope::onnx_format
