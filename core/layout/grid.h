#pragma once

#include "core/layout/wires.h"

namespace axiscope::layout {

/// Everything that takes room in a row, and its place across the flow.
class RowGrid {
public:
    /// A box (under the box's own index), a stub, or a passage that keeps room for a wire.
    struct Item {
        size_t row = 0;
        int width = 0;
        double height = 0;
        double x = 0;
        bool onMainPath = false;
        /// The items of the row above that lead here, and how much each wants to be in line.
        std::vector<std::pair<size_t, int>> sources;
    };
    /// The items of one wire.
    struct Course {
        /// From the top.
        std::vector<size_t> passages;
        /// The one under the source, then one over each stubbed reader.
        std::vector<size_t> stubs;
    };

    RowGrid(const LayoutRequest& request, const Rows& rows, const std::vector<Wire>& wires, const Progress& progress);

    const Item& operator[](size_t item) const { return items_[item]; }
    const std::vector<size_t>& row(size_t index) const { return rows_[index]; }
    const Course& courseOf(size_t wire) const { return courses_[wire]; }
    size_t freshSegments() const { return freshSegments_; }
    bool isDraft() const { return isDraft_; }

private:
    size_t add(Item item);
    void addCourse(const Wire& wire, size_t mainReader, Point stubSize);
    size_t segmentEnd(size_t first) const;
    void placeSegment(size_t first, size_t end, bool mayDraft, const std::vector<int>& depths);

    std::vector<Item> items_;
    std::vector<std::vector<size_t>> rows_;
    std::vector<Course> courses_;
    size_t freshSegments_ = 0;
    bool isDraft_ = false;
};

} // namespace axiscope::layout
