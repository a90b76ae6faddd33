#include "core/formats/nnef/windows.h"

#include "core/formats/nnef/export/native_graph.h"
#include "core/formats/nnef/export/operation_writer.h"
#include "core/ops/convolution.h"
#include "core/ops/kernels/window_grid.h"
#include "core/ops/pooling.h"
#include "core/ops/window_layout.h"
#include "core/targets/legal_windows.h"

namespace axiscope::nnef_format {
namespace {

using namespace ops;

/// A pooling's arguments cover the batch and the channels too.
Arguments argumentsOf(Window window, bool pools)
{
    Arguments arguments;
    if (pools) {
        window.axes.insert(window.axes.begin(), 2, WindowAxis());
        arguments.emplace_back("size", Value::integers(window.each(&WindowAxis::size)));
    }
    if (pools || window.border > Border::Ignore)
        arguments.emplace_back("border", borderValue(window.border));
    arguments.insert(arguments.end(),
                     {{"padding", pairsValue(window.each(&WindowAxis::before), window.each(&WindowAxis::after))},
                      {"stride", Value::integers(window.each(&WindowAxis::stride))},
                      {"dilation", Value::integers(window.each(&WindowAxis::dilation))}});
    return arguments;
}

WindowSupport supportOf(const Graph& /*graph*/, const Node& /*node*/)
{
    const auto accepts = [](const PlacedWindow& placed) {
        return acceptsWindow(placed) && !isSame(placed.window.rule);
    };
    return {accepts, padsWith, true};
}

/// A window operator's input with its channels first, and the window that NNEF accepts for it.
struct WindowInput {
    PlacedWindow placed;
    NnefTensor data;

    WindowInput(const Bindings& bindings, const Node& node)
        : placed(acceptedWindow(bindings.graph(), node, supportOf)),
          data(bindings[node.input(0)].transposed(layout().toStandard()))
    {
    }

    WindowLayout layout() const { return {placed.order, placed.window}; }
    Dims outputDims(int64_t channels) const
    {
        return toDims(slidShape(placed.window, toShape(data.dims()), channels)).value();
    }
    NnefTensor pooled(const std::string& operation, const NnefTensor& x) const
    {
        return x.scalars().invoke(operation, {}, argumentsOf(placed.window, true), outputDims(data.dims()[1]),
                                  operation == "argmax_pool" ? DataType::Integer : DataType::Scalar);
    }
};

std::vector<NnefTensor> filterAndBias(const OperationWriter& w, const WindowLayout& filter)
{
    std::vector<NnefTensor> operands{w[1].transposed(filter.toStandard()).scalars()};
    if (w.has(2))
        operands.push_back(w[2].along(1, 2).scalars());
    return operands;
}

void writeConvolution(const OperationWriter& w, const Convolution& op)
{
    const WindowInput input(w.bindings(), w.node());
    const std::vector<NnefTensor> operands = filterAndBias(w, {op.filterOrder, op.window, "O", "I"});
    Arguments arguments = argumentsOf(input.placed.window, false);
    arguments.emplace_back("groups", Value(op.groups));
    w.give(input.data.scalars()
               .invoke("conv", operands, arguments, input.outputDims(operands[0].dims()[0]))
               .transposed(input.layout().fromStandard()));
}

/// `placed` is the window that would take the result back to `x`.
NnefTensor deconvolved(const NnefTensor& x, const std::vector<NnefTensor>& operands, const PlacedWindow& placed,
                       int64_t groups)
{
    Window window;
    Dims dims{x.dims()[0], operands[0].dims()[1] * groups};
    for (const auto& resolved : placed.resolved) {
        WindowAxis& axis = window.axes.emplace_back(resolved.value());
        dims.push_back(resolved->input);
        axis.after = resolved->reach();
        // The output's shape can add up to a stride less one cell, and a negative padding any more.
        if (axis.after < 0 && axis.after > -axis.stride)
            axis.after = 0;
    }
    Arguments arguments = argumentsOf(window, false);
    arguments.insert(arguments.end(), {{"output_shape", Value::integers(dims)}, {"groups", Value(groups)}});
    return x.scalars().invoke("deconv", operands, arguments, dims);
}

void writeDeconvolution(const OperationWriter& w, const Deconvolution& op)
{
    w.requireConstants(3);
    const WindowLayout layout(op.order, op.window);
    w.give(deconvolved(w[0].transposed(layout.toStandard()), filterAndBias(w, {op.filterOrder, op.window, "I", "O"}),
                       op.place(w.in()), op.groups)
               .transposed(layout.fromStandard()));
}

/// NNEF says which tap of its window holds a maximum, and the canonical operator where in the input that is.
NnefTensor offsetsOfMaxima(const OperationWriter& w, const Pool& op, const WindowInput& input)
{
    const Dims dims = input.data.dims();
    if (input.placed.window.border != Border::Ignore && !input.placed.window.isUnpadded())
        fail("Its indices can be written only where the padding is ignored.");
    requireExactOffsets(dims);
    const NnefTensor taps = input.pooled("argmax_pool", input.data);
    const auto multiples = [&](int64_t count, int64_t step, int64_t first) {
        std::vector<float> values;
        for (int64_t i = 0; i < count; ++i)
            values.push_back(static_cast<float>(first + i * step));
        return w.constant(Tensor::of({count}, values));
    };
    Dims strides = rowMajorStrides(dims);
    Dims planes(dims.size(), 1);
    std::copy_n(dims.begin(), 2, planes.begin());
    NnefTensor corners = multiples(dims[0] * dims[1], strides[1], 0).reshaped(planes);
    NnefTensor distances = taps.number(0);
    for (size_t i = 2; i < dims.size(); ++i) {
        if (op.columnMajor)
            strides[i] = elementCount(std::span(dims).subspan(2, i - 2));
        const WindowAxis& axis = input.placed.window.axes[i - 2];
        corners = corners +
                  multiples(taps.dims()[i], axis.stride * strides[i], -axis.before * strides[i]).along(i, dims.size());
        distances = distances + multiples(axis.size, axis.dilation * strides[i], 0).along(i, dims.size());
    }
    return corners + distances.reshaped({distances.count()}).gathered(0, taps);
}

void writePool(const OperationWriter& w, const Pool& op)
{
    const Dims back = WindowLayout(op.order, op.window).fromStandard();
    WindowInput input(w.bindings(), w.node());
    if (op.function == PoolFunction::Lp) {
        Border& border = input.placed.window.border;
        border = border == Border::Ignore ? Border::Constant : border;
        const NnefTensor powers = input.data.map("abs").map("pow", {input.data.number(op.power)});
        return w.give(input.pooled("box", powers).map("pow", {powers.number(1 / op.power)}).transposed(back));
    }
    w.give(input.pooled(op.function == PoolFunction::Max ? "max_pool" : "avg_pool", input.data).transposed(back));
    if (w.wants(1) && w.bindings().graph().isUsed(w.node().output(1)))
        w.give(offsetsOfMaxima(w, op, input).transposed(back), 1);
}

bool overlaps(const Window& window)
{
    return std::ranges::any_of(window.axes, [](const WindowAxis& axis) { return axis.span() > axis.stride; });
}

void writeUnpool(const OperationWriter& w, const Unpool& op)
{
    const WindowLayout layout(op.order, op.window);
    const Graph& graph = w.bindings().graph();
    const Node* source = graph.producer(w.node().input(1));
    const Pool* pool = source != nullptr ? source->op.as<Pool>() : nullptr;
    if (overlaps(op.window) || (pool != nullptr && overlaps(pool->window)))
        fail("Where windows overlap, NNEF adds up the values that an unpooling overwrites.");
    const NnefTensor x = w[0].transposed(layout.toStandard()).scalars();
    const Dims dims = permuted(w.dims(), layout.toStandard());
    if (pool == nullptr || pool->columnMajor || pool->order != op.order || w[0].dims() != w[1].dims() ||
        graph.info(source->input(0)).dims() != w.dims())
        return w.give(scatteredSums(x, w[1].transposed(layout.toStandard()), dims).transposed(layout.fromStandard()));
    WindowInput input(w.bindings(), *source);
    const NnefTensor taps = input.pooled("argmax_pool", input.data);
    input.placed.window.border = Border::Constant;
    Arguments arguments = argumentsOf(input.placed.window, true);
    arguments.emplace_back("output_shape", Value::integers(dims));
    w.give(x.invoke("desample", {taps}, arguments, dims).transposed(layout.fromStandard()));
}

/// A deconvolution whose filter puts each tap in its place.
void writeColumnsToImage(const OperationWriter& w, const ColumnsToImage& op)
{
    w.requireConstants(1);
    Window window = op.window;
    for (size_t i = 0; w.has(2) && i < window.rank(); ++i)
        window.axes[i].size = w[2].known().integers()[i];
    const PlacedWindow placed = placeWindow(window, op.order, toShape(w.dims()));
    const int64_t taps = elementCount(window.each(&WindowAxis::size));
    const Dims columns = w[0].dims();
    Dims filterDims = window.each(&WindowAxis::size);
    filterDims.insert(filterDims.begin(), {columns[1], 1});
    Tensor filter(ElementType::Float32, filterDims);
    for (int64_t row = 0; row < columns[1]; ++row)
        filter.write<float>()[row * taps + row % taps] = 1;
    const NnefTensor x = w[0].reshaped(kernels::WindowGrid(placed).outputDims({columns[0], columns[1]}));
    w.give(deconvolved(x, {w.constant(filter)}, placed, columns[1] / taps)
               .transposed(WindowLayout(op.order, window).fromStandard()));
}

} // namespace

Graph withAcceptedWindows(Graph graph)
{
    return withLegalWindows(std::move(graph), supportOf);
}

bool writeWindowOperator(const OperationWriter& writer)
{
    return writer.dispatch(writeConvolution, writeDeconvolution, writePool, writeUnpool, writeColumnsToImage);
}

} // namespace axiscope::nnef_format
