#include "core/layout/rows.h"

#include <algorithm>

namespace axiscope::layout {
namespace {

/// A band is a parallel branch if rows of its own would push aside more than this share of its importance.
constexpr double largestShareDisplaced = 0.2;

/// A box that starts a stretch lies below all boxes before it, as do all after it.
std::vector<size_t> layer(const std::vector<Link>& links, const std::vector<bool>& startsStretch)
{
    const size_t count = startsStretch.size() - 1;
    std::vector<size_t> rows(count);
    std::vector<size_t> rowsUsed(count);
    std::vector<int> balance(count, 0);
    auto link = links.begin();
    for (size_t box = 0, floor = 0, used = 0; box < count; ++box) {
        floor = startsStretch[box] ? used : floor;
        rows[box] = floor;
        for (; link != links.end() && link->to == box; ++link) {
            rows[box] = std::max(rows[box], rows[link->from] + 1);
            ++balance[link->from];
            --balance[box];
        }
        rowsUsed[box] = used = std::max(used, rows[box] + 1);
    }
    // Side branches sink towards their readers, as long as that lengthens no more links than it shortens.
    std::vector<size_t> firstReader(count, SIZE_MAX);
    auto back = links.rbegin();
    for (size_t box = count, limit = rowsUsed.back(); box-- > 0;) {
        limit = startsStretch[box + 1] ? rowsUsed[box] : limit;
        if (firstReader[box] != SIZE_MAX && balance[box] >= 0)
            rows[box] = std::min(firstReader[box], limit) - 1;
        for (; back != links.rend() && back->to == box; ++back)
            firstReader[back->from] = std::min(firstReader[back->from], rows[box]);
    }
    return rows;
}

std::vector<size_t> bandsInSeries(const std::vector<Box>& boxes, const std::vector<Band>& bands, const Rows& rows)
{
    std::vector<size_t> chosen;
    for (size_t i = 0; i < bands.size(); ++i) {
        const auto first = std::ranges::lower_bound(rows.mainPath, bands[i].begin);
        const auto end = std::ranges::lower_bound(rows.mainPath, bands[i].end);
        if (bands[i].isForced)
            chosen.push_back(i);
        if (bands[i].isForced || first == end)
            continue;
        const size_t top = rows.of[*first];
        const size_t bottom = rows.of[*std::prev(end)];
        // Parallel branches are neighbours in the sequence, so looking nearby is enough.
        const size_t reach = 2 * (bands[i].end - bands[i].begin) + 16;
        double own = 0;
        double displaced = 0;
        for (size_t box = bands[i].begin - std::min(bands[i].begin, reach);
             box < std::min(bands[i].end + reach, boxes.size()); ++box) {
            if (box >= bands[i].begin && box < bands[i].end)
                own += boxes[box].importance;
            else if (box < bands[i].begin ? rows.of[box] >= top : rows.of[box] <= bottom)
                displaced += boxes[box].importance;
        }
        if (displaced <= largestShareDisplaced * own)
            chosen.push_back(i);
    }
    return chosen;
}

std::vector<int> depthsOf(const std::vector<Box>& boxes, const Rows& rows)
{
    std::vector<int> depths(rows.count);
    std::optional<int> first;
    auto main = rows.mainPath.begin();
    for (size_t row = 0; row < rows.count; ++row) {
        const auto storey = main != rows.mainPath.end() && rows.of[*main] == row ? boxes[*main++].storey : std::nullopt;
        first = first ? first : storey;
        depths[row] = storey ? *storey - *first : depths[row - std::min<size_t>(row, 1)];
    }
    return depths;
}

} // namespace

std::vector<size_t> heaviestPath(const std::vector<Box>& boxes, const std::vector<Link>& links)
{
    const size_t count = boxes.size();
    std::vector<double> above(count, 0);
    std::vector<size_t> source(count, count);
    const auto total = [&](size_t box) { return above[box] + boxes[box].importance; };
    for (const Link& link : links) {
        if (total(link.from) > above[link.to]) {
            above[link.to] = total(link.from);
            source[link.to] = link.from;
        }
    }
    size_t last = 0;
    for (size_t box = 0; box < count; ++box)
        last = total(box) > total(last) ? box : last;
    std::vector<size_t> path;
    for (size_t box = last; box < count; box = source[box])
        path.push_back(box);
    std::ranges::reverse(path);
    return path;
}

Rows assignRows(const LayoutRequest& request, const std::vector<Link>& links)
{
    const std::vector<Box>& boxes = request.boxes;
    const std::vector<Band>& bands = request.bands;
    std::vector<bool> startsStretch(boxes.size() + 1, request.isStacked);
    Rows rows{layer(links, startsStretch), 0, heaviestPath(boxes, links), {}, {}};
    rows.framed = bandsInSeries(boxes, bands, rows);
    for (const size_t band : rows.framed)
        startsStretch[bands[band].begin] = startsStretch[bands[band].end] = true;
    if (!rows.framed.empty())
        rows.of = layer(links, startsStretch);
    rows.count = std::ranges::max(rows.of) + 1;
    rows.depths = depthsOf(boxes, rows);
    return rows;
}

} // namespace axiscope::layout
