#include "core/ops/convolution.h"
#include "core/ops/rearrange.h"
#include "core/ops/slice.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"
#include "core/passes/rules/window_operator.h"
#include "core/support/text.h"

// SpaceToBatch is a pad, a reshape, a transpose and a reshape; BatchToSpace is the same backwards, with a crop.
namespace axiscope::passes {
namespace {

/// A reshape, a transpose and a reshape.
struct Shuffle {
    std::array<const Node*, 3> nodes;
    Dims from;
    /// Before the first reshape, before the transpose, and at the end.
    Shape input;
    Shape split;
    Shape output;

    VariableId source() const { return nodes.front()->input(0); }
};

std::optional<Shuffle> shuffleBehind(const Graph& graph, VariableId variable)
{
    const Node* last = plainProducer(graph, variable);
    const Node* middle = onlyRelabels(last) ? producerOf<ops::Transpose>(graph, last->input(0)) : nullptr;
    const Node* first = middle == nullptr ? nullptr : plainProducer(graph, middle->input(0));
    if (!onlyRelabels(first))
        return std::nullopt;
    return Shuffle{{first, middle, last},
                   middle->op.as<ops::Transpose>()->from,
                   shapeOf(graph, first->input(0)),
                   shapeOf(graph, middle->input(0)),
                   shapeOf(graph, variable)};
}

/// The blocks' sizes, if `split` is `image` with each axis after the first cut into (position, cell of a block), and
/// `from` brings those cells to the front.
std::optional<Dims> blocksOf(const Shape& image, const Shape& split, const Dims& from, const Shape& batched)
{
    if (split.size() <= image.size() || split.size() >= 2 * image.size() || batched.size() != image.size())
        return std::nullopt;
    const size_t count = split.size() - image.size();
    Dims blocks;
    Dims expected;
    Dims rest{0};
    for (size_t i = 0; i < count; ++i) {
        const Extent& block = split[2 * i + 2];
        if (!block.isNumber() || !batched[i + 1].isSameAs(split[2 * i + 1]) ||
            !image[i + 1].isSameAs(batched[i + 1] * block))
            return std::nullopt;
        blocks.push_back(block.number());
        expected.push_back(static_cast<int64_t>(2 * i + 2));
        rest.push_back(static_cast<int64_t>(2 * i + 1));
    }
    for (size_t i = count + 1; i < image.size(); ++i) {
        if (!image[i].isSameAs(split[i + count]) || !image[i].isSameAs(batched[i]))
            return std::nullopt;
        rest.push_back(static_cast<int64_t>(i + count));
    }
    std::ranges::copy(rest, std::back_inserter(expected));
    return from == expected ? std::optional(blocks) : std::nullopt;
}

/// What a slice or a pad takes from each end of each axis, as negative amounts. Empty if it does anything else.
std::optional<Padding> cropsOf(const Graph& graph, const Node& node)
{
    ops::Pad::Amounts amounts;
    if (node.op.is<ops::Pad>()) {
        amounts = ops::Pad::amounts(graph.operands(node));
    } else {
        for (const ops::Slice::Range& range : ops::Slice::ranges(graph.operands(node))) {
            const Extent& extent = shapeOf(graph, node.input(0))[amounts.before.size()];
            amounts.before.push_back(range.step == 1 ? Extent(0) - range.first : Extent());
            amounts.after.push_back(range.first + range.count - extent);
        }
    }
    const auto before = toDims(amounts.before);
    const auto after = toDims(amounts.after);
    if (!before || !after || std::ranges::max(*before) > 0 || std::ranges::max(*after) > 0)
        return std::nullopt;
    return Padding{*before, *after};
}

/// Adds zeros before the window to its padding. A crop of its output counts as less of them. False, and no change, if
/// the padding is of another kind, is on other axes, or would leave the window's below 0.
bool takeIn(std::optional<Padding> padding, const Dims& positions, Window& window)
{
    if (!padding || padding->border != Border::Constant || padding->value != 0)
        return false;
    Window merged = window;
    for (size_t i = 0; i < positions.size(); ++i) {
        merged.axes[i].before += std::exchange(padding->before[positions[i]], 0);
        merged.axes[i].after += std::exchange(padding->after[positions[i]], 0);
    }
    const bool fits = padding->isNone() && merged.hasPlainAmounts();
    if (fits)
        window = merged;
    return fits;
}

bool isCrop(const Node& node)
{
    return node.op.is<ops::Slice>() || node.op.is<ops::Pad>();
}

/// `crop` may be null.
Proposal dilated(const Graph& graph, const Node& anchor, VariableId assembled, const Node* crop)
{
    const auto back = shuffleBehind(graph, assembled);
    const Node* conv = back ? producerOf<ops::Convolution>(graph, back->source()) : nullptr;
    const auto forth = conv == nullptr ? std::nullopt : shuffleBehind(graph, conv->input(0));
    const auto blocks = forth ? blocksOf(forth->input, forth->split, forth->from, forth->output) : std::nullopt;
    if (!blocks)
        return {};
    if (blocksOf(back->output, permuted(back->split, back->from), inverse(back->from), back->input) != blocks)
        return NearMiss{"The blocks are not put back as they were taken apart.", conv->id};
    const PlacedWindow own = inNumbers(forwardWindowOf(graph, *conv).value());
    if (!own.window.isUnpadded() || own.window.isStrided())
        return NearMiss{"The convolution pads or strides within the blocks, which no dilation does.", conv->id};
    const Dims& positions = own.positions;
    Window window = own.window;
    window.border = Border::Constant;
    for (int64_t i = 0; i < std::ssize(*blocks); ++i) {
        const auto axis = std::ranges::find(positions, i + 1);
        if (own.order[0] != "N" || (axis == positions.end() && (*blocks)[i] != 1))
            return NearMiss{"The blocks are not on the convolution's spatial axes.", conv->id};
        if (axis != positions.end())
            window.axes[axis - positions.begin()].dilation *= (*blocks)[i];
    }
    const Node* pad = producerOf<ops::Pad>(graph, forth->source());
    if (pad != nullptr && !takeIn(pad->op.as<ops::Pad>()->padding(graph.operands(*pad)), positions, window))
        pad = nullptr;
    if (crop != nullptr && !takeIn(cropsOf(graph, *crop), positions, window))
        return {};
    // The crop that follows is the better end of the rewrite.
    if (Window trial = window; crop == nullptr && hasOneReader(graph, assembled)) {
        const Node& next = graph.node(graph.readers(assembled).front());
        if (isCrop(next) && isPlain(graph, next) && next.input(0) == assembled &&
            takeIn(cropsOf(graph, next), positions, trial))
            return {};
    }

    Patch patch(graph, anchor,
                fmt::format("Moving blocks of {} into the batch, convolving and moving them back is a convolution with "
                            "that dilation.",
                            join(*blocks, "×")));
    patch.absorb(*conv, true);
    for (const Node* part :
         {pad, forth->nodes[0], forth->nodes[1], forth->nodes[2], back->nodes[0], back->nodes[1], back->nodes[2]}) {
        if (part != nullptr && part->id != anchor.id)
            patch.absorb(*part);
    }
    VariableIds inputs = conv->inputs;
    inputs[0] = pad != nullptr ? pad->input(0) : forth->source();
    patch.replace(anchor.output(), patch.add(withWindow(conv->op, window), inputs));
    return patch;
}

} // namespace

Proposal recogniseDilation(const Graph& graph, const Node& node)
{
    if (isCrop(node))
        return dilated(graph, node, node.input(0), &node);
    return onlyRelabels(&node) ? dilated(graph, node, node.output(), nullptr) : Proposal();
}

} // namespace axiscope::passes
