#include "core/lowering/edit_support.h"
#include "core/formats/tensorflow/windows.h"
#include "core/formats/tflite/lower/lowering.h"
#include "core/formats/tflite/tflite.h"
#include "core/lowering/window_choice.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

SourceOperator withOption(SourceOperator op, const std::string& name, const std::optional<AttributeValue>& given)
{
    if (!op.bodyNames.empty())
        throw Diagnostic("A loop's or a condition's attributes can't be changed.", "Change a node inside it.");
    if (name.starts_with('_'))
        throw Diagnostic("A tensor's quantization can't be changed.", "Convert the model again.");
    if (!given) {
        eraseAttribute(op.values, name);
        return op;
    }
    const AttributeValue* existing = findAttribute(op.values, name);
    const AttributeValue value = std::get_if<std::string>(existing) != nullptr ? *given : withTruthAsNumber(*given);
    setAttribute(op.values, name, existing != nullptr ? convertedLike(*existing, name, value) : value);
    return op;
}

Attribute ownOption(const SourceOperator& op, Attribute canonical)
{
    return op.type == "MIRROR_PAD" ? tensorflow_format::asMirrorMode(std::move(canonical)) : std::move(canonical);
}

/// A transposed convolution is told the shape of its output, which must fit its options. False if that can't be done.
bool restateOutputShape(WindowRequest& node, const Window& window)
{
    if (node.op.type.starts_with("CUSTOM:"))
        return true;
    auto dims = node.in[0].integers();
    const auto input = toDims(node.wanted.input);
    if (!dims || !input || dims->size() != input->size() + 2)
        return false;
    for (size_t i = 0; i < input->size(); ++i)
        (*dims)[i + 1] = window.transposedExtent(i, (*input)[i], 0).number();
    node.constants[0] = Tensor::list(*dims).as<int32_t>();
    return true;
}

/// No file is ever written, so what the options can't state stays an override for good.
void writeOptions(WindowRequest& node)
{
    const PlacedWindow& placed = node.wanted;
    const auto filter = StatedQuantization::in(node.op.values, TensorRole::Input, 1);
    if (filter && !filter->isCentred() && node.each(&WindowAxis::size) != node.present.each(&WindowAxis::size))
        throw Diagnostic("Its filter has a zero point, so it can't be extended with zeros.",
                         "Export the model with the pass remove-quantization, and edit that.");
    const WindowChoice wanted = WindowChoice::of(placed);
    WindowChoice stated{wanted.window, Dims(wanted.extra.size(), 0)};
    stated.setRule(wanted.window.isUnpadded() ? PaddingRule::Valid : PaddingRule::SameUpper);
    stated.window.rounding = Rounding::Floor;
    stated.window.border = placed.usualBorder();
    for (WindowAxis& axis : stated.window.axes)
        axis.dilation = placed.kind == WindowKind::Convolution ? axis.dilation : 1;
    if (placed.transposed && !restateOutputShape(node, stated.window)) {
        for (const WindowSetting setting :
             {WindowSetting::Stride, WindowSetting::Dilation, WindowSetting::Padding, WindowSetting::OutputPadding})
            node.op.windowOverride.push_back(wanted.get(setting));
        return;
    }
    for (Attribute& option : optionsOf(stated.window, placed.isPool())) {
        const bool isDilation = option.name.starts_with("dilation");
        node.set(option.name, option.value, isDilation ? AttributeValue(int64_t{1}) : AttributeValue(Dims()));
    }
    node.op.windowOverride = stated.changesTo(wanted);
}

} // namespace

EditSupport editSupport()
{
    return {.withAttribute = withOption,
            .ownAttribute = ownOption,
            .acceptsWindow = [](const SourceOperator&, const PlacedWindow&, bool) { return true; },
            .writeWindow = writeOptions,
            .padsWith = [](Border) { return true; },
            .prefersChannelsLast = true,
            .namesResults = true};
}

} // namespace axiscope::tflite_format
