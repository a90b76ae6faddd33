#include "core/formats/torch/lower/call.h"
#include "core/ops/convolution.h"
#include "core/ops/gather.h"
#include "core/ops/rearrange.h"

// The Core ATen operators of a backward pass. That of a convolution needs fixed extents.
namespace axiscope::torch_format {
namespace {

using enum ops::Binary::Function;
using Reduction = ops::Reduce::Function;

/// For each cell of a pooling, the inputs from `first` to before `end` that it averages, and what it divides them by.
struct PooledRuns {
    Term first;
    Term end;
    Term divisor;
};

/// Spreads each cell's gradient over the inputs that it averages, along each of the last two axes. `runsOf` gets a
/// column with the positions of the cells.
Term averageGradient(AtenCall& call,
                     const std::function<PooledRuns(size_t axis, const Term& cells, const Term& inputs)>& runsOf)
{
    const Term given = call.tensor("grad_output");
    const Term x = call.tensor("self");
    Term gradient = given.widened();
    for (const int64_t axis : {-1, -2}) {
        const PooledRuns runs =
            runsOf(static_cast<size_t>(axis + 2), positionsAlong(given, axis).withRank(2), x.extent(axis));
        const Term inputs = positionsAlong(x, axis);
        const Term isRead = runs.first.binary(LessEqual, inputs).binary(And, inputs.binary(Less, runs.end));
        // A product with a matrix of shares would carry an infinity or a NaN to every input.
        const Term shares = isRead.choose(gradient.unsqueezed({-1}) / runs.divisor.cast(gradient.type()), 0);
        gradient = withAxisMoved(shares.reduced(Reduction::Sum, {-2}, false), -1, -2);
    }
    return gradient;
}

Term lowerAverageGradient(AtenCall& call)
{
    const Window window = poolingWindow(call, 2);
    const bool countsPadding = call.flag("count_include_pad");
    return averageGradient(call, [&](size_t position, const Term& cells, const Term& inputs) {
        const WindowAxis& axis = window.axes[position];
        const Term first = cells * cells.list({axis.stride}) - cells.list({axis.before});
        const Term end = (first + cells.list({axis.size})).binary(Min, inputs + cells.list({axis.after}));
        if (call.has("divisor_override"))
            return PooledRuns{first, end, position == 0 ? call.size("divisor_override") : cells.list({1})};
        return PooledRuns{first, end, countsPadding ? end - first : end.binary(Min, inputs) - first.binary(Max, 0)};
    });
}

Term lowerAdaptiveAverageGradient(AtenCall& call)
{
    return averageGradient(call, [](size_t, const Term& cells, const Term& inputs) {
        const Term count = cells.extent(0);
        const Term first = cells * inputs / count;
        const Term end = ((cells + 1) * inputs + (count - 1)) / count;
        return PooledRuns{first, end, end - first};
    });
}

Term lowerMaximumGradient(AtenCall& call, const Term& gradient)
{
    call.ignore({"kernel_size", "stride", "padding", "dilation", "ceil_mode"}); // The indices say it all.
    const Term x = call.tensor("self");
    const auto planes = [](const Term& image) {
        return image.merged(std::ssize(image.shape()) - 2, std::ssize(image.shape()));
    };
    const Term zeros = planes(expandedLike(gradient.like(0), x));
    return shapedLike(zeros.then(ops::Scatter{false, -1, ops::Scatter::Combination::Add},
                                 {planes(call.tensor("indices")), planes(gradient)}),
                      x);
}

Term lowerEmbeddingGradient(AtenCall& call, const Term& gradient)
{
    const Term indices = flattened(call.tensor("indices")).cast(ElementType::Int64).withRank(2);
    const Term count = call.size("num_weights");
    const Term rows = gradient.widened().merged(0, std::ssize(gradient.shape()) - 1);
    Term sums = sumsByGroup(rows, indices, count);
    if (call.flag("scale_grad_by_freq"))
        sums = sums / sumsByGroup(expandedLike(rows.like(1), indices), indices, count).binary(Max, 1);
    return countingUpTo(count.squeezed({0})).withRank(2).binary(Equal, call.size("padding_idx")).choose(0, sums);
}

Term croppedLike(Term x, const Term& like)
{
    for (const int64_t axis : sequence(2, std::min(x.rank(), like.rank())))
        x = x.shape()[axis] == like.shape()[axis] ? x : x.sliced(axis, 0, like.dims()[axis]);
    return x;
}

Terms lowerConvolutionGradient(AtenCall& call, const Term& gradient)
{
    call.ignore({"bias_sizes", "output_padding", "output_mask"});
    const Term x = call.tensor("input");
    const Term weights = call.tensor("weight");
    Window window = filterWindow(call, weights);
    const size_t rank = window.rank();
    unify(std::ssize(x.shape()), std::ssize(weights.shape()), "The ranks of the input and of the filter");
    unify(std::ssize(gradient.shape()), std::ssize(weights.shape()), "The ranks of the gradient and of the filter");
    const bool transposed = call.flag("transposed");
    const int64_t groups = call.integer("groups");
    const Order order = Order::channelsFirst(rank);
    const auto convolve = [&](const Term& data, const Term& filter, const Term& like) {
        return croppedLike(data.then(ops::Convolution{window, order, Order::filter("O", "I", rank), groups}, {filter}),
                           like);
    };
    Terms results(3);
    if (call.wants(0) && transposed) {
        results[0] = convolve(gradient, weights, x);
    } else if (call.wants(0)) {
        Dims extra;
        for (size_t i = 0; i < rank; ++i)
            extra.push_back(x.dims()[i + 2] - window.transposedExtent(i, gradient.dims()[i + 2], 0).number());
        results[0] =
            gradient.then(ops::Deconvolution{window, order, Order::filter("I", "O", rank), groups, extra}, {weights});
    }
    if (call.wants(1)) {
        // The window's outputs are the taps of a convolution that sums over the batch.
        const Term wide = transposed ? gradient : x;
        const Term narrow = withAxisMoved(transposed ? x : gradient, 0, 1);
        for (size_t i = 0; i < rank; ++i) {
            window.axes[i].size = narrow.dims()[i + 2];
            std::swap(window.axes[i].stride, window.axes[i].dilation);
        }
        const Term grouped = wide.withShape({wide.extent(0), wide.list({groups, -1}), wide.extents(2)});
        const Term samples = withAxisMoved(withAxisMoved(grouped, 0, 2), 0, 1).merged(1, 3);
        results[1] = withAxisMoved(convolve(samples, narrow, weights), 0, 1);
    }
    results[2] = call.wants(2) ? gradient.reduced(Reduction::Sum, axesBut(x, 1), false) : Term();
    return results;
}

/// The statistics were taken over `normalized`, and the weights were broadcast along `shared`.
Terms normalizationGradients(AtenCall& call, const Terms& in, const Dims& normalized, const Dims& shared)
{
    call.ignore({"output_mask", "bias"});
    const auto& [gradient, x, mean, scale, weights] = std::tie(in[0], in[1], in[2], in[3], in[4]);
    const Term standard = (x - mean) * scale;
    const Term inner = weights ? gradient * weights : gradient;
    const Term centred = inner - inner.reduced(Reduction::Mean, normalized);
    return {(centred - standard * (inner * standard).reduced(Reduction::Mean, normalized)) * scale,
            (gradient * standard).reduced(Reduction::Sum, shared, false),
            gradient.reduced(Reduction::Sum, shared, false)};
}

Terms lowerLayerNormGradient(AtenCall& call, const Term& gradient)
{
    const size_t first = axisPosition(-std::ssize(call.sizes("normalized_shape")), gradient.rank());
    return normalizationGradients(
        call, {gradient, call.tensor("input"), call.tensor("mean"), call.tensor("rstd"), call.optional("weight")},
        sequence(first, gradient.rank()), sequence(0, first));
}

Terms lowerGroupNormGradient(AtenCall& call, const Term& gradient)
{
    const Term groups = joined(call.node, {call.size("group"), call.size("C") / call.size("group")});
    const auto grouped = [&](const Term& x) { return x.withShape({call.size("N"), groups, call.size("HxW")}); };
    const Term weights = call.optional("weight");
    const Terms results = normalizationGradients(call,
                                                 {grouped(gradient), grouped(call.tensor("input")),
                                                  call.tensor("mean").withRank(4), call.tensor("rstd").withRank(4),
                                                  weights ? weights.withShape({groups}).withRank(3) : weights},
                                                 {2, 3}, {0, 3});
    return {shapedLike(results[0], gradient), flattened(results[1]), flattened(results[2])};
}

} // namespace

void addGradientRules(Rules& rules)
{
    rules.add("avg_pool2d_backward", lowerAverageGradient);
    rules.add("_adaptive_avg_pool2d_backward", lowerAdaptiveAverageGradient);
    rules.add("max_pool2d_with_indices_backward", lowerMaximumGradient);
    rules.add("embedding_dense_backward", lowerEmbeddingGradient);
    rules.add("convolution_backward", lowerConvolutionGradient);
    rules.add("native_layer_norm_backward", lowerLayerNormGradient);
    rules.add("native_group_norm_backward", lowerGroupNormGradient);
}

} // namespace axiscope::torch_format
