#pragma once

#include "core/compare/comparison.h"
#include "core/compare/matching/value_matcher.h"

namespace axiscope::compare {

/// Which inputs and outputs of two models stand for each other: as the user says, then by name, then by position among
/// those whose shapes fit.
struct Pairing {
    std::vector<VariableLink> inputs;
    std::vector<VariableLink> outputs;
    std::vector<NamePair> inputNames;
    std::vector<NamePair> outputNames;
    /// A sentence for each that is left over.
    std::vector<std::string> limits;
};
Pairing pairEnds(const ComparedModel& a, const ComparedModel& b, const std::vector<NamePair>& stated);

} // namespace axiscope::compare
