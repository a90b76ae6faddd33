#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// Python's slices on several axes: bounds may count from the end and are clamped, and steps may be negative.
struct Slice {
    static constexpr Signature signature{"slice", Category::Data, "x starts ends axes? steps?"};

    struct Range {
        Extent first;
        Extent count;
        int64_t step = 1;
    };
    /// What is taken of every axis of the input.
    static std::vector<Range> ranges(const Operands& in);

    static Shape outputShape(const Operands& in);
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    static bool moves(size_t input) { return input == 0; }
    static Tensor evaluate(const Evaluation& call);
};

} // namespace axiscope::ops
