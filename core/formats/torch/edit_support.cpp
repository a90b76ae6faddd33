#include "core/lowering/edit_support.h"

#include "core/formats/torch/torch.h"
#include "core/support/text.h"

namespace axiscope::torch_format {
namespace {

SourceOperator withAttribute(SourceOperator op, const std::string& name, const std::optional<AttributeValue>& value)
{
    if (std::ranges::count(op.inputs, name, &SourceInput::role) > 0)
        fail("The argument {} is computed, so it can't be set.", quote(name));
    if (value)
        setAttribute(op.values, name, withTruthAsNumber(*value));
    else
        eraseAttribute(op.values, name);
    return op;
}

Attribute ownAttribute(const SourceOperator& op, Attribute canonical)
{
    static const std::map<std::string, std::string> names{
        {"axis", "dim"}, {"epsilon", "eps"}, {"from", "dims"}, {"keep_axes", "keepdim"}};
    if (op.type.starts_with("leaky_relu"))
        canonical.name = "negative_slope";
    else if (names.contains(canonical.name))
        canonical.name = names.at(canonical.name);
    return canonical;
}

bool acceptsWindow(const SourceOperator& op, const PlacedWindow& placed, bool addsNodes)
{
    const Window& window = placed.window;
    const bool isAverage = placed.kind == WindowKind::AveragePool;
    const bool hasWords = placed.kind == WindowKind::Convolution && !op.type.ends_with("convolution");
    const bool isEven = window.hasPlainAmounts() && std::ranges::all_of(window.axes, [&](const WindowAxis& axis) {
                            return window.isUnpadded() ||
                                   (axis.before == axis.after && (!placed.isPool() || axis.before <= axis.size / 2));
                        });
    // An adaptive pooling has no argument for any window. Where no other node can help, any padding is kept as a word.
    return op.type.find("adaptive") == std::string::npos &&
           (isEven || (hasWords && window.rule == PaddingRule::SameUpper && !window.isStrided()) || !addsNodes) &&
           (window.rounding == Rounding::Floor || (window.rounding == Rounding::Ceil && placed.isPool())) &&
           (window.border == placed.usualBorder() || (isAverage && window.border == Border::Constant)) &&
           !(isAverage && window.isDilated());
}

void writeWindow(WindowRequest& node)
{
    Attributes& values = node.op.values;
    const PlacedWindow& wanted = node.wanted;
    const Window& window = wanted.window;
    if (node.op.type.find("adaptive") != std::string::npos)
        throw Diagnostic("An adaptive pooling works out its window from the size of its output.",
                         "Change output_size.");
    if (!wanted.hasWeights())
        setAttribute(values, "kernel_size", node.each(&WindowAxis::size));
    setAttribute(values, "stride", node.each(&WindowAxis::stride));
    node.set("dilation", node.each(&WindowAxis::dilation), node.filled(1));
    node.set("ceil_mode", int64_t{window.rounding == Rounding::Ceil ? 1 : 0}, int64_t{0});
    if (wanted.kind == WindowKind::AveragePool)
        node.set("count_include_pad", int64_t{window.border == Border::Ignore ? 0 : 1}, int64_t{1});
    if (wanted.transposed)
        node.set("output_padding", wanted.extra, node.filled(0));
    const PaddingChoice padding{window.rule, node.each(&WindowAxis::before), node.each(&WindowAxis::after)};
    if (window.rule == PaddingRule::Explicit && padding.before == padding.after)
        node.set("padding", padding.before, node.filled(0));
    else
        setAttribute(values, "padding", window.rule == PaddingRule::SameUpper ? "same" : padding.toString());
}

} // namespace

EditSupport editSupport()
{
    return {.withAttribute = withAttribute,
            .ownAttribute = ownAttribute,
            .acceptsWindow = acceptsWindow,
            .writeWindow = writeWindow,
            .paddingAttributes = {"padding"},
            .padsWith = [](Border border) { return border != Border::Symmetric; },
            .namesResults = true};
}

} // namespace axiscope::torch_format
