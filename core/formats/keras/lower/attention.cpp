#include "core/composites/attention.h"
#include "core/formats/keras/lower/lowerings.h"
#include "core/formats/keras/lower/quantized.h"
#include "core/ops/matmul.h"

#include <cmath>

namespace axiscope::keras_format {
namespace {

/// The inputs of an attention layer. The value stands in for a key that is left out.
struct AttentionInputs {
    Term query;
    Term value;
    Term key;

    explicit AttentionInputs(LayerLowering& layer)
        : query(layer.input(0).cast(layer.computeType())),
          value(layer.input(1).cast(layer.computeType())),
          key(layer.inputs().size() > 2 ? layer.input(2).cast(layer.computeType()) : value)
    {
    }
};

/// For each step of the query and each of the key, how many steps the key is ahead, as 1×T×S.
Term stepsAhead(const Term& query, const Term& key)
{
    const Term ofKey = positionsAlong(key, 1).unsqueezed({0, 1});
    return ofKey - positionsAlong(query, 1).unsqueezed({0, 2});
}

bool isCausal(LayerLowering& layer)
{
    // Early versions had it as a setting.
    return layer.flag("use_causal_mask", layer.flag("causal"));
}

/// Which keys each query may see, with axes for the batch, the queries and the keys. Absent if it sees all.
Term visibility(LayerLowering& layer, const AttentionInputs& in, bool includesCausality)
{
    Terms masks{layer.mask(0, {-1}), layer.mask(1, {-2}), layer.mask(2, {-2})};
    if (includesCausality && isCausal(layer))
        masks.push_back(stepsAhead(in.query, in.value).binary(Arithmetic::LessEqual, 0));
    if (layer.has("sliding_window")) {
        const Term distance = stepsAhead(in.query, in.value).unary(Function::Abs);
        masks.push_back(distance.binary(Arithmetic::Less, static_cast<double>(layer.count("sliding_window"))));
    }
    Term all;
    for (const Term& mask : masks)
        all = combined(Arithmetic::And, all, mask);
    // Older releases leave the numbers of a mask that stands alone as they are.
    const Term stated = layer.tensor("attention_mask");
    const bool casts = stated && (all || layer.version().hasDotProductAttention());
    return combined(Arithmetic::And, all, casts ? stated.cast(ElementType::Bool) : stated);
}

/// Adds the axes that the mask lacks before those of the `attended` axes of the queries and the keys.
Term fittedToScores(const Term& mask, size_t scoresRank, size_t attended)
{
    if (!mask || mask.rank() >= scoresRank)
        return mask;
    const size_t first = axisPosition(-2 * static_cast<int64_t>(attended) - 1, mask.rank() + 1);
    return mask.unsqueezed(sequence(first, first + scoresRank - mask.rank()));
}

/// Multiplies the last `summed` axes of `x` by the kernel of one part of the layer, which gives it the axes `made`.
Term projected(LayerLowering& layer, const Term& x, const std::string& part, size_t summed, const Shape& made)
{
    if (x.rank() <= summed)
        fail("The {} has too few axes.", part);
    const size_t kept = x.rank() - summed;
    Shape shape = permuted(x.shape(), sequence(kept, x.rank()));
    shape.insert(shape.end(), made.begin(), made.end());
    const Term kernel = kernelOf(layer, part + "/kernel", shape, sequence(0, summed));
    const int64_t width = fixedExtent(product(made));
    const Dims flat{elementCount(kernel.dims()) / std::max<int64_t>(width, 1), width};
    const Tensor& values = kernel.info().value;
    const Term matrix =
        values.isPresent() ? layer.derivedWeight(part + "/kernel", values.reshaped(flat)) : kernel.reshaped(flat);
    Term bias = layer.bias(made, "", part + "/");
    bias = bias ? layer.derivedWeight(part + "/bias", bias.info().value.reshaped({width})) : bias;
    const Term y = roundedFor(layer, part + "/kernel", x, sequence(kept, x.rank()))
                       .merged(static_cast<int64_t>(kept), std::ssize(x.shape()))
                       .then(ops::MatMul(), {matrix, bias});
    Dims target = fixedDims(made);
    target.insert(target.begin(), kept, 0);
    return made.size() == 1 ? y : y.reshaped(target);
}

/// Attention along the axis before the heads, which is the usual one. Gives the result, and the weights if asked.
Terms attendedAlongSteps(LayerLowering& layer, const AttentionInputs& in, const AttentionInputs& heads, int64_t groups)
{
    const KerasVersion& version = layer.version();
    const bool givesWeights = layer.flag("return_attention_scores");
    const bool isSequence = in.query.rank() == 3;
    // A query that sees no key gets the mean of all values, unless it goes through a Softmax layer that masks its
    // result.
    const bool callsFunction =
        version.hasDotProductAttention() && isSequence && !givesWeights && layer.real("dropout", 0) <= 0;
    const bool givesZeros = !callsFunction && version.softmaxMasksResult();
    const bool addsMask = !callsFunction && !givesZeros;
    const double low = maskedScore(version, layer.computeType());
    const composites::Attention op{.causal = isSequence && !addsMask && isCausal(layer),
                                   .groups = groups,
                                   .stepsFirst = true,
                                   .maskedScore = givesZeros ? -HUGE_VAL : low};
    const Term mask = fittedToScores(visibility(layer, in, !op.causal), heads.query.rank(), 1);
    return outputsOf(
        layer.node(), op,
        {heads.query, heads.key, heads.value, addsMask ? scorePenalty(mask, layer.computeType(), low) : mask},
        givesWeights ? 2 : 1);
}

/// Attention along any axes, such as both of an image. Gives the result and the weights.
Terms attendedAlong(LayerLowering& layer, const AttentionInputs& in, const AttentionInputs& heads,
                    const std::vector<size_t>& axes)
{
    // The einsum letters of the query, the key and the scores. The key has capitals for the attended axes.
    std::string query;
    std::string key;
    std::string scores;
    for (size_t axis = 0; axis < heads.query.rank(); ++axis) {
        const bool isAttended = std::ranges::count(axes, axis) > 0;
        query += static_cast<char>('a' + axis);
        key += static_cast<char>((isAttended ? 'A' : 'a') + axis);
        if (!isAttended && axis + 1 < heads.query.rank())
            scores += query.back();
    }
    for (const std::string* letters : {&query, &key}) {
        for (const size_t axis : axes)
            scores += (*letters)[axis];
    }
    const Term scaled = heads.query * (1 / std::sqrt(static_cast<double>(fixedExtent(heads.query.shape().back()))));
    const Term products = scaled.then(ops::Einsum{query + "," + key + "->" + scores}, {heads.key});
    const Term mask = fittedToScores(visibility(layer, in, true), scores.size(), axes.size());
    const Term weights =
        maskedSoftmax(layer.version(), products, mask, sequence(scores.size() - axes.size(), scores.size()));
    return {weights.then(ops::Einsum{scores + "," + key + "->" + query}, {heads.value}), weights};
}

void lowerMultiHead(LayerLowering& layer)
{
    constexpr size_t mostAxes = 16;
    const bool isGrouped = layer.type() != "MultiHeadAttention";
    const AttentionInputs in(layer);
    const int64_t headCount = layer.count(isGrouped ? "num_query_heads" : "num_heads");
    const int64_t keyHeads = isGrouped ? layer.count("num_key_value_heads") : headCount;
    const int64_t keyWidth = layer.count(isGrouped ? "head_dim" : "key_dim");
    const int64_t valueWidth = layer.count("value_dim", keyWidth);
    layer.ignore({"query_shape", "key_shape", "value_shape", "flash_attention"});
    const size_t rank = in.query.rank();
    if (rank < 2 || rank > mostAxes)
        fail("The query must have between 2 and {} axes.", mostAxes);
    const std::vector<size_t> axes = axisPositions(layer.integers("attention_axes", sequence(1, rank - 1)), rank);

    AttentionInputs heads = in;
    heads.query = projected(layer, in.query, "query", 1, {headCount, keyWidth});
    heads.key = projected(layer, in.key, "key", 1, {keyHeads, keyWidth});
    heads.value = projected(layer, in.value, "value", 1, {keyHeads, valueWidth});
    Terms results = rank > 2 && axes == std::vector{rank - 2}
                        ? attendedAlongSteps(layer, in, heads, headCount / keyHeads)
                        : attendedAlong(layer, in, heads, axes);
    Term& y = results.front();
    if (layer.flag("use_gate"))
        y = y * projected(layer, in.query, "gate", 1, {headCount, valueWidth}).unary(Function::Sigmoid);
    const bool isStated = layer.has("output_shape");
    y = projected(layer, y, "output", 2,
                  isStated ? toShape(layer.integers("output_shape", {})) : Shape{extentOf(in.query, -1)});
    results.resize(layer.flag("return_attention_scores") ? 2 : 1);
    layer.outputs(results);
}

/// The scores that come from the sum of a query and a key, rather than from their product.
Term summedScores(LayerLowering& layer, const AttentionInputs& in, const Term& scale)
{
    const Term queries = in.query.unsqueezed({-2});
    const Term sums = queries + in.key.unsqueezed({-3});
    if (layer.type() == "AdditiveAttention")
        return combined(Arithmetic::Mul, sums.unary(Function::Tanh), scale).reduced(Reduction::Sum, {-1}, false);
    return combined(Arithmetic::Mul, sums, scale).unary(Function::Tanh).reduced(Reduction::Sum, {-1}, false) *
           layer.weight("concat_score_weight", {});
}

/// The layers without heads or projections.
void lowerAttention(LayerLowering& layer)
{
    const AttentionInputs in(layer);
    const bool isAdditive = layer.type() == "AdditiveAttention";
    layer.tensor("mask_2"); // Keras ignores the key's mask.
    Term mask = layer.mask(1, {-2});
    if (isCausal(layer)) {
        if (in.query.rank() != 3)
            layer.decline("a causal mask on more than three axes");
        mask = combined(Arithmetic::And, mask, stepsAhead(in.query, in.key).binary(Arithmetic::LessEqual, 0));
    }
    const double low = layer.computeType() == ElementType::Float16 ? -65504 : -1e9;
    const Term penalty = scorePenalty(mask, layer.computeType(), low);
    const Shape scaleShape = isAdditive ? Shape{extentOf(in.query, -1)} : Shape();
    const Term scale = layer.flag("use_scale", isAdditive) ? layer.weight("scale", scaleShape) : Term();
    const size_t count = layer.flag("return_attention_scores") ? 2 : 1;
    Terms results;
    if (layer.word("score_mode", "dot") == "concat" || isAdditive) {
        const Term weights = combined(Arithmetic::Add, summedScores(layer, in, scale), penalty).then(ops::Softmax());
        results = {weights.then(ops::MatMul(), {in.value}), weights};
    } else {
        results = outputsOf(layer.node(), composites::Attention{.scale = 1, .maskedScore = low},
                            {combined(Arithmetic::Mul, in.query, scale), in.key, in.value, penalty}, count);
    }
    results.front() = masked(results.front(), layer.mask(0, {-1}));
    results.resize(count);
    layer.outputs(results);
}

} // namespace

void addAttentionLowerings(LoweringTable& table)
{
    table.add("MultiHeadAttention GroupQueryAttention GroupedQueryAttention", lowerMultiHead);
    table.add("Attention AdditiveAttention", lowerAttention);
}

} // namespace axiscope::keras_format
