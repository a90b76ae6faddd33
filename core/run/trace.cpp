#include "core/run/trace.h"

#include "core/ir/sequence_info.h"
#include "core/ops/elementwise.h"
#include "core/run/masks.h"
#include "core/run/statistics.h"
#include "core/support/text.h"

#include <cmath>
#include <unordered_set>

namespace axiscope {
namespace {

double largestMagnitude(const Tensor& values)
{
    const Statistics statistics = statisticsOf(values);
    return std::max(-statistics.minimum, statistics.maximum);
}

/// Tells the infinities that are meant from those that are faults, and notes the latter in the trace.
class InfinityWatch {
public:
    explicit InfinityWatch(Trace& trace) : trace_(trace), graph_(trace.graph) {}

    /// Its values are not all finite. It is a result of `node`, or without one an input of the model.
    void see(VariableId id, const Tensor& value, const Node* node, const std::vector<Tensor>& inputs)
    {
        const bool hasNaN = statisticsOf(value).nans > 0;
        if (!isMeant(id, value, node, inputs)) {
            faulty_.insert(id);
            if (!hasNaN && trace_.firstNaN == VariableId::None && trace_.firstInfinity == VariableId::None)
                trace_.firstInfinity = id;
            if (node != nullptr && value.type() == ElementType::Float16 && std::ranges::all_of(inputs, isAllFinite))
                noteOverflow(*node, inputs);
        }
        VariableId origin = id;
        for (size_t i = 0; i < inputs.size(); ++i) {
            if (const auto found = origins_.find(node->inputs[i]); found != origins_.end())
                origin = found->second;
        }
        origins_[id] = origin;
        if (!hasNaN || trace_.firstNaN != VariableId::None)
            return;
        trace_.firstNaN = id;
        // An infinity that ends in a NaN only looked like a mask.
        if (trace_.firstInfinity == VariableId::None && origin != id)
            trace_.firstInfinity = origin;
    }

private:
    bool isMeant(VariableId id, const Tensor& value, const Node* node, const std::vector<Tensor>& inputs) const
    {
        bool isPassedOn = false;
        for (size_t i = 0; i < inputs.size(); ++i) {
            if (isAllFinite(inputs[i]))
                continue;
            // A constant that holds other values beside its infinities is no mask, but a weight.
            const Statistics operand = statisticsOf(inputs[i]);
            if (faulty_.contains(node->inputs[i]) || (graph_.constant(node->inputs[i]) != nullptr &&
                                                      operand.minimum != operand.maximum && !isMask(graph_, id)))
                return false;
            isPassedOn = true;
        }
        // The nodes in a body have been judged already. The maximum of no values is an infinity.
        if (isPassedOn || (node != nullptr && (!node->bodies.empty() || takesExtreme(node->op))))
            return true;
        return std::ranges::count(value.reals(), HUGE_VAL) == 0 && isMask(graph_, id);
    }

    /// With more bits, an overflow has a finite result, which a division by zero has not.
    void noteOverflow(const Node& node, std::vector<Tensor> inputs)
    {
        for (Tensor& input : inputs)
            input = isFloat(input.type()) ? input.cast(ElementType::Float64) : input;
        const Tensor wide = node.op.is<ops::Cast>() ? inputs[0] : node.op.evaluate(inputs, node.outputs.size())[0];
        if (const double largest = largestMagnitude(wide); largest > largestFloat16)
            trace_.overflows[node.id] = std::max(trace_.overflows[node.id], largest);
    }

    Trace& trace_;
    const Graph& graph_;
    std::unordered_set<VariableId> faulty_;
    /// For each variable that is not all finite, the first such one that it comes from.
    std::unordered_map<VariableId, VariableId> origins_;
};

} // namespace

Tensor Trace::valueOf(VariableId variable, const Progress& progress) const
{
    if (const auto found = kept.find(variable); found != kept.end())
        return found->second;
    const Variable& wanted = graph.variable(variable);
    if (wanted.body == BodyId::Main || wanted.isConstant)
        return Interpreter(graph, progress).withSeed(seed).run(inputs, {variable}).front();
    const Node* owner = &graph.node(graph.body(wanted.body).owner);
    while (owner->body != BodyId::Main)
        owner = &graph.node(graph.body(owner->body).owner);
    VariableIds outputs = owner->outputs;
    std::erase(outputs, VariableId::None);
    Tensor last;
    Interpreter(graph, progress, [&](VariableId id, const Tensor& value) { last = id == variable ? value : last; })
        .withSeed(seed)
        .run(inputs, outputs);
    if (!last.isPresent())
        throw Diagnostic(fmt::format("With these inputs, {} is never computed.", quote(wanted.name)),
                         "It is in a branch that is not taken, or nothing needs it.");
    return last;
}

Trace traceRun(const Graph& graph, Values inputs, int64_t budgetBytes, const Progress& progress, uint64_t seed)
{
    Trace trace{graph, std::move(inputs), seed};
    const auto observe = [&](VariableId id, const Tensor& value) {
        if (const auto earlier = trace.kept.extract(id))
            budgetBytes += earlier.mapped().byteCount();
        // A sequence would keep its items alive without counting them.
        if (value.byteCount() <= budgetBytes && !holdsItems(value.type())) {
            budgetBytes -= value.byteCount();
            trace.kept[id] = value;
        }
    };
    InfinityWatch watch(trace);
    const auto inspect = [&](const Node& node, const std::vector<Tensor>& operands,
                             const std::vector<Tensor>& results) {
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            if (node.outputs[i] != VariableId::None && !isAllFinite(results[i]))
                watch.see(node.outputs[i], results[i], &node, operands);
        }
    };
    for (const VariableId input : graph.body().inputs) {
        observe(input, trace.inputs.at(input));
        if (!isAllFinite(trace.inputs.at(input)))
            watch.see(input, trace.inputs.at(input), nullptr, {});
    }
    try {
        Interpreter(graph, progress, observe).withSeed(seed).withInspector(inspect).run(trace.inputs);
    } catch (const Diagnostic& diagnostic) {
        trace.failure = diagnostic.what();
    }
    return trace;
}

} // namespace axiscope
