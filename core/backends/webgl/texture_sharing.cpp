#include "core/backends/webgl/texture_sharing.h"

#include "core/backends/plan/memory.h"
#include "core/backends/webgl/four_wide.h"

namespace axiscope::code {
namespace {

constexpr size_t noTexture = SIZE_MAX;

/// What is to be placed.
struct Demand {
    const Plan& plan;
    const std::vector<TexelFormat>& formats;
    int64_t largestSize;
    /// These two are for each buffer.
    std::vector<Tenancy> tenancies;
    /// The buffers that its step reads, and the results of the steps that read it.
    std::vector<std::vector<size_t>> partners;

    int64_t budget() const { return plan.peakBytes * 6 / 5; }
    bool needsLayers(int64_t bytes, TexelFormat format) const
    {
        return format.texelsFor(bytes / elementBytes) > largestSize * largestSize;
    }
};

struct TextureCandidate {
    SharedTextures shared;
    /// The time that its exceptions cost, as bytes that could be copied meanwhile.
    int64_t delay = 0;
};

/// Gives one buffer after another the place for which the textures have to grow least.
class Packing {
public:
    /// An exception has to save more than `toll` bytes.
    Packing(const Demand& demand, const Dims& sequence, int64_t toll)
        : demand_(demand), toll_(toll), blockOf_(sequence.size(), noTexture), offsets_(sequence.size())
    {
        for (const int64_t buffer : sequence)
            place(static_cast<size_t>(buffer));
    }

    TextureCandidate finish() const
    {
        TextureCandidate made{laidOut()};
        for (size_t i = 0; i < blockOf_.size(); ++i) {
            const TexelFormat format = blocks_[blockOf_[i]].format;
            made.shared.places.push_back({blockOf_[i], offsets_[i] / elementBytes / format.channels});
            made.delay += format == demand_.formats[i] ? 0 : demand_.tenancies[i].bytes;
        }
        addStrip(made);
        return made;
    }

private:
    /// A texture that is still growing.
    struct Block {
        TexelFormat format;
        bool hasLayers;
        Arena arena;
    };

    void place(size_t buffer)
    {
        Tenancy tenancy = demand_.tenancies[buffer];
        const TexelFormat format = demand_.formats[buffer];
        const bool hasLayers = demand_.needsLayers(tenancy.bytes, format);
        size_t best = blocks_.size();
        // The growth, and then the size: the largest textures are best kept free. A new one loses ties.
        std::pair least(tenancy.bytes + lanes * elementBytes, INT64_MAX);
        for (size_t k = 0; k < blocks_.size(); ++k) {
            const Block& block = blocks_[k];
            const auto isHere = [&](size_t partner) { return blockOf_[partner] == k; };
            const bool isException = block.format != format || std::ranges::any_of(demand_.partners[buffer], isHere);
            if (block.hasLayers != hasLayers || (isException && k != pool_))
                continue;
            const int64_t offset = block.arena.gapFor(tenancy);
            const int64_t end = offset + tenancy.bytes;
            // Devices have few layers, so no texture gets more than one variable needs.
            if (hasLayers ? offset > 0 : demand_.needsLayers(end, block.format.with(format)))
                continue;
            const std::pair cost(std::max<int64_t>(end - block.arena.bytes(), 0) + (isException ? toll_ : 0),
                                 block.arena.bytes());
            if (cost < least)
                std::tie(best, least, tenancy.offset) = std::tuple(k, cost, offset);
        }
        if (best == blocks_.size()) {
            pool_ = pool_ == noTexture && !hasLayers ? best : pool_;
            const Machine wholeTexels{.alignment = (best == pool_ ? lanes : format.channels) * elementBytes};
            blocks_.push_back({format, hasLayers, Arena(wholeTexels)});
        }
        blocks_[best].format = blocks_[best].format.with(format);
        blocks_[best].arena.add(tenancy);
        blockOf_[buffer] = best;
        offsets_[buffer] = tenancy.offset;
    }

    /// In squares, or narrower where the ends of their last rows would waste too much.
    SharedTextures laidOut() const
    {
        int64_t longest = 1;
        int64_t used = 0;
        for (const Block& block : blocks_) {
            if (!block.hasLayers)
                longest = std::max(longest, block.format.texelsFor(block.arena.bytes() / elementBytes));
            used += block.arena.bytes();
        }
        for (int64_t width = Texture::squareWidth(longest, demand_.largestSize);;) {
            SharedTextures shared{.width = width};
            for (const Block& block : blocks_)
                shared.textures.emplace_back(block.format, block.arena.bytes() / elementBytes, width,
                                             demand_.largestSize);
            // A strip has at least one row, and should be able to take a small share too.
            const int64_t waste = shared.bytes() - used + width * lanes * elementBytes;
            width = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(width - 1)));
            if (waste * 32 <= used || width * demand_.largestSize < longest)
                return shared;
        }
    }

    /// If any step needs one. It takes what the budget leaves, since a taller one saves draws.
    void addStrip(TextureCandidate& made) const
    {
        constexpr int64_t delayOfDraw = 65'536;
        constexpr int64_t mostDrawsInStep = 32;
        const auto isInPool = [&](Binding binding) { return !binding.isWeight && blockOf_[binding.index] == pool_; };
        Dims sizes;
        for (const Plan::Step& step : demand_.plan.steps) {
            if (isInPool(step.output) && std::ranges::any_of(step.operands, isInPool))
                sizes.push_back(demand_.tenancies[step.output.index].bytes);
        }
        if (sizes.empty())
            return;
        Texture strip = made.shared.textures[pool_];
        const int64_t mostRows = std::min(std::ranges::max(sizes) / strip.rowBytes() + 2, strip.height);
        strip.height = std::clamp((demand_.budget() - made.shared.bytes()) / strip.rowBytes(),
                                  std::max<int64_t>(mostRows / mostDrawsInStep, 1), mostRows);
        strip.isStrip = true;
        made.shared.textures.push_back(strip);
        for (const int64_t bytes : sizes)
            made.delay += bytes + (bytes / strip.bytes() + 1) * delayOfDraw;
    }

    const Demand& demand_;
    int64_t toll_;
    std::vector<Block> blocks_;
    size_t pool_ = noTexture;
    /// These two are for each buffer.
    std::vector<size_t> blockOf_;
    Dims offsets_;
};

} // namespace

int64_t SharedTextures::bytes() const
{
    int64_t total = 0;
    for (const Texture& texture : textures)
        total += texture.bytes();
    return total;
}

SharedTextures shareTextures(const Plan& plan, const std::vector<TexelFormat>& formats, int64_t largestSize,
                             const Progress& progress)
{
    Demand demand{plan, formats, largestSize, {}, std::vector<std::vector<size_t>>(plan.buffers.size())};
    for (const Buffer& buffer : plan.buffers)
        demand.tenancies.push_back({std::max(buffer.bytes(), elementBytes), buffer.from, buffer.until});
    for (const Plan::Step& step : plan.steps) {
        for (const Binding operand : step.operands) {
            if (operand.isWeight)
                continue;
            demand.partners[operand.index].push_back(step.output.index);
            demand.partners[step.output.index].push_back(operand.index);
        }
    }

    std::vector<Dims> sequences = sequencesToTry(demand.tenancies);
    // From the bottom of the plan's own arena upwards, which gives a pool that arena's tightness.
    std::ranges::stable_sort(sequences.emplace_back(sequence(0, plan.buffers.size())), {},
                             [&](int64_t i) { return plan.buffers[i].offset; });
    // Within the budget the fastest is best, and otherwise the smallest.
    const auto rank = [&](const TextureCandidate& candidate) {
        const int64_t bytes = candidate.shared.bytes();
        return std::tuple(std::max(bytes, demand.budget()), candidate.delay, bytes);
    };
    std::optional<TextureCandidate> best;
    // The first toll allows no exception, and the last puts all into the pool.
    const int64_t peak = plan.peakBytes;
    for (const int64_t toll : {INT64_MAX / 2, peak / 4, peak / 8, peak / 16, peak / 32, peak / 128, int64_t{0}}) {
        for (const Dims& sequence : sequences) {
            progress.check();
            if (TextureCandidate next = Packing(demand, sequence, toll).finish(); !best || rank(next) < rank(*best))
                best = std::move(next);
        }
        if (best->delay == 0 && best->shared.bytes() <= demand.budget())
            break;
    }
    return best.value().shared;
}

} // namespace axiscope::code
