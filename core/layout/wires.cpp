#include "core/layout/wires.h"

#include <algorithm>
#include <tuple>

namespace axiscope::layout {
namespace {

/// A link that spans more rows than this leaves the graph, and Graphviz never sees it.
constexpr size_t longestNearLink = 24;
/// More lines side by side can't be followed by eye.
constexpr size_t mostLanes = 12;
/// A wire with so many readers, some of them far, serves them all from its lane.
constexpr size_t fewestReadersOfBus = 4;

class WirePlanner {
public:
    explicit WirePlanner(const Rows& rows) : rows_(rows), mainReader_(rows.of.size(), SIZE_MAX)
    {
        for (size_t i = 1; i < rows.mainPath.size(); ++i)
            mainReader_[rows.mainPath[i - 1]] = rows.mainPath[i];
    }

    /// Wires must come from the top.
    void add(Wire wire)
    {
        const size_t row = rows_.of[wire.from];
        std::erase_if(passing_, [&](size_t lane) { return rows_.of[wiring_.lanes[lane].readers.back()] <= row + 1; });
        const std::vector<size_t> skipping = readersBeyond(wire, 1);
        const std::vector<size_t> far = readersBeyond(wire, longestNearLink);
        const bool isBus = far.size() > 1 && skipping.size() >= fewestReadersOfBus;
        if (join(wire, skipping, far.empty()))
            return finish(std::move(wire), skipping);
        if (far.empty() || join(wire, far, false))
            return finish(std::move(wire), far);
        if (passing_.size() == mostLanes) {
            wire.stubbed = far;
            return finish(std::move(wire), far);
        }
        passing_.push_back(wiring_.lanes.size());
        wiring_.lanes.push_back({{wiring_.wires.size()}, isBus ? skipping : far});
        finish(std::move(wire), wiring_.lanes.back().readers);
    }

    Wiring result() && { return std::move(wiring_); }

private:
    /// The skip of a U runs straight past the storeys below it, as a lane.
    bool skipsStorey(size_t from, size_t to) const
    {
        const std::vector<int>& depths = rows_.depths;
        const int outer = std::max(depths[rows_.of[from]], depths[rows_.of[to]]);
        return std::any_of(depths.begin() + static_cast<std::ptrdiff_t>(rows_.of[from]),
                           depths.begin() + static_cast<std::ptrdiff_t>(rows_.of[to]),
                           [&](int depth) { return depth > outer; });
    }

    /// The main path is never led aside.
    std::vector<size_t> readersBeyond(const Wire& wire, size_t span) const
    {
        std::vector<size_t> readers;
        for (const size_t reader : wire.near) {
            if ((rows_.of[reader] - rows_.of[wire.from] > span || skipsStorey(wire.from, reader)) &&
                reader != mainReader_[wire.from])
                readers.push_back(reader);
        }
        return readers;
    }

    /// A short wire makes the detour only to a lane that its like already share.
    bool join(const Wire& wire, const std::vector<size_t>& readers, bool isShort)
    {
        for (const size_t index : passing_) {
            Lane& lane = wiring_.lanes[index];
            const auto below = std::ranges::upper_bound(lane.readers, rows_.of[wire.from] + 1, {},
                                                        [&](size_t reader) { return rows_.of[reader]; });
            if ((!isShort || lane.readers.size() >= fewestReadersOfBus) &&
                std::equal(below, lane.readers.end(), readers.begin(), readers.end())) {
                lane.wires.push_back(wiring_.wires.size());
                return true;
            }
        }
        return false;
    }

    /// `served` is a subsequence of the wire's readers.
    void finish(Wire wire, const std::vector<size_t>& served)
    {
        auto next = served.begin();
        std::vector<size_t> near;
        for (const size_t reader : wire.near) {
            if (next != served.end() && *next == reader)
                ++next;
            else
                near.push_back(reader);
        }
        wire.near = std::move(near);
        wiring_.wires.push_back(std::move(wire));
    }

    const Rows& rows_;
    std::vector<size_t> mainReader_;
    std::vector<size_t> passing_;
    Wiring wiring_;
};

} // namespace

Wiring planWires(std::vector<Link> links, const Rows& rows)
{
    std::ranges::sort(links, {}, [&](const Link& link) {
        return std::tuple(rows.of[link.from], link.from, link.port, rows.of[link.to], link.to);
    });
    WirePlanner planner(rows);
    for (auto link = links.begin(); link != links.end();) {
        Wire wire{link->from, link->port, {}, {}};
        for (; link != links.end() && link->from == wire.from && link->port == wire.port; ++link)
            wire.near.push_back(link->to);
        planner.add(std::move(wire));
    }
    return std::move(planner).result();
}

} // namespace axiscope::layout
