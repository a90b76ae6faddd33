#include "core/layout/page_draft.h"

#include "core/layout/detours.h"

#include <algorithm>
#include <cmath>

namespace axiscope::layout {

PageDraft::PageDraft(const LayoutRequest& request)
    : request_(&request), isPlaced_(request.boxes.size()), isRouted_(request.links.size())
{
    geometry_.tops.resize(request.boxes.size());
}

void PageDraft::place(size_t box, Point top)
{
    isPlaced_[box] = true;
    geometry_.tops[box] = top;
    geometry_.width = std::max(geometry_.width, top.x + request_->boxes[box].width / 2 + pageMargin);
    geometry_.height = std::max(geometry_.height, top.y + request_->boxes[box].height + pageMargin);
}

double PageDraft::placeColumn(const std::vector<size_t>& boxes, Point corner, bool isStacked)
{
    LayoutRequest part{.frameTop = request_->frameTop,
                       .frameLeft = request_->frameLeft,
                       .stubSize = request_->stubSize,
                       .rowGap = request_->rowGap,
                       .isStacked = isStacked};
    const auto indexOf = [&](size_t box) {
        return static_cast<size_t>(std::ranges::lower_bound(boxes, box) - boxes.begin());
    };
    for (const size_t box : boxes) {
        part.boxes.push_back(request_->boxes[box]);
        part.boxes.back().storey.reset();
    }
    for (size_t i = 0; i < request_->links.size(); ++i) {
        const Link& link = request_->links[i];
        // A stack stays narrow, since the links that pass its boxes become detours.
        if (std::ranges::binary_search(boxes, link.from) && std::ranges::binary_search(boxes, link.to) &&
            (!isStacked || indexOf(link.to) == indexOf(link.from) + 1)) {
            part.links.push_back({indexOf(link.from), link.port, indexOf(link.to)});
            isRouted_[i] = true;
        }
    }
    std::vector<size_t> bands;
    for (size_t i = 0; i < request_->bands.size(); ++i) {
        Band band = request_->bands[i];
        if (std::ranges::binary_search(boxes, band.begin)) {
            band.begin = indexOf(band.begin);
            band.end = indexOf(band.end);
            part.bands.push_back(band);
            bands.push_back(i);
        }
    }
    Geometry column = arrange(part);
    const auto moved = [&](const Point& point) { return Point{point.x + corner.x, point.y + corner.y}; };
    for (size_t i = 0; i < boxes.size(); ++i)
        place(boxes[i], moved(column.tops[i]));
    for (Strand& strand : column.strands) {
        strand.from = boxes[strand.from];
        strand.to = strand.to ? std::optional(boxes[*strand.to]) : std::nullopt;
        strand.lane += strand.lane == 0 ? 0 : static_cast<uint32_t>(boxes.front() * request_->boxes.size());
        std::ranges::transform(strand.points, strand.points.begin(), moved);
        geometry_.strands.push_back(std::move(strand));
    }
    for (Stub& stub : column.stubs) {
        stub.from = boxes[stub.from];
        stub.top = moved(stub.top);
        std::ranges::transform(stub.readers, stub.readers.begin(), [&](size_t reader) { return boxes[reader]; });
        geometry_.stubs.push_back(std::move(stub));
    }
    for (const Frame& frame : column.frames)
        geometry_.frames.push_back({bands[frame.band], moved(frame.topLeft), moved(frame.bottomRight)});
    geometry_.width = std::max(geometry_.width, corner.x + column.width);
    geometry_.height = std::max(geometry_.height, corner.y + column.height);
    geometry_.freshSegments += column.freshSegments;
    return placeAsides(boxes, corner.x + column.width);
}

double PageDraft::placeAsides(const std::vector<size_t>& readers, double left)
{
    constexpr double gap = 14;
    // The middle of each one's first reader, and the box.
    std::vector<std::pair<double, size_t>> asides;
    double widest = 0;
    double height = -gap;
    for (const Link& link : request_->links) {
        const Box& box = request_->boxes[link.from];
        if (box.standsAside && !isPlaced_[link.from] && std::ranges::binary_search(readers, link.to)) {
            isPlaced_[link.from] = true;
            asides.emplace_back(geometry_.tops[link.to].y + request_->boxes[link.to].body.y / 2, link.from);
            widest = std::max(widest, box.width);
            height += box.height + gap;
        }
    }
    if (asides.empty())
        return left;
    std::ranges::sort(asides);
    double floor = std::max(pageMargin, asides.front().first - height / 2);
    const bool shareReader = asides.front().first == asides.back().first;
    for (const auto& [middle, box] : asides) {
        const double top = std::round(shareReader ? floor : std::max(floor, middle - request_->boxes[box].height / 2));
        place(box, {std::round(left + gap + widest / 2), top});
        floor = top + request_->boxes[box].height + gap;
    }
    return left + gap + widest + pageMargin;
}

bool PageDraft::isFree(Point first, Point last) const
{
    const auto meets = [&](const Point& from, const Point& to) {
        return std::min(from.x, to.x) < last.x && std::max(from.x, to.x) > first.x && from.y < last.y && to.y > first.y;
    };
    for (size_t box = 0; box < isPlaced_.size(); ++box) {
        const Point& top = geometry_.tops[box];
        const Box& own = request_->boxes[box];
        if (isPlaced_[box] && meets({top.x - own.width / 2, top.y}, {top.x + own.width / 2, top.y + own.height}))
            return false;
    }
    const auto passes = [&](const Strand& strand) {
        return std::ranges::adjacent_find(strand.points, meets) != strand.points.end();
    };
    return std::ranges::none_of(geometry_.frames,
                                [&](const Frame& frame) { return meets(frame.topLeft, frame.bottomRight); }) &&
           std::ranges::none_of(geometry_.strands, passes);
}

void PageDraft::placeRest(Point room)
{
    constexpr int step = 8;
    for (size_t box = 0; box < isPlaced_.size(); ++box) {
        const Box& own = request_->boxes[box];
        const Point span{own.width + 2 * pageMargin, own.height + 2 * pageMargin};
        const auto tryAt = [&](double right, double bottom) {
            if (!isPlaced_[box] && right >= span.x && bottom >= span.y &&
                isFree({right - span.x, bottom - span.y}, {right, bottom}))
                place(box, {std::round(right - span.x / 2), bottom - span.y + pageMargin});
        };
        // In the lower corners of what is there, then beside it, and then below it.
        const Point used = size();
        tryAt(span.x, used.y);
        for (int up = 0; up < used.y / 3 && !isPlaced_[box]; up += step)
            tryAt(used.x, used.y - up);
        for (int more = 0; more <= span.x + step && used.x + more <= room.x && !isPlaced_[box]; more += step)
            tryAt(used.x + more, used.y);
        for (int more = 0; !isPlaced_[box]; more += step)
            tryAt(std::max(used.x, span.x), used.y + more);
    }
}

size_t PageDraft::detours() const
{
    size_t count = 0;
    for (size_t i = 0; i < isRouted_.size(); ++i)
        count += isRouted_[i] || request_->boxes[request_->links[i].from].standsAside ? 0 : 1;
    return count;
}

Geometry PageDraft::finish(bool mayRise, bool isTrial) &&
{
    std::vector<Link> links;
    for (size_t i = 0; i < request_->links.size() && !isTrial; ++i) {
        if (!isRouted_[i] && request_->links[i].from < request_->links[i].to)
            links.push_back(request_->links[i]);
    }
    addDetours(*request_, links, mayRise, geometry_);
    geometry_.mainPath = mainPathOf(*request_);
    return std::move(geometry_);
}

} // namespace axiscope::layout
