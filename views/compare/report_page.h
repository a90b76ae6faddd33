#pragma once

#include "core/compare/comparison.h"

namespace axiscope {

/// The HTML report, with both models' graphs. It needs Qt's fonts. Slow for large graphs, and safe on any thread.
std::string reportPageOf(const compare::Comparison& comparison, const Progress& progress = {});

} // namespace axiscope
