#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// `round(x / scale) + zero`, saturated; or back, `(x - zero) * scale`. The scale and the zero are single values, or
/// have one for each position along `axis`, or for each `block` of positions.
struct Quantize {
    bool inverse = false;
    ElementType to = ElementType::Unknown;
    int64_t axis = 1;
    int64_t block = 0;

    /// Dequantized weights are no constants, so that passes leave them quantized.
    Signature signature() const
    {
        return {inverse ? "dequantize" : "quantize", Category::Arithmetic, "x scale zero?", 1, 0, !inverse};
    }
    void attributes(AttributeFields& fields);
    ElementType outputType(const Operands& /*in*/, size_t /*index*/) const { return to; }
    Shape outputShape(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    Tensor evaluate(const Evaluation& call) const;
};

} // namespace axiscope::ops
