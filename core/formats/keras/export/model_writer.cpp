#include "core/formats/keras/export/model_writer.h"

#include "core/formats/keras/keras.h"
#include "core/formats/keras/read/config_values.h"
#include "core/formats/keras/read/configuration.h"
#include "core/formats/keras/read/source_file.h"
#include "core/formats/keras/read/weights.h"
#include "core/lowering/lowering.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"

namespace axiscope::keras_format {
namespace {

/// The release of Keras whose files these resemble.
constexpr std::string_view writtenVersion = "3.15.1";
/// Python allows 1,000 nested calls, and the caller needs some of them.
constexpr size_t longestLoadedChain = 900;

/// Keeps the characters that TensorFlow allows in the name of a scope, except the slash, which Keras forbids.
std::string validName(std::string name)
{
    const auto isPlain = [](unsigned char c) { return c < 0x80 && std::isalnum(c) != 0; };
    std::ranges::replace_if(name, [&](char c) { return !isPlain(c) && c != '.' && c != '-'; }, '_');
    const auto first = std::ranges::find_if(name, isPlain);
    return first == name.end() ? "layer" : std::string(first, name.end());
}

Json entryOf(const ModelWriter::Entry& entry, const std::string& name)
{
    const size_t dot = entry.type.find('.');
    const std::string className = entry.type.substr(dot + 1);
    const bool isLayer = dot == std::string::npos;
    Json config{{"name", name}};
    if (entry.config.is_object())
        config.update(entry.config);
    Json calls = Json::array();
    if (!entry.arguments.is_null())
        calls.push_back(
            {{"args", entry.arguments}, {"kwargs", entry.keywords.is_null() ? Json::object() : entry.keywords}});
    return {{"module", isLayer ? "keras.layers" : "keras.src.ops." + entry.type.substr(0, dot)},
            {"class_name", className},
            {"config", std::move(config)},
            {"registered_name", isLayer ? Json() : Json(className)},
            {"name", name},
            {"inbound_nodes", std::move(calls)}};
}

Json modelOf(Json layers, const std::vector<size_t>& inputs, const std::vector<size_t>& outputs,
             const std::vector<std::string>& names)
{
    const auto ends = [&](const std::vector<size_t>& indices) {
        Json references = Json::array();
        for (const size_t index : indices)
            references.push_back(Json::array({names[index], 0, 0}));
        return indices.size() == 1 ? Json(references.front()) : references;
    };
    return {{"module", "keras.src.models.functional"},
            {"class_name", "Functional"},
            {"config",
             {{"name", "model"},
              {"trainable", true},
              {"layers", std::move(layers)},
              {"input_layers", ends(inputs)},
              {"output_layers", ends(outputs)}}},
            {"registered_name", "Functional"}};
}

/// Each layer's results, as Axiscope reads them. A layer that doesn't fit its inputs would be a fault in the writing.
std::vector<TensorInfos> inferResults(const Network& network, const Progress& progress)
{
    const SourceGraph source = buildGraph(network, KerasVersion(), progress);
    const Graph graph = lowerGraph(source.graph, {dialect()}, progress).source;
    std::vector<TensorInfos> results(network.layers.size());
    for (size_t i = 0; i < network.inputCalls.size(); ++i)
        results[network.calls[network.inputCalls[i]].layer] = {graph.info(graph.body().inputs[i])};
    for (const auto& [id, layer] : source.layers) {
        const Node& node = graph.node(id);
        if (node.problem && node.problem->kind == Problem::Kind::Invalid)
            fail("A {} that would be written doesn't fit its inputs. {}", layer->type, node.problem->cause);
        for (const VariableId output : node.outputs)
            results[static_cast<size_t>(layer - network.layers.data())].push_back(graph.info(output));
    }
    return results;
}

size_t longestChain(const Network& network)
{
    std::vector<size_t> lengths(network.calls.size(), 1);
    for (const size_t call : kerasOrder(network).calls) {
        for (const Argument& argument : network.calls[call].tensors)
            lengths[call] = std::max(lengths[call], argument.source ? lengths[argument.source->call] + 1 : 1);
    }
    return std::ranges::max(lengths);
}

/// Gives each tensor among the arguments its layer's final name, its shape and its type.
void completeTensors(Json& arguments, const std::vector<std::string>& names, const std::vector<TensorInfos>& results)
{
    if (!arguments.contains("keras_history")) {
        for (auto item = arguments.begin(); arguments.is_structured() && item != arguments.end(); ++item)
            completeTensors(*item, names, results);
        return;
    }
    Json& history = arguments["keras_history"];
    const size_t layer = std::stoul(history[0].get<std::string>());
    const TensorInfo& info = results[layer][history[2].get<size_t>()];
    history[0] = names[layer];
    arguments["shape"] = jsonOf(info.shape.value_or(Shape()));
    arguments["dtype"] = nameOf(info.type == ElementType::Unknown ? ElementType::Float32 : info.type);
}

} // namespace

void to_json(Json& json, const KerasTensor& tensor) // NOLINT(readability-identifier-naming)
{
    // Until the file is written, a layer's name is its index.
    const Json history = Json::array({std::to_string(tensor.layer), 0, tensor.output});
    json = {{"class_name", "__keras_tensor__"},
            {"config", {{"shape", nullptr}, {"dtype", nullptr}, {"keras_history", history}}}};
}

Json constantArgument(const Tensor& tensor)
{
    return {{"class_name", "__numpy__"},
            {"config", {{"value", nestedLists(tensor)}, {"dtype", nameOf(tensor.type())}}}};
}

size_t ModelWriter::add(Entry entry)
{
    entries_.push_back(std::move(entry));
    return entries_.size() - 1;
}

std::vector<std::string> ModelWriter::write(const std::vector<size_t>& inputs, const std::vector<size_t>& outputs,
                                            const Path& path, const Progress& progress) const
{
    std::vector<std::string> names;
    Json numbered = Json::array();
    for (const Entry& entry : entries_)
        numbered.push_back(entryOf(entry, names.emplace_back(std::to_string(names.size()))));
    const Network network = readNetwork(modelOf(std::move(numbered), inputs, outputs, names));
    const std::vector<size_t> order = kerasOrder(network).layers;
    const std::vector<TensorInfos> results = inferResults(network, progress);

    std::vector<std::string> notices;
    if (const size_t length = longestChain(network); length > longestLoadedChain)
        notices.push_back(fmt::format("The model has a chain of {} layers, which Keras walks by recursion. Call "
                                      "sys.setrecursionlimit({}) before loading it.",
                                      withThousands(static_cast<int64_t>(length)), length + 1000));
    UniqueNames taken;
    names.assign(names.size(), "");
    for (const auto& [role, indices] : {std::pair("input", &inputs), {"output", &outputs}, {"", &order}}) {
        for (const size_t index : *indices) {
            const std::string& wanted = entries_[index].name;
            if (indices == &inputs && std::ranges::count(order, index) == 0)
                fail("No output depends on the input {}, and Keras loads no such model.", quote(wanted));
            if (!names[index].empty())
                continue;
            names[index] = taken.claim(validName(wanted));
            if (indices != &order && names[index] != wanted)
                notices.push_back(
                    fmt::format("The {} {} is written as {}, since Keras needs distinct names of letters, "
                                "digits, dots, dashes and underscores.",
                                role, quote(wanted), quote(names[index])));
        }
    }

    Json layers = Json::array();
    for (const size_t index : order) {
        layers.push_back(entryOf(entries_[index], names[index]));
        completeTensors(layers.back()["inbound_nodes"], names, results);
    }
    Hdf5Changes weights{.texts = {{"vars", "name", "model"}}};
    for (const auto& [index, name] : groupNames(network, order)) {
        const Entry& entry = entries_[index];
        const std::string group = "layers/" + name + (entry.config.contains("return_state") ? "/cell/vars" : "/vars");
        weights.texts.push_back({"layers/" + name + "/vars", "name", names[index]});
        for (size_t i = 0; i < entry.weights.size(); ++i) {
            const Tensor& values = entry.weights[i];
            weights.datasets.emplace_back(fmt::format("{}/{}", group, i),
                                          values.type() == ElementType::BFloat16 ? values.as<float>() : values);
        }
    }
    ArchiveWriter archive(path, ArchiveWriter::Kind::StoredZip);
    archive.add(std::string(metadataEntry), spellJson({{"keras_version", writtenVersion}}));
    archive.add(std::string(configEntry), spellJson(modelOf(std::move(layers), inputs, outputs, names)));
    archive.add(std::string(weightsEntry), writeHdf5({}, weights, progress));
    archive.commit();
    return notices;
}

} // namespace axiscope::keras_format
