#include "core/backends/kernels/formulas.h"
#include "core/backends/kernels/kernel_builder.h"
#include "core/ops/convolution.h"
#include "core/ops/window_layout.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

using namespace ops;
using Axes = std::vector<Layer::Axis>;
/// Gets the spatial indices of a cell, and of the tap that joins it to the element.
using TapVisitor = std::function<void(const Indices& cell, const Indices& tap)>;

/// As `Window::resolve` and `Window::resolveTransposed`, for an axis whose extent is open.
Layer::Axis openAxis(const PlacedWindow& placed, size_t i)
{
    const Window& window = placed.window;
    const WindowAxis& stated = window.axes[i];
    Layer::Axis axis{.size = stated.size,
                     .stride = stated.stride,
                     .dilation = stated.dilation,
                     .input = (placed.transposed ? placed.output : placed.input)[i],
                     .output = (placed.transposed ? placed.input : placed.output)[i]};
    const Extent missing = axis.reach();
    if (isSame(window.rule) || placed.isSized) {
        const Extent total = maximum(missing + (placed.transposed ? placed.extra[i] : 0), 0);
        axis.before = ceilDiv(total, 2);
        axis.after = floorDiv(total, 2);
        if (window.rule == PaddingRule::SameUpper)
            std::swap(axis.before, axis.after);
    } else if (window.rule == PaddingRule::Explicit) {
        axis.before = stated.before;
        axis.after = stated.after;
    }
    if (placed.transposed)
        axis.after = missing - axis.before;
    else if (window.rounding != Rounding::Floor && !isSame(window.rule))
        axis.overhang = maximum(axis.reach() - axis.after, 0);
    return axis;
}

Axes axesOf(const PlacedWindow& placed)
{
    Axes axes;
    for (const auto& axis : placed.resolved) {
        axes.push_back(axis ? Layer::Axis{axis->size, axis->stride, axis->dilation, axis->before, axis->after,
                                          axis->input, axis->output, axis->overhang}
                            : openAxis(placed, axes.size()));
    }
    return axes;
}

Shape each(const Axes& axes, Extent Layer::Axis::* field)
{
    Shape values;
    for (const Layer::Axis& axis : axes)
        values.push_back(axis.*field);
    return values;
}

Indices joined(const Expression& first, const Expression& second, Indices spatial)
{
    spatial.insert(spatial.begin(), {first, second});
    return spatial;
}

/// A window over the builder's data, with the element's indices in the standard layout.
class Walk {
public:
    Walk(KernelBuilder& builder, const Order& order, const PlacedWindow& placed)
        : Walk(builder, order, placed.window, axesOf(placed))
    {
    }

    Walk(KernelBuilder& builder, const Order& order, const Window& window, Axes resolved)
        : layout(order, window), axes(std::move(resolved)), border(window.border), builder_(builder)
    {
        for (const Layer::Axis& axis : axes) {
            builder.requireAtLeast(axis.input, 1);
            builder.requireAtLeast(axis.output, 1);
        }
        if (builder.index.size() == order.size()) {
            const Indices standard = permuted(builder.index, layout.toStandard());
            batch = standard[0];
            channel = standard[1];
            place.assign(standard.begin() + 2, standard.end());
        }
    }

    const WindowLayout layout;
    const Axes axes;
    const Border border;
    Expression batch;
    Expression channel;
    Indices place;

    Expression dataAt(const Expression& plane, const Indices& cell) const
    {
        return builder_.at(0, permuted(joined(batch, plane, cell), layout.fromStandard()));
    }

    /// The cells that the element's window reads, leaving out those where it sees no input.
    void forEachTap(const TapVisitor& visit) const
    {
        nest(visit, [&](const Layer::Axis& axis, size_t i, const Expression& tap) { return read(axis, i, tap); });
    }

    /// The windows that read the element.
    void forEachReader(const TapVisitor& visit) const
    {
        nest(visit, [&](const Layer::Axis& axis, size_t i, const Expression& tap) {
            const Expression start = builder_.let("start" + letter(i), place[i] + axis.before - tap * axis.dilation);
            const Expression isReached =
                start >= 0 && start < axis.output * axis.stride && equal(start % axis.stride, 0);
            return std::pair(isReached, start / axis.stride);
        });
    }

    /// The condition under which a tap reads the input, and the cell that it reads.
    std::pair<Expression, Expression> read(const Layer::Axis& axis, size_t i, const Expression& tap) const
    {
        const Expression position = place[i] * axis.stride + tap * axis.dilation - axis.before;
        if (!mayBePositive(axis.before) && !mayBePositive(axis.reach()))
            return {always(), position};
        const Expression named = builder_.let("in" + letter(i), position);
        if (border <= Border::Ignore)
            return {(mayBePositive(axis.before) ? named >= 0 : always()) &&
                        (mayBePositive(axis.reach()) ? named < axis.input : always()),
                    named};
        const Extent cropped = maximum(0 - axis.before, 0);
        const Extent kept = axis.input - cropped + minimum(axis.after, 0);
        return {mayBePositive(axis.overhang) ? named < axis.input + axis.after : always(),
                borderCell(builder_, named - cropped, kept, axis.before, axis.after + axis.overhang, border) + cropped};
    }

    bool leavesInput() const
    {
        return std::ranges::any_of(
            axes, [](const Layer::Axis& axis) { return mayBePositive(axis.before) || mayBePositive(axis.reach()); });
    }

    /// How many of the element's taps fall on the input or its padding, rather than on the overhang.
    Expression paddedTaps() const
    {
        Expression count = 1;
        for (size_t i = 0; i < axes.size(); ++i) {
            const Layer::Axis& axis = axes[i];
            const Expression room = axis.before + axis.input + axis.after - place[i] * axis.stride;
            count = count *
                    (axis.overhang == 0 ? axis.size : clamp((room + axis.dilation - 1) / axis.dilation, 0, axis.size));
        }
        return count;
    }

    Layer layer(Layer::Kind kind) const
    {
        const Dims& from = layout.toStandard();
        return {.kind = kind,
                .data = builder_.view(0, from),
                .output = {0, permuted(builder_.dims, from), permuted(stridesFor(builder_.dims), from)},
                .axes = axes,
                .border = border};
    }

private:
    std::string letter(size_t axis) const
    {
        return axes.size() > 3 ? std::to_string(axis)
                               : std::string(1, axes.size() == 1 ? 'T' : "DHW"[axis + 3 - axes.size()]);
    }

    template <class Locate>
    void nest(const TapVisitor& visit, const Locate& locate) const
    {
        Indices cells(axes.size());
        Indices taps(axes.size());
        const std::function<void(size_t)> from = [&](size_t i) {
            if (i == axes.size())
                return visit(cells, taps);
            builder_.loop("k" + lowercase(letter(i)), 0, axes[i].size, [&](const Expression& tap) {
                const auto [condition, cell] = locate(axes[i], i, tap);
                cells[i] = cell;
                taps[i] = tap;
                builder_.when(condition, [&] { from(i + 1); });
            });
        };
        from(0);
    }

    KernelBuilder& builder_;
};

template <class Op>
Expression convolved(KernelBuilder& builder, const Op& op)
{
    constexpr bool isTransposed = std::is_same_v<Op, Deconvolution>;
    builder.requireSizes(3);
    if (!builder.in[1].dims())
        fail("Exported code needs a filter of a fixed shape.");
    const Walk walk(builder, op.order, op.place(builder.in));
    const WindowLayout filter(op.filterOrder, op.window, isTransposed ? "I" : "O", isTransposed ? "O" : "I");
    Layer layer = walk.layer(isTransposed ? Layer::Kind::Deconvolution : Layer::Kind::Convolution);
    layer.weights = builder.view(1, filter.toStandard());
    layer.bias = builder.in.has(2) ? std::optional(builder.operand(2)) : std::nullopt;
    layer.groups = op.groups;
    const int64_t inputs = isTransposed ? layer.weights.dims[0].number() / op.groups : layer.weights.dims[1].number();
    const int64_t outputs = layer.output.dims[1].number() / op.groups;
    builder.requireEqual(layer.data.dims[1], inputs * op.groups);
    if (layer.bias)
        builder.requireEqual(builder.in[2].count(), layer.output.dims[1]);
    const Expression group = op.groups == 1 ? 0 : builder.let("group", walk.channel / outputs);
    const Expression sum =
        builder.variable("sum", builder.in.has(2) ? converted(builder.load(2, walk.channel), builder.type)
                                                  : Expression::literal(builder.type, 0));
    const TapVisitor addChannels = [&](const Indices& cell, const Indices& tap) {
        builder.loop("i", 0, inputs, [&](const Expression& i) {
            const Expression plane = group * inputs + i;
            const Indices weight =
                isTransposed ? joined(plane, walk.channel - group * outputs, tap) : joined(walk.channel, i, tap);
            builder.assign(
                sum, sum + times(walk.dataAt(plane, cell), builder.load(1, offsetOf(weight, layer.weights.strides))));
        });
    };
    if (isTransposed)
        walk.forEachReader(addChannels);
    else
        walk.forEachTap(addChannels);
    if (walk.border <= Border::Ignore)
        builder.layer = std::move(layer);
    return sum;
}

Expression maximum(KernelBuilder& builder, const Walk& walk)
{
    const bool seesZeros = walk.border == Border::Constant && walk.leavesInput();
    const Expression largest = builder.variable("largest", lowestOf(storageOf(builder.in[0].type)));
    const Expression count = seesZeros ? builder.variable("count", 0) : 0;
    walk.forEachTap([&](const Indices& cell, const Indices& /*tap*/) {
        builder.assign(largest, max(largest, walk.dataAt(walk.channel, cell)));
        if (seesZeros)
            builder.assign(count, count + 1);
    });
    return seesZeros ? select(count < walk.paddedTaps(), max(largest, 0), largest) : largest;
}

Expression placeOfMaximum(KernelBuilder& builder, const Walk& walk, bool columnMajor)
{
    const Expression largest = builder.let("winner", maximum(builder, walk));
    const Shape extents = each(walk.axes, &Layer::Axis::input);
    Dims sequenceOfAxes = sequence(0, extents.size());
    if (columnMajor)
        std::ranges::reverse(sequenceOfAxes);
    const Shape strides = permuted(stridesFor(permuted(extents, sequenceOfAxes)), sequenceOfAxes);
    const Expression plane = walk.batch * permuted(builder.dims, walk.layout.toStandard())[1] + walk.channel;
    const Expression found = builder.variable("found", -1);
    walk.forEachTap([&](const Indices& cell, const Indices& /*tap*/) {
        const Expression x = builder.let("candidate", walk.dataAt(walk.channel, cell));
        const Expression wins = x.type() == Type::Real ? equal(x, largest) || call("is_nan", {x}) : equal(x, largest);
        builder.when(found < 0 && wins,
                     [&] { builder.assign(found, plane * product(extents) + offsetOf(cell, strides)); });
    });
    return found;
}

Expression pooled(KernelBuilder& builder, const Pool& op, const Walk& walk)
{
    if (builder.output == 1)
        return placeOfMaximum(builder, walk, op.columnMajor);
    if (op.function != PoolFunction::Lp && walk.border <= Border::Ignore) {
        builder.layer = walk.layer(Layer::Kind::Pooling);
        builder.layer->function = op.function;
    }
    if (op.function == PoolFunction::Max)
        return maximum(builder, walk);
    const bool isNorm = op.function == PoolFunction::Lp;
    const bool counts = !isNorm && walk.border == Border::Ignore && walk.leavesInput();
    const Expression sum = builder.variable("sum", 0.0);
    const Expression count = counts ? builder.variable("count", 0) : walk.paddedTaps();
    walk.forEachTap([&](const Indices& cell, const Indices& /*tap*/) {
        const Expression x = converted(walk.dataAt(walk.channel, cell), Type::Real);
        builder.assign(sum, sum + (isNorm ? call("pow", {call("abs", {x}), op.power}) : x));
        if (counts)
            builder.assign(count, count + 1);
    });
    return isNorm ? call("pow", {sum, 1 / op.power}) : divided(sum, count);
}

Expression element(KernelBuilder& builder, const Pool& op)
{
    return pooled(builder, op, Walk(builder, op.order, op.place(builder.in)));
}

Expression element(KernelBuilder& builder, const GlobalPool& op)
{
    const Shape input = builder.dimsOf(0);
    if (const auto fixed = toDims(input))
        return element(builder, op.asPool(*fixed));
    Axes axes;
    for (const std::string& name : op.order.spatialNames())
        axes.push_back({.size = input[op.order.position(name)], .input = input[op.order.position(name)], .output = 1});
    const Pool pool = op.asPool(Dims(input.size(), 1));
    return pooled(builder, pool, Walk(builder, op.order, pool.window, axes));
}

Expression element(KernelBuilder& builder, const Convolution& op)
{
    return convolved(builder, op);
}

Expression element(KernelBuilder& builder, const Deconvolution& op)
{
    return convolved(builder, op);
}

Expression element(KernelBuilder& builder, const ImageToColumns& op)
{
    Walk walk(builder, op.order, op.place(builder.in));
    const Dims sizes = op.window.each(&WindowAxis::size);
    walk.batch = builder.index[0];
    walk.place = unravelled(builder.index[2], each(walk.axes, &Layer::Axis::output));
    const Indices taps = unravelled(builder.let("tap", builder.index[1] % elementCount(sizes)), toShape(sizes));
    Expression isInside = always();
    Indices cells;
    for (size_t i = 0; i < sizes.size(); ++i) {
        const auto [condition, cell] = walk.read(walk.axes[i], i, taps[i]);
        isInside = isInside && condition;
        cells.push_back(cell);
    }
    const Expression seen = builder.variable("seen", Expression::literal(builder.type, 0));
    builder.when(isInside, [&] { builder.assign(seen, walk.dataAt(builder.index[1] / elementCount(sizes), cells)); });
    return seen;
}

Expression element(KernelBuilder& builder, const ColumnsToImage& op)
{
    builder.requireSizes(1);
    builder.requireConstants(2);
    Window window = op.window;
    const Dims sizes = builder.in.has(2) ? builder.in[2].value.integers() : window.each(&WindowAxis::size);
    for (size_t i = 0; i < sizes.size(); ++i)
        window.axes[i].size = sizes[i];
    const Walk walk(builder, op.order, placeWindow(window, op.order, builder.dims));
    builder.requireEqual(builder.dimsOf(0)[1],
                         permuted(builder.dims, walk.layout.toStandard())[1] * elementCount(sizes));
    builder.requireEqual(builder.dimsOf(0)[2], product(each(walk.axes, &Layer::Axis::output)));
    const Expression sum = builder.variable("sum", Expression::literal(builder.type, 0));
    walk.forEachReader([&](const Indices& cell, const Indices& tap) {
        const Expression row = walk.channel * elementCount(sizes) + offsetOf(tap, stridesFor(toShape(sizes)));
        const Expression column = offsetOf(cell, stridesFor(each(walk.axes, &Layer::Axis::output)));
        builder.assign(sum, sum + builder.at(0, {walk.batch, row, column}));
    });
    return sum;
}

} // namespace

std::optional<Expression> windowElement(KernelBuilder& builder, const Operator& op)
{
    return elementOfAny<Convolution, Deconvolution, Pool, GlobalPool, ImageToColumns, ColumnsToImage>(
        op, [&](const auto& held) { return element(builder, held); });
}

} // namespace axiscope::code
