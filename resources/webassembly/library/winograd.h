// Winograd's way to convolve with 3×3 filters. A *square* of 4×4 output pixels follows from 6×6 input pixels. Those and
// the filters are transformed, so that the square takes 36 products for each pair of channels instead of 144. The
// filters are transformed anew in each run, a few at a time: stored, they would take four times the memory.
//
// The transforms evaluate polynomials at 0, ±1/√2, ±√2 and infinity. Of the usual choices, these round the least.
#pragma once

#include "functions.h"
#include "windows.h"

namespace axiscope {
namespace winograd {

constexpr int side = 4, span = 6, cells = span * span;
constexpr float rootOfHalf = 0.70710678f;
/// So many squares, channels and filters are in work at a time.
constexpr int mostSquares = 48, mostChannels = 64, mostFilters = 2 * panelWidth;
/// From one cell's matrix to the next. Without the gap, they would all compete for one set of the cache.
constexpr int gap = 16;
constexpr int filterStride = mostChannels * panelWidth + gap, sumStride = mostSquares * mostFilters + gap;
static_assert(cells * (filterStride + sumStride) <= scratchSize);

/// Along one axis, for `count` values side by side.
AXISCOPE_SHARED void transformInputs(const float* const (&from)[span], float* to, int stride, int count)
{
    const float *from0 = from[0], *from1 = from[1], *from2 = from[2], *from3 = from[3], *from4 = from[4],
                *from5 = from[5];
    const Vector half = constant<0.5f>, root = constant<rootOfHalf>;
    for (int i = 0; i < count; i += lanes, to += lanes) {
        const Vector x0 = load(from0 + i), x1 = load(from1 + i), x2 = load(from2 + i), x3 = load(from3 + i),
                     x4 = load(from4 + i), x5 = load(from5 + i);
        const Vector nearEven = x4 - (x2 + x2), nearOdd = x3 - (x1 + x1), farEven = x4 - half * x2;
        const Vector farOdd = (x3 + x3) - x1, near = root * nearOdd, far = root * farOdd;
        store(to, x0 + (nearEven - half * x2));
        store(to + stride, nearEven + near);
        store(to + 2 * stride, nearEven - near);
        store(to + 3 * stride, farEven + far);
        store(to + 4 * stride, farEven - far);
        store(to + 5 * stride, (x5 - half * x3) - farOdd);
    }
}

/// Along one axis. The factors that belong here are left to `transformSums`, which has less to do.
template <class Take>
AXISCOPE_INLINE void transformTaps(Vector first, Vector middle, Vector last, Take take)
{
    const Vector half = constant<0.5f>, root = constant<rootOfHalf>;
    const Vector odd = root * middle, near = first + half * last, far = half * first + last;
    take(0, first);
    take(1, near + odd);
    take(2, near - odd);
    take(3, far + odd);
    take(4, far - odd);
    take(5, last);
}

/// Along both axes, from [tap][count] with the taps `stride` apart.
AXISCOPE_SHARED void transformFilters(const float* from, int stride, int count, float* to)
{
    for (const float* end = from + count; from < end; from += lanes, to += lanes) {
        Vector lines[span][3];
#pragma GCC unroll 3
        for (int x = 0; x < 3; ++x) {
            transformTaps(load(from + x * stride), load(from + (3 + x) * stride), load(from + (6 + x) * stride),
                          [&](int y, Vector value) { lines[y][x] = value; });
        }
        pin(to);
#pragma GCC unroll 6
        for (int y = 0; y < span; ++y) {
            transformTaps(lines[y][0], lines[y][1], lines[y][2],
                          [&](int x, Vector value) { store(to + (y * span + x) * filterStride, value); });
        }
    }
}

/// Along one axis, and in place: six sums become four pixels.
AXISCOPE_SHARED void transformSums(float* at, int stride, int count)
{
    for (const float* end = at + count; at < end; at += lanes) {
        const Vector x1 = load(at + stride), x2 = load(at + 2 * stride), x3 = load(at + 3 * stride),
                     x4 = load(at + 4 * stride);
        const Vector nearEven = (x1 + x2) * constant<1 / 3.0f>, farEven = (x3 + x4) * constant<1 / 3.0f>;
        const Vector nearOdd = (x1 - x2) * constant<rootOfHalf / 3>, farOdd = (x3 - x4) * constant<2 * rootOfHalf / 3>;
        store(at, load(at) + (farEven - (nearEven + nearEven)));
        store(at + stride, farOdd - (nearOdd + nearOdd));
        store(at + 2 * stride, (farEven + farEven) - nearEven);
        store(at + 3 * stride, load(at + 5 * stride) + ((farOdd + farOdd) - nearOdd));
    }
}

/// A square's first output pixel. They are counted row by row.
struct Corner {
    int image, y, x;

    Corner(const Window& window, int square)
    {
        const int across = partsOf(window.width.output, side), down = partsOf(window.height.output, side);
        image = square / across / down;
        y = square / across % down * side;
        x = square % across * side;
    }
};

/// Writes a row of channels into each of the 36 matrices, which are `stride` apart.
AXISCOPE_SHARED void transformSquare(const Window& window, Corner corner, const float* input, const float* zeros,
                                     float* to, int stride)
{
    const Axis &height = window.height, &width = window.width;
    const float* from[span];
    for (int x = 0; x < span; ++x) {
        for (int y = 0; y < span; ++y) {
            const int line = corner.y + y - height.before, cell = corner.x + x - width.before;
            const bool isInside = line >= 0 && line < height.input && cell >= 0 && cell < width.input;
            from[y] = isInside ? input + ((corner.image * height.input + line) * width.input + cell) * window.channels
                               : zeros;
        }
        transformInputs(from, to + x * stride, span * stride, window.channels);
    }
    for (int y = 0; y < span; ++y, to += span * stride) {
        for (int x = 0; x < span; ++x)
            from[x] = to + x * stride;
        transformInputs(from, to, stride, window.channels);
    }
}

/// Turns the sums into pixels. Those at one place in a row of squares make a block.
AXISCOPE_SHARED void finishSquares(const Window& window, const Part& part, float* sums, Epilogue epilogue)
{
    for (int x = 0; x < span; ++x)
        transformSums(sums + x * sumStride, span * sumStride, part.rows * mostFilters);
    for (int y = 0; y < side; ++y)
        transformSums(sums + y * span * sumStride, sumStride, part.rows * mostFilters);
    const int height = window.height.output, width = window.width.output;
    for (int done = 0, squares; done < part.rows; done += squares) {
        const Corner corner(window, part.firstRow + done);
        squares = min(part.rows - done, partsOf(width - corner.x, side));
        for (int y = 0; y < min(side, height - corner.y); ++y) {
            for (int x = 0; x < side; ++x) {
                epilogue({(corner.image * height + corner.y + y) * width + corner.x + x,
                          min(squares, partsOf(width - corner.x - x, side)), part.firstColumn, part.columns,
                          mostFilters, sums + (y * span + x) * sumStride + done * mostFilters, side});
            }
        }
    }
}

AXISCOPE_SHARED void convolvePart(const Window& window, const Product& product, const Part& part, const float* input,
                                  Packed filters, Workspace& workspace, Epilogue epilogue)
{
    const int channels = window.channels, stride = part.rows * channels + gap;
    float *inputs = workspace.scratch, *panels = workspace.spare, *sums = panels + cells * filterStride;
    clearRows(workspace.spare, 0, 1, channels);
    for (int i = 0; i < part.rows; ++i)
        transformSquare(window, {window, part.firstRow + i}, input, workspace.spare, inputs + i * channels, stride);
    for (int column = part.firstColumn, end = column + part.columns; column < end; column += mostFilters) {
        const int columns = min(mostFilters, end - column);
        for (int at = 0; at < columns; at += panelWidth) {
            for (int first = 0; first < channels; first += mostChannels) {
                const int depth = min(mostChannels, channels - first);
                transformFilters(filters.values + (column + at) * 9 * channels + first * panelWidth,
                                 channels * panelWidth, depth * panelWidth, panels);
                for (int cell = 0; cell < cells; ++cell) {
                    multiplyPanel({inputs + cell * stride + first, channels, part.rows, panels + cell * filterStride,
                                   depth, sums + cell * sumStride + at, mostFilters, first > 0},
                                  product.rows);
                }
            }
        }
        finishSquares(window, {0, part.firstRow, part.rows, column, columns}, sums, epilogue);
    }
}

/// A NaN or a huge value, such as a mask of -1e9, would spoil the outputs in its square that don't depend on it.
AXISCOPE_SHARED bool areModerate(const float* values, int count)
{
    const auto sizes = [=](int i) { return abs(load(values + i)); };
    return fold<Fold::Largest>(0, count, sizes, [=](int i) { return abs(values[i]); }) < 1e4f;
}

} // namespace winograd

/// Like `convolve`, for two axes with a stride and a dilation of 1, one group, and whole vectors of channels.
AXISCOPE_SHARED void convolve3x3(const Window& window, Convolution convolution, const float* input, Packed filters,
                                 Epilogue epilogue)
{
    using namespace winograd;
    const int squares = window.batch * partsOf(window.height.output, side) * partsOf(window.width.output, side);
    const int most = min(mostSquares, (scratchSize / cells - gap) / window.channels);
    // Transforming the filters costs as much as a few squares, and at the borders a part of each square is wasted. A
    // small layer has too little to gain for its larger rounding error.
    if (most == 0 || window.pixels() < 5 * (squares + 3) ||
        9.0f * window.pixels() * window.channels * convolution.filters < 1e6f ||
        !areModerate(input, window.batch * window.height.input * window.width.input * window.channels))
        return convolve(window, convolution, input, filters, epilogue);
    const Product product{squares, cells * window.channels, convolution.filters};
    forEachPart(product, most, [&](const Part& part, Workspace& workspace) {
        convolvePart(window, product, part, input, filters, workspace, epilogue);
    });
}

} // namespace axiscope
