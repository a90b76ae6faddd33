#include "core/compare/diagnosis/confirmation.h"

#include "core/compare/diagnosis/repeats.h"
#include "core/ir/traversal.h"
#include "core/ops/kernels/strided.h"

#include <cmath>
#include <random>

namespace axiscope::compare {
namespace {

/// What a value counts for that is missing, or is not finite on one side only.
constexpr double worstDeviation = 1e6;
/// The variation with larger values, which tell a ReLU from a ReLU6.
constexpr size_t magnified = 100;
/// The variation that stays so near that a label which differs on the matcher's inputs still does.
constexpr size_t nudged = 101;
/// The variation with opposite signs. A few values may all be positive by chance, and then don't show a ReLU.
constexpr size_t mirrored = 102;
constexpr int64_t fewValues = 32;

/// Reals change by up to a third. Whole numbers may be ids, so those that are not 0 only change places.
Tensor varied(const Tensor& tensor, size_t variation)
{
    const double factor = variation == magnified ? 16 : (variation == mirrored ? -1 : 1);
    const double spread = variation == nudged ? 1e-3 : 0.5;
    if (!tensor.isPresent() || !isComputable(tensor.type()))
        return tensor;
    std::mt19937_64 random(variation + 1);
    std::vector<double> values = tensor.reals();
    if (std::ranges::any_of(values, [](double value) { return value != std::round(value); })) {
        for (double& value : values)
            value *= factor * (1 + spread * (std::ldexp(static_cast<double>(random() >> 11U), -53) - 0.66));
        return Tensor::of(tensor.dims(), values).cast(tensor.type());
    }
    Dims from = sequence(0, values.size());
    Dims moving = from;
    std::erase_if(moving, [&](int64_t i) { return values[i] == 0; });
    for (size_t i = moving.size(); i > 1; --i)
        std::swap(from[moving[i - 1]], from[moving[random() % i]]);
    return kernels::take(tensor.reshaped({tensor.count()}), 0, from).reshaped(tensor.dims());
}

/// The root mean square of the relative errors, which unlike their maximum falls with every fault that is cured.
double deviationOf(const Tensor& expected, const Tensor& actual)
{
    if (!actual.isPresent() || expected.count() != actual.count())
        return worstDeviation;
    const double scale = std::max(fingerprintOf(expected).scale, 1e-30);
    const std::vector<double> wanted = expected.reals();
    const std::vector<double> given = actual.reals();
    double sum = 0;
    for (size_t i = 0; i < wanted.size(); ++i) {
        const bool areSame = wanted[i] == given[i] || (std::isnan(wanted[i]) && std::isnan(given[i])) ||
                             std::max(wanted[i], given[i]) < -1e30;
        const double error = areSame ? 0 : std::abs(wanted[i] - given[i]) / (std::abs(wanted[i]) + scale);
        sum += error < worstDeviation ? error * error : worstDeviation * worstDeviation;
    }
    return std::sqrt(sum / static_cast<double>(std::max<size_t>(wanted.size(), 1)));
}

/// Absent where the shapes depend on the values, and have changed with them.
Tensor partnerIn(Execution& a, const Partner& partner, ElementType type)
{
    const Tensor value = a.tryValueOf(partner.variable);
    if (!value.isPresent() || value.count() != elementCount(partner.alignment.dims))
        return {};
    return partner.alignment.apply(inTypeOf(value, type));
}

VariableIds resultsOf(const Graph& graph, const TrialChanges& changes)
{
    VariableIds results;
    for (const auto& change : changes)
        std::ranges::copy(graph.node(change.first).outputs, std::back_inserter(results));
    std::erase(results, VariableId::None);
    return results;
}

} // namespace

Confirmer::Variation& Confirmer::variation(size_t index)
{
    if (const auto known = variations_.find(index); known != variations_.end())
        return known->second;
    Side& a = matcher_.a();
    Side& b = matcher_.b();
    const auto make = [&](bool varies) {
        Values inputsOfA;
        for (const VariableId id : a.graph().body().inputs)
            inputsOfA[id] = varies ? varied(a.execution.tryValueOf(id), index) : a.execution.tryValueOf(id);
        Variation result{{a.graph(), Execution::supplying(inputsOfA), matcher_.progress()}};
        for (const VariableId id : b.graph().body().inputs) {
            const Tensor own = b.execution.tryValueOf(id);
            const Partner& partner = matcher_.stateOf(id).partner;
            const bool follows = varies && own.isPresent() && partner.variable != VariableId::None;
            result.inputsOfB[id] = follows ? partnerIn(result.a, partner, own.type()) : own;
        }
        return result;
    };
    const auto isUnpaired = [&](VariableId id) {
        return matcher_.isMatched(id) && matcher_.stateOf(id).partner.variable == VariableId::None;
    };
    // A dump has the results of one input only, and some inputs, such as a list of extents, can't be varied.
    Variation result = make(!a.compared.steps().empty() && std::ranges::none_of(b.graph().body().inputs, isUnpaired));
    const bool runs = std::ranges::all_of(matcher_.goals(), [&](const VariableLink& goal) {
        const Tensor usual = a.execution.tryValueOf(goal.inA);
        return !usual.isPresent() || result.a.tryValueOf(goal.inA).dims() == usual.dims();
    });
    return variations_.emplace(index, runs ? std::move(result) : make(false)).first->second;
}

Tensor Confirmer::valueOn(Variation* inputs, const TrialChanges& changes, VariableId inB)
{
    Side& b = matcher_.b();
    const VariableIds after = downstreamOf(b.graph(), resultsOf(b.graph(), changes));
    const std::unordered_set<VariableId> stale(after.begin(), after.end());
    const auto supply = [&](VariableId id) {
        const ValueMatcher::State& state = matcher_.stateOf(id);
        if (b.graph().variable(id).producer == NodeId::None)
            return inputs != nullptr ? inputs->inputsOfB[id] : b.execution.tryValueOf(id);
        if (!state.isReplaced || stale.contains(id))
            return Tensor();
        return partnerIn(inputs != nullptr ? inputs->a : matcher_.a().execution, state.partner,
                         b.graph().info(id).type);
    };
    TrialChanges all = changes;
    all.insert(b.execution.changes().begin(), b.execution.changes().end());
    return Execution(b.graph(), supply, matcher_.progress(), std::move(all)).tryValueOf(inB);
}

Tensor Confirmer::valueWith(const TrialChanges& changes, VariableId inB)
{
    return valueOn(nullptr, changes, inB);
}

bool Confirmer::cure(const TrialChanges& changes, VariableId inB, const Partner& partner)
{
    const double tolerance = std::max({matcher_.toleranceAt(inB), partner.tolerance, roundingOf(ElementType::Float32)});
    const Tensor value = valueWith(changes, inB);
    if (!value.isPresent() || matcher_.reference().errorOf(partner, value) > 2 * tolerance)
        return false;
    return std::ranges::all_of(std::array{size_t{0}, magnified, mirrored}, [&](size_t index) {
        if (index == mirrored && value.count() > fewValues)
            return true;
        Variation& other = variation(index);
        const Tensor expected = partnerIn(other.a, partner, ElementType::Unknown);
        if (!expected.isPresent())
            return true;
        // A match before it may have been one of these inputs only, as where a clip did nothing.
        const double deviation = deviationOf(expected, valueOn(&other, changes, inB));
        return deviation <= (index == magnified ? 50 : 1) * tolerance ||
               deviation < deviationOf(expected, valueOn(&other, {}, inB)) / 8;
    });
}

double Confirmer::errorOfOutputs(Variation& inputs, const TrialChanges& changes,
                                 const std::map<VariableId, Partner>& bridges)
{
    const Graph& graph = matcher_.b().graph();
    Values given = inputs.inputsOfB;
    for (const auto& [id, partner] : bridges)
        given[id] = partnerIn(inputs.a, partner, graph.info(id).type);
    Execution b(graph, Execution::supplying(std::move(given)), matcher_.progress(), changes);
    double error = 0;
    for (const VariableLink& goal : matcher_.goals()) {
        const Tensor actual = b.tryValueOf(goal.inB);
        const auto partner = actual.isPresent() ? matcher_.partnerFor(goal, actual.dims()) : std::nullopt;
        const Tensor expected = partner ? partnerIn(inputs.a, *partner, ElementType::Unknown) : Tensor();
        if (matcher_.reference().isComputed(goal.inA))
            error += expected.isPresent() ? deviationOf(expected, actual) : worstDeviation;
    }
    return error;
}

void Confirmer::judgeByOutputs(std::vector<Fault>& faults, const std::map<VariableId, Partner>& bridges)
{
    Side& b = matcher_.b();
    std::map<std::string, TrialChanges> doubted;
    for (const Fault& fault : faults) {
        if (!fault.after.empty())
            doubted[patternOf(fault.difference)].merge(b.compared.inEveryRun(fault.after));
    }
    // Behind a bridge, the outputs say nothing about a change.
    std::erase_if(doubted, [&](const auto& entry) {
        return std::ranges::any_of(downstreamOf(b.graph(), resultsOf(b.graph(), entry.second)),
                                   [&](VariableId id) { return bridges.contains(id); });
    });
    // A label may well be the same with and without a change, on one input.
    for (const size_t i : std::array<size_t, 4>{0, 1, 2, nudged}) {
        if (doubted.empty())
            break;
        const double withAll = errorOfOutputs(variation(i), b.execution.changes(), bridges);
        std::erase_if(doubted, [&](const auto& entry) {
            TrialChanges others = b.execution.changes();
            std::erase_if(others, [&](const auto& change) { return entry.second.contains(change.first); });
            return withAll < 0.9 * errorOfOutputs(variation(i), others, bridges);
        });
        variations_.erase(i);
    }
    for (Fault& fault : faults) {
        if (fault.after.empty() || !doubted.contains(patternOf(fault.difference)))
            continue;
        fault.after.clear();
        fault.difference.isConfirmed = false;
        fault.difference.edits.clear();
        fault.difference.proposal.clear();
        fault.difference.explanation +=
            " But the change that cures this place doesn't bring the outputs closer to A's.";
    }
}

} // namespace axiscope::compare
