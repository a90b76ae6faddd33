#include "views/workbench/figure_files.h"

#include "core/sliding/explanations.h"
#include "views/qt_text.h"
#include "views/workbench/figure_painter.h"
#include "views/workbench/gif_writer.h"
#include "views/workbench/lettering.h"

#include <QFontMetricsF>
#include <QPainter>

namespace axiscope {
namespace {

constexpr double figureWidth = 720;
constexpr double margin = 20;
constexpr double formulaHeight = 19;
constexpr size_t mostFrames = 400;

class Page {
public:
    explicit Page(const Slide& slide)
        : slide_(slide),
          figure_(Figure::layOut(slide.content, figureWidth, false)),
          formula_(slide.hasFormula ? sizeFormulaOf(slide.content.window.sliding(), slide.content.concealsStops)
                                    : SizeFormula())
    {
    }

    const Figure& figure() const { return figure_; }
    /// The figure's corner is the origin.
    QRectF bounds() const
    {
        const double formulas = formulaHeight * static_cast<double>(formula_.axes.size());
        return QRectF({}, figure_.size).adjusted(-margin, -margin - 28, margin, margin + formulas + 4);
    }

    void paint(Surface& surface, const Spot& spot) const
    {
        const Theme& theme = slide_.theme;
        surface.box(bounds().adjusted(0, 0, 1, 1), 0, theme.surface, {});
        const QFont font = fontOf(Letters::Heading);
        writeCentred(surface, {figureWidth / 2, -20}, font, theme.text,
                     QFontMetricsF(font).elidedText(qt(slide_.heading), Qt::ElideMiddle, figureWidth).toStdString());
        paintFigure(surface, theme, figure_, spot);
        QPointF centre(figureWidth / 2, figure_.size.height() + 16);
        for (const std::string& line : formula_.axes) {
            writeCentred(surface, centre, Theme::drawingFont(13), theme.muted, line);
            centre.ry() += formulaHeight;
        }
    }

private:
    const Slide& slide_;
    Figure figure_;
    SizeFormula formula_;
};

} // namespace

void writeSvg(const Slide& slide, const Path& path)
{
    const Page page(slide);
    AtomicFile file(path);
    SvgSurface surface(page.bounds().size(), [&](std::string_view text) { file.write(text); });
    surface.moveOriginTo(-page.bounds().topLeft());
    page.paint(surface, slide.spot);
    surface.finish();
    file.commit();
}

void writeGif(const Slide& slide, const Path& path, const Progress& progress)
{
    constexpr double sharpness = 1.5;
    const Page page(slide);
    const std::vector<Dims> stops = page.figure().tour(mostFrames);
    if (stops.empty())
        throw Diagnostic("The window doesn't fit, so there is nothing to animate.", "Change its padding or its size.");
    QImage image((page.bounds().size() * sharpness).toSize(), QImage::Format_RGB32);
    GifWriter gif(image.size());
    // A long tour goes faster, so that it can be watched to its end.
    const int hundredths = std::clamp(2400 / static_cast<int>(stops.size()), 12, 60);
    for (size_t frame = 0; frame < stops.size(); ++frame) {
        progress.report(frame, stops.size());
        QPainter painter(&image);
        painter.scale(sharpness, sharpness);
        painter.translate(-page.bounds().topLeft());
        PainterSurface surface(painter);
        page.paint(surface, slide.content.window.atStop(stops[frame], slide.spot));
        painter.end();
        gif.add(image, hundredths);
    }
    writeFile(path, gif.finish());
}

} // namespace axiscope
