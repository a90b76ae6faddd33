#include "core/compare/matching/value_matcher.h"

#include "core/ir/sequence_info.h"
#include "core/ir/traversal.h"
#include "core/ops/rearrange.h"

#include <cmath>
#include <ranges>

namespace axiscope::compare {
namespace {

constexpr int64_t matcherBudgetBytes = 192'000'000;

/// Such a value agrees with any other of its kind, and so proves nothing.
bool isAllZero(const Tensor& value)
{
    return fingerprintOf(value).magnitude == 0;
}

} // namespace

std::optional<Alignment> alignmentOf(const VariableLink& link, const ComparedModel& a, const ComparedModel& b,
                                     const Dims& dimsInA, const std::optional<Dims>& dimsInB)
{
    const auto fits = [&](const Dims& from) { return !dimsInB || permuted(dimsInA, from) == *dimsInB; };
    std::optional<Dims> from;
    if (link.from.empty())
        from = permutationBetween(a.orderOf(link.inA), b.orderOf(link.inB), dimsInA.size(), fits);
    else if (link.from.size() == dimsInA.size() && fits(link.from))
        from = link.from;
    if (from)
        return Alignment::permuting(dimsInA, *from);
    if (dimsInB && link.from.empty() && withoutUnitAxes(dimsInA) == withoutUnitAxes(*dimsInB))
        return Alignment::reshaping(*dimsInB);
    return std::nullopt;
}

ValueMatcher::ValueMatcher(Reference& reference, const ComparedModel& b, const Values& inputs,
                           std::vector<VariableLink> goals, std::optional<double> tolerance, const Progress& progress)
    : reference_(reference),
      b_{b,
         {b.graph(),
          [this, given = Execution::supplying(inputs)](VariableId id) {
              const State& state = stateOf(id);
              if (!state.isReplaced)
                  return given(id);
              return inTypeOf(reference_.valueOf(state.partner), b_.graph().info(id).type);
          },
          progress,
          {},
          matcherBudgetBytes}},
      goals_(std::move(goals)),
      tolerance_(tolerance),
      progress_(progress)
{
    for (const VariableId id : b.graph().body().inputs)
        states_[id].kind = State::Failed;
    for (const auto& [id, value] : inputs) {
        State state{.kind = State::Matched, .coarseness = roundingOf(value.type())};
        state.partner = reference_.find(value, state.coarseness, false).value_or(Partner());
        states_[id] = state;
    }
}

const ValueMatcher::State& ValueMatcher::stateOf(VariableId variable) const
{
    static const State pending;
    const auto found = states_.find(variable);
    return found == states_.end() ? pending : found->second;
}

const VariableLink* ValueMatcher::goalAt(VariableId inB) const
{
    const auto found = std::ranges::find(goals_, inB, &VariableLink::inB);
    return found == goals_.end() ? nullptr : &*found;
}

std::optional<Partner> ValueMatcher::partnerFor(const VariableLink& link, const std::optional<Dims>& dimsInB)
{
    const Tensor value = a().execution.tryValueOf(link.inA);
    const auto alignment =
        value.isPresent() ? alignmentOf(link, a().compared, b_.compared, value.dims(), dimsInB) : std::nullopt;
    return alignment ? std::optional(Partner{link.inA, *alignment}) : std::nullopt;
}

bool ValueMatcher::advance(int mostLayers)
{
    bool isFinished = true;
    const std::vector<NodeId>& steps = b_.compared.steps();
    for (size_t i = 0; i < steps.size(); ++i) {
        progress_.report(i, steps.size());
        const Node& node = b_.graph().node(steps[i]);
        const auto isPending = [&](VariableId id) {
            return id != VariableId::None && stateOf(id).kind == State::Pending;
        };
        if (std::ranges::any_of(node.outputs, isPending))
            visit(node, mostLayers);
        isFinished = isFinished && std::ranges::none_of(node.outputs, isPending);
    }
    findOpen();
    return isFinished;
}

double ValueMatcher::toleranceOf(const State& state) const
{
    return tolerance_.value_or(state.coarseness * std::sqrt(std::max(state.layers, 1)));
}

void ValueMatcher::visit(const Node& node, int mostLayers)
{
    State state{.kind = State::Unmatched, .coarseness = b_.compared.coarsenessOf(node)};
    for (const VariableId input : b_.compared.liveInputs(node)) {
        const State& before = stateOf(input);
        if (before.kind == State::Pending)
            return;
        state.kind = before.kind == State::Failed ? State::Failed : state.kind;
        state.layers = std::max(state.layers, before.layers);
        state.coarseness = std::max(state.coarseness, before.coarseness);
    }
    state.layers += isLayer(node.op) ? 1 : 0;
    if (state.layers > mostLayers)
        return;
    for (const VariableId output : b_.compared.liveOutputs(node)) {
        if (stateOf(output).kind == State::Pending)
            settle(output, node, state);
    }
}

void ValueMatcher::settle(VariableId variable, const Node& producer, State state)
{
    Tensor value;
    try {
        if (state.kind != State::Failed)
            value = b_.execution.valueOf(variable);
    } catch (const Diagnostic& diagnostic) {
        state.kind = State::Failed;
        state.failure = diagnostic.cause();
    }
    const State& input = stateOf(producer.input(0));
    const bool onlyRearranges =
        isLayout(producer.op) && !b_.execution.changes().contains(producer.id) && goalAt(variable) == nullptr;
    if (holdsItems(value.type())) {
        // A sequence has no partner, and is as good as what was put into it.
        if (producer.bodies.empty() &&
            std::ranges::all_of(b_.compared.liveInputs(producer), [&](VariableId id) { return isMatched(id); }))
            state.kind = State::Matched;
        state.isInherited = true;
    } else if (value.isPresent() && onlyRearranges) {
        state.kind = input.kind == State::Matched ? State::Matched : State::Unmatched;
        state.partner.variable = input.partner.variable;
        state.isInherited = true;
    } else if (const auto partner = value.isPresent() ? match(variable, value, state) : std::nullopt;
               partner && (goalAt(variable) != nullptr || !isChance(producer, value, *partner))) {
        state.kind = State::Matched;
        state.partner = *partner;
        // What a node adds may be too small to see, and yet matter later, as an epsilon does.
        state.isReplaced = !passesOn(producer, *partner);
    }
    if (state.isReplaced) {
        state.layers = 0;
        state.coarseness = 0;
        b_.execution.forget(variable);
    }
    states_[variable] = std::move(state);
}

/// Whether the result has the partner that one of the operands has.
bool ValueMatcher::passesOn(const Node& producer, const Partner& partner) const
{
    const ComparedModel& a = reference_.compared();
    return std::ranges::any_of(producer.inputs, [&](VariableId id) {
        return a.rootOf(stateOf(id).partner.variable) == a.rootOf(partner.variable);
    });
}

/// On a few values, a wrong ReLU may give only zeros, or its operand again, and A has those too. Such a result vouches
/// neither for the operands, nor for an activation that A doesn't apply there.
bool ValueMatcher::isChance(const Node& producer, const Tensor& value, const Partner& partner) const
{
    // Rounded weights widen the tolerance, so B's product before its bias may match A's result after it. Taking A's
    // value there would add the bias twice.
    const std::vector<NodeId>& readers = b_.graph().readers(producer.output());
    if (!tolerance_ && partner.error > 10 * roundingOf(ElementType::Float32) && readers.size() == 1 &&
        b_.graph().node(readers[0]).op.name() == "add" &&
        b_.compared.liveInputs(b_.graph().node(readers[0])).size() == 1)
        return true;
    const bool followsMiss =
        std::ranges::any_of(producer.inputs, [&](VariableId id) { return stateOf(id).kind == State::Unmatched; });
    if (!followsMiss && producer.op.signature().category != Category::Activation)
        return false;
    if (!passesOn(producer, partner) && !isAllZero(value))
        return false;
    return followsMiss ||
           !reference_.compared().applies(producer.op.name(), stateOf(producer.input(0)).partner.variable);
}

std::optional<Partner> ValueMatcher::match(VariableId variable, const Tensor& value, const State& state)
{
    const double tolerance = isFloat(value.type()) ? toleranceOf(state) : 0;
    const VariableLink* goal = goalAt(variable);
    if (goal == nullptr)
        return reference_.find(value, tolerance, tolerance_.has_value());
    std::optional<Partner> partner = partnerFor(*goal, value.dims());
    if (!partner)
        return std::nullopt;
    partner->error = reference_.errorOf(*partner, value);
    partner->tolerance =
        tolerance_ || !isFloat(value.type()) ? tolerance : std::max(tolerance, reference_.coarseness());
    return partner->error <= partner->tolerance ? partner : std::nullopt;
}

std::vector<NodeId> ValueMatcher::suspects() const
{
    std::unordered_set<VariableId> lost;
    for (const VariableLink& goal : goals_)
        lost.insert(goal.inB);
    std::vector<NodeId> found;
    const auto isLost = [&](VariableId id) { return lost.contains(id) && !isMatched(id); };
    for (const NodeId id : std::views::reverse(b_.compared.steps())) {
        const Node& node = b_.graph().node(id);
        if (std::ranges::none_of(node.outputs, isLost))
            continue;
        const VariableIds inputs = b_.compared.liveInputs(node);
        lost.insert(inputs.begin(), inputs.end());
        if (std::ranges::none_of(inputs, isLost))
            found.push_back(id);
    }
    std::ranges::reverse(found);
    return found;
}

void ValueMatcher::findOpen()
{
    const ComparedModel& a = reference_.compared();
    std::unordered_set<VariableId> covered;
    for (const auto& entry : states_) {
        if (entry.second.kind == State::Matched)
            covered.insert(a.rootOf(entry.second.partner.variable));
    }
    open_.clear();
    const auto reach = [&](VariableId id) {
        if (a.isLive(id) && !covered.contains(a.rootOf(id)))
            open_.insert(a.rootOf(id));
    };
    for (const VariableLink& goal : goals_) {
        if (!isMatched(goal.inB))
            reach(goal.inA);
    }
    for (const NodeId id : std::views::reverse(a.steps())) {
        const Node& node = a.graph().node(id);
        if (std::ranges::any_of(node.outputs, [&](VariableId output) { return open_.contains(output); }))
            std::ranges::for_each(node.inputs, reach);
    }
    // Recorded tensors don't say what they were computed from.
    if (a.steps().empty())
        std::ranges::for_each(a.graph().body().inputs, reach);
}

/// A transposed kernel on a transposed image gives the transposed result, which must not pass for a cure of either.
bool ValueMatcher::swapsHeightAndWidth(VariableId variable, const Tensor& value, const Partner& partner)
{
    const Order inA = a().compared.orderOf(partner.variable);
    const Order inB = b_.compared.orderOf(variable);
    const Dims dims = a().execution.valueOf(partner.variable).dims();
    if (!inA.find("H") || !inA.find("W") || inA.size() != dims.size() ||
        !std::ranges::is_permutation(inA.names(), inB.names()) ||
        std::set(inA.names().begin(), inA.names().end()).size() != inA.size() || inA.find(""))
        return false;
    const Partner byName{partner.variable, Alignment::permuting(dims, inA.permutationTo(inB))};
    return reference_.errorOf(byName, value) > partner.tolerance;
}

std::optional<ValueMatcher::Trial> ValueMatcher::tryOut(const TrialChanges& changes, const Values& injected,
                                                        const std::vector<NodeId>& region)
{
    const ComparedModel& compared = b_.compared;
    const std::unordered_set<NodeId> members(region.begin(), region.end());
    const size_t start = compared.positionOf(region.front());
    std::unordered_set<VariableId> stale;
    std::set<size_t> waiting;
    const auto outdate = [&](VariableId id) {
        stale.insert(id);
        for (const NodeId reader : b_.graph().readers(id)) {
            if (compared.isStep(reader) && (members.contains(reader) || compared.positionOf(reader) < start))
                waiting.insert(compared.positionOf(reader));
        }
    };
    TrialChanges all = changes;
    all.insert(b_.execution.changes().begin(), b_.execution.changes().end());
    for (const auto& entry : changes) {
        if (compared.isStep(entry.first))
            waiting.insert(compared.positionOf(entry.first));
    }
    for (const auto& entry : injected)
        outdate(entry.first);
    // A change may also be to a mask or a table that no input's values go into.
    VariableIds computed;
    for (const auto& entry : changes) {
        if (!compared.isStep(entry.first))
            std::ranges::copy(b_.graph().node(entry.first).outputs, std::back_inserter(computed));
    }
    for (size_t i = 0; i < computed.size(); ++i) {
        if (computed[i] == VariableId::None || stale.contains(computed[i]))
            continue;
        outdate(computed[i]);
        for (const NodeId reader : b_.graph().readers(computed[i])) {
            if (!compared.isStep(reader))
                std::ranges::copy(b_.graph().node(reader).outputs, std::back_inserter(computed));
        }
    }
    const auto supply = [&, given = Execution::supplying(injected)](VariableId id) {
        const bool stands = (compared.isFixed(id) || compared.isLive(id)) && !stale.contains(id);
        if (stands && compared.isLive(id) && !isMatched(id) && stateOf(id).kind != State::Unmatched)
            fail("It lies behind another fault.");
        return stands ? b_.execution.valueOf(id) : given(id);
    };
    Execution execution(b_.graph(), supply, progress_, std::move(all), matcherBudgetBytes);

    Trial trial;
    State state;
    while (!waiting.empty()) {
        const Node& node = b_.graph().node(compared.steps()[waiting.extract(waiting.begin()).value()]);
        state.coarseness = std::max(state.coarseness, compared.coarsenessOf(node));
        state.layers = std::max(state.layers, stateOf(node.output()).layers);
        const VariableIds outputs = compared.liveOutputs(node);
        stale.insert(outputs.begin(), outputs.end());
        for (const VariableId output : outputs) {
            const Tensor value = injected.contains(output) ? Tensor() : execution.tryValueOf(output);
            const bool isGoal = goalAt(output) != nullptr;
            const bool isChecked = isGoal || changes.contains(node.id) || !isLayout(node.op);
            const auto partner = value.isPresent() && isChecked ? match(output, value, state) : std::nullopt;
            if (!partner && isMatched(output) && isLayer(node.op) && !members.contains(node.id))
                return std::nullopt;
            if (value.isPresent() || holdsItems(b_.graph().info(output).type))
                outdate(output);
            if (partner || (isChecked && !node.op.is<ops::Pad>()))
                trial.isComplete = partner.has_value();
            if (!partner || (!isGoal && (!isOpen(partner->variable) || isAllZero(value) ||
                                         swapsHeightAndWidth(output, value, *partner))))
                continue;
            if (trial.cured == VariableId::None)
                trial = {output, *partner, 0, true};
            trial.reach = std::max(trial.reach, a().compared.depthOf(partner->variable) + (isGoal ? 1 : 0));
        }
    }
    return trial.cured == VariableId::None ? std::nullopt : std::optional(trial);
}

void ValueMatcher::reopenAfter(const VariableIds& variables)
{
    for (const VariableId id : downstreamOf(b_.graph(), variables)) {
        b_.execution.forget(id);
        if (!injected_.contains(id))
            states_.erase(id);
    }
}

void ValueMatcher::adopt(const TrialChanges& changes)
{
    VariableIds outdated;
    for (const auto& [node, change] : changes) {
        b_.execution.setChange(node, change);
        std::ranges::copy(b_.graph().node(node).outputs, std::back_inserter(outdated));
    }
    reopenAfter(outdated);
}

void ValueMatcher::inject(VariableId variable, const Partner& partner)
{
    reopenAfter({variable});
    injected_.insert(variable);
    states_[variable] = {.kind = State::Matched, .partner = partner, .isReplaced = true};
}

} // namespace axiscope::compare
