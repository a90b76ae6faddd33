#include "core/model/step_diff.h"

#include "core/formats/axir/axir.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr size_t mostReadersOfAStep = 4;

/// The side's nodes as a graph of their own. New constants that have an old one's name get a prime, since their values
/// are not printed.
Graph excerptOf(const StepDiff::Side& side, const Graph& earlier, std::set<std::string>& oldNames)
{
    const Graph& whole = side.snapshot.graph();
    Graph excerpt;
    Body body;
    for (const NodeId id : side.nodes) {
        Node node = whole.node(id);
        node.body = BodyId::Main;
        node.bodies.clear();
        for (const VariableIds* variables : {&node.inputs, &node.outputs}) {
            for (const VariableId variableId : *variables) {
                if (variableId == VariableId::None || excerpt.find(variableId) != nullptr)
                    continue;
                Variable variable = whole.variable(variableId);
                variable.body = BodyId::Main;
                if (variable.name.empty())
                    variable.name = fmt::format("v{}", static_cast<uint32_t>(variableId));
                if (earlier.find(variableId) != nullptr)
                    oldNames.insert(variable.name);
                else if (oldNames.contains(variable.name))
                    variable.name += "'";
                if (!variable.isConstant && !side.nodes.contains(variable.producer)) {
                    variable.producer = NodeId::None;
                    body.inputs.push_back(variableId);
                }
                excerpt.put(std::move(variable));
            }
        }
        excerpt.put(std::move(node));
    }
    excerpt.put(std::move(body));
    return excerpt;
}

std::vector<std::string> linesOf(const Graph& excerpt, const ModelSnapshot& snapshot)
{
    std::vector<std::string> lines = split(axir::print(excerpt, {false, &snapshot.axes()}), '\n');
    std::erase(lines, "");
    return lines;
}

/// The nodes that a step touched, and a few that read its results.
std::vector<NodeId> nodesAround(const Step& step, const Graph& after)
{
    const StepEffect effect = effectOf(step);
    std::vector<NodeId> readers = effect.rewired;
    for (const VariableId folded : effect.folded)
        std::ranges::copy(after.readers(folded), std::back_inserter(readers));
    readers.resize(std::min(readers.size(), mostReadersOfAStep));
    std::vector<NodeId> nodes = effect.added;
    for (const auto& removed : effect.removed)
        nodes.push_back(removed->id);
    std::ranges::copy(readers, std::back_inserter(nodes));
    return nodes;
}

} // namespace

StepDiff diffOfSteps(const std::shared_ptr<const Analysis>& analysis, const History& history, size_t from, size_t to,
                     size_t mostNodes)
{
    StepDiff diff;
    Graph graph = history.at(from);
    std::set<NodeId> touched;
    std::optional<BodyId> body;
    for (; from + diff.steps < to && touched.size() < mostNodes; ++diff.steps) {
        const Step& step = history.steps()[from + diff.steps];
        graph.redo(step.change);
        std::ranges::copy(nodesAround(step, graph), std::inserter(touched, touched.end()));
        std::ranges::copy(effectOf(step).folded, std::back_inserter(diff.effect.folded));
        // The outermost body was made first.
        for (const auto& entry : step.change.nodes) {
            const BodyId own = (entry.before ? entry.before : entry.after)->body;
            body = diff.steps == 0 ? std::min(body.value_or(own), own) : body;
        }
    }
    diff.before.snapshot = ModelSnapshot(analysis, history, from);
    diff.after.snapshot = ModelSnapshot(analysis, history, from + diff.steps);
    for (const NodeId id : touched) {
        const Node* old = diff.before.snapshot.graph().find(id);
        const Node* fresh = diff.after.snapshot.graph().find(id);
        for (const auto& [side, node] : {std::pair(&diff.before, old), {&diff.after, fresh}}) {
            if (node == nullptr || node->body != body)
                continue;
            diff.isAbridged = diff.isAbridged || side->nodes.size() == 2 * mostNodes;
            if (side->nodes.size() < 2 * mostNodes)
                side->nodes.insert(id);
        }
        if (old != nullptr && fresh == nullptr)
            diff.effect.removed.push_back(std::make_shared<const Node>(*old));
        else if (old == nullptr && fresh != nullptr)
            diff.effect.added.push_back(id);
        else if (old != fresh)
            diff.effect.rewired.push_back(id);
    }
    return diff;
}

std::vector<StepDiff::Line> StepDiff::lines() const
{
    std::set<std::string> oldNames;
    const Graph oldPart = excerptOf(before, before.snapshot.graph(), oldNames);
    const Graph freshPart = excerptOf(after, before.snapshot.graph(), oldNames);
    const std::vector<std::string> old = linesOf(oldPart, before.snapshot);
    const std::vector<std::string> fresh = linesOf(freshPart, after.snapshot);
    // The length of the longest common sequence of what follows each pair of lines.
    std::vector common(old.size() + 1, std::vector<uint32_t>(fresh.size() + 1));
    for (size_t i = old.size(); i-- > 0;) {
        for (size_t j = fresh.size(); j-- > 0;)
            common[i][j] = old[i] == fresh[j] ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    }
    std::vector<Line> result;
    for (size_t i = 0, j = 0; i < old.size() || j < fresh.size();) {
        if (i < old.size() && j < fresh.size() && old[i] == fresh[j]) {
            result.push_back({Line::Kind::Same, old[i++]});
            ++j;
            continue;
        }
        const bool removes = j == fresh.size() || (i < old.size() && common[i + 1][j] >= common[i][j + 1]);
        // The inputs come first, one to a line. What only one side reads from outside is context, and no change.
        const bool isInput = removes ? i < oldPart.body().inputs.size() : j < freshPart.body().inputs.size();
        const Line::Kind kind = isInput ? Line::Kind::Same : (removes ? Line::Kind::Removed : Line::Kind::Added);
        result.push_back({kind, removes ? old[i++] : fresh[j++]});
    }
    return result;
}

} // namespace axiscope
