#include "core/compare/comparison.h"

#include "core/compare/diagnosis/kinship.h"
#include "core/compare/diagnosis/structure.h"
#include "core/compare/evidence/bounds.h"
#include "core/compare/evidence/other_sizes.h"
#include "core/compare/evidence/witness.h"
#include "core/compare/precision/precision.h"
#include "core/compare/repair/verified_repair.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

using enum Comparison::Verdict;

std::string describeParts(const PartTests& tests)
{
    std::vector<std::string> clauses;
    if (tests.same > 0)
        clauses.push_back(fmt::format("{} with the same operators and weights in both", counted(tests.same, "part")));
    if (tests.probed > 0)
        clauses.push_back(
            fmt::format("{} run alone on {}", counted(tests.probed, "other part"),
                        tests.keepsMagnitudes ? "other values of the same magnitude" : "values of several magnitudes"));
    return join(clauses, ", and ");
}

class Comparer {
public:
    explicit Comparer(const ModelPair& pair) : pair_(pair), blank_(pair.blank()) {}

    Comparison run() &&
    {
        const Feed first = firstFeed();
        if (!mayShareWeights(pair_.a, pair_.b, pair_.progress) && !pair_.check(pair_.b, first).agrees)
            return unrelated(first);
        comparison_ = blank_;
        feeds_ = {first};
        std::optional<PartTests> tests;
        faults_ = examineAndTest(first, comparison_, tests);
        tryOtherSizes(first);
        if (tests && comparison_.verdict != Different)
            settleDoubts(first, *tests);

        repair();
        // What matches by chance at one size may have misled the repair: two masks on a short text, or two orders of
        // axes in a batch of one.
        if (!comparison_.repair.holds && !faults_.empty() && feeds_.size() > 1) {
            const std::vector<SizeCheck>& sizes = comparison_.sizes;
            const auto failed = std::ranges::find(sizes, false, &SizeCheck::agreesRepaired) - sizes.begin();
            const Feed& telling = failed > 0 && failed < std::ssize(sizes) ? feeds_[failed] : feeds_.back();
            Comparer other = *this;
            if (other.adopt(telling, kindAtOtherSize(first)) && other.repair())
                return std::move(other).testRepairAndFinish(first, false);
        }
        return std::move(*this).testRepairAndFinish(first, tests.has_value());
    }

private:
    /// True if the repair holds.
    bool repair()
    {
        for (size_t i = 0; feeds_.size() > 1 && i < feeds_.size(); ++i)
            comparison_.sizes.push_back(
                {feeds_[i].sizes, i == 0 ? outputsAgree() : agreeing_.contains(feeds_[i].sizes)});
        repairForAllSizes(pair_, comparison_, faults_, feeds_);
        return comparison_.repair.holds;
    }

    /// A feed on which the repaired B still differs from A, and the words for it. Empty unless the repair held so far.
    std::optional<std::pair<Feed, std::string>> witnessAgainstRepair() const
    {
        if (!comparison_.repair.holds)
            return std::nullopt;
        const ModelPair repaired(comparison_.a, comparison_.repair.analysis, pair_.dialects, pair_.options,
                                 pair_.progress);
        Comparer again(repaired);
        Comparison unused = repaired.blank();
        std::optional<PartTests> tests;
        again.examineAndTest(feeds_.front(), unused, tests);
        if (!tests || !again.findsWitness(feeds_.front(), *tests))
            return std::nullopt;
        return std::pair(again.feeds_.front(), again.kind_);
    }

    /// The parts are probed only where all agrees. So a fault that the feeds don't show, such as one with the holes in
    /// a mask, can be found only once the others are repaired.
    Comparison testRepairAndFinish(const Feed& first, bool hasTestedParts) &&
    {
        if (const auto witness = witnessAgainstRepair()) {
            Comparer other = *this;
            if (other.adopt(witness->first, witness->second) && other.repair() && !other.witnessAgainstRepair())
                return std::move(other).finish(first, false);
            comparison_.repair.holds = false;
            if (!comparison_.sizes.empty())
                comparison_.sizes.front().agreesRepaired = false;
        }
        return std::move(*this).finish(first, hasTestedParts);
    }

    Comparison finish(const Feed& first, bool hasTestedParts) &&
    {
        const Feed& shown = feeds_.front();
        comparison_.basis = shown.sizes.empty() ? "no inputs" : fmt::format("{} ({})", kind_, shown.sizes);
        noteInputs(comparison_, shown);
        if (comparison_.verdict == Different) {
            const bool seeks = pair_.options.seeksPlainWitness && shown.given.empty();
            comparison_.witness = pair_.a.asInFile(seeks ? WitnessSearch(pair_, shown).plainest().a : shown.a);
        }
        judgePrecision(pair_, first, comparison_);
        if (comparison_.verdict != Different)
            comparison_.witness.clear();
        const auto weights =
            std::ranges::count(faults_, Cause::Weights, [](const Fault& one) { return one.difference.cause; });
        if (pair_.options.listsStructure || (!hasTestedParts && !comparison_.limits.empty()) || weights > 2)
            comparison_.structure = compareStructure(pair_.a, pair_.b);
        return std::move(comparison_);
    }

    void noteInputs(Comparison& comparison, const Feed& feed) const
    {
        comparison.inputsOfA = pair_.a.asInFile(feed.a);
        comparison.inputsOfB = pair_.b.asInFile(feed.b);
    }

    std::string kindAtOtherSize(const Feed& first) const
    {
        return first.given.empty() ? kind_ : "the given inputs at another size";
    }

    bool outputsAgree() const { return std::ranges::all_of(comparison_.outputs, &OutputCheck::agrees); }

    Feed firstFeed()
    {
        const Samples& samples = pair_.options.samples;
        kind_ = pair_.options.inputs.empty() ? "seeded random inputs" : "the given inputs";
        if (samples.names.empty())
            return pair_.feed(pair_.options.inputs);
        std::vector<SampleCheck>& checks = blank_.samples;
        for (const std::string& name : samples.names) {
            pair_.progress.report(checks.size(), samples.names.size());
            checks.push_back(
                inFile(name, [&] { return pair_.check(pair_.b, pair_.feed(samples.load(checks.size()))).sample; }));
            checks.back().name = name;
        }
        const auto worst =
            static_cast<size_t>(std::ranges::max_element(checks, {}, &SampleCheck::error) - checks.begin());
        kind_ = "the sample that differs most, " + quote(samples.names[worst]);
        return pair_.feed(samples.load(worst));
    }

    Comparison unrelated(const Feed& feed)
    {
        Comparison comparison = blank_;
        comparison.verdict = Different;
        comparison.areUnrelated = true;
        comparison.outputs.clear();
        noteInputs(comparison, feed);
        comparison.witness = comparison.inputsOfA;
        comparison.structure = compareStructure(pair_.a, pair_.b);
        const auto firstLayerOf = [](const ComparedModel& model) {
            return model.originOf(
                *std::ranges::find_if(model.steps(), [&](NodeId id) { return isLayer(model.graph().node(id).op); }));
        };
        const bool areAlike = comparison.structure->empty();
        comparison.differences.push_back(
            {.cause = areAlike ? Cause::Weights : Cause::Unknown,
             .nodeA = firstLayerOf(pair_.a),
             .nodeB = firstLayerOf(pair_.b),
             .explanation = areAlike ? "The structure is the same, but no layer has A's weights. B may come from "
                                       "another checkpoint, or its weights were never loaded."
                                     : "No layer has A's weights, and the structure differs too. Check that these are "
                                       "the files that you meant."});
        return comparison;
    }

    /// `tests` stays empty unless all agrees.
    std::vector<Fault> examineAndTest(const Feed& feed, Comparison& comparison, std::optional<PartTests>& tests) const
    {
        return pair_.examineOn(pair_.b, feed, comparison,
                               [&](ValueMatcher& matcher) { tests = testParts(pair_, feed, matcher); });
    }

    /// Makes this the feed that the comparison is about, if it shows a fault.
    bool adopt(const Feed& feed, const std::string& kind)
    {
        Comparison comparison = blank_;
        std::vector<Fault> faults = pair_.examineOn(pair_.b, feed, comparison);
        if (std::ranges::all_of(faults, [](const Fault& one) { return one.difference.cause == Cause::Precision; }))
            return false;
        comparison_ = std::move(comparison);
        faults_ = std::move(faults);
        kind_ = kind;
        std::erase_if(feeds_, [&](const Feed& other) { return other.sizes == feed.sizes; });
        feeds_.insert(feeds_.begin(), feed);
        return true;
    }

    void tryOtherSizes(const Feed& first)
    {
        if (outputsAgree())
            agreeing_.insert(first.sizes);
        if (comparison_.verdict == Incomplete)
            return;
        for (const Feed& feed : otherSizesThan(pair_, first))
            trySize(feed, first);
        for (const bool reachesAll : {false, true}) {
            if (reachesAll && comparison_.verdict == Different)
                break;
            const LongFeed longer = longFeedLike(pair_, first, reachesAll);
            if (longer.feed && std::ranges::count(feeds_, longer.feed->sizes, &Feed::sizes) == 0)
                trySize(*longer.feed, first);
            if (reachesAll && !longer.limit.empty() && comparison_.verdict == Equivalent)
                leaveOpen(longer.limit);
        }
    }

    void trySize(const Feed& feed, const Feed& first)
    {
        const Outcome outcome = pair_.check(pair_.b, feed);
        if (!outcome.runsInA)
            return;
        feeds_.push_back(feed);
        const bool isNews = !outcome.agrees && comparison_.verdict != Different;
        if (outcome.agrees || (isNews && !WitnessSearch(pair_, feed).differsOn(feed)))
            agreeing_.insert(feed.sizes);
        else if (isNews && !adopt(feed, kindAtOtherSize(first)))
            leaveOpen(fmt::format("For {}, the outputs are off by {:.2g} of their size, and no node is at fault.",
                                  feed.sizes, outcome.sample.error));
    }

    bool findsWitness(const Feed& feed, const PartTests& tests)
    {
        const auto judge = [&](const Feed& found) {
            const VariableIds reals = found.reals();
            const Interval range = reals.empty() ? Interval() : finiteRangeOf(found.a.at(reals.front()));
            return adopt(found, reals.empty() ? "inputs that were sought to show it"
                                              : fmt::format("inputs from {:.2g} to {:.3g} that were sought to show it",
                                                            range.lowest, range.highest));
        };
        return std::ranges::any_of(tests.doubts,
                                   [&](const Doubt& doubt) { return WitnessSearch(pair_, feed).pursue(doubt, judge); });
    }

    void settleDoubts(const Feed& first, PartTests tests)
    {
        if (findsWitness(first, tests))
            return;
        // At another size, a part may give more than zeros, as x - mean(x) does. And labels say little about a size.
        const bool hasLabels = std::ranges::any_of(pair_.pairing.outputs, [&](const VariableLink& link) {
            return !isFloat(pair_.a.graph().info(link.inA).type);
        });
        for (size_t i = 1; i < feeds_.size() && (hasLabels || !tests.doubts.empty()); ++i) {
            const Feed feed = feeds_[i];
            Comparison unused = blank_;
            std::optional<PartTests> again;
            examineAndTest(feed, unused, again);
            if (again && findsWitness(feed, *again))
                return;
            if (again && std::ranges::all_of(tests.doubts, [](const Doubt& doubt) { return doubt.values.empty(); }))
                tests = std::move(*again);
        }
        for (const Doubt& doubt : tests.doubts)
            leaveOpen(doubt.sentence);
        const std::string parts = describeParts(tests);
        const std::string sizes = first.sizes.empty() ? "no inputs" : join(feeds_, "; ", std::mem_fn(&Feed::sizes));
        comparison_.tested = fmt::format("Tested: the outputs at {} ({}){}{}.", counted(feeds_.size(), "size"), sizes,
                                         parts.empty() ? "" : ", ", parts);
        for (const InputSpace::Input& input : first.space->inputs()) {
            if (const auto& range = input.role.calibrated; range && !first.given.contains(input.id))
                comparison_.tested += fmt::format(
                    " The quantizer was calibrated for {} from {:.3g} to {:.3g}: if your values are otherwise, give "
                    "some as inputs.",
                    quote(pair_.a.graph().variable(input.id).name), range->lowest, range->highest);
        }
    }

    void leaveOpen(const std::string& sentence)
    {
        comparison_.limits.push_back(sentence);
        comparison_.verdict = Incomplete;
    }

    const ModelPair& pair_;
    Comparison blank_;
    Comparison comparison_;
    std::vector<Fault> faults_;
    /// The feed that the comparison is about, and then one for each other size. `kind_` describes the first.
    std::vector<Feed> feeds_;
    std::string kind_;
    /// The sizes at which the outputs agree.
    std::set<std::string> agreeing_;
};

} // namespace

Comparison compareModels(const std::shared_ptr<const Analysis>& a, const std::shared_ptr<const Analysis>& b,
                         const Dialects& dialects, const ComparisonOptions& options, const Progress& progress)
{
    a->model->verifyChecksums(progress);
    b->model->verifyChecksums(progress);
    return Comparer(ModelPair(a, b, dialects, options, progress)).run();
}

} // namespace axiscope::compare
