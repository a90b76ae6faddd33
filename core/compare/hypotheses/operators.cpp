#include "core/compare/hypotheses/formulas.h"
#include "core/compare/hypotheses/hypothesis.h"
#include "core/lowering/edit_support.h"
#include "core/ops/binary.h"
#include "core/ops/elementwise.h"
#include "core/ops/normalization.h"
#include "core/ops/pooling.h"
#include "core/ops/rearrange.h"
#include "core/ops/reduce.h"
#include "core/ops/reshape.h"
#include "core/ops/resize.h"
#include "core/ops/unary.h"
#include "core/passes/matching.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// Windows have hypotheses of their own, and the rest says how operands are laid out.
bool isCopied(std::string_view attribute)
{
    return !isOneOf(attribute, {"stride", "dilation", "before", "after", "padding", "rounding", "border", "order",
                                "filter_order", "output_padding", "transpose_a", "transpose_b", "axis", "to"});
}

/// What frameworks take by default, for when A has no such node to learn from.
std::vector<AttributeValue> usualValues(const NodeSite& site, const Attribute& attribute)
{
    std::vector<AttributeValue> values;
    if (attribute.name == "epsilon")
        values.assign(usualEpsilons.begin(), usualEpsilons.end());
    if (attribute.name == "alpha" && site.op().is<ops::Unary>())
        values = {0.01, 0.1, 0.2, 0.3, 1.0 / 6, 1.0};
    for (size_t axis = 0; attribute.name == "axis" && axis < site.value(0).rank(); ++axis)
        values.emplace_back(static_cast<int64_t>(axis));
    if (attribute.name == "coordinates")
        values = {std::string("half_pixel"), std::string("align_corners"), std::string("asymmetric")};
    if (attribute.name == "cubic_coefficient")
        values = {-0.5, -0.75};
    const bool isTrue = attribute.value == AttributeValue("true");
    if ((isTrue || attribute.value == AttributeValue("false")) && isCopied(attribute.name) &&
        !site.op().is<ops::BlockShuffle>())
        values = {std::string(isTrue ? "false" : "true")};
    return values;
}

/// As B's file would state it.
Attribute inFileWords(const Side& b, const Node& node, const Attribute& canonical)
{
    const auto* op = b.compared.analysis().source.node(b.compared.originOf(node.id)).op.as<SourceOperator>();
    const Dialect* dialect = op != nullptr ? findDialect(b.compared.dialects(), op->dialect) : nullptr;
    try {
        if (dialect != nullptr && dialect->editSupport && dialect->editSupport->ownAttribute)
            return dialect->editSupport->ownAttribute(*op, canonical);
    } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
        // The format has no word for it.
    }
    return canonical;
}

void proposeAttribute(const Neighbourhood& nearby, const NodeSite& site, const Attribute& present,
                      const AttributeValue& wanted, Hypotheses& into)
{
    if (isSameValue(wanted, present.value))
        return;
    TrialChange change = site.change;
    change.op = site.op().with({{present.name, wanted}});
    const Attribute inA = inFileWords(nearby.b(), *site.node, {present.name, wanted});
    const Attribute inB = inFileWords(nearby.b(), *site.node, present);
    into.push_back(nearby.propose(Cause::Attribute, site, change,
                                  describeSetting(nearby.nameOf(site), inA.name, &inA.value, &inB.value),
                                  fmt::format("Set B's {} to {}.", inA.name, displayAttribute(inA.value))));
}

/// A dump has no node to learn from, and an exporter may get two attributes of one node wrong.
void proposeInPairs(const NodeSite& site, const Hypotheses& singles, Hypotheses& into)
{
    const Attributes present = site.op().attributes();
    for (auto first = singles.begin(); first != singles.end(); ++first) {
        for (auto second = first + 1; second != singles.end(); ++second) {
            Hypothesis both = *first;
            Operator& op = both.changes.begin()->second.op;
            const Attributes other = second->changes.begin()->second.op.attributes();
            const std::vector<std::string> names = differingAttributes(present, other);
            if (names.size() != 1 || names == differingAttributes(present, op.attributes()))
                continue;
            op = op.with({{names.front(), *findAttribute(other, names.front())}});
            both.explanation += " " + second->explanation;
            both.proposal += " " + second->proposal;
            into.push_back(std::move(both));
        }
    }
}

void proposeOtherBlockOrder(const Neighbourhood& nearby, const NodeSite& site, Hypotheses& into)
{
    ops::BlockShuffle op = *site.op().as<ops::BlockShuffle>();
    const Attribute present{"channel_major", std::string(op.channelMajor ? "true" : "false")};
    if (op.toSpace)
        return proposeAttribute(nearby, site, present, std::string(op.channelMajor ? "false" : "true"), into);
    const auto describeOrder = [](bool channelMajor) {
        return channelMajor ? "channel, row, column" : "row, column, channel";
    };
    op.channelMajor = !op.channelMajor;
    TrialChange change = site.change;
    change.op = op;
    into.push_back(
        nearby.propose(Cause::AxisOrder, site, change,
                       fmt::format("{} orders the new channels by {} in A, and by {} in B.", nearby.nameOf(site),
                                   describeOrder(op.channelMajor), describeOrder(!op.channelMajor)),
                       "Put them in A's order."));
}

/// Operands that are settings rather than weights: bounds, axes, scales, amounts.
void proposeSetting(const Neighbourhood& nearby, const NodeSite& site, size_t index, const Tensor& wanted,
                    Hypotheses& into)
{
    const Tensor& present = site.value(index);
    if (wanted == present || !wanted.isPresent() || wanted.count() > 16)
        return;
    TrialChange change = site.change;
    change.setConstant(index, wanted);
    const std::string role = site.op().inputRole(index);
    Cause cause = Cause::Attribute;
    if (site.op().is<ops::Pad>() && role == "pads" && wanted.count() == present.count()) {
        const auto totals = [](Dims pads) {
            std::transform(pads.begin() + std::ssize(pads) / 2, pads.end(), pads.begin(), pads.begin(), std::plus());
            pads.resize(pads.size() / 2);
            return pads;
        };
        cause = totals(wanted.integers()) == totals(present.integers()) ? Cause::PaddingSide : Cause::PaddingAmount;
    } else if (site.op().is<ops::Pad>()) {
        cause = Cause::PaddingValue;
    }
    into.push_back(
        nearby.propose(cause, site, change,
                       fmt::format("\"{}\" of {} is {} in A and {} in B.", role, nearby.nameOf(site),
                                   displayValues(wanted), present.isPresent() ? displayValues(present) : "absent"),
                       fmt::format("Set it to {} in B.", displayValues(wanted))));
}

void proposeFromCounterpart(const Neighbourhood& nearby, const NodeSite& b, const NodeSite& a, Hypotheses& into)
{
    const size_t first = into.size();
    const Attributes wanted = a.op().attributes();
    Attributes copied;
    size_t differing = 0;
    const auto proposeAll = [&] {
        Hypothesis all = into[first];
        all.changes.begin()->second.op = b.op().with(copied);
        all.explanation += " Other attributes differ too.";
        all.proposal = "Give B the attributes of A.";
        into.push_back(std::move(all));
    };
    for (const Attribute& present : b.op().attributes()) {
        const AttributeValue* value = findAttribute(wanted, present.name);
        if (value == nullptr || !isCopied(present.name) || findAttribute(wanted, "stride") != nullptr)
            continue;
        // A resize's arithmetic comes last. No format can state it, so the others are tried without it first.
        if (present.name == "arithmetic" && *value != present.value && differing > 1)
            proposeAll();
        const size_t before = into.size();
        proposeAttribute(nearby, b, present, *value, into);
        differing += into.size() - before;
        copied.push_back({present.name, *value});
    }
    if (differing > 1)
        proposeAll();
    if (b.op().is<ops::Pad>() && a.op().attributes() != b.op().attributes()) {
        proposeAttribute(nearby, b, b.op().attributes().front(), wanted.front().value, into);
        into.back().cause = Cause::PaddingValue;
    }
    const Category category = b.op().signature().category;
    if (b.op().is<ops::Clip>() || category == Category::Data || category == Category::Reduction) {
        for (const size_t index : a.constant) {
            if (index > 0 && std::ranges::count(b.live, index) == 0)
                proposeSetting(nearby, b, index, a.values[index], into);
        }
    }
    for (size_t i = first; i < into.size(); ++i)
        into[i].counterpart = a.node->id;
}

/// A's axes are of no use where its layout is another.
void proposeReducedAxes(const Neighbourhood& nearby, const NodeSite& site, Hypotheses& into)
{
    const size_t count = site.value(1).isPresent() ? static_cast<size_t>(site.value(1).count()) : 0;
    for (size_t first = 0; count > 0 && first + count <= site.value(0).rank(); ++first)
        proposeSetting(nearby, site, 1, Tensor::list(sequence(first, first + count)), into);
}

/// It maps one tensor to another of the same shape.
bool isUnary(const NodeSite& site)
{
    const Category category = site.op().signature().category;
    return site.live == std::vector<size_t>{0} && site.node->outputs.size() == 1 &&
           (category == Category::Activation || category == Category::Arithmetic ||
            category == Category::Normalization);
}

/// What a node of A does, as steps for a value of B that holds its operand's values in any order of axes.
std::optional<std::vector<TrialChange::Step>> stepsLike(const NodeSite& a, const Tensor& inB)
{
    const Tensor& inA = a.value(0);
    std::vector<TrialChange::Step> steps{{a.op(), {a.values.begin() + 1, a.values.end()}}};
    const bool isElementwise =
        !a.op().is<ops::Softmax>() && a.op().signature().category != Category::Normalization &&
        std::ranges::all_of(a.constant, [&](size_t index) { return a.values[index].count() == 1; });
    if (isElementwise)
        return steps;
    for (const Dims& from : usualPermutations(inB.rank())) {
        const Alignment alignment = Alignment::permuting(inB.dims(), from);
        if (alignment.dims != inA.dims() || relativeError(inA, alignment.apply(inB)) > 1e-2)
            continue;
        if (!std::ranges::is_sorted(from)) {
            steps.insert(steps.begin(), {ops::Transpose{from}});
            steps.push_back({ops::Transpose{passes::inverse(from)}});
        }
        return steps;
    }
    return std::nullopt;
}

std::string describe(const NodeSite& site)
{
    const bool isClip = site.op().is<ops::Clip>() && site.constant.size() == 2;
    return isClip ? fmt::format("clip from {} to {}", displayValues(site.values[1]), displayValues(site.values[2]))
                  : std::string(site.op().name());
}

std::optional<TrialChange> withOperatorOf(const NodeSite& b, const NodeSite& a)
{
    TrialChange change = b.change;
    const auto withFunction = [&]<class Op>(const Op* own) {
        const Op* other = a.op().as<Op>();
        if (own == nullptr || other == nullptr)
            return false;
        Op changed = *own;
        changed.function = other->function;
        if constexpr (std::is_same_v<Op, ops::Pool>)
            changed.window.border = other->window.border;
        change.op = changed;
        return true;
    };
    if (withFunction(b.op().as<ops::Pool>()) || withFunction(b.op().as<ops::GlobalPool>()) ||
        withFunction(b.op().as<ops::Reduce>()) || withFunction(b.op().as<ops::Binary>()))
        return change;
    if (const auto* pool = b.op().as<ops::GlobalPool>(); pool != nullptr && a.op().is<ops::Reduce>()) {
        const bool isMax = a.op().as<ops::Reduce>()->function == ops::Reduce::Function::Max;
        change.op = ops::GlobalPool{isMax ? ops::PoolFunction::Max : ops::PoolFunction::Average, pool->order};
        return change;
    }
    if (const auto* pool = a.op().as<ops::GlobalPool>(); pool != nullptr && b.op().is<ops::Reduce>()) {
        ops::Reduce reduce = *b.op().as<ops::Reduce>();
        reduce.function =
            pool->function == ops::PoolFunction::Max ? ops::Reduce::Function::Max : ops::Reduce::Function::Mean;
        change.op = reduce;
        return change;
    }
    const auto steps = isUnary(a) && isUnary(b) ? stepsLike(a, b.value(0)) : std::nullopt;
    if (!steps || steps->size() > 1)
        return std::nullopt;
    change.op = a.op();
    change.operands.resize(1);
    for (const size_t index : a.constant)
        change.setConstant(index, a.values[index]);
    return change;
}

void proposeMissing(const Neighbourhood& nearby, const NodeSite& a, Hypotheses& into)
{
    const NodeSite& first = nearby.sites.front();
    const auto propose = [&](const NodeSite& site, TrialChange change, const char* where) {
        into.push_back(nearby.propose(
            isPreprocessing(nearby.a(), *a.node) ? Cause::Preprocessing : Cause::Operator, site, std::move(change),
            fmt::format("A applies {} ({}) {} {}, and B doesn't.", describe(a),
                        quote(nearby.a().compared.nameOf(a.node->id)), where, nearby.nameOf(site)),
            fmt::format("Add the {} to B.", a.op().name())));
        into.back().counterpart = a.node->id;
    };
    for (const size_t index : first.live) {
        const auto steps = stepsLike(a, first.values[index]);
        if (!steps)
            continue;
        // An identity is what a converter leaves of an operator that it drops, and all its readers miss the same.
        const Node* earlier = nearby.b().graph().producer(first.change.operands[index].variable);
        while (earlier != nullptr && isLayout(earlier->op) && !earlier->op.is<ops::Identity>())
            earlier = nearby.b().graph().producer(earlier->input(0));
        const auto identity =
            earlier != nullptr && earlier->op.is<ops::Identity>() ? nearby.b().siteOf(earlier->id) : std::nullopt;
        if (const auto own = identity ? stepsLike(a, identity->value(0)) : std::nullopt) {
            TrialChange change = identity->change;
            std::ranges::copy(*own, std::back_inserter(change.steps));
            propose(*identity, change, "at");
        }
        TrialChange change = first.change;
        std::ranges::copy(*steps, std::back_inserter(change.operands[index].steps));
        propose(first, change, "before");
    }
    for (const NodeSite& site : nearby.sites) {
        const bool isGoal = nearby.matcher.goalAt(site.node->output()) != nullptr;
        const Tensor output = isGoal ? nearby.b().execution.tryValueOf(site.node->output()) : Tensor();
        if (const auto steps = output.isPresent() ? stepsLike(a, output) : std::nullopt) {
            TrialChange change = site.change;
            std::ranges::copy(*steps, std::back_inserter(change.steps));
            propose(site, change, "after");
        }
    }
}

void proposeOtherSequence(const Neighbourhood& nearby, const NodeSite& site, Hypotheses& into)
{
    Dims from = sequence(0, site.values.size());
    while (from.size() <= 4 && std::ranges::next_permutation(from).found) {
        TrialChange change = site.change;
        change.operands = permuted(change.operands, from);
        into.push_back(
            nearby.propose(Cause::Operator, site, change,
                           fmt::format("{} takes its operands in another sequence in B.", nearby.nameOf(site)),
                           fmt::format("Put them in the sequence {}.", join(from, ", "))));
    }
}

void proposeDropping(const Neighbourhood& nearby, const NodeSite& site, Hypotheses& into)
{
    for (const size_t kept : site.live) {
        const VariableId dropped = nearby.b().compared.rootOf(site.change.operands[1 - kept].variable);
        into.push_back(nearby.propose(Cause::Operator, site, {ops::Identity(), {site.change.operands[kept]}},
                                      fmt::format("{} joins {} in B, and A has no such shortcut.", nearby.nameOf(site),
                                                  describeSource(nearby.b(), dropped)),
                                      "Remove it from B."));
    }
}

} // namespace

Hypotheses attributeHypotheses(const Neighbourhood& nearby)
{
    Hypotheses hypotheses;
    for (const NodeSite& site : nearby.sites) {
        if (isLayout(site.op()))
            continue;
        for (const NodeSite& other : nearby.counterparts) {
            if (other.op().name() == site.op().name())
                proposeFromCounterpart(nearby, site, other, hypotheses);
        }
        Hypotheses usual;
        for (const Attribute& attribute : site.op().attributes()) {
            for (const AttributeValue& value : usualValues(site, attribute))
                proposeAttribute(nearby, site, attribute, value, usual);
        }
        hypotheses.insert(hypotheses.end(), usual.begin(), usual.end());
        if (nearby.a().compared.steps().empty())
            proposeInPairs(site, usual, hypotheses);
        if (site.op().is<ops::BlockShuffle>())
            proposeOtherBlockOrder(nearby, site, hypotheses);
        if (site.op().is<ops::Reduce>())
            proposeReducedAxes(nearby, site, hypotheses);
    }
    return hypotheses;
}

Hypotheses operatorHypotheses(const Neighbourhood& nearby)
{
    Hypotheses hypotheses;
    for (const NodeSite& site : nearby.sites) {
        for (const NodeSite& other : nearby.counterparts) {
            const auto change = other.op().name() == site.op().name() ? std::nullopt : withOperatorOf(site, other);
            if (!change)
                continue;
            hypotheses.push_back(nearby.propose(Cause::Operator, site, *change,
                                                fmt::format("{} computes {} in B, where A computes {}.",
                                                            nearby.nameOf(site), describe(site), describe(other)),
                                                fmt::format("Use {} in B.", describe(other))));
            hypotheses.back().counterpart = other.node->id;
        }
        if (site.op().is<ops::Concat>() || site.op().name() == "sub" || site.op().name() == "div")
            proposeOtherSequence(nearby, site, hypotheses);
    }
    for (const NodeSite& site : nearby.sites) {
        if (site.live.size() == 1 &&
            (isUnary(site) || site.op().is<ops::Binary>() || isPreprocessing(nearby.b(), *site.node)))
            hypotheses.push_back(
                nearby.propose(Cause::Operator, site, {ops::Identity(), {site.change.operands[site.live[0]]}},
                               fmt::format("{} applies {} in B, and A doesn't.", nearby.nameOf(site), describe(site)),
                               "Remove it from B."));
        if (site.live.size() == 2 && site.op().is<ops::Binary>())
            proposeDropping(nearby, site, hypotheses);
    }
    for (const NodeSite& other : nearby.counterparts) {
        if (isUnary(other) && !nearby.sites.empty())
            proposeMissing(nearby, other, hypotheses);
    }
    return hypotheses;
}

} // namespace axiscope::compare
