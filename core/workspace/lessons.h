#pragma once

#include "core/support/files.h"

#include <array>

namespace axiscope {

/// A workspace that comes with the program.
struct Lesson {
    std::string_view file;
    std::string_view title;
    std::string_view summary;
};

constexpr auto lessons = std::to_array<Lesson>({
    {"output-size.axiscope", "Output size", "Count the places where a window fits."},
    {"same-padding.axiscope", "SAME is not kernel/2", "One shape, two paddings, other numbers."},
    {"rounding.axiscope", "Floor, ceil and cover-all", "Three ways to treat what is left over."},
    {"max-pooling.axiscope", "Max pooling and zeros", "Why it doesn't pad with zero."},
    {"axis-order.axiscope", "NCHW and NHWC", "The same image in two sequences."},
    {"im2col.axiscope", "From convolution to code", "A trained network, by way of im2col."},
    {"attention.axiscope", "Attention's axes", "Heads, queries and keys, step by step."},
    {"quantization.axiscope", "Quantization", "Reals in 8 bits, and what is lost."},
});

/// Writes the lessons and their samples into a folder, unless they are there already.
void unpackLessons(const Path& folder);

} // namespace axiscope
