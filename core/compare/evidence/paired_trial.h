#pragma once

#include "core/run/interpreter.h"

namespace axiscope::compare {

/// What A and B, or a part of each, gave for the same values. A result that couldn't be computed is absent.
struct Observation {
    Values values;
    std::vector<Tensor> a;
    /// Arranged as A's are.
    std::vector<Tensor> b;
};

/// Two computations that should be one function of some variables of A.
struct PairedTrial {
    std::function<Observation(Values)> observe;
    /// The variables that can take any real value.
    VariableIds reals;
    /// The relative error of one rounding, and the one that counts as a difference.
    double rounding = 0;
    double tolerance = 0;

    /// Whether more results differ than do in A itself when the values move by a few roundings. So a difference that an
    /// ill-conditioned formula makes of rounding doesn't count. Nor do A's NaNs and infinities; and B's only
    /// `strictly`.
    bool differs(const Observation& seen, bool strictly = true) const;
    /// Halves the way between two observations towards the place where A's results jump, as a label does. If B's jump
    /// at another place, that gives an observation which differs.
    std::optional<Observation> differenceBetween(Observation first, Observation second) const;
};

/// How plain the difference is to someone who compares with a relative and an absolute tolerance: from 0 to 2.
double contrastOf(const Tensor& expected, const Tensor& actual);

} // namespace axiscope::compare
