#pragma once

#include "core/backends/plan/plan.h"
#include "core/run/interpreter.h"
#include "core/targets/target.h"

namespace axiscope::code {

/// The contents of an export's "weights.bin".
struct WeightsFile {
    std::string bytes;
    /// Whether `resources/web/decode.mjs` has to read it. Otherwise it is the weights as they lie in memory.
    bool isEncoded = false;
    /// What became of the constants that a smaller format changed.
    Values rounded;
};

/// In a model that `isQuantized`, the weights that a quantizer made keep their few bits in any format.
WeightsFile encodeWeights(const Plan& plan, WeightFormat format, bool isQuantized, const Progress& progress);

} // namespace axiscope::code
