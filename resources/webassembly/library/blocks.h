// What the fast layers share. Each sees its result as a matrix, with a row for each pixel and a column for each
// channel. It computes a block that fits in the cache and hands it to an epilogue, which adds the bias, applies the
// elementwise operations that follow the layer, and stores the values. So the arithmetic exists once in the module,
// whatever the number of layers.
#pragma once

#include "threads.h"

namespace axiscope {

/// A part of a layer's result.
struct Block {
    int firstRow, rows;
    int firstColumn, columns;
    /// From one row of `values` to the next.
    int stride;
    const float* values;
    /// From one of its rows to the next, in the result.
    int rowStep = 1;
};

using Epilogue = Function<void(Block)>;

/// Stands for a way of finishing values that a layer doesn't need or doesn't have.
constexpr struct Without {
} without;

/// Makes an epilogue of functions `(sum, row, column)`. The first takes a vector of four columns, and the second a
/// float for those that are left.
template <class Four, class One>
auto finishing(Four four, One one)
{
    return [=](Block block) {
        for (int i = 0; i < block.rows; ++i) {
            const float* values = block.values + i * block.stride;
            const int row = block.firstRow + i * block.rowStep;
            int column = 0;
            if constexpr (!__is_same(Four, Without)) {
                for (; column + lanes <= block.columns; column += lanes)
                    four(load(values + column), row, block.firstColumn + column);
            }
            if constexpr (!__is_same(One, Without)) {
                for (; column < block.columns; ++column)
                    one(values[column], row, block.firstColumn + column);
            }
        }
    };
}

} // namespace axiscope
