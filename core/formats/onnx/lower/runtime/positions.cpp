#include "core/builder/heads.h"
#include "core/composites/rotary_embedding.h"
#include "core/formats/onnx/lower/runtime/parts.h"
#include "core/ops/matmul.h"

#include <cmath>

// The operators that tell attention where its tokens are.
namespace axiscope::onnx_format {
namespace {

using enum ops::Binary::Function;

/// The input is B×H×T×D or B×T×(H·D). The positions are B×T, or only the first one.
Term lowerRuntimeRotary(NodeLowering& node)
{
    const Term x = node.term(0);
    const bool hasHeads = x.rank() == 4;
    requireAxes(x, hasHeads ? 4 : 3, "input");
    requireAxes(node.term(2), 2, "cos_cache");
    requireAxes(node.term(3), 2, "sin_cache");
    // This only lifts a check of the sequence's length.
    node.ignore({"is_packed_batching"});
    if (node.real("scale", 1) != 1)
        node.decline("a scale");
    const int64_t turned = 2 * fixedExtent(node.term(2), 1, "cos_cache");
    const int64_t part = node.integer("rotary_embedding_dim", 0);
    if (turned == 0 || (part != 0 && part != turned))
        node.decline("tables that don't have one angle for each pair of channels");
    node.ignore({"num_heads"});
    Term heads = x;
    if (!hasHeads)
        heads = splitHeads(x, part != 0 ? positiveCount(node, "num_heads") : fixedExtent(x, 2, "input") / turned, true);
    if (part == 0)
        unify(heads.shape()[3], turned, "The channels of a head and those that the tables turn");
    const Term given = node.term(1);
    const Term positions = given.rank() == 2 ? given : positionsAlong(x, -2) + asLength(given);
    const Term placed = positions.unsqueezed({hasHeads ? -2 : -1});
    const Term cos = node.term(2).gathered(0, placed);
    composites::RotaryEmbedding op;
    op.interleaved = node.flag("interleaved");
    const Term result = heads.then(op, {cos, node.term(3).gathered(0, placed)});
    return hasHeads ? result : joinHeads(result, true);
}

/// It gets the angles, and the query and the key each with a copy whose halves are swapped already.
void lowerGemmaRotary(NodeLowering& node)
{
    requireAxes(node.term(0), 3, "emb");
    const Term angles = node.term(0).unsqueezed({1});
    const Term cos = angles.unary(ops::Unary::Function::Cos);
    const Term sin = angles.unary(ops::Unary::Function::Sin);
    for (const size_t i : {0, 1}) {
        const Term straight = node.term(1 + 2 * i).cast(cos.type()) * cos;
        (straight + node.term(2 + 2 * i).cast(sin.type()) * sin).cast(node.type(1)).give(i);
    }
}

/// T5's bucket for each distance up to `farthest`: half of the buckets hold one distance each, and the others grow
/// logarithmically. A backend's own logarithm could move a distance that lies on a border.
Dims bucketsByDistance(int64_t buckets, int64_t farthest)
{
    const int64_t exact = buckets / 2;
    const auto logarithm = [&](int64_t distance) {
        return std::log(static_cast<float>(distance) / static_cast<float>(exact));
    };
    Dims table = sequence(0, static_cast<size_t>(farthest) + 1);
    for (int64_t distance = exact; distance <= farthest; ++distance) {
        const float beyond = logarithm(distance) / logarithm(farthest) * static_cast<float>(buckets - exact);
        table[distance] = std::min(exact + static_cast<int64_t>(beyond), buckets - 1);
    }
    return table;
}

Term lowerRelativePositionBias(NodeLowering& node)
{
    constexpr int64_t farthestDistance = 1 << 20;
    const Term table = node.term(0);
    requireAxes(table, 2, "bias_table");
    const bool looksAhead = node.flag("is_bidirectional");
    const int64_t buckets = fixedExtent(table, 0, "bias_table");
    const int64_t eachWay = looksAhead ? buckets / 2 : buckets;
    const int64_t farthest = positiveCount(node, "max_distance");
    if (eachWay < 2 || farthest <= eachWay / 2 || farthest > farthestDistance)
        node.decline(fmt::format("{} buckets for distances up to {}", buckets, farthest));
    const Term queries = countingUpTo(asLength(node.term(1)).squeezed({0})).withRank(2);
    const Term behind = queries - countingUpTo(asLength(node.term(2)).squeezed({0}));
    const Term distance = looksAhead ? behind.unary(ops::Unary::Function::Abs) : behind.binary(Max, 0);
    Term bucket = Term::constant(node, Tensor::list(bucketsByDistance(eachWay, farthest)))
                      .gathered(0, distance.binary(Min, static_cast<double>(farthest)));
    if (looksAhead)
        bucket = behind.binary(Less, 0).choose(bucket + static_cast<double>(eachWay), bucket);
    // The table's shape is buckets×H, but its values are stored head by head.
    return table.withShape({table.extent(1), table.extent(0)}).gathered(1, bucket).unsqueezed({0});
}

Term lowerGatedRelativePositionBias(NodeLowering& node)
{
    if (node.hasInput(6))
        node.decline("packed tokens");
    requireAxes(node.term(0), 3, "query_layer");
    const Term query = splitHeads(plusOptional(node.term(0).widened(), node.term(1)), positiveCount(node, "num_heads"));
    const Term projected = plusOptional(query.then(ops::MatMul(), {node.term(3).widened()}), node.term(4));
    const Term gates = splitHeads(projected, 2, true)
                           .reduced(ops::Reduce::Function::Sum, {-1}, false)
                           .unary(ops::Unary::Function::Sigmoid);
    const Term update = gates.sliced(-1, 0, 1);
    const Term reset = gates.sliced(-1, 1, 2);
    const Term factor = update * (reset * node.term(5).widened() - 1) + 2;
    return (factor * node.term(2).widened()).cast(node.type(0));
}

} // namespace

void addPositionLowerings(LoweringTable& table)
{
    addContributed(table, "RotaryEmbedding", {0, 1, 2, 3}, lowerRuntimeRotary);
    addContributed(table, "GemmaRotaryEmbedding", {0, 1, 2, 3, 4}, lowerGemmaRotary);
    addContributed(table, "RelativePositionBias", {0, 1, 2}, lowerRelativePositionBias);
    addContributed(table, "GatedRelativePositionBias", {0, 1, 2, 3, 4, 5}, lowerGatedRelativePositionBias);
}

} // namespace axiscope::onnx_format
