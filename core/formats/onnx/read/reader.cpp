#include "core/formats/call_tree.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/onnx/read/listed_weights.h"
#include "core/formats/onnx/read/modules.h"
#include "core/formats/onnx/save/source_file.h"
#include "core/formats/onnx/wire.h"
#include "core/ir/input_defaults.h"
#include "core/support/text.h"

#include <unordered_map>

namespace axiscope::onnx_format {
namespace {

constexpr int functionDefaultsField = 11;
constexpr int deepestCall = 64;
constexpr size_t mostNodes = 4'000'000;

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;
using Opsets = std::map<std::string, int64_t>;
using AttributeProtos = std::map<std::string, onnx::AttributeProto>;

Opsets opsetsOf(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports, Opsets inherited = {})
{
    for (const auto& opset : imports)
        inherited[normalDomain(opset.domain())] = opset.version();
    return inherited;
}

/// What the nodes of a graph or of one call of a function inherit.
struct Context {
    Opsets opsets;
    /// What a function's nodes may refer to by name.
    AttributeProtos arguments;
    int depth = 0;
};

/// The names of one graph.
struct GraphScope {
    /// A variable, and the index of the node that defines it (-1 for inputs and constants).
    struct Definition {
        int position;
        VariableId variable;
    };

    Body body;
    GraphScope* parent = nullptr;
    /// The parent's variables that any body of the same owner reads.
    VariableIds* captured = nullptr;
    std::unordered_map<std::string, std::vector<Definition>> definitions;
    std::unordered_map<std::string, const onnx::TypeProto*> types;
    std::unordered_map<VariableId, VariableId> standIns;
    /// The node being read.
    int position = 0;
};

class OnnxReader {
public:
    OnnxReader(const onnx::ModelProto& model, Weights& weights, Progress progress)
        : weights_(weights), progress_(std::move(progress))
    {
        for (const onnx::FunctionProto& function : model.functions())
            functions_.try_emplace(functionKey(function), &function);
        if (!functions_.empty())
            requireRoomFor(countExpanded(model.graph().node()));
        GraphScope scope;
        readGraph(model.graph(), scope, {opsetsOf(model.opset_import(), {{"", 1}}), {}, 0});
        graph_.put(scope.body);
        // Before version 4, a file had to list all its initializers as inputs.
        if (model.ir_version() < 4)
            makeDefaultsConstant(graph_);
        makeListedWeightsConstant(graph_);
    }

    const Graph& graph() const { return graph_; }
    const std::map<NodeId, std::vector<ModuleName>>& modules() const { return modules_; }

private:
    void requireRoomFor(size_t nodes) const
    {
        if (graph_.nodeIdLimit() + nodes > mostNodes)
            throw Diagnostic(
                fmt::format("With its functions expanded, the model has more than {} nodes.", withThousands(mostNodes)),
                "Axiscope reads no larger graph.");
    }

    size_t countExpanded(const NodeProtos& main) const
    {
        const auto contentsOf = [&](const NodeProtos& nodes) {
            CallTree<NodeProtos>::Contents contents{static_cast<size_t>(nodes.size())};
            for (const onnx::NodeProto& node : nodes) {
                if (const auto function = functions_.find(functionKey(node)); function != functions_.end())
                    contents.callees.push_back(&function->second->node());
                for (const onnx::AttributeProto& attribute : node.attribute()) {
                    if (attribute.has_g())
                        contents.callees.push_back(&attribute.g().node());
                }
            }
            return contents;
        };
        return CallTree<NodeProtos>(contentsOf, deepestCall).count(main, mostNodes);
    }

    Variable newVariable(const GraphScope& scope, const std::string& name)
    {
        Variable variable;
        variable.id = graph_.newVariableId();
        variable.body = scope.body.id;
        variable.name = name;
        if (const auto type = scope.types.find(name); type != scope.types.end()) {
            variable.info = infoOf(*type->second);
            variable.declared = std::make_shared<const TensorInfo>(variable.info);
            variable.declaredOrder = denotedOrder(*type->second);
        }
        return variable;
    }

    VariableId define(GraphScope& scope, Variable variable, int position = -1)
    {
        const VariableId id = variable.id;
        scope.definitions[variable.name].push_back({position, id});
        graph_.put(std::move(variable));
        return id;
    }

    void defineConstant(GraphScope& scope, const std::string& name, const Tensor& value)
    {
        Variable variable = newVariable(scope, name);
        variable.isConstant = true;
        variable.info = TensorInfo::of(value);
        variable.declared = nullptr;
        define(scope, std::move(variable));
    }

    /// An initializer that is listed as an input is that input's default.
    VariableId makeDefault(VariableId id, const TensorInfo& declared)
    {
        Variable input = graph_.variable(id);
        const Tensor values = std::exchange(input.info.value, {});
        input.isConstant = false;
        if (declared.shape && std::ranges::equal(*declared.shape, *input.info.shape, std::not_fn(&Extent::differsFrom)))
            input.info.shape = declared.shape;
        setDefault(input, values);
        graph_.put(std::move(input));
        return id;
    }

    /// A name that is defined twice means the latest definition so far. In an unsorted graph it may be a later one.
    std::optional<VariableId> lookUp(GraphScope& scope, const std::string& name)
    {
        const auto found = scope.definitions.find(name);
        if (found != scope.definitions.end()) {
            const auto later =
                std::ranges::lower_bound(found->second, scope.position, {}, &GraphScope::Definition::position);
            if (later != found->second.begin())
                return std::prev(later)->variable;
        }
        if (const auto outer = scope.parent == nullptr ? std::nullopt : lookUp(*scope.parent, name))
            return *outer == VariableId::None ? VariableId::None : standInFor(scope, *outer);
        return found == scope.definitions.end() ? std::nullopt : std::optional(found->second.front().variable);
    }

    VariableId standInFor(GraphScope& scope, VariableId outer)
    {
        const auto [entry, isNew] = scope.standIns.try_emplace(outer);
        if (!isNew)
            return entry->second;
        if (std::ranges::find(*scope.captured, outer) == scope.captured->end())
            scope.captured->push_back(outer);
        Variable variable = newVariable(scope, graph_.variable(outer).name);
        entry->second = variable.id;
        graph_.put(std::move(variable));
        return entry->second;
    }

    /// A name that nothing defines still gets a variable, so that the node which reads it can be drawn and blamed.
    VariableId resolve(GraphScope& scope, const std::string& name)
    {
        if (name.empty())
            return VariableId::None;
        const auto found = lookUp(scope, name);
        return found ? *found : define(scope, newVariable(scope, name));
    }

    void addOutput(GraphScope& scope, const std::string& name)
    {
        const VariableId variable = resolve(scope, name);
        scope.body.outputs.push_back(
            {name, variable != VariableId::None ? variable : define(scope, newVariable(scope, ""))});
    }

    void readGraph(const onnx::GraphProto& proto, GraphScope& scope, const Context& context)
    {
        for (const auto* values : {&proto.value_info(), &proto.output(), &proto.input()}) {
            for (const onnx::ValueInfoProto& value : *values) {
                if (value.has_type())
                    scope.types[value.name()] = &value.type();
            }
        }
        for (const onnx::TensorProto& tensor : proto.initializer())
            defineConstant(scope, tensor.name(), weights_.tensorOf(tensor));
        for (const onnx::SparseTensorProto& tensor : proto.sparse_initializer())
            defineConstant(scope, tensor.values().name(), weights_.tensorOf(tensor));
        for (const onnx::ValueInfoProto& input : proto.input()) {
            const auto known = scope.definitions.find(input.name());
            if (known == scope.definitions.end() || graph_.constant(known->second.front().variable) == nullptr)
                scope.body.inputs.push_back(define(scope, newVariable(scope, input.name())));
            else if (scope.body.id == BodyId::Main)
                scope.body.inputs.push_back(makeDefault(known->second.front().variable, infoOf(input.type())));
        }
        readNodes(proto.node(), scope, context);
        for (const onnx::ValueInfoProto& output : proto.output())
            addOutput(scope, output.name());
    }

    void readNodes(const NodeProtos& protos, GraphScope& scope, const Context& context)
    {
        requireRoomFor(static_cast<size_t>(protos.size()));
        std::vector<Node> nodes(static_cast<size_t>(protos.size()));
        for (int i = 0; i < protos.size(); ++i) {
            Node& node = nodes[i];
            node.id = graph_.newNodeId();
            node.body = scope.body.id;
            node.name = protos[i].name();
            node.origin = {node.id};
            if (auto modules = modulesOf(protos[i]))
                modules_.emplace(node.id, std::move(*modules));
            for (const std::string& name : protos[i].output()) {
                Variable output = newVariable(scope, name);
                output.producer = node.id;
                node.outputs.push_back(name.empty() ? VariableId::None : define(scope, std::move(output), i));
            }
        }
        for (scope.position = 0; scope.position < protos.size(); ++scope.position) {
            progress_.check();
            readNode(protos[scope.position], nodes[scope.position], scope, context);
            graph_.put(std::move(nodes[scope.position]));
        }
    }

    void readNode(const onnx::NodeProto& proto, Node& node, GraphScope& scope, const Context& context)
    {
        const std::string domain = normalDomain(proto.domain());
        const auto opset = context.opsets.find(domain);
        SourceOperator op{"onnx", domain.empty() ? proto.op_type() : domain + ":" + proto.op_type(),
                          opset == context.opsets.end() ? 1 : opset->second};
        for (const std::string& name : proto.input())
            node.inputs.push_back(resolve(scope, name));

        const auto function = functions_.empty() ? functions_.end() : functions_.find(functionKey(proto));
        const bool isCall =
            function != functions_.end() && context.depth < deepestCall && !calling_.contains(function->second);
        AttributeProtos arguments;
        VariableIds captured;
        std::deque<GraphScope> bodies;
        for (const onnx::AttributeProto& stated : proto.attribute()) {
            const auto argument = context.arguments.find(stated.ref_attr_name());
            if (!stated.ref_attr_name().empty() && argument == context.arguments.end())
                continue;
            const onnx::AttributeProto& attribute = stated.ref_attr_name().empty() ? stated : argument->second;
            if (isCall)
                arguments[stated.name()] = attribute;
            if (!attribute.has_g() || isCall) {
                op.values.push_back({stated.name(), valueOf(attribute, op)});
                continue;
            }
            bodies.push_back({{graph_.newBodyId(), stated.name(), node.id, {}, {}}, &scope, &captured});
            readGraph(attribute.g(), bodies.back(), context);
            // The empty name stands for a function.
            op.bodyNames.push_back(stated.name().empty() ? "unnamed" : stated.name());
        }
        for (GraphScope& inner : bodies) {
            for (const VariableId outer : captured)
                inner.body.inputs.push_back(standInFor(inner, outer));
            node.bodies.push_back(inner.body.id);
            graph_.put(inner.body);
        }
        op.captures = captured.size();
        node.inputs.insert(node.inputs.end(), captured.begin(), captured.end());
        if (isCall) {
            const onnx::FunctionProto& called = *function->second;
            readCall(called, node,
                     {opsetsOf(called.opset_import(), context.opsets), std::move(arguments), context.depth + 1});
            op.bodyNames.emplace_back();
        }
        node.op = std::move(op);
    }

    /// Each call gets its own copy of the function, since its shapes and attributes are its own.
    void readCall(const onnx::FunctionProto& function, Node& node, Context context)
    {
        for (const std::string& bytes : fieldBytes(function, functionDefaultsField)) {
            if (onnx::AttributeProto fallback; fallback.ParseFromString(bytes))
                context.arguments.try_emplace(fallback.name(), fallback);
        }
        GraphScope scope{{graph_.newBodyId(), function.name(), node.id, {}, {}}};
        std::deque<onnx::ValueInfoProto> values;
        for (const std::string& bytes : fieldBytes(function, functionValueInfoField)) {
            if (values.emplace_back().ParseFromString(bytes))
                scope.types[values.back().name()] = &values.back().type();
        }
        while (!node.inputs.empty() && node.inputs.back() == VariableId::None)
            node.inputs.pop_back();
        for (int i = 0; i < function.input_size(); ++i) {
            if (i < std::ssize(node.inputs))
                scope.body.inputs.push_back(define(scope, newVariable(scope, function.input(i))));
            if (node.input(static_cast<size_t>(i)) == VariableId::None)
                scope.definitions[function.input(i)] = {{-1, VariableId::None}};
        }
        calling_.insert(&function);
        readNodes(function.node(), scope, context);
        calling_.erase(&function);
        for (const std::string& output : function.output())
            addOutput(scope, output);
        node.bodies.push_back(scope.body.id);
        graph_.put(scope.body);
    }

    /// The earliest files don't state an attribute's type, so what is filled in decides.
    AttributeValue valueOf(const onnx::AttributeProto& proto, SourceOperator& op)
    {
        using Proto = onnx::AttributeProto;
        const auto is = [&](Proto::AttributeType type, bool filled) {
            return proto.type() == type || (proto.type() == Proto::UNDEFINED && filled);
        };
        if (is(Proto::INT, proto.has_i()))
            return proto.i();
        if (is(Proto::FLOAT, proto.has_f()))
            return static_cast<double>(proto.f());
        if (is(Proto::STRING, proto.has_s()))
            return proto.s();
        if (is(Proto::TENSOR, proto.has_t()))
            return weights_.tensorOf(proto.t());
        if (is(Proto::SPARSE_TENSOR, proto.has_sparse_tensor()))
            return weights_.tensorOf(proto.sparse_tensor());
        if (is(Proto::FLOATS, proto.floats_size() > 0))
            return std::vector<double>(proto.floats().begin(), proto.floats().end());
        if (is(Proto::STRINGS, proto.strings_size() > 0))
            return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
        if (is(Proto::INTS, true))
            return Dims(proto.ints().begin(), proto.ints().end());
        op.isAbridged = true;
        if (proto.has_tp())
            return fmt::format("the type {}", nameOf(infoOf(proto.tp()).type));
        return "a value of kind " + lowercase(Proto::AttributeType_Name(proto.type()));
    }

    Weights& weights_;
    Progress progress_;
    Graph graph_;
    std::map<NodeId, std::vector<ModuleName>> modules_;
    std::map<std::string, const onnx::FunctionProto*> functions_;
    std::set<const onnx::FunctionProto*> calling_;
};

std::vector<std::pair<std::string, std::string>> propertiesOf(const onnx::ModelProto& model, Encoding encoding)
{
    constexpr std::array forms{"", ", as text", ", as JSON"};
    const auto spellOpset = [](const onnx::OperatorSetIdProto& opset) {
        return fmt::format("{} {}", opset.domain().empty() ? "ai.onnx" : opset.domain(), opset.version());
    };
    std::vector<std::pair<std::string, std::string>> properties{
        {"Format", fmt::format("ONNX, IR version {}{}", model.ir_version(), forms[static_cast<size_t>(encoding)])},
        {"Operator sets", join(model.opset_import(), ", ", spellOpset)},
        {"Producer", std::string(trimmed(model.producer_name() + " " + model.producer_version()))},
        {"Graph", model.graph().name()},
        {"Description", model.doc_string()},
    };
    for (const auto& entry : model.metadata_props())
        properties.emplace_back(entry.key(), entry.value());
    std::erase_if(properties, [](const auto& property) { return property.second.empty(); });
    return properties;
}

} // namespace

Model readFile(const std::shared_ptr<const InputFile>& file, const ReadOptions& /*options*/, const Progress& progress)
{
    const Encoding encoding = encodingOf(*file);
    const auto source = std::make_shared<SourceFile>(SourceFile{
        encoding, encoding == Encoding::Binary ? readWithoutPayloads(*file, progress) : readTextModel(*file, encoding),
        Weights(file)});

    onnx::ModelProto proto;
    const std::string remedy = "Download or export the model again.";
    if (!proto.ParseFromString(source->message))
        throw Diagnostic("The file starts like an ONNX model, but is damaged or of another format.", remedy);
    if (!proto.has_graph())
        throw Diagnostic("The file holds no ONNX graph: it is truncated, or another kind of protobuf message.", remedy);
    if (proto.opset_import().empty() && proto.ir_version() >= 3)
        throw Diagnostic("The file names no operator set, so it is probably truncated.", remedy);
    const OnnxReader reader(proto, source->weights, progress);
    source->graph = reader.graph();

    Model model;
    model.graph = source->graph;
    model.modules = reader.modules();
    model.properties = propertiesOf(proto, encoding);
    model.findings = source->weights.findings();
    model.checksums = source->weights.checksums();
    model.save = [source](const Graph& edited, const Path& path, const Progress& saving) {
        return source->save(edited, path, saving);
    };
    return model;
}

} // namespace axiscope::onnx_format
