#include "core/diagram/structure/scope_tree.h"

namespace axiscope {
namespace {

/// Data goes down in resolution in an even leg of its way, and up in an odd one. So each stage reads only earlier ones.
struct Stage {
    int leg = 0;
    int halvings = 0;

    std::pair<int, int> rank() const { return {leg, leg % 2 == 0 ? halvings : -halvings}; }
    bool operator<(const Stage& other) const { return rank() < other.rank(); }
};

/// Where the resolutions have been mixed or pooled away.
constexpr Stage beyondStages{1'000'000, 0};

std::vector<std::set<size_t>> sourcesOfParts(const ScopeTrees& parts, const FoundLayers& layers)
{
    std::vector<size_t> partOf(layers.size(), SIZE_MAX);
    std::vector<std::set<size_t>> sources(parts.size());
    for (size_t index = 0; index < parts.size(); ++index) {
        parts[index].forEachLayer([&](Clusters::Id layer) {
            partOf[layer] = index;
            for (const Clusters::Id source : layers[layer].sources) {
                if (partOf[source] < index)
                    sources[index].insert(partOf[source]);
            }
        });
    }
    return sources;
}

std::vector<Stage> stagesOf(const ScopeTrees& parts, const FoundLayers& layers)
{
    const std::vector<std::set<size_t>> sources = sourcesOfParts(parts, layers);
    const auto halvingsOf = [&](size_t part) { return layers[parts[part].layer].halvings; };
    const auto endsStages = [&](size_t part) {
        const FoundLayer& last = layers[parts[part].layer];
        return last.mixesResolutions || last.kind == LayerKind::GlobalPool || last.title.starts_with("RoI");
    };
    // A stage ends at the part that hands its result to another resolution. What else reads that is a side branch.
    std::vector<bool> handsOn(parts.size());
    for (size_t part = 0; part < parts.size(); ++part) {
        for (const size_t source : sources[part])
            handsOn[source] = handsOn[source] || (halvingsOf(source) != halvingsOf(part) && !endsStages(part));
    }
    std::vector<bool> leadsOn = handsOn;
    for (size_t part = parts.size(); part-- > 0;) {
        for (const size_t source : sources[part])
            leadsOn[source] = leadsOn[source] || leadsOn[part];
    }
    std::vector<Stage> stages;
    for (size_t part = 0; part < parts.size(); ++part) {
        Stage stage{0, halvingsOf(part)};
        for (const size_t source : sources[part]) {
            const Stage before = stages[source];
            stage.leg = std::max(stage.leg, before.leg);
            const bool branchesOff = handsOn[source] || (leadsOn[source] && !leadsOn[part]);
            if (stage < before || (branchesOff && !(before < stage)))
                ++stage.leg;
        }
        stages.push_back(endsStages(part) || stage.leg >= beyondStages.leg ? beyondStages : stage);
    }
    return stages;
}

} // namespace

bool gatherStages(ScopeTrees& parts, const FoundLayers& layers)
{
    constexpr size_t mostStages = 32;
    const std::vector<Stage> stages = stagesOf(parts, layers);
    std::map<Stage, std::vector<size_t>> members;
    std::set<int> returnedTo;
    int deepest = 0;
    for (size_t part = 0; part < parts.size(); ++part) {
        const Stage& stage = stages[part];
        members[stage].push_back(part);
        deepest = std::max(deepest, stage.halvings);
        if (stage.leg > 0 && stage < beyondStages && parts[part].scope.weight > 0)
            returnedTo.insert(stage.halvings);
    }
    const bool rises = std::ranges::any_of(parts, [&](const ScopeTree& part) {
        const FoundLayer& last = layers[part.layer];
        return last.sizes.halvings.value_or(-1) < 0 && returnedTo.contains(last.halvings) && last.halvings < deepest;
    });
    if ((!rises && returnedTo.size() < 2) || members.size() > mostStages)
        return false;
    // The stem, which nothing returns to, is one stage.
    while (members.size() > 1) {
        const auto first = members.begin();
        const auto second = std::next(first);
        if (second->first.leg > 0 || second->first.halvings >= *returnedTo.begin())
            break;
        second->second.insert(second->second.end(), first->second.begin(), first->second.end());
        std::ranges::sort(second->second);
        members.erase(first);
    }
    ScopeTrees gathered;
    for (const auto& [stage, indices] : members) {
        ScopeTrees own;
        for (const size_t index : indices)
            own.push_back(std::move(parts[index]));
        gathered.push_back(own.size() == 1 ? std::move(own.front()) : ScopeTree::of({}, std::move(own)));
        if (stage < beyondStages)
            gathered.back().scope.halvings = stage.halvings;
    }
    parts = std::move(gathered);
    return true;
}

} // namespace axiscope
