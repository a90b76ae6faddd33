#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/spellings.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/ops/recurrent.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::onnx_format {
namespace {

using enum ops::Binary::Function;
using Reduction = ops::Reduce::Function;

constexpr float usualEpsilon = 1e-5F;

/// Normalizes by the batch's own statistics, and moves the running ones towards them.
void lowerTrainingBatchNorm(NodeLowering& node)
{
    const Term x = node.term(0).widened();
    const Terms statistics = momentsOf(x, axesBut(x, 1));
    node.explain("in training, it uses the statistics of the batch");
    const Term scale = node.term(1).widened();
    x.then(ops::BatchNorm{1, node.real("epsilon", usualEpsilon)},
           {scale, node.term(2).widened(), statistics[0], statistics[1]})
        .cast(node.type(0))
        .give();
    const double momentum = node.real("momentum", 0.9F);
    for (size_t i = 0; i + 1 < std::min<size_t>(node.outputCount(), 3); ++i) {
        const Term running = node.term(3 + i).widened() * momentum;
        (running + statistics[i].cast(running.type()) * (1 - momentum)).cast(node.type(3 + i)).give(i + 1);
    }
    // Before opset 14, two more outputs hold the batch's statistics, for computing gradients.
    if (node.outputCount() > 4 && node.graph().isUsed(node.node().output(4)))
        node.decline("the output saved_var, which some runtimes fill with the inverse deviation");
    for (size_t i = 3; i < std::min<size_t>(node.outputCount(), 5); ++i)
        statistics[i - 3].cast(node.type(0)).give(i);
}

void lowerBatchNorm(NodeLowering& node)
{
    if (node.flag("training_mode") || (node.opset() < 14 && node.outputCount() > 1))
        return lowerTrainingBatchNorm(node);
    if (!node.flag("spatial", true) && node.rank(1) > 1)
        node.decline("statistics for each position");
    node.become(ops::BatchNorm{node.info(node.input(0)).rank() == 1 ? 0 : 1, node.real("epsilon", usualEpsilon)});
}

Term lowerLpNorm(NodeLowering& node)
{
    const int64_t p = node.integer("p", 2);
    if (p != 1 && p != 2)
        fail("The attribute \"p\" must be 1 or 2, but is {}.", p);
    const Term x = node.term(0).widened();
    const Term norm = x.reduced(p == 1 ? Reduction::L1 : Reduction::L2, {node.integer("axis", -1)});
    node.explain("where the norm is zero, so is the result");
    return (x / norm.binary(Equal, 0).choose(1, norm)).cast(node.type(0));
}

Term lowerMeanVarianceNorm(NodeLowering& node)
{
    const Term x = node.term(0).widened();
    const Dims axes = node.attribute("axes", Dims{0, 2, 3});
    const auto mean = [&](const Term& values) { return values.then(ops::Reduce{Reduction::Mean}, {axes}); };
    const Term centred = x - mean(x);
    return (centred / (mean(squared(centred)).unary(ops::Unary::Function::Sqrt) + 1e-9)).cast(node.type(0));
}

/// ONNX lists alphas and betas only for the activations that take one.
void readActivations(NodeLowering& node, ops::Recurrent& op)
{
    const auto alphas = node.attribute("activation_alpha", std::vector<double>());
    const auto betas = node.attribute("activation_beta", std::vector<double>());
    auto alpha = alphas.begin();
    auto beta = betas.begin();
    for (const std::string& name : node.attribute("activations", std::vector<std::string>())) {
        const auto* spelling = std::ranges::find(unarySpellings, lowercase(name),
                                                 [](const UnarySpelling& known) { return lowercase(known.type); });
        if (spelling == unarySpellings.end())
            node.decline("the activation " + quote(name));
        const ops::Unary& unary = spelling->op;
        op.activations.emplace_back(unary.signature().name);
        op.alphas.push_back(unary.function >= ops::Unary::Function::LeakyRelu && alpha != alphas.end() ? *alpha++
                                                                                                       : unary.alpha);
        op.betas.push_back(unary.function >= ops::Unary::Function::Selu && beta != betas.end() ? *beta++ : unary.beta);
    }
}

} // namespace

ops::Recurrent recurrentOf(NodeLowering& node, ops::Recurrent::Cell cell)
{
    ops::Recurrent op{cell,
                      node.choice("direction", ops::Recurrent::Direction::Forward, ops::Recurrent::directionNames),
                      node.flag("layout")};
    op.clip = node.real("clip", 0);
    op.coupled = cell == ops::Recurrent::Cell::Lstm && node.flag("input_forget");
    op.resetAfter = cell == ops::Recurrent::Cell::Gru && node.flag("linear_before_reset");
    readActivations(node, op);
    return op;
}

int64_t positiveCount(NodeLowering& node, std::string_view name, std::optional<int64_t> usual)
{
    const int64_t count = usual ? node.integer(name, *usual) : node.required<int64_t>(name);
    if (count < 1 || count > INT32_MAX)
        fail("The attribute \"{}\" must be a positive count, but is {}.", name, count);
    return count;
}

Term gemmOf(NodeLowering& node)
{
    for (const size_t index : {0, 1}) {
        if (node.info(node.input(index)).rank().value_or(2) != 2)
            fail("Input {} must be a matrix, but its shape is {}.", index,
                 toString(*node.info(node.input(index)).shape));
    }
    node.attribute("broadcast");
    const ops::MatMul op{node.flag("transA"), node.flag("transB")};
    const double alpha = node.real("alpha", 1);
    const double beta = node.real("beta", 1);
    const bool hasBias = node.hasInput(2) && beta != 0;
    if (alpha == 1 && (beta == 1 || !hasBias))
        return node.term(0).then(op, {node.term(1), hasBias ? node.term(2) : Term()});
    // Alpha and beta are reals even where the matrices are not.
    const bool needsReals = !isFloat(node.type(0)) && (alpha != std::floor(alpha) || beta != std::floor(beta));
    const auto operand = [&](size_t index) {
        return needsReals ? node.term(index).cast(ElementType::Float64) : node.term(index).widened();
    };
    const Term bias = hasBias ? operand(2) * beta : Term();
    const Term a = operand(0);
    const Term product = a.then(op, {operand(1), alpha == 1 ? bias : Term()}) * alpha;
    return (hasBias && alpha != 1 ? product + bias : product).cast(node.type(0));
}

void addLayerLowerings(LoweringTable& table)
{
    table.rename("MatMul", ops::MatMul());
    table.add("Gemm", gemmOf);
    table.add("Einsum", [](NodeLowering& node) { node.become(ops::Einsum{node.required<std::string>("equation")}); });
    table.add("BatchNormalization", lowerBatchNorm);
    for (const bool centred : {true, false}) {
        table.add(centred ? "LayerNormalization" : "RMSNormalization", [centred](NodeLowering& node) {
            node.become(ops::LayerNorm{centred, node.integer("axis", -1), node.real("epsilon", usualEpsilon)});
        });
    }
    table.add("InstanceNormalization",
              [](NodeLowering& node) { node.become(ops::GroupNorm{0, node.real("epsilon", usualEpsilon)}); });
    table.add("GroupNormalization", [](NodeLowering& node) {
        node.become(ops::GroupNorm{node.required<int64_t>("num_groups"), node.real("epsilon", usualEpsilon)});
    });
    table.add("LRN", [](NodeLowering& node) {
        node.become(ops::LocalResponseNorm{node.required<int64_t>("size"), node.real("alpha", 1e-4F),
                                           node.real("beta", 0.75), node.real("bias", 1)});
    });
    table.add("LpNormalization", lowerLpNorm);
    table.add("MeanVarianceNormalization", lowerMeanVarianceNorm);
    for (size_t i = 0; i < recurrentSpellings.size(); ++i)
        table.add(recurrentSpellings[i],
                  [i](NodeLowering& node) { node.become(recurrentOf(node, static_cast<ops::Recurrent::Cell>(i))); });
}

} // namespace axiscope::onnx_format
