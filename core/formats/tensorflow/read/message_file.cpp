#include "core/formats/tensorflow/read/message_file.h"

#include "core/formats/tensorflow/read/node_facts.h"
#include "core/formats/text_messages.h"
#include "core/formats/wire.h"
#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <algorithm>

namespace axiscope::tensorflow_format {
namespace {

using Root = FileKind::Root;

constexpr uint64_t examined = 1U << 16U;

enum Message : uint8_t { InSaved, InMeta, InGraph, InLibrary, InFunction, InNode, InEntry, InValue, InTensor };
constexpr auto pathsToTensors = std::to_array<WireSchema::Nesting>({
    {InSaved, 2, InMeta},
    {InMeta, 2, InGraph},
    {InGraph, 1, InNode},
    {InGraph, 2, InLibrary},
    {InLibrary, 1, InFunction},
    {InFunction, 3, InNode},
    {InNode, 5, InEntry},
    {InEntry, 2, InValue},
    {InValue, 8, InTensor},
});

/// Steps over a field's tag and length, if the tag is there.
std::optional<uint64_t> enter(std::string_view& bytes, char tag)
{
    if (!bytes.starts_with(tag))
        return std::nullopt;
    bytes.remove_prefix(1);
    return takeVarint(bytes);
}

/// An ONNX model starts with a number, where a GraphDef starts with a node: its name, then its operator.
bool startsLikeGraph(std::string_view bytes)
{
    const auto name = enter(bytes, '\x0a') ? enter(bytes, '\x0a') : std::nullopt;
    if (!name || *name > bytes.size())
        return false;
    bytes.remove_prefix(*name);
    const auto type = enter(bytes, '\x12');
    return type && *type > 0 && std::ranges::none_of(bytes.substr(0, *type), [](unsigned char c) { return c < ' '; });
}

/// Like ONNX of IR version 1, but a message follows where that has its producer's name.
bool startsLikeSavedModel(std::string_view bytes)
{
    if (!bytes.starts_with("\x08\x01"))
        return false;
    bytes.remove_prefix(2);
    return enter(bytes, '\x12').value_or(0) > 0 && (bytes.starts_with('\x0a') || bytes.starts_with('\x12'));
}

/// Its GraphDef may follow a message of facts about it, which can be long.
bool startsLikeMetaGraph(const InputFile& file, std::string_view start)
{
    std::string_view rest = start;
    const uint64_t facts = enter(rest, '\x0a').value_or(0);
    if (facts >= file.size() - (start.size() - rest.size()))
        return false;
    const std::string next = file.read(start.size() - rest.size() + facts, examined);
    rest = next;
    return enter(rest, '\x12') && startsLikeGraph(rest);
}

void parseBinary(const std::string& bytes, google::protobuf::Message& message)
{
    if (bytes.size() > largestMessage || !message.ParseFromString(bytes))
        throw Diagnostic("The file starts like a TensorFlow model, but is damaged or of another format.",
                         "Download or export the model again.");
}

} // namespace

std::optional<FileKind> kindOf(const InputFile& file)
{
    const std::string start = file.read(0, examined);
    if (startsLikeGraph(start))
        return FileKind{Root::GraphDef};
    if (startsLikeSavedModel(start))
        return FileKind{Root::SavedModel};
    if (startsLikeMetaGraph(file, start))
        return FileKind{Root::MetaGraph};
    const std::string text = startOfText(file);
    const std::string_view field = firstField(text);
    if (isOneOf(field, {"node", "library", "versions"}))
        return FileKind{Root::GraphDef, true};
    if (isOneOf(field, {"meta_info_def", "graph_def"}))
        return FileKind{Root::MetaGraph, true};
    if (isOneOf(field, {"saved_model_schema_version", "meta_graphs"}))
        return FileKind{Root::SavedModel, true};
    return std::nullopt;
}

proto::SavedModel readMessage(const InputFile& file, FileKind kind, const Progress& progress)
{
    proto::SavedModel model;
    google::protobuf::Message* root = &model;
    if (kind.root == Root::MetaGraph)
        root = model.add_meta_graphs();
    else if (kind.root == Root::GraphDef)
        root = model.add_meta_graphs()->mutable_graph_def();
    const WireSchema schema{"a TensorFlow model",
                            pathsToTensors,
                            std::array{InGraph, InMeta, InSaved}[static_cast<size_t>(kind.root)],
                            InTensor,
                            {proto::TensorProto::kTensorContentFieldNumber, proto::TensorProto::kFloatValFieldNumber}};
    if (kind.isText)
        parseTextMessage(file, *root, kind.root != Root::GraphDef);
    else
        parseBinary(readWithoutPayloads(file, schema, progress), *root);
    return model;
}

proto::GraphDef readWholeGraph(const InputFile& file, FileKind kind)
{
    proto::GraphDef graph;
    if (kind.isText)
        parseTextMessage(file, graph);
    else
        parseBinary(file.readAll(), graph);
    return graph;
}

} // namespace axiscope::tensorflow_format
