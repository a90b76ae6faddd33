#pragma once

#include "core/formats/torch/read/schema.h"

namespace axiscope::torch_format {

/// A number, or SymPy's text for a formula. Unknown if it has a function that extents lack.
Extent extentOf(const ProgramJson& size);
/// For a tensor of symbolic size, as it was in the example that the program was exported with.
StorageLayout placementOf(const ProgramJson& meta);

/// Evaluates integer arithmetic and comparisons as SymPy or Python spell them. Truth is 1. `lookUp` is asked for the
/// value of any other word, such as `x.shape[2]`. Unknown for any other text.
Extent evaluated(std::string_view text, const std::function<Extent(std::string_view)>& lookUp = {});

} // namespace axiscope::torch_format
