#include "core/compare/restoration/exact_models.h"

#include "core/compare/matching/unrolling.h"
#include "core/compare/restoration/restoration.h"
#include "core/ops/elementwise.h"

namespace axiscope::compare {
namespace {

ComparedModel onExactGraph(const ComparedModel& given, ExactGraph exact)
{
    allowForSteps(exact);
    return exact.roundings.empty() ? given : ComparedModel(given, std::make_shared<const ExactGraph>(std::move(exact)));
}

Tensor narrowed(const Tensor& constant, ElementType type)
{
    return constant.type() == ElementType::Float32 && isFloat(type) ? constant.cast(type) : constant;
}

class Retyper {
public:
    explicit Retyper(const ComparedModel& model) : exact_(model.graph()), given_(model.asGiven().graph()) {}

    TrialChange retyped(NodeId id, TrialChange change) const
    {
        const Node& node = given_.node(id);
        ElementType type = ElementType::Float32;
        for (const VariableId end : {node.input(0), node.output()})
            type = isHalf(typeOf(end)) ? typeOf(end) : type;
        if (node.op.is<ops::Cast>() && change.op.isIdenticalTo(exact_.node(id).op) &&
            change.operands.front().variable == node.input(0))
            change.op = node.op;
        for (size_t i = 0; i < change.operands.size(); ++i) {
            const bool staysAlike = change.op.name() == node.op.name() && isFloat(typeOf(node.input(i)));
            TrialChange::Operand& operand = change.operands[i];
            if (hasExcerpt(operand.steps))
                computeWide(operand.steps, typeOf(operand.variable),
                            typeOf(staysAlike ? node.input(i) : node.output()));
            else
                retype(operand, staysAlike ? typeOf(node.input(i)) : type);
        }
        if (hasExcerpt(change.steps))
            computeWide(change.steps, typeOf(node.output()), typeOf(node.output()));
        else
            retype(change.steps, type);
        return change;
    }

private:
    ElementType typeOf(VariableId id) const
    {
        return given_.find(id) == nullptr ? ElementType::Unknown : given_.info(id).type;
    }

    static bool hasExcerpt(const std::vector<TrialChange::Step>& steps)
    {
        return std::ranges::any_of(steps, [](const TrialChange::Step& step) { return step.excerpt != nullptr; });
    }

    /// A part of the other model's exact graph takes float32, and gives it.
    void computeWide(std::vector<TrialChange::Step>& steps, ElementType from, ElementType to) const
    {
        const size_t result = steps.empty() ? 0 : steps.front().result;
        for (TrialChange::Step& step : steps) {
            for (TrialChange::Operand& operand : step.operands)
                computeWide(operand.steps, typeOf(operand.variable), ElementType::Unknown);
        }
        if (isHalf(from))
            steps.insert(steps.begin(), {.op = ops::Cast{ElementType::Float32}, .result = result});
        if (isHalf(to))
            steps.push_back({.op = ops::Cast{to}, .result = result});
    }

    void retype(TrialChange::Operand& operand, ElementType type) const
    {
        if (operand.variable != VariableId::None && given_.find(operand.variable) == nullptr)
            operand.constant = *exact_.constant(std::exchange(operand.variable, VariableId::None));
        operand.constant = narrowed(operand.constant, type);
        retype(operand.steps, type);
    }

    void retype(std::vector<TrialChange::Step>& steps, ElementType type) const
    {
        for (TrialChange::Step& step : steps) {
            for (Tensor& constant : step.constants)
                constant = narrowed(constant, type);
            for (TrialChange::Operand& operand : step.operands)
                retype(operand, type);
        }
    }

    const Graph& exact_;
    const Graph& given_;
};

} // namespace

std::pair<ComparedModel, ComparedModel> withoutRounding(const ComparedModel& a, const ComparedModel& b,
                                                        const Progress& progress)
{
    ExactGraph exactA = ExactGraph::of(a.graph());
    ExactGraph exactB = ExactGraph::of(b.graph());
    restoreWeights(exactB, exactA, progress);
    restoreWeights(exactA, exactB, progress);
    restoreActivations(exactB, b, exactA, a);
    restoreActivations(exactA, a, exactB, b);
    return {onExactGraph(a, std::move(exactA)), onExactGraph(b, std::move(exactB))};
}

ComparedModel withoutRoundingBeside(const ComparedModel& exactA, const ComparedModel& b, const Progress& progress)
{
    ExactGraph other{exactA.graph()};
    ExactGraph exact = ExactGraph::of(b.graph());
    restoreWeights(exact, other, progress);
    restoreActivations(exact, b, other, exactA);
    return onExactGraph(b, std::move(exact));
}

TrialChanges inOwnTypes(const TrialChanges& changes, const ComparedModel& model)
{
    if (model.exact() == nullptr)
        return changes;
    const Graph& given = model.asGiven().graph();
    TrialChanges all = changes;
    const auto leaveInFloat = [&](NodeId member) {
        if (const auto region = model.exact()->regions.find(member); region != model.exact()->regions.end()) {
            for (const NodeId id : *region->second)
                all.try_emplace(id, TrialChange::of(model.graph().node(id)));
        }
    };
    for (auto [id, change] : changes) {
        leaveInFloat(id);
        forEachRead(change, [&](VariableId& read) {
            if (const Variable* variable = given.find(read); variable != nullptr && !isFloat(variable->info.type))
                leaveInFloat(variable->producer);
        });
    }
    for (auto& [id, change] : all)
        change = Retyper(model).retyped(id, std::move(change));
    return all;
}

} // namespace axiscope::compare
