#include "core/compare/evidence/sameness.h"

#include "core/ir/source_operator.h"
#include "core/ops/reshape.h"

namespace axiscope::compare {
namespace {

ptrdiff_t placeAmong(const VariableIds& variables, VariableId id)
{
    return std::ranges::find(variables, id) - variables.begin();
}

/// Walks both graphs backwards from a part's end, in step.
class SamenessCheck {
public:
    SamenessCheck(const Part& part, ValueMatcher& matcher) : part_(part), a_(matcher.a()), b_(matcher.b())
    {
        const Tensor end = a_.execution.valueOf(part.end.partner.variable);
        skipsLayouts_ = isFloat(end.type()) && !isFlat(end);
    }

    bool holds()
    {
        std::set<std::pair<VariableId, VariableId>> seen;
        for (waiting_ = {{part_.end.partner.variable, part_.end.inB}}; !waiting_.empty();) {
            const auto [inA, inB] = waiting_.back();
            waiting_.pop_back();
            if (seen.emplace(inA, inB).second && !variablesAgree(inA, inB))
                return false;
        }
        return true;
    }

private:
    bool isStart(VariableId inB) const { return std::ranges::count(part_.startsInB, inB, &Joint::inB) > 0; }

    bool variablesAgree(VariableId inA, VariableId inB)
    {
        if (inA == VariableId::None || inB == VariableId::None)
            return inA == inB;
        if (skipsLayouts_)
            inA = a_.compared.rootOf(inA);
        while (skipsLayouts_ && !isStart(inB) && b_.compared.rootOf(inB) != inB)
            inB = b_.graph().producer(inB)->input(0);
        if (const auto start = std::ranges::find(part_.startsInB, inB, &Joint::inB); start != part_.startsInB.end())
            return skipsLayouts_
                       ? a_.compared.rootOf(start->partner.variable) == inA
                       : start->partner.variable == inA && std::ranges::is_sorted(start->partner.alignment.from);
        const Variable& first = a_.graph().variable(inA);
        const Variable& second = b_.graph().variable(inB);
        const auto isKnown = [](const Side& side, const Variable& variable) {
            return variable.isConstant || (variable.body == BodyId::Main && side.compared.isFixed(variable.id));
        };
        if (isKnown(a_, first) && isKnown(b_, second))
            return valuesAgree(inA, inB);
        if (first.producer == NodeId::None || second.producer == NodeId::None)
            return first.producer == second.producer && first.body != BodyId::Main && !first.isConstant &&
                   !second.isConstant &&
                   placeAmong(a_.graph().body(first.body).inputs, inA) ==
                       placeAmong(b_.graph().body(second.body).inputs, inB);
        const Node& nodeA = a_.graph().node(first.producer);
        const Node& nodeB = b_.graph().node(second.producer);
        if (nodeA.op.is<ops::ShapeOf>() && nodeB.op.is<ops::ShapeOf>() && first.body == BodyId::Main)
            return valuesAgree(inA, inB);
        return placeAmong(nodeA.outputs, inA) == placeAmong(nodeB.outputs, inB) && nodesAgree(nodeA, nodeB);
    }

    bool valuesAgree(VariableId inA, VariableId inB)
    {
        const Tensor first = a_.execution.tryValueOf(inA);
        const Tensor second = b_.execution.tryValueOf(inB);
        return first.isPresent() && second.isPresent() && first == second;
    }

    bool nodesAgree(const Node& first, const Node& second)
    {
        if (first.op.is<SourceOperator>() || first.op.name() != second.op.name() ||
            first.op.attributes() != second.op.attributes())
            return false;
        for (size_t i = 0; i < std::max(first.inputs.size(), second.inputs.size()); ++i)
            waiting_.emplace_back(first.input(i), second.input(i));
        for (size_t i = 0; i < first.bodies.size(); ++i) {
            const std::vector<Body::Output>& resultsA = a_.graph().body(first.bodies[i]).outputs;
            const std::vector<Body::Output>& resultsB = b_.graph().body(second.bodies[i]).outputs;
            if (resultsA.size() != resultsB.size())
                return false;
            for (size_t k = 0; k < resultsA.size(); ++k)
                waiting_.emplace_back(resultsA[k].variable, resultsB[k].variable);
        }
        return true;
    }

    const Part& part_;
    Side& a_;
    Side& b_;
    bool skipsLayouts_ = false;
    std::vector<std::pair<VariableId, VariableId>> waiting_;
};

} // namespace

bool isSameInBoth(const Part& part, ValueMatcher& matcher)
{
    return SamenessCheck(part, matcher).holds();
}

} // namespace axiscope::compare
