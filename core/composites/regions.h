#pragma once

#include "core/composites/composite.h"

// Operators that bring regions of N×C×H×W images to one size. `boxes` has a row (left, top, right, bottom) for each of
// the R regions, and `items` says which image each lies in. The result is R×C×height×width.
namespace axiscope::composites {

/// The bins into which each region is divided.
struct RegionBins {
    int64_t height = 1;
    int64_t width = 1;
    /// Turns the boxes' coordinates into cells.
    double scale = 1;

    void attributes(AttributeFields& fields);
};

struct RoiAlign : Composite<RoiAlign> {
    static constexpr Signature signature{"roi_align", Category::Pooling, "x boxes items"};
    static constexpr std::string_view reference = R"(== Aligned regions of interest: roi_align
Divides each box into bins, interpolates the image at a lattice of points in each bin, and takes their mean. No coordinate is rounded, so a detector's masks stay aligned with the image.
onnx: The mode max takes the largest of the weighted corners, not of the interpolated values. Before opset 16, boxes are not shifted by half a cell.)";

    RegionBins bins;
    /// The points along each axis of a bin. With 0, they are as many as the bin has cells, rounded up.
    int64_t samples = 0;
    /// Cell i spans from i to i + 1. Otherwise its centre is at i, and a box is at least one cell large.
    bool halfPixel = true;
    /// A bin gives the largest of the terms that the interpolations would add up.
    bool largest = false;

    void attributes(AttributeFields& fields);
    static void axes(AxisMap& map, const Operands& in);
    Terms decompose(const Terms& in) const;
};

struct RoiPool : Composite<RoiPool> {
    static constexpr Signature signature{"roi_pool", Category::Pooling, "x boxes items"};
    static constexpr std::string_view reference = R"(== Pooled regions of interest: roi_pool onnx:MaxRoiPool
Rounds each box to whole cells, divides it into bins, and takes the largest value in each. A bin outside the image gives 0.)";

    RegionBins bins;

    void attributes(AttributeFields& fields) { bins.attributes(fields); }
    static void axes(AxisMap& map, const Operands& in) { RoiAlign::axes(map, in); }
    Terms decompose(const Terms& in) const;
};

} // namespace axiscope::composites
