#include "core/compare/repair/verified_repair.h"

#include "core/compare/diagnosis/repeats.h"
#include "core/compare/diagnosis/size_dependence.h"
#include "core/compare/repair/advice.h"
#include "core/compare/repair/repair.h"

namespace axiscope::compare {
namespace {

void repairOn(const ModelPair& pair, Comparison& comparison, const std::vector<Fault>& faults, const Feed& inputs)
{
    const auto holds = [&](const std::shared_ptr<const Analysis>& repaired) {
        return pair.check(pair.inPlaceOfB(repaired), inputs).agrees;
    };
    repairFaults(comparison, faults, pair.b, inputs.b, holds, pair.progress);
}

} // namespace

TrialChanges changesOf(const std::vector<Fault>& faults)
{
    TrialChanges changes;
    for (const Fault& fault : faults) {
        for (const auto& [node, change] : fault.after)
            changes.insert_or_assign(node, change);
    }
    return changes;
}

void repairFaults(Comparison& comparison, std::vector<Fault> faults, const ComparedModel& b, const Values& inputs,
                  const RepairTest& holds, const Progress& progress)
{
    comparison.differences.clear();
    comparison.repair = {};
    std::vector<Edit> edits;
    bool areAllEdits = true;
    for (Fault& fault : faults) {
        Difference& difference = fault.difference;
        difference.isRepaired = !fault.after.empty();
        difference.edits = editsFor(fault, b, b.dialects());
        difference.advice = adviceFor(fault, b);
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
    mergeRepeats(comparison);
    const TrialChanges changes = changesOf(faults);
    if (changes.empty())
        return;
    const auto tried = [&](const std::shared_ptr<const Analysis>& analysis, bool isInPlace) {
        Repair repair{analysis, isInPlace, holds(analysis)};
        repair.inputs = b.asInFile(inputs);
        repair.edits = isInPlace ? edits : std::vector<Edit>();
        return repair;
    };
    if (areAllEdits)
        comparison.repair = tried(edited(*comparison.b, edits, b.dialects(), progress), true);
    if (comparison.repair.holds)
        return;
    const Repair rewritten = tried(withCanonicalChanges(b, changes, b.dialects(), progress), false);
    if (areAllEdits && !rewritten.holds)
        return;
    comparison.repair = rewritten;
    for (size_t i = 0; areAllEdits && i < comparison.differences.size(); ++i)
        comparison.differences[i].edits.clear();
}

void repairForAllSizes(const ModelPair& pair, Comparison& comparison, std::vector<Fault>& faults,
                       const std::vector<Feed>& feeds)
{
    const auto isOpenInB = [&](const VariableLink& link) { return openExtentCount(pair.b.graph().info(link.inB)) > 0; };
    if (changesOf(faults).empty() || std::ranges::none_of(pair.pairing.inputs, isOpenInB))
        return repairOn(pair, comparison, faults, feeds.front());
    const bool isAsOpenInA = std::ranges::all_of(pair.pairing.inputs, [&](const VariableLink& link) {
        return openExtentCount(pair.a.graph().info(link.inA)) >= openExtentCount(pair.b.graph().info(link.inB));
    });
    std::vector<bool> agree;
    for (bool isSettled = false; !isSettled;) {
        const auto rewritten = withCanonicalChanges(pair.b, changesOf(faults), pair.dialects, pair.progress);
        const ComparedModel changed(rewritten, pair.dialects, pair.options.inputs);
        if (withdrawRepairs(faults, nodesWithFixedExtents(faults, pair.b, changed, isAsOpenInA), feeds[0].sizes))
            continue;
        repairOn(pair, comparison, faults, feeds[0]);
        if (comparison.repair.analysis == nullptr)
            return;
        const ComparedModel repaired = pair.inPlaceOfB(comparison.repair.analysis);
        agree = {comparison.repair.holds};
        isSettled = true;
        for (size_t i = 1; isSettled && i < feeds.size(); ++i) {
            agree.push_back(pair.check(repaired, feeds[i]).agrees);
            Comparison unused = pair.blank();
            const std::vector<Fault> again =
                agree[i] ? std::vector<Fault>() : pair.examineOn(pair.inPlaceOfB(rewritten), feeds[i], unused);
            isSettled = !withdrawRepairs(faults, nodesWrongAgain(faults, again, pair.b, changed), feeds[0].sizes) &&
                        !addMissedSame(faults, again, pair.b, feeds[i].sizes);
        }
    }
    comparison.repair.holds = std::ranges::count(agree, false) == 0;
    for (size_t i = 0; i < comparison.sizes.size(); ++i)
        comparison.sizes[i].agreesRepaired = agree[i];
}

} // namespace axiscope::compare
