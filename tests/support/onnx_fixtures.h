#pragma once

#include "tests/support/fixtures.h"

#include <onnx/onnx_pb.h>

namespace axiscope::testing {

/// Reads a graph, and any functions after it, in ONNX's own textual syntax. Each node is named after its first output.
onnx::ModelProto onnxModel(const std::string& text, int opset = 17);
/// Adds a float32 initializer of seeded random values.
onnx::TensorProto& addWeights(onnx::ModelProto& model, const std::string& name, const Dims& dims);
Path writeModel(const Scratch& scratch, const onnx::ModelProto& model, const std::string& name = "model.onnx");
onnx::ModelProto readModel(const Path& path);

} // namespace axiscope::testing
