#include "core/diagram/summary_cards.h"

#include "core/diagram/cards.h"
#include "core/diagram/layer_list.h"
#include "core/diagram/structure/titles.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

Category categoryOfKind(LayerKind kind)
{
    if (kind >= LayerKind::Product)
        return kind == LayerKind::Control ? Category::Control : Category::Layer;
    if (kind >= LayerKind::GlobalPool)
        return Category::Pooling;
    return kind == LayerKind::Norm ? Category::Normalization : Category::Arithmetic;
}

Diagram::Card cardOfLayer(const ModelSnapshot& snapshot, const Outline& outline, size_t group, bool isBrief)
{
    const Scope& scope = outline.scopeOf(group);
    const ListedLayer layer = layerOf(snapshot, outline, group);
    const Node& main = snapshot.graph().node(layer.main);
    Diagram::Card card{.kind = Diagram::Card::Kind::Layer,
                       .node = main.id,
                       .title = scope.title == titles::crossAttention ? scope.title : layer.title,
                       .name = layer.name,
                       .category =
                           scope.main >= LayerKind::Norm ? categoryOfKind(scope.main) : snapshot.categoryOf(main),
                       .lines = scope.lines,
                       .hasBodies = !main.bodies.empty()};
    if (const auto window = isBrief ? std::nullopt : snapshot.windowOf(main)) {
        card.lines = {describeWindow(*window).back()};
        if (window->window.isDilated() || window->window.rounding != Rounding::Floor)
            card.lines = describeWindow(*window);
    } else if (!isBrief && scope.main < LayerKind::Norm && layer.nodes.size() == 1) {
        card.lines = cardOfNode(snapshot, main, [](VariableId) { return false; }).lines;
    }
    // A pad that is a node of its own would go unseen.
    for (const NodeId id : isBrief ? std::vector<NodeId>() : layer.nodes) {
        const Node& node = snapshot.graph().node(id);
        if (id != main.id && lowercase(node.op.name()).find("pad") != std::string::npos)
            card.lines.insert(card.lines.begin(), "after " + shortLabelOf(node));
    }
    return card;
}

} // namespace

Diagram::Card cardOfGroup(const ModelSnapshot& snapshot, const Outline& outline, size_t group, bool isBrief)
{
    const Scope& scope = outline.scopeOf(group);
    Diagram::Card card = scope.kind == ScopeKind::Layer ? cardOfLayer(snapshot, outline, group, isBrief)
                                                        : Diagram::Card{.kind = Diagram::Card::Kind::Group,
                                                                        .title = scope.title,
                                                                        .name = scope.name,
                                                                        .category = categoryOfKind(scope.main),
                                                                        .lines = scope.lines,
                                                                        .repeats = outline.groups()[group].repeats};
    if (scope.isSideBySide)
        card.lines.emplace_back("side by side");
    card.group = group;
    card.isBrief = isBrief;
    card.isResidual = scope.isResidual;
    // The many rows of a pyramid leave two lines for each card.
    if (scope.halvings && card.lines.size() > 2)
        card.lines.erase(card.lines.begin() + 1, card.lines.end() - 1);
    card.showsName = scope.kind > ScopeKind::Unit && !scope.name.empty() && (!scope.halvings || card.lines.size() < 2);
    return card;
}

Diagram::Card cardOfAside(const ModelSnapshot& snapshot, Aside aside, std::vector<NodeId> nodes,
                          const VariableIds& ends)
{
    constexpr auto titles = std::to_array<const char*>(
        {"", "Shapes and constants", "Attention mask or bias", "Positions", "Key-value cache"});
    Diagram::Card card{.kind = Diagram::Card::Kind::Aside, .title = titles[static_cast<size_t>(aside)]};
    const auto outputs = static_cast<size_t>(std::ranges::count_if(
        ends, [&](VariableId id) { return snapshot.graph().variable(id).producer != NodeId::None; }));
    if (aside == Aside::Cache)
        card.lines = {counted(ends.size() - outputs, "input") + ", " + counted(outputs, "output")};
    else
        card.lines = {counted(nodes.size(), "node")};
    if (aside != Aside::Cache && !ends.empty())
        card.lines.push_back("from " + (ends.size() > 1 ? counted(ends.size(), "input")
                                                        : printable(snapshot.graph().variable(ends[0]).name)));
    card.isShapeArithmetic = card.isBrief = true;
    card.aside = aside;
    card.gathered = std::move(nodes);
    card.outputs.resize(aside == Aside::Shapes ? 0 : 1);
    return card;
}

ShapeLabel briefLabelOf(ShapeLabel label, bool hasBatch)
{
    constexpr size_t longestExtent = 12;
    constexpr size_t mostAxes = 5;
    std::erase_if(label.axes, [&](const ShapeLabel::Axis& axis) { return !hasBatch && axis.name == "N"; });
    for (ShapeLabel::Axis& axis : label.axes)
        axis.extent =
            axis.extent.size() > longestExtent && axis.extent.find("→") == std::string::npos ? "…" : axis.extent;
    const bool saysNothing =
        std::ranges::all_of(label.axes, [](const ShapeLabel::Axis& axis) { return axis.extent == "?"; });
    if (label.axes.size() > mostAxes || (saysNothing && !hasBatch))
        label.axes.clear();
    label.note = label.axes.empty() && !hasBatch ? "" : label.note.substr(0, label.note.find_first_of(" ,"));
    if (isOneOf(label.note, {"=", "shape", "packed"}))
        label.note.clear();
    return label;
}

std::optional<ShapeLabel> changesIn(ShapeLabel label, const ModelSnapshot& unedited)
{
    // Only the file's variables have the same ids with and without the edits.
    const bool isOwn = static_cast<size_t>(label.variable) < unedited.analysis().model->graph.variableIdLimit();
    const Variable* before = isOwn ? unedited.graph().find(label.variable) : nullptr;
    if (before == nullptr || before->info.rank() != label.axes.size())
        return std::nullopt;
    bool differs = false;
    for (size_t axis = 0; axis < label.axes.size(); ++axis) {
        const std::string old = printable(before->info.shape.value()[axis].toString());
        if (old != label.axes[axis].extent) {
            label.axes[axis].extent.insert(0, old + " → ");
            differs = true;
        }
    }
    return differs ? std::optional(std::move(label)) : std::nullopt;
}

} // namespace axiscope
