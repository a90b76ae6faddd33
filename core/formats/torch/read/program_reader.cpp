#include "core/formats/torch/read/program_reader.h"

#include "core/formats/torch/read/aliases.h"
#include "core/formats/torch/read/conditions.h"
#include "core/formats/torch/read/metadata.h"
#include "core/formats/torch/read/sizes.h"
#include "core/formats/torch/torch.h"
#include "core/support/text.h"
#include "core/support/unique_names.h"

namespace axiscope::torch_format {
namespace {

using Handle = Aliases::Handle;

constexpr int deepestGraph = 32;

/// One graph of the file, with the tensors that its names stand for.
struct Frame {
    const ProgramJson& graph;
    BodyId body = BodyId::Main;
    int depth = 0;
    std::map<std::string, Handle> tensors;

    Handle at(const std::string& name) const
    {
        if (name.empty() || !tensors.contains(name))
            refuse(fmt::format("nothing produces {} before it is read.", quote(name)));
        return tensors.at(name);
    }
};

class ProgramReader {
public:
    ProgramReader(const ProgramJson& program, Model& model, Progress progress)
        : program_(program), model_(model), graph_(model.graph), aliases_(model), progress_(std::move(progress))
    {
        const ProgramJson& opsets = program.at("opset_version");
        opset_ = opsets.contains("aten") ? integerOf(opsets.at("aten")) : 0;
    }

    void read(const std::map<std::string, Tensor>& weights)
    {
        Frame frame{program_.at("graph_module").at("graph")};
        const ProgramJson& signature = program_.at("graph_module").at("signature");
        Body body = graph_.body();
        std::vector<std::pair<std::string, Handle>> state;
        for (const ProgramJson& entry : itemsOf(signature.at("input_specs"))) {
            const auto& [kind, spec] = Union(entry);
            if (kind == "constant_input")
                continue;
            for (const std::string& name : kind == "user_input" ? AtenArgument(spec.at("arg")).names
                                                                : std::vector{textOf(spec.at("arg").at("name"))}) {
                const bool isWeight = isOneOf(kind, {"parameter", "buffer", "tensor_constant"});
                const VariableId id = isWeight ? addWeight(frame, name, textOf(spec.at(kind + "_name")), weights)
                                               : body.inputs.emplace_back(addInput(frame, name));
                state.emplace_back(graph_.variable(id).name, frame.tensors[name] = addOwner(frame, name, id));
            }
        }
        graph_.put(body);
        addConditions(program_, opset_, model_);
        readNodes(frame);

        std::vector<std::string> changed;
        for (const auto& [name, tensor] : state) {
            if (aliases_.isWritten(tensor))
                changed.push_back(name);
        }
        for (const ProgramJson& entry : itemsOf(signature.at("output_specs"))) {
            const auto& [kind, spec] = Union(entry);
            if (kind == "user_output")
                addOutputs(frame, AtenArgument(spec.at("arg")), body);
            else if (kind == "loss_output" || kind.starts_with("gradient_to_"))
                addOutput(frame, textOf(spec.at("arg").at("name")), body);
            else if (kind.ends_with("_mutation"))
                changed.push_back(textOf(spec.at(kind.substr(0, kind.rfind('_')) + "_name")));
        }
        graph_.put(std::move(body));
        aliases_.finish();
        removeUnread();
        noteChanges(std::move(changed));
    }

private:
    TensorInfo declaredFor(const Frame& frame, const std::string& name) const
    {
        for (const auto& [table, type] : {std::pair("sym_int_values", ElementType::Int64),
                                          {"sym_float_values", ElementType::Float64},
                                          {"sym_bool_values", ElementType::Bool}}) {
            if (declarationIn(frame.graph, name, table) != nullptr)
                return {type, Shape()};
        }
        const ProgramJson* meta = declarationIn(frame.graph, name);
        if (meta == nullptr)
            return {};
        Shape shape;
        std::ranges::transform(itemsOf(meta->at("sizes")), std::back_inserter(shape), extentOf);
        if (isComplexIn(frame.graph, name))
            shape.emplace_back(2);
        if (shape.size() > largestRank ||
            std::ranges::any_of(shape, [](const Extent& extent) { return Extent(-1).isAtLeast(extent); }))
            refuse(fmt::format("{} has an impossible shape.", quote(name)));
        return {partType(typeOf(meta->at("dtype"))), shape};
    }

    VariableId addVariable(const Frame& frame, const std::string& name, TensorInfo info, NodeId producer)
    {
        // A symbol that no input has depends on the data.
        for (size_t i = 0; i < info.rank().value_or(0); ++i) {
            std::set<std::string> symbols;
            (*info.shape)[i].collectSymbols(symbols);
            if (frame.body == BodyId::Main && producer == NodeId::None)
                symbols_.merge(symbols);
            else if (!std::ranges::includes(symbols_, symbols))
                (*info.shape)[i] = Extent::unknown();
        }
        const VariableId id = graph_.newVariableId();
        graph_.put(Variable{id, frame.body, name, producer, false, info, std::make_shared<const TensorInfo>(info)});
        return id;
    }

    VariableId addInput(const Frame& frame, const std::string& name)
    {
        return addVariable(frame, name, declaredFor(frame, name), NodeId::None);
    }

    VariableId addConstant(const Frame& frame, const std::string& name, const Tensor& values)
    {
        const VariableId id = graph_.newVariableId();
        graph_.put(Variable{id, frame.body, name, NodeId::None, true, TensorInfo::of(values)});
        return id;
    }

    /// Absent unless the argument is one number.
    static Tensor scalarOf(const AtenArgument& argument)
    {
        if (const auto* whole = argument.value ? std::get_if<int64_t>(&*argument.value) : nullptr)
            return Tensor::of<int64_t>({}, {*whole});
        const auto* real = argument.value ? std::get_if<double>(&*argument.value) : nullptr;
        return real != nullptr ? Tensor::of<double>({}, {*real}) : Tensor();
    }

    VariableId addWeight(const Frame& frame, const std::string& input, const std::string& name,
                         const std::map<std::string, Tensor>& weights)
    {
        const TensorInfo declared = declaredFor(frame, input);
        const auto found = weights.find(name);
        if (found == weights.end())
            refuse(fmt::format("it has no weight {}.", quote(name)));
        if (found->second.type() != declared.type || found->second.dims() != declared.dims())
            refuse(
                fmt::format("the weight {} doesn't have the type and the shape that the graph expects.", quote(name)));
        return addConstant(frame, name, found->second);
    }

    Handle addOwner(const Frame& frame, const std::string& name, VariableId values)
    {
        return aliases_.add(values, declarationIn(frame.graph, name));
    }

    void addOutput(const Frame& frame, const std::string& name, Body& body)
    {
        body.outputs.push_back(
            {body.id == BodyId::Main ? outputNames_.claim(name) : name, aliases_.read(frame.at(name))});
    }

    void addOutputs(const Frame& frame, const AtenArgument& output, Body& body)
    {
        for (const std::string& name : output.names) {
            if (!name.empty())
                addOutput(frame, name, body);
        }
        if (const Tensor number = scalarOf(output); number.isPresent()) {
            const std::string name = outputNames_.claim("constant");
            body.outputs.push_back({name, addConstant(frame, name, number)});
        }
    }

    void readNodes(Frame& frame)
    {
        if (frame.depth > deepestGraph)
            refuse(fmt::format("its graphs are nested more than {} deep.", deepestGraph));
        const ProgramJson::array_t& nodes = itemsOf(frame.graph.at("nodes"));
        for (size_t i = 0; i < nodes.size(); ++i) {
            frame.depth == 0 ? progress_.report(i, nodes.size()) : progress_.check();
            std::string place = fmt::format("node {}", i + 1);
            try {
                const ProgramStatement statement(nodes[i], frame.graph);
                if (!statement.results.empty())
                    place = fmt::format("node {} ({})", quote(statement.results[0]), printable(statement.type));
                if (isOneOf(statement.type,
                            {"higher_order.wrap_with_set_grad_enabled", "higher_order.wrap_with_autocast"}))
                    readWrapped(frame, statement);
                else if (statement.type != "_assert_tensor_metadata") // It repeats the declared type.
                    readNode(frame, statement, nodes[i].at("metadata"));
            } catch (const ProgramJson::exception& error) {
                refuse(fmt::format("in {}, {}", place, causeOf(error)));
            } catch (Diagnostic& diagnostic) {
                diagnostic.at(place);
                throw;
            }
        }
    }

    /// The nodes under `no_grad` or `autocast` join the graph around them. Their declared types say what autocast does.
    void readWrapped(Frame& frame, const ProgramStatement& statement)
    {
        const auto& arguments = statement.arguments;
        auto argument = std::ranges::find_if(arguments, [](const auto& one) { return one.second.graph != nullptr; });
        if (argument == arguments.end())
            refuse("it has no graph to run.");
        Frame inner{*argument->second.graph, frame.body, frame.depth + 1};
        const ProgramJson::array_t& inputs = itemsOf(inner.graph.at("inputs"));
        const ProgramJson::array_t& outputs = itemsOf(inner.graph.at("outputs"));
        if (arguments.end() - ++argument != std::ssize(inputs) || outputs.size() < statement.results.size())
            refuse("it doesn't fit its graph's inputs and outputs.");
        for (const ProgramJson& input : inputs) {
            const std::vector<std::string>& given = argument++->second.names;
            for (const std::string& name : AtenArgument(input).names)
                inner.tensors[name] = frame.at(given.empty() ? "" : given[0]);
        }
        readNodes(inner);
        for (size_t i = 0; i < statement.results.size(); ++i) {
            for (const std::string& name : AtenArgument(outputs[i]).names)
                frame.tensors[statement.results[i]] = inner.at(name);
        }
    }

    BodyId readBody(const Frame& outer, const AtenArgument& argument, NodeId owner)
    {
        Body body{graph_.newBodyId(), std::get<std::string>(*argument.value), owner};
        Frame frame{*argument.graph, body.id, outer.depth + 1};
        graph_.put(body);
        for (const ProgramJson& entry : itemsOf(frame.graph.at("inputs"))) {
            std::vector<std::string> names = AtenArgument(entry).names;
            names.resize(1);
            frame.tensors[names[0]] = addOwner(frame, names[0], body.inputs.emplace_back(addInput(frame, names[0])));
        }
        readNodes(frame);
        for (const ProgramJson& entry : itemsOf(frame.graph.at("outputs")))
            addOutputs(frame, AtenArgument(entry), body);
        graph_.put(body);
        return body.id;
    }

    void readArguments(const Frame& frame, const ProgramStatement& statement, SourceOperator& op, Node& node)
    {
        const auto addOperand = [&](const std::string& role, VariableId id) {
            node.inputs.push_back(id);
            op.inputs.push_back({role});
        };
        const auto isComplex = std::bind_front(isComplexIn, std::cref(frame.graph));
        std::vector<std::string> complex;
        for (const auto& [given, argument] : statement.arguments) {
            const std::string role = given.empty() ? "operands" : given;
            if (std::ranges::any_of(argument.names, isComplex))
                complex.push_back(role);
            for (const std::string& name : argument.names)
                addOperand(role, name.empty() ? VariableId::None : aliases_.read(frame.at(name)));
            if (argument.graph != nullptr) {
                node.bodies.push_back(readBody(frame, argument, node.id));
                op.bodyNames.push_back(
                    graph_.body(node.bodies.back()).name.empty() ? "graph" : graph_.body(node.bodies.back()).name);
            } else if (const Tensor number = scalarOf(argument); given.empty() && number.isPresent()) {
                addOperand(role, addConstant(frame, "", number));
            } else if (argument.value && !(given.empty() && *argument.value == AttributeValue(Dims()))) {
                op.values.push_back({role, *argument.value});
            }
        }
        if (std::ranges::any_of(statement.results, isComplex))
            complex.emplace_back("result");
        if (!complex.empty() && node.bodies.empty())
            op.values.push_back({"complex", std::move(complex)});
    }

    void readNode(Frame& frame, const ProgramStatement& statement, const ProgramJson& metadata)
    {
        SourceOperator op{std::string(dialectName), statement.type, opset_};
        Node node{NodeId::None, frame.body};
        // Nodes that bring a view up to date come first.
        for (const auto& [role, argument] : statement.arguments) {
            for (const std::string& name : argument.names) {
                if (!name.empty())
                    aliases_.read(frame.at(name));
            }
        }
        node.id = graph_.newNodeId();
        node.origin = {node.id};
        readArguments(frame, statement, op, node);
        std::vector<Handle> bases;
        for (const std::string& name : Aliases::viewedBy(statement))
            bases.push_back(frame.at(name));
        if (Aliases::countsInMemory(statement)) {
            const Handle base = aliases_.locate(statement, frame.at(statement.self()), op);
            node.inputs[0] = aliases_.read(base);
            std::ranges::fill(bases, base);
        }
        if (const auto line = codeLineIn(metadata.value("stack_trace", "")))
            setCodeLine(op, *line);
        if (auto modules = modulesIn(metadata.value("nn_module_stack", "")))
            model_.modules[node.id] = std::move(*modules);

        // A tensor that is written without being a result gets an output of its own name.
        const std::vector<std::string> written = Aliases::writtenBy(statement);
        std::vector<std::string> results = statement.results;
        if (results.size() < written.size())
            results.insert(results.end(), written.begin() + std::ssize(results), written.end());
        for (const std::string& name : results)
            node.outputs.push_back(name.empty() ? VariableId::None
                                                : addVariable(frame, name, declaredFor(frame, name), node.id));
        const auto named = std::ranges::find_if_not(results, &std::string::empty);
        node.name = named == results.end() ? outputNames_.claim(op.type) : *named;
        node.op = std::move(op);
        graph_.put(node);
        for (size_t i = 0; i < results.size(); ++i) {
            if (results[i].empty())
                continue;
            if (i < written.size() && !written[i].empty()) {
                const Handle target = frame.at(written[i]);
                aliases_.write(target, node.outputs[i]);
                frame.tensors[results[i]] = target;
            } else {
                frame.tensors[results[i]] = i < bases.size() ? aliases_.addView(node.outputs[i], bases[i])
                                                             : addOwner(frame, results[i], node.outputs[i]);
            }
        }
        if (bases.empty() && node.bodies.empty() && node.outputs.size() > 1 && !statement.type.starts_with("split"))
            withExtras_.push_back(node.id);
    }

    /// Weights that only training reads, and results such as a pooling's indices, which the file lists in any case.
    void removeUnread()
    {
        VariableIds unread;
        graph_.forEachVariable([&](const Variable& variable) {
            if (variable.isConstant && !graph_.isUsed(variable.id))
                unread.push_back(variable.id);
        });
        for (const NodeId id : withExtras_) {
            Node node = graph_.node(id);
            for (VariableId& output : std::span(node.outputs).subspan(1)) {
                if (output != VariableId::None && !graph_.isUsed(output))
                    unread.push_back(std::exchange(output, VariableId::None));
            }
            graph_.put(std::move(node));
        }
        for (const VariableId id : unread)
            graph_.erase(id);
    }

    void noteChanges(std::vector<std::string> names)
    {
        constexpr size_t mostNamed = 3;
        const std::string others = names.size() > mostNamed ? " and " + counted(names.size() - mostNamed, "other") : "";
        names.resize(std::min(names.size(), mostNamed));
        if (!names.empty())
            model_.findings.push_back(
                {Finding::Rank::Note, "changes-state", NodeId::None,
                 fmt::format("In PyTorch, each call changes {}{}. Axiscope and its exports always compute the first "
                             "call, and give only the model's own results.",
                             join(names, ", ", quote), others)});
    }

    const ProgramJson& program_;
    Model& model_;
    Graph& graph_;
    Aliases aliases_;
    Progress progress_;
    int64_t opset_ = 0;
    std::set<std::string> symbols_;
    std::vector<NodeId> withExtras_;
    UniqueNames outputNames_;
};

} // namespace

void readGraph(const ProgramJson& program, const Package& package, Model& model, const Progress& progress)
{
    ProgramReader(program, model, progress).read(package.weights());
}

} // namespace axiscope::torch_format
