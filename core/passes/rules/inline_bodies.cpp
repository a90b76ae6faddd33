#include "core/builder/inliner.h"
#include "core/ops/control.h"
#include "core/passes/matching.h"
#include "core/passes/rules/rules.h"

namespace axiscope::passes {
namespace {

Proposal replacingOwner(const Graph& graph, const Node& owner, std::string reason,
                        const std::function<VariableIds(Inliner, Patch&)>& writeOut)
{
    Patch patch(graph, owner, std::move(reason));
    try {
        const VariableIds results = writeOut(Inliner(patch), patch);
        for (size_t i = 0; i < owner.outputs.size(); ++i) {
            if (owner.outputs[i] != VariableId::None && (i >= results.size() || results[i] == VariableId::None))
                fail("Its body is not sound.");
            if (owner.outputs[i] != VariableId::None)
                patch.replace(owner.outputs[i], results[i]);
        }
    } catch (const Diagnostic& obstacle) {
        return NearMiss{obstacle.cause()};
    }
    patch.remove(owner);
    return patch;
}

} // namespace

Proposal inlineBody(const Graph& graph, const Node& node)
{
    if (node.problem)
        return {};
    if (node.op.is<ops::Call>())
        return replacingOwner(graph, node,
                              "A call does what its body does, so the body's nodes can stand in its place.",
                              [&](Inliner inliner, Patch&) { return inliner.inlined(node.bodies[0], node.inputs); });
    if (!node.op.is<ops::If>())
        return {};
    const auto condition = scalarOf(graph, node.input(0));
    if (!condition)
        return NearMiss{"Its condition is not a constant."};
    const bool holds = *condition != 0;
    return replacingOwner(graph, node, fmt::format("The condition is always {}, so only one branch can run.", holds),
                          [&](Inliner inliner, Patch&) {
                              return inliner.inlined(node.bodies[holds ? 0 : 1],
                                                     {node.inputs.begin() + 1, node.inputs.end()});
                          });
}

Proposal unrollLoop(const Graph& graph, const Node& node)
{
    if (node.problem || node.bodies.size() != 1 || node.op.is<ops::Call>())
        return {};
    return replacingOwner(graph, node, "Its trips are known without a run, so each gets its own copy of the body.",
                          [&](Inliner inliner, Patch& patch) {
                              VariableIds results = inliner.unrolled(node, node.inputs);
                              if (const auto problem = patch.problem())
                                  fail("One of its trips fails. {}", problem->cause);
                              // Such as the conditions. A removal takes effect only where nothing reads the node.
                              for (const Node& added : patch.addedNodes())
                                  patch.remove(added);
                              return results;
                          });
}

} // namespace axiscope::passes
