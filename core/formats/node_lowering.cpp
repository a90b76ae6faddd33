#include "core/formats/node_lowering.h"

#include "core/formats/editing/window_choice.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope {

NodeLowering::NodeLowering(const Graph& graph, const Node& node, const LoweringStyle& style)
    : graph_(graph),
      node_(node),
      source_(*node.op.as<SourceOperator>()),
      style_(style),
      patch_(graph, node, {}),
      asked_(source_.values.size())
{
    patch_.keepUnread();
}

size_t NodeLowering::rank(size_t index) const
{
    if (const auto known = info(input(index)).rank())
        return *known;
    throw Declined(Problem::Kind::Blocked,
                   fmt::format("Its meaning depends on the rank of input {}, which is unknown.", index));
}

ElementType NodeLowering::type(size_t index) const
{
    const ElementType known = info(input(index)).type;
    if (known == ElementType::Unknown)
        throw Declined(Problem::Kind::Blocked,
                       fmt::format("Its meaning depends on the type of input {}, which is unknown.", index));
    return known;
}

size_t NodeLowering::outputCount() const
{
    size_t count = node_.outputs.size();
    while (count > 0 && node_.outputs[count - 1] == VariableId::None)
        --count;
    return count;
}

const AttributeValue* NodeLowering::attribute(std::string_view name)
{
    const auto found = std::ranges::find(source_.values, name, &Attribute::name);
    if (found == source_.values.end())
        return nullptr;
    asked_[static_cast<size_t>(found - source_.values.begin())] = true;
    return &found->value;
}

VariableId NodeLowering::inputOrList(size_t index, std::string_view name)
{
    return !hasInput(index) && attribute(name) != nullptr ? list(attribute(name, Dims())) : input(index);
}

void NodeLowering::become(const Operator& op, VariableIds operands, std::vector<BodyId> bodies)
{
    // Every part of a split counts, whether it is wanted or not.
    const bool countsAll = op.signature().mostOutputs == anyCount;
    // Without any output, the shape rule would not check the operands.
    const size_t count = countsAll ? node_.outputs.size() : std::max<size_t>(outputCount(), 1);
    const VariableIds results = patch_.add(op, std::move(operands), count, std::move(bodies));
    for (size_t i = 0; i < count; ++i)
        patch_.replace(node_.output(i), results[i]);
}

void NodeLowering::setOutput(size_t index, VariableId value)
{
    if (value == VariableId::None)
        fail("An input is missing.");
    // Lowering keeps every variable of the file, so that each can show its shape and values.
    if (node_.output(index) != VariableId::None)
        patch_.replace(node_.output(index), graph_.find(value) == nullptr ? value : add(ops::Identity(), {value}));
}

void NodeLowering::decline(std::string_view feature) const
{
    throw Declined(Problem::Kind::Unsupported,
                   fmt::format("Axiscope doesn't know {} with {}.", printable(source_.type), feature));
}

Patch NodeLowering::finish() &&
{
    for (size_t i = 0; i < asked_.size(); ++i) {
        const std::string& name = source_.values[i].name;
        if (!asked_[i] && !name.starts_with('_') && std::ranges::count(style_.immaterialAttributes, name) == 0)
            decline("the attribute " + quote(name));
    }
    for (size_t i = 0; i < node_.outputs.size(); ++i) {
        if (node_.outputs[i] != VariableId::None &&
            std::ranges::count(patch_.replacements(), node_.outputs[i], &Patch::Replacement::old) == 0)
            decline(counted(i + 1, "output"));
    }
    patch_.remove(node_);
    const std::string became = join(patch_.addedNodes(), ", then ", [](const Node& added) { return added.op.name(); });
    patch_.setReason(fmt::format("{}'s {} becomes {}{}{}.", style_.title, printable(source_.type),
                                 became.empty() ? "a constant" : became, remark_.empty() ? "" : ": ", remark_));
    return std::move(patch_);
}

void LoweringTable::rename(const std::string& type, const Operator& op)
{
    add(type, [op](NodeLowering& node) { node.become(op); });
}

Dialect::Lowering LoweringTable::wrap(Rule rule) const
{
    return [rule = std::move(rule), style = style_](const Graph& graph, const Node& node) {
        NodeLowering lowering(graph, node, style);
        rule(lowering);
        return withUnsaid(std::move(lowering).finish(), graph, node);
    };
}

} // namespace axiscope
