#include "core/formats/keras/save/config_edits.h"

#include "core/formats/keras/read/config_values.h"
#include "core/formats/keras/read/configuration.h"
#include "core/formats/keras/read/weight_slots.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"

namespace axiscope::keras_format {
namespace {

/// The value as JSON, with a boolean or pairs where the old value had them.
Json spelledLike(const Json& old, const AttributeValue& value)
{
    if (const auto* integer = std::get_if<int64_t>(&value); integer != nullptr && old.is_boolean())
        return *integer != 0;
    if (const auto* list = std::get_if<Dims>(&value);
        list != nullptr && old.is_array() && !old.empty() && unwrapped(old.front()).is_array() && list->size() % 2 == 0)
        return nestedLists(Tensor::list(*list).reshaped({std::ssize(*list) / 2, 2}));
    return std::visit(
        []<class T>(const T& held) {
            if constexpr (std::is_same_v<T, Tensor>)
                return nestedLists(held);
            else
                return Json(held);
        },
        value);
}

void setSetting(Json& entry, const std::string& name, const std::optional<AttributeValue>& value)
{
    Json* holder = &entry;
    for (const std::string& key : split(name, '/')) {
        const auto index = static_cast<size_t>(parseInteger(key).value_or(-1));
        if (holder->is_array() && index < holder->size())
            holder = &(*holder)[index];
        else if (member(*holder, "config").is_object())
            holder = &(*holder)["config"][key];
        else if (value)
            fail("The configuration has no place for the setting {}.", quote(name));
        else
            return; // It went with the activation that held it.
    }
    *holder = value ? spelledLike(unwrapped(*holder), *value) : Json();
}

/// Visits each [layer, call, output], which in Keras 2 may go on with the call's other arguments.
void forEachReference(Json& value, const std::function<void(Json&)>& visit)
{
    if (value.is_array() && value.size() >= 3 && value[0].is_string() && value[1].is_number_integer() && value[1] >= 0)
        visit(value);
    for (auto item = value.begin(); value.is_structured() && item != value.end(); ++item)
        forEachReference(*item, visit);
}

/// For all references in a functional model's own layers and ends.
void forEachReferenceIn(Json& config, const std::function<void(Json&)>& visit)
{
    for (Json& entry : config["layers"]) {
        if (entry.contains("inbound_nodes"))
            forEachReference(entry["inbound_nodes"], visit);
    }
    forEachReference(config["input_layers"], visit);
    forEachReference(config["output_layers"], visit);
}

void repoint(Json& reference, const Json& to)
{
    std::copy_n(to.begin(), 3, reference.begin());
}

Json& firstReferenceIn(Json& call)
{
    Json* first = nullptr;
    forEachReference(call, [&](Json& reference) { first = first == nullptr ? &reference : first; });
    if (first == nullptr)
        fail("The layer reads no other layer.");
    return *first;
}

/// Makes the edits in a model's JSON configuration.
class ConfigEditor {
public:
    ConfigEditor(Json& configuration, const LayerEdits& edits)
        : configuration_(configuration), edits_(edits), generation_(generationOf(configuration))
    {
        for (const auto& entry : edits)
            names_.claim(entry.second.newName);
    }

    void reserveNames(const Network& network)
    {
        for (const KerasLayer& layer : network.layers) {
            names_.claim(layer.name);
            if (layer.inner)
                reserveNames(*layer.inner);
        }
    }

    /// From the last layer to the first, so that an addition moves no entry that is still to be found.
    void edit(const Network& network, const std::string& place)
    {
        Json& model = configuration_[Json::json_pointer(place)];
        bool isRewired = false;
        std::map<std::string, std::string> newNames;
        for (auto layer = network.layers.rbegin(); layer != network.layers.rend(); ++layer) {
            if (layer->inner)
                edit(*layer->inner, layer->place);
            // Keras would work out the -1 in a target shape from the input's shape as it was.
            if (layer->type == "Reshape" &&
                std::ranges::count(attributeOr(layer->settings, "target_shape", Dims()), -1) > 0)
                configuration_[Json::json_pointer(layer->place)].erase("build_config");
            const auto found = edits_.find(&*layer);
            if (found == edits_.end())
                continue;
            const LayerEdit& edit = found->second;
            if (edit.shape)
                setInputShape(model, *layer, *edit.shape);
            if (layer->place.empty() && !edit.newName.empty())
                fail("The file has no layer for the input {}, so it can't be renamed.", quote(layer->name));
            if (!edit.newName.empty())
                newNames[layer->name] = edit.newName;
            for (const auto& [name, value] : edit.settings)
                setSetting(configuration_[Json::json_pointer(layer->place)], name, value);
            if (edit.additions)
                replace(*layer, *edit.additions, network.isSequential);
            isRewired = isRewired || edit.additions;
        }
        if (!newNames.empty())
            rename(model, newNames, network.isSequential);
        if (isRewired && !network.isSequential)
            sortLayers(model);
    }

private:
    static Json& entriesOf(Json& model)
    {
        return model["config"].is_array() ? model["config"] : model["config"]["layers"];
    }

    static void sortLayers(Json& model)
    {
        Json& entries = entriesOf(model);
        Json sorted = Json::array();
        for (const size_t index : kerasOrder(readNetwork(model)).layers) {
            if (index < entries.size())
                sorted.push_back(std::exchange(entries[index], Json()));
        }
        std::copy_if(entries.begin(), entries.end(), std::back_inserter(sorted), std::not_fn(&Json::is_null));
        entries = std::move(sorted);
    }

    static void rename(Json& model, const std::map<std::string, std::string>& newNames, bool isSequential)
    {
        if (model["class_name"] == "TimeDistributed") {
            model["config"]["layer"]["config"]["name"] = newNames.begin()->second;
            return;
        }
        const auto respell = [&](Json& name) {
            if (name.is_string() && newNames.contains(name))
                name = newNames.at(name);
        };
        for (Json& entry : entriesOf(model)) {
            respell(entry["config"]["name"]);
            if (entry.contains("name"))
                respell(entry["name"]);
        }
        if (!isSequential)
            forEachReferenceIn(model["config"], [&](Json& reference) { respell(reference[0]); });
    }

    /// A Sequential model may state its input's shape in several places.
    void setInputShape(Json& model, const KerasLayer& input, const Shape& shape)
    {
        const Json extents = jsonOf(shape);
        bool isStated = false;
        const auto restate = [&](Json& holder, const char* key) {
            if (!member(holder, key).is_null())
                holder[key] = extents;
            isStated = isStated || !member(holder, key).is_null();
        };
        const bool isSequential = !member(model, "config").contains("output_layers");
        Json& entry = input.place.empty() ? entriesOf(model).front() : configuration_[Json::json_pointer(input.place)];
        restate(entry["config"], "batch_shape");
        restate(entry["config"], "batch_input_shape");
        if (isSequential && !input.place.empty() && entriesOf(model).size() > 1)
            restate(entriesOf(model)[1]["config"], "batch_input_shape");
        restate(model["config"], "build_input_shape");
        if (isSequential && member(model, "build_config").is_object())
            restate(model["build_config"], "input_shape");
        if (!isStated)
            entry["config"]["batch_input_shape"] = extents;
    }

    /// An entry in the style of `model`'s.
    Json entryLike(const Json& model, const std::string& module, const std::string& className, Json config) const
    {
        Json entry{{"class_name", className}, {"config", std::move(config)}};
        // Keras 3 finds an operation only by its module, even in an .h5 file.
        if (model.contains("module") || (generation_ == 3 && module != "keras.layers")) {
            entry["module"] = module;
            entry["registered_name"] = module == "keras.layers" ? Json() : Json(className);
        }
        return entry;
    }

    static void connect(Json& entry, Json calls)
    {
        entry["name"] = textOf(entry["config"], "name");
        entry["inbound_nodes"] = std::move(calls);
    }

    static Json typeOf(const Json& edited)
    {
        const Json& policy = member(member(edited, "config"), "dtype");
        const Json& name = policy.is_object() ? member(member(policy, "config"), "name") : policy;
        return name.is_string() ? name : Json("float32");
    }

    Json entryFor(const Addition& addition, const Json& edited, const std::string& name) const
    {
        Json config{{"name", name}};
        if (addition.kind == Addition::Kind::Layer || generation_ == 2)
            config.update({{"trainable", true}, {"dtype", typeOf(edited)}});
        config.update(addition.config);
        const char* operations = generation_ == 3 ? "keras.src.ops.numpy" : "tf_keras.src.layers.core.tf_op_layer";
        return entryLike(edited, addition.kind == Addition::Kind::Layer ? "keras.layers" : operations,
                         addition.className, std::move(config));
    }

    Json callOf(const Addition& addition, const std::vector<Json>& references) const
    {
        Json tensors = Json::array();
        for (Json reference : references) {
            if (generation_ == 2)
                reference.push_back(addition.keywords);
            const Json config{
                {"shape", std::vector<Json>(addition.rank)}, {"dtype", "float32"}, {"keras_history", reference}};
            tensors.push_back(generation_ == 2 ? reference
                                               : Json{{"class_name", "__keras_tensor__"}, {"config", config}});
        }
        if (generation_ == 2)
            return addition.kind == Addition::Kind::Operation ? tensors.front() : tensors;
        Json arguments = Json::array({tensors.size() == 1 ? tensors.front() : tensors});
        if (!addition.argument.is_null())
            arguments.push_back(addition.argument);
        return {{"args", arguments}, {"kwargs", addition.keywords}};
    }

    std::string nameFor(const Addition& addition, const Json& edited)
    {
        return names_.claim(textOf(member(edited, "config"), "name") + "_" + snakeCase(addition.className));
    }

    /// The entries of a functional model for some of the additions. `sources` is what each call of the layer reads. If
    /// the layer is gone, the last entry takes its name.
    Json connected(std::span<const Addition> additions, int64_t first, const Json& edited,
                   const std::vector<Json>& sources, bool takesName)
    {
        Json entries = Json::array();
        for (const Addition& addition : additions) {
            const bool isOwn = addition.kind == Addition::Kind::Own;
            const bool inherits = takesName && &addition == &additions.back();
            Json entry =
                isOwn ? edited
                      : entryFor(addition, edited, inherits ? textOf(edited, "name") : nameFor(addition, edited));
            Json calls = isOwn ? edited["inbound_nodes"] : Json(std::vector<Json>(sources.size()));
            for (size_t call = 0; call < sources.size(); ++call) {
                std::vector<Json> references;
                for (const int64_t input : addition.inputs)
                    references.push_back(
                        input < first ? sources[call]
                                      : Json::array({entries[static_cast<size_t>(input - first)]["name"], call, 0}));
                if (isOwn)
                    repoint(firstReferenceIn(calls[call]), references.front());
                else
                    calls[call] = callOf(addition, references);
            }
            connect(entry, std::move(calls));
            entries.push_back(std::move(entry));
        }
        return entries;
    }

    /// A Sequential model takes only a row of layers, and so anything else only inside a model of its own.
    void appendInSequence(std::span<const Addition> additions, int64_t first, const Json& edited, Json& entries)
    {
        bool isRow = true;
        for (size_t i = 0; i < additions.size(); ++i)
            isRow = isRow && additions[i].kind == Addition::Kind::Layer &&
                    additions[i].inputs == Dims{first + static_cast<int64_t>(i) - 1};
        if (isRow) {
            for (const Addition& addition : additions)
                entries.push_back(entryFor(addition, edited, nameFor(addition, edited)));
            return;
        }
        const std::string name = names_.claim(textOf(member(edited, "config"), "name") + "_block");
        const std::string inputName = names_.claim(name + "_input");
        const auto type = computeTypeOf(typeOf(edited).get<std::string>());
        Json input = entryLike(
            edited, "keras.layers", "InputLayer",
            {{generation_ == 3 ? "batch_shape" : "batch_input_shape", std::vector<Json>(additions.front().rank)},
             {"dtype", nameOf(type && isFloat(*type) ? *type : ElementType::Float32)},
             {"name", inputName}});
        connect(input, Json::array());
        const Json source = Json::array({inputName, 0, 0});
        Json layers = connected(additions, first, edited, std::vector<Json>(1, source), false);
        layers.insert(layers.begin(), input);
        entries.push_back(entryLike(
            edited, generation_ == 3 ? "keras.src.models.functional" : "tf_keras.src.engine.functional", "Functional",
            {{"name", name},
             {"trainable", true},
             {"layers", layers},
             {"input_layers", source},
             {"output_layers", Json::array({layers.back()["name"], 0, 0})}}));
    }

    Json inSequence(const Additions& additions, const Json& edited, bool isFirst)
    {
        Json entries = Json::array();
        // The first layer of an old Sequential model states the input's shape.
        const Json& config = member(edited, "config");
        if (const Json& shape = member(config, "batch_input_shape"); isFirst && !shape.is_null())
            entries.push_back(entryLike(
                edited, "keras.layers", "InputLayer",
                {{"batch_input_shape", shape}, {"dtype", "float32"}, {"name", textOf(config, "name") + "_input"}}));
        const auto own = std::ranges::find(additions, Addition::Kind::Own, &Addition::kind);
        appendInSequence({additions.begin(), own}, 0, edited, entries);
        if (own != additions.end()) {
            entries.push_back(edited);
            appendInSequence({own + 1, additions.end()}, own + 1 - additions.begin(), edited, entries);
        }
        return entries;
    }

    /// The layer's own entry must have left `config`, since what stands in its place reads it.
    Json inFunctional(Additions additions, Json edited, Json& config)
    {
        const std::string name = textOf(edited, "name");
        std::vector<Json> sources;
        for (Json& call : edited["inbound_nodes"])
            repoint(sources.emplace_back(Json::array({0, 0, 0})), firstReferenceIn(call));
        bool isOutput = false;
        forEachReference(config["output_layers"],
                         [&](Json& reference) { isOutput = isOutput || reference[0] == name; });
        if (additions.empty() && sources.size() == 1 && !isOutput) {
            forEachReferenceIn(
                config, [&](Json& reference) { reference[0] == name ? repoint(reference, sources.front()) : void(); });
            return Json::array();
        }
        if (additions.empty())
            additions.push_back(passingOn());
        const bool isGone = std::ranges::count(additions, Addition::Kind::Own, &Addition::kind) == 0;
        if (isGone || additions.back().kind == Addition::Kind::Own)
            return connected(additions, 0, edited, sources, isGone);
        // The calls keep their numbers. A shared layer may read its own result.
        const std::string mark = names_.claim(name + "_result");
        const auto redirect = [](const std::string& from, const std::string& to) {
            return [from, to](Json& reference) { reference[0] = reference[0] == from ? Json(to) : reference[0]; };
        };
        std::ranges::for_each(sources, redirect(name, mark));
        Json entries = connected(additions, 0, edited, sources, false);
        const std::string last = textOf(entries.back(), "name");
        forEachReference(entries, redirect(mark, last));
        forEachReferenceIn(config, redirect(name, last));
        return entries;
    }

    static Addition passingOn()
    {
        return {.kind = Addition::Kind::Layer,
                .className = "Activation",
                .config = {{"activation", "linear"}},
                .inputs = {Addition::layersInput}};
    }

    void replace(const KerasLayer& layer, const Additions& additions, bool isSequential)
    {
        const Json::json_pointer place(layer.place);
        Json& entries = configuration_[place.parent_pointer()];
        if (!entries.is_array())
            throw Diagnostic(
                fmt::format("The edit of {} adds or removes layers, for which a TimeDistributed has no room.",
                            quote(layer.name)),
                "Keep to the layer's own settings, or export the model instead of saving it.");
        const std::ptrdiff_t position = std::stol(place.back());
        Json edited = configuration_[place];
        edited.erase("build_config");
        entries.erase(entries.begin() + position);
        const auto isLayer = [](const Json& entry) { return textOf(entry, "class_name") != "InputLayer"; };
        const bool mustStay = additions.empty() && std::none_of(entries.begin(), entries.end(), isLayer);
        const Json added =
            isSequential ? inSequence(mustStay ? Additions{passingOn()} : additions, edited, position == 0)
                         : inFunctional(additions, edited, configuration_[place.parent_pointer().parent_pointer()]);
        entries.insert(entries.begin() + position, added.begin(), added.end());
    }

    Json& configuration_;
    const LayerEdits& edits_;
    int64_t generation_;
    UniqueNames names_;
};

} // namespace

void editConfiguration(Json& configuration, const Network& network, const LayerEdits& edits)
{
    ConfigEditor editor(configuration, edits);
    editor.reserveNames(network);
    editor.edit(network, "");
}

} // namespace axiscope::keras_format
