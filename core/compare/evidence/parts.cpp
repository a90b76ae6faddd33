#include "core/compare/evidence/parts.h"

#include "core/composites/quantization.h"
#include "core/ir/traversal.h"
#include "core/ops/gather.h"

#include <cmath>

namespace axiscope::compare {
namespace {

/// The steps that lead to `end`, and through `reached` the variables at which they start.
std::vector<NodeId> stepsTo(const ComparedModel& model, VariableId end, const std::function<bool(VariableId)>& isStart,
                            std::set<VariableId>& reached)
{
    const auto stops = [&](VariableId id) {
        if (model.isLive(id) && (isStart(id) || model.graph().producer(id) == nullptr))
            reached.insert(id);
        return !model.isLive(id) || reached.contains(id);
    };
    return stops(end) ? std::vector<NodeId>() : nodesNeededFor(model.graph(), {end}, stops);
}

} // namespace

bool isFlat(const Tensor& value)
{
    const Tensor reals = value.as<float>();
    std::optional<float> only;
    for (const float one : reals.read<float>()) {
        if (!std::isfinite(one))
            continue;
        if (only && one != *only)
            return false;
        only = one;
    }
    return !only || value.count() > 1 || *only == 0 || std::abs(*only) == 1;
}

Partition::Partition(ValueMatcher& matcher, const std::vector<VariableLink>& inputs, const VariableIds& realInputs)
    : matcher_(matcher),
      a_(matcher.a().compared),
      b_(matcher.b().compared),
      continuous_(realInputs.begin(), realInputs.end())
{
    for (const NodeId id : a_.steps()) {
        const Node& node = a_.graph().node(id);
        const bool looksUp = node.op.is<ops::Gather>() || node.op.is<ops::GatherBlocks>() || isLayer(node.op);
        if (!(looksUp && a_.isFixed(node.input(0))) && !isLayer(node.op) && !dequantizes(&node) &&
            std::ranges::none_of(node.inputs, [&](VariableId input) { return isContinuous(input); }))
            continue;
        for (const VariableId output : a_.liveOutputs(node)) {
            if (isFloat(a_.graph().info(output).type))
                continuous_.insert(output);
        }
    }
    for (const VariableLink& link : inputs) {
        const Tensor value = matcher.b().execution.tryValueOf(link.inB);
        if (const auto partner = value.isPresent() ? matcher.partnerFor(link, value.dims()) : std::nullopt)
            joints_[link.inB] = {link.inB, *partner};
    }
    for (const NodeId id : b_.steps()) {
        for (const VariableId output : b_.liveOutputs(b_.graph().node(id))) {
            const ValueMatcher::State& state = matcher.stateOf(output);
            if (state.kind == ValueMatcher::State::Matched && state.isReplaced &&
                isFloat(b_.graph().info(output).type) && isContinuous(a_.rootOf(state.partner.variable)) &&
                !isFlat(matcher.a().execution.valueOf(state.partner.variable)))
                joints_[output] = {output, state.partner};
        }
    }
    for (const auto& entry : joints_)
        jointsInA_.insert(a_.rootOf(entry.second.partner.variable));
}

Part Partition::partTo(const Joint& end, std::set<VariableId> passed) const
{
    constexpr size_t mostPassed = 64;
    const auto inA = [&](VariableId inB) { return a_.rootOf(joints_.at(inB).partner.variable); };
    const auto isStart = [&](VariableId root) {
        return jointsInA_.contains(root) && !passed.contains(root) && passed.size() < mostPassed;
    };
    passed.insert(a_.rootOf(end.partner.variable));
    for (;;) {
        Part part{end};
        std::set<VariableId> startsA;
        std::set<VariableId> startsB;
        part.nodesA = stepsTo(a_, end.partner.variable, isStart, startsA);
        part.nodesB =
            stepsTo(b_, end.inB, [&](VariableId id) { return joints_.contains(id) && isStart(inA(id)); }, startsB);
        std::set<VariableId> needed;
        for (const VariableId id : startsB) {
            if (joints_.contains(id)) {
                part.startsInB.push_back(joints_.at(id));
                needed.insert(inA(id));
            }
        }
        // Where only one model starts at a variable, it goes back further, until both start at the same ones.
        VariableIds onlyInOne;
        std::ranges::set_symmetric_difference(startsA, needed, std::back_inserter(onlyInOne));
        const auto latest = std::ranges::max_element(onlyInOne, {}, [&](VariableId id) { return a_.depthOf(id); });
        if (latest != onlyInOne.end() && a_.depthOf(*latest) > 0 && passed.insert(*latest).second)
            continue;
        std::ranges::set_union(startsA, needed, std::back_inserter(part.starts));
        return part;
    }
}

std::vector<Part> Partition::parts() const
{
    std::vector<Joint> waiting;
    for (const VariableLink& goal : matcher_.goals()) {
        const ValueMatcher::State& state = matcher_.stateOf(goal.inB);
        if (state.kind == ValueMatcher::State::Matched && state.partner.variable != VariableId::None)
            waiting.push_back({goal.inB, state.partner});
    }
    std::vector<Part> found;
    for (std::unordered_set<VariableId> seen; !waiting.empty();) {
        const Joint end = waiting.back();
        waiting.pop_back();
        if (!seen.insert(end.inB).second || (b_.depthOf(end.inB) == 0 && a_.depthOf(end.partner.variable) == 0))
            continue;
        found.push_back(partTo(end));
        std::ranges::copy_if(found.back().startsInB, std::back_inserter(waiting),
                             [&](const Joint& start) { return b_.depthOf(start.inB) > 0; });
    }
    std::ranges::stable_sort(found, {}, [&](const Part& part) { return b_.depthOf(part.end.inB); });
    return found;
}

} // namespace axiscope::compare
