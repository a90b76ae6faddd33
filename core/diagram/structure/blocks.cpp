#include "core/diagram/structure/scope_tree.h"
#include "core/diagram/structure/titles.h"
#include "core/support/text.h"

namespace axiscope {
namespace {

bool mentions(const FoundLayer& layer, const char* word)
{
    return lowercase(layer.title + " " + layer.activation).find(lowercase(word)) != std::string::npos;
}

class BlockFinder {
public:
    BlockFinder(const FoundLayers& layers, std::set<VariableId>& caches)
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

    ScopeTrees find(const Progress& progress) &&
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

private:
    using Id = Clusters::Id;
    using Ids = Clusters::Ids;

    static std::vector<std::string> linesOf(const FoundLayer& layer)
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

    /// Whether the cluster is one layer.
    bool isLayer(Id id)
    {
        return clusters_.holderOf(id) == id && trees_[id].parts.empty() && layers_[id].main != nullptr;
    }
    bool is(Id id, LayerKind kind) { return isLayer(id) && layers_[id].kind == kind; }
    bool isFilter(Id id) { return is(id, LayerKind::Convolution); }
    bool isPointwise(Id id) { return isFilter(id) && layers_[id].sizes.kernel == 1 && !isDepthwise(id); }
    bool isDepthwise(Id id) { return isFilter(id) && layers_[id].sizes.isDepthwise; }
    bool projects(Id id) { return is(id, LayerKind::Linear) || isPointwise(id); }
    bool isActivated(Id id) const { return !layers_[id].activation.empty(); }
    bool isTitled(Id id, std::string_view title) const { return trees_[id].scope.title == title; }
    bool attends(Id id) const { return trees_[id].scope.main == LayerKind::Attention; }

    template <class Test>
    bool holdsLayer(Id id, const Test& test) const
    {
        bool holds = false;
        trees_[id].forEachLayer([&](Id layer) { holds = holds || test(layers_[layer]); });
        return holds;
    }

    /// The only reader, if that reads nothing else.
    std::optional<Id> nextOf(Id id)
    {
        const auto reader = clusters_.onlyReaderOf(id);
        return reader && clusters_.onlySourceOf(*reader) ? reader : std::nullopt;
    }
    std::optional<Id> previousOf(Id id)
    {
        const auto source = clusters_.onlySourceOf(id);
        return source && clusters_.onlyReaderOf(*source) ? source : std::nullopt;
    }

    /// With `splices`, the parts of residual members become the new scope's own.
    Id gather(const Ids& members, Scope scope, bool splices = false)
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

    std::vector<std::string> listed(const Ids& members) const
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

    /// Whether two of the clusters have nothing in common a few layers back.
    bool areApart(const Ids& some)
    {
        constexpr int reach = 8;
        std::map<Id, size_t> reachedFrom;
        for (const Id start : some) {
            std::set<Id> reached{start};
            for (int step = 0; step < reach; ++step) {
                for (const Id id : std::set(reached)) {
                    const Ids sources = clusters_.sourcesOf(id);
                    reached.insert(sources.begin(), sources.end());
                }
            }
            for (const Id id : reached) {
                if (++reachedFrom[id] == some.size())
                    return false;
            }
        }
        return !some.empty();
    }

    /// The core, back to the projections of its operands and on to that of its result.
    void gatherAttention(Id core)
    {
        constexpr size_t mostMembers = 32;
        Ids members{core};
        const auto isMember = [&](Id id) { return std::ranges::count(members, id) > 0; };
        for (size_t next = 0; next < members.size() && members.size() < mostMembers; ++next) {
            for (const Id source : layers_[members[next]].hasWeights ? Ids() : clusters_.sourcesOf(members[next])) {
                if (!isMember(source) && isLayer(source) &&
                    (layers_[source].kind <= LayerKind::Norm || projects(source)) &&
                    std::ranges::all_of(clusters_.readersOf(source), isMember))
                    members.push_back(source);
            }
        }
        Ids tail;
        for (auto next = nextOf(core); next && isLayer(*next) && !layers_[core].hasWeights; next = nextOf(*next)) {
            tail.push_back(*next);
            if (projects(*next))
                members.insert(members.end(), tail.begin(), tail.end());
            if (layers_[*next].kind > LayerKind::Formula)
                break;
        }
        Scope scope{ScopeKind::Unit, "Attention", trees_[core].scope.lines};
        const auto turns = [&](Id id) { return mentions(layers_[id], titles::rotaryPositions); };
        if (std::ranges::any_of(members, turns)) {
            if (scope.lines.size() < 2)
                scope.lines.emplace_back("rotary positions");
            else
                scope.lines.back() += " · rotary positions";
        }
        for (const Id member : members)
            caches_.insert(layers_[member].cache.begin(), layers_[member].cache.end());
        const bool isProjected = std::ranges::any_of(members, [&](Id id) { return layers_[id].hasWeights; });
        const Id id = members.size() > 1 ? gather(members, std::move(scope)) : core;
        const Motif* motif = layers_[core].gist->motif;
        if (members.size() > 1 && isProjected && motif != nullptr && motif->hasOtherKeys &&
            clusters_.sourcesOf(id).size() == 2 && areApart(clusters_.sourcesOf(id)))
            trees_[id].scope.title = titles::crossAttention;
    }

    /// "8 → 16 → 8 · SiLU".
    std::vector<std::string> widthsOf(const Ids& linears, const Ids& activated) const
    {
        constexpr size_t mostWidths = 6;
        constexpr size_t firstWidths = 3;
        std::vector<std::string> activations;
        for (const Id id : activated) {
            if (isActivated(id) && std::ranges::count(activations, layers_[id].activation) == 0)
                activations.push_back(layers_[id].activation);
        }
        const std::string activation = join(activations, ", ");
        Dims widths{layers_[linears.front()].sizes.inputs};
        for (size_t i = 1; i < linears.size(); ++i)
            widths.push_back(layers_[linears[i]].sizes.inputs);
        widths.push_back(layers_[linears.back()].sizes.outputs);
        if (std::ranges::count(widths, 0) > 0)
            return {activation};
        const std::string end = widths.size() > mostWidths ? " → … → " + withThousands(widths.back()) : "";
        widths.resize(end.empty() ? widths.size() : firstWidths);
        return {join(widths, " → ", withThousands) + end + " · " + activation};
    }

    void gatherMlp(Id id)
    {
        const auto isLinear = [&](std::optional<Id> each) { return each && is(*each, LayerKind::Linear); };
        const auto activates = [&](Id each) {
            return isActivated(each) && layers_[each].activation != titles::softmax;
        };
        const auto next = isLayer(id) ? nextOf(id) : std::nullopt;
        if (!isLinear(next))
            return;
        if (isLinear(id) && activates(id)) {
            Ids chain{id};
            while (activates(chain.back()) && isLinear(nextOf(chain.back())))
                chain.push_back(*nextOf(chain.back()));
            gather(chain, {ScopeKind::Unit, titles::mlp, widthsOf(chain, chain)});
            return;
        }
        // Two projections of which one is activated, or the two halves of one.
        Ids members = layers_[id].gist->kind == LayerKind::Multiply ? clusters_.sourcesOf(id) : Ids();
        const auto isOwn = [&](Id each) {
            return isLinear(each) && clusters_.onlyReaderOf(each) && clusters_.onlySourceOf(each) &&
                   clusters_.onlySourceOf(each) == clusters_.onlySourceOf(members.front());
        };
        const bool isSplit = members.size() == 1 && layers_[*next].sizes.inputs > 0 &&
                             layers_[members[0]].sizes.outputs == 2 * layers_[*next].sizes.inputs;
        if ((members.size() != 2 && !isSplit) || !std::ranges::all_of(members, isOwn))
            return;
        members.insert(members.end(), {id, *next});
        if (const auto gate = std::ranges::find_if(members, activates); gate < members.end() - 1)
            gather(members, {ScopeKind::Unit, titles::gatedMlp, widthsOf({members[0], *next}, {*gate})});
    }

    /// The way back from the join that passes the most weights, from its start and without the join.
    Ids mainBranchOf(const Clusters::Region& region)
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

    Ids weightedAmong(Ids some) const
    {
        std::erase_if(some, [&](Id id) { return trees_[id].scope.weight == 0; });
        return some;
    }

    /// It widens with a 1×1 convolution, filters each channel alone, and narrows without an activation.
    bool isInverted(Ids weighted)
    {
        std::erase_if(weighted, [&](Id id) { return isTitled(id, titles::excitation); });
        return weighted.size() == 3 && isPointwise(weighted[0]) && isDepthwise(weighted[1]) &&
               isPointwise(weighted[2]) && !isActivated(weighted[2]) &&
               layers_[weighted[0]].sizes.outputs > layers_[weighted[0]].sizes.inputs;
    }

    bool routes(const Ids& members)
    {
        const auto chooses = [&](Id id) { return isLayer(id) && layers_[id].title.starts_with(titles::topK); };
        const auto multiplies = [&](Id id) { return trees_[id].scope.main >= LayerKind::Product; };
        const auto weighs = [&](Id id) {
            return holdsLayer(id, [](const FoundLayer& layer) {
                return mentions(layer, titles::softmax) || mentions(layer, titles::sigmoid);
            });
        };
        return std::ranges::any_of(members, chooses) && std::ranges::any_of(members, weighs) &&
               std::ranges::count_if(members, multiplies) > 2 &&
               std::ranges::none_of(members, [&](Id id) { return attends(id) || isFilter(id); });
    }

    static bool holdsMlp(const ScopeTree& tree)
    {
        return tree.scope.title.ends_with(titles::mlp) ||
               (tree.scope.title.empty() && std::ranges::any_of(tree.parts, holdsMlp));
    }

    std::string titleOfResidual(const Ids& branch, const Ids& members)
    {
        const Ids weighted = weightedAmong(branch);
        const auto isMlp = [&](Id id) { return isTitled(id, titles::mlp) || isTitled(id, titles::gatedMlp); };
        const auto isStack = [&](Id id) { return attends(id) && isTitled(id, titles::residualBlock); };
        if (std::ranges::count_if(branch, [&](Id id) { return attends(id); }) > 1 ||
            std::ranges::any_of(branch, isStack))
            return titles::residualBlock;
        if (std::ranges::any_of(members, [&](Id id) { return attends(id); }))
            return std::ranges::any_of(members, [&](Id id) { return holdsMlp(trees_[id]); })
                       ? "Transformer block"
                       : titles::residualAttention;
        if (isInverted(weighted))
            return "Inverted residual";
        if (weighted.size() == 1 && isMlp(weighted[0]))
            return "Residual MLP";
        Ids filters = weighted;
        std::erase_if(filters, [&](Id id) { return isTitled(id, titles::excitation); });
        if (filters.size() == 3 && isPointwise(filters[0]) && isFilter(filters[1]) && !isPointwise(filters[1]) &&
            isPointwise(filters[2]) && layers_[filters[1]].sizes.outputs < layers_[filters[2]].sizes.outputs)
            return "Bottleneck residual";
        if (weighted.size() > 1 && isDepthwise(weighted[0]) && !isActivated(weighted[0]) &&
            layers_[weighted[0]].title.ends_with(titles::layerNorm) && (isMlp(weighted[1]) || projects(weighted[1])))
            return "ConvNeXt block";
        return titles::residualBlock;
    }

    /// Empty unless the branches that are concatenated have a name.
    std::string titleOfBranches(const Clusters::Region& region)
    {
        const Ids ends = clusters_.sourcesOf(region.members.back());
        const auto count = [&](const auto& test) { return std::ranges::count_if(region.members, test); };
        const auto joins = count([&](Id id) { return is(id, LayerKind::Concat); });
        if (weightedAmong(region.members).empty())
            return count([&](Id id) { return is(id, LayerKind::Pool); }) > 1 ? "Spatial pyramid pooling" : "";
        if (std::ranges::count(ends, region.fork) > 0)
            return joins > 1 && std::ssize(ends) <= joins + 1 ? titles::denseBlock
                                                              : (ends.size() == 2 ? titles::denseLayer : "");
        if (ends.size() > 2 && count([&](Id id) { return isFilter(id) && layers_[id].sizes.dilation > 1; }) > 1)
            return "Atrous pyramid";
        if (ends.size() > 2 && count([&](Id id) { return is(id, LayerKind::Pool); }) == 1)
            return "Inception block";
        return region.members.size() == 3 && isPointwise(region.fork) && isPointwise(ends[0]) != isPointwise(ends[1]) &&
                       isFilter(ends[0]) && isFilter(ends[1]) && clusters_.onlySourceOf(region.fork)
                   ? titles::fireModule
                   : "Parallel branches";
    }

    std::string titleOfProduct(const Clusters::Region& region, const Ids& branch)
    {
        const Ids weighted = weightedAmong(branch);
        const bool isGated = !branch.empty() && mentions(layers_[trees_[branch.back()].layer], titles::sigmoid);
        const bool narrows = (weighted.size() == 2 && projects(weighted[0]) && projects(weighted[1])) ||
                             (weighted.size() == 1 && isTitled(weighted[0], titles::mlp));
        if (narrows && is(branch.front(), LayerKind::GlobalPool) && branch.size() + 1 == region.members.size())
            return titles::excitation;
        const Ids both = weightedAmong(region.members);
        const auto gates = [&](Id id) { return isFilter(id) && layers_[id].activation == titles::sigmoid; };
        return both.size() == 2 && weighted.size() == 1 && (isGated || std::ranges::any_of(both, gates)) &&
                       isFilter(both[0]) && isFilter(both[1])
                   ? "Gated convolution"
                   : "";
    }

    /// Two chains from one fork to an addition. They are no region if the fork also feeds a skip or a head.
    std::optional<Clusters::Region> residualTo(Id join)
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
    bool spansResolutions(const Clusters::Region& region)
    {
        const int outer =
            std::max(layers_[trees_[region.fork].layer].halvings, layers_[region.members.back()].halvings);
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

    void gatherRegion(const Clusters::Region& region)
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
    Ids transformerFrom(Id first)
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
    void gatherSeparable(Id depthwise, const std::set<Id>& allowed)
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
    Ids gatherChains(const Ids& some)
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

    const FoundLayers& layers_;
    std::set<VariableId>& caches_;
    Clusters clusters_;
    /// For each cluster.
    ScopeTrees trees_;
};

} // namespace

ScopeTrees findBlocks(const FoundLayers& layers, std::set<VariableId>& caches, const Progress& progress)
{
    return BlockFinder(layers, caches).find(progress);
}

} // namespace axiscope
