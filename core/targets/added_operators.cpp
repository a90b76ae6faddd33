#include "core/targets/added_operators.h"

#include "core/ir/input_defaults.h"
#include "core/ir/sweeper.h"
#include "core/ops/binary.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/slice.h"

namespace axiscope {

AddedOperator AddedOperator::of(const Graph& graph, const Node& node)
{
    AddedOperator added{Kind::Identity, {node.input(0)}};
    const auto* binary = node.op.as<ops::Binary>();
    if (const auto* pad = node.op.as<ops::Pad>()) {
        added.kind = Kind::Pad;
        added.padding = pad->padding(graph.operands(node)).value();
    } else if (node.op.is<ops::Slice>()) {
        added.kind = Kind::Slice;
        const auto list = [&](size_t input) { return graph.constant(node.input(input))->integers(); };
        for (size_t i = 0; i < list(1).size(); ++i)
            added.cuts.push_back({list(1)[i], list(2)[i] == INT64_MAX ? 0 : list(2)[i], list(4)[i]});
    } else if (const auto* concat = node.op.as<ops::Concat>()) {
        added = {.kind = Kind::Concat, .inputs = node.inputs, .axis = concat->axis};
    } else if (binary != nullptr && binary->function == ops::Binary::Function::Mul) {
        added.kind = Kind::Scale;
        added.factors = *graph.constant(node.input(1));
    } else if (binary != nullptr) {
        added = {binary->function == ops::Binary::Function::Max ? Kind::Max : Kind::Add, node.inputs};
    } else if (!node.op.is<ops::Identity>()) {
        fail("The operator {} can't be added to this file.", node.op.name());
    }
    return added;
}

Dims AddedOperator::pairs() const
{
    Dims sides;
    for (size_t i = 0; i < padding.before.size(); ++i)
        sides.insert(sides.end(), {padding.before[i], padding.after[i]});
    return sides;
}

Dims AddedOperator::each(int64_t Cut::* field) const
{
    Dims values;
    for (const Cut& cut : cuts)
        values.push_back(cut.*field);
    return values;
}

void visitNodes(const Graph& graph, const std::function<void(const Node&)>& visit)
{
    graph.forEachNode([&](const Node& node) {
        try {
            visit(node);
        } catch (Diagnostic& diagnostic) {
            diagnostic.at(placeOf(node));
            throw;
        }
    });
}

std::vector<std::pair<std::string, std::optional<AttributeValue>>> changedAttributes(const Operator& original,
                                                                                     const Operator& edited)
{
    const Attributes before = attributesOf(original);
    const Attributes after = attributesOf(edited);
    std::vector<std::pair<std::string, std::optional<AttributeValue>>> changes;
    for (const Attribute& attribute : after) {
        if (std::ranges::count(before, attribute) == 0)
            changes.emplace_back(attribute.name, attribute.value);
    }
    for (const Attribute& attribute : before) {
        if (findAttribute(after, attribute.name) == nullptr)
            changes.emplace_back(attribute.name, std::nullopt);
    }
    return changes;
}

std::vector<const Node*> nodesInPlaceOf(const Node& node, const Graph& original, const Graph& edited)
{
    std::vector<const Node*> nodes;
    std::set<NodeId> seen;
    const std::function<void(const Node*)> visit = [&](const Node* next) {
        if (next == nullptr || (next->id != node.id && original.find(next->id) != nullptr) ||
            !seen.insert(next->id).second)
            return;
        // What gives one of the node's old inputs belongs to another node.
        for (const VariableId input : next->inputs) {
            if (original.find(input) == nullptr)
                visit(edited.producer(input));
        }
        nodes.push_back(next);
    };
    visit(edited.node(node.id).output() == node.output() ? edited.find(node.id) : edited.producer(node.output()));
    return nodes;
}

VariableIds replacedConstants(const Graph& original, const Graph& edited)
{
    VariableIds replaced;
    original.forEachVariable([&](const Variable& variable) {
        const Tensor* before = storedValues(variable);
        const Variable* kept = before != nullptr ? edited.find(variable.id) : nullptr;
        const Tensor* now = kept != nullptr ? storedValues(*kept) : nullptr;
        if (now != nullptr && *now != *before)
            replaced.push_back(variable.id);
    });
    return replaced;
}

Graph withoutBypassed(const Graph& original, Graph edited)
{
    SourceGraphEditor editor(std::move(edited));
    VariableIds released;
    original.forEachNode([&](const Node& old) {
        const Node& node = editor.node(old.id);
        if (node.inputs != old.inputs)
            released.insert(released.end(), old.inputs.begin(), old.inputs.end());
    });
    original.forEachNode([&](const Node& old) {
        const Graph& graph = editor.graph();
        const Node& node = graph.node(old.id);
        const auto captures = [&](NodeId reader) { return !graph.node(reader).bodies.empty(); };
        if (node.op.is<ops::Identity>() && !graph.isOutput(node.output()) &&
            std::ranges::none_of(graph.readers(node.output()), captures))
            editor.dissolve(old.id);
    });
    Graph graph = editor.graph();
    Change change;
    Sweeper sweeper(graph, change);
    for (const VariableId id : released)
        sweeper.release(id);
    sweeper.sweepUpstream();
    return graph;
}

} // namespace axiscope
