#include "core/compare/diagnosis/model_pair.h"

#include "core/compare/diagnosis/examination.h"
#include "core/compare/diagnosis/inside_bodies.h"
#include "core/compare/diagnosis/obstacles.h"
#include "core/compare/matching/local_scales.h"
#include "core/compare/restoration/exact_models.h"

#include <cmath>

namespace axiscope::compare {
namespace {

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

Execution::Supplier inInputTypes(Values inputs, const Graph& graph)
{
    for (auto& [id, value] : inputs) {
        if (isFloat(value.type()) && isFloat(graph.info(id).type))
            value = value.cast(graph.info(id).type);
    }
    return Execution::supplying(std::move(inputs));
}

} // namespace

ModelPair::ModelPair(const std::shared_ptr<const Analysis>& first, const std::shared_ptr<const Analysis>& second,
                     const Dialects& known, const ComparisonOptions& chosen, const Progress& reporter)
    : ModelPair(withoutRounding({first, known, chosen.inputs}, {second, known, chosen.inputs}, reporter),
                {first, second}, known, chosen, reporter)
{
}

ModelPair::ModelPair(std::pair<ComparedModel, ComparedModel> exact, Comparison blank, const Dialects& known,
                     const ComparisonOptions& chosen, const Progress& reporter)
    : a(std::move(exact.first)),
      b(std::move(exact.second)),
      pairing(pairEnds(a, b, chosen.pairs)),
      dialects(known),
      options(chosen),
      progress(reporter),
      blank_(std::move(blank))
{
    blank_.fileA.path = a.analysis().model->path;
    blank_.fileB.path = b.analysis().model->path;
    blank_.inputs = pairing.inputNames;
    blank_.limits = pairing.limits;
    for (const NamePair& names : pairing.outputNames)
        blank_.outputs.push_back({names});
}

ComparedModel ModelPair::inPlaceOfB(const std::shared_ptr<const Analysis>& repaired) const
{
    return withoutRoundingBeside(a, ComparedModel(repaired, dialects, options.inputs), progress);
}

Outcome ModelPair::outcomeOf(const ComparedModel& first, const ComparedModel& second, const Feed& inputs) const
{
    Execution runOfA(first.graph(), inInputTypes(inputs.a, first.graph()), progress);
    Execution runOfB(second.graph(), inInputTypes(inputs.b, second.graph()), progress);
    const double coarseness = a.coarseness();
    Outcome outcome;
    for (const VariableLink& link : pairing.outputs) {
        Tensor expected = runOfA.tryValueOf(link.inA);
        const Tensor actual = runOfB.tryValueOf(link.inB);
        const auto alignment = expected.isPresent() && actual.isPresent()
                                   ? alignmentOf(link, first, second, expected.dims(), actual.dims())
                                   : std::nullopt;
        outcome.runsInA = outcome.runsInA && expected.isPresent();
        Outcome::Output& output = outcome.outputs.emplace_back(
            Outcome::Output{INFINITY, {0, expected.isPresent() && !alignment ? HUGE_VAL : 0}});
        if (alignment) {
            Tensor scales = localScalesOf(first, runOfA, link.inA);
            scales = scales.isPresent() ? alignment->apply(scales) : scales;
            expected = alignment->apply(expected);
            output.error = relativeError(expected, actual, scales);
            output.sums.add(expected, actual, scales);
        }
        outcome.agrees =
            outcome.agrees && output.error <= outputTolerance(second, link.inB, coarseness, options.tolerance);
        outcome.sample.error = std::max(outcome.sample.error, output.error);
        if (alignment && &link == &pairing.outputs.front()) {
            outcome.sample.classesA = topClasses(expected);
            outcome.sample.classesB = topClasses(actual);
        }
    }
    return outcome;
}

std::vector<Fault> ModelPair::examineOn(const ComparedModel& model, const Feed& inputs, Comparison& comparison,
                                        const std::function<void(ValueMatcher&)>& goOn) const
{
    std::ranges::copy(inputs.limits, std::back_inserter(comparison.limits));
    Reference reference(a, inputs.a, progress);
    ValueMatcher matcher(reference, model, inputs.b, pairing.outputs, options.tolerance, progress);
    std::vector<Fault> faults = examine(matcher, inputs.b, comparison);
    examineInsideBodies(matcher, inputs.a, inputs.b, faults, comparison);
    dropFaultsBesideObstacles(matcher, faults, comparison);
    if (goOn && comparison.verdict == Comparison::Verdict::Equivalent)
        goOn(matcher);
    return faults;
}

} // namespace axiscope::compare
