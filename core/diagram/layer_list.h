#pragma once

#include "core/diagram/outline.h"

namespace axiscope {

/// A layer of a model at one step. All text is printable.
struct ListedLayer {
    /// "Conv 3×3 · Norm · ReLU".
    std::string title;
    /// That of its main node.
    std::string name;
    /// In sequence, with those that prepare its weights. Shapes, masks and positions belong to no layer.
    std::vector<NodeId> nodes;
    /// Such as the convolution.
    NodeId main = NodeId::None;
    /// The innermost block around it: what that computes, such as "Gated MLP", and what the model calls it. Either may
    /// be empty.
    std::string blockKind;
    std::string blockName;
    /// The same for all layers of one block, and `None` outside any.
    ScopeId block = ScopeId::None;
};

/// Those of the main graph in a sequence that can be run, then those of each body. Slow for large graphs.
std::vector<ListedLayer> layersOf(const ModelSnapshot& snapshot, const Progress& progress = {});
/// The same layers, as groups of outlines, for one who has the snapshot's scopes already.
void visitLayers(const ModelSnapshot& snapshot, const std::shared_ptr<const Scopes>& scopes, const Progress& progress,
                 const std::function<void(const Outline&, size_t group)>& visit);
/// For a group of the outline that is a layer.
ListedLayer layerOf(const ModelSnapshot& snapshot, const Outline& outline, size_t group);

} // namespace axiscope
