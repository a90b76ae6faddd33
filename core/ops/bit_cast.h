#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// Reads the bits of each element as another type of the same width.
struct BitCast {
    static constexpr Signature signature{"bit_cast", Category::Data, "x"};
    ElementType to = ElementType::Int32;

    void attributes(AttributeFields& fields) { fields("to", to); }
    ElementType outputType(const Operands& /*in*/, size_t /*index*/) const { return to; }
    Shape outputShape(const Operands& in) const
    {
        if (in[0].type != ElementType::Unknown && (bitsOf(in[0].type) != bitsOf(to) || bitsOf(to) == 0))
            fail("The bits of {} can't be read as {}: the two types must have one width.", nameOf(in[0].type),
                 nameOf(to));
        return in.shape(0);
    }
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    Tensor evaluate(const Evaluation& call) const
    {
        // A boolean may hold only 0 or 1.
        Tensor result = Tensor::uninitialized(to == ElementType::Bool ? ElementType::UInt8 : to, call.dims());
        std::ranges::copy(call[0].bytes(), result.writeBytes().begin());
        return result;
    }
};

} // namespace axiscope::ops
