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
    /// `cos` and `sin` are …×2·P, with a value for each channel that is turned. Most models state each angle twice.
    bool perChannel = false;

    void attributes(AttributeFields& fields)
    {
        fields("interleaved", interleaved);
        fields("per_channel", perChannel);
    }

    Terms decompose(const Terms& in) const;
};

} // namespace axiscope::composites
