#include "core/passes/rules/reshaped_scores.h"

#include "core/builder/formulas.h"
#include "core/passes/matching.h"

namespace axiscope::passes {
namespace {

/// Those before the last two.
Shape leadingExtents(const Shape& shape)
{
    return {shape.begin(), shape.end() - 2};
}

} // namespace

ReshapedScores::ReshapedScores(const Graph& graph, const AttentionPath& path, const AttentionSteps& steps)
    : steps_(steps),
      product_(shapeOf(graph, path.first.node->output())),
      weights_(shapeOf(graph, path.weights())),
      chosen_(weights_)
{
    if (!steps.reshapes)
        return;
    const auto canReshape = [&](const AttentionSteps::Mask& mask) {
        return mask.values.rank() >= 2 && steps.agree(leadingExtents(mask.values.shape()), leadingExtents(mask.scores));
    };
    const auto cost = [&](const Shape& shape) {
        int total = 0;
        for (const AttentionSteps::Mask& mask : steps.masks)
            total += alsoFits(mask, shape) ? 0 : (canReshape(mask) ? 1 : 3);
        return total;
    };
    std::vector<Shape> shapes{product_};
    for (const AttentionSteps::Mask& mask : steps.masks)
        shapes.push_back(mask.scores);
    chosen_ = std::ranges::min(shapes, {}, cost);
    if (cost(chosen_) >= 3)
        fail("The masks are applied to scores of different shapes.");
}

Terms ReshapedScores::operandsFrom(Terms queryKeyValue) const
{
    Terms in = std::move(queryKeyValue);
    for (size_t i = 0; i < in.size(); ++i)
        in[i] = withLeading(in[i], i < 2 ? product_ : weights_, chosen_);
    for (const AttentionSteps::Mask& mask : steps_.masks) {
        const size_t rank = mask.values.rank();
        in.push_back(alsoFits(mask, chosen_) ? mask.values.squeezed(sequence(0, rank - std::min(rank, chosen_.size())))
                                             : withLeading(mask.values, mask.scores, chosen_));
    }
    return in;
}

Term ReshapedScores::restored(const Term& output) const
{
    return steps_.reshapes ? withLeading(output, chosen_, weights_) : output;
}

bool ReshapedScores::alsoFits(const AttentionSteps::Mask& mask, const Shape& scores) const
{
    const Shape& own = mask.values.shape();
    bool isShared = true;
    for (int64_t i = 1; i <= std::ssize(own); ++i) {
        isShared = isShared && i <= std::ssize(scores) && steps_.agree({scores.end()[-i]}, {mask.scores.end()[-i]});
        if (!isShared && own.end()[-i] != 1)
            return false;
    }
    return true;
}

Term ReshapedScores::withLeading(const Term& x, const Shape& from, const Shape& to) const
{
    Shape wanted = leadingExtents(to);
    if (steps_.agree(leadingExtents(from), wanted))
        return x;
    if (!steps_.agree(leadingExtents(x.shape()), leadingExtents(from)))
        fail("The scores are reshaped, and an operand is broadcast to them.");
    wanted.insert(wanted.end(), x.shape().end() - 2, x.shape().end());
    const Node* earlier = plainProducer(x.patch().graph(), x.id());
    const Term source = onlyRelabels(earlier) ? Term(x.patch(), earlier->input(0)) : x;
    if (steps_.agree(source.shape(), wanted))
        return source;
    if (const auto target = constantTarget(source.shape(), wanted))
        return source.reshaped(*target);
    Dims target;
    for (const Extent& extent : wanted)
        target.push_back(extent.isNumber() && extent.number() > 0 ? extent.number() : -1);
    if (std::ranges::count(target, -1) == 1)
        return source.reshaped(target);
    if (wanted.size() == 3)
        return x.merged(0, std::ssize(from) - 2);
    // One leading extent is left open, among numbers.
    target.resize(target.size() - 2);
    if (std::ranges::count(target, -1) != 1)
        fail("The scores are reshaped to extents that are not numbers.");
    Terms lists;
    const Term count = x.extents(0, -2).reduced(ops::Reduce::Function::Product, {0});
    const int64_t others = -std::accumulate(target.begin(), target.end(), int64_t{1}, std::multiplies());
    for (const int64_t extent : target)
        lists.push_back(extent == -1 ? count / x.list({others}) : x.list({extent}));
    lists.push_back(x.extents(-2));
    return source.withShape(lists);
}

} // namespace axiscope::passes
