#pragma once

#include "core/passes/pass.h"

namespace axiscope::code {

/// For a `quantize` node after a layer on dequantized operands. The layer then sums whole numbers, which float32 adds
/// exactly while the sums stay below 2²⁴, and one factor scales the sum, as in runtimes that compute in integers. A sum
/// of reals would now and then round to the next level, and later layers would spread that error.
Proposal sumStoredNumbers(const Graph& graph, const Node& node);
/// The same for a layer on 8-bit operands whose result stays real for a while.
Proposal scaleSumInstead(const Graph& graph, const Node& node);
/// For the cast after an integer layer on 8-bit operands. The layer then works on reals, as the fast kernels do.
Proposal sumIntegersAsReals(const Graph& graph, const Node& node);

} // namespace axiscope::code
