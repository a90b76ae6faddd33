#pragma once

#include "core/builder/term.h"
#include "core/ops/generate.h"

namespace axiscope {

/// Those of the elements that are not zero, with a row for each axis. A constant mask fixes the result's shape.
inline Term coordinatesOf(const Term& mask)
{
    const Operator nonZero = ops::NonZero();
    const Tensor known = mask.info().value;
    return known.isPresent() ? Term::value(mask.patch(), nonZero.evaluate({known}, 1).front()) : mask.then(nonZero);
}

} // namespace axiscope
