#include "core/diagram/cards.h"

#include "core/composites/catalogue.h"
#include "core/diagram/axis_phrases.h"
#include "core/model/named_problems.h"
#include "core/model/quantized_variable.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr size_t mostWeightRows = 6;
constexpr size_t mostAttributeLines = 3;
constexpr size_t mostInputsUncounted = 8;
constexpr size_t mostStripes = 32;

/// It concerns training or bookkeeping, or the card says it otherwise.
bool isDull(std::string_view attribute)
{
    constexpr auto dull = std::to_array<std::string_view>(
        {"T", "cudnn_enable", "cudnn_enabled", "device", "dtype", "eps", "epsilon", "function", "layout",
         "memory_format", "momentum", "pin_memory", "seed", "synchronized", "trainable", "training", "training_mode"});
    return attribute.starts_with('_') || attribute.starts_with("renorm") || attribute.ends_with("_initializer") ||
           attribute.ends_with("_regularizer") || attribute.ends_with("_constraint") ||
           std::ranges::count(dull, attribute) > 0;
}

std::vector<std::string> attributeLines(const ModelSnapshot& snapshot, const Node& node, const AxisPhrase& phrase)
{
    const Attributes attributes = attributesOf(node.op);
    std::vector<std::string> lines;
    if (const auto window = snapshot.windowOf(node)) {
        lines = describeWindow(*window);
        for (const char* name : {"group", "groups"}) {
            if (const auto* groups = std::get_if<int64_t>(findAttribute(attributes, name));
                groups != nullptr && *groups > 1)
                lines.front() += fmt::format("  {} groups", *groups);
        }
        // The convolutions of Keras and TensorFlow Lite have one built in.
        for (const char* name : {"activation", "fused_activation_function"}) {
            if (const auto* activation = std::get_if<std::string>(findAttribute(attributes, name));
                activation != nullptr && *activation != "linear")
                lines.push_back("activation " + printable(*activation));
        }
        return lines;
    }
    // Files spell the target of a cast as a code.
    if (findAttribute(attributes, "to") != nullptr && attributes.size() <= 2 && node.output() != VariableId::None &&
        !node.problem)
        return {fmt::format("to {}", nameOf(snapshot.graph().info(node.output()).type))};
    const Operator* prototype = node.op.is<SourceOperator>() ? nullptr : composites::findOperator(node.op.name());
    const Attributes defaults = prototype != nullptr ? prototype->attributes() : Attributes();
    if (!phrase.text.empty())
        lines.push_back(phrase.text);
    for (const Attribute& attribute : attributes) {
        if (!isDull(attribute.name) && std::ranges::count(phrase.attributes, attribute.name) == 0 &&
            (attribute.name == "axis" || std::ranges::find(defaults, attribute) == defaults.end()))
            lines.push_back(printable(attribute.name) + " " + displayAttribute(attribute.value));
    }
    constexpr size_t lineLength = 34;
    std::vector<std::string> packed;
    for (const std::string& line : lines) {
        if (!packed.empty() && packed.back().size() + line.size() < lineLength)
            packed.back() += "   " + line;
        else
            packed.push_back(line);
    }
    if (packed.size() > mostAttributeLines) {
        packed.resize(mostAttributeLines);
        packed.back() += "  …";
    }
    return packed;
}

/// Weights of one shape, such as a normalization's four, share a row.
std::vector<Diagram::Weight> weightRows(const ModelSnapshot& snapshot, const Node& node, const IsInside& isInside)
{
    std::vector<Diagram::Weight> rows;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (!isInside(node.inputs[i]))
            continue;
        const std::string role = snapshot.roleOfInput(node, i);
        // A quantized layer has up to six of these, which the labels of its operands and its result state already.
        if ((role == "scale" || role == "zero") && node.inputs.size() > 3 &&
            QuantizedVariable::find(snapshot, node.input(0)))
            continue;
        const std::string values = valuesOf(snapshot.graph().info(node.inputs[i]));
        const ShapeLabel label =
            values.empty() ? shapeLabelOf(snapshot, node.inputs[i]) : ShapeLabel{node.inputs[i], {}, values};
        if (!rows.empty() && !label.axes.empty() && rows.back().label.toString() == label.toString())
            rows.back().role += role.empty() || rows.back().role.ends_with(role) ? "" : ", " + role;
        else if (rows.size() < mostWeightRows)
            rows.push_back({role.empty() ? fmt::format("input {}", i) : role, label});
        else
            rows.back() = {"more in the inspector", {}};
    }
    return rows;
}

std::string typeOf(const Node& node)
{
    const std::string_view type = node.op.name();
    return printable(type.substr(type.rfind(':') + 1));
}

/// "6 Conv, 1 MaxPool, …": the most telling operators first.
std::string tallyOf(const ModelSnapshot& snapshot, std::span<const NodeId> nodes)
{
    constexpr size_t mostListed = 3;
    std::map<std::string_view, std::pair<size_t, const Node*>> counts;
    for (const NodeId id : nodes) {
        const Node& node = snapshot.graph().node(id);
        ++counts.try_emplace(node.op.name(), 0, &node).first->second.first;
    }
    std::vector<std::tuple<Category, size_t, std::string>> ranked;
    ranked.reserve(counts.size());
    for (const auto& [name, count] : counts)
        ranked.emplace_back(snapshot.categoryOf(*count.second), count.first, typeOf(*count.second));
    std::ranges::sort(ranked, std::greater());
    ranked.resize(std::min(ranked.size(), mostListed));
    const auto spell = [](const auto& entry) {
        return withThousands(static_cast<int64_t>(std::get<1>(entry))) + " " + std::get<2>(entry);
    };
    return join(ranked, ", ", spell) + (counts.size() > mostListed ? ", …" : "");
}

} // namespace

Diagram::Card cardOfNode(const ModelSnapshot& snapshot, const Node& node, const IsInside& isInside)
{
    const AxisPhrase phrase = axisPhraseOf(snapshot, node);
    const auto isListed = [&](VariableId id) { return isInside(id) && std::ranges::count(phrase.operands, id) == 0; };
    Diagram::Card card{.kind = Diagram::Card::Kind::Node,
                       .node = node.id,
                       .title = typeOf(node),
                       .name = printable(node.name),
                       .category = snapshot.categoryOf(node),
                       .lines = attributeLines(snapshot, node, phrase),
                       .weights = weightRows(snapshot, node, isListed),
                       .problem = problemOf(snapshot, node),
                       .hasBodies = !node.bodies.empty()};
    if (node.inputs.size() > mostInputsUncounted)
        card.lines.push_back(counted(node.inputs.size(), "input"));
    for (const BodyId body : node.bodies)
        card.lines.push_back(fmt::format("{}: {}", printable(snapshot.graph().body(body).name),
                                         counted(snapshot.graph().nodesOf(body).size(), "node")));
    return card;
}

Diagram::Card cardOfGroup(const ModelSnapshot& snapshot, const Outline& outline, size_t group)
{
    const std::span<const NodeId> nodes = outline.nodesOf(group);
    Diagram::Card card{.kind = Diagram::Card::Kind::Group,
                       .group = group,
                       .title = outline.scopeOf(group).name,
                       .name = outline.scopeOf(group).type,
                       .repeats = outline.groups()[group].repeats};
    const int64_t parameters = snapshot.costOf(nodes).parameters;
    card.lines = {withThousands(std::ssize(nodes)) + " nodes" +
                      (parameters == 0 ? "" : ", " + withThousands(parameters) + " parameters"),
                  tallyOf(snapshot, nodes)};
    // Each stripe shows the most telling node of its share of one block.
    const size_t shown = nodes.size() / std::max<size_t>(card.repeats, 1);
    card.stripes.resize(std::min(shown, mostStripes));
    for (size_t i = 0; i < shown; ++i) {
        Category& stripe = card.stripes[i * card.stripes.size() / shown];
        stripe = std::max(stripe, snapshot.categoryOf(snapshot.graph().node(nodes[i])));
        card.category = std::max(card.category, stripe);
    }
    for (const NodeId id : nodes) {
        const Node& node = snapshot.graph().node(id);
        if (node.problem && (!card.problem || node.problem->kind < card.problem->kind))
            card.problem = std::make_shared<const Problem>(Problem{
                node.problem->kind, labelOf(node) + ": " + problemOf(snapshot, node)->cause, node.problem->remedy});
    }
    return card;
}

} // namespace axiscope
