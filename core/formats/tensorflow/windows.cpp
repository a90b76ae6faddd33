#include "core/formats/tensorflow/windows.h"

#include "core/formats/tensorflow/lower/lowering.h"

namespace axiscope::tensorflow_format {
namespace {

/// TensorFlow gives numbers for every axis of the data, N and C too.
Dims forAllAxes(const SourceOperator& op, Dims spatial, const Dims& other)
{
    const bool channelsFirst = attributeOr(op.values, "data_format", std::string()).starts_with("NC");
    spatial.insert(channelsFirst ? spatial.begin() : spatial.end(), other.begin(), other.end());
    spatial.insert(spatial.begin(), other.begin(), other.end());
    return spatial;
}

void writeGeometry(WindowRequest& node)
{
    const std::string& type = node.op.type;
    const Window& window = node.wanted.window;
    const auto all = [&](int64_t WindowAxis::* field) { return forAllAxes(node.op, window.each(field), {1}); };
    if (type == "MaxPoolV2") {
        node.constants[1] = Tensor::list(all(&WindowAxis::size)).as<int32_t>();
        node.constants[2] = Tensor::list(all(&WindowAxis::stride)).as<int32_t>();
        return;
    }
    for (const char* name : {"ksize", "ksizes"}) {
        if (findAttribute(node.op.values, name) != nullptr)
            setAttribute(node.op.values, name, all(&WindowAxis::size));
    }
    setAttribute(node.op.values, "strides", all(&WindowAxis::stride));
    node.set(type == "ExtractImagePatches" ? "rates" : "dilations", all(&WindowAxis::dilation),
             Dims(window.rank() + 2, 1));
}

/// A transposed convolution is told the shape of its output.
void writeOutputShape(WindowRequest& node)
{
    const Shape& extents = node.wanted.output;
    const Shape stated = node.in[0].extents().value_or(Shape());
    const size_t first = stated.size() == extents.size() ? 0 : (forAllAxes(node.op, {1}, {0}).back() == 1 ? 2 : 1);
    Shape whole = stated;
    if (first + extents.size() <= whole.size())
        std::ranges::copy(extents, whole.begin() + static_cast<std::ptrdiff_t>(first));
    if (!whole.empty() && std::ranges::equal(whole, stated, &Extent::isSameAs))
        return;
    auto dims = whole.empty() ? std::nullopt : toDims(whole);
    if (!dims && node.op.type == "Conv2DBackpropInput")
        dims = toDims(extents);
    if (!dims)
        throw Diagnostic("The shape of its output is one of its inputs, and would have to be computed anew.",
                         "Give the model's input a fixed shape.");
    node.constants[0] = Tensor::list(*dims).cast(node.in[0].type);
}

} // namespace

bool acceptsWindow(const PlacedWindow& placed, std::string_view type)
{
    const Window& window = placed.window;
    const bool takesPadding = window.isUnpadded() || (window.rule == PaddingRule::SameUpper && !placed.addsCells()) ||
                              (window.hasPlainAmounts() && hasExplicitPadding(type) &&
                               !(placed.isPool() && window.hasPaddingAsWideAsItself()));
    // The depthwise kernels take only equal strides. On a CPU, only the plain convolution heeds a dilation.
    const bool takesStrides = !type.starts_with("Depthwise") ||
                              window.each(&WindowAxis::stride) == Dims(window.rank(), window.axes.front().stride);
    const bool takesDilation = !window.isDilated() || type == "Conv2D" || type == "ExtractImagePatches";
    return takesPadding && takesStrides && takesDilation && placed.addsLessThanStride() &&
           window.rounding == Rounding::Floor && window.border == placed.usualBorder();
}

bool padsWith(Border border)
{
    return border != Border::Edge && border != Border::Wrap;
}

Attribute asMirrorMode(Attribute canonical)
{
    if (canonical.value == AttributeValue("reflect"))
        return {"mode", "REFLECT"};
    return canonical.value == AttributeValue("symmetric") ? Attribute{"mode", "SYMMETRIC"} : std::move(canonical);
}

bool acceptsEditedWindow(const SourceOperator& op, const PlacedWindow& placed, bool /*addsNodes*/)
{
    return acceptsWindow(placed, op.type);
}

void writeWindow(WindowRequest& node)
{
    const Window& window = node.wanted.window;
    writeGeometry(node);
    Dims pads;
    for (const WindowAxis& axis : window.axes)
        pads.insert(pads.end(), {axis.before, axis.after});
    const std::string padding = window.isUnpadded() ? "VALID" : (isSame(window.rule) ? "SAME" : "EXPLICIT");
    setAttribute(node.op.values, "padding", padding);
    node.set("explicit_paddings", padding == "EXPLICIT" ? forAllAxes(node.op, pads, {0, 0}) : Dims(), Dims());
    if (node.wanted.transposed)
        writeOutputShape(node);
}

} // namespace axiscope::tensorflow_format
