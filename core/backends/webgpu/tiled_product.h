#pragma once

#include "core/backends/plan/plan.h"

namespace axiscope::code {

/// A convolution or a matrix product as a stack of matrix products, whose elements are found by formulas. For a
/// convolution, a matrix is a group, a row a position of the window, and the depth its taps and their channels.
struct TiledProduct {
    Extent matrices = 1;
    Extent rows = 1;
    Extent columns = 1;
    Extent depth = 1;
    /// With fewer rows, columns or terms, one invocation for each element wastes less.
    static constexpr int64_t leastExtent = 8;
    /// Of the integers "matrix", "row", "k" and "n" (the column), as far as they apply.
    Formula left;
    Formula right;
    Expression position;
    Expression bias;

    /// Empty for another kind of step, and where tiles would be mostly empty at any size.
    static std::optional<TiledProduct> of(const Plan::Step& step);
};

} // namespace axiscope::code
