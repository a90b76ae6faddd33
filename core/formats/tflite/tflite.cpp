#include "core/formats/tflite/tflite.h"

#include "core/formats/tensorflow/entry_points.h"
#include "core/formats/tflite/findings.h"
#include "core/formats/tflite/read/reader.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

/// "image is serving_default_image:0", for each input and output.
std::string describeEnds(const ModelFile& file, const EntryPoint& signature)
{
    constexpr size_t mostListed = 32;
    NamedEnds ends = signature.inputs;
    std::ranges::copy(signature.outputs, std::back_inserter(ends));
    ends.resize(std::min(ends.size(), mostListed));
    return join(ends, ", ", [&](const auto& end) {
        return end.first + " is " + file.subgraphs[signature.subgraph].tensors[end.second].name;
    });
}

std::string oldestRuntime(const ModelFile& contents, const InputFile& file)
{
    const auto found = contents.metadata.find("min_runtime_version");
    if (found == contents.metadata.end())
        return {};
    const std::string padded = file.read(found->second.offset, std::min<uint64_t>(found->second.count, 32));
    return padded.substr(0, padded.find('\0'));
}

Model read(const std::shared_ptr<const InputFile>& file, const ReadOptions& options, const Progress& progress)
{
    const ModelFile contents(file, progress);
    std::vector<std::string> keys;
    std::ranges::transform(contents.signatures, std::back_inserter(keys), &EntryPoint::key);
    // The option may be meant for the other model of a comparison.
    const auto signature =
        keys.empty() ? contents.signatures.end()
                     : std::ranges::find(contents.signatures,
                                         tensorflow_format::chooseSignature(keys, options.signature), &EntryPoint::key);
    const bool isChosen = !keys.empty() && !options.signature.empty();
    const bool isSignature = isChosen || (!keys.empty() && signature->subgraph == 0);

    Model model = readEntryPoint(contents, isChosen ? *signature : contents.firstSubgraph(), progress);
    model.signatures = keys;
    inspectKernels(model.graph, model.findings);
    model.properties = {
        {"Format", "TensorFlow Lite"},
        {"Description", contents.description},
        {"Oldest runtime", oldestRuntime(contents, *file)},
        {"Signature", isSignature ? signature->key : ""},
        {"Signature's tensors", isSignature ? describeEnds(contents, *signature) : ""},
        {"Signatures", keys.size() > 1 ? join(keys, ", ") : ""},
        {"Metadata", join(contents.metadata, ", ", [](const auto& entry) { return entry.first; })},
    };
    std::erase_if(model.properties, [](const auto& property) { return property.second.empty(); });
    return model;
}

} // namespace

FormatPlugin plugin()
{
    const Format format{
        .name = "tflite",
        .title = "TensorFlow Lite",
        .extensions = {".tflite"},
        .recognises = [](const InputFile& file) { return file.size() >= 8 && file.read(4, 4) == "TFL3"; },
        .read = read,
        .optionUses = {.signature = "a .tflite file"},
        .isSourceOnly = true,
        .advice = {.structure = "Make this change in the model that the .tflite file was converted from, and convert "
                                "it again.",
                   .range = "In TensorFlow Lite's converter, give representative_dataset samples that are "
                            "preprocessed as in use.",
                   .sharedScale = "In TensorFlow Lite's converter, leave _experimental_disable_per_channel off.",
                   .moreBits =
                       "In TensorFlow Lite's converter, choose 16-bit activations in target_spec.supported_ops, or "
                       "list the node in the quantization debugger's denylisted_nodes."},
    };
    return {format, dialect()};
}

} // namespace axiscope::tflite_format
