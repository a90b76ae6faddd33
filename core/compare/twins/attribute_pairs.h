#pragma once

#include "core/compare/twins/twins.h"

namespace axiscope::compare {

/// One attribute in both models, in terms that depend on neither's format or layout. All text is printable.
struct AttributePair {
    std::string name;
    /// Empty where a model has none.
    std::string a;
    std::string b;
    bool differs = false;
    /// It names the operator that the following attributes belong to.
    bool isHeading = false;
};

/// First the nodes and their result, and then the attributes of each operator that they compute.
std::vector<AttributePair> attributePairsOf(const Comparison& comparison, const Twins& twins);

} // namespace axiscope::compare
