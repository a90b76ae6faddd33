#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace axiscope {

/// A graph without cycles whose items are merged, step by step, into clusters. A cluster goes by one of its items.
class Clusters {
public:
    using Id = uint32_t;
    using Ids = std::vector<Id>;

    /// What lies between a cluster with several readers and the first one that all ways from it pass.
    struct Region {
        Id fork = 0;
        /// In sequence, without the fork. The last is where the ways join.
        Ids members;
        /// The members that also read something other than the fork and each other.
        Ids entered;
    };

    /// The items are numbered in a sequence that can be run.
    explicit Clusters(size_t count);

    void link(Id from, Id to);
    void merge(const Ids& members, Id into);
    Id holderOf(Id item);
    Ids sourcesOf(Id cluster) { return resolved(sources_[cluster], cluster); }
    Ids readersOf(Id cluster) { return resolved(readers_[cluster], cluster); }
    std::optional<Id> onlySourceOf(Id cluster) { return only(sources_[cluster], cluster); }
    std::optional<Id> onlyReaderOf(Id cluster) { return only(readers_[cluster], cluster); }

    /// Those on a way from the cluster back to it. A merge may have left them out, and they must then be merged too.
    Ids enclosedBy(Id cluster);

    /// Sources before their readers, and otherwise as the items are numbered.
    Ids inSequence(Ids some);
    Ids all();
    /// Inner regions come before those around them, and `visit` may merge a region's members. No region holds a cluster
    /// that reads more than a region could give it.
    void forEachRegion(size_t mostMembers, const std::function<void(const Region&)>& visit);

private:
    Ids resolved(Ids& items, Id self);
    std::optional<Id> only(Ids& items, Id self);
    std::optional<Region> regionOf(Id fork, Id join, size_t mostMembers, const std::vector<bool>& isWide);

    Ids holders_;
    Ids lastItems_;
    std::vector<Ids> sources_;
    std::vector<Ids> readers_;
    /// All false between calls.
    std::vector<bool> isMarked_;
};

} // namespace axiscope
