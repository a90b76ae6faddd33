#include "core/composites/attention.h"

#include "core/builder/heads.h"
#include "core/ops/rearrange.h"

namespace axiscope::composites {
namespace {

/// The node that computes `x`, if it is an `Op`. A decomposition that builds on that node's input saves a step.
template <class Op>
const Node* sourceOf(const Term& x)
{
    const Node* node = x.patch().graph().producer(x.id());
    return node != nullptr && node->op.is<Op>() && !node->problem ? node : nullptr;
}

/// The key or the value, with each head repeated for its group.
Term withQueryHeads(const Attention& op, const Term& x, const Term& query)
{
    if (op.groups == 1)
        return x;
    const int64_t axis = op.stepsFirst ? -2 : -3;
    const Extent& heads = x.shape()[axisPosition(axis, x.rank())];
    const Extent& queryHeads = query.shape()[axisPosition(axis, query.rank())];
    if (op.groups < 1 || queryHeads.differsFrom(heads * op.groups))
        fail("The query has {} heads, which are not {} for each of the {} of the key and the value.",
             queryHeads.toString(), op.groups, heads.toString());
    return x.gathered(axis, positionsAlong(query, axis) / x.list({op.groups}));
}

Term queryTimesKey(const Attention& op, const Term& query, const Term& key)
{
    if (op.stepsFirst)
        return query.then(ops::Einsum{"...thd,...shd->...hts"}, {key});
    const Node* transpose = sourceOf<ops::Transpose>(key);
    if (transpose == nullptr)
        return query.then(ops::MatMul{false, true}, {key});
    Dims from = transpose->op.as<ops::Transpose>()->from;
    std::swap(from.back(), from[from.size() - 2]);
    return query.then(ops::MatMul(), {Term(key.patch(), transpose->input(0)).transposed(from)});
}

/// The products of queries and keys, scaled and divided by `divisor`.
Term scaledProducts(const Attention& op, const Term& query, const Term& key, double divisor)
{
    double factor = op.scale;
    if (const Extent& depth = query.shape().back(); factor == 0 && depth.isNumber())
        factor = 1 / std::sqrt(static_cast<double>(depth.number()));
    if (factor == 0) {
        const Term root = query.extent(-1).cast(query.type()).unary(ops::Unary::Function::Sqrt);
        return queryTimesKey(op, query / root, key) / divisor;
    }
    // Shrinking first and growing last keeps the products within the type's range.
    if (std::abs(factor) <= 1 && (divisor == 1 || bitsOf(query.type()) < 32))
        return queryTimesKey(op, query * factor, key) / divisor;
    return queryTimesKey(op, query, key) * (factor / divisor);
}

Term masked(const Term& scores, const Term& mask, double hidden)
{
    if (mask.type() != ElementType::Bool)
        return scores + mask.cast(scores.type());
    const Node* unary = sourceOf<ops::Unary>(mask);
    if (unary != nullptr && unary->op.as<ops::Unary>()->function == ops::Unary::Function::Not)
        return Term(mask.patch(), unary->input(0)).choose(hidden, scores);
    return mask.choose(scores, hidden);
}

Term maskedScores(const Attention& op, const Terms& in, const Terms& masks)
{
    const auto capped = [&](const Term& ratio) { return ratio.unary(ops::Unary::Function::Tanh) * op.softcap; };
    const bool capsFirst = op.softcap != 0 && !op.softcapLast;
    Term scores = scaledProducts(op, in[0], withQueryHeads(op, in[1], in[0]), capsFirst ? op.softcap : 1);
    if (capsFirst)
        scores = capped(scores);
    for (const Term& mask : masks)
        scores = masked(scores, mask, op.maskedScore);
    return op.softcap != 0 && op.softcapLast ? capped(scores / op.softcap) : scores;
}

Term guarded(const Attention& op, const Term& weights, const Term& scores, const Terms& masks)
{
    using enum Attention::Guard;
    if (op.guard == NaN)
        return weights.unary(ops::Unary::Function::IsNaN).choose(0, weights);
    if (op.guard == None || (op.guard == Infinite && !std::isinf(op.maskedScore)))
        return weights;
    Term visible;
    for (const Term& mask : masks) {
        if (mask.type() == ElementType::Bool)
            visible = combinedMasks(visible, mask, 0);
        else if (op.guard == Infinite)
            return scores.binary(ops::Binary::Function::Greater, op.maskedScore).choose(weights, 0);
    }
    return visible ? masked(weights, visible, 0) : weights;
}

} // namespace

Terms Attention::masks(const Terms& in) const
{
    Terms all;
    std::copy_if(in.begin() + 3, in.end(), std::back_inserter(all), [](const Term& mask) { return bool(mask); });
    if (!causal)
        return all;
    const int64_t steps = stepsFirst ? -3 : -2;
    const Term isPast = causalMask(in[0].extent(steps), in[1].extent(steps));
    if (!all.empty() && all.back().type() == ElementType::Bool)
        all.back() = all.back().binary(ops::Binary::Function::And, isPast);
    else
        all.push_back(isPast);
    return all;
}

Term Attention::scores(const Terms& in) const
{
    return maskedScores(*this, in, masks(in));
}

Terms Attention::decompose(const Terms& in) const
{
    if (!isFloat(in[0].type()) || std::min({in[0].rank(), in[1].rank(), in[2].rank()}) < 2)
        fail("The query, the key and the value must be reals with at least two axes.");
    const Terms applied = masks(in);
    const Term all = maskedScores(*this, in, applied);
    Term weights = all.then(ops::Softmax());
    // Causality alone leaves each query a key.
    if (in[3] || in[4] || guard == Guard::NaN)
        weights = guarded(*this, weights, all, applied);
    const Term value = withQueryHeads(*this, in[2], in[0]);
    return {stepsFirst ? weights.then(ops::Einsum{"...hts,...shv->...thv"}, {value})
                       : weights.then(ops::MatMul(), {value}),
            weights};
}

} // namespace axiscope::composites
