#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

struct Range {
    static constexpr Signature signature{"range", Category::Data, "start end step"};

    static Shape outputShape(const Operands& in);
    static Tensor evaluate(const Evaluation& call);
};

/// A new axis of extent `depth` that holds `values[1]` at each index and `values[0]` elsewhere.
struct OneHot {
    static constexpr Signature signature{"one_hot", Category::Data, "indices depth values"};
    int64_t axis = -1;

    void attributes(AttributeFields& fields) { fields("axis", axis); }
    static ElementType outputType(const Operands& in, size_t /*index*/)
    {
        return in.has(2) ? in[2].type : ElementType::Unknown;
    }
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// Keeps one triangle of the last two axes, from the diagonal that is `offset` above the main one, and zeroes the rest.
struct Triangle {
    static constexpr Signature signature{"triangle", Category::Data, "x offset?"};
    bool upper = true;

    void attributes(AttributeFields& fields) { fields("upper", upper); }
    static Shape outputShape(const Operands& in);
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    Tensor evaluate(const Evaluation& call) const;
};

/// The coordinates of the elements that are not zero, one row for each axis.
struct NonZero {
    static constexpr Signature signature{"non_zero", Category::Data, "x"};

    static ElementType outputType(const Operands& /*in*/, size_t /*index*/) { return ElementType::Int64; }
    static Shape outputShape(const Operands& in) { return {std::ssize(in.shape(0)), Extent::unknown()}; }
    static Tensor evaluate(const Evaluation& call);
};

} // namespace axiscope::ops
