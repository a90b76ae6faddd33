#pragma once

#include "core/ir/graph.h"

namespace axiscope {

class SourceGraphEditor;

/// The nodes of another graph that compute `result` from `inputs`, with the constants that they read.
struct Excerpt {
    Graph graph;
    /// `VariableId::None` stands for a value that is given but not needed.
    VariableIds inputs;
    VariableId result = VariableId::None;
    /// The same part in the operators of its own file, where that has these variables too.
    std::optional<Graph> source;

    /// In a sequence that can be run.
    std::vector<NodeId> nodes() const;
};

/// A node's operator and operands as a repair would make them, with further operators before and after. It reads only
/// variables that come before its node, so a comparison can evaluate it without changing the graph.
struct TrialChange {
    struct Operand;
    /// An added operator. Its inputs are the value so far, then `operands`, then `constants`.
    struct Step {
        Operator op;
        std::vector<Tensor> constants;
        std::vector<Operand> operands;
        /// Takes the place of the operator.
        std::shared_ptr<const Excerpt> excerpt;
        /// For a step after a node, the result that it applies to.
        size_t result = 0;
    };
    struct Operand {
        VariableId variable = VariableId::None;
        /// Takes the place of the variable.
        Tensor constant;
        std::vector<Step> steps;
    };

    Operator op;
    std::vector<Operand> operands;
    /// Applied to the results.
    std::vector<Step> steps;
    /// The node loses all results but its first. Nothing may read those.
    bool keepsOneResult = false;

    /// The node as it is.
    static TrialChange of(const Node& node);
    /// Only `withTrialChanges` can make such a change.
    bool addsLoopOrBranch() const;
    void setConstant(size_t index, Tensor value);
    /// Changes the node in place, and adds nodes for the steps. Shapes are stale until the graph is lowered again.
    void applyTo(SourceGraphEditor& editor, NodeId id) const;
};
using TrialChanges = std::map<NodeId, TrialChange>;

Graph withTrialChanges(Graph graph, TrialChanges changes);
/// Removes the nodes that the outputs needed in `original`, and no longer do in `changed`.
Graph withoutReplacedNodes(Graph changed, const Graph& original);

} // namespace axiscope
