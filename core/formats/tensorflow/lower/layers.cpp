#include "core/formats/tensorflow/lower/lowering.h"
#include "core/ops/gather.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"

namespace axiscope::tensorflow_format {
namespace {

Term lowerBias(NodeLowering& node, const Term& x, const Term& bias)
{
    const bool first = dataOrder(node, 2).position("C") == 1;
    requireRank(node, 1, 1, "bias");
    if (const MaybeShape& data = x.info().shape)
        unify((*data)[axisPosition(first ? 1 : -1, data->size())], bias.info().count(),
              "The input's channels and the bias");
    return x + (first && x.rank() > 2 ? bias.withRank(x.rank() - 1) : bias);
}

/// Keras 2 spells layer normalization this way, too.
Term normalizedByOwnStatistics(NodeLowering& node, size_t channels, double epsilon)
{
    const Term x = node.term(0).cast(node.type(1));
    const Dims others = axesBut(x, static_cast<int64_t>(channels));
    const auto perChannel = [&](size_t input) { return node.term(input).withRank(x.rank() - channels); };
    const Term centred = x - x.reduced(ops::Reduce::Function::Mean, others);
    const Term variance = squared(centred).reduced(ops::Reduce::Function::Mean, others);
    const Term unit = centred / (variance + epsilon).unary(ops::Unary::Function::Sqrt);
    node.explain("with is_training, it uses the statistics of its input");
    return (unit * perChannel(1) + perChannel(2)).cast(node.type(0));
}

void lowerFusedBatchNorm(NodeLowering& node)
{
    const Order order = dataOrder(node, node.attribute("data_format", std::string()).size() == 5 ? 3 : 2);
    requireRank(node, 0, order.size(), "input");
    const double epsilon = node.real("epsilon", 1e-4);
    if (node.flag("is_training", true))
        return normalizedByOwnStatistics(node, order.position("C"), epsilon).give();
    node.setOutput(0, node.add(ops::BatchNorm{static_cast<int64_t>(order.position("C")), epsilon}, node.inputs()));
    // Its other outputs repeat the mean and the variance.
    for (size_t i = 1; i < std::min<size_t>(node.outputCount(), 5); ++i)
        node.term(i % 2 == 1 ? 3 : 4).give(i);
}

Term lowerGlobalBatchNorm(NodeLowering& node, const Term& x, const Term& mean, const Term& variance, const Term& bias)
{
    requireRank(node, 0, 4, "input");
    const bool scales = node.required<int64_t>("scale_after_normalization") != 0;
    const Term scale = scales ? node.term(4) : expandedLike(x.like(1), mean);
    return x.then(ops::BatchNorm{3, node.required<double>("variance_epsilon")}, {scale, bias, mean, variance});
}

Term lowerLocalResponseNorm(NodeLowering& node, const Term& x)
{
    requireRank(node, 0, 4, "input");
    const int64_t size = 2 * node.integer("depth_radius", 5) + 1;
    const ops::LocalResponseNorm op{size, node.real("alpha", 1) * static_cast<double>(size), node.real("beta", 0.5),
                                    node.real("bias", 1)};
    node.explain("its alpha scales a sum, not a mean");
    return x.transposed({0, 3, 1, 2}).then(op).transposed({0, 2, 3, 1});
}

/// The loss that most graphs for training end with. Its second output is the gradient.
void lowerCrossEntropy(NodeLowering& node, const Term& logits, const Term& labels)
{
    using enum ops::Binary::Function;
    node.attribute("Tlabels");
    requireRank(node, 0, 2, "logits");
    const Term surprise = logits.then(ops::Softmax{true}).unary(ops::Unary::Function::Neg);
    Term shares = labels;
    if (node.source().type.starts_with("Sparse")) {
        const Term classes = labels.cast(ElementType::Int64).unsqueezed({1});
        surprise.then(ops::GatherElements{1}, {classes}).squeezed({1}).give();
        shares = classes.binary(Equal, positionsAlong(logits, 1)).cast(logits.type());
    } else {
        (surprise * shares).reduced(ops::Reduce::Function::Sum, {1}, false).give();
    }
    if (node.outputCount() > 1)
        (logits.then(ops::Softmax{false}) - shares).give(1);
}

} // namespace

void addLayerLowerings(LoweringTable& table)
{
    table.add("MatMul", 2, [](NodeLowering& node) {
        requireRank(node, 0, 2, "first matrix");
        requireRank(node, 1, 2, "second matrix");
        node.become(ops::MatMul{node.flag("transpose_a"), node.flag("transpose_b")});
    });
    table.add("BatchMatMul BatchMatMulV2 BatchMatMulV3", 2, [](NodeLowering& node) {
        const ElementType type =
            node.attribute("Tout") == nullptr ? ElementType::Unknown : typeAttribute(node, "Tout", {});
        const auto operand = [&](size_t i) {
            if (node.info(node.input(i)).rank().value_or(2) < 2)
                fail("Its inputs must have at least two axes.");
            return type == ElementType::Unknown ? node.term(i) : node.term(i).cast(type);
        };
        return operand(0).then(ops::MatMul{node.flag("adj_x"), node.flag("adj_y")}, {operand(1)});
    });
    table.add("Einsum", anyCount,
              [](NodeLowering& node) { node.become(ops::Einsum{node.required<std::string>("equation")}); });
    table.add("BiasAdd BiasAddV1", 2, lowerBias);
    table.rename("Softmax", ops::Softmax{false}, 1);
    table.rename("LogSoftmax", ops::Softmax{true}, 1);
    table.add("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", 2, lowerCrossEntropy);
    table.add("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", 5, lowerFusedBatchNorm);
    table.add("BatchNormWithGlobalNormalization", 5, lowerGlobalBatchNorm);
    table.add("LRN", 1, lowerLocalResponseNorm);
}

} // namespace axiscope::tensorflow_format
