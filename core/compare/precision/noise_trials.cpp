#include "core/compare/precision/noise_trials.h"

#include "core/compare/matching/local_scales.h"
#include "core/ir/traversal.h"
#include "core/ops/elementwise.h"
#include "core/ops/reshape.h"

#include <cmath>
#include <ranges>

namespace axiscope::compare {
namespace {

constexpr int64_t exactBudgetBytes = 512'000'000;

/// The earliest step that reads the variable, or something that is computed from it.
NodeId firstStepAfter(const ComparedModel& model, VariableId start)
{
    const Graph& graph = model.graph();
    NodeId first = NodeId::None;
    std::set<VariableId> seen;
    for (VariableIds pending{start}; !pending.empty();) {
        const VariableId variable = pending.back();
        pending.pop_back();
        for (NodeId id : seen.insert(variable).second ? graph.readers(variable) : std::vector<NodeId>()) {
            while (graph.node(id).body != BodyId::Main)
                id = graph.body(graph.node(id).body).owner;
            if (model.isStep(id) && (first == NodeId::None || model.positionOf(id) < model.positionOf(first)))
                first = id;
            else if (!model.isStep(id) && graph.node(id).op.name() != "shape")
                std::ranges::copy(graph.node(id).outputs, std::back_inserter(pending));
        }
    }
    return first;
}

VariableIds realOperandsOf(const ComparedModel& model, const Node& node)
{
    VariableIds reals = model.liveInputs(node);
    std::erase_if(reals, [&](VariableId id) { return !isFloat(model.graph().info(id).type); });
    return reals;
}

} // namespace

std::vector<RoundingPlace> roundingPlacesOf(const ComparedModel& model)
{
    std::vector<RoundingPlace> places;
    if (model.exact() == nullptr)
        return places;
    const Graph& graph = model.graph();
    for (const RoundedTensor& rounding : model.exact()->roundings) {
        const Node* node = graph.producer(rounding.variable);
        // A run can change only a node's first result, and no node in a body.
        if (rounding.isStored() ? !rounding.isRestored
                                : graph.variable(rounding.variable).body != BodyId::Main ||
                                      (node != nullptr && node->output() != rounding.variable))
            continue;
        const bool isLive = model.isLive(rounding.variable);
        const NodeId step = isLive && node != nullptr ? node->id : firstStepAfter(model, rounding.variable);
        if (step == NodeId::None)
            continue;
        // Weights show in the first result that is computed from them.
        const VariableId result = isLive ? rounding.variable : model.liveOutputs(graph.node(step)).front();
        places.push_back({&rounding, step, result});
    }
    std::ranges::stable_sort(places, {}, [&](const RoundingPlace& place) {
        return std::pair(model.positionOf(place.step), graph.variable(place.rounding->variable).producer == place.step);
    });
    return places;
}

VariableIds measuredFor(const ComparedModel& model, VariableId output)
{
    const Graph& graph = model.graph();
    const bool isReal = isFloat(graph.info(output).type);
    VariableIds measured;
    for (const NodeId id : nodesNeededFor(graph, {output}, [&](VariableId variable) {
             const Node* node = graph.producer(variable);
             return !model.isLive(variable) || node == nullptr ||
                    (isReal ? isLayer(node->op) : isFloat(graph.info(variable).type));
         })) {
        const Node& node = graph.node(id);
        const bool chooses = std::ranges::any_of(model.liveOutputs(node), [&](VariableId result) {
            return isReal ? graph.info(result).type == ElementType::Int64 : !isFloat(graph.info(result).type);
        });
        if (chooses)
            std::ranges::copy(realOperandsOf(model, node), std::back_inserter(measured));
    }
    return measured.empty() && isReal ? VariableIds{output} : measured;
}

NoiseTrials::NoiseTrials(const ComparedModel& exactModel, const std::vector<RoundingPlace>& all, Values inputs,
                         const VariableIds& outputs, const Progress& progress)
    : model(exactModel),
      places(all),
      inputs_(std::move(inputs)),
      progress_(progress),
      exact_(model.graph(), Execution::supplying(inputs_), progress, {}, exactBudgetBytes)
{
    for (const VariableId output : outputs) {
        for (const VariableId variable : measuredFor(model, output)) {
            if (exact_.tryValueOf(variable).isPresent())
                measured_.emplace_back(variable, localScalesOf(model, exact_, variable));
        }
    }
}

Execution NoiseTrials::with(const Places& rounded)
{
    Graph graph = model.graph();
    Values inputs = inputs_;
    TrialChanges changes;
    for (const size_t index : rounded) {
        const RoundedTensor& rounding = *places[index].rounding;
        if (rounding.isStored()) {
            graph.setInfo(rounding.variable, TensorInfo::of(rounding.reals));
        } else if (rounding.node == NodeId::None) {
            if (const auto input = inputs.find(rounding.variable); input != inputs.end())
                input->second = input->second.cast(rounding.stored).as<float>();
        } else {
            TrialChange& change =
                changes.try_emplace(rounding.node, TrialChange::of(graph.node(rounding.node))).first->second;
            if (rounding.losesActivation)
                change = {ops::Identity(), {change.operands.front()}};
            auto& steps = change.steps;
            if (const auto& quantization = rounding.quantization) {
                for (const bool inverse : {false, true})
                    steps.push_back({.op = ops::Quantize{inverse, inverse ? ElementType::Float32 : rounding.stored,
                                                         quantization->axis, quantization->block},
                                     .operands = {{quantization->scale}, {quantization->zero}}});
            } else {
                steps.insert(steps.end(), {{ops::Cast{rounding.stored}}, {ops::Cast{ElementType::Float32}}});
            }
        }
    }
    const size_t untouched = rounded.empty() ? model.steps().size() : model.positionOf(places[rounded.front()].step);
    const auto supply = [this, untouched, given = Execution::supplying(inputs)](VariableId id) {
        const size_t depth = model.isLive(id) ? model.depthOf(id) : 0;
        return depth > 0 && depth <= untouched ? exact_.valueOf(id) : given(id);
    };
    return {std::move(graph), supply, progress_, std::move(changes)};
}

double NoiseTrials::noiseIn(Execution& run)
{
    double largest = 0;
    for (const auto& [variable, scales] : measured_) {
        SignalAndNoise sums;
        sums.add(exact_.valueOf(variable), run.tryValueOf(variable), scales);
        largest = std::max(largest, sums.ratio());
    }
    return largest;
}

double NoiseTrials::errorIn(Execution& run)
{
    double largest = 0;
    for (const auto& [variable, scales] : measured_)
        largest = std::max(largest, relativeError(exact_.valueOf(variable), run.tryValueOf(variable), scales));
    return largest;
}

NoiseTrials::Places NoiseTrials::allBut(const Places& undone) const
{
    Places rest;
    std::ranges::set_difference(std::views::iota(size_t{0}, places.size()), undone, std::back_inserter(rest));
    return rest;
}

size_t NoiseTrials::affordableRuns()
{
    // In multiply-adds, of which an element costs about as much as 50, and a node as 50,000.
    constexpr double budget = 2e10;
    double work = 1;
    for (const NodeId id : model.steps()) {
        const Node& node = model.graph().node(id);
        const Tensor result = exact_.tryValueOf(model.liveOutputs(node).front());
        const Extent weights = isLayer(node.op) && node.input(1) != VariableId::None
                                   ? model.graph().info(node.input(1)).count()
                                   : Extent();
        const double terms = weights.isNumber() ? std::sqrt(static_cast<double>(weights.number())) : 0;
        work += 5e4 + static_cast<double>(result.count()) * (50 + terms) + terms * terms;
    }
    return static_cast<size_t>(budget / work);
}

} // namespace axiscope::compare
