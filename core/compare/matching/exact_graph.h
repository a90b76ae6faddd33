#pragma once

#include "core/composites/quantization.h"

#include <map>

// A model's *exact graph* computes what the model would if nothing were rounded. Faults of structure are sought there,
// where no noise hides them or passes for one.
namespace axiscope::compare {

/// A place where a model rounds: it quantizes a result or holds it in 16 bits, or it stores weights so.
struct RoundedTensor {
    /// Holds the values that are not rounded, in the exact graph.
    VariableId variable = VariableId::None;
    /// The node that quantizes, that dequantizes the weights, or that gives the 16 bits. `None` for an input or a
    /// constant of 16 bits.
    NodeId node = NodeId::None;
    ElementType stored = ElementType::Unknown;
    /// Empty for 16 bits.
    std::optional<Quantization> quantization;

    /// The file holds weights as reals and quantizes them on each run, as after quantization-aware training.
    bool quantizesWeights = false;

    /// Only for stored weights: the file's numbers, the reals that those stand for, and the step at each quantized one.
    Tensor numbers;
    Tensor reals;
    Tensor steps;
    /// The other model has these weights too, so the exact graph knows them as they were before the rounding.
    bool isRestored = false;
    /// The other model has nearly these weights, but further off than any rounding explains.
    bool isAmiss = false;

    /// The other model's ReLU or clip whose work the range does, as a node of its file.
    NodeId activation = NodeId::None;
    /// The quantizer has dropped that activation, but the range goes beyond its bounds.
    bool losesActivation = false;

    bool isStored() const { return reals.isPresent(); }
    bool isWeights() const { return isStored() || quantizesWeights; }
};

struct ExactGraph {
    /// It has all the ids of the graph that it was made from. Its reals have 32 bits or more, and nodes that quantized,
    /// dequantized or cast between reals pass their operand on.
    Graph graph;
    std::vector<RoundedTensor> roundings;
    /// For each node that handled quantized numbers, all that handled the same ones. They go to float together.
    std::map<NodeId, std::shared_ptr<const std::vector<NodeId>>> regions;
    /// For weights that are not restored, the relative error that their steps explain in a layer's result.
    std::map<VariableId, double> room;

    /// Quantized inputs and outputs stay so, as does arithmetic on stored numbers that has no meaning for reals.
    static ExactGraph of(const Graph& given);
    void setConstant(VariableId constant, const Tensor& value);
    VariableId addConstant(const Tensor& value, BodyId body, const std::string& name = {});
};

/// The values of a constant, or of what a few nodes compute from constants. Absent for any other variable.
Tensor fixedValueOf(const Graph& graph, VariableId variable, int mostNodes = 8);

} // namespace axiscope::compare
