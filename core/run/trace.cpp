#include "core/run/trace.h"

#include "core/ir/sequence_info.h"
#include "core/run/statistics.h"
#include "core/support/text.h"

namespace axiscope {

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
        if (trace.firstNaN != VariableId::None || isAllFinite(value))
            return;
        const Statistics statistics = statisticsOf(value);
        if (statistics.nans > 0)
            trace.firstNaN = id;
        else if (trace.firstInfinity == VariableId::None)
            trace.firstInfinity = id;
    };
    for (const VariableId input : graph.body().inputs)
        observe(input, trace.inputs.at(input));
    try {
        Interpreter(graph, progress, observe).withSeed(seed).run(trace.inputs);
    } catch (const Diagnostic& diagnostic) {
        trace.failure = diagnostic.what();
    }
    return trace;
}

} // namespace axiscope
