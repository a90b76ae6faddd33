#include "core/compare/diagnosis/examination.h"

#include "core/compare/diagnosis/heat_map.h"
#include "core/ir/sequence_info.h"
#include "core/ops/elementwise.h"
#include "core/support/text.h"

#include <cmath>

namespace axiscope::compare {
namespace {

using State = ValueMatcher::State;

/// One sentence for each cause, however many nodes have it.
void describeObstacles(const std::vector<Obstacle>& obstacles, const ComparedModel& compared, std::string_view model,
                       std::vector<std::string>& limits)
{
    constexpr size_t most = 4;
    std::vector<std::pair<const Obstacle*, size_t>> causes;
    for (const Obstacle& obstacle : obstacles) {
        const auto same =
            std::ranges::find(causes, obstacle.cause, [](const auto& entry) { return entry.first->cause; });
        if (same == causes.end() && causes.size() < most)
            causes.emplace_back(&obstacle, 0);
        else
            ++(same == causes.end() ? causes.back() : *same).second;
    }
    for (const auto& [first, others] : causes)
        limits.push_back(fmt::format("{} can't be run at {}{}: {} {}", model, quote(compared.nameOf(first->node)),
                                     others > 0 ? " and at " + counted(others, "more node") : "", first->cause,
                                     model == "A" ? "Nothing that depends on it was compared."
                                                  : "It was not compared, and A's values were used after it."));
}

/// B as it is, without A's help.
class OwnRun {
public:
    OwnRun(ValueMatcher& matcher, const Values& inputs)
        : matcher_(matcher),
          b_(matcher.b().compared),
          execution_(b_.graph(), Execution::supplying(inputs), matcher.progress())
    {
    }

    void measure(Comparison& comparison)
    {
        const ComparedModel& a = matcher_.a().compared;
        const double tolerance = toleranceAt(VariableId::None);
        for (const NodeId id : b_.steps()) {
            matcher_.progress().report(b_.positionOf(id), b_.steps().size());
            const Node& node = b_.graph().node(id);
            for (const VariableId output : b_.liveOutputs(node)) {
                const Tensor value = valueOf(output);
                const State& state = matcher_.stateOf(output);
                if (state.kind != State::Matched || state.isInherited)
                    continue;
                const Variable& partner = a.graph().variable(state.partner.variable);
                const double error = value.isPresent() ? matcher_.reference().errorOf(state.partner, value) : INFINITY;
                comparison.matches.push_back({a.originOf(a.graph().variable(a.rootOf(partner.id)).producer),
                                              b_.originOf(id), partner.name, b_.graph().variable(output).name,
                                              state.partner.error, error, std::max(tolerance, state.partner.tolerance),
                                              a.originOf(partner.id), b_.originOf(output), state.partner.alignment});
                if (firstDrift_ == VariableId::None && error > tolerance)
                    firstDrift_ = output;
                if (firstCoarse_ == NodeId::None && b_.coarsenessOf(node) > tolerance &&
                    error > roundingOf(ElementType::Float32))
                    firstCoarse_ = id;
            }
        }
        for (size_t i = 0; i < comparison.outputs.size(); ++i) {
            const VariableLink& goal = matcher_.goals()[i];
            OutputCheck& check = comparison.outputs[i];
            check.tolerance = toleranceAt(goal.inB);
            const Tensor value = valueOf(goal.inB);
            if (!value.isPresent() || !matcher_.partnerFor(goal, std::nullopt))
                continue;
            const auto partner = matcher_.partnerFor(goal, value.dims());
            check.error = partner ? matcher_.reference().errorOf(*partner, value) : INFINITY;
            if (partner && partner->alignment.from.size() == value.rank())
                check.names.from = partner->alignment.from;
        }
    }

    /// For outputs that differ although each node agrees when it is given A's values.
    Fault explainDrift(const OutputCheck& output, const VariableLink& goal)
    {
        const ComparedModel& a = matcher_.a().compared;
        const VariableId drifted = firstDrift_ != VariableId::None ? firstDrift_ : goal.inB;
        const VariableId variable = firstCoarse_ != NodeId::None ? b_.graph().node(firstCoarse_).output() : drifted;
        Fault fault{.node = b_.graph().variable(variable).producer};
        Difference& difference = fault.difference;
        difference.nodeB = b_.originOf(fault.node);
        difference.error = output.error.value();
        const State& state = matcher_.stateOf(variable);
        if (state.kind != State::Matched || !b_.isStep(fault.node)) {
            difference.nodeA = a.originOf(a.graph().variable(goal.inA).producer);
            difference.explanation = fmt::format(
                "The output {} differs, and no layer computes it from the inputs' values.", quote(output.names.b));
            return fault;
        }
        difference.cause = Cause::Precision;
        difference.isConfirmed = true;
        difference.nodeA = a.originOf(a.graph().variable(state.partner.variable).producer);
        difference.explanation = fmt::format(
            "Given A's values, every node of B agrees within the rounding of its types. But {} {}, and the output {} "
            "is off by {:.2g} of its size.",
            firstCoarse_ != NodeId::None ? "B works with fewer bits from" : "the errors add up from",
            quote(b_.nameOf(fault.node)) + " on", quote(output.names.b), difference.error);
        difference.proposal = "Compute it with more bits, or set a wider tolerance.";
        if (const Tensor value = valueOf(variable); value.isPresent()) {
            difference.shapeA = difference.shapeB = value.dims();
            difference.heat = heatMapOf(matcher_.reference().valueOf(state.partner), value, b_.orderOf(variable));
        }
        proposeWiderCast(b_.graph().node(fault.node), fault);
        return fault;
    }

private:
    double toleranceAt(VariableId output) const
    {
        return outputTolerance(b_, output, matcher_.reference().coarseness(), matcher_.statedTolerance());
    }

    /// A trip through a narrow type and straight back can be left out.
    void proposeWiderCast(const Node& node, Fault& fault) const
    {
        const auto isCast = [&](NodeId id) { return b_.graph().node(id).op.is<ops::Cast>(); };
        if (!isCast(node.id) || !std::ranges::all_of(b_.graph().readers(node.output()), isCast))
            return;
        const ElementType type = b_.graph().info(node.input(0)).type;
        fault.before[node.id] = fault.after[node.id] = TrialChange::of(node);
        fault.after[node.id].op = ops::Cast{type};
        fault.difference.proposal = fmt::format("Stay in {}.", nameOf(type));
    }

    Tensor valueOf(VariableId variable)
    {
        const Node* node = b_.graph().producer(variable);
        const bool isBehindFailure =
            node != nullptr && std::ranges::any_of(node->inputs, [&](VariableId id) { return failed_.contains(id); });
        Tensor value = isBehindFailure ? Tensor() : execution_.tryValueOf(variable);
        if (!value.isPresent() && (isBehindFailure || !holdsItems(b_.graph().info(variable).type)))
            failed_.insert(variable);
        return value;
    }

    ValueMatcher& matcher_;
    const ComparedModel& b_;
    Execution execution_;
    std::unordered_set<VariableId> failed_;
    VariableId firstDrift_ = VariableId::None;
    NodeId firstCoarse_ = NodeId::None;
};

} // namespace

double outputTolerance(const ComparedModel& b, VariableId output, double coarsenessOfA, std::optional<double> stated)
{
    if (stated)
        return *stated;
    const ElementType type = output == VariableId::None ? ElementType::Float32 : b.graph().info(output).type;
    if (isInteger(type) || type == ElementType::Bool)
        return 0;
    // Rounding errors add up like a random walk.
    const double depth = std::sqrt(1 + static_cast<double>(b.layerCount()) / 16);
    return 5 * std::max({coarsenessOfA, b.room(), roundingOf(type)}) * depth;
}

std::vector<Fault> examine(ValueMatcher& matcher, const Values& inputsOfB, Comparison& comparison)
{
    Diagnosis diagnosis = diagnose(matcher);
    OwnRun run(matcher, inputsOfB);
    run.measure(comparison);
    describeObstacles(matcher.reference().obstacles(), matcher.a().compared, "A", comparison.limits);
    describeObstacles(diagnosis.obstacles, matcher.b().compared, "B", comparison.limits);
    constexpr size_t mostLimits = 6;
    diagnosis.limits.resize(std::min(diagnosis.limits.size(), mostLimits));
    std::ranges::move(diagnosis.limits, std::back_inserter(comparison.limits));

    std::vector<Fault>& faults = diagnosis.faults;
    const std::vector<OutputCheck>& outputs = comparison.outputs;
    const bool outputsAgree = !outputs.empty() && std::ranges::all_of(outputs, &OutputCheck::agrees);
    if (outputsAgree)
        std::erase_if(faults, [](const Fault& fault) {
            return fault.difference.cause == Cause::Precision && !fault.difference.isConfirmed;
        });
    const auto missed =
        std::ranges::find_if(outputs, [](const OutputCheck& check) { return check.error && !check.agrees(); });
    if (faults.empty() && missed != outputs.end())
        faults.push_back(run.explainDrift(*missed, matcher.goals()[missed - outputs.begin()]));
    if (faults.empty() && !outputsAgree && comparison.limits.empty())
        comparison.limits.emplace_back(outputs.empty() ? "There are no outputs to compare."
                                                       : "Not all outputs could be computed.");
    using enum Comparison::Verdict;
    comparison.verdict = !faults.empty() ? Different : comparison.limits.empty() ? Equivalent : Incomplete;
    return faults;
}

} // namespace axiscope::compare
