#include "core/formats/onnx/windows.h"
#include "core/formats/onnx/export/writer.h"
#include "core/formats/onnx/spellings.h"
#include "core/ops/convolution.h"
#include "core/ops/pooling.h"
#include "core/targets/legal_windows.h"

#include <cmath>

namespace axiscope::onnx_format {
namespace {

using ops::WindowLayout;

SupportOfNode supportAt(int64_t opset)
{
    return [opset](const Graph& graph, const Node& node) {
        const bool averages = computesExactly("AveragePool", opset, graph.info(node.input(0)).type);
        const auto accepts = [=](const PlacedWindow& placed) {
            return acceptsWindow(placed, opset) && (averages || placed.kind != WindowKind::AveragePool);
        };
        return WindowSupport{accepts, [=](Border border) { return padsWith(border, opset); }, true};
    };
}

/// Runtimes pool in at most three dimensions, but every pooling can take its axes one after the other.
Patch poolAxisByAxis(const Graph& graph, const Node& node, const ops::Pool& op)
{
    Patch patch(graph, node, "A pooling can take its axes one after the other.");
    const WindowLayout layout(op.order, op.window);
    Term x = Term(patch, node.input(0)).transposed(layout.toStandard());
    Dims dims = x.dims();
    for (size_t i = 0; i < op.window.rank(); ++i) {
        if (op.window.axes[i] == WindowAxis())
            continue;
        ops::Pool part{op.function, op.window, Order::channelsFirst(2), op.power};
        part.window.axes = {op.window.axes[i], {}};
        x = x.withShape({x.list({elementCount(std::span(dims).first(i + 2)), 1, dims[i + 2],
                                 elementCount(std::span(dims).subspan(i + 3))})})
                .then(part);
        dims[i + 2] = x.dims()[2];
    }
    x.withShape({x.list(dims)}).transposed(layout.fromStandard()).give();
    return patch;
}

PlacedWindow windowOf(const NodeWriter& writer)
{
    return acceptedWindow(writer.graph(), writer.node(), supportAt(writer.opset()));
}

Attributes attributesFor(const Window& window)
{
    Attributes attributes{{"kernel_shape", window.each(&WindowAxis::size)},
                          {"strides", window.each(&WindowAxis::stride)}};
    if (window.rule == PaddingRule::Explicit)
        attributes.push_back({"pads", padsOf(window)});
    else
        attributes.push_back({"auto_pad", spelled(window.rule, autoPadSpellings)});
    if (window.isDilated())
        attributes.push_back({"dilations", window.each(&WindowAxis::dilation)});
    return attributes;
}

template <class Op>
void writeConvolution(NodeWriter& writer, const Op& op)
{
    const PlacedWindow placed = windowOf(writer);
    const WindowLayout layout(op.order, op.window);
    Attributes attributes = attributesFor(placed.window);
    attributes.push_back({"group", op.groups});
    Dims filter = placed.filterPositions;
    if (placed.transposed) {
        std::swap(filter[0], filter[1]);
        attributes.push_back({"output_padding", placed.extra});
    }
    if (placed.isSized)
        attributes.push_back({"output_shape", writer.integers(3)});
    const bool isInteger = writer.node().op.is<IntegerLayer>();
    finishIn(writer, layout, isInteger ? "ConvInteger" : operatorFor(placed.kind),
             {writer.transposed(writer.input(0), layout.toStandard()), writer.transposed(writer.input(1), filter),
              writer.input(2), isInteger ? writer.input(3) : ""},
             attributes);
}

void writePool(NodeWriter& writer, const ops::Pool& op)
{
    const PlacedWindow placed = windowOf(writer);
    const Window& window = placed.window;
    Attributes attributes = attributesFor(window);
    if (window.rounding == Rounding::Ceil)
        attributes.push_back({"ceil_mode", int64_t{1}});
    if (placed.kind == WindowKind::AveragePool)
        attributes.push_back({"count_include_pad", flag(window.border == Border::Constant && !window.isUnpadded())});
    else if (placed.kind == WindowKind::MaxPool)
        attributes.push_back({"storage_order", flag(op.columnMajor)});
    else if (op.power == std::floor(op.power))
        attributes.push_back({"p", static_cast<int64_t>(op.power)});
    else
        fail("ONNX pools only with a whole power.");
    const WindowLayout layout(op.order, op.window);
    finishIn(writer, layout, operatorFor(placed.kind), {writer.transposed(writer.input(0), layout.toStandard())},
             attributes);
}

/// What is left of an im2col is one that could be neither gathered nor sliced.
void refuseImageToColumns(NodeWriter& /*writer*/, const ops::ImageToColumns& /*op*/)
{
    fail("ONNX has no im2col, and other nodes can stand in for this one only with fixed extents.");
}

void writeUnpool(NodeWriter& writer, const ops::Unpool& op)
{
    const WindowLayout layout(op.order, op.window);
    const auto dims = writer.graph().info(writer.node().output()).dims();
    Attributes attributes = attributesFor(op.window);
    // MaxUnpool has neither of these, so the output's shape stands in for them.
    const auto isLacking = [](const Attribute& each) { return each.name == "auto_pad" || each.name == "dilations"; };
    const bool plain = std::erase_if(attributes, isLacking) == 0 && !writer.hasInput(2);
    std::string shape = writer.input(2);
    if (!plain && dims)
        shape = writer.list(permuted(*dims, layout.toStandard()));
    else if (!plain && (shape.empty() || !std::ranges::is_sorted(layout.toStandard())))
        fail("This unpooling can only be written for fixed extents.");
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
    Attributes attributes = attributesFor(op.window);
    eraseAttribute(attributes, "kernel_shape");
    const std::string block =
        writer.hasInput(2) ? writer.inputAsList(2) : writer.list(op.window.each(&WindowAxis::size));
    finishIn(writer, WindowLayout(op.order, op.window), "Col2Im", {writer.input(0), writer.inputAsList(1), block},
             attributes);
}

} // namespace

Graph withAcceptedWindows(Graph graph, int64_t opset)
{
    graph = withEachPatched(std::move(graph), [](const Graph& current, const Node& node) -> std::optional<Patch> {
        const auto* pool = node.op.as<ops::Pool>();
        if (pool == nullptr || pool->window.rank() <= 3 || node.problem || node.outputs.size() != 1 ||
            !current.info(node.input(0)).dims())
            return std::nullopt;
        return poolAxisByAxis(current, node, *pool);
    });
    return withLegalWindows(std::move(graph), supportAt(opset));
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

void writeIntegerConvolution(NodeWriter& writer, const ops::Convolution& op)
{
    writeConvolution(writer, op);
}

bool writeWindowOperator(NodeWriter& writer)
{
    return tryWriting(writer, writeConvolution<ops::Convolution>, writeConvolution<ops::Deconvolution>, writePool,
                      writeUnpool, refuseImageToColumns, writeColumnsToImage);
}

} // namespace axiscope::onnx_format
