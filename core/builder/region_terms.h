#pragma once

#include "core/builder/formulas.h"

// Reading regions out of images whose channels come last. `items` says for each region which image it lies in. There is
// one tensor of positions for each spatial axis, with a row for each region. The result has the axes of an image.
namespace axiscope {

/// The positions must be whole, and inside the image.
Term pickedAt(const Term& images, const Term& items, const Terms& positions);
/// Multilinear. A position outside the image takes the nearest cell.
Term interpolatedAt(const Term& images, const Term& items, const Terms& positions);
/// Gives the rows of one spatial axis the axes of the result, so that they broadcast.
Term alongSpatialAxis(const Term& rows, size_t axis, size_t spatialRank);

} // namespace axiscope
