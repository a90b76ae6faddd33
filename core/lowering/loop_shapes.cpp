#include "core/lowering/loop_shapes.h"

#include "core/builder/inliner.h"
#include "core/ops/control.h"
#include "core/ops/reshape.h"
#include "core/ops/sequence.h"

namespace axiscope {
namespace {

/// How many items a loop adds in all to the sequence that it carries in this place.
Extent growthIn(const Graph& graph, const Node& loop, size_t carried)
{
    const Body& body = graph.body(loop.bodies[0]);
    if (loop.problem || carried + 2 >= body.inputs.size() || carried + 1 >= body.outputs.size() ||
        std::cmp_greater_equal(carried, loop.op.as<ops::Loop>()->carried))
        return {};
    Extent perTrip = 0;
    for (VariableId at = body.outputs[carried + 1].variable; at != body.inputs[carried + 2];) {
        // A cycle has a node with a problem.
        const Node* node = graph.producer(at);
        if (node == nullptr || node->problem)
            return {};
        const auto place = static_cast<size_t>(std::ranges::find(node->outputs, at) - node->outputs.begin());
        if (node->op.is<ops::Loop>())
            perTrip = perTrip + growthIn(graph, *node, place);
        else if (node->op.is<ops::SequenceInsert>() || node->op.is<ops::SequenceErase>())
            perTrip = perTrip + (node->op.is<ops::SequenceInsert>() ? 1 : -1);
        else if (!node->op.is<ops::Identity>())
            return {};
        at = node->input(node->op.is<ops::Loop>() ? place + 2 : 0);
    }
    return perTrip == 0 ? perTrip : perTrip * ops::Loop::tripCount(graph.operands(loop));
}

void followTrips(const Graph& graph, const Node& node, TensorInfos& outputs, int64_t& budget)
{
    Patch trial(graph, node.body);
    Inliner inliner(trial);
    try {
        const VariableIds results = inliner.unrolled(node, node.inputs);
        for (size_t i = 0; i < outputs.size() && !trial.problem(); ++i)
            outputs[i] = trial.info(results[i]).completedBy(outputs[i]);
    } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
        // Only a run can tell.
    }
    budget -= std::ssize(trial.addedNodes()) + std::ssize(inliner.runs());
}

} // namespace

void completeLoopOutputs(const Graph& graph, const Node& node, TensorInfos& outputs, int64_t& budget)
{
    if (node.bodies.size() != 1 || node.op.is<ops::Call>())
        return;
    Node sound = node;
    sound.problem = nullptr;
    for (size_t i = 0; node.op.is<ops::Loop>() && i < outputs.size(); ++i) {
        if (!outputs[i].items || node.input(i + 2) == VariableId::None)
            continue;
        const Extent length = SequenceInfo::of(graph.info(node.input(i + 2))).length + growthIn(graph, sound, i);
        if (length.isKnown() && !Extent(-1).isAtLeast(length))
            outputs[i] = SequenceInfo{length, outputs[i].items->common}.asInfo(outputs[i].type);
    }
    if (budget > 0 && !std::ranges::all_of(outputs, isShapeKnown))
        followTrips(graph, node, outputs, budget);
}

} // namespace axiscope
