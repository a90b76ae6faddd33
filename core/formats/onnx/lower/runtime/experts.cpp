#include "core/formats/onnx/lower/runtime/parts.h"
#include "core/ops/gather.h"
#include "core/ops/matmul.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

#include <cmath>

// A mixture of E experts for R rows of C channels. Every expert is computed for every row, so that no shape depends on
// the router's choice.
namespace axiscope::onnx_format {
namespace {

/// E×R×1, and zero for the experts that a row doesn't choose.
Term expertShares(NodeLowering& node)
{
    requireAxes(node.term(1), 2, "router_probs");
    const Term shares = node.term(1).widened().then(ops::Softmax());
    const Terms best = outputsOf(node, ops::TopK(), {shares, Dims{node.integer("k", 1)}}, 2);
    const Term chosen =
        node.flag("normalize_routing_weights") ? best[0] / best[0].reduced(ops::Reduce::Function::Sum, {1}) : best[0];
    return (shares * 0).then(ops::Scatter{false, 1}, {best[1], chosen}).transposed({1, 0}).withRank(3);
}

Term expertActivation(NodeLowering& node, const Term& x)
{
    using Function = ops::Unary::Function;
    const std::string name = node.attribute("activation_type", std::string("relu"));
    const double alpha = node.real("activation_alpha", 1);
    const double beta = node.real("activation_beta", 0);
    const double limit = node.real("swiglu_limit", HUGE_VAL);
    const bool isInterleaved = node.integer("swiglu_fusion", 0) == 1;
    if (name == "identity")
        return x;
    if (name == "relu" || name == "gelu")
        return x.unary(name == "relu" ? Function::Relu : Function::GeluTanh);
    if (name == "silu")
        return x.unary(Function::Swish, 1);
    if (name != "swiglu" || !isInterleaved)
        node.decline(name == "swiglu" ? "a SwiGLU that isn't interleaved" : "the activation " + quote(name));
    const Term gate = x.sliced(-1, 0, openEnd, 2).clipped(-HUGE_VAL, limit).unary(Function::Swish, alpha);
    return gate * (x.sliced(-1, 1, openEnd, 2).clipped(-limit, limit) + beta);
}

/// The weights are stored as E×outputs×inputs, though older files give their shape as E×inputs×outputs.
Term expertLayer(const Term& x, const Term& weights, const Term& bias)
{
    requireAxes(weights, 3, "experts_weights");
    const Term stored = weights.reshaped({0, -1, fixedExtent(x, -1, "input")});
    return x.then(ops::MatMul{false, true}, {stored, bias ? bias.unsqueezed({1}) : bias});
}

} // namespace

Term lowerMixtureOfExperts(NodeLowering& node)
{
    if (node.flag("use_sparse_mixer") || node.hasInput(6))
        node.decline(node.hasInput(6) ? "a third layer" : "the sparse mixer");
    const Term x = node.term(0);
    const Term hidden = expertLayer(x.merged(0, std::ssize(x.shape()) - 1), node.term(2), node.term(3));
    const Term results = expertLayer(expertActivation(node, hidden), node.term(4), node.term(5)).widened();
    const Term shares = expertShares(node);
    // An expert that isn't chosen must not pass on an overflow.
    const Term weighted = shares.binary(ops::Binary::Function::Equal, 0).choose(0, results * shares);
    return weighted.reduced(ops::Reduce::Function::Sum, {0}, false).withShape({x.extents()}).cast(x.type());
}

} // namespace axiscope::onnx_format
