#include "core/formats/onnx/export/writer.h"

#include "core/formats/onnx/data_file.h"
#include "core/formats/onnx/export/native_graph.h"
#include "core/formats/onnx/messages.h"
#include "core/formats/onnx/type_codes.h"
#include "core/ir/input_defaults.h"
#include "core/ir/traversal.h"
#include "core/ops/bit_cast.h"
#include "core/ops/control.h"
#include "core/ops/sequence.h"
#include "core/support/file_set.h"
#include "core/support/partial_files.h"
#include "core/support/refusals.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"

#include <unordered_set>

namespace axiscope::onnx_format {
namespace {

constexpr int64_t usualOpset = 21;

int64_t irVersionFor(int64_t opset)
{
    constexpr auto firstOpsets = std::to_array<int64_t>({15, 19, 21, 23, 24, 25});
    return 7 + std::ranges::count_if(firstOpsets, [&](int64_t first) { return first <= opset; });
}

/// The usual opset, or the first that has all the graph's types. But an operator that stays in ONNX's own form means
/// what it meant only in its own opset.
int64_t suitableOpset(const Graph& graph)
{
    int64_t opset = usualOpset;
    graph.forEachVariable(
        [&](const Variable& variable) { opset = std::max(opset, firstOpsetWith(variable.info.type)); });
    graph.forEachNode([&](const Node& node) {
        const auto* source = node.op.as<SourceOperator>();
        if (source != nullptr && source->type.find(':') == std::string::npos)
            opset = std::max(source->version, oldestWrittenOpset);
        else if (node.op.is<ops::BitCast>())
            opset = std::max(opset, firstOpsetWithBitCast);
    });
    return opset;
}

class ModelProtoWriter final : public NodeWriter {
public:
    ModelProtoWriter(const Graph& graph, int64_t opset, Progress progress)
        : graph_(graph), opset_(opset), progress_(std::move(progress))
    {
        model_.set_ir_version(irVersionFor(opset));
        model_.set_producer_name("Axiscope");
        model_.set_producer_version(AXISCOPE_VERSION);
        writeMain();
        domains_[""] = opset;
        for (const auto& [domain, version] : domains_) {
            onnx::OperatorSetIdProto& import = *model_.add_opset_import();
            import.set_domain(domain);
            import.set_version(version);
        }
        refusals_.throwIfAny("ONNX", "Try another opset, or save the model without passes.");
    }

    const Names& notices() const { return notices_; }

    void save(const Path& path, int64_t largestInlineBytes)
    {
        int64_t total = 0;
        for (const auto& entry : weights_)
            total += entry.second.byteCount();
        FileSet files;
        if (total > largestInlineBytes) {
            requireRoomForDataFile(path);
            const Path data = dataFileOf(path);
            files.add(data, [&](AtomicFile& file) { writeWeightsApart(file, data.filename()); });
        } else {
            removeEarlierDataFile(path, files);
            for (const auto& [proto, tensor] : weights_)
                writeTensor(tensor, *proto);
        }
        std::string bytes;
        if (!model_.SerializeToString(&bytes))
            fail("The graph is too large for one ONNX file.");
        files.add(behindLinks(path), bytes);
        files.commit();
    }

    const Graph& graph() const override { return graph_; }
    const Node& node() const override { return *node_; }
    int64_t opset() const override { return opset_; }
    std::string input(size_t index) override { return nameOf(node_->input(index)); }
    std::string constant(const Tensor& value) override { return initializer(value, values_.claim("constant")); }

    std::string cast(const std::string& value, ElementType to) override
    {
        if (value.empty() || to == ElementType::Unknown || to == typeOf(value))
            return value;
        return add("Cast", {value}, {{"to", int64_t{codeOfType(to)}}});
    }

    Names addWithOutputs(std::string_view type, const Names& inputs, const Attributes& attributes,
                         size_t outputs) override
    {
        const OperandTypes types = typesFor(type, inputs, attributes, outputs);
        Names names;
        for (const ElementType output : types.outputs)
            types_[names.emplace_back(values_.claim(lowercase(type)))] = output;
        addNode(type, castEach(inputs, types.inputs), attributes, names,
                node_->name.empty() ? "" : fmt::format("{}/{}", node_->name, type));
        return castEach(names, types.results);
    }

    void finish(std::string_view type, const Names& inputs, const Attributes& attributes) override
    {
        const OperandTypes types = typesFor(type, inputs, attributes, node_->outputs.size());
        const Names outputs = outputNames();
        Names results = outputs;
        for (size_t i = 0; i < outputs.size(); ++i) {
            const ElementType wanted = typeOf(outputs[i]);
            if (wanted != ElementType::Unknown && types.outputs[i] != ElementType::Unknown &&
                wanted != types.outputs[i])
                results[i] = values_.claim(lowercase(type));
        }
        addNode(type, castEach(inputs, types.inputs), attributes, results, node_->name);
        for (size_t i = 0; i < outputs.size(); ++i) {
            if (results[i] != outputs[i])
                addNode("Cast", {results[i]}, {{"to", int64_t{codeOfType(typeOf(outputs[i]))}}}, {outputs[i]}, "");
        }
    }

    void setOutput(size_t index, const std::string& value) override
    {
        const VariableId output = node_->output(index);
        if (output != VariableId::None)
            bind(output, typeOf(value) == ElementType::Unknown ? value : cast(value, graph_.info(output).type));
    }

private:
    ElementType typeOf(const std::string& value) const
    {
        const auto found = types_.find(value);
        return found == types_.end() ? ElementType::Unknown : found->second;
    }

    OperandTypes typesFor(std::string_view type, const Names& inputs, const Attributes& attributes,
                          size_t outputs) const
    {
        ElementTypes given;
        for (const std::string& input : inputs)
            require(firstOpsetWith(given.emplace_back(typeOf(input))), axiscope::nameOf(typeOf(input)));
        OperandTypes types = chooseOperandTypes(type, opset_, given, outputs);
        if (type == "Cast")
            types.outputs[0] = typeOfCode(attributeOr(attributes, "to", int64_t{0}));
        return types;
    }

    Names castEach(Names values, const ElementTypes& types)
    {
        for (size_t i = 0; i < values.size(); ++i)
            values[i] = cast(values[i], types[i]);
        return values;
    }

    const std::string& bind(VariableId variable, const std::string& name)
    {
        types_[name] = graph_.info(variable).type;
        return names_[variable] = name;
    }

    void writeMain()
    {
        target_ = model_.mutable_graph();
        target_->set_name("main");
        const Body& body = graph_.body();
        for (const VariableId input : body.inputs) {
            declare(*target_->add_input(), bind(input, claimEnd(graph_.variable(input).name, "input")), input);
            if (const Tensor* values = defaultOf(graph_.variable(input)))
                initializer(*values, nameOf(input));
        }
        Names outputs;
        for (const Body::Output& output : body.outputs) {
            const auto known = names_.find(output.variable);
            outputs.push_back(known != names_.end() && known->second == output.name ? output.name
                                                                                    : claimEnd(output.name, "output"));
            if (graph_.producer(output.variable) != nullptr && known == names_.end())
                bind(output.variable, outputs.back());
        }
        writeNodes(body);
        for (size_t i = 0; i < outputs.size(); ++i) {
            if (const std::string value = nameOf(body.outputs[i].variable); value != outputs[i])
                addNode("Identity", {value}, {}, {outputs[i]}, "");
            declare(*target_->add_output(), outputs[i], infoOf(body.outputs[i]));
        }
    }

    /// What was inferred, but with the names that the file gave to the extents that are not numbers.
    TensorInfo infoOf(const Body::Output& output) const
    {
        const Variable& variable = graph_.variable(output.variable);
        const auto& declared = output.declared ? output.declared : variable.declared;
        TensorInfo info = declared ? variable.info.completedBy(*declared) : variable.info;
        for (size_t i = 0; declared && declared->rank() == info.rank() && i < info.rank().value_or(0); ++i) {
            if (!(*info.shape)[i].isNumber() && (*declared->shape)[i].symbolName())
                (*info.shape)[i] = (*declared->shape)[i];
        }
        return info;
    }

    std::string claimEnd(const std::string& name, const std::string& role)
    {
        std::string claimed = values_.claim(name.empty() ? role : name);
        if (claimed != name)
            notices_.push_back(fmt::format("The {} {} is written as {}, since ONNX needs distinct names.", role,
                                           quote(name), quote(claimed)));
        return claimed;
    }

    void declare(onnx::ValueInfoProto& proto, const std::string& name, VariableId variable)
    {
        declare(proto, name, graph_.info(variable));
    }

    void declare(onnx::ValueInfoProto& proto, const std::string& name, const TensorInfo& stated)
    {
        proto.set_name(name);
        const auto refuse = [&](const std::string& cause) { refusals_.add("the value " + quote(name), cause); };
        const bool isInMain = target_ == model_.mutable_graph();
        // Inside the model, an optional is written as a sequence.
        const bool isSequence = stated.items && (stated.type == ElementType::Sequence || !isInMain);
        const TensorInfo& info = isSequence ? stated.items->common : stated;
        const int64_t since = !isInMain && info.type == ElementType::BFloat16 ? 16 : firstOpsetWith(info.type);
        if (codeOfType(info.type) == 0)
            return refuse(fmt::format("Its type is {}.", axiscope::nameOf(info.type)));
        if (opset_ < since)
            return refuse(fmt::format("Here {} needs opset {} or later.", axiscope::nameOf(info.type), since));
        if (isInMain && !isSequence && !info.shape)
            return refuse("ONNX must state its rank, which is unknown. Give each input a shape (with --shape on the "
                          "command line).");
        onnx::TypeProto* type = proto.mutable_type();
        auto& tensor = *(isSequence ? type->mutable_sequence_type()->mutable_elem_type() : type)->mutable_tensor_type();
        tensor.set_elem_type(codeOfType(info.type));
        if (info.shape)
            writeShape(*info.shape, *tensor.mutable_shape());
    }

    std::string nameOf(VariableId id)
    {
        if (id == VariableId::None)
            return {};
        if (const auto known = names_.find(id); known != names_.end())
            return known->second;
        const Variable& variable = graph_.variable(id);
        const std::string name = bind(id, values_.claim(variable.name.empty() ? "value" : variable.name));
        return variable.isConstant ? initializer(variable.info.value, name) : name;
    }

    Names outputNames()
    {
        Names names;
        for (const VariableId output : node_->outputs)
            names.push_back(output == VariableId::None ? values_.claim("unused") : nameOf(output));
        return names;
    }

    /// All go into the main graph, where every body can see them.
    std::string initializer(const Tensor& value, const std::string& name)
    {
        onnx::TensorProto* proto = model_.mutable_graph()->add_initializer();
        proto->set_name(name);
        weights_.emplace_back(proto, value);
        types_[name] = value.type();
        return name;
    }

    onnx::NodeProto& addNode(std::string_view type, Names inputs, const Attributes& attributes, const Names& outputs,
                             const std::string& name)
    {
        while (!inputs.empty() && inputs.back().empty() && type != "Loop")
            inputs.pop_back();
        onnx::NodeProto& proto = *target_->add_node();
        proto.set_op_type(std::string(type));
        if (!name.empty())
            proto.set_name(nodes_.claim(name));
        proto.mutable_input()->Add(inputs.begin(), inputs.end());
        proto.mutable_output()->Add(outputs.begin(), outputs.end());
        for (const Attribute& attribute : attributes)
            writeAttribute(attribute, *proto.add_attribute());
        return proto;
    }

    void writeNodes(const Body& body)
    {
        const Node* owner = node_;
        for (const NodeId id : schedule(graph_, body.id).nodes) {
            progress_.report(++written_, graph_.nodeCount());
            node_ = &graph_.node(id);
            try {
                writeNode();
            } catch (const Diagnostic& diagnostic) {
                refusals_.add(placeOf(graph_.node(id)), diagnostic.cause());
            }
        }
        node_ = owner;
    }

    void writeNode()
    {
        const Operator& op = node_->op;
        if (node_->problem && (node_->problem->kind == Problem::Kind::Invalid ? !ops::isInBranch(graph_, node_->body)
                                                                              : !op.is<SourceOperator>()))
            throw Diagnostic(node_->problem->cause);
        if (const auto* source = op.as<SourceOperator>())
            return writeUnlowered(*source);
        if (!node_->bodies.empty())
            return writeControl();
        const auto writes = [&](bool (*write)(NodeWriter&)) { return write(*this); };
        if (std::ranges::none_of(std::array{writeArithmetic, writeWindowOperator, writePadding, writeLayer,
                                            writeResizing, writeComposite, writeAttention, writeQuantization,
                                            writeSequenceOperator, writePlainOperator},
                                 writes))
            fail("ONNX has no such operator.");
    }

    void writeUnlowered(const SourceOperator& op)
    {
        const size_t colon = op.type.rfind(':');
        const std::string domain = colon == std::string::npos ? "" : op.type.substr(0, colon);
        if (op.dialect != "onnx" || op.isAbridged || !node_->bodies.empty())
            fail("Axiscope doesn't know this operator well enough to write it anew.");
        if (domain.empty() && op.version != opset_)
            fail("Axiscope doesn't know this operator, so it can only be written in its own opset, {}.", op.version);
        domains_[domain] = op.version;
        Names outputs;
        std::ranges::transform(node_->outputs, std::back_inserter(outputs), [&](VariableId id) { return nameOf(id); });
        addNode(op.type.substr(colon + 1), inputs(), op.values, outputs, node_->name).set_domain(domain);
    }

    /// ONNX's bodies read the outer graph by name, so what a body captures is no input there.
    void capture(const Body& body, size_t firstInner, size_t firstOuter)
    {
        for (size_t i = firstInner; i < body.inputs.size(); ++i)
            names_[body.inputs[i]] = input(firstOuter + i - firstInner);
    }

    onnx::AttributeProto subgraph(const std::string& name, BodyId id, size_t ownInputs, size_t firstCaptured)
    {
        const Body& body = graph_.body(id);
        onnx::AttributeProto attribute;
        attribute.set_name(name);
        attribute.set_type(onnx::AttributeProto::GRAPH);
        onnx::GraphProto* outer = std::exchange(target_, attribute.mutable_g());
        target_->set_name(name);
        capture(body, ownInputs, firstCaptured);
        for (size_t i = 0; i < ownInputs; ++i)
            declare(*target_->add_input(), nameOf(body.inputs[i]), body.inputs[i]);
        writeNodes(body);
        std::unordered_set<std::string> ownValues;
        for (const onnx::NodeProto& proto : target_->node())
            ownValues.insert(proto.output().begin(), proto.output().end());
        for (const Body::Output& output : body.outputs) {
            const std::string value = nameOf(output.variable);
            declare(*target_->add_output(), ownValues.erase(value) > 0 ? value : add("Identity", {value}),
                    output.variable);
        }
        target_ = outer;
        return attribute;
    }

    void writeControl()
    {
        const Node& owner = *node_;
        if (owner.op.is<ops::Call>()) {
            const Body& body = graph_.body(owner.bodies[0]);
            capture(body, 0, 0);
            writeNodes(body);
            for (size_t i = 0; i < owner.outputs.size(); ++i)
                setOutput(i, nameOf(body.outputs[i].variable));
            return;
        }
        std::string type = "If";
        size_t stated = 1;
        Attributes attributes;
        if (const auto* loop = owner.op.as<ops::Loop>()) {
            type = "Loop";
            stated = 2 + static_cast<size_t>(loop->carried);
        } else if (const auto* map = owner.op.as<ops::SequenceMap>()) {
            require(17, "SequenceMap");
            type = "SequenceMap";
            stated = static_cast<size_t>(std::clamp<int64_t>(map->mapped, 1, std::ssize(owner.inputs)));
        } else if (const auto* scan = owner.op.as<ops::Scan>()) {
            type = "Scan";
            stated = static_cast<size_t>(scan->carried) + scan->inputAxes.size();
            attributes = {{"num_scan_inputs", std::ssize(scan->inputAxes)},
                          {"scan_input_axes", scan->inputAxes},
                          {"scan_input_directions", scan->inputsReversed},
                          {"scan_output_axes", scan->outputAxes},
                          {"scan_output_directions", scan->outputsReversed}};
            std::erase_if(attributes,
                          [](const Attribute& attribute) { return attribute.value == AttributeValue(Dims()); });
        }
        std::vector<onnx::AttributeProto> bodies;
        if (type == "If")
            bodies = {subgraph("then_branch", owner.bodies[0], 0, 1), subgraph("else_branch", owner.bodies[1], 0, 1)};
        else
            bodies = {subgraph("body", owner.bodies[0], stated, stated)};
        Names operands;
        for (size_t i = 0; i < stated; ++i)
            operands.push_back(input(i));
        if (type == "If")
            operands = castEach(operands, {ElementType::Bool});
        addNode(type, operands, attributes, outputNames(), owner.name)
            .mutable_attribute()
            ->Add(bodies.begin(), bodies.end());
    }

    void writeWeightsApart(AtomicFile& file, const std::string& location)
    {
        // Runtimes map the file, and shape inference must find small operands inside the model.
        constexpr int64_t alignment = 4096;
        constexpr int64_t largestKeptInline = 1024;
        int64_t offset = 0;
        for (const auto& [proto, tensor] : weights_) {
            progress_.check();
            if (tensor.byteCount() <= largestKeptInline) {
                writeTensor(tensor, *proto);
                continue;
            }
            writeTensorHeader(tensor, *proto);
            proto->set_data_location(onnx::TensorProto::EXTERNAL);
            for (const auto& [key, value] : {std::pair("location", location),
                                             {"offset", std::to_string(offset)},
                                             {"length", std::to_string(tensor.byteCount())}}) {
                onnx::StringStringEntryProto& entry = *proto->add_external_data();
                entry.set_key(key);
                entry.set_value(value);
            }
            const int64_t gap = (alignment - tensor.byteCount() % alignment) % alignment;
            file.write(tensor.transient().bytes());
            file.write(std::string(static_cast<size_t>(gap), '\0'));
            offset += tensor.byteCount() + gap;
        }
    }

    const Graph& graph_;
    int64_t opset_;
    Progress progress_;
    onnx::ModelProto model_;
    onnx::GraphProto* target_ = nullptr;
    const Node* node_ = nullptr;
    size_t written_ = 0;
    std::unordered_map<VariableId, std::string> names_;
    std::unordered_map<std::string, ElementType> types_;
    UniqueNames values_;
    UniqueNames nodes_;
    std::map<std::string, int64_t> domains_;
    std::vector<std::pair<onnx::TensorProto*, Tensor>> weights_;
    Refusals refusals_;
    Names notices_;
};

} // namespace

std::vector<std::string> writeCanonical(const Graph& graph, const Path& path, const WriteOptions& options,
                                        const Progress& progress)
{
    if (options.opset != 0 && (options.opset < oldestWrittenOpset || options.opset > newestWrittenOpset))
        throw Diagnostic(fmt::format("Axiscope doesn't write opset {}.", options.opset),
                         fmt::format("Choose one from {} to {}.", oldestWrittenOpset, newestWrittenOpset));
    const int64_t opset = options.opset != 0 ? options.opset : suitableOpset(graph);
    const Graph native = nativeGraph(graph, opset);
    ModelProtoWriter writer(native, opset, progress);
    writer.save(path, options.largestInlineBytes);
    return writer.notices();
}

} // namespace axiscope::onnx_format
