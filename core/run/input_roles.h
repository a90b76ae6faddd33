#pragma once

#include "core/ir/graph.h"
#include "core/ops/integer_ranges.h"

namespace axiscope {

/// What an input stands for, which decides the values that are valid for it.
struct InputRole {
    enum class Kind : uint8_t {
        Reals,
        /// Whole numbers that stand for reals, such as pixels.
        Levels,
        /// Rows of a table, such as token ids.
        Indices,
        /// They count up along the last axis.
        Positions,
        /// 1 for a token, and 0 for the padding at the end.
        Mask,
        /// How many steps of each sequence are real.
        Lengths,
        Other,
    };
    Kind kind = Kind::Other;
    /// Of the shortest table that it indexes, or 0.
    int64_t rows = 0;
    /// The range of reals that a quantizer was calibrated for, if one comes before all else.
    std::optional<Interval> calibrated;

    bool isContinuous() const { return kind == Kind::Reals || kind == Kind::Levels; }
};

/// From what the graph does with the input, and from its name where that doesn't tell.
InputRole roleOf(const Graph& graph, VariableId input);

/// One choice among the values that inputs may take.
struct Draw {
    uint64_t seed = 0;
    /// In place of each input's usual range, and a factor for either.
    std::optional<Interval> reals;
    double scale = 1;
    /// With this, indices and positions count up from `page` times the tensor's size, so that successive pages go
    /// through a whole table.
    std::optional<int64_t> page;
};

/// Reals from -1 to 1. Integers and booleans are 0 or 1, which are valid as indices and masks.
Tensor randomTensor(ElementType type, const Dims& dims, uint64_t seed);
/// Spread evenly over the range.
Tensor randomReals(const Dims& dims, const Interval& range, uint64_t seed);
/// `steps` is the longest of the lengths, or the first of the positions.
Tensor inventedTensor(const InputRole& role, ElementType type, const Dims& dims, const Draw& draw, int64_t steps);

} // namespace axiscope
