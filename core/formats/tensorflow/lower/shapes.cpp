#include "core/builder/open_reshape.h"
#include "core/formats/tensorflow/lower/lowering.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

using enum ops::Binary::Function;

void lowerIdentity(NodeLowering& node)
{
    // Whatever stands for a list or for complex numbers passes through.
    node.ignore({"T", "dtype", "shape", "message"});
    for (size_t i = 0; i < node.inputs().size(); ++i)
        node.term(i).give(i);
}

void lowerShape(NodeLowering& node)
{
    const ElementType type = typeAttribute(node, "out_type", ElementType::Int32);
    for (size_t i = 0; i < node.inputs().size(); ++i)
        node.term(i).then(ops::ShapeOf()).cast(type).give(i);
}

/// TensorFlow divides in the range's own type to count its steps: from 0 to 1 by 0.02f there are 50, and not 51.
Term lowerRange(const Term& start, const Term& end, const Term& step)
{
    const auto isWhole = [](const Term& bound) { return bound.info().extents().value_or(Shape(1)) != Shape(1); };
    if (!isFloat(start.type()) || (isWhole(start) && isWhole(end) && isWhole(step)))
        return start.then(ops::Range(), {end, step});
    return countingUpTo((end.folded() - start) / step) * step + start;
}

Term lowerSqueeze(NodeLowering& node, const Term& x)
{
    const Dims axes = node.attribute("squeeze_dims", Dims());
    return axes.empty() ? x.then(ops::Squeeze()) : x.squeezed(axes);
}

Term lowerConcat(NodeLowering& node)
{
    Terms parts = node.terms();
    const size_t axisInput = node.source().type == "Concat" ? 0 : parts.size() - 1;
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(axisInput));
    return concatenated(parts, integerOf(node, axisInput, "axis"));
}

Term lowerPack(NodeLowering& node)
{
    Terms parts = node.terms();
    std::ranges::transform(parts, parts.begin(), &Term::folded);
    return stacked(parts, node.integer("axis", 0));
}

size_t countOfParts(NodeLowering& node, std::string_view attribute)
{
    const auto parts = node.required<int64_t>(attribute);
    if (parts < 1 || parts != std::ssize(node.node().outputs))
        fail("It has {}, but \"{}\" is {}.", counted(node.node().outputs.size(), "output"), attribute, parts);
    return static_cast<size_t>(parts);
}

void lowerUnpack(NodeLowering& node, const Term& x)
{
    const int64_t axis = node.integer("axis", 0);
    const size_t count = countOfParts(node, "num");
    const Terms parts = outputsOf(node, ops::Split{axis}, {x, Dims(count, 1)}, count);
    for (size_t i = 0; i < count; ++i)
        parts[i].squeezed({axis}).give(i);
}

void lowerSplit(NodeLowering& node)
{
    const int64_t axis = integerOf(node, 0, "axis");
    const auto parts = static_cast<int64_t>(countOfParts(node, "num_split"));
    if (const MaybeShape& shape = node.info(node.input(1)).shape) {
        const Extent& whole = (*shape)[axisPosition(axis, shape->size())];
        if (whole.isNumber() && whole.number() % parts != 0)
            fail("An extent of {} can't be split into {} equal parts.", whole.number(), parts);
    }
    node.become(ops::Split{axis}, {node.input(1)});
}

void lowerSplitBySizes(NodeLowering& node, const Term& x)
{
    const int64_t axis = integerOf(node, 2, "axis");
    countOfParts(node, "num_split");
    Term sizes = node.term(1);
    if (const auto known = sizes.info().integers(); known && std::ranges::count(*known, -1) == 1) {
        // The part of size -1 takes what the others leave.
        Dims isRest;
        std::ranges::transform(*known, std::back_inserter(isRest), [](int64_t size) { return size == -1 ? 1 : 0; });
        const Term missing = x.extent(axis) - x.list({std::accumulate(known->begin(), known->end(), int64_t{0})});
        sizes = x.list(*known) + x.list(isRest) * missing;
    }
    node.become(ops::Split{axis}, {x.id(), sizes.id()});
}

Term lowerPad(NodeLowering& node, Border border)
{
    const TensorInfo& stated = node.info(node.input(1));
    if (stated.shape && (stated.rank() != 2 || stated.shape->back().differsFrom(2)))
        fail("Its paddings must be a pair for each axis, but have the shape {}.", toString(*stated.shape));
    const Shape amounts = stated.extents().value_or(Shape());
    const Shape data = node.info(node.input(0)).shape.value_or(Shape());
    for (size_t i = 0; i < amounts.size(); ++i) {
        if (Extent(-1).isAtLeast(amounts[i]))
            throw Diagnostic("TensorFlow allows no negative padding.", "Crop with a Slice node instead.");
        if (border != Border::Constant && i / 2 < data.size() &&
            amounts[i].isAtLeast(data[i / 2] + (border == Border::Symmetric ? 1 : 0)) && amounts[i] != 0)
            fail("An axis of {} cells is too short to mirror {} of them.", data[i / 2].toString(),
                 amounts[i].toString());
    }
    return node.term(0).then(ops::Pad{border}, {listOf(node.term(1).folded().transposed({1, 0})), node.input(2)});
}

/// Of two extents that broadcast, the result is the one that is not 1.
Term broadcastShapes(const Term& a, const Term& b)
{
    const auto lengthOf = [](const Term& shape) { return elementCount(shape.dims()); };
    const int64_t rank = std::max(lengthOf(a), lengthOf(b));
    const auto aligned = [&](const Term& shape) {
        return shape.folded().padded({rank - lengthOf(shape)}, {0}, Border::Constant, 1);
    };
    const Term first = aligned(a);
    return first.binary(Equal, 1).choose(aligned(b), first);
}

} // namespace

void addShapeLowerings(LoweringTable& table)
{
    table.add("Identity StopGradient PreventGradient Snapshot CheckNumerics EnsureShape PlaceholderWithDefault", 1,
              lowerIdentity);
    table.add("IdentityN", anyCount, lowerIdentity);
    table.add("Shape VariableShape", 1, lowerShape);
    table.add("ShapeN", anyCount, lowerShape);
    table.add("Size", 1, [](NodeLowering& node, const Term& x) {
        return elementCountOf(x).cast(typeAttribute(node, "out_type", ElementType::Int32));
    });
    table.add("Rank", 1, [](NodeLowering& node) {
        return Term::value(node, Tensor::scalar(ElementType::Int32, static_cast<double>(node.rank(0))));
    });
    table.add("BroadcastArgs", 2, broadcastShapes);
    table.add("Reshape", 2, [](const Term& x, const Term& shape) { return reshapedAsInTensorFlow(x, listOf(shape)); });
    table.add("Squeeze", 1, lowerSqueeze);
    table.add("ExpandDims", 2,
              [](NodeLowering& node, const Term& x) { return x.unsqueezed({integerOf(node, 1, "axis")}); });
    table.add("Transpose", 2, [](NodeLowering& node) {
        Dims from = integersOf(node, 1, "permutation");
        for (int64_t& axis : from)
            axis = static_cast<int64_t>(axisPosition(axis, from.size()));
        node.become(ops::Transpose{from}, {node.input(0)});
    });

    table.add("Concat ConcatV2", anyCount, lowerConcat);
    table.add("Pack", anyCount, lowerPack);
    table.add("Unpack", 1, lowerUnpack);
    table.add("Split", 2, lowerSplit);
    table.add("SplitV", 3, lowerSplitBySizes);

    table.add("Pad", 2, [](NodeLowering& node) { return lowerPad(node, Border::Constant); });
    table.add("PadV2", 3, [](NodeLowering& node) { return lowerPad(node, Border::Constant); });
    table.add("MirrorPad", 2, [](NodeLowering& node) {
        static constexpr auto modes = std::to_array<std::string_view>({"REFLECT", "SYMMETRIC"});
        return lowerPad(node, choiceIndex("mode", node.required<std::string>("mode"), modes) == 0 ? Border::Reflect
                                                                                                  : Border::Symmetric);
    });
    table.rename("Tile", ops::Tile(), 2);
    table.rename("BroadcastTo", ops::Expand(), 2);
    table.add("Fill", 2, [](NodeLowering& node, const Term& shape, const Term& value) {
        node.attribute("index_type");
        requireRank(node, 1, 0, "value");
        return value.then(ops::Expand(), {shape.info().rank() == 1 ? shape : listOf(shape)});
    });
    table.add("ZerosLike", 1, [](const Term& x) { return filledLike(x, 0); });
    table.add("OnesLike", 1, [](const Term& x) { return filledLike(x, 1); });
    table.add("Range", 3, lowerRange);
}

} // namespace axiscope::tensorflow_format
