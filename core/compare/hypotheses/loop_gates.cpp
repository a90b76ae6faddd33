#include "core/compare/hypotheses/loop_gates.h"

#include "core/ir/traversal.h"
#include "core/ops/kernels/strided.h"

namespace axiscope::compare {
namespace {

/// The constants of reals that the nodes and their bodies read. Empty unless one of the nodes has a body.
std::set<VariableId> weightsOfLoop(const Graph& graph, const std::vector<NodeId>& part)
{
    std::vector<NodeId> nodes = part;
    for (const NodeId id : part) {
        for (const BodyId body : graph.node(id).bodies)
            std::ranges::copy(scheduleAtEveryDepth(graph, body), std::back_inserter(nodes));
    }
    std::set<VariableId> weights;
    for (const NodeId id : nodes.size() > part.size() ? nodes : std::vector<NodeId>()) {
        for (const VariableId input : graph.node(id).inputs) {
            if (input != VariableId::None && graph.constant(input) != nullptr && isFloat(graph.info(input).type))
                weights.insert(input);
        }
    }
    return weights;
}

Graph withGatesInOrder(Graph graph, const std::set<VariableId>& weights, int64_t units, const Dims& order)
{
    Dims positions;
    for (const int64_t gate : order)
        std::ranges::copy(sequence(gate * units, (gate + 1) * units), std::back_inserter(positions));
    for (const VariableId id : weights) {
        Variable variable = graph.variable(id);
        const Dims dims = variable.info.value.dims();
        // Where the inputs are as many as the gates' units, the last axis is TensorFlow's choice.
        const auto axis = std::find(dims.rbegin(), dims.rend(), std::ssize(positions));
        if (axis == dims.rend())
            continue;
        variable.info =
            TensorInfo::of(kernels::take(variable.info.value, static_cast<size_t>(dims.rend() - axis - 1), positions));
        graph.put(std::move(variable));
    }
    return graph;
}

} // namespace

Dims gateOrderThatCures(ValueMatcher& matcher, const Transplant& transplant)
{
    Side& b = matcher.b();
    const std::set<VariableId> weights = weightsOfLoop(b.graph(), transplant.partB);
    // The weights of the state have one row for each unit, and a column for each unit of each gate.
    std::set<std::pair<int64_t, int64_t>> unitsAndGates;
    for (const VariableId id : weights) {
        const Dims dims = withoutUnitAxes(b.graph().constant(id)->dims());
        for (const int64_t gates : {3, 4}) {
            if (dims.size() == 2 && std::ranges::max(dims) == gates * std::ranges::min(dims))
                unitsAndGates.emplace(std::ranges::min(dims), gates);
        }
    }
    const auto supplier = [&](VariableId id) {
        const bool isInPart = std::ranges::count(transplant.partB, b.graph().variable(id).producer) > 0;
        return isInPart ? Tensor() : b.execution.tryValueOf(id);
    };
    const Departure& at = transplant.departure;
    for (const auto& [units, gates] : unitsAndGates) {
        for (Dims order = sequence(0, static_cast<size_t>(gates)); std::ranges::next_permutation(order).found;) {
            Execution trial(withGatesInOrder(b.graph(), weights, units, order), supplier, matcher.progress());
            const Tensor value = trial.tryValueOf(at.inB);
            if (value.isPresent() && matcher.reference().errorOf(at.partner, value) <= matcher.toleranceAt(at.inB))
                return order;
        }
    }
    return {};
}

} // namespace axiscope::compare
