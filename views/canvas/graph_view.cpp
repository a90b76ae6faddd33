#include "views/canvas/graph_view.h"

#include "views/canvas/minimap.h"

#include <QPainter>
#include <QResizeEvent>
#include <QRubberBand>

namespace axiscope {
namespace {

constexpr double largestZoom = 4;
constexpr double smallestOpeningZoom = 0.8;
constexpr double keptInSight = 80;

/// The middle of the edge at which wires arrive, which stays put when a card grows.
QPointF entryOf(const Scene& scene, size_t card)
{
    const QRectF& frame = scene.frames[card];
    return scene.flow == Flow::Vertical ? QPointF(frame.center().x(), frame.top())
                                        : QPointF(frame.left(), frame.center().y());
}

} // namespace

GraphView::GraphView(QWidget* parent)
    : QWidget(parent), minimap_(new Minimap(this)), band_(new QRubberBand(QRubberBand::Rectangle, this))
{
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMouseTracking(true);
    setMinimumSize(240, 200);
    setAccessibleName(tr("Graph"));
    connect(minimap_, &Minimap::pointChosen, this, &GraphView::centreOn);
    glide_.setDuration(220);
    glide_.setEasingCurve(QEasingCurve::OutCubic);
    glide_.setEndValue(QPointF());
    fade_.setDuration(650);
    fade_.setKeyValues({{0.0, 1.0}, {0.55, 1.0}, {1.0, 0.0}});
    for (const QVariantAnimation* animation : {&glide_, &fade_})
        connect(animation, &QVariantAnimation::valueChanged, this, qOverload<>(&QWidget::update));
    connect(&fade_, &QVariantAnimation::finished, this, &GraphView::stopAnimating);
}

void GraphView::setScene(std::shared_ptr<const Scene> scene, bool keepPlace)
{
    const std::optional<size_t> focus = cardInFocus();
    const auto old = std::exchange(scene_, std::move(scene));
    const std::optional<size_t> selected = std::exchange(highlights_, {}).selected;
    stopAnimating();
    if (!old || !scene_ || !keepPlace) {
        showStart();
    } else {
        highlights_.select(*scene_, selected ? counterpart(*old, *selected, *scene_) : std::nullopt);
        // A picture that was whole in sight stays so, unless the user is looking at a card.
        if (isAtStart_ && !selected && zoomToFit() >= smallestOpeningZoom * Theme::magnification())
            showStart();
        else
            keepPlaceOf(*old, focus);
    }
    refresh();
    Q_EMIT selectionChanged();
}

void GraphView::keepPlaceOf(const Scene& old, std::optional<size_t> focus)
{
    // The card in focus may be gone, so its neighbours in the sequence are tried too.
    constexpr size_t mostCandidates = 32;
    for (size_t i = 0; focus && i < mostCandidates; ++i) {
        const size_t card = i % 2 == 0 ? *focus + i / 2 : *focus - (i + 1) / 2;
        if (const auto heir = card < old.frames.size() ? counterpart(old, card, *scene_) : std::nullopt)
            return old.flow == scene_->flow ? place(entryOf(*scene_, *heir), toWidget(entryOf(old, card)))
                                            : centreOn(scene_->frames[*heir].center());
    }
    showStart();
}

void GraphView::refresh()
{
    cache_.invalidate();
    minimap_->setScene(scene_, &highlights_);
    placeMinimap();
    setAccessibleDescription(selected() ? textOf(scene_->diagram.cards[*selected()]) : QString());
    update();
}

void GraphView::select(std::optional<size_t> card)
{
    if (!scene_ || (highlights_.selected == card && highlights_.chosen.size() <= 1))
        return;
    highlights_.select(*scene_, card);
    refresh();
    Q_EMIT selectionChanged();
}

void GraphView::changeHighlights(const std::function<void(Highlights&)>& change)
{
    change(highlights_);
    refresh();
}

void GraphView::reveal(size_t card)
{
    constexpr double smallestReadableZoom = 0.4;
    if (zoom_ < smallestReadableZoom)
        zoomAbout(toWidget(scene_->frames[card].center()), 1 / zoom_);
    const QRectF bounds = scene_->boundsOf(card).adjusted(-8, -24, 8, 24);
    if (seen().contains(bounds))
        return;
    const QPointF before = offset_;
    centreOn(bounds.center());
    // A long way is shown by its last stretch, which tells the direction.
    const QPointF way = before - offset_;
    glide_.setStartValue(way * std::min(1.0, height() / std::max(way.manhattanLength(), 1.0)));
    glide_.start();
}

void GraphView::fadeFrom(const Scene& old, const Highlights& marks, size_t oldCard, size_t card)
{
    const Theme theme = Theme::of(this);
    const QPointF shift = entryOf(*scene_, card) - entryOf(old, oldCard);
    ghost_ = QPixmap(size() * devicePixelRatio());
    ghost_.setDevicePixelRatio(devicePixelRatio());
    ghost_.fill(theme.canvas);
    QPainter painter(&ghost_);
    painter.translate(toWidget(shift));
    painter.scale(zoom_, zoom_);
    painter_.paint(painter, old, theme, seen().translated(-shift), zoom_, marks);
    fade_.start();
}

void GraphView::stopAnimating()
{
    glide_.stop();
    fade_.stop();
    ghost_ = {};
    update();
}

double GraphView::zoomToFit(double largest) const
{
    return std::min(
        {largest, width() / std::max(scene_->size.width(), 1.0), height() / std::max(scene_->size.height(), 1.0)});
}

void GraphView::zoomTo(double zoom)
{
    if (!scene_)
        return;
    QPointF anchor = scene_->alongFlow(QRectF(rect()).center());
    if (scene_->alongFlow(offset_).y() >= 0)
        anchor.setY(0);
    const bool isSelectionSeen = selected() && selected() == cardInFocus();
    zoomAbout(isSelectionSeen ? toWidget(scene_->frames[*selected()].center()) : scene_->alongFlow(anchor),
              zoom / zoom_);
}

void GraphView::fitAll()
{
    if (scene_)
        showWhole(Theme::magnification());
}

void GraphView::showWhole(double largest)
{
    zoomBy(zoomToFit(largest) / zoom_);
    centreOn(QRectF({}, scene_->size).center());
    wholeUpTo_ = largest;
}

void GraphView::showStart()
{
    if (!scene_ || scene_->frames.empty())
        return;
    if (zoomToFit() >= smallestOpeningZoom * Theme::magnification()) {
        fitAll();
        isAtStart_ = true;
        return;
    }
    zoomBy(Theme::magnification() / zoom_);
    const double room = scene_->alongFlow(area().bottomRight()).x();
    const double across = scene_->alongFlow({scene_->size.width(), scene_->size.height()}).x();
    const QPointF first = scene_->alongFlow(entryOf(*scene_, scene_->mainPath.front()));
    place(scene_->alongFlow({across < room - 140 ? across / 2 : first.x(), first.y() < 200 ? 0 : first.y() - 24}),
          scene_->alongFlow({room / 2, 0}));
    isAtStart_ = true;
}

void GraphView::showAsMuchAsFits()
{
    constexpr double largestZoomToFill = 1.4;
    showStart();
    if (const double largest = largestZoomToFill * Theme::magnification(); scene_ && zoomToFit(largest) > zoom_)
        showWhole(largest);
    if (selected() && !seen().contains(scene_->boundsOf(*selected()).adjusted(0, -80, 0, 0)))
        centreOn({scene_->frames[*selected()].center().x(),
                  std::min(scene_->frames[*selected()].center().y(),
                           std::max(scene_->size.height() - seen().height() / 2, scene_->size.height() / 2))});
}

QPointF GraphView::onPixels(const QPointF& offset) const
{
    const double ratio = devicePixelRatio();
    return {std::round(offset.x() * ratio) / ratio, std::round(offset.y() * ratio) / ratio};
}

void GraphView::panTo(const QPointF& offset)
{
    const QSizeF size = scene_ ? scene_->size * zoom_ : QSizeF(0, 0);
    const auto limited = [](double value, double content, double room) {
        const double kept = std::min({keptInSight, content, room});
        return std::clamp(value, kept - content, room - kept);
    };
    stopAnimating();
    isAtStart_ = false;
    wholeUpTo_.reset();
    offset_ = onPixels({limited(offset.x(), size.width(), width()), limited(offset.y(), size.height(), height())});
    placeMinimap();
    Q_EMIT moved();
}

void GraphView::zoomAbout(const QPointF& widgetPoint, double factor)
{
    if (!scene_)
        return;
    const QPointF anchor = toScene(widgetPoint);
    zoom_ = std::clamp(zoom_ * factor, std::min(zoomToFit() * 0.8, 0.25), largestZoom);
    cache_.invalidate();
    place(anchor, widgetPoint);
    Q_EMIT zoomChanged(zoom_);
}

void GraphView::zoomByHand(const QPointF& widgetPoint, double factor)
{
    zoomAbout(widgetPoint, factor);
    if (scene_)
        Q_EMIT zoomedByHand(widgetPoint, factor > 1);
}

QRectF GraphView::area() const
{
    if (minimap_->isHidden())
        return rect();
    return minimap_->x() > 0 ? QRectF(0, 0, minimap_->x(), height()) : QRectF(0, 0, width(), minimap_->y());
}

std::optional<size_t> GraphView::middleCard() const
{
    return scene_ ? scene_->cardNearest(seen().center()) : std::nullopt;
}

std::optional<size_t> GraphView::cardInFocus() const
{
    return selected() && seen().intersects(scene_->frames[*selected()]) ? selected() : middleCard();
}

void GraphView::setMinimapWanted(bool wanted)
{
    wantsMinimap_ = wanted;
    placeMinimap();
}

void GraphView::placeMinimap()
{
    constexpr int thickness = 48;
    // Its margins may be cut off.
    const QSizeF shown = scene_ ? (scene_->size - QSizeF(40, 40)) * zoom_ : QSizeF();
    minimap_->setVisible(wantsMinimap_ && (shown.width() > width() || shown.height() > height()));
    minimap_->setGeometry(scene_ && scene_->flow == Flow::Horizontal
                              ? QRect(0, height() - thickness, width(), thickness)
                              : QRect(width() - thickness, 0, thickness, height()));
    minimap_->setSeen(seen());
}

void GraphView::paintEvent(QPaintEvent* /*event*/)
{
    const Theme theme = Theme::of(this);
    const QPointF lag =
        glide_.state() == QAbstractAnimation::Stopped ? QPointF() : onPixels(glide_.currentValue().toPointF());
    const QPointF offset = offset_ + lag;
    const auto paintArea = [&](QPainter& painter, const QRectF& area) {
        painter.fillRect(area.adjusted(-1, -1, 1, 1), theme.canvas);
        if (!scene_)
            return;
        painter.translate(offset);
        painter.scale(zoom_, zoom_);
        painter_.paint(painter, *scene_, theme, {(area.topLeft() - offset) / zoom_, area.size() / zoom_}, zoom_,
                       highlights_);
    };
    QPainter painter(this);
    painter.drawPixmap(0, 0, cache_.frame(size(), devicePixelRatio(), offset, paintArea));
    if (!ghost_.isNull()) {
        painter.setOpacity(fade_.currentValue().toDouble());
        painter.drawPixmap(lag, ghost_);
    }
}

void GraphView::resizeEvent(QResizeEvent* event)
{
    if (scene_ && wholeUpTo_) {
        const bool wasAtStart = isAtStart_;
        showWhole(*wholeUpTo_);
        isAtStart_ = wasAtStart;
    } else if (isAtStart_) {
        showStart();
    } else {
        const QSizeF grown = event->oldSize().isValid() ? event->size() - event->oldSize() : QSize(0, 0);
        panTo(offset_ + QPointF(grown.width(), grown.height()) / 2);
    }
}

} // namespace axiscope
