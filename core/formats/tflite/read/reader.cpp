#include "core/formats/tflite/read/reader.h"

#include "core/formats/call_tree.h"
#include "core/formats/tensorflow/entry_points.h"
#include "core/support/text.h"

namespace axiscope::tflite_format {
namespace {

constexpr size_t mostItems = 4'000'000;
/// Each loop's body is lowered several times, so the time grows with the power of this.
constexpr size_t deepestSubgraph = 6;

void requireRoom(const ModelFile& file, const Subgraph& entry)
{
    const auto contentsOf = [&](const Subgraph& subgraph) {
        CallTree<Subgraph>::Contents contents{1 + subgraph.tensors.size()};
        const auto count = [&](const Dims& positions) {
            // A name is copied to each variable, node and output that has it.
            for (const int64_t position : positions)
                contents.nodes += 1 + (position < 0 ? 0 : subgraph.tensors[position].name.size() / 256);
        };
        count(subgraph.inputs);
        count(subgraph.outputs);
        for (const OperatorEntry& op : subgraph.operators) {
            ++contents.nodes;
            count(op.inputs);
            count(op.outputs);
            count(op.intermediates);
            for (const int64_t callee : op.subgraphs)
                contents.callees.push_back(&file.subgraphs[callee]);
            if (op.op.type == "WHILE")
                contents.callees.push_back(&file.subgraphs[op.subgraphs.front()]);
        }
        return contents;
    };
    if (CallTree<Subgraph>(contentsOf, deepestSubgraph + 1).count(entry, mostItems) > mostItems)
        throw Diagnostic(fmt::format("With its subgraphs expanded, the model has more than {} nodes and connections.",
                                     withThousands(mostItems)),
                         "Axiscope reads no larger graph.");
}

/// Whether the sequence of the operators tells what each READ_VARIABLE finds: no loop, branch or other operator
/// touches a variable.
bool hasTraceableVariables(const ModelFile& file)
{
    std::set<int64_t> bodies;
    for (const Subgraph& subgraph : file.subgraphs) {
        const auto isHandle = [&](int64_t position) { return position >= 0 && subgraph.tensors[position].isResource; };
        for (const OperatorEntry& op : subgraph.operators) {
            if (!isOneOf(op.op.type, {"READ_VARIABLE", "ASSIGN_VARIABLE"}) && std::ranges::any_of(op.inputs, isHandle))
                return false;
            if (op.op.type != "CALL_ONCE")
                bodies.insert(op.subgraphs.begin(), op.subgraphs.end());
        }
    }
    return std::ranges::none_of(bodies, [&](int64_t body) {
        return std::ranges::any_of(file.subgraphs[body].tensors, &TensorEntry::isResource);
    });
}

bool isComplex(ElementType type)
{
    return type == ElementType::Complex64 || type == ElementType::Complex128;
}

/// A fused operator's name lists the nodes that it stands for, with semicolons, and the first says where it belongs.
/// The scopes around the whole model are left out, since the nodes that the converter adds at its ends are not in them.
std::map<NodeId, std::vector<ModuleName>> modulesIn(const Graph& graph)
{
    constexpr size_t longestScope = 256;
    std::map<NodeId, std::vector<ModuleName>> modules;
    graph.forEachNode([&](const Node& node) {
        const std::vector<std::string> parts =
            split(node.name.substr(0, std::min(node.name.find(';'), longestScope)), '/');
        if (parts.size() > 1 || node.name.find('/') != std::string::npos)
            modules[node.id] = {};
        for (size_t i = 0; i + 1 < parts.size(); ++i)
            modules[node.id].push_back({parts[i], {}});
    });
    std::ptrdiff_t shared = PTRDIFF_MAX;
    for (const auto& [id, path] : modules) {
        const auto end =
            std::ranges::mismatch(path, modules.begin()->second, {}, &ModuleName::name, &ModuleName::name).in1;
        shared = path.empty() ? shared : std::min(shared, end - path.begin());
    }
    for (auto& [id, path] : modules)
        path.erase(path.begin(), path.begin() + std::min(shared, std::ssize(path)));
    return modules;
}

class Reader {
public:
    Reader(const ModelFile& file, Progress progress)
        : file_(file),
          progress_(std::move(progress)),
          tracesVariables_(hasTraceableVariables(file)),
          hasReliableShapes_(std::ranges::any_of(file.subgraphs.front().tensors, &TensorEntry::isShapeReliable))
    {
    }

    Model read(const EntryPoint& entry) &&
    {
        Scope scope(file_.subgraphs[entry.subgraph], BodyId::Main);
        Body body;
        UniqueNames symbols;
        for (const auto& [name, position] : entry.inputs) {
            TensorInfo info = scope.subgraph.tensors[position].info.withoutValues();
            if (!info.shape && !hasReliableShapes_)
                info.shape = Shape();
            info = tensorflow_format::withSymbols(info, name, symbols);
            scope.variables[position] = body.inputs.emplace_back(graph_.newVariableId());
            graph_.put(Variable{body.inputs.back(), BodyId::Main, name, NodeId::None, false, info,
                                std::make_shared<const TensorInfo>(info)});
        }
        readOperators(scope);
        for (const auto& [name, position] : entry.outputs)
            body.outputs.push_back({name, variableAt(scope, position)});
        graph_.put(std::move(body));
        model_.modules = modulesIn(graph_);
        return std::move(model_);
    }

private:
    /// One reading of a subgraph into a body.
    struct Scope {
        const Subgraph& subgraph;
        BodyId body;
        /// What each tensor holds at the operator that is being read.
        VariableIds variables;
        /// The names of the model's variables, by the tensors that are their handles.
        std::map<int64_t, std::string> handles;
        std::set<int64_t> changedStates;

        Scope(const Subgraph& read, BodyId into) : subgraph(read), body(into), variables(read.tensors.size()) {}
    };

    VariableId newVariable(BodyId body, const std::string& name)
    {
        const VariableId id = graph_.newVariableId();
        graph_.put(Variable{id, body, name});
        return id;
    }

    /// A tensor that nothing has written still gets a variable, so that its reader can be drawn and blamed.
    VariableId variableAt(Scope& scope, int64_t position)
    {
        if (position < 0)
            return VariableId::None;
        if (scope.variables[position] == VariableId::None) {
            const TensorEntry& tensor = scope.subgraph.tensors[position];
            TensorInfo info = tensor.info;
            // An empty constant has no bytes to tell it by.
            if (const auto dims = info.dims(); dims && std::ranges::count(*dims, 0) > 0)
                info = TensorInfo::of(Tensor(info.type, *dims));
            scope.variables[position] = graph_.newVariableId();
            graph_.put(Variable{scope.variables[position], scope.body, tensor.name, NodeId::None,
                                info.value.isPresent(), info});
        }
        return scope.variables[position];
    }

    VariableId addOutput(Scope& scope, int64_t position, const Node& node, const std::string& type)
    {
        if (position < 0)
            return VariableId::None;
        const TensorEntry& tensor = scope.subgraph.tensors[position];
        Variable output{graph_.newVariableId(), scope.body, tensor.name, node.id};
        // Complex numbers are lowered to reals with one more axis.
        if (!isComplex(tensor.info.type)) {
            output.info = {tensor.info.type,
                           hasReliableShapes_ || type.starts_with("CUSTOM:") ? tensor.info.shape : std::nullopt};
            output.declared = std::make_shared<const TensorInfo>(output.info);
        }
        graph_.put(output);
        return scope.variables[position] = output.id;
    }

    void readOperators(Scope& scope)
    {
        if (std::ranges::count(calling_, &scope.subgraph) > 0 || calling_.size() > deepestSubgraph)
            throw Diagnostic(
                fmt::format("The subgraph {} runs itself, or is nested too deeply.", quote(scope.subgraph.name)),
                fmt::format("Axiscope reads {} levels of loops and conditions.", deepestSubgraph));
        calling_.push_back(&scope.subgraph);
        for (const OperatorEntry& entry : scope.subgraph.operators) {
            progress_.check();
            if (!tracesVariables_ || scope.body != BodyId::Main || !traceVariable(scope, entry))
                addNode(scope, entry);
        }
        calling_.pop_back();
    }

    VariableIds readSubgraph(int64_t index, BodyId body, const VariableIds& arguments, size_t results)
    {
        Scope scope(file_.subgraphs[index], body);
        const Subgraph& subgraph = scope.subgraph;
        if (arguments.size() != subgraph.inputs.size() || results != subgraph.outputs.size())
            failAsDamaged(fmt::format("the subgraph {} has other inputs or outputs than the operator that runs it",
                                      quote(subgraph.name)));
        for (size_t i = 0; i < arguments.size(); ++i)
            scope.variables[subgraph.inputs[i]] = arguments[i];
        readOperators(scope);
        VariableIds outputs;
        for (const int64_t position : subgraph.outputs)
            outputs.push_back(variableAt(scope, position));
        return outputs;
    }

    /// Follows a variable through the first run, so that reading it is to read what was last assigned. False for an
    /// operator that has nothing to do with that.
    bool traceVariable(Scope& scope, const OperatorEntry& entry)
    {
        const std::string& type = entry.op.type;
        if (type == "CALL_ONCE") {
            readSubgraph(entry.subgraphs.front(), scope.body, {}, 0);
            return true;
        }
        if (type == "VAR_HANDLE" && entry.outputs.size() == 1) {
            const auto part = [&](const char* name) { return attributeOr(entry.op.values, name, std::string()); };
            scope.handles[entry.outputs[0]] =
                part("container") + (part("container").empty() ? "" : "/") + part("shared_name");
            return true;
        }
        const bool assigns = type == "ASSIGN_VARIABLE" && entry.inputs.size() == 2 && entry.inputs[1] >= 0;
        if ((!assigns && type != "READ_VARIABLE") || entry.inputs.empty() || !scope.handles.contains(entry.inputs[0]))
            return false;
        const std::string& name = scope.handles[entry.inputs[0]];
        if (assigns)
            assigned_[name] = variableAt(scope, entry.inputs[1]);
        else if (!assigned_.contains(name))
            return false;
        // The subgraph that gives the variables their first values needs no nodes for that.
        if (assigns && calling_.size() > 1)
            return true;
        Node node = newNode(scope, entry, name);
        node.inputs = {assigned_[name]};
        SourceOperator op = entry.op;
        op.values.push_back({"variable", name});
        if (assigns)
            noteState(node);
        finishNode(scope, entry, std::move(node), std::move(op));
        return true;
    }

    void noteState(const Node& node)
    {
        if (model_.findings.empty())
            model_.findings.push_back(
                {Finding::Rank::Note, "kept-state", node.id,
                 "TensorFlow Lite keeps this node's state from one run to the next, and Axiscope shows the first run. "
                 "For inputs that are independent of each other, reset the interpreter's variables between runs."});
    }

    /// A node has the name of its first result.
    Node newNode(const Scope& scope, const OperatorEntry& entry, const std::string& otherName = {})
    {
        const bool hasResult = !entry.outputs.empty() && entry.outputs[0] >= 0;
        Node node{graph_.newNodeId(), scope.body,
                  hasResult ? scope.subgraph.tensors[entry.outputs[0]].name : otherName};
        node.origin = {node.id};
        return node;
    }

    void addNode(Scope& scope, const OperatorEntry& entry)
    {
        Node node = newNode(scope, entry);
        SourceOperator op = entry.op;
        for (const int64_t position : entry.inputs) {
            const TensorEntry* tensor = position < 0 ? nullptr : &scope.subgraph.tensors[position];
            // No lowering asks for these attributes unless it can cope with what they say.
            if (tensor != nullptr && tensor->isState) {
                noteState(node);
                if (scope.body != BodyId::Main || !scope.changedStates.insert(position).second)
                    setAttribute(op.values, "shared_state", tensor->name);
            }
            if (tensor != nullptr && isComplex(tensor->info.type))
                setAttribute(op.values, "complex_input", std::string(nameOf(tensor->info.type)));
            node.inputs.push_back(variableAt(scope, position));
        }
        if (entry.subgraphs.empty() || op.type == "CALL_ONCE")
            return finishNode(scope, entry, std::move(node), std::move(op));
        if (std::ranges::count(entry.inputs, -1) + std::ranges::count(entry.outputs, -1) > 0 ||
            (op.type == "IF" && entry.inputs.empty()))
            failAsDamaged(fmt::format("{} lacks an input or an output", op.type));
        if (op.type == "WHILE")
            return addLoop(scope, entry, std::move(node), std::move(op));
        const size_t conditions = op.type == "IF" ? 1 : 0;
        op.bodyNames = conditions == 1 ? std::vector<std::string>{"then_branch", "else_branch"}
                                       : std::vector<std::string>{"decomposition"};
        op.captures = node.inputs.size() - conditions;
        for (size_t i = 0; i < entry.subgraphs.size(); ++i) {
            Body body{graph_.newBodyId(), op.bodyNames[i], node.id};
            const VariableIds inputs = addInputs(body, file_.subgraphs[entry.subgraphs[i]], sequence(0, op.captures));
            for (const VariableId result : readSubgraph(entry.subgraphs[i], body.id, inputs, entry.outputs.size()))
                body.outputs.push_back({graph_.variable(result).name, result});
            node.bodies.push_back(body.id);
            graph_.put(std::move(body));
        }
        finishNode(scope, entry, std::move(node), std::move(op));
    }

    void finishNode(Scope& scope, const OperatorEntry& entry, Node node, SourceOperator op)
    {
        for (const auto& [role, positions] : {std::pair(TensorRole::Input, entry.inputs),
                                              {TensorRole::Output, entry.outputs},
                                              {TensorRole::Intermediate, entry.intermediates}}) {
            for (size_t i = 0; i < positions.size() && node.bodies.empty(); ++i) {
                const TensorEntry* tensor = positions[i] < 0 ? nullptr : &scope.subgraph.tensors[positions[i]];
                if (tensor != nullptr && tensor->hasOtherQuantization)
                    setAttribute(op.values, "blockwise_or_custom_quantization", tensor->name);
                else if (tensor != nullptr && tensor->quantization)
                    tensor->quantization->addTo(op.values, role, i);
            }
        }
        for (const int64_t position : entry.outputs)
            node.outputs.push_back(addOutput(scope, position, node, op.type));
        node.op = std::move(op);
        graph_.put(std::move(node));
    }

    /// Gives the body the subgraph's inputs, in the sequence `order`. Returns them in the subgraph's own.
    VariableIds addInputs(Body& body, const Subgraph& subgraph, const Dims& order)
    {
        VariableIds inputs(order.size());
        for (const int64_t i : order) {
            inputs[i] =
                newVariable(body.id, i < std::ssize(subgraph.inputs) ? subgraph.tensors[subgraph.inputs[i]].name : "");
            body.inputs.push_back(inputs[i]);
        }
        return inputs;
    }

    /// The node gets two bodies in the form that a canonical loop needs: the first test, and the step with the next
    /// test. What the step passes on unchanged is captured, so that its values stay known.
    void addLoop(Scope& scope, const OperatorEntry& entry, Node node, SourceOperator op)
    {
        const Subgraph& stepped = file_.subgraphs[entry.subgraphs[1]];
        const size_t count = entry.inputs.size();
        if (entry.outputs.size() != count || stepped.inputs.size() != count || stepped.outputs.size() != count)
            failAsDamaged(fmt::format("the loop {} gives other values than it takes", quote(node.name)));
        Dims order = sequence(0, count);
        const auto captured =
            std::ranges::stable_partition(order, [&](int64_t i) { return stepped.inputs[i] != stepped.outputs[i]; });
        const Dims carried(order.begin(), captured.begin());

        const auto addTest = [&](Body& body, const VariableIds& values) {
            body.outputs = {{"condition", readSubgraph(entry.subgraphs[0], body.id, values, 1).front()}};
        };
        Body test{graph_.newBodyId(), "cond", node.id};
        addTest(test, addInputs(test, stepped, order));
        Body step{graph_.newBodyId(), "body", node.id};
        step.inputs = {newVariable(step.id, "trip"), newVariable(step.id, "condition")};
        const VariableIds results = readSubgraph(entry.subgraphs[1], step.id, addInputs(step, stepped, order), count);
        addTest(step, results);
        for (const int64_t i : carried)
            step.outputs.push_back({graph_.variable(results[i]).name, results[i]});

        for (const int64_t i : captured)
            scope.variables[entry.outputs[i]] = node.inputs[i];
        node.inputs = permuted(node.inputs, order);
        node.bodies = {test.id, step.id};
        op.captures = captured.size();
        op.bodyNames = {test.name, step.name};
        graph_.put(std::move(test));
        graph_.put(std::move(step));
        finishNode(scope, {.outputs = permuted(entry.outputs, carried)}, std::move(node), std::move(op));
    }

    const ModelFile& file_;
    Progress progress_;
    bool tracesVariables_;
    /// Older converters write 1 for an open extent, so their shapes are used only where nothing else is known.
    bool hasReliableShapes_;
    Model model_;
    Graph& graph_ = model_.graph;
    std::vector<const Subgraph*> calling_;
    std::map<std::string, VariableId> assigned_;
};

} // namespace

Model readEntryPoint(const ModelFile& file, const EntryPoint& entry, const Progress& progress)
{
    requireRoom(file, file.subgraphs[entry.subgraph]);
    return Reader(file, progress).read(entry);
}

} // namespace axiscope::tflite_format
