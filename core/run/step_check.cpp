#include "core/run/step_check.h"

#include "core/ir/sequence_info.h"
#include "core/ir/traversal.h"

#include <cmath>

namespace axiscope {
namespace {

/// Relative to the largest value, since sums lose precision in proportion to their terms.
double roundingAllowance(const Tensor& expected, bool hasHalves)
{
    double largest = 0;
    for (const Tensor& item : expected.items())
        largest = std::max(largest, roundingAllowance(item, hasHalves));
    if (!isFloat(expected.type()))
        return largest;
    for (const double value : expected.reals())
        largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    return largest * (hasHalves || bitsOf(expected.type()) == 16 ? 2e-2 : 1e-4);
}

/// Whether the step replaces a layer that computed in 16 bits, even if a cast then made its result wider.
bool replacesHalfLayer(const Step& step, const Graph& before)
{
    return std::ranges::any_of(step.change.nodes, [&](const Change::Entry<Node>& entry) {
        const Node* node = entry.before.get();
        return node != nullptr && !entry.after && before.find(node->id) != nullptr &&
               node->op.signature().category == Category::Layer && node->output() != VariableId::None &&
               isHalf(before.info(node->output()).type);
    });
}

bool isAllNaN(const Tensor& values)
{
    return isFloat(values.type()) && values.count() > 0 &&
           std::ranges::all_of(values.reals(), [](double value) { return std::isnan(value); });
}

/// The values of `wanted`, noting in `known` all that had to be computed on the way.
std::vector<Tensor> evaluate(const Graph& graph, const VariableIds& wanted, Values& known, bool reuseWanted,
                             const Progress& progress)
{
    const auto isKnown = [&](VariableId id) {
        return known.contains(id) && (reuseWanted || std::ranges::count(wanted, id) == 0);
    };
    // Only the region's own inputs are handed over, so that a check costs no more than its region.
    Values given;
    VariableIds borders = wanted;
    for (const NodeId id : nodesNeededFor(graph, wanted, isKnown))
        std::ranges::copy(graph.node(id).inputs, std::back_inserter(borders));
    for (const VariableId id : borders) {
        if (isKnown(id) || (known.contains(id) && graph.producer(id) == nullptr && graph.constant(id) == nullptr))
            given[id] = known[id];
    }
    progress.check();
    return Interpreter(graph, progress, [&](VariableId id, const Tensor& value) { known.try_emplace(id, value); })
        .run(given, wanted);
}

/// Makes the values at a body's inputs known, by running the nodes that own it. False if that run doesn't enter it.
bool reach(const Graph& graph, BodyId id, Values& known, const Progress& progress)
{
    const auto isEntered = [&] {
        return std::ranges::all_of(graph.body(id).inputs, [&](VariableId input) { return known.contains(input); });
    };
    if (id == BodyId::Main || isEntered())
        return true;
    const Node& owner = graph.node(graph.body(id).owner);
    VariableIds outputs = owner.outputs;
    std::erase(outputs, VariableId::None);
    if (reach(graph, owner.body, known, progress))
        evaluate(graph, outputs, known, true, progress);
    return isEntered();
}

StepCheck check(const Step& step, const Graph& before, const Graph& after, Values& known, const Progress& progress)
{
    VariableIds olds;
    VariableIds news;
    for (const Patch::Replacement& replacement : step.replacements) {
        if (after.find(replacement.with) == nullptr)
            continue;
        olds.push_back(replacement.old);
        news.push_back(replacement.with);
    }
    if (!olds.empty() && !reach(before, before.variable(olds[0]).body, known, progress))
        return {std::nullopt, false, "These inputs don't lead into the branch that it is in."};
    const std::vector<Tensor> expected = evaluate(before, olds, known, true, progress);
    const std::vector<Tensor> actual = evaluate(after, news, known, false, progress);
    StepCheck result{0.0, false, {}};
    for (size_t i = 0; i < expected.size(); ++i) {
        const double difference = largestDifference(expected[i], actual[i]);
        result.largestDifference = std::max(*result.largestDifference, difference);
        result.changesResults =
            result.changesResults ||
            (difference > 0 && difference > roundingAllowance(expected[i], replacesHalfLayer(step, before)));
    }
    if (!result.changesResults && std::ranges::any_of(expected, isAllNaN))
        return {std::nullopt, false, "On these inputs it gives nothing but NaN, before and after."};
    return result;
}

} // namespace

double largestDifference(const Tensor& a, const Tensor& b)
{
    if (a.type() != b.type() || a.dims() != b.dims())
        return HUGE_VAL;
    if (a == b)
        return 0;
    if (holdsItems(a.type()))
        return std::inner_product(a.items().begin(), a.items().end(), b.items().begin(), 0.0, std::ranges::max,
                                  largestDifference);
    const std::vector<double> x = a.reals();
    const std::vector<double> y = b.reals();
    double largest = isFloat(a.type()) ? 0 : 1; // Integers above 2^53 may differ and yet be equal as reals.
    for (size_t i = 0; i < x.size(); ++i) {
        if (x[i] != y[i] && !(std::isnan(x[i]) && std::isnan(y[i])))
            largest = std::max(largest, std::isnan(x[i] - y[i]) ? HUGE_VAL : std::abs(x[i] - y[i]));
    }
    return largest;
}

StepCheck StepChecker::next(const Progress& progress)
{
    progress.report(position_, history_.steps().size());
    const Step& step = history_.steps()[position_++];
    const Graph before = graph_;
    graph_.redo(step.change);
    try {
        return check(step, before, graph_, known_, progress);
    } catch (const Diagnostic& diagnostic) {
        return {std::nullopt, false, diagnostic.cause()};
    }
}

std::vector<StepCheck> checkSteps(const History& history, Values inputs, const Progress& progress, size_t first)
{
    std::vector<StepCheck> checks;
    for (StepChecker checker(history, std::move(inputs), first); !checker.isDone();)
        checks.push_back(checker.next(progress));
    return checks;
}

} // namespace axiscope
