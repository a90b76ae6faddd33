#include "core/edits/editor.h"
#include "core/lowering/window_choice.h"
#include "core/ops/kernels/strided.h"
#include "core/sliding/padding_solver.h"
#include "core/support/text.h"
#include "core/targets/legal_pads.h"
#include "core/targets/legal_source.h"

#include <cfloat>

namespace axiscope {
namespace {

/// Whether the change has numbers for the batch and the channels too, as an attribute of NNEF's has.
bool listsEveryAxis(const LoweredWindow& present, const WindowChange& change)
{
    return (change.setting == WindowSetting::Stride || change.setting == WindowSetting::Dilation) &&
           std::get<Dims>(change.value).size() == present.rank() + 2;
}

[[noreturn]] void refuseWindowless()
{
    throw Diagnostic("It has no window, and so no padding.",
                     "Choose a convolution, a pooling or a Pad with constant amounts.");
}

Node withoutWindowOverride(Node node)
{
    SourceOperator op = *node.op.as<SourceOperator>();
    op.windowOverride.clear();
    node.op = std::move(op);
    return node;
}

WindowChoice withOutputSize(const LoweredWindow& present, const Dims& size)
{
    // An output size has the same form as a kernel's.
    WindowChoice sized = present.choice();
    sized.set({WindowSetting::Kernel, size}, present.names);
    const PaddingSolution solution =
        solvePadding(present.place(present.choice()), sized.window.each(&WindowAxis::size));
    if (!solution.least)
        throw Diagnostic(solution.summary, present.isMeasured() ? "Change the rounding or the stride." : "");
    return *solution.least;
}

/// The Pad that puts the window's padding around its data. An average would count it.
Padding paddingAround(const PlacedWindow& placed, const std::vector<ResolvedAxis>& axes, ElementType type)
{
    const bool ignores = placed.window.border == Border::Ignore;
    Padding padding{{},
                    {},
                    ignores ? Border::Constant : placed.window.border,
                    ignores && placed.kind == WindowKind::MaxPool ? lowestOf(type) : 0};
    for (const ResolvedAxis& axis : axes) {
        padding.before.push_back(axis.before);
        padding.after.push_back(axis.after);
    }
    return placed.spread(padding);
}

} // namespace

std::optional<LoweredWindow> Editor::windowToEdit(NodeId id, WindowSetting setting)
{
    try {
        return source_.windowOf(source_.node(id));
    } catch (const Declined&) {
        throw;
    } catch (const Diagnostic&) {
        // Its present padding may be what is invalid.
        const Dialect* dialect = source_.dialectOf(source_.node(id));
        if (dialect == nullptr || setting != WindowSetting::Padding)
            throw;
        SourceOperator op = *source_.node(id).op.as<SourceOperator>();
        for (const std::string& name : dialect->editSupport->paddingAttributes)
            eraseAttribute(op.values, name);
        source_.setOperator(id, op);
        return source_.windowOf(source_.node(id));
    }
}

bool Editor::editWindowOrPad(NodeId id, const WindowChange& change)
{
    const auto* op = source_.node(id).op.as<SourceOperator>();
    const bool isPadding = change.setting == WindowSetting::Padding;
    const bool isOwn = op != nullptr && findAttribute(op->values, change.name()) != nullptr;
    if (isOwn && !isPadding && source_.node(id).problem && op->windowOverride.empty() && resultsOf(id).empty())
        return false;
    std::optional<LoweredWindow> present = windowToEdit(id, change.setting);
    // A transposed window may be told its output's shape, which must fit its input's.
    if (present && present->transposed && isStale_) {
        refreshShapes();
        present = windowToEdit(id, change.setting);
    }
    if (present && listsEveryAxis(*present, change))
        return false;
    if (present) {
        editWindow(id, *present, change);
        return true;
    }
    const auto padding = source_.paddingOf(source_.node(id));
    if (padding &&
        (isPadding || change.setting == WindowSetting::Border || (change.setting == WindowSetting::Value && !isOwn))) {
        editPad(id, *padding, change);
        return true;
    }
    if (isPadding)
        refuseWindowless();
    return false;
}

void Editor::editWindow(NodeId id, const LoweredWindow& present, const WindowChange& change)
{
    WindowChoice wanted = present.choice();
    switch (change.setting) {
    case WindowSetting::OutputSize:
        return setWindow(id, present, withOutputSize(present, std::get<Dims>(change.value)));
    case WindowSetting::Value:
        if (std::get<double>(change.value) != 0)
            return movePaddingOut(id, present, std::get<double>(change.value));
        wanted.window.border = Border::Constant;
        break;
    case WindowSetting::CountIncludePad:
        if (present.kind != WindowKind::AveragePool)
            fail("Only an average pooling counts cells.");
        wanted.window.border = std::get<bool>(change.value) ? Border::Constant : Border::Ignore;
        break;
    default:
        wanted.set(change, present.names);
    }
    if (present.transposed && (wanted.window.border > Border::Ignore || wanted.window.rounding != Rounding::Floor))
        throw Diagnostic("A transposed window's padding crops, so it has no border and no rounding.",
                         "Change its output padding instead.");
    // SAME fixes the size of a transposed window's output, so an output padding goes only with numbers.
    if (present.transposed && isSame(wanted.window.rule) && change.setting == WindowSetting::Padding)
        std::ranges::fill(wanted.extra, 0);
    if (isSame(wanted.window.rule) && wanted.extra != present.choice().extra &&
        change.setting == WindowSetting::OutputPadding) {
        const std::vector<ResolvedAxis> axes = axesInNumbers(present);
        wanted.window.rule = PaddingRule::Explicit;
        for (size_t i = 0; i < axes.size(); ++i) {
            wanted.window.axes[i].before = axes[i].before;
            wanted.window.axes[i].after = axes[i].after + present.choice().extra[i];
        }
    }
    if (const Dims size = wanted.window.each(&WindowAxis::size);
        size != present.choice().window.each(&WindowAxis::size)) {
        const auto resize = [size](const Tensor& filter, const Dims& axes) {
            Dims before(filter.rank(), 0);
            Dims after = before;
            for (size_t i = 0; i < axes.size(); ++i) {
                before[axes[i]] = (size[i] - filter.dims()[axes[i]]) / 2;
                after[axes[i]] = size[i] - filter.dims()[axes[i]] - before[axes[i]];
            }
            return kernels::pad(filter, before, after, Border::Constant);
        };
        if (source_.changeFilter(id, present, size, resize))
            notices_.push_back(
                fmt::format("The filter of {} is cropped or extended with zeros, around its centre, to {}.",
                            quote(labelOf(source_.node(id))), toString(size)));
    }
    setWindow(id, present, wanted);
}

void Editor::setWindow(NodeId id, const LoweredWindow& present, const WindowChoice& wanted)
{
    if (wanted == present.choice() && !source_.node(id).problem)
        return;
    const LoweredWindow stated = source_.setWindow(id, present, wanted);
    Node node = source_.node(id);
    if (!node.op.is<SourceOperator>() || stated.choice() == wanted)
        return;
    SourceOperator op = *node.op.as<SourceOperator>();
    op.windowOverride = stated.choice().changesTo(wanted);
    node.op = std::move(op);
    source_.setOperator(id, node.op);
    // A window that doesn't fit is shown as broken, and one that could never be saved is refused now.
    if (source_.lower(node).problem())
        return;
    SourceGraphEditor trial = source_.trial();
    if (const std::vector<std::string> remarks = legalizeWindow(trial, id); !remarks.empty())
        forecasts_.push_back(fmt::format("{} has no {} with this window. When {} is saved, {}.",
                                         source_.dialectOf(node)->title, printable(node.op.name()),
                                         quote(labelOf(node)), join(remarks, ", and ")));
}

void Editor::dropOverruled(NodeId id, const Node& before)
{
    const Node& node = source_.node(id);
    if (!hasWindowOverride(node.op))
        return;
    const auto old = source_.windowOf(withoutWindowOverride(before));
    const auto now = source_.windowOf(withoutWindowOverride(node));
    SourceOperator op = *node.op.as<SourceOperator>();
    std::erase_if(op.windowOverride, [&](const WindowChange& change) {
        return !old || !now || old->choice().get(change.setting) != now->choice().get(change.setting);
    });
    source_.setOperator(id, op);
}

void Editor::editPad(NodeId id, Padding padding, const WindowChange& change)
{
    const Node node = source_.node(id);
    const size_t rank = padding.before.size();
    const Dialect* dialect = source_.dialectOf(node);
    // The axes that it pads already tell where the channels are; else the format does.
    const auto pads = [&](size_t axis) {
        return axis < rank && (padding.before[axis] != 0 || padding.after[axis] != 0);
    };
    const bool isUsuallyLast = editSupport() != nullptr && editSupport()->prefersChannelsLast &&
                               attributeOr(attributesOf(node.op), "data_format", std::string()) != "channels_first";
    const bool isLast = !pads(rank - 1) && (pads(1) || isUsuallyLast);
    const Dims spatial = rank < 3 ? Dims() : (isLast ? sequence(1, rank - 1) : sequence(2, rank));
    if (change.setting == WindowSetting::Padding) {
        const auto& choice = std::get<PaddingChoice>(change.value);
        const Dims axes = choice.before.size() == rank ? sequence(0, rank) : spatial;
        if (choice.rule != PaddingRule::Explicit || choice.before.size() != axes.size())
            throw Diagnostic(
                fmt::format("A Pad takes amounts, one pair for each of its {} axes or for each spatial axis.", rank),
                "Write them like 0:1,0:1.");
        for (size_t i = 0; i < axes.size(); ++i) {
            Window{{{1, 1, 1, choice.before[i], choice.after[i]}}}.validate();
            padding.before[axes[i]] = choice.before[i];
            padding.after[axes[i]] = choice.after[i];
        }
    } else if (change.setting == WindowSetting::Border) {
        padding = {padding.before, padding.after, std::get<Border>(change.value)};
        if (padding.border == Border::Ignore)
            throw Diagnostic("A Pad's cells must hold something.", "For a max pooling, give it the value -inf.");
    } else {
        padding = {padding.before, padding.after, Border::Constant, std::get<double>(change.value)};
    }
    // A node that has its amounts in an attribute stays what it is, if that attribute can hold the new ones.
    for (const Dims& axes : {sequence(0, rank), spatial}) {
        if (dialect == nullptr ||
            std::get_if<Dims>(findAttribute(node.op.as<SourceOperator>()->values, "padding")) == nullptr)
            break;
        Node restated = node;
        try {
            Dims pairs;
            for (const int64_t axis : axes)
                pairs.insert(pairs.end(), {padding.before[axis], padding.after[axis]});
            restated.op = dialect->editSupport->withAttribute(*node.op.as<SourceOperator>(), "padding", pairs);
            if (source_.paddingOf(restated) == padding && std::ranges::min(padding.before) >= 0 &&
                std::ranges::min(padding.after) >= 0)
                return source_.setOperator(id, restated.op);
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch): it has amounts for other axes.
        }
    }
    source_.become(id, node.input(0), [&](const Term& x) { return addPad(x, padding); });
}

void Editor::movePadding(NodeId id, MovePadding way)
{
    if (const auto present = source_.windowOf(source_.node(id)))
        return way == MovePadding::Out ? movePaddingOut(id, *present, std::nullopt) : movePaddingIn(id, *present);
    if (source_.paddingOf(source_.node(id)))
        throw Diagnostic("A Pad is taken in by the window that reads it.", "Name that window.");
    refuseWindowless();
}

void Editor::movePaddingOut(NodeId id, const LoweredWindow& present, std::optional<double> value)
{
    if (present.transposed || !present.data)
        throw Diagnostic("No Pad can stand in for this node's padding.",
                         "Choose a convolution or a pooling without indices.");
    const std::vector<ResolvedAxis> axes = axesInNumbers(present);
    Padding padding = paddingAround(present, axes, graph().info(source_.node(id).input(*present.data)).type);
    if (padding.isNone())
        throw Diagnostic("It has no padding.", "Give it some first.");
    if (value)
        padding = {padding.before, padding.after, Border::Constant, *value};
    else if (present.kind == WindowKind::AveragePool && present.choice().window.border == Border::Ignore)
        throw Diagnostic("This average leaves out its padding, but would count a Pad's cells.",
                         "Set count_include_pad first.");
    const VariableId data = source_.node(id).input(*present.data);
    if (const Node* earlier = graph().producer(data); earlier != nullptr && earlier->id >= firstAdded_)
        throw Diagnostic("A Pad was moved out of it already.", "Change that Pad, or move it back in first.");
    source_.precede(id, *present.data, [&](const Term& x) { return addPad(x, padding); });

    // The Pad's cells count as input, in which ceil mode would start one more window.
    const LoweredWindow padded = source_.windowOf(source_.node(id)).value();
    WindowChoice wanted = present.choice();
    wanted.setRule(PaddingRule::Valid);
    wanted.window.border = present.usualBorder();
    if (isSame(present.choice().window.rule) || padded.place(wanted).output != present.output)
        wanted.window.rounding = Rounding::Floor;
    const bool overhangs = std::ranges::any_of(axes, [](const ResolvedAxis& axis) { return axis.overhang > 0; });
    if (padded.place(wanted).output != present.output ||
        (overhangs && !present.isPool() && present.choice().window.border > Border::Ignore))
        throw Diagnostic("Behind a Pad, its rounding would give other results.", "Round down first.");
    setWindow(id, padded, wanted);
    if (value)
        notices_.push_back(fmt::format("A window pads only with zeros, so a Pad before {} now holds its padding.",
                                       quote(labelOf(source_.node(id)))));
}

void Editor::movePaddingIn(NodeId id, const LoweredWindow& present)
{
    const Node* earlier =
        present.data && !present.transposed ? graph().producer(source_.node(id).input(*present.data)) : nullptr;
    const auto padding = earlier == nullptr || earlier->problem ? std::nullopt : source_.paddingOf(*earlier);
    if (!padding)
        fail("It doesn't read a Pad with constant amounts.");
    const Node pad = *earlier;
    if (graph().readers(pad.output()).size() > 1 || graph().isOutput(pad.output()))
        fail("Others read the Pad {} too.", quote(labelOf(pad)));
    const Dims& positions = present.positions;
    Dims before = permuted(padding->before, positions);
    Dims after = permuted(padding->after, positions);
    if (present.spread(before) != padding->before || present.spread(after) != padding->after)
        fail("The Pad {} also pads the batch or the channels.", quote(labelOf(pad)));

    WindowChoice wanted = present.choice();
    wanted.window.border = padding->border;
    const bool pools = present.isPool();
    if (present.kind == WindowKind::MaxPool &&
        padding->value <= std::max<double>(lowestOf(graph().info(pad.output()).type), -FLT_MAX))
        wanted.window.border = Border::Ignore;
    else if (padding->value != 0)
        fail("The Pad {} holds {}, and a window pads only with zeros.", quote(labelOf(pad)),
             displayReal(padding->value));
    const std::vector<ResolvedAxis> axes = axesInNumbers(present);
    const Border own =
        !pools && present.choice().window.border == Border::Ignore ? Border::Constant : present.choice().window.border;
    for (size_t i = 0; i < axes.size(); ++i) {
        const bool padsToo = axes[i].before != 0 || axes[i].after != 0 || (!pools && axes[i].overhang > 0);
        if ((padsToo && (own != wanted.window.border || own > Border::Ignore)) ||
            ((padsToo || axes[i].overhang > 0) && std::min(before[i], after[i]) < 0))
            fail("Its own padding is of another kind than that of {}, so the two can't be joined.",
                 quote(labelOf(pad)));
        before[i] += axes[i].before;
        after[i] += axes[i].after;
    }
    wanted.setAmounts(before, after);
    if (isSame(present.choice().window.rule))
        wanted.window.rounding = Rounding::Floor;
    if (pad.id >= firstAdded_) {
        source_.dissolve(pad.id);
    } else {
        source_.become(pad.id, pad.input(0));
        source_.infer(pad.id);
        reshaped_.push_back(pad.output());
    }
    const LoweredWindow unpadded = source_.windowOf(source_.node(id)).value();
    if (wanted.window.rounding == Rounding::Ceil && unpadded.place(wanted).output != present.output)
        wanted.window.rounding = Rounding::CoverAll;
    setWindow(id, unpadded, wanted);
}

} // namespace axiscope
