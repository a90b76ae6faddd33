#pragma once

#include "core/ir/graph.h"

#include <deque>

namespace axiscope {

/// Bounds what a long chain of merges costs, since each node lists the nodes of the file that it stands for.
constexpr size_t mostOrigins = 256;

/// A rewrite that is planned but not yet made. Planning never changes the graph, so a rule may give up at any point.
/// The graph must stay as it is until `applyTo`.
class Patch {
public:
    struct Replacement {
        VariableId old;
        VariableId with;
    };

    /// A rewrite of `anchor`. `reason` is one sentence on why the result is the same.
    Patch(const Graph& graph, const Node& anchor, std::string reason);
    /// Plain additions to a body.
    Patch(const Graph& graph, BodyId body);

    /// Adds a node and infers its outputs. Where the operands don't fit, the node carries the problem.
    VariableId add(const Operator& op, VariableIds inputs) { return add(op, std::move(inputs), 1).front(); }
    VariableIds add(const Operator& op, VariableIds inputs, size_t outputCount, std::vector<BodyId> bodies = {});
    /// The new node keeps the name and the origin of `model`, rather than taking the patch's.
    VariableIds addAs(const Node& model, const Operator& op, VariableIds inputs, size_t outputCount = 1);
    /// Adds a node of another body as it is, on other inputs. It takes its own bodies along.
    VariableIds copy(const Node& node, VariableIds inputs);
    VariableId constant(const Tensor& value, std::string name = {});
    /// For variables of the graph and of this patch alike.
    const Variable& variable(VariableId id) const;
    const TensorInfo& info(VariableId id) const { return variable(id).info; }

    /// A variable of this patch takes over the id and name of `old`; the readers of `old` turn to any other. The
    /// producer of `old` goes once nothing else of it is read.
    void replace(VariableId old, VariableId with);
    /// Each of these changes in place: the item takes the place of the one with its id. If this patch added that node,
    /// its outputs and those of all later additions are inferred again. Nothing is inferred for a node of the graph.
    void change(Node node);
    void change(Variable variable) { changedVariables_.push_back(std::move(variable)); }
    void change(Body body) { changedBodies_.push_back(std::move(body)); }
    /// A new variable for a changed node to give, so that added nodes can stand between it and its readers.
    VariableId addOutput(const Node& producer, TensorInfo info, std::string name);
    /// Drops the last addition, which must be a node, so that a changed node can do its work instead.
    Node takeBackLast();
    /// Each of these removes the item, unless something still reads it after the patch.
    void remove(const Node& node) { removals_.push_back(node.id); }
    void remove(VariableId id) { removedVariables_.push_back(id); }
    /// Makes each node added so far its own origin, as the nodes of a file are, and names all additions. `nameFor` is
    /// given a node's operator or a variable's present name. A node's outputs are named like the node.
    void nameAdditions(const std::function<std::string(std::string_view)>& nameFor);
    /// The new nodes also stand for this one, and take its name if `inheritName`.
    void absorb(const Node& node, bool inheritName = false);
    /// A node that stays now also stands for the rewritten ones.
    void credit(const Node& survivor) { credited_ = survivor.id; }
    /// Leaves in place the nodes and constants that only the replaced nodes read. Lowering needs this, so that every
    /// variable of the file can show its shape and values.
    void keepVariables() { keepsVariables_ = true; }

    /// The node that the patch rewrites, while the patch is planned.
    const Node& anchor() const { return *anchor_; }
    bool keepsVariables() const { return keepsVariables_; }
    const Graph& graph() const { return *graph_; }
    void setReason(std::string reason) { reason_ = std::move(reason); }
    const std::string& reason() const { return reason_; }
    /// The labels of the nodes that it rewrites.
    const std::vector<std::string>& subjects() const { return subjects_; }
    const std::vector<NodeId>& absorbed() const { return absorbed_; }
    const std::vector<NodeId>& origin() const { return origin_; }
    const std::vector<Replacement>& replacements() const { return replacements_; }
    const std::vector<Node>& addedNodes() const { return nodes_; }
    /// The first problem among the new nodes.
    std::shared_ptr<const Problem> problem() const;

    struct Result {
        Change change;
        /// For each replaced variable, where its values are now; often the same id.
        std::vector<Replacement> replacements;
        std::vector<NodeId> added;
    };
    Result applyTo(Graph& graph) &&;

private:
    bool isNew(VariableId id) const { return static_cast<size_t>(id) >= firstVariable_; }
    Variable& newVariable();
    Variable& addedVariable(VariableId id) { return variables_[static_cast<size_t>(id) - firstVariable_]; }
    TensorInfos infer(Node& node, size_t outputCount) const;
    void takeOverIds(const Graph& graph);
    void nameNodes();

    const Graph* graph_;
    const Node* anchor_ = nullptr;
    BodyId body_;
    size_t firstNode_;
    size_t firstVariable_;
    std::string name_;
    std::string reason_;
    std::vector<std::string> subjects_;
    std::vector<NodeId> absorbed_;
    std::vector<NodeId> origin_;
    NodeId credited_ = NodeId::None;
    std::vector<Node> nodes_;
    // A deque, so that `info` references outlive later additions.
    std::deque<Variable> variables_;
    std::vector<Replacement> replacements_;
    std::vector<Node> changedNodes_;
    std::vector<Variable> changedVariables_;
    std::vector<Body> changedBodies_;
    std::vector<NodeId> removals_;
    VariableIds removedVariables_;
    bool keepsVariables_ = false;
};

/// Plans the patch for one node, or nothing where the node is to stay.
using NodeRewrite = std::function<std::optional<Patch>(const Graph&, const Node&)>;
/// Applies the patch for the node, unless an earlier patch has removed that. Returns the nodes that were added.
std::vector<NodeId> patchNode(Graph& graph, NodeId id, const NodeRewrite& rewrite);
/// Does so for the nodes at every depth, but not for those that it adds.
Graph withEachPatched(Graph graph, const NodeRewrite& rewrite);

/// The outputs of `op` on these operands. Where they don't fit, `problem` says why and the shapes are unknown.
TensorInfos inferOrExplain(const Operator& op, const Operands& in, std::shared_ptr<const Problem>& problem);

} // namespace axiscope
