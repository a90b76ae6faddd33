#pragma once

#include "core/compare/matching/short_name.h"
#include "core/edits/trial_change.h"
#include "core/model/analysis.h"
#include "core/run/inputs.h"

#include <unordered_set>

namespace axiscope::compare {

class Unrolling;
struct ExactGraph;

/// One of the two models, made ready for being run node by node.
class ComparedModel {
public:
    /// An input with a default is taken as a constant, unless it is among the `given` ones.
    ComparedModel(std::shared_ptr<const Analysis> analysis, const Dialects& dialects, const NamedTensors& given = {});
    /// Tensors that another runtime computed, as the inputs of a graph without nodes.
    explicit ComparedModel(Graph recorded);
    /// With some loops and branches written out.
    ComparedModel(const ComparedModel& whole, std::shared_ptr<const Unrolling> unrolling);
    /// With nothing rounded.
    ComparedModel(const ComparedModel& given, std::shared_ptr<const ExactGraph> exact);

    /// Null unless roundings were taken out of `graph()`.
    const ExactGraph* exact() const { return exact_.get(); }
    /// With its roundings.
    const ComparedModel& asGiven() const { return given_ ? *given_ : *this; }
    const Analysis& analysis() const { return *analysis_; }
    /// Those that it was lowered with. A dump has none.
    const Dialects& dialects() const { return *dialects_; }
    /// The canonical graph with its calls inlined. Nodes whose shapes clash are kept runnable, and those after them are
    /// lowered, since a repair upstream may make them fit.
    const Graph& graph() const { return graph_; }
    /// The nodes that lead from the inputs' values to the outputs, in a sequence that can be run.
    const std::vector<NodeId>& steps() const { return steps_; }
    size_t layerCount() const { return layerCount_; }
    bool isStep(NodeId node) const { return positions_.contains(node); }
    size_t positionOf(NodeId step) const { return positions_.at(step); }
    /// 0 for an input, and else one more than its producer's position.
    size_t depthOf(VariableId live) const;

    /// It depends on the inputs' values.
    bool isLive(VariableId variable) const { return live_.contains(variable); }
    /// It depends neither on their values nor on their shapes.
    bool isFixed(VariableId variable) const { return !isLive(variable) && !measured_.contains(variable); }
    /// It is computed from an extent that the model leaves open, and from no input's values.
    bool dependsOnSize(VariableId variable) const { return sizeDependent_.contains(variable); }
    /// One of its operands is such a variable.
    bool readsSize(const Node& node) const;
    bool computesWithSizes() const { return !sizeDependent_.empty(); }
    VariableIds liveInputs(const Node& node) const;
    VariableIds liveOutputs(const Node& node) const;
    /// The variable of which this one is only a rearrangement.
    VariableId rootOf(VariableId variable) const;
    /// Whether such an operator reads the variable, in any arrangement.
    bool applies(std::string_view op, VariableId variable) const;
    /// Whether one of the nodes is a normalization in training mode, or a part of one.
    bool isInTraining(const std::vector<NodeId>& nodes) const;
    Order orderOf(VariableId variable) const { return analysis_->axes.of(originOf(variable)); }
    /// The rounding error that narrow types and quantization bring into the node, its weights included.
    double coarsenessOf(const Node& node) const;
    /// The largest among its steps.
    double coarseness() const;
    /// The largest relative error from a rounding that could not be taken out, such as that of weights which A lacks.
    double room() const { return room_; }

    /// Values of the inputs by their names, in the types that the file takes.
    NamedTensors asInFile(const Values& inputs) const;

    /// The node of a loop's body that this one is a copy of, for one trip. Otherwise the node itself.
    NodeId originalOf(NodeId node) const;
    /// The same changes in each trip of a loop that is written out.
    TrialChanges inEveryRun(const TrialChanges& changes) const;

    /// The node of the file.
    NodeId originOf(NodeId node) const { return node == NodeId::None ? node : graph_.node(node).origin.front(); }
    /// The variable of the analysis that this one is, or is a copy of.
    VariableId originOf(VariableId variable) const;
    std::string nameOf(NodeId node) const
    {
        return shortName(analysis_->source, labelOf(analysis_->source.node(originOf(node))));
    }

private:
    void inlineCalls();
    void classify();

    std::shared_ptr<const Analysis> analysis_;
    std::shared_ptr<const Unrolling> unrolling_;
    std::shared_ptr<const ExactGraph> exact_;
    std::shared_ptr<const ComparedModel> given_;
    Graph graph_;
    /// From the variables that inlining made to those in the calls' bodies.
    std::unordered_map<VariableId, VariableId> inlined_;
    const Dialects* dialects_ = nullptr;
    std::vector<NodeId> steps_;
    size_t layerCount_ = 0;
    double room_ = 0;
    std::unordered_map<NodeId, size_t> positions_;
    std::unordered_set<VariableId> live_;
    std::unordered_set<VariableId> measured_;
    std::unordered_set<VariableId> sizeDependent_;
    std::unordered_map<VariableId, VariableId> roots_;
    std::unordered_map<VariableId, double> coarseWeights_;
};

/// The extents that are no numbers. An unknown rank counts as the largest.
size_t openExtentCount(const TensorInfo& info);
/// It keeps every value, and only moves or relabels axes.
bool isLayout(const Operator& op);
/// A convolution, a matrix product, a recurrent layer or a loop.
bool isLayer(const Operator& op);

} // namespace axiscope::compare
