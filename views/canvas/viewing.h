#pragma once

#include "views/canvas/scene.h"

namespace axiscope {

/// Identifies a node across steps and edits, by the node of the file that it came from. While `node` exists, it picks
/// among several with that origin.
struct NodePlace {
    NodeId origin = NodeId::None;
    NodeId node = NodeId::None;

    static NodePlace of(const Node& node)
    {
        return {node.origin.empty() ? NodeId::None : node.origin.front(), node.id};
    }
    std::optional<size_t> positionIn(const ModelSnapshot& snapshot, const Outline& outline) const;
};

/// How a user looks at a model. It lasts across steps, edits and readings of the file.
struct Viewing {
    BodyId body = BodyId::Main;
    Flow flow = Flow::Vertical;
    Colouring colouring = Colouring::Kind;
    /// Empty stands for layers if the model is small, and else for blocks.
    std::optional<Level> level;
    /// The size of the view when the level was last set, which the picture is arranged for.
    QSizeF room = usualRoom;
    /// Unless it is empty, the shapes that it has otherwise are shown beside the present ones.
    ModelSnapshot unedited;
    /// With a radius, only the neighbourhood of the centre is drawn.
    NodePlace centre;
    size_t radius = 0;

    /// What the scopes were found in.
    ModelSnapshot scoped;
    std::shared_ptr<const Scopes> scopes;
    /// Its level is the one on the screen.
    Folding folding;
    /// The bodies whose groups have been given their first states. Clearing it starts the level afresh.
    std::set<BodyId> bodiesSeen;
};

/// The place that a new scene is to show.
struct Focus {
    NodePlace place;
    /// Groups are opened until the node has a card of its own or is the main node of one; or with `group`, until that
    /// has a card.
    bool mustShow = false;
    ScopeId group = ScopeId::None;
    /// What is far from the place may come as a draft.
    bool mayDraft = true;
    /// The card of its layer will not do.
    bool alone = false;
    /// More nodes that must show.
    std::vector<NodeId> others;
};

/// Fills in what `viewing` leaves open, and builds its scene. Slow for large graphs, and safe on any thread.
std::shared_ptr<const Scene> sceneFor(const ModelSnapshot& snapshot, Viewing& viewing, const Focus& focus = {},
                                      const Progress& progress = {});

} // namespace axiscope
