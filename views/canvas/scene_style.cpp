#include "views/canvas/scene_style.h"

#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/theme.h"

namespace axiscope {
namespace {

constexpr double narrowestCard = 188;
constexpr double narrowestGroup = 260;
constexpr double widestBriefText = 236;
constexpr double widestCardForText = 300;
constexpr double widestName = 104;
constexpr double widestCaption = 190;
/// Names are all different, so measuring them would be most of the work; a longer one is always cut.
constexpr size_t longestMeasuredName = 20;
constexpr size_t mostRememberedWidths = 20'000;

} // namespace

SceneStyle::SceneStyle()
    : fonts_{Theme::drawingFont(13, QFont::DemiBold), Theme::drawingFont(11), Theme::drawingFont(11, QFont::Bold)}
{
    for (const QFont& each : fonts_)
        metrics_.emplace_back(each);
}

double SceneStyle::width(Text kind, const std::string& text)
{
    auto& widths = widths_[static_cast<size_t>(kind)];
    if (widths.size() == mostRememberedWidths)
        widths.clear();
    const auto [entry, isNew] = widths.try_emplace(text);
    if (isNew)
        entry->second = metrics_[static_cast<size_t>(kind)].horizontalAdvance(qt(text));
    return entry->second;
}

std::string SceneStyle::elided(Text kind, const std::string& text, double room, Qt::TextElideMode mode)
{
    return width(kind, text) <= room + 0.5
               ? text
               : metrics_[static_cast<size_t>(kind)].elidedText(qt(text), mode, room).toStdString();
}

double SceneStyle::chipWidth(const ShapeLabel::Axis& axis)
{
    return std::ceil(2 * chipInset + (axis.name.empty() ? 0 : width(Text::Axis, axis.name) + chipGap) +
                     std::min(width(Text::Detail, axis.extent), widestChipText));
}

QSizeF SceneStyle::labelSize(const ShapeLabel& label, bool stacked)
{
    double total = 0;
    double widest = 0;
    const auto add = [&](const ShapeLabel::Axis& axis) {
        const double chip = chipWidth(axis);
        total += (stacked ? chipHeight : chip) + (total > 0 ? chipGap : 0);
        widest = std::max(widest, chip);
    };
    std::ranges::for_each(label.axes, add);
    if (!label.note.empty())
        add({{}, label.note});
    return stacked ? QSizeF(widest, total) : QSizeF(total, chipHeight);
}

QSizeF SceneStyle::cardSize(const Diagram::Card& card)
{
    const double title = std::min(width(Text::Title, card.title), card.isBrief ? 160 : widestCardForText);
    if (card.isEnd())
        return {2 * std::ceil(std::max(title + 36, 76.0) / 2), 26};
    if (card.isBrief)
        return briefSize(card);
    const bool isGroup = card.kind == Diagram::Card::Kind::Group;
    double content = titleIndent + title;
    if (const std::string badge = badgeOf(card); !badge.empty())
        content += 24 + width(Text::Axis, badge);
    // No letter is wider than this, so a short name is known to fit without measuring it.
    constexpr double widestLetter = 11;
    const double room = narrowestCard - 2 * inset - content - 12;
    if (static_cast<double>(card.name.size()) * widestLetter > room && !card.name.empty())
        content += 12 + (card.name.size() > longestMeasuredName ? widestName
                                                                : std::min(width(Text::Detail, card.name), widestName));
    for (const std::string& line : card.lines)
        content = std::max(content, std::min(width(Text::Detail, line), widestCardForText));
    for (const Diagram::Weight& weight : card.weights)
        content = std::max(content, width(Text::Detail, weight.role) + 10 + labelSize(weight.label).width());
    const bool broken = card.problem && card.problem->kind == Problem::Kind::Invalid;
    const double least = broken ? widestCardForText : (isGroup ? narrowestGroup : narrowestCard);
    // Even sizes keep a card's middle on a whole pixel.
    const double whole = 2 * std::ceil(std::max(content + 2 * inset, least) / 2);
    const auto lines = static_cast<double>(card.lines.size() + problemLines(card, whole - 2 * inset).size());
    const double details = lines * lineHeight + static_cast<double>(card.weights.size()) * weightHeight;
    return {whole, 2 * std::floor((headerHeight + (details > 0 ? details + 5 : 0)) / 2)};
}

QSizeF SceneStyle::briefSize(const Diagram::Card& card)
{
    constexpr double narrowestBrief = 110;
    const std::string title = briefTitleOf(card);
    const std::vector<std::string> lines = briefLinesOf(card);
    const double chips = card.outputs.empty() ? 0 : labelSize(card.chipsOf(0)).width();
    double content = std::min(width(Text::Title, title), card.halvings ? widestBriefText : widestCardForText);
    if (card.kind == Diagram::Card::Kind::Group)
        content += titleIndent;
    if (const std::string badge = badgeOf(card); !badge.empty())
        content += 20 + width(Text::Axis, badge);
    for (const std::string& line : lines)
        content = std::max(content, std::min(width(Text::Detail, line), widestBriefText));
    const bool isSign = title != card.title;
    const double least = card.problem ? widestBriefText : (isSign ? 20 : narrowestBrief);
    const double whole = 2 * std::ceil(std::max({content, chips, least}) / 2 + inset);
    const auto count = static_cast<double>(lines.size() + problemLines(card, whole - 2 * inset).size());
    const double details = count * briefLineHeight + (chips > 0 ? chipHeight + 3 : 0);
    return {whole, 2 * std::floor((headerHeight - (isSign ? 4 : 0) + (details > 0 ? details + 1 : 0)) / 2)};
}

std::string SceneStyle::briefTitleOf(const Diagram::Card& card)
{
    if (card.kind != Diagram::Card::Kind::Layer)
        return card.title;
    return card.title == "Add" ? "+" : (card.title == "Multiply" ? "×" : card.title);
}

std::vector<std::string> SceneStyle::briefLinesOf(const Diagram::Card& card)
{
    std::vector<std::string> lines = card.lines;
    if (card.showsName)
        lines.insert(lines.begin(), card.name);
    return lines;
}

std::vector<std::string> SceneStyle::problemLines(const Diagram::Card& card, double room)
{
    constexpr size_t mostLines = 5;
    if (!card.problem)
        return {};
    if (card.problem->kind == Problem::Kind::Unsupported)
        return {card.kind == Diagram::Card::Kind::Group ? "holds an unknown operator" : "unknown operator"};
    if (card.problem->kind != Problem::Kind::Invalid)
        return {"waits for an unknown shape"};
    std::vector<std::string> lines;
    for (const std::string& word : split(printable(card.problem->cause), ' ')) {
        if (lines.empty() || (width(Text::Detail, lines.back() + " " + word) > room && lines.size() < mostLines))
            lines.push_back(word);
        else
            lines.back() += " " + word;
    }
    for (std::string& line : lines)
        line = elided(Text::Detail, line, room);
    return lines;
}

std::string SceneStyle::badgeOf(const Diagram::Card& card)
{
    return card.repeats > 1 ? "× " + withThousands(static_cast<int64_t>(card.repeats)) : "";
}

std::string SceneStyle::captionOf(const Outline& outline, size_t group, bool isOnce, double room)
{
    const Scope& scope = outline.scopeOf(group);
    const size_t repeats = isOnce ? 0 : outline.groups()[group].repeats;
    const std::string count = repeats > 1 ? "  × " + withThousands(static_cast<int64_t>(repeats)) : "";
    // A frame's parts are in sight, so it needs a title only where that says more than they do.
    const bool prefersName =
        !scope.name.empty() && (scope.isListing || (!isOnce && scope.kind == ScopeKind::Repetition));
    const std::string title = (prefersName ? scope.name : (scope.isListing ? "Group" : scope.title)) + count;
    const std::string both = title + "  " + scope.name;
    room = std::min(room, widestCaption);
    if (!prefersName && !isOnce && !scope.name.empty() && width(Text::Axis, both) <= room + 0.5)
        return both;
    return elided(Text::Axis, title, room, prefersName ? Qt::ElideLeft : Qt::ElideRight);
}

} // namespace axiscope
