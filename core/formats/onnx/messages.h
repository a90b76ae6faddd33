#pragma once

#include "core/ir/attribute.h"
#include "core/ir/tensor_info.h"

#include <onnx/onnx_pb.h>

// Conversions between ONNX's messages and the IR's values.
namespace axiscope::onnx_format {

/// The default domain has two spellings; this gives the empty one.
std::string normalDomain(const std::string& domain);
/// The values of a string or message field, whether or not the ONNX library that we are built with knows it.
std::vector<std::string> fieldBytes(const google::protobuf::Message& message, int number);

TensorInfo infoOf(const onnx::TypeProto& type);
/// The roles that a type's dimensions are denoted with, if any.
Order denotedOrder(const onnx::TypeProto& type);
void writeShape(const Shape& shape, onnx::TensorShapeProto& proto);
void writeTensorHeader(const Tensor& tensor, onnx::TensorProto& proto);
void writeTensor(const Tensor& tensor, onnx::TensorProto& proto);
void writeAttribute(const Attribute& attribute, onnx::AttributeProto& proto);

} // namespace axiscope::onnx_format
