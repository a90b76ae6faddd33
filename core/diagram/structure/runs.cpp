#include "core/diagram/structure/repeats.h"
#include "core/diagram/structure/scope_tree.h"
#include "core/diagram/structure/titles.h"
#include "core/support/text.h"

#include <numeric>

namespace axiscope {
namespace {

/// So many parts always fit on a screen.
constexpr size_t mostOuterParts = 9;
constexpr size_t mostInnerParts = 40;
/// Nodes without weights are worth counting only if there are this many, in all and in each block.
constexpr size_t smallestRepetition = 8;
constexpr size_t smallestBlock = 3;

uint64_t combined(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * 0x9e3779b97f4a7c15ULL + (hash >> 29);
}

ScopeTrees taken(ScopeTrees& parts, size_t first, size_t end)
{
    return {std::make_move_iterator(parts.begin() + static_cast<std::ptrdiff_t>(first)),
            std::make_move_iterator(parts.begin() + static_cast<std::ptrdiff_t>(end))};
}

ScopeTree gathered(ScopeTrees& parts, size_t first, size_t end, ScopeKind kind)
{
    return end == first + 1 ? std::move(parts[first]) : ScopeTree::of({kind}, taken(parts, first, end));
}

class RunFinder {
public:
    RunFinder(const ScopeTree& whole, const FoundLayers& layers, Progress progress)
        : layers_(layers), progress_(std::move(progress)), positions_(layers.size(), SIZE_MAX)
    {
        whole.forEachLayer([&](Clusters::Id layer) {
            positions_[layer] = sequence_.size();
            sequence_.push_back(&layers[layer]);
        });
        std::vector<size_t> lastRead(sequence_.size());
        std::iota(lastRead.begin(), lastRead.end(), 0);
        for (size_t position = 0; position < sequence_.size(); ++position) {
            for (const Clusters::Id source : sequence_[position]->sources) {
                if (positions_[source] < position)
                    lastRead[positions_[source]] = position;
            }
        }
        crossing_.assign(sequence_.size() + 1, 0);
        for (size_t position = 0; position < sequence_.size(); ++position) {
            ++crossing_[position + 1];
            --crossing_[lastRead[position] + 1];
        }
        std::partial_sum(crossing_.begin(), crossing_.end(), crossing_.begin());
    }

    void organiseWhole(ScopeTree& whole, bool hasStages)
    {
        if (hasStages) {
            for (ScopeTree& stage : whole.parts)
                organise(stage, true);
        } else {
            organiseParts(whole, true);
            if (whole.parts.size() > mostOuterParts)
                gatherResolutions(whole.parts);
        }
        while (whole.parts.size() > mostOuterParts)
            gatherSections(whole.parts, mostOuterParts);
    }

private:
    size_t beginOf(const ScopeTree& tree) const
    {
        return tree.parts.empty() ? positions_[tree.layer] : beginOf(tree.parts.front());
    }
    size_t endOf(const ScopeTree& tree) const { return positions_[tree.layer] + 1; }

    /// Those that its layers with weights have in common. Exporters often put an addition into an outer module.
    std::span<const ModuleName> modulesOf(const ScopeTree& tree) const
    {
        std::optional<std::span<const ModuleName>> common;
        tree.forEachLayer([&](Clusters::Id layer) {
            const Modules& own = *layers_[layer].modules;
            if (tree.scope.weight > 0 && !layers_[layer].hasWeights)
                return;
            const std::span<const ModuleName> others = common.value_or(own);
            common = {others.begin(), std::ranges::mismatch(others, own, {}, &ModuleName::name, &ModuleName::name).in1};
        });
        return common.value_or(std::span<const ModuleName>());
    }

    ScopeTrees inModules(ScopeTrees& parts, const std::vector<std::span<const ModuleName>>& modules, size_t depth,
                         size_t begin, size_t end) const
    {
        ScopeTrees result;
        for (size_t first = begin, next = begin; first < end; first = next) {
            const auto isSame = [&](size_t other) {
                return modules[first].size() > depth && modules[other].size() > depth &&
                       modules[other][depth].name == modules[first][depth].name;
            };
            for (next = first + 1; next < end && isSame(next);)
                ++next;
            if (next == first + 1) {
                ScopeTree& part = result.emplace_back(std::move(parts[first]));
                if (!modules[first].empty() && !part.parts.empty())
                    part.scope.type = printable(modules[first].back().type);
                continue;
            }
            ScopeTrees inner = inModules(parts, modules, depth + 1, first, next);
            // A module around everything groups nothing.
            if (inner.size() == 1 || next - first == end - begin) {
                std::ranges::move(inner, std::back_inserter(result));
                continue;
            }
            const ModuleName& module = modules[first][depth];
            result.push_back(
                ScopeTree::of({.name = printable(module.name), .type = printable(module.type)}, std::move(inner)));
        }
        return result;
    }

    /// The titles and contents of a stretch of layers and, if `wired`, which of its own layers each reads.
    uint64_t structureOf(size_t begin, size_t end, bool wired) const
    {
        uint64_t hash = 1;
        for (size_t position = begin; position < end; ++position) {
            const FoundLayer& layer = *sequence_[position];
            hash = combined(hash, std::hash<std::string>()(layer.title));
            hash = combined(hash, std::hash<std::string>()(layer.contents));
            for (const Clusters::Id source : layer.sources) {
                if (wired && positions_[source] >= begin && positions_[source] < end)
                    hash = combined(hash, position - positions_[source]);
            }
        }
        return hash;
    }

    uint64_t sizesIn(const ScopeTree& tree) const
    {
        uint64_t hash = 1;
        tree.forEachLayer([&](Clusters::Id index) {
            const FoundLayer& layer = layers_[index];
            for (const int64_t size :
                 {layer.sizes.inputs, layer.sizes.outputs, layer.sizes.dilation, int64_t{layer.halvings}})
                hash = combined(hash, static_cast<uint64_t>(size));
            if (layer.gist->motif != nullptr && !layer.gist->motif->details.empty())
                hash = combined(hash, std::hash<std::string>()(layer.gist->motif->details.front()));
        });
        return hash;
    }

    /// Whether the layers from `begin` to `end` read one of as many layers before them.
    bool followsOn(size_t begin, size_t end) const
    {
        const auto isJustBefore = [&](Clusters::Id source) {
            return positions_[source] < begin && positions_[source] + (end - begin) >= begin;
        };
        return std::any_of(sequence_.begin() + static_cast<std::ptrdiff_t>(begin),
                           sequence_.begin() + static_cast<std::ptrdiff_t>(end),
                           [&](const FoundLayer* layer) { return std::ranges::any_of(layer->sources, isJustBefore); });
    }

    /// Cuts a repetition of titles into blocks at its narrowest places, and keeps those that are also wired alike.
    std::vector<Repetition> blocksOf(const ScopeTrees& parts, const Repetition& run) const
    {
        const auto costOfPhase = [&](size_t phase) {
            return std::pair(crossing_[beginOf(parts[run.begin + phase + run.period])],
                             -static_cast<int>((run.end - run.begin - phase) / run.period));
        };
        size_t phase = 0;
        for (size_t other = 1; other < run.period && run.begin + other + 2 * run.period <= run.end; ++other)
            phase = costOfPhase(other) < costOfPhase(phase) ? other : phase;
        std::vector<Repetition> alike;
        uint64_t previous = 0;
        bool wasChained = false;
        for (size_t first = run.begin + phase; first + run.period <= run.end; first += run.period) {
            const size_t begin = beginOf(parts[first]);
            const size_t end = endOf(parts[first + run.period - 1]);
            const uint64_t structure = structureOf(begin, end, true);
            const bool isChained = followsOn(begin, end);
            if (std::exchange(previous, structure) != structure ||
                (isChained != wasChained && alike.back().end - alike.back().begin > run.period))
                alike.push_back({first, first, run.period});
            wasChained = isChained;
            alike.back().end += run.period;
        }
        std::erase_if(alike, [&](const Repetition& each) {
            size_t nodes = 0;
            for (size_t position = beginOf(parts[each.begin]); position < endOf(parts[each.end - 1]); ++position)
                nodes += sequence_[position]->hasWeights ? smallestRepetition : sequence_[position]->nodes.size();
            const size_t blocks = (each.end - each.begin) / each.period;
            return blocks < 2 || nodes < smallestRepetition || nodes / blocks < smallestBlock;
        });
        return alike;
    }

    std::map<size_t, Repetition> chooseRepetitions(const ScopeTrees& parts) const
    {
        std::vector<uint64_t> sequence;
        sequence.reserve(parts.size());
        for (const ScopeTree& part : parts)
            sequence.push_back(structureOf(beginOf(part), endOf(part), false));
        std::map<size_t, Repetition> chosen;
        for (Repetition run : findRepetitions(sequence)) {
            progress_.check();
            const auto next = chosen.upper_bound(run.begin);
            if (next != chosen.begin())
                run.begin = std::max(run.begin, std::prev(next)->second.end);
            if (next != chosen.end())
                run.end = std::min(run.end, next->first);
            if (run.begin + 2 * run.period > run.end)
                continue;
            // Stages of equal blocks are told one by one, since each has a resolution and a width of its own.
            const std::span<const ScopeTree> turn = std::span(parts).subspan(run.begin, run.period);
            const ScopeTree& later = parts[run.begin + run.period];
            const bool holdsBlocks =
                std::ranges::any_of(turn, [](const ScopeTree& part) { return !part.parts.empty(); });
            const bool isOtherStage =
                layers_[turn[0].layer].halvings != layers_[later.layer].halvings ||
                (holdsBlocks && sizesIn(turn[0]) != sizesIn(later) && turn[0].scope.main == LayerKind::Attention);
            if (isOtherStage && (run.period > 1 || later.scope.kind == ScopeKind::Module) &&
                (holdsBlocks || run.end - run.begin < mostInnerParts))
                continue;
            for (const Repetition& blocks : blocksOf(parts, run))
                chosen.emplace(blocks.begin, blocks);
        }
        return chosen;
    }

    void gatherRepetitions(ScopeTrees& parts) const
    {
        ScopeTrees result;
        size_t next = 0;
        for (const auto& [begin, run] : chooseRepetitions(parts)) {
            std::ranges::move(taken(parts, next, begin), std::back_inserter(result));
            ScopeTrees blocks;
            for (next = begin; next < run.end; next += run.period)
                blocks.push_back(gathered(parts, next, next + run.period, ScopeKind::Module));
            const uint64_t sizes = sizesIn(blocks.front());
            const Scope scope{.kind = ScopeKind::Repetition,
                              .variesInSize = std::ranges::any_of(
                                  blocks, [&](const ScopeTree& each) { return sizesIn(each) != sizes; }),
                              .isSideBySide = !followsOn(beginOf(blocks[1]), endOf(blocks[1]))};
            result.push_back(ScopeTree::of(scope, std::move(blocks)));
        }
        std::ranges::move(taken(parts, next, parts.size()), std::back_inserter(result));
        parts = std::move(result);
    }

    /// A long stretch without weights, such as the decoding of a detector's boxes, is one part.
    static void gatherWeightless(ScopeTrees& parts)
    {
        constexpr size_t fewest = 5;
        ScopeTrees result;
        for (size_t first = 0, end = 1; first < parts.size(); first = end++) {
            while (end < parts.size() && parts[first].scope.weight + parts[end].scope.weight == 0)
                ++end;
            if (end - first >= fewest && end - first < parts.size())
                result.push_back(gathered(parts, first, end, ScopeKind::Module));
            else
                std::ranges::move(taken(parts, first, end), std::back_inserter(result));
        }
        parts = std::move(result);
    }

    void gatherResolutions(ScopeTrees& parts) const
    {
        ScopeTrees stages;
        const auto halvingsOf = [&](size_t part) { return layers_[parts[part].layer].halvings; };
        for (size_t first = 0, end = 1; first < parts.size(); first = end++) {
            while (end < parts.size() && halvingsOf(end) == halvingsOf(first) &&
                   layers_[parts[end].layer].kind != LayerKind::GlobalPool)
                ++end;
            ScopeTree& stage = stages.emplace_back(gathered(parts, first, end, ScopeKind::Section));
            while (end > first + 1 && stage.parts.size() > mostInnerParts)
                gatherSections(stage.parts, mostInnerParts);
        }
        parts = stages.size() == 1 ? std::move(stages.front().parts) : std::move(stages);
    }

    /// Cuts at narrow places, into about `most` sections.
    void gatherSections(ScopeTrees& parts, size_t most) const
    {
        const size_t usual = std::clamp<size_t>((parts.size() + most - 1) / most, 2, mostInnerParts / 2);
        ScopeTrees sections;
        for (size_t first = 0, end = 0; first < parts.size(); first = end) {
            end = std::min(first + usual, parts.size());
            for (size_t other = end + 1; other < std::min(first + 2 * usual, parts.size()); ++other)
                end = crossing_[beginOf(parts[other])] < crossing_[beginOf(parts[end])] ? other : end;
            sections.push_back(gathered(parts, first, end, ScopeKind::Section));
        }
        parts = std::move(sections);
    }

    void organiseParts(ScopeTree& whole, bool seeksModules)
    {
        if (seeksModules) {
            std::vector<std::span<const ModuleName>> modules;
            for (const ScopeTree& part : whole.parts)
                modules.push_back(modulesOf(part));
            whole.parts = inModules(whole.parts, modules, 0, 0, modules.size());
        }
        if (whole.scope.kind != ScopeKind::Repetition) {
            gatherWeightless(whole.parts);
            gatherRepetitions(whole.parts);
        }
        for (ScopeTree& part : whole.parts)
            organise(part, part.parts.size() > mostInnerParts / 2 && part.scope.name.empty());
    }

    void organise(ScopeTree& tree, bool seeksModules)
    {
        const ScopeKind kind = tree.scope.kind;
        // A small block is read at a glance, and groups inside it would only be clutter.
        const bool isSmall = (kind == ScopeKind::Unit || kind == ScopeKind::Block) &&
                             tree.parts.size() <= mostInnerParts / 3 && tree.scope.title != titles::denseBlock;
        if (isSmall) {
            for (ScopeTree& part : tree.parts)
                organise(part, false);
        }
        if (tree.parts.empty() || isSmall)
            return;
        organiseParts(tree, seeksModules && kind != ScopeKind::Repetition);
        while (kind != ScopeKind::Repetition && tree.parts.size() > mostInnerParts)
            gatherSections(tree.parts, mostInnerParts / 2);
        for (size_t i = 0; i < tree.parts.size() && tree.scope.title == titles::denseBlock; ++i) {
            for (ScopeTree& block : tree.parts[i].parts) {
                if (tree.parts[i].scope.kind == ScopeKind::Repetition && block.scope.title.empty())
                    block.scope.title = titles::denseLayer;
            }
        }
        if (kind == ScopeKind::Module && tree.parts.size() == 1) {
            ScopeTree inner = std::move(tree.parts.front());
            inner.scope.halvings = tree.scope.halvings;
            tree = std::move(inner);
        }
    }

    const FoundLayers& layers_;
    Progress progress_;
    /// The layers as the tree has them, and the position of each there.
    std::vector<const FoundLayer*> sequence_;
    std::vector<size_t> positions_;
    /// How many results are given before each position and read at or after it.
    std::vector<int> crossing_;
};

} // namespace

void gatherRuns(ScopeTree& whole, const FoundLayers& layers, bool hasStages, const Progress& progress)
{
    RunFinder(whole, layers, progress).organiseWhole(whole, hasStages);
}

} // namespace axiscope
