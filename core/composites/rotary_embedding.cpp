#include "core/composites/rotary_embedding.h"

#include "core/ops/rearrange.h"

namespace axiscope::composites {

Terms RotaryEmbedding::decompose(const Terms& in) const
{
    // With an angle for each channel, this is the formula that models write out, and it rounds as they do.
    const Term x = perChannel ? in[0] : in[0].widened();
    const Term cos = in[1].cast(x.type());
    const Term sin = in[2].cast(x.type());
    const Extent& angles = cos.shape()[axisPosition(-1, cos.rank())];
    const Extent& depth = x.shape()[axisPosition(-1, x.rank())];
    if (!angles.isNumber())
        throw Declined(Problem::Kind::Blocked, "The number of angles is not known.");
    const int64_t pairs = perChannel ? angles.number() / 2 : angles.number();
    if (perChannel && angles.number() % 2 != 0)
        fail("{} channels can't be turned in pairs.", angles.number());
    if (depth.isNumber() && pairs > depth.number() / 2)
        fail("There are angles for {} pairs, but a head has only {} channels.", pairs, depth.number());

    const bool isWhole = depth.isSameAs(2 * pairs);
    const Term turned = isWhole ? x : x.sliced(-1, 0, 2 * pairs);
    const Terms halves = interleaved ? Terms{x.sliced(-1, 0, 2 * pairs, 2), x.sliced(-1, 1, 2 * pairs, 2)}
                                     : outputsOf(x.patch(), ops::Split{-1}, {turned, Dims{pairs, pairs}}, 2);
    const auto paired = [&](const Term& first, const Term& second) {
        if (!interleaved)
            return Terms{first, second};
        const int64_t rank = std::ssize(first.shape());
        return Terms{stacked({first, second}, -1).merged(rank - 1, rank + 1)};
    };
    const Term& a = halves[0];
    const Term& b = halves[1];
    Terms parts = perChannel
                      ? Terms{turned * cos + concatenated(paired(b.unary(ops::Unary::Function::Neg), a), -1) * sin}
                      : paired(a * cos - b * sin, a * sin + b * cos);
    if (!isWhole)
        parts.push_back(x.sliced(-1, 2 * pairs, openEnd));
    return {concatenated(parts, -1).cast(in[0].type())};
}

} // namespace axiscope::composites
