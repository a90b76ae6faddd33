// The innermost loop of all matrix products: some rows of the left matrix times a *panel*, which is eight columns of
// the right one as [depth][8]. The sums of a *tile* of a few rows stay in registers.
#pragma once

#include "relaxed.h"

namespace axiscope {

constexpr int panelWidth = 2 * lanes;

struct PanelProduct {
    const float* left;
    int leftStride, rows;
    const float* panel;
    int depth;
    float* result;
    int resultStride;
    /// Whether the sums go on from those in `result`.
    bool continues;
};

/// Adds a term to a sum. For integers, the floats only carry their bits.
using Accumulate = Vector (*)(Vector sum, Vector left, Vector right);

template <Accumulate Add, int Rows>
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
#pragma GCC unroll 6
        for (int row = 0; row < Rows; ++row) {
            const Vector factor = splat(left[row][Step]);
            sums[row][0] = Add(sums[row][0], factor, low);
            sums[row][1] = Add(sums[row][1], factor, high);
        }
        if (depth == Step + 1)
            return false;
        if constexpr (Step + 1 < steps)
            return advance<Step + 1>();
        depth -= steps;
        pin(panel += steps * panelWidth);
#pragma GCC unroll 6
        for (int row = 0; row < Rows; ++row)
            pin(left[row] += steps);
        return true;
    }
};

template <Accumulate Add, int Rows>
AXISCOPE_SHARED void multiplyTiles(const PanelProduct& product, int first, int end)
{
    for (; first < end; first += Rows) {
        Tile<Add, Rows> tile{{}, product.panel, product.depth, {}};
        const int stride = product.resultStride;
        float* result = product.result + first * stride;
#pragma GCC unroll 6
        for (int row = 0; row < Rows; ++row)
            tile.left[row] = product.left + (first + row) * product.leftStride;
        if (product.continues) {
#pragma GCC unroll 12
            for (int i = 0; i < 2 * Rows; ++i)
                tile.sums[i / 2][i % 2] = load(result + i / 2 * stride + i % 2 * lanes);
        }
        while (tile.advance()) {
        }
#pragma GCC unroll 6
        for (int row = 0; row < Rows; ++row, result += stride) {
            pin(result);
            store(result, tile.sums[row][0]);
            store(result + lanes, tile.sums[row][1]);
        }
    }
}

/// Divides the rows into tiles of `Rows` and `Rows - 1` rows, such as 10 into 4 + 3 + 3. A tile of only a row or two is
/// slow, since each addition waits for the one before. The depth is at least 1.
template <Accumulate Add, int Rows>
AXISCOPE_INLINE void multiplyInTiles(const PanelProduct& product)
{
    const int lower = partsOf(product.rows, Rows) * Rows - product.rows, end = product.rows - lower * (Rows - 1);
    if constexpr (Rows > 1) {
        if (end < 0)
            return multiplyInTiles<Add, Rows - 1>(product);
        if (lower > 0)
            multiplyTiles<Add, Rows - 1>(product, end, product.rows);
    }
    multiplyTiles<Add, Rows>(product, 0, end);
}

inline Vector addProduct(Vector sum, Vector left, Vector right)
{
    return sum + left * right;
}

#ifdef __wasm__
inline Vector addFused(Vector sum, Vector left, Vector right)
{
    return multiplyAdd(left, right, sum);
}
#endif

/// V8 has 15 registers on x86-64. They hold the panel's two vectors, a factor, and the sums of six rows, or of four
/// and their products. A fused step takes longer to finish, which only a matrix of several rows can hide.
AXISCOPE_SHARED void multiplyPanel(const PanelProduct& product, [[maybe_unused]] int matrixRows)
{
#ifdef __wasm__
    if (hasFusedMultiplyAdd && matrixRows > 2)
        return multiplyInTiles<addFused, 6>(product);
#endif
    multiplyInTiles<addProduct, 4>(product);
}

} // namespace axiscope
