#include "core/formats/onnx/save/source_file.h"

#include "core/formats/onnx/onnx.h"
#include "core/formats/onnx/save/respell.h"
#include "core/formats/onnx/type_codes.h"
#include "core/formats/onnx/windows.h"
#include "core/formats/onnx/wire.h"
#include "core/ir/input_defaults.h"
#include "core/support/file_set.h"
#include "core/support/partial_files.h"
#include "core/support/text.h"
#include "core/targets/added_operators.h"
#include "core/targets/legal_source.h"

#include <unordered_map>

namespace axiscope::onnx_format {
namespace {

constexpr int functionOverloadField = 13;
constexpr int nodeOverloadField = 8;

using NodeProtos = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

/// Carries the differences between the graph as read and as edited over to the message.
class ModelProtoUpdater {
public:
    ModelProtoUpdater(onnx::ModelProto& model, const Graph& original, const Graph& edited)
        : model_(model), original_(original), edited_(edited), replaced_(replacedConstants(original, edited))
    {
    }

    bool updateGraph(onnx::GraphProto& proto, BodyId body)
    {
        // Their old names may be given to other variables.
        const bool valuesChanged = updateInitializers(proto, body);
        renameVariables(proto, body);
        const bool nodesChanged = updateNodes(*proto.mutable_node(), body);
        std::unordered_map<std::string, const Variable*> changed;
        std::unordered_map<std::string, ElementType> types;
        const auto note = [&](const VariableIds& ids) {
            for (const VariableId id : ids) {
                if (nodesChanged && id != VariableId::None && isFloat(edited_.info(id).type))
                    types[edited_.variable(id).name] = edited_.info(id).type;
                if (original_.find(id) != nullptr && edited_.variable(id).declared != original_.variable(id).declared)
                    changed[edited_.variable(id).name] = &edited_.variable(id);
            }
        };
        note(edited_.body(body).inputs);
        for (const NodeId id : edited_.nodesOf(body))
            note(edited_.node(id).outputs);
        // A repair may leave a result in float32, and runtimes refuse a file that says otherwise.
        for (onnx::ValueInfoProto& value : *proto.mutable_value_info()) {
            if (types.contains(value.name()) && value.type().has_tensor_type())
                value.mutable_type()->mutable_tensor_type()->set_elem_type(codeOfType(types.at(value.name())));
        }
        for (auto* values : {proto.mutable_input(), proto.mutable_output(), proto.mutable_value_info()}) {
            for (onnx::ValueInfoProto& value : *values) {
                const auto found = changed.find(value.name());
                const bool isShaped = value.type().tensor_type().has_shape() ||
                                      (values == proto.mutable_input() && value.type().has_tensor_type());
                if (found == changed.end() || !isShaped)
                    continue;
                auto& shape = *value.mutable_type()->mutable_tensor_type()->mutable_shape();
                writeShape(found->second->info.shape.value_or(Shape(static_cast<size_t>(shape.dim_size()))), shape);
            }
        }
        return nodesChanged || valuesChanged;
    }

private:
    bool updateNodes(NodeProtos& protos, BodyId body)
    {
        bool changed = false;
        NodeProtos given;
        given.Swap(&protos);
        int index = 0;
        for (const NodeId id : original_.nodesOf(body)) {
            onnx::NodeProto& proto = given[index++];
            const Node& node = original_.node(id);
            if (edited_.find(id) == nullptr) {
                changed = true;
                continue;
            }
            const Node& edited = edited_.node(id);
            if (node.name != edited.name) {
                proto.set_name(edited.name);
                changed = true;
            }
            if (!node.op.isIdenticalTo(edited.op)) {
                updateAttributes(proto, node.op, edited.op);
                if (node.op.name() != edited.op.name()) {
                    proto.set_op_type(std::string(edited.op.name()));
                    proto.clear_domain();
                }
                changed = true;
            }
            changed = updateBodies(proto, node) || changed;
            const auto isRenamed = [&](VariableId variable) { return renamed(variable) != nullptr; };
            if (node.inputs != edited.inputs || node.outputs != edited.outputs ||
                std::ranges::any_of(node.inputs, isRenamed) || std::ranges::any_of(node.outputs, isRenamed)) {
                rewire(proto, edited, protos);
                changed = true;
            }
            protos.Add()->Swap(&proto);
            if (node.outputs != edited.outputs)
                addNew(node.output(), protos);
        }
        return changed;
    }

    /// Names the node's operands and results, after adding the nodes and constants that the edits put before it.
    void rewire(onnx::NodeProto& proto, const Node& node, NodeProtos& into)
    {
        const auto nameOf = [&](VariableId id) { return id == VariableId::None ? "" : edited_.variable(id).name; };
        proto.clear_input();
        proto.clear_output();
        const size_t stated = node.inputs.size() - node.op.as<SourceOperator>()->captures;
        for (const VariableId input : std::span(node.inputs).first(stated)) {
            addNew(input, into);
            proto.add_input(nameOf(input));
        }
        for (const VariableId output : node.outputs)
            proto.add_output(nameOf(output));
    }

    void addNew(VariableId id, NodeProtos& into)
    {
        const Node* producer = edited_.producer(id);
        const bool isNewConstant = edited_.constant(id) != nullptr && original_.find(id) == nullptr;
        if ((!isNewConstant && (producer == nullptr || original_.find(producer->id) != nullptr)) ||
            !added_.insert(id).second)
            return;
        const Variable& variable = edited_.variable(id);
        onnx::NodeProto proto;
        // Functions have no initializers, and old files would have to list them as inputs.
        if (isNewConstant && variable.body == BodyId::Main && model_.ir_version() >= 4) {
            onnx::TensorProto& initializer = *model_.mutable_graph()->add_initializer();
            writeTensor(variable.info.value, initializer);
            return initializer.set_name(variable.name);
        }
        if (isNewConstant) {
            proto.set_op_type("Constant");
            proto.add_output(variable.name);
            writeAttribute({"value", variable.info.value}, *proto.add_attribute());
        } else {
            proto.set_name(producer->name);
            proto.set_op_type(std::string(producer->op.name()));
            updateAttributes(proto, SourceOperator(), producer->op);
            rewire(proto, *producer, into);
        }
        into.Add()->Swap(&proto);
    }

    /// Null unless the variable is one of the file's, and has another name now.
    const Variable* renamed(VariableId id) const
    {
        const Variable* old = original_.find(id);
        const Variable* now = edited_.find(id);
        return old != nullptr && now != nullptr && old->name != now->name ? now : nullptr;
    }

    void renameVariables(onnx::GraphProto& proto, BodyId body) const
    {
        std::unordered_map<std::string, std::string> names;
        original_.forEachVariable([&](const Variable& variable) {
            if (const Variable* now = variable.body == body ? renamed(variable.id) : nullptr)
                names[variable.name] = now->name;
        });
        const auto rename = [&](auto& list) {
            for (auto& item : list) {
                if (const auto found = names.find(item.name()); found != names.end())
                    item.set_name(found->second);
            }
        };
        rename(*proto.mutable_initializer());
        for (auto* values : {proto.mutable_input(), proto.mutable_output(), proto.mutable_value_info()})
            rename(*values);
    }

    /// Gives the initializers their new values, and drops the entries of all variables that are no longer read.
    bool updateInitializers(onnx::GraphProto& proto, BodyId body) const
    {
        std::set<std::string> dropped;
        original_.forEachVariable([&](const Variable& variable) {
            const bool isUnread = variable.isConstant && original_.isUsed(variable.id) && !edited_.isUsed(variable.id);
            if (variable.body == body && (isUnread || edited_.find(variable.id) == nullptr))
                dropped.insert(variable.name);
        });
        const auto drop = [&](auto& list) {
            const auto isDropped = [&](const auto& item) { return dropped.contains(item.name()); };
            list.erase(std::remove_if(list.begin(), list.end(), isDropped), list.end());
        };
        drop(*proto.mutable_initializer());
        drop(*proto.mutable_input());
        drop(*proto.mutable_value_info());

        bool changed = false;
        for (const VariableId id : replaced_) {
            const Variable& old = original_.variable(id);
            if (old.body != body || dropped.contains(old.name))
                continue;
            const auto initializer =
                std::ranges::find(*proto.mutable_initializer(), old.name, &onnx::TensorProto::name);
            if (initializer == proto.mutable_initializer()->end())
                fail("The constant {} is sparse, and can't be given other values.", quote(old.name));
            initializer->Clear();
            writeTensor(*storedValues(edited_.variable(id)), *initializer);
            initializer->set_name(old.name);
            for (auto* values : {proto.mutable_input(), proto.mutable_value_info()}) {
                const auto value = std::ranges::find(*values, old.name, &onnx::ValueInfoProto::name);
                if (value == values->end())
                    continue;
                auto& declared = *value->mutable_type()->mutable_tensor_type();
                declared.set_elem_type(initializer->data_type());
                if (declared.has_shape())
                    writeShape(edited_.info(id).shape.value(), *declared.mutable_shape());
            }
            changed = true;
        }
        return changed;
    }

    static void updateAttributes(onnx::NodeProto& proto, const Operator& before, const Operator& after)
    {
        auto& list = *proto.mutable_attribute();
        for (const auto& [name, value] : changedAttributes(before, after)) {
            const auto entry = std::ranges::find(list, name, &onnx::AttributeProto::name);
            if (value)
                writeAttribute({name, *value}, entry == list.end() ? *list.Add() : *entry);
            else if (entry != list.end())
                list.erase(entry);
        }
    }

    bool updateBodies(onnx::NodeProto& proto, const Node& node)
    {
        const std::vector<std::string>& names = node.op.as<SourceOperator>()->bodyNames;
        bool changed = false;
        for (size_t i = 0; i < names.size(); ++i) {
            if (names[i].empty())
                return updateCall(proto, node.bodies[i]);
            const auto entry = std::ranges::find(*proto.mutable_attribute(), names[i], &onnx::AttributeProto::name);
            if (entry != proto.mutable_attribute()->end() && entry->has_g())
                changed = updateGraph(*entry->mutable_g(), node.bodies[i]) || changed;
        }
        return changed;
    }

    /// An edit is made to one call, so that call gets a function of its own.
    bool updateCall(onnx::NodeProto& call, BodyId body)
    {
        const auto keyOf = [](const onnx::FunctionProto& function) { return functionKey(function); };
        onnx::FunctionProto function = *std::ranges::find(model_.functions(), functionKey(call), keyOf);
        const bool nodesChanged = updateNodes(*function.mutable_node(), body);
        if (!nodesChanged && !declaresStaleShapes(function, body))
            return false;
        do
            function.set_name(function.name() + fmt::format("_edit{}", ++copies_));
        while (std::ranges::count(model_.functions(), functionKey(function), keyOf) > 0);
        function.mutable_unknown_fields()->DeleteByNumber(functionValueInfoField);
        if (const auto* field = onnx::FunctionProto::descriptor()->FindFieldByNumber(functionValueInfoField))
            onnx::FunctionProto::GetReflection()->ClearField(&function, field);
        call.set_op_type(function.name());
        *model_.add_functions() = std::move(function);
        return true;
    }

    bool declaresStaleShapes(const onnx::FunctionProto& function, BodyId body) const
    {
        const auto isStale = [&](VariableId id) {
            return edited_.variable(id).declared != original_.variable(id).declared;
        };
        return !fieldBytes(function, functionValueInfoField).empty() &&
               std::ranges::any_of(edited_.body(body).inputs, isStale);
    }

    onnx::ModelProto& model_;
    const Graph& original_;
    const Graph& edited_;
    VariableIds replaced_;
    std::set<VariableId> added_;
    int copies_ = 0;
};

/// An edit of ONNX's own attributes, such as `pads`, may give a window that runtimes get wrong. Such a node gets its
/// own padding as an override, so that saving states the window in another way.
Graph withMisreadWindowsOverridden(const Graph& original, const Graph& edited)
{
    const Dialects dialects{dialect()};
    SourceGraphEditor editor(edited, dialects);
    edited.forEachNode([&](const Node& node) {
        const auto* op = node.op.as<SourceOperator>();
        const Node* old = original.find(node.id);
        if (op == nullptr || node.problem || hasWindowOverride(node.op) ||
            (old != nullptr && old->op.isIdenticalTo(node.op)))
            return;
        if (const auto window = editor.windowOf(node); window && !acceptsWindow(*window, op->version)) {
            SourceOperator overridden = *op;
            overridden.windowOverride = {window->choice().get(WindowSetting::Padding)};
            editor.setOperator(node.id, overridden);
        }
    });
    return editor.graph();
}

bool haveSameBytes(const InputFile& a, const InputFile& b, const Progress& progress)
{
    constexpr uint64_t chunkSize = 1U << 22U;
    for (uint64_t offset = 0; a.size() == b.size() && offset < a.size(); offset += chunkSize) {
        progress.report(offset, a.size());
        if (a.read(offset, chunkSize) != b.read(offset, chunkSize))
            return false;
    }
    return a.size() == b.size();
}

/// The saved model names its weight files as the original does, so they must be beside it too.
void provideExternalFiles(const Weights& weights, const Path& model, FileSet& files, const Progress& progress)
{
    std::map<Path, SideFile> copies;
    for (const auto& [location, external] : weights.externalFiles()) {
        const Path target = model.parent_path() / location;
        std::error_code error;
        if (external.refusal)
            continue;
        if (target.lexically_normal() == model.lexically_normal())
            throw Diagnostic("The model's weights need this name.", "Choose another name.").inFile(utf8(model));
        if (!std::filesystem::exists(target, error))
            copies.emplace(target.lexically_normal(), external.file);
        else if (!external.file.isAt(target) && !haveSameBytes(*external.file.open(), InputFile(target), progress))
            throw Diagnostic("The model's weights must go here, but a different file has this name.",
                             "Save into another folder.")
                .inFile(utf8(target));
    }
    for (const auto& [target, source] : copies) {
        if (target.parent_path() != model.lexically_normal().parent_path())
            files.addFolder(target.parent_path());
        const auto original = source.open();
        files.add(target, [&](AtomicFile& copy) { copyRange(*original, 0, original->size(), copy, progress); });
    }
}

} // namespace

std::string functionKey(const onnx::FunctionProto& function)
{
    return normalDomain(function.domain()) + '\0' + function.name() + '\0' +
           join(fieldBytes(function, functionOverloadField), "");
}

std::string functionKey(const onnx::NodeProto& node)
{
    return normalDomain(node.domain()) + '\0' + node.op_type() + '\0' + join(fieldBytes(node, nodeOverloadField), "");
}

std::vector<std::string> SourceFile::save(const Graph& edited, const Path& path, const Progress& progress) const
{
    onnx::ModelProto model;
    const Encoding wanted = encodingFor(path, encoding);
    // Payloads can be spliced only into a binary file.
    const bool needsPayloads = encoding == Encoding::Binary && wanted != Encoding::Binary;
    if (!model.ParseFromString(needsPayloads ? weights.model().readAll() : message))
        fail("The model that was read can't be parsed again.");
    LegalSource legal = legalizeSource(withMisreadWindowsOverridden(graph, edited), dialect());
    int64_t opset = 1;
    for (const onnx::OperatorSetIdProto& imported : model.opset_import())
        opset = normalDomain(imported.domain()).empty() ? imported.version() : opset;
    const Graph written = withAddedNodesInOnnx(withoutBypassed(graph, legal.graph), opset);
    ModelProtoUpdater(model, graph, written).updateGraph(*model.mutable_graph(), BodyId::Main);
    FileSet files;
    provideExternalFiles(weights, path, files, progress);
    files.add(behindLinks(path), [&](AtomicFile& target) {
        if (wanted == Encoding::Binary)
            writeWithPayloads(model.SerializeAsString(), weights.model(), target, progress);
        else
            target.write(printTextModel(model.SerializeAsString(), wanted));
    });
    files.commit();
    if (encoding != Encoding::Binary && wanted == Encoding::Binary)
        legal.notices.emplace_back("The text is saved in binary, as runtimes expect of a file with this extension. For "
                                   "text, choose a name that ends in .txtpb.");
    return legal.notices;
}

} // namespace axiscope::onnx_format
