#pragma once

#include "core/compare/diagnosis/model_pair.h"

namespace axiscope::compare {

/// The last step of a comparison, after the exact graphs were compared on `feed`: measures the models as they are, on
/// that feed or on all samples, and fills in the noise. Where rounding spoils the outputs, it adds the culprits as
/// differences, and their repair.
void judgePrecision(const ModelPair& pair, const Feed& feed, Comparison& comparison);

} // namespace axiscope::compare
