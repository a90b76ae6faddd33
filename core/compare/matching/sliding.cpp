#include "core/compare/matching/sliding.h"

#include "core/ops/pooling.h"
#include "core/ops/rearrange.h"
#include "core/sliding/pad_before.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::compare {
namespace {

Dims combined(const Dims& first, const Dims& second, int64_t sign)
{
    Dims result = first;
    for (size_t i = 0; i < result.size(); ++i)
        result[i] += sign * second[i];
    return result;
}

/// All of a window's attributes but its padding.
Attributes geometryOf(const Window& window)
{
    return {{"size", window.each(&WindowAxis::size)},
            {"stride", window.each(&WindowAxis::stride)},
            {"dilation", window.each(&WindowAxis::dilation)},
            {"rounding", std::string(roundingNames[static_cast<size_t>(window.rounding)])}};
}

} // namespace

bool amountsDependOnSize(const Window& window)
{
    return isSame(window.rule) &&
           std::ranges::any_of(window.axes, [](const WindowAxis& axis) { return axis.stride > 1 && axis.span() > 1; });
}

bool isMaxPool(const Operator& op)
{
    return op.is<ops::Pool>() && op.as<ops::Pool>()->function == ops::PoolFunction::Max;
}

Padding ownPaddingOf(const PlacedWindow& placed)
{
    Padding padding{.border = placed.window.border};
    for (size_t i = 0; i < placed.rank(); ++i) {
        const auto& resolved = placed.resolved[i];
        padding.before.push_back(resolved ? resolved->before : placed.window.axes[i].before);
        padding.after.push_back(resolved ? resolved->after : placed.window.axes[i].after);
    }
    return padding;
}

std::string tupleOf(const Dims& values)
{
    return values == Dims(values.size(), values[0]) ? std::to_string(values[0]) : "(" + join(values, ", ") + ")";
}

std::string describeAmounts(const Padding& padding, const std::vector<std::string>& axes)
{
    const Dims& before = padding.before;
    const Dims& after = padding.after;
    const auto pair = [&](int64_t axis) { return fmt::format("({}, {})", before[axis], after[axis]); };
    if (before == Dims(before.size(), before[0]) && after == Dims(after.size(), after[0]))
        return pair(0);
    return join(sequence(0, before.size()), " and ", [&](int64_t axis) { return pair(axis) + " on " + axes[axis]; });
}

std::string describeBorder(const Padding& padding)
{
    constexpr auto words = std::to_array<std::string_view>(
        {"zeros", "cells that are ignored", "its edge", "its reflection", "its mirror image", "its other end"});
    return padding.border == Border::Constant && padding.value != 0
               ? displayReal(padding.value)
               : std::string(words[static_cast<size_t>(padding.border)]);
}

std::optional<PaddedWindow> PaddedWindow::at(Side& side, const NodeSite& site)
{
    PaddedWindow sliding;
    sliding.site_ = site;
    try {
        TensorInfos infos;
        std::optional<PlacedWindow> placed = site.op().place(site.operands(infos));
        if (!placed || placed->window.rank() == 0 || site.value(0).rank() != placed->window.rank() + 2)
            return std::nullopt;
        sliding.placed_ = std::move(*placed);
    } catch (const Diagnostic&) {
        return std::nullopt;
    }
    const Window& window = sliding.window();
    sliding.own_ = ownPaddingOf(sliding.placed_);
    // To a convolution, ignored cells are zeros.
    sliding.own_.border = window.border == Border::Ignore && !sliding.isPool() ? Border::Constant : window.border;
    sliding.padding_ = sliding.own_;
    const MaybeShape& shape = side.graph().info(site.node->input(0)).shape;
    sliding.isSymbolic_ = shape && shape->size() == site.value(0).rank() &&
                          !toDims(permuted(*shape, sliding.placed_.positions)).has_value();
    if (site.change.operands[0].steps.empty())
        sliding.findPad(side);
    return sliding;
}

void PaddedWindow::findPad(Side& side)
{
    const auto found = padBefore(side.graph(), *site_.node, placed_);
    std::optional<NodeSite> pad =
        found && side.compared.isStep(found->node->id) ? side.siteOf(found->node->id) : std::nullopt;
    TensorInfos infos;
    const auto amounts =
        pad && pad->op().is<ops::Pad>() ? amountsOf(pad->op(), pad->operands(infos), found->positions) : std::nullopt;
    if (!amounts)
        return;
    Padding added = *amounts;
    if (isMaxPool(site_.op()) && added.value <= -65504)
        added = {added.before, added.after, Border::Ignore};
    padding_ = {combined(own_.before, added.before, 1), combined(own_.after, added.after, 1),
                added.isNone() ? own_.border : added.border, added.isNone() ? 0 : added.value};
    pad_ = std::move(pad);
    positionsInPad_ = found->positions;
}

Dims PaddedWindow::overhang() const
{
    Dims cells;
    for (const auto& axis : placed_.resolved)
        cells.push_back(axis ? axis->overhang : 0);
    return cells;
}

PlacedWindow PaddedWindow::merged() const
{
    PlacedWindow whole = placed_;
    if (!pad_)
        return whole;
    whole.window.rule = PaddingRule::Explicit;
    whole.window.border = padding_.border;
    for (size_t i = 0; i < whole.window.rank(); ++i) {
        const int64_t input = pad_->value(0).dims()[positionsInPad_[i]];
        whole.window.axes[i].before = padding_.before[i];
        whole.window.axes[i].after = padding_.after[i];
        whole.input[i] = input;
        if (auto& axis = whole.resolved[i])
            axis = {whole.window.axes[i], input, axis->output, axis->overhang};
    }
    return whole;
}

Padding PaddedWindow::resolved(PaddingRule rule) const
{
    Window ruled = window();
    ruled.rule = rule;
    Padding result = padding_;
    const Shape input = merged().input;
    for (size_t i = 0; i < ruled.rank(); ++i) {
        const bool isValid = rule == PaddingRule::Valid;
        const int64_t extent = input[i].number();
        const ResolvedAxis axis = isValid          ? ResolvedAxis()
                                  : isTransposed() ? ruled.resolveTransposed(i, extent, 0, std::nullopt)
                                                   : ruled.resolve(i, extent);
        result.before[i] = axis.before;
        result.after[i] = axis.after;
    }
    return result;
}

bool PaddedWindow::padsItself(const Padding& wanted) const
{
    const auto isNegative = [](int64_t amount) { return amount < 0; };
    if (std::ranges::any_of(wanted.before, isNegative) || std::ranges::any_of(wanted.after, isNegative))
        return false;
    if (wanted.isNone() || (wanted.border == own_.border && wanted.value == 0))
        return true;
    return wanted.border == Border::Ignore ||
           (wanted.border == Border::Constant && wanted.value == 0 && !isMaxPool(site_.op()));
}

TrialChange::Step PaddedWindow::padStep(const Padding& padding, const Dims& positions, const Tensor& input)
{
    Dims pads(2 * input.rank(), 0);
    for (size_t i = 0; i < positions.size(); ++i) {
        pads[positions[i]] = padding.before[i];
        pads[input.rank() + positions[i]] = padding.after[i];
    }
    const bool isIgnored = padding.border == Border::Ignore;
    return {ops::Pad{isIgnored ? Border::Constant : padding.border},
            {Tensor::list(pads), Tensor::scalar(input.type(), isIgnored ? -INFINITY : padding.value)}};
}

TrialChanges PaddedWindow::changedTo(const Window& window, const Padding& wanted, PaddingRule rule) const
{
    const Padding none{Dims(window.rank(), 0), Dims(window.rank(), 0), own_.border};
    const bool keepsBorder = wanted.border == padding_.border && wanted.value == padding_.value;
    const bool keepsShape = window.axes == this->window().axes;
    TrialChange change = site_.change;
    TrialChanges changes;
    Padding own = wanted;
    Attributes attributes;
    if (isTransposed()) {
        Dims extra = placed_.extra;
        extra.resize(window.rank());
        for (size_t i = 0; i < extra.size(); ++i) {
            extra[i] = std::max(extra[i], -wanted.after[i]);
            own.after[i] += extra[i];
        }
        if (extra != placed_.extra)
            attributes.push_back({"output_padding", extra});
        // A stated size would overrule the padding.
        if (site_.op().inputRole(3) == "size" && change.operands.size() > 3)
            change.operands.resize(3);
    } else if (pad_ && wanted == padding_) {
        own = own_;
    } else if (pad_) {
        Padding outer = wanted;
        own = none;
        const Padding rest{combined(wanted.before, own_.before, -1), combined(wanted.after, own_.after, -1),
                           wanted.border, wanted.value};
        if (wanted.border == Border::Ignore && !isMaxPool(site_.op())) {
            std::swap(own, outer);
            outer.border = Border::Constant;
        } else if (keepsBorder && std::ranges::min(rest.before) >= 0 && std::ranges::min(rest.after) >= 0) {
            own = own_;
            outer = rest;
        }
        const TrialChange::Step step = padStep(outer, positionsInPad_, pad_->value(0));
        TrialChange& pad = changes[padNode()] = pad_->change;
        pad.op = step.op;
        pad.operands.resize(std::min<size_t>(pad.operands.size(), 3));
        if (pad_->value(3).isPresent() || pad_->value(1).integers() != step.constants[0].integers())
            pad.setConstant(1, step.constants[0]);
        if (!keepsBorder && step.op.as<ops::Pad>()->border == Border::Constant)
            pad.setConstant(2, step.constants[1]);
    } else if (!padsItself(wanted)) {
        change.operands[0].steps.push_back(padStep(wanted, placed_.positions, site_.value(0)));
        own = none;
    }

    const bool keepsAmounts = own.before == own_.before && own.after == own_.after;
    const bool prefersRule = this->window().rule != PaddingRule::Explicit || isSymbolic_;
    const bool ruleFits = rule != PaddingRule::Explicit && !pad_ && own == wanted &&
                          (!keepsShape || (resolved(rule).before == own.before && resolved(rule).after == own.after));
    if (!(keepsAmounts && keepsShape) || (prefersRule && ruleFits && window.rounding == this->window().rounding)) {
        const PaddingRule chosen = prefersRule && ruleFits ? rule : PaddingRule::Explicit;
        attributes.push_back({"padding", std::string(paddingRuleNames[static_cast<size_t>(chosen)])});
        attributes.push_back({"before", chosen == PaddingRule::Explicit ? own.before : none.before});
        attributes.push_back({"after", chosen == PaddingRule::Explicit ? own.after : none.after});
    }
    if (!own.isNone() && own.border != own_.border)
        attributes.push_back({"border", std::string(borderNames[static_cast<size_t>(own.border)])});
    change.op = change.op.with(attributes).with(geometryOf(window));
    if (changes.empty() || change.op.attributes() != site_.op().attributes())
        changes[site_.node->id] = std::move(change);
    return changes;
}

TrialChanges PaddedWindow::changedToRule(const Window& window) const
{
    const Dims none(window.rank(), 0);
    TrialChanges changes{{site_.node->id, site_.change}};
    changes.begin()->second.op =
        site_.op()
            .with({{"padding", std::string(paddingRuleNames[static_cast<size_t>(window.rule)])},
                   {"before", none},
                   {"after", none},
                   {"border", std::string(borderNames[static_cast<size_t>(window.border)])}})
            .with(geometryOf(window));
    if (pad_) {
        TrialChange& pad = changes[padNode()] = pad_->change;
        pad.operands.resize(std::min<size_t>(pad.operands.size(), 3));
        pad.setConstant(1, Tensor::list(Dims(2 * pad_->value(0).rank(), 0)));
    }
    return changes;
}

} // namespace axiscope::compare
