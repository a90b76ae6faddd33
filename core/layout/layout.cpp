#include "core/layout/layout.h"

#include "core/layout/segment.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace axiscope::layout {
namespace {

constexpr double verticalGap = 26;
constexpr double laneGap = 12;
constexpr double entryGap = 16;
constexpr double margin = 24;
/// A link that spans more rows than this runs in a lane beside the graph, and Graphviz never sees it.
constexpr size_t longestNearLink = 24;
/// `dot` slows steeply with size, so the rows are cut into segments of about this many items at most.
constexpr size_t usualSegmentSize = 160;
constexpr int mainPathWeight = 32;
constexpr int passageWeight = 8;
constexpr int directWeight = 3;

/// All links from one port.
struct Wire {
    size_t from = 0;
    size_t port = 0;
    std::vector<size_t> near;
    std::vector<size_t> far;
    /// Items that keep room for the trunk in the rows that it passes, from the top.
    std::vector<size_t> passages;
};

/// Boxes are put in rows, Graphviz orders and spaces the rows a segment at a time, and wires then bend only in the
/// gaps between rows, where there is no box.
class Arrangement {
public:
    Arrangement(const std::vector<Box>& boxes, const std::vector<Link>& links, Progress progress)
        : boxes_(boxes), progress_(std::move(progress))
    {
        std::ranges::copy_if(links, std::back_inserter(links_), [](const Link& link) { return link.from < link.to; });
        std::ranges::stable_sort(links_, {}, &Link::to);
        assignRows();
        collectWires();
        for (size_t first = 0; first < rows_.size();)
            first = placeSegment(first);
        measureRows();
        routeNear();
        routeFar();
        spreadEntries();
    }

    Geometry finish()
    {
        Geometry geometry;
        const double left = std::ranges::min(lefts_) - margin;
        for (size_t i = 0; i < boxes_.size(); ++i) {
            geometry.tops.push_back({items_[i].x - left, tops_[items_[i].row]});
            geometry.width = std::max(geometry.width, geometry.tops.back().x + boxes_[i].width / 2 + margin);
        }
        for (Strand& strand : strands_) {
            for (Point& point : strand.points) {
                point.x -= left;
                geometry.width = std::max(geometry.width, point.x + margin);
            }
        }
        geometry.strands = std::move(strands_);
        geometry.height = bottoms_.back() + margin;
        return geometry;
    }

private:
    /// A box (under the box's own index) or a passage.
    struct Item {
        size_t row = 0;
        int width = 0;
        double x = 0;
        bool onMainPath = false;
        /// The items of the row above that lead here, and how much each wants to be in line.
        std::vector<std::pair<size_t, int>> sources;
    };

    void assignRows()
    {
        const size_t count = boxes_.size();
        items_.resize(count);
        std::vector<size_t> deepestSource(count, count);
        std::vector<int> balance(count, 0);
        for (const Link& link : links_) {
            if (items_[link.from].row + 1 > items_[link.to].row) {
                items_[link.to].row = items_[link.from].row + 1;
                deepestSource[link.to] = link.from;
            }
            ++balance[link.from];
            --balance[link.to];
        }
        for (auto box = static_cast<size_t>(std::ranges::max_element(items_, {}, &Item::row) - items_.begin());
             box < count; box = deepestSource[box])
            items_[box].onMainPath = true;
        rows_.resize(std::ranges::max(items_, {}, &Item::row).row + 1);

        // Side branches sink towards their readers, as long as that lengthens no more links than it shortens.
        std::vector<size_t> firstReader(count, rows_.size() + 1);
        auto link = links_.rbegin();
        for (size_t box = count; box-- > 0;) {
            if (firstReader[box] <= rows_.size() && balance[box] >= 0)
                items_[box].row = firstReader[box] - 1;
            for (; link != links_.rend() && link->to == box; ++link)
                firstReader[link->from] = std::min(firstReader[link->from], items_[box].row);
        }
        for (size_t box = 0; box < count; ++box) {
            items_[box].width = static_cast<int>(std::ceil(boxes_[box].width));
            rows_[items_[box].row].push_back(box);
        }
    }

    void collectWires()
    {
        std::map<std::pair<size_t, size_t>, Wire> byPort;
        for (const Link& link : links_) {
            Wire& wire =
                byPort.try_emplace({link.from, link.port}, Wire{link.from, link.port, {}, {}, {}}).first->second;
            (items_[link.to].row - items_[link.from].row > longestNearLink ? wire.far : wire.near).push_back(link.to);
        }
        for (auto& [port, wire] : byPort) {
            const size_t start = items_[wire.from].row;
            for (const size_t reader : wire.near) {
                while (start + wire.passages.size() + 1 < items_[reader].row) {
                    const size_t above = wire.passages.empty() ? wire.from : wire.passages.back();
                    rows_[items_[above].row + 1].push_back(items_.size());
                    items_.push_back(
                        {items_[above].row + 1, 2, 0, false, {{above, wire.passages.empty() ? 1 : passageWeight}}});
                    wire.passages.push_back(items_.size() - 1);
                }
                const size_t above = feederOf(wire, reader);
                const bool main = items_[above].onMainPath && items_[reader].onMainPath;
                items_[reader].sources.emplace_back(above,
                                                    main ? mainPathWeight : (above == wire.from ? directWeight : 1));
            }
            wires_.push_back(std::move(wire));
        }
    }

    /// The item of the wire in the row just above a near reader.
    size_t feederOf(const Wire& wire, size_t reader) const
    {
        const size_t span = items_[reader].row - items_[wire.from].row;
        return span == 1 ? wire.from : wire.passages[span - 2];
    }

    /// One past the last row of the segment that starts at `first`: after a waist, or else a narrow row.
    size_t segmentEnd(size_t first) const
    {
        size_t size = rows_[first].size();
        size_t narrowest = first;
        for (size_t row = first;; ++row) {
            if (rows_[row].size() == 1 || row + 1 == rows_.size())
                return row + 1;
            if (rows_[row].size() <= rows_[narrowest].size() || size < usualSegmentSize / 2)
                narrowest = row;
            size += rows_[row + 1].size();
            if (size > usualSegmentSize)
                return narrowest + 1;
        }
    }

    /// The row before the segment is laid out again with it, and says where the segment must be shifted to.
    size_t placeSegment(size_t first)
    {
        progress_.report(first, rows_.size());
        const size_t end = segmentEnd(first);
        const size_t top = first == 0 ? 0 : first - 1;
        Segment segment;
        std::map<size_t, size_t> indexOf;
        std::vector<size_t> members;
        for (size_t row = top; row < end; ++row) {
            for (const size_t item : rows_[row]) {
                indexOf[item] = members.size();
                for (const auto& [source, weight] : items_[item].sources) {
                    if (row > top)
                        segment.edges.push_back({indexOf.at(source), members.size(), weight});
                }
                members.push_back(item);
                segment.items.push_back({row - top, items_[item].width});
            }
        }
        std::vector<double> positions = placeAcross(segment);
        const size_t repeated = first == 0 ? 0 : rows_[top].size();
        size_t anchor = 0;
        for (size_t i = 0; i < repeated; ++i)
            anchor = items_[members[i]].onMainPath ? i : anchor;
        // Mirrored, the segment is as good, and may suit the row above better.
        double agreement = 0;
        for (size_t i = 0; i < repeated; ++i)
            agreement += (positions[i] - positions[anchor]) * (items_[members[i]].x - items_[members[anchor]].x);
        for (size_t i = repeated; i < members.size(); ++i)
            items_[members[i]].x = (repeated == 0 ? 0 : items_[members[anchor]].x) +
                                   (agreement < 0 ? -1 : 1) * (positions[i] - positions[anchor]);
        return end;
    }

    void measureRows()
    {
        double y = margin;
        for (const std::vector<size_t>& row : rows_) {
            double height = 0;
            double left = HUGE_VAL;
            double sideways = 0;
            for (const size_t item : row) {
                height = std::max(height, item < boxes_.size() ? boxes_[item].height : 0);
                left = std::min(left, items_[item].x - items_[item].width / 2.0);
                for (const auto& source : items_[item].sources)
                    sideways = std::max(sideways, std::abs(items_[source.first].x - items_[item].x));
            }
            // A wide bend needs more room to read as a curve.
            y += std::round(std::min(sideways / 14, verticalGap));
            tops_.push_back(y);
            bottoms_.push_back(y + height);
            lefts_.push_back(left);
            y += height + verticalGap;
        }
    }

    Point exitOf(const Wire& wire) const
    {
        return {items_[wire.from].x + boxes_[wire.from].ports[wire.port], bottoms_[items_[wire.from].row]};
    }

    void addBranch(const Wire& wire, size_t reader, double x)
    {
        const size_t row = items_[reader].row;
        strands_.push_back({wire.from, wire.port, reader, {{x, bottoms_[row - 1]}, {items_[reader].x, tops_[row]}}});
    }

    void routeNear()
    {
        for (const Wire& wire : wires_) {
            const Point exit = exitOf(wire);
            std::vector<Point> trunk{{exit.x, tops_[items_[wire.from].row] + boxes_[wire.from].height}, exit};
            for (const size_t passage : wire.passages)
                trunk.insert(trunk.end(), {{items_[passage].x, tops_[items_[passage].row]},
                                           {items_[passage].x, bottoms_[items_[passage].row]}});
            if (trunk.back().y > trunk.front().y)
                strands_.push_back({wire.from, wire.port, std::nullopt, std::move(trunk)});
            for (const size_t reader : wire.near)
                addBranch(wire, reader,
                          feederOf(wire, reader) == wire.from ? exit.x : items_[feederOf(wire, reader)].x);
        }
    }

    /// Shorter lanes go first, so that they lie inside the longer ones.
    void routeFar()
    {
        std::multimap<size_t, const Wire*> bySpan;
        for (const Wire& wire : wires_) {
            size_t last = 0;
            for (const size_t reader : wire.far)
                last = std::max(last, items_[reader].row);
            if (!wire.far.empty())
                bySpan.emplace(last - items_[wire.from].row, &wire);
        }
        for (const auto& [span, wire] : bySpan) {
            progress_.check();
            const size_t first = items_[wire->from].row + 1;
            const auto begin = lefts_.begin() + static_cast<std::ptrdiff_t>(first);
            const auto end = begin + static_cast<std::ptrdiff_t>(span - 1);
            const double lane = *std::min_element(begin, end) - laneGap;
            std::fill(begin, end, lane);
            strands_.push_back({wire->from,
                                wire->port,
                                std::nullopt,
                                {exitOf(*wire), {lane, tops_[first]}, {lane, bottoms_[first + span - 2]}}});
            for (const size_t reader : wire->far)
                addBranch(*wire, reader, lane);
        }
    }

    /// The branch that comes most nearly from above keeps the middle; the others arrive beside it.
    void spreadEntries()
    {
        std::vector<std::vector<Strand*>> arriving(boxes_.size());
        for (Strand& strand : strands_) {
            if (strand.to)
                arriving[*strand.to].push_back(&strand);
        }
        for (size_t box = 0; box < boxes_.size(); ++box) {
            std::vector<Strand*>& branches = arriving[box];
            std::ranges::stable_sort(branches, {}, [](const Strand* strand) { return strand->points.front().x; });
            const auto middle = std::ranges::min_element(
                branches, {}, [&](const Strand* strand) { return std::abs(strand->points.front().x - items_[box].x); });
            const auto widestSide =
                static_cast<double>(std::max(middle - branches.begin(), branches.end() - middle - 1));
            const double gap = std::min(entryGap, boxes_[box].entryWidth / 2 / std::max(widestSide, 1.0));
            for (auto branch = branches.begin(); branch != branches.end(); ++branch)
                (*branch)->points.back().x += static_cast<double>(branch - middle) * gap;
        }
    }

    const std::vector<Box>& boxes_;
    Progress progress_;
    std::vector<Link> links_;
    std::vector<Item> items_;
    std::vector<std::vector<size_t>> rows_;
    std::vector<Wire> wires_;
    /// For each row.
    std::vector<double> tops_;
    std::vector<double> bottoms_;
    std::vector<double> lefts_;
    std::vector<Strand> strands_;
};

} // namespace

Geometry arrange(const std::vector<Box>& boxes, const std::vector<Link>& links, const Progress& progress)
{
    return boxes.empty() ? Geometry() : Arrangement(boxes, links, progress).finish();
}

} // namespace axiscope::layout
