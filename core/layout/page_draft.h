#pragma once

#include "core/layout/layout.h"

namespace axiscope::layout {

constexpr double pageMargin = 24;

/// A page on which boxes are placed, alone or a column at a time.
class PageDraft {
public:
    explicit PageDraft(const LayoutRequest& request);

    void place(size_t box, Point top);
    /// Lays out the boxes with the links and bands among them, with the top left corner at `corner`. Returns the right
    /// edge. The boxes that stand aside from one of them are placed at its right.
    double placeColumn(const std::vector<size_t>& boxes, Point corner, bool isStacked);
    /// Places what stands aside from one of `readers`, from `left` on. Returns the right edge.
    double placeAsides(const std::vector<size_t>& readers, double left);
    /// Puts the boxes that are left where there is room.
    void placeRest(Point room);

    Point size() const { return {geometry_.width, geometry_.height}; }
    /// How many links are in no column, without those from boxes that stand aside.
    size_t detours() const;
    Geometry finish(bool mayRise, bool isTrial) &&;

private:
    bool isFree(Point first, Point last) const;

    const LayoutRequest* request_;
    Geometry geometry_;
    std::vector<bool> isPlaced_;
    std::vector<bool> isRouted_;
};

} // namespace axiscope::layout
