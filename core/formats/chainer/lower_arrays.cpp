#include "core/builder/subscript.h"
#include "core/formats/chainer/lowering.h"
#include "core/ops/gather.h"
#include "core/ops/rearrange.h"
#include "core/ops/reshape.h"
#include "core/support/text.h"

namespace axiscope::chainer_format {
namespace {

int64_t positionOf(NodeLowering& node, std::string_view name, size_t rank)
{
    return static_cast<int64_t>(axisPosition(node.required<int64_t>(name), rank));
}

Term withLeadingAxes(const Term& x, size_t rank)
{
    return x.unsqueezed(sequence(0, std::max(rank, x.rank()) - x.rank()));
}

Term moved(const Term& x, const Dims& sources, const Dims& destinations)
{
    unify(std::ssize(sources), std::ssize(destinations), "The numbers of sources and of destinations");
    const std::vector<size_t> from = axisPositions(sources, x.rank());
    const std::vector<size_t> to = axisPositions(destinations, x.rank());
    Dims order(x.rank(), -1);
    for (size_t i = 0; i < from.size(); ++i)
        order[to[i]] = static_cast<int64_t>(from[i]);
    for (const int64_t axis : sequence(0, x.rank())) {
        if (std::ranges::count(from, axis) == 0)
            *std::ranges::find(order, -1) = axis;
    }
    return x.transposed(order);
}

void addPermutations(LoweringTable& table)
{
    table.add("Transpose", [](NodeLowering& node, const Term& x) {
        Dims reversal = sequence(0, x.rank());
        std::ranges::reverse(reversal);
        const std::vector<size_t> from = axisPositions(node.attribute("axes", reversal), x.rank());
        return x.then(ops::Transpose{{from.begin(), from.end()}});
    });
    table.add("Swapaxes", [](NodeLowering& node, const Term& x) {
        Dims from = sequence(0, x.rank());
        std::swap(from[positionOf(node, "axis1", x.rank())], from[positionOf(node, "axis2", x.rank())]);
        return x.transposed(from);
    });
    table.add("Moveaxis", [](NodeLowering& node, const Term& x) {
        return moved(x, node.required<Dims>("source"), node.required<Dims>("destination"));
    });
    table.add("Rollaxis", [](NodeLowering& node, const Term& x) {
        const int64_t axis = positionOf(node, "axis", x.rank());
        const int64_t start =
            node.integer("start", 0) + (node.integer("start", 0) < 0 ? static_cast<int64_t>(x.rank()) : 0);
        return moved(x, {axis}, {start > axis ? start - 1 : start});
    });
    table.add("Flip", [](NodeLowering& node, const Term& x) { return x.flipped(node.required<int64_t>("axis")); });
    table.add("FlipLR", [](const Term& x) { return x.flipped(1); });
    table.add("FlipUD", [](const Term& x) { return x.flipped(0); });
    table.add("Permutate", [](NodeLowering& node, const Term& x) {
        Term indices = node.term(1);
        if (holds(node, "inv"))
            indices = outputsOf(node, ops::TopK{0, false}, {indices, indices.dims()}, 2)[1];
        return x.gathered(node.integer("axis", 0), indices);
    });
    for (const bool toSpace : {true, false}) {
        table.add(toSpace ? "Depth2Space" : "Space2Depth", [toSpace](NodeLowering& node, const Term& x) {
            return x.then(ops::BlockShuffle{toSpace, node.required<int64_t>("r")});
        });
    }
}

void lowerSplit(NodeLowering& node)
{
    const Term x = node.term(0);
    const int64_t axis = positionOf(node, "axis", x.rank());
    const int64_t extent = x.dims()[axis];
    const int64_t parts = std::ssize(node.node().outputs);
    Dims sizes;
    if (node.attribute("sections") != nullptr) {
        unify(node.integer("sections", 0), parts, "The numbers of sections and of outputs");
        sizes.assign(static_cast<size_t>(parts), extent / parts);
    } else {
        int64_t first = 0;
        for (const int64_t index : node.required<Dims>("indices")) {
            const int64_t cut = std::clamp(index < 0 ? index + extent : index, first, extent);
            sizes.push_back(cut - std::exchange(first, cut));
        }
        sizes.push_back(extent - first);
    }
    node.become(ops::Split{axis}, {x.id(), node.list(sizes)});
}

/// Sequences of falling lengths become one batch for each step, of the sequences that are still running.
void lowerTransposeSequence(NodeLowering& node)
{
    const Terms sequences = node.terms();
    if (std::ranges::any_of(sequences, [](const Term& part) { return part.rank() == 0; }))
        fail("A sequence must have at least one axis.");
    const Term all = concatenated(sequences, 0);
    for (size_t step = 0; step < node.outputCount(); ++step) {
        Dims rows;
        int64_t first = 0;
        for (const Term& part : sequences) {
            if (static_cast<int64_t>(step) < part.dims()[0])
                rows.push_back(first + static_cast<int64_t>(step));
            first += part.dims()[0];
        }
        if (node.node().output(step) != VariableId::None)
            all.gathered(0, all.list(rows)).give(step);
    }
}

Term lowerPadSequence(NodeLowering& node)
{
    Terms sequences = node.terms();
    int64_t longest = 0;
    for (const Term& part : sequences)
        longest = std::max(longest, part.dims()[axisPosition(0, part.rank())]);
    for (Term& part : sequences) {
        Dims after(part.rank(), 0);
        after[0] = node.integer("length", longest) - part.dims()[0];
        part = part.padded(Dims(part.rank(), 0), after, Border::Constant, numberOf(node, "padding"));
    }
    return stacked(sequences, 0);
}

void addJoins(LoweringTable& table)
{
    table.add("Concat", [](NodeLowering& node) { return concatenated(node.terms(), node.integer("axis", 1)); });
    table.add("Stack", [](NodeLowering& node) { return stacked(node.terms(), node.integer("axis", 0)); });
    for (const auto& entry : {std::pair("Hstack", 1), {"Vstack", 2}, {"Dstack", 3}}) {
        table.add(entry.first, [rank = static_cast<size_t>(entry.second)](NodeLowering& node) {
            Terms parts = node.terms();
            for (Term& part : parts)
                part = withLeadingAxes(part, std::min<size_t>(rank, 2)).withRank(rank);
            return concatenated(parts, rank == 3 ? 2 : (rank == 1 && parts.front().rank() > 1 ? 1 : 0));
        });
    }
    table.add("PadSequence", lowerPadSequence);
    table.add("SplitAxis", lowerSplit);
    table.add("Separate", [](NodeLowering& node) { node.giveUnstacked(node.term(0), node.integer("axis", 0)); });
    table.add("TransposeSequence", lowerTransposeSequence);
}

/// NumPy's subscripts. The item "array" stands for the indices in the second input.
Term lowerGetItem(NodeLowering& node, const Term& x, const Term& indices)
{
    using Kind = Subscript::Kind;
    std::vector<Subscript> items;
    // The places of the numbers and the array among the items.
    Dims picking;
    std::optional<int64_t> array;
    for (const std::string& text : split(node.required<std::string>("slices"), ',')) {
        const bool isArray = trimmed(text) == "array";
        if (isArray && (array || indices.type() == ElementType::Bool))
            node.decline("a mask, or several arrays of indices");
        array = isArray ? std::ssize(items) : array;
        const auto item = isArray ? Subscript() : Subscript::parse(trimmed(text));
        if (!item)
            fail("{} is not a subscript.", quote(trimmed(text)));
        items.push_back(*item);
        if (isArray || items.back().kind == Kind::Index)
            picking.push_back(std::ssize(items) - 1);
    }
    const Term sliced = subscript(x, items);
    if (!array)
        return sliced;
    const auto makesAxis = [](const Subscript& item) { return item.kind != Kind::Index; };
    const auto place = items.begin() + *array;
    const bool countsFromEnd = std::ranges::count(items.begin(), place, Kind::Ellipsis, &Subscript::kind) > 0;
    const int64_t axis =
        countsFromEnd ? -std::count_if(place, items.end(), makesAxis) : std::count_if(items.begin(), place, makesAxis);
    // Where a slice stands between the array and a number, NumPy puts the array's axes first.
    const bool areAdjacent = picking.back() - picking.front() + 1 == std::ssize(picking);
    return areAdjacent ? sliced.gathered(axis, indices) : moved(sliced, {axis}, {0}).gathered(0, indices);
}

Term lowerPad(NodeLowering& node, const Term& x)
{
    const auto mode = node.required<std::string>("mode");
    const auto* border = std::ranges::find(borderNames, mode);
    if (border == borderNames.end())
        node.decline("the mode " + quote(mode));
    const AttributeValue* value = node.attribute("constant_values");
    if (value != nullptr &&
        (std::holds_alternative<Dims>(*value) || std::holds_alternative<std::vector<double>>(*value)))
        node.decline("a value for each side");
    return paddedByPairs(x, node.required<Dims>("pad_width"), static_cast<Border>(border - borderNames.begin()),
                         value != nullptr ? numberOf(node, "constant_values") : 0);
}

Term lowerRepeat(NodeLowering& node, const Term& whole)
{
    const Term x = node.attribute("axis") != nullptr ? whole : whole.reshaped({-1});
    const int64_t axis = node.integer("axis", 0);
    const auto repeats = node.required<Dims>("repeats");
    if (repeats.size() == 1)
        return x.repeated(axis, repeats[0]);
    unify(std::ssize(repeats), x.dims()[axisPosition(axis, x.rank())], "The number of repeats and the axis");
    Dims indices;
    for (size_t i = 0; i < repeats.size(); ++i) {
        if (repeats[i] < 0 || repeats[i] > (1 << 24) - std::ssize(indices))
            node.decline("so many repeats");
        indices.insert(indices.end(), static_cast<size_t>(repeats[i]), static_cast<int64_t>(i));
    }
    return x.gathered(axis, x.list(indices));
}

void addRepetitions(LoweringTable& table)
{
    table.add("Pad", lowerPad);
    table.add("Repeat", lowerRepeat);
    table.add("BroadcastTo",
              [](NodeLowering& node, const Term& x) { return x.expanded(node.required<Dims>("shape")); });
    table.add("Tile", [](NodeLowering& node, const Term& x) {
        auto repeats = node.required<Dims>("reps");
        repeats.insert(repeats.begin(), std::max(x.rank(), repeats.size()) - repeats.size(), 1);
        return withLeadingAxes(x, repeats.size()).then(ops::Tile(), {repeats});
    });
    table.add("Broadcast", [](NodeLowering& node) {
        Shape shape;
        for (const Term& x : node.terms())
            shape = broadcast(shape, toShape(x.dims()));
        for (size_t i = 0; i < node.outputCount(); ++i)
            node.term(i).expanded(toDims(shape).value()).give(i);
    });
}

} // namespace

void addArrayLowerings(LoweringTable& table)
{
    table.add("Identity Copy", [](NodeLowering& node) {
        for (size_t i = 0; i < node.outputCount(); ++i)
            node.term(i).give(i);
    });
    table.add("Reshape",
              [](NodeLowering& node, const Term& x) { return x.withShape({x.list(node.required<Dims>("shape"))}); });
    table.add("ExpandDims",
              [](NodeLowering& node, const Term& x) { return x.unsqueezed({node.required<int64_t>("axis")}); });
    table.add("Squeeze", [](NodeLowering& node, const Term& x) {
        return node.attribute("axis") != nullptr ? x.squeezed(node.required<Dims>("axis")) : x.then(ops::Squeeze());
    });
    table.add("GetItem", lowerGetItem);
    table.add("SelectItem", [](NodeLowering& node, const Term& x) {
        return x.then(ops::GatherElements{1}, {node.term(1).unsqueezed({1})}).squeezed({1});
    });
    addPermutations(table);
    addJoins(table);
    addRepetitions(table);
}

} // namespace axiscope::chainer_format
