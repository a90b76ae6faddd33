#include "core/composites/recurrent.h"
#include "core/formats/chainer/lowering.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"

namespace axiscope::chainer_format {
namespace {

using Unary = ops::Unary::Function;
using Reduce = ops::Reduce::Function;

Term lowerMatMul(NodeLowering& node, const Term& a)
{
    if (holds(node, "transc"))
        node.decline("a transposed result");
    return a.then(ops::MatMul{holds(node, "transa"), holds(node, "transb")}, {node.input(1)});
}

Term lowerBilinear(NodeLowering& node, const Term& x, const Term& y, const Term& weights)
{
    const Term left = x.merged(1, std::ssize(x.shape()));
    const Term right = y.merged(1, std::ssize(y.shape()));
    const Term product = left.then(ops::Einsum{"nj,nk,jkl->nl"}, {right, weights});
    if (!node.hasInput(3))
        return product;
    return product + left.then(ops::MatMul(), {node.input(3)}) +
           right.then(ops::MatMul(), {node.input(4), node.input(5)});
}

Term lowerEmbedding(NodeLowering& node, const Term& ids, const Term& table)
{
    if (node.attribute("ignore_label") == nullptr)
        return table.gathered(0, ids);
    const Term ignored = ids.binary(ops::Binary::Function::Equal, numberOf(node, "ignore_label"));
    return ignored.unsqueezed({-1}).choose(0, table.gathered(0, ignored.choose(0, ids)));
}

/// Without stored statistics, those of the batch are used, as in training.
Term lowerBatchNormalization(NodeLowering& node, const Term& x)
{
    const auto averaged = node.required<Dims>("axis");
    const double epsilon = numberOf(node, "eps");
    Dims kept = sequence(0, x.rank());
    for (const size_t axis : axisPositions(averaged, x.rank()))
        std::erase(kept, axis);
    if (kept.size() == 1 && node.hasInput(4))
        return x.then(ops::BatchNorm{kept[0], epsilon}, {node.input(1), node.input(2), node.input(3), node.input(4)});
    const auto parameter = [&](size_t index) { return node.term(index).unsqueezed(averaged); };
    const Term centred = x - (node.hasInput(4) ? parameter(3) : x.reduced(Reduce::Mean, averaged));
    const Term variance = node.hasInput(4) ? parameter(4) : squared(centred).reduced(Reduce::Mean, averaged);
    return centred / (variance + epsilon).unary(Unary::Sqrt) * parameter(1) + parameter(2);
}

Term lowerLocalResponse(NodeLowering& node, const Term& x)
{
    const int64_t size = node.required<int64_t>("n") / 2 * 2 + 1;
    node.explain("Chainer's alpha scales the sum of squares, not their mean");
    const ops::LocalResponseNorm op{size, numberOf(node, "alpha") * static_cast<double>(size), numberOf(node, "beta"),
                                    numberOf(node, "k")};
    return x.withRank(4).then(op).squeezed(sequence(x.rank(), 4));
}

/// The four gates of each unit lie side by side. Sequences that have ended keep their memory.
void lowerLstm(NodeLowering& node)
{
    const Term memory = node.term(0);
    const Term x = node.term(1);
    if (x.rank() < 2 || memory.rank() != x.rank())
        fail("The memory and the gates must have the same axes, and at least two.");
    const auto gate = [&](int64_t index) { return x.sliced(1, index, openEnd, 4); };
    const auto activate = [](size_t role, const Term& sum) {
        return sum.unary(role == 0 ? Unary::Sigmoid : Unary::Tanh);
    };
    const int64_t running = x.dims()[0];
    const bool allRun = running == memory.dims()[0];
    const auto [hidden, next] =
        composites::lstmStep({.input = gate(1), .output = gate(3), .forget = gate(2), .candidate = gate(0)},
                             allRun ? memory : memory.sliced(0, 0, running), activate);
    (allRun ? next : concatenated({next, memory.sliced(0, running, openEnd)}, 0)).give(0);
    hidden.give(1);
}

} // namespace

void addLayerLowerings(LoweringTable& table)
{
    table.rename("LinearFunction", ops::MatMul{false, true});
    table.add("MatMul", lowerMatMul);
    table.add("BatchMatMul", [](NodeLowering& node, const Term& a) {
        return a.withRank(3).then(ops::MatMul{holds(node, "transa"), holds(node, "transb")},
                                  {node.term(1).withRank(3)});
    });
    table.add("TensorDot", [](NodeLowering& node) {
        node.become(ops::Tensordot{node.required<Dims>("a_axes"), node.required<Dims>("b_axes")});
    });
    table.add("EinSum", [](NodeLowering& node) {
        std::string equation = node.required<std::string>("in_subs") + "->" + node.required<std::string>("out_sub");
        for (size_t at = equation.find('@'); at != std::string::npos; at = equation.find('@'))
            equation.replace(at, 1, "...");
        node.become(ops::Einsum{equation});
    });
    table.add("BilinearFunction", lowerBilinear);
    table.add("EmbedIDFunction", lowerEmbedding);
    table.add("BatchNormalization FixedBatchNormalization", lowerBatchNormalization);
    table.add("LocalResponseNormalization", lowerLocalResponse);
    table.add("LayerNormalization",
              [](NodeLowering& node) { node.become(ops::LayerNorm{true, 1, numberOf(node, "eps")}); });
    table.add("GroupNormalization", [](NodeLowering& node) {
        node.become(ops::GroupNorm{node.required<int64_t>("groups"), numberOf(node, "eps")});
    });
    table.add("LSTM", lowerLstm);
}

} // namespace axiscope::chainer_format
