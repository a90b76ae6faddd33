#include "core/formats/tensorflow/save/saving.h"
#include "core/formats/tensorflow/save/added_nodes.h"
#include "core/formats/tensorflow/tensorflow.h"
#include "core/formats/text_messages.h"
#include "core/lowering/lowering.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"

namespace axiscope::tensorflow_format {
namespace {

/// "node" for "node", "node:1", "node:output:0" and "^node".
std::string nodeIn(const std::string& input)
{
    const size_t first = input.starts_with('^') ? 1 : 0;
    return input.substr(first, input.find(':') - first);
}

/// TensorFlow refuses a graph whose notes on shapes are wrong, and needs none of them.
void forgetShapes(proto::GraphDef& graph)
{
    const auto isNote = [](std::string_view name) { return name == "_output_shapes" || name == "_input_shapes"; };
    const auto forget = [&](NodeDefs& nodes) {
        for (proto::NodeDef& node : nodes) {
            eraseAttributes(*node.mutable_attr(), isNote);
            if ((node.op().ends_with("While") || node.op().ends_with("If")) &&
                attributeOf(node, "output_shapes").has_list())
                attributeIn(node, "output_shapes").mutable_list()->Clear();
        }
    };
    forget(*graph.mutable_node());
    for (int i = 0; i < graph.library().function_size(); ++i) {
        proto::FunctionDef& function = *graph.mutable_library()->mutable_function(i);
        forget(*function.mutable_node_def());
        eraseAttributes(*function.mutable_attr(), isNote);
        for (proto::ArgAttrsEntry& argument : *function.mutable_arg_attr())
            eraseAttributes(*argument.mutable_value()->mutable_attr(), isNote);
    }
}

bool changesShapes(const Graph& original, const Graph& edited)
{
    bool changes = false;
    lowerGraph(original, {dialect()}).source.forEachVariable([&](const Variable& variable) {
        const Variable* now = edited.find(variable.id);
        changes = changes || (now != nullptr && now->info.shape != variable.info.shape);
    });
    return changes;
}

/// An edit is made to one use of a function, so that use gets a copy of its own.
class FunctionCopies {
public:
    explicit FunctionCopies(proto::GraphDef& graph) : graph_(graph) {}

    NodeDefs& nodesOf(const FunctionUse* use)
    {
        return use == nullptr ? *graph_.mutable_node() : *functionOf(use).mutable_node_def();
    }

    proto::FunctionDef& functionOf(const FunctionUse* use)
    {
        if (const auto known = copies_.find(use); known != copies_.end())
            return *known->second;
        proto::NodeDef& user = nodesOf(use->outer.get())[use->node];
        std::string& name = use->attribute.empty() ? *user.mutable_op()
                                                   : *attributeIn(user, use->attribute).mutable_func()->mutable_name();
        const auto& functions = graph_.library().function();
        const auto nameOfFunction = [](const proto::FunctionDef& function) { return function.signature().name(); };
        proto::FunctionDef copy = *std::ranges::find(functions, name, nameOfFunction);
        while (std::ranges::count(functions, name, nameOfFunction) > 0)
            name += "Edited";
        copy.mutable_signature()->set_name(name);
        // TensorFlow may swap in any function that claims the same meaning.
        eraseAttributes(*copy.mutable_attr(), [](std::string_view key) { return key.starts_with("api_"); });
        return *(copies_[use] = graph_.mutable_library()->add_function()) = std::move(copy);
    }

private:
    proto::GraphDef& graph_;
    std::map<const FunctionUse*, proto::FunctionDef*> copies_;
};

/// Carries the differences between the graph as read and as edited over to the message.
class Updater {
public:
    Updater(const TensorFlowFile& source, const Graph& edited, proto::GraphDef& graph)
        : source_(source), edited_(edited), graph_(graph), copies_(graph)
    {
    }

    void update() &&
    {
        for (const proto::NodeDef& node : graph_.node()) {
            for (const std::string& input : node.input())
                onceRead_.insert(nodeIn(input));
        }
        replaceConstants();
        visitNodes(source_.graph, [&](const Node& node) { updateNode(node); });
        updateInputs();
        dissolveBypassed();
        dropUnread();
        rename();
    }

private:
    /// Null unless one Const of the main graph is this variable, and no other.
    proto::NodeDef* ownConstOf(const Variable& variable) const
    {
        size_t namesakes = 0;
        source_.graph.forEachVariable([&](const Variable& other) { namesakes += other.name == variable.name ? 1 : 0; });
        const auto found = std::ranges::find(*graph_.mutable_node(), variable.name, &proto::NodeDef::name);
        return namesakes == 1 && found != graph_.mutable_node()->end() && found->op() == "Const" ? &*found : nullptr;
    }

    void replaceConstants()
    {
        for (const VariableId id : replacedConstants(source_.graph, edited_)) {
            const auto passesItOn = [&](NodeId reader) { return !source_.graph.node(reader).bodies.empty(); };
            if (proto::NodeDef* constant = ownConstOf(source_.graph.variable(id)))
                *attributeIn(*constant, "value").mutable_tensor() = messageOf(edited_.info(id).value);
            else if (source_.graph.isOutput(id) || std::ranges::any_of(source_.graph.readers(id), passesItOn))
                fail("The constant {} lies in a function that hands it on, so it can't be replaced.",
                     quote(edited_.variable(id).name));
            else
                givenToReaders_.insert(id);
        }
    }

    void updateNode(const Node& node)
    {
        const Node& now = edited_.node(node.id);
        const auto isGiven = [&](VariableId id) { return givenToReaders_.contains(id); };
        if (node.name != now.name) {
            const NodeInFile& site = source_.sites.at(node.id);
            if (site.use)
                throw Diagnostic("It lies in a function, where its name is another.", "Leave its name as it was.");
            newNames_[site.node().name()] = now.name;
        }
        if (node.op.isIdenticalTo(now.op) && node.inputs == now.inputs && std::ranges::none_of(node.inputs, isGiven))
            return;
        const NodeInFile& site = source_.sites.at(node.id);
        NodeDefs& nodes = copies_.nodesOf(site.use.get());
        proto::NodeDef own = nodes[site.index];
        const std::string name = own.name();
        std::map<VariableId, std::string> spellings;
        for (int i = 0; i < std::min<int>(own.input_size(), static_cast<int>(node.inputs.size())); ++i) {
            if (!isGiven(node.inputs[i]))
                spellings[node.inputs[i]] = own.input(i);
        }
        NodeAdder adder(nodes, site.use != nullptr, [&](const std::string& wanted) { return claim(nodes, wanted); });
        const auto spell = [&](VariableId id) {
            if (!spellings.contains(id))
                spellings[id] = adder.addConstant(name + "/constant", messageOf(edited_.info(id).value));
            return spellings[id];
        };
        // The last node takes the name by which others read the result.
        for (const Node* part : nodesInPlaceOf(node, source_.graph, edited_)) {
            const std::string suffix =
                part->id == node.id && part->op.is<SourceOperator>() ? own.op() : std::string(part->op.name());
            const std::string partName = part->output() == node.output() ? name : claim(nodes, name + "/" + suffix);
            if (part->op.is<SourceOperator>()) {
                own.set_name(partName);
                updateAttributes(node, *part, own);
                for (int i = 0; i < std::ssize(part->inputs); ++i)
                    own.set_input(i, spell(part->inputs[i]));
                *nodes.Add() = own;
                spellings[part->output()] = partName + (site.use ? ":output:0" : "");
                continue;
            }
            const AddedOperator added = AddedOperator::of(edited_, *part);
            std::vector<std::string> inputs;
            std::ranges::transform(added.inputs, std::back_inserter(inputs), spell);
            spellings[part->output()] = adder.addOperator(partName, added, inputs, edited_.info(part->input(0)).type);
        }
        nodes.SwapElements(site.index, nodes.size() - 1);
        nodes.RemoveLast();
        if (site.use && !edited_.producer(node.output())->op.is<SourceOperator>())
            respellResult(copies_.functionOf(site.use.get()), name, spellings[node.output()]);
        else if (!now.op.is<SourceOperator>() && nodes[site.index].op() == "Identity" &&
                 !edited_.isOutput(node.output()))
            bypassed_[name] = nodes[site.index].input(0);
    }

    std::string claim(const NodeDefs& nodes, const std::string& wanted)
    {
        const auto [names, isNew] = names_.try_emplace(&nodes);
        for (int i = 0; isNew && i < nodes.size(); ++i)
            names->second.claim(nodes[i].name());
        return names->second.claim(wanted);
    }

    /// In a function, a result is spelled with the name that its operator has for it.
    static void respellResult(proto::FunctionDef& function, const std::string& name, const std::string& spelling)
    {
        const auto respell = [&](std::string& input) { input = input.starts_with(name + ":") ? spelling : input; };
        for (proto::NodeDef& node : *function.mutable_node_def())
            std::ranges::for_each(*node.mutable_input(), respell);
        for (proto::NameEntry& result : *function.mutable_ret())
            respell(*result.mutable_value());
    }

    void updateInputs()
    {
        source_.graph.forEachVariable([&](const Variable& old) {
            const Variable* now = old.producer == NodeId::None ? edited_.find(old.id) : nullptr;
            const auto placeholder = source_.placeholders.find(old.id);
            const bool isPlaceholder = placeholder != source_.placeholders.end();
            if (now != nullptr && isPlaceholder && now->info.shape != old.info.shape)
                writeShape(now->info.shape,
                           *attributeIn(*graph_.mutable_node(placeholder->second), "shape").mutable_shape());
            if (now == nullptr || now->name == old.name)
                return;
            if (!isPlaceholder && ownConstOf(old) == nullptr)
                fail("{} is no Placeholder or Const of the main graph, so it can't be renamed.", quote(old.name));
            newNames_[old.name] = now->name;
        });
    }

    void dissolveBypassed()
    {
        for (proto::NodeDef& node : *graph_.mutable_node()) {
            for (std::string& input : *node.mutable_input()) {
                // A damaged file may have a cycle of them.
                for (size_t steps = 0; steps < bypassed_.size() && bypassed_.contains(nodeIn(input)); ++steps)
                    input = input.starts_with('^') ? "^" + nodeIn(bypassed_[nodeIn(input)]) : bypassed_[nodeIn(input)];
            }
        }
    }

    /// What nothing reads any longer would be taken for an output.
    void dropUnread()
    {
        NodeDefs& nodes = *graph_.mutable_node();
        for (const Body::Output& output : source_.graph.body().outputs)
            onceRead_.erase(nodeIn(output.name));
        for (int before = 0; std::exchange(before, nodes.size()) != nodes.size();) {
            std::set<std::string> read;
            for (const proto::NodeDef& node : nodes)
                std::ranges::transform(node.input(), std::inserter(read, read.end()), nodeIn);
            const auto isUnread = [&](const proto::NodeDef& node) {
                return onceRead_.contains(node.name()) && !read.contains(node.name()) &&
                       !node.op().starts_with("Placeholder");
            };
            nodes.erase(std::remove_if(nodes.begin(), nodes.end(), isUnread), nodes.end());
        }
    }

    void rename()
    {
        for (proto::NodeDef& node : *graph_.mutable_node()) {
            if (const auto found = newNames_.find(node.name()); found != newNames_.end())
                node.set_name(found->second);
            for (std::string& input : *node.mutable_input()) {
                if (const auto found = newNames_.find(nodeIn(input)); found != newNames_.end())
                    input.replace(input.starts_with('^') ? 1 : 0, found->first.size(), found->second);
            }
            // These name the nodes that it wants to share a device with.
            if (!newNames_.empty() || !bypassed_.empty())
                eraseAttributes(*node.mutable_attr(), [](std::string_view name) { return name == "_class"; });
        }
        std::set<std::string> names;
        for (const proto::NodeDef& node : graph_.node()) {
            if (!names.insert(node.name()).second && !newNames_.empty())
                throw Diagnostic(fmt::format("The file has another node named {}.", quote(node.name())),
                                 "Choose another name.");
        }
    }

    const TensorFlowFile& source_;
    const Graph& edited_;
    proto::GraphDef& graph_;
    FunctionCopies copies_;
    std::map<const NodeDefs*, UniqueNames> names_;
    /// Replaced constants that are no Const of their own, so that each reader gets one.
    std::set<VariableId> givenToReaders_;
    // These concern the main graph.
    std::set<std::string> onceRead_;
    std::map<std::string, std::string> bypassed_;
    std::map<std::string, std::string> newNames_;
};

} // namespace

void updateAttributes(const Node& original, const Node& edited, proto::NodeDef& message)
{
    for (const auto& change : changedAttributes(original.op, edited.op)) {
        if (change.second)
            writeAttribute({change.first, *change.second}, message);
        else
            eraseAttributes(*message.mutable_attr(), [&](std::string_view name) { return name == change.first; });
    }
}

proto::GraphDef updatedGraph(const TensorFlowFile& source, const Graph& edited)
{
    proto::GraphDef graph = readWholeGraph(*source.file, source.kind);
    Updater(source, edited, graph).update();
    if (changesShapes(source.graph, edited) || edited.nodeCount() != source.graph.nodeCount())
        forgetShapes(graph);
    return graph;
}

void writeGraph(const proto::GraphDef& graph, const Path& path, bool usuallyText)
{
    if (graph.ByteSizeLong() > largestMessage)
        throw Diagnostic("The model is larger than the 2 GB that a GraphDef can hold.", "Export it as ONNX.");
    if (path.stem() == "saved_model" || path.extension() == ".meta")
        throw Diagnostic(fmt::format("That name is for a {}, and what is saved is a GraphDef.",
                                     path.extension() == ".meta" ? "MetaGraph" : "SavedModel"),
                         "Choose another name, such as frozen.pb.")
            .inFile(utf8(path));
    const std::string extension = lowercase(utf8(path.extension()));
    const bool asText = extension == ".pbtxt" || (usuallyText && extension != ".pb");
    writeFile(path, asText ? printTextMessage(graph) : graph.SerializeAsString());
}

} // namespace axiscope::tensorflow_format
