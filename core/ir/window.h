#pragma once

#include "core/ir/shape.h"

#include <array>

namespace axiscope {

enum class PaddingRule : uint8_t {
    Explicit,
    /// As much as keeps ceil(input / stride) outputs, with an odd cell at the end.
    SameUpper,
    /// The same, with the odd cell at the start.
    SameLower,
    Valid,
};
constexpr auto paddingRuleNames = std::to_array<std::string_view>({"explicit", "same-upper", "same-lower", "valid"});

constexpr bool isSame(PaddingRule rule)
{
    return rule == PaddingRule::SameUpper || rule == PaddingRule::SameLower;
}

enum class Rounding : uint8_t {
    Floor,
    /// Adds a window that reaches past the padding, unless it would start beyond the input.
    Ceil,
    /// Adds that window wherever it starts.
    CoverAll,
};
constexpr auto roundingNames = std::to_array<std::string_view>({"floor", "ceil", "cover-all"});

/// What a window sees in the padding.
enum class Border : uint8_t {
    /// Zeros for a window; a Pad may give another value.
    Constant,
    /// Nothing: the cell wins no maximum and counts in no average.
    Ignore,
    Edge,
    /// Mirrored about the last cell.
    Reflect,
    /// Mirrored about the border, so that the last cell repeats.
    Symmetric,
    Wrap,
};
constexpr auto borderNames =
    std::to_array<std::string_view>({"constant", "ignore", "edge", "reflect", "symmetric", "wrap"});

/// The input cell that stands in for `position`, which may lie outside. Empty for a constant or ignored border.
std::optional<int64_t> borderSource(int64_t position, int64_t extent, Border border);

struct WindowAxis {
    int64_t size = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t before = 0;
    int64_t after = 0;

    /// From the first tap to the last.
    int64_t span() const { return (size - 1) * dilation + 1; }
    bool operator==(const WindowAxis&) const = default;
};

/// One axis of a window over an input of known extent, with every rule turned into numbers.
struct ResolvedAxis : WindowAxis {
    int64_t input = 0;
    int64_t output = 0;
    /// Cells past the padding that rounding up reaches. They never count in an average.
    int64_t overhang = 0;

    /// Where tap `tap` of output cell `cell` lies; negative in the leading padding.
    int64_t position(int64_t cell, int64_t tap) const { return cell * stride - before + tap * dilation; }
};

/// A sliding window, in any number of dimensions.
struct Window {
    std::vector<WindowAxis> axes;
    PaddingRule rule = PaddingRule::Explicit;
    Rounding rounding = Rounding::Floor;
    Border border = Border::Constant;

    size_t rank() const { return axes.size(); }
    Dims each(int64_t WindowAxis::* field) const;
    /// Valid, but onnxruntime refuses it in a pooling.
    bool hasPaddingAsWideAsItself() const;
    /// Throws for a size, stride or dilation below 1, and for numbers too large to compute with.
    void validate() const;

    /// Throws where the window doesn't fit the padded input.
    Extent outputExtent(size_t axis, const Extent& input) const;
    ResolvedAxis resolve(size_t axis, int64_t input) const;

    /// The extent that the transposed window (of a deconvolution or an unpooling) makes from `input` cells, with
    /// `extra` cells added at the end.
    Extent transposedExtent(size_t axis, const Extent& input, int64_t extra) const;
    /// The forward window that slides over the transposed window's output. A `wanted` output extent overrides the
    /// explicit padding. `after` is net of `extra`, and so may be negative.
    ResolvedAxis resolveTransposed(size_t axis, int64_t input, int64_t extra, std::optional<int64_t> wanted) const;

    bool operator==(const Window&) const = default;
};

} // namespace axiscope
