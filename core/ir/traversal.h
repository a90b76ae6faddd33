#pragma once

#include "core/ir/graph.h"

namespace axiscope {

/// The nodes of one body, in a sequence in which they can be run.
struct Schedule {
    /// Producers before readers, and otherwise in the sequence of the file.
    std::vector<NodeId> nodes;
    /// Nodes that read a variable which depends on their own result. All of `nodes` is sorted but for those reads.
    std::vector<NodeId> closingCycles;
};

Schedule schedule(const Graph& graph, BodyId body = BodyId::Main);
/// The nodes that `wanted` depends on, in a sequence that can be run. The search asks `given` about each
/// variable that it comes to, inputs too, and stops at those that are.
std::vector<NodeId> nodesNeededFor(const Graph& graph, const VariableIds& wanted,
                                   const std::function<bool(VariableId)>& given = {});
/// All nodes in a sequence that can be run, each followed by those in its bodies.
std::vector<NodeId> scheduleAtEveryDepth(const Graph& graph, BodyId body = BodyId::Main);
VariableIds outputVariables(const Body& body);
/// `starts` and every variable computed from them, at any depth.
VariableIds downstreamOf(const Graph& graph, const VariableIds& starts);

/// `VariableId::None` if the node has nothing at the port.
VariableId variableAt(const Graph& graph, const Node& node, Port port);

} // namespace axiscope
