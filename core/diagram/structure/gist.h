#pragma once

#include "core/diagram/structure/data_flow.h"

namespace axiscope {

/// What a node does in a layer, from the least to the most telling.
enum class LayerKind : uint8_t {
    /// It only moves, pads or rounds values.
    Quiet,
    /// Arithmetic with a constant, such as a bias.
    Affine,
    Pick,
    Formula,
    Reduction,
    Activation,
    Add,
    Multiply,
    Concat,
    Other,
    Norm,
    Resize,
    GlobalPool,
    Pool,
    Product,
    Embedding,
    Linear,
    Convolution,
    Recurrent,
    Attention,
    Control,
};

/// What a node, or a few nodes together, do with the data.
struct Gist {
    LayerKind kind = LayerKind::Quiet;
    /// For a title: "Conv 3×3". Empty where there is nothing worth saying.
    std::string word;
};

/// For a node of the canonical graph.
Gist gistOf(const DataFlow& flow, const Node& node);

/// The sizes of a convolution, a pooling, a resizing, a linear or recurrent layer or an embedding. 0 is unknown.
struct LayerSizes {
    int64_t inputs = 0;
    int64_t outputs = 0;
    /// The longest side of its window.
    int64_t kernel = 0;
    int64_t dilation = 1;
    bool isDepthwise = false;
    /// How often it halves the resolution; negative for doubling. Empty for a resizing by an unknown factor.
    std::optional<int> halvings = 0;
};
LayerSizes sizesOf(const DataFlow& flow, const Node& node);

} // namespace axiscope
