#include "core/compare/diagnosis/repeats.h"

#include "core/compare/matching/short_name.h"
#include "core/support/text.h"

namespace axiscope::compare {

std::string patternOf(const Difference& difference)
{
    std::string pattern = fmt::format("{} {} ", nameOf(difference.cause), difference.isConfirmed);
    bool isQuoted = false;
    for (size_t i = 0; i < difference.explanation.size(); ++i) {
        const char letter = difference.explanation[i];
        // The numbers in a guess are errors, and those in a cause are its settings.
        const bool isNumber = std::string_view("0123456789.e+-").find(letter) != std::string_view::npos;
        if (letter == '"')
            isQuoted = !isQuoted;
        else if (isQuoted)
            i += letter == '\\' ? 1 : 0;
        else if (difference.isConfirmed || !isNumber)
            pattern += letter;
    }
    return pattern;
}

void mergeRepeats(Comparison& comparison)
{
    constexpr size_t mostNamed = 3;
    std::vector<Difference> merged;
    std::map<std::string, size_t> entries;
    for (Difference& difference : comparison.differences) {
        const auto [entry, isNew] = entries.try_emplace(patternOf(difference), merged.size());
        if (isNew) {
            merged.push_back(std::move(difference));
            continue;
        }
        Difference& first = merged[entry->second];
        if (difference.nodeB != first.nodeB && std::ranges::count(first.repeats, difference.nodeB) == 0)
            first.repeats.push_back(difference.nodeB);
        if (first.edits.empty() || difference.edits.empty())
            first.edits.clear();
        else
            std::ranges::move(difference.edits, std::back_inserter(first.edits));
        if (!first.advice.empty() && !difference.advice.empty() && first.repeats.size() <= mostNamed)
            first.advice += " " + difference.advice;
    }
    for (Difference& difference : merged) {
        std::ranges::sort(difference.repeats);
        const std::span repeats(difference.repeats);
        if (repeats.empty())
            continue;
        const bool isCut = repeats.size() > mostNamed;
        difference.explanation +=
            fmt::format(" This is so in {} layers: also at {}{}.", repeats.size() + 1,
                        join(repeats.first(std::min(repeats.size(), mostNamed)), ", ",
                             [&](NodeId id) { return quote(shortName(comparison.b->source, comparison.nameInB(id))); }),
                        isCut ? fmt::format(", and {} more", repeats.size() - mostNamed) : "");
        if (isCut && !difference.advice.empty())
            difference.advice += " Do the same in the other layers.";
    }
    comparison.differences = std::move(merged);
}

} // namespace axiscope::compare
