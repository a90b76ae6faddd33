#pragma once

#include "core/formats/onnx/encodings.h"
#include "core/formats/onnx/weights.h"

namespace axiscope::onnx_format {

/// What is kept of an ONNX file so that it can be saved with nothing lost.
struct SourceFile {
    Encoding encoding = Encoding::Binary;
    /// The model's message without its large payloads. It is parsed again for saving, as it is much smaller like this.
    std::string message;
    Weights weights;
    /// As it was read: the nodes and bodies of each graph are in the message's sequence.
    Graph graph;

    std::vector<std::string> save(const Graph& edited, const Path& path, const Progress& progress) const;
};

constexpr int functionValueInfoField = 12;

/// Identifies a function, and the nodes that call it.
std::string functionKey(const onnx::FunctionProto& function);
std::string functionKey(const onnx::NodeProto& node);

} // namespace axiscope::onnx_format
