// The window operations that treat each channel by itself: depthwise convolution and pooling. They differ only in
// how they fold a window's taps into one value.
#pragma once

#include "windows.h"

namespace axiscope {

/// Offsets into the input, and into filters that are laid out as [tap][channel].
struct Tap {
    int input, filter;
};

/// Lists the taps of a run that lie in the input, and returns where the list ends.
AXISCOPE_SHARED const Tap* listTaps(const Window& window, const Run& run, Tap* next)
{
    for (int z = run.depth.first; z < run.depth.last; ++z) {
        for (int y = run.height.first; y < run.height.last; ++y) {
            const int line = (z * window.height.size + y) * window.width.size;
            for (int x = run.width.first; x < run.width.last; ++x)
                *next++ = {run.offset(window, z, y, x), (line + x) * window.channels};
        }
    }
    return next;
}

enum class Folded { Weighted, Largest, Mean };
enum class Padding { Zeros, Ignored };

/// What `foldChannels` needs to know of a run.
struct Folding {
    const Tap *taps, *endOfTaps;
    const float* input;
    const float* filters;
    /// From one pixel to the next, in the input and in the result.
    int step, resultStep;
    float start, divisor;
};

/// Folds the channels of `Pixels` neighbours from `channel` on, with `Count` registers for each, and returns the first
/// channel that is left.
template <Folded Kind, int Pixels, class Value, int Count>
AXISCOPE_INLINE int foldChannels(const Folding& folding, int channel, int last, float* result)
{
    constexpr int width = widthOf<Value>;
    for (; channel + Count * width <= last; channel += Count * width) {
        Value values[Pixels * Count];
#pragma GCC unroll 8
        for (int i = 0; i < Pixels * Count; ++i)
            values[i] = Value{} + (Kind == Folded::Largest ? folding.start : 0);
        for (const Tap* tap = folding.taps; tap != folding.endOfTaps; ++tap) {
            const float* input = folding.input + tap->input + channel;
            const float* weights = Kind == Folded::Weighted ? folding.filters + tap->filter + channel : nullptr;
            pin(weights);
#pragma GCC unroll 4
            for (int pixel = 0; pixel < Pixels; ++pixel, input += folding.step) {
                pin(input);
#pragma GCC unroll 8
                for (int i = 0; i < Count; ++i) {
                    const Value x = loadAs<Value>(input + i * width);
                    Value& value = values[pixel * Count + i];
                    if constexpr (Kind == Folded::Weighted)
                        value += x * loadAs<Value>(weights + i * width);
                    else
                        value = Kind == Folded::Largest ? max(value, x) : value + x;
                }
            }
        }
        float* to = result + channel;
#pragma GCC unroll 4
        for (int pixel = 0; pixel < Pixels; ++pixel, to += folding.resultStep) {
            pin(to);
#pragma GCC unroll 8
            for (int i = 0; i < Count; ++i) {
                const Value value = values[pixel * Count + i];
                store(to + i * width, Kind == Folded::Mean ? value / folding.divisor : value);
            }
        }
    }
    return channel;
}

template <Folded Kind>
AXISCOPE_SHARED void foldRun(Folding folding, int pixels, int channels, float* result)
{
    // Neighbours share the loads of their weights.
    if constexpr (Kind == Folded::Weighted) {
        for (; pixels >= 4; pixels -= 4, folding.input += 4 * folding.step, result += 4 * channels) {
            const int channel = foldChannels<Kind, 4, Vector, 2>(folding, 0, channels, result);
            foldChannels<Kind, 4, float, 1>(folding, channel, channels, result);
        }
    }
    for (; pixels > 0; --pixels, folding.input += folding.step, result += channels) {
        int channel = foldChannels<Kind, 1, Vector, 8>(folding, 0, channels, result);
        channel = foldChannels<Kind, 1, Vector, 2>(folding, channel, channels, result);
        foldChannels<Kind, 1, float, 1>(folding, channel, channels, result);
    }
}

template <Folded Kind>
AXISCOPE_SHARED void foldWindows(const Window& window, Padding padding, const float* input, const float* filters,
                                 Epilogue epilogue)
{
    const int most = min(window.channels, blockSize);
    const float operations = 0.25f * window.pixels() * window.channels * window.taps();
    forEachRange(window.pixels(), lanes, operations, [&](int pixel, int end, Workspace& workspace) {
        Tap* taps = reinterpret_cast<Tap*>(workspace.scratch);
        while (pixel < end) {
            const Run run = runAt(window, pixel, min(blockSize / most, end - pixel));
            const Tap* endOfTaps = listTaps(window, run, taps);
            const int inside = static_cast<int>(endOfTaps - taps);
            const int counted =
                padding == Padding::Zeros ? run.depth.padded * run.height.padded * run.width.padded : inside;
            for (int channel = 0; channel < window.channels; channel += most) {
                const int columns = min(most, window.channels - channel);
                foldRun<Kind>({taps, endOfTaps, input + channel, filters ? filters + channel : nullptr,
                               window.width.stride * window.channels, columns, counted > inside ? 0 : -infinity,
                               static_cast<float>(counted)},
                              run.pixels, columns, workspace.block);
                epilogue({pixel, run.pixels, channel, columns, columns, workspace.block});
            }
            pixel += run.pixels;
        }
    });
}

inline void convolveDepthwise(const Window& window, const float* input, const float* filters, Epilogue epilogue)
{
    foldWindows<Folded::Weighted>(window, Padding::Zeros, input, filters, epilogue);
}

inline void poolLargest(const Window& window, Padding padding, const float* input, Epilogue epilogue)
{
    foldWindows<Folded::Largest>(window, padding, input, nullptr, epilogue);
}

inline void poolMean(const Window& window, Padding padding, const float* input, Epilogue epilogue)
{
    foldWindows<Folded::Mean>(window, padding, input, nullptr, epilogue);
}

} // namespace axiscope
