#pragma once

#include "views/canvas/scene.h"

#include <QColor>

#include <unordered_set>

namespace axiscope {

/// What is drawn over a scene, by card.
struct Highlights {
    enum class Tone : uint8_t { Added, Changed, Alarm, Note };
    struct Mark {
        QString text;
        Tone tone = Tone::Added;
    };

    /// The one that the panels describe, and all that are chosen with it.
    std::optional<size_t> selected;
    std::set<size_t> chosen;
    /// Of the selected card.
    std::set<size_t> producers;
    std::set<size_t> consumers;
    std::unordered_set<size_t> litStrands;

    std::map<size_t, Mark> marks;
    /// Those that are or hold a result of the search.
    std::unordered_set<size_t> matches;
    /// A group has each colour that its nodes have.
    std::unordered_map<size_t, std::vector<QColor>> tints;

    /// Also finds its neighbours and the wires to them.
    void select(const Scene& scene, std::optional<size_t> card);
};

} // namespace axiscope
