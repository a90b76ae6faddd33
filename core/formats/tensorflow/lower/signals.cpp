#include "core/builder/complex_term.h"
#include "core/builder/signal_terms.h"
#include "core/composites/fourier.h"
#include "core/formats/tensorflow/lower/lowering.h"
#include "core/ops/matmul.h"

#include <bit>
#include <cmath>

// A complex tensor is lowered to reals, with a last axis for the real and the imaginary part.
namespace axiscope::tensorflow_format {
namespace {

using enum ops::Binary::Function;
using Unary = ops::Unary::Function;

ComplexTerm complexInput(NodeLowering& node, size_t index)
{
    return ComplexTerm::ofPairs(pairsOf(node, index));
}

int64_t checkedLength(const NodeLowering& node, int64_t length, int64_t shortest)
{
    if (length < shortest || length > longestFourierTransform)
        node.decline(fmt::format("a length outside {} to {}", shortest, longestFourierTransform));
    return length;
}

/// The first `count` cells of the last axis but one. TensorFlow refuses fewer, where a canonical transform pads.
Term firstCells(const Term& pairs, int64_t count)
{
    const Extent cells = pairs.shape()[axisPosition(-2, pairs.rank())];
    if (!cells.isNumber())
        return pairs.sliced(-2, 0, count).withShape({pairs.extents(0, -2), pairs.list({count}), pairs.extent(-1)});
    if (cells.number() < count)
        fail("Its length needs {} values along the last axis, but the input has {}.", count, cells.number());
    return cells == count ? pairs : pairs.sliced(-2, 0, count);
}

Term lowerRealFourierTransform(NodeLowering& node)
{
    const int64_t length = integerOf(node, 1, "length");
    node.explain("a last axis holds the real and the imaginary parts");
    return firstCells(node.term(0).unsqueezed({-1}), length)
        .then(composites::FourierTransform{.oneSided = true}, {Tensor::of<int64_t>({}, {length})});
}

Term lowerInverseTransform(NodeLowering& node)
{
    const int64_t length = integerOf(node, 1, "length");
    return firstCells(pairsOf(node, 0), length / 2 + 1)
        .then(composites::FourierTransform{.inverse = true, .oneSided = true}, {Tensor::of<int64_t>({}, {length})})
        .squeezed({-1});
}

Term lowerAudioSpectrogram(NodeLowering& node)
{
    requireRank(node, 0, 2, "input");
    const int64_t size = checkedLength(node, node.required<int64_t>("window_size"), 2);
    const auto length = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
    const Term power = powerSpectrogram(node.term(0).transposed({1, 0}), cosineWindow(size, size, 0.5), length,
                                        node.required<int64_t>("stride"))
                           .transposed({0, 2, 1});
    return node.flag("magnitude_squared") ? power : power.unary(Unary::Sqrt);
}

Tensor cosineBasis(int64_t bands, int64_t coefficients)
{
    return Tensor::derived(ElementType::Float32, {bands, coefficients}, [=] {
        std::vector<double> values;
        for (int64_t i = 0; i < bands * coefficients; ++i)
            values.push_back(std::sqrt(2 / static_cast<double>(bands)) *
                             fourierWeight(2 * (i / coefficients) + 1, i % coefficients, 4 * bands).first);
        return Tensor::of({bands, coefficients}, values);
    });
}

Term lowerMfcc(NodeLowering& node)
{
    requireRank(node, 0, 3, "spectrogram");
    const Extent bins = node.term(0).shape().back();
    if (!bins.isNumber() || bins.number() < 2)
        node.decline("a number of bins that is not fixed, or below 2");
    const int64_t bands = checkedLength(node, node.integer("filterbank_channel_count", 40), 1);
    const int64_t coefficients = node.integer("dct_coefficient_count", 13);
    if (coefficients < 1 || coefficients > bands)
        fail("It needs from 1 to {} coefficients, but has {}.", bands, coefficients);
    const double lowest = node.real("lower_frequency_limit", 20);
    const Term bin = countingUpTo(node, bins.number(), ElementType::Float32);
    const Term step = node.term(1).cast(ElementType::Float32) / (2.0 * double(bins.number() - 1));
    // TensorFlow leaves out the bins that are less than half a step above the lowest frequency.
    const Term first = (lowest / step + 1.5).unary(Unary::Floor);
    const Term weights = melWeights(bin * step, lowest, node.real("upper_frequency_limit", 4000), bands) *
                         bin.binary(GreaterEqual, first).cast(ElementType::Float32).unsqueezed({1});
    const Term energies = node.term(0).unary(Unary::Sqrt).then(ops::MatMul(), {weights});
    const Term logarithms = energies.binary(Max, 1e-12).unary(Unary::Log);
    return logarithms.then(ops::MatMul(), {cosineBasis(bands, coefficients)});
}

Term lowerComplexPart(NodeLowering& node)
{
    node.attribute("Tout");
    const std::string& type = node.source().type;
    if (type == "Angle") {
        const ComplexTerm z = complexInput(node, 0);
        return angleOf(z.imaginary, z.real);
    }
    const Term pairs = pairsOf(node, 0);
    return type == "ComplexAbs" ? pairs.reduced(ops::Reduce::Function::L2, {-1}, false)
                                : ComplexTerm::partOf(pairs, type == "Real" ? 0 : 1);
}

Term lowerComplex(NodeLowering& node, const Term& real, const Term& imaginary)
{
    node.attribute("Tout");
    return ComplexTerm{real, imaginary}.pairs();
}

Term lowerMul(NodeLowering& node, const Term& x, const Term& y)
{
    if (!isOnComplexNumbers(node))
        return x * y;
    const ComplexTerm a = complexInput(node, 0);
    return (a * complexInput(node, 1)).pairs();
}

Term lowerExp(NodeLowering& node, const Term& x)
{
    if (!isOnComplexNumbers(node))
        return x.unary(Unary::Exp);
    const ComplexTerm z = complexInput(node, 0);
    return ComplexTerm::polar(z.real.unary(Unary::Exp), z.imaginary).pairs();
}

} // namespace

bool isOnComplexNumbers(const NodeLowering& node)
{
    return attributeOr(node.source().values, "T", std::string()).starts_with("complex");
}

Term pairsOf(NodeLowering& node, size_t input)
{
    node.attribute("T");
    if (isFloat(node.type(input)))
        return node.term(input);
    const Tensor stored = node.info(node.input(input)).value;
    if (!stored.isPresent() || (stored.type() != ElementType::Complex64 && stored.type() != ElementType::Complex128))
        node.decline("complex numbers from an input, or from an operator that it doesn't know");
    Dims dims = stored.dims();
    dims.push_back(2);
    return Term::constant(
        node,
        Tensor::deferred(stored.type() == ElementType::Complex64 ? ElementType::Float32 : ElementType::Float64, dims,
                         [stored](std::span<std::byte> into) { std::ranges::copy(stored.bytes(), into.begin()); }));
}

void addSignalLowerings(LoweringTable& table)
{
    table.add("RFFT", 2, lowerRealFourierTransform);
    table.add("IRFFT", 2, lowerInverseTransform);
    table.add("AudioSpectrogram", 1, lowerAudioSpectrogram);
    table.add("Mfcc", 2, lowerMfcc);
    table.add("Atan2", 2, angleOf);
    table.add("Complex", 2, lowerComplex);
    table.add("Real Imag ComplexAbs Angle", 1, lowerComplexPart);
    table.add("Mul", 2, lowerMul);
    table.add("Exp", 1, lowerExp);
}

} // namespace axiscope::tensorflow_format
