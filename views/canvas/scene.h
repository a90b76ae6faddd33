#pragma once

#include "core/layout/layout.h"
#include "core/model/diagram.h"

#include <QFontMetricsF>
#include <QRectF>

namespace axiscope {

/// The fonts and distances of the picture, shared by what measures it and what paints it.
class SceneStyle {
public:
    static constexpr double inset = 10;
    static constexpr double headerHeight = 28;
    static constexpr double lineHeight = 16;
    static constexpr double weightHeight = 20;
    static constexpr double chipHeight = 17;
    static constexpr double chipInset = 5;
    static constexpr double chipGap = 3;
    static constexpr double titleIndent = 17;
    static constexpr double stemLength = 8;

    enum class Text : uint8_t { Title, Detail, Axis };

    SceneStyle();
    const QFont& font(Text kind) const { return fonts_[static_cast<size_t>(kind)]; }
    double width(Text kind, const std::string& text);
    QString elided(Text kind, const std::string& text, double room, Qt::TextElideMode mode = Qt::ElideRight);
    double chipWidth(const ShapeLabel::Axis& axis);
    double labelWidth(const ShapeLabel& label);
    /// What a card says about its problem, wrapped.
    QStringList problemLines(const Diagram::Card& card, double room);

    /// Long expressions and notes are cut to this; the inspector has them whole.
    static constexpr double widestChipText = 220;

private:
    std::array<QFont, 3> fonts_;
    std::vector<QFontMetricsF> metrics_;
    std::array<std::unordered_map<std::string, double>, 3> widths_;
};

/// A diagram with its geometry.
struct Scene {
    Stage stage;
    Diagram diagram;
    /// For each card: its own frame, and one for the label of each output.
    std::vector<QRectF> frames;
    std::vector<std::vector<QRectF>> labels;
    std::vector<layout::Strand> strands;
    std::vector<QRectF> strandBounds;
    QSizeF size;

    /// The card whose frame or label is at the point.
    std::optional<size_t> cardAt(const QPointF& point) const;
    std::optional<size_t> cardOf(NodeId node) const;
    /// With its labels.
    QRectF boundsOf(size_t card) const;
};

/// Slow for large graphs, and safe on any thread.
std::shared_ptr<const Scene> buildScene(const Stage& stage, BodyId body, const Progress& progress = {});

} // namespace axiscope
