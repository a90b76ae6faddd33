#include "core/diagram/structure/block_finder.h"
#include "core/diagram/structure/titles.h"
#include "core/support/text.h"

namespace axiscope {

BlockFinder::BlockFinder(const FoundLayers& layers, std::set<VariableId>& caches)
    : layers_(layers), caches_(caches), clusters_(layers.size())
{
    for (Id id = 0; id < layers.size(); ++id) {
        const FoundLayer& layer = layers[id];
        ScopeTree& tree = trees_.emplace_back(Scope{ScopeKind::Layer, layer.title}, ScopeTrees(), id);
        tree.scope.main = layer.kind;
        tree.scope.weight = layer.hasWeights || layer.kind == LayerKind::Attention ? 1 : 0;
        tree.scope.lines = linesOf(layer);
        for (const Id source : layer.sources)
            clusters_.link(source, id);
    }
}

ScopeTrees BlockFinder::find(const Progress& progress) &&
{
    constexpr size_t largestBlock = 300;
    for (Id id = 0; id < layers_.size(); ++id) {
        if (is(id, LayerKind::Attention))
            gatherAttention(id);
    }
    for (Id id = 0; id < layers_.size(); ++id)
        gatherMlp(id);
    clusters_.forEachRegion(largestBlock, [&](const Clusters::Region& region) {
        progress.check();
        gatherRegion(region);
    });
    for (const Id id : clusters_.all()) {
        if (const auto region = is(id, LayerKind::Add) ? residualTo(id) : std::nullopt)
            gatherRegion(*region);
    }
    ScopeTrees found;
    for (const Id id : gatherChains(clusters_.all())) {
        if (layers_[id].main != nullptr)
            found.push_back(std::move(trees_[id]));
    }
    return found;
}

std::vector<std::string> BlockFinder::linesOf(const FoundLayer& layer)
{
    const LayerSizes& sizes = layer.sizes;
    if (layer.gist != nullptr && layer.gist->motif != nullptr) {
        std::vector<std::string> lines = layer.gist->motif->details;
        std::erase(lines, "");
        return lines;
    }
    if (sizes.inputs == 0 || sizes.outputs == 0 || layer.kind == LayerKind::Convolution)
        return {};
    return {withThousands(sizes.inputs) + (layer.kind == LayerKind::Embedding ? " rows of " : " → ") +
            withThousands(sizes.outputs)};
}

bool BlockFinder::mentions(const FoundLayer& layer, const char* word)
{
    return lowercase(layer.title + " " + layer.activation).find(lowercase(word)) != std::string::npos;
}

/// Whether the cluster is one layer.
bool BlockFinder::isLayer(Id id)
{
    return clusters_.holderOf(id) == id && trees_[id].parts.empty() && layers_[id].main != nullptr;
}

/// The only reader, if that reads nothing else.
std::optional<BlockFinder::Id> BlockFinder::nextOf(Id id)
{
    const auto reader = clusters_.onlyReaderOf(id);
    return reader && clusters_.onlySourceOf(*reader) ? reader : std::nullopt;
}

std::optional<BlockFinder::Id> BlockFinder::previousOf(Id id)
{
    const auto source = clusters_.onlySourceOf(id);
    return source && clusters_.onlyReaderOf(*source) ? source : std::nullopt;
}

/// With `splices`, the parts of residual members become the new scope's own.
BlockFinder::Id BlockFinder::gather(const Ids& members, Scope scope, bool splices)
{
    const Ids sequence = clusters_.inSequence(members);
    ScopeTrees parts;
    for (const Id id : sequence) {
        if (splices && trees_[id].scope.isResidual)
            std::ranges::move(trees_[id].parts, std::back_inserter(parts));
        else
            parts.push_back(std::move(trees_[id]));
    }
    trees_[sequence.back()] = ScopeTree::of(std::move(scope), std::move(parts));
    clusters_.merge(sequence, sequence.back());
    return sequence.back();
}

std::vector<std::string> BlockFinder::listed(const Ids& members) const
{
    std::vector<std::string> words;
    for (const Id id : members) {
        const Scope& scope = trees_[id].scope;
        if ((scope.main >= LayerKind::Resize && !scope.title.empty()) ||
            scope.title.starts_with(titles::channelShuffle))
            words.push_back(scope.title == titles::excitation ? "SE" : scope.title);
    }
    return listedInBrief(words);
}

/// The way back from the join that passes the most weights, from its start and without the join.
BlockFinder::Ids BlockFinder::mainBranchOf(const Clusters::Region& region)
{
    std::map<Id, std::pair<size_t, Id>> best;
    for (const Id id : region.members) {
        std::pair<size_t, Id> own{0, id};
        for (const Id source : clusters_.sourcesOf(id)) {
            if (const auto found = best.find(source); found != best.end())
                own = std::max(own, {found->second.first + trees_[source].scope.weight * 8 + 1, source});
        }
        best[id] = own;
    }
    Ids branch;
    for (Id id = region.members.back(); best[id].second != id; id = best[id].second)
        branch.insert(branch.begin(), best[id].second);
    return branch;
}

/// Two chains from one fork to an addition. They are no region if the fork also feeds a skip or a head.
std::optional<Clusters::Region> BlockFinder::residualTo(Id join)
{
    constexpr size_t longestChain = 12;
    const Ids ends = clusters_.sourcesOf(join);
    Ids members{join};
    Ids forks;
    for (Id id : ends.size() == 2 ? ends : Ids()) {
        for (; clusters_.onlyReaderOf(id) && clusters_.onlySourceOf(id) && members.size() < longestChain;
             id = *clusters_.onlySourceOf(id))
            members.push_back(id);
        forks.push_back(id);
    }
    if (forks.empty() || forks[0] != forks[1])
        return std::nullopt;
    return Clusters::Region{forks[0], clusters_.inSequence(std::move(members)), {}};
}

/// The skip of a U, or the end of a pyramid, holds too much to be a block.
bool BlockFinder::spansResolutions(const Clusters::Region& region)
{
    const int outer = std::max(layers_[trees_[region.fork].layer].halvings, layers_[region.members.back()].halvings);
    bool rises = false;
    bool sinks = false;
    for (const Id id : region.members) {
        const FoundLayer& last = layers_[trees_[id].layer];
        rises = rises || last.sizes.halvings < 0;
        sinks = sinks || (last.halvings > outer && trees_[id].scope.weight > 0);
    }
    const auto pools = [&](Id id) { return is(id, LayerKind::GlobalPool); };
    return sinks ? rises || layers_[region.members.back()].mixesResolutions
                 : layers_[region.members.back()].mixesResolutions && std::ranges::none_of(region.members, pools);
}

void BlockFinder::gatherRegion(const Clusters::Region& region)
{
    constexpr size_t fewestInChains = 10;
    constexpr size_t mostWithoutTitle = 40;
    const Id join = region.members.back();
    if (!std::ranges::all_of(region.entered, [&](Id id) { return attends(id); }) || !isLayer(join) ||
        spansResolutions(region))
        return;
    const Ids branch = mainBranchOf(region);
    Ids members = region.members;
    Scope scope{ScopeKind::Block};
    const Ids ends = clusters_.sourcesOf(join);
    const auto isShortcut = [&](Id id) {
        const size_t weighted = weightedAmong(branch).size();
        return id == region.fork ||
               (id != branch.back() && weighted > 1 && weightedAmong(members).size() <= weighted + 1 &&
                members.size() <= branch.size() + 3);
    };
    const bool isBypassed = std::ranges::count(ends, region.fork) > 0;
    if (routes(members) && !(is(join, LayerKind::Add) && isBypassed)) {
        scope = {.kind = ScopeKind::Unit, .title = titles::experts, .weight = 1};
    } else if (is(join, LayerKind::Add) && ends.size() == 2 && std::ranges::any_of(ends, isShortcut)) {
        scope.isResidual = true;
        scope.title = titleOfResidual(branch, members);
    } else if (is(join, LayerKind::Concat)) {
        scope.title = titleOfBranches(region);
    } else if (is(join, LayerKind::Multiply)) {
        scope = {ScopeKind::Unit, titleOfProduct(region, branch)};
    }
    if (scope.title.empty() && members.size() > mostWithoutTitle)
        return;
    if (scope.title == titles::fireModule)
        members.insert(members.begin(), region.fork);
    if (scope.title.empty())
        scope.kind = ScopeKind::Module;
    else if (scope.title != titles::denseBlock && scope.title != titles::excitation && !routes(members))
        scope.lines = listed(scope.isResidual ? branch : members);
    const bool holdsChains = members.size() > fewestInChains || std::ranges::any_of(members, [&](Id id) {
                                 return isTitled(id, titles::residualAttention);
                             });
    gather(holdsChains && scope.title != titles::denseBlock ? gatherChains(members) : members, std::move(scope));
}

/// Attention and what follows it in a transformer's layer, each with its residual.
BlockFinder::Ids BlockFinder::transformerFrom(Id first)
{
    const auto mixesPositions = [](const FoundLayer& layer) {
        return layer.kind == LayerKind::Recurrent ||
               (layer.kind == LayerKind::Convolution && layer.sizes.kernel > 1 && !layer.sizes.isDepthwise);
    };
    Ids chain{first};
    bool normalizesAfter = false;
    for (auto next = clusters_.onlyReaderOf(first); next; next = clusters_.onlyReaderOf(*next)) {
        chain.push_back(*next);
        const Scope& scope = trees_[*next].scope;
        if (scope.isResidual && !attends(*next) && scope.weight > 1 && !holdsLayer(*next, mixesPositions)) {
            if (const auto last = nextOf(*next); normalizesAfter && last && is(*last, LayerKind::Norm))
                chain.push_back(*last);
            return chain;
        }
        normalizesAfter = normalizesAfter || is(*next, LayerKind::Norm);
        if (chain.size() > 4 || !(is(*next, LayerKind::Norm) || isTitled(*next, titles::residualAttention)))
            break;
    }
    return {};
}

/// A depthwise convolution and the 1×1 convolutions around it, where no residual has gathered them.
void BlockFinder::gatherSeparable(Id depthwise, const std::set<Id>& allowed)
{
    Ids chain{depthwise};
    auto next = nextOf(depthwise);
    if (next && isTitled(*next, titles::excitation)) {
        chain.push_back(*next);
        next = nextOf(*next);
    }
    if (!next || !isPointwise(*next) || !allowed.contains(*next))
        return;
    chain.push_back(*next);
    Ids wider = chain;
    if (const auto previous = previousOf(depthwise); previous && allowed.contains(*previous))
        wider.insert(wider.begin(), *previous);
    const bool inverts = isInverted(wider);
    gather(inverts ? wider : chain,
           {ScopeKind::Block, inverts ? "Inverted bottleneck" : "Separable conv", listed(inverts ? wider : chain)});
}

/// Returns the clusters that the given ones end up in.
BlockFinder::Ids BlockFinder::gatherChains(const Ids& some)
{
    const std::set<Id> allowed(some.begin(), some.end());
    for (const Id id : some) {
        if (clusters_.holderOf(id) != id)
            continue;
        if (isDepthwise(id) && layers_[id].title.find("Conv") == std::string::npos)
            gatherSeparable(id, allowed);
        Ids chain =
            clusters_.holderOf(id) == id && isTitled(id, titles::residualAttention) ? transformerFrom(id) : Ids();
        if (!chain.empty() && allowed.contains(chain.back()))
            gather(chain, {ScopeKind::Block, "Transformer block"}, true);
    }
    Ids holders;
    std::ranges::copy_if(some, std::back_inserter(holders), [&](Id id) { return clusters_.holderOf(id) == id; });
    return clusters_.inSequence(std::move(holders));
}

ScopeTrees findBlocks(const FoundLayers& layers, std::set<VariableId>& caches, const Progress& progress)
{
    return BlockFinder(layers, caches).find(progress);
}

} // namespace axiscope
