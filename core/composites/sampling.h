#pragma once

#include "core/composites/composite.h"

// Operators that read an image between its cells. Images are N×C×D₁…Dᵣ, with any number r of spatial axes.
namespace axiscope::composites {

/// The grid is N×O₁…Oᵣ×r, and the result N×C×O₁…Oᵣ. A point lists its coordinates from the last axis to the first.
struct GridSample : Composite<GridSample> {
    static constexpr Signature signature{"grid_sample", Category::Data, "x grid"};
    static constexpr std::string_view reference = R"(== Sampling at a grid: grid_sample
Reads the image at the point that the grid names for each output cell, and interpolates between the cells around it. A point is (x, y), with −1 and 1 for the image's edges, or with aligned corners for the centres of its outer cells.)";

    enum class Method : uint8_t { Nearest, Linear, Cubic };
    static constexpr auto methodNames = std::to_array<std::string_view>({"nearest", "linear", "cubic"});
    /// What lies beyond the image.
    enum class Outside : uint8_t { Zeros, Border, Reflection };
    static constexpr auto outsideNames = std::to_array<std::string_view>({"zeros", "border", "reflection"});

    Method method = Method::Linear;
    Outside outside = Outside::Zeros;
    bool alignCorners = false;

    void attributes(AttributeFields& fields);
    static void axes(AxisMap& map, const Operands& in);
    Terms decompose(const Terms& in) const;
};

/// `matrices` is N×r×(r + 1), and `size` the shape of the image that a `GridSample` is to make from the result.
struct AffineGrid : Composite<AffineGrid> {
    static constexpr Signature signature{"affine_grid", Category::Data, "matrices size"};
    static constexpr std::string_view reference = R"(== Affine grid: affine_grid
Maps the position of each output cell, from −1 to 1, by one matrix for each sample. Sampling an image at this grid turns, scales, shears and shifts it.
> (x, y) → matrix · (x, y, 1))";

    /// The outer cells lie at -1 and 1. A lone cell lies at 0, as in PyTorch.
    bool alignCorners = false;

    void attributes(AttributeFields& fields) { fields("align_corners", alignCorners); }
    Terms decompose(const Terms& in) const;
};

/// The weights are O×I×K₁…Kᵣ. The offsets have a channel for each offset group, tap and spatial axis, in that sequence,
/// and the mask one for each offset group and tap. Both have the result's spatial axes.
struct DeformableConvolution : Composite<DeformableConvolution> {
    static constexpr Signature signature{"deform_conv", Category::Layer, "x weights offsets bias? mask?"};
    static constexpr std::string_view reference = R"(== Deformable convolution: deform_conv
A convolution whose taps are moved by offsets that differ from one output cell to the next. A tap reads between cells by linear interpolation, sees zeros beyond the image, and may be scaled by a mask.)";

    Window window;
    int64_t groups = 1;
    /// The input's channels form so many runs, each with offsets of its own.
    int64_t offsetGroups = 1;

    void attributes(AttributeFields& fields);
    static void axes(AxisMap& map, const Operands& in);
    Terms decompose(const Terms& in) const;
};

} // namespace axiscope::composites
