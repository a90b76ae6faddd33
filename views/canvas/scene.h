#pragma once

#include "core/diagram/diagram.h"
#include "core/layout/layout.h"
#include "views/canvas/box_index.h"

namespace axiscope {

enum class Flow : uint8_t { Vertical, Horizontal };

/// A diagram with its geometry.
struct Scene {
    /// An open group that has rows of its own.
    struct Outlined {
        size_t group;
        QRectF frame;
        QRectF caption;
        /// It shows one block of a repetition for all.
        bool isOnce = false;
    };

    ModelSnapshot snapshot;
    Diagram diagram;
    Flow flow = Flow::Vertical;
    /// For each card: its own frame, and one for the label of each output, which may lie inside the frame.
    std::vector<QRectF> frames;
    std::vector<std::vector<QRectF>> labels;
    /// In the scene's coordinates, whichever the flow.
    std::vector<layout::Strand> strands;
    std::vector<layout::Stub> stubs;
    std::vector<QRectF> stubFrames;
    std::vector<Outlined> outlined;
    std::vector<size_t> mainPath;
    QSizeF size;
    size_t freshSegments = 0;
    /// The scene is a quick first layout, which is exact only near its focus.
    bool isDraft = false;

    BoxIndex cardIndex;
    BoxIndex strandIndex;
    BoxIndex stubIndex;
    BoxIndex outlinedIndex;

    /// The card whose frame or label is at the point.
    std::optional<size_t> cardAt(const QPointF& point) const;
    std::optional<size_t> cardNearest(const QPointF& point) const;
    /// The strand within `reach` of the point.
    std::optional<size_t> strandAt(const QPointF& point, double reach) const;
    std::optional<size_t> stubAt(const QPointF& point) const;
    /// The open group whose caption is at the point.
    std::optional<size_t> captionAt(const QPointF& point) const;
    std::optional<size_t> cardOf(NodeId node) const { return diagram.cardOf(node); }
    /// With its labels.
    QRectF boundsOf(size_t card) const;
    /// Swaps x and y in a horizontal flow, so that y runs along it.
    QPointF alongFlow(const QPointF& point) const { return flow == Flow::Vertical ? point : point.transposed(); }
};

/// At this zoom, the smallest text is 9 pixels high.
constexpr double smallestLegibleZoom = 0.82;
/// What a canvas has for its graph on a screen of 1366×768.
constexpr QSizeF usualRoom(960, 660);

/// How a diagram is placed.
struct Placing {
    Flow flow = Flow::Vertical;
    /// A diagram of blocks or layers is put into columns or folded into a U, if it is then legible in this room.
    QSizeF room = usualRoom;
    /// With a card, the result may be a draft.
    std::optional<size_t> draftAround;
};

/// These are slow for large graphs, and safe on any thread.
std::shared_ptr<const Scene> buildScene(const ModelSnapshot& snapshot, Diagram diagram, const Placing& placing,
                                        const Progress& progress = {});
/// Whether all of the diagram's scene would be legible at once.
bool fitsRoom(Diagram diagram, const Placing& placing);
/// A whole graph without groups, or if `only` has any nodes, just those.
std::shared_ptr<const Scene> buildScene(const ModelSnapshot& snapshot, BodyId body, const Progress& progress = {},
                                        std::set<NodeId> only = {});

/// The card of `to` that stands for a card of `from`, another scene of the same model or of another reading of it.
std::optional<size_t> counterpart(const Scene& from, size_t card, const Scene& to);

} // namespace axiscope
