#include "views/workbench/window_picture.h"

#include "views/qt_text.h"
#include "views/workbench/column_matrix.h"
#include "views/workbench/fields.h"
#include "views/workbench/figure_painter.h"

#include <QApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QResizeEvent>
#include <QSpinBox>

#include <cmath>

namespace axiscope {
namespace {

constexpr int64_t mostPadding = 9999;
constexpr size_t longestTour = 20'000;

/// Only a Pad is offered negative amounts, since few formats allow them elsewhere.
int64_t leastPadding(const SlidingNode& sliding)
{
    return sliding.placed.kind == WindowKind::Pad ? -mostPadding : 0;
}

} // namespace

WindowPicture::WindowPicture(QWidget* parent) : QWidget(parent)
{
    setObjectName("windowPicture");
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setMinimumWidth(200);
    setAccessibleName(tr("The window over its cells. The arrow keys move it."));
    player_.setInterval(350);
    connect(&player_, &QTimer::timeout, this, [this] { step(true); });
    connect(qApp, &QApplication::focusChanged, this, [this] {
        if (isLarge_ && figure_)
            placeBoxes();
    });
}

void WindowPicture::setLarge(bool isLarge)
{
    constexpr int leastHeight = 320;
    isLarge_ = isLarge;
    setMinimumHeight(isLarge ? leastHeight : 0);
    setMaximumHeight(QWIDGETSIZE_MAX);
    if (figure_)
        layOut(figure_->content);
}

bool WindowPicture::showsBoxes() const
{
    return figure_->hasBoxes && (!isLarge_ || underMouse() || isAncestorOf(QApplication::focusWidget()));
}

double WindowPicture::fontScale() const
{
    constexpr double ordinaryPixels = 13;
    return font().pixelSize() > 0 ? font().pixelSize() / ordinaryPixels : 1;
}

void WindowPicture::setContent(FigureContent content, bool isEditable, bool isSameNode)
{
    const bool keepsSpot = isSameNode && figure_ && drawn().rank() == content.window.rank();
    isEditable_ = isEditable;
    // The first columns of im2col come from a corner, which is mostly blank.
    Dims start;
    for (size_t axis = 0; content.window.sliding().placed.kind == WindowKind::Columns && axis < content.window.rank();
         ++axis)
        start.push_back(content.window.axis(axis).output / 2);
    spot_ = keepsSpot ? content.window.atStop(spot_.stop, spot_) : content.window.atStop(start);
    if (keepsSpot && !figure_->content.visited.empty())
        content.visited = spot_.stop;
    layOut(std::move(content));
    showAmounts();
    placeBoxes();
    moveTo(spot_);
}

double WindowPicture::bestScale(FigureContent content) const
{
    // Visiting the middle of a long axis must not change the scale.
    content.visited.clear();
    const double largest = std::max(2 * fontScale(), height() / 400.0);
    std::tuple<bool, size_t, double, double> best{false, 0, 0, 1};
    for (int tenths = 10; tenths <= largest * 10; ++tenths) {
        const double scale = tenths / 10.0;
        const Figure figure = Figure::filling(content, QSizeF(size()) / scale, true);
        const Grid& ground = figure.boards.back().ground;
        const bool hasRoomForNumbers = ground.cell >= 20 || !content.showsNumbers();
        // Larger letters are worth slightly smaller cells.
        if (figure.size.height() * scale <= height())
            best = std::max(best, {hasRoomForNumbers, ground.rows.size() * ground.columns.size(),
                                   ground.cell * std::pow(scale, 1.2), scale});
    }
    return std::get<3>(best);
}

void WindowPicture::layOut(FigureContent content)
{
    const Figure::Hold* hold = drag_ ? &drag_->hold : nullptr;
    if (!isLarge_) {
        scale_ = fontScale();
        origin_ = {};
        figure_ = Figure::layOut(std::move(content), std::max(width(), minimumWidth()) / scale_, !drag_, hold);
        setFixedHeight(static_cast<int>(std::ceil(figure_->size.height() * scale_)));
    } else if (drag_) {
        figure_ = Figure::filling(content, QSizeF(size()) / scale_, false, hold);
    } else {
        scale_ = bestScale(content);
        figure_ = Figure::filling(content, QSizeF(size()) / scale_, true);
        scale_ = std::min(scale_, height() / figure_->size.height());
        origin_ = QPointF(width() - figure_->size.width() * scale_, height() - figure_->size.height() * scale_) / 2;
    }
    rebuildBoxes();
    placeBoxes();
    update();
}

void WindowPicture::rebuildBoxes()
{
    const std::vector<std::string>& names = drawn().sliding().placed.names;
    if (names == boxedNames_)
        return;
    boxedNames_ = names;
    for (QSpinBox* box : findChildren<QSpinBox*>()) {
        box->disconnect(this);
        box->hide();
        box->deleteLater();
    }
    boxes_.clear();
    const auto choose = [this] {
        Sides sides;
        for (const auto& [before, after] : boxes_) {
            sides[0].push_back(before->value());
            sides[1].push_back(after->value());
        }
        Q_EMIT paddingChosen(sides[0], sides[1]);
    };
    for (const std::string& name : names) {
        boxes_.push_back({numberField("before" + qt(name), tr("Padding before %1").arg(qt(name)), this),
                          numberField("after" + qt(name), tr("Padding after %1").arg(qt(name)), this)});
        for (QSpinBox* box : boxes_.back()) {
            box->setCursor(Qt::ArrowCursor);
            connect(box, &QSpinBox::valueChanged, this, choose);
        }
    }
}

void WindowPicture::showAmounts()
{
    const SlidingNode& sliding = drawn().sliding();
    for (size_t axis = 0; axis < boxes_.size(); ++axis) {
        showNumber(boxes_[axis][0], sliding.stated(axis).before, leastPadding(sliding), mostPadding);
        showNumber(boxes_[axis][1], sliding.stated(axis).after, leastPadding(sliding), mostPadding);
    }
}

void WindowPicture::placeBoxes()
{
    for (const Grip& grip : figure_->grips) {
        QSpinBox* box = boxes_[grip.axis][grip.isAfter ? 1 : 0];
        QRect place({}, (Figure::boxSize * fontScale()).toSize());
        place.moveCenter(toWidget(grip.label));
        // Its arrows must not slip away between two clicks.
        if (!box->underMouse() || !box->hasFocus())
            box->setGeometry(place);
        box->setButtonSymbols(box->value() > 99 || box->value() < -9 ? QSpinBox::NoButtons : QSpinBox::UpDownArrows);
        box->setEnabled(isEditable_);
        box->setVisible(showsBoxes());
    }
    update();
}

void WindowPicture::moveTo(const Spot& spot)
{
    spot_ = spot;
    if (!spot.isOnGround && drawn().fits() && !figure_->shows(spot.stop)) {
        FigureContent content = figure_->content;
        content.visited = spot.stop;
        layOut(std::move(content));
    }
    setAccessibleDescription(qt(captionOf(*figure_, spot_)));
    update();
}

void WindowPicture::setPlaying(bool plays)
{
    if (plays == player_.isActive())
        return;
    if (plays) {
        player_.start();
        step(true);
    } else {
        player_.stop();
        Q_EMIT stoppedPlaying();
    }
}

void WindowPicture::step(bool isForward)
{
    const std::vector<Dims> stops = figure_ ? figure_->tour(longestTour) : std::vector<Dims>();
    if (stops.empty())
        return;
    const auto next = isForward ? std::ranges::upper_bound(stops, spot_.stop) - stops.begin()
                                : std::ranges::lower_bound(stops, spot_.stop) - stops.begin() + std::ssize(stops) - 1;
    moveTo(drawn().atStop(stops[static_cast<size_t>(next) % stops.size()], spot_));
}

std::optional<Grip> WindowPicture::gripAt(const QPointF& point) const
{
    for (const Grip& grip : isEditable_ ? figure_->grips : std::vector<Grip>()) {
        // It reaches further outwards, where no cell wants the pointer.
        const double inner = 3;
        const double outer = drawn().isTransposed() ? 3 : 8;
        const double low = grip.isAfter ? inner : outer;
        const double high = grip.isAfter ? outer : inner;
        const QRectF edge(grip.edge.p1(), grip.edge.p2());
        if ((grip.movesSideways() ? edge.adjusted(-low, 0, high, 0) : edge.adjusted(0, -low, 0, high)).contains(point))
            return grip;
    }
    return std::nullopt;
}

void WindowPicture::pointAt(const QPointF& point, bool isClick)
{
    const bool concealsStops = figure_->content.concealsStops;
    for (const Board& board : figure_->boards) {
        const Grid& grid = board.ground.rect().contains(point) ? board.ground : board.stops;
        const bool isPlane = &board == &figure_->boards.back();
        if (!grid.rect().contains(point) || !drawn().fits() || (!isPlane && !isClick) ||
            (!grid.isGround && concealsStops))
            continue;
        // Its columns turn like pages, which they must not do under a passing pointer.
        if (!grid.isGround && board.matrixStops) {
            if (isClick)
                moveTo(drawn().atStop(ColumnMatrix(figure_->content, board, spot_).stopAt(point), spot_));
            return;
        }
        const QPointF place = (point - grid.corner) / grid.cell;
        const Slot row = grid.rows[std::min(static_cast<size_t>(place.y()), grid.rows.size() - 1)];
        const Slot column = grid.columns[std::min(static_cast<size_t>(place.x()), grid.columns.size() - 1)];
        const bool isGap = row.isGap() || column.isGap();
        if (isGap && !isClick)
            return;
        Dims cell = grid.isGround ? spot_.position : spot_.stop;
        cell[grid.axes.front()] = std::midpoint(row.first, row.last);
        cell[grid.axes.back()] = std::midpoint(column.first, column.last);
        Spot spot = grid.isGround ? drawn().onGround(cell, spot_) : drawn().atStop(cell, spot_);
        // An input plane that is chosen stays in sight even if no window reads it.
        if (isGap || concealsStops || !isPlane)
            spot.isOnGround = false;
        if (spot != spot_)
            moveTo(spot);
        return;
    }
}

void WindowPicture::dragTo(const QPointF& onScreen)
{
    const Grip& grip = drag_->hold.grip;
    const QPointF moved = (onScreen - drag_->start) / scale_ / drag_->hold.board.ground.cell;
    const int64_t cells = std::llround(grip.movesSideways() ? moved.x() : moved.y());
    Sides sides = drag_->original;
    int64_t& amount = sides[grip.isAfter ? 1 : 0][grip.axis];
    amount = std::max(amount + (grip.isAfter != drawn().isTransposed() ? cells : -cells),
                      std::min(amount, leastPadding(drawn().sliding())));
    if (std::exchange(drag_->present, sides) != sides)
        Q_EMIT paddingDragged(sides[0], sides[1]);
}

void WindowPicture::endDrag(bool keeps)
{
    const std::optional<Drag> drag = std::exchange(drag_, std::nullopt);
    if (!drag)
        return;
    hovered_.reset();
    layOut(figure_->content);
    if (keeps && drag->present != drag->original)
        Q_EMIT paddingChosen(drag->present[0], drag->present[1]);
    else
        Q_EMIT dragCancelled();
}

void WindowPicture::paintEvent(QPaintEvent* /*event*/)
{
    if (!figure_)
        return;
    QPainter painter(this);
    painter.translate(origin_);
    painter.scale(scale_, scale_);
    PainterSurface surface(painter);
    const Theme theme = Theme::of(this);
    paintFigure(surface, theme, *figure_, spot_);
    if (figure_->hasBoxes && !showsBoxes())
        paintAmounts(surface, theme, *figure_);
    if (isEditable_)
        paintGrips(surface, theme, *figure_, hovered_ ? &*hovered_ : nullptr);
}

void WindowPicture::resizeEvent(QResizeEvent* event)
{
    if (figure_ && (isLarge_ || event->size().width() != event->oldSize().width()))
        layOut(figure_->content);
}

void WindowPicture::changeEvent(QEvent* event)
{
    if (figure_ && event->type() == QEvent::FontChange)
        layOut(figure_->content);
}

void WindowPicture::hideEvent(QHideEvent* /*event*/)
{
    setPlaying(false);
    endDrag(false);
}

void WindowPicture::leaveEvent(QEvent* /*event*/)
{
    if (figure_)
        placeBoxes();
    if (!drag_ && std::exchange(hovered_, std::nullopt))
        update();
}

void WindowPicture::mousePressEvent(QMouseEvent* event)
{
    if (!figure_ || event->button() != Qt::LeftButton)
        return endDrag(false);
    setPlaying(false);
    const QPointF point = toFigure(event->position());
    hovered_ = gripAt(point);
    if (!hovered_)
        return pointAt(point, true);
    Sides sides;
    for (size_t axis = 0; axis < drawn().rank(); ++axis) {
        sides[0].push_back(drawn().sliding().stated(axis).before);
        sides[1].push_back(drawn().sliding().stated(axis).after);
    }
    drag_ = {{*hovered_, figure_->boards[hovered_->board]}, event->globalPosition(), sides, sides};
}

void WindowPicture::mouseMoveEvent(QMouseEvent* event)
{
    if (drag_)
        return dragTo(event->globalPosition());
    if (!figure_)
        return;
    const QPointF point = toFigure(event->position());
    placeBoxes();
    const bool wasOnGrip = std::exchange(hovered_, gripAt(point)).has_value();
    setCursor(!hovered_ ? Qt::ArrowCursor : (hovered_->movesSideways() ? Qt::SizeHorCursor : Qt::SizeVerCursor));
    if (wasOnGrip || hovered_)
        update();
    if (!hovered_ && !player_.isActive())
        pointAt(point, false);
}

void WindowPicture::mouseReleaseEvent(QMouseEvent* event)
{
    if (event->button() == Qt::LeftButton)
        endDrag(true);
}

void WindowPicture::keyPressEvent(QKeyEvent* event)
{
    if (drag_ && event->key() == Qt::Key_Escape)
        return endDrag(false);
    // By the axis counted from the last, the keys that go back and forth.
    static constexpr auto keys = std::to_array<std::pair<int, int>>(
        {{Qt::Key_Left, Qt::Key_Right}, {Qt::Key_Up, Qt::Key_Down}, {Qt::Key_PageUp, Qt::Key_PageDown}});
    for (size_t i = 0; figure_ && i < std::min(keys.size(), drawn().rank()); ++i) {
        if (event->key() != keys[i].first && event->key() != keys[i].second)
            continue;
        Dims stop = spot_.stop;
        const int64_t distance = event->modifiers().testFlag(Qt::ShiftModifier) ? 10 : 1;
        stop[stop.size() - 1 - i] += event->key() == keys[i].first ? -distance : distance;
        setPlaying(false);
        return moveTo(drawn().atStop(stop, spot_));
    }
    QWidget::keyPressEvent(event);
}

/// The window's shortcuts must not take the arrows from the picture. Page Up and Page Down are a lesson's first.
bool WindowPicture::event(QEvent* event)
{
    if (const auto* key = event->type() == QEvent::ShortcutOverride ? static_cast<QKeyEvent*>(event) : nullptr) {
        const bool moves = key->key() >= Qt::Key_Left && key->key() <= Qt::Key_Down &&
                           (key->modifiers() & (Qt::ControlModifier | Qt::AltModifier)) == 0;
        if ((moves && figure_) || (drag_ && key->key() == Qt::Key_Escape)) {
            event->accept();
            return true;
        }
    }
    return QWidget::event(event);
}

} // namespace axiscope
