#include "core/formats/torch/lower/call.h"
#include "core/ops/convolution.h"
#include "core/ops/gather.h"
#include "core/ops/matmul.h"
#include "core/ops/rearrange.h"

// The Core ATen operators of a backward pass. Most need fixed extents.
namespace axiscope::torch_format {
namespace {

using Reduction = ops::Reduce::Function;

/// The inputs from `first` to before `end` that one cell of a pooling averages, and what it divides them by.
struct PooledRun {
    int64_t first;
    int64_t end;
    int64_t divisor;
};

/// An average over the last two axes is a product with one matrix for each.
Term averageGradient(AtenCall& call,
                     const std::function<PooledRun(size_t axis, int64_t cell, int64_t in, int64_t out)>& runOf)
{
    const Term gradient = call.tensor("grad_output");
    const Term x = call.tensor("self");
    const auto sharesAlong = [&](size_t axis) {
        const int64_t in = x.dims()[axisPosition(static_cast<int64_t>(axis) - 2, x.rank())];
        const int64_t out = gradient.dims()[axisPosition(static_cast<int64_t>(axis) - 2, gradient.rank())];
        return Term::constant(call.node, Tensor::derived(gradient.type(), {out, in}, [=] {
                                  Tensor shares(ElementType::Float64, {out, in});
                                  for (int64_t cell = 0; cell < out; ++cell) {
                                      const PooledRun run = runOf(axis, cell, in, out);
                                      for (int64_t i = std::max<int64_t>(run.first, 0); i < std::min(run.end, in); ++i)
                                          shares.write<double>()[cell * in + i] = 1 / static_cast<double>(run.divisor);
                                  }
                                  return shares;
                              }));
    };
    return sharesAlong(0).then(ops::MatMul{true}, {gradient}).then(ops::MatMul(), {sharesAlong(1)});
}

Term lowerAverageGradient(AtenCall& call)
{
    const Window window = poolingWindow(call, 2);
    const bool countsPadding = call.flag("count_include_pad");
    const bool isOverridden = call.has("divisor_override");
    return averageGradient(call,
                           [=](size_t position, int64_t cell, int64_t in, int64_t) {
                               const WindowAxis& axis = window.axes[position];
                               const int64_t first = cell * axis.stride - axis.before;
                               const int64_t end = std::min(first + axis.size, in + axis.after);
                               const int64_t count =
                                   countsPadding ? end - first : std::min(end, in) - std::max<int64_t>(first, 0);
                               return PooledRun{first, end, isOverridden ? 1 : count};
                           }) /
           call.real("divisor_override", 1);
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
    const Term indices = flattened(call.tensor("indices")).cast(ElementType::Int64);
    const Term rows = countingUpTo(call.size("num_weights").squeezed({0})).withRank(2);
    Term uses = rows.binary(ops::Binary::Function::Equal, indices).cast(gradient.type());
    if (call.flag("scale_grad_by_freq"))
        uses = uses / uses.reduced(Reduction::Sum, {1}).binary(ops::Binary::Function::Max, 1);
    const Term sums = uses.then(ops::MatMul(), {gradient.merged(0, std::ssize(gradient.shape()) - 1)});
    return rows.binary(ops::Binary::Function::Equal, call.size("padding_idx")).choose(0, sums);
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
    Dims others = sequence(0, x.rank());
    std::erase(others, 1);
    results[2] = call.wants(2) ? gradient.reduced(Reduction::Sum, others, false) : Term();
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
    rules.add("_adaptive_avg_pool2d_backward", [](AtenCall& call) {
        return averageGradient(call, [](size_t, int64_t cell, int64_t in, int64_t out) {
            const int64_t first = cell * in / out;
            const int64_t end = ((cell + 1) * in + out - 1) / out;
            return PooledRun{first, end, end - first};
        });
    });
    rules.add("max_pool2d_with_indices_backward", lowerMaximumGradient);
    rules.add("embedding_dense_backward", lowerEmbeddingGradient);
    rules.add("convolution_backward", lowerConvolutionGradient);
    rules.add("native_layer_norm_backward", lowerLayerNormGradient);
    rules.add("native_group_norm_backward", lowerGroupNormGradient);
}

} // namespace axiscope::torch_format
