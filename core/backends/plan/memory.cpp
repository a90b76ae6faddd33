#include "core/backends/plan/memory.h"

namespace axiscope::code {
namespace {

void findLifetimes(Plan& plan)
{
    const auto keep = [&](Binding binding, size_t time) {
        if (!binding.isWeight)
            plan.buffers[binding.index].until = time;
    };
    // A scan repeats its steps, so the buffers that it reads from before it, or stacks its results in, last until its
    // end.
    size_t tripsBegin = 0;
    std::vector<Binding> lasting;
    for (size_t time = 1; const Plan::Step& step : plan.steps) {
        tripsBegin = step.repetition && step.repetition->isFirst ? time : tripsBegin;
        if (Buffer& output = plan.buffers[step.output.index]; output.from == 0)
            output.from = step.startIn(step.operands.size()).empty() ? time : tripsBegin;
        std::vector<Binding> arrays = step.operands;
        arrays.push_back(step.output);
        for (const Binding array : arrays) {
            keep(array, time);
            if (step.repetition && !array.isWeight && plan.buffers[array.index].from <= tripsBegin)
                lasting.push_back(array);
        }
        if (step.repetition && step.repetition->isLast)
            std::ranges::for_each(std::exchange(lasting, {}), [&](Binding array) { keep(array, time); });
        ++time;
    }
    for (const Plan::Port& output : plan.outputs)
        keep(output.binding, plan.steps.size() + 1);
}

std::optional<size_t> overwrittenBy(const Plan& plan, const Plan::Step& step)
{
    if (plan.machine.inPlace == Machine::InPlace::Never ||
        (plan.machine.inPlace == Machine::InPlace::ExceptLayers && step.layer))
        return std::nullopt;
    const Buffer& output = plan.buffers[step.output.index];
    for (const Binding candidate : step.operands) {
        if (candidate.isWeight)
            continue;
        const Buffer& old = plan.buffers[candidate.index];
        bool isSafe = old.until == output.from && old.length == output.length && old.type == output.type;
        for (size_t i = 0; i < step.operands.size() && isSafe; ++i) {
            // A faster kernel may read a layer's own operands in any sequence.
            const bool isLayers = step.layer && (i == step.layer->data.operand || i == step.layer->weights.operand);
            isSafe = step.operands[i] != candidate ||
                     (!isLayers && step.kernel.readsOnlyAtPosition(step.kernel.operands[i]));
        }
        if (isSafe)
            return candidate.index;
    }
    return std::nullopt;
}

/// For each time, the bytes that are alive.
Dims breadths(const std::vector<Tenancy>& tenancies)
{
    Dims alive{0};
    for (const Tenancy& tenancy : tenancies) {
        alive.resize(std::max(alive.size(), tenancy.until + 2));
        alive[tenancy.from] += tenancy.bytes;
        alive[tenancy.until + 1] -= tenancy.bytes;
    }
    std::partial_sum(alive.begin(), alive.end(), alive.begin());
    return alive;
}

/// Sets the offsets, and returns the size of the whole, which can't be less than `peak`.
int64_t packTightly(std::vector<Tenancy>& tenancies, const Machine& machine, int64_t peak, const Progress& progress)
{
    constexpr int mostRounds = 16;
    std::vector<Dims> sequences = sequencesToTry(tenancies);
    std::vector<Tenancy> trial = tenancies;
    int64_t least = INT64_MAX;
    for (int round = 0; round < mostRounds && least > peak + peak / 20; ++round) {
        for (auto sequence = sequences.begin(); sequence != sequences.end() && least > peak; ++sequence) {
            progress.check();
            Arena arena(machine);
            for (const int64_t i : *sequence) {
                trial[i].offset = arena.gapFor(trial[i]);
                arena.add(trial[i]);
            }
            if (arena.bytes() < least) {
                least = arena.bytes();
                tenancies = trial;
            }
            // Those that came to lie highest get the first choice in the next round.
            std::ranges::stable_partition(*sequence,
                                          [&](int64_t i) { return trial[i].offset + trial[i].bytes == arena.bytes(); });
        }
    }
    return least;
}

/// Visits the fewest periods of a segment tree that make up the times from `first` up to `end`.
template <class Visit>
void forEachPeriod(size_t first, size_t end, const Visit& visit)
{
    for (size_t level = 0; first < end; ++level, first /= 2, end /= 2) {
        if (first % 2 == 1)
            visit(level, first++);
        if (end % 2 == 1)
            visit(level, --end);
    }
}

void addStretch(std::map<int64_t, int64_t>& stretches, int64_t start, int64_t end)
{
    auto next = stretches.upper_bound(start);
    const bool extends = next != stretches.begin() && std::prev(next)->second >= start;
    const auto own = extends ? std::prev(next) : stretches.emplace_hint(next, start, end);
    for (; next != stretches.end() && next->first <= end; next = stretches.erase(next))
        end = std::max(end, next->second);
    own->second = std::max(own->second, end);
}

} // namespace

int64_t Machine::fit(int64_t offset, int64_t bytes) const
{
    const auto roundedUp = [](int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; };
    offset = roundedUp(offset, alignment);
    return bankBytes > 0 && offset % bankBytes + bytes > bankBytes ? roundedUp(offset, bankBytes) : offset;
}

int64_t Arena::gapFor(const Tenancy& tenancy) const
{
    const size_t times = periods_[0].size();
    if (tenancy.bytes == 0 || tenancy.from >= times)
        return 0;
    // Another is alive with it if that is alive when it begins, or begins while it is alive.
    std::vector<const Stretches*> taken;
    for (size_t level = 0; level < periods_.size(); ++level)
        taken.push_back(&periods_[level][tenancy.from >> level].lasting);
    forEachPeriod(tenancy.from, std::min(tenancy.until + 1, times),
                  [&](size_t level, size_t i) { taken.push_back(&periods_[level][i].beginning); });
    int64_t offset = 0;
    for (int64_t before = -1; std::exchange(before, offset) != offset;) {
        for (const Stretches* stretches : taken) {
            const auto beyond = stretches->lower_bound(offset + tenancy.bytes);
            if (beyond != stretches->begin() && std::prev(beyond)->second > offset)
                offset = machine_.fit(std::prev(beyond)->second, tenancy.bytes);
        }
    }
    return offset;
}

void Arena::add(const Tenancy& tenancy)
{
    bytes_ = std::max(bytes_, tenancy.offset + tenancy.bytes);
    if (tenancy.bytes == 0)
        return;
    while (periods_[0].size() <= tenancy.until) {
        std::vector<Period> top{{{}, periods_.back()[0].beginning}};
        for (std::vector<Period>& level : periods_)
            level.resize(2 * level.size());
        periods_.push_back(std::move(top));
    }
    const int64_t end = machine_.fit(tenancy.offset + tenancy.bytes, 0);
    forEachPeriod(tenancy.from, tenancy.until + 1,
                  [&](size_t level, size_t i) { addStretch(periods_[level][i].lasting, tenancy.offset, end); });
    for (size_t level = 0; level < periods_.size(); ++level)
        addStretch(periods_[level][tenancy.from >> level].beginning, tenancy.offset, end);
}

std::vector<Dims> sequencesToTry(const std::vector<Tenancy>& tenancies)
{
    const Dims alive = breadths(tenancies);
    std::vector<Dims> sequences;
    const auto byFalling = [&](const std::function<int64_t(const Tenancy&)>& key) {
        Dims keys;
        std::ranges::transform(tenancies, std::back_inserter(keys), key);
        std::ranges::stable_sort(sequences.emplace_back(sequence(0, keys.size())), std::greater(),
                                 [&](int64_t i) { return std::pair(keys[i], tenancies[i].bytes); });
    };
    const auto length = [](const Tenancy& each) { return static_cast<int64_t>(each.until - each.from + 1); };
    byFalling([](const Tenancy& each) { return each.bytes; });
    byFalling([&](const Tenancy& each) { return std::ranges::max(std::span(alive).subspan(each.from, length(each))); });
    byFalling([&](const Tenancy& each) { return each.bytes * length(each); });
    byFalling(length);
    byFalling([](const Tenancy& each) { return -static_cast<int64_t>(each.from); });
    byFalling([](const Tenancy& each) { return static_cast<int64_t>(each.until); });
    return sequences;
}

void planMemory(Plan& plan, const Progress& progress)
{
    findLifetimes(plan);
    for (const Plan::Step& step : plan.steps)
        plan.buffers[step.output.index].overwrites = overwrittenBy(plan, step);
    // Buffers that take each other's place are placed as one.
    std::vector<Tenancy> tenancies;
    for (Buffer& buffer : plan.buffers) {
        buffer.place = buffer.overwrites ? plan.buffers[*buffer.overwrites].place : tenancies.size();
        if (!buffer.overwrites)
            tenancies.push_back({buffer.bytes(), buffer.from});
        Tenancy& tenancy = tenancies[buffer.place];
        tenancy.until = buffer.until;
        if (plan.sizes.isOpen()) {
            plan.places.resize(tenancies.size());
            plan.places[buffer.place] = {plan.sizes.indexOf(buffer.length), tenancy.from, tenancy.until};
        }
    }
    plan.peakBytes = std::ranges::max(breadths(tenancies));
    plan.arenaBytes = packTightly(tenancies, plan.machine, plan.peakBytes, progress);
    for (Buffer& buffer : plan.buffers)
        buffer.offset = tenancies[buffer.place].offset;
}

} // namespace axiscope::code
