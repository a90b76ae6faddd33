#include "views/canvas/scene.h"

#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/theme.h"

namespace axiscope {
namespace {

using Text = SceneStyle::Text;
constexpr double narrowestCard = 188;
constexpr double widestCardForText = 300;
constexpr double widestName = 104;
/// Names are all different, so measuring them is most of the work; a longer one is always cut.
constexpr size_t longestMeasuredName = 20;
constexpr double labelGap = 12;

QSizeF measureCard(const Diagram::Card& card, SceneStyle& style)
{
    const double title = std::min(style.width(Text::Title, card.title), widestCardForText);
    if (card.kind != Diagram::Card::Kind::Node)
        return {std::ceil(std::max(title + 36, 76.0)), 26};
    double content = SceneStyle::titleIndent + title;
    if (!card.name.empty())
        content +=
            12 + (card.name.size() > longestMeasuredName ? widestName
                                                         : std::min(style.width(Text::Detail, card.name), widestName));
    for (const std::string& line : card.lines)
        content = std::max(content, std::min(style.width(Text::Detail, line), widestCardForText));
    for (const Diagram::Weight& weight : card.weights)
        content = std::max(content, style.width(Text::Detail, weight.role) + 10 + style.labelWidth(weight.label));
    const bool broken = card.problem && card.problem->kind == Problem::Kind::Invalid;
    // Even widths keep a card's middle on a whole pixel.
    const double width =
        2 * std::ceil(std::max(content + 2 * SceneStyle::inset, broken ? widestCardForText : narrowestCard) / 2);
    const auto lines =
        static_cast<double>(std::ssize(card.lines) + style.problemLines(card, width - 2 * SceneStyle::inset).size());
    const double details =
        lines * SceneStyle::lineHeight + static_cast<double>(card.weights.size()) * SceneStyle::weightHeight;
    return {width, SceneStyle::headerHeight + (details > 0 ? details + 5 : 0)};
}

QRectF boundsOfStrand(const layout::Strand& strand)
{
    constexpr double reach = 6;
    const auto [left, right] = std::ranges::minmax(strand.points, {}, &layout::Point::x);
    return QRectF(QPointF(left.x, strand.points.front().y), QPointF(right.x, strand.points.back().y))
        .adjusted(-reach, -reach, reach, reach);
}

} // namespace

SceneStyle::SceneStyle() : fonts_{Theme::font(13, QFont::DemiBold), Theme::font(11), Theme::font(11, QFont::Bold)}
{
    for (const QFont& each : fonts_)
        metrics_.emplace_back(each);
}

double SceneStyle::width(Text kind, const std::string& text)
{
    const auto [entry, isNew] = widths_[static_cast<size_t>(kind)].try_emplace(text);
    if (isNew)
        entry->second = metrics_[static_cast<size_t>(kind)].horizontalAdvance(qt(text));
    return entry->second;
}

QString SceneStyle::elided(Text kind, const std::string& text, double room, Qt::TextElideMode mode)
{
    return width(kind, text) <= room + 0.5 ? qt(text)
                                           : metrics_[static_cast<size_t>(kind)].elidedText(qt(text), mode, room);
}

double SceneStyle::chipWidth(const ShapeLabel::Axis& axis)
{
    return std::ceil(2 * chipInset + (axis.name.empty() ? 0 : width(Text::Axis, axis.name) + chipGap) +
                     std::min(width(Text::Detail, axis.extent), widestChipText));
}

double SceneStyle::labelWidth(const ShapeLabel& label)
{
    double total = label.note.empty() ? -chipGap : chipWidth({{}, label.note});
    for (const ShapeLabel::Axis& axis : label.axes)
        total += chipWidth(axis) + chipGap;
    return std::max(total, 0.0);
}

QStringList SceneStyle::problemLines(const Diagram::Card& card, double room)
{
    constexpr qsizetype mostLines = 5;
    if (!card.problem)
        return {};
    if (card.problem->kind != Problem::Kind::Invalid)
        return {card.problem->kind == Problem::Kind::Unsupported ? "unknown operator" : "waits for an unknown shape"};
    std::vector<std::string> lines;
    for (const std::string& word : split(printable(card.problem->cause), ' ')) {
        if (lines.empty() || (width(Text::Detail, lines.back() + " " + word) > room && std::ssize(lines) < mostLines))
            lines.push_back(word);
        else
            lines.back() += " " + word;
    }
    QStringList result;
    for (const std::string& line : lines)
        result.push_back(elided(Text::Detail, line, room));
    return result;
}

std::optional<size_t> Scene::cardAt(const QPointF& point) const
{
    const auto holds = [&](const QRectF& rect) { return rect.contains(point); };
    for (size_t card = 0; card < frames.size(); ++card) {
        if (holds(frames[card]) || std::ranges::any_of(labels[card], holds))
            return card;
    }
    return std::nullopt;
}

std::optional<size_t> Scene::cardOf(NodeId node) const
{
    const auto found = std::ranges::find(diagram.cards, node, &Diagram::Card::node);
    return node == NodeId::None || found == diagram.cards.end()
               ? std::nullopt
               : std::optional(static_cast<size_t>(found - diagram.cards.begin()));
}

QRectF Scene::boundsOf(size_t card) const
{
    return labels[card].empty() ? frames[card] : frames[card] | labels[card].front() | labels[card].back();
}

std::shared_ptr<const Scene> buildScene(const Stage& stage, BodyId body, const Progress& progress)
{
    auto scene = std::make_shared<Scene>();
    scene->stage = stage;
    scene->diagram = diagramOf(stage, body, progress);
    SceneStyle style;
    std::vector<layout::Box> boxes;
    // First about the middle of each box's top edge.
    for (const Diagram::Card& card : scene->diagram.cards) {
        progress.report(boxes.size(), scene->diagram.cards.size());
        const QSizeF size = measureCard(card, style);
        scene->frames.emplace_back(QPointF(-size.width() / 2, 0), size);
        std::vector<QRectF>& labels = scene->labels.emplace_back();
        double span = -labelGap;
        for (const ShapeLabel& label : card.outputs) {
            labels.emplace_back(span + labelGap, size.height() + SceneStyle::stemLength, style.labelWidth(label),
                                SceneStyle::chipHeight);
            span = labels.back().right();
        }
        layout::Box box{std::max(size.width(), span),
                        labels.empty() ? size.height() : labels.front().bottom(),
                        size.width() - 36,
                        {}};
        for (QRectF& label : labels) {
            label.translate(-span / 2, 0);
            box.ports.push_back(label.center().x());
        }
        boxes.push_back(std::move(box));
    }
    std::vector<layout::Link> links;
    for (const Diagram::Link& link : scene->diagram.links)
        links.push_back({link.from, link.output, link.to});

    layout::Geometry geometry = layout::arrange(boxes, links, progress);
    for (size_t card = 0; card < boxes.size(); ++card) {
        const QPointF top(geometry.tops[card].x, geometry.tops[card].y);
        scene->frames[card].translate(top);
        for (QRectF& label : scene->labels[card])
            label.translate(top);
    }
    scene->strands = std::move(geometry.strands);
    std::ranges::transform(scene->strands, std::back_inserter(scene->strandBounds), boundsOfStrand);
    scene->size = {geometry.width, geometry.height};
    return scene;
}

} // namespace axiscope
