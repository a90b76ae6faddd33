#include "core/diagram/node_sequence.h"

#include "core/ir/traversal.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr size_t deepestName = 16;

/// Empty if nothing says where the node belongs.
std::optional<Modules> modulesOf(const Model& model, const Node& node)
{
    if (const auto found = model.modules.find(node.id); found != model.modules.end())
        return Modules(found->second.begin(),
                       found->second.begin() + std::min<std::ptrdiff_t>(std::ssize(found->second), deepestName));
    const size_t last = node.name.rfind('/');
    if (last == std::string::npos)
        return std::nullopt;
    Modules modules;
    for (std::string& name : split(std::string_view(node.name).substr(0, last), '/')) {
        if (!name.empty() && modules.size() < deepestName)
            modules.push_back({std::move(name), {}});
    }
    return modules;
}

/// A node without a scope joins what its neighbours have in common, or more of either where its weights say so.
Modules modulesBetween(const Graph& graph, const Node& node, const Modules& before, const Modules& after)
{
    const auto common = std::ranges::mismatch(before, after, {}, &ModuleName::name, &ModuleName::name).in1;
    Modules longest(before.begin(), common);
    const auto ownsWeight = [&](const ModuleName& module) {
        return std::ranges::any_of(node.inputs, [&](VariableId input) {
            return graph.constant(input) != nullptr && graph.variable(input).name.starts_with(module.name + ".");
        });
    };
    for (const Modules* side : {&before, &after}) {
        const auto end = std::ranges::find_if_not(*side, ownsWeight);
        if (end - side->begin() > std::ssize(longest))
            longest.assign(side->begin(), end);
    }
    return longest;
}

/// The nodes that depend on the inputs, and then all of them.
std::vector<NodeId> varyingFirst(const Graph& graph, BodyId body)
{
    std::vector<NodeId> roots = schedule(graph, body).nodes;
    std::vector<bool> isFixed(graph.variableIdLimit());
    const auto dependsOnInputs = [&](NodeId id) {
        const Node& node = graph.node(id);
        const bool fixed = std::ranges::all_of(node.inputs, [&](VariableId input) {
            return input == VariableId::None || isFixed[static_cast<size_t>(input)] || graph.constant(input) != nullptr;
        });
        for (const VariableId output : node.outputs)
            isFixed[static_cast<size_t>(output)] = fixed;
        return !fixed;
    };
    std::vector<NodeId> varying;
    std::ranges::copy_if(roots, std::back_inserter(varying), dependsOnInputs);
    roots.insert(roots.begin(), varying.begin(), varying.end());
    return roots;
}

} // namespace

NodeSequence sequenceOf(const ModelSnapshot& source, BodyId body, const Progress& progress)
{
    NodeSequence sequence;
    std::vector<Modules>& modules = sequence.modules;
    size_t firstUnplaced = 0;
    visitInSequence(source, varyingFirst(source.graph(), body), [&](const Node& node, const Node& root) {
        progress.check();
        sequence.nodes.push_back(&node);
        std::optional<Modules> own = modulesOf(*source.analysis().model, root);
        for (size_t i = firstUnplaced; own && i < modules.size(); ++i)
            modules[i] = modulesBetween(source.graph(), *sequence.nodes[i],
                                        firstUnplaced > 0 ? modules[firstUnplaced - 1] : Modules(), *own);
        firstUnplaced = own ? modules.size() + 1 : firstUnplaced;
        modules.push_back(std::move(own).value_or(Modules()));
    });
    return sequence;
}

bool isSpelledConstant(const ModelSnapshot& snapshot, const Node& node)
{
    return node.inputs.empty() && snapshot.weight(node.output()) != nullptr &&
           !snapshot.graph().readers(node.output()).empty() && !snapshot.graph().isOutput(node.output());
}

void visitInSequence(const ModelSnapshot& snapshot, const std::vector<NodeId>& roots,
                     const std::function<void(const Node& node, const Node& root)>& visit)
{
    const Graph& graph = snapshot.graph();
    std::vector<bool> seen(graph.nodeIdLimit());
    // A stack of its own, since graphs are many thousands of nodes deep.
    std::vector<std::pair<const Node*, size_t>> stack;
    const auto enter = [&](const Node* node) {
        if (node == nullptr || seen[static_cast<size_t>(node->id)])
            return;
        seen[static_cast<size_t>(node->id)] = true;
        if (!isSpelledConstant(snapshot, *node))
            stack.emplace_back(node, 0);
    };
    for (const NodeId root : roots) {
        enter(&graph.node(root));
        while (!stack.empty()) {
            auto& [node, nextInput] = stack.back();
            if (nextInput < node->inputs.size()) {
                enter(graph.producer(node->inputs[nextInput++]));
            } else {
                visit(*node, graph.node(root));
                stack.pop_back();
            }
        }
    }
}

} // namespace axiscope
