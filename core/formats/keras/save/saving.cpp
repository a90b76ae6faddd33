#include "core/formats/keras/keras.h"
#include "core/formats/keras/read/configuration.h"
#include "core/formats/keras/read/source_file.h"
#include "core/formats/keras/read/weights.h"
#include "core/formats/keras/save/regrouping.h"
#include "core/support/file_set.h"
#include "core/support/partial_files.h"
#include "core/support/protected_files.h"
#include "core/support/text.h"
#include "core/targets/added_operators.h"
#include "core/targets/legal_source.h"

namespace axiscope::keras_format {
namespace {

void collectSettings(const Node& original, const Node& now, const KerasLayer& layer, LayerEdit& edit)
{
    const Attributes given = attributesOf(original.op);
    for (const auto& [name, value] : changedAttributes(original.op, now.op)) {
        if (findAttribute(given, name) != nullptr && findAttribute(layer.settings, name) == nullptr)
            throw Diagnostic(
                fmt::format("{} is an argument of the call, and only a layer's settings can be saved.", quote(name)),
                "Export the model instead of saving it.");
        edit.settings[name] = value;
    }
}

/// A node reads its layer's weights in their sequence.
void collectWeights(const Graph& original, const Node& node, const Graph& edited, const KerasLayer& layer,
                    LayerEdit& edit)
{
    const std::vector<SourceInput>& inputs = node.op.as<SourceOperator>()->inputs;
    size_t next = 0;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        const Tensor* old = original.constant(node.inputs[i]);
        const Tensor* now = edited.constant(edited.node(node.id).input(i));
        const bool isWeight =
            old != nullptr && next < layer.weights.size() && layer.weights[next].role == inputs.at(i).role;
        if (old != nullptr && now != nullptr && *now != *old) {
            if (!isWeight)
                throw Diagnostic("The constant is an argument of the call, and only a layer's weights can be saved.",
                                 "Export the model instead of saving it.");
            edit.weights[next] = *now;
        }
        next += isWeight ? 1 : 0;
    }
}

LayerEdit editOf(const KerasFile& file, const Node& node, const Graph& edited, const KerasLayer& layer)
{
    const Graph& original = file.source.graph;
    const Node& now = edited.node(node.id);
    LayerEdit edit{.newName = now.name == node.name ? "" : now.name};
    const std::vector<const Node*> parts = nodesInPlaceOf(node, original, edited);
    if (parts.size() > 1 || !now.op.is<SourceOperator>()) {
        const auto computed =
            std::ranges::find_if(node.inputs, [&](VariableId id) { return original.constant(id) == nullptr; });
        if (computed == node.inputs.end() || parts.front()->input(0) != *computed)
            throw Diagnostic("Keras can pass on only a layer's first input.", "Export the model instead of saving it.");
        edit.additions = additionsFor(parts, edited, file.generation);
    }
    if (now.op.is<SourceOperator>()) {
        if (!now.op.isIdenticalTo(node.op))
            collectSettings(node, now, layer, edit);
        collectWeights(original, node, edited, layer, edit);
    }
    return edit;
}

LayerEdits collectEdits(const KerasFile& file, const Graph& edited)
{
    LayerEdits edits;
    const Graph& original = file.source.graph;
    visitNodes(original, [&](const Node& node) {
        const auto layer = file.source.layers.find(node.id);
        if (layer == file.source.layers.end()) {
            if (!edited.node(node.id).op.isIdenticalTo(node.op))
                fail("It is part of a TimeDistributed, and no layer of its own.");
            return;
        }
        const LayerEdit edit = editOf(file, node, edited, *layer->second);
        if (edits.try_emplace(layer->second, edit).first->second != edit)
            throw Diagnostic(
                "The layer is called several times, and Keras keeps one set of settings for all its calls.",
                "Change each call alike, or export the model instead of saving it.");
    });
    const Network& network = file.network;
    for (size_t i = 0; i < network.inputCalls.size(); ++i) {
        const Variable& old = original.variable(original.body().inputs[i]);
        const Variable& now = edited.variable(old.id);
        edits[&network.layers[network.calls[network.inputCalls[i]].layer]] = {
            .newName = now.name == old.name ? "" : now.name,
            .shape = now.info.shape == old.info.shape ? std::nullopt : now.info.shape};
    }
    std::erase_if(edits, [](const auto& entry) { return entry.second == LayerEdit(); });
    return edits;
}

/// Finds the dataset for each replaced weight. `twin` is the same network, read from a file in which each dataset holds
/// only its own position in `paths`.
void placeWeights(const Network& network, const Network& twin, const std::vector<std::string>& paths,
                  const LayerEdits& edits, std::map<std::string, Tensor>& placed)
{
    for (size_t i = 0; i < network.layers.size(); ++i) {
        const KerasLayer& layer = network.layers[i];
        if (layer.inner)
            placeWeights(*layer.inner, *twin.layers[i].inner, paths, edits, placed);
        if (!edits.contains(&layer))
            continue;
        for (const auto& [position, values] : edits.at(&layer).weights) {
            if (position >= twin.layers[i].weights.size())
                throw Diagnostic(
                    fmt::format("The file holds no weights for {}, so none can be replaced.", quote(layer.name)),
                    "Open the model with its weights.");
            placed[paths.at(static_cast<size_t>(twin.layers[i].weights[position].values.integers().front()))] = values;
        }
    }
}

std::map<std::string, Tensor> newDatasets(const KerasFile& file, Hdf5Contents numbered, const LayerEdits& edits)
{
    std::vector<std::string> paths;
    for (auto& [path, values] : numbered.datasets) {
        values = Tensor::list({std::ssize(paths)});
        paths.push_back(path);
    }
    Network twin = readNetwork(parseJson(file.configuration));
    assignWeights(twin, numbered);
    std::map<std::string, Tensor> placed;
    placeWeights(file.network, twin, paths, edits, placed);
    return placed;
}

void requireFittingName(KerasFile::Form form, const Path& path)
{
    constexpr auto extensions = std::to_array<std::string_view>({".keras", ".h5", ".json"});
    const std::string_view own = extensions[static_cast<size_t>(form)];
    const std::string given = lowercase(utf8(path.extension()));
    if (given != own && std::ranges::count(extensions, given) > 0)
        throw Diagnostic(
            fmt::format("The model is saved in the form that it came in, {}, and Keras goes by a file's name.", own),
            fmt::format("Choose a name that ends in {}, or export the model with the target keras.", own));
}

/// Whether `path` is another name for a JSON configuration that has weights.
bool isCopy(const KerasFile& source, const Path& path)
{
    std::error_code ignored;
    return source.form == KerasFile::Form::Json && source.weights &&
           !std::filesystem::equivalent(path, source.file->path(), ignored);
}

bool hasSameWeights(const KerasFile& source, const Path& configuration)
{
    // Reading them must not protect them.
    const ProtectedFiles inspected;
    const Path beside = weightsBeside(configuration);
    return !beside.empty() && InputFile(beside).readAll() == source.weights->readAll();
}

/// Writes a JSON configuration. The weights are written beside it if they have changed, if an earlier save has left
/// changed ones there, or if a copy would otherwise open without them.
void writeApart(const KerasFile& source, const std::string& text, const std::optional<std::string>& newWeights,
                const Path& path, const Progress& progress)
{
    const std::scoped_lock lock(source.saving);
    FileSet files;
    if (newWeights || source.savedWithWeights.contains(path) ||
        (isCopy(source, path) && !hasSameWeights(source, path))) {
        // Of the two names, the reader prefers the longer.
        Path beside = Path(path).replace_extension(".weights.h5");
        if (path.filename() == configEntry)
            beside = path.parent_path() / weightsEntry;
        else if (!std::filesystem::exists(beside) && listingGroup(readHdf5(*source.weights, progress)))
            beside = Path(path).replace_extension(".h5");
        // Only the weights of the configuration that is being replaced may go with it.
        const bool isReplaceable = isCopy(source, path) ? std::filesystem::exists(path) && beside == weightsBeside(path)
                                                        : RewrittenFiles::includes(beside);
        if (std::filesystem::exists(beside) && !isReplaceable && !source.savedWithWeights.contains(path))
            refuseFileInTheWay(beside);
        files.add(beside, newWeights ? *newWeights : source.weights->readAll());
        source.savedWithWeights.insert(path);
    }
    files.add(behindLinks(path), text);
    files.commit();
}

void write(const KerasFile& source, const LayerEdits& edits, const Path& path, const Progress& progress)
{
    using Form = KerasFile::Form;
    const auto hasWeights = [](const auto& entry) { return !entry.second->weights.empty(); };
    const auto mayMoveWeights = [](const auto& entry) {
        return entry.second.additions || !entry.second.weights.empty();
    };
    if (!source.weights && std::ranges::any_of(source.source.layers, hasWeights) &&
        std::ranges::any_of(edits, mayMoveWeights))
        throw Diagnostic("The edits may move or change weights, and these lie in shards, which Axiscope doesn't write.",
                         "Export the model instead of saving it.");
    Json changed = parseJson(source.configuration);
    editConfiguration(changed, source.network, edits);
    const std::string text = spellJson(changed);
    const Hdf5Contents contents = source.weights ? readHdf5(*source.weights, progress) : Hdf5Contents();
    Hdf5Changes changes = regrouped(contents, source.network, readNetwork(changed), edits);
    std::ranges::copy(newDatasets(source, contents, edits), std::back_inserter(changes.datasets));
    if (source.form == Form::Hdf5)
        changes.texts.push_back({"", "model_config", text});
    const bool changesWeights = !changes.moves.empty() || !changes.texts.empty() || !changes.datasets.empty();
    const auto newWeights = [&] { return writeHdf5(source.weights->readAll(), changes, progress); };

    if (source.form == Form::Hdf5)
        return writeFile(path, newWeights());
    if (source.form == Form::Json)
        return writeApart(source, text, changesWeights ? std::optional(newWeights()) : std::nullopt, path, progress);
    const Archive archive(source.file);
    ArchiveWriter writer(path, ArchiveWriter::Kind::StoredZip);
    for (const ArchiveEntry& entry : archive.entries()) {
        progress.check();
        writer.add(entry.name,
                   entry.name == configEntry
                       ? text
                       : (entry.name == weightsEntry && changesWeights ? newWeights() : archive.read(entry.name)));
    }
    writer.commit();
}

} // namespace

std::vector<std::string> KerasFile::save(const Graph& edited, const Path& path, const Progress& progress) const
{
    requireFittingName(form, path);
    LegalSource legal = legalizeSource(edited, dialect());
    if (const LayerEdits edits = collectEdits(*this, legal.graph); !edits.empty())
        write(*this, edits, path, progress);
    else if (form == Form::Json)
        writeApart(*this, configuration, std::nullopt, path, progress);
    else
        writeFile(path, file->readAll());
    return legal.notices;
}

} // namespace axiscope::keras_format
