#pragma once

#include "core/backends/kernels/kernel.h"

namespace axiscope::code::webassembly {

/// The floats in a vector.
constexpr int64_t lanes = 4;

/// Whether a formula can be computed for four neighbours at once, with each real as a vector, and each integer too that
/// is loaded or computed for each neighbour. The integer `index` counts the neighbours, from a multiple of four. If so,
/// gives the offsets from which a whole vector is loaded; any other gives one value for all lanes.
std::optional<Indices> vectorOffsets(const Formula& formula, const std::string& index);

/// A loop that combines terms, of which four neighbours can be computed at once.
struct VectorFold {
    /// The variable that takes in the terms.
    std::string total;
    /// A `Fold` of library/simd.h.
    std::string kind;
    Formula term;
    Indices offsets;
};
std::optional<VectorFold> vectorFoldOf(const Statement& loop);

/// Whether it uses the value or the array of this name.
bool mentions(const Formula& formula, const std::string& name);

} // namespace axiscope::code::webassembly
