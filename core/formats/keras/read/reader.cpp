#include "core/formats/keras/keras.h"
#include "core/formats/keras/read/configuration.h"
#include "core/formats/keras/read/hdf5_worker.h"
#include "core/formats/keras/read/side_files.h"
#include "core/formats/keras/read/source_file.h"
#include "core/formats/keras/read/weights.h"
#include "core/lowering/lowering.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

using Form = KerasFile::Form;

constexpr uint64_t largestConfiguration = uint64_t{1} << 30U;

bool isKerasArchive(const InputFile& file)
{
    if (!Archive::isZip(file))
        return false;
    try {
        return Archive(file).find(configEntry) != nullptr;
    } catch (const Diagnostic&) {
        const std::string start = file.read(0, 512);
        return start.find(metadataEntry) != std::string::npos || start.find(configEntry) != std::string::npos;
    }
}

bool isConfiguration(const InputFile& file)
{
    // Keras names the class first, and so does a tool that sorts the keys, but for the few before it.
    const std::string start = file.read(0, 65'536);
    const size_t first = start.find_first_not_of("\xEF\xBB\xBF \t\r\n");
    return first != std::string::npos && (start[first] == '{' || start[first] == '/') &&
           start.find("\"class_name\"") != std::string::npos && start.find("\"config\"") != std::string::npos;
}

std::optional<ByteRange> weightsInArchive(const Archive& archive)
{
    const ArchiveEntry* entry = archive.find(weightsEntry);
    if (entry == nullptr)
        return std::nullopt;
    if (entry->offset)
        return ByteRange{archive.file(), *entry->offset, entry->size, nullptr, archive.checksum()};
    auto unpacked = std::make_shared<const std::string>(archive.read(weightsEntry));
    return ByteRange{archive.file(), 0, unpacked->size(), unpacked};
}

ByteRange openWeights(const std::shared_ptr<const InputFile>& file)
{
    if (isHdf5(*file))
        return ByteRange::whole(file);
    if (const auto inside = Archive::isZip(*file) ? weightsInArchive(Archive(file)) : std::nullopt)
        return *inside;
    throw Diagnostic("The file holds no Keras weights.", "Choose a .weights.h5, .weights.json, .h5 or .keras file.");
}

/// Findings on the channels-first convolutions whose last axis is as long as their channels. Keras 3 on TensorFlow
/// takes that axis for the channels when it adds the bias.
std::vector<Finding> misplacedBiases(const Graph& source, const Progress& progress)
{
    std::vector<NodeId> suspects;
    source.forEachNode([&](const Node& node) {
        const SourceOperator& op = *node.op.as<SourceOperator>();
        const auto has = [&](const char* name, const AttributeValue& value) {
            return std::ranges::count(op.values, Attribute{name, value}) > 0;
        };
        if (op.version == 3 && op.type.find("Conv") != std::string::npos && !op.type.starts_with("ConvLSTM") &&
            has("data_format", std::string("channels_first")) && has("use_bias", int64_t{1}))
            suspects.push_back(node.id);
    });
    const Graph shaped = suspects.empty() ? source : lowerGraph(source, {dialect()}, progress).source;
    std::vector<Finding> findings;
    for (const NodeId id : suspects) {
        const Shape shape = shaped.info(shaped.node(id).output()).shape.value_or(Shape());
        if (shape.size() > 2 && shape[1].isAtLeast(2) && shape[1].isSameAs(shape.back()))
            findings.push_back(
                {Finding::Rank::Warning, "disputed-bias", id,
                 fmt::format("Its output is as wide as it has channels ({}), so Keras 3.15 on TensorFlow adds "
                             "the bias along the last axis. Axiscope adds it to the channels, as Keras 2 does.",
                             shape[1].toString())});
    }
    return findings;
}

/// `stated` is the file's "keras_version", such as "3.8.0". It may be empty.
KerasVersion versionOf(int64_t generation, const std::string& stated)
{
    const std::vector<std::string> parts = split(stated, '.');
    const auto minor = generation == 3 && parts.size() > 1 && parts[0] == "3" ? parseInteger(parts[1]) : std::nullopt;
    return {generation, minor.value_or(KerasVersion::latestMinor)};
}

/// Reads a .keras, .h5 or .json file, and the weights that go with it.
class KerasReader {
public:
    KerasReader(const std::shared_ptr<const InputFile>& file, Progress progress) : progress_(std::move(progress))
    {
        source_->file = file;
        if (Archive::isZip(*file))
            openArchive();
        else if (isHdf5(*file))
            openHdf5();
        else
            source_->configuration = file->read(0, largestConfiguration);
    }

    Model read(const ReadOptions& options) &&
    {
        const Json configuration = parseJson(source_->configuration);
        source_->generation = generationOf(configuration);
        source_->network = readNetwork(configuration);
        version_ = version_.empty() ? textOf(configuration, "keras_version") : version_;
        backend_ = backend_.empty() ? textOf(configuration, "backend") : backend_;
        model_.properties = {{"Format", fmt::format("Keras {}", source_->generation)},
                             {"Producer", version_.empty() ? "" : "Keras " + version_},
                             {"Backend", backend_},
                             {"Model", source_->network.name},
                             {"Class", textOf(configuration, "class_name")}};
        addWeights(options.weights);
        std::erase_if(model_.properties, [](const auto& property) { return property.second.empty(); });
        source_->source = buildGraph(source_->network, versionOf(source_->generation, version_), progress_);
        model_.graph = source_->source.graph;
        std::ranges::copy(misplacedBiases(model_.graph, progress_), std::back_inserter(model_.findings));
        model_.save = [source = source_](const Graph& edited, const Path& path, const Progress& saving) {
            return source->save(edited, path, saving);
        };
        return std::move(model_);
    }

private:
    void openArchive()
    {
        source_->form = Form::Zip;
        const Archive archive(source_->file);
        for (const std::string_view name : {configEntry, metadataEntry}) {
            if (const ArchiveEntry* entry = archive.find(name); entry != nullptr && entry->size > largestConfiguration)
                fail("Its {} is larger than 1 GiB.", name);
        }
        source_->configuration = archive.read(configEntry);
        if (archive.find(metadataEntry) != nullptr)
            version_ = textOf(Json::parse(archive.read(metadataEntry), nullptr, false), "keras_version");
        source_->weights = weightsInArchive(archive);
    }

    void openHdf5()
    {
        source_->form = Form::Hdf5;
        source_->weights = ByteRange::whole(source_->file);
        contents_ = readHdf5(*source_->weights, progress_);
        source_->configuration = contents_->text("", "model_config");
        version_ = contents_->text("", "keras_version");
        backend_ = contents_->text("", "backend");
        if (source_->configuration.empty())
            throw Diagnostic("This HDF5 file holds no model, though it may hold a model's weights.",
                             "Open the model's .json configuration, and name this file with --weights.");
    }

    void addWeights(const Path& chosen)
    {
        const bool isOwn = chosen.empty() && source_->form != Form::Json;
        const Path path = chosen.empty() && !isOwn ? weightsBeside(source_->file->path()) : chosen;
        if (!path.empty()) {
            inFile(utf8(path), [&] {
                const auto file = std::make_shared<const InputFile>(path);
                if (isShardList(*file)) {
                    contents_ = readShards(*file, progress_);
                    return;
                }
                const ByteRange bytes = openWeights(file);
                contents_ = readHdf5(bytes, progress_);
                source_->weights = source_->form == Form::Json ? bytes : source_->weights;
            });
            model_.properties.emplace_back("Weights", utf8(path.filename()));
        } else if (source_->weights && !contents_) {
            contents_ = readHdf5(*source_->weights, progress_);
        }
        if (!contents_) {
            if (std::ranges::any_of(source_->network.layers, needsWeights))
                note(Finding::Rank::Warning, "The model has no weights, so it can be drawn but not run. Name a file "
                                             "that holds them with --weights.");
            return;
        }
        model_.checksums = contents_->checksums;
        if (contents_->text("", "backend") == "theano")
            return note(Finding::Rank::Error, "The weights were saved for Theano, which flips kernels, so they are "
                                              "not read. Load and save the model with TensorFlow.");
        if (source_->form == Form::Zip)
            addVocabularies(Archive(source_->file), *contents_);
        else if (source_->file->path().filename() == configEntry)
            addVocabularies(source_->file->path(), *contents_);
        for (const std::string& complaint : assignWeights(source_->network, *contents_)) {
            if (!chosen.empty())
                throw Diagnostic(complaint, "Choose the weights that were saved from this model.").inFile(utf8(chosen));
            note(Finding::Rank::Error, complaint);
        }
    }

    void note(Finding::Rank rank, const std::string& message)
    {
        model_.findings.push_back({rank, "missing-weights", NodeId::None, message});
    }

    Progress progress_;
    std::shared_ptr<KerasFile> source_ = std::make_shared<KerasFile>();
    std::optional<Hdf5Contents> contents_;
    std::string version_;
    std::string backend_;
    Model model_;
};

} // namespace

Path weightsBeside(const Path& configuration)
{
    const std::string stem = utf8(configuration.stem());
    std::vector<std::string> names{stem + ".weights.h5", stem + ".h5", stem + "_weights.h5", stem + ".hdf5",
                                   stem + ".weights.json"};
    if (configuration.filename() == configEntry)
        names.emplace_back(weightsEntry);
    for (const std::string& name : names) {
        std::error_code ignored;
        const Path path = configuration.parent_path() / name;
        if (std::filesystem::is_regular_file(std::filesystem::symlink_status(path, ignored)))
            return path;
    }
    return {};
}

Format format()
{
    const auto recognises = [](const InputFile& file) {
        return isHdf5(file) || isKerasArchive(file) || isConfiguration(file);
    };
    const auto read = [](const std::shared_ptr<const InputFile>& file, const ReadOptions& options,
                         const Progress& progress) { return KerasReader(file, progress).read(options); };
    const auto explainPart = [](const InputFile& file) -> std::optional<Diagnostic> {
        if (!isShardList(file))
            return std::nullopt;
        return Diagnostic("This is a list of the files that hold a model's weights, but no graph.",
                          "For Keras, open the model's .json, and name this file with --weights.");
    };
    return {
        .name = "keras",
        .title = "Keras",
        .extensions = {".keras", ".h5", ".hdf5"},
        .genericExtensions = {".json"},
        .recognises = recognises,
        .read = read,
        .explainPart = explainPart,
        .warmUp = hdf5::startWorkerEarly,
        .folder = {.mainFiles = {std::string(configEntry)},
                   .companions = {std::string(metadataEntry)},
                   .isWritable = true},
        .optionUses = {.weights = "a Keras configuration"},
        .framework = "Keras",
        .holdsCodeArguments = true,
        .hasKindsByExtension = true,
    };
}

} // namespace axiscope::keras_format
