#pragma once

#include "core/model/analysis.h"
#include "core/run/interpreter.h"

namespace axiscope {

/// A file may hold only for inputs of some sizes. It says so by a node that reads inputs and has no result, which
/// can't be lowered for other sizes. This is that failure, for inputs of these sizes.
std::optional<Diagnostic> unmetCondition(const Analysis& analysis, const Values& inputs, const Dialects& dialects);

} // namespace axiscope
