#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

// In all of these, a negative index counts from the end.

/// Replaces one axis by the axes of `indices`. With axis 0, this is an embedding.
struct Gather {
    static constexpr Signature signature{"gather", Category::Data, "data indices"};
    int64_t axis = 0;

    void attributes(AttributeFields& fields) { fields("axis", axis); }
    Shape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    static bool moves(size_t input) { return input == 0; }
    Tensor evaluate(const Evaluation& call) const;
};

/// Each index picks one element along `axis`; its own position gives the other coordinates.
struct GatherElements {
    static constexpr Signature signature{"gather_elements", Category::Data, "data indices"};
    int64_t axis = 0;

    void attributes(AttributeFields& fields) { fields("axis", axis); }
    Shape outputShape(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    Tensor evaluate(const Evaluation& call) const;
};

/// The last axis of `indices` holds coordinates into the axes of `data` that follow the shared batch axes.
struct GatherBlocks {
    static constexpr Signature signature{"gather_blocks", Category::Data, "data indices"};
    int64_t batchAxes = 0;

    void attributes(AttributeFields& fields) { fields("batch_axes", batchAxes); }
    MaybeShape outputShape(const Operands& in) const;
    void axes(AxisMap& map, const Operands& in) const;
    Tensor evaluate(const Evaluation& call) const;
};

/// A copy of `data` with `updates` written where `GatherElements`, or `GatherBlocks`, would read.
struct Scatter {
    enum class Combination : uint8_t { Replace, Add, Mul, Min, Max };
    static constexpr auto combinationNames = std::to_array<std::string_view>({"none", "add", "mul", "min", "max"});
    bool blocks = false;
    int64_t axis = 0;
    Combination combination = Combination::Replace;

    Signature signature() const
    {
        return {blocks ? "scatter_blocks" : "scatter_elements", Category::Data, "data indices updates"};
    }
    void attributes(AttributeFields& fields);
    Shape outputShape(const Operands& in) const;
    static void axes(AxisMap& map, const Operands& /*in*/) { map.linkAll(Port::in(0), Port::out()); }
    Tensor evaluate(const Evaluation& call) const;
};

} // namespace axiscope::ops
