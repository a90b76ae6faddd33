#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// What the operators share that keep every value where it is and change only the shape.
struct Relabelling {
    static bool moves(size_t input) { return input == 0; }
    static Tensor evaluate(const Evaluation& call) { return call[0].reshaped(call.dims()); }
};

struct Identity {
    static constexpr Signature signature{
        .name = "identity", .category = Category::Shape, .inputs = "x", .takesSequences = true};
    static constexpr bool acceptsUnknownRank = true;

    static TensorInfos outputs(const Operands& in) { return {in[0]}; }
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    static Tensor evaluate(const Evaluation& call) { return call[0]; }
};

/// In the target, -1 takes what is left, and 0 copies the input's extent unless `literalZero`.
struct Reshape : Relabelling {
    static constexpr Signature signature{"reshape", Category::Shape, "x shape"};
    static constexpr bool acceptsUnknownRank = true;
    bool literalZero = false;

    void attributes(AttributeFields& fields) { fields("literal_zero", literalZero); }
    MaybeShape outputShape(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& in);
};

/// Joins the axes before `axis`, and those from it on.
struct Flatten : Relabelling {
    static constexpr Signature signature{"flatten", Category::Shape, "x"};
    static constexpr bool acceptsUnknownRank = true;
    int64_t axis = 1;

    void attributes(AttributeFields& fields) { fields("axis", axis); }
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
};

/// Drops the given axes, or else all of extent 1.
struct Squeeze : Relabelling {
    static constexpr Signature signature{"squeeze", Category::Shape, "x axes?"};

    static MaybeShape outputShape(const Operands& in);
    static void axes(AxisMap& map, const Operands& in);
};

/// Adds axes of extent 1, at positions of the output.
struct Unsqueeze : Relabelling {
    static constexpr Signature signature{"unsqueeze", Category::Shape, "x axes"};

    static MaybeShape outputShape(const Operands& in);
    static void axes(AxisMap& map, const Operands& in);
};

/// The extents from `start` up to `end`, which may count from the end.
struct ShapeOf {
    static constexpr Signature signature{"shape", Category::Shape, "x"};
    static constexpr bool acceptsUnknownRank = true;
    int64_t start = 0;
    int64_t end = largestRank;

    void attributes(AttributeFields& fields)
    {
        fields("start", start);
        fields("end", end);
    }
    static ElementType outputType(const Operands& /*in*/, size_t /*index*/) { return ElementType::Int64; }
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    std::optional<Shape> elements(const Operands& in, const Dims& output) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// For an operator that removes axes from its first input: links the remaining ones.
void linkRemaining(AxisMap& map, Port longer, Port shorter, const std::vector<size_t>& removed);
Shape withoutPositions(const Shape& shape, const std::vector<size_t>& removed);

} // namespace axiscope::ops
