#include "views/canvas/minimap.h"

#include <QMouseEvent>
#include <QPainter>

namespace axiscope {

Minimap::Minimap(QWidget* parent) : QWidget(parent)
{
    setAccessibleName(tr("Minimap"));
    setCursor(Qt::PointingHandCursor);
    hide();
}

void Minimap::setScene(std::shared_ptr<const Scene> scene, const Highlights* highlights)
{
    scene_ = std::move(scene);
    highlights_ = highlights;
    picture_ = {};
    update();
}

void Minimap::setSeen(const QRectF& area)
{
    seen_ = area;
    update();
}

QTransform Minimap::fromScene() const
{
    constexpr double inset = 5;
    return QTransform::fromTranslate(inset, inset)
        .scale((width() - 2 * inset) / scene_->size.width(), (height() - 2 * inset) / scene_->size.height());
}

void Minimap::changeEvent(QEvent* /*event*/)
{
    picture_ = {};
}

void Minimap::paintPicture(const Theme& theme)
{
    picture_ = QPixmap(size() * devicePixelRatio());
    picture_.setDevicePixelRatio(devicePixelRatio());
    picture_.fill(theme.surface);
    QPainter painter(&picture_);
    PainterSurface surface(painter);
    surface.box({QPointF(), scene_->alongFlow({1, static_cast<double>(std::max(width(), height()))})}, 0, theme.border,
                {});
    const QTransform shrink = fromScene();
    const QSizeF pixel(1 / shrink.m11(), 1 / shrink.m22());
    painter.setTransform(shrink);
    painter.setOpacity(0.75);
    painter_.paintBlocks(surface, *scene_, theme, QRectF({}, scene_->size), pixel, *highlights_);
    painter.resetTransform();
    painter.setOpacity(1);
    std::set<int> ticks;
    for (const size_t match : highlights_->matches)
        ticks.insert(qRound(scene_->alongFlow(shrink.map(scene_->frames[match].center())).y()));
    for (const double along : ticks)
        surface.box({scene_->alongFlow({1, along - 1}), scene_->alongFlow({7, along + 1})}, 0, theme.warning, {});
}

void Minimap::paintEvent(QPaintEvent* /*event*/)
{
    if (!scene_)
        return;
    const Theme theme = Theme::of(this);
    if (picture_.size() != size() * devicePixelRatio())
        paintPicture(theme);
    QPainter painter(this);
    painter.drawPixmap(0, 0, picture_);
    QColor wash = theme.accent;
    wash.setAlpha(36);
    PainterSurface(painter).box(fromScene().mapRect(seen_ & QRectF({}, scene_->size)).adjusted(-1, -1, 1, 1), 2, wash,
                                {theme.accent, 1.2});
}

void Minimap::mouseMoveEvent(QMouseEvent* event)
{
    if (scene_)
        Q_EMIT pointChosen(fromScene().inverted().map(event->position()));
}

} // namespace axiscope
