#pragma once

#include "core/composites/composite.h"
#include "core/composites/terms.h"

namespace axiscope::composites {

/// Turns pairs of a head's channels by angles that depend on the position. `x` is …×D. `cos` and `sin` are …×P and are
/// broadcast to its other axes. The first 2·P channels are turned, and any others pass unchanged.
struct RotaryEmbedding : Composite<RotaryEmbedding> {
    static constexpr Signature signature{"rotary_embedding", Category::Layer, "x cos sin"};
    static constexpr std::string_view reference = R"(== Rotary embedding: rotary_embedding
Turns each pair (a, b) of a head's channels by an angle that grows with the position, so that the product of a query and a key depends on their distance. A pair is either one channel from each half of the head, or, if interleaved, two neighbours.
> (a, b) → (a · cos − b · sin, a · sin + b · cos))";

    /// A pair is the channels 2i and 2i + 1, rather than i and i + P.
    bool interleaved = false;

    void attributes(AttributeFields& fields) { fields("interleaved", interleaved); }

    Terms decompose(const Terms& in) const
    {
        const Term x = in[0].widened();
        const Term cos = in[1].cast(x.type());
        const Term sin = in[2].cast(x.type());
        const Extent& pairs = cos.shape()[axisPosition(-1, cos.rank())];
        if (!pairs.isNumber())
            throw Declined(Problem::Kind::Blocked, "The number of angles is not known.");
        const int64_t count = pairs.number();
        const Term a = interleaved ? x.sliced(-1, 0, 2 * count, 2) : x.sliced(-1, 0, count);
        const Term b = interleaved ? x.sliced(-1, 1, 2 * count, 2) : x.sliced(-1, count, 2 * count);
        Terms parts{a * cos - b * sin, a * sin + b * cos};
        if (interleaved)
            parts = {stacked(parts, -1).merged(std::ssize(x.shape()) - 1, std::ssize(x.shape()) + 1)};
        if (!x.shape().back().isSameAs(2 * count))
            parts.push_back(x.sliced(-1, 2 * count, openEnd));
        return {concatenated(parts, -1).cast(in[0].type())};
    }
};

} // namespace axiscope::composites
