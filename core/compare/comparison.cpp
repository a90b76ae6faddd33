#include "core/compare/comparison.h"

#include "core/compare/diagnosis/structure.h"
#include "core/compare/precision/precision.h"
#include "core/compare/repair/verified_repair.h"
#include "core/support/text.h"

namespace axiscope::compare {
namespace {

using enum Comparison::Verdict;

class Comparer {
public:
    explicit Comparer(const ModelPair& pair) : pair_(pair), blank_(pair.blank()) {}

    Comparison run()
    {
        std::string kind = pair_.options.inputs.empty() ? "seeded random inputs" : "the given inputs";
        NamedTensors given = pair_.options.inputs;
        if (!pair_.options.samples.names.empty()) {
            const size_t worst = checkSamples();
            given = pair_.options.samples.load(worst);
            kind = "the sample that differs most, " + quote(pair_.options.samples.names[worst]);
        }
        std::vector<Feed> feeds = feedsFor(given);
        Comparison comparison = blank_;
        std::vector<Fault> faults = pair_.examineOn(pair_.b, feeds.front(), comparison);
        // Inputs that the user gave are what the verdict is about; other sizes are then only remarked on.
        for (size_t i = 1; i < feeds.size() && given.empty() && comparison.verdict == Equivalent; ++i) {
            if (!pair_.check(pair_.b, feeds[i]).agrees) {
                std::swap(feeds.front(), feeds[i]);
                comparison = blank_;
                faults = pair_.examineOn(pair_.b, feeds.front(), comparison);
            }
        }
        const std::string& sizes = feeds.front().sizes;
        comparison.basis = sizes.empty() ? "no inputs" : fmt::format("{} ({})", kind, sizes);
        for (size_t i = 0; feeds.size() > 1 && i < feeds.size(); ++i)
            comparison.sizes.push_back({feeds[i].sizes, pair_.check(pair_.b, feeds[i]).agrees});
        repairForAllSizes(pair_, comparison, faults, feeds);
        judgePrecision(pair_, feeds.front(), comparison);
        const auto weights = std::ranges::count(comparison.differences, Cause::Weights, &Difference::cause);
        if (pair_.options.listsStructure || !comparison.limits.empty() || weights > 2)
            comparison.structure = compareStructure(pair_.a, pair_.b);
        return comparison;
    }

private:
    size_t checkSamples()
    {
        std::vector<SampleCheck>& samples = blank_.samples;
        for (const std::string& name : pair_.options.samples.names) {
            pair_.progress.report(samples.size(), pair_.options.samples.names.size());
            samples.push_back(inFile(name, [&] {
                return pair_.check(pair_.b, pair_.feed(pair_.options.samples.load(samples.size()), evenSizes[0]))
                    .sample;
            }));
            samples.back().name = name;
        }
        return static_cast<size_t>(std::ranges::max_element(samples, {}, &SampleCheck::error) - samples.begin());
    }

    /// SAME pads otherwise for odd and even extents, so where the models leave them open, both are tried.
    std::vector<Feed> feedsFor(const NamedTensors& given) const
    {
        std::vector<Feed> feeds;
        if (!given.empty())
            feeds.push_back(pair_.feed(given, evenSizes[0]));
        if (pair_.feed({}, evenSizes[0]).hasOpenSize) {
            const auto* even =
                std::ranges::find_if(evenSizes, [&](int64_t size) { return pair_.runsInA(pair_.feed({}, size)); });
            if (even != evenSizes.end())
                feeds.push_back(pair_.feed({}, *even));
            if (even != evenSizes.end() && pair_.runsInA(pair_.feed({}, *even + 1)))
                feeds.push_back(pair_.feed({}, *even + 1));
        }
        if (feeds.empty())
            feeds.push_back(pair_.feed({}, evenSizes[0]));
        return feeds;
    }

    const ModelPair& pair_;
    Comparison blank_;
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
