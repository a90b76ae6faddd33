#include "core/diagram/structure/clusters.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

namespace axiscope {

Clusters::Clusters(size_t count) : holders_(count), sources_(count), readers_(count), isMarked_(count)
{
    std::iota(holders_.begin(), holders_.end(), 0);
    lastItems_ = holders_;
}

void Clusters::link(Id from, Id to)
{
    if (from < to) {
        readers_[from].push_back(to);
        sources_[to].push_back(from);
    }
}

void Clusters::merge(const Ids& members, Id into)
{
    for (const Id member : members) {
        if (member == into)
            continue;
        holders_[member] = into;
        lastItems_[into] = std::max(lastItems_[into], lastItems_[member]);
        for (std::vector<Ids>* lists : {&sources_, &readers_}) {
            Ids& kept = (*lists)[into];
            Ids taken = std::exchange((*lists)[member], {});
            if (taken.size() > kept.size())
                kept.swap(taken);
            kept.insert(kept.end(), taken.begin(), taken.end());
        }
    }
}

Clusters::Id Clusters::holderOf(Id item)
{
    while (holders_[item] != item)
        item = holders_[item] = holders_[holders_[item]];
    return item;
}

Clusters::Ids Clusters::resolved(Ids& items, Id self)
{
    for (Id& item : items)
        item = holderOf(item);
    std::erase(items, self);
    std::ranges::sort(items, {}, [&](Id id) { return lastItems_[id]; });
    items.erase(std::unique(items.begin(), items.end()), items.end());
    return items;
}

/// It ends early, since a cluster may have many thousands of readers that each ask.
std::optional<Clusters::Id> Clusters::only(Ids& items, Id self)
{
    std::optional<Id> found;
    for (size_t i = items.size(); i-- > 0;) {
        const Id other = holderOf(items[i]);
        if (other != self && found && other != found)
            return std::nullopt;
        if (other == self || found) {
            items[i] = items.back();
            items.pop_back();
        } else {
            found = other;
        }
    }
    return found;
}

Clusters::Ids Clusters::enclosedBy(Id cluster)
{
    constexpr size_t mostReached = 256;
    std::set<Id> reached;
    Ids rim{cluster};
    for (size_t next = 0; next < rim.size() && rim.size() < mostReached; ++next) {
        for (const Id reader : readersOf(rim[next])) {
            if (lastItems_[reader] < lastItems_[cluster] && reached.insert(reader).second)
                rim.push_back(reader);
        }
    }
    rim = {cluster};
    for (size_t next = 0; next < rim.size() && !reached.empty(); ++next) {
        for (const Id source : sourcesOf(rim[next])) {
            if (reached.erase(source) > 0)
                rim.push_back(source);
        }
    }
    return {rim.begin() + 1, rim.end()};
}

Clusters::Ids Clusters::inSequence(Ids some)
{
    std::ranges::sort(some, {}, [&](Id id) { return lastItems_[id]; });
    for (const Id id : some)
        isMarked_[id] = true;
    Ids sequence;
    std::vector<std::pair<Id, size_t>> stack;
    const auto enter = [&](Id id) {
        if (isMarked_[id]) {
            isMarked_[id] = false;
            resolved(sources_[id], id);
            stack.emplace_back(id, 0);
        }
    };
    for (const Id root : some) {
        for (enter(root); !stack.empty();) {
            auto& [id, next] = stack.back();
            if (next < sources_[id].size()) {
                enter(sources_[id][next++]);
            } else {
                sequence.push_back(id);
                stack.pop_back();
            }
        }
    }
    return sequence;
}

Clusters::Ids Clusters::all()
{
    Ids clusters;
    for (Id id = 0; id < holders_.size(); ++id) {
        if (holders_[id] == id)
            clusters.push_back(id);
    }
    return inSequence(std::move(clusters));
}

std::optional<Clusters::Region> Clusters::regionOf(Id fork, Id join, size_t mostMembers,
                                                   const std::vector<bool>& isWide)
{
    Region region{fork, {}, {}};
    Ids& members = region.members;
    const auto reachFrom = [&](Id id) {
        for (const Id reader : id == join ? Ids() : readersOf(id)) {
            if (!isMarked_[reader])
                members.push_back(reader);
            isMarked_[reader] = true;
        }
    };
    reachFrom(fork);
    for (size_t i = 0; i < members.size() && members.size() <= mostMembers; ++i)
        reachFrom(members[i]);
    const bool isSmall = members.size() <= mostMembers && !isMarked_[fork] &&
                         std::ranges::none_of(members, [&](Id id) { return isWide[id]; });
    for (size_t i = 0; isSmall && i < members.size(); ++i) {
        if (std::ranges::any_of(sourcesOf(members[i]), [&](Id source) { return source != fork && !isMarked_[source]; }))
            region.entered.push_back(members[i]);
    }
    for (const Id member : members)
        isMarked_[member] = false;
    if (!isSmall || members.size() < 2)
        return std::nullopt;
    members = inSequence(std::move(members));
    return region;
}

void Clusters::forEachRegion(size_t mostMembers, const std::function<void(const Region&)>& visit)
{
    const Ids sequence = all();
    const size_t end = sequence.size();
    std::vector<size_t> rankOf(holders_.size());
    for (size_t rank = 0; rank < end; ++rank)
        rankOf[sequence[rank]] = rank;
    // For each rank, that of its immediate post-dominator.
    std::vector<size_t> joins(end + 1, end);
    std::vector<size_t> forks;
    for (size_t rank = end; rank-- > 0;) {
        const Ids readers = readersOf(sequence[rank]);
        size_t join = readers.empty() ? end : rankOf[readers.front()];
        for (const Id reader : readers) {
            for (size_t other = rankOf[reader]; other != join;)
                (other < join ? other : join) = joins[std::min(other, join)];
        }
        joins[rank] = join > rank ? join : end;
        if (readers.size() > 1 && joins[rank] != end)
            forks.push_back(rank);
    }
    // Noted once, since each of many forks may lead to the same one.
    std::vector<bool> isWide(holders_.size());
    for (const Id id : sequence)
        isWide[id] = sources_[id].size() > mostMembers + 1;
    for (const size_t rank : forks) {
        const Id fork = sequence[rank];
        if (holderOf(fork) != fork)
            continue;
        if (const auto region = regionOf(fork, holderOf(sequence[joins[rank]]), mostMembers, isWide))
            visit(*region);
    }
}

} // namespace axiscope
