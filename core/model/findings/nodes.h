#pragma once

#include "core/model/analysis.h"

// Findings about one canonical node, each of which names the node of the file behind it.
namespace axiscope {

void inspectWindow(const Analysis& analysis, const Node& node, const PlacedWindow& placed,
                   std::vector<Finding>& findings);
/// For a flattening, a reshape or a convolution.
void inspectOrder(const Analysis& analysis, const Node& node, std::vector<Finding>& findings);

/// For the whole graph: normalizations that use the batch's statistics, and reshapes that fix an open extent.
void findTrainingNormalizations(const Analysis& analysis, std::vector<Finding>& findings);
void findFixedExtents(const Analysis& analysis, std::vector<Finding>& findings);

const Node* producerBeforeCasts(const Graph& graph, VariableId variable);
/// The axis of a layer's second input along which its filters lie. Each filter gives one output channel.
std::optional<size_t> filterAxisOf(const Node& layer, size_t rank);

// These read weights.
void inspectFloat16Weights(const Graph& graph, const Variable& constant, const Tensor& values,
                           std::vector<Finding>& findings);
void inspectQuantization(const Graph& graph, const Node& node, std::vector<Finding>& findings);

} // namespace axiscope
