#include "core/layout/page.h"

#include "core/layout/page_draft.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace axiscope::layout {
namespace {

constexpr size_t mostBoxesOnPage = 64;
constexpr size_t mostColumns = 5;
constexpr double columnGap = 8;

using Boxes = std::vector<size_t>;

/// Cuts the sequence of the boxes into columns of about equal height, outside bands and where few links cross.
class ColumnCutter {
public:
    ColumnCutter(const LayoutRequest& request, bool isStacked) : request_(request)
    {
        for (size_t box = 0; box < request.boxes.size(); ++box) {
            if (!request.boxes[box].standsAside)
                boxes_.push_back(box);
        }
        for (size_t first = 0; first < boxes_.size(); ++first)
            heights_.push_back(heightsFrom(first, isStacked));
    }

    /// None if no column may be higher than `highest`.
    std::vector<Boxes> cut(size_t count, double highest) const
    {
        // For each number of columns and of boxes in them: the cost, and where the last column starts.
        std::vector best(count + 1, std::vector(boxes_.size() + 1, std::pair(HUGE_VAL, size_t{0})));
        best[0][0].first = 0;
        for (size_t first = 0; first < boxes_.size(); ++first) {
            const double cost = first == 0 ? 0 : costOfCut(boxes_[first]);
            for (size_t end = first + 1; end <= boxes_.size() && heights_[first][end - first - 1] <= highest; ++end) {
                const double share = heights_[first][end - first - 1] / highest;
                for (size_t columns = 1; columns <= count; ++columns)
                    best[columns][end] =
                        std::min(best[columns][end], {best[columns - 1][first].first + cost + share * share, first});
            }
        }
        if (best[count].back().first == HUGE_VAL)
            return {};
        std::vector<Boxes> columns(count);
        for (size_t end = boxes_.size(); count > 0; end = best[count--][end].second)
            columns[count - 1].assign(boxes_.begin() + static_cast<std::ptrdiff_t>(best[count][end].second),
                                      boxes_.begin() + static_cast<std::ptrdiff_t>(end));
        return columns;
    }

private:
    double costOfCut(size_t box) const
    {
        constexpr double costOfLink = 0.25;
        if (std::ranges::any_of(request_.bands, [&](const Band& band) { return band.begin < box && box < band.end; }))
            return HUGE_VAL;
        double cost = 0;
        for (const Link& link : request_.links) {
            const auto leadsThere = [&](const Link& other) { return other.to == link.from; };
            const auto leadsOn = [&](const Link& other) { return other.from == link.to; };
            if (link.from >= box || link.to < box || request_.boxes[link.from].standsAside)
                continue;
            // An input or an output stays with its layer.
            const bool partsEnd = (link.to == box && std::ranges::none_of(request_.links, leadsOn)) ||
                                  (link.from + 1 == box && std::ranges::none_of(request_.links, leadsThere));
            cost += partsEnd ? 3 * costOfLink : costOfLink;
        }
        return cost;
    }

    /// A little less than the height of the column from `first` to each later box.
    std::vector<double> heightsFrom(size_t first, bool isStacked) const
    {
        std::vector<double> bottoms(request_.boxes.size());
        std::vector<double> heights;
        double floor = 0;
        double lowest = 0;
        for (size_t i = first; i < boxes_.size(); ++i) {
            const size_t box = boxes_[i];
            floor = isStacked ? lowest : floor;
            for (const Band& band : request_.bands) {
                if (band.isForced && (band.begin == box || (band.end == box && i > first)))
                    floor = lowest += band.begin == box ? request_.frameTop : request_.frameLeft;
            }
            double top = floor;
            for (const Link& link : request_.links)
                top = link.to == box ? std::max(top, bottoms[link.from]) : top;
            bottoms[box] = top + request_.boxes[box].height + request_.rowGap;
            lowest = std::max(lowest, bottoms[box]);
            heights.push_back(lowest);
        }
        return heights;
    }

    const LayoutRequest& request_;
    Boxes boxes_;
    std::vector<std::vector<double>> heights_;
};

/// A row for each resolution. A box stands right of what it reads in its row, and no further left than anything else
/// that it reads. So the way down is one column, and the way up the next.
class PyramidPlacer {
public:
    explicit PyramidPlacer(const LayoutRequest& request) : request_(request), cells_(request.boxes.size())
    {
        for (const Box& box : request.boxes) {
            if (box.storey)
                rowOfStorey_[*box.storey] = 0;
        }
        size_t rows = 1;
        for (auto& [storey, row] : rowOfStorey_)
            row = rows++;
        rows_.resize(rows);
    }

    std::optional<PageDraft> place(Point room)
    {
        if (rowOfStorey_.size() < 2 || !request_.bands.empty())
            return std::nullopt;
        for (size_t box = 0; box < request_.boxes.size(); ++box) {
            if (!request_.boxes[box].standsAside && !assign(box))
                return std::nullopt;
        }
        constexpr double widestSlant = 56;
        const double spare = room.x * 0.85 - draft(0).size().x;
        const auto steps = static_cast<double>(rows_.size() - 1);
        return draft(widths_.size() < 2 ? 0 : std::floor(std::clamp(spare / (2 * steps), 0.0, widestSlant)));
    }

private:
    struct PageSlot {
        size_t row = 0;
        size_t column = 0;
    };

    /// An end has no storey. It stands above the top one, or beside its source.
    std::optional<size_t> rowOf(size_t box, const Boxes& sources) const
    {
        if (const auto storey = request_.boxes[box].storey)
            return rowOfStorey_.at(*storey);
        const auto reader = std::ranges::find(request_.links, box, &Link::from);
        if (reader != request_.links.end())
            return sources.empty() && request_.boxes[reader->to].storey ? std::optional<size_t>(0) : std::nullopt;
        if (sources.size() != 1 || !cells_[sources[0]])
            return std::nullopt;
        const PageSlot& source = *cells_[sources[0]];
        const bool isAboveFree = rows_[0].empty() || cells_[rows_[0].back()]->column < source.column;
        return source.row == 1 && isAboveFree ? 0 : source.row;
    }

    /// False where a storey reads what comes after the storeys.
    bool assign(size_t box)
    {
        Boxes sources;
        for (const Link& link : request_.links) {
            if (link.to == box && !request_.boxes[link.from].standsAside)
                sources.push_back(link.from);
        }
        const auto row = rowOf(box, sources);
        if (!row) {
            rest_.push_back(box);
            return true;
        }
        size_t column = rows_[*row].empty() ? 0 : cells_[rows_[*row].back()]->column + 1;
        for (const size_t source : sources) {
            if (!cells_[source])
                return false;
            column = std::max(column, cells_[source]->column);
        }
        cells_[box] = {*row, column};
        rows_[*row].push_back(box);
        widths_.resize(std::max(widths_.size(), column + 1));
        widths_[column] = std::max(widths_[column], request_.boxes[box].width);
        return true;
    }

    /// The first two columns lean towards each other, by `slant` for each row.
    PageDraft draft(double slant) const
    {
        constexpr double gap = 34;
        constexpr double fullHeight = 700;
        constexpr double usualRow = 76;
        const double lean = slant * static_cast<double>(rows_.size() - (rows_.back().size() == 1 ? 3 : 2));
        std::vector<double> middles;
        double right = pageMargin - gap;
        for (size_t column = 0; column < widths_.size(); ++column) {
            right += gap + widths_[column] + (column == 1 ? 2 * (lean + slant) : 0);
            middles.push_back(std::round(right - widths_[column] / 2));
        }
        PageDraft page(request_);
        Boxes placed;
        double top = pageMargin;
        for (size_t row = 0; row < rows_.size(); ++row) {
            double height = 0;
            for (const size_t box : rows_[row])
                height = std::max(height, request_.boxes[box].body.y);
            double bottom = top;
            for (const size_t box : rows_[row]) {
                const size_t column = cells_[box]->column;
                const double shift = std::min(slant * static_cast<double>(std::max<size_t>(row, 1) - 1), lean);
                const bool isTurn =
                    row + 1 == rows_.size() && rows_[row].size() == 1 && column == 0 && middles.size() > 1;
                const double x = isTurn ? std::round((middles[0] + middles[1]) / 2)
                                        : middles[column] + std::round(column > 1 ? 0 : (column == 0 ? shift : -shift));
                const double y = top + (height - request_.boxes[box].body.y) / 2;
                page.place(box, {x, y});
                placed.push_back(box);
                bottom = std::max(bottom, y + request_.boxes[box].height);
            }
            top = bottom + std::clamp(fullHeight / static_cast<double>(rows_.size()) - usualRow, 22.0, 46.0);
        }
        std::ranges::sort(placed);
        right = page.placeAsides(placed, right + pageMargin);
        if (!rest_.empty())
            page.placeColumn(
                rest_, {right, std::round(std::max(0.0, (top - usualRow * static_cast<double>(rest_.size() + 1)) / 2))},
                false);
        return page;
    }

    const LayoutRequest& request_;
    std::map<int, size_t> rowOfStorey_;
    std::vector<std::optional<PageSlot>> cells_;
    std::vector<Boxes> rows_;
    std::vector<double> widths_;
    Boxes rest_;
};

} // namespace

std::optional<Geometry> arrangeOnPage(const LayoutRequest& request, Point room, bool isTrial)
{
    if (request.boxes.empty() || request.boxes.size() > mostBoxesOnPage)
        return std::nullopt;
    const auto fillOf = [&](PageDraft& page) {
        page.placeRest(room);
        return std::max(page.size().x / room.x, page.size().y / room.y);
    };
    if (auto pyramid = PyramidPlacer(request).place(room); pyramid && fillOf(*pyramid) <= 1)
        return std::move(*pyramid).finish(true, isTrial);
    // Another column is worth its wire only if the text gets clearly larger.
    constexpr double costOfColumn = 0.15;
    std::optional<PageDraft> best;
    double least = HUGE_VAL;
    for (const bool isStacked : {false, true}) {
        const ColumnCutter cutter(request, isStacked);
        for (size_t count = 1; count <= mostColumns && least > 0.8 + costOfColumn * static_cast<double>(count);
             ++count) {
            const std::vector<Boxes> columns = cutter.cut(count, room.y - 2 * pageMargin + request.rowGap);
            if (columns.empty())
                continue;
            PageDraft page(request);
            double left = 0;
            for (const Boxes& column : columns)
                left = page.placeColumn(column, {left, 0}, isStacked) + columnGap;
            const double fill = fillOf(page);
            // A picture is not worth opening further if its columns would be tangled.
            const bool isTangled = isTrial && page.detours() > 2 * count - 1;
            if (const double cost = fill + costOfColumn * static_cast<double>(count);
                fill <= 1 && cost < least && !isTangled) {
                least = cost;
                best = std::move(page);
            }
            if (left > room.x)
                break;
        }
        if (best)
            return std::move(*best).finish(false, isTrial);
        if (isTrial)
            break;
    }
    return std::nullopt;
}

} // namespace axiscope::layout
