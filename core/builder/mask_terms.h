#pragma once

#include "core/builder/term.h"
#include "core/ops/generate.h"

namespace axiscope {

/// Those of the elements that are not zero, with a row for each axis. A constant mask fixes the result's shape,
/// unless it is huge.
inline Term coordinatesOf(const Term& mask)
{
    // A file may declare a mask of any size, with one stored value.
    constexpr int64_t largestSearched = 1 << 22;
    const Operator nonZero = ops::NonZero();
    const Tensor known = mask.info().value;
    return known.isPresent() && known.count() <= largestSearched
               ? Term::value(mask.patch(), nonZero.evaluate({known}, 1).front())
               : mask.then(nonZero);
}

} // namespace axiscope
