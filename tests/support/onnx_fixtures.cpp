#include "tests/support/onnx_fixtures.h"

#include <onnx/defs/parser.h>

namespace axiscope::testing {

onnx::ModelProto onnxModel(const std::string& text, int opset)
{
    const std::string whole = fmt::format(R"(<ir_version: 8, opset_import: ["" : {}, "local" : 1]> {})", opset, text);
    onnx::ModelProto model;
    if (const auto status = onnx::OnnxParser::Parse(model, whole.c_str()); !status.IsOK())
        fail("The test's model doesn't parse: {}", status.ErrorMessage());
    const auto nameAll = [](auto& nodes) {
        for (onnx::NodeProto& node : nodes)
            node.set_name(node.output(0));
    };
    nameAll(*model.mutable_graph()->mutable_node());
    for (onnx::FunctionProto& function : *model.mutable_functions())
        nameAll(*function.mutable_node());
    return model;
}

onnx::TensorProto& addWeights(onnx::ModelProto& model, const std::string& name, const Dims& dims)
{
    onnx::TensorProto& proto = *model.mutable_graph()->add_initializer();
    const Tensor values =
        randomTensor(ElementType::Float32, dims, static_cast<uint64_t>(model.graph().initializer_size()));
    proto.set_name(name);
    proto.set_data_type(onnx::TensorProto::FLOAT);
    proto.mutable_dims()->Add(dims.begin(), dims.end());
    proto.set_raw_data(values.bytes().data(), values.bytes().size());
    return proto;
}

Path writeModel(const Scratch& scratch, const onnx::ModelProto& model, const std::string& name)
{
    return scratch.write(name, model.SerializeAsString());
}

onnx::ModelProto readModel(const Path& path)
{
    onnx::ModelProto model;
    if (!model.ParseFromString(InputFile(path).readAll()))
        fail("Protobuf can't parse {}.", path.string());
    return model;
}

} // namespace axiscope::testing
