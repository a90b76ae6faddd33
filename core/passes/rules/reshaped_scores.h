#pragma once

#include "core/passes/rules/attention_steps.h"

namespace axiscope::passes {

/// Attention may reshape the axes before its queries and keys on the way, as to add a mask for each window. The
/// composite has scores of one shape, which is the one that most masks fit. Each function throws where it can't help.
class ReshapedScores {
public:
    ReshapedScores(const Graph& graph, const AttentionPath& path, const AttentionSteps& steps);

    /// The query, the key and the value for scores of that shape, and then the masks.
    Terms operandsFrom(Terms queryKeyValue) const;
    /// An output of the composite, with the leading extents that the second product had.
    Term restored(const Term& output) const;

private:
    /// Whether the mask is the same along all axes in which `scores` differ from those that it is applied to.
    bool alsoFits(const AttentionSteps::Mask& mask, const Shape& scores) const;
    /// `x` with the extents before its last two reshaped, from those of the scores `from` to those of the scores `to`.
    Term withLeading(const Term& x, const Shape& from, const Shape& to) const;

    const AttentionSteps& steps_;
    Shape product_;
    Shape weights_;
    Shape chosen_;
};

} // namespace axiscope::passes
