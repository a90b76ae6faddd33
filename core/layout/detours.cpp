#include "core/layout/detours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <queue>

namespace axiscope::layout {
namespace {

constexpr double clearance = 4;
constexpr double nearLine = 11;
constexpr double farLine = 19;
/// Wires that are closer than this look like one.
constexpr double closest = 6;
constexpr double bendCost = 40;
constexpr double crossingCost = 25;
constexpr double overlapFactor = 8;
constexpr double frameFactor = 1.5;

/// The opposite of a heading is two further on.
enum Heading : uint8_t { Down, Right, Up, Left };
constexpr size_t headings = 4;

/// Finds the cheapest ways on the lattice of lines that run through the middles of the boxes and along their sides.
class DetourFinder {
public:
    DetourFinder(const LayoutRequest& request, bool mayRise, Geometry& geometry)
        : request_(request), geometry_(geometry), mayRise_(mayRise)
    {
        drawLattice();
        for (size_t box = 0; box < request.boxes.size(); ++box) {
            const Point& top = geometry.tops[box];
            const double half = request.boxes[box].width / 2;
            forEachIn({top.x - half, top.y}, {top.x + half, top.y + request.boxes[box].height}, clearance,
                      [&](size_t x, size_t y) { at(x, y).isBlocked = true; });
        }
        for (const Frame& frame : geometry.frames) {
            const Point& corner = frame.topLeft;
            forEachIn(corner, frame.bottomRight, 0, [&](size_t x, size_t y) { at(x, y).isInFrame = true; });
            const Band& band = request.bands[frame.band];
            forEachIn(corner,
                      {corner.x + std::max(band.captionWidth, request.frameLeft - clearance),
                       corner.y + std::max(band.captionLength, request.frameTop - 2 * clearance)},
                      clearance, [&](size_t x, size_t y) { at(x, y).isBlocked = true; });
            occupy(
                {corner, {frame.bottomRight.x, corner.y}, frame.bottomRight, {corner.x, frame.bottomRight.y}, corner},
                nobody);
        }
        for (const Strand& strand : geometry.strands)
            occupy(strand.points, {strand.from, strand.port, SIZE_MAX});
    }

    void route(const Link& link)
    {
        const std::vector<Gate> exits = gatesOf(link.from, link.port);
        const std::vector<Gate> entries = gatesOf(link.to, std::nullopt);
        const auto [states, entry] = search(link, exits, entries);
        std::vector<Point> points{exits.front().edge, entries.front().edge};
        if (!states.empty()) {
            const Gate& exit = *std::ranges::find(exits, states.front() % headings, &Gate::outwards);
            points = {exit.edge};
            for (const size_t state : states)
                extend(points, pointOf(state / headings));
            extend(points, entry->edge);
            isExit_[{link.from, exit.outwards}] = true;
            isExit_[{link.to, entry->outwards}] = false;
        }
        occupy(points, link);
        geometry_.strands.push_back(
            {.from = link.from, .port = link.port, .to = link.to, .points = std::move(points), .isDetour = true});
    }

private:
    static constexpr Link nobody{SIZE_MAX, 0, SIZE_MAX};

    struct TrackPoint {
        bool isBlocked = false;
        bool isInFrame = false;
        /// The wire that passes along each axis, first downwards. One that only passes nearby is nobody's.
        std::array<std::optional<Link>, 2> wires;
    };
    /// Where a wire may leave or reach a box.
    struct Gate {
        Point edge;
        size_t crossing;
        Heading outwards;
        double cost;
    };

    TrackPoint& at(size_t x, size_t y) { return crossings_[y * xs_.size() + x]; }
    Point pointOf(size_t crossing) const { return {xs_[crossing % xs_.size()], ys_[crossing / xs_.size()]}; }
    static size_t indexIn(const std::vector<double>& lines, double value)
    {
        return static_cast<size_t>(std::ranges::lower_bound(lines, value) - lines.begin());
    }
    double sideOf(size_t box) const { return geometry_.tops[box].y + request_.boxes[box].body.y / 2; }

    void drawLattice()
    {
        const auto addAround = [&](const Point& first, const Point& last) {
            for (const double gap : {nearLine, farLine}) {
                xs_.insert(xs_.end(), {first.x - gap, last.x + gap});
                ys_.insert(ys_.end(), {first.y - gap, last.y + gap});
            }
        };
        for (size_t box = 0; box < request_.boxes.size(); ++box) {
            const Box& own = request_.boxes[box];
            const Point& top = geometry_.tops[box];
            addAround({top.x - own.width / 2, top.y}, {top.x + own.width / 2, top.y + own.height});
            xs_.push_back(top.x);
            ys_.push_back(sideOf(box));
            for (const double port : own.ports)
                xs_.push_back(top.x + port);
        }
        for (const Frame& frame : geometry_.frames)
            addAround(frame.topLeft, frame.bottomRight);
        for (std::vector<double>* lines : {&xs_, &ys_}) {
            std::ranges::sort(*lines);
            lines->erase(std::unique(lines->begin(), lines->end()), lines->end());
        }
        crossings_.resize(xs_.size() * ys_.size());
    }

    template <class Visit>
    void forEachIn(const Point& first, const Point& last, double slack, const Visit& visit) const
    {
        for (size_t y = indexIn(ys_, first.y - slack); y < ys_.size() && ys_[y] <= last.y + slack; ++y) {
            for (size_t x = indexIn(xs_, first.x - slack); x < xs_.size() && xs_[x] <= last.x + slack; ++x)
                visit(x, y);
        }
    }

    void occupy(const std::vector<Point>& points, const Link& wire)
    {
        for (size_t i = 1; i < points.size(); ++i) {
            const auto [left, right] = std::minmax(points[i - 1].x, points[i].x);
            const auto [top, bottom] = std::minmax(points[i - 1].y, points[i].y);
            const bool isAcross = right - left > bottom - top;
            const Point slack{isAcross ? 0 : closest, isAcross ? closest : 0};
            const Point first{left, top};
            const Point last{right, bottom};
            forEachIn({left - slack.x, top - slack.y}, {right + slack.x, bottom + slack.y}, 0, [&](size_t x, size_t y) {
                const bool isOn =
                    isAcross ? ys_[y] == first.y && first.y == last.y : xs_[x] == first.x && first.x == last.x;
                at(x, y).wires[isAcross ? 1 : 0] = isOn ? wire : nobody;
            });
        }
    }

    /// Those for leaving by a port, or else for arriving. The usual one is first.
    std::vector<Gate> gatesOf(size_t box, std::optional<size_t> port) const
    {
        constexpr double sideCost = 10;
        constexpr double clashCost = 400;
        const Box& own = request_.boxes[box];
        const Point& top = geometry_.tops[box];
        std::vector<Gate> gates;
        const auto add = [&](Point edge, Point outside, Heading outwards, double cost) {
            const auto used = isExit_.find({box, outwards});
            // In a U, each wire has a side of its own while there is one.
            cost += own.storey && used != isExit_.end() ? 2 * bendCost : 0;
            gates.push_back({edge, indexIn(ys_, outside.y) * xs_.size() + indexIn(xs_, outside.x), outwards,
                             cost + (used != isExit_.end() && used->second != port.has_value() ? clashCost : 0)});
        };
        const double x = top.x + (port ? own.ports[*port] : 0);
        if (port || (mayRise_ && own.body.y == own.height))
            add({x, top.y + own.height}, {x, top.y + own.height + nearLine}, Down, port ? 0 : sideCost);
        if (!port || mayRise_)
            add(top, {top.x, top.y - nearLine}, Up, port ? sideCost : 0);
        // Each of several ports has a label of its own below the box.
        for (const double side : {-1.0, 1.0}) {
            if (!port || own.ports.size() == 1)
                add({top.x + side * own.body.x / 2, sideOf(box)},
                    {top.x + side * own.width / 2 + side * nearLine, sideOf(box)}, side < 0 ? Left : Right, sideCost);
        }
        return gates;
    }

    std::optional<size_t> neighbourOf(size_t crossing, size_t heading) const
    {
        const size_t x = crossing % xs_.size();
        const size_t y = crossing / xs_.size();
        const std::array isInside{y + 1 < ys_.size(), x + 1 < xs_.size(), y > 0, x > 0};
        const std::array next{crossing + xs_.size(), crossing + 1, crossing - xs_.size(), crossing - 1};
        return isInside[heading] && !crossings_[next[heading]].isBlocked ? std::optional(next[heading]) : std::nullopt;
    }

    /// Wires from one port share their way, and so do those to one box.
    double costOfStep(const Link& link, size_t from, size_t to, size_t heading) const
    {
        const auto isOwn = [&](const Link& wire) {
            return (wire.from == link.from && wire.port == link.port) ||
                   (wire.to == link.to && !request_.boxes[link.to].storey);
        };
        const TrackPoint& next = crossings_[to];
        const std::optional<Link>& along = next.wires[heading % 2];
        const std::optional<Link>& across = next.wires[1 - heading % 2];
        const double length = std::abs(pointOf(from).x - pointOf(to).x) + std::abs(pointOf(from).y - pointOf(to).y);
        const bool isShared = along && crossings_[from].wires[heading % 2];
        if (isShared && isOwn(*along))
            return length;
        return length * 1.1 * (isShared ? overlapFactor : 1) * (next.isInFrame ? frameFactor : 1) +
               (across && across->from != SIZE_MAX && !isOwn(*across) ? crossingCost : 0);
    }

    /// A* over crossings and headings. Gives the states from an exit to an entry, or none if there is no way.
    std::pair<std::vector<size_t>, const Gate*> search(const Link& link, const std::vector<Gate>& exits,
                                                       const std::vector<Gate>& entries) const
    {
        std::vector<double> costs(crossings_.size() * headings, HUGE_VAL);
        std::vector<size_t> previous(costs.size());
        std::priority_queue<std::pair<double, size_t>, std::vector<std::pair<double, size_t>>, std::greater<>> open;
        const auto estimate = [&](size_t state) {
            double least = HUGE_VAL;
            const Point here = pointOf(state / headings);
            for (const Gate& entry : entries)
                least = std::min(least, std::abs(pointOf(entry.crossing).x - here.x) +
                                            std::abs(pointOf(entry.crossing).y - here.y));
            return costs[state] + least;
        };
        const auto reach = [&](size_t state, size_t from, double cost) {
            if (cost < costs[state] && !crossings_[state / headings].isBlocked) {
                costs[state] = cost;
                previous[state] = from;
                open.emplace(estimate(state), state);
            }
        };
        for (const Gate& exit : exits)
            reach(exit.crossing * headings + exit.outwards, SIZE_MAX, exit.cost);
        std::tuple<double, size_t, const Gate*> best{HUGE_VAL, SIZE_MAX, nullptr};
        while (!open.empty() && open.top().first < std::get<0>(best)) {
            const auto [promised, state] = open.top();
            open.pop();
            if (promised > estimate(state))
                continue;
            const size_t crossing = state / headings;
            const size_t back = (state + 2) % headings;
            for (const Gate& entry : entries) {
                const double cost = costs[state] + entry.cost + (back == entry.outwards ? 0 : bendCost);
                if (entry.crossing == crossing && cost < std::get<0>(best))
                    best = {cost, state, &entry};
            }
            for (size_t heading = 0; heading < headings; ++heading) {
                if (const auto next = heading == back ? std::nullopt : neighbourOf(crossing, heading))
                    reach(*next * headings + heading, state,
                          costs[state] + costOfStep(link, crossing, *next, heading) +
                              (heading == state % headings ? 0 : bendCost));
            }
        }
        std::vector<size_t> states;
        for (size_t state = std::get<1>(best); state != SIZE_MAX; state = previous[state])
            states.push_back(state);
        std::ranges::reverse(states);
        return {states, std::get<2>(best)};
    }

    /// Only corners are kept.
    static void extend(std::vector<Point>& points, const Point& next)
    {
        const Point& before = points[points.size() - std::min<size_t>(points.size(), 2)];
        const bool isStraight = points.size() > 1 && ((before.x == next.x && points.back().x == next.x) ||
                                                      (before.y == next.y && points.back().y == next.y));
        if (isStraight)
            points.pop_back();
        points.push_back(next);
    }

    const LayoutRequest& request_;
    Geometry& geometry_;
    bool mayRise_;
    std::vector<double> xs_;
    std::vector<double> ys_;
    std::vector<TrackPoint> crossings_;
    /// For each side of a box that is in use.
    std::map<std::pair<size_t, Heading>, bool> isExit_;
};

} // namespace

void addDetours(const LayoutRequest& request, const std::vector<Link>& links, bool mayRise, Geometry& geometry)
{
    if (links.empty())
        return;
    DetourFinder finder(request, mayRise, geometry);
    // Short wires go first, and so stay straight.
    std::vector<Link> sorted = links;
    std::ranges::stable_sort(sorted, {}, [&](const Link& link) {
        const Point& from = geometry.tops[link.from];
        return std::abs(from.x - geometry.tops[link.to].x) / 4 + std::abs(from.y - geometry.tops[link.to].y);
    });
    for (const Link& link : sorted)
        finder.route(link);
}

} // namespace axiscope::layout
