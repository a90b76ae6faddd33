#include "core/compare/diagnosis/crossings.h"

#include "core/ir/traversal.h"
#include "core/ops/rearrange.h"
#include "core/ops/resize.h"

namespace axiscope::compare {
namespace {

/// The operators that next compute with a variable.
std::set<std::string_view> nextOperators(const Side& side, VariableId variable)
{
    std::set<std::string_view> names;
    for (const NodeId id : side.graph().readers(variable)) {
        const Node& reader = side.graph().node(id);
        if (side.compared.isStep(id) && isLayout(reader.op))
            names.merge(nextOperators(side, reader.output()));
        else if (side.compared.isStep(id))
            names.insert(reader.op.name());
    }
    return names;
}

bool areReadAlike(const Neighbourhood& nearby, const Crossing& crossing)
{
    const std::set<std::string_view> inA = nextOperators(nearby.a(), crossing.partner.variable);
    return std::ranges::any_of(nextOperators(nearby.b(), crossing.inB),
                               [&](std::string_view name) { return inA.contains(name); });
}

/// Whether only elementary nodes lead from one variable of the region to a later one.
bool continuesFormula(const Neighbourhood& nearby, const Crossing& from, const Crossing& to)
{
    const Graph& graph = nearby.b().graph();
    std::unordered_set<VariableId> reached{from.inB};
    for (const NodeId id : std::span(nearby.region).subspan(from.index, to.index + 1 - from.index)) {
        const Node& node = graph.node(id);
        if (isElementary(node.op) &&
            std::ranges::any_of(node.inputs, [&](VariableId in) { return reached.contains(in); }))
            reached.insert(node.outputs.begin(), node.outputs.end());
    }
    // A mask leads into every layer, whose scores are no steps of its formula.
    const Side& a = nearby.a();
    const auto isKnown = [&](VariableId id) { return id == from.partner.variable || !nearby.matcher.isOpen(id); };
    return to.inB != from.inB && reached.contains(to.inB) &&
           std::ranges::none_of(nodesNeededFor(a.graph(), {to.partner.variable}, isKnown),
                                [&](NodeId id) { return isLayer(a.graph().node(id).op); });
}

} // namespace

bool isElementary(const Operator& op)
{
    return op.signature().category <= Category::Arithmetic && !op.is<ops::Pad>() && !op.is<ops::Resize>();
}

std::vector<Crossing> crossingsOf(const Neighbourhood& nearby)
{
    ValueMatcher& matcher = nearby.matcher;
    std::vector<Crossing> crossings;
    for (size_t i = 0; i < nearby.region.size(); ++i) {
        const Node& node = nearby.b().graph().node(nearby.region[i]);
        for (const VariableId inB : nearby.b().compared.liveOutputs(node)) {
            if (matcher.goalAt(inB) != nullptr || !nearby.b().graph().isUsed(inB))
                continue;
            const bool hasFailed = matcher.stateOf(inB).kind == ValueMatcher::State::Failed;
            const Tensor value = hasFailed ? Tensor() : nearby.b().execution.tryValueOf(inB);
            for (const NodeId id : nearby.regionInA) {
                const Node& other = nearby.a().graph().node(id);
                for (const VariableId inA : nearby.a().compared.liveOutputs(other)) {
                    if (!matcher.reference().isComputed(inA) || !matcher.isOpen(inA))
                        continue;
                    const VariableLink link{inA, inB, {}};
                    auto partner = value.isPresent() ? matcher.partnerFor(link, value.dims()) : std::nullopt;
                    const bool mayResize = !value.isPresent() || other.op.name() == node.op.name();
                    if (!partner && mayResize && !isLayout(node.op) && !isLayout(other.op))
                        partner = matcher.partnerFor(link, std::nullopt);
                    if (partner)
                        crossings.push_back({i, inB, id, *partner});
                }
            }
        }
    }
    return crossings;
}

std::optional<size_t> reachAfter(ValueMatcher& matcher, const Crossing& crossing)
{
    const Side& b = matcher.b();
    const std::vector<NodeId> after = b.regionAfter({crossing.inB}, 1, [](const Node&) { return true; });
    const Tensor value = inTypeOf(matcher.reference().valueOf(crossing.partner), b.graph().info(crossing.inB).type);
    const auto trial = after.empty() ? std::nullopt : matcher.tryOut({}, {{crossing.inB, value}}, after);
    const bool leadsOn = trial && (trial->reach > matcher.a().compared.depthOf(crossing.partner.variable) ||
                                   matcher.goalAt(trial->cured) != nullptr);
    return leadsOn ? std::optional(trial->reach) : std::nullopt;
}

std::optional<Crossing> endOfFault(const Neighbourhood& nearby)
{
    // Each costs a run of the next layer, so those that are unlikely get a share of their own.
    std::array room{160, 400};
    std::optional<Crossing> best;
    size_t reach = 0;
    for (const Crossing& crossing : crossingsOf(nearby)) {
        if (best && (nearby.a().compared.depthOf(crossing.partner.variable) <= reach ||
                     !continuesFormula(nearby, *best, crossing)))
            continue;
        if (--room[areReadAlike(nearby, crossing) ? 1 : 0] < 0)
            continue;
        if (const auto further = reachAfter(nearby.matcher, crossing)) {
            best = crossing;
            reach = *further;
        }
    }
    return best;
}

} // namespace axiscope::compare
