#include "core/sliding/spellings/spellings.h"

#include "core/sliding/cells.h"
#include "core/sliding/spellings/framework.h"
#include "core/support/text.h"
#include "core/targets/legal_pads.h"

namespace axiscope {
namespace spelling {
namespace {

/// Writes a window's plan, or a Pad, as one framework's code.
class PlanPrinter {
public:
    PlanPrinter(const FrameworkSyntax& syntax, const SlidingNode& node)
        : syntax_(syntax), node_(node), code_(syntax.terminator), spelling_{std::string(syntax.name)}
    {
    }

    /// These two return nothing where the framework lacks a border.
    std::optional<Spelling> printPad() &&
    {
        const Window& window = node_.placed.window;
        const Padding padding{window.each(&WindowAxis::before), window.each(&WindowAxis::after), window.border,
                              node_.fill.value()};
        // A Pad that adds nothing is written all the same.
        const Dims none = spread(Dims(window.rank(), 0));
        return finish(padding.isNone() ? syntax_.pad(code_, {none, none}, Shape(none.size())) : pad(padding));
    }

    std::optional<Spelling> print(const WindowPlan& plan) &&
    {
        if (!pad(plan.filled))
            return std::nullopt;
        const std::string image = code_.last();
        if (!pad(plan.neutral))
            return std::nullopt;
        slide(plan, plan.placed.transposed ? "whole" : "sums");
        if (plan.correctsAverage()) {
            // The average of padded ones is the share of each window's cells that count.
            const std::string sums = code_.last();
            code_.resumeAt(image);
            if (syntax_.shapeOf != nullptr)
                code_.then("shape", fmt::format(fmt::runtime(syntax_.shapeOf), image));
            code_.then("ones", fmt::format(fmt::runtime(syntax_.onesLike), code_.last()));
            pad(plan.neutral);
            slide(plan, "share");
            code_.then("mean", fmt::format(fmt::runtime(syntax_.quotient), sums, code_.last()));
            note("The added cells must not count, so it divides by the share that does.");
        }
        return finish(pad(plan.crop));
    }

private:
    std::optional<Spelling> finish(bool succeeded)
    {
        spelling_.code = code_.text();
        return succeeded ? std::optional(std::move(spelling_)) : std::nullopt;
    }

    void note(const std::string& text)
    {
        if (node_.placed.kind != WindowKind::Pad && std::ranges::count(spelling_.notes, text) == 0)
            spelling_.notes.push_back(text);
    }

    /// Turns a number for each axis of the window into one for each axis of the framework's tensor.
    Dims spread(const Dims& values, int64_t others = 0) const
    {
        return node_.placed.kind == WindowKind::Pad ? node_.placed.spread(values, others)
                                                    : withLeading(values, others, syntax_.hasChannelsLast);
    }

    bool pad(const Padding& padding)
    {
        if (padding.isNone())
            return true;
        const auto [cut, added] =
            splitPadding({spread(padding.before), spread(padding.after), padding.border, padding.value});
        if (!cut.isNone()) {
            syntax_.slice(code_, cut, Dims(cut.before.size(), 1));
            note("Needs a separate crop.");
        }
        if (added.isNone())
            return true;
        note("Needs a separate pad.");
        Shape kept;
        for (const int64_t axis : spread(sequence(0, node_.rank()), -1))
            kept.push_back((axis < 0 ? Extent() : node_.placed.input[axis]) + cut.before[kept.size()] +
                           cut.after[kept.size()]);
        return syntax_.pad(code_, added, kept);
    }

    void slide(const WindowPlan& plan, const std::string& name)
    {
        const OperatorCall call = syntax_.call({node_, plan.placed, code_.last()}).value();
        code_.then(plan.steps.empty() ? name : "dense", call.code);
        spelling_.paddingWords = call.paddingWords;
        if (plan.steps.empty())
            return;
        const Dims none(node_.rank() + 2, 0);
        syntax_.slice(code_, {none, none}, spread(plan.steps, 1));
        note("It can't have a stride with a dilation, so the stride is a slice.");
    }

    const FrameworkSyntax& syntax_;
    const SlidingNode& node_;
    Statements code_;
    Spelling spelling_;
};

std::string describeDifference(const PlacedWindow& wanted, Border border, int64_t shift)
{
    const Border own = wanted.window.border;
    if (shift > 0)
        return fmt::format("shifted by {}", shift);
    if (wanted.kind == WindowKind::AveragePool && own <= Border::Ignore)
        return "divides by another count at the border";
    if (border == Border::Ignore)
        return "ignores the padding";
    return own > Border::Ignore && border == own ? "fills the overhang too" : "pads with zeros";
}

std::vector<LookAlike> lookAlikesOf(const FrameworkSyntax& syntax, const SlidingNode& node, WindowPlan plan,
                                    const std::string& shape)
{
    const WindowGoal goal(node.placed);
    std::vector<LookAlike> found;
    std::set<std::string> kinds;
    for (const WindowChoice& choice : goal.candidates()) {
        const WindowGoal::Likeness likeness = goal.compare(choice);
        if (!likeness.hasShape || likeness.hasValues)
            continue;
        const auto call = syntax.call({node, node.placed.with(choice.window, choice.extra), "x"});
        const std::string difference = describeDifference(node.placed, choice.window.border, likeness.shift);
        // One of each kind is enough, and a shift by two is no other kind than a shift by one.
        if (call && kinds.insert(difference.substr(0, difference.find(' '))).second)
            found.push_back({"y = " + call->code + syntax.terminator,
                             fmt::format("{} also gives {}, but {}.", call->paddingWords, shape, difference)});
    }
    const bool padsWithInfinity =
        std::exchange(plan.neutral.value, 0) != 0 && !splitPadding(plan.neutral).second.isNone();
    if (padsWithInfinity && node.placed.window.border == Border::Ignore)
        found.push_back({PlanPrinter(syntax, node).print(plan).value().code,
                         fmt::format("Padding with zeros also gives {}, but a zero beats negative inputs.", shape)});
    return found;
}

/// Empty where the framework has no way, or none for every size. `shape` is how the output's is spoken of.
std::optional<Spelling> findSpelling(const FrameworkSyntax& syntax, const SlidingNode& node, const std::string& shape)
{
    if (node.placed.kind == WindowKind::Pad)
        return PlanPrinter(syntax, node).printPad();
    const auto accepts = [&](const PlacedWindow& placed) { return syntax.call({node, placed, "x"}).has_value(); };
    try {
        const std::optional<WindowPlan> plan = planWindow(node.placed, {.accepts = accepts, .isSourceCode = true});
        std::optional<Spelling> spelling = plan ? PlanPrinter(syntax, node).print(*plan) : std::nullopt;
        if (!spelling)
            return std::nullopt;
        if (node.placed.kind == WindowKind::Unpool)
            spelling->notes.emplace_back("The indices must be those of its own max pooling.");
        else
            spelling->lookAlikes = lookAlikesOf(syntax, node, *plan, shape);
        if (const char* caveat = syntax.caveat == nullptr ? nullptr : syntax.caveat(node.placed))
            spelling->notes.emplace_back(caveat);
        return spelling;
    } catch (const Diagnostic&) {
        return std::nullopt; // The plan depends on an open extent.
    }
}

Spelling spell(const FrameworkSyntax& syntax, SlidingNode node)
{
    const bool isMeasured = node.placed.isMeasured();
    const std::string shape = isMeasured ? toString(node.placed.output) : "this shape";
    if (auto spelling = findSpelling(syntax, node, shape))
        return std::move(*spelling);
    Shape example;
    for (size_t axis = 0; axis < node.rank(); ++axis)
        example.emplace_back(node.placed.transposed ? node.drawn(axis).output : node.drawn(axis).input);
    node.placed.input = example;
    std::optional<Spelling> spelling =
        isMeasured ? std::nullopt : findSpelling(syntax, node.with(node.placed.window, node.placed.extra), shape);
    if (!spelling)
        return {std::string(syntax.name), "", "", {"Has no operator for this."}, {}, !isMeasured};
    spelling->isForOneSize = true;
    spelling->notes.push_back(
        fmt::format("Its numbers depend on the input's size. These are for {}.", toString(example)));
    return std::move(*spelling);
}

} // namespace
} // namespace spelling

std::vector<Spelling> spellingsOf(const SlidingNode& sliding)
{
    using namespace spelling;
    const PlacedWindow& placed = sliding.placed;
    const auto fits = [&](size_t axis) {
        return sliding.drawn(axis).output > 0 && placed.window.axes[axis].size <= mostTaps;
    };
    if (placed.kind == WindowKind::Columns || !sliding.hasAmounts || !sliding.fill ||
        (placed.isSized && !placed.isResolved()) || (placed.kind != WindowKind::Pad && sliding.rank() > 3) ||
        !std::ranges::all_of(sequence(0, sliding.rank()), fits))
        return {};
    std::vector<Spelling> spellings;
    for (const FrameworkSyntax& syntax : {onnxSyntax(), tensorFlowSyntax(), kerasSyntax(), pyTorchSyntax(),
                                          chainerSyntax(), nnefSyntax(), tensorFlowLiteSyntax()})
        spellings.push_back(spell(syntax, sliding));
    return spellings;
}

} // namespace axiscope
