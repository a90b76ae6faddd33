#include "core/formats/onnx/encodings.h"

#include "core/formats/text_messages.h"
#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/util/json_util.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>

namespace axiscope::onnx_format {
namespace {

namespace protobuf = google::protobuf;

struct NewerField {
    std::string_view owner;
    const char* name;
    int number;
    /// The type of a repeated message; null for a string.
    const char* type;
};

/// The ONNX library that we are built with may lack these. A binary file keeps them by number, but a text names them.
constexpr auto newerFields = std::to_array<NewerField>({
    {"FunctionProto", "attribute_proto", 11, "AttributeProto"},
    {"FunctionProto", "value_info", 12, "ValueInfoProto"},
    {"FunctionProto", "overload", 13, nullptr},
    {"FunctionProto", "metadata_props", 14, "StringStringEntryProto"},
    {"GraphProto", "metadata_props", 16, "StringStringEntryProto"},
    {"NodeProto", "overload", 8, nullptr},
    {"NodeProto", "metadata_props", 9, "StringStringEntryProto"},
    {"TensorProto", "metadata_props", 16, "StringStringEntryProto"},
    {"ValueInfoProto", "metadata_props", 4, "StringStringEntryProto"},
});

protobuf::FileDescriptorProto schemaWithNewerFields()
{
    using Field = protobuf::FieldDescriptorProto;
    protobuf::FileDescriptorProto schema;
    onnx::ModelProto::descriptor()->file()->CopyTo(&schema);
    for (protobuf::DescriptorProto& message : *schema.mutable_message_type()) {
        for (const auto& [owner, name, number, type] : newerFields) {
            if (owner != message.name() || std::ranges::count(message.field(), number, &Field::number) > 0)
                continue;
            Field& field = *message.add_field();
            field.set_name(name);
            field.set_number(number);
            field.set_label(type != nullptr ? Field::LABEL_REPEATED : Field::LABEL_OPTIONAL);
            field.set_type(type != nullptr ? Field::TYPE_MESSAGE : Field::TYPE_STRING);
            if (type != nullptr)
                field.set_type_name(type);
        }
    }
    return schema;
}

/// A ModelProto that has the newer fields.
class NewerModel {
public:
    NewerModel()
        : message_(factory_.GetPrototype(pool_.BuildFile(schemaWithNewerFields())->FindMessageTypeByName("ModelProto"))
                       ->New())
    {
    }

    protobuf::Message& message() const { return *message_; }

private:
    protobuf::DescriptorPool pool_;
    protobuf::DynamicMessageFactory factory_;
    std::unique_ptr<protobuf::Message> message_;
};

} // namespace

Encoding encodingOf(const InputFile& file)
{
    const std::string start = startOfText(file);
    const auto holdsOneOf = [&](std::initializer_list<std::string_view> words) {
        return std::ranges::any_of(words, [&](std::string_view word) { return start.find(word) != std::string::npos; });
    };
    if (start.starts_with('{') && holdsOneOf({"\"ir_version\"", "\"irVersion\"", "\"op_type\"", "\"opType\""}))
        return Encoding::Json;
    // A field's name alone is too little: a Graphviz file starts with "graph {" too.
    const bool isField = onnx::ModelProto::descriptor()->FindFieldByName(std::string(firstField(start))) != nullptr;
    return isField && holdsOneOf({"ir_version", "opset_import", "op_type", "data_type"}) ? Encoding::Text
                                                                                         : Encoding::Binary;
}

Encoding encodingFor(const Path& path, Encoding usual)
{
    const std::string extension = lowercase(utf8(path.extension()));
    if (extension == ".txtpb" || extension == ".textproto" || extension == ".prototxt" || extension == ".pbtxt")
        return Encoding::Text;
    if (extension == ".json" || extension == ".onnxjson")
        return Encoding::Json;
    return extension == ".onnx" || extension == ".pb" ? Encoding::Binary : usual;
}

std::string readTextModel(const InputFile& file, Encoding encoding)
{
    const NewerModel model;
    if (encoding == Encoding::Text)
        parseTextMessage(file, model.message());
    else if (const auto status = protobuf::util::JsonStringToMessage(messageText(file), &model.message()); !status.ok())
        throw Diagnostic("The JSON is no ONNX model: " + printable(std::string(status.message()).substr(0, 300)),
                         "Mend the text, or export the model again.");
    return model.message().SerializeAsString();
}

std::string printTextModel(const std::string& message, Encoding encoding)
{
    const NewerModel model;
    bool isWhole = model.message().ParseFromString(message);
    const size_t size = model.message().ByteSizeLong();
    model.message().DiscardUnknownFields();
    isWhole = isWhole && model.message().ByteSizeLong() == size;
    if (isWhole && encoding == Encoding::Text)
        return printTextMessage(model.message());
    protobuf::util::JsonPrintOptions options;
    options.add_whitespace = true;
    options.preserve_proto_field_names = true;
    std::string text;
    if (!isWhole || !protobuf::util::MessageToJsonString(model.message(), &text, options).ok())
        throw Diagnostic("The model has fields that Axiscope can't write as text.", "Save it as a binary .onnx file.");
    return text;
}

} // namespace axiscope::onnx_format
