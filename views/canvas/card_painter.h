#pragma once

#include "views/canvas/highlights.h"
#include "views/canvas/scene_style.h"
#include "views/canvas/surface.h"
#include "views/theme.h"

namespace axiscope {

/// All that one painting of a scene uses.
struct Brushwork {
    Surface& surface;
    SceneStyle& style;
    const Scene& scene;
    const Theme& theme;
    const Highlights& highlights;

    void text(SceneStyle::Text kind, const QColor& colour, double left, double middle, const std::string& text) const;
    /// An S-curve that leaves and arrives along the flow.
    void extend(QPainterPath& path, const QPointF& end) const;
    /// A small triangle about `middle`, for a group that is open or closed.
    void disclosure(const QPointF& middle, bool isOpen, const QColor& colour) const;
    /// A count such as "× 32", which ends at `right`. Returns its width.
    double paintBadge(double right, double middle, const std::string& badge) const;
    /// What stands for a card where it is too small to read.
    QColor colourOf(size_t card) const;
};

/// Paints one card with its labels and marks; without `hasText`, as a block of its colour.
void paintCard(const Brushwork& work, size_t index, bool hasText);

} // namespace axiscope
