#include "core/formats/tensorflow/lower/lowering.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"

// Operators that sort elements into buckets, segments or partitions.
namespace axiscope::tensorflow_format {
namespace {

using enum ops::Binary::Function;
using enum ElementType;
using Reduction = ops::Reduce::Function;

Term lowerBucketize(NodeLowering& node, const Term& x)
{
    const auto bounds = node.attribute("boundaries", std::vector<double>());
    const Term real = isFloat(x.type()) ? x : x.cast(Float32);
    const Term limits = Term::constant(node, Tensor::of({std::ssize(bounds)}, bounds).cast(real.type()));
    return real.unsqueezed({-1}).binary(GreaterEqual, limits).cast(Int32).reduced(Reduction::Sum, {-1}, false);
}

Term lowerBincount(NodeLowering& node, const Term& x, const Term& bins, const Term& weights)
{
    const bool isBinary = node.flag("binary_output");
    Term hits = x.unsqueezed({-1}).binary(Equal, countingUpTo(bins)).cast(weights.type());
    if (!isBinary && weights.info().count() != 0)
        hits = hits * weights.unsqueezed({-1});
    return hits.reduced(isBinary ? Reduction::Max : Reduction::Sum, {-2}, false);
}

/// `rows` rows of zeros, each like what follows the first `leading` axes of `values`.
Term zeroRows(const Term& rows, const Term& values, size_t leading)
{
    const Term shape = joined(rows.patch(), {rows, values.extents(static_cast<int64_t>(leading))});
    return values.like(0).then(ops::Expand(), {shape});
}

Term lowerSegmentSum(NodeLowering& node, const Term& values, const Term& segments)
{
    node.attribute("Tnumsegments");
    const Term ids = segments.cast(Int64);
    const Term count = listOf(node.term(2));
    // What has a negative segment is dropped, by way of one more.
    const Term places = ids.binary(Less, 0).choose(count.squeezed({0}), ids).unsqueezed({-1});
    return zeroRows(count + 1, values, ids.rank())
        .then(ops::Scatter{true, 0, ops::Scatter::Combination::Add}, {places, values})
        .sliced(0, 0, -1);
}

void lowerPartition(NodeLowering& node, const Term& x, const Term& parts)
{
    node.attribute("num_partitions");
    for (size_t i = 0; i < node.outputCount(); ++i) {
        if (node.node().output(i) == VariableId::None)
            continue;
        const Term places = parts.binary(Equal, static_cast<double>(i)).then(ops::NonZero());
        x.then(ops::GatherBlocks(), {places.transposed({1, 0})}).give(i);
    }
}

Term lowerStitch(NodeLowering& node)
{
    const Terms inputs = node.terms();
    const Terms lists(inputs.begin(), inputs.begin() + std::ssize(inputs) / 2);
    if (inputs.size() % 2 != 0 || std::ranges::any_of(lists, [](const Term& list) { return list.rank() != 1; }))
        node.decline("indices that are not one list for each tensor");
    const Term places = concatenated(lists, 0).cast(Int64);
    const Term values = concatenated({inputs.begin() + std::ssize(lists), inputs.end()}, 0);
    return zeroRows(places.reduced(Reduction::Max, {0}) + 1, values, 1)
        .then(ops::Scatter{true}, {places.unsqueezed({1}), values});
}

/// As `tf.eye` and `tf.linalg.diag` use it.
Term lowerDiagonal(NodeLowering& node, const Term& values)
{
    node.attribute("align");
    if (integersOf(node, 1, "offset") != Dims{0} || integerOf(node, 2, "rows") != -1 ||
        integerOf(node, 3, "columns") != -1)
        node.decline("other than the main diagonal of a square");
    return diagonalMatrices(values, node.term(4));
}

} // namespace

void addGroupLowerings(LoweringTable& table)
{
    table.add("Bucketize", 1, lowerBucketize);
    table.add("DenseBincount", 3, lowerBincount);
    table.add("UnsortedSegmentSum", 3, lowerSegmentSum);
    table.add("DynamicPartition", 2, lowerPartition);
    table.add("DynamicStitch ParallelDynamicStitch", anyCount, lowerStitch);
    table.add("MatrixDiagV2 MatrixDiagV3", 5, lowerDiagonal);
}

} // namespace axiscope::tensorflow_format
