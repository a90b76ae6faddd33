#pragma once

#include "core/builder/formulas.h"

// Operators of several frameworks that pick values by computed indices.
namespace axiscope {

/// Reverses the first steps of each sample, as many as `lengths` lists for it.
Term reversedSequences(const Term& x, const Term& lengths, int64_t batchAxis, int64_t timeAxis);

/// The distinct slices of a tensor along one axis.
struct UniqueSlices {
    /// Where each first occurs.
    Term firsts;
    /// For each slice of the tensor, which of them it is.
    Term inverse;
    Term counts;
};
/// They are `sorted` by their values, or else by their first occurrence. The other axes must have fixed extents.
UniqueSlices uniqueSlices(const Term& x, size_t axis, bool sorted);

} // namespace axiscope
