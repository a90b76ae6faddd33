#include "core/builder/region_terms.h"
#include "core/formats/tensorflow/lower/lowering.h"
#include "core/ops/gather.h"
#include "core/ops/rearrange.h"
#include "core/ops/suppression.h"

#include <cmath>

namespace axiscope::tensorflow_format {
namespace {

using enum ops::Binary::Function;
using enum ElementType;

Term lowerCropAndResize(NodeLowering& node)
{
    requireRank(node, 0, 4, "images");
    requireRank(node, 1, 2, "boxes");
    requireRank(node, 2, 1, "boxes' indices");
    const Dims size = integersOf(node, 3, "size");
    if (size.size() != 2 || std::ranges::min(size) < 1)
        fail("The size must be a positive height and width.");
    constexpr auto methods = std::to_array<std::string_view>({"bilinear", "nearest"});
    const bool isNearest = node.choice("method", 0, methods) == 1;
    const Term images = node.term(0).cast(Float32);
    const Term boxes = node.term(1);
    Terms positions;
    Terms inside;
    for (const int64_t axis : {0, 1}) {
        const Term last = images.extent(axis + 1).cast(Float32) - 1;
        const Term start = boxes.sliced(1, axis, axis + 1);
        const Term end = boxes.sliced(1, axis + 2, axis + 3);
        // In TensorFlow's sequence of operations, since rounding decides whether the last cell is inside.
        const Term position = size[axis] == 1 ? (start + end) * 0.5 * last
                                              : start * last + countingUpTo(node, size[axis], Float32) *
                                                                   ((end - start) * last / double(size[axis] - 1));
        const Term kept = clamped(position, last.like(0), last);
        inside.push_back(alongSpatialAxis(kept.binary(Equal, position), static_cast<size_t>(axis), 2));
        positions.push_back(isNearest ? roundedHalfUp(kept) : kept);
    }
    const Term values = (isNearest ? pickedAt : interpolatedAt)(images, node.term(2), positions);
    return inside[0].binary(And, inside[1]).choose(values, node.real("extrapolation_value", 0));
}

double softnessOf(NodeLowering& node)
{
    const Tensor sigma = node.info(node.input(5)).value;
    if (!sigma.isPresent() || sigma.count() != 1)
        node.decline("a soft_nms_sigma that is computed while the model runs");
    return sigma.reals().front();
}

/// Each version adds an input or an output to the one before.
void lowerSuppression(NodeLowering& node, int version)
{
    requireRank(node, 0, 2, "boxes");
    requireRank(node, 1, 1, "scores");
    node.attribute("T_threshold");
    const Term scores = node.term(1);
    const Term most = listOf(node.term(2));
    const Term overlap = version > 1 ? node.term(3) : scores.like(node.real("iou_threshold", 0.5));
    std::vector<Operand> operands{node.term(0).cast(Float32).unsqueezed({0}), scores.cast(Float32).unsqueezed({0, 1}),
                                  most, overlap.cast(Float32)};
    if (version > 2)
        operands.emplace_back(node.term(4).cast(Float32));
    const ops::Suppression op{.softness = version == 5 ? softnessOf(node) : 0};
    const Terms results = outputsOf(node, op, operands, op.softness > 0 ? 2 : 1);
    const Term picks = results[0].sliced(1, 2, 3).squeezed({1});
    const Term count = picks.extent(0);
    const bool pads = version > 3 && node.flag("pad_to_max_output_size");
    const auto filled = [&](const Term& list) {
        return pads ? list.then(ops::Pad(), {joined(node, {list.list({0}), most - count})}).withShape({most}) : list;
    };
    filled(picks.cast(Int32)).give();
    if (version == 5)
        filled(op.softness > 0 ? results[1].cast(scores.type()) : scores.gathered(0, picks)).give(1);
    if (version > 3)
        count.cast(Int32).squeezed({0}).give(version == 5 ? 2 : 1);
}

/// Suppresses in each class alone, and then takes each image's best.
void lowerCombinedSuppression(NodeLowering& node)
{
    requireRank(node, 0, 4, "boxes");
    requireRank(node, 1, 3, "scores");
    const Term scores = node.term(1).transposed({0, 2, 1});
    const Term images = scores.extent(0);
    const Term classes = scores.extent(1);
    const Term count = scores.extent(2);
    const Term perClass = listOf(node.term(2)).folded();
    Term most = listOf(node.term(3)).folded();
    if (node.flag("pad_per_class"))
        most = most.binary(Min, perClass * classes);

    const auto allClasses = [&] { return images * classes; };
    const auto allBoxes = [&] { return classes * count; };
    const Term eachClass = joined(node, {classes, classes.list({1, 1})});
    const Term boxes = node.term(0).transposed({0, 2, 1, 3}).then(ops::Expand(), {eachClass});
    const Term rows = reshapedAround(scores, {}, allClasses, {count.list({1}), count});
    const Term picks = reshapedAround(boxes, {}, allClasses, {count, count.list({4})})
                           .then(ops::Suppression(), {rows, perClass, node.input(4), node.input(5)});
    const Term none = rows.like(-INFINITY);
    const Term pickedScores = rows.then(ops::GatherBlocks(), {picks});
    const Term kept = expandedLike(none, rows).then(ops::Scatter{true}, {picks, pickedScores});
    const Term amounts = joined(node, {most.list({0, 0, 0}), most});
    const Term padded = reshapedAround(kept, {images}, allBoxes, {}).then(ops::Pad(), {amounts, none});
    const Terms best = outputsOf(node, ops::TopK(), {padded, most}, 2);
    const Term isFound = best[0].binary(Greater, none);
    const Term places = isFound.choose(best[1], 0);
    Term found = boxes.merged(1, 3).then(ops::GatherBlocks{1}, {places.unsqueezed({2})});
    if (node.flag("clip_boxes", true))
        found = clamped(found, found.like(0), found.like(1));
    isFound.unsqueezed({2}).choose(found, 0).give(0);
    isFound.choose(best[0], 0).give(1);
    (places / count).cast(Float32).give(2);
    isFound.cast(Int32).reduced(ops::Reduce::Function::Sum, {1}, false).give(3);
}

} // namespace

void addDetectionLowerings(LoweringTable& table)
{
    table.add("CropAndResize", 4, lowerCropAndResize);
    for (const auto& [version, inputs] : {std::pair(1, 3U), {2, 4U}, {3, 5U}, {4, 5U}, {5, 6U}})
        table.add(version == 1 ? "NonMaxSuppression" : fmt::format("NonMaxSuppressionV{}", version), inputs,
                  [version = version](NodeLowering& node) { lowerSuppression(node, version); });
    table.add("CombinedNonMaxSuppression", 6, lowerCombinedSuppression);
}

} // namespace axiscope::tensorflow_format
