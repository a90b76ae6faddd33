#include "views/canvas/picture_file.h"

#include "core/support/text.h"
#include "views/canvas/scene_painter.h"
#include "views/canvas/viewing.h"
#include "views/qt_text.h"

#include <QBuffer>
#include <QImage>
#include <QPainter>
#include <QPdfWriter>

namespace axiscope {
namespace {

constexpr double captionHeight = 28;
constexpr double longestPngSide = 32'000;
constexpr double mostPngPixels = 100e6;
constexpr double longestPdfSide = 14'400;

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

/// One scene, and any others in a column to its right.
class Sheet {
public:
    explicit Sheet(const Theme& theme) : theme_(theme) {}

    void add(std::shared_ptr<const Scene> scene, const std::string& caption)
    {
        const QPointF corner = next_ + QPointF(0, caption.empty() ? 0 : captionHeight);
        const double width =
            std::max(scene->size.width(), QFontMetricsF(captionFont_).horizontalAdvance(qt(caption)) + 48);
        size_ = size_.expandedTo({corner.x() + width, corner.y() + scene->size.height()});
        next_ = parts_.empty() && scene->flow == Flow::Vertical ? QPointF(width, 0)
                                                                : corner + QPointF(0, scene->size.height());
        parts_.push_back({std::move(scene), corner, caption});
    }

    QSizeF size() const { return size_; }

    /// `detail` is the zoom that the level of detail is chosen for.
    void paint(Surface& surface, double detail, const std::function<void(const QPointF&)>& moveOriginTo) const
    {
        surface.box(QRectF({}, size_ + QSizeF(1, 1) / detail), 0, theme_.canvas, {});
        ScenePainter painter;
        for (const Part& part : parts_) {
            moveOriginTo(part.corner);
            if (!part.caption.empty())
                surface.text({24, 6}, captionFont_, theme_.muted, part.caption);
            painter.paint(surface, *part.scene, theme_, QRectF({}, part.scene->size), detail);
        }
    }

    void paint(QPaintDevice& device, double scale, double detail, const Progress& progress) const
    {
        QPainter painter(&device);
        Cancellable<PainterSurface> surface(progress, painter);
        const auto moveOriginTo = [&](const QPointF& origin) {
            painter.setTransform(QTransform::fromScale(scale, scale).translate(origin.x(), origin.y()));
        };
        moveOriginTo({});
        paint(surface, detail, moveOriginTo);
    }

private:
    struct Part {
        std::shared_ptr<const Scene> scene;
        QPointF corner;
        std::string caption;
    };
    Theme theme_;
    QFont captionFont_ = Theme::drawingFont(13, QFont::DemiBold);
    std::vector<Part> parts_;
    QPointF next_;
    QSizeF size_{1, 1};
};

void writeSvg(const Sheet& sheet, const Path& path, const Progress& progress)
{
    AtomicFile file(path);
    Cancellable<SvgSurface> surface(progress, sheet.size(), [&](std::string_view text) { file.write(text); });
    sheet.paint(surface, 1, [&](const QPointF& origin) { surface.moveOriginTo(origin); });
    surface.finish();
    file.commit();
}

double drawPdf(const Sheet& sheet, QBuffer& buffer, const Progress& progress)
{
    const double scale = std::min(1.0, longestPdfSide / std::max(sheet.size().width(), sheet.size().height()));
    QPdfWriter pdf(&buffer);
    pdf.setResolution(72);
    pdf.setPageSize(QPageSize((sheet.size() * scale).expandedTo({3, 3}), QPageSize::Point, {}, QPageSize::ExactMatch));
    pdf.setPageMargins({});
    sheet.paint(pdf, scale, 1, progress);
    return scale;
}

double drawPng(const Sheet& sheet, QBuffer& buffer, const Progress& progress)
{
    const QSizeF size = sheet.size();
    const double scale = std::min({1.0, longestPngSide / std::max(size.width(), size.height()),
                                   std::sqrt(mostPngPixels / (size.width() * size.height()))});
    QImage image((size * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
    sheet.paint(image, scale, scale, progress);
    if (!image.save(&buffer, "PNG"))
        throw Diagnostic("The picture is too large for a PNG.", "Save it as SVG.");
    return scale;
}

std::string kindOf(const Path& path, bool allowsDot)
{
    std::string kind = lowercase(utf8(path.extension()));
    if (kind != ".svg" && kind != ".png" && kind != ".pdf" && !(allowsDot && (kind == ".dot" || kind == ".gv")))
        throw Diagnostic("The name doesn't say what kind of picture to write.",
                         allowsDot ? "End it with .svg, .png, .pdf or .dot." : "End it with .svg, .png or .pdf.")
            .inFile(utf8(path));
    return kind;
}

std::vector<std::string> write(const Sheet& sheet, const std::string& kind, const Path& path, const Progress& progress)
{
    if (kind == ".svg") {
        writeSvg(sheet, path, progress);
        return {};
    }
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    const double scale = (kind == ".pdf" ? drawPdf : drawPng)(sheet, buffer, progress);
    writeFile(path, {buffer.data().constData(), static_cast<size_t>(buffer.size())});
    if (scale >= 1)
        return {};
    return {fmt::format(
        "The graph is too large for a {} at full size, so it is drawn at {:.3g}%. An SVG keeps every detail.",
        kind == ".pdf" ? "PDF page" : "PNG", scale * 100)};
}

} // namespace

std::vector<std::string> writePicture(const ModelSnapshot& snapshot, const Theme& theme, const Path& path,
                                      const Progress& progress, Flow flow, Level level)
{
    const std::string kind = kindOf(path, level == Level::Nodes);
    if (kind == ".dot" || kind == ".gv") {
        writeFile(path, toDot(snapshot, progress));
        return {};
    }
    Viewing viewing{.flow = flow, .level = level};
    Sheet sheet(theme);
    for (const BodyId body : allBodies(snapshot.graph())) {
        viewing.body = body;
        sheet.add(sceneFor(snapshot, viewing, {.mayDraft = false}, progress),
                  body == BodyId::Main ? "" : titleOf(snapshot.graph(), body));
    }
    return write(sheet, kind, path, progress);
}

std::vector<std::string> writePicture(std::shared_ptr<const Scene> scene, const Theme& theme, const Path& path,
                                      const Progress& progress)
{
    Sheet sheet(theme);
    sheet.add(std::move(scene), {});
    return write(sheet, kindOf(path, false), path, progress);
}

} // namespace axiscope
