#include "core/builder/mask_terms.h"
#include "core/builder/subscript.h"
#include "core/formats/torch/lower/call.h"
#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/rearrange.h"
#include "core/passes/matching.h"

#include <cmath>

// The operators that read or write at computed indices.
namespace axiscope::torch_format {
namespace {

using Combination = ops::Scatter::Combination;
using Function = ops::Binary::Function;

/// A list for each axis.
Terms listedCoordinates(const Term& mask)
{
    const Term coordinates = coordinatesOf(mask);
    Terms lists;
    for (const int64_t row : sequence(0, mask.rank()))
        lists.push_back(subscript(coordinates, 0, Subscript::index(row)));
    return lists;
}

/// NumPy's advanced indexing, as in `x[:, i, j]`.
struct AdvancedIndex {
    /// The indexed axes, and then the others.
    Dims order;
    Terms indices;

    AdvancedIndex(AtenCall& call, const Term& x)
    {
        int64_t axis = 0;
        for (const Term& index : call.tensors("indices")) {
            if (!index) {
                ++axis;
            } else if (index.type() != ElementType::Bool && index.type() != ElementType::UInt8) {
                order.push_back(axis++);
                indices.push_back(index.cast(ElementType::Int64));
            } else {
                for (const Term& row : listedCoordinates(index)) {
                    order.push_back(axis++);
                    indices.push_back(row);
                }
                if (index.rank() == 0)
                    call.node.decline("a lone boolean as an index");
            }
        }
        if (indices.empty() || axis > std::ssize(x.shape()))
            fail("Its indices don't fit the shape {}.", toString(x.shape()));
        for (const int64_t other : sequence(0, x.rank())) {
            if (std::ranges::count(order, other) == 0)
                order.push_back(other);
        }
    }

    /// The indices, broadcast together, along a last axis.
    Term tuples() const { return stacked(broadcastTogether(indices), -1); }

    /// Takes the blocks that `tuples` picks to PyTorch's result. There, the axes of neighbouring indices stay in their
    /// place, and those of others come first.
    Dims resultOrder(size_t indexRank) const
    {
        Dims result = sequence(0, indexRank + order.size() - indices.size());
        const auto first = result.begin() + static_cast<int64_t>(indexRank);
        if (order[indices.size() - 1] - order[0] + 1 == std::ssize(indices))
            std::rotate(result.begin(), first, first + order[0]);
        return result;
    }
};

Term lowerIndex(AtenCall& call, const Term& x)
{
    const AdvancedIndex index(call, x);
    if (index.indices.size() == 1)
        return x.gathered(index.order[0], index.indices[0]);
    const Term tuples = index.tuples();
    return x.transposed(index.order)
        .then(ops::GatherBlocks(), {tuples})
        .transposed(index.resultOrder(tuples.rank() - 1));
}

Term lowerIndexPut(AtenCall& call, const Term& x)
{
    const Term values = call.tensor("values").cast(x.type());
    const bool adds = call.flag("accumulate");
    // `x[mask] = 0` needs no list of coordinates, whose length is unknown.
    if (const Terms masks = call.tensors("indices"); masks.size() == 1 && masks[0] &&
                                                     masks[0].type() == ElementType::Bool &&
                                                     values.rank() + masks[0].rank() <= x.rank())
        return masks[0].withRank(x.rank()).choose(adds ? x + values : values, x);
    const AdvancedIndex index(call, x);
    const Term tuples = index.tuples();
    const Term data = x.transposed(index.order);
    const Dims order = index.resultOrder(tuples.rank() - 1);
    const Term shape = joined(call.node, {tuples.extents(0, -1), data.extents(std::ssize(index.indices))});
    const Term fitted = values.rank() > order.size() ? values.squeezed(sequence(0, values.rank() - order.size()))
                                                     : values.unsqueezed(sequence(0, order.size() - values.rank()));
    const Term updates = fitted.transposed(passes::inverse(order)).then(ops::Expand(), {shape});
    return data.then(ops::Scatter{true, 0, adds ? Combination::Add : Combination::Replace}, {tuples, updates})
        .transposed(passes::inverse(index.order));
}

Term scatterReduced(AtenCall& call, const Term& x, int64_t axis, const Term& indices, const Term& source)
{
    constexpr std::array combinations{Combination::Add, Combination::Mul, Combination::Min, Combination::Max,
                                      Combination::Add};
    const size_t reduce = call.choice("reduce", {"sum", "prod", "amin", "amax", "mean"});
    const bool includesSelf = call.flag("include_self", true);
    const auto scatter = [&](const Term& data, const Term& updates, Combination combination) {
        return data.then(ops::Scatter{false, axis, combination}, {indices, updates});
    };
    Term start = x;
    // Any of the updates is as good as none for a minimum or a maximum.
    if (!includesSelf)
        start = scatter(x, reduce == 2 || reduce == 3 ? source : filledLike(source, reduce == 1 ? 1 : 0),
                        Combination::Replace);
    const Term result = scatter(start, source, combinations[reduce]);
    if (reduce != 4)
        return result;
    const Term counts =
        scatter(filledLike(x, includesSelf ? 1 : 0), filledLike(source, 1), Combination::Add).binary(Function::Max, 1);
    return isFloat(x.type()) ? result / counts : floorQuotient(result, counts);
}

/// Along an axis, PyTorch takes a scalar as a list of one item.
template <class Rule>
auto onAnyRank(Rule rule)
{
    return [rule](AtenCall& call, const Term& x) {
        return x.rank() > 0 ? rule(call, x) : rule(call, x.withRank(1)).reshaped({});
    };
}

/// The source of a scatter may be a number, or larger than the indices.
Term updatesFor(AtenCall& call, const Term& x, const Term& indices)
{
    Term source = call.operand(call.has("src") ? "src" : "value").cast(x.type());
    if (source.rank() == 0)
        return expandedLike(source, indices);
    unify(std::ssize(source.shape()), std::ssize(indices.shape()), "The ranks of the source and of the indices");
    for (const int64_t axis : sequence(0, source.rank())) {
        if (!source.shape()[axis].isSameAs(indices.shape()[axis]))
            source = subscript(source, axis, {Subscript::Kind::Range, Term(), indices.extent(axis)});
    }
    return source;
}

Term scatteredBy(AtenCall& call, const Term& x, Combination combination)
{
    const Term indices = call.tensor("index").withRank(1);
    return x.then(ops::Scatter{false, call.integer("dim"), combination}, {indices, updatesFor(call, x, indices)});
}

/// A list of indices along one axis, as a scatter takes them.
Term spreadIndices(AtenCall& call, int64_t axis, const Term& source)
{
    return expandedLike(call.tensor("index").withRank(source.rank() - axisPosition(axis, source.rank())), source);
}

Term slicesWritten(AtenCall& call, const Term& x, Combination combination)
{
    const int64_t axis = call.axis("dim", x.rank());
    Term source = call.operand(call.has("source") ? "source" : "value").cast(x.type());
    if (call.has("alpha"))
        source = source * call.typed("alpha");
    if (source.rank() == 0)
        source = source.then(
            ops::Expand(),
            {joined(call.node, {x.extents(0, axis), call.tensor("index").withRank(1).extents(), x.extents(axis + 1)})});
    return x.then(ops::Scatter{false, axis, combination}, {spreadIndices(call, axis, source), source});
}

Term lowerMaskedScatter(AtenCall& call, const Term& given)
{
    const Terms both = broadcastTogether({given, call.tensor("mask")});
    const Term counts =
        flattened(both[1]).cast(ElementType::Int64).then(ops::CumulativeSum(), {Tensor::of<int64_t>({}, {0})});
    // A first value that is never chosen, since the source may be empty.
    const Term source = flattened(call.tensor("source")).padded({1}, {0});
    return both[1].choose(shapedLike(source.gathered(0, counts), both[0]), both[0]);
}

/// How many of the sorted `boundaries` along the last axis lie before each value.
Term searched(AtenCall& call, const Term& boundaries)
{
    const Term values = call.operand("self");
    const ElementType type = promoted({values, boundaries});
    const bool isRight = call.choice("side", {"left", "right"}) + (call.flag("right") ? 1 : 0) > 0;
    call.ignore({"out_int32"});
    const Term rows = boundaries.rank() == 1 ? boundaries : boundaries.unsqueezed({-2});
    return rows.cast(type)
        .binary(isRight ? Function::Greater : Function::GreaterEqual, values.cast(type).unsqueezed({-1}))
        .unary(ops::Unary::Function::Not)
        .cast(ElementType::Int64)
        .reduced(ops::Reduce::Function::Sum, {-1}, false);
}

/// For each of the indices, the number of its bag, as a column. One that is in no bag gets `count`.
Term bagsOf(AtenCall& call, const Term& table, const Term& indices, const Term& count)
{
    const Term hasBegun = call.tensor("offsets")
                              .cast(ElementType::Int64)
                              .binary(Function::LessEqual, positionsAlong(indices, 0).withRank(2));
    const Term bags = hasBegun.cast(ElementType::Int64).reduced(ops::Reduce::Function::Sum, {1}) - 1;
    // A negative row counts from the end, except in the kernels' own operators, where it stands for none.
    const int64_t padding = call.integer("padding_idx", -1);
    if (padding < 0 && (!call.has("padding_idx") || call.node.source().type != "embedding_bag"))
        return bags;
    const Term row = padding < 0 ? table.extent(0) + table.list({padding}) : table.list({padding});
    return indices.withRank(2).binary(Function::Equal, row).choose(count, bags);
}

/// PyTorch starts with a bag's first row and takes what is greater, so it passes over a NaN in any later row.
Term maximaOfBags(const Term& rows, const Term& bags, const Term& count)
{
    const Term isMember = countingUpTo(count.squeezed({0})).withRank(3).binary(Function::Equal, bags);
    const Term seen = isMember.cast(ElementType::Int64).then(ops::CumulativeSum(), {Tensor::of<int64_t>({}, {1})});
    const Term competes = seen.binary(Function::Equal, 1).binary(Function::Or, rows.binary(Function::Equal, rows));
    const Term candidates = isMember.binary(Function::And, competes).choose(rows, -HUGE_VAL);
    return anyAlong(isMember, {1}, false).choose(candidates.reduced(ops::Reduce::Function::Max, {1}, false), 0);
}

Term lowerEmbeddingBag(AtenCall& call, const Term& table)
{
    call.ignore({"scale_grad_by_freq", "sparse"});
    const Term indices = call.tensor("indices").cast(ElementType::Int64);
    const Term count = call.tensor("offsets").extent(0) - (call.flag("include_last_offset") ? 1 : 0);
    const Term bags = bagsOf(call, table, indices, count);
    Term rows = table.gathered(0, indices).widened();
    if (const Term weights = call.optional("per_sample_weights"))
        rows = rows * weights.widened().withRank(2);
    const int64_t mode = call.integer("mode", 0);
    if (mode == 2)
        return maximaOfBags(rows, bags, count);
    // One more bag takes the rows that are in none.
    const auto summed = [&](const Term& values) { return sumsByGroup(values, bags, count + 1).sliced(0, 0, -1); };
    const Term sums = summed(rows);
    return mode == 0 ? sums : sums / summed(expandedLike(rows.like(1), bags)).binary(Function::Max, 1);
}

} // namespace

Term sumsByGroup(const Term& rows, const Term& groups, const Term& count)
{
    // A product with a matrix of zeros and ones would carry an infinity or a NaN into every group.
    const Term zeros = rows.like(0).then(ops::Expand(), {joined(rows.patch(), {count, rows.extent(1)})});
    return zeros.then(ops::Scatter{false, 0, Combination::Add}, {expandedLike(groups, rows), rows});
}

void addIndexingRules(Rules& rules)
{
    rules.add("index _unsafe_index", lowerIndex);
    rules.add("index_put! _unsafe_index_put", lowerIndexPut);
    rules.add("index_select", onAnyRank([](AtenCall& call, const Term& x) {
                  return x.gathered(call.integer("dim"), call.tensor("index").withRank(1));
              }));
    rules.add("embedding", [](AtenCall& call, const Term& table) {
        call.ignore({"padding_idx", "scale_grad_by_freq", "sparse"}); // These concern gradients.
        return table.gathered(0, call.tensor("indices"));
    });
    rules.add("embedding_bag _embedding_bag _embedding_bag_forward_only", lowerEmbeddingBag);
    rules.add("gather", [](AtenCall& call, const Term& x) {
        const Term indices = call.tensor("index");
        const Term picked = x.withRank(1).then(ops::GatherElements{call.integer("dim")}, {indices.withRank(1)});
        return indices.rank() == 0 ? picked.reshaped({}) : picked;
    });
    rules.add("take", [](AtenCall& call, const Term& x) { return flattened(x).gathered(0, call.tensor("index")); });
    rules.add("take_along_dim", [](AtenCall& call, const Term& x) {
        const Term indices = call.tensor("indices");
        if (!call.has("dim"))
            return flattened(x).gathered(0, flattened(indices));
        const int64_t axis = call.axis("dim", x.rank());
        const auto against = [&](const Term& own, const Term& other) {
            return own.then(ops::Expand(),
                            {joined(call.node, {other.extents(0, axis), own.list({1}), other.extents(axis + 1)})});
        };
        return against(x, indices).then(ops::GatherElements{axis}, {against(indices, x)});
    });
    rules.add("scatter!", onAnyRank([](AtenCall& call, const Term& x) {
                  return scatteredBy(call, x, static_cast<Combination>(call.choice("reduce", {"", "add", "multiply"})));
              }));
    rules.add("scatter_add!",
              onAnyRank([](AtenCall& call, const Term& x) { return scatteredBy(call, x, Combination::Add); }));
    rules.add("scatter_reduce!", onAnyRank([](AtenCall& call, const Term& x) {
                  const Term indices = call.tensor("index").withRank(1);
                  return scatterReduced(call, x, call.integer("dim"), indices, updatesFor(call, x, indices));
              }));
    rules.add("index_copy! index_fill!",
              onAnyRank([](AtenCall& call, const Term& x) { return slicesWritten(call, x, Combination::Replace); }));
    rules.add("index_add!",
              onAnyRank([](AtenCall& call, const Term& x) { return slicesWritten(call, x, Combination::Add); }));
    rules.add("masked_scatter!", lowerMaskedScatter);
    rules.add("masked_select", [](AtenCall& call, const Term& x) {
        const Terms both = broadcastTogether({x, call.tensor("mask")});
        return flattened(both[0]).gathered(0, coordinatesOf(flattened(both[1])).squeezed({0}));
    });
    rules.add("nonzero argwhere", [](AtenCall&, const Term& x) { return coordinatesOf(x).transposed({1, 0}); });
    rules.add("nonzero_numpy", [](AtenCall&, const Term& x) { return listedCoordinates(x); });
    rules.add("one_hot", [](AtenCall& call, const Term& x) {
        Term depth = call.size("num_classes", -1).squeezed({0});
        if (depth.info().integers() == Dims{-1})
            depth = x.reduced(ops::Reduce::Function::Max, sequence(0, x.rank()), false) + 1;
        return x.then(ops::OneHot(), {depth, Dims{0, 1}});
    });
    rules.add("isin", [](AtenCall& call) {
        call.ignore({"assume_unique"});
        const Term x = call.operand(call.has("element") ? "element" : "elements");
        const Term set = call.operand(call.has("test_element") ? "test_element" : "test_elements");
        const ElementType type = promoted({x, set});
        const Term found =
            anyAlong(x.cast(type).unsqueezed({-1}).binary(Function::Equal, flattened(set.cast(type))), {-1}, false);
        return call.flag("invert") ? found.unary(ops::Unary::Function::Not) : found;
    });
    rules.add("bucketize", [](AtenCall& call) { return searched(call, call.tensor("boundaries")); });
    rules.add("searchsorted", [](AtenCall& call) { return searched(call, call.tensor("sorted_sequence")); });
}

} // namespace axiscope::torch_format
