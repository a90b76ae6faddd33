#include "views/canvas/marks.h"

#include "views/canvas/viewing.h"

#include <QObject>

namespace axiscope {
namespace {

using Tone = Highlights::Tone;

/// The nodes by which a step shows, in a graph that no longer has what it removed.
std::vector<std::pair<NodeId, Highlights::Mark>> tracesOf(const StepEffect& effect, const Graph& graph)
{
    std::vector<std::pair<NodeId, Highlights::Mark>> traces;
    const auto add = [&](NodeId id, const Highlights::Mark& mark) {
        if (graph.find(id) != nullptr)
            traces.emplace_back(id, mark);
    };
    const Highlights::Mark added{QObject::tr("added"), Tone::Added};
    const Highlights::Mark rewired{QObject::tr("new input"), Tone::Changed};
    const Highlights::Mark folded{QObject::tr("new constant"), Tone::Changed};
    const Highlights::Mark bereft{QObject::tr("reader removed"), Tone::Changed};
    const Highlights::Mark changed{QObject::tr("changed"), Tone::Changed};
    // A node that takes the place of one with its name and operator is that node with other weights or attributes.
    std::set<std::pair<std::string_view, std::string_view>> replaced;
    for (const auto& node : effect.removed)
        replaced.emplace(node->name, node->op.name());
    for (const NodeId id : effect.added) {
        const Node* node = graph.find(id);
        add(id, node != nullptr && !node->name.empty() && replaced.contains({node->name, node->op.name()}) ? changed
                                                                                                           : added);
    }
    for (const NodeId id : effect.rewired)
        add(id, rewired);
    for (const VariableId variable : effect.folded) {
        for (const NodeId reader : graph.readers(variable))
            add(reader, folded);
    }
    const bool onlyRemoves = traces.empty();
    for (size_t i = 0; onlyRemoves && i < effect.removed.size(); ++i) {
        for (const VariableId input : effect.removed[i]->inputs) {
            if (const Node* producer = graph.producer(input))
                add(producer->id, bereft);
        }
    }
    return traces;
}

void mark(const Scene& scene, NodeId node, const Highlights::Mark& mark, Marks& marks)
{
    if (const auto card = scene.cardOf(node))
        marks.try_emplace(*card, scene.diagram.cards[*card].node != node
                                     ? Highlights::Mark{QObject::tr("changed inside"), Tone::Changed}
                                     : mark);
}

} // namespace

NodeId firstTraceOf(const StepEffect& effect, const Graph& graph)
{
    const auto traces = tracesOf(effect, graph);
    return traces.empty() ? NodeId::None : traces.front().first;
}

Marks marksAfterStep(const StepEffect& effect, const Scene& scene)
{
    Marks marks;
    for (const auto& [node, trace] : tracesOf(effect, scene.snapshot.graph()))
        mark(scene, node, trace, marks);
    return marks;
}

Marks marksBeforeStep(const StepEffect& effect, const Scene& scene)
{
    const Highlights::Mark removed{QObject::tr("removed"), Tone::Alarm};
    Marks marks;
    for (const auto& node : effect.removed)
        mark(scene, node->id, removed, marks);
    return marks;
}

void markFirstNaN(const Trace& trace, const Scene& scene, Marks& marks)
{
    const std::vector<Diagram::Card>& cards = scene.diagram.cards;
    for (const auto& [variable, text] : {std::pair(trace.firstInfinity, QObject::tr("first infinity")),
                                         std::pair(trace.firstNaN, QObject::tr("first NaN"))}) {
        // In an outer graph, the node whose body it happened in is marked.
        const Node* node = trace.graph.producer(variable);
        while (node != nullptr && node->body != scene.diagram.body())
            node = trace.graph.find(trace.graph.body(node->body).owner);
        const auto end = std::ranges::find(cards, variable, &Diagram::Card::variable);
        if (const auto card = node != nullptr ? scene.diagram.cardOfOrigin(node->origin.front()) : std::nullopt)
            marks[*card] = {text, Tone::Alarm};
        else if (variable != VariableId::None && end != cards.end())
            marks[static_cast<size_t>(end - cards.begin())] = {text, Tone::Alarm};
    }
}

void tintCards(const std::unordered_map<NodeId, QColor>& tints, const Scene& scene, Highlights& highlights)
{
    constexpr size_t mostTintsOfGroup = 6;
    highlights.tints.clear();
    for (size_t i = 0; !tints.empty() && i < scene.diagram.cardAt.size(); ++i) {
        const auto tint =
            tints.find(NodePlace::of(scene.snapshot.graph().node(scene.diagram.outline->nodes()[i])).origin);
        if (tint == tints.end() || !scene.diagram.cardAt[i])
            continue;
        std::vector<QColor>& colours = highlights.tints[*scene.diagram.cardAt[i]];
        if (colours.size() < mostTintsOfGroup && std::ranges::count(colours, tint->second) == 0)
            colours.push_back(tint->second);
    }
}

} // namespace axiscope
