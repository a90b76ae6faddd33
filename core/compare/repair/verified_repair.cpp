#include "core/compare/repair/verified_repair.h"

#include "core/compare/diagnosis/size_dependence.h"
#include "core/compare/repair/advice.h"
#include "core/compare/repair/repair.h"

namespace axiscope::compare {
namespace {

TrialChanges changesOf(const std::vector<Fault>& faults)
{
    TrialChanges changes;
    for (const Fault& fault : faults) {
        for (const auto& [node, change] : fault.after)
            changes.insert_or_assign(node, change);
    }
    return changes;
}

/// A constant can only hold the batch's size if A computes with it. Empty unless both take a larger batch.
std::optional<Feed> otherBatchThan(const ModelPair& pair, const Feed& tried)
{
    if (!pair.a.computesWithSizes() || pair.feed({}, evenSizes[0], 2).sizes == pair.feed({}, evenSizes[0]).sizes)
        return std::nullopt;
    for (const int64_t size : evenSizes) {
        const Feed larger = pair.feed({}, size, pair.feed({}, size, 2).sizes == tried.sizes ? 3 : 2);
        if (pair.runsInA(larger))
            return larger;
    }
    return std::nullopt;
}

/// Lists the differences too. Edits keep the rest of the file as it is, so they are tried first. Either way, the
/// result is run before it is said to hold.
void repairOn(const ModelPair& pair, Comparison& comparison, std::vector<Fault> faults, const Feed& inputs)
{
    comparison.differences.clear();
    comparison.repair = {};
    std::vector<Edit> edits;
    bool areAllEdits = true;
    for (Fault& fault : faults) {
        Difference& difference = fault.difference;
        difference.isRepaired = !fault.after.empty();
        difference.edits = editsFor(fault, pair.b, pair.dialects);
        difference.advice = adviceFor(fault, pair.b);
        for (const Edit& edit : difference.edits) {
            // A later rewiring of a node includes the earlier one.
            if (std::holds_alternative<Rewire>(edit.action))
                std::erase_if(edits, [&](const Edit& earlier) {
                    return earlier.node == edit.node && std::holds_alternative<Rewire>(earlier.action);
                });
            edits.push_back(edit);
        }
        areAllEdits = areAllEdits && (!difference.isRepaired || !difference.edits.empty());
        comparison.differences.push_back(difference);
    }
    const TrialChanges changes = changesOf(faults);
    if (changes.empty())
        return;
    const auto tried = [&](const std::shared_ptr<const Analysis>& analysis, bool isInPlace) {
        return Repair{analysis, isInPlace,
                      pair.check(ComparedModel(analysis, pair.dialects, pair.options.inputs), inputs).agrees};
    };
    if (areAllEdits)
        comparison.repair = tried(edited(*comparison.b, edits, pair.dialects, pair.progress), true);
    if (comparison.repair.holds)
        return;
    const Repair rewritten = tried(withCanonicalChanges(pair.b, changes, pair.dialects, pair.progress), false);
    if (areAllEdits && !rewritten.holds)
        return;
    comparison.repair = rewritten;
    for (size_t i = 0; areAllEdits && i < faults.size(); ++i)
        comparison.differences[i].edits.clear();
}

} // namespace

void repairForAllSizes(const ModelPair& pair, Comparison& comparison, std::vector<Fault>& faults,
                       std::vector<Feed> feeds)
{
    const auto isOpenInB = [&](const VariableLink& link) { return openExtentCount(pair.b.graph().info(link.inB)) > 0; };
    if (changesOf(faults).empty() || std::ranges::none_of(pair.pairing.inputs, isOpenInB))
        return repairOn(pair, comparison, faults, feeds.front());
    const bool isAsOpenInA = std::ranges::all_of(pair.pairing.inputs, [&](const VariableLink& link) {
        return openExtentCount(pair.a.graph().info(link.inA)) >= openExtentCount(pair.b.graph().info(link.inB));
    });
    if (auto larger = otherBatchThan(pair, feeds.front()))
        feeds.push_back(std::move(*larger));
    std::vector<bool> agree;
    for (bool isSettled = false; !isSettled;) {
        const ComparedModel changed(withCanonicalChanges(pair.b, changesOf(faults), pair.dialects, pair.progress),
                                    pair.dialects, pair.options.inputs);
        if (withdrawRepairs(faults, nodesWithFixedExtents(faults, pair.b, changed, isAsOpenInA), feeds[0].sizes))
            continue;
        repairOn(pair, comparison, faults, feeds[0]);
        if (comparison.repair.analysis == nullptr)
            return;
        const ComparedModel repaired(comparison.repair.analysis, pair.dialects, pair.options.inputs);
        agree = {comparison.repair.holds};
        isSettled = true;
        for (size_t i = 1; isSettled && i < feeds.size(); ++i) {
            agree.push_back(pair.check(repaired, feeds[i]).agrees);
            Comparison unused = pair.blank();
            const std::vector<Fault> again =
                agree[i] ? std::vector<Fault>() : pair.examineOn(changed, feeds[i], unused);
            isSettled = !withdrawRepairs(faults, nodesWrongAgain(faults, again, pair.b, changed), feeds[0].sizes) &&
                        !addMissedSame(faults, again, pair.b, feeds[i].sizes);
        }
    }
    comparison.repair.holds = std::ranges::count(agree, false) == 0;
    for (size_t i = 0; i < comparison.sizes.size(); ++i)
        comparison.sizes[i].agreesRepaired = agree[i];
    if (feeds.size() > std::max<size_t>(comparison.sizes.size(), 1) && agree.front() && !agree.back())
        comparison.sizes.push_back({feeds.back().sizes, pair.check(pair.b, feeds.back()).agrees, false});
}

} // namespace axiscope::compare
