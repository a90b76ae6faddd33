#include "views/canvas/surface.h"

#include "views/qt_text.h"

#include <QPainter>
#include <fmt/core.h>

#include <cmath>

namespace axiscope {
namespace {

constexpr size_t bytesWrittenAtOnce = 1 << 20;

double tenths(double value)
{
    return std::round(value * 10) / 10;
}

std::string paintOf(const QColor& colour)
{
    return colour.isValid() ? colour.name().toStdString() : "none";
}

} // namespace

PainterSurface::PainterSurface(QPainter& painter) : painter_(painter)
{
    painter.setRenderHints(QPainter::Antialiasing | QPainter::TextAntialiasing);
}

void PainterSurface::use(const QColor& fill, const Stroke& stroke)
{
    painter_.setBrush(fill.isValid() ? QBrush(fill) : QBrush(Qt::NoBrush));
    painter_.setPen(stroke.colour.isValid()
                        ? QPen(stroke.colour, stroke.width, stroke.isDashed ? Qt::DashLine : Qt::SolidLine, Qt::FlatCap)
                        : QPen(Qt::NoPen));
}

void PainterSurface::box(const QRectF& rect, double radius, const QColor& fill, const Stroke& stroke)
{
    if (radius == 0 && !stroke.colour.isValid()) {
        painter_.setRenderHint(QPainter::Antialiasing, false);
        painter_.fillRect(rect, fill);
        painter_.setRenderHint(QPainter::Antialiasing);
        return;
    }
    use(fill, stroke);
    painter_.drawRoundedRect(rect, radius, radius);
}

void PainterSurface::path(const QPainterPath& path, const QColor& fill, const Stroke& stroke)
{
    use(fill, stroke);
    painter_.drawPath(path);
}

void PainterSurface::text(const QPointF& baseline, const QFont& font, const QColor& colour, const std::string& text)
{
    painter_.setFont(font);
    painter_.setPen(colour);
    painter_.drawText(baseline, qt(text));
}

SvgSurface::SvgSurface(const QSizeF& size, Sink sink)
    : sink_(std::move(sink)),
      pending_(fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
                           "width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" xml:space=\"preserve\">\n",
                           std::ceil(size.width()), std::ceil(size.height())))
{
}

void SvgSurface::moveOriginTo(const QPointF& origin)
{
    origin_ = origin;
}

size_t SvgSurface::classOf(const QColor& fill, const Stroke& stroke, const QFont* font)
{
    if (pending_.size() > bytesWrittenAtOnce)
        flush();
    const auto code = [](const QColor& colour) { return colour.isValid() ? colour.rgb() : 0; };
    const Look look{code(fill),
                    code(stroke.colour),
                    stroke.width,
                    stroke.isDashed,
                    font != nullptr ? font->pixelSize() : 0,
                    font != nullptr ? static_cast<int>(font->weight()) : 0};
    const auto [entry, isNew] = classes_.try_emplace(look, classes_.size());
    if (!isNew)
        return entry->second;
    styles_ += fmt::format(".a{}{{fill:{}", entry->second, paintOf(fill));
    if (stroke.colour.isValid())
        styles_ += fmt::format(";stroke:{};stroke-width:{}{}", paintOf(stroke.colour), stroke.width,
                               stroke.isDashed ? ";stroke-dasharray:5 3" : "");
    if (font != nullptr)
        styles_ +=
            fmt::format(";font-family:{};font-size:{}px;font-weight:{}", font->families().join(',').toStdString(),
                        font->pixelSize(), static_cast<int>(font->weight()));
    styles_ += "}\n";
    return entry->second;
}

void SvgSurface::box(const QRectF& rect, double radius, const QColor& fill, const Stroke& stroke)
{
    const size_t look = classOf(fill, stroke);
    pending_ += fmt::format("<rect class=\"a{}\" x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\" rx=\"{}\"/>\n", look,
                            tenths(rect.x() + origin_.x()), tenths(rect.y() + origin_.y()), tenths(rect.width()),
                            tenths(rect.height()), radius);
}

void SvgSurface::path(const QPainterPath& path, const QColor& fill, const Stroke& stroke)
{
    const size_t look = classOf(fill, stroke);
    pending_ += fmt::format("<path class=\"a{}\" d=\"", look);
    for (int i = 0; i < path.elementCount(); ++i) {
        const QPainterPath::Element element = path.elementAt(i);
        pending_ += fmt::format("{}{} {}", "MLC "[element.type], tenths(element.x + origin_.x()),
                                tenths(element.y + origin_.y()));
    }
    pending_ += "\"/>\n";
}

void SvgSurface::text(const QPointF& baseline, const QFont& font, const QColor& colour, const std::string& text)
{
    const size_t look = classOf(colour, {}, &font);
    // XML has no place for control characters, nor for the two non-characters, which are valid UTF-8.
    const QString safe = qt(printable(text))
                             .toHtmlEscaped()
                             .replace(QChar(0xfffe), QChar::ReplacementCharacter)
                             .replace(QChar(0xffff), QChar::ReplacementCharacter);
    pending_ += fmt::format("<text class=\"a{}\" x=\"{}\" y=\"{}\">{}</text>\n", look,
                            tenths(baseline.x() + origin_.x()), tenths(baseline.y() + origin_.y()), safe.toStdString());
}

/// Each batch is preceded by the styles that are new in it, for readers that go through the file only once.
void SvgSurface::flush()
{
    const size_t root = pending_.starts_with("<?xml") ? pending_.find(">\n", pending_.find("<svg")) + 2 : 0;
    if (!styles_.empty())
        pending_.insert(root, "<style type=\"text/css\">\n" + std::exchange(styles_, {}) + "</style>\n");
    sink_(pending_);
    pending_.clear();
}

void SvgSurface::finish()
{
    pending_ += "</svg>\n";
    flush();
}

} // namespace axiscope
