#include "core/layout/layout.h"

#include "core/layout/grid.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace axiscope::layout {
namespace {

constexpr double laneGap = 12;
constexpr double entryGap = 16;
constexpr double frameMargin = 12;
constexpr double margin = 24;

/// Gives the rows of a grid their heights, and draws frames and wires. Wires bend only in the gaps between rows, where
/// there is no box.
class Router {
public:
    Router(const LayoutRequest& request, const Rows& rows, const Wiring& wiring, const RowGrid& grid)
        : request_(request), rowOf_(rows.of), wiring_(wiring), grid_(grid), rows_(rows.count)
    {
        findFramedRows(rows.framed);
        measureRows();
        // The inner ones first, since each makes room for the next.
        std::for_each(rows.framed.rbegin(), rows.framed.rend(), [&](size_t band) { addFrame(band); });
        std::ranges::reverse(geometry_.frames);
        for (size_t wire = 0; wire < wiring.wires.size(); ++wire)
            routeNear(wiring.wires[wire], grid.courseOf(wire));
        routeLanes();
        spreadEntries();
        geometry_.mainPath = rows.mainPath;
    }

    Geometry finish() &&
    {
        const double left = std::ranges::min(rows_, {}, &Row::outermost).outermost - margin;
        for (size_t box = 0; box < request_.boxes.size(); ++box)
            geometry_.tops.push_back({grid_[box].x - left, rows_[rowOf_[box]].top});
        for (Strand& strand : geometry_.strands) {
            for (Point& point : strand.points)
                point.x -= left;
        }
        for (Stub& stub : geometry_.stubs)
            stub.top.x -= left;
        for (Frame& frame : geometry_.frames) {
            frame.topLeft.x -= left;
            frame.bottomRight.x -= left;
        }
        geometry_.width = std::ranges::max(rows_, {}, &Row::right).right - left + margin;
        geometry_.height = rows_.back().floor + margin;
        geometry_.freshSegments = grid_.freshSegments();
        geometry_.isDraft = grid_.isDraft();
        return std::move(geometry_);
    }

private:
    struct Row {
        /// Wires run straight down from the ceiling to the floor, through the margins of frames.
        double ceiling = 0;
        double top = 0;
        double bottom = 0;
        double floor = 0;
        /// With the frames so far; and with the lanes.
        double left = HUGE_VAL;
        double right = -HUGE_VAL;
        double outermost = 0;
        int opening = 0;
        int closing = 0;
        /// The frames so far reach this far above the top and below the bottom.
        double above = 0;
        double below = 0;
        std::vector<double> lanes;
    };

    std::pair<size_t, size_t> rowsOf(const Band& band) const
    {
        const auto [first, last] = std::minmax_element(rowOf_.begin() + static_cast<std::ptrdiff_t>(band.begin),
                                                       rowOf_.begin() + static_cast<std::ptrdiff_t>(band.end));
        return {*first, *last};
    }

    void findFramedRows(const std::vector<size_t>& framed)
    {
        for (const size_t band : framed) {
            const auto [first, last] = rowsOf(request_.bands[band]);
            ++rows_[first].opening;
            ++rows_[last].closing;
        }
    }

    void measureRows()
    {
        double y = margin;
        for (size_t index = 0; index < rows_.size(); ++index) {
            Row& row = rows_[index];
            double height = 0;
            double sideways = 0;
            for (const size_t member : grid_.row(index)) {
                const RowGrid::Item& item = grid_[member];
                height = std::max(height, item.height);
                row.left = row.outermost = std::min(row.left, item.x - item.width / 2.0);
                row.right = std::max(row.right, item.x + item.width / 2.0);
                for (const auto& source : item.sources)
                    sideways = std::max(sideways, std::abs(grid_[source.first].x - item.x));
            }
            // A wide bend needs more room to read as a curve.
            row.ceiling = y + std::round(std::min(sideways / 14, request_.rowGap));
            row.top = row.ceiling + row.opening * request_.frameTop;
            row.bottom = row.top + height;
            row.floor = row.bottom + row.closing * frameMargin;
            const bool isBetweenFrames = row.closing > 0 && index + 1 < rows_.size() && rows_[index + 1].opening > 0;
            y = row.floor + request_.rowGap - (isBetweenFrames ? 6 : 0);
        }
    }

    void addFrame(size_t band)
    {
        const auto [first, last] = rowsOf(request_.bands[band]);
        double left = HUGE_VAL;
        double right = -HUGE_VAL;
        for (size_t row = first; row <= last; ++row) {
            left = std::min(left, rows_[row].left - request_.frameLeft);
            right = std::max(right, rows_[row].right + frameMargin);
        }
        for (const size_t item : grid_.row(first)) {
            const auto entries = static_cast<double>(std::max<size_t>(grid_[item].sources.size(), 1) - 1);
            const double spread = item < request_.boxes.size() ? request_.boxes[item].entryWidth / 2 : 0;
            left = std::min(left, grid_[item].x - std::min(spread, (entries + 1) * entryGap) -
                                      request_.bands[band].captionWidth);
        }
        for (size_t row = first; row <= last; ++row) {
            rows_[row].left = rows_[row].outermost = left;
            rows_[row].right = right;
        }
        rows_[first].above += request_.frameTop;
        rows_[last].below += frameMargin;
        geometry_.frames.push_back(
            {band, {left, rows_[first].top - rows_[first].above}, {right, rows_[last].bottom + rows_[last].below}});
    }

    Point exitOf(const Wire& wire) const
    {
        return {grid_[wire.from].x + request_.boxes[wire.from].ports[wire.port], rows_[rowOf_[wire.from]].floor};
    }

    /// From the floor of the row above, at `x`.
    std::vector<Point> descentTo(size_t item, double x) const
    {
        const size_t index = grid_[item].row;
        const Row& row = rows_[index];
        std::vector<Point> points{{x, rows_[index - 1].floor}, {grid_[item].x, row.ceiling}};
        if (row.top > row.ceiling)
            points.push_back({grid_[item].x, row.top});
        return points;
    }

    void routeNear(const Wire& wire, const RowGrid::Course& course)
    {
        std::vector<Strand>& strands = geometry_.strands;
        const Point exit = exitOf(wire);
        const size_t start = rowOf_[wire.from];
        std::vector<Point> trunk{{exit.x, rows_[start].top + grid_[wire.from].height}, exit};
        for (const size_t passage : course.passages) {
            const Row& row = rows_[grid_[passage].row];
            if (grid_[passage].x == trunk.back().x)
                trunk.back().y = row.floor;
            else
                trunk.insert(trunk.end(), {{grid_[passage].x, row.ceiling}, {grid_[passage].x, row.floor}});
        }
        if (trunk.back().y > trunk.front().y)
            strands.push_back({wire.from, wire.port, std::nullopt, std::move(trunk)});
        for (const size_t reader : wire.near) {
            const size_t span = rowOf_[reader] - start;
            strands.push_back({wire.from, wire.port, reader,
                               descentTo(reader, span == 1 ? exit.x : grid_[course.passages[span - 2]].x)});
        }
        for (size_t i = 0; i < course.stubs.size(); ++i) {
            const RowGrid::Item& stub = grid_[course.stubs[i]];
            const Row& row = rows_[stub.row];
            if (i == 0) {
                geometry_.stubs.push_back({wire.from, wire.port, true, wire.stubbed, {stub.x, row.top}});
                strands.push_back({wire.from, wire.port, std::nullopt, descentTo(course.stubs[i], exit.x)});
                continue;
            }
            const size_t reader = wire.stubbed[i - 1];
            geometry_.stubs.push_back({wire.from, wire.port, false, {reader}, {stub.x, row.bottom - stub.height}});
            std::vector<Point> points = descentTo(reader, stub.x);
            if (row.floor > row.bottom)
                points.insert(points.begin(), {stub.x, row.bottom});
            strands.push_back({wire.from, wire.port, reader, std::move(points)});
        }
    }

    /// The nearest line left of these rows that no other lane has there.
    double claimLane(size_t first, size_t last)
    {
        double x = HUGE_VAL;
        std::set<double> taken;
        for (size_t row = first; row <= last; ++row) {
            x = std::min(x, (std::floor(rows_[row].left / laneGap) - 1) * laneGap);
            taken.insert(rows_[row].lanes.begin(), rows_[row].lanes.end());
        }
        while (taken.contains(x))
            x -= laneGap;
        for (size_t row = first; row <= last; ++row) {
            rows_[row].lanes.push_back(x);
            rows_[row].outermost = std::min(rows_[row].outermost, x);
        }
        return x;
    }

    /// Shorter lanes go first, so that they lie inside the longer ones.
    void routeLanes()
    {
        const auto firstRow = [&](size_t wire) { return rowOf_[wiring_.wires[wire].from] + 1; };
        const auto lastRow = [&](const Lane& lane) { return rowOf_[lane.readers.back()] - 1; };
        std::vector<const Lane*> lanes;
        for (const Lane& lane : wiring_.lanes)
            lanes.push_back(&lane);
        std::ranges::stable_sort(lanes, {},
                                 [&](const Lane* lane) { return lastRow(*lane) - firstRow(lane->wires[0]); });
        uint32_t number = 0;
        for (const Lane* lane : lanes) {
            const Wire& founder = wiring_.wires[lane->wires.front()];
            const size_t first = firstRow(lane->wires.front());
            const double x = claimLane(first, lastRow(*lane));
            const auto add = [&](const Wire& wire, std::optional<size_t> to, std::vector<Point> points, auto count) {
                geometry_.strands.push_back(
                    {wire.from, wire.port, to, std::move(points), number, static_cast<uint32_t>(count)});
            };
            ++number;
            add(founder, std::nullopt, {{x, rows_[first].ceiling}, {x, rows_[lastRow(*lane)].floor}},
                lane->wires.size());
            for (const size_t wire : lane->wires)
                add(wiring_.wires[wire], std::nullopt,
                    {exitOf(wiring_.wires[wire]), {x, rows_[firstRow(wire)].ceiling}}, 1);
            for (const size_t reader : lane->readers)
                add(founder, reader, descentTo(reader, x),
                    std::ranges::lower_bound(lane->wires, rowOf_[reader], {}, firstRow) - lane->wires.begin());
        }
    }

    /// The branch that comes most nearly from above keeps the middle; the others arrive beside it.
    void spreadEntries()
    {
        std::vector<std::vector<Strand*>> arriving(request_.boxes.size());
        for (Strand& strand : geometry_.strands) {
            if (strand.to)
                arriving[*strand.to].push_back(&strand);
        }
        for (size_t box = 0; box < arriving.size(); ++box) {
            std::vector<Strand*>& branches = arriving[box];
            std::ranges::stable_sort(branches, {}, [](const Strand* strand) { return strand->points.front().x; });
            const auto middle = std::ranges::min_element(
                branches, {}, [&](const Strand* strand) { return std::abs(strand->points.front().x - grid_[box].x); });
            const auto widestSide =
                static_cast<double>(std::max(middle - branches.begin(), branches.end() - middle - 1));
            // Under a frame's caption there is room for only one entry more than the grid knows of.
            const double room = rows_[rowOf_[box]].opening == 0
                                    ? HUGE_VAL
                                    : static_cast<double>(std::max<size_t>(grid_[box].sources.size(), 1)) * entryGap;
            const double gap =
                std::min(entryGap, std::min(room, request_.boxes[box].entryWidth / 2) / std::max(widestSide, 1.0));
            for (auto branch = branches.begin(); branch != branches.end(); ++branch) {
                for (Point& point : (*branch)->points)
                    point.x += point.y >= rows_[rowOf_[box]].ceiling ? static_cast<double>(branch - middle) * gap : 0;
            }
        }
    }

    const LayoutRequest& request_;
    const std::vector<size_t>& rowOf_;
    const Wiring& wiring_;
    const RowGrid& grid_;
    std::vector<Row> rows_;
    Geometry geometry_;
};

/// Sorted by their reader.
std::vector<Link> forwardLinksOf(const LayoutRequest& request)
{
    std::vector<Link> links;
    std::ranges::copy_if(request.links, std::back_inserter(links),
                         [](const Link& link) { return link.from < link.to; });
    std::ranges::stable_sort(links, {}, &Link::to);
    return links;
}

} // namespace

std::vector<size_t> mainPathOf(const LayoutRequest& request)
{
    return heaviestPath(request.boxes, forwardLinksOf(request));
}

Geometry arrange(const LayoutRequest& request, const Progress& progress)
{
    if (request.boxes.empty())
        return {};
    std::vector<Link> links = forwardLinksOf(request);
    const Rows rows = assignRows(request, links);
    const Wiring wiring = planWires(std::move(links), rows);
    const RowGrid grid(request, rows, wiring.wires, progress);
    return Router(request, rows, wiring, grid).finish();
}

} // namespace axiscope::layout
