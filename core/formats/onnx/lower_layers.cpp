#include "core/formats/onnx/lowering.h"
#include "core/formats/onnx/spellings.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"
#include "core/ops/normalization.h"
#include "core/ops/recurrent.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope::onnx_format {
namespace {

using ops::Binary;
using enum Binary::Function;

constexpr float usualEpsilon = 1e-5F;

void lowerGemm(NodeLowering& node)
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
    VariableId bias = beta == 0 ? VariableId::None : node.input(2);
    if (bias != VariableId::None && beta != 1)
        bias = node.add(Binary{Mul}, {bias, node.scalarLike(2, beta)});
    if (alpha == 1)
        return node.become(op, {node.input(0), node.input(1), bias});
    const VariableId scaled =
        node.add(Binary{Mul}, {node.add(op, {node.input(0), node.input(1)}), node.scalarLike(0, alpha)});
    node.setOutput(0, bias == VariableId::None ? scaled : node.add(Binary{Add}, {scaled, bias}));
}

void lowerMatMulInteger(NodeLowering& node)
{
    VariableIds factors;
    for (const size_t index : {0, 1}) {
        factors.push_back(node.add(ops::Cast{ElementType::Int32}, {node.input(index)}));
        if (!node.hasInput(index + 2))
            continue;
        VariableId zero = node.add(ops::Cast{ElementType::Int32}, {node.input(index + 2)});
        if (index == 0 && node.rank(2) == 1 && node.rank(0) > 1) // One for each row.
            zero = node.add(ops::Unsqueeze(), {zero, node.list({1})});
        factors.back() = node.add(Binary{Sub}, {factors.back(), zero});
    }
    node.become(ops::MatMul(), factors);
}

/// Normalizes by the batch's own statistics, and moves the running ones towards them.
void lowerTrainingBatchNorm(NodeLowering& node)
{
    Dims others = sequence(0, node.rank(0));
    std::erase(others, 1);
    const VariableId axes = node.list(others);
    const auto meanOf = [&](VariableId value, bool keepAxes) {
        return node.add(ops::Reduce{ops::Reduce::Function::Mean, keepAxes}, {value, axes});
    };
    const VariableId centred = node.add(Binary{Sub}, {node.input(0), meanOf(node.input(0), true)});
    const std::array statistics{meanOf(node.input(0), false), meanOf(node.add(Binary{Mul}, {centred, centred}), false)};
    node.explain("in training, it uses the statistics of the batch");
    node.setOutput(0, node.add(ops::BatchNorm{1, node.real("epsilon", usualEpsilon)},
                               {node.input(0), node.input(1), node.input(2), statistics[0], statistics[1]}));
    const double momentum = node.real("momentum", 0.9F);
    for (size_t i = 0; i + 1 < std::min<size_t>(node.outputCount(), 3); ++i) {
        const VariableId current = node.add(ops::Cast{node.type(3 + i)}, {statistics[i]});
        node.setOutput(
            i + 1, node.add(Binary{Add}, {node.add(Binary{Mul}, {node.input(3 + i), node.scalarLike(3 + i, momentum)}),
                                          node.add(Binary{Mul}, {current, node.scalarLike(3 + i, 1 - momentum)})}));
    }
}

void lowerBatchNorm(NodeLowering& node)
{
    if (node.flag("training_mode") || (node.opset() < 14 && node.outputCount() > 1))
        return lowerTrainingBatchNorm(node);
    if (!node.flag("spatial", true) && node.rank(1) > 1)
        node.decline("statistics for each position");
    node.become(ops::BatchNorm{node.info(node.input(0)).rank() == 1 ? 0 : 1, node.real("epsilon", usualEpsilon)});
}

void lowerLpNorm(NodeLowering& node)
{
    const int64_t p = node.integer("p", 2);
    if (p != 1 && p != 2)
        fail("The attribute \"p\" must be 1 or 2, but is {}.", p);
    const VariableId norm = node.add(ops::Reduce{p == 1 ? ops::Reduce::Function::L1 : ops::Reduce::Function::L2},
                                     {node.input(0), node.list({node.integer("axis", -1)})});
    node.explain("where the norm is zero, so is the result");
    const VariableId isZero = node.add(Binary{Equal}, {norm, node.scalarLike(0, 0)});
    node.become(Binary{Div}, {node.input(0), node.add(ops::Select(), {isZero, node.scalarLike(0, 1), norm})});
}

void lowerMeanVarianceNorm(NodeLowering& node)
{
    const ops::Reduce mean{ops::Reduce::Function::Mean};
    const VariableId axes = node.list(node.attribute("axes", Dims{0, 2, 3}));
    const VariableId centred = node.add(Binary{Sub}, {node.input(0), node.add(mean, {node.input(0), axes})});
    const VariableId variance = node.add(mean, {node.add(Binary{Mul}, {centred, centred}), axes});
    const VariableId deviation = node.add(ops::Unary{ops::Unary::Function::Sqrt}, {variance});
    node.become(Binary{Div}, {centred, node.add(Binary{Add}, {deviation, node.scalarLike(0, 1e-9)})});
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

void lowerRecurrent(NodeLowering& node, ops::Recurrent::Cell cell)
{
    ops::Recurrent op{cell,
                      node.choice("direction", ops::Recurrent::Direction::Forward, ops::Recurrent::directionNames),
                      node.flag("layout")};
    op.clip = node.real("clip", 0);
    op.coupled = cell == ops::Recurrent::Cell::Lstm && node.flag("input_forget");
    op.resetAfter = cell == ops::Recurrent::Cell::Gru && node.flag("linear_before_reset");
    readActivations(node, op);
    node.become(op);
}

} // namespace

void addLayerLowerings(LoweringTable& table)
{
    table.rename("MatMul", ops::MatMul());
    table.add("MatMulInteger", lowerMatMulInteger);
    table.add("Gemm", lowerGemm);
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
        table.add(std::string(recurrentSpellings[i]),
                  [i](NodeLowering& node) { lowerRecurrent(node, static_cast<ops::Recurrent::Cell>(i)); });
}

} // namespace axiscope::onnx_format
