#pragma once

#include "core/compare/diagnosis/model_pair.h"

namespace axiscope::compare {

/// Lists the faults as the comparison's differences, and joins their changes into its repair. They were found on the
/// first of the feeds. A repair that holds for no other size is withdrawn.
void repairForAllSizes(const ModelPair& pair, Comparison& comparison, std::vector<Fault>& faults,
                       std::vector<Feed> feeds);

} // namespace axiscope::compare
