#include "core/edits/references.h"

#include "core/support/platform/names.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr std::string_view typePrefix = "type:";

bool hasNode(const Graph& graph, const std::string& name)
{
    bool found = false;
    graph.forEachNode([&](const Node& node) { found = found || node.name == name; });
    return found;
}

} // namespace

NodeId findNode(const Graph& graph, const std::string& reference)
{
    std::vector<NodeId> matches;
    graph.forEachNode([&](const Node& node) {
        if (!reference.empty() && node.name == reference)
            matches.push_back(node.id);
    });
    if (const auto index = reference.starts_with('#') ? parseInteger(reference.substr(1)) : std::nullopt;
        index && matches.empty()) {
        if (*index >= 0 && *index + 1 < static_cast<int64_t>(graph.nodeIdLimit()) &&
            graph.find(static_cast<NodeId>(*index + 1)) != nullptr)
            return static_cast<NodeId>(*index + 1);
    }
    if (matches.empty())
        throw Diagnostic(fmt::format("The model has no node {}.", quote(reference)),
                         "Give a node's name, or #index to count from 0 in the file.");
    if (matches.size() > 1)
        throw Diagnostic(fmt::format("{} are named {}.", counted(matches.size(), "node"), quote(reference)),
                         "Give one of " + join(matches, ", ", [](NodeId id) {
                             return fmt::format("#{}", static_cast<uint32_t>(id) - 1);
                         }) + ".");
    return matches.front();
}

std::vector<NodeId> findNodes(const Graph& graph, const std::string& reference)
{
    const bool byType = reference.starts_with(typePrefix);
    if ((!byType && reference.find_first_of("*?") == std::string::npos) || hasNode(graph, reference))
        return {findNode(graph, reference)};
    const std::string pattern = reference.substr(byType ? typePrefix.size() : 0);
    std::vector<NodeId> matches;
    graph.forEachNode([&](const Node& node) {
        const std::string text = byType ? std::string(node.op.name()) : node.name;
        // An operator's domain, as in "com.microsoft:FusedConv", may be left out.
        if (platform::matchesPattern(text, pattern) ||
            (byType && platform::matchesPattern(text.substr(text.rfind(':') + 1), pattern)))
            matches.push_back(node.id);
    });
    if (matches.empty())
        throw Diagnostic(fmt::format("No node's {} fits {}.", byType ? "operator" : "name", quote(pattern)),
                         "* stands for any text, and ? for one character.");
    return matches;
}

bool refersToNodes(const Graph& graph, const std::string& reference)
{
    return hasNode(graph, reference) || reference.starts_with('#') || reference.starts_with(typePrefix);
}

VariableId findVariable(const Graph& graph, const std::string& name, Depth depth)
{
    std::map<BodyId, std::set<VariableId>> byBody;
    graph.forEachVariable([&](const Variable& variable) {
        if ((variable.body == BodyId::Main || depth == Depth::Any) && variable.name == name)
            byBody[variable.body].insert(variable.id);
    });
    std::set<VariableId> found = byBody.empty() ? std::set<VariableId>() : byBody.begin()->second;
    // A name that is defined again means the last definition.
    if (depth == Depth::Any && !found.empty())
        return *found.rbegin();
    for (const NodeId id : found.empty() ? graph.nodesOf() : std::vector<NodeId>()) {
        if (labelOf(graph.node(id)) == name && graph.node(id).output() != VariableId::None)
            found.insert(graph.node(id).output());
    }
    if (found.size() != 1)
        throw Diagnostic(fmt::format("The {} has {} variable named {}.", depth == Depth::Any ? "model" : "main graph",
                                     found.empty() ? "no" : "more than one", quote(name)),
                         "Give the name of a variable, or of the node that computes it.");
    return *found.begin();
}

} // namespace axiscope
