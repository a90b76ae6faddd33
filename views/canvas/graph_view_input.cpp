#include "core/support/text.h"
#include "views/canvas/graph_view.h"
#include "views/qt_text.h"

#include <QApplication>
#include <QClipboard>
#include <QKeyEvent>
#include <QRubberBand>
#include <QToolTip>

namespace axiscope {
namespace {

constexpr double smallestZoomWithWires = 0.2;

QString nameOf(const Diagram::Card& card)
{
    return qt(card.title + "  " + card.name).trimmed();
}

} // namespace

QString textOf(const Diagram::Card& card)
{
    QStringList lines{qt(card.title + "  " + card.name + "  " + SceneStyle::badgeOf(card)).trimmed()};
    for (const std::string& line : card.lines)
        lines << qt(line);
    for (const Diagram::Weight& weight : card.weights)
        lines << qt(weight.role + ": " + weight.label.toString());
    for (const ShapeLabel& label : card.outputs) {
        if (card.kind != Diagram::Card::Kind::Aside)
            lines << "→ " + qt(label.toString());
    }
    if (card.problem)
        lines << qt(printable(card.problem->cause));
    return lines.join('\n');
}

std::optional<size_t> GraphView::farEndAt(const QPointF& scenePoint) const
{
    if (const auto stub = scene_->stubAt(scenePoint))
        return scene_->stubs[*stub].isUnderSource ? scene_->stubs[*stub].readers.front() : scene_->stubs[*stub].from;
    const auto index = zoom_ < smallestZoomWithWires ? std::nullopt : scene_->strandAt(scenePoint, 5 / zoom_);
    if (!index)
        return std::nullopt;
    const layout::Strand& strand = scene_->strands[*index];
    const auto along = [&](const QPointF& point) { return scene_->alongFlow(point).y(); };
    const auto distance = [&](size_t card) {
        const QPointF middle = scene_->frames[card].center();
        return strand.isDetour ? (middle - scenePoint).manhattanLength() : std::abs(along(middle) - along(scenePoint));
    };
    std::optional<size_t> reader = strand.to;
    for (const layout::Strand& branch : scene_->strands) {
        const bool continues =
            !strand.to && branch.to && along(scene_->frames[*branch.to].center()) > along(scenePoint) &&
            (strand.lane != 0 ? branch.lane == strand.lane : branch.from == strand.from && branch.port == strand.port);
        if (continues && (!reader || distance(*branch.to) < distance(*reader)))
            reader = branch.to;
    }
    // From a selected end the wire leads to the other one; else to the one that is farther away.
    if (reader && (selected() == strand.from || (selected() != reader && distance(*reader) > distance(strand.from))))
        return reader;
    return strand.from;
}

QString GraphView::tipAt(const QPointF& scenePoint) const
{
    if (const auto index = scene_->cardAt(scenePoint)) {
        const Diagram::Card& card = scene_->diagram.cards[*index];
        const bool opens = card.hasBodies || card.kind > Diagram::Card::Kind::Node;
        return textOf(card) + (opens ? "\n" + tr("Double-click to look inside.") : "");
    }
    if (const auto group = scene_->captionAt(scenePoint)) {
        const Diagram& diagram = scene_->diagram;
        const bool isOnce = diagram.options.folding[diagram.outline->groups()[*group].scope] == GroupState::Once;
        return qt(diagram.outline->titleOf(*group)) + "\n" +
               (isOnce ? tr("The first block stands for all. Click to list them.") : tr("Click to collapse it."));
    }
    const auto end = farEndAt(scenePoint);
    if (!end)
        return {};
    QString tip = tr("Click to go to %1").arg(nameOf(scene_->diagram.cards[*end]));
    if (const auto index = scene_->strandAt(scenePoint, 5 / zoom_)) {
        const layout::Strand& strand = scene_->strands[*index];
        if (scene_->diagram.cards[strand.from].isBrief)
            return tip;
        tip.prepend((strand.wires > 1
                         ? tr("%1 variables. All that join this lane go to every node below that it branches to.")
                               .arg(strand.wires)
                         : qt(scene_->diagram.cards[strand.from].outputs[strand.port].toString())) +
                    "\n");
    }
    return tip;
}

bool GraphView::event(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::StyleChange)
        cache_.invalidate();
    if (event->type() == QEvent::ToolTip && scene_) {
        const auto* help = static_cast<QHelpEvent*>(event);
        QToolTip::showText(help->globalPos(), plainTip(tipAt(toScene(help->pos()))), this);
        return true;
    }
    if (const auto* gesture = dynamic_cast<QNativeGestureEvent*>(event)) {
        if (gesture->gestureType() == Qt::ZoomNativeGesture)
            zoomByHand(gesture->position(), 1 + gesture->value());
        else if (gesture->gestureType() == Qt::PanNativeGesture)
            panTo(offset_ + gesture->delta());
        return true;
    }
    return QWidget::event(event);
}

void GraphView::choose(const std::vector<size_t>& cards, bool toggles)
{
    std::set<size_t> chosen = highlights_.chosen;
    std::optional<size_t> latest = selected();
    for (const size_t card : cards) {
        if (chosen.insert(card).second || !toggles)
            latest = card;
        else
            chosen.erase(card);
    }
    if (latest && !chosen.contains(*latest))
        latest = chosen.empty() ? std::nullopt : std::optional(*chosen.begin());
    highlights_.select(*scene_, latest);
    highlights_.chosen = std::move(chosen);
    refresh();
    Q_EMIT selectionChanged();
}

void GraphView::click(const QPointF& scenePoint, Qt::KeyboardModifiers modifiers)
{
    const auto card = scene_->cardAt(scenePoint);
    if (modifiers.testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier))
        return choose(card ? std::vector{*card} : std::vector<size_t>(), true);
    if (card) {
        select(card);
        const QRectF disclosure(scene_->frames[*card].topLeft(),
                                QSizeF(SceneStyle::headerHeight, SceneStyle::headerHeight));
        if (scene_->diagram.cards[*card].kind == Diagram::Card::Kind::Group && disclosure.contains(scenePoint))
            Q_EMIT cardActivated(*card);
    } else if (const auto group = scene_->captionAt(scenePoint)) {
        Q_EMIT captionClicked(*group);
    } else if (const auto end = farEndAt(scenePoint)) {
        Q_EMIT jumpRequested(*end);
    } else {
        select(std::nullopt);
    }
}

void GraphView::mousePressEvent(QMouseEvent* event)
{
    stopAnimating();
    lastMouse_ = event->position();
    if (event->button() == Qt::BackButton)
        Q_EMIT backRequested();
    else if (event->button() == Qt::ForwardButton)
        Q_EMIT forwardRequested();
    else if (event->button() != Qt::RightButton)
        drag_ = Drag::Pressed;
    else if (const auto card = scene_ ? scene_->cardAt(toScene(lastMouse_)) : std::nullopt;
             card && !highlights_.chosen.contains(*card))
        select(card);
}

void GraphView::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF moved = event->position() - lastMouse_;
    if (drag_ == Drag::Pressed && moved.manhattanLength() >= QApplication::startDragDistance())
        drag_ = event->modifiers().testFlag(Qt::ShiftModifier) ? Drag::Choosing : Drag::Panning;
    if (drag_ == Drag::Choosing) {
        band_->setGeometry(QRectF(lastMouse_, event->position()).normalized().toRect());
        band_->show();
    } else if (drag_ == Drag::Panning) {
        setCursor(Qt::ClosedHandCursor);
        lastMouse_ = event->position();
        panTo(offset_ + moved);
    } else if (scene_ && zoom_ >= smallestZoomWithWires) {
        const QPointF point = toScene(event->position());
        const bool leads = !scene_->cardAt(point) &&
                           (scene_->captionAt(point) || scene_->stubAt(point) || scene_->strandAt(point, 5 / zoom_));
        setCursor(leads ? Qt::PointingHandCursor : Qt::ArrowCursor);
    }
}

void GraphView::mouseReleaseEvent(QMouseEvent* event)
{
    unsetCursor();
    band_->hide();
    const Drag drag = std::exchange(drag_, Drag::None);
    if (scene_ && drag == Drag::Choosing)
        choose(scene_->cardIndex.within(QRectF(toScene(lastMouse_), toScene(event->position())).normalized()), false);
    else if (scene_ && drag == Drag::Pressed && event->button() == Qt::LeftButton)
        click(toScene(event->position()), event->modifiers());
}

void GraphView::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (event->button() != Qt::LeftButton)
        return mousePressEvent(event);
    // The first click may already have changed the scene under the mouse.
    if (const auto card = scene_ ? scene_->cardAt(toScene(event->position())) : std::nullopt;
        card && card == selected())
        Q_EMIT cardActivated(*card);
}

void GraphView::wheelEvent(QWheelEvent* event)
{
    if (event->modifiers().testFlag(Qt::ControlModifier))
        return zoomByHand(event->position(), std::pow(1.0015, event->angleDelta().y()));
    // A wheel runs along the flow, and a touchpad wherever the fingers go.
    const bool isWheel = event->pixelDelta().isNull();
    const QPointF distance = isWheel ? event->angleDelta() : event->pixelDelta();
    const bool isTurned = isWheel && scene_ && scene_->flow == Flow::Horizontal;
    panTo(offset_ + (event->modifiers().testFlag(Qt::ShiftModifier) != isTurned ? distance.transposed() : distance));
}

/// Along the flow the selection follows the wires; across it, it stays in its row.
void GraphView::moveSelection(const QPointF& direction, bool extends)
{
    std::optional<size_t> next = selected() ? std::nullopt : middleCard();
    if (const auto current = selected()) {
        const auto placeOf = [&](size_t card) { return scene_->alongFlow(scene_->frames[card].center()); };
        const auto rowOf = [&](size_t card) { return scene_->alongFlow(scene_->frames[card].topLeft()).y(); };
        const QPointF way = scene_->alongFlow(direction);
        std::set<size_t> candidates = way.y() < 0 ? highlights_.producers : highlights_.consumers;
        if (way.y() == 0) {
            candidates.clear();
            const QRectF row(scene_->alongFlow({0, rowOf(*current) + 1}),
                             scene_->alongFlow({scene_->size.width() + scene_->size.height(), rowOf(*current) + 2}));
            for (const size_t card : scene_->cardIndex.within(row)) {
                if ((placeOf(card).x() - placeOf(*current).x()) * way.x() > 0)
                    candidates.insert(card);
            }
        }
        if (!candidates.empty())
            next = std::ranges::min(candidates, {},
                                    [&](size_t card) { return (placeOf(card) - placeOf(*current)).manhattanLength(); });
    }
    if (!next)
        return;
    if (extends)
        choose({*next}, false);
    else
        select(next);
    reveal(*next);
}

void GraphView::keyPressEvent(QKeyEvent* event)
{
    if (!scene_ || scene_->frames.empty())
        return QWidget::keyPressEvent(event);
    if (event->matches(QKeySequence::Copy)) {
        QStringList texts;
        for (const size_t card : highlights_.chosen)
            texts << textOf(scene_->diagram.cards[card]);
        return QApplication::clipboard()->setText(texts.join("\n\n"));
    }
    static const std::map<int, QPointF> arrows{
        {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}, {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}};
    if (const auto arrow = arrows.find(event->key()); arrow != arrows.end())
        return event->modifiers().testFlag(Qt::ControlModifier)
                   ? panTo(offset_ - arrow->second * 100)
                   : moveSelection(arrow->second, event->modifiers().testFlag(Qt::ShiftModifier));
    const QPointF page = 0.85 * (scene_->flow == Flow::Vertical ? QPointF(0, height()) : QPointF(width(), 0));
    switch (event->key()) {
    case Qt::Key_PageUp:
        return panTo(offset_ + page);
    case Qt::Key_PageDown:
        return panTo(offset_ - page);
    case Qt::Key_Home:
        return showStart();
    case Qt::Key_End:
        return place(scene_->frames[scene_->mainPath.back()].center(), QRectF(rect()).center() + page / 2);
    case Qt::Key_Escape:
        return select(std::nullopt);
    case Qt::Key_Backspace:
        Q_EMIT leaveRequested();
        return;
    case Qt::Key_Return:
    case Qt::Key_Enter:
        if (selected())
            Q_EMIT cardActivated(*selected());
        return;
    default:
        QWidget::keyPressEvent(event);
    }
}

} // namespace axiscope
