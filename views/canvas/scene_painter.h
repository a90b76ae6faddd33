#pragma once

#include "views/canvas/scene.h"
#include "views/theme.h"

class QPainter;

namespace axiscope {

/// What is drawn over a scene, by card.
struct Highlights {
    struct Mark {
        QString text;
        bool isAlarm = false;
    };
    std::optional<size_t> selected;
    std::map<size_t, Mark> marks;
};

/// The one painter for the screen and for files.
class ScenePainter {
public:
    /// Paints what touches `area`, in the scene's coordinates. `zoom` decides how much detail is worth drawing.
    void paint(QPainter& painter, const Scene& scene, const Theme& theme, const QRectF& area, double zoom,
               const Highlights& highlights = {});

private:
    void paintOverview(const QRectF& area, double zoom);
    void paintStrands(const QRectF& area, const Highlights& highlights);
    void paintFrame(size_t index, bool selected);
    void paintContents(size_t index);
    void paintLabel(const ShapeLabel& label, QPointF corner);
    void paintMark(size_t index, const Highlights::Mark& mark);
    void paintText(SceneStyle::Text kind, const QColor& colour, double left, double middle, const QString& text);

    SceneStyle style_;
    QPainter* painter_ = nullptr;
    const Scene* scene_ = nullptr;
    Theme theme_;
};

} // namespace axiscope
