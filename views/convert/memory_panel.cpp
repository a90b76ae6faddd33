#include "views/convert/memory_panel.h"

#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace axiscope {
namespace {

using code::Buffer;

/// The smallest of 1, 2, 5, 10, 20, ... that is at least `least`.
int64_t roundStep(double least)
{
    for (int64_t power = 1;; power *= 10) {
        for (const int64_t factor : {1, 2, 5}) {
            if (static_cast<double>(factor * power) >= least)
                return factor * power;
        }
    }
}

QString spelt(int64_t bytes)
{
    return spellBytes(static_cast<double>(bytes));
}

} // namespace

MemoryPlot::MemoryPlot()
{
    setMouseTracking(true);
    setAccessibleName(tr("Buffers against time"));
    setStatusTip(tr("Click a buffer to select its node. Scroll to zoom."));
}

void MemoryPlot::setPlan(const code::Plan* plan)
{
    plan_ = plan;
    selected_.clear();
    first_ = 0;
    span_ = plan != nullptr ? times() : 1;
    update();
}

void MemoryPlot::select(const std::vector<NodeId>& nodes)
{
    selected_ = nodes;
    update();
    if (plan_ == nullptr || nodes.empty())
        return;
    const auto step = std::ranges::find(plan_->steps, nodes.front(), &code::Plan::Step::node);
    const auto time = static_cast<double>(step - plan_->steps.begin() + 1);
    if (step != plan_->steps.end() && (time < first_ || time + 1 > first_ + span_))
        first_ = std::clamp(time - span_ / 2, 0.0, times() - span_);
}

double MemoryPlot::times() const
{
    return static_cast<double>(plan_->steps.size() + 2);
}

QRectF MemoryPlot::area() const
{
    return QRectF(rect()).adjusted(Theme::enlarged(64), 8, -12, -Theme::enlarged(22));
}

double MemoryPlot::xOf(double time) const
{
    return area().left() + (time - first_) / span_ * area().width();
}

double MemoryPlot::yOf(int64_t bytes) const
{
    return area().bottom() -
           area().height() * static_cast<double>(bytes) / static_cast<double>(std::max<int64_t>(plan_->arenaBytes, 1));
}

QRectF MemoryPlot::boxOf(const Buffer& buffer) const
{
    // One that takes another's place does so in the course of its step.
    const bool isOverwritten = buffer.until > 0 && buffer.until <= plan_->steps.size() &&
                               plan_->buffers[plan_->steps[buffer.until - 1].output.index].overwrites ==
                                   static_cast<size_t>(&buffer - plan_->buffers.data());
    const double left = xOf(static_cast<double>(buffer.from) + (buffer.overwrites ? 0.5 : 0));
    const double right = xOf(static_cast<double>(buffer.until) + (isOverwritten ? 0.5 : 1));
    const double height = std::max(yOf(0) - yOf(buffer.bytes()), 2.0);
    return {left, yOf(buffer.offset) - height, right - left, height};
}

const Buffer* MemoryPlot::bufferAt(const QPointF& point) const
{
    if (plan_ == nullptr || point.x() < area().left())
        return nullptr;
    const Buffer* smallest = nullptr;
    for (const Buffer& buffer : plan_->buffers) {
        if (boxOf(buffer).adjusted(0, -1, 0, 1).contains(point) &&
            (smallest == nullptr || buffer.count < smallest->count))
            smallest = &buffer;
    }
    return smallest;
}

QString MemoryPlot::nameOf(const Buffer& buffer) const
{
    const Node* producer = plan_->graph.producer(buffer.variable);
    return qt(printable(producer != nullptr ? labelOf(*producer) : plan_->graph.variable(buffer.variable).name));
}

void MemoryPlot::paintScales(QPainter& painter) const
{
    const Theme theme = Theme::of(this);
    const QRectF plot = area();
    const double line = painter.fontMetrics().height();
    painter.setPen(theme.muted);
    const int64_t bytesApart = roundStep(static_cast<double>(plan_->arenaBytes) * 2.5 * line / plot.height());
    for (int64_t bytes = 0; bytes <= plan_->arenaBytes; bytes += bytesApart) {
        painter.fillRect(QRectF(plot.left(), std::round(yOf(bytes)), plot.width(), 1),
                         mix(theme.border, theme.surface, 0.4));
        painter.drawText(QRectF(0, yOf(bytes) - line / 2, plot.left() - 8, line), Qt::AlignRight, spelt(bytes));
    }
    const int64_t stepsApart = roundStep(span_ * 4 * line / plot.width());
    painter.drawText(QRectF(0, plot.bottom() + 6, plot.left() - 8, line), Qt::AlignRight, tr("step"));
    for (auto step = static_cast<int64_t>(first_) / stepsApart * stepsApart + stepsApart;
         step <= std::ssize(plan_->steps) && xOf(static_cast<double>(step) + 0.5) < plot.right(); step += stepsApart)
        painter.drawText(QRectF(xOf(static_cast<double>(step) + 0.5) - 50, plot.bottom() + 6, 100, line),
                         Qt::AlignCenter, qt(withThousands(step)));
}

void MemoryPlot::paintBuffer(QPainter& painter, const Buffer& buffer, bool isSelected) const
{
    const Theme theme = Theme::of(this);
    const Node* producer = plan_->graph.producer(buffer.variable);
    const QColor colour = producer != nullptr ? theme.categoryColour(producer->op.signature().category) : theme.muted;
    const QRectF box = boxOf(buffer);
    if (box.width() < 5 && !isSelected)
        return painter.fillRect(box, theme.tint(colour, 0.7));
    painter.setPen(isSelected ? QPen(theme.text, 2) : QPen(colour, 1));
    painter.setBrush(theme.tint(colour, isSelected ? 0.5 : 0.25));
    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -1, -0.5), 2, 2);
    const QRectF room = box.intersected(area()).adjusted(2, 0, -2, 0);
    const QString op = producer != nullptr ? qt(producer->op.name()) : tr("input");
    painter.setPen(theme.text);
    for (const QString& label : {nameOf(buffer), op, op.section('+', 0, 0)}) {
        const QSizeF size = painter.fontMetrics().size(Qt::TextSingleLine, label);
        if (size.width() <= room.width() && size.height() <= room.height())
            return painter.drawText(room, Qt::AlignCenter, label);
    }
}

void MemoryPlot::paintEvent(QPaintEvent* /*event*/)
{
    if (plan_ == nullptr || area().height() < 8 || area().width() < 8)
        return;
    QPainter painter(this);
    painter.setFont(Theme::font(11));
    paintScales(painter);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setClipRect(area().adjusted(0, -2, 0, 2));
    std::vector<const Buffer*> chosen;
    // Where many steps share a pixel, a few of their buffers look the same as all.
    const auto stride = static_cast<size_t>(std::max(span_ / area().width() / 4, 1.0));
    for (size_t i = 0; i < plan_->buffers.size(); ++i) {
        const Buffer& buffer = plan_->buffers[i];
        if (static_cast<double>(buffer.until + 1) < first_ || static_cast<double>(buffer.from) > first_ + span_ ||
            buffer.count == 0)
            continue;
        if (buffer.from > 0 && std::ranges::count(selected_, plan_->steps[buffer.from - 1].node) > 0)
            chosen.push_back(&buffer);
        else if (i % stride == 0 || buffer.until - buffer.from > stride)
            paintBuffer(painter, buffer, false);
    }
    for (const Buffer* buffer : chosen)
        paintBuffer(painter, *buffer, true);
}

void MemoryPlot::mouseMoveEvent(QMouseEvent* event)
{
    const Buffer* buffer = bufferAt(event->position());
    if (buffer == nullptr)
        return QToolTip::hideText();
    QString text = tr("%1\n%2, %3 at offset %4")
                       .arg(nameOf(*buffer), qt(toString(plan_->graph.info(buffer->variable).shape.value())),
                            spelt(buffer->bytes()), qt(withThousands(buffer->offset)));
    text += "\n" + (buffer->from == 0 ? tr("An input") : tr("Written in step %1").arg(buffer->from));
    text += buffer->until > plan_->steps.size() ? tr(", kept as an output")
                                                : tr(", last read in step %1").arg(buffer->until);
    if (buffer->overwrites)
        text += tr("\nIn place of %1").arg(nameOf(plan_->buffers[*buffer->overwrites]));
    QToolTip::showText(event->globalPosition().toPoint(), plainTip(text), this);
}

void MemoryPlot::mousePressEvent(QMouseEvent* event)
{
    if (const Buffer* buffer = bufferAt(event->position()); buffer != nullptr && buffer->from > 0)
        Q_EMIT nodeChosen(plan_->steps[buffer->from - 1].node);
}

void MemoryPlot::wheelEvent(QWheelEvent* event)
{
    if (plan_ == nullptr)
        return;
    constexpr double fewestTimes = 8;
    const double share = std::clamp((event->position().x() - area().left()) / area().width(), 0.0, 1.0);
    const double anchor = first_ + share * span_ - event->angleDelta().x() * span_ / 1200;
    span_ = std::min(std::max(span_ * std::pow(0.8, event->angleDelta().y() / 120.0), fewestTimes), times());
    first_ = std::clamp(anchor - share * span_, 0.0, times() - span_);
    update();
}

MemoryPanel::MemoryPanel() : MemoryPanel(new MemoryPlot) {}

MemoryPanel::MemoryPanel(MemoryPlot* plot) : GeneratedPanel(plot), plot_(plot)
{
    connect(plot, &MemoryPlot::nodeChosen, this, &GeneratedPanel::nodeChosen);
}

void MemoryPanel::refresh()
{
    const code::Plan* plan = generated() != nullptr ? &generated()->plan : nullptr;
    plot_->setPlan(plan);
    if (plan == nullptr)
        return;
    int64_t unshared = 0;
    for (const Buffer& buffer : plan->buffers)
        unshared += buffer.bytes();
    const std::string sizes =
        join(plan->example, ", ", [](const auto& size) { return fmt::format("{} = {}", size.first, size.second); });
    setSummary((sizes.empty() ? QString() : tr("For example at %1: ").arg(qt(sizes))) +
               tr("%1 instead of %2; at most %3 are alive at once. Weights: %4.")
                   .arg(spelt(plan->arenaBytes), spelt(unshared), spelt(plan->peakBytes), spelt(plan->weightBytes)));
}

} // namespace axiscope
