#pragma once

#include "core/composites/composite.h"
#include "core/composites/terms.h"
#include "core/ops/matmul.h"

#include <cmath>

namespace axiscope::composites {

/// Scaled dot-product attention of T queries to S keys, in each of H heads. The query is …×H×T×D, the key …×H×S×D, the
/// value …×H×S×V and the result …×H×T×V. Without `groups` or `stepsFirst`, H may be absent. The second output has the
/// weights, as …×H×T×S. A mask is broadcast to those: it is either true where a query sees a key, or holds numbers
/// that are added to the scores. Two masks are applied one after the other.
struct Attention : Composite<Attention> {
    /// Which weights are set to 0 after the softmax, which gives NaN for a row of scores that are all -∞.
    enum class Guard : uint8_t {
        Infinite, ///< those with a score of -∞, but only if `maskedScore` is -∞
        Hidden,   ///< those that a boolean mask hides
        NaN,      ///< those that are NaN, as PyTorch's exporters write it
        None,
    };
    static constexpr auto guardNames = std::to_array<std::string_view>({"infinite", "hidden", "nan", "none"});

    static constexpr Signature signature{"attention", Category::Layer, "query key value mask? second_mask?", 2};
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
    /// The cap comes after the masks, as in ONNX, so that a hidden key keeps some weight.
    bool softcapLast = false;
    Guard guard = Guard::Infinite;

    void attributes(AttributeFields& fields)
    {
        fields("scale", scale);
        fields("causal", causal);
        fields("groups", groups);
        fields("steps_first", stepsFirst);
        fields("masked_score", maskedScore);
        fields("softcap", softcap);
        fields("softcap_last", softcapLast);
        fields("guard", guard, guardNames);
    }

    Terms decompose(const Terms& in) const;
    /// The masks in the order in which they apply: those among the inputs, then the causal one.
    Terms masks(const Terms& in) const;
    /// What the softmax gets.
    Term scores(const Terms& in) const;
};

} // namespace axiscope::composites
