#pragma once

#include "core/compare/comparison.h"

#include <variant>

// The pictures of a comparison. The report embeds them as SVG, and the window paints them.
namespace axiscope::compare {

/// Colours as "#rrggbb", or by default as the HTML report's variables, which follow the reader's light or dark theme.
struct Palette {
    std::string text = "var(--text)";
    std::string muted = "var(--muted)";
    std::string line = "var(--line)";
    std::string a = "var(--a)";
    std::string b = "var(--b)";
    std::string good = "var(--good)";
    std::string bad = "var(--bad)";
};

struct Picture {
    struct Box {
        double x;
        double y;
        double width;
        double height;
        /// Either colour may be empty.
        std::string fill;
        double opacity = 1;
        std::string outline;
    };
    struct Line {
        std::vector<std::pair<double, double>> points;
        std::string colour;
        double thickness = 1;
        bool isDashed = false;
    };
    struct Dot {
        double x;
        double y;
        double radius;
        std::string colour;
    };
    struct Text {
        double x;
        double baseline;
        std::string words;
        std::string colour;
        /// The part of its width that lies left of `x`: 0, 0.5 or 1.
        double anchor = 0;
    };
    static constexpr int fontPixels = 11;

    double width = 0;
    double height = 0;
    std::vector<std::variant<Box, Line, Dot, Text>> marks;

    bool isEmpty() const { return marks.empty(); }
    /// Empty for an empty picture.
    std::string toSvg() const;
};

/// The matches' errors against their depth, on a logarithmic scale, with the faults marked.
Picture errorPlot(const Comparison& comparison, const Palette& palette, double width, double height,
                  NodeId selectedInB = NodeId::None);
/// The layers' signal-to-noise ratios against their depth, and their shares of the outputs' error as bars.
Picture noisePlot(const Noise& noise, const Palette& palette, double width, double height,
                  std::optional<size_t> selected = {});
/// Which of its `count` matches or layers a plot draws nearest to `x`.
std::optional<size_t> pointAt(size_t count, double width, double x);
/// For each axis, the input's first and last cells with both models' padding and windows.
Picture windowOverlay(const Difference& difference, const Palette& palette, double width);
/// A bar for each channel, with the outliers marked.
Picture channelPlot(const ChannelSizes& channels, const Palette& palette, double width);
Picture heatMapPicture(const ErrorMap& map, const Palette& palette, double width, double height);

/// Safe in HTML and SVG, as text or as an attribute's value.
std::string escaped(std::string_view text);

} // namespace axiscope::compare
