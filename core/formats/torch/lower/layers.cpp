#include "core/composites/attention.h"
#include "core/formats/torch/lower/call.h"
#include "core/ops/matmul.h"

// Products of matrices, and attention.
namespace axiscope::torch_format {
namespace {

/// An input by its position, in the result's type.
Term factorAt(AtenCall& call, size_t index)
{
    if (!call.node.hasInput(index))
        call.node.decline("these arguments");
    return call.typed(call.node.source().inputs[index].role);
}

Term lowerProduct(AtenCall& call)
{
    const Term a = factorAt(call, 0);
    return a.then(ops::MatMul(), {factorAt(call, 1)});
}

Term lowerLinear(AtenCall& call)
{
    const Term x = factorAt(call, 0);
    const Term weights = factorAt(call, 1);
    return x.then(ops::MatMul{false, weights.rank() == 2}, {weights, call.typed("bias")});
}

/// With a beta of 0, not even a NaN in the first input counts.
Term lowerAddedProduct(AtenCall& call)
{
    const double alpha = call.real("alpha", 1);
    // Whether an infinity or a NaN in the product then counts depends on the type and the size.
    if (alpha == 0)
        call.node.decline("alpha=0, on which PyTorch's kernels disagree");
    const double beta = call.real("beta", 1);
    const Term given = factorAt(call, 0);
    const Term bias = beta == 0 ? Term() : given * beta;
    const Term a = factorAt(call, 1);
    const Term product = a.then(ops::MatMul(), {factorAt(call, 2), alpha == 1 ? bias : Term()}) * alpha;
    return bias && alpha != 1 ? product + bias : product;
}

Term lowerEinsum(AtenCall& call)
{
    call.ignore({"path"});
    std::string equation = call.node.attribute("equation", std::string());
    std::erase(equation, ' ');
    std::vector<Operand> operands;
    for (const Term& operand : call.tensors("tensors"))
        operands.emplace_back(operand.cast(call.type()));
    return outputsOf(call.node, ops::Einsum{equation}, operands, 1)[0];
}

/// The rows are sorted by group, and "offs" says where each group ends. All groups' products are computed.
Term lowerGroupedProduct(AtenCall& call)
{
    using enum ops::Binary::Function;
    const Term x = factorAt(call, 0);
    const Term weights = factorAt(call, 1);
    if (x.rank() != 2 || weights.rank() != 3)
        call.node.decline("other operands than a matrix and a stack of them");
    const Term ends = call.tensor("offs").cast(ElementType::Int64).withRank(2);
    const Term groups =
        ends.binary(LessEqual, positionsAlong(x, 0)).cast(ElementType::Int64).reduced(ops::Reduce::Function::Sum, {0});
    const Term isOwn = positionsAlong(weights, 0).withRank(2).binary(Equal, groups).withRank(3);
    return isOwn.choose(x.then(ops::MatMul(), {weights}), 0).reduced(ops::Reduce::Function::Sum, {0}, false);
}

Term lowerAttention(AtenCall& call)
{
    if (call.real("dropout_p", 0) != 0)
        call.node.decline("dropout, as a model has it that was exported without eval()");
    const Term query = call.tensor("query").cast(call.type());
    const Term key = call.tensor("key").cast(call.type());
    const Term value = call.tensor("value").cast(call.type());
    composites::Attention op;
    op.scale = call.real("scale", 0);
    op.causal = call.flag("is_causal");
    const auto headsOf = [](const Term& x) { return x.shape()[axisPosition(-3, x.rank())]; };
    const bool isKernel = call.node.source().type.starts_with('_');
    if (call.flag("enable_gqa", isKernel) && !headsOf(query).isSameAs(headsOf(key))) {
        const Extent groups = floorDiv(headsOf(query), maximum(headsOf(key), 1));
        if (!groups.isNumber() || !headsOf(key).isSameAs(headsOf(value)))
            call.node.decline("such numbers of heads");
        op.groups = groups.number();
    }
    // A scale of 0 would stand for the usual one.
    const Term scaled = call.has("scale") && op.scale == 0 ? query * 0 : query;
    return scaled.then(op, {key, value, call.optional("attn_mask")});
}

} // namespace

void addLayerRules(Rules& rules)
{
    rules.add("matmul mm bmm mv dot vdot linalg_matmul", lowerProduct);
    rules.add("linear", lowerLinear);
    rules.add("addmm! addmv! baddbmm!", lowerAddedProduct);
    rules.add("outer ger", [](AtenCall& call) {
        const Term column = factorAt(call, 0).withRank(2);
        return column * factorAt(call, 1);
    });
    rules.add("_grouped_mm transformers.grouped_mm_fallback", lowerGroupedProduct);
    rules.add("einsum", lowerEinsum);
    rules.add("tensordot", [](AtenCall& call) {
        const Term a = factorAt(call, 0);
        return a.then(ops::Tensordot{call.integers("dims_self"), call.integers("dims_other")}, {factorAt(call, 1)});
    });
    rules.add("bilinear", [](AtenCall& call) {
        const Term first = factorAt(call, 0);
        const Term sums = first.then(ops::Einsum{"...i,oij,...j->...o"}, {factorAt(call, 2), factorAt(call, 1)});
        return call.has("bias") ? sums + call.typed("bias") : sums;
    });
    rules.add("scaled_dot_product_attention _scaled_dot_product_flash_attention_for_cpu", lowerAttention);
}

} // namespace axiscope::torch_format
