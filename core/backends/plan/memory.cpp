#include "core/backends/plan/memory.h"

namespace axiscope::code {
namespace {

void findLifetimes(Plan& plan)
{
    const auto keep = [&](Binding binding, size_t time) {
        if (!binding.isWeight)
            plan.buffers[binding.index].until = time;
    };
    for (size_t i = 0; i < plan.steps.size(); ++i) {
        for (const Binding operand : plan.steps[i].operands)
            keep(operand, i + 1);
        plan.buffers[plan.steps[i].output.index].from = i + 1;
        keep(plan.steps[i].output, i + 1);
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
        bool isSafe = old.until == output.from && old.count == output.count && old.type == output.type;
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

} // namespace

int64_t Machine::fit(int64_t offset, int64_t bytes) const
{
    const auto roundedUp = [](int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; };
    offset = roundedUp(offset, alignment);
    return bankBytes > 0 && offset % bankBytes + bytes > bankBytes ? roundedUp(offset, bankBytes) : offset;
}

int64_t Arena::gapFor(const Tenancy& tenancy) const
{
    std::vector<const Tenancy*> neighbours;
    const size_t end = std::min(tenancy.until / timesInPeriod + 1, periods_.size());
    for (size_t period = tenancy.from / timesInPeriod; period < end; ++period) {
        for (const Tenancy& other : periods_[period]) {
            if (other.from <= tenancy.until && tenancy.from <= other.until)
                neighbours.push_back(&other);
        }
    }
    std::ranges::sort(neighbours, {}, &Tenancy::offset);
    int64_t offset = 0;
    for (const Tenancy* other : neighbours) {
        if (offset + tenancy.bytes <= other->offset)
            break;
        offset = machine_.fit(std::max(offset, other->offset + other->bytes), tenancy.bytes);
    }
    return offset;
}

void Arena::add(const Tenancy& tenancy)
{
    periods_.resize(std::max(periods_.size(), tenancy.until / timesInPeriod + 1));
    for (size_t period = tenancy.from / timesInPeriod; period <= tenancy.until / timesInPeriod; ++period)
        periods_[period].push_back(tenancy);
    bytes_ = std::max(bytes_, tenancy.offset + tenancy.bytes);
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
    std::vector<size_t> tenancyOf;
    for (const Buffer& buffer : plan.buffers) {
        tenancyOf.push_back(buffer.overwrites ? tenancyOf[*buffer.overwrites] : tenancies.size());
        if (!buffer.overwrites)
            tenancies.push_back({buffer.bytes(), buffer.from});
        tenancies[tenancyOf.back()].until = buffer.until;
    }
    plan.peakBytes = std::ranges::max(breadths(tenancies));
    plan.arenaBytes = packTightly(tenancies, plan.machine, plan.peakBytes, progress);
    for (size_t i = 0; i < plan.buffers.size(); ++i)
        plan.buffers[i].offset = tenancies[tenancyOf[i]].offset;
}

} // namespace axiscope::code
