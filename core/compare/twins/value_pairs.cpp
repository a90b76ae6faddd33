#include "core/compare/twins/value_pairs.h"

#include "core/composites/quantization.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

/// The variable of the analysis that shows a matched result, with its rounding. A quantizer may do the work of an
/// activation too. It then has a match of its own, and is not a part of this one.
VariableId shownFormOf(const Analysis* analysis, const Comparison& comparison, const VariableMatch& match,
                       VariableId VariableMatch::* side)
{
    if (analysis == nullptr || analysis->canonical.find(match.*side) == nullptr)
        return VariableId::None;
    const Graph& graph = analysis->canonical;
    const VariableId finished = finishedFormOf(graph, match.*side);
    const auto isOfQuantizer = [&](const VariableMatch& other) {
        const Node* producer = graph.find(other.*side) == nullptr ? nullptr : graph.producer(other.*side);
        return other.*side == finished || (dequantizes(producer) && producer->input(0) == finished);
    };
    const bool isRounded = finished != match.*side && graph.producer(finished)->op.is<ops::Quantize>();
    return isRounded && std::ranges::any_of(comparison.matches, isOfQuantizer) ? match.*side : finished;
}

Tensor realsOf(const Trace& run, VariableId variable, const Progress& progress)
{
    const auto valueOf = [&](VariableId id) {
        return id == VariableId::None              ? Tensor()
               : run.graph.constant(id) != nullptr ? run.graph.constant(id)->transient()
                                                   : run.valueOf(id, progress);
    };
    const Tensor value = valueOf(variable);
    const auto quantization = quantizationOf(run.graph, variable);
    return quantization ? quantization->reals(value, valueOf(quantization->scale), valueOf(quantization->zero)) : value;
}

bool haveSameNames(const Order& first, const Order& second)
{
    const std::set names(first.names().begin(), first.names().end());
    return names.size() == first.size() && !names.contains("") &&
           std::ranges::is_permutation(first.names(), second.names());
}

/// Gives A's values the arrangement of B's, and says so.
void arrangeAsB(ValuePair& values, const VariablePair& pair, const Order& orderOfA)
{
    constexpr double roundedAlike = 1e-3;
    std::optional<Alignment> alignment = pair.alignment;
    if (alignment && elementCount(alignment->view) != values.a.count())
        alignment.reset();
    const bool areNamed = orderOfA.size() == values.a.rank() && haveSameNames(orderOfA, values.order);
    if (!alignment && areNamed)
        alignment = Alignment::permuting(values.a.dims(), orderOfA.permutationTo(values.order));
    const bool fits = (alignment ? alignment->dims : values.a.dims()) == values.b.dims();
    if ((!fits || (!alignment && pair.mayBeRearranged)) && values.a.count() == values.b.count()) {
        const auto agreement = findAgreement(values.a, values.b, fingerprintOf(values.a).scale, roundedAlike);
        alignment = agreement ? agreement->alignment : alignmentBySigns(values.a, values.b);
    }
    if (!alignment)
        return;
    if (!std::ranges::is_sorted(alignment->from))
        values.notes.push_back(areNamed && orderOfA != values.order
                                   ? fmt::format("A has the order {}, and is shown in B's order, {}.",
                                                 orderOfA.toString(), values.order.toString())
                                   : "A's values are rearranged to stand where B's do.");
    values.a = alignment->apply(values.a);
}

Tensor differenceOf(const Tensor& a, const Tensor& b)
{
    Tensor difference = Tensor::uninitialized(ElementType::Float64, b.dims());
    // Equal infinities don't differ.
    std::ranges::transform(a.read<double>(), b.read<double>(), difference.write<double>().begin(),
                           [](double first, double second) { return first == second ? 0 : second - first; });
    return difference;
}

} // namespace

std::vector<VariablePair> variablePairsOf(const Comparison& comparison, const Twins& twins)
{
    const auto known = [](const std::shared_ptr<const Analysis>& analysis, VariableId id) {
        return analysis && analysis->canonical.find(id) != nullptr ? id : VariableId::None;
    };
    const auto resultOf = [&](const std::shared_ptr<const Analysis>& analysis, const std::vector<NodeId>& nodes) {
        return nodes.empty() ? VariableId::None : known(analysis, analysis->source.node(nodes.back()).output());
    };
    std::vector<VariablePair> pairs;
    for (const VariableMatch* match : twins.matches) {
        const VariableId inB = known(comparison.b, match->idB);
        const Node* producer = inB == VariableId::None ? nullptr : comparison.b->canonical.producer(inB);
        if (producer != nullptr)
            pairs.insert(pairs.begin(), {fmt::format("Result of {}", producer->op.name()),
                                         shownFormOf(comparison.a.get(), comparison, *match, &VariableMatch::idA),
                                         shownFormOf(comparison.b.get(), comparison, *match, &VariableMatch::idB),
                                         comparison.a ? "" : match->variableA, match->alignment});
    }
    if (pairs.empty() && (!twins.a.empty() || !twins.b.empty()))
        pairs.push_back({"Result", resultOf(comparison.a, twins.a), resultOf(comparison.b, twins.b)});
    const bool blamesWeights = twins.difference != nullptr && twins.difference->cause == Cause::Weights;
    for (const auto& [inA, inB] : pairedParts(comparison, twins)) {
        const auto weightOf = [](const std::shared_ptr<const Analysis>& analysis, const Node* node, size_t index) {
            const VariableId id = node == nullptr ? VariableId::None : node->input(index);
            if (id == VariableId::None || !isWeight(analysis->canonical, id))
                return VariableId::None;
            const TensorInfo& info = analysis->canonical.info(id);
            return isFloat(info.type) && info.count().differsFrom(1) ? id : VariableId::None;
        };
        const Node& node = inB != nullptr ? *inB : *inA;
        for (size_t i = 0; i < std::max(node.inputs.size(), inA == nullptr ? 0 : inA->inputs.size()); ++i) {
            const VariablePair weights{.title = fmt::format("Weights: {} of {}", node.op.inputRole(i), node.op.name()),
                                       .a = weightOf(comparison.a, inA, i),
                                       .b = weightOf(comparison.b, inB, i),
                                       .mayBeRearranged = !blamesWeights};
            if (weights.a != VariableId::None || weights.b != VariableId::None)
                pairs.push_back(weights);
        }
    }
    return pairs;
}

PairedRuns runBoth(const Comparison& comparison, std::shared_ptr<const NamedTensors> dump, const Analysis& b,
                   const Progress& progress)
{
    constexpr int64_t budgetBytes = 300'000'000;
    const auto run = [&](const Graph& graph, const NamedTensors& inputs) {
        return std::make_shared<const Trace>(traceRun(graph, completeInputs(graph, inputs), budgetBytes, progress));
    };
    return {comparison.a ? run(comparison.a->canonical, comparison.inputsOfA) : nullptr, std::move(dump),
            run(b.canonical, comparison.inputsOfB)};
}

ValuePair valuesOf(const Comparison& comparison, const PairedRuns& runs, const VariablePair& pair,
                   const Progress& progress)
{
    ValuePair values;
    const auto read = [&](const char* model, const std::shared_ptr<const Trace>& run, VariableId id) {
        try {
            if (id != VariableId::None)
                return realsOf(*run, id, progress).as<double>();
            values.notes.push_back(fmt::format("{} has nothing that stands for these values.", model));
        } catch (const Diagnostic& diagnostic) {
            values.notes.push_back(fmt::format("{} can't be run this far. {}", model, diagnostic.cause()));
        }
        return Tensor();
    };
    values.a = pair.nameInDump.empty() ? read("A", runs.a, pair.a) : runs.dump->at(pair.nameInDump).as<double>();
    values.b = read("B", runs.b, pair.b);
    const Order orderOfA = pair.a == VariableId::None ? Order() : comparison.a->axes.of(pair.a);
    values.order = values.b.isPresent() ? comparison.b->axes.of(pair.b) : orderOfA;
    if (!values.a.isPresent() || !values.b.isPresent())
        return values;
    arrangeAsB(values, pair, orderOfA);
    if (withoutUnitAxes(values.a.dims()) == withoutUnitAxes(values.b.dims())) {
        values.a = values.a.reshaped(values.b.dims());
        values.difference = differenceOf(values.a, values.b);
    } else {
        values.notes.push_back(fmt::format("The shapes differ: {} in A, and {} in B.", toString(values.a.dims()),
                                           toString(values.b.dims())));
    }
    return values;
}

} // namespace axiscope::compare
