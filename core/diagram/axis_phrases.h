#pragma once

#include "core/model/snapshot.h"

namespace axiscope {

/// What a node does to which axes, by their names: "along C", "H (0, 1)  W (0, 1)", "H 0::2", "NCHW → NHWC".
struct AxisPhrase {
    /// Printable. Empty where the node singles out no axis that has a name.
    std::string text;
    /// The attributes and the constant operands that say the same in numbers.
    std::vector<std::string> attributes;
    VariableIds operands;
};

AxisPhrase axisPhraseOf(const ModelSnapshot& snapshot, const Node& node);

} // namespace axiscope
