#pragma once

#include "core/layout/layout.h"

namespace axiscope::layout {

/// The row that each box lies in.
struct Rows {
    /// The row of each box.
    std::vector<size_t> of;
    size_t count = 0;
    /// The boxes of the main path, from the top.
    std::vector<size_t> mainPath;
    /// The bands that share their rows with no other box.
    std::vector<size_t> framed;
    /// For each row, how many storeys the main path has gone down.
    std::vector<int> depths;
};

/// `links` go forwards, and are sorted by their reader.
Rows assignRows(const LayoutRequest& request, const std::vector<Link>& links);
std::vector<size_t> heaviestPath(const std::vector<Box>& boxes, const std::vector<Link>& links);

} // namespace axiscope::layout
