#pragma once

#include "core/diagram/node_sequence.h"
#include "core/diagram/structure/clusters.h"
#include "core/diagram/structure/file_gists.h"

namespace axiscope {

/// Nodes of the file that an author would call one layer, such as a convolution with its normalization and activation.
/// An input of the graph is a layer without nodes.
struct FoundLayer {
    std::vector<const Node*> nodes;
    const Node* main = nullptr;
    const NodeGist* gist = nullptr;
    const Modules* modules = nullptr;
    LayerKind kind = LayerKind::Quiet;
    /// "Conv 3×3 · Norm · ReLU".
    std::string title;
    /// What equal titles don't tell: the nodes in its bodies, and how its attention is masked.
    std::string contents;
    std::string activation;
    bool hasWeights = false;
    LayerSizes sizes;
    /// How often the resolution has been halved at its result.
    int halvings = 0;
    /// Whether it joins data of different resolutions, as the end of a detector does.
    bool mixesResolutions = false;
    /// The layers that it reads.
    Clusters::Ids sources;
    /// Where it appends its data to inputs and gives the whole as outputs: those.
    VariableIds cache;
};

/// In a sequence that can be run. They refer to `sequence` and `gists`.
std::vector<FoundLayer> findLayers(const Graph& source, BodyId body, const NodeSequence& sequence,
                                   const FileGists& gists, const Progress& progress);

/// The title of a layer whose nodes have these words, or if none has any, the type of its main node.
std::string titleOfLayer(const std::vector<std::string_view>& words, const Node& main);

} // namespace axiscope
