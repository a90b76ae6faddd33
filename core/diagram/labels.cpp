#include "core/diagram/labels.h"

#include "core/ir/sequence_info.h"
#include "core/model/quantized_variable.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

constexpr size_t mostListedValues = 8;

/// "3" where all axes agree, else "3×5".
std::string perAxis(const Dims& values)
{
    return values == Dims(values.size(), values.front()) ? std::to_string(values.front()) : join(values, "×");
}

/// "sequence of 3 × [batch, 4] int64"
std::string describeItems(const TensorInfo& info)
{
    const SequenceInfo& items = SequenceInfo::of(info);
    const std::string kind(nameOf(info.type));
    if (items.length == 0)
        return "empty " + kind;
    if (!items.common.shape)
        return kind;
    const bool isUsual = items.common.type == ElementType::Float32 || items.common.type == ElementType::Unknown;
    return printable(fmt::format("{} of {} × [{}]{}", kind, items.length.toString(),
                                 join(*items.common.shape, ", ", std::mem_fn(&Extent::toString)),
                                 isUsual ? "" : fmt::format(" {}", nameOf(items.common.type))));
}

} // namespace

std::string valuesOf(const TensorInfo& info)
{
    const Extent count = info.count();
    // TensorFlow's paddings and crops are a pair for each axis.
    if (info.rank() == 2 && info.value.isPresent() && info.shape->back() == Extent(2) && info.value.count() <= 10 &&
        (info.type == ElementType::Int32 || info.type == ElementType::Int64)) {
        const Dims values = info.value.integers();
        std::vector<std::string> pairs;
        for (size_t i = 0; i < values.size(); i += 2)
            pairs.push_back(fmt::format("({}, {})", values[i], values[i + 1]));
        return join(pairs, " ");
    }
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

std::string ShapeLabel::toString() const
{
    const std::string text = join(
        axes, ", ", [](const Axis& axis) { return axis.name.empty() ? axis.extent : axis.name + " " + axis.extent; });
    return text + (text.empty() || note.empty() ? "" : "  ") + note;
}

ShapeLabel shapeLabelOf(const ModelSnapshot& snapshot, VariableId variable)
{
    const TensorInfo& info = snapshot.graph().info(variable);
    ShapeLabel label{variable, {}, {}};
    const Order order = snapshot.axes().of(variable);
    for (size_t i = 0; i < info.rank().value_or(0); ++i)
        label.axes.push_back(
            {i < order.size() ? printable(order[i]) : "", printable(info.shape.value()[i].toString())});
    std::vector<std::string> notes;
    if (const auto quantized = QuantizedVariable::find(snapshot, variable))
        notes.push_back((quantized->stored() == variable ? "" : "packed ") + quantized->summary());
    else if (holdsItems(info.type))
        notes.push_back(describeItems(info));
    else if (info.type != ElementType::Float32 && info.type != ElementType::Unknown)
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
    if (!amount.isKnown())
        return "unknown";
    // A symbol in quotes may hold any sign.
    if (amount.toString().find('"') != std::string::npos)
        return amount.toString();
    const auto spellFactor = [](const std::string& factor) {
        const std::optional<int64_t> number = parseInteger(factor);
        return number ? withThousands(*number) : factor;
    };
    return join(split(amount.toString(), '+'), " + ",
                [&](const std::string& term) { return join(split(term, '*'), " × ", spellFactor); });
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

std::string shortLabelOf(const Node& node)
{
    const std::string_view type = node.op.name();
    std::string_view name = node.name;
    if (name.ends_with(fmt::format("/{}", type)))
        name.remove_suffix(type.size() + 1);
    name.remove_prefix(name.rfind('/') + 1);
    return printable(name.starts_with(type) ? name : trimmed(fmt::format("{}  {}", type, name)));
}

std::string titleOf(const Graph& graph, BodyId body)
{
    const Node* owner = graph.find(graph.body(body).owner);
    return owner == nullptr ? "Main graph" : labelOf(*owner) + " › " + printable(graph.body(body).name);
}

} // namespace axiscope
