#pragma once

#include "core/builder/term.h"
#include "core/composites/attention.h"
#include "core/passes/rules/attention_path.h"

namespace axiscope::passes {

/// What the steps between attention's two products do, in the words of the composite.
struct AttentionSteps {
    struct Mask {
        Term values;
        /// The shape of the scores that it is applied to.
        Shape scores;
    };

    /// Without `groups` and `stepsFirst`. The scale is that of the steps alone.
    composites::Attention op{.scale = 1, .guard = composites::Attention::Guard::None};
    std::vector<Mask> masks;
    /// A factor of the scores that is the same for all keys but no constant number, and whether it is a divisor.
    Term factor;
    bool divides = false;
    /// The scores or the weights are reshaped on the way, but keep their last two axes.
    bool reshapes = false;
    /// The product of the extents beside each -1 in those reshapes. Where it is 0, they fail.
    Extent besideOpen = 1;
    /// The widest type in which a mask or a product is computed.
    ElementType type = ElementType::Unknown;
    /// The steps and their helpers, such as the test for NaN.
    std::vector<const Node*> nodes;

    /// Throws, saying why, where the composite would compute something else.
    static AttentionSteps of(Patch& patch, const AttentionPath& path);

    /// Whether the shapes agree for all inputs that the steps can run on.
    bool agree(const Shape& a, const Shape& b) const;
};

} // namespace axiscope::passes
