#include "core/composites/fourier.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/type_codes.h"

#include <numbers>

namespace axiscope::onnx_format {
namespace {

using enum ops::Binary::Function;

void lowerFourierTransform(NodeLowering& node)
{
    const composites::FourierTransform op{.inverse = node.flag("inverse"), .oneSided = node.flag("onesided")};
    const VariableId axis =
        node.opset() < 20 ? node.constant(Tensor::of<int64_t>({}, {node.integer("axis", 1)})) : node.input(2);
    node.become(op, {node.input(0), node.input(1), axis});
}

ElementType signalType(NodeLowering& node)
{
    const ElementType type = typeOfCode(node.integer("output_datatype", codeOfType(ElementType::Float32)));
    if (!isFloat(type) && !isInteger(type))
        node.decline("this output type");
    return type;
}

Term scalarInput(NodeLowering& node, size_t index)
{
    if (!node.hasInput(index) || node.info(node.input(index)).count().differsFrom(1))
        fail("Input {} must be one number.", index);
    return node.term(index).folded().squeezed(sequence(0, node.rank(index)));
}

/// The sum of `weights[k] * cos(k * angle)`, where the angle makes one turn over the window.
Term cosineSumWindow(NodeLowering& node, const std::vector<double>& weights)
{
    const ElementType type = signalType(node);
    const ElementType real = type == ElementType::Float64 ? type : ElementType::Float32;
    const Term size = scalarInput(node, 0);
    const Term period = size.cast(real) - (node.flag("periodic", true) ? 0 : 1);
    const Term angles = countingUpTo(size).cast(real) * (2 * std::numbers::pi) / period;
    Term sum = angles.like(weights[0]);
    for (size_t k = 1; k < weights.size(); ++k)
        sum = sum + (angles * static_cast<double>(k)).unary(ops::Unary::Function::Cos) * weights[k];
    return sum.cast(type);
}

/// Unlike TensorFlow's triangles, these have their corners at whole bins, and end one band short of the upper edge.
Term lowerMelWeights(NodeLowering& node)
{
    using Function = ops::Unary::Function;
    constexpr double knee = 700;
    // The corners are rounded down, so they are computed as exactly as can be.
    const auto real = [&](size_t index) { return scalarInput(node, index).cast(ElementType::Float64); };
    const auto mels = [&](size_t index) { return (real(index) / knee + 1).unary(Function::Log); };
    const Term points = countingUpTo(scalarInput(node, 0) + 2).cast(ElementType::Float64);
    const Term pitches = points * ((mels(4) - mels(3)) / (real(0) + 2)) + mels(3);
    const Term corners = ((pitches.unary(Function::Exp) - 1) * knee * (real(1) + 1) / real(2)).unary(Function::Floor);
    const Term centres = corners.sliced(0, 1, -1);
    const Term bins = countingUpTo(scalarInput(node, 1) / 2 + 1).cast(ElementType::Float64).withRank(2);
    const Term feet = bins.binary(Less, centres).choose(corners.sliced(0, 0, -2), corners.sliced(0, 2, openEnd));
    const Term widths = (feet - centres).unary(Function::Abs).binary(Max, 1);
    return (1 - (bins - centres).unary(Function::Abs) / widths).binary(Max, 0).cast(signalType(node));
}

} // namespace

void addSignalLowerings(LoweringTable& table)
{
    table.add("DFT", lowerFourierTransform);
    table.add("STFT", [](NodeLowering& node) {
        node.become(composites::ShortTimeFourierTransform{.oneSided = node.flag("onesided", true)});
    });
    table.add("HannWindow", [](NodeLowering& node) { return cosineSumWindow(node, {0.5, -0.5}); });
    table.add("HammingWindow", [](NodeLowering& node) { return cosineSumWindow(node, {25.0 / 46, -21.0 / 46}); });
    table.add("BlackmanWindow", [](NodeLowering& node) { return cosineSumWindow(node, {0.42, -0.5, 0.08}); });
    table.add("MelWeightMatrix", lowerMelWeights);
}

} // namespace axiscope::onnx_format
