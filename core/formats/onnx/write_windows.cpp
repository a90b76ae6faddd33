#include "core/formats/onnx/spellings.h"
#include "core/formats/onnx/writer.h"
#include "core/ops/convolution.h"
#include "core/ops/pooling.h"
#include "core/ops/window_layout.h"

#include <cmath>

namespace axiscope::onnx_format {
namespace {

using ops::WindowLayout;

PlacedWindow placed(const NodeWriter& writer)
{
    return writer.node().op.place(writer.graph().operands(writer.node())).value();
}

/// The window with its rules turned into numbers, if the extents allow. Runtimes agree on numbers, but not on rules.
std::optional<Window> settled(const PlacedWindow& placement, bool withOverhang)
{
    Window window{{}, PaddingRule::Explicit, Rounding::Floor, placement.window.border};
    for (const auto& axis : placement.resolved) {
        if (!axis)
            return std::nullopt;
        window.axes.push_back(*axis);
        const int64_t reach = (axis->output - 1) * axis->stride + axis->span() - axis->before - axis->input;
        if (placement.window.rounding != Rounding::Floor)
            window.axes.back().after =
                std::min(axis->after, std::max<int64_t>(reach, 0)) + (withOverhang ? axis->overhang : 0);
    }
    return window;
}

Dims padsOf(const Window& window)
{
    Dims pads = window.each(&WindowAxis::before);
    std::ranges::copy(window.each(&WindowAxis::after), std::back_inserter(pads));
    return pads;
}

Attributes spell(const Window& window)
{
    Attributes attributes{{"kernel_shape", window.each(&WindowAxis::size)},
                          {"strides", window.each(&WindowAxis::stride)}};
    if (window.rule == PaddingRule::Explicit)
        attributes.push_back({"pads", padsOf(window)});
    else
        attributes.push_back({"auto_pad", std::string(autoPadSpellings[static_cast<size_t>(window.rule)])});
    if (window.each(&WindowAxis::dilation) != Dims(window.rank(), 1))
        attributes.push_back({"dilations", window.each(&WindowAxis::dilation)});
    if (window.rounding == Rounding::CoverAll)
        fail("Cover-all can only be written for fixed extents.");
    if (window.rounding == Rounding::Ceil)
        attributes.push_back({"ceil_mode", int64_t{1}});
    return attributes;
}

/// Moves the window's padding into a Pad node.
std::string padOutside(NodeWriter& writer, const std::string& data, Window& window, double value)
{
    if (window.rule != PaddingRule::Explicit)
        fail("This padding needs a Pad node, and so fixed extents.");
    Dims pads = padsOf(window);
    pads.insert(pads.begin() + std::ssize(window.axes), {0, 0});
    pads.insert(pads.begin(), {0, 0});
    for (WindowAxis& axis : window.axes)
        axis.before = axis.after = 0;
    const bool constant = window.border <= Border::Ignore;
    return writePad(writer, constant ? Border::Constant : window.border,
                    {data, writer.list(pads), constant ? writer.scalar(value) : ""});
}

bool needsPadNode(const Window& window)
{
    return window.border > Border::Ignore || std::ranges::min(padsOf(window)) < 0;
}

bool overhangs(const PlacedWindow& placement)
{
    return std::ranges::any_of(placement.resolved, [](const auto& axis) { return axis && axis->overhang > 0; });
}

void finishIn(NodeWriter& writer, const WindowLayout& layout, std::string_view type, const Names& operands,
              const Attributes& attributes)
{
    if (std::ranges::is_sorted(layout.fromStandard()))
        return writer.finish(type, operands, attributes);
    const Names results = writer.addWithOutputs(type, operands, attributes, writer.node().outputs.size());
    for (size_t i = 0; i < results.size(); ++i)
        writer.setOutput(i, writer.transposed(results[i], layout.fromStandard()));
}

void writeConvolution(NodeWriter& writer, const ops::Convolution& op)
{
    const WindowLayout layout(op.order, op.window);
    Window window = settled(placed(writer), true).value_or(op.window);
    if (window.rounding != Rounding::Floor)
        fail("A convolution that rounds up can only be written for fixed extents.");
    std::string data = writer.transposed(writer.input(0), layout.toStandard());
    if (needsPadNode(window))
        data = padOutside(writer, data, window, 0);
    Attributes attributes = spell(window);
    attributes.push_back({"group", op.groups});
    const std::string weights =
        writer.transposed(writer.input(1), WindowLayout(op.filterOrder, window, "O", "I").toStandard());
    finishIn(writer, layout, "Conv", {data, weights, writer.input(2)}, attributes);
}

void writeDeconvolution(NodeWriter& writer, const ops::Deconvolution& op)
{
    const WindowLayout layout(op.order, op.window);
    const PlacedWindow placement = placed(writer);
    Window window = op.window;
    Dims extra = placement.extra;
    const bool resolved = std::ranges::all_of(placement.resolved, [](const auto& axis) { return axis.has_value(); });
    for (size_t i = 0; resolved && i < window.rank(); ++i) {
        window.axes[i] = placement.resolved[i].value();
        extra[i] = std::max<int64_t>(-window.axes[i].after, 0);
        window.axes[i].after += extra[i];
        window.rule = PaddingRule::Explicit;
    }
    if (std::ranges::min(padsOf(window)) < 0)
        fail("ONNX has no negative padding before a deconvolution's output.");
    window.rounding = Rounding::Floor;
    Attributes attributes = spell(window);
    attributes.insert(attributes.end(), {{"group", op.groups}, {"output_padding", extra}});
    if (!resolved && writer.hasInput(3))
        attributes.push_back({"output_shape", writer.integers(3)});
    const std::string weights =
        writer.transposed(writer.input(1), WindowLayout(op.filterOrder, window, "I", "O").toStandard());
    finishIn(writer, layout, "ConvTranspose",
             {writer.transposed(writer.input(0), layout.toStandard()), weights, writer.input(2)}, attributes);
}

int64_t wholePower(double power)
{
    if (power != std::floor(power))
        fail("ONNX pools only with a whole power.");
    return static_cast<int64_t>(power);
}

void writePool(NodeWriter& writer, const ops::Pool& op)
{
    const WindowLayout layout(op.order, op.window);
    const PlacedWindow placement = placed(writer);
    const bool isMax = op.function == ops::PoolFunction::Max;
    const bool isAverage = op.function == ops::PoolFunction::Average;
    const bool ignores = op.window.border == Border::Ignore;
    // The overhang can join padding that is ignored too, unless that gets too wide. Else only ceil mode can say it.
    const bool keepsCeil =
        overhangs(placement) && (!ignores || (op.window.rounding == Rounding::Ceil &&
                                              settled(placement, true).value_or(op.window).hasPaddingAsWideAsItself()));
    Window window = settled(placement, !keepsCeil).value_or(op.window);
    if (keepsCeil) {
        window.rounding = Rounding::Ceil;
        for (size_t i = 0; i < window.rank(); ++i) {
            if (window.outputExtent(i, placement.input[i]) != placement.output[i])
                fail("ONNX drops a last window that starts in the padding.");
        }
    }
    std::string data = writer.transposed(writer.input(0), layout.toStandard());
    // onnxruntime miscounts padding that is not the same everywhere.
    const Dims pads = padsOf(window);
    const bool troublesome =
        window.hasPaddingAsWideAsItself() || (isAverage && pads != Dims(pads.size(), pads.front()));
    const bool canPadOutside = writer.node().outputs.size() == 1 && !(isAverage && ignores) &&
                               (!keepsCeil || !isAverage || window.border > Border::Ignore);
    if (needsPadNode(window) || (isMax && !ignores) || (troublesome && canPadOutside)) {
        if (!canPadOutside)
            fail("This padding needs a Pad node, which would change the indices or the divisor.");
        data = padOutside(writer, data, window, isMax && ignores ? -HUGE_VAL : 0);
    }
    Attributes attributes = spell(window);
    if (findAttribute(attributes, "dilations") != nullptr && !isMax)
        writer.require(isAverage ? 19 : 18, "A dilated pooling");
    if (isAverage)
        attributes.push_back({"count_include_pad", flag(!ignores)});
    else
        attributes.push_back(isMax ? Attribute{"storage_order", flag(op.columnMajor)}
                                   : Attribute{"p", wholePower(op.power)});
    finishIn(writer, layout, poolSpellings[static_cast<size_t>(op.function)], {data}, attributes);
}

void writeGlobalPool(NodeWriter& writer, const ops::GlobalPool& op)
{
    const WindowLayout layout(op.order, op.asPool(Dims(op.order.size(), 1)).window);
    finishIn(writer, layout, "Global" + std::string(poolSpellings[static_cast<size_t>(op.function)]),
             {writer.transposed(writer.input(0), layout.toStandard())},
             op.function == ops::PoolFunction::Lp ? Attributes{{"p", wholePower(op.power)}} : Attributes());
}

void writeUnpool(NodeWriter& writer, const ops::Unpool& op)
{
    const WindowLayout layout(op.order, op.window);
    const auto dims = writer.graph().info(writer.node().output()).dims();
    Attributes attributes = spell(op.window);
    const bool plain = !writer.hasInput(2) && findAttribute(attributes, "auto_pad") == nullptr &&
                       findAttribute(attributes, "dilations") == nullptr;
    std::string shape = writer.input(2);
    if (!plain && dims)
        shape = writer.list(permuted(*dims, layout.toStandard()));
    else if (!plain && (shape.empty() || !std::ranges::is_sorted(layout.toStandard())))
        fail("This unpooling can only be written for fixed extents.");
    std::erase_if(attributes, [](const Attribute& attribute) {
        return attribute.name == "auto_pad" || attribute.name == "dilations" || attribute.name == "ceil_mode";
    });
    finishIn(writer, layout, "MaxUnpool",
             {writer.transposed(writer.input(0), layout.toStandard()),
              writer.transposed(writer.input(1), layout.toStandard()), shape},
             attributes);
}

void writeColumnsToImage(NodeWriter& writer, const ops::ColumnsToImage& op)
{
    writer.require(18, "Col2Im");
    if (op.window.rule != PaddingRule::Explicit || op.window.rounding != Rounding::Floor)
        fail("Col2Im takes only explicit padding, and rounds down.");
    Attributes attributes = spell(op.window);
    eraseAttribute(attributes, "kernel_shape");
    const std::string block =
        writer.hasInput(2) ? writer.inputAsList(2) : writer.list(op.window.each(&WindowAxis::size));
    finishIn(writer, WindowLayout(op.order, op.window), "Col2Im", {writer.input(0), writer.inputAsList(1), block},
             attributes);
}

} // namespace

std::string writePad(NodeWriter& writer, Border border, const Names& operands)
{
    if (border == Border::Symmetric)
        fail("ONNX's Pad has no symmetric border.");
    if (border == Border::Wrap)
        writer.require(19, "A wrapping border");
    return writer.add(
        "Pad", operands,
        {{"mode",
          std::string(borderNames[static_cast<size_t>(border == Border::Ignore ? Border::Constant : border)])}});
}

bool writeWindowOperator(NodeWriter& writer)
{
    return tryWriting(writer, writeConvolution) || tryWriting(writer, writeDeconvolution) ||
           tryWriting(writer, writePool) || tryWriting(writer, writeGlobalPool) || tryWriting(writer, writeUnpool) ||
           tryWriting(writer, writeColumnsToImage);
}

} // namespace axiscope::onnx_format
