#pragma once

#include "core/composites/composite.h"
#include "core/composites/terms.h"
#include "core/ops/matmul.h"

#include <cmath>

namespace axiscope::composites {

/// Scaled dot-product attention of T queries to S keys, in each of H heads. The query is …×H×T×D, the key …×H×S×D, the
/// value …×H×S×V and the result …×H×T×V. Without `groups` or `stepsFirst`, H may be absent. The second output has the
/// weights, as …×H×T×S. The mask is broadcast to those: it is either true where a query sees a key, or holds numbers
/// that are added to the scores.
struct Attention : Composite<Attention> {
    static constexpr Signature signature{"attention", Category::Layer, "query key value mask?", 2};
    static constexpr std::string_view reference = R"(== Scaled dot-product attention: attention
Scores each query against every key, turns the scores into weights by softmax, and gives the weighted sum of the values. A mask hides keys from queries, or is added to the scores. Several heads of the query may share one head of keys and values.
> softmax(scale · Q Kᵀ + mask) V)";

    /// The factor of the scores; 0 stands for 1/√D.
    double scale = 0;
    /// Query t sees only the keys up to t.
    bool causal = false;
    /// So many consecutive heads of the query share one head of the key and the value.
    int64_t groups = 1;
    /// T and S come before H in the query, the key, the value and the result, as in Keras.
    bool stepsFirst = false;
    /// The score of a hidden key. With -∞, a query that sees no key gives zeros, as in PyTorch. With a finite score it
    /// gives the mean of the values, as in Keras and onnxruntime, and a mask of numbers is only added.
    double maskedScore = -HUGE_VAL;
    /// Unless this is 0, each score s becomes softcap · tanh(s / softcap) before the mask is applied.
    double softcap = 0;

    void attributes(AttributeFields& fields)
    {
        fields("scale", scale);
        fields("causal", causal);
        fields("groups", groups);
        fields("steps_first", stepsFirst);
        fields("masked_score", maskedScore);
        fields("softcap", softcap);
    }

    Terms decompose(const Terms& in) const
    {
        using enum ops::Binary::Function;
        const Term& query = in[0];
        const Term& mask = in[3];
        if (!isFloat(query.type()) || std::min({query.rank(), in[1].rank(), in[2].rank()}) < 2)
            fail("The query, the key and the value must be reals with at least two axes.");
        const Term key = withQueryHeads(in[1], query);
        const Term value = withQueryHeads(in[2], query);
        Term scores = stepsFirst ? scaled(query).then(ops::Einsum{"...thd,...shd->...hts"}, {key})
                                 : scaled(query).then(ops::MatMul{false, true}, {key});
        if (softcap != 0)
            scores = (scores / softcap).unary(ops::Unary::Function::Tanh) * softcap;
        Term visible = mask && mask.type() == ElementType::Bool ? mask : Term();
        const bool addsMask = mask && !visible;
        if (addsMask)
            scores = scores + mask.cast(scores.type());
        if (causal) {
            const int64_t steps = stepsFirst ? -3 : -2;
            const Term isPast = positionsAlong(key, steps).binary(LessEqual, positionsAlong(query, steps).withRank(2));
            visible = visible ? visible.binary(And, isPast) : isPast;
        }
        if (visible)
            scores = visible.choose(scores, maskedScore);
        Term weights = scores.then(ops::Softmax());
        // The softmax of a row that is all -∞ is NaN.
        if (mask && std::isinf(maskedScore)) {
            visible = addsMask ? scores.binary(Greater, maskedScore) : visible;
            weights = visible.choose(weights, 0);
        }
        return {stepsFirst ? weights.then(ops::Einsum{"...hts,...shv->...thv"}, {value})
                           : weights.then(ops::MatMul(), {value}),
                weights};
    }

private:
    Term scaled(const Term& query) const
    {
        if (scale != 0)
            return query * scale;
        if (const Extent& depth = query.shape().back(); depth.isNumber())
            return query * (1 / std::sqrt(static_cast<double>(depth.number())));
        return query / query.extent(-1).cast(query.type()).unary(ops::Unary::Function::Sqrt);
    }

    /// The key or the value, with each head repeated for its group.
    Term withQueryHeads(const Term& x, const Term& query) const
    {
        if (groups == 1)
            return x;
        const int64_t axis = stepsFirst ? -2 : -3;
        const Extent& heads = x.shape()[axisPosition(axis, x.rank())];
        const Extent& queryHeads = query.shape()[axisPosition(axis, query.rank())];
        if (groups < 1 || queryHeads.differsFrom(heads * groups))
            fail("The query has {} heads, which are not {} for each of the {} of the key and the value.",
                 queryHeads.toString(), groups, heads.toString());
        return x.gathered(axis, positionsAlong(query, axis) / x.list({groups}));
    }
};

} // namespace axiscope::composites
