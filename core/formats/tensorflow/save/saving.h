#pragma once

#include "core/formats/tensorflow/read/source_file.h"

namespace axiscope::tensorflow_format {

// These take a graph that `legalizeSource` gave.

/// The file's GraphDef with the edits, and all else as it was.
proto::GraphDef updatedGraph(const TensorFlowFile& source, const Graph& edited);
/// A GraphDef of what the graph's outputs need, with variables as constants and calls expanded.
proto::GraphDef frozenGraph(const TensorFlowFile& source, const Graph& edited, const Progress& progress);

/// Carries the differences between a node as it was read and as it is edited over to its message.
void updateAttributes(const Node& original, const Node& edited, proto::NodeDef& message);

/// As text for ".pbtxt", in binary for ".pb", and else as `usuallyText` says.
void writeGraph(const proto::GraphDef& graph, const Path& path, bool usuallyText);

} // namespace axiscope::tensorflow_format
