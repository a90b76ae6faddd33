#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// Random reals. They are a function of the attributes, the run's seed and the trips of the loops around the node, so a
/// run can be repeated. They are not those that another runtime draws.
struct Random {
    bool isNormal = false;
    ElementType type = ElementType::Float32;
    /// The lowest value and the one that is never reached; or the mean and the standard deviation.
    std::array<double, 2> parameters{0, 1};
    /// The seed that the file states, if it does. It takes the place of both `stream` and the run's seed.
    std::vector<double> seed;
    /// Tells the nodes of a model apart, which would otherwise draw the same numbers.
    int64_t stream = 0;
    /// What the interpreter adds for one evaluation. It is no attribute.
    uint64_t draw = 0;

    Signature signature() const
    {
        return {.name = isNormal ? "random_normal" : "random_uniform",
                .category = Category::Data,
                .inputs = "shape",
                .isFoldable = false};
    }
    void attributes(AttributeFields& fields);
    ElementType outputType(const Operands& /*in*/, size_t /*index*/) const { return type; }
    MaybeShape outputShape(const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// A seed that depends on every bit of both.
uint64_t mixedSeed(uint64_t first, uint64_t second);

} // namespace axiscope::ops
