#include "core/formats/keras/read/configuration.h"

#include "core/formats/keras/keras.h"
#include "core/formats/keras/read/config_values.h"
#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <unordered_map>

namespace axiscope::keras_format {
namespace {

constexpr int64_t mostOutputs = 65'536;
constexpr std::string_view constantMark = "_CONSTANT_VALUE";

[[noreturn]] void damaged(const std::string& cause)
{
    throw Diagnostic(cause, "Save the model again.");
}

bool isModel(const Json& entry)
{
    const Json& config = member(entry, "config");
    if (textOf(entry, "class_name") == "Sequential")
        return config.is_array() || member(config, "layers").is_array();
    return member(config, "layers").is_array() && config.contains("output_layers");
}

bool isKerasTensor(const Json& value)
{
    return value.is_object() && textOf(value, "class_name") == "__keras_tensor__";
}

bool holdsTensor(const Json& value)
{
    return isKerasTensor(value) || isReference(value) ||
           (value.is_structured() && std::any_of(value.begin(), value.end(), holdsTensor));
}

bool isListOfNone(const Json& value)
{
    return value.is_array() && !value.empty() && std::all_of(value.begin(), value.end(), std::mem_fn(&Json::is_null));
}

/// Visits a list's items, or a dictionary's by sorted key, which is how Keras flattens them.
void forEachItem(const Json& items, const std::function<void(const std::string& key, const Json&)>& visit)
{
    std::vector<std::pair<std::string, const Json*>> listed;
    for (auto item = items.begin(); items.is_structured() && item != items.end(); ++item)
        listed.emplace_back(items.is_object() ? item.key() : "", &*item);
    std::ranges::stable_sort(listed, {}, &std::pair<std::string, const Json*>::first);
    for (const auto& [key, item] : listed)
        visit(key, *item);
}

/// A result as the file names it.
struct ResultReference {
    size_t layer = 0;
    int64_t call = 0;
    size_t output = 0;
};

/// Reads one model of the configuration. Each nested model gets a reader of its own.
class NetworkReader {
public:
    explicit NetworkReader(int64_t generation) : generation_(generation) {}

    Network readModel(const Json& entry, const std::string& place) &&
    {
        const Json& config = member(entry, "config");
        network_.name = textOf(config, "name");
        network_.isSequential = !config.contains("output_layers");
        const Json& entries = config.is_array() ? config : member(config, "layers");
        for (size_t i = 0; i < entries.size(); ++i)
            addLayer(entries[i], fmt::format("{}/config{}/{}", place, config.is_array() ? "" : "/layers", i));
        if (network_.isSequential) {
            const Json& built = member(member(entry, "build_config"), "input_shape");
            chain(config.contains("build_input_shape") ? member(config, "build_input_shape") : built);
        } else {
            connect(config);
        }
        return std::move(network_);
    }

private:
    void addLayer(const Json& entry, const std::string& place)
    {
        const Json& config = member(entry, "config");
        KerasLayer layer{entry.contains("name") ? textOf(entry, "name") : textOf(config, "name"),
                         textOf(entry, "class_name")};
        if (layer.className.empty())
            damaged("A layer in the configuration has no class.");
        layer.type = layer.className;
        layer.place = place;
        layer.isTrainable = member(config, "trainable") != false;
        if (isModel(entry)) {
            layer.inner = std::make_shared<Network>(NetworkReader(generation_).readModel(entry, place));
        } else if (layer.type == "TimeDistributed" && isBuiltIn(entry)) {
            NetworkReader wrapped(generation_);
            wrapped.addLayer(member(config, "layer"), place + "/config/layer");
            wrapped.chain({});
            layer.inner = std::make_shared<Network>(std::move(wrapped.network_));
        } else {
            layer.isCustom = !isBuiltIn(entry);
            addSettings(config, "", layer.settings);
            classifyOperation(entry, layer);
        }
        layerNamed_.try_emplace(layer.name, network_.layers.size());
        network_.layers.push_back(std::move(layer));
    }

    void classifyOperation(const Json& entry, KerasLayer& layer) const
    {
        const Json& config = member(entry, "config");
        const std::string module = textOf(entry, "module");
        // An .h5 file names no modules, but a layer that shares an operation's name says whether it is trainable.
        const bool isBare = generation_ == 3 && entry.contains("inbound_nodes") && !config.contains("trainable");
        if (module.empty() ? isBare && isKnownType("ops." + layer.className)
                           : !layer.isCustom && module.find(".ops") != std::string::npos)
            layer.type = "ops." + layer.className;
        if (layer.type == "TFOpLambda" || layer.type == "SlicingOpLambda") {
            layer.type = "tf." + textOf(config, "function");
            layer.settings.clear(); // Its "dtype" would be mistaken for the function's argument.
        }
    }

    /// Connects the layers of a Sequential model, and adds its input layer if the file has none.
    void chain(const Json& builtShape)
    {
        std::vector<KerasLayer>& layers = network_.layers;
        if (layers.empty())
            damaged(fmt::format("The model {} has no layers.", quote(network_.name)));
        if (!layers.front().isInput()) {
            KerasLayer input{layers.front().name + "_input", "InputLayer", "InputLayer"};
            addSettings({{"batch_shape", builtShape}}, "", input.settings);
            for (const char* name : {"batch_input_shape", "dtype"}) {
                if (const AttributeValue* value = findAttribute(layers.front().settings, name))
                    input.settings.push_back({name, *value});
            }
            layers.insert(layers.begin(), std::move(input));
        }
        network_.calls.resize(layers.size());
        for (size_t i = 1; i < layers.size(); ++i)
            network_.calls[i] = {i, {{"inputs", 0, Result{i - 1, 0}}}};
        network_.inputCalls = {0};
        network_.outputs = {{layers.back().name, {layers.size() - 1, 0}}};
    }

    /// Reads the calls, the inputs and the outputs of a functional model.
    void connect(const Json& config)
    {
        const Json& entries = member(config, "layers");
        for (size_t layer = 0; layer < entries.size(); ++layer) {
            firstCalls_.push_back(network_.calls.size());
            if (network_.layers[layer].isInput()) {
                network_.calls.push_back({layer});
                continue;
            }
            for (const Json& call : member(entries[layer], "inbound_nodes"))
                readCall(layer, call);
            declareFromBuild(entries[layer]);
        }
        std::vector<std::pair<std::string, ResultReference>> inputs;
        std::vector<std::pair<std::string, ResultReference>> outputs;
        collectEnds(member(config, "input_layers"), "", inputs);
        collectEnds(member(config, "output_layers"), "", outputs);
        if (outputs.empty())
            damaged(fmt::format("The model {} has no outputs.", quote(network_.name)));
        for (size_t lacking = entries.size(); lacking < network_.layers.size(); ++lacking) {
            firstCalls_.push_back(network_.calls.size());
            network_.calls.push_back({lacking});
        }
        firstCalls_.push_back(network_.calls.size());
        countFromZero(outputs);
        for (LayerCall& call : network_.calls) {
            for (Argument& argument : call.tensors) {
                if (argument.source)
                    argument.source = resolve(references_[argument.source->call]);
            }
        }
        for (const auto& [name, input] : inputs) {
            const size_t call = resolve(input).call;
            if (input.layer >= entries.size() || !network_.layers[input.layer].isInput() ||
                std::ranges::count(network_.inputCalls, call) > 0)
                damaged(fmt::format("The input {} is no input layer, or is listed twice.", quote(name)));
            network_.inputCalls.push_back(call);
            network_.inputKeys.push_back(name);
        }
        for (const auto& [name, output] : outputs)
            network_.outputs.push_back({name, resolve(output)});
    }

    /// Keras 2 notes a tensor's shape only where it builds the layer that reads it.
    void declareFromBuild(const Json& entry)
    {
        if (member(entry, "inbound_nodes").size() != 1 || network_.calls.back().tensors.size() != 1)
            return;
        Argument& only = network_.calls.back().tensors.front();
        if (only.source && !only.info.shape)
            only.info.shape = shapeOf(member(member(entry, "build_config"), "input_shape"));
    }

    /// A nested model may count the call on its own inputs as its first. Keras 2 does so in all references, and
    /// Keras 3 in those to a functional model among the outputs.
    void countFromZero(std::vector<std::pair<std::string, ResultReference>>& outputs)
    {
        std::map<size_t, std::vector<ResultReference*>> inbound;
        std::map<size_t, std::vector<ResultReference*>> outbound;
        for (ResultReference& reference : references_)
            inbound[reference.layer].push_back(&reference);
        for (auto& output : outputs)
            outbound[output.second.layer].push_back(&output.second);
        const auto hasZero = [](const std::vector<ResultReference*>& group) {
            return std::ranges::count(group, 0, &ResultReference::call) > 0;
        };
        const auto lower = [](const std::vector<ResultReference*>& group) {
            for (ResultReference* reference : group)
                --reference->call;
        };
        for (size_t layer = 0; layer < network_.layers.size(); ++layer) {
            if (!network_.layers[layer].inner)
                continue;
            const bool apart = generation_ == 3 && !network_.layers[layer].inner->isSequential;
            if (apart && !hasZero(outbound[layer]))
                lower(outbound[layer]);
            if (hasZero(inbound[layer]) || hasZero(outbound[layer]))
                continue;
            lower(inbound[layer]);
            if (!apart)
                lower(outbound[layer]);
        }
    }

    Result resolve(const ResultReference& reference) const
    {
        const size_t first = firstCalls_[reference.layer];
        if (reference.call < 0 || static_cast<size_t>(reference.call) >= firstCalls_[reference.layer + 1] - first)
            damaged(fmt::format("The configuration refers to a call of {} that it doesn't list.",
                                quote(network_.layers[reference.layer].name)));
        return {first + static_cast<size_t>(reference.call), reference.output};
    }

    ResultReference referenceOf(const Json& value)
    {
        if (!isReference(value) || value[2] < 0 || value[2] >= mostOutputs)
            damaged("The configuration has a malformed reference to a layer.");
        const auto [found, isLacking] = layerNamed_.try_emplace(value[0].get<std::string>(), network_.layers.size());
        if (isLacking)
            network_.layers.push_back({found->first, "InputLayer", "InputLayer"});
        return {found->second, value[1].get<int64_t>(), value[2].get<size_t>()};
    }

    /// Lists a model's inputs or outputs, each with its key in a dictionary or else its layer's name.
    void collectEnds(const Json& wrapped, const std::string& name,
                     std::vector<std::pair<std::string, ResultReference>>& ends)
    {
        const Json& value = unwrapped(wrapped);
        if (isReference(value))
            ends.emplace_back(name.empty() ? value[0].get<std::string>() : name, referenceOf(value));
        else
            forEachItem(value, [&](const std::string& key, const Json& item) { collectEnds(item, key, ends); });
    }

    void readCall(size_t layer, const Json& entry)
    {
        network_.calls.push_back({layer});
        const Json* keywords = &member(entry, "kwargs");
        if (entry.contains("args") && entry.contains("kwargs")) {
            size_t position = 0;
            for (const Json& argument : unwrapped(member(entry, "args")))
                addArgument(fmt::format("arg{}", position++), argument);
        } else {
            // Each tensor of Keras 2's first argument is [layer, call, output, the other arguments].
            const std::function<void(const std::string&, const Json&)> visit = [&](const std::string& key,
                                                                                   const Json& item) {
                if (!item.is_array() || item.size() < 3 || !item[0].is_string())
                    return forEachItem(item, visit);
                keywords = item.size() > 3 ? &item[3] : keywords;
                if (&item == &entry && item[0] == constantMark)
                    addArgument("arg0", item[2]);
                else
                    addTensors("arg0", item[0] == constantMark ? item[2] : Json{item[0], item[1], item[2]}, key);
            };
            visit("", entry);
        }
        forEachItem(*keywords, [&](const std::string& key, const Json& value) { addArgument(key, value); });
        positions_.clear();
        const KerasLayer& called = network_.layers[layer];
        LayerCall& call = network_.calls.back();
        if (called.isOperation() || called.type.starts_with("tf."))
            return;
        // To a layer, a list of None is no subscript, but masks or states that are left out.
        std::erase_if(call.literals, [&](const Attribute& literal) {
            return isListOfNone(unwrapped(member(*keywords, literal.name)));
        });
        call.listsMasks = unwrapped(member(*keywords, "mask")).is_array();
        nameArguments(called, call.tensors);
        if (called.inner)
            placeByKeys(called.inner->inputKeys, call.tensors);
    }

    void addArgument(const std::string& role, const Json& value)
    {
        const bool isArray = !textOf(member(value, "config"), "dtype").empty();
        if (holdsTensor(value) || isArray)
            addTensors(role, value);
        else if (value.is_boolean() && role.starts_with("arg")) // An operand, whose type counts.
            network_.calls.back().literals.push_back(
                {role, Tensor::scalar(ElementType::Bool, value.get<bool>() ? 1 : 0)});
        else if (auto literal = literalOf(value); literal && role != "name")
            network_.calls.back().literals.push_back({role, std::move(*literal)});
    }

    void addTensors(const std::string& role, const Json& wrapped, const std::string& key = {})
    {
        const Json& value = unwrapped(wrapped);
        Argument argument{.role = role, .position = positions_[role], .key = key};
        if (isKerasTensor(value) || isReference(value)) {
            const Json& config = member(value, "config");
            // Until all calls are listed, a source is only the reference's place in `references_`.
            argument.source = Result{references_.size(), 0};
            references_.push_back(referenceOf(value.is_array() ? value : unwrapped(member(config, "keras_history"))));
            argument.info = {parseElementType(textOf(config, "dtype")).value_or(ElementType::Unknown),
                             shapeOf(member(config, "shape"))};
        } else if (holdsTensor(value)) {
            if (value.contains("class_name") || value.contains("start"))
                network_.calls.back().literals.push_back({"computed " + role, int64_t{1}});
            return forEachItem(value,
                               [&](const std::string& inner, const Json& item) { addTensors(role, item, inner); });
        } else if (const Tensor constant = tensorOf(value); constant.isPresent()) {
            argument.info = TensorInfo::of(constant);
        }
        ++positions_[role];
        if (argument.source || argument.info.value.isPresent())
            network_.calls.back().tensors.push_back(std::move(argument));
    }

    /// Gives each tensor the role that it has for the layer, whether it came by position or by keyword.
    static void nameArguments(const KerasLayer& layer, std::vector<Argument>& tensors)
    {
        using Places = std::map<std::string, std::pair<std::string, size_t>>;
        static const Places common{{"arg0", {"inputs", 0}}, {"sequences", {"inputs", 0}}, {"x", {"inputs", 0}}};
        static const Places attention{{"query", {"inputs", 0}},    {"value", {"inputs", 1}},
                                      {"arg1", {"inputs", 1}},     {"key", {"inputs", 2}},
                                      {"arg2", {"inputs", 2}},     {"query_mask", {"mask", 0}},
                                      {"value_mask", {"mask", 1}}, {"key_mask", {"mask", 2}}};
        const bool takesMaskSecond =
            layer.type == "Softmax" || layer.type == "GlobalAveragePooling1D" || layer.type.ends_with("Attention");
        for (Argument& argument : tensors) {
            const Places& places = layer.hasHeads() && attention.contains(argument.role) ? attention : common;
            if (const auto found = places.find(argument.role); found != places.end()) {
                argument.role = found->second.first;
                argument.position += found->second.second;
            }
            if (layer.isRecurrent() &&
                (argument.role == "arg1" || (argument.role == "inputs" && argument.position > 0)))
                argument.role = "initial_state";
            else if (argument.role == "arg1" && takesMaskSecond)
                argument.role = "mask";
        }
    }

    /// A nested model takes the tensors of a dictionary by the names of its inputs, in whatever sequence it has them.
    static void placeByKeys(const std::vector<std::string>& keys, std::vector<Argument>& tensors)
    {
        const auto isGiven = [&](const std::string& key) {
            return std::ranges::count(tensors, key, &Argument::key) > 0;
        };
        if (!std::ranges::all_of(keys, isGiven))
            return;
        for (Argument& argument : tensors)
            argument.position = static_cast<size_t>(std::ranges::find(keys, argument.key) - keys.begin());
    }

    int64_t generation_;
    Network network_;
    std::unordered_map<std::string, size_t> layerNamed_;
    /// For each layer where its calls begin, and then where all end.
    std::vector<size_t> firstCalls_;
    std::vector<ResultReference> references_;
    /// How many tensors of each role the call that is being read has so far.
    std::map<std::string, size_t> positions_;
};

} // namespace

bool isReference(const Json& value)
{
    return value.is_array() && value.size() == 3 && value[0].is_string() && value[1].is_number_integer() &&
           value[2].is_number_integer();
}

int64_t generationOf(const Json& model)
{
    const auto isNew = [](const Json& entry) {
        const Json& config = member(entry, "config");
        const Json& calls = member(entry, "inbound_nodes");
        return config.contains("batch_shape") ||
               textOf(member(config, "dtype"), "class_name").ends_with("DTypePolicy") ||
               (calls.is_array() && !calls.empty() && calls.front().contains("args"));
    };
    const Json& layers = member(member(model, "config"), "layers");
    return isNew(model) || std::any_of(layers.begin(), layers.end(), isNew) ? 3 : 2;
}

Network readNetwork(const Json& model)
{
    if (!isModel(model) && textOf(model, "class_name").empty())
        throw Diagnostic("The configuration describes no Keras model.", "Choose a file that Keras has saved.");
    if (!isModel(model))
        throw Diagnostic(fmt::format("The model is of the class {}, whose layers are connected by Python code that "
                                     "the file doesn't hold.",
                                     quote(textOf(model, "class_name"))),
                         "Export it as a SavedModel or as ONNX, or rebuild it as a functional model.");
    return NetworkReader(generationOf(model)).readModel(model, "");
}

} // namespace axiscope::keras_format
