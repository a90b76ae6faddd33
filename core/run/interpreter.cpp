#include "core/run/interpreter.h"

#include "core/ir/traversal.h"
#include "core/ops/random.h"
#include "core/support/text.h"

#include <ranges>
#include <unordered_set>

namespace axiscope {
namespace {

/// What a loop stacks when it makes no trip.
Tensor emptyLike(const TensorInfo& info)
{
    Dims dims;
    for (const Extent& extent : info.shape.value_or(Shape(1)))
        dims.push_back(extent.isNumber() ? extent.number() : 0);
    if (elementCount(dims) != 0)
        fail("A body gives no value for one of its outputs.");
    return {info.type, dims};
}

} // namespace

std::vector<Tensor> Interpreter::run(Values given, const VariableIds& wanted)
{
    const Plan instructions = plan(wanted, given);
    return execute(instructions, std::move(given), wanted, true);
}

std::vector<Tensor> Interpreter::run(Values given)
{
    return run(std::move(given), outputVariables(graph_.body()));
}

std::vector<Tensor> Interpreter::evaluate(const Node& node, const Operator& op, const std::vector<Tensor>& inputs)
{
    if (const auto* random = op.as<ops::Random>()) {
        if (!seed_)
            fail("It draws random numbers, and each runtime draws others.");
        ops::Random drawing = *random;
        drawing.draw = std::accumulate(trips_.begin(), trips_.end(), random->seed.empty() ? *seed_ : 0, ops::mixedSeed);
        return Operator(drawing).evaluate(inputs, node.outputs.size(), progress_);
    }
    const size_t outerTrips = trips_.size();
    uint64_t trip = 0;
    std::vector<Tensor> results =
        op.evaluate(inputs, node.outputs.size(), progress_, [&](size_t body, std::vector<Tensor> arguments) {
            trips_.resize(outerTrips);
            if (trip++ > 0)
                trips_.insert(trips_.end(), {static_cast<uint64_t>(node.bodies[body]), trip});
            return runBody(node.bodies[body], std::move(arguments));
        });
    trips_.resize(outerTrips);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i] != VariableId::None && !results[i].isPresent())
            results[i] = emptyLike(graph_.info(node.outputs[i]));
    }
    return results;
}

Interpreter::Plan Interpreter::plan(const VariableIds& wanted, const Values& given) const
{
    Plan instructions;
    for (const NodeId id :
         nodesNeededFor(graph_, wanted, [&](VariableId variable) { return given.contains(variable); })) {
        const Node& node = graph_.node(id);
        if (node.problem) {
            const bool invalid = node.problem->kind == Problem::Kind::Invalid;
            throw Diagnostic(node.problem->cause,
                             invalid ? node.problem->remedy
                                     : "The model can be drawn and edited, but not run past this node.")
                .at(placeOf(node));
        }
        instructions.push_back({&node, {}});
    }
    std::unordered_set<VariableId> neededLater(wanted.begin(), wanted.end());
    for (Instruction& instruction : std::views::reverse(instructions)) {
        for (const VariableIds* variables : {&instruction.node->outputs, &instruction.node->inputs})
            std::ranges::copy_if(*variables, std::back_inserter(instruction.lastUses),
                                 [&](VariableId id) { return neededLater.insert(id).second; });
    }
    return instructions;
}

std::vector<Tensor> Interpreter::execute(const Plan& plan, Values values, const VariableIds& wanted,
                                         bool reportsProgress)
{
    for (size_t i = 0; i < plan.size(); ++i) {
        if (reportsProgress)
            progress_.report(i, plan.size());
        const Node& node = *plan[i].node;
        try {
            step(node, values);
        } catch (Diagnostic& diagnostic) {
            diagnostic.at(placeOf(node));
            throw;
        }
        for (const VariableId id : plan[i].lastUses)
            values.erase(id);
    }
    std::vector<Tensor> results;
    results.reserve(wanted.size());
    for (const VariableId id : wanted)
        results.push_back(valueOf(id, values));
    return results;
}

std::vector<Tensor> Interpreter::runBody(BodyId id, std::vector<Tensor> inputs)
{
    const Body& body = graph_.body(id);
    const VariableIds outputs = outputVariables(body);
    Values values;
    for (size_t i = 0; i < std::min(inputs.size(), body.inputs.size()); ++i) {
        if (observer_ && inputs[i].isPresent())
            observer_(body.inputs[i], inputs[i]);
        values[body.inputs[i]] = std::move(inputs[i]);
    }
    if (!bodyPlans_.contains(id))
        bodyPlans_[id] = plan(outputs, values);
    return execute(bodyPlans_[id], std::move(values), outputs, false);
}

void Interpreter::step(const Node& node, Values& values)
{
    progress_.check();
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const VariableId input : node.inputs)
        inputs.push_back(input == VariableId::None ? Tensor() : valueOf(input, values));
    const std::vector<Tensor> results = evaluate(node, node.op, inputs);
    if (inspector_)
        inspector_(node, inputs, results);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
        const VariableId output = node.outputs[i];
        if (output == VariableId::None)
            continue;
        const Tensor& value = values[output] = results[i];
        if (observer_)
            observer_(output, value);
    }
}

Tensor Interpreter::valueOf(VariableId id, const Values& values) const
{
    if (const auto found = values.find(id); found != values.end())
        return found->second;
    if (const Tensor* constant = graph_.constant(id))
        return *constant;
    throw Diagnostic(fmt::format("Nothing gives {} a value.", quote(graph_.variable(id).name)),
                     "Export the model again.");
}

} // namespace axiscope
