#pragma once

#include "views/canvas/highlights.h"
#include "views/canvas/surface.h"
#include "views/theme.h"

class QPaintDevice;

namespace axiscope {

/// What a file shows: one scene, and any others in a column to its right.
class Sheet {
public:
    explicit Sheet(const Theme& theme) : theme_(theme) {}

    /// Returns where the scene's origin comes to lie.
    QPointF add(std::shared_ptr<const Scene> scene, const std::string& caption, Highlights highlights = {});
    QSizeF size() const { return size_; }

    /// `detail` is the zoom that the level of detail is chosen for.
    void paint(QPaintDevice& device, double scale, double detail, const Progress& progress) const;
    void writeSvg(const SvgSurface::Sink& sink, const Progress& progress) const;

private:
    struct Part {
        std::shared_ptr<const Scene> scene;
        QPointF corner;
        std::string caption;
        Highlights highlights;
    };

    void paint(Surface& surface, double detail, const std::function<void(const QPointF&)>& moveOriginTo) const;

    Theme theme_;
    QFont captionFont_ = Theme::drawingFont(13, QFont::DemiBold);
    std::vector<Part> parts_;
    QPointF next_;
    QSizeF size_{1, 1};
};

} // namespace axiscope
