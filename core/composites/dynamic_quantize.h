#pragma once

#include "core/composites/composite.h"
#include "core/composites/terms.h"
#include "core/ops/quantize.h"

namespace axiscope::composites {

/// Quantizes to uint8, over the range that the values of this run have. Its outputs are the stored values, the scale
/// and the zero point.
struct DynamicQuantize : Composite<DynamicQuantize> {
    static constexpr Signature signature{"dynamic_quantize", Category::Arithmetic, "x", 3};
    static constexpr std::string_view reference = R"(== Dynamic quantization: dynamic_quantize DynamicQuantizeLinear
Quantizes to 8 bits, with a scale and a zero point that it works out on each run from the lowest and the highest value. The range always includes 0. So a sample's result depends on the other samples of its batch, unless per_row gives each its own range.
> scale = (max(x, 0) − min(x, 0)) / 255)";

    /// Each position along the first axis has a range of its own.
    bool perRow = false;
    /// The range reaches 127 steps to either side of 0.
    bool symmetric = false;

    void attributes(AttributeFields& fields)
    {
        fields("per_row", perRow);
        fields("symmetric", symmetric);
    }

    Terms decompose(const Terms& in) const
    {
        using enum ops::Binary::Function;
        const Term x = in[0].widened();
        const auto extreme = [&](ops::Reduce::Function function) {
            return perRow ? x.reduced(function, sequence(1, x.rank()), false) : x.then(ops::Reduce{function, false});
        };
        const Term depth = extreme(ops::Reduce::Function::Min).binary(Min, 0).unary(ops::Unary::Function::Neg);
        const Term height = extreme(ops::Reduce::Function::Max).binary(Max, 0);
        const Term range = symmetric ? height.binary(Max, depth) : height + depth;
        // For an input of zeros, runtimes take the scale 1.
        const Term scale = range.binary(Equal, 0).choose(1, range / (symmetric ? 127 : 255));
        const ops::Quantize toBytes{false, ElementType::UInt8, axis()};
        const Term zero = (symmetric ? scale * 128 : depth).then(toBytes, {scale});
        return {x.then(toBytes, {scale, zero}), scale, zero};
    }

    /// As in `ops::Quantize`.
    int64_t axis() const { return perRow ? 0 : 1; }

    /// The reals that the stored values stand for.
    Term applied(const Term& x) const
    {
        const Terms parts = outputsOf(x.patch(), *this, {x}, 3);
        return parts[0].then(ops::Quantize{true, x.type(), axis()}, {parts[1], parts[2]});
    }
    static Term rounded(const Term& x) { return DynamicQuantize().applied(x); }
};

} // namespace axiscope::composites
