#include "core/diagram/group_shapes.h"

#include "core/composites/attention.h"
#include "core/passes/rules/arrangement.h"
#include "core/passes/rules/attention_path.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

struct AttentionLabels {
    ShapeLabel queries;
    ShapeLabel keys;
    ShapeLabel values;
    ShapeLabel scores;
};

/// Heads that are only repeated, for the queries that share them, count once.
ShapeLabel loweredLabelOf(const ModelSnapshot& snapshot, VariableId variable, int64_t repeats = 1)
{
    const Shape& shape = passes::shapeOf(snapshot.lowered(), variable);
    const Order order = snapshot.axes().of(variable);
    ShapeLabel label;
    for (size_t i = 0; i < shape.size(); ++i) {
        const std::string name = i < order.size() ? printable(order[i]) : "";
        const bool isRepeated = name == "heads" && shape[i].isNumber() && shape[i].number() % repeats == 0;
        const Extent extent = isRepeated ? Extent(shape[i].number() / repeats) : shape[i];
        label.axes.push_back({name, printable(extent.toString())});
    }
    return label;
}

std::optional<AttentionLabels> attentionEndingIn(const ModelSnapshot& snapshot, const Node& node)
{
    const Graph& graph = snapshot.lowered();
    if (node.op.signature().category != Category::Layer || !passes::isPlain(graph, node))
        return std::nullopt;
    const auto labelsOf = [&](VariableId query, VariableId key, VariableId value) {
        const int64_t repeats = passes::Arrangement::of(graph, value, {.scaling = true, .repeating = true}).repeats;
        return AttentionLabels{loweredLabelOf(snapshot, query), loweredLabelOf(snapshot, key, repeats),
                               loweredLabelOf(snapshot, value, repeats)};
    };
    if (const auto* whole = node.op.as<composites::Attention>()) {
        AttentionLabels labels = labelsOf(node.input(0), node.input(1), node.input(2));
        std::vector<ShapeLabel::Axis>& scores = labels.scores.axes = labels.queries.axes;
        if (whole->stepsFirst)
            std::swap(scores.end()[-3], scores.end()[-2]);
        scores.back() = labels.keys.axes.end()[whole->stepsFirst ? -3 : -2];
        return labels;
    }
    const auto path = passes::AttentionPath::to(graph, node);
    if (!path)
        return std::nullopt;
    const size_t side = passes::AxisRoles::of(graph, *path).querySide;
    AttentionLabels labels = labelsOf(path->first.node->input(side), path->first.node->input(1 - side), path->value());
    labels.scores = loweredLabelOf(snapshot, path->softmax().output());
    return labels;
}

/// A node of the file may have been lowered to several, which lie behind its result.
std::optional<AttentionLabels> attentionWithin(const ModelSnapshot& snapshot, const Node& main)
{
    constexpr size_t mostOperands = 400;
    const Graph& graph = snapshot.lowered();
    VariableIds results{main.output()};
    for (size_t next = 0; next < results.size() && next < mostOperands; ++next) {
        const Node* part = graph.find(results[next]) != nullptr ? graph.producer(results[next]) : nullptr;
        if (part == nullptr || std::ranges::find_first_of(part->origin, main.origin) == part->origin.end())
            continue;
        try {
            if (auto labels = attentionEndingIn(snapshot, *part))
                return labels;
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
            // A recogniser throws to say why the nodes are not what it looks for.
        }
        results.insert(results.end(), part->inputs.begin(), part->inputs.end());
    }
    return std::nullopt;
}

} // namespace

GroupEnds endsOf(const ModelSnapshot& snapshot, const Outline& outline, size_t group)
{
    const Graph& graph = snapshot.graph();
    const Outline::Group& own = outline.groups()[group];
    const auto isDataElsewhere = [&](NodeId node) {
        const auto position = outline.positionOf(node);
        return position && (*position < own.begin || *position >= own.end) && outline.asideAt(*position) == Aside::None;
    };
    std::set<VariableId> seen;
    const auto mayCross = [&](VariableId id) {
        return id != VariableId::None && snapshot.weight(id) == nullptr && !outline.scopes()->isCache(id);
    };
    GroupEnds ends;
    for (size_t position = own.begin; position < own.end; ++position) {
        if (outline.asideAt(position) != Aside::None)
            continue;
        const Node& node = graph.node(outline.nodes()[position]);
        for (const VariableId input : node.inputs) {
            if (!mayCross(input))
                continue;
            const NodeId producer = graph.variable(input).producer;
            if ((producer == NodeId::None || isDataElsewhere(producer)) && seen.insert(input).second)
                ends.inputs.push_back(input);
        }
        for (const VariableId output : VariableIds(node.outputs.rbegin(), node.outputs.rend())) {
            if (mayCross(output) &&
                (graph.isOutput(output) || std::ranges::any_of(graph.readers(output), isDataElsewhere)))
                ends.outputs.push_back(output);
        }
    }
    std::ranges::reverse(ends.outputs);
    return ends;
}

std::vector<std::pair<std::string, ShapeLabel>> attentionShapesOf(const ModelSnapshot& snapshot, const Node& main)
{
    const std::optional<AttentionLabels> labels = attentionWithin(snapshot, main);
    if (!labels)
        return {};
    // The product reads the keys transposed.
    const auto isSame = [](const ShapeLabel::Axis& first, const ShapeLabel::Axis& second) {
        return first.name == second.name && first.extent == second.extent;
    };
    if (std::ranges::is_permutation(labels->keys.axes, labels->values.axes, isSame))
        return {{"Queries", labels->queries}, {"Keys and values", labels->values}, {"Scores", labels->scores}};
    return {
        {"Queries", labels->queries}, {"Keys", labels->keys}, {"Values", labels->values}, {"Scores", labels->scores}};
}

} // namespace axiscope
