#include "core/model/diagram.h"

#include "core/ir/traversal.h"
#include "core/ops/catalogue.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr size_t mostListedValues = 8;
constexpr size_t mostWeightRows = 6;
constexpr size_t mostAttributeLines = 3;

/// "3" where all axes agree, else "3×5".
std::string perAxis(const Dims& values)
{
    return values == Dims(values.size(), values.front()) ? std::to_string(values.front()) : join(values, "×");
}

std::string valuesOf(const TensorInfo& info)
{
    const Extent count = info.count();
    if (!count.isNumber() || count.number() > static_cast<int64_t>(mostListedValues) || info.rank() > 1 ||
        !isComputable(info.type))
        return {};
    if (info.value.isPresent() && info.rank() == 0 && info.type == ElementType::Bool)
        return displayValues(info.value) == "0" ? "false" : "true";
    if (info.value.isPresent() && (info.rank() == 0 || !isFloat(info.type)))
        return displayValues(info.value);
    if (!info.elements)
        return {};
    const std::string list = printable(join(*info.elements, ", ", std::mem_fn(&Extent::toString)));
    return info.rank() == 0 ? list : "[" + list + "]";
}

std::vector<std::string> attributeLines(const Stage& stage, const Node& node)
{
    const Attributes attributes = attributesOf(node.op);
    std::vector<std::string> lines;
    if (const auto window = stage.windowOf(node)) {
        lines = describeWindow(*window);
        for (const char* name : {"group", "groups"}) {
            if (const auto* groups = std::get_if<int64_t>(findAttribute(attributes, name));
                groups != nullptr && *groups != 1)
                lines.front() += fmt::format("  {} groups", *groups);
        }
        return lines;
    }
    // Files spell the target of a cast as a code.
    if (findAttribute(attributes, "to") != nullptr && attributes.size() <= 2 && node.output() != VariableId::None &&
        !node.problem)
        return {fmt::format("to {}", nameOf(stage.graph().info(node.output()).type))};
    const Operator* prototype = node.op.is<SourceOperator>() ? nullptr : ops::findOperator(node.op.name());
    const Attributes defaults = prototype != nullptr ? prototype->attributes() : Attributes();
    for (const Attribute& attribute : attributes) {
        const bool dull = attribute.name == "momentum" || attribute.name == "epsilon" ||
                          attribute.name == "training_mode" || attribute.name == "function";
        if (!dull && (attribute.name == "axis" || std::ranges::find(defaults, attribute) == defaults.end()))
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
std::vector<Diagram::Weight> weightRows(const Stage& stage, const Node& node)
{
    std::vector<Diagram::Weight> rows;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (stage.weight(node.inputs[i]) == nullptr)
            continue;
        const std::string role = stage.roleOfInput(node, i);
        const std::string values = valuesOf(stage.graph().info(node.inputs[i]));
        const ShapeLabel label =
            values.empty() ? shapeLabelOf(stage, node.inputs[i]) : ShapeLabel{node.inputs[i], {}, values};
        if (!rows.empty() && !label.axes.empty() && rows.back().label.toString() == label.toString())
            rows.back().role += role.empty() || rows.back().role.ends_with(role) ? "" : ", " + role;
        else if (rows.size() < mostWeightRows)
            rows.push_back({role.empty() ? fmt::format("input {}", i) : role, label});
        else
            rows.back() = {"more in the inspector", {}};
    }
    return rows;
}

Diagram::Card cardOf(const Stage& stage, const Node& node)
{
    const std::string_view type = node.op.name();
    Diagram::Card card{Diagram::Card::Kind::Node,
                       node.id,
                       VariableId::None,
                       printable(type.substr(type.rfind(':') + 1)),
                       printable(node.name),
                       stage.categoryOf(node),
                       attributeLines(stage, node),
                       weightRows(stage, node),
                       node.problem,
                       !node.bodies.empty(),
                       {}};
    for (const BodyId body : node.bodies)
        card.lines.push_back(fmt::format("{}: {}", printable(stage.graph().body(body).name),
                                         counted(stage.graph().nodesOf(body).size(), "node")));
    return card;
}

/// What DOT reads back as this text, in a quoted label.
std::string dotText(std::string_view text)
{
    std::string escaped;
    for (const char c : text)
        escaped += c == '&' ? "&amp;" : (c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c});
    return escaped;
}

} // namespace

std::string ShapeLabel::toString() const
{
    const std::string text = join(
        axes, ", ", [](const Axis& axis) { return axis.name.empty() ? axis.extent : axis.name + " " + axis.extent; });
    return text + (text.empty() || note.empty() ? "" : "  ") + note;
}

ShapeLabel shapeLabelOf(const Stage& stage, VariableId variable)
{
    const TensorInfo& info = stage.graph().info(variable);
    ShapeLabel label{variable, {}, {}};
    const Order order = stage.axes().of(variable);
    for (size_t i = 0; i < info.rank().value_or(0); ++i)
        label.axes.push_back(
            {i < order.size() ? printable(order[i]) : "", printable(info.shape.value()[i].toString())});
    std::vector<std::string> notes;
    if (info.type != ElementType::Float32 && info.type != ElementType::Unknown)
        notes.emplace_back(nameOf(info.type));
    if (const std::string values = valuesOf(info); !values.empty())
        notes.push_back("= " + values);
    else if (label.axes.empty() && info.type < ElementType::Sequence)
        notes.emplace_back(info.shape ? "scalar" : "shape unknown");
    label.note = join(notes, " ");
    return label;
}

std::string spellAmount(const Extent& amount)
{
    return amount.isNumber() ? withThousands(amount.number()) : (amount.isKnown() ? amount.toString() : "unknown");
}

std::vector<std::string> describeWindow(const PlacedWindow& placed)
{
    const Window& window = placed.window;
    std::string kernel =
        window.rank() == 1 ? fmt::format("size {}", window.axes[0].size) : join(window.each(&WindowAxis::size), "×");
    kernel += "  stride " + perAxis(window.each(&WindowAxis::stride));
    if (const std::string dilation = perAxis(window.each(&WindowAxis::dilation)); dilation != "1")
        kernel += "  dilation " + dilation;
    if (window.rounding != Rounding::Floor)
        kernel += fmt::format("  {}", roundingNames[static_cast<size_t>(window.rounding)]);

    std::string padding = placed.transposed ? "crop" : "pad";
    for (size_t i = 0; i < window.rank(); ++i) {
        const auto& resolved = placed.resolved[i];
        const int64_t extra = placed.transposed ? placed.extra[i] : 0;
        if (resolved)
            padding += fmt::format("  {} ({}, {})", placed.names[i], resolved->before, resolved->after + extra);
        else if (window.rule == PaddingRule::Explicit)
            padding += fmt::format("  {} ({}, {})", placed.names[i], window.axes[i].before, window.axes[i].after);
    }
    if (window.rule != PaddingRule::Explicit)
        padding += fmt::format("  {}", paddingRuleNames[static_cast<size_t>(window.rule)]);
    if (placed.transposed && placed.extra != Dims(window.rank(), 0))
        padding += "  extend " + perAxis(placed.extra);
    if (window.border > Border::Ignore)
        padding += fmt::format("  {}", borderNames[static_cast<size_t>(window.border)]);
    return {kernel, printable(padding)};
}

Diagram diagramOf(const Stage& stage, BodyId body, const Progress& progress)
{
    using Kind = Diagram::Card::Kind;
    const Graph& graph = stage.graph();
    Diagram diagram{body, {}, {}};
    std::unordered_map<VariableId, std::pair<size_t, size_t>> sources;
    const auto give = [&](VariableId variable) {
        sources[variable] = {diagram.cards.size() - 1, diagram.cards.back().outputs.size()};
        diagram.cards.back().outputs.push_back(shapeLabelOf(stage, variable));
    };
    const auto addEnd = [&](Kind kind, VariableId variable, const std::string& name) {
        diagram.cards.push_back({kind, NodeId::None, variable, name.empty() ? "(no name)" : printable(name)});
    };
    const VariableIds& inputs = graph.body(body).inputs;
    const size_t captures = stage.capturesOf(body);
    for (size_t i = 0; i < inputs.size(); ++i) {
        addEnd(Kind::Input, inputs[i],
               graph.variable(inputs[i]).name + (i + captures >= inputs.size() ? " (captured)" : ""));
        give(inputs[i]);
    }
    const std::vector<NodeId> nodes = schedule(graph, body).nodes;
    for (const NodeId id : nodes) {
        progress.report(diagram.cards.size(), nodes.size());
        const Node& node = graph.node(id);
        // A constant that is spelled as a node is drawn inside its readers, like any other weight.
        if (stage.weight(node.output()) != nullptr && !graph.readers(node.output()).empty() &&
            !graph.isOutput(node.output()))
            continue;
        diagram.cards.push_back(cardOf(stage, node));
        for (const VariableId output : node.outputs) {
            if (output != VariableId::None)
                give(output);
        }
    }
    for (const Body::Output& output : graph.body(body).outputs) {
        if (!sources.contains(output.variable)) {
            addEnd(Kind::Input, output.variable, graph.constant(output.variable) != nullptr ? "constant" : "missing");
            give(output.variable);
        }
        addEnd(Kind::Output, output.variable, output.name);
    }
    for (size_t i = 0; i < diagram.cards.size(); ++i) {
        const Diagram::Card& card = diagram.cards[i];
        for (const VariableId input :
             card.kind == Kind::Node ? graph.node(card.node).inputs : VariableIds{card.variable}) {
            const auto source = sources.find(input);
            if (card.kind != Kind::Input && source != sources.end() &&
                (card.kind == Kind::Output || stage.weight(input) == nullptr))
                diagram.links.push_back({source->second.first, source->second.second, i});
        }
    }
    return diagram;
}

std::vector<BodyId> allBodies(const Graph& graph)
{
    std::vector<BodyId> bodies{BodyId::Main};
    graph.forEachNode([&](const Node& node) { std::ranges::copy(node.bodies, std::back_inserter(bodies)); });
    std::ranges::sort(bodies);
    return bodies;
}

std::string titleOf(const Graph& graph, BodyId body)
{
    const Node* owner = graph.find(graph.body(body).owner);
    return owner == nullptr ? "Main graph" : labelOf(*owner) + " › " + printable(graph.body(body).name);
}

std::string toDot(const Stage& stage, const Progress& progress)
{
    std::string text = "digraph model {\n  node [shape=box, style=rounded, fontname=\"sans-serif\"];\n  edge "
                       "[fontname=\"sans-serif\", fontsize=10];\n";
    for (const BodyId body : allBodies(stage.graph())) {
        const Diagram diagram = diagramOf(stage, body, progress);
        const auto number = static_cast<uint32_t>(body);
        if (body != BodyId::Main)
            text += fmt::format("  subgraph cluster_{} {{\n  label=\"{}\";\n", number,
                                dotText(titleOf(stage.graph(), body)));
        for (size_t i = 0; i < diagram.cards.size(); ++i) {
            const Diagram::Card& card = diagram.cards[i];
            std::vector<std::string> lines{card.name.empty() ? card.title : card.title + "  " + card.name};
            std::ranges::copy(card.lines, std::back_inserter(lines));
            for (const Diagram::Weight& weight : card.weights)
                lines.push_back(weight.role + ": " + weight.label.toString());
            if (card.problem)
                lines.push_back(printable(card.problem->cause));
            text += fmt::format("  n{}_{} [label=\"{}\"{}];\n", number, i, join(lines, "\\n", dotText),
                                card.kind == Diagram::Card::Kind::Node ? "" : ", shape=oval");
        }
        for (const Diagram::Link& link : diagram.links)
            text += fmt::format("  n{0}_{1} -> n{0}_{2} [label=\" {3}\"];\n", number, link.from, link.to,
                                dotText(diagram.cards[link.from].outputs[link.output].toString()));
        if (body != BodyId::Main)
            text += "  }\n";
    }
    return text + "}\n";
}

} // namespace axiscope
