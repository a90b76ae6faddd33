#pragma once

#include "core/formats/plugin.h"
#include "core/model/analysis.h"

namespace axiscope {

/// Writes the file's own graph with the edits, in its own format and with all else as it was. Returns notices.
std::vector<std::string> saveModel(const Analysis& analysis, const Path& path, const Progress& progress = {});

/// Whether this export would only write the model in its own format, which saving does without losing anything.
bool amountsToSaving(const Analysis& analysis, const Target& target, const std::vector<Pass>& passes,
                     const ExportOptions& options);

} // namespace axiscope
