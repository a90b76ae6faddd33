#pragma once

#include "core/model/analysis.h"

namespace axiscope {

/// What the reader noted and what inference ran into, the gravest first.
std::vector<Finding> collectFindings(const Analysis& analysis);

} // namespace axiscope
