#pragma once

#include "core/backends/backend.h"

namespace axiscope::code {

/// A backend's plan and source for a graph, before anything is compiled or written.
struct Generated {
    Plan plan;
    Code code;
};

/// Runs the backend's passes, or some of them.
Graph prepare(Graph graph, const std::vector<Pass>& passes, const Progress& progress);
/// `prepared` has been through the backend's passes.
Generated generate(const Backend& backend, const Graph& prepared, const ExportOptions& options,
                   const Progress& progress);

/// Writes a folder that runs `graph`. Of several backends, each gets a folder within it, and a loader tries them in
/// this sequence. One that needs fixed sizes is left out if the model's are open. Nothing is written unless all others
/// can express the model, and only an earlier export is replaced. Returns notices for the user.
std::vector<std::string> writeFolder(const std::vector<Backend>& backends, const Graph& graph, const Path& folder,
                                     const ExportOptions& options, const Progress& progress);

} // namespace axiscope::code
