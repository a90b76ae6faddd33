#include "core/formats/tensorflow/read/reader.h"

#include "core/formats/tensorflow/entry_points.h"
#include "core/formats/tensorflow/read/ends.h"
#include "core/formats/tensorflow/read/node_facts.h"
#include "core/support/text.h"

namespace axiscope::tensorflow_format {
namespace {

/// Before this version of GraphDef, a Placeholder's empty shape meant "any".
constexpr int firstWithScalarPlaceholders = 22;

template <class Entries>
auto sortedByKey(const Entries& entries)
{
    std::map<std::string, const proto::SignatureTensor*> sorted;
    for (const auto& entry : entries) {
        if (!entry.value().has_name())
            throw Diagnostic(fmt::format("The signature's {} is a sparse or ragged tensor.", quote(entry.key())),
                             "Export the model with dense inputs and outputs.");
        sorted[entry.key()] = &entry.value();
    }
    return sorted;
}

} // namespace

Reader::Reader(TensorFlowFile& source, Checkpoint* checkpoint, Progress progress)
    : source_(source),
      graph_(source.graph),
      checkpoint_(checkpoint),
      progress_(std::move(progress)),
      weights_(source.file, source.message),
      main_{&source.tables->main()}
{
}

void Reader::readAll()
{
    const NodeTable& table = *main_.table;
    keepsPositions_ = true;
    for (int i = 0; i < table.size(); ++i) {
        graph_.newNodeId();
        names_.claim(table.node(i).name());
        if (isPlaceholder(table.node(i).op()))
            addPlaceholder(i);
    }
    std::vector<std::pair<std::string, Value>> outputs;
    std::vector<std::pair<std::string, Value>> leftovers;
    for (int i = 0; i < table.size(); ++i) {
        progress_.report(static_cast<size_t>(i), static_cast<size_t>(table.size()));
        if (framesOf(table).isInLoop(i))
            continue;
        readWithInputs(main_, i);
        if (table.entry(i).outputsRead > 0 || table.entry(i).isAwaited)
            continue;
        const std::string& name = table.node(i).name();
        for (auto output = main_.values.lower_bound({i, 0}); output != main_.values.end() && output->first.node == i;
             ++output) {
            const bool isComputed =
                !table.entry(i).inputs.empty() || (!output->second.weight && !isPlaceholder(table.node(i).op()));
            (isComputed ? outputs : leftovers).emplace_back(tensorName(name, output->first.output), output->second);
        }
    }
    for (const auto& [name, value] : outputs.empty() ? leftovers : outputs)
        mainBody_.outputs.push_back({name, variableOf(BodyId::Main, value)});
    graph_.put(mainBody_);
    dropLeftoverInputs();
}

/// Freezing a loop leaves Placeholders that nothing reads and nobody is meant to feed.
void Reader::dropLeftoverInputs()
{
    for (const VariableId input : std::exchange(mainBody_.inputs, {})) {
        if (graph_.isUsed(input) || graph_.variable(input).name.find("unused_control_flow_input") == std::string::npos)
            mainBody_.inputs.push_back(input);
        else
            graph_.erase(input);
    }
    graph_.put(mainBody_);
}

void Reader::readSignature(const proto::SignatureDef& signature)
{
    NodeTable& table = source_.tables->main();
    for (const auto& [key, input] : sortedByKey(signature.inputs())) {
        const TensorRef tensor = table.resolve(input->name());
        if (tensor.node < 0)
            throw Diagnostic(
                fmt::format("The signature's input {} is {}, which the graph lacks.", quote(key), quote(input->name())),
                "Export the model again.");
        addInput(tensor.node, names_.claim(key), {typeOf(input->dtype()), shapeFrom(input->tensor_shape())},
                 tensor.output);
    }
    // Resolving counts an output as read, and a node must know all those before it is read itself.
    std::vector<std::pair<std::string, TensorRef>> outputs;
    for (const auto& [key, output] : sortedByKey(signature.outputs()))
        outputs.emplace_back(key, table.resolve(output->name()));
    for (const auto& [key, tensor] : outputs) {
        Variable output = graph_.variable(variableOf(BodyId::Main, read(main_, tensor)));
        mainBody_.outputs.push_back({key, output.id});
        if (output.producer != NodeId::None) {
            output.name = key;
            graph_.put(std::move(output));
        }
    }
    graph_.put(mainBody_);
    dropUnreadOutputs();
}

void Reader::readOutputs(const std::vector<std::string>& names)
{
    std::vector<TensorRef> outputs;
    for (const std::string& name : names) {
        if (outputs.emplace_back(source_.tables->main().resolve(name)).node < 0)
            throw Diagnostic(fmt::format("The graph has no tensor {}.", quote(name)),
                             "Give a node's name, or NAME:1 for its second output.");
    }
    for (size_t i = 0; i < names.size(); ++i)
        mainBody_.outputs.push_back({withoutFirstOutput(names[i]), variableOf(BodyId::Main, read(main_, outputs[i]))});
    std::ranges::sort(mainBody_.inputs, {}, [&](VariableId input) { return source_.placeholders.at(input); });
    graph_.put(mainBody_);
    dropUnreadOutputs();
}

/// A batch normalization has outputs for its gradient, which is not read.
void Reader::dropUnreadOutputs()
{
    for (const auto& [id, site] : source_.sites) {
        Node node = graph_.node(id);
        VariableIds dropped;
        for (; node.bodies.empty() && std::ssize(node.outputs) > std::max(statedOutputs(site.node()), 1) &&
               !graph_.isUsed(node.outputs.back());
             node.outputs.pop_back())
            dropped.push_back(node.outputs.back());
        if (!dropped.empty())
            graph_.put(std::move(node));
        for (const VariableId output : dropped)
            graph_.erase(output);
    }
}

std::vector<Finding> Reader::findings() const
{
    std::vector<Finding> findings = weights_.findings();
    if (changesVariables_)
        findings.push_back({Finding::Rank::Warning, "changing-variables", NodeId::None,
                            "The model changes its variables as it runs. Axiscope computes with their saved values."});
    return findings;
}

Reader::Value Reader::read(Scope& scope, TensorRef tensor)
{
    if (tensor.node >= 0 && !scope.values.contains(tensor))
        readWithInputs(scope, tensor.node);
    return valueAt(scope, tensor);
}

/// Without recursion, since a chain of nodes may be long.
void Reader::readWithInputs(Scope& scope, int root)
{
    std::vector<std::pair<int, std::vector<TensorRef>>> waiting;
    const auto begin = [&](int index) {
        if (!scope.begun.insert(index).second)
            return;
        waiting.emplace_back(index, prerequisitesOf(scope, index));
        std::ranges::reverse(waiting.back().second);
    };
    for (begin(root); !waiting.empty();) {
        auto& [index, prerequisites] = waiting.back();
        if (!prerequisites.empty()) {
            const TensorRef next = prerequisites.back();
            prerequisites.pop_back();
            if (next.node >= 0 && !scope.values.contains(next))
                begin(next.node);
            continue;
        }
        try {
            readNode(scope, index);
        } catch (Diagnostic& diagnostic) {
            diagnostic.at(fmt::format("node {} ({})", quote(scope.table->node(index).name()),
                                      printable(scope.table->node(index).op())));
            throw;
        }
        waiting.pop_back();
    }
}

std::vector<TensorRef> Reader::prerequisitesOf(const Scope& scope, int index)
{
    const LoopFrame* frame = framesOf(*scope.table).endedBy(index);
    if (frame == nullptr)
        return scope.table->entry(index).inputs;
    std::vector<TensorRef> entering;
    std::ranges::transform(frame->carried, std::back_inserter(entering), &LoopFrame::Carried::initial);
    for (const int enter : frame->constants)
        entering.push_back(scope.table->input(enter, 0));
    return entering;
}

void Reader::readNode(Scope& scope, int index)
{
    const NodeTable& table = *scope.table;
    const std::string& type = table.node(index).op();
    count(1 + table.entry(index).inputs.size());
    if (type == "NoOp")
        return;
    if (isPlaceholder(type) && &scope == &main_)
        return addPlaceholder(index);
    if (type == "Const" || isVariable(type))
        return define(scope, index, {weightOf(scope, index)});
    if (const LoopFrame* frame = framesOf(table).endedBy(index))
        return readFrame(scope, *frame);
    if (const auto branches = type == "Merge" ? framesOf(table).branchesOf(index) : std::nullopt)
        return addNode(scope, index,
                       {valueAt(scope, (*branches)[0]), valueAt(scope, (*branches)[1]), read(scope, (*branches)[2])});
    const Values inputs = valuesAt(scope, table.entry(index).inputs);
    if (!inputs.empty() && onlyPassesOn(scope, index, inputs.front()))
        return define(scope, index, Values(type == "Switch" ? 2 : 1, inputs.front()));
    if (!readCall(scope, index, inputs) && !readIf(scope, index, inputs) && !readWhile(scope, index, inputs))
        addNode(scope, index, inputs);
}

/// Reading a weight says nothing about the network, nor does an Identity at the edge of a function, expanded or not.
bool Reader::onlyPassesOn(const Scope& scope, int index, const Value& input)
{
    const NodeTable& table = *scope.table;
    const std::string& type = table.node(index).op();
    const auto writes = [&](int awaited) { return changesVariable(table.node(awaited).op()); };
    if (type == "ReadVariableOp" && std::ranges::any_of(table.entry(index).controls, writes))
        return false;
    return input.weight
               ? isOneOf(type, {"Identity", "ReadVariableOp", "Switch"})
               : type == "Identity" && (table.entry(index).isResult || table.node(index).name().starts_with("Func/"));
}

/// What nothing has defined, or not yet (in a cycle), still gets a variable, so that its reader can be drawn and
/// blamed.
Reader::Value Reader::valueAt(Scope& scope, TensorRef tensor)
{
    const auto [entry, isNew] = scope.values.try_emplace(tensor);
    if (isNew) {
        entry->second.variable = newVariable(scope.body, scope.table->undefinedName(tensor));
        scope.unproduced.insert(tensor);
    }
    return entry->second;
}

Reader::Values Reader::valuesAt(Scope& scope, const std::vector<TensorRef>& tensors)
{
    Values values;
    for (const TensorRef tensor : tensors)
        values.push_back(valueAt(scope, tensor));
    return values;
}

void Reader::define(Scope& scope, int index, const Values& outputs)
{
    for (size_t i = 0; i < outputs.size(); ++i)
        scope.values.try_emplace({index, static_cast<int>(i)}, outputs[i]);
}

void Reader::addInput(int index, const std::string& name, const TensorInfo& info, int output)
{
    Variable input = graph_.variable(newVariable(BodyId::Main, name));
    input.info = withSymbols(info, name, symbols_);
    input.declared = std::make_shared<const TensorInfo>(input.info);
    main_.values[{index, output}] = {input.id};
    mainBody_.inputs.push_back(input.id);
    graph_.put(std::move(input));
}

void Reader::addPlaceholder(int index)
{
    const proto::NodeDef& node = main_.table->node(index);
    const proto::AttrValue& shape = attributeOf(node, "shape");
    const bool isOpen =
        !shape.has_shape() || (shape.shape().dim_size() == 0 &&
                               source_.chosen->graph_def().versions().producer() < firstWithScalarPlaceholders);
    addInput(index, node.name(),
             {typeOf(attributeOf(node, "dtype").type()), isOpen ? std::nullopt : shapeFrom(shape.shape())});
    main_.begun.insert(index);
    source_.placeholders[mainBody_.inputs.back()] = index;
}

Reader::Value Reader::weightOf(const Scope& scope, int index)
{
    const proto::NodeDef& node = scope.table->node(index);
    Weight weight{scope.prefix + node.name()};
    if (node.op() == "Const") {
        if (!attributeOf(node, "value").has_tensor())
            throw Diagnostic("The constant has no values.", "Export the model again.");
        weight.message = &attributeOf(node, "value").tensor();
        weight.values = weights_.tensorOf(*weight.message, node.name());
    } else {
        try {
            if (checkpoint_ == nullptr || scope.table != main_.table)
                throw Diagnostic("The graph has variables, and a GraphDef doesn't hold their values.",
                                 "Freeze the graph, or open its SavedModel or its .meta file.");
            weight.values = checkpoint_->valuesOf(index);
        } catch (const Diagnostic& reason) {
            const TensorInfo stated{typeOf(attributeOf(node, "dtype").type()),
                                    shapeFrom(attributeOf(node, "shape").shape())};
            if (!stated.dims())
                return {newVariable(scope.body, weight.name)};
            weight.values = weights_.unreadable(stated.type, stated.dims().value(), "missing-weights", reason);
        }
    }
    return {VariableId::None, std::make_shared<Weight>(std::move(weight))};
}

Node Reader::newNode(const Scope& scope, int index)
{
    const std::string& name = scope.table->node(index).name();
    Node node;
    node.id = keepsPositions_ && &scope == &main_ ? static_cast<NodeId>(index + 1) : graph_.newNodeId();
    node.body = scope.body;
    node.name = scope.table == main_.table ? name : names_.claim(scope.prefix + name);
    node.origin = {node.id};
    source_.sites[node.id] = {scope.table, index, scope.use};
    return node;
}

void Reader::addNode(Scope& scope, int index, const Values& inputs)
{
    const proto::NodeDef& message = scope.table->node(index);
    Node node = newNode(scope, index);
    node.op = weights_.operatorOf(message);
    for (const Value& input : inputs)
        node.inputs.push_back(variableOf(scope.body, input));
    for (int i = 0; i < std::max(statedOutputs(message), scope.table->entry(index).outputsRead); ++i) {
        // A reader in a cycle has made the variable already. An output that was given from outside stays so.
        const VariableId id = valueAt(scope, {index, i}).variable;
        Variable output = graph_.variable(scope.unproduced.erase({index, i}) > 0 ? id : newVariable(scope.body, {}));
        output.name = tensorName(node.name, i);
        output.producer = node.id;
        if (const TensorInfo declared = declaredOutput(message, i); declared.shape) {
            output.info = declared.completedBy(output.info);
            output.declared = std::make_shared<const TensorInfo>(output.info);
        }
        node.outputs.push_back(output.id);
        graph_.put(std::move(output));
    }
    graph_.put(std::move(node));
}

VariableId Reader::newVariable(BodyId body, const std::string& name, NodeId producer)
{
    count(1);
    const VariableId id = graph_.newVariableId();
    graph_.put(Variable{id, body, name, producer});
    return id;
}

VariableId Reader::variableOf(BodyId body, const Value& value)
{
    if (!value.weight)
        return value.variable;
    const auto [entry, isNew] = value.weight->variables.try_emplace(body);
    if (isNew) {
        entry->second = graph_.newVariableId();
        graph_.put(Variable{entry->second, body, value.weight->name, NodeId::None, true,
                            TensorInfo::of(value.weight->values)});
        if (value.weight->message != nullptr)
            source_.constants[entry->second] = value.weight->message;
    }
    return entry->second;
}

LoopFrames& Reader::framesOf(const NodeTable& table)
{
    const auto [entry, isNew] = frames_.try_emplace(&table, table);
    for (int i = 0; isNew && table.function() != nullptr && i < table.size(); ++i)
        changesVariables_ = changesVariables_ || changesVariable(table.node(i).op());
    return entry->second;
}

void Reader::count(size_t items)
{
    progress_.check();
    requireRoomFor(items);
    items_ += items;
}

void Reader::requireRoomFor(size_t items) const
{
    if (items_ + items > mostItems)
        throw Diagnostic(fmt::format("With its functions expanded, the model has more than {} nodes and connections.",
                                     withThousands(mostItems)),
                         "Axiscope reads no larger graph.");
}

} // namespace axiscope::tensorflow_format
