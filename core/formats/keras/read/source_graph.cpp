#include "core/formats/keras/read/source_graph.h"

#include "core/formats/keras/keras.h"
#include "core/formats/keras/read/masks.h"
#include "core/formats/keras/read/text_layers.h"
#include "core/ir/source_operator.h"
#include "core/support/text.h"

namespace axiscope::keras_format {
namespace {

/// A result of a layer, with the mask that Keras attaches to it.
struct LayerValue {
    VariableId variable = VariableId::None;
    VariableId mask = VariableId::None;
    /// The type that its layer computes in. A cast to another type makes a copy, which doesn't share the mask.
    ElementType type = ElementType::Unknown;
    /// Set by a MultiHeadAttention that takes the mask off. It is shared, since all later readers are affected.
    std::shared_ptr<bool> isUnmasked = std::make_shared<bool>(false);

    VariableId liveMask() const { return *isUnmasked ? VariableId::None : mask; }
};
using LayerValues = std::vector<LayerValue>;

/// A node while it is put together.
struct PendingNode {
    Node node;
    SourceOperator op;

    void read(VariableId variable, std::string role)
    {
        node.inputs.push_back(variable);
        op.inputs.push_back({std::move(role)});
    }
};

TensorInfo inputInfo(const KerasLayer& layer)
{
    const std::string type = attributeOr<std::string>(layer.settings, "dtype", "float32");
    TensorInfo info{parseElementType(type).value_or(ElementType::Float32)};
    for (const char* name : {"batch_shape", "batch_input_shape"}) {
        const auto* dims = std::get_if<Dims>(findAttribute(layer.settings, name));
        if (!layer.has(name) || info.shape)
            continue;
        if (dims == nullptr || dims->size() > largestRank)
            throw Diagnostic(fmt::format("The shape of the input {} is not a list of up to {} whole numbers.",
                                         quote(layer.name), largestRank),
                             "Save the model again.");
        std::string stem = layer.name;
        std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
        info.shape.emplace();
        for (size_t i = 0; i < dims->size(); ++i) {
            const std::string symbol =
                i == 0 ? "batch" : fmt::format("{}_{}", isIdentifier(stem) ? stem : "_" + stem, i);
            info.shape->push_back((*dims)[i] < 0 ? Extent::symbol(symbol) : Extent((*dims)[i]));
        }
    }
    return info;
}

/// Whether only the file can tell the shapes of the layer's results. For other layers the stated shapes are ignored,
/// since an edit would outdate them.
bool isOpaque(const KerasLayer& layer)
{
    if (layer.inner)
        return std::ranges::any_of(layer.inner->layers, isOpaque);
    return layer.isCustom || (!layer.isInput() && !isKnownType(layer.type));
}

/// Whether the layer treats each step of a sequence as it would treat that step alone.
bool worksOnLastAxis(const KerasLayer& layer)
{
    return (layer.type == "Dense" || layer.type == "Activation" || layer.type.find("Dropout") != std::string::npos) &&
           !layer.has("activation/axis");
}

/// The shape to which Keras fits the argument of a nested model. Null for a Sequential model that leaves its input
/// open.
const Dims* shapeToFit(const KerasLayer& input)
{
    const auto* old = std::get_if<Dims>(findAttribute(input.settings, "batch_input_shape"));
    return old != nullptr || input.place.empty() ? old
                                                 : std::get_if<Dims>(findAttribute(input.settings, "batch_shape"));
}

/// Makes a source node for each call of a layer, and follows the masks from layer to layer.
class SourceGraphBuilder {
public:
    SourceGraphBuilder(const KerasVersion& version, Progress progress)
        : version_(version), progress_(std::move(progress))
    {
    }

    SourceGraph build(const Network& network) &&
    {
        Body body;
        LayerValues inputs;
        for (const size_t call : network.inputCalls) {
            const KerasLayer& layer = network.layers[network.calls[call].layer];
            body.inputs.push_back(addVariable(body.id, layer.name));
            declare(body.inputs.back(), inputInfo(layer));
            inputs.push_back({body.inputs.back()});
        }
        const LayerValues outputs = addNetwork(network, body.id, inputs);
        for (size_t i = 0; i < outputs.size(); ++i)
            body.outputs.push_back({network.outputs[i].name, outputs[i].variable});
        graph_.put(std::move(body));
        return {std::move(graph_), std::move(layers_)};
    }

private:
    VariableId addVariable(BodyId body, const std::string& name, NodeId producer = NodeId::None)
    {
        const VariableId id = graph_.newVariableId();
        graph_.put(Variable{id, body, name, producer});
        return id;
    }

    VariableId addConstant(BodyId body, const std::string& name, const Tensor& value)
    {
        const VariableId id = graph_.newVariableId();
        graph_.put(Variable{id, body, name, NodeId::None, true, TensorInfo::of(value)});
        return id;
    }

    void declare(VariableId id, const TensorInfo& info)
    {
        Variable variable = graph_.variable(id);
        variable.info = info;
        variable.declared = std::make_shared<const TensorInfo>(info);
        graph_.put(std::move(variable));
    }

    PendingNode newNode(BodyId body, const std::string& name, const std::string& type)
    {
        const NodeId id = graph_.newNodeId();
        return {{.id = id, .body = body, .name = name, .origin = {id}}, {"keras", type, version_.generation}};
    }

    VariableId addOutput(PendingNode& pending, const std::string& suffix)
    {
        return pending.node.outputs.emplace_back(
            addVariable(pending.node.body, pending.node.name + suffix, pending.node.id));
    }

    VariableId addMaskOutput(PendingNode& pending)
    {
        pending.op.maskOutput = pending.node.outputs.size();
        return addOutput(pending, "/mask");
    }

    void commit(PendingNode pending)
    {
        if (version_.minor < KerasVersion::latestMinor)
            pending.op.minorVersion = version_.minor;
        pending.node.op = std::move(pending.op);
        graph_.put(std::move(pending.node));
    }

    LayerValues addNetwork(const Network& network, BodyId body, const LayerValues& inputs)
    {
        std::vector<LayerValues> results(network.calls.size());
        for (size_t i = 0; i < inputs.size(); ++i)
            results[network.inputCalls[i]] = {inputs[i]};
        std::vector<size_t> outputCounts(network.calls.size(), 1);
        const auto need = [&](Result result) {
            outputCounts[result.call] = std::max(outputCounts[result.call], result.output + 1);
        };
        for (const LayerCall& call : network.calls) {
            for (const Argument& argument : call.tensors)
                need(argument.source.value_or(Result()));
        }
        for (const Network::Output& output : network.outputs)
            need(output.result);
        // A result that is missing, or is read in a cycle before it is made, gets a variable so that its reader is
        // drawn.
        std::map<Result, VariableId> awaited;
        const auto valueOf = [&](Result result) -> LayerValue {
            if (result.output < results[result.call].size())
                return results[result.call][result.output];
            const auto [entry, isNew] = awaited.try_emplace(result);
            if (isNew)
                entry->second = addVariable(body, network.layers[network.calls[result.call].layer].name);
            return {entry->second};
        };

        for (const size_t index : kerasOrder(network).calls) {
            progress_.check();
            const LayerCall& call = network.calls[index];
            const KerasLayer& layer = network.layers[call.layer];
            if (layer.isInput())
                continue;
            LayerValues arguments;
            for (const Argument& argument : call.tensors) {
                arguments.push_back(argument.source ? valueOf(*argument.source)
                                                    : LayerValue{addConstant(body, layer.name + "/" + argument.role,
                                                                             argument.info.value)});
                // A nested model may be called on other shapes than it was built for.
                if (body == BodyId::Main && argument.source && argument.info.shape &&
                    !graph_.variable(arguments.back().variable).declared &&
                    isOpaque(network.layers[network.calls[argument.source->call].layer]))
                    declare(arguments.back().variable, argument.info);
            }
            results[index] = addCall(layer, call, arguments, outputCounts[index], body);
        }
        LayerValues outputs;
        for (const Network::Output& output : network.outputs)
            outputs.push_back(valueOf(output.result));
        for (const auto& [result, standIn] : awaited) {
            if (const VariableId given = valueOf(result).variable; given != standIn)
                replace(standIn, given);
        }
        return outputs;
    }

    void replace(VariableId old, VariableId with)
    {
        while (!graph_.readers(old).empty()) {
            Node reader = graph_.node(graph_.readers(old).back());
            std::ranges::replace(reader.inputs, old, with);
            graph_.put(std::move(reader));
        }
        graph_.erase(old);
    }

    LayerValues addCall(const KerasLayer& layer, const LayerCall& call, const LayerValues& arguments,
                        size_t outputCount, BodyId body)
    {
        PendingNode node = newNode(body, layer.name, layer.type);
        layers_[node.node.id] = &layer;
        node.op.values = call.literals;
        std::ranges::copy(layer.settings, std::back_inserter(node.op.values));
        node.op.isCustom = layer.isCustom;

        std::multimap<size_t, LayerValue> placed;
        std::map<size_t, VariableId> statedMasks;
        for (size_t i = 0; i < arguments.size(); ++i) {
            if (call.tensors[i].role == "inputs")
                placed.emplace(call.tensors[i].position, arguments[i]);
            else if (call.tensors[i].role == "mask")
                statedMasks[call.tensors[i].position] = arguments[i].variable;
        }
        const bool stripsMasks = version_.attentionStripsMasks() && layer.type == "MultiHeadAttention";
        if (stripsMasks)
            statedMasks.erase(0);
        LayerValues data;
        VariableIds masks;
        for (const auto& [position, value] : placed) {
            node.read(value.variable, "inputs");
            data.push_back(value);
            const bool isListed = call.listsMasks && layer.type.ends_with("Attention");
            const VariableId attached = isListed ? VariableId::None : value.liveMask();
            masks.push_back(statedMasks.contains(position) ? statedMasks[position] : attached);
        }
        if (layer.inner)
            return addNested(layer, std::move(node), data, masks);
        for (size_t i = 0; i < arguments.size(); ++i) {
            if (call.tensors[i].role != "inputs" && call.tensors[i].role != "mask")
                node.read(arguments[i].variable, call.tensors[i].role);
        }
        addWeights(layer, node);

        masks.resize(std::max<size_t>(masks.size(), 1), VariableId::None);
        const MaskUse use = maskUse(layer, masks, version_);
        // Keras 3 hands no mask of its own accord to a layer that is also given a state.
        const bool isSkipped = version_.generation == 3 && statedMasks.empty() &&
                               std::ranges::count(node.op.inputs, "initial_state", &SourceInput::role) > 0;
        for (size_t i = 0; i < masks.size() && use.reads && !isSkipped; ++i) {
            if (masks[i] != VariableId::None)
                node.read(masks[i], maskRole(i));
        }

        LayerValues outputs;
        for (size_t i = 0; i < outputCount; ++i)
            outputs.push_back(
                {addOutput(node, i == 0 ? "" : fmt::format(":{}", i)), VariableId::None, layer.computeType()});
        if (const auto info = data.empty()
                                  ? std::nullopt
                                  : resultOfTextLayer(layer, graph_.info(data[0].variable), version_.generation))
            declare(outputs[0].variable, *info);
        outputs[0].mask = use.computes ? addMaskOutput(node) : use.passed;
        if (layer.type == "Bidirectional" && outputCount > 1 && !layer.has("merge_mode"))
            outputs[1].mask = outputs[0].mask;
        // Only an Identity has several inputs that it returns.
        const LayerValues& given = data.empty() ? arguments : data;
        for (size_t i = 0; i < std::min(given.size(), outputCount); ++i) {
            if (returnsItsInput(layer, call, given[i].type, version_.generation))
                outputs[i] = {outputs[i].variable, given[i].mask, given[i].type, given[i].isUnmasked};
        }
        // A tensor of another type is cast first, and only the copy loses its mask.
        for (const LayerValue& value : data)
            *value.isUnmasked = *value.isUnmasked || (stripsMasks && value.type == layer.computeType());
        commit(std::move(node));
        return outputs;
    }

    void addWeights(const KerasLayer& layer, PendingNode& node)
    {
        const BodyId body = node.node.body;
        VariableIds& shared = weights_[{&layer, body}];
        for (size_t i = 0; i < layer.weights.size(); ++i) {
            const LayerWeight& weight = layer.weights[i];
            if (i == shared.size())
                shared.push_back(addConstant(body, layer.name + "/" + weight.role, weight.values));
            node.read(shared[i], weight.role);
        }
    }

    LayerValues addNested(const KerasLayer& layer, PendingNode node, const LayerValues& data, const VariableIds& masks)
    {
        const Network& network = *layer.inner;
        if (data.size() != network.inputCalls.size())
            fail("The model {} has {}, but is called with {}.", quote(layer.name),
                 counted(network.inputCalls.size(), "input"), data.size());
        Body body{graph_.newBodyId(), layer.name, node.node.id};
        const bool perStep = layer.type == "TimeDistributed";
        LayerValues inputs;
        for (size_t i = 0; i < data.size(); ++i) {
            const KerasLayer& input = network.layers[network.calls[network.inputCalls[i]].layer];
            inputs.push_back(
                {body.inputs.emplace_back(addVariable(body.id, input.name)), VariableId::None, data[i].type});
            if (const Dims* shape = perStep ? nullptr : shapeToFit(input)) {
                inputs[i].type = inputInfo(input).type;
                node.op.inputs[i].parameter =
                    std::make_shared<const TensorInfo>(TensorInfo{inputs[i].type, withOpenExtents(*shape)});
            }
        }
        std::map<VariableId, VariableId> outerMasks{{VariableId::None, VariableId::None}};
        for (size_t i = 0; i < inputs.size(); ++i) {
            // Keras 2 attaches the mask before it casts the argument, and so loses it.
            const bool isCast = inputs[i].type != data[i].type;
            if (masks[i] == VariableId::None || (isCast && version_.generation == 2 && masks[i] == data[i].mask))
                continue;
            node.read(masks[i], maskRole(i));
            inputs[i].mask = body.inputs.emplace_back(addVariable(body.id, graph_.variable(masks[i]).name));
            if (masks[i] == data[i].liveMask() && !isCast)
                inputs[i].isUnmasked = data[i].isUnmasked;
            outerMasks[inputs[i].mask] = masks[i];
        }
        const LayerValues inner =
            perStep ? LayerValues{addPerStep(layer, body.id, inputs[0])} : addNetwork(network, body.id, inputs);

        LayerValues outputs;
        for (size_t i = 0; i < inner.size(); ++i) {
            body.outputs.push_back({network.outputs[i].name, inner[i].variable});
            outputs.push_back({addOutput(node, i == 0 ? "" : fmt::format(":{}", i)), VariableId::None, inner[i].type});
        }
        for (size_t i = 0; i < inner.size(); ++i) {
            const VariableId mask = inner[i].liveMask();
            if (!outerMasks.contains(mask)) {
                body.outputs.push_back({graph_.variable(mask).name, mask});
                outerMasks[mask] = addOutput(node, "/mask");
            }
            outputs[i].mask = outerMasks[mask];
        }
        node.op.bodyNames = {""};
        node.node.bodies = {body.id};
        graph_.put(std::move(body));
        commit(std::move(node));
        return outputs;
    }

    /// Applies a layer to every step, by taking the steps for further samples. In Keras 3 the result has the input's
    /// mask. In Keras 2 it has the wrapped layer's, or else keeps each step of which the input's mask keeps any part.
    LayerValue addPerStep(const KerasLayer& wrapper, BodyId body, const LayerValue& input)
    {
        if (worksOnLastAxis(wrapper.inner->layers.back()))
            return addNetwork(*wrapper.inner, body, {{input.variable, input.mask, input.type}}).front();
        const auto addReshaping = [&](const std::string& type, const std::string& suffix, const LayerValues& operands) {
            PendingNode node = newNode(body, wrapper.name + suffix, type);
            for (const LayerValue& operand : operands)
                node.read(operand.variable, "inputs");
            LayerValue result{addOutput(node, ""), VariableId::None, operands.front().type};
            const auto masked =
                std::ranges::find_if(operands, [](const LayerValue& value) { return value.mask != VariableId::None; });
            if (masked != operands.end() && (operands.size() == 1 || version_.generation == 2)) {
                node.read(masked->mask, maskRole(static_cast<size_t>(masked - operands.begin())));
                result.mask = addMaskOutput(node);
            }
            commit(std::move(node));
            return result;
        };
        const LayerValue joined =
            addNetwork(*wrapper.inner, body, {addReshaping("JoinSteps", "/join", {input})}).front();
        const LayerValue result = addReshaping("SplitSteps", "/split", {joined, input});
        return {result.variable, version_.generation == 2 ? result.mask : input.mask, result.type};
    }

    KerasVersion version_;
    Progress progress_;
    Graph graph_;
    std::map<NodeId, const KerasLayer*> layers_;
    /// The calls of a shared layer read the same constants, as far as they are in one body.
    std::map<std::pair<const KerasLayer*, BodyId>, VariableIds> weights_;
};

/// Throws if there are too many. Each call of a nested model has its own nodes, so even a small file may have millions.
size_t countNodes(const Network& network)
{
    constexpr size_t mostNodes = 1'000'000;
    std::vector<size_t> sizes;
    sizes.reserve(network.layers.size());
    for (const KerasLayer& layer : network.layers)
        sizes.push_back(1 + (layer.inner ? countNodes(*layer.inner) : 0));
    size_t count = 0;
    for (const LayerCall& call : network.calls)
        count += sizes[call.layer];
    if (count > mostNodes)
        fail("With its nested models expanded, the model has more than {} nodes.", withThousands(mostNodes));
    return count;
}

} // namespace

std::string maskRole(size_t input)
{
    return input == 0 ? "mask" : fmt::format("mask_{}", input);
}

SourceGraph buildGraph(const Network& network, const KerasVersion& version, const Progress& progress)
{
    countNodes(network);
    return SourceGraphBuilder(version, progress).build(network);
}

} // namespace axiscope::keras_format
