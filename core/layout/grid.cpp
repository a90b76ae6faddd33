#include "core/layout/grid.h"

#include "core/layout/segment.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

namespace axiscope::layout {
namespace {

/// `dot` slows steeply with size, so the rows are cut into segments of about this many items at most.
constexpr size_t usualSegmentSize = 120;
constexpr int mainPathWeight = 32;
constexpr int passageWeight = 8;
constexpr int directWeight = 3;
constexpr double storeyIndent = 170;
/// A draft is exact this far from its focus, and wherever that costs no more than so many runs of Graphviz.
constexpr size_t rowsInSight = 20;
constexpr size_t segmentsInDraft = 12;

} // namespace

RowGrid::RowGrid(const LayoutRequest& request, const Rows& rows, const std::vector<Wire>& wires,
                 const Progress& progress)
    : rows_(rows.count)
{
    for (size_t box = 0; box < request.boxes.size(); ++box)
        add({rows.of[box], static_cast<int>(std::ceil(request.boxes[box].width)), request.boxes[box].height});
    std::vector<size_t> mainReader(request.boxes.size(), SIZE_MAX);
    for (size_t i = 0; i < rows.mainPath.size(); ++i) {
        items_[rows.mainPath[i]].onMainPath = true;
        if (i > 0)
            mainReader[rows.mainPath[i - 1]] = rows.mainPath[i];
    }
    for (const Wire& wire : wires) {
        // Where several ports lead to the next box of the main path, the first is part of it.
        const bool isMain = std::ranges::find(wire.near, mainReader[wire.from]) != wire.near.end();
        addCourse(wire, isMain ? std::exchange(mainReader[wire.from], SIZE_MAX) : SIZE_MAX, request.stubSize);
    }
    const size_t focus = rows.of[request.draftAround.value_or(0)];
    for (size_t first = 0, end = 0; first < rows_.size(); first = end) {
        progress.report(first, rows_.size());
        end = segmentEnd(first);
        const bool isInSight = first <= focus + rowsInSight && focus <= end + rowsInSight;
        placeSegment(first, end, request.draftAround && !isInSight && freshSegments_ >= segmentsInDraft, rows.depths);
    }
}

size_t RowGrid::add(Item item)
{
    rows_[item.row].push_back(items_.size());
    items_.push_back(std::move(item));
    return items_.size() - 1;
}

void RowGrid::addCourse(const Wire& wire, size_t mainReader, Point stubSize)
{
    Course& course = courses_.emplace_back();
    size_t above = wire.from;
    for (const size_t reader : wire.near) {
        while (items_[above].row + 1 < items_[reader].row) {
            const size_t row = items_[above].row + 1;
            const bool isMain = mainReader != SIZE_MAX && row < items_[mainReader].row;
            const int weight = isMain ? mainPathWeight : (above == wire.from ? 1 : passageWeight);
            course.passages.push_back(above = add({row, 2, 0, 0, isMain, {{above, weight}}}));
        }
        items_[reader].sources.emplace_back(above, reader == mainReader ? mainPathWeight
                                                                        : (above == wire.from ? directWeight : 1));
    }
    if (wire.stubbed.empty())
        return;
    const auto width = static_cast<int>(stubSize.x);
    course.stubs.push_back(add({items_[wire.from].row + 1, width, stubSize.y, 0, false, {{wire.from, 1}}}));
    for (const size_t reader : wire.stubbed) {
        course.stubs.push_back(add({items_[reader].row - 1, width, stubSize.y}));
        items_[reader].sources.emplace_back(course.stubs.back(), directWeight);
    }
}

/// One past the last row of the segment that starts at `first`: after a waist, or else a narrow row.
size_t RowGrid::segmentEnd(size_t first) const
{
    size_t size = rows_[first].size();
    size_t narrowest = first;
    for (size_t row = first;; ++row) {
        if (rows_[row].size() == 1 || row + 1 == rows_.size())
            return row + 1;
        if (rows_[row].size() <= rows_[narrowest].size() || size < usualSegmentSize / 3)
            narrowest = row;
        size += rows_[row + 1].size();
        if (size > usualSegmentSize)
            return narrowest + 1;
    }
}

/// The row before the segment is laid out again with it, and says where the segment must be shifted to.
void RowGrid::placeSegment(size_t first, size_t end, bool mayDraft, const std::vector<int>& depths)
{
    const size_t top = first == 0 ? 0 : first - 1;
    Segment segment;
    std::unordered_map<size_t, size_t> indexOf;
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
    const Placement placement = placeAcross(segment, mayDraft);
    const std::vector<double>& positions = placement.positions;
    freshSegments_ += placement.effort == Placement::Effort::Fresh ? 1 : 0;
    isDraft_ = isDraft_ || placement.effort == Placement::Effort::Draft;

    const size_t repeated = first == 0 ? 0 : rows_[top].size();
    size_t anchor = 0;
    for (size_t i = 0; i < (first == 0 ? members.size() : repeated); ++i)
        anchor = items_[members[i]].onMainPath && !items_[members[anchor]].onMainPath ? i : anchor;
    const double anchorX = items_[members[anchor]].x;
    // Mirrored, the segment is as good, and may suit the row above better.
    double agreement = 0;
    for (size_t i = 0; i < repeated; ++i)
        agreement += (positions[i] - positions[anchor]) * (items_[members[i]].x - anchorX);
    for (size_t i = repeated; i < members.size(); ++i)
        items_[members[i]].x = anchorX + std::round((agreement < 0 ? -1 : 1) * (positions[i] - positions[anchor]));
    // Wires bend only between rows, so each row can be shifted alone to put the main path on one line.
    double shift = 0;
    for (size_t row = first; row < end; ++row) {
        const auto main = std::ranges::find_if(rows_[row], [&](size_t item) { return items_[item].onMainPath; });
        shift = main == rows_[row].end() ? shift : items_[*main].x - depths[row] * storeyIndent;
        for (const size_t item : rows_[row])
            items_[item].x -= shift;
    }
}

} // namespace axiscope::layout
