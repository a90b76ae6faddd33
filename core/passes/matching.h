#pragma once

#include "core/ops/binary.h"
#include "core/ops/unary.h"
#include "core/passes/pass.h"

// What the optimizer's rules share.
namespace axiscope::passes {

/// Tries the rules in turn on each node that `isPlain`. A rule may throw a `Diagnostic`, as reading weights can; that
/// becomes a near miss.
Rule firstOf(std::vector<Rule> rules);
/// Of several rules that take any node, the first that has a patch.
Rule anyOf(std::vector<Rule> rules);

/// A canonical node without a problem or a body, whose variables all have a known rank.
bool isPlain(const Graph& graph, const Node& node);
/// Null unless the variable is the first output of a plain node.
const Node* plainProducer(const Graph& graph, VariableId variable);
template <class Op>
const Node* producerOf(const Graph& graph, VariableId variable)
{
    const Node* node = graph.producer(variable);
    return node != nullptr && node->op.is<Op>() ? plainProducer(graph, variable) : nullptr;
}
bool computes(const Node* node, ops::Unary::Function function);
bool computes(const Node* node, ops::Binary::Function function);

/// Whether one node is all that needs the variable.
bool hasOneReader(const Graph& graph, VariableId variable);
/// The near miss of a rewrite that would take in `node`, whose result others need.
NearMiss neededElsewhere(const Node& node);
/// Runs checks of a rewrite that would take in `node`, and gives what they throw as its near miss.
std::optional<NearMiss> obstacleTo(const std::function<void()>& checks, const Node& node);
/// `the conv "stem"`.
std::string mention(const Node& node);

/// Null unless the values are known and can be computed with.
const Tensor* valueOf(const Graph& graph, VariableId variable);
/// The value of a constant of one element.
std::optional<double> scalarOf(const Graph& graph, VariableId variable);
/// False also for a constant too large to be worth reading.
bool isFilledWith(const Graph& graph, VariableId variable, double value);
/// Proven from the few operators before it.
bool isNeverNegative(const Graph& graph, VariableId variable);

/// For a variable of a plain node.
const Shape& shapeOf(const Graph& graph, VariableId variable);
/// By the shape rule alone: what the file declares about an output is not proof enough for a rewrite.
MaybeShape inferredShape(const Graph& graph, const Node& node);
bool areSame(const Shape& a, const Shape& b);
/// Whether two extents are shown alike, and differ in no case in which both are known.
bool agreeWhereKnown(const Extent& a, const Extent& b);
/// A constant target by which a reshape makes from `input` the shape that `node` gives, with 0 and -1 for extents that
/// are not numbers. `node` only relabels or transposes.
std::optional<Dims> reshapeTarget(const Graph& graph, const Shape& input, const Node& node);
/// A reshape, flatten, squeeze or unsqueeze.
bool onlyRelabels(const Node* node);

Dims inverse(const Dims& from);
/// Large weights are permuted only when they are needed.
Tensor permutedConstant(const Tensor& value, const Dims& from);
/// `variable` with its axes moved, by as few new nodes as can be: a constant is permuted, and a transpose that is
/// already there is used or merged with.
VariableId transposed(Patch& patch, const Graph& graph, VariableId variable, const Dims& from);

/// A patch by which the readers of the node's output turn to `with`.
Patch bypass(const Graph& graph, const Node& node, VariableId with, std::string reason);

} // namespace axiscope::passes
