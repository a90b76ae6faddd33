#pragma once

#include "core/ir/graph.h"
#include "core/support/files.h"

namespace axiscope::fallback {

/// Writes a folder of plain JavaScript for a lowered graph with fixed shapes. Where it can't express some nodes, it
/// throws a diagnostic that names each, and writes nothing. Returns a notice for each name that had to change.
std::vector<std::string> write(const Graph& graph, const Path& folder, const Progress& progress = {});

} // namespace axiscope::fallback
