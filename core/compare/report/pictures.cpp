#include "core/compare/report/pictures.h"

#include "core/support/text.h"

#include <cmath>
#include <map>
#include <set>

namespace axiscope::compare {
namespace {

constexpr double plotLeft = 48;
constexpr double plotRight = 14;

using Box = Picture::Box;
using Dot = Picture::Dot;
using Line = Picture::Line;
using Text = Picture::Text;

struct Drawing {
    Picture picture;

    void box(Box mark) { picture.marks.emplace_back(std::move(mark)); }
    void line(Line mark) { picture.marks.emplace_back(std::move(mark)); }
    void dot(Dot mark) { picture.marks.emplace_back(std::move(mark)); }
    void text(Text mark) { picture.marks.emplace_back(std::move(mark)); }
    Picture finish(double width, double height) { return {width, height, std::move(picture.marks)}; }
};

struct SvgSpelling {
    std::string operator()(const Box& box) const
    {
        return fmt::format(R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" fill="{}" )"
                           R"(fill-opacity="{:.3f}" stroke="{}" shape-rendering="crispEdges"/>)",
                           box.x, box.y, box.width, box.height, box.fill.empty() ? "none" : box.fill, box.opacity,
                           box.outline.empty() ? "none" : box.outline);
    }
    std::string operator()(const Line& line) const
    {
        const auto spell = [](const auto& point) { return fmt::format("{:.1f},{:.1f}", point.first, point.second); };
        return fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="{}"{}/>)",
                           join(line.points, " ", spell), line.colour, line.thickness,
                           line.isDashed ? R"( stroke-dasharray="4 3")" : "");
    }
    std::string operator()(const Dot& dot) const
    {
        return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)", dot.x, dot.y, dot.radius,
                           dot.colour);
    }
    std::string operator()(const Text& text) const
    {
        const char* anchor = text.anchor == 0 ? "start" : text.anchor == 1 ? "end" : "middle";
        return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" fill="{}" text-anchor="{}">{}</text>)", text.x, text.baseline,
                           text.colour, anchor, escaped(text.words));
    }
};

double xOfPoint(size_t index, size_t count, double width)
{
    return plotLeft + (width - plotLeft - plotRight) * (static_cast<double>(index) + 0.5) / static_cast<double>(count);
}

/// Draws a plot's curves, each with its entry in the legend.
struct Curves {
    Drawing& drawing;
    const Palette& palette;
    size_t count;
    double width;
    double legend = plotLeft;

    void add(const std::string& label, const std::string& colour, const std::function<double(size_t)>& yOf,
             bool isLimit = false)
    {
        // Of the many points that share a column, the highest and the lowest are drawn.
        std::map<double, std::set<double>> columns;
        for (size_t i = 0; i < count; ++i)
            columns[std::round(xOfPoint(i, count, width))].insert(yOf(i));
        std::vector<std::pair<double, double>> points;
        for (const auto& [x, heights] : columns) {
            for (const double y : std::set{*heights.begin(), *heights.rbegin()})
                points.emplace_back(x, y);
        }
        drawing.line({points, colour, isLimit ? 1 : 1.6, isLimit});
        for (size_t i = 0; !isLimit && 10 * static_cast<double>(points.size()) <= width && i < points.size(); ++i)
            drawing.dot({points[i].first, points[i].second, 2.4, colour});
        drawing.line({{{legend, 9}, {legend + 14, 9}}, colour, 2, isLimit});
        drawing.text({legend + 19, 13, label, palette.text});
        legend += 34 + 6.2 * static_cast<double>(label.size());
    }
};

/// The first match at or after a node that may itself have none, as a Pad hasn't.
size_t matchFrom(const std::vector<VariableMatch>& matches, NodeId node)
{
    auto found = std::ranges::find(matches, node, &VariableMatch::nodeB);
    if (found == matches.end())
        found = std::ranges::find_if(matches, [&](const VariableMatch& match) { return match.nodeB > node; });
    return std::min(static_cast<size_t>(found - matches.begin()), matches.size() - 1);
}

/// The cells of one axis that are drawn: all of them, or those at both ends with a gap between.
struct Strip {
    std::vector<int64_t> cells;
    size_t gap = SIZE_MAX;
    double left = 0;
    double step = 0;

    std::optional<double> xOf(int64_t cell) const
    {
        const auto index = static_cast<size_t>(std::ranges::find(cells, cell) - cells.begin());
        return index == cells.size() ? std::nullopt
                                     : std::optional(left + step * static_cast<double>(index + (index >= gap ? 1 : 0)));
    }
};

/// One model's padding over the input's cells, and its first two and last windows above or below them.
void drawSide(Drawing& drawing, const Strip& strip, const ResolvedAxis& axis, double y, bool above,
              const std::string& colour)
{
    constexpr double cellHeight = 18;
    for (const int64_t cell : strip.cells) {
        if ((cell < 0 && cell >= -axis.before) ||
            (cell >= axis.input && cell < axis.input + axis.after + axis.overhang))
            drawing.box({*strip.xOf(cell), y + (above ? 0 : cellHeight / 2), strip.step - 2, cellHeight / 2, colour,
                         cell >= axis.input + axis.after ? 0.3 : 0.8});
    }
    for (const int64_t window : std::set<int64_t>{0, std::min<int64_t>(1, axis.output - 1), axis.output - 1}) {
        const double offset = window == 1 ? 15 : 7;
        const double level = above ? y - offset : y + cellHeight + offset;
        std::vector<std::pair<double, double>> taps;
        for (const int64_t cell : strip.cells) {
            const int64_t distance = cell - axis.position(window, 0);
            if (distance >= 0 && distance < axis.span() && distance % axis.dilation == 0)
                taps.emplace_back(*strip.xOf(cell) + strip.step / 2 - 1, level);
        }
        drawing.line({taps, colour, 1.5});
        for (const auto& [x, height] : taps)
            drawing.dot({x, height, 2.6, colour});
    }
}

} // namespace

std::string Picture::toSvg() const
{
    if (isEmpty())
        return {};
    return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
                       R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="sans-serif" font-size="{2}">{3}</svg>)",
                       width, height, fontPixels,
                       join(marks, "", [](const auto& mark) { return std::visit(SvgSpelling(), mark); }));
}

std::string escaped(std::string_view text)
{
    std::string safe;
    for (const char letter : printable(text)) {
        const size_t special = std::string_view("&<>\"'").find(letter);
        constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
        safe += special == std::string_view::npos ? std::string(1, letter) : entities[special];
    }
    return safe;
}

Picture errorPlot(const Comparison& comparison, const Palette& palette, double width, double height, NodeId selectedInB)
{
    const std::vector<VariableMatch>& matches = comparison.matches;
    if (matches.empty())
        return {};
    constexpr double top = 40;
    const double bottom = height - 22;
    const double right = width - plotRight;
    const auto yOf = [&](double error) {
        return std::isinf(error) ? top - 12
                                 : bottom - (bottom - top) * (std::clamp(std::log10(error + 1e-30), -8.0, 1.0) + 8) / 9;
    };
    Drawing drawing;
    for (int power = -8; power <= 0; power += bottom - top < 90 ? 4 : 2) {
        const double y = yOf(std::pow(10, power));
        drawing.line({{{plotLeft, y}, {right, y}}, palette.line});
        drawing.text({plotLeft - 6, y + 4, power == 0 ? "1" : fmt::format("1e{}", power), palette.muted, 1});
    }
    if (std::ranges::any_of(matches, [](const VariableMatch& match) { return std::isinf(match.totalError); }))
        drawing.text({plotLeft - 6, yOf(INFINITY) + 4, "shape", palette.muted, 1});
    drawing.text({right, height - 6, fmt::format("{} by depth →", counted(matches.size(), "matched variable")),
                  palette.muted, 1});
    for (const Difference& difference : comparison.differences) {
        const double x = xOfPoint(matchFrom(matches, difference.nodeB), matches.size(), width);
        drawing.line({{{x, top - 16}, {x, bottom}}, palette.bad, 1.5});
    }
    if (const auto selected = std::ranges::find(matches, selectedInB, &VariableMatch::nodeB); selected != matches.end())
        drawing.box({xOfPoint(static_cast<size_t>(selected - matches.begin()), matches.size(), width) - 4, top - 16, 8,
                     bottom - top + 16, palette.a, 0.25});

    const auto heights = [&](double VariableMatch::* error) {
        return [&, error](size_t index) { return yOf(matches[index].*error); };
    };
    Curves curves{drawing, palette, matches.size(), width};
    curves.add("B as it is", palette.b, heights(&VariableMatch::totalError));
    curves.add("with the faults taken out", palette.good, heights(&VariableMatch::ownError));
    curves.add("tolerance", palette.muted, heights(&VariableMatch::tolerance), true);
    return drawing.finish(width, height);
}

Picture noisePlot(const Noise& noise, const Palette& palette, double width, double height,
                  std::optional<size_t> selected)
{
    const std::vector<LayerNoise>& layers = noise.layers;
    if (layers.empty())
        return {};
    constexpr double top = 30;
    const double bottom = height - 22;
    const double right = width - plotRight;
    double best = 60;
    for (const LayerNoise& layer : layers)
        best = std::isfinite(layer.totalSnr) && layer.totalSnr > 60 ? 90 : best;
    const auto yOf = [&](double snr) { return bottom - (bottom - top) * (snr > 0 ? std::min(snr / best, 1.0) : 0); };
    Drawing drawing;
    for (int step = 0; step <= 3; ++step) {
        const double y = yOf(best * step / 3);
        drawing.line({{{plotLeft, y}, {right, y}}, palette.line});
        drawing.text({plotLeft - 6, y + 4, fmt::format("{:.0f} dB", best * step / 3), palette.muted, 1});
    }
    drawing.text(
        {right, height - 6, fmt::format("{} by depth →", counted(layers.size(), "rounded tensor")), palette.muted, 1});
    const double thickness = std::clamp((right - plotLeft) / static_cast<double>(layers.size()) - 1, 2.0, 14.0);
    for (size_t i = 0; i < layers.size(); ++i) {
        const double left = xOfPoint(i, layers.size(), width) - thickness / 2;
        if (const double bar = (bottom - top) * layers[i].errorShare; bar >= 0.5)
            drawing.box({left, bottom - bar, thickness, bar, palette.bad, 0.55});
        if (i == selected)
            drawing.box({left - 2, top - 6, thickness + 4, bottom - top + 6, palette.a, 0.25});
    }
    Curves curves{drawing, palette, layers.size(), width};
    curves.add("own", palette.good, [&](size_t index) { return yOf(layers[index].ownSnr); });
    curves.add("total", palette.b, [&](size_t index) { return yOf(layers[index].totalSnr); });
    drawing.box({curves.legend + 6, 3, 8, 11, palette.bad, 0.55});
    drawing.text({curves.legend + 19, 13, "error share", palette.text});
    return drawing.finish(width, height);
}

std::optional<size_t> pointAt(size_t count, double width, double x)
{
    const double part = (x - plotLeft) / (width - plotLeft - plotRight);
    return part >= 0 && part < 1 && count > 0 ? std::optional(static_cast<size_t>(part * static_cast<double>(count)))
                                              : std::nullopt;
}

Picture windowOverlay(const Difference& difference, const Palette& palette, double width)
{
    constexpr double rowHeight = 92;
    constexpr int64_t longestEnd = 14;
    if (!difference.windowA || !difference.windowB ||
        difference.windowA->resolved.size() != difference.windowB->resolved.size())
        return {};
    Drawing drawing;
    double y = 0;
    for (size_t i = 0; i < difference.windowB->resolved.size(); ++i) {
        const auto& a = difference.windowA->resolved[i];
        const auto& b = difference.windowB->resolved[i];
        if (!a || !b)
            continue;
        const int64_t first = -std::clamp<int64_t>(std::max(a->before, b->before), 0, longestEnd);
        const int64_t end =
            std::max(a->input, b->input) +
            std::clamp<int64_t>(std::max(a->after + a->overhang, b->after + b->overhang), 0, longestEnd);
        const int64_t shown =
            std::clamp<int64_t>(std::max(a->span() + a->stride, b->span() + b->stride) + 1, 6, longestEnd);
        Strip strip{.left = 22};
        for (int64_t cell = first; cell < end; ++cell) {
            if (cell == first + shown && end - shown > cell) {
                strip.gap = strip.cells.size();
                cell = end - shown;
            }
            strip.cells.push_back(cell);
        }
        strip.step = std::min(24.0, (width - strip.left) / static_cast<double>(strip.cells.size() + 1));
        const double row = y + 35;
        drawing.text({0, row + 13, difference.windowB->names[i], palette.text});
        for (const int64_t cell : strip.cells) {
            if (cell >= 0 && cell < a->input)
                drawing.box({*strip.xOf(cell), row, strip.step - 2, 18, palette.line});
        }
        if (strip.gap != SIZE_MAX)
            drawing.text({strip.left + strip.step * (static_cast<double>(strip.gap) + 0.5) - 1, row + 12, "…",
                          palette.muted, 0.5});
        drawSide(drawing, strip, *a, row, true, palette.a);
        drawSide(drawing, strip, *b, row, false, palette.b);
        const auto caption = [](const char* model, const ResolvedAxis& axis) {
            return fmt::format("{} pads ({}, {}), stride {}: {} → {}", model, axis.before, axis.after, axis.stride,
                               axis.input, axis.output);
        };
        drawing.text({strip.left, y + 11, caption("A", *a), palette.a});
        drawing.text({strip.left, y + rowHeight - 8, caption("B", *b), palette.b});
        y += rowHeight + 4;
    }
    return y == 0 ? Picture() : drawing.finish(width, y);
}

Picture channelPlot(const ChannelSizes& channels, const Palette& palette, double width)
{
    if (channels.sizes.empty())
        return {};
    constexpr double bottom = 80;
    // Of the many channels that share a bar, the largest is drawn.
    std::vector<double> bars(std::min(channels.sizes.size(), static_cast<size_t>(std::max(width / 3, 1.0))));
    for (size_t i = 0; i < channels.sizes.size(); ++i) {
        double& bar = bars[i * bars.size() / channels.sizes.size()];
        bar = std::max(bar, channels.sizes[i]);
    }
    const double largest = std::ranges::max(bars);
    const double step = std::min(width / static_cast<double>(bars.size()), 20.0);
    Drawing drawing;
    for (size_t i = 0; i < bars.size(); ++i) {
        const double height = std::max(bottom * bars[i] / largest, 1.5);
        drawing.box({step * static_cast<double>(i), bottom - height, step * 0.75, height,
                     bars[i] > channels.outlying ? palette.bad : palette.a});
    }
    drawing.text({0, bottom + 16,
                  fmt::format("{}; the largest root mean square is {:.3g}",
                              counted(channels.sizes.size(), channels.kind), largest),
                  palette.muted});
    return drawing.finish(width, bottom + 21);
}

Picture heatMapPicture(const ErrorMap& map, const Palette& palette, double width, double height)
{
    constexpr int64_t mostBoxes = 64;
    if (map.cells.empty())
        return {};
    const int64_t rows = std::min(map.rows, mostBoxes);
    const int64_t columns = std::min(map.columns, mostBoxes);
    std::vector<float> boxes(static_cast<size_t>(rows * columns));
    float largest = 0;
    for (int64_t i = 0; i < map.rows * map.columns; ++i) {
        float& box = boxes[i / map.columns * rows / map.rows * columns + i % map.columns * columns / map.columns];
        box = std::max(box, map.cells[i]);
        largest = std::isinf(map.cells[i]) ? largest : std::max(largest, map.cells[i]);
    }
    const double across = std::min((width - 2) / static_cast<double>(columns), 28.0);
    const double down = std::min((height - 36) / static_cast<double>(rows), 28.0);
    const bool isImage = map.rowAxis == "H";
    const double boxWidth = isImage ? std::min(across, down) : across;
    const double boxHeight = isImage ? boxWidth : down;
    Drawing drawing;
    for (int64_t i = 0; i < rows * columns; ++i) {
        const int64_t row = i / columns;
        const bool isMissing = std::isinf(boxes[i]);
        if (boxes[i] > largest / 256)
            drawing.box({1 + static_cast<double>(i % columns) * boxWidth, 1 + static_cast<double>(row) * boxHeight,
                         boxWidth, boxHeight, isMissing ? palette.muted : palette.bad,
                         isMissing ? 0.5 : boxes[i] / largest});
    }
    const double bottom = static_cast<double>(rows) * boxHeight;
    drawing.box({0.5, 0.5, static_cast<double>(columns) * boxWidth + 1, bottom + 1, {}, 1, palette.line});
    drawing.text({0, bottom + 17,
                  fmt::format("{}{} across; full red is {:.3g}", map.rowAxis.empty() ? "" : map.rowAxis + " down, ",
                              map.columnAxis, largest),
                  palette.muted});
    if (std::ranges::any_of(boxes, [](float box) { return std::isinf(box); }))
        drawing.text({0, bottom + 31, "Grey: only one has a value", palette.muted});
    return drawing.finish(width, bottom + 36);
}

} // namespace axiscope::compare
