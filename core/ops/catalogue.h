#pragma once

#include "core/ir/operator.h"

namespace axiscope::ops {

/// Every canonical operator, with its attributes at their defaults.
const std::vector<Operator>& catalogue();
/// Null for a name that is not in the catalogue.
const Operator* findOperator(std::string_view name);

} // namespace axiscope::ops
