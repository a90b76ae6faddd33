#pragma once

#include "core/formats/tensorflow/read/message_file.h"
#include "core/formats/tensorflow/read/node_table.h"

namespace axiscope::tensorflow_format {

/// One use of a function: by a node of the main graph or of an outer use, through one of that node's attributes.
struct FunctionUse {
    std::shared_ptr<const FunctionUse> outer;
    int node = 0;
    /// Empty where the node's operator is the function.
    std::string attribute;
};

/// Where a node of the graph stands in the file.
struct NodeInFile {
    const NodeTable* table = nullptr;
    int index = 0;
    /// Null in the main graph.
    std::shared_ptr<const FunctionUse> use;
    /// For a loop or a condition: the position among its functions' arguments of each input that it has kept.
    std::vector<int> arguments;

    const proto::NodeDef& node() const { return table->node(index); }
};

/// What is kept of a file so that it can be saved.
struct TensorFlowFile {
    std::shared_ptr<const InputFile> file;
    FileKind kind;
    std::shared_ptr<const proto::SavedModel> message;
    const proto::MetaGraph* chosen = nullptr;
    /// Null for a GraphDef.
    const proto::SignatureDef* signature = nullptr;
    std::unique_ptr<NodeTables> tables;
    /// As it was read.
    Graph graph;
    std::unordered_map<NodeId, NodeInFile> sites;
    /// The node in the main graph of each input that is a Placeholder.
    std::unordered_map<VariableId, int> placeholders;
    /// For constants that the file holds as such.
    std::unordered_map<VariableId, const proto::TensorProto*> constants;
};

} // namespace axiscope::tensorflow_format
