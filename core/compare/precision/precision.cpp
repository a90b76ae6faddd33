#include "core/compare/precision/precision.h"

#include "core/compare/precision/defects.h"
#include "core/compare/precision/noise_study.h"
#include "core/compare/repair/repair.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

std::string spellSnr(double noise)
{
    return std::isinf(noise) ? "have no signal left"
           : noise == 0      ? "have no noise"
                             : fmt::format("have a signal-to-noise ratio of {:.0f} dB", decibelsOf(noise));
}

/// What a rounded constant is to its layer, as " (weights)". Empty for a result.
std::string roleOf(const ComparedModel& model, const RoundingPlace& place)
{
    if (model.isLive(place.rounding->variable))
        return {};
    const Operator& op = model.graph().node(place.step).op;
    const Dims dims = model.graph().info(place.rounding->variable).dims().value_or(Dims());
    return withoutUnitAxes(dims).size() > 1    ? " (weights)"
           : isLayer(op) || op.name() == "add" ? " (bias)"
                                               : " (constant)";
}

std::string converterAdviceFor(const ComparedModel& model, RoundingDefect defect, const RoundedTensor& rounding)
{
    const Format::ConverterAdvice& advice = model.analysis().model->format.advice;
    if (rounding.isWeights())
        return defect == RoundingDefect::OutlierChannel ? advice.sharedScale : "";
    return defect == RoundingDefect::NarrowRange || defect == RoundingDefect::WideRange ? advice.range
                                                                                        : advice.moreBits;
}

/// Where several roundings belong to one node, the later ones also name their variables.
void distinguishLabels(std::vector<LayerNoise>& layers)
{
    std::map<std::string, int> uses;
    for (LayerNoise& layer : layers) {
        if (uses[layer.label]++ == 0)
            continue;
        layer.label += ": " + layer.variable;
        if (const int earlier = uses[layer.label]++; earlier > 0)
            layer.label += fmt::format(" ({})", earlier + 1);
    }
}

class PrecisionJudge {
public:
    PrecisionJudge(const ModelPair& pair, Comparison& comparison) : pair_(pair), comparison_(comparison)
    {
        for (const VariableMatch& match : comparison.matches) {
            inA_.try_emplace(match.nodeB, match.nodeA);
            inB_.try_emplace(match.nodeA, match.nodeB);
        }
    }

    void run(const Feed& feed)
    {
        const bool isSound = comparison_.differences.empty();
        const bool studiesB = pair_.b.exact() != nullptr;
        const NoiseStudy study(pair_, studiesB ? pair_.b : pair_.a, feed, true);
        report(study, isSound);
        if (isSound) {
            comparison_.witness = comparison_.inputsOfA = pair_.a.asInFile(study.feed.a);
            comparison_.inputsOfB = pair_.b.asInFile(study.feed.b);
        }
        if (!isSound)
            return judgeBesideFaults(study);
        if (!study.areOutputsApart)
            return;
        if (!study.culprits.empty())
            return blame(study);
        if (studiesB && pair_.a.exact() != nullptr) {
            if (const NoiseStudy other(pair_, pair_.a, feed, false); !other.culprits.empty())
                return blame(other);
        }
        if (study.areOutputsUseless)
            blameNoPlace(study);
    }

private:
    /// The nodes of the two files at a step of the model that was studied.
    std::pair<NodeId, NodeId> nodesAt(const NoiseStudy& study, NodeId step) const
    {
        const std::map<NodeId, NodeId>& partners = study.isOfA ? inB_ : inA_;
        NodeId partner = NodeId::None;
        // A node that only passes its operand on has no match of its own.
        for (const Node* node = &study.model.graph().node(step); node != nullptr && partner == NodeId::None;
             node = isLayout(node->op) ? study.model.graph().producer(node->input(0)) : nullptr) {
            if (const auto found = partners.find(study.model.originOf(node->id)); found != partners.end())
                partner = found->second;
        }
        const NodeId own = study.model.originOf(step);
        return study.isOfA ? std::pair(own, partner) : std::pair(partner, own);
    }

    void report(const NoiseStudy& study, bool isSound)
    {
        Noise& noise = comparison_.noise.emplace();
        noise.outputSnr = decibelsOf(study.outputNoise);
        noise.areSharesEstimated = study.areSharesEstimated;
        const double sum = std::reduce(study.shares.begin(), study.shares.end());
        for (size_t i = 0; i < study.places.size(); ++i) {
            const auto& [rounding, step, result] = study.places[i];
            const RoundingFigures& figures = study.figures[i];
            const Node* producer = study.model.graph().producer(rounding->variable);
            // Moving 16-bit values rounds nothing.
            if (figures.count == 0 ||
                (!rounding->quantization &&
                 (figures.whole.noise == 0 || (producer != nullptr && passesOnValues(*producer, 0)))))
                continue;
            const auto [nodeA, nodeB] = nodesAt(study, step);
            noise.layers.push_back({nodeA, nodeB, nameOfRounded(study.model, *rounding), rounding->stored,
                                    !study.model.isLive(rounding->variable), figures.own.decibels(),
                                    figures.total.decibels(),
                                    static_cast<double>(figures.clipped) / static_cast<double>(figures.count),
                                    std::ranges::count(figures.levels, true), std::ssize(figures.levels),
                                    sum > 0 ? study.shares[i] / sum : 0});
            LayerNoise& layer = noise.layers.back();
            // A quantizer's own names are long, and all end alike.
            const std::string node = nodeA != NodeId::None
                                         ? shortName(comparison_.a->source, comparison_.nameInA(nodeA))
                                         : shortName(comparison_.b->source, comparison_.nameInB(nodeB));
            layer.label = (node.empty() ? layer.variable : node) + roleOf(study.model, study.places[i]);
        }
        distinguishLabels(noise.layers);
        for (size_t i = 0; i < std::min(comparison_.samples.size(), study.outcomes.size()); ++i) {
            const std::string name = comparison_.samples[i].name;
            comparison_.samples[i] = study.outcomes[i].sample;
            comparison_.samples[i].name = name;
        }
        const Outcome& outcome = study.outcomes[study.worst];
        for (size_t i = 0; isSound && i < comparison_.outputs.size(); ++i) {
            OutputCheck& output = comparison_.outputs[i];
            if (!output.error)
                continue;
            output.error = outcome.outputs[i].error;
            // An output may be off by what healthy roundings explain.
            output.includesNoise = !pair_.options.tolerance;
            if (output.includesNoise)
                output.tolerance += study.isHealthy() ? *output.error : study.judgement.errorWithout;
        }
    }

    /// B's ranges were made for the faulty model, and may not suit the repaired one.
    void judgeBesideFaults(const NoiseStudy& study)
    {
        if (pair_.a.exact() == nullptr && !study.culprits.empty())
            addDifferences(study);
        Repair& repair = comparison_.repair;
        if (!repair.holds)
            return;
        const ComparedModel repaired = pair_.inPlaceOfB(repair.analysis);
        // This magnitude suited B, so it excuses no clipping.
        Feed feed = study.feed;
        feed.given = feed.a;
        const NoiseStudy after(pair_, repaired, feed, false);
        if (after.isHealthy() && after.outputNoise <= study.outputNoise)
            return;
        const std::optional<Cure> cure = cureFor(after, repair.analysis);
        repair.holds = cure || after.isHealthy();
        if (!cure)
            return;
        repair.analysis = cure->analysis;
        repair.isInPlace = repair.isInPlace && !cure->edits.empty();
        std::ranges::copy(cure->edits, std::back_inserter(repair.edits));
        Difference& last = comparison_.differences.back();
        last.proposal += " " + cure->description;
        last.isRepaired = true;
    }

    struct Cure {
        std::shared_ptr<const Analysis> analysis;
        /// Empty where the file can't take it in place.
        std::vector<Edit> edits;
        std::string description;
    };

    /// For the culprits of a study of B, as `analysis` has it. Empty unless it leaves the outputs healthy.
    std::optional<Cure> cureFor(const NoiseStudy& study, const std::shared_ptr<const Analysis>& analysis) const
    {
        // A range that is fitted to a few inputs would clip the next ones.
        constexpr size_t fewestSamples = 4;
        const auto isHealthy = [&](const std::shared_ptr<const Analysis>& cured) {
            const ComparedModel model = pair_.inPlaceOfB(cured);
            return pair_.check(model, study.feed).agrees && NoiseStudy(pair_, model, study.feed, false).isHealthy();
        };
        const ComparedModel& given = study.model.asGiven();
        std::string tried;
        for (const bool requantizes : {true, false}) {
            const Remedy remedy = remedyFor(study.model, study.culprits, requantizes,
                                            pair_.options.samples.names.size() >= fewestSamples);
            if (study.culprits.empty() || std::exchange(tried, remedy.description) == remedy.description)
                break;
            Fault fault{.after = remedy.changes};
            for (const auto& entry : fault.after)
                fault.before[entry.first] = TrialChange::of(given.graph().node(entry.first));
            Cure cure{nullptr, editsFor(fault, given, pair_.dialects), remedy.description};
            if (!cure.edits.empty() &&
                isHealthy(cure.analysis = edited(*analysis, cure.edits, pair_.dialects, pair_.progress)))
                return cure;
            cure.edits.clear();
            if (isHealthy(cure.analysis = withCanonicalChanges(given, remedy.changes, pair_.dialects, pair_.progress)))
                return cure;
        }
        return std::nullopt;
    }

    /// One entry for each kind of defect. Returns the position of the first.
    size_t addDifferences(const NoiseStudy& study)
    {
        std::map<RoundingDefect, size_t> counts;
        for (const Culprit& culprit : study.culprits)
            ++counts[defectOf(*culprit.place.rounding, culprit.figures)];
        if (counts.size() > 1)
            counts.erase(RoundingDefect::None);
        const size_t first = comparison_.differences.size();
        for (const Culprit& culprit : study.culprits) {
            const auto kind = counts.extract(defectOf(*culprit.place.rounding, culprit.figures));
            if (!kind)
                continue;
            const DefectWords words = describeDefect(study.model, culprit.place, culprit.figures);
            Difference difference{.cause = words.cause, .isConfirmed = true};
            std::tie(difference.nodeA, difference.nodeB) = nodesAt(study, culprit.place.step);
            difference.explanation = (study.isOfA ? "In A: " : "") + words.explanation;
            if (kind.mapped() > 1)
                difference.explanation +=
                    fmt::format(" The like holds in {}.", counted(kind.mapped() - 1, "more place"));
            if (comparison_.differences.size() == first)
                difference.explanation += fmt::format(
                    " The outputs {}. With {} undone, they {}.", spellSnr(study.judgement.noise),
                    study.culprits.size() == 1 ? "this rounding" : counted(study.culprits.size(), "rounding"),
                    spellSnr(study.judgement.noiseWithout));
            difference.proposal = words.proposal;
            difference.channels = words.channels;
            if (culprit.place.rounding->quantization)
                difference.advice = converterAdviceFor(study.model, kind.key(), *culprit.place.rounding);
            study.measure(culprit.place, difference);
            comparison_.differences.push_back(std::move(difference));
        }
        comparison_.verdict = Comparison::Verdict::Different;
        if (!study.isOfA)
            comparison_.noise.value().keepInFloat = nodesToKeepInFloat(study.model, study.culprits, comparison_);
        return first;
    }

    void blame(const NoiseStudy& study)
    {
        // They were about the models without their roundings.
        comparison_.sizes.clear();
        Difference& first = comparison_.differences[addDifferences(study)];
        const std::optional<Cure> cure = study.isOfA ? std::nullopt : cureFor(study, comparison_.b);
        if (!cure)
            return;
        comparison_.repair = {cure->analysis, !cure->edits.empty(), true, pair_.b.asInFile(study.feed.b), cure->edits};
        first.edits = cure->edits;
        first.proposal += " " + cure->description;
        for (Difference& difference : comparison_.differences)
            difference.isRepaired = true;
    }

    void blameNoPlace(const NoiseStudy& study)
    {
        const VariableLink& output = pair_.pairing.outputs.front();
        Difference difference{.cause = Cause::Precision};
        difference.nodeA = pair_.a.originOf(pair_.a.graph().variable(output.inA).producer);
        difference.nodeB = pair_.b.originOf(pair_.b.graph().variable(output.inB).producer);
        difference.error = study.outcomes[study.worst].sample.error;
        difference.explanation = fmt::format(
            "Each layer agrees with A's within its rounding, but the outputs {}. The cause lies in roundings that "
            "can't be undone one by one: inside a loop or a branch, or of weights that A doesn't have in that form.",
            spellSnr(study.outputNoise));
        difference.proposal = "Convert it with more bits.";
        comparison_.differences.push_back(std::move(difference));
        comparison_.verdict = Comparison::Verdict::Different;
    }

    const ModelPair& pair_;
    Comparison& comparison_;
    /// From the nodes of one file to their matches in the other.
    std::map<NodeId, NodeId> inA_;
    std::map<NodeId, NodeId> inB_;
};

} // namespace

void judgePrecision(const ModelPair& pair, const Feed& feed, Comparison& comparison)
{
    const auto wasComputed = [](const OutputCheck& output) { return output.error.has_value(); };
    if ((pair.a.exact() != nullptr || pair.b.exact() != nullptr) &&
        std::ranges::any_of(comparison.outputs, wasComputed))
        PrecisionJudge(pair, comparison).run(feed);
}

} // namespace axiscope::compare
