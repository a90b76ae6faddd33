#include "core/formats/onnx/messages.h"

#include "core/formats/onnx/type_codes.h"
#include "core/ir/sequence_info.h"
#include "core/support/diagnostic.h"

namespace axiscope::onnx_format {
namespace {

using enum ElementType;
constexpr std::array typesByCode{
    Unknown,        Float32,    UInt8,          Int8,   UInt16, Int16,      Int32,      Int64,    String,
    Bool,           Float16,    Float64,        UInt32, UInt64, Complex64,  Complex128, BFloat16, Float8E4M3FN,
    Float8E4M3FNUZ, Float8E5M2, Float8E5M2FNUZ, UInt4,  Int4,   Float4E2M1, Float8E8M0, UInt2,    Int2};

struct AttributeWriter {
    onnx::AttributeProto& proto;

    void operator()(int64_t value) const
    {
        proto.set_type(onnx::AttributeProto::INT);
        proto.set_i(value);
    }
    void operator()(double value) const
    {
        proto.set_type(onnx::AttributeProto::FLOAT);
        proto.set_f(static_cast<float>(value));
    }
    void operator()(const std::string& value) const
    {
        proto.set_type(onnx::AttributeProto::STRING);
        proto.set_s(value);
    }
    void operator()(const Dims& values) const
    {
        proto.set_type(onnx::AttributeProto::INTS);
        proto.mutable_ints()->Add(values.begin(), values.end());
    }
    void operator()(const std::vector<double>& values) const
    {
        proto.set_type(onnx::AttributeProto::FLOATS);
        for (const double value : values)
            proto.add_floats(static_cast<float>(value));
    }
    void operator()(const std::vector<std::string>& values) const
    {
        proto.set_type(onnx::AttributeProto::STRINGS);
        for (const std::string& value : values)
            proto.add_strings(value);
    }
    void operator()(const Tensor& value) const
    {
        proto.set_type(onnx::AttributeProto::TENSOR);
        writeTensor(value, *proto.mutable_t());
    }
};

Extent extentOf(const onnx::TensorShapeProto::Dimension& dimension)
{
    // Some exporters write -1 or "?" for an extent that they don't know.
    if (dimension.has_dim_value())
        return dimension.dim_value() >= 0 ? Extent(dimension.dim_value()) : Extent::unknown();
    const std::string& name = dimension.dim_param();
    const bool anonymous = name.empty() || name == "?" || name == "None" || name == "-1" || name == "*";
    return anonymous ? Extent::unknown() : Extent::symbol(name);
}

} // namespace

ElementType typeOfCode(int64_t code)
{
    return code >= 0 && code < std::ssize(typesByCode) ? typesByCode[code] : Unknown;
}

int32_t codeOfType(ElementType type)
{
    const auto* found = std::ranges::find(typesByCode, type);
    return found == typesByCode.end() ? 0 : static_cast<int32_t>(found - typesByCode.begin());
}

std::string normalDomain(const std::string& domain)
{
    return domain == "ai.onnx" ? std::string() : domain;
}

std::vector<std::string> fieldBytes(const google::protobuf::Message& message, int number)
{
    const google::protobuf::Reflection& reflection = *message.GetReflection();
    std::vector<std::string> values;
    if (const auto* field = message.GetDescriptor()->FindFieldByNumber(number)) {
        if (!field->is_repeated() && reflection.HasField(message, field))
            values.push_back(reflection.GetString(message, field));
        for (int i = 0; field->is_repeated() && i < reflection.FieldSize(message, field); ++i)
            values.push_back(reflection.GetRepeatedMessage(message, field, i).SerializeAsString());
        return values;
    }
    const google::protobuf::UnknownFieldSet& unknown = reflection.GetUnknownFields(message);
    for (int i = 0; i < unknown.field_count(); ++i) {
        if (unknown.field(i).number() == number &&
            unknown.field(i).type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
            values.emplace_back(unknown.field(i).length_delimited());
    }
    return values;
}

TensorInfo infoOf(const onnx::TypeProto& type)
{
    TensorInfo info;
    if (!type.has_tensor_type()) {
        info.type = type.has_sequence_type()
                        ? Sequence
                        : (type.has_map_type() ? Map : (type.has_optional_type() ? Optional : Unknown));
        return type.has_sequence_type() ? SequenceInfo{{}, infoOf(type.sequence_type().elem_type())}.asInfo() : info;
    }
    info.type = typeOfCode(type.tensor_type().elem_type());
    if (const int rank = type.tensor_type().shape().dim_size(); rank > static_cast<int>(largestRank))
        fail("The model has a tensor of {} axes, and Axiscope takes at most {}.", rank, largestRank);
    if (type.tensor_type().has_shape()) {
        info.shape.emplace();
        std::ranges::transform(type.tensor_type().shape().dim(), std::back_inserter(*info.shape), extentOf);
    }
    return info;
}

Order denotedOrder(const onnx::TypeProto& type)
{
    static const std::map<std::string, std::string, std::less<>> names{
        {"DATA_BATCH", "N"}, {"DATA_CHANNEL", "C"}, {"DATA_TIME", "T"}};
    std::vector<std::string> order;
    bool any = false;
    for (const auto& dimension : type.tensor_type().shape().dim()) {
        const auto found = names.find(dimension.denotation());
        order.push_back(found == names.end() ? std::string() : found->second);
        any = any || found != names.end();
    }
    return any ? Order(std::move(order)) : Order();
}

void writeShape(const Shape& shape, onnx::TensorShapeProto& proto)
{
    if (proto.dim_size() != std::ssize(shape))
        proto.clear_dim();
    for (int i = 0; i < std::ssize(shape); ++i) {
        auto& dimension = i < proto.dim_size() ? *proto.mutable_dim(i) : *proto.add_dim();
        const Extent& extent = shape[i];
        if (extentOf(dimension) == extent)
            continue;
        dimension.clear_value();
        if (extent.isNumber())
            dimension.set_dim_value(extent.number());
        else if (extent.isKnown() && extent.isAlwaysAsShown()) // Runtimes take equal names for equal extents.
            dimension.set_dim_param(extent.symbolName().value_or(extent.toString()));
    }
}

void writeTensorHeader(const Tensor& tensor, onnx::TensorProto& proto)
{
    proto.set_data_type(codeOfType(tensor.type()));
    proto.mutable_dims()->Add(tensor.dims().begin(), tensor.dims().end());
}

void writeTensor(const Tensor& tensor, onnx::TensorProto& proto)
{
    writeTensorHeader(tensor, proto);
    const Tensor values = tensor.transient();
    proto.set_raw_data(values.bytes().data(), values.bytes().size());
}

void writeAttribute(const Attribute& attribute, onnx::AttributeProto& proto)
{
    proto.Clear();
    proto.set_name(attribute.name);
    std::visit(AttributeWriter{proto}, attribute.value);
}

} // namespace axiscope::onnx_format
