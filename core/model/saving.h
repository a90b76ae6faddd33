#pragma once

#include "core/model/analysis.h"
#include "core/model/toolbox.h"

namespace axiscope {

/// Writes the file's own graph with the edits, in its own format and with all else as it was. Returns notices.
std::vector<std::string> saveModel(const Analysis& analysis, const Path& path, const Progress& progress = {});

/// Saves the model, after any passes. One whose format is a source only is exported as the path's extension asks.
std::vector<std::string> saveOrExport(const Analysis& analysis, const Toolbox& toolbox, const std::vector<Pass>& passes,
                                      const Path& path, const Progress& progress = {});

/// Whether this export would only write the model in its own format, which saving does without losing anything.
bool amountsToSaving(const Analysis& analysis, const Target& target, const std::vector<Pass>& passes,
                     const ExportOptions& options);

} // namespace axiscope
