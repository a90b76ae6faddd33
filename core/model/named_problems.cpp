#include "core/model/named_problems.h"

#include "core/support/text.h"

namespace axiscope {
namespace {

/// The orders of the node's operands whose shapes its problem quotes.
std::vector<Order> quotedOrders(const Graph& graph, const AxisNames& axes, const Node& node)
{
    const std::string cause = " " + node.problem->cause;
    std::vector<Order> orders;
    for (const VariableId input : node.inputs) {
        const Variable* operand = graph.find(input);
        if (operand != nullptr && operand->info.shape &&
            cause.find(" " + toString(*operand->info.shape) + " ") != std::string::npos)
            orders.push_back(axes.of(input));
    }
    return orders;
}

/// The different names that the operands have for an axis.
std::vector<std::string> namesAt(const std::vector<Order>& orders, int64_t axis)
{
    std::vector<std::string> names;
    for (const Order& order : orders) {
        const int64_t rank = std::ssize(order);
        const std::string name = axis >= -rank && axis < rank ? printable(order[axisPosition(axis, order.size())]) : "";
        if (!name.empty() && std::ranges::count(names, name) == 0)
            names.push_back(name);
    }
    return names;
}

std::string namedCause(const Graph& graph, const AxisNames& axes, const Node& node)
{
    if (node.problem->kind != Problem::Kind::Invalid)
        return node.problem->cause;
    const std::vector<Order> orders = quotedOrders(graph, axes, node);
    std::vector<std::string> words;
    for (const std::string& word : split(node.problem->cause, ' ')) {
        const std::string number = word.substr(0, word.find(','));
        const auto axis = !words.empty() && lowercase(words.back()) == "axis" ? parseInteger(number) : std::nullopt;
        const std::vector<std::string> names = axis ? namesAt(orders, *axis) : std::vector<std::string>();
        if (names.size() == 1 && words.back() == "axis")
            words.pop_back();
        const std::string named = names.empty()       ? number
                                  : names.size() == 1 ? names[0]
                                                      : fmt::format("{} ({})", number, join(names, " against "));
        words.push_back(named + word.substr(number.size()));
    }
    return join(words, " ");
}

/// A source node's problem is that of one of its parts, whose operands may be in another order than its own.
std::string namedCause(const Analysis& analysis, const Graph& graph, const AxisNames& axes, const Node& node)
{
    const auto parts = analysis.parts.find(node.origin.front());
    if (parts != analysis.parts.end() && node.op.is<SourceOperator>()) {
        for (const NodeId id : parts->second) {
            if (const Node& part = analysis.canonical.node(id); part.problem == node.problem)
                return namedCause(analysis.canonical, analysis.axes, part);
        }
    }
    return namedCause(graph, axes, node);
}

} // namespace

std::string causeOf(const Analysis& analysis, const Node& node)
{
    return namedCause(analysis, analysis.source, analysis.axes, node);
}

std::shared_ptr<const Problem> problemOf(const ModelSnapshot& snapshot, const Node& node)
{
    if (!node.problem || node.problem->kind != Problem::Kind::Invalid)
        return node.problem;
    return std::make_shared<const Problem>(
        Problem{node.problem->kind, namedCause(snapshot.analysis(), snapshot.graph(), snapshot.axes(), node),
                node.problem->remedy});
}

} // namespace axiscope
