#include "core/run/masks.h"

#include "core/composites/quantization.h"
#include "core/ops/all.h"
#include "core/support/text.h"

#include <unordered_set>

namespace axiscope {
namespace {

constexpr size_t mostFollowedVariables = 4096;

/// The item that lies as far from the end of `to` as `index` does in a list of `size`. What a body captures, and what
/// it gives, are the last of its owner's inputs and outputs too.
VariableId alignedAtEnd(size_t index, size_t size, const VariableIds& to)
{
    return size - index <= to.size() ? to[to.size() - (size - index)] : VariableId::None;
}

} // namespace

void followValues(const Graph& graph, VariableId start, const std::function<bool(const Node&, size_t)>& visit)
{
    std::unordered_set<VariableId> seen{VariableId::None};
    for (VariableIds open{start}; !open.empty() && seen.size() < mostFollowedVariables;) {
        const VariableId id = open.back();
        open.pop_back();
        if (!seen.insert(id).second)
            continue;
        const Body& body = graph.body(graph.variable(id).body);
        for (size_t i = 0; body.id != BodyId::Main && i < body.outputs.size(); ++i) {
            if (body.outputs[i].variable == id)
                open.push_back(alignedAtEnd(i, body.outputs.size(), graph.node(body.owner).outputs));
        }
        for (const NodeId reader : graph.readers(id)) {
            const Node& node = graph.node(reader);
            const auto index = static_cast<size_t>(std::ranges::find(node.inputs, id) - node.inputs.begin());
            for (const BodyId inner : node.bodies)
                open.push_back(alignedAtEnd(index, node.inputs.size(), graph.body(inner).inputs));
            if (node.bodies.empty() && visit(node, index))
                std::ranges::copy(node.outputs, std::back_inserter(open));
        }
    }
}

bool takesExtreme(const Operator& op)
{
    const auto* pool = op.as<ops::Pool>();
    const auto* global = op.as<ops::GlobalPool>();
    return (pool != nullptr && pool->function == ops::PoolFunction::Max) ||
           (global != nullptr && global->function == ops::PoolFunction::Max) ||
           isOneOf(op.name(), {"reduce_max", "reduce_min"});
}

bool isMask(const Graph& graph, VariableId variable, bool orMaximum)
{
    bool isIgnored = false;
    bool isComputedWith = false;
    followValues(graph, variable, [&](const Node& node, size_t input) {
        const Operator& op = node.op;
        const bool keepsOthers =
            takesExtreme(op) || isOneOf(op.name(), {"max", "clip", "relu", "top_k", "arg_max", "exp", "sigmoid"});
        if (op.is<ops::Softmax>() || op.inputRole(input).ends_with("mask") || op.name() == "reduce_log_sum_exp" ||
            (keepsOthers && orMaximum)) {
            isIgnored = true;
            return false;
        }
        if (passesOnValues(node, input) || op.is<ops::Quantize>() || op.is<ops::Select>() || op.is<ops::Cast>() ||
            op.is<ops::Triangle>() || op.is<ops::Scatter>() ||
            isOneOf(op.name(), {"add", "sub", "mul", "div", "min", "max", "clip"}))
            return true;
        const bool onlyAsks =
            op.is<ops::ShapeOf>() || takesExtreme(op) ||
            (node.output() != VariableId::None && graph.info(node.output()).type == ElementType::Bool);
        isComputedWith = isComputedWith || !onlyAsks;
        return false;
    });
    return isIgnored && !isComputedWith;
}

} // namespace axiscope
