#include "core/builder/heads.h"
#include "core/composites/attention.h"
#include "core/composites/rotary_embedding.h"
#include "core/formats/onnx/lower/runtime/parts.h"
#include "core/formats/onnx/lower/runtime/runtime.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

#include <cfloat>

// Attention and MultiHeadAttention, which differ in how they get their heads, and their forms for packed tokens.
namespace axiscope::onnx_format {
namespace {

using enum ops::Binary::Function;

/// The query, the key and the value, each as B×H×T×D.
using Heads = std::array<Term, 3>;

/// What decides which keys a query sees. Each may be absent.
struct KeyFilters {
    /// Integers, in any of the forms that `unpaddedKeys` takes.
    Term padding;
    /// Added to the scores.
    Term bias;
    /// The number of keys that came from the cache, as a list.
    Term cached;
};

/// B integers are the ends of the sequences, 2·B their ends and then their starts, and 3·B + 2 start with the ends.
Term keysBetweenBounds(const Term& bounds, const Term& query, const Term& keys)
{
    const Extent& batch = query.shape()[0];
    if (bounds.shape()[0].isSameAs(batch))
        return paddingMask(keys, bounds);
    // The extents may be symbols that tell the forms apart only on a run.
    const Term hasStarts = bounds.extent(0).binary(Equal, query.extent(0) * 2).cast(ElementType::Int64);
    const Term samples = positionsAlong(query, 0);
    const Term starts = bounds.gathered(0, samples + query.extent(0) * hasStarts).cast(ElementType::Int64) * hasStarts;
    const Term isEarly = paddingMask(keys, starts);
    return paddingMask(keys, bounds.gathered(0, samples)).binary(And, isEarly.unary(ops::Unary::Function::Not));
}

/// Booleans that broadcast to B×H×T×S. The mask is a list of bounds, B×S, B×T×S, or B×1×M×M for at most M steps.
Term unpaddedKeys(const KeyFilters& filters, const Term& query, const Term& keys)
{
    const Term& mask = filters.padding;
    switch (mask.rank()) {
    case 1:
        return keysBetweenBounds(mask, query, keys);
    case 2:
        // One number for all keys changes no weight.
        return mask.shape()[1].isSameAs(1) ? Term() : mask.binary(Greater, 0).unsqueezed({1, 2});
    case 3:
        return mask.binary(Greater, 0).unsqueezed({1});
    case 4: {
        const Term rows = slicedBetween(mask, 2, filters.cached ? filters.cached : mask.list({0}), keys);
        return slicedBetween(rows, 3, mask.list({0}), keys).binary(Greater, 0);
    }
    default:
        fail("The mask must have one to four axes, but its shape is {}.", toString(mask.shape()));
    }
}

/// The result as B×T×(H·V). With `scoresOutput`, the node's output of that index gets the scores.
Term attendedHeads(NodeLowering& node, const Heads& heads, const KeyFilters& filters, bool hasOwnKeys,
                   std::optional<size_t> scoresOutput = {})
{
    const Term query = heads[0].widened();
    const Term key = heads[1].widened();
    const Term value = heads[2].widened();
    const Term keys = key.extent(2);
    const bool givesScores = scoresOutput && node.node().output(*scoresOutput) != VariableId::None;
    composites::Attention op;
    op.scale = node.real("scale", 0);
    // Padding only lowers a score, so a query that sees nothing else still weighs the keys by their scores.
    const double penalty = node.real("mask_filter_value", -10000);
    const Term unpadded = filters.padding ? unpaddedKeys(filters, query, keys) : Term();
    Term mask = unpadded ? unpadded.choose(query.like(0), penalty) : Term();
    if (node.flag("unidirectional")) {
        op.causal = hasOwnKeys && !mask && !filters.bias && !filters.cached && !givesScores;
        Term offset = filters.cached;
        if (!hasOwnKeys) {
            // The last query sees all keys, even where more are new than there are queries.
            const Term isLast = positionsAlong(query, 2).withRank(2).binary(Equal, query.extent(2) - 1);
            offset = isLast.choose(keys, offset ? offset : keys.list({0}));
        }
        if (!op.causal)
            mask = causalMask(query.extent(2), keys, offset).choose(mask ? mask : query.like(0), -FLT_MAX);
    }
    if (filters.bias)
        mask = plusOptional(filters.bias.cast(query.type()), mask);
    if (givesScores)
        op.scores({query, key, value, mask}).cast(heads[0].type()).give(*scoresOutput);
    return joinHeads(query.then(op, {key, value, mask})).cast(heads[0].type());
}

struct GrownCache {
    /// For the next run.
    Term present;
    /// The steps of it that are in use.
    Term used;
};

/// With `filled`, the cache keeps its size and has only so many steps in use.
GrownCache grownCache(const Term& past, const Term& fresh, const Term& filled)
{
    if (!past)
        return {fresh, fresh};
    requireAxes(past, 4, "past");
    if (!filled) {
        const Term present = concatenated({past, fresh}, 2);
        return {present, present};
    }
    const Term step = positionsAlong(past, 2).withRank(2);
    const Term end = filled + fresh.extent(2);
    const Term isFresh = step.binary(GreaterEqual, filled).binary(And, step.binary(Less, end));
    const Term present = pickedSteps(past, fresh, isFresh.choose(step - filled + past.extent(2), step));
    return {present, slicedBetween(present, 2, present.list({0}), end)};
}

/// One product gives the query, the key and the value side by side.
Heads projectedHeads(NodeLowering& node, const Term& x, const Term& weights, const Term& bias)
{
    requireAxes(x, 3, "input");
    requireAxes(weights, 2, "weights");
    const int64_t count = positiveCount(node, "num_heads");
    const int64_t columns = fixedExtent(weights, 1, "weights");
    const Dims sizes = node.attribute("qkv_hidden_sizes", Dims(3, columns / 3));
    const auto fits = [&](int64_t size) { return size > 0 && size < columns; };
    if (sizes.size() != 3 || !std::ranges::all_of(sizes, fits) || sizes[0] + sizes[1] + sizes[2] != columns)
        fail("The weights' {} columns don't divide into a query, a key and a value of the sizes [{}].", columns,
             join(sizes, ", "));
    const Term all = x.then(ops::MatMul(), {weights, bias});
    Heads heads;
    int64_t first = 0;
    for (size_t i = 0; i < heads.size(); first += sizes[i++])
        heads[i] = splitHeads(all.sliced(2, first, first + sizes[i]), count);
    return heads;
}

/// Attention has no tables of angles, but computes those of GPT-NeoX.
void rotateAsNeox(NodeLowering& node, Heads& heads, const Term& cached)
{
    const int64_t depth = fixedExtent(heads[0], 3, "weights");
    const int64_t given = node.integer("rotary_embedding_dim", 0);
    const int64_t turned = given == 0 ? depth : given;
    if (turned < 2 || turned > depth || turned % 2 != 0)
        fail("{} of a head's {} channels can't be turned in pairs.", turned, depth);
    const Term positions = plusOptional(positionsAlong(heads[0], 2), cached).cast(ElementType::Float32).withRank(2);
    const Term pairs = countingUpTo(positions.list({turned / 2}).squeezed({0})).cast(ElementType::Float32);
    const Term angles = positions / pairs.like(10000).binary(Pow, pairs * (2.0 / static_cast<double>(turned)));
    const Term cos = angles.unary(ops::Unary::Function::Cos);
    const Term sin = angles.unary(ops::Unary::Function::Sin);
    for (const size_t i : {0, 1})
        heads[i] = heads[i].then(composites::RotaryEmbedding(), {cos, sin});
}

/// Each of the three is B×T×(H·D). Or the key and the value have their heads already, or the key holds both as
/// B×S×H×2×D, or the query holds all as B×T×H×3×D.
Heads givenHeads(NodeLowering& node, const Heads& in, const Term& bias)
{
    const int64_t count = positiveCount(node, "num_heads");
    const size_t holder = !in[1] ? 0 : !in[2] ? 1 : in.size();
    if (holder < in.size()) {
        requireAxes(in[holder], 5, holder == 0 ? "query" : "key");
        unify(in[holder].shape()[2], count, "The numbers of heads");
        unify(in[holder].shape()[3], std::ssize(in) - static_cast<int64_t>(holder), "The numbers of packed tensors");
    }
    Heads heads;
    int64_t first = 0;
    for (size_t i = 0; i < heads.size(); ++i) {
        Term x = in[i];
        if (i >= holder) {
            const Tensor part = Tensor::scalar(ElementType::Int64, static_cast<double>(i - holder));
            x = in[holder].gathered(3, Term::value(node, part)).merged(2, 4);
        }
        // Keys and values with heads come from an earlier run, which added their bias.
        if (i > 0 && x.rank() == 4) {
            heads[i] = x;
            continue;
        }
        requireAxes(x, 3, std::array{"query", "key", "value"}[i]);
        if (bias) {
            const int64_t size = fixedExtent(x, 2, "query");
            x = x + bias.sliced(0, first, first + size);
            first += size;
        }
        heads[i] = splitHeads(x, count);
    }
    return heads;
}

void lowerMultiHeadAttention(NodeLowering& node)
{
    if (node.hasInput(9))
        node.decline("the beams of a search");
    if (node.hasInput(6) != node.hasInput(7))
        fail("It needs both \"past_key\" and \"past_value\", or neither.");
    Heads heads = givenHeads(node, {node.term(0), node.term(1), node.term(2)}, node.term(3));
    const bool hasOwnKeys = heads[0].shape()[2].isSameAs(heads[1].shape()[2]);
    const Term filled = node.hasInput(6) && node.hasInput(8) ? asLength(node.term(8)) : Term();
    for (const size_t i : {1, 2}) {
        const GrownCache cache = grownCache(node.term(5 + i), heads[i], filled);
        cache.present.give(i);
        heads[i] = cache.used;
    }
    const Term cached = filled || !node.hasInput(6) ? filled : node.term(6).extent(2);
    attendedHeads(node, heads, {node.term(4), node.term(5), cached}, hasOwnKeys, 3).give();
}

// Packed tokens are those of all sequences without their padding, end to end along one axis. `offsets` is B×T. It lists
// the position of each token among the B·T, and then the positions of the padding.

Term tokenPositions(const Term& offsets, const Term& tokens)
{
    requireAxes(offsets, 2, "token_offset");
    return offsets.merged(0, 2).gathered(0, positionsAlong(tokens, 0)).cast(ElementType::Int64);
}

/// The padding is zeros.
Term withPaddingRestored(const Term& tokens, const Term& offsets)
{
    const Term positions = tokenPositions(offsets, tokens).withRank(2);
    const Term size = joined(tokens.patch(), {offsets.extent(0) * offsets.extent(1), tokens.extents(1)});
    const Term zeros = Term::constant(tokens.patch(), Tensor::scalar(tokens.type(), 0)).then(ops::Expand(), {size});
    return zeros.then(ops::Scatter{true}, {positions, tokens}).withShape({offsets.extents(), tokens.extents(1)});
}

void lowerRemovePadding(NodeLowering& node)
{
    const Term x = node.term(0);
    const Term counts = node.term(1);
    requireAxes(x, 3, "input");
    requireAxes(counts, 1, "sequence_token_count");
    const Term isToken = paddingMask(x.extent(1), counts).merged(0, 4);
    const Term tokens = isToken.then(ops::NonZero()).squeezed({0});
    const Term padding = isToken.unary(ops::Unary::Function::Not).then(ops::NonZero()).squeezed({0});
    x.merged(0, 2).gathered(0, tokens).give();
    concatenated({tokens, padding}, 0).withShape({x.extents(0, 2)}).cast(counts.type()).give(1);
    counts.then(ops::CumulativeSum(), {Tensor::scalar(ElementType::Int64, 0)}).padded({1}, {0}).give(2);
    counts.reduced(ops::Reduce::Function::Max, {0}).give(3);
}

/// `offsets` is the index of that input. The next two have the sequences' cumulative lengths, and the scores' bias.
Term attendedTokens(NodeLowering& node, const Heads& heads, size_t offsets)
{
    const Term sums = node.term(offsets + 1);
    requireAxes(sums, 1, "cumulative_sequence_length");
    const Term samples = positionsAlong(heads[0], 0);
    const Term ends = sums.gathered(0, samples + 1);
    const Term result = attendedHeads(node, heads, {ends - sums.gathered(0, samples), node.term(offsets + 2)}, true);
    return result.merged(0, 2).gathered(0, tokenPositions(node.term(offsets), node.term(0)));
}

Term lowerPackedMultiHeadAttention(NodeLowering& node)
{
    Heads in;
    for (size_t i = 0; i < in.size(); ++i)
        in[i] = node.hasInput(i) ? withPaddingRestored(node.term(i), node.term(4)) : Term();
    return attendedTokens(node, givenHeads(node, in, node.term(3)), 4);
}

} // namespace

void lowerRuntimeAttention(NodeLowering& node, Terms in)
{
    in.resize(7);
    Heads heads = projectedHeads(node, in[0], in[1], in[2]);
    const Term& past = in[4];
    Term filled;
    if (past)
        requireAxes(past, 5, "past");
    if (node.flag("past_present_share_buffer") && past) {
        if (!in[6])
            fail("With \"past_present_share_buffer\", it needs the input \"past_sequence_length\".");
        filled = asLength(in[6]);
    }
    const Term cached = filled || !past ? filled : past.extent(3);
    node.ignore({"rotary_embedding_dim"});
    if (node.flag("do_rotary"))
        rotateAsNeox(node, heads, cached);
    Terms present;
    for (const int64_t i : {0, 1}) {
        const GrownCache cache = grownCache(past ? past.sliced(0, i, i + 1).squeezed({0}) : past, heads[i + 1], filled);
        present.push_back(cache.present);
        heads[i + 1] = cache.used;
    }
    attendedHeads(node, heads, {in[3], in[5], cached}, true).give();
    if (node.outputCount() > 1)
        stacked(present, 0).give(1);
}

void addMultiHeadLowerings(LoweringTable& table)
{
    addContributed(table, "Attention", {0, 1}, [](NodeLowering& node) { lowerRuntimeAttention(node, node.terms()); });
    addContributed(table, "MultiHeadAttention", {0}, lowerMultiHeadAttention);
    addContributed(table, "RemovePadding", {0, 1}, lowerRemovePadding);
    addContributed(table, "RestorePadding", {0, 1},
                   [](NodeLowering& node) { return withPaddingRestored(node.term(0), node.term(1)); });
    addContributed(table, "PackedAttention", {0, 1, 3, 4}, [](NodeLowering& node) {
        const Term x = withPaddingRestored(node.term(0), node.term(3));
        return attendedTokens(node, projectedHeads(node, x, node.term(1), node.term(2)), 3);
    });
    addContributed(table, "PackedMultiHeadAttention", {0, 4, 5}, lowerPackedMultiHeadAttention);
}

} // namespace axiscope::onnx_format
