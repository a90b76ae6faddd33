#include "core/builder/index_terms.h"

#include "core/ops/gather.h"
#include "core/ops/generate.h"
#include "core/ops/reshape.h"

namespace axiscope {
namespace {

/// The axes up to `rank`, with these first.
Dims axesLedBy(Dims leading, size_t rank)
{
    for (const int64_t axis : sequence(0, rank)) {
        if (std::ranges::count(leading, axis) == 0)
            leading.push_back(axis);
    }
    return leading;
}

/// The values sorted along the first axis, and where they were. Equal ones keep their sequence.
Terms sortedWithPlaces(const Term& x)
{
    return outputsOf(x.patch(), ops::TopK{0, false}, {x, x.extent(0)}, 2);
}

/// Each line along the first axis, sorted.
struct SortedRuns {
    Term places;
    /// Whether a value differs from the one before it.
    Term isNew;

    explicit SortedRuns(const Term& x)
    {
        using enum ops::Binary::Function;
        const Terms sorted = sortedWithPlaces(x);
        const Term steps = positionsAlong(x, 0);
        const Term previous = sorted[0].gathered(0, (steps - 1).binary(Max, 0));
        places = sorted[1];
        isNew = sorted[0]
                    .binary(Equal, previous)
                    .unary(ops::Unary::Function::Not)
                    .binary(Or, steps.binary(Equal, 0).withRank(x.rank()));
    }

    /// For each value in its own place, the number of distinct smaller ones.
    Term ranks() const
    {
        const Term runs = isNew.cast(ElementType::Int64).then(ops::CumulativeSum(), {places.like(0)}) - 1;
        return runs.then(ops::Scatter{false}, {places, runs});
    }
};

/// One number for each slice along the axis, which sorts as the slice does.
Term sortingKeys(const Term& x, size_t axis)
{
    if (x.rank() == 1)
        return x;
    Term keys = x.transposed(axesLedBy({static_cast<int64_t>(axis)}, x.rank())).then(ops::Flatten{.axis = 1});
    const Extent size = keys.shape()[1];
    if (!size.isNumber())
        throw Declined(Problem::Kind::Blocked, "Its meaning depends on the size of a slice, which is not fixed.");
    if (size == 0)
        return positionsAlong(keys, 0) * 0;
    // Each round joins the ranks of two neighbouring columns into one key.
    for (int64_t columns = size.number(); columns > 1; columns = (columns + 1) / 2) {
        const Term ranks = SortedRuns(keys).ranks().padded({0, 0}, {0, columns % 2});
        keys = ranks.sliced(1, 0, openEnd, 2) * keys.extent(0) + ranks.sliced(1, 1, openEnd, 2);
    }
    return keys.squeezed({1});
}

} // namespace

Term reversedSequences(const Term& x, const Term& lengths, int64_t batchAxis, int64_t timeAxis)
{
    const std::vector<size_t> axes = axisPositions({batchAxis, timeAxis}, x.rank());
    const Dims from = axesLedBy({axes.begin(), axes.end()}, x.rank());
    Dims back;
    for (const int64_t axis : sequence(0, from.size()))
        back.push_back(std::ranges::find(from, axis) - from.begin());
    const Term steps = positionsAlong(x, from[1]).unsqueezed({1});
    const Term ends = lengths.unsqueezed({1, 2});
    const Term sources = steps.binary(ops::Binary::Function::Less, ends).choose(ends - 1 - steps, steps);
    return x.transposed(from).then(ops::GatherBlocks{1}, {sources}).transposed(back);
}

UniqueSlices uniqueSlices(const Term& x, size_t axis, bool sorted)
{
    const Term keys = sortingKeys(x, axis);
    const SortedRuns runs(keys);
    const Term starts = runs.isNew.then(ops::NonZero()).squeezed({0});
    const Term ends = concatenated({starts, keys.extent(0)}, 0).sliced(0, 1, openEnd);
    const UniqueSlices slices{runs.places.gathered(0, starts), runs.ranks(), ends - starts};
    if (sorted)
        return slices;
    const Terms byPlace = sortedWithPlaces(slices.firsts);
    return {byPlace[0], sortedWithPlaces(byPlace[1])[1].gathered(0, slices.inverse),
            slices.counts.gathered(0, byPlace[1])};
}

} // namespace axiscope
