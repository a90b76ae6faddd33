#pragma once

#include "core/compare/comparison.h"
#include "core/model/toolbox.h"

namespace axiscope::compare {

struct Fault;
class ComparedModel;

/// The fault's changes as edits of B's file. Empty where its format can't take them.
std::vector<Edit> editsFor(const Fault& fault, const ComparedModel& b, const Dialects& dialects);

/// The model as if its file had these edits, so that it can be compared and edited again.
std::shared_ptr<const Analysis> edited(const Analysis& analysis, const std::vector<Edit>& edits,
                                       const Dialects& dialects, const Progress& progress = {});
std::shared_ptr<const Analysis> withCanonicalChanges(const ComparedModel& b, const TrialChanges& changes,
                                                     const Dialects& dialects, const Progress& progress);

/// In the format that the path's extension names, or else in the model's own. The file is read back and run, and
/// this throws unless it computes what the repair does. Returns notices for the user.
std::vector<std::string> saveRepair(const Repair& repair, const Toolbox& toolbox, const Path& path,
                                    const Progress& progress = {});

} // namespace axiscope::compare
