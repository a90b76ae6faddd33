#include "core/compare/diagnosis/diagnosis.h"

#include "core/compare/diagnosis/baked_shapes.h"
#include "core/compare/diagnosis/confirmation.h"
#include "core/compare/diagnosis/crossings.h"
#include "core/compare/diagnosis/heat_map.h"
#include "core/compare/diagnosis/usual_names.h"
#include "core/ir/traversal.h"
#include "core/ops/rearrange.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::compare {
namespace {

using State = ValueMatcher::State;

constexpr size_t mostFaults = 500;
/// After the first fault, B is only run this many layers past a match, so that many faults don't cost a run each.
constexpr int lookahead = 3;
/// An error of up to so many tolerances, between the same operators, is put down to rounding.
constexpr double nearMiss = 5;

/// For a window with two faults: its geometry and its weights.
Hypotheses compoundHypotheses(const Neighbourhood& nearby)
{
    constexpr size_t most = 48;
    Hypotheses both;
    const Hypotheses weights = weightHypotheses(nearby);
    for (const Hypothesis& window : windowHypotheses(nearby)) {
        for (Hypothesis second : weights) {
            if (window.counterpart == NodeId::None || second.counterpart != window.counterpart || both.size() >= most)
                continue;
            for (const auto& [node, change] : window.changes) {
                TrialChange& merged = second.changes.try_emplace(node, change).first->second;
                merged.op = change.op;
                merged.operands[0] = change.operands[0];
            }
            both.push_back(window);
            both.back().next = std::make_shared<const Hypothesis>(std::move(second));
        }
    }
    return both;
}

/// The smallest changes first. Of two that cure as much, the earlier one is the cause.
constexpr std::array generators{
    swappedInputHypotheses, windowHypotheses,     fileSettingHypotheses,   computedOperandHypotheses,
    attributeHypotheses,    axisOrderHypotheses,  preprocessingHypotheses, weightHypotheses,
    operatorHypotheses,     activationHypotheses, missingPartHypotheses,   usualWindowHypotheses,
    compoundHypotheses,
};

class Diagnoser {
public:
    explicit Diagnoser(ValueMatcher& matcher) : matcher_(matcher), a_(matcher.a()), b_(matcher.b()) {}

    Diagnosis run() &&
    {
        for (bool isFinished = matcher_.advance();;) {
            const std::vector<NodeId> suspects = openSuspects();
            if (suspects.empty() && isFinished)
                break;
            if (result_.faults.size() >= mostFaults) {
                result_.limits.insert(result_.limits.begin(),
                                      fmt::format("The search stopped after {} differences.", mostFaults));
                break;
            }
            const auto any = [&](bool (Diagnoser::*attempt)(NodeId, int), int layers) {
                return std::ranges::any_of(suspects, [&](NodeId id) { return (this->*attempt)(id, layers); });
            };
            if (any(&Diagnoser::explain, 1) || any(&Diagnoser::explain, 2)) {
                isFinished = matcher_.advance(lookahead);
                continue;
            }
            if (isFinished && !any(&Diagnoser::bridge, 2) && !any(&Diagnoser::bridge, 4))
                giveUp(suspects.front());
            isFinished = matcher_.advance();
        }
        if (result_.faults.empty())
            return std::move(result_);
        confirmer_.judgeByOutputs(result_.faults, bridges_);
        const auto places = placesInSchedule(b_.graph());
        std::ranges::stable_sort(result_.faults, {}, [&](const Fault& fault) { return places.at(fault.node); });
        return std::move(result_);
    }

private:
    std::vector<NodeId> openSuspects() const
    {
        // What the first trips of a loop don't explain, the others won't either.
        constexpr int mostTrips = 3;
        std::map<NodeId, int> trips;
        std::vector<NodeId> suspects;
        for (const NodeId id : matcher_.suspects()) {
            if (!abandoned_.contains(id) && ++trips[b_.compared.originalOf(id)] <= mostTrips)
                suspects.push_back(id);
        }
        return suspects;
    }

    bool explain(NodeId suspect, int layers)
    {
        if (!tried_.emplace(suspect, layers).second)
            return false;
        const Neighbourhood nearby = Neighbourhood::around(matcher_, suspect, layers);
        if (nearby.region.empty() || obstacleIn(nearby.region, nearby.region.size()) != nullptr)
            return false;
        std::optional<std::pair<Hypothesis, ValueMatcher::Trial>> best;
        // Many a change sets a label right.
        const auto rankOf = [&](const ValueMatcher::Trial& trial) {
            return std::pair(isFloat(a_.graph().info(trial.partner.variable).type), trial.reach);
        };
        for (const auto generate : generators) {
            Hypotheses hypotheses;
            try {
                hypotheses = generate(nearby);
            } catch (const Diagnostic&) {
                continue; // The operands don't fit the node in a way that these can't even describe.
            }
            for (Hypothesis& hypothesis : hypotheses) {
                const TrialChanges changes = changesIn(nearby, hypothesis);
                const auto trial = matcher_.tryOut(changes, {}, nearby.region);
                if (trial && (!best || rankOf(*trial) > rankOf(best->second)) && isConfirmed(changes, *trial))
                    best.emplace(std::move(hypothesis), *trial);
                if (best && best->second.isComplete && rankOf(best->second).first)
                    return acceptForAllSizes(best->first, best->second);
            }
        }
        return best &&
               (replaceWholeFormula(suspect, best->first, best->second) ||
                (!isOnlyAPart(nearby, best->first, best->second) && acceptForAllSizes(best->first, best->second)));
    }

    /// An earlier trip of a loop may have hidden the fault only on the first inputs.
    bool isConfirmed(const TrialChanges& changes, const ValueMatcher::Trial& trial)
    {
        const TrialChanges all = b_.compared.inEveryRun(changes);
        return confirmer_.cure(changes, trial.cured, trial.partner) ||
               (all.size() > changes.size() && confirmer_.cure(all, trial.cured, trial.partner));
    }

    /// A small change cures a baked size only on these inputs, and A's part on all.
    bool acceptForAllSizes(const Hypothesis& hypothesis, const ValueMatcher::Trial& trial)
    {
        return (!hypothesis.window && findBakedShape(matcher_, confirmer_, trial.cured, trial.partner) &&
                transplant({0, trial.cured, NodeId::None, trial.partner})) ||
               accept(hypothesis, trial.cured, trial.partner);
    }

    /// In a formula that is written out, many a change gives one of A's intermediate results and no more.
    bool replaceWholeFormula(NodeId suspect, const Hypothesis& hypothesis, const ValueMatcher::Trial& trial)
    {
        // The formula might span the trips of a loop.
        const bool isInLoop = b_.compared.inEveryRun(hypothesis.changes).size() > hypothesis.changes.size();
        if (isInLoop || hypothesis.window || hypothesis.cause == Cause::Preprocessing)
            return false;
        const Neighbourhood nearby = Neighbourhood::around(matcher_, suspect, 1);
        const auto end = endOfFault(nearby);
        if (!end)
            return false;
        const auto isGiven = [&](VariableId id) { return !b_.compared.isLive(id) || matcher_.isMatched(id); };
        const std::vector<NodeId> part = nodesNeededFor(b_.graph(), {end->inB}, isGiven);
        const auto hasOnly = [&](bool (*isAllowed)(const Operator&)) {
            return std::ranges::all_of(part, [&](NodeId id) { return isAllowed(b_.graph().node(id).op); });
        };
        // Where the change gives A's final result early, the rest of B's formula would pass for a second fault.
        const bool isOneFormula =
            trial.reach < a_.compared.depthOf(end->partner.variable)
                ? hasOnly(isElementary)
                : b_.compared.rootOf(end->inB) != b_.compared.rootOf(trial.cured) &&
                      a_.compared.rootOf(end->partner.variable) == a_.compared.rootOf(trial.partner.variable) &&
                      hasOnly([](const Operator& op) { return !isLayer(op); });
        return (isOneFormula || b_.compared.isInTraining(part)) && transplant(*end);
    }

    /// Puts the smallest part of A that cures the crossing in place of B's.
    bool transplant(const Crossing& crossing)
    {
        const Tensor value = b_.execution.tryValueOf(crossing.inB);
        const bool mayBeRounding = value.isPresent() && matcher_.reference().errorOf(crossing.partner, value) <
                                                            nearMiss * matcher_.toleranceAt(crossing.inB);
        if (mayBeRounding || a_.compared.steps().empty())
            return false;
        for (const Hypothesis& hypothesis : transplantHypotheses(matcher_, crossing.inB, crossing.partner)) {
            if (!confirmer_.cure(hypothesis.changes, crossing.inB, crossing.partner))
                continue;
            accept(hypothesis, crossing.inB, crossing.partner);
            // What is left of B's own part may not even run.
            matcher_.inject(crossing.inB, crossing.partner);
            return true;
        }
        return false;
    }

    /// The region may reach into a loop's next trip, which has the same fault.
    TrialChanges changesIn(const Neighbourhood& nearby, const Hypothesis& hypothesis) const
    {
        TrialChanges changes = b_.compared.inEveryRun(hypothesis.allChanges());
        std::erase_if(changes, [&](const auto& change) {
            return !hypothesis.allChanges().contains(change.first) &&
                   std::ranges::count(nearby.region, change.first) == 0;
        });
        return changes;
    }

    /// Another operator may give one of A's intermediate results, where the node stands for a longer formula.
    bool isOnlyAPart(const Neighbourhood& nearby, const Hypothesis& hypothesis, const ValueMatcher::Trial& trial)
    {
        return hypothesis.cause == Cause::Operator &&
               std::ranges::any_of(crossingsOf(nearby), [&](const Crossing& crossing) {
                   return crossing.inB == trial.cured && a_.compared.depthOf(crossing.partner.variable) > trial.reach &&
                          reachAfter(matcher_, crossing);
               });
    }

    bool accept(const Hypothesis& first, VariableId cured, const Partner& inA)
    {
        Fault fault;
        measure(fault.difference, cured, inA);
        for (const Hypothesis* hypothesis = &first; hypothesis != nullptr; hypothesis = hypothesis->next.get()) {
            const NodeId partner = a_.graph().variable(inA.variable).producer;
            Difference& difference = fault.difference;
            const bool scalesInput =
                hypothesis->cause == Cause::Weights && isPreprocessing(b_, b_.graph().node(hypothesis->blamed));
            difference.cause = scalesInput ? Cause::Preprocessing : hypothesis->cause;
            difference.isConfirmed = true;
            difference.nodeA =
                a_.compared.originOf(hypothesis->counterpart != NodeId::None ? hypothesis->counterpart : partner);
            difference.nodeB = b_.compared.originOf(hypothesis->blamed);
            const std::string name = usualNameOf(matcher_, confirmer_, *hypothesis, cured, inA);
            difference.explanation = name + (name.empty() ? "" : " ") + hypothesis->explanation;
            if (const auto baked = hypothesis->window ? std::nullopt : findBakedShape(matcher_, confirmer_, cured, inA))
                baked->explain(b_.compared, difference);
            difference.edits = hypothesis->edits;
            difference.proposal = hypothesis->proposal;
            difference.windowA = hypothesis->windowA;
            difference.windowB = hypothesis->windowB;
            fault.node = hypothesis->blamed;
            fault.after = hypothesis->changes;
            fault.hasOwnEdits = !hypothesis->edits.empty();
            fault.window = hypothesis->window;
            fault.rearrangement = hypothesis->rearrangement;
            fault.before.clear();
            for (const auto& entry : fault.after)
                fault.before[entry.first] = b_.execution.changeOf(entry.first);
            matcher_.adopt(b_.compared.inEveryRun(fault.after));
            result_.faults.push_back(fault);
        }
        return true;
    }

    void measure(Difference& difference, VariableId inB, const Partner& partner)
    {
        const Tensor expected = matcher_.reference().valueOf(partner);
        const Tensor actual = b_.execution.tryValueOf(inB);
        difference.shapeA = expected.dims();
        difference.error = INFINITY;
        if (!actual.isPresent())
            return;
        difference.shapeB = actual.dims();
        difference.error = matcher_.reference().errorOf(partner, actual);
        difference.heat = heatMapOf(expected, actual, b_.compared.orderOf(inB));
    }

    const Node* obstacleIn(const std::vector<NodeId>& region, size_t count)
    {
        for (size_t i = 0; i < count; ++i) {
            const Node& node = b_.graph().node(region[i]);
            if (!matcher_.stateOf(node.output()).failure.empty() && b_.isObstacle(node))
                return &node;
            if (matcher_.stateOf(node.output()).kind == State::Unmatched && isLayer(node.op))
                break;
        }
        return nullptr;
    }

    bool bridge(NodeId suspect, int layers)
    {
        const Neighbourhood nearby = Neighbourhood::around(matcher_, suspect, layers);
        const auto crossAtEnd = [&](const Neighbourhood& searched) {
            const auto end = endOfFault(searched);
            if (end)
                cross(searched, *end);
            return end.has_value();
        };
        return crossAtEnd(nearby) || crossAtEnd(nearby.widened(layers));
    }

    /// The next node has a fault too, or there is none: takes the likeliest place, or else the nearest goal.
    void giveUp(NodeId suspect)
    {
        const Neighbourhood nearby = Neighbourhood::around(matcher_, suspect, 2);
        abandoned_.insert(suspect);
        const auto isBlocked = [&](const Obstacle& obstacle) {
            return std::ranges::count(nearby.regionInA, obstacle.node) > 0;
        };
        if (std::ranges::any_of(matcher_.reference().obstacles(), isBlocked))
            return;
        for (const Crossing& crossing : crossingsOf(nearby)) {
            const Operator& op = b_.graph().node(nearby.region[crossing.index]).op;
            if (op.name() == a_.graph().node(crossing.nodeA).op.name() && isLayer(op))
                return cross(nearby, crossing);
        }
        Neighbourhood rest{
            matcher_, b_.regionAfter(b_.graph().node(suspect).outputs, INT_MAX / 32, [](const Node&) { return true; })};
        rest.region.insert(rest.region.begin(), suspect);
        rest.regionInA = nearby.regionInA;
        for (size_t i = 0; i < rest.region.size(); ++i) {
            for (const VariableId inB : b_.graph().node(rest.region[i]).outputs) {
                const VariableLink* goal = matcher_.isMatched(inB) ? nullptr : matcher_.goalAt(inB);
                const Tensor value = goal == nullptr ? Tensor() : b_.execution.tryValueOf(inB);
                auto partner = value.isPresent() ? matcher_.partnerFor(*goal, value.dims()) : std::nullopt;
                if (goal != nullptr && !partner)
                    partner = matcher_.partnerFor(*goal, std::nullopt);
                if (partner)
                    return cross(rest, {i, inB, a_.graph().variable(goal->inA).producer, *partner});
            }
        }
    }

    static std::vector<std::string> operatorsIn(const Side& side, std::span<const NodeId> nodes)
    {
        std::vector<std::string> names;
        for (const NodeId id : nodes) {
            if (const Operator& op = side.graph().node(id).op; !isLayout(op) && !op.is<ops::Pad>())
                names.emplace_back(op.name());
        }
        return names;
    }

    void cross(const Neighbourhood& nearby, const Crossing& crossing)
    {
        const Node* obstacle = obstacleIn(nearby.region, crossing.index + 1);
        if (obstacle == nullptr && transplant(crossing))
            return;
        bridges_[crossing.inB] = crossing.partner;
        if (obstacle == nullptr)
            result_.faults.push_back(guess(nearby, crossing));
        else
            result_.obstacles.push_back({obstacle->id, matcher_.stateOf(obstacle->output()).failure});
        if (const NodeId last = nearby.region[crossing.index]; obstacle != nullptr && obstacle->id != last)
            result_.limits.push_back(
                fmt::format("B was taken up again only after {}.", quote(b_.compared.nameOf(last))));
        matcher_.inject(crossing.inB, crossing.partner);
    }

    Fault guess(const Neighbourhood& nearby, const Crossing& crossing)
    {
        const auto partB = std::span(nearby.region).first(crossing.index + 1);
        const auto endInA = std::ranges::find(nearby.regionInA, crossing.nodeA);
        const std::span partA(nearby.regionInA.begin(), endInA == nearby.regionInA.end() ? endInA : endInA + 1);
        const auto firstTelling = [](const Side& side, std::span<const NodeId> nodes, NodeId fallback) {
            const auto found =
                std::ranges::find_if(nodes, [&](NodeId id) { return !operatorsIn(side, {&id, 1}).empty(); });
            return found == nodes.end() ? fallback : *found;
        };
        // Dumped tensors don't tell where between two of them the fault lies.
        const bool isDump = a_.compared.steps().empty();
        Fault fault{.node = firstTelling(b_, partB, partB.back())};
        Difference& difference = fault.difference;
        difference.nodeA = a_.compared.originOf(firstTelling(a_, partA, crossing.nodeA));
        difference.nodeB = b_.compared.originOf(fault.node);
        measure(difference, crossing.inB, crossing.partner);

        const std::vector<std::string> inA = operatorsIn(a_, partA);
        const std::vector<std::string> inB = operatorsIn(b_, partB);
        const std::string first = quote(b_.compared.nameOf(fault.node));
        const std::string last = quote(b_.compared.nameOf(partB.back()));
        const std::string place = first == last ? first : fmt::format("The part from {} to {}", first, last);
        const std::string& failure = matcher_.stateOf(b_.graph().node(fault.node).output()).failure;
        std::string effect = fmt::format("gives values that are off by up to {:.2g} of their size", difference.error);
        if (!difference.shapeB)
            effect = failure.empty() ? "can't be run" : "can't be run: " + failure.substr(0, failure.size() - 1);
        else if (difference.shapeB != difference.shapeA)
            effect =
                fmt::format("gives the shape {}, not {}", toString(*difference.shapeB), toString(*difference.shapeA));
        difference.explanation = fmt::format("{} gets the same values as in A, but {}.", place, effect);
        if (difference.error < nearMiss * matcher_.toleranceAt(crossing.inB)) {
            difference.cause = Cause::Precision;
            difference.explanation += " That is small enough to be rounding.";
        } else if (!isDump && endInA != nearby.regionInA.end() && !std::ranges::is_permutation(inA, inB)) {
            difference.cause = Cause::Operator;
            difference.explanation +=
                fmt::format(" A computes {} here, and B {}.", inA.empty() ? "nothing" : join(inA, ", "),
                            inB.empty() ? "nothing" : join(inB, ", "));
        } else {
            difference.explanation += " No change that was tried cures it.";
        }
        if (const auto baked = findBakedShape(matcher_, confirmer_, crossing.inB, crossing.partner))
            baked->explain(b_.compared, difference);
        return fault;
    }

    ValueMatcher& matcher_;
    Side& a_;
    Side& b_;
    Confirmer confirmer_{matcher_};
    Diagnosis result_;
    /// Where B gets A's values, since nothing cures it.
    std::map<VariableId, Partner> bridges_;
    std::set<std::pair<NodeId, int>> tried_;
    std::set<NodeId> abandoned_;
};

} // namespace

Diagnosis diagnose(ValueMatcher& matcher)
{
    return Diagnoser(matcher).run();
}

} // namespace axiscope::compare
