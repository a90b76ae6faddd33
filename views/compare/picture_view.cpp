#include "views/compare/picture_view.h"

#include "views/theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace axiscope {
namespace {

struct MarkPainter {
    QPainter& painter;

    void operator()(const compare::Picture::Box& box) const
    {
        const QRectF rect(box.x, box.y, box.width, box.height);
        // Smoothed edges would leave seams between the cells of a heat map.
        painter.setRenderHint(QPainter::Antialiasing, false);
        if (QColor fill(box.fill.c_str()); fill.isValid()) {
            fill.setAlphaF(static_cast<float>(box.opacity));
            painter.fillRect(rect, fill);
        }
        if (!box.outline.empty()) {
            painter.setPen(QColor(box.outline.c_str()));
            painter.setBrush(Qt::NoBrush);
            painter.drawRect(rect);
        }
        painter.setRenderHint(QPainter::Antialiasing);
    }
    void operator()(const compare::Picture::Line& line) const
    {
        QPolygonF points;
        for (const auto& [x, y] : line.points)
            points << QPointF(x, y);
        painter.setPen(QPen(QColor(line.colour.c_str()), line.thickness, line.isDashed ? Qt::DashLine : Qt::SolidLine));
        painter.drawPolyline(points);
    }
    void operator()(const compare::Picture::Dot& dot) const
    {
        painter.setPen(Qt::NoPen);
        painter.setBrush(QColor(dot.colour.c_str()));
        painter.drawEllipse(QPointF(dot.x, dot.y), dot.radius, dot.radius);
    }
    void operator()(const compare::Picture::Text& text) const
    {
        const QString words = QString::fromStdString(text.words);
        painter.setPen(QColor(text.colour.c_str()));
        painter.drawText(QPointF(text.x - text.anchor * painter.fontMetrics().horizontalAdvance(words), text.baseline),
                         words);
    }
};

} // namespace

PictureView::PictureView(bool fitsPicture, QWidget* parent) : QWidget(parent), fitsPicture_(fitsPicture) {}

void PictureView::setSource(Source source)
{
    source_ = std::move(source);
    redraw();
}

void PictureView::redraw()
{
    constexpr double tallest = 230;
    const Theme theme = Theme::of(this);
    const auto name = [](const QColor& colour) { return colour.name().toStdString(); };
    const compare::Palette palette{name(theme.text),    name(theme.muted),   name(theme.border), name(theme.accent),
                                   name(theme.warning), name(theme.success), name(theme.error)};
    picture_ =
        source_ && width() > 100 ? source_(palette, width(), fitsPicture_ ? tallest : height()) : compare::Picture();
    if (fitsPicture_)
        setFixedHeight(qRound(picture_.height));
    update();
}

void PictureView::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(Theme::font(compare::Picture::fontPixels));
    for (const auto& mark : picture_.marks)
        std::visit(MarkPainter{painter}, mark);
}

void PictureView::resizeEvent(QResizeEvent* /*event*/)
{
    redraw();
}

void PictureView::changeEvent(QEvent* event)
{
    if (event->type() == QEvent::PaletteChange || event->type() == QEvent::StyleChange)
        redraw();
}

void PictureView::mousePressEvent(QMouseEvent* event)
{
    Q_EMIT clicked(event->position().x());
}

} // namespace axiscope
