#include "core/composites/rotary_embedding.h"
#include "core/ops/rearrange.h"
#include "core/passes/rules/arrangement.h"
#include "core/passes/rules/channel_picks.h"
#include "core/passes/rules/rules.h"

namespace axiscope::passes {
namespace {

using RotaryNodes = std::vector<const Node*>;

/// `count` channels as `channelPicks` gives them.
Dims picksFrom(int64_t first, int64_t count, int64_t step = 1)
{
    Dims picks;
    for (int64_t i = 0; i < count; ++i)
        picks.push_back(first + i * step + 1);
    return picks;
}

/// Each pair (a, b) as (-b, a).
Dims quarterTurn(int64_t pairs, bool interleaved)
{
    Dims picks(2 * pairs);
    for (int64_t i = 0; i < pairs; ++i) {
        const int64_t a = interleaved ? 2 * i : i;
        const int64_t b = interleaved ? a + 1 : a + pairs;
        picks[a] = -(b + 1);
        picks[b] = a + 1;
    }
    return picks;
}

/// `factors[0] * factors[1] ± factors[2] * factors[3]`
struct TwoProducts {
    std::array<VariableId, 4> factors;
    RotaryNodes nodes;
};

/// Each way to read the node as a sum, or as a difference, of two products.
std::vector<TwoProducts> readingsOf(const Graph& graph, const Node* node, ops::Binary::Function function)
{
    std::vector<TwoProducts> readings;
    if (!computes(node, function))
        return readings;
    for (size_t order = 0; order < (function == ops::Binary::Function::Add ? 8U : 4U); ++order) {
        const Node* left = plainProducer(graph, node->input(order / 4));
        const Node* right = plainProducer(graph, node->input(1 - order / 4));
        const size_t i = order % 2;
        const size_t j = order / 2 % 2;
        if (computes(left, ops::Binary::Function::Mul) && computes(right, ops::Binary::Function::Mul))
            readings.push_back(
                {{left->input(i), left->input(1 - i), right->input(j), right->input(1 - j)}, {node, left, right}});
    }
    return readings;
}

/// Replaces `node` and the `parts` that lead to it. The first `exclusive` of them are arithmetic, which must not be
/// left to be computed twice.
Proposal asRotary(const Graph& graph, const Node& node, const RotaryNodes& parts, size_t exclusive, std::string reason,
                  const std::function<Term(Patch&)>& formula)
{
    for (const Node* part : std::span(parts).first(exclusive)) {
        if (part != &node && !hasOneReader(graph, part->output()))
            return neededElsewhere(*part);
    }
    Patch patch(graph, node, std::move(reason));
    std::set<NodeId> seen{node.id};
    for (const Node* part : parts) {
        if (seen.insert(part->id).second)
            patch.absorb(*part);
    }
    formula(patch).give();
    return patch;
}

bool endsIn(const Graph& graph, VariableId variable, int64_t extent)
{
    return !shapeOf(graph, variable).empty() && shapeOf(graph, variable).back() == extent;
}

/// As `channelPicks`, also where `x` is a slice, and `variable` is picked from the same whole.
std::optional<Dims> picksAmong(const Graph& graph, VariableId variable, VariableId x, RotaryNodes& parts)
{
    const size_t leading = shapeOf(graph, x).size() - 1;
    for (const VariableId whole : pickSources(graph, x)) {
        RotaryNodes kept;
        RotaryNodes picking;
        const auto own = channelPicks(graph, x, whole, leading, kept);
        auto picks = own ? channelPicks(graph, variable, whole, leading, picking) : std::nullopt;
        if (!picks || own != picksFrom(own->front() - 1, std::ssize(*own)) || own->front() < 1)
            continue;
        for (int64_t& pick : *picks) {
            const int64_t channel = std::max<int64_t>(std::abs(pick) - own->front() + 1, 0);
            pick = pick < 0 ? -channel : channel;
        }
        std::ranges::copy_if(picking, std::back_inserter(parts),
                             [&](const Node* node) { return std::ranges::count(kept, node) == 0; });
        return picks;
    }
    return std::nullopt;
}

/// x · cos + turned(x) · sin
Proposal recogniseWholeRotation(const Graph& graph, const Node& node)
{
    for (TwoProducts& sum : readingsOf(graph, &node, ops::Binary::Function::Add)) {
        const auto& all = sum.factors;
        const auto picks = picksAmong(graph, all[2], all[0], sum.nodes);
        const int64_t pairs = picks ? std::ssize(*picks) / 2 : 0;
        if (pairs == 0 || !std::ranges::all_of(all, [&](VariableId id) { return endsIn(graph, id, 2 * pairs); }))
            continue;
        const composites::RotaryEmbedding op{.interleaved = picks != quarterTurn(pairs, false), .perChannel = true};
        if (picks != quarterTurn(pairs, op.interleaved))
            return NearMiss{"The channels are not swapped in pairs, with the first of each negated, as those of a "
                            "rotary embedding are."};
        return asRotary(graph, node, sum.nodes, 3,
                        "These nodes compute (a, b) · cos + (−b, a) · sin for pairs of channels, which is a rotary "
                        "embedding.",
                        [&](Patch& patch) { return Term(patch, all[0]).then(op, {all[1], all[3]}); });
    }
    return {};
}

/// The channels a and b of `difference`, which is a · cos − b · sin, as the pairs of one variable.
Proposal asPairRotation(const Graph& graph, const Node& node, const TwoProducts& difference, RotaryNodes parts,
                        bool interleaved, const VariableIds& rest)
{
    const auto& all = difference.factors;
    const size_t rank = shapeOf(graph, node.output()).size();
    const size_t exclusive = parts.size();
    // Where reshapes were merged, the channels may exist only as pairs.
    VariableIds sources = pickSources(graph, all[0]);
    std::ranges::stable_partition(sources, [&](VariableId x) { return shapeOf(graph, x).size() == rank; });
    for (const VariableId x : sources) {
        parts.resize(exclusive);
        const auto a = channelPicks(graph, all[0], x, rank - 1, parts);
        const int64_t pairs = a ? std::ssize(*a) : 0;
        const int64_t step = interleaved ? 2 : 1;
        // A lone pair lies along an axis of its own, and is recognised at the reshape that flattens it.
        if ((pairs == 1 && !interleaved) || a != picksFrom(0, pairs, step) ||
            channelPicks(graph, all[2], x, rank - 1, parts) != picksFrom(interleaved ? 1 : pairs, pairs, step))
            continue;
        // Interleaved pairs may lie along an axis of their own, where the angles have an extent of 1.
        const size_t extra = shapeOf(graph, all[0]).size() - rank;
        const auto holdsPairs = [&](VariableId id) {
            const Shape& shape = shapeOf(graph, id);
            return shape.size() > extra && shape[shape.size() - 1 - extra] == pairs &&
                   (extra == 0 || shape.back() == 1);
        };
        if (extra > 1 || !std::ranges::all_of(all, holdsPairs))
            continue;
        if (const ElementType type = graph.info(x).type; bitsOf(type) < 32)
            return NearMiss{fmt::format("In {}, a rotary embedding's own operator rounds differently.", nameOf(type))};
        return asRotary(graph, node, parts, exclusive,
                        "These nodes compute (a · cos − b · sin, a · sin + b · cos) for pairs of channels, which is a "
                        "rotary embedding.",
                        [&](Patch& patch) {
                            const Term whole =
                                Term(patch, x).merged(static_cast<int64_t>(rank) - 1, std::ssize(shapeOf(graph, x)));
                            const Dims dropped(extra, -1);
                            Terms results{(whole.shape().back() == 2 * pairs ? whole : whole.sliced(-1, 0, 2 * pairs))
                                              .then(composites::RotaryEmbedding{.interleaved = interleaved},
                                                    {Term(patch, all[1]).squeezed(dropped),
                                                     Term(patch, all[3]).squeezed(dropped)})};
                            for (const VariableId part : rest)
                                results.emplace_back(patch, part);
                            return concatenated(results, -1);
                        });
    }
    return {};
}

bool joinsLastAxes(const Graph& graph, const Node* node)
{
    const auto* op = node == nullptr ? nullptr : node->op.as<ops::Concat>();
    const size_t rank = op == nullptr ? 0 : shapeOf(graph, node->output()).size();
    return op != nullptr && node->inputs.size() > 1 && axisPosition(op->axis, rank) + 1 == rank;
}

/// a · cos − b · sin and a · sin + b · cos, joined end to end, or stacked and flattened.
Proposal recognisePairRotation(const Graph& graph, const Node& node)
{
    const bool interleaved = onlyRelabels(&node);
    const Node* concat = interleaved ? plainProducer(graph, node.input(0)) : &node;
    if (!joinsLastAxes(graph, concat) ||
        (interleaved && (concat->inputs.size() != 2 || !endsIn(graph, concat->output(), 2))))
        return {};
    RotaryNodes joining{concat};
    std::array<const Node*, 2> halves{};
    for (size_t i = 0; i < halves.size(); ++i) {
        halves[i] = plainProducer(graph, concat->input(i));
        if (interleaved && onlyRelabels(halves[i]) && endsIn(graph, concat->input(i), 1)) {
            joining.push_back(halves[i]);
            halves[i] = plainProducer(graph, halves[i]->input(0));
        }
    }
    for (const TwoProducts& difference : readingsOf(graph, halves[0], ops::Binary::Function::Sub)) {
        const auto& [a, cos, b, sin] = difference.factors;
        for (const TwoProducts& sum : readingsOf(graph, halves[1], ops::Binary::Function::Add)) {
            if (sum.factors != std::array{a, sin, b, cos})
                continue;
            RotaryNodes parts = joining;
            parts.insert(parts.end(), difference.nodes.begin(), difference.nodes.end());
            parts.insert(parts.end(), sum.nodes.begin(), sum.nodes.end());
            Proposal proposal = asPairRotation(graph, node, difference, parts, interleaved,
                                               {concat->inputs.begin() + 2, concat->inputs.end()});
            // The last reshape may do more than flatten the pairs.
            if (proposal.patch &&
                !std::ranges::equal(*proposal.patch->info(proposal.patch->replacements()[0].with).shape,
                                    shapeOf(graph, node.output()), agreeWhereKnown))
                continue;
            if (proposal.patch || !proposal.miss.reason.empty())
                return proposal;
        }
    }
    return {};
}

/// A rotary embedding of a head's first channels, joined with its other channels.
Proposal recognisePartialRotation(const Graph& graph, const Node& node)
{
    const Node* rotary = joinsLastAxes(graph, &node) && node.inputs.size() == 2
                             ? producerOf<composites::RotaryEmbedding>(graph, node.input(0))
                             : nullptr;
    if (rotary == nullptr || !areSame(shapeOf(graph, rotary->input(0)), shapeOf(graph, rotary->output())))
        return {};
    for (const VariableId x : pickSources(graph, node.input(1))) {
        RotaryNodes parts{rotary};
        const size_t leading = shapeOf(graph, node.output()).size() - 1;
        const auto turned = channelPicks(graph, rotary->input(0), x, leading, parts);
        const auto kept = channelPicks(graph, node.input(1), x, leading, parts);
        if (turned && kept && shapeOf(graph, x).size() == shapeOf(graph, node.output()).size() &&
            turned == picksFrom(0, std::ssize(*turned)) && kept == picksFrom(std::ssize(*turned), std::ssize(*kept)) &&
            endsIn(graph, x, std::ssize(*turned) + std::ssize(*kept)))
            return asRotary(
                graph, node, parts, 1, "A rotary embedding passes on the channels that it doesn't turn.",
                [&](Patch& patch) { return Term(patch, x).then(rotary->op, {rotary->input(1), rotary->input(2)}); });
    }
    return {};
}

} // namespace

Proposal recogniseRotaryEmbedding(const Graph& graph, const Node& node)
{
    if (node.output() == VariableId::None || !isFloat(graph.info(node.output()).type))
        return {};
    for (const auto rule : {recogniseWholeRotation, recognisePairRotation, recognisePartialRotation}) {
        if (Proposal proposal = rule(graph, node); proposal.patch || !proposal.miss.reason.empty())
            return proposal;
    }
    return {};
}

} // namespace axiscope::passes
