#pragma once

#include "core/compare/diagnosis/model_pair.h"
#include "core/compare/evidence/parts.h"

namespace axiscope::compare {

/// A part that agreed in the run, but not when it was probed; or that no probe could test.
struct Doubt {
    Part part;
    /// The values of its starts on which it differs, and the range of the reals among them.
    Values values;
    Interval range;
    /// For the report, if no input of the model shows a difference.
    std::string sentence;
};

struct PartTests {
    /// The parts that are the same in both models, and those that agreed on every probe.
    size_t same = 0;
    size_t probed = 0;
    std::vector<Doubt> doubts;
    bool keepsMagnitudes = false;
};

/// Tests each part of two models that agreed in the matcher's run on this feed. A part that is not the same in both is
/// *probed*: it is run alone in both, on values of several magnitudes and on every row of its tables.
PartTests testParts(const ModelPair& pair, const Feed& feed, ValueMatcher& matcher);

/// Whether the user's inputs or a quantizer's calibration say what magnitudes count, so that no others are to be tried.
bool areMagnitudesFixed(const ModelPair& pair, const Feed& feed);
/// The error of one rounding in the narrowest type of reals that either model computes with.
double roundingIn(const ModelPair& pair);

} // namespace axiscope::compare
