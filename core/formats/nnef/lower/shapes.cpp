#include "core/formats/nnef/lower/lowering.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

Term lowerReshape(const OperationCall& call)
{
    const Term x = call[0];
    const Shape& input = x.shape();
    const int64_t rank = std::ssize(input);
    const int64_t start = call.integer("axis_start");
    const int64_t count = call.integer("axis_count") == -1 ? rank - start : call.integer("axis_count");
    if (start < 0 || start > rank || count < 0 || count > rank - start)
        fail("The axes to reshape are not among the input's {}.", rank);
    // A zero copies the extent at its own position, in NNEF and in the canonical operator.
    Dims target(static_cast<size_t>(start), 0);
    const std::optional<Dims> after = toDims({input.begin() + start + count, input.end()});
    if (!after || call.node().hasInput(1)) {
        const Terms lists{x.extents(0, start), call.extents("shape", 1), x.extents(start + count)};
        const bool copies = std::ranges::count(lists[1].info().extents().value_or(Shape()), 0) > 0;
        return copies ? x.then(ops::Reshape(), {joined(x.patch(), lists)}) : x.withShape(lists);
    }
    for (const int64_t extent : call.integers("shape"))
        target.push_back(extent == 0 && std::ssize(target) >= rank ? 1 : extent);
    target.insert(target.end(), after->begin(), after->end());
    return x.then(ops::Reshape(), {target});
}

Term lowerTranspose(const OperationCall& call)
{
    Dims from = call.integers("axes");
    const Term x = call[0].withRank(std::min(from.size(), largestRank));
    while (from.size() < x.rank())
        from.push_back(std::ssize(from));
    return x.then(ops::Transpose{from});
}

void lowerSplit(const OperationCall& call)
{
    Dims sizes = call.integers("ratios");
    if (sizes.size() != call.node().node().outputs.size())
        fail("It has {}, but {}.", counted(sizes.size(), "ratio"),
             counted(call.node().node().outputs.size(), "result"));
    const int64_t extent = numberOf(call[0].shape()[axisPosition(call.integer("axis"), call[0].rank())]);
    const int64_t total = std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
    if (std::ranges::min(sizes) < 1 || std::ranges::max(sizes) > extent || extent % total != 0)
        fail("An extent of {} can't be split in the ratios {}.", extent, join(sizes, ":"));
    for (int64_t& size : sizes)
        size *= extent / total;
    call.node().become(ops::Split{call.integer("axis")}, {call[0].id(), call.node().list(sizes)});
}

Term lowerSlice(const OperationCall& call)
{
    const Dims axes = call.integers("axes");
    const Dims steps = call.integers("stride").empty() ? Dims(axes.size(), 1) : call.integers("stride");
    Term ends = call.extents("end", 2);
    // With steps of 1, an end of 0 is the end of the axis.
    const Shape stated = ends.info().extents().value_or(Shape());
    if (steps == Dims(steps.size(), 1) && std::ranges::count(stated, 0) > 0) {
        const std::optional<Dims> numbers = toDims(stated);
        Dims added = numbers.value_or(Dims(stated.size(), 0));
        for (size_t i = 0; i < added.size(); ++i)
            added[i] = stated[i] == 0 ? openEnd : added[i];
        ends = numbers ? ends.list(added) : ends + ends.list(added);
    }
    return call[0].then(ops::Slice(), {call.extents("begin", 1), ends, axes, steps});
}

} // namespace

void addShapeLowerings(LoweringTable& table)
{
    table.add("copy", [](const OperationCall& call) { return call[0]; });
    table.add("update", [](const OperationCall& call) {
        call.node().explain("one run sees only the new value, and none keeps it");
        return call[1];
    });
    table.add("copy_n", [](const OperationCall& call) {
        unify(call.integer("times"), std::ssize(call.node().node().outputs), "The numbers of copies and of results");
        for (size_t i = 0; i < call.node().outputCount(); ++i)
            call[0].give(i);
    });
    table.add("reshape", lowerReshape);
    table.add("squeeze", [](const OperationCall& call) { return call[0].squeezed(call.integers("axes")); });
    table.add("unsqueeze", [](const OperationCall& call) { return call[0].unsqueezed(call.integers("axes")); });
    table.add("transpose", lowerTranspose);
    table.add("concat",
              [](const OperationCall& call) { return concatenated(call.node().terms(), call.integer("axis")); });
    table.add("stack", [](const OperationCall& call) { return stacked(call.node().terms(), call.integer("axis")); });
    table.add("split", lowerSplit);
    table.add("unstack", [](const OperationCall& call) { call.node().giveUnstacked(call[0], call.integer("axis")); });
    table.add("slice", lowerSlice);
    table.add("tile",
              [](const OperationCall& call) { return call[0].then(ops::Tile(), {call.extents("repeats", 1)}); });
    table.add("pad", [](const OperationCall& call) {
        return paddedByPairs(call[0], call.integers("padding"), borderNamed(call.word("border")), call.real("value"));
    });
    table.add("gather", [](const OperationCall& call) { return call[0].gathered(call.integer("axis"), call[1]); });
}

} // namespace axiscope::nnef_format
