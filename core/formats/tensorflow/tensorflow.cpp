#include "core/formats/tensorflow/tensorflow.h"

#include "core/formats/tensorflow/entry_points.h"
#include "core/formats/tensorflow/read/ends.h"
#include "core/formats/tensorflow/read/forward_pass.h"
#include "core/formats/tensorflow/read/reader.h"
#include "core/formats/tensorflow/save/saving.h"
#include "core/support/text.h"
#include "core/targets/legal_source.h"

namespace axiscope::tensorflow_format {
namespace {

using Root = FileKind::Root;

constexpr std::string_view usualSignature = "serving_default";

/// A SavedModel of TensorFlow 1 may hold a graph for training beside the one for serving.
const proto::MetaGraph& servingGraph(const proto::SavedModel& model)
{
    const auto serves = [](const proto::MetaGraph& graph) {
        return std::ranges::count(graph.meta_info_def().tags(), "serve") > 0;
    };
    const auto found = std::ranges::find_if(model.meta_graphs(), serves);
    const auto chosen = found == model.meta_graphs().end() ? model.meta_graphs().begin() : found;
    if (model.meta_graphs().empty() || chosen->graph_def().node().empty())
        throw Diagnostic("The file holds no TensorFlow nodes.", "Download or export the model again.");
    return *chosen;
}

std::vector<std::string> signaturesOf(const proto::MetaGraph& graph)
{
    std::set<std::string> names;
    for (const proto::SignatureEntry& entry : graph.signature_def()) {
        if (!entry.key().starts_with("__saved_model_"))
            names.insert(entry.key());
    }
    // The one that is read by default comes first.
    std::vector<std::string> sorted(names.begin(), names.end());
    std::ranges::stable_partition(sorted, [](const std::string& name) { return name == usualSignature; });
    return sorted;
}

/// A MetaGraph's checkpoint has the same name, but for the endings. `weights` may name a file of another one.
Checkpoint::Place checkpointOf(const Path& model, Root root, const Path& weights)
{
    if (root == Root::SavedModel)
        return {model, "variables/variables",
                "A SavedModel is a whole folder: put \"variables\" beside the model's file, and open it again."};
    const Path& named = weights.empty() ? model : weights;
    const std::string extension = utf8(named.extension());
    const bool hasEnding = weights.empty() || extension == ".index" || extension.starts_with(".data-");
    return {named, utf8(hasEnding ? named.stem() : named.filename()),
            "Put the checkpoint's .index and .data files beside the graph, or name its .index file with --weights."};
}

Model read(const std::shared_ptr<const InputFile>& file, const ReadOptions& options, const Progress& progress)
{
    const auto source = std::make_shared<TensorFlowFile>(TensorFlowFile{file, kindOf(*file).value()});
    const FileKind kind = source->kind;
    source->message = std::make_shared<const proto::SavedModel>(readMessage(*file, kind, progress));
    const proto::MetaGraph& chosen = *(source->chosen = &servingGraph(*source->message));
    source->tables = std::make_unique<NodeTables>(chosen);

    Model model;
    model.signatures = signaturesOf(chosen);
    // The option may be meant for the other model of a comparison.
    const std::string signature = kind.root == Root::SavedModel || !model.signatures.empty()
                                      ? chooseSignature(model.signatures, options.signature)
                                      : "";
    if (kind.root == Root::SavedModel && signature.empty() && options.outputs.empty())
        throw Diagnostic("The SavedModel has no signature, so nothing says what it computes.",
                         "Save it again with signatures=..., or name its ends with --inputs and --outputs.");
    std::optional<Checkpoint> checkpoint;
    if (kind.root != Root::GraphDef)
        checkpoint.emplace(checkpointOf(file->path(), kind.root, options.weights), *source->tables,
                           chosen.saver_def().restore_op_name());
    Reader reader(*source, checkpoint ? &*checkpoint : nullptr, progress);
    std::vector<std::string> ends;
    if (kind.root == Root::MetaGraph && signature.empty())
        ends = options.outputs.empty() ? endsOfForwardPass(source->tables->main()) : options.outputs;
    if (!ends.empty()) {
        reader.readOutputs(ends);
    } else if (signature.empty()) {
        reader.readAll();
    } else {
        source->signature = &std::ranges::find(chosen.signature_def(), signature, &proto::SignatureEntry::key)->value();
        reader.readSignature(*source->signature);
    }
    model.graph = source->graph = withEnds(source->graph, options, *source, progress);
    model.findings = reader.findings();
    if (checkpoint)
        model.checksums = checkpoint->checksums();

    const std::string& version = chosen.meta_info_def().tensorflow_version();
    const std::string_view rootName = FileKind::rootNames[static_cast<size_t>(kind.root)];
    model.properties = {
        {"Format", fmt::format("TensorFlow {}{}", rootName, kind.isText ? ", as text" : "")},
        {"Producer", version.empty() ? "" : "TensorFlow " + version},
        {"GraphDef version",
         chosen.graph_def().has_versions() ? std::to_string(chosen.graph_def().versions().producer()) : ""},
        {"Signature", signature},
        {"Signatures", model.signatures.size() > 1 ? join(model.signatures, ", ") : ""},
    };
    std::erase_if(model.properties, [](const auto& property) { return property.second.empty(); });
    model.save = [source, rootName](const Graph& edited, const Path& path, const Progress& saving) {
        const bool freezes = source->kind.root != Root::GraphDef;
        LegalSource legal = legalizeSource(edited, dialect());
        writeGraph(freezes ? frozenGraph(*source, legal.graph, saving) : updatedGraph(*source, legal.graph), path,
                   source->kind.isText);
        if (freezes)
            legal.notices.push_back(fmt::format("The {} is saved as a frozen GraphDef of the outputs that were read: "
                                                "its variables are now constants, and its calls are expanded.",
                                                rootName));
        return legal.notices;
    };
    return model;
}

std::optional<Diagnostic> explainCheckpoint(const InputFile& file)
{
    const std::string name = lowercase(utf8(file.path().filename()));
    const bool isIndex = file.size() >= 8 && file.read(file.size() - 8, 8) == indexEnding;
    if (name.ends_with(".meta"))
        return Diagnostic("This is named as a TensorFlow MetaGraph, but is truncated or of another format.",
                          "Download or export the model again.");
    if (!isIndex && name.find(".data-0") == std::string::npos &&
        !file.read(0, 100).starts_with("model_checkpoint_path"))
        return std::nullopt;
    return Diagnostic("This is a part of a TensorFlow checkpoint, which holds weights but no graph.",
                      "Open the SavedModel's folder, the .meta file beside the checkpoint, or a frozen graph.");
}

} // namespace

FormatPlugin plugin()
{
    const Format format{
        .name = "tensorflow",
        .title = "TensorFlow",
        .extensions = {".pb", ".pbtxt"},
        .genericExtensions = {".meta"},
        .recognises = [](const InputFile& file) { return kindOf(file).has_value(); },
        .read = read,
        .explainPart = explainCheckpoint,
        .folder = {.mainFiles = {"saved_model.pb", "saved_model.pbtxt"},
                   .companions = {"variables", "assets", "fingerprint.pb", "keras_metadata.pb"}},
        .optionUses = {.inputsAndOutputs = "a GraphDef", .signature = "a SavedModel", .weights = "a .meta graph"},
        .framework = "TensorFlow",
    };
    return {format, dialect()};
}

} // namespace axiscope::tensorflow_format
