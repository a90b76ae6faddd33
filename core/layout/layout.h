#pragma once

#include "core/support/progress.h"

#include <cstdint>
#include <optional>
#include <vector>

/// Lays out a graph: takes boxes and the links between them, and gives positions and wires. The graph flows downwards.
namespace axiscope::layout {

struct Point {
    double x = 0;
    double y = 0;
};

/// A rectangle to be placed, such as a node's card.
struct Box {
    double width = 0;
    double height = 0;
    /// How much of the top edge, about its middle, links may arrive at.
    double entryWidth = 0;
    /// Where links leave the bottom edge, from its middle.
    std::vector<double> ports;
    /// The path whose boxes have the largest sum of importance is the main path, and is drawn straight.
    double importance = 1;
    /// Its width and height without the labels below it.
    Point body;
    /// How often the resolution has been halved, in a U or a pyramid. The main path steps aside for each storey.
    std::optional<int> storey;
    /// On a page, it is placed beside its first reader. It reads nothing.
    bool standsAside = false;
};

/// A connection from a port of one box to another box.
struct Link {
    size_t from = 0;
    size_t port = 0;
    size_t to = 0;
};

/// Consecutive boxes that belong together. One that lies in series with the rest gets rows of its own, and a frame.
struct Band {
    size_t begin = 0;
    size_t end = 0;
    /// Kept free of wires, at the left of the frame's top margin.
    double captionWidth = 0;
    /// It gets rows of its own even if something runs beside it.
    bool isForced = false;
    /// For a caption that lies along the flow instead, in the left margin.
    double captionLength = 0;
};

/// What is to be laid out.
struct LayoutRequest {
    /// Each box comes after those that link to it. A link against that sequence closes a cycle, and is not drawn.
    std::vector<Box> boxes;
    std::vector<Link> links;
    /// Nested or apart, sorted by their beginning, the outer first.
    std::vector<Band> bands;
    /// Between a frame and what it holds; `frameMargin` elsewhere.
    double frameTop = 28;
    double frameLeft = 12;
    Point stubSize{132, 18};
    /// If set, only the rows near this box need their final places, so that they can be shown sooner.
    std::optional<size_t> draftAround;
    double rowGap = 26;
    /// Each box has a row of its own.
    bool isStacked = false;
};

/// A piece of the wire that leaves one port. All links from the port share a trunk, and each has a branch from the
/// trunk to its box. Long wires that have the same readers from some row on share a lane, which is a line beside the
/// graph. Every wire that joined a lane goes to every branch below.
struct Strand {
    size_t from = 0;
    size_t port = 0;
    /// Empty for a trunk.
    std::optional<size_t> to;
    /// Each point lies below the one before. Where two differ in x, they are joined by an S-curve.
    std::vector<Point> points;
    /// Counted from 1, and the same for all strands into, along and out of a lane.
    uint32_t lane = 0;
    /// For a lane and its branches, which bear the port of the first wire in it: how many wires they stand for.
    uint32_t wires = 1;
    /// It runs in any direction, straight from point to point.
    bool isDetour = false;
};

/// Stands for the far end of a long link, where the lanes are full.
struct Stub {
    size_t from = 0;
    size_t port = 0;
    /// Under the source it stands for all far readers; over a reader, for the source.
    bool isUnderSource = false;
    std::vector<size_t> readers;
    /// The middle of its top edge.
    Point top;
};

/// The rectangle around a band.
struct Frame {
    size_t band = 0;
    Point topLeft;
    Point bottomRight;
};

/// The result of a layout.
struct Geometry {
    /// The middle of each box's top edge.
    std::vector<Point> tops;
    std::vector<Strand> strands;
    std::vector<Stub> stubs;
    /// In the sequence of the bands.
    std::vector<Frame> frames;
    std::vector<size_t> mainPath;
    double width = 0;
    double height = 0;
    /// How many segments Graphviz had to lay out, because no equal one was remembered.
    size_t freshSegments = 0;
    /// Some rows far from `draftAround` were packed without Graphviz.
    bool isDraft = false;
};

/// No two boxes or stubs overlap and no strand crosses one. May be called from any thread.
Geometry arrange(const LayoutRequest& request, const Progress& progress = {});
/// The boxes of the main path, from its start.
std::vector<size_t> mainPathOf(const LayoutRequest& request);

} // namespace axiscope::layout
