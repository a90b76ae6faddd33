#include "core/formats/onnx/lower/lowering.h"
#include "core/ops/gather.h"

namespace axiscope::onnx_format {
namespace {

/// `logarithms` has the classes on its second axis, and the node's labels have its other axes.
Term labelLoss(NodeLowering& node, const Term& logarithms)
{
    using enum ops::Binary::Function;
    static constexpr auto reductions = std::to_array<std::string_view>({"none", "sum", "mean"});
    const std::string_view reduction = reductions[node.choice("reduction", size_t{2}, reductions)];
    if (!node.hasInput(1) || logarithms.rank() != node.rank(1) + 1 || node.rank(1) == 0)
        fail("It needs scores with a batch and classes, and labels with all their axes but the classes.");
    Term labels = node.term(1).cast(ElementType::Int64);
    Term isIgnored;
    if (node.attribute("ignore_index") != nullptr) {
        isIgnored = labels.binary(Equal, labels.list({node.integer("ignore_index", 0)}));
        labels = isIgnored.choose(0, labels);
    }
    const auto counted = [&](const Term& values) { return isIgnored ? isIgnored.choose(0, values) : values; };
    const auto total = [](const Term& values) { return values.then(ops::Reduce{ops::Reduce::Function::Sum, false}); };
    const Term weights = node.hasInput(2) ? node.term(2).widened().gathered(0, labels) : Term();
    const Term picked = logarithms.then(ops::GatherElements{1}, {labels.unsqueezed({1})})
                            .squeezed({1})
                            .unary(ops::Unary::Function::Neg);
    const Term losses = counted(weights ? picked * weights : picked);
    if (reduction != "mean")
        return (reduction == "sum" ? total(losses) : losses).cast(node.type(0));
    const Term divisor =
        weights || isIgnored ? total(counted(weights ? weights : picked.like(1))) : elementCountOf(labels);
    return (total(losses) / divisor.cast(losses.type())).cast(node.type(0));
}

} // namespace

void addLossLowerings(LoweringTable& table)
{
    table.add("NegativeLogLikelihoodLoss",
              [](NodeLowering& node, const Term& x) { return labelLoss(node, x.widened()); });
    table.add("SoftmaxCrossEntropyLoss", [](NodeLowering& node, const Term& scores) {
        const Term logarithms = scores.widened().then(ops::Softmax{true, 1});
        labelLoss(node, logarithms).give();
        if (node.outputCount() > 1)
            logarithms.cast(node.type(0)).give(1);
    });
}

} // namespace axiscope::onnx_format
