#pragma once

#include "core/composites/composite.h"
#include "core/composites/terms.h"
#include "core/ops/elementwise.h"

namespace axiscope::composites {

struct CumulativeProduct : Composite<CumulativeProduct> {
    static constexpr Signature signature{"cumulative_product", Category::Reduction, "x axis"};
    static constexpr std::string_view reference = R"(== Running product: cumulative_product onnx:CumProd
Each element becomes the product of those up to it along an axis.
> 2, 3, 4 → 2, 6, 24)";

    /// An element's own value is left out.
    bool exclusive = false;
    bool reverse = false;

    void attributes(AttributeFields& fields)
    {
        fields("exclusive", exclusive);
        fields("reverse", reverse);
    }
    static TensorInfos outputs(const Operands& in)
    {
        ops::requireScalar(in, 1, "axis");
        if (const auto axis = in[1].integers(); axis && in[0].shape)
            axisPosition(axis->front(), in.rank(0));
        return {in[0].withoutValues()};
    }
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }

    /// Each step doubles the run of elements that a product covers.
    Terms decompose(const Terms& in) const
    {
        const auto given = in[1].info().integers();
        if (!given)
            throw Declined(Problem::Kind::Blocked, "The axis must be a constant.");
        const size_t position = axisPosition(given->front(), in[0].rank());
        const auto axis = static_cast<int64_t>(position);
        const Extent extent = in[0].shape()[position];
        Term x = reverse ? in[0].widened().flipped(axis) : in[0].widened();
        const Term places = positionsAlong(x, axis);
        const auto shifted = [&](int64_t distance) {
            const Term sources = places - static_cast<double>(distance);
            return less(sources, sources.like(0))
                .withRank(x.rank() - position)
                .choose(1, x.gathered(axis, sources.binary(ops::Binary::Function::Max, 0)));
        };
        if (exclusive)
            x = shifted(1);
        for (int64_t run = 1; run < INT32_MAX && !Extent(run).isAtLeast(extent); run *= 2)
            x = x * shifted(run);
        return {(reverse ? x.flipped(axis) : x).cast(in[0].type())};
    }
};

} // namespace axiscope::composites
