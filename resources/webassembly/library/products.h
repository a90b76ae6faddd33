// Matrix products. The right matrix is packed in panels of eight columns, [panel][depth][8], with zeros after the
// last column, so that the innermost loop reads it in sequence.
#pragma once

#include "blocks.h"

namespace axiscope {

constexpr int panelWidth = 2 * lanes;
/// Eight sums, two vectors of the panel, a factor and a product fit in the 14 registers that V8 has on x86-64.
constexpr int tileRows = 4;
constexpr int blockColumns = 64;
constexpr int blockRows = blockSize / blockColumns;

/// For an operand that has to be rearranged first. A quarter of a second-level cache, unless one panel needs more.
constexpr int leastScratchSize = max(32768, panelWidth* longestSum);
#ifdef AXISCOPE_OPEN_SIZES
/// A product's depth may then be any size, and 0 too.
constexpr bool hasOpenSizes = true;
inline int scratchSize = leastScratchSize;
inline float* scratch;

inline void makeScratchFor(int depth)
{
    scratchSize = max(scratchSize, panelWidth * depth);
}
#else
constexpr bool hasOpenSizes = false;
constexpr int scratchSize = leastScratchSize;
alignas(64) inline float scratch[scratchSize];
#endif

constexpr int packedSize(int depth, int columns)
{
    return (columns + panelWidth - 1) / panelWidth * panelWidth * depth;
}

/// Some rows of the left matrix times one panel, with the sums in registers.
template <int Rows>
struct Tile {
    static constexpr int steps = 4;
    const float* left[Rows];
    const float* panel;
    int depth;
    Vector sums[Rows][2];

    /// Adds the next terms, and returns whether more remain. Since it can stop after each step, clang won't move the
    /// arithmetic behind the loads of all the steps, for which there are too few registers.
    template <int Step = 0>
    AXISCOPE_INLINE bool advance()
    {
        const Vector low = load(panel + Step * panelWidth), high = load(panel + Step * panelWidth + lanes);
#pragma GCC unroll 4
        for (int row = 0; row < Rows; ++row) {
            const Vector factor = splat(left[row][Step]);
            sums[row][0] += factor * low;
            sums[row][1] += factor * high;
        }
        if (depth == Step + 1)
            return false;
        if constexpr (Step + 1 < steps)
            return advance<Step + 1>();
        depth -= steps;
        pin(panel += steps * panelWidth);
#pragma GCC unroll 4
        for (int row = 0; row < Rows; ++row)
            pin(left[row] += steps);
        return true;
    }
};

template <int Rows>
AXISCOPE_INLINE void multiplyTile(const float* left, const float* panel, int depth, float* result)
{
    Tile<Rows> tile{{}, panel, depth, {}};
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row)
        tile.left[row] = left + row * depth;
    while ((!hasOpenSizes || depth > 0) && tile.advance()) {
    }
    pin(result);
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) {
        store(result + row * blockColumns, tile.sums[row][0]);
        store(result + row * blockColumns + lanes, tile.sums[row][1]);
    }
}

AXISCOPE_SHARED void multiplyPanel(const float* left, int rows, const float* panel, int depth, float* result)
{
    int row = 0;
    for (; row + tileRows <= rows; row += tileRows)
        multiplyTile<tileRows>(left + row * depth, panel, depth, result + row * blockColumns);
    for (; row < rows; ++row)
        multiplyTile<1>(left + row * depth, panel, depth, result + row * blockColumns);
}

/// [rows][depth] times [depth][columns], with a depth of at least 1 unless the sizes are open.
struct Product {
    int rows, depth, columns;
    /// Where it lies in the layer's result, which may have several groups or batches.
    int firstRow = 0, firstColumn = 0;
};

AXISCOPE_SHARED void multiply(const Product& product, const float* left, const float* packed, Epilogue epilogue)
{
    const int depth = product.depth;
    for (int row = 0; row < product.rows; row += blockRows) {
        const int rows = min(blockRows, product.rows - row);
        for (int column = 0; column < product.columns; column += blockColumns) {
            const int columns = min(blockColumns, product.columns - column);
            for (int at = 0; at < columns; at += panelWidth)
                multiplyPanel(left + row * depth, rows, packed + (column + at) * depth, depth, blockValues + at);
            epilogue({product.firstRow + row, rows, product.firstColumn + column, columns, blockColumns});
        }
    }
}

/// A matrix whose element (i, j) is `values[i * rowStride + j * columnStride]`.
struct Matrix {
    const float* values;
    int rowStride, columnStride;
};

AXISCOPE_SHARED void packPanel(Matrix from, int depth, int columns, float* panel)
{
    for (int k = 0; k < depth; ++k, from.values += from.rowStride, panel += panelWidth) {
        for (int column = 0; column < panelWidth; ++column)
            panel[column] = column < columns ? from.values[column * from.columnStride] : 0;
    }
}

/// For a right matrix that is not known at export, as in attention. It is packed here, a part at a time.
AXISCOPE_SHARED void multiply(const Product& product, const float* left, const Matrix& right, Epilogue epilogue)
{
    const int most = scratchSize / (hasOpenSizes ? max(product.depth, 1) : product.depth) / panelWidth * panelWidth;
    for (int first = 0; first < product.columns; first += most) {
        const int columns = min(most, product.columns - first);
        for (int at = 0; at < columns; at += panelWidth) {
            const Matrix part{right.values + (first + at) * right.columnStride, right.rowStride, right.columnStride};
            packPanel(part, product.depth, columns - at, scratch + at * product.depth);
        }
        multiply({product.rows, product.depth, columns, product.firstRow, first}, left, scratch, epilogue);
    }
}

} // namespace axiscope
