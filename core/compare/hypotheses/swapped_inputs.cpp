#include "core/compare/hypotheses/hypothesis.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// The input of B whose values a variable still has.
VariableId inputBehind(const Neighbourhood& nearby, VariableId variable)
{
    const ComparedModel& a = nearby.a().compared;
    const auto partnerOf = [&](VariableId id) { return a.rootOf(nearby.matcher.stateOf(id).partner.variable); };
    const VariableIds& inputs = nearby.b().graph().body().inputs;
    const auto found = std::ranges::find(inputs, partnerOf(variable), partnerOf);
    return found == inputs.end() || partnerOf(variable) == VariableId::None ? VariableId::None : *found;
}

Hypothesis swapping(const Neighbourhood& nearby, VariableId first, VariableId second)
{
    Side& b = nearby.b();
    Hypothesis hypothesis{Cause::Operator};
    for (const VariableId input : {first, second}) {
        for (const NodeId id : b.graph().readers(input)) {
            if (!b.compared.isStep(id))
                continue;
            TrialChange& change = hypothesis.changes[id] = b.execution.changeOf(id);
            for (TrialChange::Operand& operand : change.operands) {
                if (operand.variable == first || operand.variable == second)
                    operand.variable = operand.variable == first ? second : first;
            }
            if (hypothesis.blamed == NodeId::None ||
                b.compared.positionOf(id) < b.compared.positionOf(hypothesis.blamed))
                hypothesis.blamed = id;
        }
    }
    hypothesis.explanation = fmt::format("The inputs {} and {} are swapped: B uses each as A uses the other.",
                                         quote(b.graph().variable(first).name), quote(b.graph().variable(second).name));
    hypothesis.proposal = "Swap them back.";
    return hypothesis;
}

} // namespace

Hypotheses swappedInputHypotheses(const Neighbourhood& nearby)
{
    Side& b = nearby.b();
    Hypotheses hypotheses;
    std::set<std::pair<VariableId, VariableId>> seen;
    for (const VariableId operand : b.compared.liveInputs(b.graph().node(nearby.region.front()))) {
        const VariableId input = inputBehind(nearby, operand);
        for (const VariableId other : input != VariableId::None ? b.graph().body().inputs : VariableIds()) {
            const Tensor first = b.execution.tryValueOf(input);
            const Tensor second = b.execution.tryValueOf(other);
            if (first.type() != second.type() || first.dims() != second.dims() || first == second ||
                !seen.insert(std::minmax(input, other)).second)
                continue;
            // With one reader, it is that node's operands that are in another sequence.
            if (Hypothesis hypothesis = swapping(nearby, input, other); hypothesis.changes.size() > 1)
                hypotheses.push_back(std::move(hypothesis));
        }
    }
    return hypotheses;
}

} // namespace axiscope::compare
