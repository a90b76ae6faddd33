#include "core/diagram/cards.h"

#include "core/composites/catalogue.h"
#include "core/diagram/axis_phrases.h"
#include "core/diagram/structure/titles.h"
#include "core/model/named_problems.h"
#include "core/model/quantized_variable.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr size_t mostWeightRows = 6;
constexpr size_t mostAttributeLines = 3;
constexpr size_t mostInputsUncounted = 8;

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

} // namespace

Diagram::Card cardOfNode(const ModelSnapshot& snapshot, const Node& node, const IsInside& isInside)
{
    const AxisPhrase phrase = axisPhraseOf(snapshot, node);
    const auto isListed = [&](VariableId id) { return isInside(id) && std::ranges::count(phrase.operands, id) == 0; };
    Diagram::Card card{.kind = Diagram::Card::Kind::Node,
                       .node = node.id,
                       .title = shortTypeOf(node),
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

} // namespace axiscope
