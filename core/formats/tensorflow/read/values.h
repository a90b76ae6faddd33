#pragma once

#include "core/formats/format.h"
#include "core/formats/tensorflow/messages.pb.h"

// Between TensorFlow's types, shapes, tensors and attributes, and Axiscope's.
namespace axiscope::tensorflow_format {

using NodeDefs = google::protobuf::RepeatedPtrField<proto::NodeDef>;
using AttrEntries = google::protobuf::RepeatedPtrField<proto::AttrEntry>;

ElementType typeOf(proto::DataType type);
proto::DataType codeOf(ElementType type);
MaybeShape shapeFrom(const proto::TensorShape& shape);
/// Throws for a shape that is not all numbers.
Dims dimsFrom(const proto::TensorShape& shape);
void writeShape(const MaybeShape& shape, proto::TensorShape& into);

/// An empty value where the node has no such attribute.
const proto::AttrValue& attributeOf(const proto::NodeDef& node, std::string_view name);
/// Adds the attribute if it is not there.
proto::AttrValue& attributeIn(proto::NodeDef& node, std::string_view name);
void eraseAttributes(AttrEntries& attributes, const std::function<bool(std::string_view)>& isUnwanted);
void writeAttribute(const Attribute& attribute, proto::NodeDef& node);
proto::TensorProto messageOf(const Tensor& tensor);

} // namespace axiscope::tensorflow_format
