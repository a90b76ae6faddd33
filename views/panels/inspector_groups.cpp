// What the inspector says of layers, of blocks, and of the kinds of block in a model.
#include "core/diagram/group_shapes.h"
#include "views/panels/details_delegate.h"
#include "views/panels/inspector.h"
#include "views/qt_text.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QPushButton>

namespace axiscope {
namespace {

WideRow::Figure figureOf(std::optional<double> amount, std::optional<double> whole)
{
    return {amount ? approximately(*amount) : Inspector::tr("unknown"), fractionOf(amount, whole)};
}

} // namespace

QTreeWidgetItem* Inspector::addWideRow(const QString& text, const WideRow& row)
{
    constexpr int longestText = 400;
    auto* item = new QTreeWidgetItem(this, {text.left(longestText)});
    item->setFirstColumnSpanned(true);
    item->setData(0, DetailsDelegate::wideRole, QVariant::fromValue(row));
    QStringList lines{text, row.note};
    for (const WideRow::Figure& figure : row.figures)
        lines << figure.text;
    lines.removeAll({});
    // What is copied and read aloud.
    item->setText(1, lines.join('\t'));
    item->setToolTip(0, plainTip(lines.join('\n')));
    return item;
}

void Inspector::addHeading(const std::string& title, const std::string& note)
{
    addWideRow(qt(title), {{}, qt(note)})->setFont(0, Theme::font(17, QFont::DemiBold));
}

void Inspector::makeLink(QTreeWidgetItem* row, int column, const Node& node)
{
    row->setForeground(column, Theme::of(this).accent);
    links_.emplace(row, NodePlace::of(node));
}

void Inspector::follow(QTreeWidgetItem* row)
{
    if (const auto link = links_.find(row); link != links_.end())
        QMetaObject::invokeMethod(
            this, [this, place = link->second] { Q_EMIT nodeChosen(place); }, Qt::QueuedConnection);
}

void Inspector::showLayer(const ModelSnapshot& snapshot, const Selection& selection)
{
    constexpr size_t mostListedNodes = 60;
    const ListedLayer layer = layerOf(snapshot, *selection.outline, selection.group);
    const Node& main = snapshot.graph().node(layer.main);
    addHeading(selection.title,
               (layer.blockKind.empty() ? "" : "in " + layer.blockKind + " · ") + counted(layer.nodes.size(), "node"));
    if (layer.nodes.size() > 1)
        addSection(tr("Nodes"));
    for (size_t i = 0; layer.nodes.size() > 1 && i < std::min(layer.nodes.size(), mostListedNodes); ++i) {
        const Node& node = snapshot.graph().node(layer.nodes[i]);
        makeLink(addRow(qt(printable(node.op.name())), labelOf(node)), 1, node);
    }
    addAttention(snapshot, *selection.outline, selection.group);
    showNode(snapshot, main);
    addCost(snapshot.costOf(layer.nodes));
}

void Inspector::showGroup(const ModelSnapshot& snapshot, const Selection& selection, const CostReport* report)
{
    const Outline* outline = selection.outline.get();
    // The shapes and masks that sit with their first reader are drawn in boxes of their own.
    std::vector<NodeId> nodes;
    for (size_t i = 0; i < selection.nodes.size(); ++i) {
        if (outline == nullptr || outline->asideAt(outline->groups()[selection.group].begin + i) == Aside::None)
            nodes.push_back(selection.nodes[i]);
    }
    const std::string size = counted(nodes.size(), "node");
    addHeading(selection.title, (selection.name.empty() ? "" : selection.name + " · ") + size);
    for (const std::string& line : selection.description) {
        if (line != size)
            addWideRow(qt(line), {});
    }
    addOpenButton(outline != nullptr ? tr("Open the block") : tr("Show the nodes"));
    if (outline != nullptr) {
        if (const std::string& type = outline->scopeOf(selection.group).type; !type.empty())
            addRow(tr("Class"), type);
        if (const size_t repeats = outline->groups()[selection.group].repeats; repeats > 1)
            addRow(tr("Repeats"), counted(repeats, "block") + " with the same operators, wired alike");
        addEnds(snapshot, *outline, selection.group);
        addAttention(snapshot, *outline, selection.group);
    }
    if (report != nullptr)
        addLayers(*report, report->layersWith(nodes));
    // Adding up a larger group would hold up the window; its kinds of block have the amounts.
    constexpr size_t mostNodesSummed = 10'000;
    if (nodes.size() <= mostNodesSummed)
        addCost(snapshot.costOf(nodes));
    std::map<std::string_view, int64_t> counts;
    for (const NodeId id : nodes)
        ++counts[snapshot.graph().node(id).op.name()];
    if (!counts.empty())
        addSection(tr("Operators"));
    for (const auto& [name, count] : counts)
        addRow(qt(printable(name)), withThousands(count));
}

void Inspector::addOpenButton(const QString& text)
{
    auto* button = new QPushButton(text);
    button->setObjectName("openBlock");
    button->setProperty("role", "secondary");
    connect(button, &QPushButton::clicked, this, &Inspector::openRequested, Qt::QueuedConnection);
    auto* holder = new QWidget;
    auto* row = new QHBoxLayout(holder);
    row->setContentsMargins(3, 4, 0, 0);
    row->addWidget(button, 0, Qt::AlignLeft);
    QTreeWidgetItem* item = addWideRow({}, {});
    item->setFlags(Qt::ItemIsEnabled);
    setItemWidget(item, 0, holder);
    item->setSizeHint(0, holder->sizeHint() + QSize(0, 6));
}

void Inspector::addEnds(const ModelSnapshot& snapshot, const Outline& outline, size_t group)
{
    constexpr size_t mostEnds = 6;
    const GroupEnds ends = endsOf(snapshot, outline, group);
    addSection(tr("In and out"));
    for (const auto& [title, variables] : {std::pair(tr("In"), ends.inputs), {tr("Out"), ends.outputs}}) {
        for (size_t i = 0; i < std::min(variables.size(), mostEnds); ++i)
            addShape(i == 0 ? title : QString(), {}, shapeLabelOf(snapshot, variables[i]));
        if (variables.size() > mostEnds)
            addRow({}, fmt::format("and {} more", variables.size() - mostEnds));
    }
}

void Inspector::addAttention(const ModelSnapshot& snapshot, const Outline& outline, size_t group)
{
    const Scope& scope = outline.scopeOf(group);
    if (scope.main != LayerKind::Attention || scope.kind > ScopeKind::Unit)
        return;
    const Node& main = snapshot.graph().node(outline.nodes()[outline.groups()[group].main]);
    const auto shapes = attentionShapesOf(snapshot, main);
    if (!shapes.empty())
        addSection(tr("Inside the attention"));
    for (const auto& [title, label] : shapes)
        addShape(qt(title), {}, label);
}

void Inspector::addLayers(const CostReport& report, const std::vector<size_t>& layers)
{
    constexpr size_t mostListedLayers = 24;
    if (layers.size() > mostListedLayers)
        return addKinds(tr("Share of the block"), report, layers);
    if (layers.empty())
        return;
    double most = 0;
    for (const size_t layer : layers)
        most = std::max(most, report.layers[layer].cost.multiplyAdds.value_or(0));
    addTableHead(tr("Layers"), {{{tr("Multiply-adds")}}});
    for (const size_t index : layers) {
        const CostReport::Layer& layer = report.layers[index];
        const Node& main = report.snapshot.graph().node(layer.main);
        const auto window = report.snapshot.windowOf(main);
        const bool works = layer.cost.multiplyAdds != 0;
        const std::string note = window ? join(describeWindow(*window), "  ") : (works ? layer.name : "");
        const WideRow::Figure work = works ? figureOf(layer.cost.multiplyAdds, most) : WideRow::Figure();
        QTreeWidgetItem* row = addWideRow(qt(layer.title), {{work}, qt(note)});
        row->setToolTip(0, plainTip(qt(layer.title + "\n" + layer.name)));
        makeLink(row, 0, main);
    }
}

void Inspector::addKinds(const QString& title, const CostReport& report, const std::vector<size_t>& layers)
{
    constexpr size_t mostKinds = 6;
    const std::vector<CostPart> kinds = report.kindsAmong(layers, mostKinds);
    if (kinds.empty())
        return;
    const CostNumbers whole = knownCostOf(kinds);
    addTableHead(title, {{{tr("Parameters")}, {tr("Multiply-adds")}}});
    for (const CostPart& kind : kinds)
        addWideRow(qt(kind.title), {{figureOf(kind.cost.parameters, whole.parameters),
                                     figureOf(kind.cost.multiplyAdds, whole.multiplyAdds)}});
    if (const std::string sizes = report.sizes.toString(); !sizes.empty())
        addWideRow(tr("at %1").arg(qt(sizes)), {})->setForeground(0, Theme::of(this).muted);
}

void Inspector::addTableHead(const QString& title, const WideRow& columns)
{
    auto* gap = new QTreeWidgetItem(this);
    gap->setFlags(Qt::NoItemFlags);
    gap->setData(0, DetailsDelegate::wideRole, QVariant::fromValue(WideRow()));
    QTreeWidgetItem* head = addWideRow(title, columns);
    head->setFlags(Qt::ItemIsEnabled);
    head->setFont(0, Theme::font(13, QFont::DemiBold));
}

} // namespace axiscope
