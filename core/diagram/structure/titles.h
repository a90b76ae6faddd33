#pragma once

#include "core/ir/graph.h"
#include "core/support/text.h"

// The titles that other code tests for, so that rewording one changes no finding.
namespace axiscope::titles {

// Of blocks.
inline constexpr const char* crossAttention = "Cross-attention";
inline constexpr const char* residualAttention = "Residual attention";
inline constexpr const char* residualBlock = "Residual block";
inline constexpr const char* mlp = "MLP";
inline constexpr const char* gatedMlp = "Gated MLP";
inline constexpr const char* experts = "Mixture of experts";
inline constexpr const char* excitation = "Squeeze and excitation";
inline constexpr const char* denseBlock = "Dense block";
inline constexpr const char* denseLayer = "Densely connected layer";
inline constexpr const char* fireModule = "Fire module";

// Of layers.
inline constexpr const char* norm = "Norm";
inline constexpr const char* layerNorm = "Layer norm";
inline constexpr const char* rotaryPositions = "Rotary positions";
inline constexpr const char* channelShuffle = "Channel shuffle";
inline constexpr const char* softmax = "Softmax";
inline constexpr const char* sigmoid = "Sigmoid";
inline constexpr const char* topK = "Top k";

} // namespace axiscope::titles

namespace axiscope {

/// The name of a node's operator without its domain, and printable.
inline std::string shortTypeOf(const Node& node)
{
    const std::string_view type = node.op.name();
    return printable(type.substr(type.rfind(':') + 1));
}

} // namespace axiscope
