#include "views/canvas/sheet.h"

#include "views/canvas/scene_painter.h"
#include "views/qt_text.h"

#include <QPainter>

namespace axiscope {
namespace {

/// Lets a long painting be cancelled.
template <class Base>
class Cancellable : public Base {
public:
    template <class... Arguments>
    explicit Cancellable(Progress progress, Arguments&&... arguments)
        : Base(std::forward<Arguments>(arguments)...), progress_(std::move(progress))
    {
    }

    void box(const QRectF& rect, double radius, const QColor& fill, const Surface::Stroke& stroke) override
    {
        progress_.check();
        Base::box(rect, radius, fill, stroke);
    }

private:
    Progress progress_;
};

} // namespace

QPointF Sheet::add(std::shared_ptr<const Scene> scene, const std::string& caption, Highlights highlights)
{
    constexpr double captionHeight = 28;
    const QPointF corner = next_ + QPointF(0, caption.empty() ? 0 : captionHeight);
    const double width = std::max(scene->size.width(), QFontMetricsF(captionFont_).horizontalAdvance(qt(caption)) + 48);
    size_ = size_.expandedTo({corner.x() + width, corner.y() + scene->size.height()});
    next_ =
        parts_.empty() && scene->flow == Flow::Vertical ? QPointF(width, 0) : corner + QPointF(0, scene->size.height());
    parts_.push_back({std::move(scene), corner, caption, std::move(highlights)});
    return corner;
}

void Sheet::paint(Surface& surface, double detail, const std::function<void(const QPointF&)>& moveOriginTo) const
{
    surface.box(QRectF({}, size_ + QSizeF(1, 1) / detail), 0, theme_.canvas, {});
    ScenePainter painter;
    for (const Part& part : parts_) {
        moveOriginTo(part.corner);
        if (!part.caption.empty())
            surface.text({24, 6}, captionFont_, theme_.muted, part.caption);
        painter.paint(surface, *part.scene, theme_, QRectF({}, part.scene->size), detail, part.highlights);
    }
}

void Sheet::paint(QPaintDevice& device, double scale, double detail, const Progress& progress) const
{
    QPainter painter(&device);
    Cancellable<PainterSurface> surface(progress, painter);
    const auto moveOriginTo = [&](const QPointF& origin) {
        painter.setTransform(QTransform::fromScale(scale, scale).translate(origin.x(), origin.y()));
    };
    moveOriginTo({});
    paint(surface, detail, moveOriginTo);
}

void Sheet::writeSvg(const SvgSurface::Sink& sink, const Progress& progress) const
{
    Cancellable<SvgSurface> surface(progress, size_, sink);
    paint(surface, 1, [&](const QPointF& origin) { surface.moveOriginTo(origin); });
    surface.finish();
}

} // namespace axiscope
