#pragma once

#include "core/model/analysis.h"

namespace axiscope {

/// A size that a model leaves open, and what one export is to do with it.
struct ExportSize {
    /// A symbol. For an input that lacks a rank or has an open extent without a name, that input.
    std::string name;
    bool isInput = false;
    /// An input's shape in words.
    std::string declared;
    /// A symbol's value, or an input's extents. None can be proposed for an input without a rank.
    std::optional<Dims> value;
    bool isFixed = false;
    bool canStayOpen = true;

    bool operator==(const ExportSize&) const = default;
};
using ExportSizes = std::vector<ExportSize>;

bool hasOpenInputs(const Analysis& analysis);
/// Each is still open, and has a value that fits the others. Finding those takes as long as inferring the shapes.
ExportSizes openSizesOf(const Analysis& analysis);
/// All that have a value are fixed to it.
ExportSizes allFixed(ExportSizes sizes);
ShapeBindings withFixedSizes(ShapeBindings bindings, const ExportSizes& sizes);
/// "batch = 1, image = 1×3×224×224", for those that are fixed.
std::string describeFixed(const ExportSizes& sizes);

struct SizeProposal {
    ExportSizes sizes;
    /// Why the export fails even so; empty if it doesn't, or if that depends on a shape that the user has to give.
    std::string obstacle;
};
/// Fixes the sizes that the target needs fixed. Some targets need that only for certain operators, so this finds out by
/// trials: `obstacleAt` says why the export would fail, or is empty.
SizeProposal fixNeededSizes(const ExportSizes& open, const std::function<std::string(const ExportSizes&)>& obstacleAt);

} // namespace axiscope
