#pragma once

#include "core/formats/keras/read/network.h"
#include "core/formats/keras/read/version.h"
#include "core/ir/graph.h"

namespace axiscope::keras_format {

/// The role of the mask of one of a layer's inputs: "mask", "mask_1", ... The inputs themselves have the role "inputs".
std::string maskRole(size_t input);

struct SourceGraph {
    /// A node for each call of a layer, and a body for each call of a nested model.
    Graph graph;
    /// The layer that each node calls. The nodes that join and split a TimeDistributed's steps have none.
    std::map<NodeId, const KerasLayer*> layers;
};

SourceGraph buildGraph(const Network& network, const KerasVersion& version, const Progress& progress);

} // namespace axiscope::keras_format
