// Convolution and pooling on channels-last data, [batch][depth][height][width][channel]. With fewer than three
// spatial axes, the leading ones have one cell.
#pragma once

#include "products.h"

namespace axiscope {

struct Axis {
    int input = 1, output = 1;
    int size = 1, stride = 1, dilation = 1;
    /// The padding. What rounding up adds beyond `after` is no padding, and counts in nothing.
    int before = 0, after = 0;
    /// So many of the first taps see only padding, wherever the window is.
    int blind = 0;
};

struct Window {
    int batch, channels;
    Axis depth = {}, height = {}, width = {};

    int pixels() const { return batch * depth.output * height.output * width.output; }
    int taps() const { return depth.size * height.size * width.size; }
};

/// A window at one position along an axis.
struct Span {
    /// Where tap 0 is; negative in the padding.
    int start;
    /// The taps from `first` up to `last` lie in the input, and those up to `padded` in the input or its padding.
    int first = 0, last, padded;

    Span(const Axis& axis, int position) : start(position * axis.stride - axis.before), padded(axis.size)
    {
        while (padded > 0 && start + (padded - 1) * axis.dilation >= axis.input + axis.after)
            --padded;
        last = padded;
        while (last > 0 && start + (last - 1) * axis.dilation >= axis.input)
            --last;
        while (first < last && (first < axis.blind || start + first * axis.dilation < 0))
            ++first;
    }

    bool holds(int tap) const { return first <= tap && tap < last; }
};

/// Neighbouring output pixels along the width, whose windows have the same taps in the input. So the loops over a run
/// need not look out for the padding.
struct Run {
    int image;
    Span depth, height, width;
    int pixels;

    /// Where a tap of the first pixel is in the input.
    int offset(const Window& window, int z, int y, int x) const
    {
        const int plane = image * window.depth.input + depth.start + z * window.depth.dilation;
        const int line = plane * window.height.input + height.start + y * window.height.dilation;
        return (line * window.width.input + width.start + x * window.width.dilation) * window.channels;
    }
};

/// The run that starts at an output pixel, with at most `limit` pixels.
AXISCOPE_SHARED Run runAt(const Window& window, int pixel, int limit)
{
    const Axis& width = window.width;
    const int x = pixel % width.output, line = pixel / width.output, plane = line / window.height.output;
    Run run{plane / window.depth.output, Span(window.depth, plane % window.depth.output),
            Span(window.height, line % window.height.output), Span(width, x), 1};
    const int room = width.input - 1 - (run.width.start + (width.size - 1) * width.dilation);
    if (run.width.start >= 0 && room > 0)
        run.pixels = min(min(1 + room / width.stride, width.output - x), limit);
    return run;
}

AXISCOPE_SHARED void copyRows(float* to, int toStride, const float* from, int fromStride, int rows, int count)
{
    for (; rows > 0; --rows, to += toStride, from += fromStride) {
        int i = 0;
        for (; i + lanes <= count; i += lanes)
            store(to + i, load(from + i));
        for (; i < count; ++i)
            store(to + i, from[i]);
    }
}

AXISCOPE_SHARED void clearRows(float* to, int stride, int rows, int count)
{
    for (; rows > 0; --rows, to += stride) {
        for (int i = 0; i < count; ++i)
            to[i] = 0;
    }
}

/// Writes what each window of a run sees of some channels as a row [tap][channel], with zeros for the padding.
AXISCOPE_SHARED void gatherPatches(const Window& window, const Run& run, const float* input, int channels,
                                   float* patches)
{
    const int length = window.taps() * channels, step = window.width.stride * window.channels;
    const bool tapsAreNeighbours = window.width.dilation == 1 && channels == window.channels;
    for (int z = 0; z < window.depth.size; ++z) {
        for (int y = 0; y < window.height.size; ++y) {
            for (int x = 0; x < window.width.size;) {
                const bool inside = run.depth.holds(z) && run.height.holds(y) && run.width.holds(x);
                const int taps = inside && tapsAreNeighbours ? run.width.last - x : 1;
                if (inside)
                    copyRows(patches, length, input + run.offset(window, z, y, x), step, run.pixels, taps * channels);
                else
                    clearRows(patches, length, run.pixels, channels);
                patches += taps * channels;
                x += taps;
            }
        }
    }
}

struct Convolution {
    int filters, groups;
};

/// Multiplies patches, a cache's worth at a time, by the filters. Those of each group are a matrix, `Packed` or
/// `Bytes`, with a row for each tap and input channel of the group.
template <class Right>
AXISCOPE_SHARED void convolve(const Window& window, Convolution convolution, const float* input, Right filters,
                              Epilogue epilogue)
{
    const int channels = window.channels / convolution.groups, length = window.taps() * channels;
    const Product product{window.pixels(), length, convolution.filters / convolution.groups, convolution.groups};
    forEachPart(product, rowsInScratch(length), [&](const Part& part, Workspace& workspace) {
        const int group = part.matrix;
        for (int row = 0; row < part.rows;) {
            const Run run = runAt(window, part.firstRow + row, part.rows - row);
            gatherPatches(window, run, input + group * channels, channels, workspace.scratch + row * length);
            row += run.pixels;
        }
        Right right = filters;
        right.values += group * Right::sizeOf(length, product.columns);
        multiplyPart(product, part, workspace.scratch, right, workspace, {epilogue, 0, group * product.columns});
    });
}

} // namespace axiscope
