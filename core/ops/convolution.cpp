#include "core/ops/convolution.h"

#include "core/ops/kernels/matrix_product.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/kernels/window_grid.h"
#include "core/ops/window_layout.h"

namespace axiscope::ops {
namespace {

using kernels::WindowGrid;

template <class Op>
void listAttributes(Op& op, AttributeFields& fields)
{
    fields(op.window);
    fields("order", op.order);
    fields("filter_order", op.filterOrder);
    fields("groups", op.groups);
}

template <class Op>
void seedOrders(const Op& op, AxisMap& map)
{
    map.seedOrder(Port::in(0), op.order);
    map.seedOrder(Port::in(1), op.filterOrder);
    map.seed(Port::in(2), 0, "O");
    map.seedOrder(Port::out(), op.order);
}

template <class Op>
PlacedWindow withFilter(const Op& op, PlacedWindow placed)
{
    placed.filterPositions = WindowLayout(op.filterOrder, op.window, "O", "I").toStandard();
    placed.groups = std::max<int64_t>(op.groups, 1);
    return placed;
}

struct ChannelCounts {
    /// What the filter expects, and what it gives.
    Extent input;
    Extent output;
    /// The filter's axis that covers every group.
    Extent shared;
};

void checkFilter(const Operands& in, const Window& window, int64_t groups, const Shape& data, const Shape& filter,
                 const ChannelCounts& channels)
{
    in.requireSameType(0, 3);
    if (groups < 1 || (channels.shared.isNumber() && channels.shared.number() % groups != 0))
        fail("{} channels can't be divided into {} groups.", channels.shared.toString(), groups);
    if (data[1].differsFrom(channels.input))
        throw Diagnostic(fmt::format("The weights expect {} channels, but the input has {}.", channels.input.toString(),
                                     data[1].toString()),
                         "Check the input's axis order.");
    for (size_t axis = 0; axis < window.rank(); ++axis)
        unify(filter[axis + 2], window.axes[axis].size, "The weights' kernel and the window's size");
    if (in.has(2))
        unify(in.shapeOfRank(2, 1, "bias")[0], channels.output, "The bias and the output channels");
}

/// Each plane of the result starts as its channel's bias.
template <class T>
Tensor startWithBias(const Evaluation& call, const Dims& dims)
{
    if (!call.has(2))
        return {elementTypeOf<T>, dims};
    const Tensor bias = call[2].as<T>();
    Tensor result = Tensor::uninitialized(bias.type(), dims);
    const kernels::AxisSplit split(dims, 1);
    for (int64_t plane = 0; plane < split.outer * split.length; ++plane)
        std::fill_n(result.write<T>().data() + plane * split.inner, split.inner, bias.read<T>()[plane % split.length]);
    return result;
}

/// One input plane into one output plane. A matrix product would spend its time on copying here.
template <class T>
void convolvePlane(const WindowGrid& grid, const T* plane, const T* weights, T* target, std::vector<T>& sums)
{
    // Sliding over the plane as one long line also computes cells between the rows, but makes the loop long.
    const bool asOneLine = grid.step == 1 && grid.rows.back() + grid.rowLength <= 2 * grid.cells();
    const int64_t length = asOneLine ? grid.rows.back() + grid.rowLength : grid.rowLength;
    const int64_t step = grid.step;
    if (!asOneLine) {
        for (const int64_t row : grid.rows) {
            for (size_t tap = 0; tap < grid.taps.size(); ++tap) {
                const T* source = plane + row + grid.taps[tap];
                const T weight = weights[tap];
                for (int64_t x = 0; x < length; ++x)
                    target[x] += weight * source[x * step];
            }
            target += length;
        }
        return;
    }
    sums.assign(static_cast<size_t>(length), 0);
    T* line = sums.data();
    for (size_t tap = 0; tap < grid.taps.size(); ++tap) {
        const T* source = plane + grid.taps[tap];
        const T weight = weights[tap];
        for (int64_t x = 0; x < length; ++x)
            line[x] += weight * source[x];
    }
    for (const int64_t row : grid.rows)
        target = std::transform(line + row, line + row + grid.rowLength, target, target, std::plus<T>());
}

/// The planes of one group, as a matrix product with the taps laid out as columns, a cache's worth at a time.
template <class T>
void convolveGroup(const WindowGrid& grid, const T* planes, const T* weights, T* target, int64_t inputs,
                   int64_t outputs, std::vector<T>& columns)
{
    const int64_t taps = std::ssize(grid.taps);
    const int64_t depth = inputs * taps;
    if (taps == 1 && grid.cells() == grid.planeSize)
        return kernels::addProduct<T>({weights, depth}, {planes, grid.cells()}, {target, grid.cells()}, outputs,
                                      grid.cells(), depth);
    constexpr int64_t cachedElements = 1 << 17;
    constexpr int64_t fewestColumns = 384;
    const int64_t rowsAtOnce =
        std::max(cachedElements / std::max<int64_t>(depth, 1), fewestColumns) / grid.rowLength + 1;
    for (int64_t first = 0; first < std::ssize(grid.rows); first += rowsAtOnce) {
        const auto rows = std::span(grid.rows).subspan(first, std::min(rowsAtOnce, std::ssize(grid.rows) - first));
        const int64_t width = std::ssize(rows) * grid.rowLength;
        columns.resize(std::max(columns.size(), static_cast<size_t>(depth * width)));
        for (int64_t channel = 0; channel < inputs; ++channel)
            grid.gather(planes + channel * grid.planeSize, rows, columns.data() + channel * taps * width);
        kernels::addProduct<T>({weights, depth}, {columns.data(), width},
                               {target + first * grid.rowLength, grid.cells()}, outputs, width, depth);
    }
}

TransposedTarget targetOf(const Deconvolution& op, const Operands& in)
{
    return {op.outputPadding, in.has(3) ? in[3].extents().value_or(Shape(op.window.rank())) : MaybeShape()};
}

/// Empty where the block is not known.
std::optional<Window> windowOf(const ColumnsToImage& op, const Operands& in)
{
    Window window = op.window;
    const auto block = in.has(2) ? in[2].integers() : window.each(&WindowAxis::size);
    if (!block)
        return std::nullopt;
    unify(std::ssize(*block), std::ssize(window.axes), "The dimensions of the block and the window");
    for (size_t i = 0; i < window.rank(); ++i)
        window.axes[i].size = (*block)[i];
    window.validate();
    return window;
}

} // namespace

void Convolution::attributes(AttributeFields& fields)
{
    listAttributes(*this, fields);
}

Shape Convolution::outputShape(const Operands& in) const
{
    const WindowLayout layout(order, window);
    const Shape data = layout.standard(in.shape(0), "input");
    const Shape filter = WindowLayout(filterOrder, window, "O", "I").standard(in.shape(1), "weights");
    checkFilter(in, window, groups, data, filter, {filter[1] * groups, filter[0], filter[0]});
    return layout.restored(slidShape(window, data, filter[0]));
}

void Convolution::axes(AxisMap& map, const Operands& /*in*/) const
{
    seedOrders(*this, map);
}

Extent Convolution::multiplyAdds(const Operands& in, const Shape& output) const
{
    return product(output) * floorDiv(in[1].count(), in.shape(1)[filterOrder.position("O")]);
}

PlacedWindow Convolution::place(const Operands& in) const
{
    return withFilter(*this, placeWindow(window, order, in[0].shape, WindowKind::Convolution));
}

Tensor Convolution::evaluate(const Evaluation& call) const
{
    const WindowLayout layout(order, window);
    const WindowGrid grid(place(call.operands));
    return kernels::withRealType(call.type(), [&]<class T>(T) {
        const Tensor data = grid.padded(layout.standard(call[0].as<T>()), window.border);
        const Tensor filter = WindowLayout(filterOrder, window, "O", "I").standard(call[1].as<T>());
        const int64_t inputs = filter.dims()[1];
        const int64_t outputs = filter.dims()[0] / groups;
        const int64_t depth = inputs * std::ssize(grid.taps);
        Tensor result = startWithBias<T>(call, grid.outputDims({data.dims()[0], filter.dims()[0]}));
        std::vector<T> scratch;
        for (int64_t block = 0; block < data.dims()[0] * groups; ++block) {
            call.progress.check();
            const T* planes = data.read<T>().data() + block * inputs * grid.planeSize;
            const T* weights = filter.read<T>().data() + block % groups * outputs * depth;
            T* target = result.write<T>().data() + block * outputs * grid.cells();
            if (inputs == 1 && outputs == 1)
                convolvePlane(grid, planes, weights, target, scratch);
            else
                convolveGroup(grid, planes, weights, target, inputs, outputs, scratch);
        }
        return layout.restored(result);
    });
}

void Deconvolution::attributes(AttributeFields& fields)
{
    listAttributes(*this, fields);
    fields("output_padding", outputPadding);
}

Shape Deconvolution::outputShape(const Operands& in) const
{
    const WindowLayout layout(order, window);
    const Shape data = layout.standard(in.shape(0), "input");
    const Shape filter = WindowLayout(filterOrder, window, "I", "O").standard(in.shape(1), "weights");
    checkFilter(in, window, groups, data, filter, {filter[0], filter[1] * groups, filter[0]});
    if (window.border > Border::Ignore)
        fail("A deconvolution's padding crops, so its border can't be \"{}\".",
             borderNames[static_cast<size_t>(window.border)]);
    return layout.restored(transposedShape(window, data, filter[1] * groups, targetOf(*this, in)));
}

void Deconvolution::axes(AxisMap& map, const Operands& /*in*/) const
{
    seedOrders(*this, map);
}

Extent Deconvolution::multiplyAdds(const Operands& in, const Shape& /*output*/) const
{
    return in[0].count() * floorDiv(in[1].count(), in.shape(1)[filterOrder.position("I")]);
}

PlacedWindow Deconvolution::place(const Operands& in) const
{
    return withFilter(*this,
                      placeTransposed(window, order, in[0].shape, targetOf(*this, in), WindowKind::Deconvolution));
}

Tensor Deconvolution::evaluate(const Evaluation& call) const
{
    const WindowLayout layout(order, window);
    const WindowGrid grid(place(call.operands));
    return kernels::withRealType(call.type(), [&]<class T>(T) {
        const Tensor data = layout.standard(call[0].as<T>());
        const Tensor filter = WindowLayout(filterOrder, window, "I", "O").standard(call[1].as<T>());
        const int64_t inputs = filter.dims()[0] / groups;
        const int64_t outputs = filter.dims()[1];
        const int64_t taps = std::ssize(grid.taps);
        Tensor sums(data.type(), grid.paddedDims({data.dims()[0], outputs * groups}));
        for (int64_t block = 0; block < data.dims()[0] * groups; ++block) {
            call.progress.check();
            Tensor columns(data.type(), {outputs * taps, grid.cells()});
            kernels::addProduct<T>(
                {filter.read<T>().data() + block % groups * inputs * outputs * taps, outputs * taps, true},
                {data.read<T>().data() + block * inputs * grid.cells(), grid.cells()},
                {columns.write<T>().data(), grid.cells()}, outputs * taps, grid.cells(), inputs);
            for (int64_t channel = 0; channel < outputs; ++channel)
                grid.scatter(columns.read<T>().data() + channel * taps * grid.cells(),
                             sums.write<T>().data() + (block * outputs + channel) * grid.planeSize);
        }
        const Tensor cropped = grid.cropped(sums);
        Tensor result = startWithBias<T>(call, cropped.dims());
        std::ranges::transform(cropped.read<T>(), result.read<T>(), result.write<T>().begin(), std::plus<T>());
        return layout.restored(result);
    });
}

void ImageToColumns::attributes(AttributeFields& fields)
{
    fields(window);
    fields("order", order);
}

Shape ImageToColumns::outputShape(const Operands& in) const
{
    const Shape data = WindowLayout(order, window).standard(in.shape(0), "input");
    const Shape slid = slidShape(window, data, data[1] * product(toShape(window.each(&WindowAxis::size))));
    return {slid[0], slid[1], product(std::span(slid).subspan(2))};
}

void ImageToColumns::axes(AxisMap& map, const Operands& /*in*/) const
{
    map.seedOrder(Port::in(0), order);
    map.seed(Port::out(), 0, "N");
}

PlacedWindow ImageToColumns::place(const Operands& in) const
{
    return placeWindow(window, order, in[0].shape);
}

Tensor ImageToColumns::evaluate(const Evaluation& call) const
{
    const WindowGrid grid(place(call.operands));
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        const Tensor data = grid.padded(WindowLayout(order, window).standard(call[0].as<T>()), window.border);
        Tensor result = Tensor::uninitialized(data.type(), call.dims());
        for (int64_t plane = 0; plane < data.dims()[0] * data.dims()[1]; ++plane)
            grid.gather(data.read<T>().data() + plane * grid.planeSize, grid.rows,
                        result.write<T>().data() + plane * std::ssize(grid.taps) * grid.cells());
        return result;
    });
}

void ColumnsToImage::attributes(AttributeFields& fields)
{
    fields(window);
    fields("order", order);
}

Shape ColumnsToImage::outputShape(const Operands& in) const
{
    const WindowLayout layout(order, window);
    const Shape& columns = in.shapeOfRank(0, 3, "columns");
    Shape image = in[1].extents().value_or(Shape(window.rank()));
    unify(std::ssize(image), std::ssize(window.axes), "The dimensions of the image and the window");
    image.insert(image.begin(), {columns[0], Extent::unknown()});
    if (const auto sized = windowOf(*this, in)) {
        const Extent taps = product(toShape(sized->each(&WindowAxis::size)));
        image[1] = floorDiv(columns[1], taps);
        unify(image[1] * taps, columns[1], "A whole number of blocks and the columns' length");
        const Shape slid = slidShape(*sized, image, 1);
        unify(product(std::span(slid).subspan(2)), columns[2], "The window's positions and the number of columns");
    }
    return layout.restored(image);
}

void ColumnsToImage::axes(AxisMap& map, const Operands& /*in*/) const
{
    map.seed(Port::in(0), 0, "N");
    map.seedOrder(Port::out(), order);
}

Tensor ColumnsToImage::evaluate(const Evaluation& call) const
{
    const WindowLayout layout(order, window);
    const WindowGrid grid(placeWindow(windowOf(*this, call.operands).value(), order, toShape(call.dims())));
    return kernels::withWorkingType(call.type(), [&]<class T>(T) {
        const Tensor columns = call[0].as<T>();
        const int64_t taps = std::ssize(grid.taps);
        Tensor sums(columns.type(), grid.paddedDims({columns.dims()[0], columns.dims()[1] / taps}));
        for (int64_t plane = 0; plane < sums.dims()[0] * sums.dims()[1]; ++plane)
            grid.scatter(columns.read<T>().data() + plane * taps * grid.cells(),
                         sums.write<T>().data() + plane * grid.planeSize);
        return layout.restored(grid.cropped(sums));
    });
}

} // namespace axiscope::ops
