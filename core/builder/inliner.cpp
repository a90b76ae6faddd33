#include "core/builder/inliner.h"

#include "core/ir/source_operator.h"
#include "core/ir/traversal.h"
#include "core/ops/control.h"
#include "core/ops/random.h"
#include "core/ops/sequence.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

VariableIds idsFrom(const VariableIds& ids, size_t first, size_t count)
{
    const std::span part = std::span(ids).subspan(first, count);
    return {part.begin(), part.end()};
}

} // namespace

VariableIds Inliner::inlined(BodyId body, const VariableIds& arguments)
{
    return copyBody(body, arguments, false);
}

VariableIds Inliner::unrolled(const Node& owner, const VariableIds& inputs)
{
    VariableIds results;
    if (owner.op.is<ops::Loop>())
        results = unrollLoop(owner, inputs);
    else if (owner.op.is<ops::Scan>())
        results = unrollScan(owner, inputs);
    else if (owner.op.is<ops::SequenceMap>())
        results = unrollMap(owner, inputs);
    else if (owner.op.is<ops::Call>())
        results = copyBody(owner.bodies[0], inputs, true);
    else if (owner.op.is<ops::If>() && !inputs.empty())
        results = copyBody(owner.bodies[numberIn(term(inputs[0]), "A branch's condition") != 0 ? 0 : 1],
                           {inputs.begin() + 1, inputs.end()}, true);
    if (results.size() < owner.outputs.size())
        fail("Its body is not sound.");
    return results;
}

VariableIds Inliner::copyBody(BodyId id, const VariableIds& arguments, bool unrolls)
{
    const Graph& graph = patch_.graph();
    const Body& body = graph.body(id);
    if (body.inputs.size() != arguments.size())
        fail("Its body is not sound.");
    Run& run = runs_.emplace_back(Run{id});
    for (size_t i = 0; i < arguments.size(); ++i)
        run.variables[body.inputs[i]] = arguments[i];
    const auto copiesOf = [&](VariableIds variables) {
        for (VariableId& variable : variables) {
            if (const Tensor* value = graph.constant(variable)) {
                if (!constants_.contains(variable))
                    constants_[variable] = patch_.constant(*value, graph.variable(variable).name);
                run.variables.try_emplace(variable, constants_[variable]);
            }
            if (variable != VariableId::None && !run.variables.contains(variable))
                fail("Its body reads a value that nothing supplies.");
            variable = variable == VariableId::None ? variable : run.variables[variable];
        }
        return variables;
    };
    const VariableIds outputs = outputVariables(body);
    for (const NodeId member : unrolls ? nodesNeededFor(graph, outputs) : schedule(graph, id).nodes) {
        const Node& node = graph.node(member);
        if (unrolls && node.op.is<ops::Random>())
            fail("It draws random numbers, which copies of its body would repeat.");
        copies_ += unrolls ? 1 : 0;
        requireRoom(0);
        const bool isWrittenOut = unrolls && !node.bodies.empty();
        const VariableIds inputs = copiesOf(node.inputs);
        const VariableIds results = isWrittenOut ? unrolled(node, inputs) : patch_.copy(node, inputs);
        if (!isWrittenOut)
            run.nodes[member] = patch_.addedNodes().back().id;
        // The copy has the original's shapes. Marking it as changed infers them from this trip's inputs.
        if (unrolls && !isWrittenOut && !node.op.is<SourceOperator>())
            patch_.change(patch_.addedNodes().back());
        for (size_t i = 0; i < node.outputs.size(); ++i) {
            if (node.outputs[i] != VariableId::None)
                run.variables[node.outputs[i]] = results[i];
        }
    }
    return copiesOf(outputs);
}

VariableIds Inliner::copyTrip(const Node& owner, const VariableIds& arguments, size_t fewestOutputs)
{
    requireRoom(1);
    ++copies_;
    VariableIds results = copyBody(owner.bodies[0], arguments, true);
    if (results.size() < fewestOutputs)
        fail("Its body is not sound.");
    return results;
}

VariableIds Inliner::unrollLoop(const Node& owner, VariableIds state)
{
    state.resize(std::max<size_t>(state.size(), 2));
    const size_t carried = ops::checkedCount(owner.op.as<ops::Loop>()->carried, state.size() - 2);
    const int64_t trips = state[0] == VariableId::None ? openEnd : numberIn(term(state[0]), "The number of trips");
    const bool hasCondition = state[1] != VariableId::None;
    if (!hasCondition)
        requireRoom(trips);
    std::vector<VariableIds> slices(std::max(owner.outputs.size(), carried) - carried);
    const Term holds = Term::value(patch_, Tensor::scalar(ElementType::Bool, 1));
    for (int64_t trip = 0; trip < trips; ++trip) {
        if (hasCondition && numberIn(term(state[1]), "The loop's condition") == 0)
            break;
        state[0] = scalar(trip).id();
        state[1] = hasCondition || trip == 0 ? holds.id() : state[1];
        const VariableIds results = copyTrip(owner, state, 1 + carried + slices.size());
        std::copy_n(results.begin(), 1 + carried, state.begin() + 1);
        for (size_t i = 0; i < slices.size(); ++i)
            slices[i].push_back(results[1 + carried + i]);
    }
    VariableIds results = idsFrom(state, 2, carried);
    for (size_t i = 0; i < slices.size(); ++i)
        results.push_back(stackedSlices(owner, 1 + carried + i, slices[i], 0));
    return results;
}

VariableIds Inliner::unrollScan(const Node& owner, const VariableIds& inputs)
{
    const ops::Scan& scan = *owner.op.as<ops::Scan>();
    const size_t carried = ops::checkedCount(scan.carried, inputs.size());
    if (scan.inputAxes.empty() || carried + scan.inputAxes.size() > inputs.size())
        fail("A scan needs a sequence.");
    const int64_t trips = numberIn(term(inputs[carried]).extent(scan.inputAxes[0]), "The number of trips");
    requireRoom(trips);
    VariableIds state = inputs;
    std::vector<VariableIds> slices(std::max(owner.outputs.size(), carried) - carried);
    for (int64_t trip = 0; trip < trips; ++trip) {
        for (size_t i = 0; i < scan.inputAxes.size(); ++i) {
            const int64_t index = ops::itemOr0(scan.inputsReversed, i) != 0 ? trips - 1 - trip : trip;
            state[carried + i] = term(inputs[carried + i]).gathered(scan.inputAxes[i], scalar(index)).id();
        }
        const VariableIds results = copyTrip(owner, state, carried + slices.size());
        std::copy_n(results.begin(), carried, state.begin());
        for (size_t i = 0; i < slices.size(); ++i)
            slices[i].push_back(results[carried + i]);
    }
    state.resize(carried);
    for (size_t i = 0; i < slices.size(); ++i) {
        if (ops::itemOr0(scan.outputsReversed, i) != 0)
            std::ranges::reverse(slices[i]);
        state.push_back(stackedSlices(owner, carried + i, slices[i], ops::itemOr0(scan.outputAxes, i)));
    }
    return state;
}

VariableIds Inliner::unrollMap(const Node& owner, const VariableIds& inputs)
{
    if (inputs.empty())
        fail("It has no inputs.");
    const Extent length = SequenceInfo::of(patch_.info(inputs[0])).length;
    const int64_t trips = length.isNumber()
                              ? length.number()
                              : numberIn(term(inputs[0]).then(ops::SequenceLength()), "The sequence's length");
    requireRoom(trips);
    std::vector<VariableIds> lists(owner.outputs.size());
    for (int64_t trip = 0; trip < trips; ++trip) {
        VariableIds arguments = inputs;
        for (size_t i = 0; i < inputs.size(); ++i) {
            if (owner.op.as<ops::SequenceMap>()->takesItemOf(i, patch_.info(inputs[i]).type))
                arguments[i] = term(inputs[i]).then(ops::SequenceAt(), {scalar(trip)}).id();
        }
        const VariableIds results = copyTrip(owner, arguments, lists.size());
        for (size_t i = 0; i < lists.size(); ++i)
            lists[i].push_back(results[i]);
    }
    const Graph& graph = patch_.graph();
    VariableIds results = outputVariables(graph.body(owner.bodies[0]));
    results.resize(std::min(results.size(), lists.size()));
    for (size_t i = 0; i < results.size(); ++i)
        results[i] = patch_.add(ops::MakeSequence{{}, graph.info(results[i]).type}, lists[i]);
    return results;
}

VariableId Inliner::stackedSlices(const Node& owner, size_t bodyOutput, const VariableIds& slices, int64_t axis)
{
    Terms parts;
    for (const VariableId slice : slices)
        parts.push_back(term(slice));
    if (!parts.empty())
        return stacked(std::move(parts), axis).id();
    const Graph& graph = patch_.graph();
    const VariableIds outputs = outputVariables(graph.body(owner.bodies[0]));
    std::optional<Dims> dims = bodyOutput < outputs.size() ? graph.info(outputs[bodyOutput]).dims() : std::nullopt;
    if (!dims)
        fail("It makes no trip, and the shape of what it would stack is unknown.");
    dims->insert(dims->begin() + static_cast<std::ptrdiff_t>(axisPosition(axis, dims->size() + 1)), 0);
    return patch_.constant(Tensor(graph.info(outputs[bodyOutput]).type, *dims));
}

int64_t Inliner::numberIn(const Term& scalar, std::string_view role) const
{
    Tensor value = scalar.info().value;
    if (!value.isPresent() && oracle_)
        value = oracle_(scalar.id());
    if (!value.isPresent() || value.count() != 1)
        fail("{} is not a constant.", role);
    return value.integers()[0];
}

void Inliner::requireRoom(int64_t trips) const
{
    if (copies_ > mostUnrolledNodes || std::cmp_greater(trips, mostUnrolledNodes - copies_))
        fail("Unrolled, it would have more than {} nodes.", withThousands(mostUnrolledNodes));
}

} // namespace axiscope
