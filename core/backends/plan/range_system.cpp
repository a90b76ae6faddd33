#include "core/backends/plan/range_system.h"

namespace axiscope::code {

size_t RangeSystem::add(Term term)
{
    terms_.push_back(std::move(term));
    return terms_.size() - 1;
}

size_t RangeSystem::addFixed(const Interval& range)
{
    return add({[range](std::span<const Interval>) { return range; }, {}, range});
}

size_t RangeSystem::addSource(const Interval& limits)
{
    sources_.push_back(add({{}, {}, limits}));
    return sources_.back();
}

std::vector<Interval> RangeSystem::rangesFor(const Choice& choice) const
{
    std::vector<Interval> ranges;
    std::vector<Interval> operands;
    auto source = choice.begin();
    for (const Term& term : terms_) {
        operands.clear();
        for (const size_t operand : term.operands)
            operands.push_back(ranges[operand]);
        const Interval range = term.rule ? term.rule(operands) : *source++;
        if (term.mustFit && !term.limits.contains(range))
            break;
        ranges.push_back(term.limits.contains(range) ? range : term.limits);
    }
    return ranges;
}

const RangeSystem::Term* RangeSystem::hopelessTerm() const
{
    const size_t fitting = rangesFor(narrowest()).size();
    return fitting < terms_.size() ? &terms_[fitting] : nullptr;
}

std::vector<RangeSystem::Choice> RangeSystem::choices(size_t favoured) const
{
    std::vector<Choice> all{widened(narrowest(), sequence(0, sources_.size()))};
    for (size_t i = 0; i < favoured; ++i) {
        if (all[0][i] == limitsOf(i))
            continue;
        const Choice own = widened(narrowest(), {static_cast<int64_t>(i)});
        if (!all[0][i].contains(own[i]))
            all.push_back(widened(own, sequence(0, sources_.size())));
    }
    return all;
}

RangeSystem::Choice RangeSystem::reaching(Choice choice, const Dims& sources, const Interval& direction,
                                          int64_t size) const
{
    const Interval wanted{direction.lowest * static_cast<double>(size), direction.highest * static_cast<double>(size)};
    for (const size_t i : sources)
        choice[i] = hull(choice[i], overlapOf(wanted, limitsOf(i)));
    return choice;
}

RangeSystem::Choice RangeSystem::widened(Choice choice, const Dims& sources) const
{
    constexpr int64_t widest = int64_t{1} << 31;
    for (const Interval direction : {Interval{-1, 1}, Interval{0, 1}, Interval{-1, 0}}) {
        for (Dims growing = sources; !growing.empty();) {
            if (Choice whole = reaching(choice, growing, direction, widest); fits(whole)) {
                choice = std::move(whole);
                break;
            }
            int64_t size = 0;
            for (int64_t step = widest / 2; step > 0; step /= 2)
                size += fits(reaching(choice, growing, direction, size + step)) ? step : 0;
            choice = reaching(choice, growing, direction, size);
            if (std::erase_if(growing,
                              [&](int64_t i) { return !fits(reaching(choice, {i}, direction, 2 * size + 1)); }) == 0)
                break;
        }
    }
    return choice;
}

} // namespace axiscope::code
