#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

struct Cast {
    static constexpr Signature signature{"cast", Category::Shape, "x"};
    ElementType to = ElementType::Unknown;

    void attributes(AttributeFields& fields) { fields("to", to); }
    ElementType outputType(const Operands& /*in*/, size_t /*index*/) const { return to; }
    static Shape outputShape(const Operands& in) { return in.shape(0); }
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    std::optional<Shape> elements(const Operands& in, const Dims& output) const;
    static Tensor evaluate(const Evaluation& call) { return call[0]; }
};

/// Where the bounds cross, `max` wins.
struct Clip {
    static constexpr Signature signature{"clip", Category::Activation, "x min? max?"};

    static Shape outputShape(const Operands& in);
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    static std::optional<Shape> elements(const Operands& in, const Dims& output);
    static Tensor evaluate(const Evaluation& call);
};

struct Select {
    static constexpr Signature signature{"select", Category::Arithmetic, "condition then else"};

    static ElementType outputType(const Operands& in, size_t /*index*/)
    {
        return in.has(1) ? in[1].type : ElementType::Unknown;
    }
    static Shape outputShape(const Operands& in);
    static void axes(AxisMap& map, const Operands& in);
    static std::optional<Shape> elements(const Operands& in, const Dims& output);
    static Tensor evaluate(const Evaluation& call);
};

/// Throws unless the input, if present, can hold exactly one value.
void requireScalar(const Operands& in, size_t index, std::string_view role);
/// Unknown in the cases where the condition is, unless both sides agree.
Extent chosenExtent(const Extent& condition, const Extent& whenTrue, const Extent& whenFalse);

} // namespace axiscope::ops
