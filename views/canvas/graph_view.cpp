#include "views/canvas/graph_view.h"

#include "core/support/text.h"
#include "views/qt_text.h"

#include <QApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>

namespace axiscope {
namespace {

constexpr double largestZoom = 4;
constexpr double keptInSight = 80;

QString tipOf(const Diagram::Card& card)
{
    QStringList lines{qt(card.title + "  " + card.name).trimmed()};
    for (const ShapeLabel& label : card.outputs)
        lines << "→ " + qt(label.toString());
    if (card.problem)
        lines << qt(printable(card.problem->cause));
    if (card.hasBodies)
        lines << GraphView::tr("Double-click to look inside.");
    return plainTip(lines.join('\n'));
}

} // namespace

std::optional<size_t> counterpart(const Scene& from, size_t card, const Scene& to)
{
    const Diagram::Card& sought = from.diagram.cards[card];
    const Node* old = from.stage.graph().find(sought.node);
    std::optional<size_t> best;
    const auto meritOf = [&](const Diagram::Card& other) {
        return std::pair(other.node == sought.node, other.category);
    };
    for (size_t i = 0; i < to.diagram.cards.size(); ++i) {
        const Diagram::Card& other = to.diagram.cards[i];
        if (other.kind != sought.kind)
            continue;
        // Ids of new nodes differ from one analysis to the next, but origins never do.
        const bool related =
            old == nullptr ? other.title == sought.title
                           : std::ranges::binary_search(to.stage.graph().node(other.node).origin, old->origin.front());
        if (related && (!best || meritOf(other) > meritOf(to.diagram.cards[*best])))
            best = i;
    }
    return best;
}

GraphView::GraphView(QWidget* parent) : QWidget(parent)
{
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMinimumSize(240, 200);
    setAccessibleName(tr("Graph"));
}

void GraphView::setScene(std::shared_ptr<const Scene> scene, bool keepPlace)
{
    const auto old = std::exchange(scene_, std::move(scene));
    const std::optional<size_t> selected = std::exchange(highlights_, {}).selected;
    minimap_ = {};
    if (!old || !scene_ || !keepPlace) {
        showStart();
    } else {
        highlights_.selected = selected ? counterpart(*old, *selected, *scene_) : std::nullopt;
        const QPointF middle = toScene(QRectF(rect()).center());
        const auto distance = [&](size_t card) {
            return card == selected && rect().contains(toWidget(old->frames[card].center()).toPoint())
                       ? -1
                       : (old->frames[card].center() - middle).manhattanLength();
        };
        // The nearest cards may all be gone, so a few are tried.
        constexpr size_t mostCandidates = 16;
        std::vector<size_t> nearest(old->frames.size());
        std::iota(nearest.begin(), nearest.end(), 0);
        const auto end = nearest.begin() + static_cast<std::ptrdiff_t>(std::min(nearest.size(), mostCandidates));
        std::ranges::partial_sort(nearest, end, {}, distance);
        QPointF shift;
        for (auto card = nearest.begin(); card != end; ++card) {
            if (const auto heir = counterpart(*old, *card, *scene_)) {
                shift = {old->frames[*card].center().x() - scene_->frames[*heir].center().x(),
                         old->frames[*card].top() - scene_->frames[*heir].top()};
                break;
            }
        }
        panTo(offset_ + shift * zoom_);
    }
    Q_EMIT selectionChanged();
}

void GraphView::select(std::optional<size_t> card)
{
    if (std::exchange(highlights_.selected, card) == card)
        return;
    update();
    Q_EMIT selectionChanged();
}

void GraphView::setMarks(std::map<size_t, Highlights::Mark> marks)
{
    highlights_.marks = std::move(marks);
    update();
}

void GraphView::reveal(size_t card)
{
    constexpr double smallestReadableZoom = 0.4;
    if (zoom_ < smallestReadableZoom)
        zoomAbout(toWidget(scene_->frames[card].center()), 1 / zoom_);
    const QRectF bounds = scene_->boundsOf(card).adjusted(-8, -24, 8, 24);
    if (!QRectF(rect()).contains(QRectF(toWidget(bounds.topLeft()), toWidget(bounds.bottomRight()))))
        centreOn(bounds.center());
}

double GraphView::zoomToFit() const
{
    return std::min(
        {1.0, width() / std::max(scene_->size.width(), 1.0), height() / std::max(scene_->size.height(), 1.0)});
}

void GraphView::fitAll()
{
    if (!scene_)
        return;
    zoomBy(zoomToFit() / zoom_);
    centreOn(QRectF({}, scene_->size).center());
}

void GraphView::showStart()
{
    constexpr double smallestOpeningZoom = 0.8;
    update();
    if (!scene_ || scene_->frames.empty())
        return;
    if (zoomToFit() >= smallestOpeningZoom)
        return fitAll();
    zoomBy(1 / zoom_);
    const QRectF& first = *std::ranges::min_element(scene_->frames, {}, &QRectF::top);
    panTo({width() / 2.0 - (scene_->size.width() < width() - 140 ? scene_->size.width() / 2 : first.center().x()), 0});
}

void GraphView::panTo(const QPointF& offset)
{
    const QSizeF size = scene_ ? scene_->size * zoom_ : QSizeF();
    const auto limited = [](double value, double content, double room) {
        const double kept = std::min({keptInSight, content, room});
        return std::round(std::clamp(value, kept - content, room - kept));
    };
    offset_ = {limited(offset.x(), std::max(size.width(), 0.0), width()),
               limited(offset.y(), std::max(size.height(), 0.0), height())};
    update();
}

void GraphView::zoomAbout(const QPointF& widgetPoint, double factor)
{
    if (!scene_)
        return;
    const QPointF anchor = toScene(widgetPoint);
    zoom_ = std::clamp(zoom_ * factor, std::min(zoomToFit() * 0.8, 0.25), largestZoom);
    panTo(widgetPoint - anchor * zoom_);
    Q_EMIT zoomChanged(zoom_);
}

std::optional<size_t> GraphView::middleCard() const
{
    const QPointF middle = toScene(QRectF(rect()).center());
    const auto nearest = std::ranges::min_element(
        scene_->frames, {}, [&](const QRectF& frame) { return (frame.center() - middle).manhattanLength(); });
    return nearest == scene_->frames.end() ? std::nullopt
                                           : std::optional(static_cast<size_t>(nearest - scene_->frames.begin()));
}

/// Up and down follow the wires; left and right stay in the row.
void GraphView::moveSelection(int key)
{
    std::optional<size_t> next = highlights_.selected ? std::nullopt : middleCard();
    if (const auto current = highlights_.selected) {
        const QRectF& from = scene_->frames[*current];
        const auto consider = [&](size_t card) {
            const auto distance = [&](size_t other) {
                return (scene_->frames[other].center() - from.center()).manhattanLength();
            };
            next = !next || distance(card) < distance(*next) ? card : *next;
        };
        for (const Diagram::Link& link : scene_->diagram.links) {
            if ((key == Qt::Key_Up && link.to == *current) || (key == Qt::Key_Down && link.from == *current))
                consider(key == Qt::Key_Up ? link.from : link.to);
        }
        for (size_t card = 0; card < scene_->frames.size(); ++card) {
            const QRectF& frame = scene_->frames[card];
            if (frame.top() == from.top() && ((key == Qt::Key_Left && frame.left() < from.left()) ||
                                              (key == Qt::Key_Right && frame.left() > from.left())))
                consider(card);
        }
    }
    if (next) {
        select(next);
        reveal(*next);
    }
}

QRectF GraphView::minimapRect() const
{
    const QSizeF shown = scene_ ? scene_->size * zoom_ : QSizeF();
    if (shown.width() <= width() + 1 && shown.height() <= height() + 1)
        return {};
    return {width() - 68.0, 12, 56, std::min(220.0, height() - 24.0)};
}

void GraphView::paintMinimap(QPainter& painter, const Theme& theme)
{
    const QRectF box = minimapRect();
    if (box.isEmpty())
        return;
    const QRectF inner = box.adjusted(4, 4, -4, -4);
    const QTransform shrink =
        QTransform::fromScale(inner.width() / scene_->size.width(), inner.height() / scene_->size.height());
    if (minimap_.size() != (inner.size() * devicePixelRatio()).toSize()) {
        minimap_ = QPixmap((inner.size() * devicePixelRatio()).toSize());
        minimap_.setDevicePixelRatio(devicePixelRatio());
        minimap_.fill(theme.surface);
        QPainter small(&minimap_);
        for (size_t card = 0; card < scene_->frames.size(); ++card) {
            const QRectF frame = shrink.mapRect(scene_->frames[card]);
            small.fillRect(QRectF(frame.topLeft(), frame.size().expandedTo({1, 1})),
                           mix(theme.surface, theme.categoryColour(scene_->diagram.cards[card].category), 0.7));
        }
    }
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme.border);
    painter.setBrush(theme.surface);
    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
    painter.drawPixmap(inner.topLeft(), minimap_);
    const QRectF seen = shrink.mapRect(QRectF(toScene({}), QSizeF(size()) / zoom_) & QRectF({}, scene_->size))
                            .translated(inner.topLeft());
    QColor wash = theme.accent;
    wash.setAlpha(36);
    painter.setPen(QPen(theme.accent, 1.2));
    painter.setBrush(wash);
    painter.drawRoundedRect(seen.adjusted(-1, -1, 1, 1), 2, 2);
}

bool GraphView::event(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::StyleChange)
        minimap_ = {};
    if (event->type() == QEvent::ToolTip && scene_) {
        const auto* help = static_cast<QHelpEvent*>(event);
        const auto card = scene_->cardAt(toScene(help->pos()));
        QToolTip::showText(help->globalPos(), card ? tipOf(scene_->diagram.cards[*card]) : QString(), this);
        return true;
    }
    if (const auto* gesture = dynamic_cast<QNativeGestureEvent*>(event);
        gesture != nullptr && gesture->gestureType() == Qt::ZoomNativeGesture) {
        zoomAbout(gesture->position(), 1 + gesture->value());
        return true;
    }
    return QWidget::event(event);
}

void GraphView::paintEvent(QPaintEvent* /*event*/)
{
    const Theme theme = Theme::of(this);
    QPainter painter(this);
    painter.fillRect(rect(), theme.canvas);
    if (!scene_)
        return;
    painter.translate(offset_);
    painter.scale(zoom_, zoom_);
    painter_.paint(painter, *scene_, theme, QRectF(toScene({}), QSizeF(size()) / zoom_), zoom_, highlights_);
    painter.resetTransform();
    paintMinimap(painter, theme);
}

void GraphView::resizeEvent(QResizeEvent* event)
{
    if (event->oldSize().isValid())
        panTo(offset_ + QPointF((event->size().width() - event->oldSize().width()) / 2.0, 0));
}

void GraphView::mousePressEvent(QMouseEvent* event)
{
    lastMouse_ = event->position();
    drag_ = minimapRect().contains(lastMouse_) ? Drag::Minimap : Drag::Pressed;
    mouseMoveEvent(event);
}

void GraphView::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF moved = event->position() - lastMouse_;
    if (const QRectF box = minimapRect().adjusted(4, 4, -4, -4); drag_ == Drag::Minimap && !box.isEmpty()) {
        const QPointF inside = event->position() - box.topLeft();
        centreOn({inside.x() / box.width() * scene_->size.width(), inside.y() / box.height() * scene_->size.height()});
    } else if (drag_ == Drag::Panning ||
               (drag_ == Drag::Pressed && moved.manhattanLength() >= QApplication::startDragDistance())) {
        drag_ = Drag::Panning;
        setCursor(Qt::ClosedHandCursor);
        lastMouse_ = event->position();
        panTo(offset_ + moved);
    }
}

void GraphView::mouseReleaseEvent(QMouseEvent* event)
{
    unsetCursor();
    if (std::exchange(drag_, Drag::None) == Drag::Pressed && scene_ && event->button() == Qt::LeftButton)
        select(scene_->cardAt(toScene(event->position())));
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (const auto card = scene_ ? scene_->cardAt(toScene(event->position())) : std::nullopt)
        Q_EMIT cardActivated(*card);
}

void GraphView::wheelEvent(QWheelEvent* event)
{
    if (event->modifiers().testFlag(Qt::ControlModifier))
        return zoomAbout(event->position(), std::pow(1.0015, event->angleDelta().y()));
    const QPointF distance = event->pixelDelta().isNull() ? event->angleDelta() : event->pixelDelta();
    panTo(offset_ + (event->modifiers().testFlag(Qt::ShiftModifier) ? distance.transposed() : distance));
}

void GraphView::keyPressEvent(QKeyEvent* event)
{
    if (!scene_)
        return QWidget::keyPressEvent(event);
    switch (event->key()) {
    case Qt::Key_Up:
    case Qt::Key_Down:
    case Qt::Key_Left:
    case Qt::Key_Right:
        return moveSelection(event->key());
    case Qt::Key_PageUp:
    case Qt::Key_PageDown:
        return panTo(offset_ + QPointF(0, (event->key() == Qt::Key_PageUp ? 0.85 : -0.85) * height()));
    case Qt::Key_Home:
        return showStart();
    case Qt::Key_End:
        return panTo({offset_.x(), height() - scene_->size.height() * zoom_});
    case Qt::Key_Escape:
        return select(std::nullopt);
    case Qt::Key_Backspace:
        Q_EMIT leaveRequested();
        return;
    case Qt::Key_Return:
    case Qt::Key_Enter:
        if (highlights_.selected)
            Q_EMIT cardActivated(*highlights_.selected);
        return;
    default:
        QWidget::keyPressEvent(event);
    }
}

} // namespace axiscope
