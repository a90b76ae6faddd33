// Matrix products. They are cut into parts for the threads, those into blocks for the cache, and those into panels.
#pragma once

#include "blocks.h"
#include "tiles.h"

namespace axiscope {

/// So many terms are added at a time, so that a panel stays in the first-level cache.
constexpr int panelDepth = sizeof(Workspace::panel) / sizeof(float) / panelWidth;

/// [rows][depth] times [depth][columns], for each of the matrices of a batch or of a convolution's groups.
struct Product {
    int rows, depth, columns;
    int matrices = 1;
};

/// What one task computes.
struct Part {
    int matrix;
    int firstRow, rows;
    int firstColumn, columns;
};

/// Where a matrix of results goes, and where it lies in the layer's.
struct Destination {
    Epilogue epilogue;
    int row, column;
};

/// The rows of a block for which the scratch memory has room, with some to spare.
constexpr int rowsInScratch(int depth)
{
    return min(blockRows, scratchSize / (depth + 4 * lanes));
}

AXISCOPE_SHARED void forEachPart(const Product& product, int mostRows, Function<void(const Part&, Workspace&)> work)
{
    // A whole cache line, so that no two threads write to one.
    constexpr int unit = 2 * panelWidth;
    const int rows = product.rows, columns = product.columns, matrices = product.matrices;
    if (rows == 0 || columns == 0 || matrices == 0)
        return;
    // With few rows, the time goes into reading the right matrix.
    const int tasks = tasksFor((rows + 4.0f) * product.depth * columns * matrices / 8);
    const int down = partsOf(rows, mostRows), across = min(partsOf(tasks, matrices * down), partsOf(columns, unit));
    const int count = matrices * down * across;
    runTasks(count, tasks > 1 && count > 1, [&](int i, Workspace& workspace) {
        // Groups lie side by side, so they take turns while their rows are in the cache.
        const int x = i % across, matrix = i / across % matrices, y = i / across / matrices;
        const int row = cutAt(y, down, rows, 1), column = cutAt(x, across, columns, unit);
        work({matrix, row, cutAt(y + 1, down, rows, 1) - row, column, cutAt(x + 1, across, columns, unit) - column},
             workspace);
    });
}

/// A right matrix that was packed at export, as [panel][depth][8] with zeros after the last column.
struct Packed {
    const float* values;

    static constexpr int sizeOf(int depth, int columns) { return partsOf(columns, panelWidth) * panelWidth * depth; }

    const float* panel(const Product& product, int column, int first, int /*depth*/, float* /*room*/) const
    {
        return values + column * product.depth + first * panelWidth;
    }
};

/// A matrix whose element (i, j) is `values[i * rowStride + j * columnStride]`.
struct Matrix {
    const float* values;
    int rowStride, columnStride;

    /// Copies some of its rows and columns to where rows are `stride` apart.
    AXISCOPE_SHARED void copy(int firstRow, int rows, int firstColumn, int columns, float* to, int stride) const
    {
        const int down = rowStride, across = columnStride;
        const float* from = values + firstRow * down + firstColumn * across;
        for (; rows > 0; --rows, from += down, to += stride) {
            int i = 0;
            for (const float* at = from; i + lanes <= columns; i += lanes, at += lanes * across)
                store(to + i, across == 1 ? load(at) : Vector{at[0], at[across], at[2 * across], at[3 * across]});
            for (; i < columns; ++i)
                to[i] = from[i * across];
        }
    }

    /// As a right matrix, it is packed while running, as in attention.
    const float* panel(const Product& product, int column, int first, int depth, float* room) const
    {
        // What an earlier layer left there might be subnormal, and slow.
        const int columns = min(panelWidth, product.columns - column);
        if (columns < panelWidth)
            __builtin_memset(room, 0, depth * panelWidth * sizeof(float));
        copy(first, depth, column, columns, room, panelWidth);
        return room;
    }
};

/// `left` has the part's rows, without gaps.
template <class Right>
AXISCOPE_SHARED void multiplyPart(const Product& product, const Part& part, const float* left, const Right& right,
                                  Workspace& workspace, const Destination& to)
{
    if (product.depth == 0)
        __builtin_memset(workspace.block, 0, sizeof workspace.block);
    for (int column = part.firstColumn, end = column + part.columns; column < end; column += blockColumns) {
        const int columns = min(blockColumns, end - column);
        for (int first = 0; first < product.depth; first += panelDepth) {
            const int depth = min(panelDepth, product.depth - first);
            for (int at = 0; at < columns; at += panelWidth) {
                const float* panel = right.panel(product, column + at, first, depth, workspace.panel);
                multiplyPanel({left + first, product.depth, part.rows, panel, depth, workspace.block + at, blockColumns,
                               first > 0},
                              product.rows);
            }
        }
        to.epilogue({to.row + part.firstRow, part.rows, to.column + column, columns, blockColumns, workspace.block});
    }
}

/// Where the two operands of one of a batch's products begin.
struct Offsets {
    int left, right;
};
constexpr auto noBatch = [](int /*matrix*/) { return Offsets{}; };

/// A left matrix that is transposed must be no deeper than `longestSum`.
template <class Right>
AXISCOPE_SHARED void multiply(const Product& product, const Matrix& left, const Right& right, Epilogue epilogue,
                              Function<Offsets(int matrix)> offsetsOf = noBatch)
{
    const int depth = product.depth, mostRows = depth <= longestSum ? rowsInScratch(depth) : blockRows;
    forEachPart(product, mostRows, [&](const Part& part, Workspace& workspace) {
        const Offsets offsets = offsetsOf(part.matrix);
        const Matrix rows{left.values + offsets.left + part.firstRow * left.rowStride, left.rowStride,
                          left.columnStride};
        const bool isDense = rows.columnStride == 1 && rows.rowStride == depth;
        if (!isDense)
            rows.copy(0, part.rows, 0, depth, workspace.scratch, depth);
        Right own = right;
        own.values += offsets.right;
        multiplyPart(product, part, isDense ? rows.values : workspace.scratch, own, workspace,
                     {epilogue, part.matrix * product.rows, 0});
    });
}

} // namespace axiscope
