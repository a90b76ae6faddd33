#include "core/formats/tensorflow/save/added_nodes.h"
#include "core/formats/tensorflow/save/saving.h"
#include "core/ir/traversal.h"
#include "core/support/refusals.h"
#include "core/support/unique_names.h"

namespace axiscope::tensorflow_format {
namespace {

/// Why the node can't stand in a frozen graph; null if it can.
const char* obstacleIn(const proto::NodeDef& node, bool hasBodies)
{
    const std::string& type = node.op();
    if (type == "LoopCond" || type == "Merge" || type == "Switch")
        return "It belongs to a loop or a condition in the form of TensorFlow 1.";
    if (type.find("HashTable") != std::string::npos)
        return "A table is filled when a SavedModel is loaded, and a GraphDef has no such step.";
    if ((type.starts_with("Resource") && type != "ResourceGather") || type.find("Variable") != std::string::npos)
        return "It needs a variable, and a frozen graph has none.";
    const auto isFunction = [](const proto::AttrEntry& entry) {
        return entry.value().has_func() || entry.value().list().func_size() > 0;
    };
    if (!hasBodies && std::ranges::any_of(node.attr(), isFunction))
        return "It uses a function in a way that Axiscope doesn't know.";
    const auto isLarge = [](const proto::AttrEntry& entry) { return entry.value().tensor().has_payload_note(); };
    return std::ranges::any_of(node.attr(), isLarge) ? "It has a large tensor as an attribute." : nullptr;
}

/// Writes the graph of a SavedModel or a MetaGraph as a GraphDef, with constants in place of its variables.
class Freezer {
public:
    Freezer(const TensorFlowFile& source, const Graph& edited, Progress progress)
        : source_(source), graph_(withoutBypassed(source.graph, edited)), progress_(std::move(progress))
    {
    }

    proto::GraphDef freeze() &&
    {
        const Body& body = graph_.body();
        NodeDefs& nodes = *frozen_.mutable_node();
        for (const VariableId input : body.inputs) {
            proto::NodeDef& node = *nodes.Add();
            node.set_name(spellings_[input] = claim(graph_.variable(input).name));
            node.set_op("Placeholder");
            attributeIn(node, "dtype").set_type(codeOf(graph_.info(input).type));
            writeShape(graph_.info(input).shape, *attributeIn(node, "shape").mutable_shape());
        }
        std::vector<std::string> outputNames;
        for (const Body::Output& output : body.outputs)
            outputNames.push_back(claim(output.name));
        writeNodes(outputVariables(body), nodes, false);
        for (size_t i = 0; i < outputNames.size(); ++i) {
            const VariableId output = body.outputs[i].variable;
            const std::string input = spell(output, nodes, false);
            proto::NodeDef& node = *nodes.Add();
            node.set_name(outputNames[i]);
            node.set_op("Identity");
            node.add_input(input);
            attributeIn(node, "T").set_type(typeOfOutput(body.outputs[i]));
        }
        refusals_.throwIfAny("a frozen GraphDef", "Export it as ONNX, or freeze it in TensorFlow and edit that.");
        *frozen_.mutable_versions() = source_.chosen->graph_def().versions();
        return std::move(frozen_);
    }

private:
    std::string claim(std::string name)
    {
        std::ranges::replace_if(
            name,
            [](unsigned char c) {
                return std::isalnum(c) == 0 &&
                       std::string_view("_./-").find(static_cast<char>(c)) == std::string_view::npos;
            },
            '_');
        return names_.claim(name.empty() || std::isalnum(static_cast<unsigned char>(name[0])) == 0 ? "n" + name : name);
    }

    proto::DataType typeOfOutput(const Body::Output& output) const
    {
        if (source_.signature != nullptr) {
            for (const proto::SignatureTensorEntry& entry : source_.signature->outputs()) {
                if (entry.key() == output.name)
                    return entry.value().dtype();
            }
        }
        return codeOf(graph_.info(output.variable).type);
    }

    std::string spell(VariableId id, NodeDefs& nodes, bool inFunction)
    {
        const Variable& variable = graph_.variable(id);
        if (const auto known = spellings_.find(id); known != spellings_.end())
            return known->second;
        if (!variable.isConstant)
            throw Diagnostic(fmt::format("Nothing produces \"{}\".", variable.name), "Export the model again.");
        const auto stored = source_.constants.find(id);
        const bool isAtHand = stored != source_.constants.end() && !stored->second->has_payload_note() &&
                              variable.info.value == source_.graph.info(id).value;
        return spellings_[id] =
                   adderFor(nodes, inFunction)
                       .addConstant(variable.name, isAtHand ? *stored->second : messageOf(variable.info.value));
    }

    NodeAdder adderFor(NodeDefs& nodes, bool inFunction)
    {
        return {nodes, inFunction, [this](const std::string& name) { return claim(name); }};
    }

    void writeAdded(const Node& node, NodeDefs& nodes, bool inFunction)
    {
        const AddedOperator added = AddedOperator::of(graph_, node);
        std::vector<std::string> inputs;
        inputs.reserve(added.inputs.size());
        for (const VariableId input : added.inputs)
            inputs.push_back(spell(input, nodes, inFunction));
        spellings_[node.output()] =
            adderFor(nodes, inFunction).addOperator(claim(node.name), added, inputs, graph_.info(node.input(0)).type);
    }

    void writeNodes(const VariableIds& wanted, NodeDefs& nodes, bool inFunction)
    {
        for (const NodeId id : nodesNeededFor(graph_, wanted)) {
            progress_.report(written_++, graph_.nodeCount());
            const Node& node = graph_.node(id);
            if (!node.op.is<SourceOperator>()) {
                writeAdded(node, nodes, inFunction);
                continue;
            }
            const NodeInFile& site = source_.sites.at(id);
            const char* obstacle = obstacleIn(site.node(), !node.bodies.empty());
            if (obstacle != nullptr)
                refusals_.add(placeOf(node), obstacle);
            proto::NodeDef message;
            message.set_name(claim(node.name));
            message.set_op(site.node().op());
            *message.mutable_attr() = site.node().attr();
            eraseAttributes(*message.mutable_attr(), [](std::string_view name) { return name.starts_with('_'); });
            for (const VariableId input : node.inputs)
                message.add_input(spell(input, nodes, inFunction));
            if (message.op() == "ResourceGather")
                gatherFromConstant(message, nodes, inFunction);
            if (!node.bodies.empty() && obstacle == nullptr)
                writeFunctions(node, site, message);
            for (int i = 0; i < std::ssize(node.outputs); ++i) {
                const std::map<int, std::string>& named = site.table->entry(site.index).spellings;
                const std::string inside =
                    node.bodies.empty() && named.contains(i) ? named.at(i) : fmt::format("output:{}", i);
                if (node.outputs[i] != VariableId::None)
                    spellings_[node.outputs[i]] =
                        inFunction ? message.name() + ":" + inside : tensorName(message.name(), i);
            }
            updateAttributes(source_.graph.node(id), node, message);
            *nodes.Add() = std::move(message);
        }
    }

    void gatherFromConstant(proto::NodeDef& node, NodeDefs& nodes, bool inFunction)
    {
        const Tensor axis = Tensor::of<int64_t>({}, {attributeOf(node, "batch_dims").i()});
        node.set_op("GatherV2");
        node.add_input(adderFor(nodes, inFunction).addConstant(node.name() + "/axis", messageOf(axis)));
        attributeIn(node, "Tparams").set_type(attributeOf(node, "dtype").type());
        attributeIn(node, "Taxis").set_type(proto::DT_INT64);
        eraseAttributes(*node.mutable_attr(),
                        [](std::string_view name) { return name == "dtype" || name == "validate_indices"; });
    }

    /// The reader has taken the weights out of the arguments, so the functions are written anew.
    void writeFunctions(const Node& node, const NodeInFile& site, proto::NodeDef& message)
    {
        const bool isLoop = message.op().ends_with("While");
        const std::string typesName = isLoop ? "T" : "Tin";
        const proto::AttrList& allTypes = attributeOf(site.node(), typesName).list();
        proto::AttrList types;
        for (const int position : site.arguments)
            types.add_type(position < allTypes.type_size() ? allTypes.type(position) : proto::DT_INVALID);
        *attributeIn(message, typesName).mutable_list() = types;
        attributeIn(message, "output_shapes").mutable_list()->Clear();
        proto::AttrList truth;
        truth.add_type(proto::DT_BOOL);
        for (const BodyId id : node.bodies) {
            const Body& body = graph_.body(id);
            const VariableIds inputs(body.inputs.end() - std::ssize(site.arguments), body.inputs.end());
            VariableIds outputs = outputVariables(body);
            const bool isStep = isLoop && id == node.bodies.back();
            if (isStep) {
                outputs.erase(outputs.begin());
                outputs.insert(outputs.end(), inputs.begin() + std::ssize(outputs), inputs.end());
            }
            const proto::AttrList& results =
                isStep ? types : (isLoop ? truth : attributeOf(site.node(), "Tout").list());
            proto::FunctionName& name = *attributeIn(message, body.name).mutable_func();
            name.Clear();
            name.set_name(writeFunction(body.name, inputs, types, outputs, results));
        }
    }

    std::string writeFunction(const std::string& stem, const VariableIds& inputs, const proto::AttrList& inputTypes,
                              const VariableIds& outputs, const proto::AttrList& outputTypes)
    {
        if (std::ssize(outputs) != outputTypes.type_size())
            throw Diagnostic("A function's results don't fit the node that uses it.", "Export the model again.");
        proto::FunctionDef function;
        proto::OpDef& signature = *function.mutable_signature();
        signature.set_name(claim(stem + "_function"));
        for (int i = 0; i < std::ssize(inputs); ++i) {
            proto::ArgDef& argument = *signature.add_input_arg();
            argument.set_name(spellings_[inputs[i]] = claim("argument"));
            argument.set_type(inputTypes.type(i));
        }
        writeNodes(outputs, *function.mutable_node_def(), true);
        for (int i = 0; i < std::ssize(outputs); ++i) {
            proto::ArgDef& result = *signature.add_output_arg();
            result.set_name(claim("result"));
            result.set_type(outputTypes.type(i));
            proto::NameEntry& returned = *function.add_ret();
            returned.set_key(result.name());
            returned.set_value(spell(outputs[i], *function.mutable_node_def(), true));
        }
        return (*frozen_.mutable_library()->add_function() = std::move(function)).signature().name();
    }

    const TensorFlowFile& source_;
    Graph graph_;
    Progress progress_;
    proto::GraphDef frozen_;
    UniqueNames names_;
    std::unordered_map<VariableId, std::string> spellings_;
    Refusals refusals_;
    size_t written_ = 0;
};

} // namespace

proto::GraphDef frozenGraph(const TensorFlowFile& source, const Graph& edited, const Progress& progress)
{
    return Freezer(source, edited, progress).freeze();
}

} // namespace axiscope::tensorflow_format
