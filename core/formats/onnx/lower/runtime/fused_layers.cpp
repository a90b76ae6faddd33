#include "core/formats/onnx/lower/runtime/parts.h"
#include "core/formats/onnx/lower/windows.h"
#include "core/formats/onnx/spellings.h"
#include "core/ops/matmul.h"
#include "core/support/text.h"

namespace axiscope::onnx_format {
namespace {

using Activation = ops::Unary::Function;

/// With ONNX's defaults for its parameters.
const UnarySpelling& activationNamed(NodeLowering& node, const std::string& name)
{
    const auto* found = std::ranges::find(unarySpellings, name, &UnarySpelling::type);
    if (found == unarySpellings.end())
        node.decline("the activation " + quote(name));
    return *found;
}

/// A convolution lists its activation's parameters in one attribute.
Term withListedActivation(NodeLowering& node, const Term& x)
{
    const std::string name = node.attribute("activation", std::string());
    auto parameters = node.attribute("activation_params", std::vector<double>());
    if (name.empty())
        return x;
    const auto take = [&](size_t count) {
        if (count > 0 && parameters.size() != count)
            fail("{} takes {}, but \"activation_params\" has {}.", name, counted(count, "number"), parameters.size());
        parameters.resize(count);
        parameters.resize(2);
    };
    if (name == "Clip") {
        take(2);
        return x.clipped(parameters[0], parameters[1]);
    }
    const ops::Unary& op = activationNamed(node, name).op;
    take(Operator(op).attributes().size());
    return x.unary(op.function, parameters[0], parameters[1]);
}

/// A matrix product has each attribute of its activation, with a prefix.
Term withPrefixedActivation(NodeLowering& node, const Term& x)
{
    const std::string name = node.attribute("activation", std::string());
    if (name.empty())
        return x;
    if (name == "Softmax")
        return x.then(ops::Softmax{false, node.integer("activation_axis", -1)});
    if (name == "ParametricSoftplus") {
        const Term inner = x.widened() * node.required<double>("activation_beta");
        return (inner.unary(Activation::Softplus) * node.required<double>("activation_alpha")).cast(x.type());
    }
    const UnarySpelling& spelling = activationNamed(node, name);
    return x.unary(spelling.op.function, node.real("activation_alpha", spelling.op.alpha),
                   node.real("activation_" + std::string(spelling.betaName), spelling.op.beta));
}

Term fusedConvolution(NodeLowering& node, bool channelsLast, bool filterChannelsLast = false)
{
    const Term x = node.term(0);
    const Term filter = node.term(1);
    const Term y = x.then(convolutionOf(node, x, filter, channelsLast, filterChannelsLast), {filter, node.term(2)});
    return withListedActivation(node, plusOptional(y, node.term(3)));
}

Term fusedMatMul(NodeLowering& node)
{
    const double alpha = node.real("alpha", 1);
    const auto operand = [&](size_t index, std::string_view batchFlag) {
        const Term x = alpha == 1 ? node.term(index) : node.term(index).widened();
        if (!node.flag(batchFlag))
            return x;
        if (x.rank() < 3)
            fail("With \"{}\", input {} must have at least three axes.", batchFlag, index);
        // The first axis goes behind the batch's axes.
        return withAxisMoved(x, 0, -2);
    };
    const auto isTransposed = [&](size_t index, std::string_view flag) {
        return node.flag(flag) && node.rank(index) > 1;
    };
    const ops::MatMul op{isTransposed(0, "transA"), isTransposed(1, "transB")};
    const Term a = operand(0, "transBatchA");
    return (a.then(op, {operand(1, "transBatchB")}) * alpha).cast(node.type(0));
}

/// The first input plus the second, if there is one.
Term biasedInput(NodeLowering& node)
{
    return node.hasInput(1) ? plusOptional(node.term(0).widened(), node.term(1)) : node.term(0);
}

Term lowerBiasSplitGelu(NodeLowering& node)
{
    const Term x = biasedInput(node);
    const int64_t channels = fixedExtent(node.term(1), -1, "bias");
    if (channels % 2 != 0)
        fail("{} channels can't be split in halves.", channels);
    const Term value = x.sliced(-1, 0, channels / 2);
    return (value * x.sliced(-1, channels / 2, channels).unary(Activation::Gelu)).cast(node.type(0));
}

void lowerBiasDropout(NodeLowering& node)
{
    if (mayDrop(node, 3))
        node.decline("training switched on");
    giveUndropped(node, plusOptional(biasedInput(node), node.term(2)).cast(node.type(0)), ElementType::Bool);
}

void addActivationLowerings(LoweringTable& table)
{
    const auto gelu = [](Activation function) {
        return [function](NodeLowering& node) { return biasedInput(node).unary(function).cast(node.type(0)); };
    };
    addContributed(table, "Gelu", {0}, gelu(Activation::Gelu));
    addContributed(table, "BiasGelu", {0, 1}, gelu(Activation::Gelu));
    addContributed(table, "FastGelu", {0}, gelu(Activation::GeluTanh));
    addContributed(table, "QuickGelu", {0}, [](NodeLowering& node) {
        return node.term(0).unary(Activation::Swish, node.real("alpha", 1.702F));
    });
    addContributed(table, "BiasSplitGelu", {0, 1}, lowerBiasSplitGelu);
    addContributed(table, "BiasAdd", {0, 1, 2},
                   [](NodeLowering& node) { return plusOptional(biasedInput(node), node.term(2)).cast(node.type(0)); });
    addContributed(table, "BiasDropout", {0, 1}, lowerBiasDropout);
    addContributed(table, "BiasSoftmax", {0, 1}, [](NodeLowering& node) {
        // The shapes say how the bias is broadcast, and the axes are those of Softmax in opset 11.
        node.ignore({"is_inner_broadcast"});
        return softmaxIn(11, node, biasedInput(node), false).cast(node.type(0));
    });
}

} // namespace

void addFusedLayerLowerings(LoweringTable& table)
{
    addContributed(table, "FusedConv", {0, 1}, [](NodeLowering& node) { return fusedConvolution(node, false); });
    addContributed(table, "NhwcFusedConv", {0, 1}, [](NodeLowering& node) { return fusedConvolution(node, true); });
    addContributed(table, "NhwcConv", {0, 1}, [](NodeLowering& node) { return fusedConvolution(node, true, true); });
    addContributed(table, "FusedGemm", {0, 1},
                   [](NodeLowering& node) { return withPrefixedActivation(node, gemmOf(node)); });
    addContributed(table, "FusedMatMul", {0, 1}, fusedMatMul);
    addContributed(table, "TransposeMatMul", {0, 1}, fusedMatMul);
    addContributed(table, "FusedMatMulActivation", {0, 1},
                   [](NodeLowering& node) { return withPrefixedActivation(node, fusedMatMul(node)); });
    addContributed(table, "GemmFastGelu", {0, 1}, [](NodeLowering& node) {
        return node.term(0).then(ops::MatMul(), {node.term(1), node.term(2)}).unary(Activation::GeluTanh);
    });
    addActivationLowerings(table);
}

} // namespace axiscope::onnx_format
