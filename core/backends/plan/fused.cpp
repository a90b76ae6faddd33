#include "core/backends/plan/fused.h"

#include "core/backends/plan/code_passes.h"
#include "core/ops/binary.h"
#include "core/ops/elementwise.h"
#include "core/ops/gather.h"
#include "core/ops/integer_ranges.h"
#include "core/ops/pooling.h"
#include "core/ops/unary.h"
#include "core/passes/matching.h"
#include "core/support/text.h"

#include <set>

namespace axiscope::code {
namespace {

using Source = Fused::Source;

/// Bounds the length of a kernel's formula, and what each further fusion costs.
constexpr size_t mostParts = 24;

/// For each source of the part, the input or the earlier result that it is.
template <class Item, class Input, class Result>
std::vector<Item> sourcesOf(const Fused::Part& part, const Input& input, const Result& result)
{
    std::vector<Item> items;
    for (const Source& source : part.sources) {
        if (source.kind == Source::Kind::Absent)
            items.emplace_back();
        else
            items.push_back(source.kind == Source::Kind::Input ? input(source.index) : result(source.index));
    }
    return items;
}

/// The inputs that the head has or could have.
size_t headPlaces(const Fused::Part& head)
{
    const std::string_view roles = head.op.signature().inputs;
    return roles.ends_with("...") ? head.sources.size() : split(roles, ' ').size();
}

/// Those that are not written into the kernel as numbers.
size_t arrayCount(const Graph& graph, const VariableIds& inputs)
{
    std::set<VariableId> arrays;
    for (const VariableId id : inputs) {
        if (id != VariableId::None && !passes::scalarOf(graph, id))
            arrays.insert(id);
    }
    return arrays.size();
}

bool takesEpilogue(const Graph& graph, const Node& node)
{
    const Operator& head = headOf(node);
    return passes::isPlain(graph, node) && node.outputs.size() == 1 && !isView(graph, node) && !head.is<Copy>() &&
           !sizesIn(graph, node.output()) && !head.is<ops::Scatter>() && !head.is<ops::Unpool>();
}

/// The parts of both nodes, and their inputs.
std::pair<Fused, VariableIds> joined(const Node& producer, const Node& reader)
{
    std::vector<Fused::Part> parts = Fused::of(producer).parts();
    VariableIds inputs = producer.inputs;
    inputs.resize(std::max(inputs.size(), headPlaces(parts.front())));
    const size_t earlier = parts.size();
    for (const Fused following = Fused::of(reader); Fused::Part part : following.parts()) {
        for (Source& source : part.sources) {
            if (source.kind == Source::Kind::Part)
                source.index += earlier;
            if (source.kind != Source::Kind::Input)
                continue;
            const VariableId id = reader.inputs[source.index];
            if (id == producer.output()) {
                source = {Source::Kind::Part, earlier - 1};
                continue;
            }
            source.index = static_cast<size_t>(std::ranges::find(inputs, id) - inputs.begin());
            if (source.index == inputs.size())
                inputs.push_back(id);
        }
        parts.push_back(std::move(part));
    }
    return {Fused(std::move(parts), {}), inputs};
}

/// Whether a guard may have to read one of the results that stay within the kernel.
bool hidesGuardedIntegers(const Fused& fused, const Operands& in)
{
    const TensorInfos results = fused.partResults(in);
    for (size_t i = 0; i < results.size(); ++i) {
        const Fused::Part& part = fused.parts()[i];
        const Operands own = fused.partOperands(i, in, results);
        if (dividesIntegers(part.op, own) && part.sources[1].kind == Source::Kind::Part)
            return true;
        if (i + 1 < results.size() && bitsOf(results[i].type) >= 32 &&
            makesIntegersOfReals(part.op, own, results[i].type))
            return true;
    }
    return false;
}

Proposal fuse(const Graph& graph, const Node& producer, const Node& reader, size_t mostOperands)
{
    const VariableId between = producer.output();
    if (graph.isOutput(between) ||
        !std::ranges::all_of(graph.readers(between), [&](NodeId id) { return id == reader.id; }))
        return passes::neededElsewhere(producer);
    if (knownShape(graph, between) != knownShape(graph, reader.output()))
        return NearMiss{"It stretches that result, which would have to be computed again and again.", producer.id};
    const auto [fused, inputs] = joined(producer, reader);
    // A cast is much simpler behind the clip of its quantization than at the start of another kernel.
    if (arrayCount(graph, inputs) > mostOperands ||
        fused.parts().size() > mostParts + (reader.op.is<ops::Cast>() ? 1 : 0))
        return NearMiss{"One kernel would have too many operands or parts.", producer.id};
    if (isInteger(graph.info(between).type) &&
        hidesGuardedIntegers(fused, graph.operands({.inputs = inputs, .outputs = reader.outputs})))
        return NearMiss{"A run may have to check those integers, so they are stored.", producer.id};
    Patch patch(graph, reader,
                fmt::format("It needs only one element of {} at a time, so that result need not be stored.",
                            passes::mention(producer)));
    patch.absorb(producer, true);
    patch.replace(reader.output(), patch.add(fused, inputs));
    return patch;
}

std::optional<Patch> takeApart(const Graph& graph, const Node& node)
{
    if (!node.op.is<Fused>() && !node.op.is<Copy>())
        return std::nullopt;
    if (headOf(node).is<Copy>())
        return passes::bypass(graph, node, node.input(0), "It only copies.");
    Patch patch(graph, node, "The parts of one kernel become nodes again.");
    VariableIds results;
    VariableIds last;
    for (const Fused::Part& part : node.op.as<Fused>()->parts()) {
        const auto inputs =
            sourcesOf<VariableId>(part, [&](size_t i) { return node.inputs[i]; }, [&](size_t i) { return results[i]; });
        last = patch.add(part.op, inputs, node.outputs.size());
        results.push_back(last.front());
    }
    for (size_t i = 0; i < last.size(); ++i)
        patch.replace(node.outputs[i], last[i]);
    return patch;
}

} // namespace

Fused::Fused(std::vector<Part> parts, Attributes notes) : parts_(std::move(parts)), notes_(std::move(notes))
{
    name_ = join(parts_, "+", [](const Part& part) { return std::string(part.op.name()); });
    for (size_t i = 0; i < headPlaces(parts_.front()); ++i)
        roles_ += head().inputRole(i) + "? ";
    roles_ += "operand...";
}

Fused Fused::of(const Node& node)
{
    if (const auto* fused = node.op.as<Fused>())
        return *fused;
    Part only{node.op};
    for (size_t i = 0; i < node.inputs.size(); ++i)
        only.sources.push_back({node.inputs[i] == VariableId::None ? Source::Kind::Absent : Source::Kind::Input, i});
    return {{only}, {}};
}

bool Fused::isElementwise() const
{
    return code::isElementwise(head());
}

Operands Fused::headOperands(const Operands& in) const
{
    Operands own = in;
    own.inputs.resize(parts_.front().sources.size());
    return own;
}

TensorInfos Fused::partResults(const Operands& in) const
{
    TensorInfos results;
    for (const Part& part : parts_)
        results.push_back(part.op.infer(partOperands(results.size(), in, results)).front());
    return results;
}

Operands Fused::partOperands(size_t part, const Operands& in, const TensorInfos& results) const
{
    if (part == 0)
        return headOperands(in);
    const auto input = [&](size_t i) { return in.inputs[i]; };
    return {sourcesOf<const TensorInfo*>(parts_[part], input, [&](size_t i) { return &results[i]; }), 1, {}};
}

Signature Fused::signature() const
{
    const Signature own = head().signature();
    return {name_, own.category, roles_, parts_.size() == 1 ? own.mostOutputs : 1};
}

void Fused::attributes(AttributeFields& fields) const
{
    for (const Attributes& attributes : {head().attributes(), notes_}) {
        for (Attribute attribute : attributes) {
            const auto list = [&]<class Value>(Value& value) {
                if constexpr (!std::is_same_v<Value, Tensor>)
                    fields(attribute.name, value);
            };
            std::visit(list, attribute.value);
        }
    }
}

TensorInfos Fused::outputs(const Operands& in) const
{
    return parts_.size() == 1 ? head().infer(headOperands(in)) : TensorInfos{partResults(in).back()};
}

void Fused::axes(AxisMap& map, const Operands& in) const
{
    head().mapAxes(map, headOperands(in));
    for (size_t i = headPlaces(parts_.front()); i < in.size(); ++i)
        map.linkBroadcast(i);
}

Extent Fused::multiplyAdds(const Operands& in, const Shape& output) const
{
    return head().multiplyAdds(headOperands(in), output);
}

std::vector<Tensor> Fused::evaluate(const Evaluation& call) const
{
    std::vector<Tensor> results;
    std::vector<Tensor> last;
    for (const Part& part : parts_) {
        const auto operands =
            sourcesOf<Tensor>(part, [&](size_t i) { return call.inputs[i]; }, [&](size_t i) { return results[i]; });
        last = part.op.evaluate(operands, call.outputs.size(), call.progress);
        results.push_back(last.front());
    }
    return last;
}

bool isElementwise(const Operator& op)
{
    return op.is<ops::Unary>() || op.is<ops::Binary>() || op.is<ops::Clip>() || op.is<ops::Select>() ||
           op.is<ops::Cast>();
}

const Operator& headOf(const Node& node)
{
    const auto* fused = node.op.as<Fused>();
    return fused != nullptr ? fused->head() : node.op;
}

const AttributeValue* noteOf(const Node& node, std::string_view name)
{
    const auto* fused = node.op.as<Fused>();
    return fused != nullptr ? findAttribute(fused->notes(), name) : nullptr;
}

Patch withNote(const Graph& graph, const Node& node, std::string_view name, AttributeValue value, std::string reason)
{
    const Fused old = Fused::of(node);
    Attributes notes = old.notes();
    setAttribute(notes, name, std::move(value));
    Patch patch(graph, node, std::move(reason));
    const VariableIds outputs = patch.addAs(node, Fused(old.parts(), notes), node.inputs, node.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i)
        patch.replace(node.outputs[i], outputs[i]);
    return patch;
}

Proposal fuseIntoProducer(const Graph& graph, const Node& node, size_t mostOperands)
{
    if (!isElementwise(headOf(node)) || isView(graph, node) || sizesIn(graph, node.output()))
        return {};
    std::vector<const Node*> producers;
    for (const VariableId input : node.inputs) {
        const Node* producer = input == VariableId::None ? nullptr : graph.producer(input);
        if (producer != nullptr && takesEpilogue(graph, *producer))
            producers.push_back(producer);
    }
    // A kernel has one head, so the producers without one are taken in first.
    std::ranges::stable_partition(producers, [](const Node* producer) { return isElementwise(headOf(*producer)); });
    Proposal best;
    for (const Node* producer : producers) {
        best = fuse(graph, *producer, node, mostOperands);
        if (best.patch)
            break;
    }
    return best;
}

Graph unfused(const Graph& graph)
{
    return withEachPatched(graph, takeApart);
}

Graph unfused(Graph graph, const std::vector<NodeId>& nodes)
{
    for (const NodeId id : nodes)
        patchNode(graph, id, takeApart);
    return graph;
}

} // namespace axiscope::code
