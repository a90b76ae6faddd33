#include "core/formats/tensorflow/read/ends.h"

#include "core/formats/tensorflow/tensorflow.h"
#include "core/lowering/lowering.h"
#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

/// "node", "node:1", or the name of an output.
VariableId variableNamed(const Graph& graph, const std::string& stated)
{
    const std::string name = withoutFirstOutput(stated);
    const std::vector<Body::Output>& outputs = graph.body().outputs;
    if (const auto output = std::ranges::find(outputs, name, &Body::Output::name); output != outputs.end())
        return output->variable;
    VariableId found = VariableId::None;
    std::vector<std::string> alike;
    graph.forEachVariable([&](const Variable& variable) {
        constexpr size_t mostSuggested = 5;
        if (variable.body != BodyId::Main)
            return;
        const Node* producer = graph.find(variable.producer);
        if (variable.name == name ||
            (producer != nullptr && producer->name == name && producer->output() == variable.id))
            found = variable.id;
        else if (!variable.isConstant && alike.size() < mostSuggested &&
                 lowercase(variable.name).find(lowercase(name)) != std::string::npos)
            alike.push_back(variable.name);
    });
    if (found == VariableId::None)
        throw Diagnostic(fmt::format("The graph has no tensor {}.", quote(stated)),
                         alike.empty() ? "Give a node's name, or NAME:1 for its second output."
                                       : fmt::format("It has: {}.", join(alike, ", ", quote)));
    return found;
}

/// After an unknown operator, only the readers' attributes still tell the type.
ElementType typeByReaders(const Graph& graph, VariableId variable, const TensorFlowFile& source)
{
    for (const NodeId reader : graph.readers(variable)) {
        const proto::NodeDef& node = source.sites.at(reader).node();
        if (graph.node(reader).input(0) == variable)
            return typeOf(attributeOf(node, node.op() == "Cast" ? "SrcT" : "T").type());
    }
    return ElementType::Unknown;
}

void makeInput(Graph& graph, VariableId id, TensorInfo info)
{
    if (const Node* producer = graph.producer(id)) {
        Node rest = *producer;
        std::ranges::replace(rest.outputs, id, VariableId::None);
        graph.put(std::move(rest));
    }
    // A formula over the old inputs' symbols means nothing without them.
    if (info.shape)
        std::ranges::replace_if(
            *info.shape, [](const Extent& extent) { return !extent.isNumber() && !extent.symbolName(); },
            Extent::unknown());
    graph.put(Variable{id, BodyId::Main, graph.variable(id).name, NodeId::None, false, info,
                       std::make_shared<const TensorInfo>(info)});
}

} // namespace

std::string withoutFirstOutput(const std::string& name)
{
    return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

Graph withEnds(Graph graph, const ReadOptions& options, const TensorFlowFile& source, const Progress& progress)
{
    if (options.inputs.empty() && options.outputs.empty())
        return graph;
    Body body = graph.body();
    if (!options.outputs.empty())
        body.outputs.clear();
    for (const std::string& name : options.outputs)
        body.outputs.push_back({withoutFirstOutput(name), variableNamed(graph, name)});

    const Graph shaped = options.inputs.empty() ? graph : lowerGraph(graph, {dialect()}, progress).source;
    const VariableIds placeholders = std::exchange(body.inputs, {});
    for (const std::string& name : options.inputs) {
        const VariableId id = variableNamed(graph, name);
        if (std::ranges::count(body.inputs, id) > 0)
            continue;
        makeInput(graph, id, shaped.info(id).withoutValues().completedBy({typeByReaders(graph, id, source)}));
        body.inputs.push_back(id);
    }
    graph.put(body);

    // Only the nodes that nobody reads go, and then those that only they read.
    Patch pruning(graph, BodyId::Main);
    for (const NodeId id : graph.nodesOf())
        pruning.remove(graph.node(id));
    std::move(pruning).applyTo(graph);
    for (const VariableId id : placeholders) {
        if (std::ranges::count(body.inputs, id) == 0)
            graph.isUsed(id) ? body.inputs.push_back(id) : graph.erase(id);
    }
    graph.put(std::move(body));
    return graph;
}

} // namespace axiscope::tensorflow_format
