#include "core/compare/diagnosis/model_pair.h"

#include "core/compare/diagnosis/examination.h"
#include "core/compare/diagnosis/inside_bodies.h"

#include <cmath>

namespace axiscope::compare {
namespace {

constexpr int64_t outputsBudgetBytes = 96'000'000;

Dims topClasses(const Tensor& scores)
{
    const Dims dims = withoutUnitAxes(scores.dims());
    if (!isFloat(scores.type()) || dims.empty() || dims.size() > 2 || scores.count() == 0)
        return {};
    const std::vector<double> values = scores.reals();
    Dims classes;
    for (auto row = values.begin(); row != values.end(); row += dims.back())
        classes.push_back(std::max_element(row, row + dims.back()) - row);
    return classes;
}

} // namespace

ModelPair::ModelPair(const std::shared_ptr<const Analysis>& first, const std::shared_ptr<const Analysis>& second,
                     const Dialects& known, const ComparisonOptions& chosen, Progress reporter)
    : a(first, known, chosen.inputs),
      b(second, known, chosen.inputs),
      pairing(pairEnds(a, b, chosen.pairs)),
      dialects(known),
      options(chosen),
      progress(std::move(reporter)),
      blank_{first, second}
{
    blank_.fileA.path = first->model->path;
    blank_.fileB.path = second->model->path;
    blank_.inputs = pairing.inputNames;
    blank_.limits = pairing.limits;
    for (const NamePair& names : pairing.outputNames)
        blank_.outputs.push_back({names});
    for (const NodeId id : a.steps())
        coarseness_ = std::max(coarseness_, a.coarsenessOf(a.graph().node(id)));
}

Outcome ModelPair::check(const ComparedModel& model, const Feed& inputs, TrialChanges changes) const
{
    Execution first(a.graph(), Execution::supplying(inputs.a), outputsBudgetBytes, progress);
    Execution second(model.graph(), Execution::supplying(inputs.b), outputsBudgetBytes, progress, std::move(changes));
    Outcome outcome;
    for (const VariableLink& link : pairing.outputs) {
        const Tensor expected = first.tryValueOf(link.inA);
        const Tensor actual = second.tryValueOf(link.inB);
        const auto alignment = expected.isPresent() && actual.isPresent()
                                   ? alignmentOf(link, a, model, expected.dims(), actual.dims())
                                   : std::nullopt;
        const double error = alignment ? relativeError(alignment->apply(expected), actual) : INFINITY;
        outcome.agrees = outcome.agrees && error <= outputTolerance(model, link.inB, coarseness_, options.tolerance);
        outcome.sample.error = std::max(outcome.sample.error, error);
        if (alignment && &link == &pairing.outputs.front()) {
            outcome.sample.classesA = topClasses(alignment->apply(expected));
            outcome.sample.classesB = topClasses(actual);
        }
    }
    return outcome;
}

Feed ModelPair::feed(const NamedTensors& given, int64_t size, int64_t batchSize) const
{
    return feedFor(a, b, pairing, given, size, options.seed, batchSize);
}

bool ModelPair::runsInA(const Feed& inputs) const
{
    Execution execution(a.graph(), Execution::supplying(inputs.a), outputsBudgetBytes, progress);
    return std::ranges::all_of(pairing.outputs,
                               [&](const VariableLink& link) { return execution.tryValueOf(link.inA).isPresent(); });
}

std::vector<Fault> ModelPair::examineOn(const ComparedModel& model, const Feed& inputs, Comparison& comparison) const
{
    std::ranges::copy(inputs.limits, std::back_inserter(comparison.limits));
    Reference reference(a, inputs.a, progress);
    ValueMatcher matcher(reference, model, inputs.b, pairing.outputs, options.tolerance, progress);
    std::vector<Fault> faults = examine(matcher, inputs.b, options.tolerance, comparison, progress);
    examineInsideBodies(matcher, inputs.a, inputs.b, options.tolerance, faults, comparison, progress);
    return faults;
}

} // namespace axiscope::compare
