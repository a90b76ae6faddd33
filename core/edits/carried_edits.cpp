#include "core/edits/carried_edits.h"

#include "core/edits/edit_text.h"
#include "core/edits/editor.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

std::vector<std::string> namesOf(const Graph& graph, const Node& node)
{
    if (!node.name.empty())
        return {node.name};
    std::vector<std::string> names{node.name};
    for (const VariableId id : node.outputs) {
        if (const Variable* output = graph.find(id); output != nullptr && !output->name.empty())
            names.push_back(output->name);
    }
    return names;
}

std::vector<NodeId> namesakes(const Graph& graph, std::string_view op, const std::vector<std::string>& names)
{
    std::vector<NodeId> found;
    graph.forEachNode([&](const Node& node) {
        if (node.op.name() == op && namesOf(graph, node) == names)
            found.push_back(node.id);
    });
    return found;
}

NodeId counterpart(const Graph& from, const Node& node, const Graph& to)
{
    const std::vector<std::string> names = namesOf(from, node);
    const std::vector<NodeId> found = namesakes(to, node.op.name(), names);
    if (found.empty())
        fail("The file no longer has this node.");
    if (names.back().empty() || found.size() > 1 || namesakes(from, node.op.name(), names).size() > 1)
        fail("Its name doesn't tell it from other nodes.");
    return found.front();
}

VariableId counterpart(const Variable& variable, const Graph& to)
{
    VariableIds found;
    to.forEachVariable([&](const Variable& other) {
        if (other.name == variable.name && other.isConstant == variable.isConstant)
            found.push_back(other.id);
    });
    if (found.size() != 1)
        fail("{}", found.empty() ? "The file no longer has this variable." : "Its name doesn't tell it from others.");
    return found.front();
}

/// A repair names the variables that it reads by their ids, which may be others' once an earlier edit is gone.
void requireSameVariables(std::span<const TrialChange::Operand> operands, std::span<const TrialChange::Step> steps,
                          const Graph& from, const Graph& to)
{
    for (const TrialChange::Operand& operand : operands) {
        const Variable* was = from.find(operand.variable);
        const Variable* is = to.find(operand.variable);
        if (was != nullptr && (is == nullptr || is->name != was->name || is->producer != was->producer))
            fail("It reads {}, which is no longer there.", quote(was->name));
        requireSameVariables({}, operand.steps, from, to);
    }
    for (const TrialChange::Step& step : steps)
        requireSameVariables(step.operands, {}, from, to);
}

/// With `isSameFile`, only what edits have added needs to be looked for.
CarriedEdits replay(const std::vector<Edit>& edits, const std::set<size_t>& skipped, const Graph& from, const Graph& to,
                    bool isSameFile, const Dialects& dialects)
{
    CarriedEdits carried;
    // Both go through the edits, since an edit may name what an earlier one added or renamed.
    Editor old(from, from, dialects);
    auto fresh = std::make_unique<Editor>(to, to, dialects);
    for (size_t i = 0; i < edits.size(); ++i) {
        const Edit& edit = edits[i];
        const Graph before = old.graph();
        // This comes first, since it refuses an edit of something that the graph lacks.
        old.apply(edit);
        if (skipped.contains(i))
            continue;
        const Node* node = before.find(edit.node);
        const std::string place = node != nullptr ? placeOf(*node) : quote(before.variable(edit.variable).name);
        try {
            Edit moved = edit;
            const bool staysPut =
                isSameFile && (from.find(edit.node) != nullptr || from.find(edit.variable) != nullptr);
            if (!staysPut && node != nullptr)
                moved.node = counterpart(before, *node, fresh->graph());
            else if (!staysPut)
                moved.variable = counterpart(before.variable(edit.variable), fresh->graph());
            if (const auto* rewire = std::get_if<Rewire>(&edit.action))
                requireSameVariables(rewire->change->operands, rewire->change->steps, before, fresh->graph());
            auto next = std::make_unique<Editor>(*fresh);
            next->apply(moved);
            fresh = std::move(next);
            carried.kept.push_back(moved);
        } catch (const Diagnostic& diagnostic) {
            carried.dropped.push_back(
                fmt::format("{} of {}: {}", printable(attributeOf(edit.action)), place, diagnostic.cause()));
        }
    }
    return carried;
}

} // namespace

CarriedEdits carryEdits(const std::vector<Edit>& edits, const Graph& from, const Graph& to, const Dialects& dialects)
{
    return replay(edits, {}, from, to, false, dialects);
}

CarriedEdits withoutEdits(const std::vector<Edit>& edits, const std::set<size_t>& reverted, const Graph& graph,
                          const Dialects& dialects)
{
    return replay(edits, reverted, graph, graph, true, dialects);
}

} // namespace axiscope
