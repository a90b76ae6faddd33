#include "core/compare/matching/reference.h"

#include "core/compare/matching/local_scales.h"

#include <cmath>

namespace axiscope::compare {
namespace {

constexpr int64_t budgetBytes = 768'000'000;
constexpr size_t mostForms = 4;
/// Only tensors that are nearly constant have so many lookalikes.
constexpr size_t mostCandidates = 64;

} // namespace

Reference::Reference(const ComparedModel& compared, Values inputs, const Progress& progress)
    : side_{compared, {compared.graph(), Execution::supplying(std::move(inputs)), progress, {}, budgetBytes}}
{
    std::unordered_set<VariableId> failed;
    for (const VariableId input : compared.graph().body().inputs) {
        if (side_.execution.tryValueOf(input).isPresent())
            record(input, roundingOf(compared.graph().info(input).type));
        else
            failed.insert(input);
    }
    for (const NodeId id : compared.steps()) {
        progress.report(compared.positionOf(id), compared.steps().size());
        const Node& node = compared.graph().node(id);
        const VariableIds outputs = compared.liveOutputs(node);
        try {
            if (std::ranges::any_of(node.inputs, [&](VariableId input) { return failed.contains(input); })) {
                failed.insert(outputs.begin(), outputs.end());
                continue;
            }
            const double coarseness = compared.coarsenessOf(node);
            for (const VariableId output : outputs)
                record(output, coarseness);
        } catch (const Diagnostic& diagnostic) {
            obstacles_.push_back({id, diagnostic.cause()});
            failed.insert(outputs.begin(), outputs.end());
        }
    }
}

void Reference::record(VariableId variable, double coarseness)
{
    const Tensor value = side_.execution.valueOf(variable);
    if (const VariableId root = compared().rootOf(variable); root != variable) {
        if (const auto entry = entries_.find(root); entry != entries_.end() && entry->second.forms.size() < mostForms)
            entry->second.forms.push_back(variable);
    } else if (isComputable(value.type())) {
        const Fingerprint fingerprint = fingerprintOf(value);
        entries_[variable] = {fingerprint, coarseness, {variable}};
        index_.emplace(std::pair(fingerprint.count, fingerprint.magnitude), variable);
        coarseness_ = std::max(coarseness_, coarseness);
    }
}

std::optional<Partner> Reference::find(const Tensor& value, double tolerance, bool isFixed)
{
    if (!isComputable(value.type()))
        return std::nullopt;
    const Fingerprint fingerprint = fingerprintOf(value);
    const auto toleranceAt = [&](double coarseness) {
        return isFixed || !isFloat(value.type()) ? tolerance : std::max(tolerance, coarseness);
    };
    // Sums of floats depend a little on their sequence.
    const double slack = fingerprint.slack(toleranceAt(coarseness_) + 1e-5);
    VariableIds candidates;
    const auto end = index_.upper_bound({fingerprint.count, fingerprint.magnitude + slack});
    for (auto at = index_.lower_bound({fingerprint.count, fingerprint.magnitude - slack});
         at != end && candidates.size() < mostCandidates; ++at)
        candidates.push_back(at->second);
    std::ranges::stable_sort(candidates, {}, [&](VariableId id) { return compared().depthOf(id); });

    std::optional<Partner> best;
    for (const VariableId candidate : candidates) {
        const Entry& entry = entries_.at(candidate);
        const double allowed = toleranceAt(entry.coarseness);
        for (const VariableId form : entry.forms) {
            auto agreement = findAgreement(side_.execution.valueOf(form), value, entry.fingerprint.scale, allowed);
            if (agreement && agreement->error > 0 && scalesOf(form).isPresent())
                agreement->error = errorOf({form, agreement->alignment}, value);
            if (agreement && agreement->error > allowed)
                continue;
            if (agreement && (!best || agreement->error < best->error))
                best = {form, agreement->alignment, agreement->error, allowed};
            if (agreement)
                break;
        }
        if (best && best->error == 0)
            break;
    }
    return best;
}

const Tensor& Reference::scalesOf(VariableId variable)
{
    const auto [found, isNew] = scales_.try_emplace(variable);
    const Node* node = side_.graph().producer(compared().rootOf(variable));
    // Elsewhere an error in the small values still shows in what is computed from them.
    if (isNew && node != nullptr && (node->op.name() == "concat" || side_.graph().isOutput(variable)))
        found->second = localScalesOf(compared(), side_.execution, variable);
    return found->second;
}

double Reference::errorOf(const Partner& partner, const Tensor& value)
{
    const Tensor expected = valueOf(partner);
    if (const Tensor& scales = scalesOf(partner.variable); scales.isPresent() && expected.dims() == value.dims())
        return relativeError(expected, value, partner.alignment.apply(scales));
    const auto entry = entries_.find(compared().rootOf(partner.variable));
    const double scale = (entry != entries_.end() ? entry->second.fingerprint : fingerprintOf(expected)).scale;
    return expected.dims() == value.dims() ? relativeError(expected, value, scale) : INFINITY;
}

} // namespace axiscope::compare
