#pragma once

#include "core/builder/term.h"
#include "core/ops/random.h"

namespace axiscope {

/// Random numbers in this shape. Each node of the file draws other ones, unless two state the same seed.
Term randomNumbers(const Term& shape, ops::Random op);
/// For each row of a matrix of logits, `samples` indices of its columns, as int64. `samples` is a list of one item.
Term sampledClasses(const Term& logits, const Term& samples, const std::vector<double>& seed);

} // namespace axiscope
