#pragma once

#include "core/diagram/diagram.h"

#include <QFontMetricsF>

namespace axiscope {

/// The fonts and distances of the picture, shared by what measures it and what paints it.
class SceneStyle {
public:
    static constexpr double inset = 10;
    static constexpr double headerHeight = 28;
    static constexpr double lineHeight = 16;
    static constexpr double weightHeight = 20;
    static constexpr double briefLineHeight = 14;
    static constexpr double chipHeight = 17;
    static constexpr double chipInset = 5;
    static constexpr double chipGap = 3;
    static constexpr double titleIndent = 17;
    static constexpr double stemLength = 8;
    static constexpr double captionHeight = 22;
    static constexpr double captionIndent = 22;
    /// Long expressions and notes are cut to this; the inspector has them whole.
    static constexpr double widestChipText = 320;

    enum class Text : uint8_t { Title, Detail, Axis };

    SceneStyle();
    const QFont& font(Text kind) const { return fonts_[static_cast<size_t>(kind)]; }
    double width(Text kind, const std::string& text);
    std::string elided(Text kind, const std::string& text, double room, Qt::TextElideMode mode = Qt::ElideRight);
    double chipWidth(const ShapeLabel::Axis& axis);
    /// Its chips stand in a row, or with `stacked` in a column.
    QSizeF labelSize(const ShapeLabel& label, bool stacked = false);
    QSizeF cardSize(const Diagram::Card& card);
    /// What a card says about its problem, wrapped.
    std::vector<std::string> problemLines(const Diagram::Card& card, double room);
    /// Whether its chips are inside it, rather than on the wire below.
    static bool holdsChips(const Diagram::Card& card)
    {
        return card.isBrief && (!card.isEnd() || card.variable == VariableId::None);
    }
    /// For a brief card: "+" for an addition, and "×" for a product.
    static std::string briefTitleOf(const Diagram::Card& card);
    static std::vector<std::string> briefLinesOf(const Diagram::Card& card);
    /// "× 32", or empty.
    static std::string badgeOf(const Diagram::Card& card);
    /// The text at the top of an open group's frame.
    std::string captionOf(const Outline& outline, size_t group, bool isOnce, double room = HUGE_VAL);

private:
    QSizeF briefSize(const Diagram::Card& card);

    std::array<QFont, 3> fonts_;
    std::vector<QFontMetricsF> metrics_;
    std::array<std::unordered_map<std::string, double>, 3> widths_;
};

} // namespace axiscope
