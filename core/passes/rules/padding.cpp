#include "core/builder/term.h"
#include "core/ops/convolution.h"
#include "core/ops/rearrange.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"
#include "core/passes/rules/window_operator.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::passes {
namespace {

/// The amounts of a Pad of a constant that crops nothing. Throws, saying why, for any other Pad.
Padding fillingOf(const Graph& graph, const Node& pad)
{
    const ops::Pad& op = *pad.op.as<ops::Pad>();
    if (op.border > Border::Ignore)
        fail("The Pad repeats the input's own cells ({}), while windows pad with a constant.",
             borderNames[static_cast<size_t>(op.border)]);
    const std::optional<Padding> padding = op.padding(graph.operands(pad));
    if (!padding)
        fail("The Pad's amounts or its value are computed, not constants.");
    const auto crops = [](int64_t amount) { return amount < 0; };
    if (std::ranges::any_of(padding->before, crops) || std::ranges::any_of(padding->after, crops))
        fail("The Pad also crops.");
    return *padding;
}

VariableId addPad(Patch& patch, VariableId input, const Padding& filling)
{
    return Term(patch, input).padded(filling.before, filling.after, filling.border, filling.value).id();
}

VariableId addConcats(Patch& patch, VariableId input, const Padding& filling)
{
    for (size_t axis = 0; axis < filling.before.size(); ++axis) {
        const auto strip = [&](int64_t width) {
            auto dims = patch.info(input).dims();
            if (!dims)
                fail("A constant to join needs extents that are numbers; fix the input's shape first.");
            (*dims)[axis] = width;
            return patch.constant(Tensor::derived(patch.info(input).type, *dims, [dims = *dims, value = filling.value] {
                return Tensor::of(dims, std::vector(static_cast<size_t>(elementCount(dims)), value));
            }));
        };
        VariableIds parts{input};
        if (filling.before[axis] > 0)
            parts.insert(parts.begin(), strip(filling.before[axis]));
        if (filling.after[axis] > 0)
            parts.push_back(strip(filling.after[axis]));
        if (parts.size() > 1)
            input = patch.add(ops::Concat{static_cast<int64_t>(axis)}, parts);
    }
    return input;
}

/// The border under which the window's own padding and the Pad's cells both act as before, and why. `merged` has
/// their sum. Throws where there is none.
std::pair<Border, const char*> commonBorder(const PlacedWindow& own, const Window& merged, double value,
                                            bool neverNegative)
{
    const auto hasBorder = [&](Border border) { return own.window.isUnpadded() || own.window.border == border; };
    if (!own.window.isUnpadded() && own.window.border > Border::Ignore)
        fail("The window pads by repeating cells, and would then repeat other ones.");
    if (own.kind != WindowKind::MaxPool && value != 0)
        fail("The Pad adds the value {}, while the window can only pad with zeros.", displayReal(value));
    if (onlySums(own))
        return {Border::Constant, "The Pad adds zeros, as the window's own padding does"};
    if (own.kind == WindowKind::AveragePool && !hasBorder(Border::Constant))
        fail("The Pad's zeros count in the average, but the window's own padding is ignored.");
    if (own.kind == WindowKind::AveragePool)
        return {Border::Constant, "The Pad's zeros count in the average, and so does this padding"};
    if (value == -HUGE_VAL && hasBorder(Border::Ignore))
        return {Border::Ignore, "Minus infinity wins no maximum, and neither does padding that is ignored"};
    if (value == 0 && own.window.border == Border::Constant)
        return {Border::Constant, "The Pad adds zeros, as the window's own padding does"};
    if (value != 0 || !hasBorder(Border::Ignore))
        fail("The Pad's value, {}, is not what the pooling's own padding holds.", displayReal(value));
    if (!neverNegative)
        fail("The input can be negative, and then the Pad's zeros win the maximum, which the pooling's own padding "
             "never does.");
    if (merged.isDilated())
        fail("A dilated window may see nothing but the Pad's zeros.");
    return {Border::Ignore, "The input is never negative, so the Pad's zeros change no maximum"};
}

Proposal mergeIntoWindow(const Graph& graph, const Node& node, const PlacedWindow& stated, const Node& pad,
                         const Node* transpose)
{
    Padding filling = fillingOf(graph, pad);
    if (transpose != nullptr) {
        const Dims& from = transpose->op.as<ops::Transpose>()->from;
        filling = {permuted(filling.before, from), permuted(filling.after, from), filling.border, filling.value};
    }
    if (node.outputs.size() > 1)
        fail("The pooling also gives the maxima's positions, which count the Pad's cells.");
    for (const char* name : {"N", "C"}) {
        if (const size_t position = stated.order.position(name); filling.before[position] + filling.after[position] > 0)
            fail("The Pad also pads {}, over which the window doesn't slide.", name);
    }
    const PlacedWindow own = inNumbers(stated);
    Window merged = own.window;
    const Dims& positions = own.positions;
    for (size_t i = 0; i < positions.size(); ++i) {
        if (std::min(merged.axes[i].before, merged.axes[i].after) < 0)
            fail("The window's own padding crops.");
        merged.axes[i].before += filling.before[positions[i]];
        merged.axes[i].after += filling.after[positions[i]];
    }
    const auto [border, why] = commonBorder(own, merged, filling.value, isNeverNegative(graph, pad.input(0)));
    if (own.isPool() && merged.hasPaddingAsWideAsItself())
        fail("The padding would be as wide as the window, so that a window could see nothing else.");
    for (size_t i = 0; own.isPool() && i < positions.size(); ++i) {
        const WindowAxis& axis = merged.axes[i];
        const int64_t position = positions[i];
        const Extent unpadded =
            shapeOf(graph, node.input(0))[position] - filling.before[position] - filling.after[position];
        if (axis.before + axis.after >= axis.span() && !unpadded.isAtLeast(1))
            fail("The input may be empty, and then a window would see nothing but padding.");
    }
    merged.border = border;

    Patch patch(graph, node, fmt::format("{}: together they pad {}.", why, describePadding(merged, own.order)));
    patch.absorb(pad);
    VariableIds inputs = node.inputs;
    inputs[0] = transpose == nullptr ? pad.input(0) : patch.addAs(*transpose, transpose->op, {pad.input(0)}).front();
    patch.replace(node.output(), patch.add(withWindow(node.op, merged), inputs));
    return patch;
}

Proposal resolveDeconvolution(const Graph& graph, const Node& node, ops::Deconvolution op)
{
    if (op.window.rule == PaddingRule::Explicit && node.input(3) == VariableId::None)
        return {};
    const PlacedWindow placed = op.place(graph.operands(node));
    op.outputPadding.clear();
    for (size_t i = 0; i < op.window.rank(); ++i) {
        if (!placed.resolved[i])
            fail("The extent of {} is not a number; fix the input's shape first.", printable(placed.names[i]));
        WindowAxis& axis = op.window.axes[i] = placed.resolved[i].value();
        op.outputPadding.push_back(std::max<int64_t>(-axis.after, 0));
        axis.after += op.outputPadding.back();
    }
    op.window.rule = PaddingRule::Explicit;
    if (std::ranges::max(op.outputPadding) == 0)
        op.outputPadding.clear();
    Patch patch(
        graph, node,
        fmt::format("For this input, the output's size means cropping {}.", describePadding(op.window, op.order)));
    patch.replace(node.output(), patch.add(op, {node.input(0), node.input(1), node.input(2)}));
    return patch;
}

} // namespace

Proposal resolvePadding(const Graph& graph, const Node& node)
{
    if (const auto* deconv = node.op.as<ops::Deconvolution>())
        return resolveDeconvolution(graph, node, *deconv);
    const auto stated = forwardWindowOf(graph, node);
    if (!stated || (stated->window.rule == PaddingRule::Explicit && stated->window.rounding == Rounding::Floor))
        return {};
    const Window& old = stated->window;
    const Window window = inNumbers(*stated).window;
    const std::string what = old.rounding != Rounding::Floor && !isSame(old.rule)
                                 ? "rounding up"
                                 : quote(paddingRuleNames[static_cast<size_t>(old.rule)]);
    Patch patch(
        graph, node,
        fmt::format("For this input, {} is the same as padding {}.", what, describePadding(window, stated->order)));
    const VariableIds outputs = patch.add(withWindow(node.op, window), node.inputs, node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
        patch.replace(node.outputs[i], outputs[i]);
    return patch;
}

Proposal mergePadIntoWindow(const Graph& graph, const Node& node)
{
    const Node* transpose = producerOf<ops::Transpose>(graph, node.input(0));
    const Node* pad = producerOf<ops::Pad>(graph, (transpose != nullptr ? transpose : &node)->input(0));
    const auto stated = pad == nullptr ? std::nullopt : forwardWindowOf(graph, node);
    if (!stated)
        return {};
    if (transpose != nullptr && !hasOneReader(graph, node.input(0)))
        return neededElsewhere(*transpose);
    try {
        return mergeIntoWindow(graph, node, *stated, *pad, transpose);
    } catch (const Diagnostic& obstacle) {
        return NearMiss{obstacle.cause(), pad->id};
    }
}

Proposal mergePads(const Graph& graph, const Node& node)
{
    const Node* earlier = node.op.is<ops::Pad>() ? producerOf<ops::Pad>(graph, node.input(0)) : nullptr;
    if (earlier == nullptr || !isFloat(graph.info(node.output()).type))
        return {};
    Padding both = fillingOf(graph, *earlier);
    const Padding later = fillingOf(graph, node);
    if (both.value != later.value)
        return NearMiss{"The two Pads add different values.", earlier->id};
    for (size_t i = 0; i < both.before.size(); ++i) {
        both.before[i] += later.before[i];
        both.after[i] += later.after[i];
    }
    Patch patch(graph, node, "Two Pads of the same value are one Pad by the sum of their amounts.");
    patch.absorb(*earlier);
    patch.replace(node.output(), addPad(patch, earlier->input(0), both));
    return patch;
}

Proposal splitPadding(const Graph& graph, const Node& node, bool asConcat)
{
    const auto stated = forwardWindowOf(graph, node);
    if (!stated)
        return {};
    const PlacedWindow own = inNumbers(*stated);
    if (own.window.each(&WindowAxis::before) == own.window.each(&WindowAxis::after))
        return {};
    const bool repeats = own.window.border > Border::Ignore;
    const bool ignores = own.window.border == Border::Ignore && !onlySums(own);
    if (ignores && own.kind == WindowKind::AveragePool)
        fail("The average ignores its padding, but would count any cells that were added before it.");
    if (node.outputs.size() > 1)
        fail("The pooling also gives the maxima's positions, which added cells would shift.");
    if (ignores && !isFloat(graph.info(node.input(0)).type))
        fail("Integers have no minus infinity to stand for ignored padding.");
    if (repeats && asConcat)
        fail("The window pads by repeating cells, which no constant can do.");

    Window even = own.window;
    Padding rest{Dims(own.order.size()), Dims(own.order.size()), repeats ? own.window.border : Border::Constant,
                 ignores ? -HUGE_VAL : 0};
    const Dims& positions = own.positions;
    for (size_t i = 0; i < positions.size(); ++i) {
        WindowAxis& axis = even.axes[i];
        if (asConcat && std::min(axis.before, axis.after) < 0)
            fail("The window's padding crops, which a concat can't do.");
        // A mirror image of what was mirrored already would be another, so such padding moves out whole.
        const int64_t kept = repeats ? 0 : std::max<int64_t>(std::min(axis.before, axis.after), 0);
        rest.before[positions[i]] = std::exchange(axis.before, kept) - kept;
        rest.after[positions[i]] = std::exchange(axis.after, kept) - kept;
    }
    Patch patch(graph, node,
                fmt::format("{} adds the uneven part of the padding{}, which leaves {}.",
                            asConcat ? "A concat with constants" : "A Pad",
                            repeats ? "" : (ignores ? " as minus infinity" : " as zeros"),
                            describePadding(even, own.order)));
    VariableIds inputs = node.inputs;
    inputs[0] = asConcat ? addConcats(patch, inputs[0], rest) : addPad(patch, inputs[0], rest);
    patch.replace(node.output(), patch.add(withWindow(node.op, even), inputs));
    return patch;
}

} // namespace axiscope::passes
