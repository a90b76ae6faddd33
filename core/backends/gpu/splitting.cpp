#include "core/backends/gpu/splitting.h"

#include "core/backends/gpu/piece.h"
#include "core/ops/kernels/strided.h"
#include "core/ops/rearrange.h"
#include "core/ops/slice.h"
#include "core/passes/matching.h"
#include "core/passes/rules/reordering.h"
#include "core/support/text.h"

namespace axiscope::gpu {
namespace {

using Stretches = std::vector<Stretch>;

Stretches stretchesOf(int64_t extent, int64_t length)
{
    Stretches stretches;
    for (int64_t first = 0; first < extent; first += length)
        stretches.push_back({first, std::min(first + length, extent)});
    return stretches;
}

/// Chooses into which stretches each axis of a node's output is cut.
class GridSearch {
public:
    GridSearch(const Graph& graph, const Node& node, const Piece& whole)
    {
        for (size_t axis = 0; axis < whole.output.size(); ++axis) {
            std::vector<Cut>& cuts = cuts_.emplace_back();
            const int64_t extent = whole.output[axis].length();
            // Stretches of the last axis keep to whole groups of four, which one RGBA texel holds.
            const int64_t unit = axis + 1 == whole.output.size() && extent % 4 == 0 ? 4 : 1;
            int64_t previous = 0;
            for (int64_t parts = 1; parts <= mostPieces; ++parts) {
                const int64_t length = ((extent - 1) / unit / parts + 1) * unit;
                if (length == std::exchange(previous, length))
                    continue;
                if (auto cut = tryCut(graph, node, whole, axis, stretchesOf(extent, length)))
                    cuts.push_back(std::move(*cut));
            }
        }
    }

    /// As coarse as it can be, above all on the inner axes. A variable that no grid brings within the capacity has no
    /// say, as with the row that a long sum runs over.
    std::vector<Stretches> choose(int64_t capacity) const
    {
        std::vector<const Cut*> grid;
        for (const std::vector<Cut>& cuts : cuts_)
            grid.push_back(&cuts.back());
        const std::vector<bool> attainable = fitting(grid, capacity);
        for (size_t axis = grid.size(); axis-- > 0;) {
            grid[axis] = cuts_[axis].data();
            while (!std::ranges::equal(fitting(grid, capacity), attainable, std::greater_equal()))
                ++grid[axis];
        }
        std::vector<Stretches> chosen;
        for (const Cut* cut : grid)
            chosen.push_back(cut->stretches);
        return chosen;
    }

private:
    struct Cut {
        Stretches stretches;
        /// For each input and then the output, the most that a piece has on each axis.
        std::vector<Dims> largest;
    };

    static std::optional<Cut> tryCut(const Graph& graph, const Node& node, const Piece& whole, size_t axis,
                                     Stretches stretches)
    {
        Cut cut{std::move(stretches), std::vector<Dims>(whole.reads.size() + 1)};
        for (const Stretch& stretch : cut.stretches) {
            Piece piece = whole;
            if (!piece.narrow(graph, node, axis, stretch))
                return std::nullopt;
            piece.reads.push_back(piece.output);
            for (size_t i = 0; i < piece.reads.size(); ++i) {
                cut.largest[i].resize(piece.reads[i].size());
                std::ranges::transform(cut.largest[i], dimsOf(piece.reads[i]), cut.largest[i].begin(),
                                       std::ranges::max);
            }
        }
        return cut;
    }

    static std::vector<bool> fitting(const std::vector<const Cut*>& grid, int64_t capacity)
    {
        std::vector<bool> fits;
        for (size_t i = 0; !grid.empty() && i < grid.front()->largest.size(); ++i) {
            Dims dims = grid.front()->largest[i];
            for (const Cut* cut : grid)
                std::ranges::transform(dims, cut->largest[i], dims.begin(), std::ranges::min);
            fits.push_back(elementCount(dims) <= capacity);
        }
        return fits;
    }

    /// For each axis, the cuts that are possible, from none at all to the finest.
    std::vector<std::vector<Cut>> cuts_;
};

/// The block of its input that a node is, if it is a slice without steps.
std::optional<CellRanges> blockOf(const Graph& graph, const Node* node)
{
    if (node == nullptr || !node->op.is<ops::Slice>() || !graph.info(node->input(0)).dims())
        return std::nullopt;
    CellRanges box;
    for (const ops::Slice::Range& range : ops::Slice::ranges(graph.operands(*node))) {
        if (range.step != 1 || !range.first.isNumber() || !range.count.isNumber() || range.count == 0)
            return std::nullopt;
        box.push_back({range.first.number(), range.first.number() + range.count.number()});
    }
    return box;
}

/// Adds to a patch what supplies blocks of variables, each once.
class BlockSupply {
public:
    BlockSupply(const Graph& graph, Patch& patch, const Capacity& capacity)
        : graph_(graph), patch_(patch), capacity_(capacity)
    {
    }

    VariableId take(VariableId variable, const CellRanges& box)
    {
        if (variable == VariableId::None || dimsOf(box) == graph_.info(variable).dims())
            return variable;
        Dims starts;
        std::ranges::transform(box, std::back_inserter(starts), &Stretch::first);
        VariableId& known = known_[{variable, starts, dimsOf(box)}];
        if (known == VariableId::None)
            known = cutOut(variable, box, starts);
        return known;
    }

    VariableId join(const VariableIds& parts, size_t axis)
    {
        if (parts.size() == 1)
            return parts.front();
        if (parts.size() <= capacity_.mostOperands)
            return patch_.add(ops::Concat{static_cast<int64_t>(axis)}, parts);
        VariableIds groups;
        for (const Stretch& group : stretchesOf(std::ssize(parts), static_cast<int64_t>(capacity_.mostOperands)))
            groups.push_back(join({parts.begin() + group.first, parts.begin() + group.end}, axis));
        return join(groups, axis);
    }

private:
    VariableId cutOut(VariableId variable, CellRanges box, const Dims& starts)
    {
        if (const Tensor* value = graph_.constant(variable))
            return patch_.constant(blockOfConstant(*value, starts, dimsOf(box)), graph_.variable(variable).name);
        const bool isLarge = graph_.info(variable).count().number() > capacity_.values;
        const Node* producer = isLarge ? passes::plainProducer(graph_, variable) : nullptr;
        if (producer != nullptr && producer->op.is<ops::Concat>())
            return takeFromParts(*producer, box);
        if (const auto outer = blockOf(graph_, producer)) {
            for (size_t axis = 0; axis < box.size(); ++axis)
                box[axis] = {box[axis].first + (*outer)[axis].first, box[axis].end + (*outer)[axis].first};
            return take(producer->input(0), box);
        }
        Dims ends;
        std::ranges::transform(box, std::back_inserter(ends), &Stretch::end);
        return patch_.add(ops::Slice{},
                          {variable, patch_.constant(Tensor::list(starts)), patch_.constant(Tensor::list(ends))});
    }

    VariableId takeFromParts(const Node& concat, const CellRanges& box)
    {
        const size_t axis = axisPosition(concat.op.as<ops::Concat>()->axis, box.size());
        VariableIds parts;
        int64_t first = 0;
        for (const VariableId part : concat.inputs) {
            const int64_t extent = graph_.info(part).dims().value()[axis];
            CellRanges inner = box;
            inner[axis] = {std::max<int64_t>(box[axis].first - first, 0), std::min(box[axis].end - first, extent)};
            if (inner[axis].length() > 0)
                parts.push_back(take(part, inner));
            first += extent;
        }
        return join(parts, axis);
    }

    static Tensor blockOfConstant(const Tensor& value, const Dims& starts, const Dims& dims)
    {
        const Dims strides = rowMajorStrides(value.dims());
        const kernels::View view{std::inner_product(starts.begin(), starts.end(), strides.begin(), int64_t{0}),
                                 strides};
        return Tensor::derived(value.type(), dims, [=] { return kernels::extract(value, view, dims); });
    }

    const Graph& graph_;
    Patch& patch_;
    const Capacity& capacity_;
    std::map<std::tuple<VariableId, Dims, Dims>, VariableId> known_;
};

class NodeSplit {
public:
    NodeSplit(const Graph& graph, const Node& node, std::vector<Stretches> grid, Patch& patch, const Capacity& capacity)
        : graph_(graph), node_(node), grid_(std::move(grid)), patch_(patch), blocks_(graph, patch, capacity)
    {
    }

    /// Cuts `piece` along `axis` and all after it, and joins the results.
    VariableId compute(const Piece& piece, size_t axis = 0)
    {
        if (axis == grid_.size())
            return add(piece);
        VariableIds parts;
        for (const Stretch& stretch : grid_[axis]) {
            Piece part = piece;
            if (!part.narrow(graph_, node_, axis, stretch))
                fail("Its axes can't be split independently.");
            parts.push_back(compute(part, axis + 1));
        }
        return blocks_.join(parts, axis);
    }

private:
    VariableId add(const Piece& piece)
    {
        VariableIds inputs;
        for (size_t i = 0; i < piece.reads.size(); ++i)
            inputs.push_back(piece.lists.contains(i) ? patch_.constant(Tensor::list(piece.lists.at(i)))
                                                     : blocks_.take(node_.input(i), piece.reads[i]));
        return patch_.addAs(node_, piece.op, inputs).front();
    }

    const Graph& graph_;
    const Node& node_;
    std::vector<Stretches> grid_;
    Patch& patch_;
    BlockSupply blocks_;
};

/// "2 along N and 3 along H".
std::string describe(const std::vector<Stretches>& grid, const Node& node)
{
    const Order* order = passes::windowOrderOf(node);
    std::vector<std::string> cuts;
    for (size_t axis = 0; axis < grid.size(); ++axis) {
        if (grid[axis].size() > 1)
            cuts.push_back(fmt::format("{} along {}", grid[axis].size(),
                                       order != nullptr ? printable((*order)[axis]) : fmt::format("axis {}", axis)));
    }
    return join(cuts, " and ");
}

/// A slice of what has been split reads the pieces instead, so that they need not be joined.
Proposal sliceFromPieces(const Graph& graph, const Node& node, const Capacity& capacity)
{
    const auto box = blockOf(graph, &node);
    const Node* producer = passes::plainProducer(graph, node.input(0));
    if (!box || graph.info(node.input(0)).count().number() <= capacity.values || producer == nullptr ||
        !(producer->op.is<ops::Concat>() || blockOf(graph, producer)))
        return {};
    Patch patch(graph, node,
                fmt::format("The slice is taken from the pieces of what doesn't fit {}.", capacity.holder));
    patch.replace(node.output(), BlockSupply(graph, patch, capacity).take(node.input(0), *box));
    return patch;
}

Proposal splitNode(const Graph& graph, const Node& node, const Capacity& capacity)
{
    if (node.op.is<ops::Slice>())
        return sliceFromPieces(graph, node, capacity);
    const auto whole = Piece::whole(graph, node);
    if (!whole || node.op.is<ops::Concat>())
        return {};
    int64_t largest = elementCount(dimsOf(whole->output));
    for (const CellRanges& read : whole->reads)
        largest = std::max(largest, elementCount(dimsOf(read)));
    if (largest <= capacity.values)
        return {};

    const std::string trouble = fmt::format("{} values don't fit {}", withThousands(largest), capacity.holder);
    std::vector<Stretches> grid = GridSearch(graph, node, *whole).choose(capacity.values);
    int64_t pieces = 1;
    for (const Stretches& stretches : grid)
        pieces = std::min(pieces * std::ssize(stretches), mostPieces + 1);
    if (pieces == 1)
        return NearMiss{trouble + ", but no block of this node's output needs few enough of them."};
    if (pieces > mostPieces)
        return NearMiss{fmt::format("{}, but it would take more than {} pieces.", trouble, mostPieces)};
    Patch patch(graph, node,
                fmt::format("{}, so the output is computed in pieces: {}.", trouble, describe(grid, node)));
    patch.replace(node.output(), NodeSplit(graph, node, std::move(grid), patch, capacity).compute(*whole));
    return patch;
}

} // namespace

Pass splitLargeVariables(const Capacity& capacity)
{
    return {"split-large-variables", "Split large variables",
            fmt::format("Computes in pieces what doesn't fit {}. Windows overlap at the seams.", capacity.holder),
            passes::firstOf({[=](const Graph& graph, const Node& node) { return splitNode(graph, node, capacity); }})};
}

} // namespace axiscope::gpu
