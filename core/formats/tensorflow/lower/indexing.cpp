#include "core/builder/index_terms.h"
#include "core/builder/subscript.h"
#include "core/formats/tensorflow/lower/lowering.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"

namespace axiscope::tensorflow_format {
namespace {

using enum ops::Binary::Function;

/// Python's x[a:b:c, ..., None, d]. Each bit of a mask stands for one item of the subscript, and not for one axis.
Term lowerStridedSlice(NodeLowering& node, const Term& x, const Term& starts, const Term& ends)
{
    using Kind = Subscript::Kind;
    const Dims steps = integersOf(node, 3, "strides");
    for (const Term& bounds : {starts, ends})
        unify(bounds.info().count(), std::ssize(steps), "The numbers of bounds and of strides");
    if (steps.size() > largestRank)
        fail("It has more than {} subscripts.", largestRank);
    node.ignore({"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"});
    std::vector<Subscript> items;
    for (size_t i = 0; i < steps.size(); ++i) {
        const auto isSet = [&](std::string_view mask) {
            return (static_cast<uint64_t>(node.integer(mask, 0)) >> i & 1U) != 0;
        };
        if (isSet("ellipsis_mask"))
            items.push_back(Subscript::ellipsis());
        else if (isSet("new_axis_mask"))
            items.push_back(Subscript::newAxis());
        else if (isSet("shrink_axis_mask"))
            items.push_back({Kind::Index, itemOf(starts, i)});
        else
            items.push_back({Kind::Range, isSet("begin_mask") ? Term() : itemOf(starts, i),
                             isSet("end_mask") ? Term() : itemOf(ends, i), steps[i]});
    }
    if (!isOnComplexNumbers(node))
        return subscript(x, items);
    items.emplace_back(); // The real and the imaginary part stay together.
    return subscript(pairsOf(node, 0), items);
}

/// A size of -1 means the rest of the axis.
Term lowerSlice(const Term& x, const Term& startList, const Term& sizeList)
{
    const Shape& shape = x.shape();
    for (const Term& bounds : {startList, sizeList})
        unify(bounds.info().count(), std::ssize(shape), "The number of bounds and the input's rank");
    const Shape starts = startList.info().extents().value_or(Shape(shape.size()));
    const Shape sizes = sizeList.info().extents().value_or(Shape(shape.size()));
    std::vector<Subscript> items(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (Extent(-1).isAtLeast(starts[axis]) || Extent(-2).isAtLeast(sizes[axis]) ||
            (starts[axis] + maximum(sizes[axis], 0)).isAtLeast(shape[axis] + 1))
            fail("{} cells from {} on don't fit an axis of {}.", sizes[axis].toString(), starts[axis].toString(),
                 shape[axis].toString());
        if (starts[axis] == 0 && sizes[axis].isSameAs(shape[axis]))
            continue;
        const Term start = itemOf(startList, axis);
        items[axis].start = start;
        if (sizes[axis] == -1)
            continue;
        const Term size = itemOf(sizeList, axis);
        const Term end = start + size;
        items[axis].end =
            sizes[axis].isAtLeast(0) ? end : size.binary(Less, 0).choose(x.extent(static_cast<int64_t>(axis)), end);
    }
    return subscript(x, items);
}

Term lowerReverse(NodeLowering& node, const Term& x)
{
    std::vector<Subscript> items(x.rank());
    for (const size_t axis : axisPositions(integersOf(node, 1, "axes"), x.rank()))
        items[axis].step = -1;
    return subscript(x, items);
}

Term lowerRoll(NodeLowering& node, const Term& whole, const Term& shifts)
{
    const Dims axes = integersOf(node, 2, "axes");
    unify(shifts.info().count(), std::ssize(axes), "The numbers of shifts and of axes");
    Term x = whole;
    for (size_t i = 0; i < axes.size(); ++i)
        x = rolled(x, axes[i], itemOf(shifts, i));
    return x;
}

Term lowerReverseSequence(NodeLowering& node, const Term& x, const Term& lengthList)
{
    return reversedSequences(x, listOf(lengthList), node.integer("batch_dim", 0), node.required<int64_t>("seq_dim"));
}

/// GatherV2 has its axis as a third input.
Term lowerGather(NodeLowering& node, const Term& x, const Term& indices)
{
    node.attribute("dtype");
    const auto statedAxis = node.hasInput(2) ? std::optional(integerOf(node, 2, "axis")) : std::nullopt;
    int64_t batch = node.integer("batch_dims", 0);
    if (batch == 0)
        return x.gathered(statedAxis.value_or(0), indices);
    const auto indexRank = static_cast<int64_t>(indices.rank());
    batch += batch < 0 ? indexRank : 0;
    const auto axis = static_cast<int64_t>(axisPosition(statedAxis.value_or(batch), x.rank()));
    if (batch < 0 || batch > std::min(axis, indexRank))
        fail("It has {} batch axes, but gathers along axis {} with indices of rank {}.", batch, axis, indexRank);
    // The axis moves up to the batch axes, and the indices' own axes then move back to where it was.
    Dims back = sequence(0, x.rank() - 1 + static_cast<size_t>(indexRank - batch));
    std::rotate(back.begin() + batch, back.begin() + indexRank, back.begin() + indexRank + axis - batch);
    const Term coordinates = indices.cast(ElementType::Int64).unsqueezed({-1});
    return withAxisMoved(x, axis, batch).then(ops::GatherBlocks{batch}, {coordinates}).transposed(back);
}

/// Compares, since a negative index gives a row of "off" here, and counts from the end in a canonical one-hot.
Term lowerOneHot(NodeLowering& node, const Term& indices, const Term& depth, const Term& on, const Term& off)
{
    const size_t rank = indices.rank() + 1;
    const size_t axis = axisPosition(node.integer("axis", -1), rank);
    const Term classes = countingUpTo(depth.folded().cast(ElementType::Int64)).unsqueezed(sequence(1, rank - axis));
    return indices.cast(ElementType::Int64)
        .unsqueezed({static_cast<int64_t>(axis)})
        .binary(Equal, classes)
        .choose(on, off);
}

Term lowerBand(NodeLowering& node)
{
    Term x = node.term(0);
    if (const int64_t below = integerOf(node, 1, "lower width"); below >= 0)
        x = x.then(ops::Triangle{true}, {Tensor::of<int64_t>({}, {-below})});
    if (const int64_t above = integerOf(node, 2, "upper width"); above >= 0)
        x = x.then(ops::Triangle{false}, {Tensor::of<int64_t>({}, {above})});
    return x;
}

/// The data and the indices of GatherNd or of a scatter. If the node is to ignore indices outside the data, the data
/// gets a spare row of zeros at the end of its first axis, and those indices point there.
class IndexedBlocks {
public:
    IndexedBlocks(NodeLowering& node, Term data, const Term& indices)
        : data_(std::move(data)), indices_(indices.cast(ElementType::Int64))
    {
        if (node.attribute("bad_indices_policy", std::string()) != "IGNORE")
            return;
        if (indices_.rank() == 0 || !indices_.shape().back().isNumber())
            node.decline("indices of unknown length");
        const size_t rank = data_.rank();
        const int64_t length = indices_.shape().back().number();
        if (length < 1 || length > static_cast<int64_t>(rank))
            return;
        Dims oneRow(rank, 0);
        oneRow[0] = 1;
        const Term limits = data_.extents(0, length);
        const Term spareRow = limits * limits.list({oneRow.begin(), oneRow.begin() + length});
        const Term isOutside = indices_.binary(Less, 0).binary(Or, indices_.binary(GreaterEqual, limits));
        const Term faults = isOutside.cast(ElementType::Int32).reduced(ops::Reduce::Function::Max, {-1});
        indices_ = faults.cast(ElementType::Bool).choose(spareRow, indices_);
        data_ = data_.padded(Dims(rank, 0), oneRow);
        hasSpareRow_ = true;
    }

    Term gathered() const { return data_.then(ops::GatherBlocks(), {indices_}); }
    Term scattered(ops::Scatter::Combination combination, const Term& updates) const
    {
        const Term result = data_.then(ops::Scatter{true, 0, combination}, {indices_, updates});
        return hasSpareRow_ ? result.sliced(0, 0, -1) : result;
    }

private:
    Term data_;
    Term indices_;
    bool hasSpareRow_ = false;
};

void addScatters(LoweringTable& table)
{
    using Combination = ops::Scatter::Combination;
    for (const auto& entry : {std::pair("TensorScatterUpdate", Combination::Replace),
                              {"TensorScatterAdd", Combination::Add},
                              {"TensorScatterMin", Combination::Min},
                              {"TensorScatterMax", Combination::Max}}) {
        table.add(entry.first, 3, [entry](NodeLowering& node, const Term& x, const Term& indices, const Term& updates) {
            return IndexedBlocks(node, x, indices).scattered(entry.second, updates);
        });
    }
    table.add("ScatterNd", 3, [](NodeLowering& node, const Term& indices, const Term& updates, const Term& shape) {
        return IndexedBlocks(node, updates.like(0).then(ops::Expand(), {shape}), indices)
            .scattered(Combination::Add, updates);
    });
}

} // namespace

void addIndexingLowerings(LoweringTable& table)
{
    table.add("StridedSlice", 4, lowerStridedSlice);
    table.add("Slice", 3, lowerSlice);
    table.add("ReverseV2", 2, lowerReverse);
    table.add("ReverseSequence", 2, lowerReverseSequence);
    table.add("Roll", 3, lowerRoll);
    table.add("Gather ResourceGather", 2, lowerGather);
    table.add("GatherV2", 3, lowerGather);
    table.add("GatherNd", 2, [](NodeLowering& node, const Term& x, const Term& indices) {
        return IndexedBlocks(node, x, indices).gathered();
    });
    table.add("OneHot", 4, lowerOneHot);
    table.add("MatrixBandPart", 3, lowerBand);
    table.add("Where", 1, [](const Term& x) { return x.then(ops::NonZero()).transposed({1, 0}); });
    addScatters(table);
}

} // namespace axiscope::tensorflow_format
