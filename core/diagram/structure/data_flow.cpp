#include "core/diagram/structure/data_flow.h"

#include "core/composites/dynamic_quantize.h"
#include "core/composites/rotary_embedding.h"
#include "core/ir/source_operator.h"
#include "core/ir/traversal.h"
#include "core/ops/gather.h"
#include "core/ops/random.h"
#include "core/ops/reshape.h"
#include "core/passes/matching.h"
#include "core/support/text.h"

#include <ranges>

namespace axiscope {
namespace {

/// Lowering nearly always leaves the nodes in a sequence that can be run, which is quicker to check than to find.
std::vector<const Node*> inRunningSequence(const Graph& graph)
{
    std::vector<const Node*> nodes;
    bool canRun = true;
    graph.forEachNode([&](const Node& node) {
        nodes.push_back(&node);
        canRun = canRun && node.bodies.empty() && std::ranges::all_of(node.inputs, [&](VariableId input) {
                     return input == VariableId::None || graph.variable(input).producer < node.id;
                 });
    });
    if (!canRun) {
        nodes.clear();
        for (const NodeId id : scheduleAtEveryDepth(graph))
            nodes.push_back(&graph.node(id));
    }
    return nodes;
}

} // namespace

DataFlow::DataFlow(const Graph& graph)
    : graph_(graph), nodes_(inRunningSequence(graph)), flags_(graph.variableIdLimit())
{
    const auto isInferred = [&](VariableId id) { return graph.info(id).value.isPresent() || graph.info(id).elements; };
    const auto enter = [&](BodyId body) {
        for (const VariableId input : graph.body(body).inputs)
            set(input, graph.info(input).value.isPresent() ? 0 : Varies);
    };
    enter(BodyId::Main);
    for (const Node* each : nodes_) {
        const Node& node = *each;
        std::ranges::for_each(node.bodies, enter);
        unsigned flags = flagsOf(node.inputs);
        if (node.op.is<ops::Random>() || (node.op.is<SourceOperator>() && node.inputs.empty()))
            flags |= Varies;
        if ((flags & Varies) != 0 && (isWeighted(node) || !node.bodies.empty()))
            flags |= Learned;
        if (passes::computes(&node, ops::Unary::Function::Sin) || passes::computes(&node, ops::Unary::Function::Cos))
            flags |= Wave;
        // The scale and the zero point that a node finds for its data count as constants.
        const size_t count = node.op.is<composites::DynamicQuantize>() ? 1 : node.outputs.size();
        for (size_t i = 0; i < count && !node.op.is<ops::ShapeOf>(); ++i) {
            if (node.output(i) != VariableId::None && !isInferred(node.output(i)))
                set(node.output(i), (flags & Learned) != 0 ? flags & ~unsigned{Wave} : flags);
        }
    }
}

void DataFlow::set(VariableId id, unsigned flags)
{
    if (id != VariableId::None && static_cast<size_t>(id) < flags_.size())
        flags_[static_cast<size_t>(id)] |= static_cast<uint8_t>(flags);
}

unsigned DataFlow::flagsOf(const VariableIds& variables) const
{
    unsigned flags = 0;
    for (const VariableId id : variables)
        flags |= static_cast<size_t>(id) < flags_.size() ? flags_[static_cast<size_t>(id)] : 0U;
    return flags;
}

bool DataFlow::isWeighted(const Node& node) const
{
    if (node.op.is<ops::Gather>()) {
        if (node.input(0) == VariableId::None)
            return false;
        // A rotary embedding may look its angles up.
        const Node* reader = &node;
        for (int step = 0;
             step < 3 && reader->output() != VariableId::None && !graph_.readers(reader->output()).empty(); ++step) {
            const VariableId result = reader->output();
            reader = &graph_.node(graph_.readers(result).front());
            if (reader->op.is<composites::RotaryEmbedding>() && reader->input(0) != result)
                return false;
        }
        const TensorInfo& table = graph_.info(node.input(0));
        return !varies(node.input(0)) && varies(node.input(1)) && table.rank() == 2 &&
               table.type != ElementType::Int64 && table.type != ElementType::Int32 && table.type != ElementType::Bool;
    }
    const Signature signature = node.op.signature();
    if (signature.category != Category::Layer || isOneOf(signature.name, {"attention", "rotary_embedding", "stft"}))
        return false;
    if (!isOneOf(signature.name, {"matmul", "einsum", "tensordot"}))
        return true;
    if (node.input(0) == VariableId::None || node.input(1) == VariableId::None ||
        varies(node.input(0)) == varies(node.input(1)))
        return false;
    // Frequencies times positions are an outer product.
    const MaybeShape& left = graph_.info(node.input(0)).shape;
    return varies(node.input(0)) || !left || left->empty() || left->back() != Extent(1);
}

Aside DataFlow::useOf(VariableId id) const
{
    return has(id, Mask) ? Aside::Mask : (has(id, Positions) ? Aside::Positions : Aside::Shapes);
}

void DataFlow::setAside(const VariableIds& masks)
{
    const auto offer = [&](VariableId id, unsigned use) { set(id, has(id, Learned | Needed) ? 0 : use); };
    for (const Node* node : std::views::reverse(nodes_)) {
        const auto isNeeded = [&](VariableId id) {
            return varies(id) && !isLearned(id) && (has(id, Needed) || graph_.isOutput(id));
        };
        if (isWeighted(*node) || std::ranges::any_of(node->outputs, isNeeded)) {
            for (const VariableId input : node->inputs)
                set(input, varies(input) ? Needed : 0);
        }
    }
    for (const VariableId mask : masks)
        offer(mask, Mask);
    for (const Node* node : std::views::reverse(nodes_)) {
        const unsigned flags = node->op.is<ops::ShapeOf>() ? 0 : flagsOf(node->outputs);
        for (size_t i = 0; i < node->inputs.size(); ++i) {
            const VariableId input = node->inputs[i];
            const bool turns = node->op.is<composites::RotaryEmbedding>() && i > 0;
            offer(input, turns || ((flags & Learned) != 0 && has(input, Wave)) ? unsigned{Positions}
                                                                               : flags & (Mask | Positions));
        }
    }
}

} // namespace axiscope
