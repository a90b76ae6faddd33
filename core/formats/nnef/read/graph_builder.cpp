#include "core/formats/nnef/read/graph_builder.h"

#include "core/formats/nnef/read/literals.h"
#include "core/formats/nnef/read/signatures.h"
#include "core/support/text.h"

namespace axiscope::nnef_format {
namespace {

constexpr size_t mostTensors = 2'000'000;

void requireRoomFor(size_t tensors, const Graph& graph)
{
    if (graph.variableIdLimit() + tensors > mostTensors)
        fail("The graph expands to more than {} tensors.", withThousands(mostTensors));
}

void requireRank(size_t rank)
{
    if (rank > largestRank)
        fail("A tensor may have at most {} axes.", largestRank);
}

/// Names the argument in what `work` throws.
template <class Work>
void forArgument(const std::string& name, const Work& work)
{
    try {
        work();
    } catch (const Diagnostic& diagnostic) {
        fail("The argument \"{}\" doesn't fit. {}", name, diagnostic.cause());
    }
}

} // namespace

bool isExternal(std::string_view operation)
{
    return operation == "external" || operation == "tract_core_external";
}

Value GraphBuilder::addKnown(const Invocation& invocation)
{
    const std::string& type = invocation.operation;
    if (isExternal(type))
        return addExternal(invocation);
    if (type == "variable" || type == "constant")
        return addSource(invocation);
    const Operation& operation = *findOperation(type);
    const bool computesExtents = std::ranges::any_of(invocation.arguments, [&](const Argument& argument) {
        const auto isList = [](const Value& value) {
            return value.isArray() && !holdsTensor(value) && std::ranges::none_of(value.items(), &Value::isArray);
        };
        return operation.find(argument.name)->type == Parameter::Type::Extents && !isList(*argument.value);
    });
    SourceOperator op{"nnef", type, 1};
    VariableIds inputs;
    for (const Argument& argument : invocation.arguments) {
        const Parameter& parameter = *operation.find(argument.name);
        if (!argument.value)
            continue;
        forArgument(argument.name, [&] {
            if (parameter.type == Parameter::Type::Tensor)
                return inputs.push_back(tensorOf(*argument.value));
            if (parameter.type == Parameter::Type::Extents && computesExtents)
                return inputs.push_back(addList(*argument.value));
            if (!parameter.isTensor())
                return op.values.push_back({argument.name, parameter.fromValue(*argument.value)});
            for (const Value& item : argument.value->items())
                inputs.push_back(tensorOf(item));
        });
    }
    if (type == "conv" && inputs.size() == 3)
        inputs[2] = realBias(invocation.name, inputs);
    for (const Argument& extra : invocation.extras)
        op.values.push_back({extra.name, described(*extra.value)});
    if (type == "tract_core_cast" && variables_.isQuantized(invocation.name))
        op.values.push_back({"quantized", "true"});
    if (type == "cast")
        op.values.push_back({"type", invocation.generic});
    if (const auto length = arrayLength(op, inputs, invocation.assignedCount))
        return Value::array(addNode(invocation.name, std::move(op), std::move(inputs), *length));
    const bool isPair = type == "moments" || type == "max_pool_with_index";
    Value::Items results = addNode(invocation.name, std::move(op), std::move(inputs), isPair ? 2 : 1);
    return isPair ? Value::tuple(std::move(results)) : results.front();
}

Value::Items GraphBuilder::addUnknown(const Invocation& invocation, size_t outputCount)
{
    SourceOperator op{"nnef", invocation.operation, 1};
    VariableIds inputs;
    for (const Argument& argument : invocation.arguments) {
        const Value& value = argument.value.value();
        const Value::Items leaves = value.leaves();
        const bool hasText =
            std::ranges::any_of(leaves, [](const Value& leaf) { return leaf.as<std::string>() != nullptr; });
        // Tensors among texts, as in tract's scan, are inputs, and the rest of that argument is shown.
        if (hasText || (!holdsTensor(value) && !argument.name.empty()))
            op.values.push_back({argument.name.empty() ? fmt::format("argument_{}", op.values.size()) : argument.name,
                                 described(value)});
        else if (!holdsTensor(value) && !value.isTuple())
            inputs.push_back(tensorOf(value));
        for (const Value& leaf : holdsTensor(value) ? leaves : Value::Items()) {
            if (leaf.isTensor() || !hasText)
                inputs.push_back(tensorOf(leaf));
        }
    }
    return addNode(invocation.name, std::move(op), std::move(inputs), outputCount);
}

Value GraphBuilder::addExternal(const Invocation& invocation)
{
    Shape shape;
    forArgument("shape", [&] {
        std::ranges::transform(invocation.arguments[0].value->items(), std::back_inserter(shape), extentOf);
        requireRank(shape.size());
        // An input that is too large for any tensor is drawn, with a finding.
        if (std::ranges::any_of(shape, [](const Extent& extent) { return extent.isNumber() && extent.number() < 0; }))
            fail("The shape {} has a negative extent.", toString(shape));
    });
    ElementType type = elementTypeNamed(invocation.generic.empty() ? "scalar" : invocation.generic);
    // A tensor that graph.quant lists stands for reals, whatever type holds them.
    if (invocation.operation == "tract_core_external" && !variables_.isQuantized(invocation.name))
        type = datumTypeNamed(invocation.arguments[1].value->get<std::string>());
    const VariableId id = addVariable(invocation.name, {type, shape});
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        std::set<std::string> names;
        shape[axis].collectSymbols(names);
        for (const std::string& name : names) {
            const Extent plus = shape[axis].substituted({{name, 0}});
            const Extent times = shape[axis].substituted({{name, 1}}) - plus;
            if (plus.isNumber() && times.isNumber() && shape[axis].isSameAs(times * Extent::symbol(name) + plus))
                symbolAxes_.try_emplace(name, id,
                                        Attributes{{"axis", static_cast<int64_t>(axis)},
                                                   {"times", times.number()},
                                                   {"plus", plus.number()}});
        }
    }
    return Value(id);
}

Value GraphBuilder::addSource(const Invocation& invocation)
{
    Dims shape;
    forArgument("shape", [&] {
        shape = std::get<Dims>(Parameter{"shape", Parameter::Type::Integers}.fromValue(*invocation.arguments[0].value));
        requireRank(shape.size());
        elementCount(shape);
    });
    const ElementType type = elementTypeNamed(invocation.generic.empty() ? "scalar" : invocation.generic);
    const Value& second = *invocation.arguments[1].value;
    const std::string& name = invocation.name;
    if (invocation.operation == "constant")
        return Value(addVariable(name, TensorInfo::of(constantOf(type, shape, second))));
    const auto [values, quantization] = variables_.load(name, second.get<std::string>(), type, shape);
    const VariableId stored = addVariable(quantization ? name + ".stored" : name, TensorInfo::of(values));
    if (!quantization)
        return Value(stored);
    const Attributes reshaping = values.dims() == shape ? Attributes() : Attributes{{"shape", shape}};
    return Value(addQuantization(name, {"nnef", decodingType, 1, reshaping}, stored, *quantization));
}

VariableId GraphBuilder::rounded(VariableId id, const std::string& name)
{
    const std::optional<LinearQuantization> how = variables_.roundingOf(name);
    if (!how)
        return id;
    return addQuantization(name + ".quant",
                           {"nnef", roundingType, 1, {{"lowest", how->lowest}, {"highest", how->highest}}}, id, *how);
}

VariableId GraphBuilder::addQuantization(const std::string& name, SourceOperator op, VariableId x,
                                         const LinearQuantization& how)
{
    VariableIds inputs{x, addVariable(name + ".scale", TensorInfo::of(how.scale))};
    if (how.zero.isPresent())
        inputs.push_back(addVariable(name + ".zero", TensorInfo::of(how.zero)));
    if (how.offset.isPresent())
        inputs.push_back(addVariable(name + ".min", TensorInfo::of(how.offset)));
    if (how.axis)
        op.values.push_back({"axis", *how.axis});
    if (how.block != 0)
        op.values.push_back({"block", how.block});
    return addNode(name, std::move(op), std::move(inputs), 1).front().get<VariableId>();
}

/// In tract, a quantized convolution's integer bias counts steps of the input's scale times the filter's.
VariableId GraphBuilder::realBias(const std::string& name, const VariableIds& operands)
{
    double step = 1;
    for (const VariableId operand : {operands[0], operands[1]}) {
        const Node* producer = graph_.producer(operand);
        if (producer == nullptr || (producer->op.name() != decodingType && producer->op.name() != roundingType) ||
            graph_.info(producer->input(1)).rank() != 0 || !isInteger(graph_.info(operands[2]).type))
            return operands[2];
        step *= graph_.constant(producer->input(1))->reals().front();
    }
    return addQuantization(name + ".bias", {"nnef", decodingType, 1}, operands[2],
                           {.scale = Tensor::scalar(ElementType::Float32, step), .axis = 0});
}

VariableId GraphBuilder::tensorOf(const Value& value)
{
    if (value.isTensor())
        return value.get<VariableId>();
    return value.isArray() && holdsTensor(value) ? addList(value) : addVariable("", TensorInfo::of(literalOf(value)));
}

VariableId GraphBuilder::addList(const Value& items)
{
    if (items.isTensor())
        return items.get<VariableId>();
    if (!holdsTensor(items))
        return tensorOf(Value::array(items.leaves()));
    VariableIds inputs;
    for (const Value& leaf : items.leaves())
        inputs.push_back(tensorOf(leaf));
    return addNode("", {"nnef", "tract_list", 1}, std::move(inputs), 1).front().get<VariableId>();
}

std::optional<Value> GraphBuilder::symbol(const std::string& name, bool isDeclared)
{
    if (const auto known = symbols_.find(name); known != symbols_.end())
        return known->second;
    const auto found = symbolAxes_.find(name);
    if (found == symbolAxes_.end())
        return isDeclared ? std::optional(addNode(name, {"nnef", "tract_symbol", 1}, {}, 1).front()) : std::nullopt;
    const auto& [input, place] = found->second;
    return symbols_[name] = addNode(name, {"nnef", "tract_symbol", 1, place}, {input}, 1).front();
}

VariableId GraphBuilder::addUnproduced(const std::string& name)
{
    return addVariable(name, {});
}

void GraphBuilder::rename(VariableId id, const std::string& name)
{
    Variable variable = graph_.variable(id);
    variable.name = name;
    graph_.put(std::move(variable));
}

const TensorInfo& GraphBuilder::infer(VariableId id)
{
    // Lowerings read shapes from a graph, so each node is lowered in a copy whose inputs have theirs.
    for (; inferred_ < graph_.nodeIdLimit(); ++inferred_) {
        const Node node = graph_.node(static_cast<NodeId>(inferred_));
        const auto lowering = dialect_.lowerings.find(node.op.name());
        if (lowering == dialect_.lowerings.end())
            continue;
        Graph shaped = graph_;
        for (const VariableId input : node.inputs) {
            if (const auto known = infos_.find(input); known != infos_.end())
                shaped.setInfo(input, known->second);
        }
        try {
            const Patch patch = lowering->second(shaped, node);
            for (const Patch::Replacement& replacement : patch.replacements())
                infos_[replacement.old] = patch.info(replacement.with);
        } catch (const Diagnostic&) { // NOLINT(bugprone-empty-catch)
            // The node will carry its problem. It matters here only if its shape is asked for.
        }
    }
    return infos_.contains(id) ? infos_[id] : graph_.info(id);
}

Dims GraphBuilder::dimsOf(VariableId id)
{
    if (auto dims = infer(id).dims())
        return std::move(*dims);
    fail("This depends on the shape of {}, which is unknown.", quote(graph_.variable(id).name));
}

VariableId GraphBuilder::addVariable(const std::string& name, TensorInfo info, NodeId producer)
{
    requireRoomFor(1, graph_);
    Variable variable{graph_.newVariableId(), BodyId::Main, name, producer, info.value.isPresent(), std::move(info)};
    if (producer == NodeId::None && !variable.isConstant)
        variable.declared = std::make_shared<const TensorInfo>(variable.info);
    const VariableId id = variable.id;
    graph_.put(std::move(variable));
    return id;
}

Value::Items GraphBuilder::addNode(const std::string& name, SourceOperator op, VariableIds inputs, size_t outputCount)
{
    requireRoomFor(outputCount, graph_);
    Node node{graph_.newNodeId(), BodyId::Main, name, std::move(op), std::move(inputs)};
    node.origin = {node.id};
    for (size_t i = 0; i < outputCount; ++i)
        node.outputs.push_back(addVariable(outputCount == 1 ? name : fmt::format("{}:{}", name, i), {}, node.id));
    Value::Items results(node.outputs.begin(), node.outputs.end());
    graph_.put(std::move(node));
    return results;
}

std::optional<size_t> GraphBuilder::arrayLength(const SourceOperator& op, const VariableIds& inputs, size_t assigned)
{
    int64_t length = 0;
    if (op.type == "split") {
        length = std::ssize(attributeOr(op.values, "ratios", Dims()));
    } else if (op.type == "copy_n") {
        length = attributeOr(op.values, "times", length);
    } else if (op.type == "unstack" && assigned > 0) {
        return assigned;
    } else if (op.type == "unstack") {
        const Dims dims = dimsOf(inputs.front());
        length = dims[axisPosition(attributeOr(op.values, "axis", length), dims.size())];
    } else {
        return std::nullopt;
    }
    if (length < 1)
        fail("{} must give at least one tensor.", op.type);
    return static_cast<size_t>(length);
}

} // namespace axiscope::nnef_format
