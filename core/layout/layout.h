#pragma once

#include "core/support/progress.h"

#include <optional>
#include <vector>

/// Boxes in, geometry out. The flow is downwards.
namespace axiscope::layout {

struct Point {
    double x = 0;
    double y = 0;
};

struct Box {
    double width = 0;
    double height = 0;
    /// How much of the top edge, about its middle, links may arrive at.
    double entryWidth = 0;
    /// Where links leave the bottom edge, from its middle.
    std::vector<double> ports;
};

struct Link {
    size_t from = 0;
    size_t port = 0;
    size_t to = 0;
};

/// A piece of the wire that leaves one port. Its links share a trunk, and each has a branch from there to its box.
struct Strand {
    size_t from = 0;
    size_t port = 0;
    /// Empty for a trunk.
    std::optional<size_t> to;
    /// Each point lies below the one before. Where two differ in x, they are joined by an S-curve.
    std::vector<Point> points;
};

struct Geometry {
    /// The middle of each box's top edge.
    std::vector<Point> tops;
    std::vector<Strand> strands;
    double width = 0;
    double height = 0;
};

/// Boxes must come after those that link to them; a link that doesn't obey closes a cycle, and is not drawn.
/// No two boxes overlap and no strand crosses a box. May be called from any thread.
Geometry arrange(const std::vector<Box>& boxes, const std::vector<Link>& links, const Progress& progress = {});

} // namespace axiscope::layout
