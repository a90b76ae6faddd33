#include "core/formats/torch/lower/call.h"
#include "core/lowering/explain_padding.h"
#include "core/ops/convolution.h"
#include "core/ops/gather.h"
#include "core/ops/pooling.h"
#include "core/ops/rearrange.h"
#include "core/ops/window_layout.h"

namespace axiscope::torch_format {
namespace {

using ops::PoolFunction;

/// As in PyTorch, one number stands for all axes, and so does `usual` for none.
Dims perAxis(AtenCall& call, std::string_view name, size_t rank, const Dims& usual)
{
    Dims values = call.integers(name, Dims());
    values = values.empty() ? usual : values;
    if (values.size() != 1 && values.size() != rank)
        fail("The argument \"{}\" has {}, but the window has {}.", name, counted(values.size(), "number"),
             counted(rank, "dimension"));
    return values.size() == 1 ? Dims(rank, values[0]) : values;
}

Window readWindow(AtenCall& call, const Dims& size, const Dims& usualStrides)
{
    const size_t rank = size.size();
    const Dims strides = perAxis(call, "stride", rank, usualStrides);
    const Dims dilations = perAxis(call, "dilation", rank, {1});
    PaddingChoice padding;
    // An edit may have left any padding as a word.
    if (const auto* word = std::get_if<std::string>(call.node.attribute("padding")))
        padding = PaddingChoice::parse(*word == "same" ? "same-upper" : *word);
    else
        padding.before = padding.after = perAxis(call, "padding", rank, {0});
    if (padding.rule != PaddingRule::Explicit)
        padding.before = padding.after = Dims(rank, 0);
    unify(std::ssize(padding.before), std::ssize(size), "The dimensions of the padding and of the window");
    Window window{{}, padding.rule, call.flag("ceil_mode") ? Rounding::Ceil : Rounding::Floor};
    for (size_t i = 0; i < rank; ++i)
        window.axes.push_back({size[i], strides[i], dilations[i], padding.before[i], padding.after[i]});
    window.validate();
    return window;
}

/// PyTorch's window operators also take one sample without its batch axis.
Terms withBatch(const Term& x, size_t spatialRank, const std::function<Terms(const Term&)>& build)
{
    if (x.info().rank() != spatialRank + 1)
        return build(x);
    Terms results = build(x.unsqueezed({0}));
    for (Term& result : results)
        result = result ? result.squeezed({0}) : result;
    return results;
}

Terms convolved(AtenCall& call, bool transposed)
{
    call.ignore({"benchmark", "deterministic", "allow_tf32"});
    const Term x = call.self().cast(call.type());
    const Term weights = call.tensor("weight").cast(call.type());
    const Window window = filterWindow(call, weights);
    const size_t rank = window.rank();
    const Order order = Order::channelsFirst(rank);
    const int64_t groups = call.integer("groups", 1);
    const Dims extra = perAxis(call, "output_padding", rank, {0});
    const Operator op = transposed ? Operator(ops::Deconvolution{window, order, Order::filter("I", "O", rank), groups,
                                                                 extra == Dims(rank, 0) ? Dims() : extra})
                                   : ops::Convolution{window, order, Order::filter("O", "I", rank), groups};
    return withBatch(x, rank, [&](const Term& batch) {
        if (isSame(window.rule) && !transposed)
            explainPadding(call.node, "\"same\"", ops::placeWindow(window, order, batch.info().shape));
        return Terms{batch.then(op, {weights, call.typed("bias")})};
    });
}

Terms maxPooled(AtenCall& call, const Term& given, size_t rank)
{
    Window window = poolingWindow(call, rank);
    window.border = Border::Ignore;
    return withBatch(given, rank, [&](const Term& x) {
        Terms results = outputsOf(call.node, ops::Pool{PoolFunction::Max, window, Order::channelsFirst(rank)}, {x},
                                  call.wants(1) ? 2 : 1);
        // PyTorch counts within each channel.
        if (call.wants(1))
            results[1] = results[1].binary(ops::Binary::Function::Mod,
                                           x.extents(2).reduced(ops::Reduce::Function::Product, {0}));
        return results;
    });
}

Terms averagePooled(AtenCall& call, const Term& given, size_t rank)
{
    const Window stated = poolingWindow(call, rank);
    const bool countsPadding = call.flag("count_include_pad", true);
    return withBatch(given, rank, [&](const Term& x) {
        Window window = stated;
        window.border = countsPadding || call.has("divisor_override") ? Border::Constant : Border::Ignore;
        double factor = 1;
        if (call.has("divisor_override")) {
            // Every window must count all its cells, even those that rounding up reaches.
            for (size_t i = 0; i < rank && stated.rounding == Rounding::Ceil; ++i) {
                const ResolvedAxis axis =
                    stated.resolve(i, x.dims().at(axisPosition(static_cast<int64_t>(i) + 2, x.rank())));
                window.axes[i].after = std::max<int64_t>(axis.reach(), 0);
                window.rounding = Rounding::Floor;
            }
            factor =
                static_cast<double>(elementCount(window.each(&WindowAxis::size))) / call.real("divisor_override", 1);
        }
        if (!isFloat(x.type()))
            call.node.decline("integers");
        return Terms{x.then(ops::Pool{PoolFunction::Average, window, Order::channelsFirst(rank)}) * factor};
    });
}

/// An adaptive pooling's cell i covers the input from ⌊i·in/out⌋ to before ⌈(i+1)·in/out⌉. Empty unless a window does.
std::optional<WindowAxis> evenWindow(const Extent& extent, const Extent& cells)
{
    constexpr int64_t largest = 1 << 20;
    if (!extent.isNumber() || !cells.isNumber() || std::min(extent.number(), cells.number()) < 1 ||
        std::max(extent.number(), cells.number()) > largest)
        return std::nullopt;
    const int64_t in = extent.number();
    const int64_t out = cells.number();
    const WindowAxis axis{(in + out - 1) / out, in / out};
    for (int64_t i = 0; i < out; ++i) {
        if (axis.stride == 0 || i * in / out != i * axis.stride ||
            ((i + 1) * in + out - 1) / out != i * axis.stride + axis.size)
            return std::nullopt;
    }
    return axis;
}

/// Pools one axis by gathering each cell's inputs. `both` has the values, and may have their positions.
void poolUnevenly(Terms& both, int64_t axis, const Term& cells, PoolFunction function)
{
    using enum ops::Binary::Function;
    const Term x = both[0];
    const Term extent = x.extent(axis);
    const Term scaled = countingUpTo(cells.squeezed({0})).withRank(2) * extent;
    const Term starts = scaled / cells;
    const Term ends = (scaled + (extent + cells - 1)) / cells;
    const Term taps = starts + countingUpTo(((extent + cells - 1) / cells + 1).squeezed({0}));
    const Term places = taps.binary(Min, ends - 1);
    const Term seen = x.gathered(axis, places);
    const size_t trailing = x.rank() - static_cast<size_t>(axis);
    if (function == PoolFunction::Average) {
        const Term sums = taps.binary(Less, ends)
                              .withRank(trailing + 1)
                              .choose(seen, 0)
                              .reduced(ops::Reduce::Function::Sum, {axis + 1}, false);
        both[0] = sums / (ends - starts).squeezed({1}).withRank(trailing).cast(x.type());
        return;
    }
    both[0] = seen.reduced(ops::Reduce::Function::Max, {axis + 1}, false);
    if (both[1]) {
        const Term winners = seen.then(ops::ArgExtreme{true, axis + 1});
        both[1] = both[1].gathered(axis, places).then(ops::GatherElements{axis + 1}, {winners}).squeezed({axis + 1});
    }
}

Terms adaptivelyPooled(AtenCall& call, const Term& given, size_t rank, PoolFunction function)
{
    Terms cells = call.sizes("output_size");
    if (cells.size() == 1)
        cells.resize(rank, cells[0]);
    return withBatch(given, rank, [&](const Term& x) -> Terms {
        unify(std::ssize(cells) + 2, std::ssize(x.shape()), "The dimensions of the output's size and of the input");
        const Order order = Order::channelsFirst(rank);
        const Shape wanted = joined(call.node, cells).info().extents().value_or(Shape(cells.size()));
        if (wanted == Shape(rank, 1) && !call.wants(1))
            return {x.then(ops::GlobalPool{function, order})};
        Window window{.axes = {}, .border = Border::Ignore};
        for (size_t i = 0; i < cells.size(); ++i) {
            if (const auto axis = evenWindow(x.shape()[i + 2], wanted[i]))
                window.axes.push_back(*axis);
        }
        if (window.rank() == rank && !call.wants(1))
            return {x.then(ops::Pool{function, window, order})};
        Terms both{x.widened(), Term()};
        if (call.wants(1))
            both[1] = positionsIn(x).binary(ops::Binary::Function::Mod,
                                            x.extents(2).reduced(ops::Reduce::Function::Product, {0}));
        // The last axis comes first, so that the first of equal maxima wins.
        for (int64_t i = std::ssize(cells) - 1; i >= 0; --i)
            poolUnevenly(both, i + 2, cells[i], function);
        return both;
    });
}

Terms unpooled(AtenCall& call, const Term& given, size_t rank)
{
    call.ignore({"stride", "padding"}); // They only check the output's size.
    const int64_t first = std::ssize(given.shape()) - static_cast<int64_t>(rank);
    const Term size = call.shape("output_size");
    const Term values = given.merged(first, std::ssize(given.shape()));
    const Term planes = joined(call.node, {given.extents(0, first), size.reduced(ops::Reduce::Function::Product, {0})});
    return {given.like(0)
                .then(ops::Expand(), {planes})
                .then(ops::Scatter{false, -1}, {shapedLike(call.tensor("indices"), values), values})
                .withShape({given.extents(0, first), size})};
}

Window columnWindow(AtenCall& call)
{
    return readWindow(call, perAxis(call, "kernel_size", 2, {}), {1});
}

} // namespace

Window poolingWindow(AtenCall& call, size_t rank)
{
    const Dims size = perAxis(call, "kernel_size", rank, {});
    return readWindow(call, size, size);
}

Window filterWindow(AtenCall& call, const Term& weights)
{
    const Dims filter = weights.dims();
    if (filter.size() < 3)
        fail("A filter needs at least three axes, but its shape is {}.", toString(filter));
    return readWindow(call, {filter.begin() + 2, filter.end()}, {1});
}

void addWindowRules(Rules& rules)
{
    rules.add("conv1d conv2d conv3d convolution _convolution",
              [](AtenCall& call) { return convolved(call, call.flag("transposed")); });
    rules.add("conv_transpose1d conv_transpose2d conv_transpose3d",
              [](AtenCall& call) { return convolved(call, true); });
    for (const size_t rank : {1, 2, 3}) {
        const auto named = [rank](std::string_view types) { return fmt::format(fmt::runtime(types), rank); };
        rules.add(named("max_pool{0}d max_pool{0}d_with_indices"),
                  [rank](AtenCall& call, const Term& x) { return maxPooled(call, x, rank); });
        rules.add(named("avg_pool{0}d"),
                  [rank](AtenCall& call, const Term& x) { return averagePooled(call, x, rank); });
        rules.add(
            named(rank == 1 ? "adaptive_avg_pool1d" : "adaptive_avg_pool{0}d _adaptive_avg_pool{0}d"),
            [rank](AtenCall& call, const Term& x) { return adaptivelyPooled(call, x, rank, PoolFunction::Average); });
        rules.add(named("adaptive_max_pool{0}d"),
                  [rank](AtenCall& call, const Term& x) { return adaptivelyPooled(call, x, rank, PoolFunction::Max); });
        if (rank > 1)
            rules.add(named("max_unpool{0}d"),
                      [rank](AtenCall& call, const Term& x) { return unpooled(call, x, rank); });
    }
    rules.add("im2col", [](AtenCall& call, const Term& given) {
        return withBatch(given, 2,
                         [&](const Term& x) { return Terms{x.then(ops::ImageToColumns{columnWindow(call)})}; });
    });
    rules.add("col2im", [](AtenCall& call, const Term& given) {
        return withBatch(given, 1, [&](const Term& x) {
            return Terms{x.then(ops::ColumnsToImage{columnWindow(call)}, {call.shape("output_size")})};
        });
    });
}

} // namespace axiscope::torch_format
