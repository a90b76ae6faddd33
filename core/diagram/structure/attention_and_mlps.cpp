#include "core/diagram/structure/block_finder.h"
#include "core/diagram/structure/titles.h"
#include "core/support/text.h"

namespace axiscope {

/// Whether two of the clusters have nothing in common a few layers back.
bool BlockFinder::areApart(const Ids& some)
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
void BlockFinder::gatherAttention(Id core)
{
    constexpr size_t mostMembers = 32;
    Ids members{core};
    const auto isMember = [&](Id id) { return std::ranges::count(members, id) > 0; };
    for (size_t next = 0; next < members.size() && members.size() < mostMembers; ++next) {
        for (const Id source : layers_[members[next]].hasWeights ? Ids() : clusters_.sourcesOf(members[next])) {
            if (!isMember(source) && isLayer(source) && (layers_[source].kind <= LayerKind::Norm || projects(source)) &&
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
std::vector<std::string> BlockFinder::widthsOf(const Ids& linears, const Ids& activated) const
{
    constexpr size_t mostWidths = 6;
    constexpr size_t firstWidths = 3;
    std::vector<std::string> activations;
    for (const Id id : activated) {
        if (activates(id) && std::ranges::count(activations, layers_[id].activation) == 0)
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

void BlockFinder::gatherMlp(Id id)
{
    const auto isLinear = [&](std::optional<Id> each) { return each && is(*each, LayerKind::Linear); };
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
    if (const auto gate = std::ranges::find_if(members, [&](Id each) { return activates(each); });
        gate < members.end() - 1)
        gather(members, {ScopeKind::Unit, titles::gatedMlp, widthsOf({members[0], *next}, {*gate})});
}

} // namespace axiscope
