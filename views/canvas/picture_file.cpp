#include "views/canvas/picture_file.h"

#include "core/support/text.h"
#include "views/canvas/sheet.h"
#include "views/canvas/viewing.h"
#include "views/canvas/web_page.h"

#include <QBuffer>
#include <QImage>
#include <QPdfWriter>

namespace axiscope {
namespace {

constexpr double longestPngSide = 32'000;
constexpr double mostPngPixels = 100e6;
constexpr double longestPdfSide = 14'400;

void writeSvg(const Sheet& sheet, const Path& path, const Progress& progress)
{
    AtomicFile file(path);
    sheet.writeSvg([&](std::string_view text) { file.write(text); }, progress);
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

/// `others` are the kinds that are allowed besides SVG, PNG and PDF.
std::string kindOf(const Path& path, const std::vector<std::string>& others = {})
{
    std::vector<std::string> kinds{".svg", ".png", ".pdf"};
    kinds.insert(kinds.end(), others.begin(), others.end());
    const std::string ending = lowercase(utf8(path.extension()));
    std::string kind = ending == ".gv" ? ".dot" : (ending == ".htm" ? ".html" : ending);
    if (std::ranges::count(kinds, kind) > 0)
        return kind;
    const std::string last = kinds.back();
    kinds.pop_back();
    throw Diagnostic("The name doesn't say what kind of picture to write.",
                     fmt::format("End it with {} or {}.", join(kinds, ", "), last))
        .inFile(utf8(path));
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
                                      const Progress& progress, Flow flow, std::optional<Level> level)
{
    std::vector<std::string> others{".html"};
    if (level.value_or(Level::Nodes) == Level::Nodes)
        others.emplace_back(".dot");
    const std::string kind = kindOf(path, others);
    if (kind == ".html")
        return writeWebPage(snapshot, theme, path, progress, flow, level);
    if (kind == ".dot") {
        writeFile(path, toDot(snapshot, progress));
        return {};
    }
    Viewing viewing{.flow = flow, .level = level.value_or(Level::Nodes)};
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
    return write(sheet, kindOf(path), path, progress);
}

} // namespace axiscope
