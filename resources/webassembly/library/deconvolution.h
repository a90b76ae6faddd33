// The output cells of a deconvolution that lie a stride apart, a *phase*, all meet the same taps of the filters. So
// each phase is an ordinary convolution with those taps, whose results are spread out.
#pragma once

#include "windows.h"

namespace axiscope {

/// The convolution that gives the output cells `phase`, `phase + stride` and so on.
inline Axis phaseOf(const Axis& axis, int phase)
{
    const int size = (axis.size + axis.stride - 1) / axis.stride;
    // Zero weights would not do for the tap that it lacks, since they make NaN of an infinity.
    const bool hasFewerTaps = (phase + axis.before) % axis.stride + (size - 1) * axis.stride >= axis.size;
    return {.input = axis.input,
            .output = (axis.output - phase + axis.stride - 1) / axis.stride,
            .size = size,
            .before = size - 1 - (phase + axis.before) / axis.stride,
            .blind = hasFewerTaps};
}

/// The window has no dilation, and its padding is cropped from the output. There are filters for each phase in
/// turn, as `convolve` wants them: that phase's taps in reverse, after zeros if it has fewer than another.
AXISCOPE_SHARED void deconvolve(const Window& window, Convolution convolution, const float* input, Packed filters,
                                Epilogue epilogue)
{
    const Axis &depth = window.depth, &height = window.height, &width = window.width;
    for (int phase = 0; phase < depth.stride * height.stride * width.stride; ++phase) {
        const int x = phase % width.stride, y = phase / width.stride % height.stride;
        const int z = phase / width.stride / height.stride;
        const Window part{window.batch, window.channels, phaseOf(depth, z), phaseOf(height, y), phaseOf(width, x)};
        const auto pixelOf = [&](int row) {
            const int line = row / part.width.output, plane = line / part.height.output;
            const int wholePlane =
                plane / part.depth.output * depth.output + plane % part.depth.output * depth.stride + z;
            const int wholeLine = wholePlane * height.output + line % part.height.output * height.stride + y;
            return wholeLine * width.output + row % part.width.output * width.stride + x;
        };
        const auto spread = [&](const Block& block) {
            for (int done = 0; done < block.rows;) {
                const int row = block.firstRow + done;
                const int rows = min(block.rows - done, part.width.output - row % part.width.output);
                epilogue({pixelOf(row), rows, block.firstColumn, block.columns, block.stride,
                          block.values + done * block.stride, width.stride});
                done += rows;
            }
        };
        convolve(part, convolution, input, filters, spread);
        const int groups = convolution.groups;
        filters.values += groups * Packed::sizeOf(part.taps() * window.channels / groups, convolution.filters / groups);
    }
}

} // namespace axiscope
