#include "core/targets/legal_source.h"

#include "core/ops/kernels/strided.h"
#include "core/ops/rearrange.h"
#include "core/support/text.h"
#include "core/targets/added_operators.h"
#include "core/targets/legal_windows.h"

namespace axiscope {
namespace {

/// Saving adds only what every format has, in every version: no Gather, and no Pad that crops.
WindowSupport supportForSaving(const EditSupport& format)
{
    return {.padsWith = format.padsWith, .crops = false, .gathers = false};
}

void spreadFilterOf(SourceGraphEditor& editor, NodeId id, const LoweredWindow& stated, const Dims& size)
{
    const auto spread = [axes = stated.window.axes](Tensor filter, const Dims& positions) {
        for (size_t i = 0; i < axes.size(); ++i) {
            Dims zeroTap(filter.rank(), 0);
            zeroTap[positions[i]] = 1;
            filter = kernels::take(kernels::pad(filter, Dims(filter.rank(), 0), zeroTap, Border::Constant),
                                   static_cast<size_t>(positions[i]), tapsOfSpan(axes[i]));
        }
        return filter;
    };
    editor.changeFilter(id, stated, size, spread);
}

std::vector<std::string> remarksOn(const WindowPlan& plan)
{
    std::vector<std::string> remarks;
    for (const auto& [applies, remark] :
         {std::pair(!plan.filled.isNone() || !plan.neutral.isNone(), "a node before it pads its input"),
          {plan.taps == WindowPlan::Taps::SpreadFilter, "its filter is spread out with zeros"},
          {plan.taps == WindowPlan::Taps::Sliced, "it is made of the slices that its taps see"},
          {!plan.steps.empty(), "a slice after it takes the strides"},
          {plan.correctsAverage(), "a factor after it sets the divisor right"},
          {!plan.crop.isNone(), "a node after it crops its result"}}) {
        if (applies)
            remarks.emplace_back(remark);
    }
    return remarks;
}

/// Replaces a Pad that crops, or has a border that the format lacks. Returns how, or nothing.
std::string legalizePad(SourceGraphEditor& editor, NodeId id, const WindowSupport& support)
{
    const std::optional<Padding> padding = editor.paddingOf(editor.node(id));
    if (!padding)
        throw Diagnostic("The rank of its input is unknown.", "Repair the nodes before it.");
    const VariableId input = editor.node(id).input(0);
    if (!padding->isNone() && acceptsPadding(*padding, editor.graph().info(input).shape.value(), support))
        return {};
    editor.become(id, input, [&](const Term& x) { return legallyPadded(x, *padding, support); });
    if (editor.node(id).op.is<ops::Concat>())
        return fmt::format("can't pad it with the border \"{}\", so slices of the input are joined to it",
                           borderNames[static_cast<size_t>(padding->border)]);
    return padding->isNone() ? "" : "has no negative padding, so the input is cropped";
}

} // namespace

LegalSource legalizeSource(const Graph& edited, const Dialect& dialect)
{
    const Dialects dialects{dialect};
    SourceGraphEditor editor(edited, dialects);
    std::vector<std::string> notices;
    visitNodes(edited, [&](const Node& node) {
        std::string how = hasWindowOverride(node.op) ? join(legalizeWindow(editor, node.id), ", and ") : "";
        if (!how.empty())
            how = fmt::format("has no {} with this window, so {}", printable(node.op.name()), how);
        else if (node.op.is<ops::Pad>())
            how = legalizePad(editor, node.id, supportForSaving(*dialect.editSupport));
        if (!how.empty())
            notices.push_back(fmt::format("For {}, {} {}.", quote(labelOf(node)), dialect.title, how));
    });
    return {editor.graph(), notices};
}

std::vector<std::string> legalizeWindow(SourceGraphEditor& editor, NodeId id)
{
    const Node node = editor.node(id);
    const std::optional<LoweredWindow> stated = editor.windowOf(node);
    if (!stated)
        throw Diagnostic("Its window was edited, but Axiscope no longer finds one in it.",
                         "Repair this node and those before it, or undo the edit.");
    const Dialect& dialect = *editor.dialectOf(node);
    const auto refusal = [&] {
        return Diagnostic(fmt::format("{} has no {} with this window, and no further nodes can stand in for it.",
                                      dialect.title, printable(node.op.name())),
                          "Export the model as textual IR, which can say any window, and edit that.");
    };
    WindowSupport support = supportForSaving(*dialect.editSupport);
    support.accepts = editor.acceptedWindows(node, *stated);
    support.addsNodes = stated->data.has_value();
    const std::optional<WindowPlan> plan = planWindow(stated->place(stated->choice()), support);
    if (!plan)
        throw refusal();
    const auto before = [&](const Term& x) { return beforeWindow(x, *plan, support); };
    const auto after = [&](const Term& y) { return afterWindow(y, *plan, support); };
    if (!plan->hasOperator()) {
        editor.become(id, node.input(stated->data.value()), [&](const Term& x) { return after(before(x)); });
        return remarksOn(*plan);
    }
    // The filter comes first, since finding its axes lowers the node, which may not fit a padded input yet.
    if (plan->taps == WindowPlan::Taps::SpreadFilter)
        spreadFilterOf(editor, id, *stated, plan->placed.window.each(&WindowAxis::size));
    if (!plan->filled.isNone() || !plan->neutral.isNone())
        editor.precede(id, stated->data.value(), before);
    const WindowChoice planned = WindowChoice::of(plan->placed);
    const LoweredWindow overPadded{plan->placed.with(stated->choice().window, stated->choice().extra), stated->data};
    const WindowChoice written = editor.setWindow(id, overPadded, planned).choice();
    // Lowering the node again shows whether its attributes mean what was planned.
    if (written != planned && !node.problem && !WindowGoal(plan->placed).compare(written).hasValues)
        throw refusal();
    if (!plan->steps.empty() || plan->correctsAverage() || !plan->crop.isNone())
        editor.follow(id, after);
    return remarksOn(*plan);
}

} // namespace axiscope
