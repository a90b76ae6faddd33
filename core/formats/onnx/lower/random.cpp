#include "core/builder/random_terms.h"
#include "core/formats/onnx/lower/lowering.h"
#include "core/formats/onnx/type_codes.h"

namespace axiscope::onnx_format {
namespace {

std::vector<double> statedSeed(NodeLowering& node)
{
    return node.attribute("seed") != nullptr ? std::vector{node.real("seed", 0)} : std::vector<double>();
}

/// The attribute "dtype", which defaults to the input's type.
ElementType drawnType(NodeLowering& node)
{
    return node.attribute("dtype") == nullptr && node.hasInput(0) ? node.type(0) : typeOfCode(node.integer("dtype", 1));
}

Term lowerDistribution(NodeLowering& node)
{
    const bool isNormal = node.source().type.starts_with("RandomNormal");
    const Term shape = node.source().type.ends_with("Like")
                           ? node.term(0).extents()
                           : Term::value(node, Tensor::list(node.required<Dims>("shape")));
    return randomNumbers(shape, {isNormal,
                                 drawnType(node),
                                 {node.real(isNormal ? "mean" : "low", 0), node.real(isNormal ? "scale" : "high", 1)},
                                 statedSeed(node)});
}

Term lowerBernoulli(NodeLowering& node, const Term& probabilities)
{
    const Term p = probabilities.widened();
    return randomNumbers(p.extents(), {.type = p.type(), .seed = statedSeed(node)})
        .binary(ops::Binary::Function::Less, p)
        .cast(drawnType(node));
}

Term lowerMultinomial(NodeLowering& node, const Term& logits)
{
    return sampledClasses(logits, logits.list({node.integer("sample_size", 1)}), statedSeed(node))
        .cast(typeOfCode(node.integer("dtype", codeOfType(ElementType::Int32))));
}

void lowerTrainingDropout(NodeLowering& node)
{
    const Term x = node.term(0).widened();
    const Term stated = node.hasInput(1) ? node.term(1).folded().cast(x.type()) : x.like(0.5);
    if (const Tensor& known = stated.info().value;
        known.isPresent() && (known.count() != 1 || !(known.reals()[0] >= 0 && known.reals()[0] < 1)))
        fail("The ratio must be one number from 0 up to but without 1.");
    const Term ratio = stated * node.term(2).folded().cast(x.type());
    const Term kept = randomNumbers(x.extents(), {.type = x.type(), .seed = statedSeed(node)})
                          .binary(ops::Binary::Function::GreaterEqual, ratio);
    node.explain("in training, it drops values at random and scales the others up");
    (kept.choose(x, 0) / (1 - ratio)).cast(node.type(0)).give();
    kept.give(1);
}

void lowerDropout(NodeLowering& node, const Term& x)
{
    if (mayDrop(node, 1))
        return lowerTrainingDropout(node);
    giveUndropped(node, x, node.opset() < 10 && node.outputCount() > 1 ? x.type() : ElementType::Bool);
}

} // namespace

bool mayDrop(const NodeLowering& node, size_t ratio)
{
    const bool isZero = node.hasInput(ratio) && node.info(node.input(ratio)).extents() == Shape{0};
    return node.hasInput(ratio + 1) && node.info(node.input(ratio + 1)).integers() != Dims{0} && !isZero;
}

void giveUndropped(NodeLowering& node, const Term& x, ElementType maskType)
{
    node.explain("at inference, it drops nothing");
    x.give();
    if (node.outputCount() > 1)
        expandedLike(Term::constant(node, Tensor::scalar(maskType, 1)), x).give(1);
}

void addRandomLowerings(LoweringTable& table)
{
    table.add("RandomNormal RandomUniform", 0, lowerDistribution);
    table.add("RandomNormalLike RandomUniformLike", 1, lowerDistribution);
    table.add("Bernoulli", 1, lowerBernoulli);
    table.add("Multinomial", 1, lowerMultinomial);
    table.add("Dropout", lowerDropout);
}

} // namespace axiscope::onnx_format
