#include "core/diagram/axis_phrases.h"

#include "core/ops/gather.h"
#include "core/ops/normalization.h"
#include "core/ops/rearrange.h"
#include "core/ops/reduce.h"
#include "core/ops/reshape.h"
#include "core/ops/resize.h"
#include "core/ops/slice.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

using Positions = std::vector<size_t>;

/// Spells the axes of one variable, and notes whether any had a name.
class AxisSpeller {
public:
    explicit AxisSpeller(Order order) : order_(std::move(order)) {}

    bool hasNamedAny() const { return hasNamedAny_; }

    std::string name(size_t position)
    {
        if (position >= order_.size() || order_[position].empty())
            return fmt::format("axis {}", position);
        hasNamedAny_ = true;
        return order_[position];
    }

    std::string list(const Positions& positions)
    {
        return join(positions, ", ", [&](size_t position) { return name(position); });
    }

    std::string list(const Dims& axes) { return list(axisPositions(axes, order_.size())); }

    /// Each axis with what `detail` says of it.
    std::string each(const Positions& positions, const std::function<std::string(size_t)>& detail)
    {
        return join(positions, "  ", [&](size_t position) { return name(position) + " " + detail(position); });
    }

    std::string permutation(const Dims& from)
    {
        const std::string names = list(from);
        const bool isLetters = std::ranges::all_of(order_.names(), [](const auto& own) { return own.size() == 1; });
        return isLetters ? order_.toString() + " → " + join(permuted(order_.names(), from), "") : "to " + names;
    }

private:
    Order order_;
    bool hasNamedAny_ = false;
};

Positions positionsWhere(size_t rank, const std::function<bool(size_t)>& holds)
{
    Positions positions;
    for (size_t i = 0; i < rank; ++i) {
        if (holds(i))
            positions.push_back(i);
    }
    return positions;
}

std::string padPhrase(const Operands& in, AxisSpeller& axes)
{
    const ops::Pad::Amounts added = ops::Pad::amounts(in);
    return axes.each(
        positionsWhere(in.rank(0), [&](size_t i) { return added.before[i] != 0 || added.after[i] != 0; }),
        [&](size_t i) { return fmt::format("({}, {})", added.before[i].toString(), added.after[i].toString()); });
}

/// In Python's notation.
std::string slicePhrase(const Operands& in, AxisSpeller& axes)
{
    const auto starts = in[1].extents();
    const auto ends = in[2].extents();
    if (!starts || !ends)
        return {};
    const auto sliced = in.has(3) ? in[3].integers() : sequence(0, starts->size());
    const auto steps = in.has(4) ? in[4].extents() : Shape(starts->size(), 1);
    if (!sliced || !steps || std::set{starts->size(), ends->size(), sliced->size(), steps->size()}.size() > 1)
        return {};
    std::map<size_t, std::string> ranges;
    for (size_t i = 0; i < sliced->size(); ++i) {
        // Exporters write "to the end" as a huge number.
        constexpr int64_t huge = 1'000'000'000;
        const size_t position = axisPosition((*sliced)[i], in.rank(0));
        const Extent& step = (*steps)[i];
        const Extent& end = (*ends)[i];
        const auto isHuge = [](const Extent& bound) { return bound.isAtLeast(huge); };
        const bool isOpen = Extent(-1).isAtLeast(step)
                                ? Extent(-huge).isAtLeast(end)
                                : isHuge(end) || (step.isAtLeast(1) && end.isAtLeast(in.shape(0)[position]));
        ranges[position] = fmt::format("{}:{}{}", isHuge((*starts)[i]) && step == -1 ? "" : (*starts)[i].toString(),
                                       isOpen ? "" : end.toString(), step == 1 ? "" : ":" + step.toString());
    }
    const Positions cut = positionsWhere(in.rank(0), [&](size_t i) { return ranges.contains(i) && ranges[i] != "0:"; });
    return axes.each(cut.empty() ? axisPositions(*sliced, in.rank(0)) : cut, [&](size_t i) { return ranges[i]; });
}

/// For a resize or a tile.
std::string growthPhrase(const Shape& from, const Shape& to, AxisSpeller& axes)
{
    if (from.size() != to.size())
        return {};
    const auto changes = [&](size_t i) { return from[i].shown() != to[i].shown(); };
    // An extent that is not known may change too, and the phrase would leave it out.
    if (!std::ranges::all_of(to, &Extent::isKnown))
        return {};
    return axes.each(positionsWhere(from.size(), changes), [&](size_t i) {
        const Extent factor = from[i].shown() == 0 ? Extent() : floorDiv(to[i].shown(), from[i].shown()).shown();
        return factor.isNumber() && (factor * from[i]).shown() == to[i].shown() ? "×" + factor.toString()
                                                                                : "to " + to[i].toString();
    });
}

/// Of a canonical node. `axes` are those of its first input.
std::string phraseOf(const Node& node, const Operands& in, const MaybeShape& output, AxisSpeller& axes)
{
    const Operator& op = node.op;
    if (op.is<ops::Pad>())
        return padPhrase(in, axes);
    if (op.is<ops::Slice>())
        return slicePhrase(in, axes);
    if (op.is<ops::Resize>() || op.is<ops::Tile>())
        return output ? growthPhrase(in.shape(0), *output, axes) : "";
    if (const auto* transpose = op.as<ops::Transpose>())
        return axes.permutation(transpose->from);
    if (const auto* reduce = op.as<ops::Reduce>())
        return "over " + axes.list(reduce->positions(in).value_or(Positions()));
    if (const auto* norm = op.as<ops::LayerNorm>())
        return "over " + axes.list(sequence(axisPosition(norm->axis, in.rank(0)), in.rank(0)));
    if (const auto* flatten = op.as<ops::Flatten>())
        return "joins " + axes.list(sequence(axisPosition(flatten->axis, in.rank(0)), in.rank(0)));
    if (op.is<ops::Squeeze>() || op.is<ops::CumulativeSum>())
        return (op.is<ops::Squeeze>() ? "drops " : "along ") +
               axes.list(in.has(1) ? in[1].integers().value_or(Dims()) : Dims());
    const bool hasAxis = op.is<ops::Concat>() || op.is<ops::Split>() || op.is<ops::Softmax>() ||
                         op.is<ops::ArgExtreme>() || op.is<ops::TopK>() || op.is<ops::Gather>() ||
                         op.is<ops::GatherElements>() || op.name() == "scatter_elements";
    if (!hasAxis)
        return {};
    const std::string name = axes.list(Dims{attributeOr<int64_t>(op.attributes(), "axis", 0)});
    if (const auto index = op.is<ops::Gather>() && in[1].rank() == 0U ? in[1].integers() : std::nullopt)
        return fmt::format("{} at {}", name, index->front());
    return "along " + name;
}

/// The one canonical node that does the work of a source node, or null. Others only prepare its operands, or change
/// the order around it.
const Node* mainPartOf(const Analysis& analysis, const Node& node)
{
    const auto parts = analysis.parts.find(node.origin.front());
    if (parts == analysis.parts.end())
        return nullptr;
    const Graph& graph = analysis.canonical;
    const Node* main = nullptr;
    std::pair highest(Category::Other, false);
    for (const NodeId id : parts->second) {
        const Node& part = graph.node(id);
        const Variable* result = graph.find(part.output());
        const bool computesOperand = result != nullptr && (result->info.value.isPresent() || result->info.elements) &&
                                     std::ranges::count(node.outputs, result->id) == 0;
        if (computesOperand || isOneOf(part.op.name(), {"cast", "identity", "quantize", "dequantize"}))
            continue;
        const std::pair weight(part.op.signature().category, !part.op.is<ops::Transpose>());
        if (weight >= highest)
            main = weight > highest ? &part : nullptr;
        highest = std::max(highest, weight);
    }
    return main;
}

bool listsAxes(std::string_view attribute)
{
    return isOneOf(attribute, {"axis", "axes", "dim", "dims", "start_dim", "end_dim", "squeeze_dims"});
}

/// The attributes, in any format, that hold what the phrase of this operator says.
bool isRestated(const Operator& op, std::string_view attribute)
{
    if (op.is<ops::Pad>() && isOneOf(attribute, {"pad", "pads", "padding", "paddings", "pad_width", "cropping"}))
        return true;
    if (op.is<ops::Slice>() && isOneOf(attribute, {"start", "starts", "begin", "end", "ends", "step", "stride",
                                                   "length", "index", "cropping", "begin_mask", "end_mask"}))
        return true;
    return listsAxes(attribute) || (op.is<ops::Transpose>() && isOneOf(attribute, {"perm", "from", "dim0", "dim1"}));
}

bool isRestated(const Node& part, VariableId operand, const TensorInfo& info)
{
    if (!info.value.isPresent() || (info.type != ElementType::Int32 && info.type != ElementType::Int64) ||
        operand == part.input(0))
        return false;
    const Operator& op = part.op;
    if (op.is<ops::Pad>())
        return info.rank() != 0U;
    if (op.is<ops::Concat>() || op.is<ops::Split>() || op.is<ops::ArgExtreme>())
        return info.rank() == 0U;
    return op.is<ops::Slice>() || op.is<ops::Transpose>() || op.is<ops::Reduce>() || op.is<ops::Squeeze>() ||
           op.is<ops::CumulativeSum>() || (op.is<ops::Gather>() && operand == part.input(1) && info.rank() == 0U);
}

AxisPhrase phraseOfPart(const Graph& graph, const AxisNames& names, const Node& part, const Node& node)
{
    const Variable* result = graph.find(part.output());
    const MaybeShape output = result != nullptr ? result->info.shape : MaybeShape();
    // The first of the parts that are joined may be a constant, which has no names of its own.
    AxisSpeller axes(names.of(part.op.is<ops::Concat>() && output ? part.output() : part.input(0)));
    const std::string text = phraseOf(part, graph.operands(part), output, axes);
    if (!axes.hasNamedAny())
        return {};
    AxisPhrase phrase{printable(text)};
    for (const Attribute& attribute : attributesOf(node.op)) {
        if (isRestated(part.op, attribute.name))
            phrase.attributes.push_back(attribute.name);
    }
    std::ranges::copy_if(node.inputs, std::back_inserter(phrase.operands), [&](VariableId id) {
        return graph.find(id) != nullptr && isRestated(part, id, graph.info(id));
    });
    return phrase;
}

/// For any other operator, such as a roll or a batch normalization, whose attribute counts the axes of its input.
AxisPhrase phraseOfAttribute(const ModelSnapshot& snapshot, const Node& node)
{
    const Order order = snapshot.axes().of(node.input(0));
    const size_t rank = snapshot.axes().of(node.output()).size();
    const Category category = snapshot.categoryOf(node);
    // A new axis is counted in the output, and a product has axes for each operand.
    if (rank == 0 || rank > order.size() || category == Category::Other || category >= Category::Layer)
        return {};
    AxisSpeller axes(order);
    AxisPhrase phrase;
    for (const Attribute& attribute : attributesOf(node.op)) {
        if (!listsAxes(attribute.name))
            continue;
        Dims listed;
        convertAttribute(attribute.name, attribute.value, listed);
        phrase.text += (phrase.text.empty() ? "" : "   ") + printable(attribute.name + " " + axes.list(listed));
        phrase.attributes.push_back(attribute.name);
    }
    return axes.hasNamedAny() ? phrase : AxisPhrase();
}

} // namespace

AxisPhrase axisPhraseOf(const ModelSnapshot& snapshot, const Node& node)
{
    if (node.inputs.empty() || !node.bodies.empty())
        return {};
    const Analysis& analysis = snapshot.analysis();
    const bool isSource = node.op.is<SourceOperator>();
    const Graph& graph = isSource ? analysis.canonical : snapshot.graph();
    const Node* part = isSource ? mainPartOf(analysis, node) : &node;
    const Variable* operand = part != nullptr ? graph.find(part->input(0)) : nullptr;
    try {
        const AxisPhrase phrase = operand != nullptr && operand->info.shape
                                      ? phraseOfPart(graph, isSource ? analysis.axes : snapshot.axes(), *part, node)
                                      : AxisPhrase();
        const bool isPermuted = part != nullptr && part->op.is<ops::Transpose>();
        return phrase.text.empty() && !isPermuted ? phraseOfAttribute(snapshot, node) : phrase;
    } catch (const Diagnostic&) {
        return {}; // The axes don't fit the operand, so the card shows the numbers.
    }
}

} // namespace axiscope
