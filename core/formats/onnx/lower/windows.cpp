#include "core/formats/onnx/lower/windows.h"

#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/spellings.h"
#include "core/lowering/explain_padding.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope::onnx_format {
namespace {

/// `pads` holds all the starts and then all the ends. Old PyTorch wrote only one number for both sides.
Window readWindow(NodeLowering& node, const Dims& size)
{
    const size_t rank = size.size();
    const auto perAxis = [&](std::string_view name, int64_t usual, size_t each) {
        Dims values = node.attribute(name, Dims());
        if (each == 2 && values.size() == rank)
            std::ranges::copy(node.attribute(name, Dims()), std::back_inserter(values));
        if (!values.empty() && values.size() != each * rank)
            fail("The attribute \"{}\" has {}, but a window of {} needs {}.", name, counted(values.size(), "number"),
                 counted(rank, "dimension"), each * rank);
        return values.empty() ? Dims(each * rank, usual) : values;
    };
    const Dims strides = perAxis("strides", 1, 1);
    const Dims dilations = perAxis("dilations", 1, 1);
    const Dims pads = perAxis("pads", 0, 2);
    if (rank == 0)
        fail("The window has no dimensions.");
    if (std::ranges::min(pads) < 0)
        throw Diagnostic("ONNX allows no negative padding in a window.", "Crop with a Pad or a Slice node instead.");
    Window window;
    for (size_t i = 0; i < rank; ++i)
        window.axes.push_back({size[i], strides[i], dilations[i], pads[i], pads[rank + i]});
    if (!node.attribute("auto_pad", std::string()).empty())
        window.rule = node.choice("auto_pad", PaddingRule::Explicit, autoPadSpellings);
    window.validate();
    return window;
}

Dims kernelOf(NodeLowering& node, const Term& filter, bool channelsLast = false)
{
    if (node.attribute("kernel_shape") != nullptr)
        return node.attribute("kernel_shape", Dims());
    if (!filter || filter.rank() < 3)
        fail("The weights must have at least three axes, but have {}.", filter ? filter.rank() : 0);
    const auto size = toDims(ops::withoutPositions(filter.shape(), {0, channelsLast ? filter.rank() - 1 : 1}));
    if (!size)
        throw Declined(Problem::Kind::Blocked, "Its meaning depends on the size of its weights, which is unknown.");
    return *size;
}

/// Returns `op`, after describing its padding in the reason that the history shows.
template <class Op>
Op explained(NodeLowering& node, Op op, const VariableIds& operands)
{
    Operands in;
    for (const VariableId operand : operands)
        in.inputs.push_back(operand == VariableId::None ? nullptr : &node.info(operand));
    const PlacedWindow placed = Operator(op).place(in).value();
    const PaddingRule rule = placed.window.rule;
    explainPadding(node, rule == PaddingRule::Explicit ? "its padding" : autoPadSpellings[static_cast<size_t>(rule)],
                   placed);
    return op;
}

void lowerDeconvolution(NodeLowering& node)
{
    const Window window = readWindow(node, kernelOf(node, node.term(1)));
    const ops::Deconvolution op{window, Order::channelsFirst(window.rank()), Order::filter("I", "O", window.rank()),
                                node.integer("group", 1), node.attribute("output_padding", Dims())};
    Dims size = node.attribute("output_shape", Dims());
    if (size.size() == window.rank() + 2)
        size.erase(size.begin(), size.begin() + 2);
    const VariableIds operands{node.input(0), node.input(1), node.input(2),
                               size.empty() ? VariableId::None : node.list(size)};
    node.become(explained(node, op, operands), operands);
}

void lowerUnpool(NodeLowering& node)
{
    const Window window = readWindow(node, node.required<Dims>("kernel_shape"));
    node.become(explained(node, ops::Unpool{window, Order::channelsFirst(window.rank())}, node.inputs()));
}

void lowerColumnsToImage(NodeLowering& node)
{
    const auto size = node.info(node.input(1)).extents();
    if (!size)
        throw Declined(Problem::Kind::Blocked, "Its meaning depends on the image's rank, which is unknown.");
    const auto block = node.info(node.input(2)).integers();
    const Window window = readWindow(node, block.value_or(Dims(size->size(), 1)));
    node.become(ops::ColumnsToImage{window, Order::channelsFirst(window.rank())},
                {node.input(0), node.input(1), block ? VariableId::None : node.input(2)});
}

} // namespace

ops::Convolution convolutionOf(NodeLowering& node, const Term& x, const Term& filter, bool channelsLast,
                               bool filterChannelsLast)
{
    const Window window = readWindow(node, kernelOf(node, filter, filterChannelsLast));
    std::vector<std::string> filterAxes = Order::filter("O", "I", window.rank()).names();
    if (filterChannelsLast)
        std::rotate(filterAxes.begin() + 1, filterAxes.begin() + 2, filterAxes.end());
    return explained(node,
                     ops::Convolution{window, Order::image(window.rank(), channelsLast), Order(filterAxes),
                                      node.integer("group", 1)},
                     {x.id(), filter.id()});
}

ops::Pool poolOf(NodeLowering& node, ops::PoolFunction function, const Term& x, bool channelsLast)
{
    ops::Pool op{function, readWindow(node, node.required<Dims>("kernel_shape"))};
    op.order = Order::image(op.window.rank(), channelsLast);
    op.window.rounding = node.flag("ceil_mode") ? Rounding::Ceil : Rounding::Floor;
    op.window.border =
        function == ops::PoolFunction::Average && node.flag("count_include_pad") ? Border::Constant : Border::Ignore;
    if (function == ops::PoolFunction::Lp)
        op.power = node.real("p", 2);
    op.columnMajor = function == ops::PoolFunction::Max && node.flag("storage_order");
    return explained(node, op, {x.id()});
}

ops::GlobalPool globalPoolOf(NodeLowering& node, ops::PoolFunction function, bool channelsLast)
{
    if (node.rank(0) < 3)
        fail("The input must have at least three axes, but has {}.", node.rank(0));
    return {function, Order::image(node.rank(0) - 2, channelsLast),
            function == ops::PoolFunction::Lp ? node.real("p", 2) : 2};
}

void addWindowLowerings(LoweringTable& table)
{
    table.add("Conv", [](NodeLowering& node) { node.become(convolutionOf(node, node.term(0), node.term(1))); });
    table.add("ConvTranspose", lowerDeconvolution);
    for (size_t i = 0; i < poolSpellings.size(); ++i) {
        const auto function = static_cast<ops::PoolFunction>(i);
        table.add(poolSpellings[i],
                  [function](NodeLowering& node) { node.become(poolOf(node, function, node.term(0))); });
        table.add("Global" + std::string(poolSpellings[i]),
                  [function](NodeLowering& node) { node.become(globalPoolOf(node, function)); });
    }
    table.add("MaxUnpool", lowerUnpool);
    table.add("Col2Im", lowerColumnsToImage);
}

} // namespace axiscope::onnx_format
