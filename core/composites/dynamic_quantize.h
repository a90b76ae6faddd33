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
Quantizes to 8 bits, with a scale and a zero point that it works out on each run from the lowest and the highest value. The range always includes 0. So a sample's result depends on the other samples of its batch.
> scale = (max(x, 0) − min(x, 0)) / 255)";

    static Terms decompose(const Terms& in)
    {
        using enum ops::Binary::Function;
        const Term x = in[0].widened();
        const Term lowest = x.then(ops::Reduce{ops::Reduce::Function::Min, false}).binary(Min, 0);
        const Term range = x.then(ops::Reduce{ops::Reduce::Function::Max, false}).binary(Max, 0) - lowest;
        // For an input of zeros, onnxruntime takes the scale 1.
        const Term scale = range.binary(Equal, 0).choose(1, range / 255);
        const ops::Quantize toBytes{false, ElementType::UInt8};
        const Term zero = lowest.unary(ops::Unary::Function::Neg).then(toBytes, {scale});
        return {x.then(toBytes, {scale, zero}), scale, zero};
    }

    /// The reals that the stored values stand for.
    static Term rounded(const Term& x)
    {
        const Terms parts = outputsOf(x.patch(), DynamicQuantize(), {x}, 3);
        return parts[0].then(ops::Quantize{true, x.type()}, {parts[1], parts[2]});
    }
};

} // namespace axiscope::composites
