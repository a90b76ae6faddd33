#include "views/canvas/picture_file.h"

#include "core/support/text.h"
#include "views/canvas/scene_painter.h"
#include "views/qt_text.h"

#include <QBuffer>
#include <QImage>
#include <QPainter>
#include <QPdfWriter>
#include <QSvgGenerator>

namespace axiscope {
namespace {

constexpr double captionHeight = 28;
constexpr double longestPngSide = 32'000;
constexpr double mostPngPixels = 100e6;
constexpr double longestPdfSide = 14'400;

/// The main graph, and the bodies in a column to its right.
class Sheet {
public:
    Sheet(const Stage& stage, const Theme& theme, const Progress& progress) : theme_(theme), progress_(progress)
    {
        QPointF next;
        for (const BodyId body : allBodies(stage.graph())) {
            const auto scene = buildScene(stage, body, progress);
            const bool isMain = body == BodyId::Main;
            const QString caption = isMain ? QString() : qt(titleOf(stage.graph(), body));
            const QPointF corner = next + QPointF(0, isMain ? 0 : captionHeight);
            parts_.push_back({scene, corner, caption});
            const double width =
                std::max(scene->size.width(), QFontMetricsF(captionFont_).horizontalAdvance(caption) + 48);
            size_ = size_.expandedTo({corner.x() + width, corner.y() + scene->size.height()});
            next = isMain ? QPointF(width, 0) : corner + QPointF(0, scene->size.height());
        }
    }

    QSizeF size() const { return size_; }

    /// `detail` is the zoom that the level of detail is chosen for.
    void paint(QPaintDevice& device, double scale, double detail) const
    {
        QPainter painter(&device);
        painter.scale(scale, scale);
        painter.fillRect(QRectF({}, size_ + QSizeF(1, 1) / scale), theme_.canvas);
        ScenePainter scenePainter;
        for (const Part& part : parts_) {
            progress_.check();
            painter.save();
            painter.translate(part.corner);
            if (!part.caption.isEmpty()) {
                painter.setFont(captionFont_);
                painter.setPen(theme_.muted);
                painter.drawText(QPointF(24, 6), part.caption);
            }
            scenePainter.paint(painter, *part.scene, theme_, QRectF({}, part.scene->size), detail);
            painter.restore();
        }
    }

private:
    struct Part {
        std::shared_ptr<const Scene> scene;
        QPointF corner;
        QString caption;
    };
    Theme theme_;
    Progress progress_;
    QFont captionFont_ = Theme::font(13, QFont::DemiBold);
    std::vector<Part> parts_;
    QSizeF size_{1, 1};
};

void drawSvg(const Sheet& sheet, QBuffer& buffer)
{
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setResolution(96);
    svg.setSize(sheet.size().toSize());
    svg.setViewBox(QRectF({}, sheet.size()));
    svg.setTitle("Graph");
    svg.setDescription("Drawn by Axiscope");
    sheet.paint(svg, 1, 1);
}

void drawPdf(const Sheet& sheet, QBuffer& buffer)
{
    const double scale = std::min(1.0, longestPdfSide / std::max(sheet.size().width(), sheet.size().height()));
    QPdfWriter pdf(&buffer);
    pdf.setResolution(72);
    pdf.setPageSize(QPageSize((sheet.size() * scale).expandedTo({3, 3}), QPageSize::Point, {}, QPageSize::ExactMatch));
    pdf.setPageMargins({});
    sheet.paint(pdf, scale, 1);
}

double drawPng(const Sheet& sheet, QBuffer& buffer)
{
    const QSizeF size = sheet.size();
    const double scale = std::min({1.0, longestPngSide / std::max(size.width(), size.height()),
                                   std::sqrt(mostPngPixels / (size.width() * size.height()))});
    QImage image((size * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
    sheet.paint(image, scale, scale);
    if (!image.save(&buffer, "PNG"))
        throw Diagnostic("The picture is too large for a PNG.", "Save it as SVG.");
    return scale;
}

} // namespace

std::vector<std::string> writePicture(const Stage& stage, const Theme& theme, const Path& path,
                                      const Progress& progress)
{
    const std::string kind = lowercase(path.extension().string());
    if (kind == ".dot" || kind == ".gv") {
        writeFile(path, toDot(stage, progress));
        return {};
    }
    if (kind != ".svg" && kind != ".png" && kind != ".pdf")
        throw Diagnostic("The name doesn't say what kind of picture to write.", "End it with .svg, .png, .pdf or .dot.")
            .inFile(path.string());
    const Sheet sheet(stage, theme, progress);
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    std::vector<std::string> notices;
    if (kind == ".svg")
        drawSvg(sheet, buffer);
    else if (kind == ".pdf")
        drawPdf(sheet, buffer);
    else if (const double scale = drawPng(sheet, buffer); scale < 1)
        notices.push_back(fmt::format(
            "The graph is too large for a PNG at full size, so it is drawn at {:.3g}%. An SVG keeps every detail.",
            scale * 100));
    writeFile(path, {buffer.data().constData(), static_cast<size_t>(buffer.size())});
    return notices;
}

} // namespace axiscope
