#include "core/diagram/structure/repeats.h"

#include <algorithm>
#include <set>

namespace axiscope {

std::vector<Repetition> findRepetitions(const std::vector<uint64_t>& sequence)
{
    constexpr size_t longestPeriod = 2048;
    const size_t count = sequence.size();
    std::vector<Repetition> found;
    std::set<std::pair<size_t, size_t>> seen;
    for (size_t period = 1; period <= std::min(count / 2, longestPeriod); ++period) {
        // Two whole periods cover a multiple of the period, so only those need to be tried.
        for (size_t anchor = 0; anchor + period < count; anchor += period) {
            size_t end = anchor;
            while (end + period < count && sequence[end] == sequence[end + period])
                ++end;
            if (end == anchor)
                continue;
            size_t begin = anchor;
            while (begin > 0 && sequence[begin - 1] == sequence[begin - 1 + period])
                --begin;
            if (end - begin >= period && seen.emplace(begin, end + period).second)
                found.push_back({begin, end + period, period});
            anchor += (end - anchor) / period * period;
        }
    }
    std::ranges::stable_sort(found, std::greater(), [](const Repetition& each) { return each.end - each.begin; });
    return found;
}

} // namespace axiscope
