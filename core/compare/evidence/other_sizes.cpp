#include "core/compare/evidence/other_sizes.h"

#include "core/ops/all.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

using OpenExtent = InputSpace::OpenExtent;

/// Empty unless A's shapes fit these extents, or near ones that are not those of `first`.
std::optional<Feed> runnable(const ModelPair& pair, const Feed& first, const SymbolValues& wanted)
{
    const SymbolValues extents = first.space->fitted(wanted);
    if (extents == first.extents || !first.space->fitOf(extents).isWhole)
        return std::nullopt;
    Feed feed = pair.feeder.resized(first, extents);
    return pair.feeder.objectionTo(feed) ? std::nullopt : std::optional(std::move(feed));
}

/// What decides a model's results only from some length on.
struct Landmarks {
    /// Constants of which a run reads as many rows as its input is long.
    std::vector<std::pair<int64_t, Tensor>> tables;
    /// Numbers that are compared with positions, or added to them.
    std::set<int64_t> thresholds;
};

Landmarks landmarksOf(const ModelPair& pair, const ComparedModel& model)
{
    constexpr int64_t constantsBudgetBytes = 16'000'000;
    const Graph& graph = model.graph();
    Execution constants(graph, Execution::supplying({}), pair.progress, {}, constantsBudgetBytes);
    Landmarks found;
    for (const NodeId id : graph.nodesOf()) {
        const Node& node = graph.node(id);
        if (node.output() == VariableId::None || graph.info(node.output()).count().isNumber())
            continue;
        const auto* gather = node.op.as<ops::Gather>();
        if ((gather != nullptr || node.op.is<ops::Slice>()) && model.isFixed(node.input(0)) && model.readsSize(node)) {
            const Tensor table = constants.tryValueOf(node.input(0));
            const Shape read = graph.info(node.output()).shape.value_or(Shape());
            int64_t rows = 0;
            for (size_t axis = 0; table.isPresent() && axis < table.rank(); ++axis) {
                if (gather != nullptr ? axis == axisPosition(gather->axis, table.rank())
                                      : axis >= read.size() || !read[axis].isNumber())
                    rows = std::max(rows, table.dims()[axis]);
            }
            if (rows > 0 && isComputable(table.type()))
                found.tables.emplace_back(rows, table);
        }
        if (!node.op.is<ops::Binary>() && !node.op.is<ops::Clip>() && !node.op.is<ops::Triangle>())
            continue;
        for (const VariableId input : node.inputs) {
            const auto numbers =
                input != VariableId::None && isInteger(graph.info(input).type) && node.op.name() != "equal"
                    ? graph.info(input).integers()
                    : std::nullopt;
            if (numbers && numbers->size() == 1 && numbers->front() > -INT32_MAX / 2 &&
                numbers->front() < INT32_MAX / 2)
                found.thresholds.insert(std::abs(numbers->front()));
        }
    }
    return found;
}

/// The length from which on the landmarks of `mine` that `theirs` lacks are all in play. 0 if there are none.
int64_t lengthToReach(const Landmarks& mine, const Landmarks& theirs)
{
    int64_t length = 0;
    for (const auto& entry : mine.tables) {
        const Tensor& table = entry.second;
        const auto isTwin = [&](const auto& other) {
            const double tolerance = std::max(roundingOf(table.type()), roundingOf(other.second.type()));
            return findAgreement(table, other.second, fingerprintOf(table).scale, tolerance).has_value();
        };
        if (std::ranges::none_of(theirs.tables, isTwin))
            length = std::max(length, entry.first);
    }
    // Past the lowest threshold that only one model has, the two already take different ways.
    for (const int64_t threshold : mine.thresholds) {
        if (threshold >= 4 && !theirs.thresholds.contains(threshold))
            return std::max(length, threshold + 8);
    }
    return length;
}

} // namespace

std::vector<Feed> otherSizesThan(const ModelPair& pair, const Feed& first)
{
    using Change = std::function<int64_t(const OpenExtent&, int64_t)>;
    std::vector<Feed> feeds;
    const auto addFirstOf = [&](const std::vector<Change>& changes) {
        for (const Change& change : changes) {
            SymbolValues wanted = first.extents;
            for (const OpenExtent& open : first.space->openExtents())
                wanted[open.symbol] = std::max<int64_t>(change(open, wanted[open.symbol]), 1);
            std::optional<Feed> feed = wanted == first.extents ? std::nullopt : runnable(pair, first, wanted);
            if (feed && std::ranges::count(feeds, feed->sizes, &Feed::sizes) == 0)
                return feeds.push_back(std::move(*feed));
        }
    };
    const auto adding = [](int64_t step) -> Change {
        return [step](const OpenExtent& open, int64_t size) {
            return open.kind == OpenExtent::Batch ? size : size + step;
        };
    };
    // SAME pads otherwise for odd and even extents.
    addFirstOf({adding(1), adding(-1), adding(32)});

    // An oblong image shows a height and a width that are mixed up.
    std::string width;
    for (const OpenExtent& open : first.space->openExtents())
        width = open.kind == OpenExtent::Image ? open.symbol : width;
    const auto batching = [&](int64_t widening) -> Change {
        return [=](const OpenExtent& open, int64_t size) {
            if (open.kind == OpenExtent::Batch)
                return size == 1 ? 2 : size == 2 ? 3 : size / 2;
            return open.symbol == width ? size + widening : size;
        };
    };
    addFirstOf({batching(32), batching(0)});
    return feeds;
}

LongFeed longFeedLike(const ModelPair& pair, const Feed& first, bool reachesAll)
{
    constexpr int64_t usualLength = 130;
    const std::vector<OpenExtent>& opens = first.space->openExtents();
    auto open = std::ranges::find_if(opens, [&](const OpenExtent& one) {
        return one.kind == OpenExtent::Tokens && !roleOf(pair.a.graph(), one.input).isContinuous();
    });
    if (open == opens.end())
        open = std::ranges::find(opens, OpenExtent::Signal, &OpenExtent::kind);
    if (open == opens.end() || (!pair.a.computesWithSizes() && !pair.b.computesWithSizes()))
        return {};
    const Landmarks inA = landmarksOf(pair, pair.a);
    const Landmarks inB = landmarksOf(pair, pair.b);
    const auto [shorter, longer] = std::minmax({lengthToReach(inA, inB), lengthToReach(inB, inA)});
    const int64_t needed = reachesAll ? longer : shorter;
    int64_t steps = std::max(needed, usualLength);
    for (const auto& table : inA.tables)
        steps = std::min(steps, table.first);

    const int64_t usual = first.extents.at(open->symbol);
    const int64_t frames = first.space->fitOf(first.extents).fewestSteps;
    const int64_t perStep =
        open->kind == OpenExtent::Signal ? std::max<int64_t>(usual / std::max<int64_t>(frames, 1), 1) : 1;
    // A cache takes up some of the positions.
    const auto cache = std::ranges::find_if(opens, [&](const OpenExtent& one) {
        return one.kind == OpenExtent::Tokens && roleOf(pair.a.graph(), one.input).isContinuous();
    });
    const int64_t taken = cache == opens.end() ? 0 : first.extents.at(cache->symbol);
    LongFeed result;
    for (int64_t length = steps * perStep - taken, cut = 2; length > usual + 1; length -= cut, cut = length / 3 + 1) {
        SymbolValues wanted = first.extents;
        for (const OpenExtent& other : opens) {
            if (other.kind == OpenExtent::Batch)
                wanted[other.symbol] = 1;
            else if (other.kind == open->kind && wanted[other.symbol] == usual &&
                     (cache == opens.end() || &other == &*open))
                wanted[other.symbol] = length;
        }
        const SymbolValues extents = first.space->fitted(wanted);
        const InputSpace::Fit fit = first.space->fitOf(extents);
        if (fit.work > (needed > 0 ? 1e11 : 1e9) || fit.largestCount > 40'000'000) {
            if (needed > 0)
                result.limit = fmt::format(
                    "The models hold different tables of positions or different thresholds, which matter for up to {} "
                    "steps. A run of that length would take too long.",
                    steps);
            length = std::min(length, length / 2 + cut);
        } else if (extents.at(open->symbol) == length && (result.feed = runnable(pair, first, extents))) {
            break;
        }
    }
    return result;
}

} // namespace axiscope::compare
